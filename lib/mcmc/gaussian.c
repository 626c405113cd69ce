#include "mcmc/gaussian.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* Beyond this, a full covariance takes more draws than a run has. */
enum { MOST_REFITTED = 300 };

/* A sampler does not notice a scale that is this close to 1. */
static const double unnoticed = 0.015;

fdnnuq_status fq_gaussian_standard(fq_arena *arena, size_t dim, fq_gaussian *out) {
  *out = (fq_gaussian){.dim = dim, .mean = fq_vector(arena, dim)};
  return fq_arena_status(arena);
}

/* Keeps the directions whose scale differs from 1 by more than `negligible`. */
static fdnnuq_status assemble(fq_arena *arena, size_t dim, const double *mean, size_t count,
                              const double *directions, const double *scales, double negligible,
                              fq_gaussian *out) {
  size_t rank = 0;
  for (size_t k = 0; k < count; k++)
    rank += fabs(scales[k] - 1) > negligible;
  size_t row = fq_padded(rank);
  double *kept = fq_vector(arena, rank * dim + FQ_MOST_LANES); /* read in whole vectors */
  double *columns = fq_matrix(arena, dim, row);
  double *kept_scales = fq_vector(arena, rank);
  *out = (fq_gaussian){dim, 0, fq_clone(arena, dim, mean), kept, kept_scales, 0, columns, row};
  FQ_TRY(fq_arena_status(arena));
  for (size_t k = 0; k < count; k++)
    if (fabs(scales[k] - 1) > negligible) {
      fq_copy(dim, directions + k * dim, kept + out->rank * dim);
      fq_copy_rows(dim, 1, directions + k * dim, 1, columns + out->rank, row);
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
  return assemble(arena, dim, mean, count, directions, scales, 1e-9, out);
}

fdnnuq_status fq_gaussian_from_axes(fq_arena *arena, size_t dim, const double *mean, double *axes,
                                    fq_gaussian *out) {
  FQ_SCRATCH(scratch);
  double *scales = fq_vector(&scratch, dim);
  double *directions = fq_matrix(&scratch, dim, dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_svd(dim, dim, axes, NULL, scales, directions));
  return assemble(arena, dim, mean, dim, directions, scales, unnoticed, out);
}

fdnnuq_status fq_gaussian_temper(fq_arena *arena, const fq_gaussian *posterior, double power,
                                 fq_gaussian *out) {
  size_t dim = posterior->dim;
  double *mean = fq_clone(arena, dim, posterior->mean);
  double *scales = fq_vector(arena, posterior->rank);
  FQ_TRY(fq_arena_status(arena));
  fq_gaussian tempered = *posterior;
  tempered.mean = mean;
  tempered.scales = scales;
  tempered.log_volume = 0;
  /* Natural parameters are linear in the power. Where the scale is 1, the mean scales by it. */
  fq_scale(dim, power, mean);
  for (size_t k = 0; k < posterior->rank; k++) {
    const double *direction = posterior->directions + k * dim;
    double precision = power / (posterior->scales[k] * posterior->scales[k]);
    scales[k] = 1 / sqrt(1 - power + precision);
    double along = fq_dot(dim, direction, posterior->mean);
    fq_axpy(dim, along * (precision * scales[k] * scales[k] - power), direction, mean);
    tempered.log_volume += log(scales[k]);
  }
  *out = tempered;
  return FDNNUQ_OK;
}

fq_gaussian fq_gaussian_trim(fq_gaussian gaussian) {
  while (gaussian.rank > 0 && fabs(gaussian.scales[gaussian.rank - 1] - 1) < unnoticed)
    gaussian.log_volume -= log(gaussian.scales[--gaussian.rank]);
  return gaussian;
}

double fq_gaussian_informed(const fq_gaussian *gaussian) {
  double sum = 0;
  for (size_t k = 0; k < gaussian->rank; k++)
    sum += pow(fmax(1 - gaussian->scales[k] * gaussian->scales[k], 0), 2);
  return sum;
}

/* The square root of the covariance of whitened, centred points, where that is surely not I. The
 * even points choose the directions and the odd ones measure along them, because the extreme
 * eigenvalues of one sample are mostly noise. `changed` says whether any direction is wrong. */
static fdnnuq_status find_root(size_t dim, size_t half, const double *white, double effective,
                               double *root, bool *changed) {
  FQ_SCRATCH(scratch);
  double *axes = fq_matrix(&scratch, dim, dim);
  double *values = fq_vector(&scratch, dim);
  double *along = fq_matrix(&scratch, dim, half);
  FQ_TRY(fq_arena_status(&scratch));
  fq_gemm("TN", dim, dim, half, 1 / (double)half, white, white, 0, axes);
  FQ_TRY(fq_eigen(dim, axes, values));
  fq_gemm("NT", dim, half, dim, 1, axes, white + half * dim, 0, along);
  double noise = sqrt(4 / effective) * (1 + sqrt(2 * log((double)dim)));
  *changed = false;
  for (size_t k = 0; k < dim; k++) {
    double variance = fmax(fq_dot(half, along + k * half, along + k * half) / (double)half, 1e-6);
    root[k * dim + k] += 1;
    if (fabs(log(variance)) <= noise || (variance > 1) != (values[k] > 1))
      continue;
    *changed = true;
    for (size_t i = 0; i < dim; i++)
      fq_axpy(dim, (sqrt(variance) - 1) * axes[k * dim + i], axes + k * dim, root + i * dim);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_gaussian_refit(fq_arena *arena, fq_gaussian *gaussian, size_t count,
                                const double *const *points, double effective) {
  size_t dim = gaussian->dim;
  count -= count % 2;
  if (dim > MOST_REFITTED || effective < fmax(4, (double)dim / 2) || count < 8)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double *white = fq_matrix(&scratch, count, dim);
  double *mean = fq_vector(&scratch, dim);
  double *root = fq_matrix(&scratch, dim, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < count; i++)
    fq_copy(dim, points[i], white + (i / 2 + i % 2 * (count / 2)) * dim);
  fq_gaussian_whiten(gaussian, count, white, white);
  for (size_t i = 0; i < count; i++)
    fq_axpy(dim, 1 / (double)count, white + i * dim, mean);
  for (size_t i = 0; i < count; i++)
    fq_axpy(dim, -1, mean, white + i * dim);
  bool changed;
  FQ_TRY(find_root(dim, count / 2, white, effective, root, &changed));
  /* The James-Stein factor. */
  fq_scale(dim, fmax(0, 1 - (double)dim / (effective * fq_dot(dim, mean, mean) + 1e-300)), mean);
  fq_gaussian_colour(gaussian, 1, mean, mean);
  if (!changed) {
    gaussian->mean = fq_clone(arena, dim, mean);
    return fq_arena_status(arena);
  }
  fq_gaussian_stretch(gaussian, dim, root, root);
  return fq_gaussian_from_axes(arena, dim, mean, root, gaussian);
}
