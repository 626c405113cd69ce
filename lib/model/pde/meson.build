core_sources += files('diffusion_reaction.c', 'host_state.c', 'loader.c', 'poisson.c', 'residual.c',
  'steady.c')
