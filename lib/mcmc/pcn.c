/* Preconditioned Crank-Nicolson. The proposal preserves N(0, I), so only the potential decides. */
#include "mcmc/kernels.h"

typedef struct {
  size_t dim;
  fq_step step;
  double potential;
} pcn;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(pcn);
}

static void start(void *user, void *state, size_t dim, double step) {
  *(pcn *)state = (pcn){.dim = dim, .step = fq_step_start(step, 1, 4)};
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  pcn *self = state;
  fq_rotation turn = fq_crank_nicolson(fq_step_draw(&self->step, 1.0 / 32, random));
  fq_random_normals(random, self->dim, next);
  for (size_t i = 0; i < self->dim; i++)
    next[i] = turn.rho * w[i] + turn.s * next[i];
  self->potential = potential;
  return FDNNUQ_KERNEL_WANT_VALUE;
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  *log_ratio = ((pcn *)state)->potential - potential;
  return FDNNUQ_KERNEL_DONE;
}

static void adapt(void *user, void *state, const double *w, double acceptance) {
  fq_step_adapt(&((pcn *)state)->step, acceptance, 0.4);
}

const fdnnuq_kernel fq_pcn = {sizeof fq_pcn, "pcn", 0, state_bytes, start, propose, resume, adapt};
