# Whatever runs a PETSc model lists `petsc_module` among its depends. It is empty without PETSc.
petsc_module = []

if has['PETSc']
  # MPI cannot be unloaded, and neither can the handlers that run at a fork.
  petsc_module += shared_module('fdnnuq_petsc', 'runtime.c', 'snes.c', 'vector.c',
    c_args: core_args, include_directories: [public_include, private_include],
    dependencies: [petsc_deps, m_dep, dependency('threads')], gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,-z,nodelete', install: true)

  # A program that links the core statically has no libfdnnuq.so to look beside.
  fdnnuq_internal_dep = declare_dependency(dependencies: fdnnuq_internal_dep,
    link_whole: static_library('petsc_folder', 'folder.c',
      c_args: '-DFOLDER="@0@"'.format(meson.current_build_dir())))
endif
