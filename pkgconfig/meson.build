install_subdir('../include', strip_directory: true, install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'fdnnuq', libraries: ['-L${libdir}', '-lfdnnuq'],
  description: 'The posterior of a slow solver\'s parameters, for few runs of the solver')

# The optional libraries, each of which stands on libfdnnuq.
parts = {'fortran': 'The Fortran module of libfdnnuq', 'mpi': 'libfdnnuq over MPI ranks'}
foreach part, description : parts
  if is_variable('libfdnnuq_' + part)
    pkgconfig.generate(name: 'fdnnuq-' + part, description: description, requires: 'fdnnuq',
      libraries: ['-L${libdir}', '-lfdnnuq_' + part],
      subdirs: part == 'fortran' ? 'fdnnuq/fortran' : '.')
    meson.override_dependency('fdnnuq-' + part, get_variable('fdnnuq_@0@_dep'.format(part)))
  endif
endforeach

# CMake's files find the rest relative to themselves, so an installation can be moved.
cmake_dir = get_option('libdir') / 'cmake/fdnnuq'
foreach name : ['fdnnuqConfig.cmake', 'fdnnuqConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, format: 'cmake@', install_dir: cmake_dir,
    configuration: {'version': meson.project_version(),
                    'cmake_dir': get_option('prefix') / cmake_dir,
                    'include_dir': get_option('prefix') / get_option('includedir')})
endforeach
