/* The best fit to the running means, and the posterior given them. */
#include "epidemic.h"

#include <math.h>
#include <stdlib.h>

static double norm(size_t count, const double *values) {
  double sum = 0;
  for (size_t k = 0; k < count; k++)
    sum += values[k] * values[k];
  return sqrt(sum);
}

double relative_error(size_t count, const double *model, const double *data) {
  double sum = 0;
  for (size_t k = 0; k < count; k++)
    sum += (model[k] - data[k]) * (model[k] - data[k]);
  return sqrt(sum) / norm(count, data);
}

typedef struct {
  const char *name, *family;
  double a, b;
  const char *options;
} belief;

static const belief bounds[] = {{"beta", "uniform", 0, 3, ""},
                                {"p", "uniform", 0, 1, ""},
                                {"q", "uniform", 0, 1, ""},
                                {"log_E0", "uniform", 0, 14, ""}};

/* The counts cannot tell a fast first stage from a large seed, so flat priors would leave the first
 * reproduction number to their bounds. This puts the seed between 150 and 1,100 people. */
static const belief beliefs[] = {{"beta", "normal", 0.3, 0.5, "lower=0"},
                                 {"p", "lognormal", -1.6, 0.6, "upper=1"},
                                 {"q", "lognormal", -1.6, 0.6, "upper=1"},
                                 {"log_E0", "normal", 6, 0.5, ""}};

static fdnnuq_prior *make_prior(size_t stages, const belief *each) {
  fdnnuq_prior *prior;
  check(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < COUNT(bounds); i++) {
    char options[64];
    snprintf(options, sizeof options, "size=%zu %s", stages, each[i].options);
    check(fdnnuq_prior_add(prior, each[i].name, each[i].family, each[i].a, each[i].b,
                           stages > 1 && i + 1 < COUNT(bounds) ? options : each[i].options));
  }
  return prior;
}

static fdnnuq_problem *make_problem(const calendar *plan, const nyc_data *data,
                                    const double *series_sds, const belief *priors,
                                    const double *start, const char *solver_options) {
  size_t days = plan->days;
  double *targets = allocate(NYC_SERIES * days, sizeof *targets);
  double *sds = allocate(NYC_SERIES * days, sizeof *sds);
  for (size_t k = 0; k < NYC_SERIES * days; k++) {
    targets[k] = data->means[k / days][k % days];
    sds[k] = series_sds[k / days];
  }
  fdnnuq_system *system = epidemic_system(plan, 1);
  observe_series(system, 0, days, 1, 1);
  fdnnuq_model *model = epidemic_model(system, solver_options);
  fdnnuq_prior *prior = make_prior(plan->stages, priors);
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  check(fdnnuq_likelihood_gaussian(&likelihood, NYC_SERIES * days, targets, sds));
  check(fdnnuq_problem_create(&problem, model, prior, likelihood));
  check(fdnnuq_problem_set_starts(problem, 1, start));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  free(targets);
  free(sds);
  return problem;
}

fdnnuq_problem *daily_problem(const calendar *plan, const nyc_data *data, const bool *used) {
  double sds[NYC_SERIES];
  for (size_t s = 0; s < NYC_SERIES; s++) {
    sds[s] = !used || used[s] ? norm(plan->days, data->means[s]) : INFINITY;
    if (sds[s] == 0)
      fail("there are no %s in the first %zu days, so there is nothing to fit", nyc_series_names[s],
           plan->days);
  }
  /* Fast spread at first, and then about one infection for each case. */
  double start[3 * MOST_STAGES + 1];
  for (size_t k = 0; k < plan->stages; k++) {
    start[k] = k ? 0.18 : 0.8;
    start[plan->stages + k] = 0.2;
    start[2 * plan->stages + k] = 0.25;
  }
  start[3 * plan->stages] = 7;
  return make_problem(plan, data, sds, bounds, start, NULL);
}

fdnnuq_calibration *calibrate_epidemic(fdnnuq_problem *problem, size_t starts, size_t seed) {
  char options[64];
  snprintf(options, sizeof options, "starts=%zu seed=%zu", starts, seed);
  fdnnuq_calibration *fit;
  check(fdnnuq_calibrate(&fit, problem, options));
  return fit;
}

/* A series' noise is the scatter about the best fit. Each count is in seven running means, so each
 * mean has a seventh of the weight of an independent datum. */
fdnnuq_posterior *epidemic_posterior(const calendar *plan, const nyc_data *data,
                                     const fdnnuq_calibration *fit, size_t max_solves,
                                     size_t seed) {
  const double *x;
  const double *y;
  size_t dim;
  check(fdnnuq_calibration_best(fit, &x, &dim, &y, NULL));
  double sds[NYC_SERIES];
  for (size_t s = 0; s < NYC_SERIES; s++)
    sds[s] = relative_error(plan->days, y + s * plan->days, data->means[s]) *
             norm(plan->days, data->means[s]) * sqrt(7.0 / plan->days);
  double inside[3 * MOST_STAGES + 1];
  for (size_t i = 0; i < dim; i++)
    inside[i] = i + 1 < dim ? fmin(fmax(x[i], 0.01), 0.99) : x[i];
  fdnnuq_problem *problem =
      make_problem(plan, data, sds, beliefs, inside, "tolerance=1e-5 adjoint=false");
  /* A solve takes microseconds, so there is nothing for a surrogate to save. */
  char options[128];
  snprintf(options, sizeof options, "method=full starts=1 target_ess=400 max_solves=%zu seed=%zu",
           max_solves, seed);
  fdnnuq_posterior *posterior;
  check(fdnnuq_infer(&posterior, problem, options));
  fdnnuq_release(problem);
  return posterior;
}
