/* Awkward solvers, priors and requests. */
#include "toy.h"

#include <fenv.h>

static const char *const methods[] = {"exact", "full", "surrogate"};

static const double *draws_of(const fdnnuq_posterior *posterior, size_t *count) {
  const double *draws;
  size_t chains;
  size_t length;
  assert_ok(fdnnuq_posterior_draws(posterior, &draws, &chains, &length, NULL));
  *count = chains * length;
  return draws;
}

static int32_t nan_past_one(void *user, const double *x, double *y) {
  y[0] = x[0] > 1 ? NAN : x[0];
  return 0;
}

/* N(1, 1/2) cut at its mean is a half-normal. */
static void silent_nans_cut_the_posterior(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){nan_past_one, NULL, NULL, {{"normal", 0, 1}}, 1, {2}, {1}});
  for (size_t m = 0; m < 2; m++) {
    fdnnuq_posterior *posterior =
        infer_as(FDNNUQ_OK, problem, "method=%s allow_failures=true", methods[m]);
    size_t count;
    const double *draws = draws_of(posterior, &count);
    for (size_t i = 0; i < count; i++)
      assert_true(draws[i] <= 1);
    assert_moments(posterior, 0, 1 - 1 / sqrt(M_PI), sqrt(0.5 - 1 / M_PI));
    assert_true(stat_of(posterior, "failed_solves") > 0 &&
                flags_of(posterior) & FDNNUQ_VERDICT_FAILED_SOLVES);
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

/* Far past the bound, the posterior is exponential with rate (datum - 100) / sd^2. */
static void data_may_push_against_a_bound(void **state) {
  for (int k = 0; k < 3; k++) {
    double sd = pow(0.1, k);
    fdnnuq_problem *problem =
        toy_problem(&(toy){toy_identity, NULL, NULL, {{"uniform", 1, 100}}, 1, {150}, {sd}});
    for (size_t m = 0; m < COUNT(methods); m++) {
      fdnnuq_posterior *posterior =
          infer_as(FDNNUQ_OK, problem, "method=%s allow_misfit=true", methods[m]);
      assert_moments(posterior, 0, 100 - sd * sd / 50, sd * sd / 50);
      fdnnuq_release(posterior);
    }
    fdnnuq_release(problem);
  }
}

static void a_bad_start_is_named(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){nan_past_one, NULL, NULL, {{"uniform", -2, 2}}, 1, {0}, {1}});
  assert_status(fdnnuq_problem_set_starts(problem, 2, (double[]){0, 3}), FDNNUQ_ERROR_ARGUMENT,
                "chain 1");
  assert_non_null(strstr(fdnnuq_last_error(), "p0"));
  assert_ok(fdnnuq_problem_set_starts(problem, 3, (double[]){0, 0.5, 1.5}));
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_infer(&posterior, problem, "max_solves=3"), FDNNUQ_ERROR_SOLVER,
                "chain 2 (p0 = 1.5)");
  assert_status(fdnnuq_infer(&posterior, problem, "method=full reference=prior"),
                FDNNUQ_ERROR_SOLVER, "chain 2 (p0 = 1.5)");
  fdnnuq_release(problem);
}

static int32_t three(void *user, const double *x, double *y) {
  memcpy(y, x, 3 * sizeof *x);
  return 0;
}

static void scales_may_be_fourteen_powers_apart(void **state) {
  const toy cases[] = {{three,
                        NULL,
                        NULL,
                        {{"normal", 0, 1}, {"normal", 0, 1e3}, {"normal", 0, 1e10}},
                        3,
                        {0.5, 2, 3e7},
                        {1e-7, 1, 1e7}},
                       {three,
                        NULL,
                        NULL,
                        {{"uniform", -1, 1}, {"uniform", -1e9, 1e9}, {"uniform", -1e9, 1e9}},
                        3,
                        {0.5, 2, 3e7},
                        {1e-7, 1, 1e7}}};
  for (const toy *t = cases; t < cases + COUNT(cases); t++) {
    fdnnuq_problem *problem = toy_problem(t);
    for (size_t m = 0; m < COUNT(methods); m++) {
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "method=%s", methods[m]);
      for (size_t j = 0; j < 3; j++)
        assert_moments(posterior, j, t->data[j], t->sd[j]);
      fdnnuq_release(posterior);
    }
    fdnnuq_release(problem);
  }
}

typedef struct {
  size_t calls, good;
  int32_t code;
} fuse;

static int32_t blow(void *user, const double *x, double *y) {
  fuse *f = user;
  y[0] = x[0] + 0.3 * x[0] * x[0] * x[0];
  fdnnuq_callback_explain("the licence server is down");
  return ++f->calls > f->good ? f->code : 0;
}

static void a_run_that_cannot_go_on_says_why(void **state) {
  fuse f = {0, 0, 1};
  fdnnuq_problem *problem = toy_problem(&(toy){blow, NULL, &f, {{"normal", 0, 1}}, 1, {1}, {0.3}});
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_ERROR_SOLVER, "licence server");
  assert_true(f.calls <= 256);
  f = (fuse){0, 10, -1};
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_ERROR_STOPPED, "licence server");
  assert_true(f.calls == 11 && !posterior);
  f = (fuse){0, 400, -1};
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_UNRELIABLE, "licence server");
  assert_true(f.calls == 401 && flags_of(posterior) & FDNNUQ_VERDICT_STOPPED);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static void the_budget_is_never_exceeded(void **state) {
  fuse f;
  fdnnuq_problem *problem = toy_problem(&(toy){blow, NULL, &f, {{"normal", 0, 1}}, 1, {1}, {0.3}});
  for (size_t m = 0; m < COUNT(methods); m++)
    for (size_t budget = 1; budget < 1500; budget += budget / 2 + 1) {
      char options[80];
      fdnnuq_posterior *posterior;
      f = (fuse){0, SIZE_MAX};
      snprintf(options, sizeof options, "method=%s max_solves=%zu", methods[m], budget);
      fdnnuq_status status = fdnnuq_infer(&posterior, problem, options);
      assert_true(f.calls <= budget);
      if (status < 0) {
        assert_status(status, FDNNUQ_ERROR_BUDGET, "max_solves");
        assert_true(m == 1 && budget < 100);
        continue;
      }
      assert_true(stat_of(posterior, "solves") == (double)f.calls);
      assert_true(status == FDNNUQ_UNRELIABLE || budget > 240);
      /* Too few to correct every draw, but enough for an audit. */
      if (m == 0 && budget > 400 && budget < 600)
        assert_true(status == FDNNUQ_OK && flags_of(posterior) == FDNNUQ_VERDICT_APPROXIMATE &&
                    stat_of(posterior, "projected_solves") > (double)budget &&
                    stat_of(posterior, "surrogate_error") <= 0.02);
      fdnnuq_release(posterior);
    }
  fdnnuq_release(problem);
}

static int32_t cancel_in(void *user, const char *stage, double fraction, uint64_t solves,
                         const char *note) {
  return strcmp(stage, user) == 0 && (strcmp(stage, "sample") != 0 || fraction > 0.3);
}

static void progress_can_cancel(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 0, 1}}, 1, {1}, {0.3}});
  fdnnuq_posterior *posterior;
  assert_ok(fdnnuq_problem_set_progress(problem, cancel_in, "refine"));
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_ERROR_STOPPED, "cancelled");
  assert_ok(fdnnuq_problem_set_progress(problem, cancel_in, "sample"));
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_UNRELIABLE, "cancelled");
  size_t count;
  draws_of(posterior, &count);
  assert_in_range(count, 150, 250);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static void fixed_lengths_survive_the_file(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 0, 1}}, 1, {1}, {0.01}});
  assert_ok(fdnnuq_problem_set_starts(problem, 1, (double[]){1.5}));
  for (size_t m = 0; m < COUNT(methods); m++) {
    fdnnuq_release(infer_as(
        FDNNUQ_UNRELIABLE, problem,
        "method=%s kernel=am reference=prior chains=3 warmup=101 thin=2 draws=50 output='%s'",
        methods[m], scratch_path("p.nc")));
    fdnnuq_posterior *read;
    assert_ok(fdnnuq_posterior_read(&read, scratch_path("p.nc")));
    size_t count;
    const double *draws = draws_of(read, &count);
    assert_true(count == 150 && stat_of(read, "warmup") == 101 && stat_of(read, "thin") == 2);
    for (size_t i = 0; i < count; i++)
      assert_near(draws[i], 1, 0.06);
    if (m == 1)
      assert_true(stat_of(read, "solves_sample") == 300);
    fdnnuq_release(read);
  }
  fdnnuq_release(problem);
}

static int32_t with_forecast(void *user, const double *x, double *y) {
  y[0] = x[0];
  y[1] = 1e6 * sin(x[0]);
  return 0;
}

static void idle_parameters_and_predictions(void **state) {
  fdnnuq_problem *problem = toy_problem(&(toy){
      with_forecast, NULL, NULL, {{"normal", 3, 1}, {"gamma", 4, 2}}, 2, {3, 0}, {1, INFINITY}});
  for (size_t m = 0; m < COUNT(methods); m++) {
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "method=%s", methods[m]);
    assert_moments(posterior, 0, 3, M_SQRT1_2);
    assert_moments(posterior, 1, 2, 1);
    const char *summary;
    assert_ok(fdnnuq_posterior_summary(posterior, &summary, NULL));
    const char *line = strstr(summary, "no effect");
    assert_non_null(line);
    while (line[-1] != '\n')
      line--;
    assert_true(strstr(line, "p1") < strchr(line, '\n'));
    const double *predicted;
    size_t count;
    assert_ok(fdnnuq_posterior_predictions(posterior, &predicted, NULL, &count));
    assert_int_equal(count, 1);
    const double *draws = draws_of(posterior, &count);
    for (size_t i = 0; i < count; i++)
      assert_near(predicted[i], 1e6 * sin(draws[2 * i]), m == 2 ? 3e4 : 0);
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static void a_run_is_a_function_of_its_seed(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){nan_past_one, NULL, NULL, {{"normal", 0, 1}}, 1, {0}, {1}});
  fdnnuq_posterior *runs[3];
  /* A host that traps on NaN gets the same draws, and keeps its traps. */
  for (int k = 0; k < 3; k++) {
    int traps = k == 1 ? FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW : 0;
    feclearexcept(FE_ALL_EXCEPT);
    traps = feenableexcept(traps) < 0 ? 0 : traps; /* most Arm processors cannot trap */
    runs[k] = infer_as(FDNNUQ_OK, problem, "seed=%d allow_failures=true", 7 + k / 2);
    assert_int_equal(fedisableexcept(FE_ALL_EXCEPT), traps);
  }
  size_t count;
  assert_memory_equal(draws_of(runs[0], &count), draws_of(runs[1], &count), 500 * sizeof(double));
  assert_memory_not_equal(draws_of(runs[0], &count), draws_of(runs[2], &count),
                          10 * sizeof(double));
  for (int k = 0; k < 3; k++)
    fdnnuq_release(runs[k]);
  fdnnuq_release(problem);
}

static void bad_requests_cost_no_solves(void **state) {
  static const char *const cases[][2] = {
      {"kernal=pcn", "'kernel'"}, {"method=fast", "exact|surrogate|full"},
      {"chains=0", "chains"},     {"refine=false", "needs a surrogate"},
      {"step=0.1", "kernel="},    {"tolerance=0,02", "decimal point"}};
  fuse f = {0, SIZE_MAX};
  fdnnuq_problem *problem = toy_problem(&(toy){blow, NULL, &f, {{"normal", 0, 1}}, 1, {1}, {0.3}});
  fdnnuq_posterior *posterior;
  for (size_t i = 0; i < COUNT(cases); i++)
    assert_status(fdnnuq_infer(&posterior, problem, cases[i][0]), FDNNUQ_ERROR_OPTION, cases[i][1]);
  assert_status(fdnnuq_infer(&posterior, problem, "output=/no/such/folder/p.nc"), FDNNUQ_ERROR_IO,
                "/no/such/folder");
  char options[400];
  const char *path = scratch_path("both");
  snprintf(options, sizeof options, "output=%s journal=%s", path, path);
  assert_status(fdnnuq_infer(&posterior, problem, options), FDNNUQ_ERROR_OPTION, "same file");
  assert_status(fdnnuq_infer(&posterior, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "problem is NULL");
  assert_status(fdnnuq_infer(NULL, problem, NULL), FDNNUQ_ERROR_ARGUMENT, "out is NULL");
  assert_true(f.calls == 0 && !posterior);
  fdnnuq_release(problem);
}

static void many_short_chains_agree(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 3, 1}}, 1, {3}, {1}});
  for (size_t m = 0; m < COUNT(methods); m++)
    for (int chains = 1; chains <= 64; chains *= 64) {
      fdnnuq_posterior *posterior =
          infer_as(FDNNUQ_OK, problem, "method=%s chains=%d", methods[m], chains);
      assert_moments(posterior, 0, 3, M_SQRT1_2);
      assert_true(m == 1 || stat_of(posterior, "solves") < 2000);
      fdnnuq_release(posterior);
    }
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(silent_nans_cut_the_posterior), TEST(data_may_push_against_a_bound),
          TEST(a_bad_start_is_named), TEST(scales_may_be_fourteen_powers_apart),
          TEST(a_run_that_cannot_go_on_says_why), TEST(the_budget_is_never_exceeded),
          TEST(progress_can_cancel), TEST(fixed_lengths_survive_the_file),
          TEST(idle_parameters_and_predictions), TEST(a_run_is_a_function_of_its_seed),
          TEST(bad_requests_cost_no_solves), TEST(many_short_chains_agree))
