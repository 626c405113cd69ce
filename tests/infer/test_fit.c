/* The check of the fit, for every method and likelihood, and counts of 0 under rounding. */
#include "toy.h"

enum { N = 100 };
typedef enum { NORMAL, CORRELATED, LOGNORMAL, STUDENT, POISSON, BOUNDED_NOISE, KINDS } kind;

static const char *const methods[] = {"exact", "full", "surrogate"};
static const double noise = 0.01, counts_at_first = 1e4;

static double time_of(int i) {
  return 10.0 * i / (N - 1);
}

static int32_t fall(void *user, const double *x, double *y) {
  for (int i = 0; i < N; i++)
    y[i] = (user ? counts_at_first : 1) * exp(-x[0] * time_of(i));
  return 0;
}

static fdnnuq_likelihood *likelihood_of(kind of, const double *data) {
  static double spread[N * N];
  fdnnuq_likelihood *out;
  for (int i = 0; i < N * N; i++)
    spread[i] = of == CORRELATED ? noise * noise * pow(0.5, abs(i / N - i % N)) : noise;
  assert_ok(of == CORRELATED      ? fdnnuq_likelihood_correlated(&out, N, data, spread, NULL)
            : of == LOGNORMAL     ? fdnnuq_likelihood_lognormal(&out, N, data, spread, NULL)
            : of == STUDENT       ? fdnnuq_likelihood_student(&out, N, data, spread, 2, NULL)
            : of == POISSON       ? fdnnuq_likelihood_poisson(&out, N, data, NULL)
            : of == BOUNDED_NOISE ? fdnnuq_likelihood_normal(&out, N, data, NULL, "noise=p1")
                                  : fdnnuq_likelihood_gaussian(&out, N, data, spread));
  return out;
}

static fdnnuq_problem *problem_of(kind of, const double *data) {
  toy t = {fall, NULL, of == POISSON ? "counts" : NULL, {{"uniform", 0, 2}}, N};
  t.likelihood = likelihood_of(of, data);
  if (of == BOUNDED_NOISE)
    t.priors[1] = (toy_prior){"lognormal", log(noise), 0.1, "to_model=false"};
  return toy_problem(&t);
}

static void make_wavy(kind of, double *data) {
  for (int i = 0; i < N; i++) {
    double smooth = exp(-time_of(i) / 2);
    double wave = 0.14 * sin(2 * time_of(i));
    data[i] = of == POISSON     ? round(counts_at_first * smooth * (1 + 4 * wave))
              : of == LOGNORMAL ? smooth * exp(wave)
                                : smooth + wave;
  }
}

static double least_chi_square(const double *data) {
  double least = INFINITY;
  for (int step = 0; step < 20000; step++) {
    double y[N];
    double sum = 0;
    fall(NULL, &(double){1e-4 * step}, y);
    for (int i = 0; i < N; i++)
      sum += pow((y[i] - data[i]) / noise, 2);
    least = fmin(least, sum);
  }
  return least;
}

static void case_25_impossible_data_are_unreliable(void **state) {
  double data[N];
  make_wavy(NORMAL, data);
  fdnnuq_problem *problem = problem_of(NORMAL, data);
  for (size_t m = 0; m < COUNT(methods); m++) {
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "method=%s", methods[m]);
    assert_int_equal(flags_of(posterior) & FDNNUQ_VERDICT_FAULTS, FDNNUQ_VERDICT_MISFIT);
    assert_near(stat_of(posterior, "chi_square"), least_chi_square(data), 0.1);
    assert_says(posterior, "Worst: output 23 (-14.");
    assert_says(posterior, "correlated (0.97 at lag 1)");
    fdnnuq_release(posterior);
    posterior = infer_as(FDNNUQ_OK, problem, "method=%s allow_misfit=true", methods[m]);
    assert_says(posterior, "does not fit");
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static void every_likelihood_finds_them(void **state) {
  for (kind of = 0; of < KINDS; of++) {
    double data[N];
    make_wavy(of, data);
    fdnnuq_problem *problem = problem_of(of, data);
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "seed=%d", of);
    assert_true(flags_of(posterior) & FDNNUQ_VERDICT_MISFIT);
    assert_says(posterior, "correlated");
    fdnnuq_release(posterior);
    fdnnuq_laplace *laplace;
    assert_status(fdnnuq_laplace_create(&laplace, problem, NULL), FDNNUQ_UNRELIABLE, "not fit");
    fdnnuq_release(laplace);
    assert_ok(fdnnuq_laplace_create(&laplace, problem, "allow_misfit=true"));
    fdnnuq_release(laplace);
    fdnnuq_release(problem);
  }
}

/* The chi-square has a mean of about N - 1 and a variance of 2 N. A remark that has a chance of
 * about 1 in 400 is made more than twice in 60 runs once in 2,000 times. */
static void data_from_the_model_raise_no_alarm(void **state) {
  enum { SETS = 60 };
  for (kind of = 0; of < KINDS; of++) {
    double data[N];
    double y[N];
    double x[] = {0.5, noise};
    make_wavy(of, data);
    fall(of == POISSON ? "counts" : NULL, x, y);
    fdnnuq_problem *simulator = problem_of(of, data);
    double mean = 0;
    size_t remarks = 0;
    for (int set = 0; set < SETS; set++) {
      assert_ok(fdnnuq_problem_simulate(simulator, x, y, set, 1, data));
      fdnnuq_problem *problem = problem_of(of, data);
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "method=full draws=4");
      const char *verdict;
      assert_ok(fdnnuq_posterior_verdict(posterior, NULL, &verdict));
      assert_false(flags_of(posterior) & FDNNUQ_VERDICT_MISFIT);
      remarks += strstr(verdict, "poorly") || strstr(verdict, "correlated");
      mean += stat_of(posterior, "chi_square") / SETS;
      fdnnuq_release(posterior);
      fdnnuq_release(problem);
    }
    assert_near(mean, N - 1, 4 * sqrt(2.0 * N / SETS));
    assert_in_range(remarks, 0, 2);
    fdnnuq_release(simulator);
  }
}

static void student_forgives_outliers_and_free_noise_covers_a_misfit(void **state) {
  double data[N];
  fall(NULL, &(double){0.5}, data);
  data[7] = data[60] = 1e4;
  fdnnuq_problem *problem = problem_of(STUDENT, data);
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "seed=1");
  assert_says(posterior, "output 7 (+7.1 sd)"); /* the tail beyond 1e6 is 5e-13 */
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
  make_wavy(NORMAL, data);
  problem = toy_problem(
      &(toy){fall, .priors = {{"uniform", 0, 2}, {"loguniform", 1e-3, 1, "to_model=false"}}, N,
             .likelihood = likelihood_of(BOUNDED_NOISE, data)});
  posterior = infer_as(FDNNUQ_OK, problem, "seed=1");
  assert_near(stat_of(posterior, "chi_square"), N, 3);
  assert_says(posterior, "The residuals are correlated");
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static int32_t near_one(void *user, const double *x, const double *y, double *logp) {
  *logp = -pow(y[0] - 1, 2);
  return 0;
}

static void a_callback_is_said_to_be_unchecked(void **state) {
  toy t = {toy_identity, NULL, NULL, {{"normal", 0, 1}}, 1};
  assert_ok(fdnnuq_likelihood_create(&t.likelihood, near_one, NULL, NULL));
  fdnnuq_problem *problem = toy_problem(&t);
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "seed=1");
  assert_says(posterior, "The fit was not checked: a callback");
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static int32_t replay_data(void *user, const double *x, double *y) {
  memcpy(y, user, N * sizeof *y);
  y[0] += x[0] - 0.5;
  return 0;
}

static void a_surrogate_cannot_vouch_for_the_fit(void **state) {
  double data[N];
  make_wavy(NORMAL, data);
  fdnnuq_problem *problem = problem_of(NORMAL, data);
  fdnnuq_model *flatterer;
  assert_ok(fdnnuq_model_create(&flatterer, 1, N, replay_data, data, NULL));
  assert_ok(fdnnuq_problem_set_surrogate(problem, flatterer));
  fdnnuq_posterior *posterior =
      infer_as(FDNNUQ_UNRELIABLE, problem, "method=surrogate refine=false");
  assert_near(stat_of(posterior, "chi_square"), least_chi_square(data), 0.1);
  fdnnuq_release(posterior);
  fdnnuq_model *model;
  const fdnnuq_prior *prior;
  fdnnuq_model *trained;
  assert_ok(fdnnuq_problem_parts(problem, &model, &prior));
  assert_ok(fdnnuq_surrogate_train(&trained, model, (fdnnuq_prior *)prior, "snapshots=200"));
  for (int fits = 0; fits < 2; fits++) {
    fdnnuq_problem *stored;
    fdnnuq_likelihood *likelihood = likelihood_of(NORMAL, data);
    assert_ok(fdnnuq_problem_create(&stored, trained, (fdnnuq_prior *)prior, likelihood));
    posterior = infer_as(fits ? FDNNUQ_OK : FDNNUQ_UNRELIABLE, stored, "seed=1");
    assert_says(posterior, fits ? "The fit was not checked" : "Even the surrogate's error");
    assert_status(fdnnuq_posterior_stat(posterior, "chi_square", &(double){0}),
                  FDNNUQ_ERROR_ARGUMENT, "chi_square");
    fall(NULL, &(double){0.5}, data);
    fdnnuq_release(posterior);
    fdnnuq_release(stored);
    fdnnuq_release(likelihood);
  }
  fdnnuq_release(trained);
  fdnnuq_release(flatterer);
  fdnnuq_release(problem);
}

static int32_t square_and_sign(void *user, const double *x, double *y) {
  y[0] = x[0] * x[0];
  y[1] = user ? -x[0] : x[0];
  return 0;
}

/* The coarse model leads to a local minimum near -2. At 2 the precision is about 1,700. */
static void a_coarse_model_that_misleads_is_overruled(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){square_and_sign, NULL, NULL, {{"normal", 2, 3}}, 2, {4, 2}, {0.1, 0.1}});
  fdnnuq_model *coarse;
  assert_ok(fdnnuq_model_create(&coarse, 1, 2, square_and_sign, "mirrored", NULL));
  assert_ok(fdnnuq_problem_set_coarse_model(problem, coarse));
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "seed=1");
  assert_moments(posterior, 0, 2, 1 / sqrt(1700));
  fdnnuq_release(posterior);
  fdnnuq_release(coarse);
  fdnnuq_release(problem);
}

static void a_calibration_says_that_it_does_not_fit(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"uniform", 1, 100}}, 1, {150}, {2}});
  fdnnuq_calibration *fit;
  const char *summary;
  assert_ok(fdnnuq_calibrate(&fit, problem, NULL));
  assert_ok(fdnnuq_calibration_summary(fit, &summary));
  assert_non_null(strstr(summary, "The model does not fit: chi-square 625 for 1 datum"));
  fdnnuq_release(fit);
  fdnnuq_release(problem);
}

enum { COUNTS = 45, STEPS = 80 };

static void seir_rates(double beta, const double *u, double *rate) {
  double infections = beta * u[0] * u[2] / 1e4;
  rate[0] = -infections;
  rate[1] = infections - 0.7 * u[1];
  rate[2] = 0.7 * u[1] - 0.3 * u[2];
}

/* By the midpoint rule. `user` is the size of an absolute error, as an adaptive solver has. */
static int32_t seir(void *user, const double *x, double *y) {
  double u[3] = {9999, 0, 1};
  for (int i = 0; i < COUNTS; i++) {
    for (int step = 0; step < 2 * STEPS; step += 2) {
      double rate[3];
      double half[3];
      seir_rates(x[0], u, rate);
      for (int k = 0; k < 3; k++)
        half[k] = u[k] + 2.0 / STEPS * rate[k];
      seir_rates(x[0], half, rate);
      for (int k = 0; k < 3; k++)
        u[k] += 4.0 / STEPS * rate[k];
    }
    y[i] = u[2] + *(double *)user * sin(1e3 * x[0] + i);
  }
  return 0;
}

static fdnnuq_problem *seir_problem(double *error, const double *counts) {
  toy t = {seir, NULL, error, {{"uniform", 0.5, 6}}, COUNTS};
  assert_ok(fdnnuq_likelihood_poisson(&t.likelihood, COUNTS, counts, NULL));
  return toy_problem(&t);
}

static void case_35_rounding_leaves_a_count_of_0_possible(void **state) {
  double counts[COUNTS] = {0};
  double y[COUNTS];
  double error = 0;
  seir(&error, &(double){3}, y);
  fdnnuq_problem *problem = seir_problem(&error, counts);
  assert_ok(fdnnuq_problem_simulate(problem, &(double){3}, y, 1, 1, counts));
  fdnnuq_release(problem);
  double moments[3] = {0};
  for (int step = -400; step <= 400; step++) {
    double beta = 3 + 5e-4 * step;
    double log_density = 0;
    seir(&error, &beta, y);
    for (int i = 0; i < COUNTS; i++)
      log_density += counts[i] * log(y[i]) - y[i] - lgamma(counts[i] + 1);
    for (int k = 0; k < 3; k++)
      moments[k] += pow(beta, k) * exp(log_density);
  }
  double mean = moments[1] / moments[0];
  problem = seir_problem(&error, counts);
  for (int digits = 13; digits >= 3; digits -= 5)
    for (size_t m = 0; m < COUNT(methods); m++) {
      error = pow(10, -digits);
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "method=%s", methods[m]);
      assert_moments(posterior, 0, mean, sqrt(moments[2] / moments[0] - mean * mean));
      assert_says(posterior, "The model fits: ");
      fdnnuq_release(posterior);
    }
  double logp;
  y[COUNTS - 1] = -1e-13;
  assert_ok(fdnnuq_problem_simulate(problem, &mean, y, 1, 1, counts));
  y[COUNTS - 1] = -1;
  assert_ok(fdnnuq_problem_log_likelihood(problem, &mean, y, &logp, NULL, NULL));
  assert_true(counts[COUNTS - 1] == 0 && logp == -INFINITY);
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(case_25_impossible_data_are_unreliable), TEST(every_likelihood_finds_them),
          TEST(data_from_the_model_raise_no_alarm),
          TEST(student_forgives_outliers_and_free_noise_covers_a_misfit),
          TEST(a_callback_is_said_to_be_unchecked), TEST(a_surrogate_cannot_vouch_for_the_fit),
          TEST(a_coarse_model_that_misleads_is_overruled),
          TEST(a_calibration_says_that_it_does_not_fit),
          TEST(case_35_rounding_leaves_a_count_of_0_possible))
