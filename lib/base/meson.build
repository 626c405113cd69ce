core_sources += files('arena.c', 'error.c', 'handle.c', 'interrupt.c', 'linux.c', 'option_index.c', 'options.c', 'pool.c',
  'progress.c', 'random.c', 'text.c', 'version.c')
