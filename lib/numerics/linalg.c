#include "numerics/linalg.h"

#include "numerics/blas.h"
#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>

/* OpenBLAS shares no shorter vector among threads. */
enum { THREADED_VECTOR = 10000 };

const char *fq_blas_name(void) {
  return openblas_get_corename();
}

double fq_long_dot(size_t n, const double *a, const double *b) {
  if (n < THREADED_VECTOR)
    return cblas_ddot((int)n, a, 1, b, 1);
  FQ_SERIAL_BLAS();
  return cblas_ddot((int)n, a, 1, b, 1);
}

double fq_sum_of_sizes(size_t n, const double *x) {
  FQ_SERIAL_BLAS();
  return cblas_dasum((int)n, x, 1);
}

void fq_long_axpy(size_t n, double alpha, const double *x, double *y) {
  if (n < THREADED_VECTOR) {
    cblas_daxpy((int)n, alpha, x, 1, y, 1);
    return;
  }
  FQ_SERIAL_BLAS();
  cblas_daxpy((int)n, alpha, x, 1, y, 1);
}

static enum CBLAS_TRANSPOSE transpose(char op) {
  return op == 'T' ? CblasTrans : CblasNoTrans;
}

/* BLAS prints a complaint about a leading dimension of zero. */
static int leading(size_t columns) {
  return (int)fq_max(columns, 1);
}

void fq_gemm_within(const char *ops, size_t m, size_t n, size_t k, double alpha, const double *a,
                    size_t a_row, const double *b, double beta, double *c, size_t c_row) {
  FQ_SERIAL_BLAS();
  cblas_dgemm(CblasRowMajor, transpose(ops[0]), transpose(ops[1]), (int)m, (int)n, (int)k, alpha, a,
              leading(a_row), b, leading(ops[1] == 'T' ? k : n), beta, c, leading(c_row));
}

void fq_gemm(const char *ops, size_t m, size_t n, size_t k, double alpha, const double *a,
             const double *b, double beta, double *c) {
  fq_gemm_within(ops, m, n, k, alpha, a, ops[0] == 'T' ? m : k, b, beta, c, n);
}

void fq_add_gram(char op, size_t n, size_t k, const double *a, double *c, size_t c_row) {
  FQ_SERIAL_BLAS();
  /* BLAS would spend longer packing a few long rows than multiplying them. */
  if (op == 'T' || n > 6)
    cblas_dsyrk(CblasRowMajor, CblasLower, transpose(op), (int)n, (int)k, 1, a,
                leading(op == 'T' ? n : k), 1, c, leading(c_row));
  else
    for (size_t i = 0; i < n; i++)
      for (size_t j = 0; j <= i; j++)
        c[i * c_row + j] += fq_dot(k, a + i * k, a + j * k);
}

void fq_divide_by_factor(char op, size_t n, const double *factor, size_t count, double *b) {
  FQ_SERIAL_BLAS();
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transpose(op), CblasNonUnit, (int)count,
              (int)n, 1, factor, leading(n), b, leading(n));
}

void fq_gemv(char op, size_t rows, size_t columns, double alpha, const double *a, const double *x,
             double beta, double *y) {
  size_t outputs = op == 'T' ? columns : rows;
  if (beta == 0)
    fq_fill(outputs, 0, y);
  else if (beta != 1)
    fq_scale(outputs, beta, y);
  if (rows * columns >= 128) {
    FQ_SERIAL_BLAS();
    cblas_dgemv(CblasRowMajor, transpose(op), (int)rows, (int)columns, alpha, a, (int)columns, x, 1,
                1, y, 1);
  } else if (op == 'T')
    for (size_t i = 0; i < rows; i++)
      fq_axpy(columns, alpha * x[i], a + i * columns, y);
  else
    for (size_t i = 0; i < rows; i++)
      y[i] += alpha * fq_dot(columns, a + i * columns, x);
}

/* LAPACK sees a row-major matrix as its transpose, so nothing below is copied to change layout. */

static fdnnuq_status checked(int info, const char *what) {
  return info == 0 ? FDNNUQ_OK : FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "%s", what);
}

static const char not_finite[] = "a matrix has entries that are not finite";

fdnnuq_status fq_cholesky(size_t n, double *a) {
  FQ_SERIAL_BLAS();
  int info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, a, leading(n));
  for (size_t i = 0; i < n; i++)
    info |= !(a[i * n + i] > 0);
  return checked(info, "a matrix is not positive definite");
}

void fq_cholesky_solve(size_t n, const double *factor, size_t count, double *b) {
  FQ_SERIAL_BLAS();
  LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', (int)n, (int)count, factor, leading(n), b, leading(n));
}

void fq_cholesky_inverse_diagonal(size_t n, double *factor, double *diagonal) {
  FQ_SERIAL_BLAS();
  LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, factor, leading(n));
  fq_fill(n, 0, diagonal);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j <= i; j++)
      diagonal[j] += factor[i * n + j] * factor[i * n + j];
}

bool fq_lu_invert(size_t n, double *columns, int *pivots, double *rows) {
  FQ_SERIAL_BLAS();
  int size = (int)n;
  if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, size, size, columns, size, pivots))
    return false;
  bool positive = true;
  for (size_t i = 0; i < n; i++) {
    positive ^= (columns[i * n + i] < 0) ^ ((size_t)pivots[i] != i + 1);
    for (size_t j = 0; j < n; j++)
      rows[i * n + j] = i == j;
  }
  LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', size, size, columns, size, pivots, rows, size);
  return positive;
}

fdnnuq_status fq_eigen(size_t n, double *a, double *values) {
  FQ_TRY(checked(!fq_all_finite(n * n, a), not_finite));
  FQ_SCRATCH(scratch);
  size_t reals = 1 + 40 * n + 2 * n * n;
  size_t integers = 3 + 5 * n;
  double *work = fq_vector(&scratch, reals);
  int *integer_work = FQ_NEW(&scratch, int, integers);
  FQ_TRY(fq_arena_status(&scratch));
  fq_scale(n * n, -1, a);
  FQ_SERIAL_BLAS();
  int info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)n, a, leading(n), values, work,
                                 (int)reals, integer_work, (int)integers);
  fq_scale(n, -1, values);
  return checked(info, "an eigenvalue problem did not converge");
}

fdnnuq_status fq_svd(size_t rows, size_t columns, double *a, double *u, double *values,
                     double *vt) {
  FQ_TRY(checked(!fq_all_finite(rows * columns, a), not_finite));
  size_t k = fq_min(rows, columns);
  if (k == 0)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  u = u ? u : fq_matrix(&scratch, rows, k);
  vt = vt ? vt : fq_matrix(&scratch, k, columns);
  size_t reals = 4 * k * k + 7 * k + 32 * (rows + columns);
  double *work = fq_vector(&scratch, reals);
  int *integer_work = FQ_NEW(&scratch, int, 8 * k);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_SERIAL_BLAS();
  return checked(LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, 'S', (int)columns, (int)rows, a,
                                     (int)columns, values, vt, (int)columns, u, (int)k, work,
                                     (int)reals, integer_work),
                 "a singular value decomposition did not converge");
}

static int by_value(const void *a, const void *b, void *context) {
  const double *values = context;
  size_t i = *(const size_t *)a;
  size_t j = *(const size_t *)b;
  return values[i] != values[j] ? (values[i] > values[j]) - (values[i] < values[j])
                                : (i > j) - (i < j);
}

void fq_order_by(size_t count, const double *values, size_t *order) {
  for (size_t i = 0; i < count; i++)
    order[i] = i;
  qsort_r(order, count, sizeof *order, by_value, (void *)values);
}
