core_sources += files('adjoint.c', 'cvodes.c', 'explicit.c', 'fractional.c', 'history.c',
                      'implicit.c', 'inverse.c', 'ode.c', 'stepper.c', 'system.c', 'timeline.c')

# This one archive has the serial vectors and the dense and banded solvers too, and needs no MPI.
core_deps += cc.find_library('sundials_cvodes', static: true, has_headers: 'cvodes/cvodes.h')
