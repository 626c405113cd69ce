#include "mcmc/tiles.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_TILES = 32, DRAWS = 256, QUIET_ROUNDS = 2, DIM = FQ_MOST_TILED_DIM };

/* A tile is added where the mixture is this many times too thin, if that much mass is at stake. */
static const double too_thin = 4, least_mass = 1e-4;

typedef struct {
  const fq_target *target;
  double power;
} density;

/* The potential at z + a u + b v. */
static fdnnuq_status potential_at(const density *f, const double *z, double a, const double *u,
                                  double b, const double *v, double *value) {
  size_t dim = f->target->dim;
  double point[DIM] = {0};
  for (size_t i = 0; i < dim; i++)
    point[i] = z[i] + a * u[i] + b * v[i];
  FQ_TRY(f->target->evaluate(f->target->context, 1, point, value, NULL, NULL));
  *value = f->power * *value + fq_dot(dim, point, point) / 2;
  return FDNNUQ_OK;
}

/* The second difference along u + v. */
static fdnnuq_status bend_along(const density *f, const double *z, double centre, double step,
                                const double *u, double share, const double *v, double *bend) {
  double up;
  double down;
  FQ_TRY(potential_at(f, z, step, u, share * step, v, &up));
  FQ_TRY(potential_at(f, z, -step, u, -share * step, v, &down));
  *bend = up + down - 2 * centre;
  return FDNNUQ_OK;
}

/* The Hessian, taken in a nearby part's frame, gives the axes. Each is then shortened until the
 * potential bends along it no more than a Gaussian's does, which a ridge's curve brings about. */
static fdnnuq_status shape_tile(fq_arena *arena, const density *f, const fq_gaussian *near,
                                const double *z, double centre, fq_gaussian *tile) {
  const double step = 0.05;
  size_t dim = near->dim;
  double frame[DIM * DIM] = {0};
  double hessian[DIM * DIM];
  double values[DIM];
  double axes[DIM * DIM];
  for (size_t i = 0; i < dim; i++) {
    frame[i * dim + i] = 1;
    fq_gaussian_stretch(near, 1, frame + i * dim, frame + i * dim);
    FQ_TRY(bend_along(f, z, centre, step, frame + i * dim, 0, frame, &hessian[i * dim + i]));
    for (size_t j = 0; j < i; j++) {
      double bend;
      FQ_TRY(bend_along(f, z, centre, step, frame + i * dim, 1, frame + j * dim, &bend));
      hessian[i * dim + j] = hessian[j * dim + i] =
          (bend - hessian[i * dim + i] - hessian[j * dim + j]) / 2;
    }
  }
  FQ_TRY(fq_eigen(dim, hessian, values));
  fq_gemm("NN", dim, dim, dim, 1, hessian, frame, 0, axes);
  for (size_t k = 0; k < dim; k++) {
    double *axis = axes + k * dim;
    double scale = fmin(step / sqrt(fabs(values[k]) + 1e-300), 1 / sqrt(fq_dot(dim, axis, axis)));
    double bend = INFINITY;
    for (int tries = 0; tries < 20 && bend > 3; tries++) {
      scale *= tries ? 0.7 : 1;
      FQ_TRY(bend_along(f, z, centre, scale, axis, 0, axis, &bend));
    }
    fq_scale(dim, scale, axis);
  }
  return fq_gaussian_from_axes(arena, dim, z, axes, tile);
}

typedef struct {
  double z[DRAWS * DIM], potential[DRAWS];
  double log_mass[DRAWS]; /* of the target, that each draw stands for */
  double log_total;
} survey;

/* Light tiles are drawn from as often as heavy ones, since they lie at the frontier. */
static fdnnuq_status take_survey(const density *f, fq_mixture mixture, fdnnuq_random *random,
                                 survey *s) {
  const double spread = 1.4;
  size_t dim = f->target->dim;
  double even[2 * MOST_TILES];
  fq_fill(mixture.count, 1 / (double)mixture.count, even);
  mixture.weights = even;
  for (size_t i = 0; i < DRAWS; i++)
    fq_mixture_draw(&mixture, spread, random, s->z + i * dim);
  FQ_TRY(f->target->evaluate(f->target->context, DRAWS, s->z, s->potential, NULL, NULL));
  double constant = fq_mixture_log_constant(&mixture, spread) + log(DRAWS);
  fq_mixture_log_kernels(&mixture, spread, DRAWS, s->z, s->log_mass);
  s->log_total = -INFINITY;
  for (size_t i = 0; i < DRAWS; i++) {
    const double *z = s->z + i * dim;
    s->potential[i] = f->power * s->potential[i] + fq_dot(dim, z, z) / 2;
    s->log_mass[i] = -s->potential[i] - s->log_mass[i] - constant;
    s->log_total = fq_log_add(s->log_total, s->log_mass[i]);
  }
  return FDNNUQ_OK;
}

/* The heaviest draw at which the mixture is too thin, or DRAWS. */
static size_t find_gap(const survey *s, const fq_mixture *mixture, double log_total) {
  double constant = fq_mixture_log_constant(mixture, 1);
  double heaviest = log(least_mass) + log_total;
  double kernels[DRAWS];
  fq_mixture_log_kernels(mixture, 1, DRAWS, s->z, kernels);
  size_t gap = DRAWS;
  for (size_t i = 0; i < DRAWS; i++)
    if (s->log_mass[i] > heaviest &&
        -s->potential[i] - log_total > log(too_thin) + constant + kernels[i]) {
      heaviest = s->log_mass[i];
      gap = i;
    }
  return gap;
}

fdnnuq_status fq_tile(fq_arena *arena, const fq_target *target, double power, fdnnuq_random *random,
                      fq_mixture *mixture) {
  density f = {target, power};
  size_t count = mixture->count;
  size_t most = fq_min(count, MOST_TILES) + MOST_TILES;
  fq_gaussian *parts = FQ_NEW(arena, fq_gaussian, fq_max(count, most));
  double *weights = fq_vector(arena, fq_max(count, most));
  survey *s = FQ_NEW(arena, survey, 1);
  FQ_TRY(fq_arena_status(arena));
  memcpy(parts, mixture->parts, count * sizeof *parts);
  fq_copy(count, mixture->weights, weights);
  *mixture = (fq_mixture){count, parts, weights};
  double log_total = 0;
  for (size_t round = 0, quiet = 0; quiet < QUIET_ROUNDS && mixture->count < most; round++) {
    FQ_TRY(take_survey(&f, *mixture, random, s));
    log_total += (s->log_total - log_total) / (double)fq_min(round + 1, 3);
    size_t gap = find_gap(s, mixture, log_total);
    quiet = gap == DRAWS ? quiet + 1 : 0;
    if (gap == DRAWS)
      continue;
    const double *z = s->z + gap * target->dim;
    fq_gaussian *tile = parts + mixture->count;
    FQ_TRY(shape_tile(arena, &f, parts + fq_mixture_cell(mixture, z), z, s->potential[gap], tile));
    /* It gets the weight that makes its peak the target's density there, and a little more. */
    double weight =
        exp(tile->log_volume - s->potential[gap] - log_total - fq_mixture_log_constant(mixture, 1));
    weight = fmin(weight + 0.005, 0.3);
    fq_scale(mixture->count, 1 - weight, weights);
    weights[mixture->count++] = weight;
  }
  return FDNNUQ_OK;
}
