/* Function-space Hamiltonian Monte Carlo. The Gaussian's flow is an exact rotation of (w, v), so
 * the energy changes only in the kicks, and its large terms are never formed. */
#include "mcmc/kernels.h"

#include "base/inline.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_LEAPS = 256 };

/* A quarter turn gives an independent draw. Paths go somewhat further, to where a draw's error
 * offsets the last one's, and the mean is twice as sure as the tails. */
static const double longest_path = 2.5, shortest_share = 0.6;

typedef struct {
  size_t dim, leaps_left;
  fq_step step;
  double stalls; /* the share of recent moves that had next to no chance */
  double time, cosine, sine;
  double energy; /* the kinetic energy gained so far, less the first potential */
  double velocity[];
} inf_hmc;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(inf_hmc) + dim * sizeof(double);
}

static void start(void *user, void *state, size_t dim, double step) {
  *(inf_hmc *)state =
      (inf_hmc){.dim = dim, .step = fq_step_start(step, 0.7, longest_path), .stalls = 0.05};
}

FQ_INLINE double kinetic_gain(size_t dim, const inf_hmc *self, double time,
                              const double *gradient) {
  return time *
         (time / 2 * fq_dot(dim, gradient, gradient) - fq_dot(dim, self->velocity, gradient));
}

/* A kick for this time, and a rotation. `next` may be w. */
FQ_INLINE int32_t leap(size_t dim, inf_hmc *self, double time, const double *gradient,
                       const double *w, double *next) {
  double cosine = self->cosine;
  double sine = self->sine;
  double *restrict velocity = self->velocity;
  self->energy += kinetic_gain(dim, self, time, gradient);
  for (size_t i = 0; i < dim; i++) {
    double position = w[i];
    double speed = velocity[i] - time * gradient[i];
    next[i] = cosine * position + sine * speed;
    velocity[i] = cosine * speed - sine * position;
  }
  return FDNNUQ_KERNEL_WANT_GRADIENT;
}

/* Any rotation is valid, so tan(angle / 2) may come from a Pade approximant. */
static void set_angle(inf_hmc *self, double angle) {
  double square = angle * angle;
  double rise = angle * (60 - square);
  double run = 120 - 12 * square;
  double inverse = 1 / (run * run + rise * rise);
  self->time = angle;
  self->cosine = (run * run - rise * rise) * inverse;
  self->sine = 2 * rise * run * inverse;
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  inf_hmc *self = state;
  double size = self->step.size;
  double longest = size * MOST_LEAPS < longest_path ? size * MOST_LEAPS : longest_path;
  double path = longest * (1 - (1 - shortest_share) * fq_random_uniform(random));
  double rounding = self->step.fixed ? fq_random_uniform(random) : 1;
  self->leaps_left = fq_max((size_t)(path / size + rounding), 1);
  /* A short path undoes the offsetting, so there are few unless warm-up met stiff places. */
  double short_share = 1.0 / 30 + 4 * self->stalls;
  double uniform = fq_random_uniform(random);
  bool shorter = uniform < short_share && uniform < FQ_SHORT_SHARE;
  set_angle(self, self->step.fixed ? size : path / (double)self->leaps_left / (shorter ? 4 : 1));
  self->energy = -potential;
  fq_random_normals(random, self->dim, self->velocity);
  return FQ_SIZED(leap, self->dim, self, self->time / 2, gradient, w, next);
}

FQ_INLINE int32_t go_on(size_t dim, inf_hmc *self, double potential, const double *gradient,
                        double *next, double *log_ratio) {
  *log_ratio = -(self->energy + kinetic_gain(dim, self, self->time / 2, gradient) + potential);
  /* A path that has diverged this far does not come back. */
  if (--self->leaps_left == 0 || *log_ratio < -1000)
    return FDNNUQ_KERNEL_DONE;
  return leap(dim, self, self->time, gradient, next, next);
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  inf_hmc *self = state;
  return FQ_SIZED(go_on, self->dim, self, potential, gradient, next, log_ratio);
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  inf_hmc *self = state;
  fq_step_adapt(&self->step, acceptance, 0.95);
  self->stalls += ((acceptance < 0.05) - self->stalls) / (20 + self->step.updates / 2);
}

const fdnnuq_kernel fq_inf_hmc = {sizeof fq_inf_hmc,
                                  "inf_hmc",
                                  FDNNUQ_KERNEL_USES_GRADIENT,
                                  state_bytes,
                                  start,
                                  propose,
                                  resume,
                                  adapt};
