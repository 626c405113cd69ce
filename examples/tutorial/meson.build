# growth.R needs an installed library, so the installation tests run it.
examples += [
  {'name': 'tutorial_c', 'about': 'Wrap your own solver, in C', 'sources': files('growth.c')},
  {'name': 'tutorial_cpp', 'about': 'The same in C++', 'sources': files('growth.cpp'),
   'needs': 'C++'},
  {'name': 'tutorial_fortran', 'about': 'The same in Fortran', 'sources': files('growth.f90'),
   'dependencies': get_variable('fdnnuq_fortran_dep', []), 'needs': 'Fortran'},
  {'name': 'tutorial_python', 'about': 'The same in Python', 'script': 'tutorial/growth.py'},
  {'name': 'tutorial_plot', 'about': 'From a Python function to decay.png in ten lines',
   'script': 'tutorial/decay.py'},
]
