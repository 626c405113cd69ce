core_sources += files('batches.c', 'dynamics.c', 'exchange.c', 'noise.c', 'run.c',
  'settings.c', 'tuning.c')
