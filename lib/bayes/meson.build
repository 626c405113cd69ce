core_sources += files('correlation.c', 'covariance.c', 'custom.c', 'expansion.c', 'field.c',
  'fit.c',
  'likelihood.c', 'marginal.c', 'misfit.c', 'name.c', 'noise.c', 'prior.c', 'prior_use.c',
  'problem.c', 'simulate.c', 'squares.c', 'table.c', 'truncated.c')
