/* The plug-in table for MCMC kernels. The built-in kernels use it too. */
#ifndef FDNNUQ_KERNEL_H
#define FDNNUQ_KERNEL_H

#include <fdnnuq/base.h>
#include <fdnnuq/random.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel moves a point w under the target exp(-potential(w)) N(w; 0, I). The driver has mapped
 * the prior and the Gaussian reference into the potential, and it accepts or rejects. A kernel
 * never calls the target: it writes its next point, says what it needs there, and is resumed.
 * Moves must be reversible, because they also serve as subchains of delayed acceptance. */

/* What `propose` and `resume` return. A negative value stops the run. */
enum {
  FDNNUQ_KERNEL_DONE = 0,         /* the point last evaluated is the proposal */
  FDNNUQ_KERNEL_WANT_VALUE = 1,   /* evaluate the potential at `next` */
  FDNNUQ_KERNEL_WANT_GRADIENT = 2 /* evaluate the potential and its gradient at `next` */
};

/* Bits of `flags`. */
enum { FDNNUQ_KERNEL_USES_GRADIENT = 1 };

/* `state` is a block of state_bytes(user, dim) bytes for each chain, zeroed and aligned for
 * doubles. The driver owns it and may copy it, so it holds no pointers into itself. The functions
 * may run on several threads at once, each with its own state. */
typedef struct fdnnuq_kernel {
  size_t size; /* sizeof(fdnnuq_kernel), by which the table can grow */
  const char *name;
  uint64_t flags;
  size_t (*state_bytes)(void *user, size_t dim);
  /* Prepares a state. `step` is the option of that name, or 0 if the user gave none. */
  void (*start)(void *user, void *state, size_t dim, double step);
  /* Begins a move from w. `gradient` is NULL unless the flags ask for it. */
  int32_t (*propose)(void *user, void *state, fdnnuq_random *random, const double *w,
                     double potential, const double *gradient, double *next);
  /* Takes the values at `next`, and either rewrites `next` or finishes by setting the logarithm
   * of the Metropolis-Hastings ratio. Where the potential is not finite, the driver rejects the
   * move without resuming. */
  int32_t (*resume)(void *user, void *state, fdnnuq_random *random, double potential,
                    const double *gradient, double *next, double *log_ratio);
  /* Tunes, after each move in warm-up, given the chain's point and the probability with which the
   * move was accepted. May be NULL. */
  void (*adapt)(void *user, void *state, const double *w, double acceptance);
} fdnnuq_kernel;

/* Lends the table of "am", "pcn", "inf_mala" or "inf_hmc", in static storage. */
FDNNUQ_API fdnnuq_status fdnnuq_kernel_builtin(const fdnnuq_kernel **kernel, const char *name);

#ifdef __cplusplus
}
#endif
#endif
