/* The function-space Langevin kernel: w' = rho w + s (e - sqrt(h) G(w) / 2). */
#include "mcmc/kernels.h"

#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  size_t dim;
  fq_step step;
  double h;       /* this move's step */
  double outward; /* k(w, w') */
  double from[];
} inf_mala;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(inf_mala) + dim * sizeof(double);
}

static void start(void *user, void *state, size_t dim, double step) {
  *(inf_mala *)state = (inf_mala){.dim = dim, .step = fq_step_start(step, 1, 4)};
}

/* k(a, b) = -potential(a) - h |G(a)|^2 / 8 - sqrt(h) G(a).(b - rho a) / (2 s): the log density of
 * being at a and proposing b, relative to the same under the Gaussian alone. */
static double transition(const inf_mala *self, const double *a, double potential,
                         const double *gradient, const double *b) {
  double h = self->h;
  fq_rotation turn = fq_crank_nicolson(h);
  double along = fq_dot(self->dim, gradient, b) - turn.rho * fq_dot(self->dim, gradient, a);
  return -potential - h / 8 * fq_dot(self->dim, gradient, gradient) -
         sqrt(h) * along / (2 * turn.s);
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  inf_mala *self = state;
  bool shorter = !self->step.fixed && fq_random_uniform(random) < FQ_SHORT_SHARE;
  self->h = self->step.size / (shorter ? 16 : 1);
  fq_rotation turn = fq_crank_nicolson(self->h);
  double drift = sqrt(self->h) / 2;
  fq_random_normals(random, self->dim, next);
  for (size_t i = 0; i < self->dim; i++)
    next[i] = turn.rho * w[i] + turn.s * (next[i] - drift * gradient[i]);
  fq_copy(self->dim, w, self->from);
  self->outward = transition(self, w, potential, gradient, next);
  return FDNNUQ_KERNEL_WANT_GRADIENT;
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  inf_mala *self = state;
  *log_ratio = transition(self, next, potential, gradient, self->from) - self->outward;
  return FDNNUQ_KERNEL_DONE;
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  fq_step_adapt(&((inf_mala *)state)->step, acceptance, 0.65);
}

const fdnnuq_kernel fq_inf_mala = {sizeof fq_inf_mala,
                                   "inf_mala",
                                   FDNNUQ_KERNEL_USES_GRADIENT,
                                   state_bytes,
                                   start,
                                   propose,
                                   resume,
                                   adapt};
