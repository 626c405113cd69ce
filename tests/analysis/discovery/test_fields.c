/* PDEs from fields that are known in closed form. */
#include "known.h"

enum { TIMES = 81, POINTS = 256 };
typedef double (*field_fn)(double t, double x);
static double times[TIMES], values[TIMES * POINTS * 4];

/* Two shocks that merge, by the Cole-Hopf transformation. */
static double burgers(double t, double x) {
  const double speeds[] = {1, 0.2, -0.7};
  double above = 0, below = 0;
  for (size_t k = 0; k < 3; k++) {
    double weight = exp((speeds[k] * speeds[k] * (t - 3) / 2 - speeds[k] * x) / 0.2);
    above += speeds[k] * weight;
    below += weight;
  }
  return above / below;
}

/* Two solitons of u_t = -6 u u_x - u_xxx. */
static double solitons(double t, double x) {
  t = (t - 2) / 10;
  return 12 * (3 + 4 * cosh(2 * x - 8 * t) + cosh(4 * x - 64 * t)) /
         pow(3 * cosh(x - 28 * t) + cosh(3 * x - 36 * t), 2);
}

static double error_in_values(double spacing, const known_term *truth) {
  FQ_OWNED fdnnuq_terms *terms = NULL;
  FQ_OWNED fdnnuq_equations *found = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 1, (const char *[]){"u"}, 1, "degree=2 order=3"));
  assert_true(fdnnuq_discover_pde(&found, terms, TIMES, times, (size_t[]){POINTS}, &spacing, values,
                                  NULL, NULL, NULL) >= 0);
  return relative_error(found, terms, truth);
}

static double error_of(field_fn field, const known_term *truth, double noise, double spikes,
                       uint64_t seed) {
  double spacing = 10.0 / POINTS;
  space_evenly(TIMES, 0, 4, times);
  for (size_t i = 0; i < TIMES; i++)
    for (size_t j = 0; j < POINTS; j++)
      values[i * POINTS + j] = field(times[i], j * spacing - 5);
  spoil(TIMES * POINTS, 1, values, noise, spikes, seed);
  return error_in_values(spacing, truth);
}

static void burgers_equation_is_found(void **state) {
  (void)state;
  const known_term truth[] = {{0, "u*u_x", -1}, {0, "u_xx", 0.1}, {0}};
  assert_near(error_of(burgers, truth, 0, 0, 0), 0, 1e-4);
  for (size_t seed = 0; seed < 5; seed++) {
    assert_near(error_of(burgers, truth, 0.05, 0, seed), 0, 0.05);
    assert_near(error_of(burgers, truth, 0.02, 0.02, seed), 0, 0.03);
  }
}

static void a_third_derivative_is_found(void **state) {
  (void)state;
  const known_term truth[] = {{0, "u*u_x", -0.6}, {0, "u_xxx", -0.1}, {0}};
  assert_near(error_of(solitons, truth, 0, 0, 0), 0, 0.002);
  assert_near(error_of(solitons, truth, 0.02, 0, 0), 0, 0.02);
}

/* u_t = 0.05 u u_xx by explicit steps, where noise in u and in u_xx is strongly correlated. */
static void correlated_noise_does_not_bias_products(void **state) {
  (void)state;
  double spacing = 2 * M_PI / POINTS, u[POINTS], last[POINTS];
  space_evenly(TIMES, 0, 4, times);
  for (size_t j = 0; j < POINTS; j++)
    u[j] = 1 + 0.5 * sin(2 * j * spacing) + 0.3 * cos(3 * j * spacing);
  for (size_t step = 0; step < TIMES * 50; step++) {
    if (step % 50 == 0)
      memcpy(values + step / 50 * POINTS, u, sizeof u);
    memcpy(last, u, sizeof u);
    for (size_t j = 0; j < POINTS; j++)
      u[j] += 0.001 * 0.05 * last[j] / (spacing * spacing) *
              (last[(j + 1) % POINTS] - 2 * last[j] + last[(j + POINTS - 1) % POINTS]);
  }
  spoil(TIMES * POINTS, 1, values, 0.02, 0, 0);
  assert_near(error_in_values(spacing, (known_term[]){{0, "u*u_xx", 0.05}, {0}}), 0, 0.02);
}

/* u_t = -0.5 u_x + 0.2 u_yy and v_t = 0.3 v_y - 0.4 v, as sums of waves. */
static void add_waves(double t, double x, double y, double *pair) {
  pair[0] = pair[1] = 0;
  for (int k = 1; k <= 6; k++) {
    double a = 1.5 * sin(3.0 * k), b = 0.3 * k;
    pair[0] += exp(-0.2 * b * b * t) * sin(a * (x - 0.5 * t) + b * y + k);
    pair[1] += exp(-0.4 * t) * cos(b * x + a * (y + 0.3 * t) + k * k);
  }
}

static void two_fields_on_two_axes(void **state) {
  (void)state;
  const size_t sizes[] = {40, 32};
  const double spacings[] = {0.25, 0.3};
  space_evenly(25, 0, 3, times);
  double *pair = values;
  for (size_t i = 0; i < 25; i++)
    for (size_t j = 0; j < sizes[0]; j++)
      for (size_t k = 0; k < sizes[1]; k++, pair += 2)
        add_waves(times[i], j * spacings[0], k * spacings[1], pair);
  spoil(25 * sizes[0] * sizes[1], 2, values, 0.02, 0, 0);
  FQ_OWNED fdnnuq_terms *terms = NULL;
  FQ_OWNED fdnnuq_equations *found = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 2, (const char *[]){"u", "v"}, 2, "degree=1"));
  assert_ok(
      fdnnuq_discover_pde(&found, terms, 25, times, sizes, spacings, values, NULL, NULL, NULL));
  const known_term truth[] = {
      {0, "u_x", -0.5}, {0, "u_yy", 0.2}, {1, "v_y", 0.3}, {1, "v", -0.4}, {0}};
  assert_near(relative_error(found, terms, truth), 0, 0.02);
  fdnnuq_system *system = NULL;
  assert_status(fdnnuq_equations_system(&system, found, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "PDEs");
}

/* u_t = u_x - 0.5 u_y + 0.25 u_z, on axes of different lengths. */
static void three_axes(void **state) {
  (void)state;
  space_evenly(12, 0, 1, times);
  double *value = values;
  for (size_t i = 0; i < 12; i++)
    for (size_t j = 0; j < 17; j++)
      for (size_t k = 0; k < 14; k++)
        for (size_t l = 0; l < 20; l++) {
          double x = 0.3 * j + times[i], y = 0.2 * k - times[i] / 2, z = 0.25 * l + times[i] / 4;
          *value++ = sin(x + y) * cos(z) + sin(z - 1.3 * y) + cos(0.7 * x);
        }
  FQ_OWNED fdnnuq_terms *terms = NULL;
  FQ_OWNED fdnnuq_equations *found = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 1, (const char *[]){"u"}, 3, "degree=1"));
  assert_ok(fdnnuq_discover_pde(&found, terms, 12, times, (size_t[]){17, 14, 20},
                                (double[]){0.3, 0.2, 0.25}, values, NULL, NULL, NULL));
  const known_term truth[] = {{0, "u_x", 1}, {0, "u_y", -0.5}, {0, "u_z", 0.25}, {0}};
  assert_near(relative_error(found, terms, truth), 0, 1e-3);
}

static void bad_grids_are_refused(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *plain = monomials(1, NULL);
  FQ_OWNED fdnnuq_terms *terms = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 1, NULL, 1, NULL));
  space_evenly(9, 0, 1, times);
  const struct {
    fdnnuq_terms *terms;
    size_t n_times, size;
    double spacing;
    const char *text;
  } cases[] = {{plain, 9, 20, 1, "create_spatial"},
               {terms, 3, 20, 1, "3 times"},
               {terms, 9, 6, 1, "6 points"},
               {terms, 9, SIZE_MAX, 1, "2^31"},
               {terms, 9, 20, 0, "spacing is 0"}};
  for (size_t k = 0; k < COUNT(cases); k++) {
    fdnnuq_equations *found = NULL;
    assert_status(fdnnuq_discover_pde(&found, cases[k].terms, cases[k].n_times, times,
                                      &cases[k].size, &cases[k].spacing, values, NULL, NULL, NULL),
                  FDNNUQ_ERROR_ARGUMENT, cases[k].text);
  }
}

TEST_MAIN(TEST(burgers_equation_is_found), TEST(a_third_derivative_is_found),
          TEST(two_fields_on_two_axes), TEST(correlated_noise_does_not_bias_products),
          TEST(three_axes), TEST(bad_grids_are_refused))
