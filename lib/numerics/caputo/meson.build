core_sources += files('caputo.c')
