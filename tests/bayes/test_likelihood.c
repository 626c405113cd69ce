#include "bayes/problem.h"
#include "check.h"

#define assert_refused(call, text) assert_status(call, FDNNUQ_ERROR_ARGUMENT, text)

enum { N = 5, DIM = 3 };
typedef enum { NORMAL, CORRELATED, LOGNORMAL, STUDENT, POISSON, KINDS } kind;

/* Output 1 is missing and output 3 is only predicted, but for Poisson's, where it is a count. */
static const double data[N] = {3, NAN, 14, 0, 1};
static const double sd[N] = {0.5, 0.3, 2, INFINITY, 0.7};
static const double x[DIM] = {0.1, 1.5, 0.6};
static const double y[N] = {2.5, 4, 17, 0.8, 1.4};
static const double degrees = 6;
static const double correlation = 0.9;

static int32_t unused(void *user, const double *inputs, double *outputs) {
  return 1;
}

static fdnnuq_status pose(fdnnuq_problem **out, size_t n, fdnnuq_likelihood *likelihood) {
  FQ_OWNED fdnnuq_model *model = NULL;
  FQ_OWNED fdnnuq_prior *prior = NULL;
  assert_ok(fdnnuq_model_create(&model, 1, n, unused, NULL, NULL));
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "k", "normal", 0, 1, NULL));
  assert_ok(fdnnuq_prior_add(prior, "s", "lognormal", 0, 1, "size=2 to_model=false"));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

static fdnnuq_status make(fdnnuq_likelihood **out, kind of, const double *observed) {
  const char *options = "allow_missing=true";
  double covariance[N][N];
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      covariance[i][j] = sd[i] * sd[j] * pow(correlation, abs(i - j));
  switch (of) {
  case NORMAL:
    return fdnnuq_likelihood_normal(out, N, observed, sd, options);
  case CORRELATED:
    return fdnnuq_likelihood_correlated(out, N, observed, covariance[0], options);
  case LOGNORMAL:
    return fdnnuq_likelihood_lognormal(out, N, observed, sd, options);
  case STUDENT:
    return fdnnuq_likelihood_student(out, N, observed, sd, degrees, options);
  default:
    return fdnnuq_likelihood_poisson(out, N, observed, options);
  }
}

/* With `unknown`, s[0] scales outputs 0 and 1, s[1] scales output 2, and output 4 has no factor. */
static fdnnuq_problem *problem_of(kind of, bool unknown, const double *observed) {
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  assert_ok(make(&likelihood, of, observed));
  if (unknown) {
    assert_ok(fdnnuq_likelihood_set_noise(likelihood, "s[0]", 1, (size_t[]){0}));
    assert_ok(fdnnuq_likelihood_set_noise(likelihood, "s[1]", 1, (size_t[]){2}));
    assert_ok(fdnnuq_likelihood_set_noise(likelihood, "s[0]", 1, (size_t[]){1}));
  }
  fdnnuq_problem *problem;
  assert_ok(pose(&problem, N, likelihood));
  return problem;
}

static double sd_of(bool unknown, size_t i) {
  return sd[i] * (!unknown || i > 2 ? 1 : x[1 + i / 2]);
}

static double log_normal(double r, double s) {
  return -r * r / (2 * s * s) - log(s * sqrt(2 * M_PI));
}

/* The correlated errors are a Markov chain, of which every second one is seen. */
static double textbook(kind of, bool unknown) {
  double sum = of == POISSON ? -y[3] : 0;
  double rho = correlation * correlation;
  for (size_t i = 0; i < N; i += 2) {
    double s = sd_of(unknown, i);
    double r = data[i] - y[i];
    if (of == NORMAL || (of == CORRELATED && i == 0))
      sum += log_normal(r, s);
    else if (of == CORRELATED)
      sum += log_normal(r - rho * s * (data[i - 2] - y[i - 2]) / sd_of(unknown, i - 2),
                        s * sqrt(1 - rho * rho));
    else if (of == LOGNORMAL)
      sum += log_normal(log(data[i] / y[i]), s) - log(data[i]);
    else if (of == STUDENT)
      sum += log(tgamma((degrees + 1) / 2) / tgamma(degrees / 2) / sqrt(M_PI * degrees) / s *
                 pow(1 + r * r / (s * s * degrees), -(degrees + 1) / 2));
    else
      sum += log(pow(y[i], data[i]) * exp(-y[i]) / tgamma(data[i] + 1));
  }
  return sum;
}

static double logp_at(const fdnnuq_problem *problem, const double *at_x, const double *at_y) {
  double logp;
  assert_ok(fdnnuq_problem_log_likelihood(problem, at_x, at_y, &logp, NULL, NULL));
  return logp;
}

static void check_gradient(const fdnnuq_problem *problem) {
  double point[DIM + N];
  double gradient[DIM + N];
  double logp;
  memcpy(point, x, sizeof x);
  memcpy(point + DIM, y, sizeof y);
  assert_ok(fdnnuq_problem_log_likelihood(problem, x, y, &logp, gradient, gradient + DIM));
  assert_near(logp, logp_at(problem, x, y), 0);
  for (size_t i = 0; i < DIM + N; i++) {
    point[i] += 1e-5;
    double above = logp_at(problem, point, point + DIM);
    point[i] -= 2e-5;
    assert_near(gradient[i], (above - logp_at(problem, point, point + DIM)) / 2e-5, 1e-6);
    point[i] += 1e-5;
  }
}

#define EACH_CASE(k) for (int k = 0; k < 2 * KINDS - 1; k++)

static void densities_and_gradients_match_closed_forms(void **state) {
  EACH_CASE(k) {
    FQ_OWNED fdnnuq_problem *problem = problem_of(k / 2, k % 2, data);
    assert_near(logp_at(problem, x, y), textbook(k / 2, k % 2), 1e-12);
    check_gradient(problem);
    assert_int_equal(problem->is_gaussian, k == 2 * NORMAL || k == 2 * CORRELATED);
    assert_int_equal(problem->n_direct, 2 * (k % 2));
    assert_true(problem->fitted[0] && !problem->fitted[1] && problem->data[1] == 0);
  }
}

typedef struct {
  double sum, squares;
} tally;

static void count_in(tally *into, double value) {
  into->sum += value;
  into->squares += value * value;
}

/* The information about (x, y): W'W in y, and a diagonal in x. NaN where none is claimed. */
static void claimed_information(const fdnnuq_problem *problem, double out[DIM + N][DIM + N]) {
  double rows[N][N] = {{0}};
  double direct[DIM];
  for (size_t i = 0; i < N; i++)
    rows[i][i] = 1;
  fq_misfit_whiten(problem, x, y, false, N, rows[0]);
  fq_misfit_whiten(problem, x, y, true, N, rows[0]);
  fq_misfit_direct_information(problem, x, y, direct);
  for (size_t i = 0; i < DIM + N; i++)
    for (size_t j = 0; j < DIM + N; j++)
      out[i][j] = i >= DIM && j >= DIM ? rows[i - DIM][j - DIM] : NAN;
  for (size_t k = 0; k < problem->n_direct; k++)
    out[problem->direct[k]][problem->direct[k]] = direct[k];
}

/* Over simulated data, the score has mean 0, and its covariance is Fisher's information. */
static void simulated_scores_have_the_claimed_information(void **state) {
  enum { SETS = 6000 };
  static double sets[SETS][N];
  EACH_CASE(k) {
    FQ_OWNED fdnnuq_problem *problem = problem_of(k / 2, k % 2, data);
    assert_ok(fdnnuq_problem_simulate(problem, x, y, k, SETS, sets[0]));
    double information[DIM + N][DIM + N];
    claimed_information(problem, information);
    tally tallies[DIM + N][DIM + N + 1] = {{{0}}};
    for (size_t n = 0; n < SETS; n++) {
      assert_true(k / 2 == POISSON || (sets[n][1] != y[1] && sets[n][3] == y[3]));
      sets[n][1] = NAN;
      FQ_OWNED fdnnuq_problem *drawn = problem_of(k / 2, k % 2, sets[n]);
      double score[DIM + N];
      double logp;
      assert_ok(fdnnuq_problem_log_likelihood(drawn, x, y, &logp, score, score + DIM));
      for (size_t i = 0; i < DIM + N; i++) {
        count_in(&tallies[i][DIM + N], score[i]);
        for (size_t j = 0; j < DIM + N; j++)
          if (!isnan(information[i][j]))
            count_in(&tallies[i][j], score[i] * score[j] - information[i][j]);
      }
    }
    for (size_t i = 0; i < DIM + N; i++)
      for (size_t j = 0; j <= DIM + N; j++)
        assert_near(tallies[i][j].sum, 0, 4.5 * sqrt(tallies[i][j].squares));
  }
}

static void poisson_draws_have_the_right_frequencies(void **state) {
  enum { SETS = 100000, BINS = 30 };
  static double sets[SETS][N];
  FQ_OWNED fdnnuq_problem *problem = problem_of(POISSON, false, data);
  double means[N] = {0, 0.3, 9.9, 10, 16};
  assert_ok(fdnnuq_problem_simulate(problem, x, means, 1, SETS, sets[0]));
  for (size_t i = 0; i < N; i++)
    for (int bin = 0; bin < BINS; bin++) {
      double seen = 0;
      for (size_t n = 0; n < SETS; n++)
        seen += sets[n][i] == bin;
      double expected = SETS * pow(means[i], bin) * exp(-means[i]) / tgamma(bin + 1);
      assert_near(seen, expected, 4.5 * sqrt(expected) + 2);
    }
}

static void long_gaussian_sums_match_a_plain_loop(void **state) {
  enum { LONG = 700 };
  double zeros[LONG] = {0};
  double sds[LONG];
  double outputs[LONG];
  for (size_t n = 1; n <= LONG; n += 1 + n / 8) {
    double expected = 0;
    for (size_t i = 0; i < n; i++) {
      sds[i] = n % 2 ? 0.3 : 1 + 0.01 * (double)i;
      outputs[i] = sin((double)i);
      expected += log_normal(outputs[i], sds[i]);
    }
    FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
    FQ_OWNED fdnnuq_problem *problem = NULL;
    assert_ok(fdnnuq_likelihood_gaussian(&likelihood, n, zeros, sds));
    assert_ok(pose(&problem, n, likelihood));
    assert_near(logp_at(problem, x, outputs), expected, 1e-10);
    fq_misfit_whiten(problem, NULL, NULL, false, 1, outputs);
    double misfit = problem->misfit_constant;
    for (size_t i = 0; i < n; i++)
      misfit += outputs[i] * outputs[i] / 2;
    assert_near(misfit, -expected, 1e-10);
  }
}

static void impossible_outputs_give_an_infinite_misfit(void **state) {
  EACH_CASE(k) {
    FQ_OWNED fdnnuq_problem *problem = problem_of(k / 2, k % 2, data);
    double bad[N] = {k / 2 == LOGNORMAL || k / 2 == POISSON ? -1 : NAN, 1, 1, 1, 1};
    double misfit;
    double gradient[DIM + N];
    assert_ok(fq_misfit_gradient(problem, x, bad, &misfit, gradient, gradient + DIM));
    assert_true(misfit == INFINITY && fq_all_finite(DIM + N, gradient));
  }
}

/* *user is the code to return. */
static int32_t callback(void *user, const double *at_x, const double *at_y, double *logp) {
  *logp = log(at_x[1]) - at_x[0] * at_y[2] * at_y[2];
  fdnnuq_callback_explain("out of range");
  return *(int32_t *)user;
}

static int32_t callback_gradient(void *user, const double *at_x, const double *at_y, double *logp,
                                 double *in_x, double *in_y) {
  in_x[0] = -at_y[2] * at_y[2];
  in_x[1] = 1 / at_x[1];
  in_y[2] = -2 * at_x[0] * at_y[2];
  return callback(user, at_x, at_y, logp);
}

static void a_callback_can_reject_stop_and_give_a_gradient(void **state) {
  int32_t code = 0;
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_OWNED fdnnuq_problem *plain = NULL;
  FQ_OWNED fdnnuq_problem *smooth = NULL;
  assert_ok(fdnnuq_likelihood_create(&likelihood, callback, &code, NULL));
  assert_ok(pose(&plain, N, likelihood));
  assert_ok(fdnnuq_likelihood_set_gradient(likelihood, callback_gradient));
  assert_ok(pose(&smooth, N, likelihood));
  assert_true(plain->is_callback && !plain->thread_safe && plain->n_direct == DIM);
  check_gradient(smooth);
  double out[DIM + N];
  double logp;
  assert_status(fdnnuq_problem_log_likelihood(plain, x, y, &logp, out, out + DIM),
                FDNNUQ_ERROR_UNAVAILABLE, "no gradient");
  assert_status(fdnnuq_problem_simulate(plain, x, y, 0, 1, out), FDNNUQ_ERROR_UNAVAILABLE,
                "callback");
  assert_true(logp_at(plain, (double[]){1, -1, 1}, y) == -INFINITY);
  code = 1;
  assert_true(logp_at(plain, x, y) == -INFINITY);
  code = -1;
  assert_status(fq_misfit(plain, x, y, &logp), FDNNUQ_ERROR_STOPPED, "out of range");
}

static void bad_data_are_refused(void **state) {
  fdnnuq_likelihood *out = (fdnnuq_likelihood *)state;
  const double ones[] = {1, 1};
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, (double[]){1, NAN}, ones), "data[1] is NaN");
  assert_null(out);
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, (double[]){INFINITY, 1}, ones), "data[0]");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, ones, (double[]){1, 0}), "sd[1] is 0");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, ones, (double[]){-INFINITY, 1}), "sd[0]");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, ones, (double[]){NAN, 1}), "sd[0]");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 0, ones, ones), "is 0");
  assert_refused(fdnnuq_likelihood_gaussian(&out, SIZE_MAX, ones, ones), "must be from");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, NULL, ones), "data is NULL");
  assert_refused(fdnnuq_likelihood_gaussian(&out, 2, ones, NULL), "sd is NULL");
  assert_refused(fdnnuq_likelihood_gaussian(NULL, 2, ones, ones), "out is NULL");
  assert_refused(fdnnuq_likelihood_lognormal(&out, 2, (double[]){1, 0}, ones, NULL), "data[1]");
  assert_refused(fdnnuq_likelihood_student(&out, 2, ones, ones, 0, NULL), "degrees");
  assert_refused(fdnnuq_likelihood_poisson(&out, 2, (double[]){1, 2.5}, NULL), "counts[1]");
  assert_refused(fdnnuq_likelihood_correlated(&out, 2, ones, (double[]){1, 1, 1, 1}, NULL),
                 "positive definite");
  assert_refused(fdnnuq_likelihood_correlated(&out, 2, ones, (double[]){1, 0, 0, -1}, NULL),
                 "[1][1]");
  assert_refused(fdnnuq_likelihood_create(&out, NULL, NULL, NULL), "NULL");
  assert_status(fdnnuq_likelihood_normal(&out, 2, ones, ones, "nois=s"), FDNNUQ_ERROR_OPTION,
                "noise");
}

static void bad_noise_parameters_are_refused(void **state) {
  static const struct {
    const char *options, *cause;
  } bad[] = {
      {"noise=s", "'s' is not in the prior"}, {"noise=k", "lower=0"}, {NULL, "no noise parameter"}};
  fdnnuq_problem *problem;
  for (size_t i = 0; i < COUNT(bad); i++) {
    FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
    assert_ok(fdnnuq_likelihood_normal(&likelihood, N, y, NULL, bad[i].options));
    assert_refused(pose(&problem, N, likelihood), bad[i].cause);
  }
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_OWNED fdnnuq_problem *earlier = NULL;
  assert_ok(make(&likelihood, NORMAL, data));
  assert_ok(pose(&earlier, N, likelihood));
  assert_refused(fdnnuq_likelihood_set_noise(likelihood, "s[0]", 2, (size_t[]){0, N}),
                 "outputs[1]");
  assert_ok(fdnnuq_likelihood_set_noise(likelihood, "s[0]", 0, NULL));
  assert_refused(fdnnuq_likelihood_set_noise(likelihood, "s[1]", 1, (size_t[]){2}), "already");
  assert_near(logp_at(earlier, x, y), textbook(NORMAL, false), 1e-12);
}

TEST_MAIN(TEST(densities_and_gradients_match_closed_forms),
          TEST(simulated_scores_have_the_claimed_information),
          TEST(poisson_draws_have_the_right_frequencies),
          TEST(long_gaussian_sums_match_a_plain_loop),
          TEST(impossible_outputs_give_an_infinite_misfit),
          TEST(a_callback_can_reject_stop_and_give_a_gradient), TEST(bad_data_are_refused),
          TEST(bad_noise_parameters_are_refused))
