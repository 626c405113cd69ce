/* Gaussians that differ from N(0, I) in a few directions, and mixtures of them. */
#ifndef FQ_MCMC_GAUSSIAN_H
#define FQ_MCMC_GAUSSIAN_H

#include "base/arena.h"
#include "base/random.h"

/* The law of mean + S w, where w is standard normal and S = I + V' (diag(scales) - I) V is
 * symmetric. Nothing here changes once made, so the arrays may be shared. */
typedef struct fq_gaussian {
  size_t dim, rank;
  const double *mean;
  const double *directions; /* V: [rank][dim], orthonormal */
  const double *scales;     /* [rank] */
  double log_volume;        /* log det S */
  const double *columns;    /* V', in padded rows */
  size_t column_row;
} fq_gaussian;

fdnnuq_status fq_gaussian_standard(fq_arena *arena, size_t dim, fq_gaussian *out);

/* The Gaussian with precision I + F F', for F [dim][columns], which is destroyed. */
fdnnuq_status fq_gaussian_from_precision(fq_arena *arena, size_t dim, const double *mean,
                                         size_t columns, double *factor, fq_gaussian *out);

/* The law of mean + axes' e, for standard normal e and axes [dim][dim], which are destroyed. */
fdnnuq_status fq_gaussian_from_axes(fq_arena *arena, size_t dim, const double *mean, double *axes,
                                    fq_gaussian *out);

/* Drops the last of those directions, for as long as they hardly differ from the prior's. */
fq_gaussian fq_gaussian_trim(fq_gaussian gaussian);

/* What `posterior` becomes if its likelihood is raised to `power`. */
fdnnuq_status fq_gaussian_temper(fq_arena *arena, const fq_gaussian *posterior, double power,
                                 fq_gaussian *out);

/* Moves a Gaussian towards `count` points that are worth `effective` independent ones, but only
 * as far as they show it to be wrong. */
fdnnuq_status fq_gaussian_refit(fq_arena *arena, fq_gaussian *gaussian, size_t count,
                                const double *const *points, double effective);

/* frame.c. These take `count` points, and work in place or from one array into another. */
void fq_gaussian_stretch(const fq_gaussian *gaussian, size_t count, const double *v, double *s_v);
void fq_gaussian_colour(const fq_gaussian *gaussian, size_t count, const double *w, double *z);
void fq_gaussian_whiten(const fq_gaussian *gaussian, size_t count, const double *z, double *w);

/* Squared Mahalanobis distances. */
void fq_gaussian_distances(const fq_gaussian *gaussian, size_t count, const double *z,
                           double *distances);

static inline double fq_gaussian_distance(const fq_gaussian *gaussian, const double *z) {
  double distance;
  fq_gaussian_distances(gaussian, 1, z, &distance);
  return distance;
}

/* The number of directions in which the data outweigh the prior, counted smoothly. */
double fq_gaussian_informed(const fq_gaussian *gaussian);

/* One part for each mode. As a density, its parts are Student-t, whose tails are safe to propose
 * from. It also divides space into one cell for each part. */
typedef struct fq_mixture {
  size_t count;
  const fq_gaussian *parts;
  const double *weights;
} fq_mixture;

void fq_mixture_cells(const fq_mixture *mixture, size_t count, const double *z, size_t *cells);

static inline size_t fq_mixture_cell(const fq_mixture *mixture, const double *z) {
  size_t cell;
  fq_mixture_cells(mixture, 1, z, &cell);
  return cell;
}

/* With every part widened by the factor `spread`: log densities, as kernels plus a constant, and a
 * draw. */
void fq_mixture_log_kernels(const fq_mixture *mixture, double spread, size_t count, const double *z,
                            double *values);
double fq_mixture_log_constant(const fq_mixture *mixture, double spread);
void fq_mixture_draw(const fq_mixture *mixture, double spread, fdnnuq_random *random, double *z);

/* The log of exp(-misfit) N(z; 0, I) over the mixture's density. */
double fq_mixture_log_ratio(const fq_mixture *mixture, const double *z, double misfit);

fdnnuq_status fq_mixture_temper(fq_arena *arena, const fq_mixture *posterior, double power,
                                fq_mixture *out);

/* Refits each part, and its weight, to those of `points` [count][dim] that lie in its cell. */
fdnnuq_status fq_mixture_refit(fq_arena *arena, fq_mixture *mixture, size_t count,
                               const double *points, double effective);

/* log(exp(a) + exp(b)) */
double fq_log_add(double a, double b);

/* An index drawn with probability proportional to its weight. */
size_t fq_pick(size_t count, const double *weights, double uniform);

#endif
