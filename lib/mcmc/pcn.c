/* Preconditioned Crank-Nicolson. The proposal preserves N(0, I), so only the potential decides. */
#include "mcmc/kernels.h"

#include "numerics/linalg.h"

typedef struct {
  size_t dim;
  fq_step step;
  double potential; /* the log ratio, but for the potential at the proposal */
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
  size_t dim = self->dim;
  double kind = self->step.fixed ? 0.5 : fq_random_uniform(random);
  /* Some moves preserve N(0, width^2 I), to reach and leave tails that N(0, I) makes too thin. */
  double width = kind > 1 - FQ_SHORT_SHARE ? 1 + 2 / (double)dim : 1;
  fq_rotation turn = fq_crank_nicolson(self->step.size / (kind < FQ_SHORT_SHARE ? 32 : 1));
  fq_random_normals(random, dim, next);
  for (size_t i = 0; i < dim; i++)
    next[i] = turn.rho * w[i] + width * turn.s * next[i];
  self->potential = potential;
  if (width > 1)
    self->potential +=
        (1 - 1 / (width * width)) * (fq_dot(dim, w, w) - fq_dot(dim, next, next)) / 2;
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
