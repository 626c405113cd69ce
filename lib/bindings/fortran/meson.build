fortran_layer = custom_target('fortran_layer', output: 'fdnnuq_c.f90', depfile: 'fdnnuq_c.d',
  command: generate_layer, depend_files: generator_files, install: true,
  install_dir: get_option('includedir') / 'fdnnuq/fortran')
fortran_args = meson.get_compiler('fortran').get_supported_arguments('-std=f2008')

# Meson cannot scan a generated source for its modules, so it is a library of its own.
raw_module = static_library('fdnnuq_raw', fortran_layer, fortran_args: fortran_args, pic: true)
libfdnnuq_fortran = static_library('fdnnuq_fortran', 'fdnnuq.f90', link_whole: raw_module,
  fortran_args: fortran_args, pic: true, install: true)
fdnnuq_fortran_dep = declare_dependency(link_with: libfdnnuq_fortran, dependencies: fdnnuq_dep,
  include_directories: [raw_module.private_dir_include(), libfdnnuq_fortran.private_dir_include()])

# A compiled module serves one compiler. The others compile the two sources beside it.
install_data('fdnnuq.f90', install_dir: get_option('includedir') / 'fdnnuq/fortran')
meson.add_install_script('sh', '-c',
  'cd "$MESON_INSTALL_DESTDIR_PREFIX" && install -m644 -t "$1/fdnnuq/fortran" "$2" "$3"', 'sh',
  get_option('includedir'), raw_module.full_path() + '.p/fdnnuq_c.mod',
  libfdnnuq_fortran.full_path() + '.p/fdnnuq.mod')
