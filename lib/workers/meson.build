core_sources += files('door.c')
