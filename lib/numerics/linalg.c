#include "numerics/linalg.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>

/* The link wraps OpenBLAS's reading of OPENBLAS_NUM_THREADS, so the private copy starts no threads
 * and leaves the host's copy alone. */
int fq_blas_threads(void) __asm__("__wrap_openblas_num_threads_env");
int fq_blas_threads(void) {
  return 1;
}

const char *fq_blas_name(void) {
  return openblas_get_corename();
}

double fq_long_dot(size_t n, const double *a, const double *b) {
  return cblas_ddot((int)n, a, 1, b, 1);
}

double fq_sum_of_sizes(size_t n, const double *x) {
  return cblas_dasum((int)n, x, 1);
}

void fq_long_axpy(size_t n, double alpha, const double *x, double *y) {
  cblas_daxpy((int)n, alpha, x, 1, y, 1);
}

static enum CBLAS_TRANSPOSE transpose(char op) {
  return op == 'T' ? CblasTrans : CblasNoTrans;
}

/* BLAS prints a complaint about a leading dimension of zero. */
static int leading(size_t columns) {
  return (int)fq_max(columns, 1);
}

void fq_gemm(const char *ops, size_t m, size_t n, size_t k, double alpha, const double *a,
             const double *b, double beta, double *c) {
  cblas_dgemm(CblasRowMajor, transpose(ops[0]), transpose(ops[1]), (int)m, (int)n, (int)k, alpha, a,
              leading(ops[0] == 'T' ? m : k), b, leading(ops[1] == 'T' ? k : n), beta, c,
              leading(n));
}

void fq_add_gram(char op, size_t n, size_t k, const double *a, double *c, size_t c_row) {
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
  if (rows * columns >= 128)
    cblas_dgemv(CblasRowMajor, transpose(op), (int)rows, (int)columns, alpha, a, (int)columns, x, 1,
                1, y, 1);
  else if (op == 'T')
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
  int info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, a, leading(n));
  for (size_t i = 0; i < n; i++)
    info |= !(a[i * n + i] > 0);
  return checked(info, "a matrix is not positive definite");
}

void fq_cholesky_solve(size_t n, const double *factor, size_t count, double *b) {
  LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', (int)n, (int)count, factor, leading(n), b, leading(n));
}

void fq_cholesky_inverse_diagonal(size_t n, double *factor, double *diagonal) {
  LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, factor, leading(n));
  fq_fill(n, 0, diagonal);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j <= i; j++)
      diagonal[j] += factor[i * n + j] * factor[i * n + j];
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
