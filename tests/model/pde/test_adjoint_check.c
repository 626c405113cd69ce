#include "check.h"

enum { INPUTS = 4, OUTPUTS = 3 };

/* y = output_units * (exp(a) b, sin(a + b), c^2 + c) with (a, b, c, idle) = x / units. */
typedef struct {
  double units[INPUTS], output_units[OUTPUTS];
  int digits;          /* that the solver prints, or 0 for all */
  double slip[INPUTS]; /* the adjoint's relative errors; for the idle input, its value */
  double fails_below;  /* in b */
  size_t solves;
} toy;

static int32_t forward(void *user, const double *x, double *y) {
  toy *it = user;
  double a = x[0] / it->units[0], b = x[1] / it->units[1], c = x[2] / it->units[2];
  const double exact[] = {exp(a) * b, sin(a + b), c * c + c};
  it->solves++;
  for (size_t i = 0; i < OUTPUTS; i++) {
    char text[40];
    (void)snprintf(text, sizeof text, "%.*g", it->digits ? it->digits : 17,
                   exact[i] * it->output_units[i]);
    y[i] = strtod(text, NULL);
  }
  return b < it->fails_below;
}

static int32_t adjoint(void *user, const double *x, const double *v, double *jt_v) {
  const toy *it = user;
  double a = x[0] / it->units[0], b = x[1] / it->units[1], c = x[2] / it->units[2];
  double first = v[0] * it->output_units[0] * exp(a);
  double second = v[1] * it->output_units[1] * cos(a + b);
  const double exact[] = {first * b + second, first + second,
                          v[2] * it->output_units[2] * (2 * c + 1)};
  for (size_t k = 0; k < 3; k++)
    jt_v[k] = exact[k] / it->units[k] * (1 + it->slip[k]);
  jt_v[3] = it->slip[3];
  return 0;
}

static const toy plain = {{1, 1, 1, 1}, {1, 1, 1}, .fails_below = -INFINITY};
static const double somewhere[] = {0.3, 0.8, 1.1, 2};
static double errors[INPUTS];

static fdnnuq_status check(toy *it, const double *point, int seed) {
  fdnnuq_model *model;
  double x[INPUTS];
  char options[40];
  for (size_t k = 0; k < INPUTS; k++)
    x[k] = point[k] * it->units[k];
  (void)snprintf(options, sizeof options, "seed=%d", seed);
  assert_ok(fdnnuq_model_create(&model, INPUTS, OUTPUTS, forward, it, NULL));
  assert_ok(fdnnuq_model_set_adjoint(model, adjoint));
  assert_ok(fdnnuq_model_set_names(model, (const char *[]){"a", "b", "c", "idle"}, NULL));
  fdnnuq_status status = fdnnuq_model_check_adjoint(model, x, NULL, errors, options);
  fdnnuq_release(model);
  return status;
}

static void a_right_adjoint_passes_cheaply(void **state) {
  toy it = plain;
  assert_ok(check(&it, somewhere, 0));
  assert_in_range(it.solves, 8, 2 + 4 * 3 + 18);
  for (size_t k = 0; k < INPUTS; k++)
    assert_near(errors[k], 0, 1e-5);
}

static void a_small_slip_is_traced_to_its_input(void **state) {
  toy it = plain;
  it.slip[2] = 1e-4;
  assert_status(check(&it, somewhere, 0), FDNNUQ_UNRELIABLE,
                "wrong for 1 of 4 inputs: input 2 (c)");
  assert_near(errors[2], 1e-4, 1e-6);
  it.slip[2] = -1; /* forgotten */
  assert_status(check(&it, somewhere, 0), FDNNUQ_UNRELIABLE, "input 2 (c) has");
  it = plain;
  it.slip[3] = 0.01;
  assert_status(check(&it, somewhere, 0), FDNNUQ_UNRELIABLE, "1 of 4 inputs: input 3 (idle)");
}

static void units_do_not_matter_even_at_zero(void **state) {
  const double *const points[] = {somewhere, (double[]){0, 0.8, 0, 0},
                                  (double[]){1e-9, 1, 1e-9, 1}};
  for (size_t p = 0; p < COUNT(points); p++) {
    toy it = {{1e-7, 1, 1e7, 1}, {1e9, 1, 1e-9}, .fails_below = -INFINITY};
    assert_ok(check(&it, points[p], 0));
    it.slip[0] = it.slip[2] = 0.5;
    assert_status(check(&it, points[p], 0), FDNNUQ_UNRELIABLE, "wrong for 2 of 4");
  }
}

static void few_digits_raise_no_false_alarm_and_hide_no_blunder(void **state) {
  for (int trial = 0; trial < 1200; trial++) {
    const double point[] = {0.6 + 0.3 * sin(trial), 1.5 + sin(1.7 * trial), 2 + sin(2.3 * trial),
                            1};
    toy it = plain;
    it.digits = 4 + trial % 6;
    assert_ok(check(&it, point, trial));
    it.slip[2] = it.digits > 5 ? 0.01 : 0.2;
    assert_status(check(&it, point, trial), FDNNUQ_UNRELIABLE, "1 of 4 inputs: input 2 (c) has");
  }
}

static void failed_solves_shorten_the_step_or_are_reported(void **state) {
  toy it = plain;
  it.fails_below = somewhere[1] - 1e-6;
  assert_ok(check(&it, somewhere, 0));
  it.fails_below = somewhere[1];
  assert_status(check(&it, somewhere, 0), FDNNUQ_UNRELIABLE, "cannot be checked for 1 of 4");
  assert_true(isnan(errors[1]));
  it.fails_below = 1;
  assert_status(check(&it, somewhere, 0), FDNNUQ_NO_SOLUTION, "");
}

static void bad_input_is_named(void **state) {
  fdnnuq_model *model;
  toy it = plain;
  assert_ok(fdnnuq_model_create(&model, INPUTS, OUTPUTS, forward, &it, NULL));
  assert_status(fdnnuq_model_check_adjoint(model, somewhere, NULL, NULL, NULL),
                FDNNUQ_ERROR_UNAVAILABLE, "no adjoint");
  assert_status(fdnnuq_model_check_adjoint(model, somewhere, (double[]){1, 0, 1, 1}, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "scale[1]");
  assert_status(fdnnuq_model_check_adjoint(model, NULL, NULL, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "x");
  assert_int_equal(it.solves, 0);
  fdnnuq_release(model);
}

TEST_MAIN(TEST(a_right_adjoint_passes_cheaply), TEST(a_small_slip_is_traced_to_its_input),
          TEST(units_do_not_matter_even_at_zero),
          TEST(few_digits_raise_no_false_alarm_and_hide_no_blunder),
          TEST(failed_solves_shorten_the_step_or_are_reported), TEST(bad_input_is_named))
