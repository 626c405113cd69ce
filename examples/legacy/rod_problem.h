/* The inverse problem of rod.f, which the two examples here share. */
#ifndef ROD_PROBLEM_H
#define ROD_PROBLEM_H

#include <fdnnuq.h>

fdnnuq_status rod_problem_create(fdnnuq_problem **out);

/* Prints the posterior, or the error if there is none. Returns an exit status. */
int rod_report(fdnnuq_status status, const fdnnuq_posterior *posterior);

#endif
