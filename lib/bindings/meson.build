# What the library loads at run time, which whatever runs it must build too.
loaded_modules = get_variable('petsc_module', [])

python = import('python').find_installation(pure: false)
generate_layer = [python, '-B', files('generate/layer.py'), meson.project_source_root() / 'include',
                  '@OUTPUT@', '@DEPFILE@']
generator_files = files('generate/headers.py', 'generate/fortran_layer.py',
  'generate/python_layer.py')

subdir('python/fdnnuq')
has += {'Fortran': not get_option('wheel') and
                   add_languages('fortran', required: get_option('fortran'), native: false)}
if has['Fortran']
  subdir('fortran')
endif
