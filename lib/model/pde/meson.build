core_sources += files('adjoint_check.c', 'diffusion_reaction.c', 'fin_mesh.c', 'host_state.c',
  'loader.c', 'poisson.c', 'residual.c', 'sparse.c', 'steady.c', 'thermal_fin.c')

core_sources += files('blas_fork.c')
blas_link_args += ['-Wl,--wrap=blas_memory_alloc', '-Wl,--wrap=blas_memory_free']
