if not has['MPI']
  subdir_done()
endif

libfdnnuq_mpi = shared_library('fdnnuq_mpi', files('group.c', 'root.c', 'run.c'),
  dependencies: [fdnnuq_dep, mpi_dep, m_dep], version: '1.0.0', soversion: '1', install: true,
  install_rpath: '$ORIGIN', gnu_symbol_visibility: 'hidden', link_depends: version_script,
  link_args: '-Wl,--version-script=' + version_script)
install_headers('../../../include/fdnnuq_mpi.h')
fdnnuq_mpi_dep = declare_dependency(link_with: libfdnnuq_mpi, dependencies: [fdnnuq_dep, mpi_dep])
