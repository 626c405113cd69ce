rod_dep = declare_dependency(sources: files('rod.f', 'rod_problem.c'))
rod_mpi = []
has += {'Fortran and MPI': has['Fortran'] and has['mpirun']}
if has['Fortran and MPI']
  rod_mpi = executable('rod_mpi', 'rod_mpi.c', dependencies: [rod_dep, fdnnuq_mpi_dep],
    build_by_default: false)
endif
examples += [
  {'name': 'fortran77', 'sources': files('fortran77.c'), 'dependencies': rod_dep,
   'needs': 'Fortran', 'about': 'A Fortran 77 routine with COMMON blocks, in worker processes'},
  {'name': 'mpi', 'script': 'legacy/rod_mpi.sh', 'depends': rod_mpi, 'needs': 'Fortran and MPI',
   'about': 'The same routine on three MPI ranks'},
]
