# growth.R needs an installed library, so the installation tests run it.
examples += {'name': 'tutorial_c', 'about': 'Wrap your own solver, in C',
             'sources': files('growth.c')}
if has_cpp
  examples += {'name': 'tutorial_cpp', 'about': 'The same in C++', 'sources': files('growth.cpp')}
endif
if is_variable('fdnnuq_fortran_dep')
  examples += {'name': 'tutorial_fortran', 'about': 'The same in Fortran',
               'sources': files('growth.f90'), 'dependencies': fdnnuq_fortran_dep}
endif
examples += [
  {'name': 'tutorial_python', 'about': 'The same in Python', 'script': files('growth.py')},
  {'name': 'tutorial_plot', 'about': 'From a Python function to decay.png in ten lines',
   'script': files('decay.py')},
]
