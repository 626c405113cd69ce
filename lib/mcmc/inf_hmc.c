/* Function-space Hamiltonian Monte Carlo. The Gaussian's flow is an exact rotation of (w, v), so
 * the energy changes only in the kicks, and its large terms are never formed. */
#include "mcmc/kernels.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_LEAPS = 256 };

/* A path turns through a random angle of up to this. A quarter turn gives an independent draw. */
static const double longest_path = 2.5;

typedef struct {
  size_t dim, leaps_left;
  fq_step step;
  double angle, cosine, sine;
  double energy; /* the kinetic energy gained so far, less the first potential */
  double velocity[];
} inf_hmc;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(inf_hmc) + dim * sizeof(double);
}

static void start(void *user, void *state, size_t dim, double step) {
  *(inf_hmc *)state = (inf_hmc){.dim = dim, .step = fq_step_start(step, 0.7, M_PI / 2)};
}

static void kick(inf_hmc *self, double time, const double *gradient) {
  self->energy += time * (time / 2 * fq_dot(self->dim, gradient, gradient) -
                          fq_dot(self->dim, self->velocity, gradient));
  fq_axpy(self->dim, -time, gradient, self->velocity);
}

static int32_t rotate(inf_hmc *self, const double *w, double *next) {
  double cosine = self->cosine;
  double sine = self->sine;
  for (size_t i = 0; i < self->dim; i++) {
    double position = w[i];
    next[i] = cosine * position + sine * self->velocity[i];
    self->velocity[i] = cosine * self->velocity[i] - sine * position;
  }
  return FDNNUQ_KERNEL_WANT_GRADIENT;
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  inf_hmc *self = state;
  double most = fmax(1, fmin(longest_path / self->step.size, MOST_LEAPS));
  self->leaps_left = 1 + fq_random_below(random, (size_t)most);
  self->angle = fq_step_draw(&self->step, 0.25, random);
  self->cosine = cos(self->angle);
  self->sine = sin(self->angle);
  self->energy = -potential;
  fq_random_normals(random, self->dim, self->velocity);
  kick(self, self->angle / 2, gradient);
  return rotate(self, w, next);
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  inf_hmc *self = state;
  kick(self, self->angle / 2, gradient);
  *log_ratio = -(self->energy + potential);
  /* A path that has diverged this far does not come back. */
  if (--self->leaps_left == 0 || *log_ratio < -1000)
    return FDNNUQ_KERNEL_DONE;
  kick(self, self->angle / 2, gradient);
  return rotate(self, next, next);
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  fq_step_adapt(&((inf_hmc *)state)->step, acceptance, 0.8);
}

const fdnnuq_kernel fq_inf_hmc = {sizeof fq_inf_hmc,
                                  "inf_hmc",
                                  FDNNUQ_KERNEL_USES_GRADIENT,
                                  state_bytes,
                                  start,
                                  propose,
                                  resume,
                                  adapt};
