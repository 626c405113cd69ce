/* Quasi-Newton minimisation of a smooth function, with a strong Wolfe line search. */
#ifndef FQ_NUMERICS_OPTIMISE_MINIMISE_H
#define FQ_NUMERICS_OPTIMISE_MINIMISE_H

#include "base/arena.h"
#include "base/pool.h"

/* A value that is not finite marks a point to back away from. An error ends the search. */
typedef fdnnuq_status (*fq_objective_fn)(void *context, const double *x, double *value,
                                         double *gradient);

/* The first two hold n^2 / 2 numbers, and so give way to the third above FQ_MOST_DENSE unknowns. */
typedef enum {
  FQ_SCALED_BROYDEN, /* Al-Baali's self-scaling update: far the fastest on a network's loss */
  FQ_BFGS,
  FQ_LBFGS
} fq_quasi_newton;

enum { FQ_MOST_DENSE = 4096 };

typedef struct fq_objective {
  size_t n;
  fq_objective_fn evaluate;
  void *context;
  fq_quasi_newton method;
  size_t memory; /* pairs that L-BFGS keeps; 0 means 30 */
  fq_pool *pool; /* or NULL; the result has the same bits */
} fq_objective;

/* The caller runs the loop, and so decides when to report, validate or stop:
 *   FQ_TRY(fq_minimiser_start(&search, &objective, x, &arena));
 *   while (!search.stalled && search.iterations < most) FQ_TRY(fq_minimiser_step(&search)); */
typedef struct fq_minimiser {
  fq_objective objective;
  double *x, *gradient, value; /* the best point so far; x is the caller's array */
  size_t iterations, evaluations;
  bool stalled; /* not even steepest descent lowers the value */
  double *trial, *trial_gradient;
  struct fq_curvature *curvature;
} fq_minimiser;

/* Fails if the value or the gradient at x is not finite. */
fdnnuq_status fq_minimiser_start(fq_minimiser *search, const fq_objective *objective, double *x,
                                 fq_arena *arena);

/* Lowers the value, or sets `stalled`. After a step that lowers it, the objective's latest call was
 * at the new x. */
fdnnuq_status fq_minimiser_step(fq_minimiser *search);

/* Call after changing the objective or x. What was learnt of the curvature is kept. */
fdnnuq_status fq_minimiser_refresh(fq_minimiser *search);

#endif
