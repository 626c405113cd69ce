core_sources += files('linalg.c')
