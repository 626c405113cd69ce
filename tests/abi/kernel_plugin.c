/* A kernel plug-in built against the frozen header: preconditioned Crank-Nicolson. */
#include <fdnnuq.h>

typedef struct {
  size_t dim;
  double potential;
} state;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(state);
}

static void start(void *user, void *block, size_t dim, double step) {
  ((state *)block)->dim = dim;
}

static int32_t propose(void *user, void *block, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  state *self = block;
  self->potential = potential;
  ++*(size_t *)user;
  fdnnuq_random_normals(random, self->dim, next);
  for (size_t i = 0; i < self->dim; i++)
    next[i] = 0.6 * w[i] + 0.8 * next[i];
  return FDNNUQ_KERNEL_WANT_VALUE;
}

static int32_t resume(void *user, void *block, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  *log_ratio = ((state *)block)->potential - potential;
  return FDNNUQ_KERNEL_DONE;
}

const fdnnuq_kernel plugin = {sizeof plugin, "plugin", 0, state_bytes, start, propose, resume};
