core_sources += files('../../surrogate/tangent.c', 'curve.c', 'ensemble.c', 'file.c', 'fit.c',
  'integrate.c', 'loss.c', 'marquardt.c', 'memory.c', 'problem.c', 'rates.c', 'squares.c', 'train.c', 'weights.c')
