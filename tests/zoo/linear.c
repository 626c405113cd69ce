/* Deblurring a signal of 100 values under a correlated Gaussian prior: a closed form. */
#include "parts.h"
#include <pthread.h>

enum { DIM = 100, OUTPUTS = 50 };
static const double noise = 0.05;
static const double prior_mean = 1;

static double blur[OUTPUTS][DIM], covariance[DIM][DIM], data[OUTPUTS];

static int32_t forward(void *user, const double *x, double *y) {
  for (size_t i = 0; i < OUTPUTS; i++) {
    double sums[4] = {0};
    for (size_t j = 0; j < DIM; j += 4)
      for (size_t k = 0; k < 4; k++)
        sums[k] += blur[i][j + k] * x[j + k];
    y[i] = sums[0] + sums[1] + sums[2] + sums[3];
  }
  return 0;
}

static int32_t adjoint_of(void *user, const double *x, const double *v, double *jt_v) {
  memset(jt_v, 0, DIM * sizeof *jt_v);
  for (size_t i = 0; i < OUTPUTS; i++)
    for (size_t j = 0; j < DIM; j++)
      jt_v[j] += blur[i][j] * v[i];
  return 0;
}

static void tabulate(void) {
  double truth[DIM];
  for (int j = 0; j < DIM; j++) {
    truth[j] = prior_mean + sin(j / 9.0) + (j > 55 && j < 75);
    for (int i = 0; i < OUTPUTS; i++)
      blur[i][j] = exp(-fmin(pow((2 * i + 0.5 - j) / 3, 2) / 2, 100)) / (3 * sqrt(2 * M_PI));
    for (int k = 0; k < DIM; k++)
      covariance[j][k] = exp(-abs(j - k) / 15.0);
  }
  forward(NULL, truth, data);
  uint64_t state = 21;
  for (size_t i = 0; i < OUTPUTS; i++)
    data[i] += noise * zoo_normal(&state);
}

static void prepare(double *mean) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, tabulate);
  for (size_t j = 0; j < DIM; j++)
    mean[j] = prior_mean;
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  double mean[DIM];
  prepare(mean);
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_TRY(zoo_model(&model, DIM, OUTPUTS, forward, adjoint ? adjoint_of : NULL));
  ZOO_TRY(fdnnuq_prior_create(&prior));
  ZOO_TRY(fdnnuq_prior_add_correlated(prior, "signal", DIM, mean, &covariance[0][0], NULL));
  return zoo_gaussian_problem(out, model, prior, data, noise);
}

/* With L L' = A C A' + noise^2 I, g = L^-1 A C e_j and r = L^-1 (data - A mean), parameter j has
 * the mean mean_j + g'r and the variance C_jj - g'g. */
static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  double mean[DIM];
  prepare(mean);
  double gain[DIM][OUTPUTS];
  double factor[OUTPUTS * OUTPUTS] = {0};
  for (size_t j = 0; j < DIM; j++) {
    forward(NULL, covariance[j], gain[j]);
    for (size_t i = 0; i < ZOO_COUNT(factor); i++)
      factor[i] += blur[i / OUTPUTS][j] * gain[j][i % OUTPUTS];
  }
  double r[OUTPUTS];
  forward(NULL, mean, r);
  for (size_t i = 0; i < OUTPUTS; i++) {
    factor[i * OUTPUTS + i] += noise * noise;
    r[i] = data[i] - r[i];
  }
  zoo_cholesky(OUTPUTS, factor);
  zoo_solve_lower(OUTPUTS, factor, r);
  reference->log_evidence = (zoo_figure){0};
  for (size_t i = 0; i < OUTPUTS; i++)
    reference->log_evidence.value -=
        r[i] * r[i] / 2 + log(sqrt(2 * M_PI) * factor[i * OUTPUTS + i]);
  for (size_t j = 0; j < DIM; j++) {
    zoo_solve_lower(OUTPUTS, factor, gain[j]);
    double variance = covariance[j][j];
    for (size_t i = 0; i < OUTPUTS; i++) {
      mean[j] += gain[j][i] * r[i];
      variance -= gain[j][i] * gain[j][i];
    }
    zoo_figure *out = reference->measures[j];
    out[ZOO_MEAN] = (zoo_figure){mean[j]};
    out[ZOO_SD] = (zoo_figure){sqrt(variance)};
    out[ZOO_Q05] = (zoo_figure){mean[j] - ZOO_Z95 * sqrt(variance)};
    out[ZOO_Q95] = (zoo_figure){mean[j] + ZOO_Z95 * sqrt(variance)};
  }
  return FDNNUQ_OK;
}

const zoo_entry zoo_linear = {
    "linear", "deblurring, with 100 correlated parameters", DIM, true, true, build, answer};
