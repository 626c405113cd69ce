core_sources += files('adjoint.c', 'explicit.c', 'fractional.c', 'history.c', 'implicit.c',
                      'inverse.c', 'ode.c', 'stepper.c', 'system.c', 'timeline.c')
core_sources += files(has['SUNDIALS'] ? 'cvodes.c' : 'cvodes_absent.c')
