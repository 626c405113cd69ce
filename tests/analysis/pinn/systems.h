/* Small systems that the tests share. */
#ifndef TEST_PINN_SYSTEMS_H
#define TEST_PINN_SYSTEMS_H

#include "check.h"

/* x' = -p[0] x */
int32_t decay(void *user, double t, const double *x, const double *p, double *rate);

/* `count` times from 0 to `end`. */
void spread_times(size_t count, double end, double *times);

/* Decay from 1, with a rate "k" to learn, and 21 exact values of exp(-t / 2) up to t = 4. */
fdnnuq_pinn *decay_problem(fdnnuq_rate_fn rate, fdnnuq_rate_adjoint_fn adjoint, void *user);

fdnnuq_pinn_fit *train(const fdnnuq_pinn *pinn, const char *options);

/* The ensemble's mean of a parameter at a time. `sd` may be NULL. */
double learnt(const fdnnuq_pinn_fit *fit, size_t parameter, double t, double *sd);

#endif
