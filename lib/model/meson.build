core_sources += files('callback.c', 'model.c')
