/* Dense row-major linear algebra, on one thread of OpenBLAS. Nothing else calls BLAS or LAPACK. */
#ifndef FQ_NUMERICS_LINALG_H
#define FQ_NUMERICS_LINALG_H

#include "base/arena.h"
#include <string.h>

/* Short vectors are the common case in the samplers, where a call into BLAS costs more than the
 * arithmetic. */
double fq_long_dot(size_t n, const double *a, const double *b);
void fq_long_axpy(size_t n, double alpha, const double *x, double *y);

double fq_sum_of_sizes(size_t n, const double *x);

static inline double fq_dot(size_t n, const double *a, const double *b) {
  if (n >= 24)
    return fq_long_dot(n, a, b);
  double sum = 0;
  for (size_t i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

/* y += alpha x */
static inline void fq_axpy(size_t n, double alpha, const double *x, double *y) {
  if (n >= 24)
    fq_long_axpy(n, alpha, x, y);
  else
    for (size_t i = 0; i < n; i++)
      y[i] += alpha * x[i];
}

static inline void fq_copy(size_t n, const double *from, double *to) {
  if (n)
    memmove(to, from, n * sizeof *to);
}

static inline void fq_fill(size_t n, double value, double *x) {
  for (size_t i = 0; i < n; i++)
    x[i] = value;
}

static inline void fq_scale(size_t n, double alpha, double *x) {
  for (size_t i = 0; i < n; i++)
    x[i] *= alpha;
}

static inline void fq_swap(size_t n, double *a, double *b) {
  for (size_t i = 0; i < n; i++) {
    double held = a[i];
    a[i] = b[i];
    b[i] = held;
  }
}

/* difference = a - b */
static inline void fq_subtract(size_t n, const double *a, const double *b, double *difference) {
  for (size_t i = 0; i < n; i++)
    difference[i] = a[i] - b[i];
}

/* Writes the columns x rows transpose of A. */
static inline void fq_transpose(size_t rows, size_t columns, const double *a, double *transposed) {
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++)
      transposed[j * rows + i] = a[i * columns + j];
}

/* C = alpha op(A) op(B) + beta C, for packed matrices. C is m x n, and k is the inner size.
 * `ops` is "NN", "NT", "TN" or "TT". */
void fq_gemm(const char *ops, size_t m, size_t n, size_t k, double alpha, const double *a,
             const double *b, double beta, double *c);

/* The same, where A and C are parts of matrices whose rows are a_row and c_row apart. */
void fq_gemm_within(const char *ops, size_t m, size_t n, size_t k, double alpha, const double *a,
                    size_t a_row, const double *b, double beta, double *c, size_t c_row);

/* Adds op(A) op(A)', which is n x n with the inner size k, to the lower triangle of C, whose rows
 * are c_row apart. */
void fq_add_gram(char op, size_t n, size_t k, const double *a, double *c, size_t c_row);

/* y = alpha op(A) x + beta y, where A is rows x columns and `op` is 'N' or 'T'. */
void fq_gemv(char op, size_t rows, size_t columns, double alpha, const double *a, const double *x,
             double beta, double *y);

/* Overwrites the lower triangle of a symmetric matrix with L, where A = L L'. */
fdnnuq_status fq_cholesky(size_t n, double *a);

/* Solves L L' x = b in place, for each of the `count` rows of b. */
void fq_cholesky_solve(size_t n, const double *factor, size_t count, double *b);

/* Replaces the `count` rows of b by those of b op(L)^-1. */
void fq_divide_by_factor(char op, size_t n, const double *factor, size_t count, double *b);

/* The diagonal of (L L')^-1. This destroys the factor. */
void fq_cholesky_inverse_diagonal(size_t n, double *factor, double *diagonal);

/* Writes the inverse, by rows, of a matrix that is given by columns and is destroyed. Returns
 * whether its determinant is positive. */
bool fq_lu_invert(size_t n, double *columns, int *pivots, double *rows);

/* Overwrites a symmetric matrix with its eigenvectors, one in each row. Values descend. */
fdnnuq_status fq_eigen(size_t n, double *a, double *values);

/* The thin decomposition A = U diag(values) Vt, destroying A. With k = min(rows, columns), U is
 * rows x k and Vt is k x columns. Either may be NULL. */
fdnnuq_status fq_svd(size_t rows, size_t columns, double *a, double *u, double *values, double *vt);

/* Fills `order` with the indices of `values`, from the least. Ties keep their order. */
void fq_order_by(size_t count, const double *values, size_t *order);

/* The name of the BLAS kernels in use, on which the last bits of results depend. */
const char *fq_blas_name(void);

#endif
