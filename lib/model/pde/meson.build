core_sources += files('adjoint_check.c', 'diffusion_reaction.c', 'fin_mesh.c', 'host_state.c',
  'loader.c', 'poisson.c', 'residual.c', 'sparse.c', 'steady.c', 'thermal_fin.c')
