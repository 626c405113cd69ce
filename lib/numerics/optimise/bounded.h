/* Levenberg-Marquardt in a box, for any objective with a positive semi-definite curvature. */
#ifndef FQ_NUMERICS_OPTIMISE_BOUNDED_H
#define FQ_NUMERICS_OPTIMISE_BOUNDED_H

#include "base/arena.h"

typedef struct fq_bounded {
  size_t dim;
  const double *lower, *upper;   /* may be infinite; equal bounds pin a variable */
  const double *centre, *spread; /* a step is at most 2 spread + 4 |u - centre|, */
  const double *longest;         /* and at most this */
  /* The value is +inf where it is undefined. */
  fdnnuq_status (*value)(void *context, const double *u, double *value);
  /* The gradient [dim] and the curvature [dim][dim] at the point whose value was asked for last. */
  fdnnuq_status (*expand)(void *context, const double *u, double *gradient, double *curvature);
  void *context;
  /* It ends when a step gains under tolerance times `unit` or, if that is 0, times the value. */
  double tolerance, unit;
  double negligible; /* a gain that it is no stall to miss */
  size_t max_iterations;
} fq_bounded;

typedef enum {
  FQ_BOUNDED_CONVERGED,
  FQ_BOUNDED_STALLED, /* the gradient promises a gain that no step gives */
  FQ_BOUNDED_UNFINISHED,
  FQ_BOUNDED_UNDEFINED /* at the start */
} fq_bounded_end;

/* u and *value are the best so far, also after a failure. */
fdnnuq_status fq_bounded_minimise(const fq_bounded *plan, double *u, double *value,
                                  fq_bounded_end *end);

#endif
