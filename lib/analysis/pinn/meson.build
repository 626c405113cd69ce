core_sources += files('../../surrogate/tangent.c', 'curve.c', 'ensemble.c', 'file.c', 'fit.c',
  'guesses.c', 'integrate.c', 'loss.c', 'magnitudes.c', 'marquardt.c', 'memory.c', 'problem.c',
  'pull.c', 'rates.c', 'squares.c', 'train.c', 'weights.c')
