/* A fit's rows: which are held out, and their values as numbers of order one. */
#ifndef FQ_SURROGATE_ROWS_H
#define FQ_SURROGATE_ROWS_H

#include "surrogate/layers.h"

/* Those that are held out come last. */
typedef struct fq_rows {
  size_t count, trained;
  const size_t *order; /* where each stands among the caller's */
  double *roots;       /* of the weights, whose mean is 1 */
  size_t n_affine;
  double *z;        /* [count][n_affine], or NULL if the last layer has not even a constant */
  double *hidden_z; /* [count][n_hidden] */
  double *y;        /* [count][n_out], less the known slope's part, over `unit`, times the roots */
  double unit;
} fq_rows;

fdnnuq_status fq_rows_order(const fq_network_fit *fit, fq_arena *arena, const size_t **order,
                            size_t *trained);
fdnnuq_status fq_rows_gather(const fq_network_fit *fit, fq_arena *arena, fq_rows *rows);

/* Adds to `by_x` [n_in] the linear form that has these coefficients on z, or on the hidden z. */
void fq_rows_unscale(const fq_network_fit *fit, bool hidden, const double *by_z, double *by_x);

static inline fdnnuq_status fq_report_steps(const fq_network_fit *fit, size_t done) {
  if (fit->progress)
    fit->progress->fraction = (double)done / (double)fit->iterations;
  return fq_progress_poll(fit->progress);
}

#endif
