/* A host with settings of its own, which the library must leave alone. */
#ifndef TEST_HOST_H
#define TEST_HOST_H

#include "check.h"

/* Gives the process unusual settings, uses the PETSc model, and checks that they still stand and
 * that the BLAS thread count changes no bit of the results. */
void assert_good_guest(void);

#endif
