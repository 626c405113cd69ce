core_sources += files('curvature.c', 'minimise.c')
