/* Adaptive Metropolis: a random walk w' = w + step L e, where L L' follows the chain's covariance.
 * That is taken over windows which double in length, so that the way in is forgotten. */
#include "mcmc/kernels.h"

#include "base/inline.h"
#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  size_t dim;
  fq_step step;
  bool shaped;   /* L is no longer the identity */
  double energy; /* the log ratio, but for the potential at the proposal */
  double window, seen, accepted, recorded;
  size_t skipped;
  double arrays[]; /* mean [dim], offset [dim], scatter [dim][dim], L [dim][dim] */
} am;

static double *scatter_of(am *self) {
  return self->arrays + 2 * self->dim;
}
static double *factor_of(am *self) {
  return scatter_of(self) + self->dim * self->dim;
}
static double ideal_step(size_t dim) {
  return 2.38 / sqrt((double)dim);
}

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(am) + 2 * (dim + dim * dim) * sizeof(double);
}

static void start(void *user, void *state, size_t dim, double step) {
  am *self = state;
  *self = (am){.dim = dim, .step = fq_step_start(step, ideal_step(dim), 100), .window = 100};
  for (size_t i = 0; i < dim; i++)
    factor_of(self)[i * dim + i] = 1;
}

FQ_INLINE void walk(size_t dim, am *self, const double *w, double potential, double *next) {
  self->energy = potential + fq_dot(dim, w, w) / 2;
  const double *factor = factor_of(self);
  for (size_t i = dim; self->shaped && i-- > 0;)
    next[i] = fq_dot(i + 1, factor + i * dim, next);
  double size = self->step.size;
  for (size_t i = 0; i < dim; i++)
    next[i] = w[i] + size * next[i];
  self->energy -= fq_dot(dim, next, next) / 2;
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  am *self = state;
  fq_random_normals(random, self->dim, next);
  FQ_SIZED(walk, self->dim, self, w, potential, next);
  return FDNNUQ_KERNEL_WANT_VALUE;
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  *log_ratio = ((am *)state)->energy - potential;
  return FDNNUQ_KERNEL_DONE;
}

/* Whether the window's covariance is further from a multiple of I than chance would put it. For a
 * mean of n independent draws, its trace squared over its squared norm is dim / (1 + (dim + 1) /
 * n). An accepted step is worth about 1 / dim of those, and a few of them always span a line. */
static bool shows_a_shape(am *self) {
  size_t dim = self->dim;
  double trace = 0;
  double squares = 0;
  for (size_t i = 0; i < dim; i++) {
    const double *row = scatter_of(self) + i * dim;
    trace += row[i];
    squares += 2 * fq_dot(i, row, row) + row[i] * row[i];
  }
  double draws = self->accepted / (double)dim;
  return squares * (double)dim > trace * trace * (1 + (double)(dim + 1) / draws);
}

/* Blends the window's covariance with the one that the present proposal implies. The window is
 * worth about accepted / dim independent draws, and the old covariance counts as 2 dim of them. */
static void reshape(am *self) {
  size_t dim = self->dim;
  double *covariance = scatter_of(self);
  double *factor = factor_of(self);
  double trust = self->accepted / (self->accepted + 2 * (double)(dim * dim));
  double implied = self->step.fixed ? 1 : pow(self->step.size / ideal_step(dim), 2);
  fq_gemm("NT", dim, dim, dim, (1 - trust) * implied, factor, factor, trust / self->recorded,
          covariance);
  for (size_t i = 0; i < dim; i++)
    covariance[i * dim + i] *= 1 + 1e-8;
  if (fq_cholesky(dim, covariance) == FDNNUQ_OK) {
    for (size_t i = 0; i < dim; i++)
      fq_copy(i + 1, covariance + i * dim, factor + i * dim);
    self->shaped = true;
    self->step.size /= sqrt(implied);
    self->step.updates = fmin(self->step.updates, 30);
  }
}

/* The identity is kept for as long as it fits, since a shaped step costs dim^2. */
static void close_window(am *self) {
  if (self->shaped || shows_a_shape(self))
    reshape(self);
  fq_fill(2 * self->dim + self->dim * self->dim, 0, self->arrays);
  self->window *= 2;
  self->seen = self->accepted = self->recorded = 0;
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  am *self = state;
  size_t dim = self->dim;
  double *mean = self->arrays;
  double *offset = mean + dim;
  if (self->seen >= self->window && self->recorded > 1)
    close_window(self);
  fq_step_adapt(&self->step, acceptance, 0.234 + 0.2 / (double)dim);
  self->seen++;
  self->accepted += acceptance;
  /* The chain's memory is over 3 dim steps long, so the points between these add little. */
  if (self->skipped++ < dim / 3)
    return;
  self->skipped = 0;
  self->recorded++;
  fq_subtract(dim, w, mean, offset);
  fq_axpy(dim, 1 / self->recorded, offset, mean);
  for (size_t i = 0; i < dim; i++)
    fq_axpy(i + 1, offset[i] * (1 - 1 / self->recorded), offset, scatter_of(self) + i * dim);
}

const fdnnuq_kernel fq_am = {sizeof fq_am, "am", 0, state_bytes, start, propose, resume, adapt};
