if not add_languages('fortran', required: false, native: false)
  subdir_done()
endif

rod_dep = declare_dependency(link_with: static_library('rod', 'rod.f', build_by_default: false),
  sources: files('rod_problem.c'))
examples += {'name': 'fortran77', 'sources': files('fortran77.c'), 'dependencies': rod_dep,
  'about': 'A Fortran 77 routine with COMMON blocks, in worker processes'}

if mpi_dep.found() and mpirun.found()
  examples += {'name': 'mpi', 'script': files('rod_mpi.sh'),
    'about': 'The same routine on three MPI ranks',
    'depends': executable('rod_mpi', 'rod_mpi.c', dependencies: [rod_dep, fdnnuq_mpi_dep],
      build_by_default: false)}
endif
