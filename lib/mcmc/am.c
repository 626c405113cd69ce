/* Adaptive Metropolis: a random walk w' = w + step L e, where L L' follows the chain's covariance.
 * That is taken over windows which double in length, so that the way in is forgotten. */
#include "mcmc/kernels.h"

#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  size_t dim;
  fq_step step;
  bool shaped;   /* L is no longer the identity */
  double energy; /* at the start of this move */
  double window, seen, accepted;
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

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  am *self = state;
  size_t dim = self->dim;
  self->energy = potential + fq_dot(dim, w, w) / 2;
  fq_random_normals(random, dim, next);
  for (size_t i = dim; i-- > 0;)
    next[i] = w[i] + self->step.size *
                         (self->shaped ? fq_dot(i + 1, factor_of(self) + i * dim, next) : next[i]);
  return FDNNUQ_KERNEL_WANT_VALUE;
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  am *self = state;
  *log_ratio = self->energy - potential - fq_dot(self->dim, next, next) / 2;
  return FDNNUQ_KERNEL_DONE;
}

/* Blends the window's covariance with the one that the present proposal implies. The window is
 * worth about accepted / dim independent draws, and the old covariance counts as 2 dim of them. */
static void reshape(am *self) {
  size_t dim = self->dim;
  double *covariance = scatter_of(self);
  double *factor = factor_of(self);
  double trust = self->accepted / (self->accepted + 2 * (double)(dim * dim));
  double implied = self->step.fixed ? 1 : pow(self->step.size / ideal_step(dim), 2);
  fq_gemm("NT", dim, dim, dim, (1 - trust) * implied, factor, factor, trust / self->seen,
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
  fq_fill(2 * dim + dim * dim, 0, self->arrays);
  self->window *= 2;
  self->seen = self->accepted = 0;
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  am *self = state;
  size_t dim = self->dim;
  double *mean = self->arrays;
  double *offset = mean + dim;
  if (self->seen >= self->window)
    reshape(self);
  fq_step_adapt(&self->step, acceptance, 0.234 + 0.2 / (double)dim);
  self->seen++;
  self->accepted += acceptance;
  fq_subtract(dim, w, mean, offset);
  fq_axpy(dim, 1 / self->seen, offset, mean);
  for (size_t i = 0; i < dim; i++)
    fq_axpy(i + 1, offset[i] * (1 - 1 / self->seen), offset, scatter_of(self) + i * dim);
}

const fdnnuq_kernel fq_am = {sizeof fq_am, "am", 0, state_bytes, start, propose, resume, adapt};
