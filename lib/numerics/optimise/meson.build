core_sources += files('bounded.c', 'curvature.c', 'differences.c', 'minimise.c')
