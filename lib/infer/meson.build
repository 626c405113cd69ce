core_sources += files('anneal.c', 'audit.c', 'cutoff.c', 'descent.c', 'emulation.c', 'emulator.c', 'evidence.c',
  'exact.c', 'explore.c', 'full.c', 'infer.c', 'jacobian.c', 'judge.c',
  'laplace.c', 'linear.c', 'locate.c', 'lookahead.c',
  'nearby.c', 'output.c', 'pause.c', 'radial.c', 'refine.c', 'report.c', 'rounding.c', 'sampler.c', 'scatter.c', 'search.c', 'settings.c',
  'stored.c', 'subchains.c', 'training.c', 'trust_step.c', 'truth.c')
