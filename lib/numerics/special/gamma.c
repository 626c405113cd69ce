/* The incomplete gamma and beta functions, in logarithms. */
#include "numerics/special.h"
#include <float.h>

/* The series and fractions need about sqrt(shape) terms. */
enum { MOST_TERMS = 1000000 };

double fq_log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

/* log(a^a e^-a / Gamma(a)), by Stirling's series for large a. */
static double log_peak(double a) {
  if (a < 20)
    return a * log(a) - a - fq_log_gamma(a);
  double s = 1 / (a * a);
  double series = 1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)));
  return log(a) / 2 - FQ_LOG_SQRT_2PI - series / a;
}

/* a (e^t - 1 - t): how far the logarithm of the kernel is under its peak at x = a e^t. */
static double deviance(double a, double t) {
  return isinf(t) ? INFINITY : a * (expm1(t) - t);
}

double fq_gamma_log_kernel(double a, double log_x) {
  return log_peak(a) - deviance(a, log_x - log(a));
}

double fq_beta_log_kernel(double a, double b, double log_x, double log_y) {
  return log_peak(a) + log_peak(b) - log_peak(a + b) - deviance(a, log_x + log1p(b / a)) -
         deviance(b, log_y + log1p(a / b));
}

/* Lentz's recurrence for b0 + a1 / (b1 + a2 / (b2 + ...)). */
typedef struct {
  double value, c, d;
} fraction;

static fraction fraction_start(double b) {
  return (fraction){b, b, 0};
}

/* Appends a term, and returns the relative change. */
static double fraction_extend(fraction *f, double a, double b) {
  double d = b + a * f->d;
  double c = b + a / f->c;
  f->d = 1 / (d == 0 ? 1e-150 : d);
  f->c = c == 0 ? 1e-150 : c;
  f->value *= f->c * f->d;
  return fabs(f->c * f->d - 1);
}

fq_tails fq_gamma_tails(double a, double log_x) {
  double x = exp(log_x);
  if (isinf(x))
    return (fq_tails){0, -INFINITY};
  double kernel = fq_gamma_log_kernel(a, log_x);
  if (x < a + 1) {
    /* P = kernel sum x^k / (a (a + 1) ... (a + k)) */
    double term = 1;
    double sum = 1;
    for (int k = 1; k < MOST_TERMS && term > sum * DBL_EPSILON / 16; k++) {
      term *= x / (a + k);
      sum += term;
    }
    double below = kernel + log(sum / a);
    return (fq_tails){below, fq_log_complement(below)};
  }
  /* Legendre's fraction for kernel / Q. */
  fraction f = fraction_start(x + 1 - a);
  for (int k = 1; k < MOST_TERMS; k++)
    if (!(fraction_extend(&f, k * (a - k), x + 1 - a + 2 * k) > DBL_EPSILON))
      break;
  double above = kernel - log(f.value);
  return (fq_tails){fq_log_complement(above), above};
}

/* log I_x(a, b), for x < (a + 1) / (a + b + 2). */
static double beta_log_below(double a, double b, double log_x, double log_y) {
  double x = exp(log_x);
  fraction f = fraction_start(1);
  for (int k = 0; k < MOST_TERMS; k++) {
    double m = a + 2 * k;
    double odd = fraction_extend(&f, -(a + k) * (a + b + k) * x / (m * (m + 1)), 1);
    double even = fraction_extend(&f, (k + 1) * (b - k - 1) * x / ((m + 1) * (m + 2)), 1);
    if (!(odd + even > 2 * DBL_EPSILON))
      break;
  }
  return fq_beta_log_kernel(a, b, log_x, log_y) - log(a * f.value);
}

fq_tails fq_beta_tails(double a, double b, double log_x, double log_y) {
  if (exp(log_x) < (a + 1) / (a + b + 2)) {
    double below = beta_log_below(a, b, log_x, log_y);
    return (fq_tails){below, fq_log_complement(below)};
  }
  double above = beta_log_below(b, a, log_y, log_x);
  return (fq_tails){fq_log_complement(above), above};
}

/* The normal score of a beta variate whose logit is u. */
static double beta_score(const void *context, double u, double *slope) {
  const double *shapes = context;
  double log_x = -fq_softplus(-u);
  double log_y = -fq_softplus(u);
  double z = fq_normal_score(fq_beta_tails(shapes[0], shapes[1], log_x, log_y));
  *slope = exp(fq_beta_log_kernel(shapes[0], shapes[1], log_x, log_y) - fq_normal_log_density(z));
  return z;
}

double fq_beta_quantile(double a, double b, double p) {
  double z = fq_normal_quantile(p);
  double guess = log(a / b) + z * sqrt(1 / a + 1 / b);
  return 1 / (1 + exp(-fq_invert(beta_score, (double[]){a, b}, z, guess)));
}
