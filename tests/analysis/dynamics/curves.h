/* Small fitting problems, for the tests of calibration and identifiability. */
#ifndef TEST_CURVES_H
#define TEST_CURVES_H

#include "check.h"

enum { POINTS = 12 };

/* a + b t at t = 0, 1, ..., and data near it, with the closed form of their fit. */
int32_t line(void *user, const double *x, double *y);
extern const double line_data[POINTS];
typedef struct {
  double a, b, squares, spread; /* spread is the sum of (t - mean t)^2 */
} line_fit;
line_fit fit_line(void);

typedef struct {
  const char *family;
  double a, b;
} marginal;

/* The parameters are named a, b, c and d. */
fdnnuq_prior *make_prior(size_t dim, const marginal *marginals);

/* Releases the prior and the likelihood. */
fdnnuq_problem *join(fdnnuq_forward_fn f, void *user, fdnnuq_prior *prior,
                     fdnnuq_likelihood *likelihood);

/* With POINTS outputs, and Gaussian errors of one size. */
fdnnuq_problem *make_problem(fdnnuq_forward_fn f, void *user, size_t dim, const marginal *marginals,
                             const double *data, double sd);

/* Releases the problem. */
fdnnuq_calibration *calibrated(fdnnuq_problem *problem, const char *options);
const double *best_of(const fdnnuq_calibration *calibration);
double stat_of(const fdnnuq_calibration *calibration, const char *key);

#endif
