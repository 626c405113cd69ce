#include "curves.h"

static const marginal wide[] = {
    {"normal", 0, 10}, {"uniform", 0, 5}, {"loguniform", 0.1, 10}, {"uniform", -1, 1}};

static size_t examine(fdnnuq_problem *problem, const double *x, const char *finding) {
  fdnnuq_identifiability *result;
  assert_ok(fdnnuq_identify(&result, problem, x, NULL));
  const char *text;
  size_t count;
  assert_ok(fdnnuq_identifiability_summary(result, &text));
  assert_ok(fdnnuq_identifiability_lost(result, NULL, &count, NULL));
  if (!strstr(text, finding))
    fail_msg("'%s' is not in: %s", finding, text);
  fdnnuq_release(result);
  return count;
}

static void a_line_has_the_textbook_errors(void **state) {
  fdnnuq_problem *problem = make_problem(line, NULL, 2, wide, line_data, 0.2);
  double spread = fit_line().spread;
  fdnnuq_identifiability *result;
  assert_ok(fdnnuq_identify(&result, problem, (double[]){0, 0}, "correlation=0.8"));
  const double *errors;
  const double *correlations;
  const double *spectrum;
  const char *text;
  assert_ok(fdnnuq_identifiability_errors(result, &errors, &correlations));
  assert_ok(fdnnuq_identifiability_spectrum(result, &spectrum));
  assert_ok(fdnnuq_identifiability_summary(result, &text));
  double r = 5.5 / sqrt(5.5 * 5.5 + spread / POINTS);
  assert_near(errors[0], 0.2 * sqrt(1.0 / POINTS + 5.5 * 5.5 / spread), 1e-9);
  assert_near(errors[1], 0.2 / sqrt(spread), 1e-9);
  assert_near(correlations[1], -r, 1e-9);
  assert_near(spectrum[1], sqrt((1 - r) / (1 + r)), 1e-9);
  assert_non_null(strstr(text, "a and b, -0.847"));
  fdnnuq_release(result);
  assert_status(fdnnuq_identify(&result, problem, (double[]){0, 6}, NULL), FDNNUQ_ERROR_ARGUMENT,
                "b is 6");
  fdnnuq_release(problem);
}

/* (a + d) exp(-b c t / 10), with a relative error of *noise that is not smooth. */
static int32_t tangled(void *noise, const double *x, double *y) {
  for (size_t t = 0; t < POINTS; t++) {
    double rough = sin(1e9 * (x[0] + 2 * x[1] + 3 * x[2] + 5 * x[3] + t));
    y[t] =
        (x[0] + x[3]) * exp(-x[1] * x[2] * t / 10) * (1 + (noise ? *(double *)noise * rough : 0));
  }
  return 0;
}

static void lost_directions_are_separated_and_named(void **state) {
  const double x[] = {3, 0.7, 2, 0.5};
  fdnnuq_problem *problem = make_problem(tangled, NULL, 4, wide, line_data, 0.2);
  assert_int_equal(examine(problem, x, "only the product b * c"), 2);
  assert_int_equal(examine(problem, x, "only the sum a + d"), 2);
  fdnnuq_release(problem);
  problem = make_problem(tangled, (double[]){1e-7}, 4, wide, line_data, 0.2);
  assert_int_equal(examine(problem, x, "no more accurate"), 2);
  fdnnuq_release(problem);
  problem = make_problem(line, NULL, 3, wide, line_data, 0.2);
  assert_int_equal(examine(problem, x, "c has no effect"), 1);
  fdnnuq_release(problem);
}

static void a_lines_profile_is_a_parabola(void **state) {
  fdnnuq_calibration *fit = calibrated(make_problem(line, NULL, 2, wide, line_data, 0.2), NULL);
  line_fit exact = fit_line();
  double sd = 0.2 / sqrt(exact.spread);
  const double values[] = {0.6, 0.4, 0.5, 0, 0.45};
  double rises[5];
  double points[5][2];
  assert_ok(fdnnuq_calibration_profile(fit, "b", 5, values, rises, points[0], NULL));
  for (size_t k = 0; k < 5; k++) {
    assert_near(rises[k], pow((values[k] - exact.b) / sd, 2) / 2, 1e-5);
    assert_near(points[k][0], exact.a - 5.5 * (values[k] - exact.b), 1e-3);
  }
  double lower;
  double upper;
  assert_ok(fdnnuq_calibration_interval(fit, "b", 0.95, &lower, &upper, NULL));
  assert_near(lower, exact.b - 1.959964 * sd, 1e-5);
  assert_near(upper, exact.b + 1.959964 * sd, 1e-5);
  assert_status(fdnnuq_calibration_interval(fit, "z", 0.95, &lower, &upper, NULL),
                FDNNUQ_ERROR_ARGUMENT, "'z'");
  assert_status(fdnnuq_calibration_profile(fit, "b", 1, (double[]){-1}, rises, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "bounds");
  fdnnuq_release(fit);
}

/* b c is known to some 2%, and c is at most 10: so b has a lower end, and no upper one. */
static void an_end_that_the_data_do_not_set_is_the_bound(void **state) {
  double data[POINTS];
  tangled(NULL, (double[]){3, 0.7, 2, 0.5}, data);
  fdnnuq_calibration *fit = calibrated(make_problem(tangled, NULL, 4, wide, data, 0.05), NULL);
  double lower;
  double upper;
  assert_ok(fdnnuq_calibration_interval(fit, "b", 0.95, &lower, &upper, NULL));
  assert_true(lower > 0.13 && lower < 0.14 && upper == 5);
  assert_ok(fdnnuq_calibration_interval(fit, "d", 0.95, &lower, &upper, NULL));
  assert_true(lower == -1 && upper == 1);
  double errors[4];
  assert_ok(fdnnuq_calibration_refit(fit, 20, NULL, errors, "noise=0.001"));
  assert_true(errors[1] > 0.02 && errors[2] > 0.02);
  fdnnuq_release(fit);
}

static void a_profile_that_finds_a_better_fit_says_so(void **state) {
  fdnnuq_problem *problem = make_problem(line, NULL, 2, wide, line_data, 0.2);
  fdnnuq_calibration *fit;
  assert_status(fdnnuq_calibrate(&fit, problem, "max_solves=4"), FDNNUQ_UNRELIABLE, "max_solves");
  double rise;
  assert_status(fdnnuq_calibration_profile(fit, "b", 1, (double[]){0.48}, &rise, NULL, NULL),
                FDNNUQ_UNRELIABLE, "below the calibration's");
  fdnnuq_release(fit);
  fdnnuq_release(problem);
}

static void refits_scatter_as_the_noise_implies(void **state) {
  enum { REFITS = 1000 };
  fdnnuq_calibration *fit = calibrated(make_problem(line, NULL, 2, wide, line_data, 0.2), NULL);
  line_fit exact = fit_line();
  double relative_variance = 0;
  for (size_t t = 0; t < POINTS; t++)
    relative_variance += pow(0.1 * (exact.a + exact.b * t) * (t - 5.5) / exact.spread, 2);
  const double sds[] = {0.2 / sqrt(exact.spread), sqrt(relative_variance)};
  for (size_t k = 0; k < 2; k++) {
    double estimates[REFITS][2];
    double errors[2];
    assert_ok(fdnnuq_calibration_refit(fit, REFITS, estimates[0], errors, k ? "noise=0.1" : NULL));
    double mean = 0;
    for (size_t r = 0; r < REFITS; r++)
      mean += estimates[r][1] / REFITS;
    double allowed = 4 * sds[k] / sqrt(REFITS);
    assert_near(mean, exact.b, allowed);
    assert_near(errors[1] * exact.b, sds[k] * sqrt(2 / M_PI), allowed * sqrt(1 - 2 / M_PI));
  }
  fdnnuq_release(fit);
}

/* The drawdown near a well, by Cooper and Jacob's formula, with x = (T, S). The
 * format prints it, and the solver fails where its formula does not hold. */
static int32_t well(void *format, const double *x, double *y) {
  for (size_t k = 0; k < POINTS; k++) {
    char text[40];
    y[k] = 119 / x[0] * (0.81 - log(900 * x[1] / x[0]) + log(0.02) + 0.35 * (double)k);
    snprintf(text, sizeof text, format, y[k]);
    y[k] = strtod(text, NULL);
  }
  return x[1] / x[0] > 2e-6;
}

static const marginal aquifer[] = {{"loguniform", 10, 1e4}, {"loguniform", 1e-6, 1e-2}};
static char *const formats[] = {"%.2f", "%.4g", "%.5e"};

/* The standard errors of T and S, from the derivatives in their logarithms: c - y and -c. */
static void well_errors(const double *x, double sd, double *errors) {
  double y[POINTS];
  double c = 119 / x[0];
  double sums[3] = {0, 0, POINTS * c * c};
  well("%.17g", x, y);
  for (size_t k = 0; k < POINTS; k++) {
    sums[0] += pow(c - y[k], 2);
    sums[1] += (y[k] - c) * c;
  }
  for (size_t i = 0; i < 2; i++)
    errors[i] = x[i] * sd * sqrt(sums[2 - 2 * i] / (sums[0] * sums[2] - sums[1] * sums[1]));
}

static void rounded_outputs_hide_no_parameter(void **state) {
  unsigned short seed[] = {4, 0, 40};
  for (size_t trial = 0; trial < 60; trial++) {
    double x[] = {150 + 200 * erand48(seed), 1e-6};
    x[1] += trial < COUNT(formats) ? 0 : 2.5e-4 * erand48(seed);
    fdnnuq_problem *problem = make_problem(well, formats[trial % 3], 2, aquifer, line_data, 0.03);
    fdnnuq_identifiability *result;
    assert_ok(fdnnuq_identify(&result, problem, x, NULL));
    const double *errors;
    double exact[2];
    assert_ok(fdnnuq_identifiability_errors(result, &errors, NULL));
    well_errors(x, 0.03, exact);
    for (size_t i = 0; i < 2; i++)
      assert_near(errors[i] / exact[i], 1, trial % 3 ? 0.05 : 0.1);
    fdnnuq_release(result);
    fdnnuq_release(problem);
  }
}

static int32_t printed_tangle(void *scale, const double *x, double *y) {
  tangled(NULL, x, y);
  for (size_t t = 0; t < POINTS; t++)
    y[t] = round(y[t] * *(double *)scale) / *(double *)scale;
  return 0;
}

static void rounded_outputs_pass_for_no_information(void **state) {
  unsigned short seed[] = {4, 1, 40};
  for (int trial = 0; trial < 60; trial++) {
    double scale = pow(10, 2 + trial % 4);
    double x[] = {3, 0.7, 2, 0.5};
    for (size_t i = 0; i < 4; i++)
      x[i] *= 0.7 + 0.6 * erand48(seed);
    fdnnuq_problem *problem = make_problem(printed_tangle, &scale, 4, wide, line_data, 0.2);
    assert_int_equal(examine(problem, x, "b and c"), 2);
    fdnnuq_release(problem);
  }
}

/* The data are exact, so the interval of T is that of the linear fit. */
static void rounded_outputs_are_calibrated_and_profiled(void **state) {
  unsigned short seed[] = {4, 2, 40};
  for (size_t trial = 0; trial < 15; trial++) {
    double x[] = {150 + 200 * erand48(seed), 1e-4};
    double data[POINTS];
    double exact[2];
    well("%.17g", x, data);
    well_errors(x, 0.03, exact);
    fdnnuq_calibration *fit =
        calibrated(make_problem(well, formats[trial % 3], 2, aquifer, data, 0.03), NULL);
    assert_near(best_of(fit)[0], x[0], 0.3 * exact[0]);
    double ends[2];
    assert_ok(fdnnuq_calibration_interval(fit, "a", 0.95, &ends[0], &ends[1], NULL));
    assert_near(ends[0], x[0] - 1.96 * exact[0], 0.3 * exact[0]);
    assert_near(ends[1], x[0] + 1.96 * exact[0], 0.3 * exact[0]);
    fdnnuq_release(fit);
  }
}

TEST_MAIN(TEST(rounded_outputs_hide_no_parameter), TEST(rounded_outputs_pass_for_no_information),
          TEST(rounded_outputs_are_calibrated_and_profiled), TEST(a_line_has_the_textbook_errors),
          TEST(lost_directions_are_separated_and_named), TEST(a_lines_profile_is_a_parabola),
          TEST(an_end_that_the_data_do_not_set_is_the_bound),
          TEST(a_profile_that_finds_a_better_fit_says_so),
          TEST(refits_scatter_as_the_noise_implies))
