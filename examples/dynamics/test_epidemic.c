#include "epidemic.h"
#include "expect.h"

static const char early_file[] = "nyc_covid/nyc-data-by-day-2021-02-07.csv";

static void the_forward_model_gives_the_checked_values(void) {
  calendar plan = make_calendar("0,22", 100);
  fdnnuq_system *system = epidemic_system(&plan, 1);
  for (size_t i = 0; i < COMPARTMENTS; i++)
    expect_ok(fdnnuq_system_observe(system, i, 1, (double[]){100}));
  fdnnuq_model *model = epidemic_model(system, NULL);
  double y[COMPARTMENTS];
  expect_ok(fdnnuq_model_eval(model, (double[]){0.8, 0.13, 0.3, 0.3, 0.2, 0.3, log(400)}, y));
  const double expected[] = {
      [SUSCEPTIBLE] = 8105807, [EXPOSED] = 1372.64,    [HOSPITALISED] = 966.43,
      [DEAD] = 15171.36,       [ALL_CASES] = 174378.2, [ALL_ADMISSIONS] = 52010.9};
  double people = 0;
  for (size_t i = 0; i < COMPARTMENTS; i++) {
    if (expected[i] > 0)
      expect_near(y[i] / expected[i], 1, 1e-5);
    people += i <= DEAD ? y[i] : 0;
  }
  expect_near(people, POPULATION, 1e-6);
  expect_near(reproduction_per_beta(), 5.565, 1e-12);
  fdnnuq_release(model);
}

static void cases_and_deaths_fix_only_the_product(void) {
  const bool used[][NYC_SERIES] = {{true}, {true, false, true}, {true, true, true}};
  const char *findings[] = {"q has no effect", "only the product p * q", "4 of 4"};
  nyc_data data = simulate_counts(0);
  calendar plan = make_calendar("0", 100);
  for (size_t k = 0; k < 3 * COUNT(used); k++) {
    fdnnuq_problem *problem = daily_problem(&plan, &data, used[k % 3]);
    const double points[][4] = {{0.24, 0.08, 0.13, 7}, {0.8, 0.3, 0.2, 3}, {0.1, 0.9, 0.01, 12}};
    fdnnuq_identifiability *result;
    const char *text;
    size_t lost;
    expect_ok(fdnnuq_identify(&result, problem, points[k / 3], NULL));
    expect_ok(fdnnuq_identifiability_lost(result, NULL, &lost, NULL));
    expect_ok(fdnnuq_identifiability_summary(result, &text));
    expect(lost == 2 - k % 3);
    expect(strstr(text, findings[k % 3]));
    fdnnuq_release(result);
    fdnnuq_release(problem);
  }
  nyc_free(&data);
}

static int32_t with_fixed_seed(void *model, const double *x, double *y) {
  return fdnnuq_model_eval(model, (double[]){x[0], x[1], x[2], log(1000)}, y);
}

static void sobol_indices_are_the_checked_ones(void) {
  calendar plan = make_calendar("0", 60);
  fdnnuq_system *system = epidemic_system(&plan, 1);
  observe_series(system, 0, 1, 60, 0);
  fdnnuq_model *whole = epidemic_model(system, NULL);
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  expect_ok(fdnnuq_model_create(&model, 3, NYC_SERIES, with_fixed_seed, whole, NULL));
  expect_ok(fdnnuq_prior_create(&prior));
  const double centres[] = {0.2378, 0.0818, 0.1345};
  for (size_t i = 0; i < 3; i++)
    expect_ok(fdnnuq_prior_add(prior, (char[]){'a' + i, 0}, "uniform", 0.9 * centres[i],
                               1.1 * centres[i], NULL));
  const double expected[] = {1, 0, 0, 0.96, 0.04, 0, 0.9, 0.05, 0.05};
  double total[9];
  expect_ok(fdnnuq_sobol(model, prior, NULL, total, NULL));
  for (size_t k = 0; k < 9; k++)
    expect_near(total[k], expected[k], 0.01);
  fdnnuq_release(prior);
  fdnnuq_release(model);
  fdnnuq_release(whole);
}

static fdnnuq_calibration *check_errors(const nyc_data *data, const char *stages, size_t starts,
                                        const double *expected, double tolerance) {
  calendar plan = make_calendar(stages, 335);
  fdnnuq_problem *problem = daily_problem(&plan, data, NULL);
  fdnnuq_calibration *fit = calibrate_epidemic(problem, starts, 0);
  const double *y;
  double value;
  expect_ok(fdnnuq_calibration_best(fit, NULL, NULL, &y, NULL));
  for (size_t s = 0; s < NYC_SERIES; s++)
    expect_near(relative_error(335, y + s * 335, data->means[s]), expected[s], tolerance);
  expect_ok(fdnnuq_calibration_stat(fit, "chi_square", &value));
  if (expected[NYC_SERIES] > 0)
    expect_near(value, expected[NYC_SERIES], 1e-5);
  fdnnuq_release(problem);
  return fit;
}

static void the_other_calendars_and_the_revised_counts_fit_as_checked(void) {
  nyc_data data = nyc_read(outside_path(early_file));
  fdnnuq_release(check_errors(&data, "policy", 1, (double[]){0.253, 0.240, 0.218, 0.16903}, 6e-4));
  fdnnuq_release(
      check_errors(&data, "fortnightly", 1, (double[]){0.075, 0.070, 0.063, 0.01461}, 6e-4));
  nyc_free(&data);
  data = nyc_read(outside_path("nyc_covid/nyc-data-by-day-2025-10-16.csv"));
  expect(data.days == 2054);
  fdnnuq_release(check_errors(&data, "nine", 1, (double[]){0.106, 0.104, 0.127, 0}, 6e-4));
  nyc_free(&data);
}

static double deaths_ahead(const double *x, double vaccination) {
  calendar plan = make_calendar("nine", 335);
  fdnnuq_system *system = epidemic_system(&plan, vaccination);
  expect_ok(fdnnuq_system_observe_increments(system, DEAD, 1, (double[]){335}, (double[]){488}));
  fdnnuq_model *model = epidemic_model(system, NULL);

  double deaths;
  expect_ok(fdnnuq_model_eval(model, x, &deaths));
  fdnnuq_release(model);
  return deaths;
}

static void nine_stages_fit_as_checked(void) {
  nyc_data data = nyc_read(outside_path(early_file));
  fdnnuq_calibration *fit =
      check_errors(&data, "nine", 3, (double[]){0.103, 0.093, 0.101, 0.02932}, 6e-4);
  const double expected[] = {0.812, 0.575, 0.218, 0.104, 0.201, 0.195, 0.238, 0.228, 0.189,
                             0.293, 0.287, 0.344, 0.220, 0.181, 0.100, 0.082, 0.077, 0.080,
                             0.086, 0.175, 0.350, 0.363, 0.343, 0.135, 0.134, 0.177, 0.197};
  const double *x;
  expect_ok(fdnnuq_calibration_best(fit, &x, NULL, NULL, NULL));
  for (size_t i = 0; i < COUNT(expected); i++)
    expect_near(x[i], expected[i], 1e-3);
  expect_near(exp(x[27]), 364, 1);

  calendar plan = make_calendar("nine", 335);
  fdnnuq_problem *problem = daily_problem(&plan, &data, NULL);
  fdnnuq_identifiability *result;
  const double *correlations;
  expect_ok(fdnnuq_identify(&result, problem, x, NULL));
  expect_ok(fdnnuq_identifiability_errors(result, NULL, &correlations));
  size_t strong = 0;
  for (size_t k = 0; k < 28 * 28; k++)
    strong += fabs(correlations[k]) > 0.9;
  expect(strong == 28 + 2);
  expect_near(correlations[27], -0.995, 5e-4);

  double errors[28];
  /* The largest is near 0.072, and 30 refits would leave it uncertain by 0.01. */
  expect_ok(fdnnuq_calibration_refit(fit, 200, NULL, errors, "noise=0.1"));
  for (size_t i = 0; i < 27; i++)
    expect(errors[i] < 0.08);
  const double deaths[] = {5610, 3379, 2646};
  for (size_t speed = 0; speed < COUNT(deaths); speed++)
    expect_near(deaths_ahead(x, speed), deaths[speed], 1);
  fdnnuq_release(result);
  fdnnuq_release(problem);
  fdnnuq_release(fit);
  nyc_free(&data);
}

/* Fitted to running means of the whole file, as the checked values were. */
static void forecasts_from_the_past_err_as_checked(void) {
  nyc_data data = nyc_read(outside_path(early_file));
  const double cases[][2] = {{245, 0.41}, {275, 0.22}, {305, 0.13}};
  for (size_t k = 0; k < COUNT(cases); k++) {
    calendar plan = make_calendar("nine", cases[k][0]);
    fdnnuq_problem *problem = daily_problem(&plan, &data, NULL);
    fdnnuq_calibration *fit = calibrate_epidemic(problem, 1, 0);
    const double *x;
    expect_ok(fdnnuq_calibration_best(fit, &x, NULL, NULL, NULL));
    expect_near(forecast_error(&plan, &data, x), cases[k][1], 0.006);
    fdnnuq_release(fit);
    fdnnuq_release(problem);
  }
  nyc_free(&data);
}

/* The simulated epidemic keeps one stage from day 40 to day 100, so the bands should hold. */
static void a_backtest_covers_a_simulated_epidemic(void) {
  nyc_data data = simulate_counts(1);
  calendar plan = make_calendar("nine", 70);
  backtest result = run_backtest(&plan, &data, 200000, 0);
  expect(result.covered[0] + result.covered[1] + result.covered[2] >= 10);
  expect(result.widths[NYC_CASES] < 2 && result.case_error < 0.3);
  nyc_free(&data);
}

TEST_MAIN(TEST(a_backtest_covers_a_simulated_epidemic),
          TEST(forecasts_from_the_past_err_as_checked),
          TEST(the_forward_model_gives_the_checked_values),
          TEST(cases_and_deaths_fix_only_the_product), TEST(sobol_indices_are_the_checked_ones),
          TEST(nine_stages_fit_as_checked),
          TEST(the_other_calendars_and_the_revised_counts_fit_as_checked))
