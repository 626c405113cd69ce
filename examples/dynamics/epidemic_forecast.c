/* Scenarios, and forecasts from the past held against what came next. */
#include "epidemic.h"

#include <math.h>

enum { WEEKS = FORECAST_DAYS / 7 };

static int32_t add_scatter(void *scatter, const double *draw, fdnnuq_random *random,
                           double *totals) {
  double normals[NYC_SERIES * WEEKS];
  fdnnuq_random_normals(random, COUNT(normals), normals);
  for (size_t k = 0; k < COUNT(normals); k++)
    totals[k] *= exp(((const double *)scatter)[k / WEEKS] * normals[k]);
  return 0;
}

/* Each draw runs on with its last stage. `scatter`, unless NULL, is the sd of the logarithm of each
 * series' weekly totals. Releases the system. The posterior's verdict has been shown already. */
static fdnnuq_forecast *run_paths(fdnnuq_system *system, const fdnnuq_posterior *posterior,
                                  double *scatter) {
  fdnnuq_model *model = epidemic_model(system, "tolerance=1e-6");
  fdnnuq_forecast *forecast;
  if (fdnnuq_forecast_create(&forecast, model, posterior, NULL, scatter ? add_scatter : NULL, NULL,
                             NULL, scatter) < 0)
    fail("%s", fdnnuq_last_error());
  fdnnuq_release(model);
  return forecast;
}

fdnnuq_forecast *forecast_days(const calendar *plan, const fdnnuq_posterior *posterior, size_t days,
                               double vaccination) {
  fdnnuq_system *system = epidemic_system(plan, vaccination);
  observe_series(system, 0, days, 1, 1);
  check(fdnnuq_system_observe_increments(system, DEAD, 1, &(double){plan->days}, &(double){days}));
  return run_paths(system, posterior, NULL);
}

/* How the last eight weeks' means scatter about the fit. */
static double recent_scatter(size_t days, const double *fitted, const double *means) {
  double squares = 0;
  for (size_t day = days - FEWEST_DAYS; day < days; day++)
    squares += pow(log((means[day] + 0.1) / (fmax(fitted[day], 0) + 0.1)), 2);
  return sqrt(squares / FEWEST_DAYS);
}

double forecast_error(const calendar *plan, const nyc_data *data, const double *x) {
  fdnnuq_system *system = epidemic_system(plan, 1);
  observe_series(system, plan->days, FORECAST_DAYS, 1, 1);
  fdnnuq_model *model = epidemic_model(system, NULL);
  double series[NYC_SERIES][FORECAST_DAYS];
  check(fdnnuq_model_eval(model, x, series[0]));
  fdnnuq_release(model);
  return relative_error(FORECAST_DAYS, series[NYC_CASES], data->means[NYC_CASES] + plan->days);
}

backtest run_backtest(const calendar *plan, const nyc_data *data, size_t max_solves, size_t seed) {
  /* The running means would otherwise look three days ahead. */
  nyc_data past = nyc_create(plan->days);
  for (size_t k = 0; k < NYC_SERIES * past.days; k++)
    past.counts[k / past.days][k % past.days] = data->counts[k / past.days][k % past.days];
  nyc_average(&past);
  fdnnuq_problem *problem = daily_problem(plan, &past, NULL);
  fdnnuq_calibration *fit = calibrate_epidemic(problem, 1, seed);
  const double *x;
  const double *y;
  check(fdnnuq_calibration_best(fit, &x, NULL, &y, NULL));
  double scatter[NYC_SERIES];
  for (size_t s = 0; s < NYC_SERIES; s++)
    scatter[s] = recent_scatter(plan->days, y + s * plan->days, past.means[s]);
  backtest result = {.case_error = forecast_error(plan, data, x)};
  fdnnuq_posterior *posterior = epidemic_posterior(plan, &past, fit, max_solves, seed);
  fdnnuq_system *system = epidemic_system(plan, 1);
  observe_series(system, plan->days, WEEKS, 7, 7);
  fdnnuq_forecast *forecast = run_paths(system, posterior, scatter);
  double lower[NYC_SERIES * WEEKS];
  double upper[NYC_SERIES * WEEKS];
  check(fdnnuq_forecast_band(forecast, 0.95, lower, NULL, upper));
  for (size_t k = 0; k < COUNT(lower); k++) {
    double total = 7 * data->means[k / WEEKS][plan->days + 7 * (k % WEEKS) + 3];
    result.covered[k / WEEKS] += lower[k] <= total && total <= upper[k];
    result.widths[k / WEEKS] += (upper[k] - lower[k]) / fmax(total, 1) / WEEKS;
  }
  fdnnuq_release(forecast);
  fdnnuq_release(posterior);
  fdnnuq_release(fit);
  fdnnuq_release(problem);
  nyc_free(&past);
  return result;
}
