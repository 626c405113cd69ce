core_sources += files('gamma.c', 'normal.c')
