/* Libraries of terms, and derivatives of series. */
#include "known.h"

static void assert_names(const fdnnuq_terms *terms, const char *expected) {
  size_t count = 0;
  const char *const *names = NULL;
  char text[400] = "";
  assert_ok(fdnnuq_terms_sizes(terms, NULL, &count));
  assert_ok(fdnnuq_terms_names(terms, NULL, &names));
  for (size_t j = 0; j < count; j++)
    snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", j ? " " : "", names[j]);
  assert_string_equal(text, expected);
}

static int32_t logarithm(void *user, size_t count, const double *variables, double *values) {
  for (size_t i = 0; i < count; i++)
    values[i] = log(variables[2 * i]);
  if (user)
    fdnnuq_callback_explain(user);
  return user ? -1 : 0;
}

static void terms_have_names_and_values(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, NULL);
  assert_ok(fdnnuq_terms_add_monomial(terms, (size_t[]){2, 3}));
  assert_ok(fdnnuq_terms_add(terms, "log(x)", logarithm, NULL));
  assert_names(terms, "1 x y x^2 x*y y^2 x^2*y^3 log(x)");
  double variables[150][2], design[150][8];
  space_evenly(300, 0.5, 3, *variables);
  assert_ok(fdnnuq_terms_eval(terms, 150, *variables, *design));
  for (size_t i = 0; i < 150; i++) {
    double x = variables[i][0], y = variables[i][1];
    double expected[] = {1, x, y, x * x, x * y, y * y, x * x * y * y * y, log(x)};
    assert_true(worst_error(8, design[i], expected) < 1e-12);
  }
  variables[70][0] = 0;
  assert_status(fdnnuq_terms_eval(terms, 150, *variables, *design), FDNNUQ_ERROR_ARGUMENT,
                "'log(x)' is -inf in row 70");
  FQ_OWNED fdnnuq_terms *failing = monomials(2, "degree=0 constant=false");
  assert_ok(fdnnuq_terms_add(failing, "f", logarithm, "no licence"));
  assert_status(fdnnuq_terms_eval(failing, 1, *variables, *design), FDNNUQ_ERROR_STOPPED,
                "no licence");
}

static void spatial_terms_multiply_derivatives(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 1, (const char *[]){"u"}, 2, "degree=1"));
  assert_names(terms, "1 u u_x u*u_x u_y u*u_y u_xx u*u_xx u_xy u*u_xy u_yy u*u_yy");
}

static void bad_libraries_are_refused(void **state) {
  (void)state;
  const fdnnuq_status bad = FDNNUQ_ERROR_ARGUMENT;
  FQ_OWNED fdnnuq_terms *terms = NULL;
  assert_status(fdnnuq_terms_create(&terms, 2, (const char *[]){"a", "a"}, NULL), bad, "named 'a'");
  assert_status(fdnnuq_terms_create(&terms, 2, (const char *[]){"a", NULL}, NULL), bad, "name");
  assert_status(fdnnuq_terms_create(&terms, 256, NULL, "degree=20"), bad, "4096");
  assert_status(fdnnuq_terms_create(&terms, 0, NULL, NULL), bad, "0 variables");
  assert_status(fdnnuq_terms_create_spatial(&terms, 1, NULL, 4, NULL), bad, "n_axes");
  assert_status(fdnnuq_terms_create_spatial(&terms, 9, NULL, 3, "order=4"), bad, "256 variables");
  terms = monomials(2, "degree=1 constant=false");
  assert_status(fdnnuq_terms_add_monomial(terms, (size_t[]){1, 0}), bad, "named 'x'");
  assert_status(fdnnuq_terms_add_monomial(terms, (size_t[]){1, SIZE_MAX}), bad, "more than 32");
  assert_names(terms, "x y");
}

static void five_points_give_the_usual_difference(void **state) {
  (void)state;
  double times[30], x[30], slopes[30];
  fdnnuq_random random = fq_random_stream(0, "five", 0);
  fq_random_normals(&random, 30, x);
  space_evenly(30, 1, 3.9, times);
  assert_ok(fdnnuq_derivative(30, 1, times, x, 1, slopes, "window=5 degree=4 mend=false"));
  for (size_t i = 2; i < 28; i++)
    assert_near(slopes[i], (x[i - 2] - 8 * x[i - 1] + 8 * x[i + 1] - x[i + 2]) / 1.2, 1e-10);
}

static void polynomials_are_exact_on_any_grid(void **state) {
  (void)state;
  for (size_t order = 0; order <= 4; order++) {
    double times[40] = {-2}, x[40], found[40];
    fdnnuq_random random = fq_random_stream(order, "grid", 0);
    for (size_t i = 0; i < 40; i++) {
      times[i] += i ? times[i - 1] + 0.2 * fq_random_uniform(&random) : 0;
      x[i] = pow(times[i], 4);
    }
    assert_ok(fdnnuq_derivative(40, 1, times, x, order, found, NULL));
    for (size_t i = 0; i < 40; i++)
      assert_near(found[i], 24 / tgamma(5.0 - order) * pow(times[i], 4.0 - order), 1e-4);
  }
}

/* Five-point differences would be off by 3.3. */
static void noise_and_spikes_are_smoothed(void **state) {
  (void)state;
  double times[1000], x[1000][2];
  space_evenly(1000, 0, 10, times);
  for (size_t i = 0; i < 1000; i++)
    memcpy(x[i], (double[]){sin(times[i]), sin(3 * times[i])}, sizeof *x);
  spoil(1000, 2, *x, 0.05, 0.02, 1);
  assert_ok(fdnnuq_derivative(1000, 2, times, *x, 1, *x, NULL));
  double errors[2] = {0};
  for (size_t i = 100; i < 900; i++) {
    errors[0] += pow(x[i][0] - cos(times[i]), 2) / 800;
    errors[1] += pow(x[i][1] - 3 * cos(3 * times[i]), 2) / 800;
  }
  assert_near(sqrt(errors[0]), 0, 0.03);
  assert_near(sqrt(errors[1]), 0, 0.1);
}

/* A parabola through three points smooths nothing, so any change is the mending's. */
static void jumps_and_peaks_are_not_spikes(void **state) {
  (void)state;
  double times[200], x[200][3], mended[200][3];
  space_evenly(200, 0, 199, times);
  for (size_t i = 0; i < 200; i++)
    memcpy(x[i], (double[]){i > 90, exp(-pow((i - 60.3) / 3, 2)), exp(i / 4.0)}, sizeof *x);
  assert_ok(fdnnuq_derivative(200, 3, times, *x, 0, *mended, "window=3 degree=2"));
  for (size_t i = 0; i < 200; i++)
    for (size_t j = 0; j < 3; j++)
      assert_near(mended[i][j], x[i][j], 1e-12 * (1 + x[i][j]));
}

static void spikes_are_mended_anywhere(void **state) {
  (void)state;
  double times[80], x[80];
  space_evenly(80, 0, 4, times);
  for (size_t run = 1; run <= 2; run++)
    for (size_t first = 0; first + run <= 80; first++) {
      for (size_t i = 0; i < 80; i++)
        x[i] = sin(times[i]) + (i >= first && i < first + run);
      assert_ok(fdnnuq_derivative(80, 1, times, x, 0, x, "window=3 degree=2"));
      for (size_t i = 0; i < 80; i++)
        assert_near(x[i], sin(times[i]), 1e-3);
    }
}

static void bad_series_are_refused(void **state) {
  (void)state;
  const fdnnuq_status bad = FDNNUQ_ERROR_ARGUMENT;
  double times[] = {0, 1, 2, 2, 4}, x[5] = {0};
  assert_status(fdnnuq_derivative(5, 1, times, x, 1, x, NULL), bad, "times[3] is 2");
  assert_status(fdnnuq_derivative(3, 1, times, x, 3, x, NULL), bad, "too few");
  assert_status(fdnnuq_derivative(3, 1, times, x, 1, x, "window=5"), bad, "only 3 times");
  assert_status(fdnnuq_derivative(3, 1, times, x, 2, x, "degree=1"), bad, "degree is 1");
  assert_status(fdnnuq_derivative(5, 1, times, x, 5, x, NULL), bad, "highest is 4");
}

TEST_MAIN(TEST(terms_have_names_and_values), TEST(spatial_terms_multiply_derivatives),
          TEST(bad_libraries_are_refused), TEST(five_points_give_the_usual_difference),
          TEST(polynomials_are_exact_on_any_grid), TEST(noise_and_spikes_are_smoothed),
          TEST(jumps_and_peaks_are_not_spikes), TEST(spikes_are_mended_anywhere),
          TEST(bad_series_are_refused))
