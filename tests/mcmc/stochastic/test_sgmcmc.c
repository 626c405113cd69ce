/* fdnnuq_sgmcmc, on targets whose answers are known in closed form. */
#include "check.h"

static double stat(const fdnnuq_posterior *posterior, const char *key) {
  double value;
  assert_ok(fdnnuq_posterior_stat(posterior, key, &value));
  return value;
}

static uint32_t flags(const fdnnuq_posterior *posterior) {
  uint32_t value;
  assert_ok(fdnnuq_posterior_verdict(posterior, &value, NULL));
  return value;
}

/* Checks the mean to 4 standard errors, and the sd to that and the share `bias` more. */
static void assert_moments(const fdnnuq_posterior *posterior, size_t j, double mean, double sd,
                           double bias) {
  const char *const names[] = {"mean", "mcse_mean", "sd", "mcse_sd"};
  double found[4][2];
  for (size_t i = 0; i < COUNT(names); i++)
    assert_ok(fdnnuq_posterior_measure(posterior, names[i], 0, found[i]));
  assert_near(found[0][j], mean, 4 * found[1][j] + bias * sd);
  assert_near(found[2][j], sd, 4 * found[3][j] + bias * sd);
  assert_true(found[1][j] < 0.1 * sd);
}

/* Every row has the term 2 x^2. */
static int32_t well(void *user, const double *x, size_t count, const size_t *rows, double *sum,
                    double *gradient) {
  *(sum ? sum : gradient) = (double)count * (sum ? 2 * *x * *x : 4 * *x);
  return 0;
}

static fdnnuq_status sample_well(fdnnuq_posterior **out, const char *options) {
  return fdnnuq_sgmcmc(out, 1, 1, well, NULL, 0, NULL, options, NULL, NULL);
}

/* The chain is autoregressive, with the variance (t / h) / (1 - e h / (2 (1 + m))). */
static void the_bias_on_a_gaussian_is_as_theory_says_and_is_measured(void **state) {
  const struct {
    const char *options;
    double temperature, inflation;
  } cases[] = {{"kernel=sgld step_size=0.1", 1, 1 / (1 - 0.2)},
               {"step_size=0.15 momentum=0.5 temperature=3", 3, 1 / (1 - 0.2)},
               {"step_size=0.01", 1, 1 / (1 - 0.04 / 3.8)},
               {"kernel=sgld step_size=0.1 gradient_variance=10", 1, 0.5 / (1 - 0.2)}};
  for (size_t i = 0; i < COUNT(cases); i++) {
    fdnnuq_posterior *posterior;
    assert_ok(sample_well(&posterior, cases[i].options));
    assert_moments(posterior, 0, 0, sqrt(cases[i].temperature / 4 * cases[i].inflation), 0);
    assert_near(stat(posterior, "heating"), cases[i].inflation - 1, 0.04);
    assert_int_equal(flags(posterior), FDNNUQ_VERDICT_APPROXIMATE);
    fdnnuq_release(posterior);
  }
}

static void steps_that_are_too_large_are_caught(void **state) {
  fdnnuq_posterior *posterior;
  assert_status(sample_well(&posterior, "kernel=sgld step_size=0.3 steps=5000"), FDNNUQ_UNRELIABLE,
                "lower step_size");
  assert_true(flags(posterior) & FDNNUQ_VERDICT_STEP);
  fdnnuq_release(posterior);
  assert_status(sample_well(&posterior, "step_size=10 workers=2"), FDNNUQ_ERROR_NUMERICAL,
                "smaller step_size");
  assert_null(posterior);
}

/* A straight line through (u, y), with unit noise. `unit` is that of its slope. */
enum { ROWS = 256 };

static double abscissa(size_t row) {
  return sin((double)row) + 0.4;
}

static double ordinate(size_t row) {
  return 1000 - 3 * abscissa(row) + M_SQRT2 * cos(2.4 * (double)row);
}

typedef struct {
  double unit, u[ROWS], y[ROWS];
} line;

static line make_line(double unit) {
  line data = {unit};
  for (size_t i = 0; i < ROWS; i++) {
    data.u[i] = abscissa(i) / unit;
    data.y[i] = ordinate(i);
  }
  return data;
}

static int32_t line_terms(void *user, const double *x, size_t count, const size_t *rows,
                          double *sum, double *gradient) {
  const line *data = user;
  double totals[3] = {0};
  for (size_t i = 0; i < count; i++) {
    double error = x[0] + x[1] * data->u[rows[i]] - data->y[rows[i]];
    totals[0] += error;
    totals[1] += error * data->u[rows[i]];
    totals[2] += error * error / 2;
  }
  memcpy(sum ? sum : gradient, sum ? totals + 2 : totals, (sum ? 1 : 2) * sizeof *totals);
  return 0;
}

/* The start is 16,000 sds away. */
static void tuned_steps_find_least_squares_in_any_units(void **state) {
  const struct {
    double unit;
    const char *options;
  } cases[] = {{1, "steps=20000 batch=32 chains=2 target_ess=100"},
               {1e6, "steps=20000 kernel=sgld chains=2"},
               {1e-6, "steps=20000 replicas=2 chains=2"}};
  for (size_t c = 0; c < COUNT(cases); c++) {
    line data = make_line(cases[c].unit);
    double u = 0;
    double y = 0;
    double uu = 0;
    double uy = 0;
    for (size_t i = 0; i < ROWS; i++) {
      u += data.u[i] / ROWS;
      y += data.y[i] / ROWS;
    }
    for (size_t i = 0; i < ROWS; i++) {
      uu += (data.u[i] - u) * (data.u[i] - u);
      uy += (data.u[i] - u) * (data.y[i] - y);
    }
    fdnnuq_posterior *posterior;
    assert_true(fdnnuq_sgmcmc(&posterior, 2, ROWS, line_terms, NULL, 0, NULL, cases[c].options,
                              NULL, &data) >= 0);
    assert_moments(posterior, 0, y - u * uy / uu, sqrt(1.0 / ROWS + u * u / uu), 0.05);
    assert_moments(posterior, 1, uy / uu, 1 / sqrt(uu), 0.05);
    assert_near(stat(posterior, "max_heating"), 0.06, 0.1);
    fdnnuq_release(posterior);
  }
}

/* The gradient of x^4 / 4, of |x|, or of the energy of Student's t with 8 degrees. */
static int32_t rough(void *user, const double *x, size_t count, const size_t *rows, double *sum,
                     double *gradient) {
  const double slopes[] = {pow(*x, 3), copysign(1, *x), 9 * *x / (8 + *x * *x)};
  *gradient = slopes[*(size_t *)user];
  return 0;
}

static void tuned_steps_bear_flat_starts_kinks_and_heavy_tails(void **state) {
  const double starts[] = {0, 50, 30};
  const double variances[] = {2 * tgamma(0.75) / tgamma(0.25), 2, 8.0 / 6};
  for (size_t shape = 0; shape < COUNT(starts); shape++) {
    fdnnuq_posterior *posterior;
    assert_ok(fdnnuq_sgmcmc(&posterior, 1, 1, rough, NULL, 1, starts + shape,
                            "chains=16 steps=20000", NULL, &shape));
    assert_moments(posterior, 0, 0, sqrt(variances[shape]), 0.05);
    fdnnuq_release(posterior);
  }
}

/* Row i is a Poisson count of i % 3. */
static int32_t counts(void *user, const double *x, size_t count, const size_t *rows, double *sum,
                      double *gradient) {
  double events = 0;
  for (size_t i = 0; i < count; i++)
    events += (double)(rows[i] % 3);
  *(sum ? sum : gradient) =
      sum ? (double)count * *x - events * log(*x) : (double)count - events / *x;
  return *x > 0 ? 0 : 1;
}

static void a_prior_bounds_and_names_the_parameters(void **state) {
  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "rate", "gamma", 8, 2, NULL));
  fdnnuq_posterior *posterior;
  assert_ok(fdnnuq_sgmcmc(&posterior, 1, 6, counts, prior, 2, (double[]){0.5, 9},
                          "batch=3 steps=10000", NULL, NULL));
  assert_moments(posterior, 0, 14 / 8.0, sqrt(14) / 8, 0.05);
  assert_ok(fdnnuq_posterior_write(posterior, scratch_path("rate.nc")));
  fdnnuq_release(posterior);
  assert_ok(fdnnuq_posterior_read(&posterior, scratch_path("rate.nc")));
  const char *text;
  assert_ok(fdnnuq_posterior_summary(posterior, &text, NULL));
  assert_non_null(strstr(text, "reliable, but approximate"));
  assert_non_null(strstr(text, "\nrate "));
  fdnnuq_release(posterior);
  assert_status(fdnnuq_sgmcmc(&posterior, 1, 6, counts, prior, 1, (double[]){-1}, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "rate");
  assert_status(fdnnuq_sgmcmc(&posterior, 2, 6, counts, prior, 0, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "the prior has 1");
  assert_status(fdnnuq_sgmcmc(&posterior, 1, 6, counts, NULL, 0, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_SOLVER, "cannot reject");
  fdnnuq_release(prior);
}

static void draws_depend_on_the_seed_and_not_on_the_workers(void **state) {
  const char *const own[] = {"workers=1", "workers=3", "seed=1"};
  line data = make_line(1);
  fdnnuq_posterior *posteriors[3];
  const double *draws[3];
  size_t length;
  for (size_t i = 0; i < 3; i++) {
    char options[128];
    snprintf(options, sizeof options, "steps=1000 replicas=3 cycles=2 cooling=5 %s", own[i]);
    assert_true(fdnnuq_sgmcmc(posteriors + i, 2, ROWS, line_terms, NULL, 0, NULL, options, NULL,
                              &data) >= 0);
    assert_ok(fdnnuq_posterior_draws(posteriors[i], draws + i, NULL, &length, NULL));
    assert_int_equal(length, 300);
  }
  assert_memory_equal(draws[0], draws[1], 4 * length * 2 * sizeof(double));
  assert_true(draws[0][0] != draws[2][0] && draws[0][0] != draws[0][2 * length]);
  for (size_t i = 0; i < 3; i++)
    fdnnuq_release(posteriors[i]);
}

static void replicas_that_never_swap_are_reported(void **state) {
  line data = make_line(1);
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_sgmcmc(&posterior, 2, ROWS, line_terms, NULL, 0, NULL,
                              "steps=1000 replicas=2 hot_temperature=1e6", NULL, &data),
                FDNNUQ_UNRELIABLE, "never swapped");
  fdnnuq_release(posterior);
}

static int32_t cancel_sampling(void *user, const char *stage, double fraction, uint64_t solves,
                               const char *note) {
  return strcmp(stage, "sampling") == 0;
}

static int32_t stop_in_time(void *user, const double *x, size_t count, const size_t *rows,
                            double *sum, double *gradient) {
  fdnnuq_callback_explain("the disk went away");
  return --*(int *)user < 0 ? -1 : well(NULL, x, count, rows, sum, gradient);
}

static void a_stopped_run_keeps_its_draws(void **state) {
  const char *options = "step_size=0.01 warmup=0 steps=1000 chains=2";
  fdnnuq_posterior *whole;
  fdnnuq_posterior *part;
  int calls = 900;
  assert_true(sample_well(&whole, options) >= 0);
  assert_status(fdnnuq_sgmcmc(&part, 1, 1, stop_in_time, NULL, 0, NULL, options, NULL, &calls),
                FDNNUQ_UNRELIABLE, "the disk went away");
  assert_true(flags(part) & FDNNUQ_VERDICT_STOPPED);
  const double *all;
  const double *some;
  size_t length;
  assert_ok(fdnnuq_posterior_draws(whole, &all, NULL, NULL, NULL));
  assert_ok(fdnnuq_posterior_draws(part, &some, NULL, &length, NULL));
  assert_in_range(length, 200, 450);
  assert_memory_equal(some + length, all + 1000, length * sizeof *all);
  fdnnuq_release(whole);
  fdnnuq_release(part);
  assert_status(fdnnuq_sgmcmc(&part, 1, 1, well, NULL, 0, NULL, options, cancel_sampling, NULL),
                FDNNUQ_ERROR_STOPPED, "cancelled");
  assert_null(part);
}

static void bad_input_is_refused(void **state) {
  const char *const cases[][2] = {{"kernel=sgld momentum=0.5", "no momentum"},
                                  {"warmup=10", "give step_size"},
                                  {"hot_temperature=5", "needs replicas"},
                                  {"replicas=2 hot_temperature=1", "above temperature"},
                                  {"replicas=2 temperature=0", "above 0"},
                                  {"replicas=2 hot_step_ratio=2", "needs step_size"},
                                  {"gradient_variance=1", "needs step_size"},
                                  {"steps=10 cycles=6", "at most 5"},
                                  {"stepsize=1", "step_size"}};
  fdnnuq_posterior *posterior;
  for (size_t i = 0; i < COUNT(cases); i++)
    assert_status(sample_well(&posterior, cases[i][0]), FDNNUQ_ERROR_OPTION, cases[i][1]);
  assert_status(fdnnuq_sgmcmc(&posterior, 1, 0, well, NULL, 0, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "n_rows");
  assert_status(fdnnuq_sgmcmc(&posterior, 1, 1, well, NULL, 1, (double[]){NAN}, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "starts[0]");
  assert_status(fdnnuq_sgmcmc(&posterior, 2, 1, well, NULL, 0, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_NUMERICAL, "gradient is not finite");
}

TEST_MAIN(TEST(the_bias_on_a_gaussian_is_as_theory_says_and_is_measured),
          TEST(steps_that_are_too_large_are_caught),
          TEST(tuned_steps_find_least_squares_in_any_units),
          TEST(tuned_steps_bear_flat_starts_kinks_and_heavy_tails),
          TEST(a_prior_bounds_and_names_the_parameters),
          TEST(draws_depend_on_the_seed_and_not_on_the_workers),
          TEST(replicas_that_never_swap_are_reported), TEST(a_stopped_run_keeps_its_draws),
          TEST(bad_input_is_refused))
