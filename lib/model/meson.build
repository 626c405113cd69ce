core_sources += files('callback.c', 'interrupt.c', 'model.c')
