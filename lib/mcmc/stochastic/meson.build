core_sources += files('batches.c', 'dynamics.c', 'exchange.c', 'run.c', 'settings.c', 'tuning.c')
