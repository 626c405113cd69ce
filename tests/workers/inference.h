/* A small inference on the toy solver, through the public calls. */
#ifndef TEST_WORKERS_INFERENCE_H
#define TEST_WORKERS_INFERENCE_H

#include "toy.h"

/* Short runs of each method. */
#define SHORT_FULL "method=full kernel=am seed=3 chains=3 warmup=60 draws=60"
#define SHORT_GRADIENT "method=full kernel=inf_mala seed=4 chains=2 warmup=30 draws=30"
#define SHORT_EXACT "seed=5 warmup=10 draws=25"

/* The posterior of x[0] is about N(0.3, 0.15^2). Takes over the reference to the model. A NULL
 * likelihood stands for the Gaussian one. */
fdnnuq_problem *toy_problem(fdnnuq_model *model, fdnnuq_likelihood *likelihood);

/* The same Gaussian likelihood, up to a constant. */
double toy_log_likelihood(const double *y);

/* Asserts that there is a posterior, reliable or not. */
fdnnuq_posterior *infer(fdnnuq_problem *problem, const char *options);

/* A run on a fresh, well-behaved solver and one worker. */
fdnnuq_posterior *infer_plainly(const char *options);

double stat_of(const fdnnuq_posterior *posterior, const char *key);
uint32_t flags_of(const fdnnuq_posterior *posterior);

/* Also releases the second. */
void assert_same_draws(const fdnnuq_posterior *expected, fdnnuq_posterior *got);

#endif
