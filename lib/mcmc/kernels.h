/* The built-in kernels, and the step size tuning that they share. */
#ifndef FQ_MCMC_KERNELS_H
#define FQ_MCMC_KERNELS_H

#include "base/random.h"
#include <fdnnuq/kernel.h>
#include <stdbool.h>

extern const fdnnuq_kernel fq_am, fq_pcn, fq_inf_mala, fq_inf_hmc;

/* Adaptive Metropolis keeps two dim x dim matrices for each chain. */
enum { FQ_AM_MOST_DIM = 2000 };

typedef struct fq_step {
  double size, most, updates;

  bool fixed;
} fq_step;

/* A step of `given`, for good, if that is positive. Otherwise it starts from `first`. */
fq_step fq_step_start(double given, double first, double most);

/* The share of its moves that a kernel with a tuned step makes shorter, to get into and out of
 * places that are too stiff for the usual step. */
#define FQ_SHORT_SHARE 0.2

/* A Robbins-Monro update of the step's logarithm, towards an acceptance rate of `goal`. */
void fq_step_adapt(fq_step *step, double acceptance, double goal);

/* The Crank-Nicolson move w' = rho w + s e for a step h, with rho^2 + s^2 = 1. */
typedef struct fq_rotation {
  double rho, s;
} fq_rotation;

fq_rotation fq_crank_nicolson(double h);

#endif
