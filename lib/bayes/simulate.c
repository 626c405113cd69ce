/* Drawing data from a likelihood. */
#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

/* The transformed rejection of Hormann (1993), for a mean of 10 or more. */
static double large_poisson(fdnnuq_random *random, double mean) {
  double b = 0.931 + 2.53 * sqrt(mean);
  double a = 0.02483 * b - 0.059;
  for (;;) {
    double u = fq_random_uniform(random) - 0.5;
    double v = fq_random_uniform(random);
    double edge = 0.5 - fabs(u);
    double count = floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
      return count;
    double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    if (count >= 0 && log(hat * mean) <= fq_gamma_log_kernel(count + 1, log(mean)))
      return count;
  }
}

static double poisson(fdnnuq_random *random, double mean) {
  if (mean >= 10)
    return large_poisson(random, mean);
  double threshold = exp(-mean);
  double count = 0;
  double product = fq_random_uniform(random);
  while (product > threshold) {
    product *= fq_random_uniform(random);
    count++;
  }
  return count;
}

static double draw(const fq_observations *observed, double y, double sd, fdnnuq_random *random) {
  if (observed->errors == FQ_POISSON_ERRORS)
    return poisson(random, y);
  double error = sd * fq_random_normal(random);
  if (observed->errors == FQ_STUDENT_ERRORS)
    error *= sqrt(observed->degrees / 2 / fq_random_gamma(random, observed->degrees / 2));
  return observed->errors == FQ_LOGNORMAL_ERRORS ? y * exp(error) : y + error;
}

/* y + S L e, a column of L at a time, which needs no room beside the result. */
static void draw_correlated(const fdnnuq_likelihood *self, const double *x, fdnnuq_random *random,
                            double *data) {
  const fq_covariance *whole = &self->observed->whole;
  for (size_t j = 0; j < whole->n; j++) {
    double e = fq_random_normal(random);
    for (size_t k = j; k < whole->n; k++) {
      size_t i = self->observed->order[k];
      data[i] += fq_noise_factor(self, x, i) * whole->factor[k * whole->n + j] * e;
    }
  }
}

void fq_simulate_data(const fdnnuq_problem *problem, const double *x, const double *y,
                      fdnnuq_random *random, double *data) {
  const fdnnuq_likelihood *self = problem->likelihood;
  const fq_observations *observed = self->observed;
  fq_copy(observed->n, y, data);
  if (observed->errors == FQ_CORRELATED_ERRORS) {
    draw_correlated(self, x, random, data);
    return;
  }
  for (size_t i = 0; i < observed->n; i++)
    if (isfinite(observed->sd[i]) && isfinite(data[i]))
      data[i] = draw(observed, data[i], observed->sd[i] * fq_noise_factor(self, x, i), random);
}
