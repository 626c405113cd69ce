core_sources += files('covariance.c', 'custom.c', 'table.c', 'truncated.c',
  'likelihood.c', 'marginal.c', 'misfit.c', 'name.c', 'noise.c',
  'prior.c', 'prior_use.c', 'problem.c', 'simulate.c', 'squares.c')
