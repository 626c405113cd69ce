#include "curves.h"

static const marginal wide[] = {{"normal", 0, 10}, {"uniform", -5, 5}};

static void a_line_fits_whatever_the_weights_and_the_prior(void **state) {
  const marginal far_off[] = {{"normal", 300, 0.1}, {"lognormal", 9, 1}};
  const double sds[] = {0.2, 1e9, 1e-9};
  line_fit exact = fit_line();
  for (size_t k = 0; k < 2 * COUNT(sds); k++) {
    double sd = sds[k / 2];
    fdnnuq_calibration *fit =
        calibrated(make_problem(line, NULL, 2, k % 2 ? far_off : wide, line_data, sd), NULL);
    assert_near(best_of(fit)[0], exact.a, 1e-4);
    assert_near(best_of(fit)[1], exact.b, 1e-5);
    double chi_square = exact.squares / (sd * sd);
    assert_near(stat_of(fit, "chi_square") / chi_square, 1, 1e-7);
    assert_near(stat_of(fit, "misfit") / (chi_square / 2 + POINTS * log(sd * sqrt(2 * M_PI))), 1,
                1e-6);
    assert_int_equal(stat_of(fit, "agreeing"), 5);
    fdnnuq_release(fit);
  }
}

static int32_t fenced_line(void *user, const double *x, double *y) {
  return x[1] > 0.3 ? -1 : line(user, x, y);
}

static void a_bound_is_reached_and_never_crossed(void **state) {
  const char *families[] = {"uniform", "loguniform"};
  for (size_t k = 0; k < COUNT(families); k++) {
    const marginal bounds[] = {wide[0], {families[k], 0.01, 0.3}};
    fdnnuq_calibration *fit =
        calibrated(make_problem(fenced_line, NULL, 2, bounds, line_data, 0.2), NULL);
    line_fit exact = fit_line();
    assert_true(best_of(fit)[1] == 0.3);
    assert_near(best_of(fit)[0], exact.a + (exact.b - 0.3) * 5.5, 2e-4);
    const char *text;
    assert_ok(fdnnuq_calibration_summary(fit, &text));
    assert_non_null(strstr(text, "0.3  at its upper bound"));
    fdnnuq_release(fit);
  }
}

/* Two decays, rounded to *digits significant figures unless that is NULL. */
static int32_t decays(void *digits, const double *x, double *y) {
  for (size_t t = 0; t < POINTS; t++) {
    y[t] = x[0] * exp(-x[1] * t) + x[2] * exp(-x[3] * t);
    char text[40];
    if (digits && snprintf(text, sizeof text, "%.*g", *(int *)digits, y[t]) > 0)
      y[t] = strtod(text, NULL);
  }
  return 0;
}

static const marginal decay_bounds[] = {
    {"loguniform", 1e-3, 1e3}, {"loguniform", 1e-3, 0.5}, {"uniform", 0, 50}, {"uniform", 0.5, 5}};
static const double decay_truth[] = {2, 0.1, 7, 0.9};

static void exact_data_give_back_the_truth_also_from_a_solver_that_rounds(void **state) {
  double data[POINTS];
  decays(NULL, decay_truth, data);
  for (int seed = 0; seed < 20; seed++) {
    int digits = 6;
    char options[20];
    snprintf(options, sizeof options, "seed=%d", seed);
    fdnnuq_problem *problem =
        make_problem(decays, seed % 2 ? &digits : NULL, 4, decay_bounds, data, 1);
    fdnnuq_calibration *fit;
    fdnnuq_status status = fdnnuq_calibrate(&fit, problem, options);
    assert_true(status == FDNNUQ_OK || (seed % 2 && status == FDNNUQ_UNRELIABLE));
    for (size_t i = 0; i < 4; i++)
      assert_near(best_of(fit)[i] / decay_truth[i], 1, seed % 2 ? 1e-4 : 1e-7);
    fdnnuq_release(fit);
    fdnnuq_release(problem);
  }
}

static int32_t wave(void *user, const double *x, double *y) {
  for (size_t t = 0; t < POINTS; t++)
    y[t] = sin(x[0] * t);
  return x[0] > 2.8;
}

static void more_starts_escape_a_local_minimum(void **state) {
  double data[POINTS];
  wave(NULL, (double[]){2.3}, data);
  fdnnuq_problem *problem = make_problem(wave, NULL, 1, &(marginal){"uniform", 0, 3}, data, 0.1);
  assert_ok(fdnnuq_problem_set_starts(problem, 1, (double[]){0.5}));
  fdnnuq_calibration *alone = calibrated(fdnnuq_retain(problem), "starts=1");
  fdnnuq_calibration *several = calibrated(fdnnuq_retain(problem), NULL);
  fdnnuq_calibration *threaded = calibrated(problem, "workers=3");
  assert_true(best_of(alone)[0] < 1);
  assert_near(best_of(several)[0], 2.3, 1e-8);
  assert_true(best_of(several)[0] == best_of(threaded)[0]);
  assert_true(stat_of(several, "failed_solves") > 0);
  const double *ends;
  const double *misfits;
  size_t count;
  assert_ok(fdnnuq_calibration_descents(several, &ends, &misfits, &count));
  assert_true(count == 5 && ends[0] == best_of(alone)[0] && misfits[0] == stat_of(alone, "misfit"));
  fdnnuq_release(alone);
  fdnnuq_release(several);
  fdnnuq_release(threaded);
}

static int32_t ramp(void *user, const double *x, double *y) {
  return line(user, (double[]){x[0], x[0]}, y);
}

static void other_likelihoods_are_maximised(void **state) {
  const double counts[POINTS] = {0, 3, 1, 7, 4, 9, 12, 8, 20, 11, 15, 27};
  fdnnuq_likelihood *likelihood;
  assert_ok(fdnnuq_likelihood_poisson(&likelihood, POINTS, counts, NULL));
  fdnnuq_calibration *fit =
      calibrated(join(ramp, NULL, make_prior(1, &(marginal){"uniform", 0, 9}), likelihood), NULL);
  assert_near(best_of(fit)[0], 117.0 / 78, 1e-4);
  fdnnuq_release(fit);

  fdnnuq_prior *prior = make_prior(2, wide);
  assert_ok(fdnnuq_prior_add(prior, "sd", "lognormal", 0, 1, "to_model=false"));
  assert_ok(fdnnuq_likelihood_normal(&likelihood, POINTS, line_data, NULL, "noise=sd"));
  fit = calibrated(join(line, NULL, prior, likelihood), NULL);
  assert_near(best_of(fit)[1], fit_line().b, 1e-4);
  assert_near(best_of(fit)[2], sqrt(fit_line().squares / POINTS), 1e-4);
  fdnnuq_release(fit);
}

static int32_t broken(void *user, const double *x, double *y) {
  fdnnuq_callback_explain("no licence");
  return 1;
}

static int32_t cliff(void *user, const double *x, double *y) {
  return x[1] > 0.3 ? 1 : line(user, x, y);
}

static void what_did_not_finish_says_so(void **state) {
  double data[POINTS];
  decays(NULL, decay_truth, data);
  fdnnuq_problem *problem = make_problem(decays, NULL, 4, decay_bounds, data, 1);
  const char *cases[][2] = {{"max_iterations=2", "max_iterations"},
                            {"max_solves=25", "max_solves"}};
  fdnnuq_calibration *fit;
  for (size_t k = 0; k < COUNT(cases); k++) {
    assert_status(fdnnuq_calibrate(&fit, problem, cases[k][0]), FDNNUQ_UNRELIABLE, cases[k][1]);
    const double *y;
    assert_ok(fdnnuq_calibration_best(fit, NULL, NULL, &y, NULL));
    decays(NULL, best_of(fit), data);
    assert_memory_equal(y, data, sizeof data);
    assert_status(fdnnuq_calibration_stat(fit, "cost", data), FDNNUQ_ERROR_ARGUMENT, "chi_square");
    fdnnuq_release(fit);
  }
  fdnnuq_release(problem);
  problem = make_problem(cliff, NULL, 2, wide, line_data, 1);
  assert_status(fdnnuq_calibrate(&fit, problem, NULL), FDNNUQ_UNRELIABLE, "fails close by");
  fdnnuq_release(fit);
  fdnnuq_release(problem);
  problem = make_problem(broken, NULL, 2, wide, line_data, 1);
  assert_status(fdnnuq_calibrate(&fit, problem, NULL), FDNNUQ_ERROR_SOLVER, "no licence");
  assert_null(fit);
  fdnnuq_release(problem);
}

static int32_t counted_decays(void *calls, const double *x, double *y) {
  ++*(size_t *)calls;
  return decays(NULL, x, y);
}

static void a_journal_resumes_a_calibration(void **state) {
  size_t calls = 0;
  fdnnuq_problem *problem = make_problem(counted_decays, &calls, 4, decay_bounds, line_data, 1);
  char options[600];
  snprintf(options, sizeof options, "journal='%s'", scratch_path("fit.journal"));
  fdnnuq_calibration *first = calibrated(fdnnuq_retain(problem), options);
  assert_true(calls > 50 && calls <= stat_of(first, "solves"));
  calls = 0;
  fdnnuq_calibration *again = calibrated(problem, options);
  assert_true(calls <= 10);
  assert_memory_equal(best_of(first), best_of(again), 4 * sizeof(double));
  fdnnuq_release(first);
  fdnnuq_release(again);
}

static int32_t relax(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * u[0];
  return 0;
}

static int32_t take_order(void *user, double t, const double *p, double *orders) {
  orders[0] = p[1];
  return 0;
}

/* D^0.5 u = -k u has the solution exp(k^2 t) erfc(k sqrt t). */
static void a_fractional_order_is_recovered(void **state) {
  double times[POINTS];
  double data[POINTS];
  double sds[POINTS];
  for (size_t t = 0; t < POINTS; t++) {
    times[t] = 0.5 * (t + 1);
    data[t] = exp(0.64 * times[t]) * erfc(0.8 * sqrt(times[t]));
    sds[t] = 0.01;
  }
  fdnnuq_system *system;
  fdnnuq_model *model;
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_system_create(&system, 1, relax, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "a", 0, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "b", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, (double[]){1}, NULL));
  assert_ok(fdnnuq_system_set_orders(system, NULL, take_order));
  assert_ok(fdnnuq_system_observe(system, 0, POINTS, times));
  assert_ok(fdnnuq_fractional_model_create(&model, system, "step=0.02 extrapolate=true"));
  fdnnuq_prior *prior = make_prior(2, (marginal[]){{"uniform", 0, 3}, {"uniform", 0.1, 1}});
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, POINTS, data, sds));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_calibration *fit = calibrated(problem, NULL);
  assert_near(best_of(fit)[0], 0.8, 1e-3);
  assert_near(best_of(fit)[1], 0.5, 1e-3);
  void *handles[] = {system, model, prior, likelihood, fit};
  for (size_t i = 0; i < COUNT(handles); i++)
    fdnnuq_release(handles[i]);
}

TEST_MAIN(TEST(a_line_fits_whatever_the_weights_and_the_prior),
          TEST(a_bound_is_reached_and_never_crossed),
          TEST(exact_data_give_back_the_truth_also_from_a_solver_that_rounds),
          TEST(more_starts_escape_a_local_minimum), TEST(other_likelihoods_are_maximised),
          TEST(a_journal_resumes_a_calibration), TEST(what_did_not_finish_says_so),
          TEST(a_fractional_order_is_recovered))
