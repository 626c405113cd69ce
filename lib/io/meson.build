core_sources += files('disk.c', 'file.c', 'image.c', 'variables.c')
