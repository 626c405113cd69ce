#include "sample.h"

enum { BAD = FDNNUQ_ERROR_ARGUMENT };

static uint32_t flags_of(const fdnnuq_posterior *p) {
  uint32_t flags;
  assert_ok(fdnnuq_posterior_verdict(p, &flags, NULL));
  return flags;
}

static void everything_lines_up_with_the_draws(void **state) {
  FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, 4, 1000);
  const double *x, *predicted, *outputs, *predictive, *lp;
  const size_t *indices;
  const char *const *labels;
  size_t chains, length, dim, count, kept, stride, n_out;
  assert_ok(fdnnuq_posterior_draws(p, &x, &chains, &length, &dim));
  assert_ok(fdnnuq_posterior_labels(p, &labels));
  assert_ok(fdnnuq_posterior_log_density(p, &lp));
  assert_ok(fdnnuq_posterior_predictions(p, &predicted, &indices, &count));
  assert_ok(fdnnuq_posterior_outputs(p, &outputs, &kept, &stride, &n_out));
  assert_ok(fdnnuq_posterior_predictive(p, &predictive, NULL, NULL, NULL));
  assert_true(chains == 4 && length == 1000 && dim == DIM && count == 1 && indices[0] == 1);
  assert_true(kept == 334 && stride == STRIDE && n_out == N_OUT);
  assert_string_equal(labels[2], "v[1]");
  for (size_t i = 0; i < chains * length; i++, x += DIM) {
    double squares = 2 * pow(x[0] - 3, 2) + x[1] * x[1] + x[2] * x[2] + x[3] * x[3] + 0.0625;
    assert_near(lp[i], -squares / 2 - 3 * log(2 * M_PI) - log(2), 1e-12);
    assert_true(predicted[i] == 2 * x[0]);
    if (i % length % stride == 0)
      assert_true(outputs[(i / length * kept + i % length / stride) * N_OUT] == x[0]);
  }
  const double noise[N_OUT] = {1, 0, 2}, n = (double)(chains * kept);
  for (size_t k = 0; k < N_OUT; k++) {
    double squares = 0;
    for (size_t i = k; i < chains * kept * N_OUT; i += N_OUT)
      squares += pow(predictive[i] - outputs[i], 2);
    assert_near(sqrt(squares / n), noise[k], 4 * noise[k] / sqrt(2 * n));
  }
}

static void measures_match_the_closed_form(void **state) {
  FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, 4, 1000);
  static const struct {
    const char *name, *error;
    double probability, z;
  } cases[] = {{"mean", "mcse_mean"},
               {"quantile", "mcse_quantile", 0.95, 1.644854},
               {"quantile", "mcse_quantile", 0.25, -0.674490}};
  double value[DIM], error[DIM], stat;
  for (size_t i = 0; i < COUNT(cases); i++) {
    assert_ok(fdnnuq_posterior_measure(p, cases[i].name, cases[i].probability, value));
    assert_ok(fdnnuq_posterior_measure(p, cases[i].error, cases[i].probability, error));
    assert_near(value[0], 3 + cases[i].z * sqrt(0.5), 4 * error[0]);
    assert_true(error[0] < 0.04);
  }
  assert_ok(fdnnuq_posterior_measure(p, "ess_bulk", 0, value));
  assert_ok(fdnnuq_posterior_stat(p, "min_ess", &stat));
  assert_true(stat == fmin(fmin(value[0], value[1]), fmin(value[2], value[3])));
  assert_ok(fdnnuq_posterior_stat(p, "acceptance", &stat));
  assert_near(stat, 0.75, 1e-15);
  assert_status(fdnnuq_posterior_stat(p, "ess", &stat), BAD, "min_ess, ");
}

static void each_fault_raises_its_flag(void **state) {
  enum { RHAT = FDNNUQ_VERDICT_RHAT, ESS = FDNNUQ_VERDICT_ESS, STUCK = FDNNUQ_VERDICT_STUCK };
  static const struct {
    size_t length;
    double shift, scale, bulk, tail;
    uint32_t flags;
    const char *words;
  } cases[] = {{500, 0, 1, 400, 400, 0},
               {500, 0, 1, 4000, 0, ESS, "bulk ESS is under 4000"},
               {500, 0, 1, 0, 4000, ESS, "tail ESS is under 4000"},
               {500, 1, 1, 0, 0, RHAT, "for 'v[0]'"},
               {500, 1e200, 0, 0, 0, RHAT | ESS | STUCK, "Chain 2 is stuck: 'v[0]'"},
               {1, 0, 1, 0, 0, RHAT | ESS, "too short"}};
  FQ_OWNED fdnnuq_problem *problem = make_problem(NULL);
  for (size_t i = 0; i < COUNT(cases); i++) {
    FQ_SCRATCH(arena);
    FQ_OWNED fdnnuq_posterior *p = NULL;
    fq_sample sample = make_sample(&arena, problem, 4, cases[i].length);
    for (size_t t = 0; t < sample.length; t++) {
      double *x = (double *)sample.x + (4 * t + 2) * DIM + 1;
      *x = cases[i].shift + cases[i].scale * *x;
    }
    assert_ok(fq_posterior_create(&p, &sample, cases[i].bulk, cases[i].tail, NULL));
    assert_int_equal(flags_of(p), cases[i].flags);
    assert_status(fq_posterior_status(p), i ? FDNNUQ_UNRELIABLE : FDNNUQ_OK, cases[i].words);
    const char *text = summary_of(p, "histograms=true");
    assert_ptr_equal(strstr(text, i ? "Verdict: UNRELIABLE" : "Verdict: reliable"), text);
    assert_null(strstr(text, "nan"));
  }
}

static int32_t square_and_far_tail(void *user, const double *x, double *values) {
  values[0] = x[0] * x[0];
  values[1] = x[0] > 100;
  return user ? *(int32_t *)user : 0;
}

/* The draws are from N(3, 1/2) and the truth is N(3.1, 1/2), as the audit's points then tell. */
static void the_audit_corrects_expectations(void **state) {
  enum { POINTS = 400 };
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_problem *problem = make_problem(NULL);
  FQ_OWNED fdnnuq_posterior *plain = NULL, *audited = NULL;
  fq_sample sample = make_sample(&arena, problem, 4, 10000);
  assert_ok(fq_posterior_create(&plain, &sample, 0, 0, NULL));
  double excess[POINTS], mean[DIM], error[DIM];
  for (size_t i = 0; i < POINTS; i++)
    excess[i] = expm1(pow(sample.x[i * DIM] - 3, 2) - pow(sample.x[i * DIM] - 3.1, 2));
  sample.n_audit = POINTS;
  sample.audit_x = sample.x;
  sample.audit_excess = excess;
  assert_ok(fq_posterior_create(&audited, &sample, 0, 0, NULL));

  assert_ok(fdnnuq_posterior_expectation(plain, 2, square_and_far_tail, NULL, mean, error));
  assert_near(mean[0], 9.5, 4 * error[0]);
  assert_near(error[0], sqrt(18.5 / 40000), 0.002);
  assert_true(mean[1] == 0 && error[1] == 0);
  assert_ok(fdnnuq_posterior_expectation(audited, 2, square_and_far_tail, NULL, mean, error));
  assert_near(mean[0], 3.1 * 3.1 + 0.5, 4 * error[0]);
  assert_ok(fdnnuq_posterior_expectation(audited, DIM, NULL, NULL, mean, error));
  assert_near(mean[0], 3.1, 4 * error[0]);
  assert_near(error[0], hypot(sqrt(0.5 / 40000), 0.1 * sqrt(2.0 / POINTS)), 0.002);

  assert_status(fdnnuq_posterior_expectation(plain, 2, NULL, NULL, mean, error), BAD, "4 param");
  assert_status(fdnnuq_posterior_expectation(plain, 3, square_and_far_tail, NULL, mean, error), BAD,
                "[2]");
  assert_status(
      fdnnuq_posterior_expectation(plain, 2, square_and_far_tail, &(int32_t){1}, mean, error),
      FDNNUQ_ERROR_STOPPED, "the quantity");
}

static void the_summary_tells_of_failures_and_idle_parameters(void **state) {
  FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, 4, 1000);
  const char *text = summary_of(p, NULL);
  assert_contains(text, "4 chains of 1000, after 101 warm-up steps, thinned by 2");
  assert_contains(text, "2000 (search 50, sampling 1950)");
  assert_contains(text, "25 failed (1.25%)");
  assert_contains(text, "No effect on the outputs or the likelihood: idle.");
  assert_null(strstr(text, "█"));
  assert_contains(summary_of(p, "histograms=true"), "█");
  assert_status(fdnnuq_posterior_summary(p, &text, "histogram=true"), FDNNUQ_ERROR_OPTION,
                "histograms");
  assert_null(text);
}

static void the_table_resolves_each_spread_in_straight_columns(void **state) {
  enum { WIDE = 100, LENGTH = 500 };
  FQ_SCRATCH(arena);
  double *x = fq_matrix(&arena, LENGTH, WIDE), mean[WIDE], sd[WIDE];
  fdnnuq_random random = fq_random_stream(1, "test", 0);
  for (size_t i = 0; i < LENGTH * WIDE; i++)
    x[i] = (double)(i % WIDE) + pow(10, (double)(i % WIDE % 21) - 10) * fq_random_normal(&random);
  FQ_OWNED fdnnuq_posterior *p = NULL;
  assert_true(fdnnuq_posterior_from_draws(&p, 1, LENGTH, WIDE, x, NULL, NULL) >= 0);
  assert_ok(fdnnuq_posterior_measure(p, "mean", 0, mean));
  assert_ok(fdnnuq_posterior_measure(p, "sd", 0, sd));
  const char *line = summary_of(p, NULL), *heading = strstr(line, "\nparameter");
  size_t width = strcspn(heading + 1, "\n");
  for (size_t j = 0; j < WIDE; j++) {
    line = strstr(line + 1, "\nx[");
    char *next = strchr(line, ']') + 1;
    assert_near(strtod(next, &next), mean[j], 0.0051 * sd[j]);
    assert_near(strtod(next, &next), sd[j], 0.0051 * sd[j]);
    assert_int_equal(line[width - 3], '.'); /* R-hat's point */
  }
}

static void a_users_own_draws_are_checked(void **state) {
  FQ_OWNED fdnnuq_posterior *p = NULL;
  double x[] = {1, 8, 2, 7, 3, 6, 4, 5};
  assert_status(fdnnuq_posterior_from_draws(&p, 1, 4, 2, x, (const char *[]){"k", "k"}, NULL), BAD,
                "'k' is used twice");
  assert_status(fdnnuq_posterior_from_draws(&p, 1, 4, 2, x, (const char *[]){"k", NULL}, NULL), BAD,
                "labels[1]");
  assert_status(fdnnuq_posterior_from_draws(&p, 1, 4, 2, x, (const char *[]){"\033[", "k"}, NULL),
                BAD, "not printable");
  assert_status(fdnnuq_posterior_from_draws(&p, 1, 4, 1, (double[]){1, 2, NAN, 4}, NULL, NULL), BAD,
                "draw 2");
  assert_null(p);
  assert_status(fdnnuq_posterior_from_draws(&p, 1, 4, 2, x, NULL, NULL), FDNNUQ_UNRELIABLE, "ESS");
  const double *values;
  assert_status(fdnnuq_posterior_predictive(p, &values, NULL, NULL, NULL), FDNNUQ_ERROR_UNAVAILABLE,
                "outputs");
  assert_status(fdnnuq_posterior_draws(NULL, &values, NULL, NULL, NULL), BAD, "p is NULL");
}

TEST_MAIN(TEST(everything_lines_up_with_the_draws), TEST(measures_match_the_closed_form),
          TEST(each_fault_raises_its_flag), TEST(the_audit_corrects_expectations),
          TEST(the_summary_tells_of_failures_and_idle_parameters),
          TEST(the_table_resolves_each_spread_in_straight_columns),
          TEST(a_users_own_draws_are_checked))
