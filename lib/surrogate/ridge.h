/* The last layer as a ridge regression: min |Y - Phi A - Z B - b|^2 + mu |A|^2 + lambda |B|^2, with
 * every row already multiplied by the root of its weight. */
#ifndef FQ_SURROGATE_RIDGE_H
#define FQ_SURROGATE_RIDGE_H

#include "base/arena.h"
#include "base/pool.h"

/* An orthonormal basis U of the affine features. The constant comes first, with an infinite value
 * so that no ridge touches it, and the others are centred. */
typedef struct fq_affine {
  size_t rows, n_out, columns, rank;
  double *u;           /* [rows, and any further ones][rank] */
  double *values, *vt; /* singular values; [rank][1 + columns], with U = (1, z) vt' */
  const double *y;     /* [rows][n_out] */
  double *projected;   /* U'Y, [rank][n_out] */
  double ridge, error; /* the best lambda without Phi, and its sum of squared left-out errors */
} fq_affine;

/* Decomposes the first `rows` of `all_rows`, and gives the others their coordinates too. `z` is
 * [all_rows][columns], not weighted; NULL means that there is not even a constant. */
fdnnuq_status fq_affine_create(fq_affine *affine, size_t rows, size_t all_rows, size_t columns,
                               const double *z, const double *roots, size_t n_out, const double *y,
                               fq_arena *arena);

/* The share of direction k that a fit keeps. */
static inline double fq_ridge_share(double value, double ridge) {
  return 1 / (1 + ridge / (value * value));
}

/* Y - U diag(shares) U'Y for `rows` rows, which may run past those decomposed. `work` is
 * [rank][n_out], and is left holding diag(shares) U'Y. */
void fq_affine_residual(const fq_affine *affine, double ridge, size_t rows, double *residual,
                        double *work);

/* Chooses lambda, and mu for each output, by leave-one-out error. `phi` is [rows][width]. Writes
 * A [width][n_out], (b, B) [1 + columns][n_out] and the left-out errors [rows][n_out]. `pool` may
 * be NULL, and does not change the bits. */
fdnnuq_status fq_ridge_fit(const fq_affine *affine, size_t width, const double *phi, double *on_phi,
                           double *on_affine, double *left_out, fq_pool *pool);

#endif
