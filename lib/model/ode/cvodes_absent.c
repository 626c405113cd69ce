/* Stands in for cvodes.c in a build without SUNDIALS. */
#include "model/ode/stepper.h"

fdnnuq_status fq_cvodes_required(void) {
  return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE,
                 "method=bdf, method=adams and large stiff systems need SUNDIALS. Install it (on "
                 "Debian and Ubuntu: apt-get install libsundials-dev), and build libfdnnuq with "
                 "-Dsundials=enabled");
}

fdnnuq_status fq_cvodes_step(fq_stepper *self, double stop) {
  return fq_cvodes_required();
}

void fq_cvodes_destroy(struct fq_cvodes *cvodes) {}
