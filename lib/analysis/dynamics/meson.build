core_sources += files('calibrate.c', 'findings.c', 'forecast.c', 'identify.c', 'profile.c',
                      'refit.c', 'sensitivity.c', 'sequence.c', 'session.c', 'slopes.c', 'sobol.c',
                      'study.c')
