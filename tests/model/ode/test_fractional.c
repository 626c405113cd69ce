#include "check.h"

/* D^g u = -k u + p t^1.5, with g = a + b sin t. The parameters are k, p, a and b. */
static int32_t relax(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * u[0] + p[1] * t * sqrt(t);
  return 0;
}

static int32_t wavy_order(void *user, double t, const double *p, double *orders) {
  orders[0] = p[2] + p[3] * sin(t);
  return 0;
}

static fdnnuq_system *scalar_system(fdnnuq_rate_fn rate, double first, size_t count,
                                    const double *times) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 1, rate, NULL));
  const char *names[] = {"k", "p", "a", "b"};
  for (size_t i = 0; i < COUNT(names); i++)
    assert_ok(fdnnuq_system_add_parameter(system, names[i], 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, &first, NULL));
  assert_ok(fdnnuq_system_set_orders(system, NULL, wavy_order));
  assert_ok(fdnnuq_system_observe(system, 0, count, times));
  return system;
}

static fdnnuq_status run(fdnnuq_system *system, const char *options, const double *x, double *y) {
  fdnnuq_model *model;
  fdnnuq_status status = fdnnuq_fractional_model_create(&model, system, options);
  fdnnuq_release(system);
  if (status == FDNNUQ_OK)
    status = fdnnuq_model_eval(model, x, y);
  fdnnuq_release(model);
  return status;
}

static double relaxed(double end, const double *x, const char *options) {
  double y;
  assert_ok(run(scalar_system(relax, 1, 1, &end), options, x, &y));
  return y;
}

static void relaxation_gives_the_known_values(void **state) {
  const double x[] = {1, 0, 0.5, 0};
  assert_near(relaxed(1, x, "step=0.01"), 0.4282957, 1e-7);
  assert_near(relaxed(1, x, "step=0.005"), 0.4279352, 1e-7);
  assert_near(relaxed(1, x, "step=0.01 extrapolate=true"), exp(1) * erfc(1), 1e-5);
  assert_near(relaxed(100, x, "step=1e-4"), exp(100) * erfc(10), 5e-8);
  assert_near(relaxed(1, (double[]){1, 0, 1, 0}, "step=0.01"), pow(1.01, -100), 1e-13);
  assert_near(relaxed(1, (double[]){1e9, 0, 0.5, 0}, "step=0.001"), 1e-9 / sqrt(M_PI), 1e-12);
}

/* The rule's value of D^0.5 t^2 at the steps, as a forcing, must give back t^2. */
static int32_t rule_for_square(void *user, double t, const double *u, const double *p,
                               double *rate) {
  double h = p[0];
  rate[0] = 0;
  for (int n = (int)lround(t / h), j = 0; j < n; j++)
    rate[0] += (sqrt(j + 1) - sqrt(j)) * (2 * (n - j) - 1) * pow(h, 1.5) / tgamma(1.5);
  return 0;
}

static void the_rule_is_the_published_one(void **state) {
  const double derivatives[] = {1.5040458, 1.5043420};
  for (size_t i = 0; i < 2; i++) {
    double x[] = {i ? 0.005 : 0.01, 0, 0.5, 0};
    double y;
    rule_for_square(NULL, 1, NULL, x, &y);
    assert_near(y, derivatives[i], 1e-7);
    fdnnuq_system *system = scalar_system(rule_for_square, 0, 1, (double[]){1});
    assert_ok(run(system, i ? "step=0.005" : "step=0.01", x, &y));
    assert_near(y, 1, 1e-9);
  }
}

static void fast_history_equals_the_full_sum_as_the_order_varies(void **state) {
  enum { STEPS = 1500 };
  const double h = 0.01;
  const double cases[][4] = {{0.7, 0.1, 0.5, 0.45}, {2, 0, 0.02, 0}, {-0.1, 1, 0.99, 0.01}};
  for (size_t c = 0; c < COUNT(cases); c++) {
    const double *x = cases[c];
    double u[STEPS + 1] = {1};
    for (size_t n = 1; n <= STEPS; n++) {
      double t = n * h;
      double g = x[2] + x[3] * sin(t);
      double memory = 0;
      for (size_t m = 1; m < n; m++)
        memory += (pow(m + 1, 1 - g) - pow(m, 1 - g)) * (u[n - m] - u[n - m - 1]);
      double gain = pow(h, g) * tgamma(2 - g) * pow(7, 1 - g) * tgamma(1 + g);
      u[n] = (u[n - 1] - memory + gain * x[1] * t * sqrt(t)) / (1 + gain * x[0]);
    }
    const char *options = "step=0.01 time_unit=7 gamma_factor=true";
    assert_near(relaxed(15, x, options), u[STEPS], 1e-9 * fabs(u[STEPS]));
    assert_near(relaxed(7.0025, x, options), 0.75 * u[700] + 0.25 * u[701], 1e-9 * fabs(u[700]));
  }
}

static int32_t epidemic(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * u[0] * u[1];
  rate[2] = u[1] / 6;
  rate[1] = -rate[0] - rate[2];
  return 0;
}

static void epidemics_peak_where_they_should(void **state) {
  enum { STEPS = 2000 };
  const double cases[][6] = {{1, 1, 1, 0.3028, 15.9, 1},
                             {0.89, 0.89, 0.89, 0.2828, 18.45, 1},
                             {0.89, 0.99, 0.87, 0.3579, 17.25, 0.9275}};
  double times[STEPS];
  for (size_t n = 0; n < STEPS; n++)
    times[n] = 0.05 * (double)(n + 1);
  for (size_t c = 0; c < COUNT(cases); c++) {
    fdnnuq_system *system;
    assert_ok(fdnnuq_system_create(&system, 3, epidemic, NULL));
    assert_ok(fdnnuq_system_add_parameter(system, "beta", 0, NULL));
    assert_ok(fdnnuq_system_set_start(system, 0, (double[]){0.99, 0.01, 0}, NULL));
    assert_ok(fdnnuq_system_set_orders(system, cases[c], NULL));
    assert_ok(fdnnuq_system_observe(system, 1, STEPS, times));
    assert_ok(fdnnuq_system_observe(system, 0, 1, times + STEPS - 1));
    assert_ok(fdnnuq_system_observe(system, 2, 1, times + STEPS - 1));
    double y[STEPS + 2];
    assert_ok(run(system, "step=0.05", (double[]){0.5}, y));
    size_t peak = 0;
    for (size_t n = 0; n < STEPS; n++)
      peak = y[n] > y[peak] ? n : peak;
    assert_near(y[peak], cases[c][3], 5e-5);
    assert_near(times[peak], cases[c][4], 1e-9);
    assert_near(y[STEPS - 1] + y[STEPS] + y[STEPS + 1], cases[c][5], 5e-5);
  }
}

static int32_t fill(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = p[0];
  return 0;
}

static void a_change_inside_a_step_counts_in_part(void **state) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 1, fill, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "flow", 3, (double[]){0.3, 0.42, 0.47}));
  assert_ok(fdnnuq_system_set_orders(system, NULL, NULL));
  assert_ok(fdnnuq_system_observe_increments(system, 0, 1, (double[]){0.1}, (double[]){1}));
  double y;
  assert_ok(run(system, "step=0.1", (double[]){1, 10, 100, 1000}, &y));
  assert_near(y, 0.2 + 1.2 + 5 + 530, 1e-9);
}

static int32_t explode(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = p[0] * u[0] * u[0];
  return 0;
}

static void failures_name_their_cause(void **state) {
  const double end = 3;
  double y;
  assert_status(run(scalar_system(explode, 1, 1, &end), "step=0.001", (double[]){0.4, 0, 1, 0}, &y),
                FDNNUQ_NO_SOLUTION, "blows up at t = 2.49");
  assert_status(run(scalar_system(relax, 1, 1, &end), "step=0.5", (double[]){-9, 0, 1, 0}, &y),
                FDNNUQ_NO_SOLUTION, "step=0.5");
  assert_status(run(scalar_system(relax, 1, 1, &end), "step=0.1", (double[]){1, 0, 0.9, 0.2}, &y),
                FDNNUQ_NO_SOLUTION, "t = 0.6, the order");
  assert_status(run(scalar_system(relax, 1, 1, &end), NULL, NULL, &y), FDNNUQ_ERROR_OPTION,
                "step=");
  assert_status(run(scalar_system(relax, 1, 1, &end), "step=1e-12", NULL, &y), FDNNUQ_ERROR_OPTION,
                "limit");
}

TEST_MAIN(TEST(relaxation_gives_the_known_values), TEST(the_rule_is_the_published_one),
          TEST(fast_history_equals_the_full_sum_as_the_order_varies),
          TEST(epidemics_peak_where_they_should), TEST(a_change_inside_a_step_counts_in_part),
          TEST(failures_name_their_cause))
