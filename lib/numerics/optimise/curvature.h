/* Estimates H of an inverse Hessian, from steps s and the changes y that they make in a gradient.
 */
#ifndef FQ_NUMERICS_OPTIMISE_CURVATURE_H
#define FQ_NUMERICS_OPTIMISE_CURVATURE_H

#include "numerics/optimise/minimise.h"

typedef struct fq_curvature {
  size_t n;
  fq_quasi_newton method;
  fq_pool *pool;
  size_t updates;    /* since H was the identity */
  double *direction; /* -H g at the latest gradient */
  /* Dense: H = scale matrix + p s' + q u'. The next pass over the matrix folds that in. */
  double *matrix, scale, *p, *s, *q, *u, *y, *gradient, *previous, *parts;
  /* Limited: the latest pairs, in a ring. */
  size_t memory;
  double *steps, *changes, *products, *shares;
} fq_curvature;

/* NULL, with the arena marked as failed, if memory runs out. Call fq_curvature_forget next. */
fq_curvature *fq_curvature_create(const fq_objective *objective, fq_arena *arena);

/* Each of these sets `direction` for the gradient that it is given. */
void fq_curvature_forget(fq_curvature *h, const double *gradient);
void fq_curvature_aim(fq_curvature *h, const double *gradient);

/* Learns from a step of `length` times the direction, which turned `before` into `gradient`. */
void fq_curvature_learn(fq_curvature *h, double length, const double *before,
                        const double *gradient);

#endif
