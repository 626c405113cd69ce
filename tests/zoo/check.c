/* Comparing draws with a reference, in combined standard errors. */
#include "parts.h"

typedef struct {
  size_t chains, length, dim;
  const double *draws;
} sample;

/* A stuck chain still gives results: infinite errors, and an ESS of 0. */
static fdnnuq_status measure(sample of, const char *name, double probability, double *values) {
  fdnnuq_status status =
      fdnnuq_measure(of.chains, of.length, of.dim, of.draws, name, probability, values, NULL);
  return status == FDNNUQ_UNRELIABLE ? FDNNUQ_OK : status;
}

static void compare(zoo_figure run, zoo_figure known, const char *what, const char *of,
                    size_t index, zoo_finding *worst) {
  if (isnan(known.value))
    return;
  double errors = isfinite(run.error) && isfinite(run.value)
                      ? fabs(run.value - known.value) / hypot(run.error, known.error)
                      : INFINITY;
  if (errors <= worst->errors)
    return;
  *worst = (zoo_finding){errors, run.value, known.value};
  snprintf(worst->quantity, sizeof worst->quantity, "%s of %s %zu", what, of, index);
}

/* A mode that the draws miss, or never leave, has an indicator with no ESS of its own. It is then
 * judged at the parameters' smallest. */
static fdnnuq_status check_modes(const zoo_reference *reference, sample of, zoo_finding *worst) {
  size_t count = of.chains * of.length;
  size_t n_modes = reference->n_modes;
  ZOO_FREED double *inside = zoo_doubles(count * n_modes);
  for (size_t i = 0; i < count; i++)
    inside[i * n_modes + reference->mode_of(of.draws + i * of.dim)] = 1;
  sample indicators = {of.chains, of.length, n_modes, inside};
  double weights[ZOO_MOST_MODES];
  double ess[ZOO_MOST_MODES];
  double bulk[ZOO_MOST_DIM];
  ZOO_TRY(measure(indicators, "mean", 0, weights));
  ZOO_TRY(measure(indicators, "ess_mean", 0, ess));
  ZOO_TRY(measure(of, "ess_bulk", 0, bulk));
  double least = INFINITY;
  for (size_t i = 0; i < of.dim; i++)
    least = fmin(least, bulk[i]);
  for (size_t m = 0; m < n_modes; m++) {
    double known = reference->weights[m].value;
    zoo_figure run = {weights[m], sqrt(known * (1 - known) / (ess[m] > 0 ? ess[m] : least))};
    compare(run, reference->weights[m], "weight", "mode", m, worst);
  }
  return FDNNUQ_OK;
}

/* A quantile is judged by the share of draws below the known value, whose error is binomial. Its
 * error in the parameter's units rests on the gaps between a few draws, and is so noisy that exact
 * draws of 100 parameters would be 5 errors out in one trial of fourteen. */
static fdnnuq_status check_quantiles(const zoo_reference *reference, sample of, size_t which,
                                     const char *label, double probability, zoo_finding *worst) {
  size_t count = of.chains * of.length;
  double ess[ZOO_MOST_DIM];
  double errors[ZOO_MOST_DIM];
  ZOO_TRY(measure(of, "ess_quantile", probability, ess));
  ZOO_TRY(measure(of, "mcse_quantile", probability, errors));
  for (size_t i = 0; i < of.dim; i++) {
    zoo_figure known = reference->measures[i][which];
    zoo_figure run = {0, sqrt(probability * (1 - probability) / ess[i])};
    for (size_t k = 0; k < count; k++)
      run.value += (of.draws[k * of.dim + i] <= known.value) / (double)count;
    if (!isnan(known.value))
      compare(run, (zoo_figure){probability, run.error * known.error / errors[i]}, label,
              "parameter", i, worst);
  }
  return FDNNUQ_OK;
}

fdnnuq_status zoo_check_draws(const zoo_reference *reference, size_t chains, size_t length,
                              const double *draws, zoo_finding *worst) {
  static const char *const names[][2] = {{"mean", "mcse_mean"}, {"sd", "mcse_sd"}};
  sample of = {chains, length, reference->dim, draws};
  *worst = (zoo_finding){.errors = -1};
  for (size_t m = ZOO_MEAN; m <= ZOO_SD; m++) {
    double values[ZOO_MOST_DIM];
    double errors[ZOO_MOST_DIM];
    ZOO_TRY(measure(of, names[m][0], 0, values));
    ZOO_TRY(measure(of, names[m][1], 0, errors));
    for (size_t i = 0; i < of.dim; i++)
      compare((zoo_figure){values[i], errors[i]}, reference->measures[i][m], names[m][0],
              "parameter", i, worst);
  }
  ZOO_TRY(check_quantiles(reference, of, ZOO_Q05, "share below q05", 0.05, worst));
  ZOO_TRY(check_quantiles(reference, of, ZOO_Q95, "share below q95", 0.95, worst));
  if (worst->errors < 0) /* an empty reference must not pass anything */
    return FDNNUQ_ERROR_ARGUMENT;
  return reference->n_modes ? check_modes(reference, of, worst) : FDNNUQ_OK;
}

fdnnuq_status zoo_check(const zoo_reference *reference, const fdnnuq_posterior *posterior,
                        zoo_finding *worst) {
  sample of;
  ZOO_TRY(fdnnuq_posterior_draws(posterior, &of.draws, &of.chains, &of.length, &of.dim));
  if (of.dim != reference->dim)
    return FDNNUQ_ERROR_ARGUMENT;
  return zoo_check_draws(reference, of.chains, of.length, of.draws, worst);
}
