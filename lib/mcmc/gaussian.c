#include "mcmc/gaussian.h"

#include "numerics/linalg.h"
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

/* The directions are orthogonal, so a block of them can be dealt with in place, without upsetting
 * the next. */
static void scale_directions(const fq_gaussian *gaussian, bool inverse, double *v) {
  enum { BLOCK = 64 };
  size_t dim = gaussian->dim;
  for (size_t first = 0; first < gaussian->rank; first += BLOCK) {
    size_t count = fq_min(BLOCK, gaussian->rank - first);
    const double *directions = gaussian->directions + first * dim;
    const double *scales = gaussian->scales + first;
    double along[BLOCK];
    bool few = dim < 12;
    if (!few)
      fq_gemv('N', count, dim, 1, directions, v, 0, along);
    for (size_t k = 0; k < count; k++) {
      double gain = (inverse ? 1 / scales[k] : scales[k]) - 1;
      if (few)
        fq_axpy(dim, gain * fq_dot(dim, directions + k * dim, v), directions + k * dim, v);
      else
        along[k] *= gain;
    }
    if (!few)
      fq_gemv('T', count, dim, 1, directions, along, 1, v);
  }
}

fq_gaussian fq_gaussian_trim(fq_gaussian gaussian) {
  while (gaussian.rank > 0 && fabs(gaussian.scales[gaussian.rank - 1] - 1) < unnoticed)
    gaussian.log_volume -= log(gaussian.scales[--gaussian.rank]);
  return gaussian;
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
  for (size_t i = 0; i < count; i++) {
    double *row = white + (i / 2 + i % 2 * (count / 2)) * dim;
    fq_gaussian_whiten(gaussian, points[i], row);
    fq_axpy(dim, 1 / (double)count, row, mean);
  }
  for (size_t i = 0; i < count; i++)
    fq_axpy(dim, -1, mean, white + i * dim);
  bool changed;
  FQ_TRY(find_root(dim, count / 2, white, effective, root, &changed));
  /* The James-Stein factor. */
  fq_scale(dim, fmax(0, 1 - (double)dim / (effective * fq_dot(dim, mean, mean) + 1e-300)), mean);
  fq_gaussian_colour(gaussian, mean, mean);
  if (!changed) {
    gaussian->mean = fq_clone(arena, dim, mean);
    return fq_arena_status(arena);
  }
  for (size_t i = 0; i < dim; i++)
    scale_directions(gaussian, false, root + i * dim);
  return fq_gaussian_from_axes(arena, dim, mean, root, gaussian);
}
