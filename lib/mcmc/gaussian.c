#include "mcmc/gaussian.h"

#include "numerics/linalg.h"
#include <math.h>

/* Beyond this, a full covariance takes more draws than a run has. */
enum { MOST_REFITTED = 300 };

fdnnuq_status fq_gaussian_standard(fq_arena *arena, size_t dim, fq_gaussian *out) {
  *out = (fq_gaussian){.dim = dim, .mean = fq_vector(arena, dim)};
  return fq_arena_status(arena);
}

/* Keeps the directions whose scale is not 1, to within what a sampler could notice. */
static fdnnuq_status assemble(fq_arena *arena, size_t dim, const double *mean, size_t count,
                              const double *directions, const double *scales, fq_gaussian *out) {
  const double negligible = 1e-4;
  size_t rank = 0;
  for (size_t k = 0; k < count; k++)
    rank += fabs(scales[k] - 1) > negligible;
  double *kept = fq_matrix(arena, rank, dim);
  double *kept_scales = fq_vector(arena, rank);
  *out = (fq_gaussian){dim, 0, fq_clone(arena, dim, mean), kept, kept_scales, 0};
  FQ_TRY(fq_arena_status(arena));
  for (size_t k = 0; k < count; k++)
    if (fabs(scales[k] - 1) > negligible) {
      fq_copy(dim, directions + k * dim, kept + out->rank * dim);
      kept_scales[out->rank] = fmax(scales[k], 1e-14);
      out->log_volume += log(kept_scales[out->rank++]);
    }
  return FDNNUQ_OK;
}

fdnnuq_status fq_gaussian_from_precision(fq_arena *arena, size_t dim, const double *mean,
                                         size_t columns, double *factor, fq_gaussian *out) {
  FQ_SCRATCH(scratch);
  size_t count = fq_min(columns, dim);
  double *scales = fq_vector(&scratch, count);
  double *left = fq_matrix(&scratch, dim, count);
  double *directions = fq_matrix(&scratch, count, dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_svd(dim, columns, factor, left, scales, NULL));
  fq_transpose(dim, count, left, directions);
  for (size_t k = 0; k < count; k++)
    scales[k] = 1 / hypot(1, scales[k]);
  return assemble(arena, dim, mean, count, directions, scales, out);
}

fdnnuq_status fq_gaussian_temper(fq_arena *arena, const fq_gaussian *posterior, double power,
                                 fq_gaussian *out) {
  size_t dim = posterior->dim;
  double *mean = fq_clone(arena, dim, posterior->mean);
  double *scales = fq_vector(arena, posterior->rank);
  FQ_TRY(fq_arena_status(arena));
  *out = (fq_gaussian){dim, posterior->rank, mean, posterior->directions, scales, 0};
  /* Natural parameters are linear in the power. Where the scale is 1, the mean scales by it. */
  fq_scale(dim, power, mean);
  for (size_t k = 0; k < posterior->rank; k++) {
    const double *direction = posterior->directions + k * dim;
    double precision = power / (posterior->scales[k] * posterior->scales[k]);
    scales[k] = 1 / sqrt(1 - power + precision);
    double along = fq_dot(dim, direction, posterior->mean);
    fq_axpy(dim, along * (precision * scales[k] * scales[k] - power), direction, mean);
    out->log_volume += log(scales[k]);
  }
  return FDNNUQ_OK;
}

/* The directions are orthogonal, so each can be dealt with in place without upsetting the next. */
static void scale_directions(const fq_gaussian *gaussian, bool inverse, double *v) {
  size_t dim = gaussian->dim;
  for (size_t k = 0; k < gaussian->rank; k++) {
    const double *direction = gaussian->directions + k * dim;
    double scale = inverse ? 1 / gaussian->scales[k] : gaussian->scales[k];
    fq_axpy(dim, (scale - 1) * fq_dot(dim, direction, v), direction, v);
  }
}

void fq_gaussian_stretch(const fq_gaussian *gaussian, const double *v, double *s_v) {
  for (size_t i = 0; i < gaussian->dim; i++)
    s_v[i] = v[i];
  scale_directions(gaussian, false, s_v);
}

void fq_gaussian_colour(const fq_gaussian *gaussian, const double *w, double *z) {
  fq_gaussian_stretch(gaussian, w, z);
  fq_axpy(gaussian->dim, 1, gaussian->mean, z);
}

void fq_gaussian_whiten(const fq_gaussian *gaussian, const double *z, double *w) {
  fq_subtract(gaussian->dim, z, gaussian->mean, w);
  scale_directions(gaussian, true, w);
}

double fq_gaussian_distance(const fq_gaussian *gaussian, const double *z, double *work) {
  fq_gaussian_whiten(gaussian, z, work);
  return fq_dot(gaussian->dim, work, work);
}

double fq_gaussian_informed(const fq_gaussian *gaussian) {
  double sum = 0;
  for (size_t k = 0; k < gaussian->rank; k++)
    sum += pow(fmax(1 - gaussian->scales[k] * gaussian->scales[k], 0), 2);
  return sum;
}

/* Turns the covariance of whitened points into the square root of a cleaned one. Noise alone
 * spreads eigenvalues over (1 +- sqrt(dim / effective))^2, and those inside are taken to be 1. */
static fdnnuq_status clean_root(size_t dim, double effective, double *covariance, double *root,
                                double *values) {
  FQ_TRY(fq_eigen(dim, covariance, values));
  double noise = sqrt((double)dim / effective);
  for (size_t k = 0; k < dim; k++) {
    double scale = sqrt(fmax(values[k], 1e-6));
    root[k * dim + k] += 1;
    if (fabs(scale - 1) <= noise)
      continue;
    scale = scale > 1 ? sqrt(fmax(1, values[k] - noise * noise)) : scale / sqrt(1 - noise * noise);
    for (size_t i = 0; i < dim; i++)
      fq_axpy(dim, (scale - 1) * covariance[k * dim + i], covariance + k * dim, root + i * dim);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_gaussian_refit(fq_arena *arena, fq_gaussian *gaussian, size_t count,
                                const double *const *points, double effective) {
  size_t dim = gaussian->dim;
  if (dim > MOST_REFITTED || effective < 4)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double *white = fq_matrix(&scratch, count, dim);
  double *mean = fq_vector(&scratch, dim);
  double *values = fq_vector(&scratch, dim);
  double *square = fq_matrix(&scratch, dim, dim);
  double *root = fq_matrix(&scratch, dim, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < count; i++) {
    fq_gaussian_whiten(gaussian, points[i], white + i * dim);
    fq_axpy(dim, 1 / (double)count, white + i * dim, mean);
  }
  for (size_t i = 0; i < count; i++)
    fq_axpy(dim, -1, mean, white + i * dim);
  fq_gemm("TN", dim, dim, count, 1 / (double)count, white, white, 0, square);
  FQ_TRY(clean_root(dim, effective, square, root, values));
  /* The James-Stein factor. */
  fq_scale(dim, fmax(0, 1 - (double)dim / (effective * fq_dot(dim, mean, mean) + 1e-300)), mean);
  fq_gaussian_colour(gaussian, mean, mean);
  for (size_t i = 0; i < dim; i++)
    scale_directions(gaussian, false, root + i * dim);
  FQ_TRY(fq_svd(dim, dim, root, NULL, values, square));
  return assemble(arena, dim, mean, dim, square, values, gaussian);
}
