#include "mcmc/gaussian.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <float.h>
#include <math.h>

double fq_log_add(double a, double b) {
  double larger = a > b ? a : b;
  return isinf(a) || isinf(b) ? larger : larger + log1p(exp(-fabs(a - b)));
}

size_t fq_pick(size_t count, const double *weights, double uniform) {
  double left = 0;
  for (size_t k = 0; k < count; k++)
    left += weights[k];
  left *= uniform;
  size_t picked = 0;
  for (size_t k = 0; k < count && left >= 0; k++) {
    picked = weights[k] > 0 ? k : picked;
    left -= weights[k];
  }
  return picked;
}

/* Growing with the dimension, this keeps a proposal's radius close to a Gaussian's. */
static double freedom(size_t dim) {
  return 4 + (double)dim * (1 + (double)dim / 16);
}

/* Points and parts are taken in tiles of this size. */
enum { POINTS = 32, PARTS = 40 };

/* Fills values [parts][count] with log densities, up to a constant, and returns `parts`. */
static size_t weigh_tile(const fq_mixture *mixture, size_t first, double spread, size_t count,
                         const double *z, double *values) {
  const fq_gaussian *each = mixture->parts + first;
  size_t parts = fq_min(PARTS, mixture->count - first);
  double nu = freedom(each->dim);
  double unit = 1 / (spread * spread * nu);
  double exponent = -(nu + (double)each->dim) / 2;
  for (size_t k = 0; k < parts; k++)
    fq_gaussian_distances(each + k, count, z, values + k * count);
  for (size_t i = 0; i < parts * count; i++)
    values[i] = 1 + (values[i] < 1e300 ? values[i] : 1e300) * unit;
  fq_elementary()->log(parts * count, values, values);
  for (size_t k = 0; k < parts; k++)
    for (size_t i = 0; i < count; i++)
      values[k * count + i] = exponent * values[k * count + i] - each[k].log_volume;
  return parts;
}

static void find_cells(const fq_mixture *mixture, size_t count, const double *z, size_t *cells) {
  double values[PARTS * POINTS];
  double highest[POINTS];
  fq_fill(count, -INFINITY, highest);
  for (size_t first = 0; first < mixture->count; first += PARTS) {
    size_t parts = weigh_tile(mixture, first, 1, count, z, values);
    for (size_t k = 0; k < parts; k++)
      for (size_t i = 0; i < count; i++) {
        bool higher = values[k * count + i] > highest[i];
        cells[i] = higher ? first + k : cells[i];
        highest[i] = higher ? values[k * count + i] : highest[i];
      }
  }
}

void fq_mixture_cells(const fq_mixture *mixture, size_t count, const double *z, size_t *cells) {
  for (size_t i = 0; i < count; i++)
    cells[i] = 0;
  for (size_t at = 0; mixture->count > 1 && at < count; at += POINTS)
    find_cells(mixture, fq_min(POINTS, count - at), z + at * mixture->parts->dim, cells + at);
}

/* The log of the weighted sum of exp(values) over parts, about each point's peak. */
static void add_parts(size_t parts, const double *weights, size_t count, double *values,
                      double *sums) {
  double peaks[POINTS];
  fq_copy(count, values, peaks);
  for (size_t k = 1; k < parts; k++)
    for (size_t i = 0; i < count; i++)
      peaks[i] = values[k * count + i] > peaks[i] ? values[k * count + i] : peaks[i];
  for (size_t k = 0; k < parts; k++)
    for (size_t i = 0; i < count; i++) {
      double below = values[k * count + i] - peaks[i];
      values[k * count + i] = below > -600 ? below : -600; /* subnormal numbers are slow */
    }
  fq_elementary()->exp(parts * count, values, values);
  fq_fill(count, DBL_MIN, sums);
  for (size_t k = 0; k < parts; k++)
    for (size_t i = 0; i < count; i++)
      sums[i] += weights[k] * values[k * count + i];
  fq_elementary()->log(count, sums, sums);
  for (size_t i = 0; i < count; i++)
    sums[i] += peaks[i];
}

static void find_log_kernels(const fq_mixture *mixture, double spread, size_t count,
                             const double *z, double *kernels) {
  double values[PARTS * POINTS];
  double sums[POINTS];
  for (size_t first = 0; first < mixture->count; first += PARTS) {
    size_t parts = weigh_tile(mixture, first, spread, count, z, values);
    if (mixture->count > 1)
      add_parts(parts, mixture->weights + first, count, values, sums);
    for (size_t i = 0; i < count; i++)
      kernels[i] = mixture->count == 1 ? values[i]
                   : first             ? fq_log_add(kernels[i], sums[i])
                                       : sums[i];
  }
}

void fq_mixture_log_kernels(const fq_mixture *mixture, double spread, size_t count, const double *z,
                            double *values) {
  for (size_t at = 0; at < count; at += POINTS)
    find_log_kernels(mixture, spread, fq_min(POINTS, count - at), z + at * mixture->parts->dim,
                     values + at);
}

double fq_mixture_log_constant(const fq_mixture *mixture, double spread) {
  double dim = (double)mixture->parts->dim;
  double nu = freedom(mixture->parts->dim);
  int sign;
  return lgamma_r((nu + dim) / 2, &sign) - lgamma_r(nu / 2, &sign) -
         dim * log(spread * sqrt(nu * M_PI));
}

double fq_mixture_log_ratio(const fq_mixture *mixture, const double *z, double misfit) {
  size_t dim = mixture->parts->dim;
  double kernel;
  fq_mixture_log_kernels(mixture, 1, 1, z, &kernel);
  return -misfit - (fq_dot(dim, z, z) + (double)dim * log(2 * M_PI)) / 2 - kernel -
         fq_mixture_log_constant(mixture, 1);
}

void fq_mixture_draw(const fq_mixture *mixture, double spread, fdnnuq_random *random, double *z) {
  const fq_gaussian *part = mixture->parts;
  if (mixture->count > 1)
    part += fq_pick(mixture->count, mixture->weights, fq_random_uniform(random));
  double half = freedom(part->dim) / 2;
  fq_random_normals(random, part->dim, z);
  fq_scale(part->dim, spread * sqrt(half / fq_random_gamma(random, half)), z);
  fq_gaussian_colour(part, 1, z, z);
}

fdnnuq_status fq_mixture_temper(fq_arena *arena, const fq_mixture *posterior, double power,
                                fq_mixture *out) {
  *out = *posterior;
  if (power == 1)
    return FDNNUQ_OK;
  size_t count = posterior->count;
  fq_gaussian *parts = FQ_NEW(arena, fq_gaussian, count);
  double *weights = fq_vector(arena, count);
  FQ_TRY(fq_arena_status(arena));
  double total = 0;
  for (size_t k = 0; k < count; k++) {
    FQ_TRY(fq_gaussian_temper(arena, &posterior->parts[k], power, &parts[k]));
    total += weights[k] = pow(posterior->weights[k], power);
  }
  fq_scale(count, 1 / total, weights);
  *out = (fq_mixture){count, parts, weights};
  return FDNNUQ_OK;
}

fdnnuq_status fq_mixture_refit(fq_arena *arena, fq_mixture *mixture, size_t count,
                               const double *points, double effective) {
  size_t dim = mixture->parts->dim;
  FQ_SCRATCH(scratch);
  size_t *cells = FQ_NEW(&scratch, size_t, count);
  const double **members = FQ_NEW(&scratch, const double *, count);
  fq_gaussian *parts = FQ_NEW(arena, fq_gaussian, mixture->count);
  double *weights = fq_vector(arena, mixture->count);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  fq_mixture_cells(mixture, count, points, cells);
  for (size_t k = 0; k < mixture->count; k++) {
    size_t inside = 0;
    for (size_t i = 0; i < count; i++)
      if (cells[i] == k)
        members[inside++] = points + i * dim;
    double share = (double)inside / (double)count;
    parts[k] = mixture->parts[k];
    FQ_TRY(fq_gaussian_refit(arena, &parts[k], inside, members, share * effective));
    /* Every part keeps enough weight to be tried. */
    weights[k] = 0.85 * share + 0.15 / (double)mixture->count;
  }
  *mixture = (fq_mixture){mixture->count, parts, weights};
  return FDNNUQ_OK;
}
