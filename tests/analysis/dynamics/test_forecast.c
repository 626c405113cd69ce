#include "check.h"

enum { DRAWS = 8000 };

/* Independent draws of sd = 0.4 nearly, level ~ N(5, 0.3^2) and slope ~ N(1, 0.1^2). */
static fdnnuq_posterior *make_posterior(size_t length, fdnnuq_status verdict) {
  const char *labels[] = {"sd", "level", "slope"};
  const double moments[][2] = {{0.4, 1e-6}, {5, 0.3}, {1, 0.1}};
  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < 3; i++)
    assert_ok(fdnnuq_prior_add(prior, labels[i], "normal", moments[i][0], moments[i][1], NULL));
  static double draws[3 * DRAWS];
  assert_ok(fdnnuq_prior_draw(prior, 1, DRAWS, draws));
  fdnnuq_release(prior);
  fdnnuq_posterior *posterior;
  assert_int_equal(fdnnuq_posterior_from_draws(&posterior, 4, length, 3, draws, labels, NULL),
                   verdict);
  return posterior;
}

static int32_t trend(void *user, const double *x, double *y) {
  y[0] = x[1];
  y[1] = x[1] + 4 * x[0];
  fdnnuq_callback_explain("too steep");
  return x[0] > 2.2;
}

static fdnnuq_model *make_model(const char *second) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_model_create(&model, 2, 2, trend, NULL, NULL));
  assert_ok(fdnnuq_model_set_names(model, (const char *[]){"slope", second}, NULL));
  return model;
}

static int32_t scale_slope(void *factor, const double *draw, fdnnuq_random *random, double *x) {
  x[0] *= *(double *)factor;
  return *(double *)factor < 0;
}

static int32_t observe(void *user, const double *draw, fdnnuq_random *random, double *y) {
  double noise[2];
  fdnnuq_random_normals(random, 2, noise);
  y[0] += draw[0] * noise[0];
  y[1] += draw[0] * noise[1];
  return 0;
}

/* The standard error of a normal's 5% point is 2.11 sd / sqrt(n). */
static void check_band(fdnnuq_forecast *forecast, size_t output, double mean, double sd) {
  double band[3][2];
  assert_ok(fdnnuq_forecast_band(forecast, 0.9, band[0], band[1], band[2]));
  for (int k = 0; k < 3; k++)
    assert_near(band[k][output], mean + (k - 1) * 1.644854 * sd,
                4 * 2.11 * sd / sqrt(4000) + 1e-12);
}

static void bands_and_effects_match_the_closed_form(void **state) {
  fdnnuq_posterior *posterior = make_posterior(DRAWS / 4, FDNNUQ_OK);
  fdnnuq_model *model = make_model("level");
  fdnnuq_forecast *made[4];
  const char *options = "paths=4000";
  assert_ok(fdnnuq_forecast_create(&made[0], model, posterior, NULL, NULL, options, NULL, NULL));
  check_band(made[0], 0, 5, 0.3);
  check_band(made[0], 1, 9, 0.5);
  assert_ok(fdnnuq_forecast_create(&made[1], model, posterior, NULL, observe, options, NULL, NULL));
  check_band(made[1], 0, 5, 0.5);
  assert_ok(fdnnuq_forecast_create(&made[2], model, posterior, scale_slope, observe, options, NULL,
                                   (double[]){0.5}));
  assert_ok(fdnnuq_forecast_difference(&made[3], made[2], made[1]));
  check_band(made[3], 0, 0, 0);
  check_band(made[3], 1, -2, 0.2);
  fdnnuq_release(made[3]);
  fdnnuq_release(made[2]);
  assert_ok(fdnnuq_forecast_create(&made[2], model, posterior, NULL, NULL, "paths=4000 seed=1",
                                   NULL, NULL));
  assert_status(fdnnuq_forecast_difference(&made[3], made[2], made[1]), FDNNUQ_ERROR_ARGUMENT,
                "pair up");
  for (size_t k = 0; k < COUNT(made); k++)
    fdnnuq_release(made[k]);
  fdnnuq_release(model);
  fdnnuq_release(posterior);
}

static void doubts_are_passed_on(void **state) {
  fdnnuq_posterior *posterior = make_posterior(DRAWS / 4, FDNNUQ_OK);
  fdnnuq_model *model = make_model("level");
  fdnnuq_forecast *forecast;
  assert_status(fdnnuq_forecast_create(&forecast, model, posterior, scale_slope, NULL, NULL, NULL,
                                       (double[]){2}),
                FDNNUQ_UNRELIABLE, "too steep");
  const double *paths;
  size_t count;
  size_t failed = 0;
  assert_ok(fdnnuq_forecast_paths(forecast, &paths, &count, NULL));
  for (size_t k = 0; k < count; k++)
    failed += isnan(paths[2 * k]) != 0;
  assert_near(failed, 159, 4 * 11.6);
  double median[2];
  assert_ok(fdnnuq_forecast_band(forecast, 0.5, NULL, median, NULL));
  assert_near(median[0], 5, 0.06);
  fdnnuq_release(forecast);
  assert_status(fdnnuq_forecast_create(&forecast, model, posterior, scale_slope, NULL, NULL, NULL,
                                       (double[]){-1}),
                FDNNUQ_ERROR_STOPPED, "scenario");
  fdnnuq_release(posterior);

  posterior = make_posterior(20, FDNNUQ_UNRELIABLE);
  assert_status(fdnnuq_forecast_create(&forecast, model, posterior, NULL, NULL, NULL, NULL, NULL),
                FDNNUQ_UNRELIABLE, "posterior is unreliable");
  fdnnuq_release(forecast);
  fdnnuq_release(model);
  model = make_model("levle");
  assert_status(fdnnuq_forecast_create(&forecast, model, posterior, NULL, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "levle");
  fdnnuq_release(model);
  fdnnuq_release(posterior);
}

TEST_MAIN(TEST(bands_and_effects_match_the_closed_form), TEST(doubts_are_passed_on))
