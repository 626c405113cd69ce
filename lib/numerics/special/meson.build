core_sources += files('gamma.c', 'invert.c', 'normal.c')
