/* Likelihoods, evidence, predictive draws and the Laplace approximation on conjugate problems. */
#include "toy.h"

static int32_t repeat(void *user, const double *x, double *y) {
  y[0] = y[1] = y[2] = y[3] = x[0];
  return 0;
}

static void verify(const toy *t, size_t j, double mean, double sd, double log_evidence) {
  static const char *const methods[] = {"exact", "full", "surrogate"};
  fdnnuq_problem *problem = toy_problem(t);
  for (size_t m = 0; m < COUNT(methods); m++) {
    fdnnuq_posterior *posterior =
        infer_as(FDNNUQ_OK, problem, "method=%s evidence=true target_ess=2000", methods[m]);
    assert_moments(posterior, j, mean, sd);
    assert_true(stat_of(posterior, "log_evidence_error") < 0.03);
    assert_near(stat_of(posterior, "log_evidence"), log_evidence,
                4.5 * stat_of(posterior, "log_evidence_error"));
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

/* For observations d = x + error with precision P, and x ~ N(0, 1): given 1'P1, 1'Pd, d'Pd and the
 * log of the density's other factors. */
static void verify_normal(toy *t, double ones, double cross, double squares, double constant) {
  double precision = 1 + ones;
  verify(t, 0, cross / precision, 1 / sqrt(precision),
         constant - (squares - cross * cross / precision + log(precision)) / 2);
}

static void gaussian_errors_with_one_missing(void **state) {
  toy t = {repeat, NULL, NULL, {{"normal", 0, 1}}, 4};
  assert_ok(fdnnuq_likelihood_normal(&t.likelihood, 4, (double[]){1, NAN, 2, 0},
                                     (double[]){1, 1, 1, 1}, "allow_missing=true"));
  verify_normal(&t, 3, 3, 5, -1.5 * log(2 * M_PI));
}

/* The covariance I + 11' has inverse I - 11'/5 and determinant 5. */
static void correlated_errors(void **state) {
  double covariance[16];
  for (int i = 0; i < 16; i++)
    covariance[i] = 1 + (i % 5 == 0);
  toy t = {repeat, NULL, NULL, {{"normal", 0, 1}}, 4};
  assert_ok(
      fdnnuq_likelihood_correlated(&t.likelihood, 4, (double[]){1, 3, 2, 0}, covariance, NULL));
  verify_normal(&t, 0.8, 1.2, 14 - 7.2, -2 * log(2 * M_PI) - log(5) / 2);
}

static int32_t repeat_exp(void *user, const double *x, double *y) {
  return repeat(user, &(double){exp(x[0])}, y);
}

static void lognormal_errors(void **state) {
  toy t = {repeat_exp, NULL, NULL, {{"normal", 0, 1}}, 4};
  assert_ok(fdnnuq_likelihood_lognormal(&t.likelihood, 4, (double[]){M_E, M_E * M_E, 1, M_E},
                                        (double[]){1, 1, 1, 1}, NULL));
  verify_normal(&t, 4, 4, 6, -2 * log(2 * M_PI) - 4);
}

static int32_t own_gaussian(void *user, const double *x, const double *y, double *logp) {
  *logp = -(pow(y[0] - 1, 2) + pow(y[1] - 2, 2)) / 2;
  return 0;
}

static void a_callback_likelihood(void **state) {
  toy t = {repeat, NULL, NULL, {{"normal", 0, 1}}, 4};
  assert_ok(fdnnuq_likelihood_create(&t.likelihood, own_gaussian, NULL, NULL));
  verify_normal(&t, 2, 3, 5, 0);
}

/* A gamma(2, 1) prior and counts that sum to 6 give gamma(8, 5). */
static void poisson_counts(void **state) {
  toy t = {repeat, NULL, NULL, {{"gamma", 2, 1}}, 4};
  assert_ok(fdnnuq_likelihood_poisson(&t.likelihood, 4, (double[]){0, 1, 2, 3}, NULL));
  verify(&t, 0, 1.6, sqrt(8) / 5, lgamma(8) - 8 * log(5) - log(12));
}

/* Under a flat prior, one datum with Student's error gives the same distribution back. */
static void student_errors(void **state) {
  toy t = {toy_identity, NULL, NULL, {{"uniform", -100, 100}}, 1};
  assert_ok(fdnnuq_likelihood_student(&t.likelihood, 1, &(double){2}, &(double){0.5}, 9, NULL));
  verify(&t, 0, 2, 0.5 * sqrt(9.0 / 7), -log(200));
}

static int32_t repeat_eight(void *user, const double *x, double *y) {
  return repeat(user, x, y) + repeat(user, x, y + 4);
}

/* Flat in the mean and in log sd: the mean is Student's, with 7 degrees of freedom. */
static void an_unknown_noise_level(void **state) {
  toy t = {repeat_eight,
           NULL,
           NULL,
           {{"uniform", -50, 50}, {"loguniform", 1e-3, 1e3, "to_model=false"}},
           8};
  assert_ok(fdnnuq_likelihood_normal(&t.likelihood, 8, (double[]){1, 3, 1, 3, 1, 3, 1, 3}, NULL,
                                     "noise=p1"));
  verify(&t, 0, 2, sqrt(1.0 / 5),
         lgamma(3.5) - 3.5 * log(8 * M_PI) - log(2 * sqrt(8) * 100 * log(1e6)));
}

static void the_evidence_needs_no_search(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 3, 1}}, 1, {5}, {1}});
  assert_ok(fdnnuq_problem_set_starts(problem, 1, &(double){4}));
  fdnnuq_posterior *posterior =
      infer_as(FDNNUQ_OK, problem, "method=full reference=prior evidence=true");
  assert_true(stat_of(posterior, "solves_search") == 0 &&
              stat_of(posterior, "log_evidence_error") < 0.03);
  assert_near(stat_of(posterior, "log_evidence"), -1 - log(4 * M_PI) / 2,
              4.5 * stat_of(posterior, "log_evidence_error"));
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static void predictive_draws_add_the_noise(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 3, 1}}, 1, {5}, {1}});
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "target_ess=4000");
  const double *values;
  size_t kept;
  fdnnuq_posterior *predictive;
  assert_ok(fdnnuq_posterior_predictive(posterior, &values, &kept, NULL, NULL));
  assert_ok(fdnnuq_posterior_from_draws(&predictive, 4, kept, 1, values, NULL, NULL));
  assert_moments(predictive, 0, 4, sqrt(1.5));
  fdnnuq_release(predictive);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static int32_t add(void *user, const double *x, double *y) {
  y[0] = x[0] + x[1];
  return 0;
}

static int32_t add_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = jt_v[1] = v[0];
  return 0;
}

static double laplace_stat(const fdnnuq_laplace *laplace, const char *key) {
  double value;
  assert_ok(fdnnuq_laplace_stat(laplace, key, &value));
  return value;
}

static void laplace_is_exact_for_a_linear_model(void **state) {
  for (int adjoint = 0; adjoint < 2; adjoint++) {
    fdnnuq_problem *problem = toy_problem(&(toy){add,
                                                 adjoint ? add_adjoint : NULL,
                                                 NULL,
                                                 {{"normal", 3, 1}, {"normal", -5, 2}},
                                                 1,
                                                 {1},
                                                 {1}});
    fdnnuq_laplace *laplace;
    const double *mode;
    double centre[2];
    double sd[2];
    double covariance[4];
    assert_ok(fdnnuq_laplace_create(&laplace, problem, NULL));
    fdnnuq_release(problem);
    assert_ok(fdnnuq_laplace_mode(laplace, &mode, NULL, NULL, NULL));
    assert_ok(fdnnuq_laplace_moments(laplace, centre, sd, covariance));
    assert_near(mode[0], 3.5, 1e-6);
    assert_near(centre[1], -3, 1e-6);
    assert_near(sd[1], sqrt(4 - 16.0 / 6), 1e-6);
    assert_near(covariance[1], -4.0 / 6, 1e-6);
    assert_near(laplace_stat(laplace, "log_evidence"), -0.75 - log(12 * M_PI) / 2, 1e-6);
    assert_true(laplace_stat(laplace, "informed") == 1 &&
                (laplace_stat(laplace, "adjoints") > 0) == adjoint);
    static double draws[2 * 4000];
    fdnnuq_posterior *sample;
    assert_ok(fdnnuq_laplace_draw(laplace, 4000, 1, draws));
    assert_ok(fdnnuq_posterior_from_draws(&sample, 4, 1000, 2, draws, NULL, NULL));
    assert_moments(sample, 1, -3, sd[1]);
    assert_status(fdnnuq_laplace_stat(laplace, "ess", sd), FDNNUQ_ERROR_ARGUMENT, "'ess'");
    fdnnuq_release(sample);
    fdnnuq_release(laplace);
  }
}

static void the_mode_is_that_of_the_density_in_the_users_units(void **state) {
  toy counts = {repeat, NULL, NULL, {{"gamma", 2, 1}}, 4};
  assert_ok(fdnnuq_likelihood_poisson(&counts.likelihood, 4, (double[]){0, 1, 2, 3}, NULL));
  const toy cases[] = {counts,
                       {repeat_exp, NULL, NULL, {{"uniform", 0, 9}}, 4, {1, 2, 3, 2}, {2, 2, 2, 2}},
                       {toy_identity, NULL, NULL, {{"uniform", 0, 1}}, 1, {1.5}, {0.2}}};
  const double modes[] = {7.0 / 5, M_LN2, 1};
  for (size_t k = 0; k < COUNT(cases); k++) {
    fdnnuq_problem *problem = toy_problem(&cases[k]);
    fdnnuq_laplace *laplace;
    const double *mode;
    assert_ok(fdnnuq_laplace_create(&laplace, problem, NULL));
    assert_ok(fdnnuq_laplace_mode(laplace, &mode, NULL, NULL, NULL));
    assert_near(mode[0], modes[k], 1e-4);
    fdnnuq_release(laplace);
    fdnnuq_release(problem);
  }
}

static void laplace_says_when_one_mode_is_not_all(void **state) {
  fdnnuq_problem *problem;
  fdnnuq_laplace *laplace;
  assert_ok(zoo_build(zoo_find("two_modes"), false, &problem));
  assert_status(fdnnuq_laplace_create(&laplace, problem, NULL), FDNNUQ_UNRELIABLE, "2 modes");
  fdnnuq_release(laplace);
  assert_status(fdnnuq_laplace_create(&laplace, problem, "max_solves=8"), FDNNUQ_UNRELIABLE,
                "max_solves");
  fdnnuq_release(laplace);
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(gaussian_errors_with_one_missing), TEST(correlated_errors), TEST(lognormal_errors),
          TEST(a_callback_likelihood), TEST(poisson_counts), TEST(student_errors),
          TEST(an_unknown_noise_level), TEST(the_evidence_needs_no_search),
          TEST(predictive_draws_add_the_noise), TEST(laplace_is_exact_for_a_linear_model),
          TEST(the_mode_is_that_of_the_density_in_the_users_units),
          TEST(laplace_says_when_one_mode_is_not_all))
