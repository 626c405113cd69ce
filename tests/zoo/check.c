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

fdnnuq_status zoo_check_draws(const zoo_reference *reference, size_t chains, size_t length,
                              const double *draws, zoo_finding *worst) {
  static const struct {
    const char *label, *name, *error;
    double probability;
  } measures[ZOO_MEASURES] = {{"mean", "mean", "mcse_mean", 0},
                              {"sd", "sd", "mcse_sd", 0},
                              {"q05", "quantile", "mcse_quantile", 0.05},
                              {"q95", "quantile", "mcse_quantile", 0.95}};
  sample of = {chains, length, reference->dim, draws};
  *worst = (zoo_finding){.errors = -1};
  for (size_t m = 0; m < ZOO_MEASURES; m++) {
    double values[ZOO_MOST_DIM];
    double errors[ZOO_MOST_DIM];
    ZOO_TRY(measure(of, measures[m].name, measures[m].probability, values));
    ZOO_TRY(measure(of, measures[m].error, measures[m].probability, errors));
    for (size_t i = 0; i < of.dim; i++)
      compare((zoo_figure){values[i], errors[i]}, reference->measures[i][m], measures[m].label,
              "parameter", i, worst);
  }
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
