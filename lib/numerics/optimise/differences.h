/* One-sided differences of a solver that may print few digits, or fail nearby. */
#ifndef FQ_NUMERICS_OPTIMISE_DIFFERENCES_H
#define FQ_NUMERICS_OPTIMISE_DIFFERENCES_H

#include "base/arena.h"

/* One column of one Jacobian. */
typedef struct fq_column {
  void *point; /* the caller's */
  size_t input;
  double step, widest; /* a step that shows nothing is turned round and widened, as far as this */
  const double *y;     /* [n_out], at the point */
  double *slope;       /* [n_out]: written unless every solve fails */
  double widened;      /* the length of the latest step to be widened, or 0 */
  bool has_effect;
} fq_column;

typedef struct fq_differences {
  size_t n_out, rounds;
  /* Solves each column at its step, into rows of y that begin with NaN where that fails. Writes how
   * far each input truly moved. It may lower *count, which abandons the rest. */
  fdnnuq_status (*solve)(void *context, size_t *count, fq_column *const *columns, double *y,
                         double *runs);
  void *context;
} fq_differences;

fdnnuq_status fq_differences_take(const fq_differences *plan, size_t count, fq_column *columns);

/* The step that moves the outputs further than rounding can hide, yet stays near the posterior.
 * `square` is that of the column's length, in noise sds. */
double fq_visible_step(double square);

#endif
