#include "bayes/covariance.h"

#include "numerics/linalg.h"
#include <math.h>

/* Two entries across the diagonal may differ by this much of a correlation, as rounding leaves. */
static const double asymmetry = 1e-6;

static fdnnuq_status read_entry(size_t stride, const double *matrix, size_t i, size_t j,
                                double *entry) {
  double here = matrix[i * stride + j];
  double mirrored = matrix[j * stride + i];
  FQ_REQUIRE(isfinite(here), "covariance[%zu][%zu] is %g, but must be finite", i, j, here);
  FQ_REQUIRE(isfinite(mirrored), "covariance[%zu][%zu] is %g, but must be finite", j, i, mirrored);
  FQ_REQUIRE(i != j || here > 0, "covariance[%zu][%zu] is %g, but a variance must be positive", i,
             i, here);
  FQ_REQUIRE(here == mirrored || fabs(here - mirrored) <= asymmetry * sqrt(matrix[i * stride + i]) *
                                                              sqrt(matrix[j * stride + j]),
             "the covariance is not symmetric: [%zu][%zu] is %.9g, but [%zu][%zu] is %.9g", i, j,
             here, j, i, mirrored);
  *entry = here / 2 + mirrored / 2;
  return FDNNUQ_OK;
}

fdnnuq_status fq_covariance_factor(fq_covariance *self, fq_arena *arena, size_t n,
                                   const size_t *kept, size_t stride, const double *matrix) {
  *self = (fq_covariance){n, fq_matrix(arena, n, n), FQ_NEW(arena, size_t, n), 0};
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < n; i++)
    for (size_t j = i + 1; j-- > 0;)
      FQ_TRY(read_entry(stride, matrix, kept ? kept[i] : i, kept ? kept[j] : j,
                        &self->factor[i * n + j]));
  FQ_REQUIRE(fq_cholesky(n, self->factor) == FDNNUQ_OK,
             "the covariance is not positive definite; if it is singular, add a little to its "
             "diagonal");
  for (size_t i = 0; i < n; i++) {
    while (self->factor[i * n + self->start[i]] == 0)
      self->start[i]++;
    self->log_determinant += log(self->factor[i * n + i]);
  }
  return FDNNUQ_OK;
}

static double diagonal(const fq_covariance *self, size_t i) {
  return self->factor[i * self->n + i];
}

/* The product of v with row i of L, left of the diagonal. */
static double row_dot(const fq_covariance *self, size_t i, const double *v) {
  size_t start = self->start[i];
  return fq_dot(i - start, self->factor + i * self->n + start, v + start);
}

static void row_add(const fq_covariance *self, size_t i, double weight, double *v) {
  size_t start = self->start[i];
  fq_axpy(i - start, weight, self->factor + i * self->n + start, v + start);
}

void fq_covariance_colour(const fq_covariance *self, double *v) {
  for (size_t i = self->n; i-- > 0;)
    v[i] = diagonal(self, i) * v[i] + row_dot(self, i, v);
}

void fq_covariance_colour_transposed(const fq_covariance *self, double *v) {
  for (size_t i = 0; i < self->n; i++) {
    row_add(self, i, v[i], v);
    v[i] *= diagonal(self, i);
  }
}

void fq_covariance_whiten(const fq_covariance *self, double *v) {
  for (size_t i = 0; i < self->n; i++)
    v[i] = (v[i] - row_dot(self, i, v)) / diagonal(self, i);
}

void fq_covariance_whiten_transposed(const fq_covariance *self, double *v) {
  for (size_t i = self->n; i-- > 0;) {
    v[i] /= diagonal(self, i);
    row_add(self, i, -v[i], v);
  }
}
