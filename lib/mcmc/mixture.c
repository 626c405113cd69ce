#include "mcmc/gaussian.h"

#include "numerics/linalg.h"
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

static double part_log_density(const fq_gaussian *part, double spread, const double *z,
                               double *work) {
  double nu = freedom(part->dim);
  double distance = fq_gaussian_distance(part, z, work) / (spread * spread);
  return -part->log_volume - 0.5 * (nu + (double)part->dim) * log(1 + distance / nu);
}

size_t fq_mixture_cell(const fq_mixture *mixture, const double *z, double *work) {
  size_t cell = 0;
  double highest = -INFINITY;
  for (size_t k = 0; mixture->count > 1 && k < mixture->count; k++) {
    double density = part_log_density(&mixture->parts[k], 1, z, work);
    if (density > highest) {
      highest = density;
      cell = k;
    }
  }
  return cell;
}

double fq_mixture_log_kernel(const fq_mixture *mixture, double spread, const double *z,
                             double *work) {
  if (mixture->count == 1)
    return part_log_density(mixture->parts, spread, z, work);
  double peak = -INFINITY;
  double sum = 0;
  for (size_t k = 0; k < mixture->count; k++) {
    double value = part_log_density(&mixture->parts[k], spread, z, work);
    if (value > peak) {
      sum = sum * exp(peak - value) + mixture->weights[k];
      peak = value;
    } else {
      sum += mixture->weights[k] * exp(value - peak);
    }
  }
  return peak + log(sum);
}

double fq_mixture_log_constant(const fq_mixture *mixture, double spread) {
  double dim = (double)mixture->parts->dim;
  double nu = freedom(mixture->parts->dim);
  int sign;
  return lgamma_r((nu + dim) / 2, &sign) - lgamma_r(nu / 2, &sign) -
         dim * log(spread * sqrt(nu * M_PI));
}

double fq_mixture_log_ratio(const fq_mixture *mixture, const double *z, double misfit,
                            double *work) {
  size_t dim = mixture->parts->dim;
  return -misfit - (fq_dot(dim, z, z) + (double)dim * log(2 * M_PI)) / 2 -
         fq_mixture_log_kernel(mixture, 1, z, work) - fq_mixture_log_constant(mixture, 1);
}

void fq_mixture_draw(const fq_mixture *mixture, double spread, fdnnuq_random *random, double *z) {
  const fq_gaussian *part = mixture->parts;
  if (mixture->count > 1)
    part += fq_pick(mixture->count, mixture->weights, fq_random_uniform(random));
  double half = freedom(part->dim) / 2;
  fq_random_normals(random, part->dim, z);
  fq_scale(part->dim, spread * sqrt(half / fq_random_gamma(random, half)), z);
  fq_gaussian_colour(part, z, z);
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
  double *work = fq_vector(&scratch, dim);
  fq_gaussian *parts = FQ_NEW(arena, fq_gaussian, mixture->count);
  double *weights = fq_vector(arena, mixture->count);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < count; i++)
    cells[i] = fq_mixture_cell(mixture, points + i * dim, work);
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
