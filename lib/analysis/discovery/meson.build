core_sources += files('active.c', 'derivative.c', 'equations.c', 'fields.c', 'integral.c',
                      'moments.c', 'planner.c', 'process.c', 'regress.c', 'relevance.c', 'robust.c',
                      'series.c', 'spikes.c', 'stepwise.c', 'system.c', 'terms.c',
                      'windows.c')
