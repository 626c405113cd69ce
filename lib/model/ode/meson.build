core_sources += files('adjoint.c', 'differences.c', 'explicit.c', 'floors.c', 'fractional.c',
                      'history.c', 'implicit.c', 'inverse.c', 'jumps.c', 'ode.c', 'reader.c',
                      'spacing.c', 'stepper.c', 'system.c', 'timeline.c')
core_sources += files(has['SUNDIALS'] ? 'cvodes.c' : 'cvodes_absent.c')
