core_sources += files('create.c', 'expectation.c', 'handle.c', 'read.c', 'summary.c', 'texts.c', 'verdict.c',
  'write.c')
