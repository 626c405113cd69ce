mpi_dep = dependency('ompi-c', 'mpich', required: get_option('mpi'), include_type: 'system')
if not mpi_dep.found()
  subdir_done()
endif

libfdnnuq_mpi = shared_library('fdnnuq_mpi', files('group.c', 'root.c', 'run.c'),
  dependencies: [fdnnuq_dep, mpi_dep, m_dep], version: '1.0.0', soversion: '1', install: true,
  install_rpath: '$ORIGIN', gnu_symbol_visibility: 'hidden', link_depends: version_script,
  link_args: '-Wl,--version-script=' + version_script)
install_headers('../../../include/fdnnuq_mpi.h')
fdnnuq_mpi_dep = declare_dependency(link_with: libfdnnuq_mpi, dependencies: [fdnnuq_dep, mpi_dep])

# For tests and examples, which may run as root and on fewer processors than ranks.
mpirun = find_program('mpirun', required: false)
mpirun_env = {'OMPI_ALLOW_RUN_AS_ROOT': '1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
              'OMPI_MCA_rmaps_base_oversubscribe': '1', 'OMPI_MCA_btl': 'self,vader',
              'OMPI_MCA_pml': 'ob1', 'OMPI_MCA_plm': 'isolated',
              'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
              'OMPI_MCA_mpi_yield_when_idle': '1', 'ASAN_OPTIONS': 'detect_leaks=0'}
