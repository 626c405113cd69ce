/* Distribution functions. None touches errno, signgam or any other shared state. */
#ifndef FQ_NUMERICS_SPECIAL_H
#define FQ_NUMERICS_SPECIAL_H

#include <math.h>

#define FQ_LOG_SQRT_2PI 0.91893853320467274178

static inline double fq_normal_log_density(double z) {
  return -z * z / 2 - FQ_LOG_SQRT_2PI;
}

double fq_normal_cdf(double z);

/* The inverse of fq_normal_cdf, to full relative accuracy in the lower tail. */
double fq_normal_quantile(double p);

/* The logarithm of fq_normal_cdf, and its inverse, also where the probability underflows. */
double fq_normal_log_cdf(double z);
double fq_normal_quantile_of_log(double log_p);

double fq_log_gamma(double x);

/* log(1 - e^x) for x <= 0. */
static inline double fq_log_complement(double x) {
  return x > -M_LN2 ? log(-expm1(x)) : log1p(-exp(x));
}

/* log(1 + e^x) */
static inline double fq_softplus(double x) {
  return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

/* The logarithms of the probabilities below and above a point. */
typedef struct fq_tails {
  double below, above;
} fq_tails;

/* The gamma and beta functions take log x and log(1 - x), because small shapes put much of the
 * mass nearer to an end than a double can hold. */

/* log(x^a e^-x / Gamma(a)), without the cancellation that a large shape brings. */
double fq_gamma_log_kernel(double a, double log_x);
fq_tails fq_gamma_tails(double a, double log_x);

/* log(x^a y^b / B(a, b)), where y = 1 - x. */
double fq_beta_log_kernel(double a, double b, double log_x, double log_y);
fq_tails fq_beta_tails(double a, double b, double log_x, double log_y);

/* The x at which the beta distribution function is p, for p in (0, 1). */
double fq_beta_quantile(double a, double b, double p);

/* An increasing function, which may be infinite, and its derivative. */
typedef double (*fq_increasing_fn)(const void *context, double u, double *slope);

/* The u at which f is `target`, by Newton's method kept inside a bracket. f is of order one. */
double fq_invert(fq_increasing_fn f, const void *context, double target, double guess);

/* The z of a standard normal that has these tails. */
static inline double fq_normal_score(fq_tails tails) {
  return tails.below < tails.above ? fq_normal_quantile_of_log(tails.below)
                                   : -fq_normal_quantile_of_log(tails.above);
}

#endif
