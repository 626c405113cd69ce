/* The epidemic example's models, on simulated counts and on New York's. */
#include "expect.h"
#include "study.h"

static fdnnuq_pinn_fit *train(const study *self, const char *options, double most_error) {
  fdnnuq_pinn_fit *fit = NULL;
  expect_ok(fdnnuq_pinn_train(&fit, self->pinn, options, NULL, NULL));
  for (int afresh = 0; afresh < 2; afresh++) {
    double errors[NYC_SERIES];
    fit_errors(self, fit, afresh, errors);
    for (size_t s = 0; s < NYC_SERIES; s++)
      expect_near(errors[s], 0, most_error);
  }
  return fit;
}

static void simulated_beta_delay_and_orders_are_recovered(void) {
  static const char *const cases[][2] = {{"i3", "ensemble=1"},
                                         {"i5", "ensemble=1"},
                                         {"fractional", "ensemble=1"},
                                         {"delay", "ensemble=1 width=64 iterations=0"}};
  for (size_t i = 0; i < COUNT(cases); i++) {
    study self = {.model = epidemic_named(cases[i][0])};
    study_simulate(&self, 0);
    fdnnuq_pinn_fit *fit = train(&self, cases[i][1], 0.01);
    expect_near(parameter_error(&self, fit, BETA), 0, 0.05);
    for (size_t p = FIRST_ORDER; p < self.model.n_parameters; p++)
      if (p != UNDETERMINED_ORDER)
        expect_near(parameter_error(&self, fit, p), 0, 0.02);
    fdnnuq_release(fit);
    study_free(&self);
  }
}

static void new_york_is_fitted(void) {
  static const char *const names[] = {"i1", "i2", "i3", "i5", "delay", "fractional"};
  const char *path = outside_path("nyc_covid/nyc-data-by-day-2021-02-07.csv");
  for (size_t i = 0; i < COUNT(names); i++) {
    study self = {.model = epidemic_named(names[i])};
    study_read(&self, path, 0);
    fdnnuq_release(train(&self, "ensemble=1 tolerance=0.05", 0.10));
    study_free(&self);
  }
}

TEST_MAIN(TEST(simulated_beta_delay_and_orders_are_recovered), TEST(new_york_is_fitted))
