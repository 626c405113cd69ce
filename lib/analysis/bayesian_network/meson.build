core_sources += files('files.c', 'fit.c', 'model.c', 'predict.c', 'sgmcmc.c', 'terms.c')
