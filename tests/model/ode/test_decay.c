/* Relative accuracy as states decay, against closed forms. */
#include "systems.h"

enum { TIMES = 30 };

/* The errors of some thousand steps, each within a tolerance of 1e-8. */
#define RELATIVE 1e-5

/* The first state decays at the rate a, and b times what it loses enters the second, which decays
 * at the rate c. */
static int32_t relay(void *calls, double t, const double *u, const double *p, double *rate) {
  if (calls)
    ++*(size_t *)calls;
  rate[0] = -p[0] * u[0];
  rate[1] = p[1] * p[0] * u[0] - p[2] * u[1];
  return 0;
}

static double relayed(const double *p, double first, size_t state, double t) {
  if (state == 0)
    return first * exp(-p[0] * t);
  return first * p[0] * p[1] * (exp(-p[0] * t) - exp(-p[2] * t)) / (p[2] - p[0]);
}

static fdnnuq_system *relay_system(void *calls, double first, size_t state, bool gains) {
  fdnnuq_system *system = make_system(2, relay, calls, (double[]){first, 0}, 3);
  observe_evenly(system, state, TIMES, 1, gains);
  return system;
}

static void check_relay(const char *options, double first, size_t state, const double *x) {
  double y[TIMES];
  solve_once(relay_system(NULL, first, state, false), options, x, y);
  for (size_t k = 0; k < TIMES; k++)
    assert_near(y[k] / relayed(x, first, state, (double)k + 1), 1, RELATIVE);
}

static void an_observed_state_keeps_its_digits(void **method) {
  check_relay(*method, 1, 0, (double[]){1, 0, 0});
  unsigned short seed[] = {3, 8, 38};
  for (size_t trial = 0; trial < 20; trial++) {
    double first = pow(10, 20 * erand48(seed) - 10);
    double x[3];
    x[0] = 4 * erand48(seed);
    x[1] = pow(10, 30 * erand48(seed) - 20);
    x[2] = 4 * erand48(seed);
    check_relay(*method, first, trial % 4 > 0, x);
  }
}

static void a_stiff_state_keeps_its_digits(void **method) {
  check_relay(*method, 1, 1, (double[]){1.5, 1e6, 1e6});
  check_relay(*method, 1, 1, (double[]){1e6, 1, 1.5});
}

static void gains_beneath_a_totals_last_digit_keep_theirs(void **method) {
  double y[TIMES];
  solve_once(relay_system(NULL, 1e4, 1, true), *method, (double[]){1.5, 1, 0}, y);
  for (size_t k = 0; k < TIMES; k++)
    assert_near(y[k] / (-1e4 * exp(-1.5 * (double)k) * expm1(-1.5)), 1, 3 * RELATIVE);
}

/* The gradient of the sum of the outputs' logarithms, in which the smallest count most. */
static void gradients_keep_their_digits(void **method) {
  fdnnuq_model *model = make_model(relay_system(NULL, 1, 0, false), *method);
  double v[TIMES];
  double gradient[3];
  for (size_t k = 0; k < TIMES; k++)
    v[k] = exp((double)k + 1);
  assert_ok(fdnnuq_model_adjoint(model, (double[]){1, 0, 0}, v, gradient));
  assert_near(gradient[0] / (TIMES * (TIMES + 1) / 2.0), -1, RELATIVE);
  fdnnuq_release(model);
}

static void a_hidden_state_that_dies_away_is_not_followed(void **method) {
  size_t calls[2] = {0};
  char fixed[100];
  snprintf(fixed, sizeof fixed, "%s absolute_tolerance=1e-12", (const char *)*method);
  double y[TIMES];
  for (size_t k = 0; k < 2; k++)
    solve_once(relay_system(&calls[k], 1, 1, false), k ? fixed : *method, (double[]){20, 1, 0.1},
               y);
  assert_true(calls[0] < 1.3 * calls[1]);
}

/* The hidden state falls to exp(-30 a) and comes back, and the second is its integral. */
static void a_hidden_state_that_grows_back_is(void **method) {
  for (int speed = 1; speed <= 8; speed *= 2) {
    fdnnuq_system *system = make_system(2, relay, NULL, (double[]){1, 0}, 0);
    assert_ok(fdnnuq_system_add_parameter(system, "a", 1, (double[]){30}));
    assert_ok(fdnnuq_system_add_known(system, "b", 1, (double[]){30}, (double[]){1, -1}));
    assert_ok(fdnnuq_system_add_known(system, "c", 0, NULL, (double[]){0}));
    observe_evenly(system, 1, 1, 60, false);
    double y;
    solve_once(system, *method, (double[]){speed, -speed}, &y);
    assert_near(y, 2, 2 * RELATIVE);
  }
}

/* A damped spring under its weight, and a state whose rate is nothing but rounding. */
static int32_t spring(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = u[1];
  rate[1] = p[0] - 10 * u[0] - 2 * u[1];
  rate[2] = 3 * (u[0] / 10) - 0.3 * u[0];
  return 0;
}

static void rounding_in_the_rate_ends_the_descent(void **method) {
  char options[100];
  snprintf(options, sizeof options, "%s max_steps=5000", (const char *)*method);
  for (int first = 0; first < 2; first++) {
    fdnnuq_system *system = make_system(3, spring, NULL, (double[]){first, 0, 0}, 1);
    observe_evenly(system, 1, 100, 1, false);
    observe_evenly(system, 2, 1, 100, false);
    double y[101];
    solve_once(system, options, (double[]){98.1}, y);
    for (size_t k = 0; k < 100; k++) {
      double size = (98.1 - 10 * first) / 3 * exp(-(double)(k + 1));
      assert_near(y[k], size * sin(3 * (double)(k + 1)), RELATIVE * size + 1e-10);
    }
    assert_near(y[100], 0, 1e-12);
  }
}

static int32_t seir(void *user, double t, const double *u, const double *p, double *rate) {
  double infections = p[0] * u[0] * u[2] / 1e4;
  rate[0] = -infections;
  rate[1] = infections - 0.7 * u[1];
  rate[2] = 0.7 * u[1] - 0.3 * u[2];
  return 0;
}

enum { COUNTS = 45 };

/* The classical Runge-Kutta rule on short equal steps, whose error is relative by nature. */
static void infectious(double beta, double *y) {
  enum { STEPS = 1000 };
  const double h = 4.0 / STEPS;
  double u[] = {9999, 0, 1};
  for (size_t step = 0; step < (size_t)STEPS * COUNTS; step++) {
    double k[5][3] = {{0}};
    for (size_t stage = 1; stage < 5; stage++) {
      double point[3];
      for (size_t i = 0; i < 3; i++)
        point[i] = u[i] + (stage == 4 ? h : h / 2) * k[stage - 1][i];
      seir(NULL, 0, point, &beta, k[stage]);
    }
    for (size_t i = 0; i < 3; i++)
      u[i] += h / 6 * (k[1][i] + 2 * k[2][i] + 2 * k[3][i] + k[4][i]);
    y[step / STEPS] = u[2];
  }
}

static fdnnuq_system *seir_system(void) {
  fdnnuq_system *system = make_system(3, seir, NULL, (double[]){9999, 0, 1}, 1);
  observe_evenly(system, 2, COUNTS, 4, false);
  return system;
}

static void an_epidemics_tail_is_never_negative(void **method) {
  char fixed[100];
  snprintf(fixed, sizeof fixed, "%s absolute_tolerance=1e-6", (const char *)*method);
  for (int beta = 1; beta <= 6; beta++) {
    double y[COUNTS];
    double exact[COUNTS];
    infectious(beta, exact);
    solve_once(seir_system(), *method, (double[]){beta}, y);
    for (size_t k = 0; k < COUNTS; k++)
      assert_near(y[k] / exact[k], 1, RELATIVE);
    solve_once(seir_system(), fixed, (double[]){beta}, y);
    for (size_t k = 0; k < COUNTS; k++)
      assert_true(y[k] >= 0);
  }
}

/* The counts are the rounded means, so the posterior is nearly normal about 3. */
static void counts_of_zero_are_fitted(void **method) {
  double counts[COUNTS];
  double moved[COUNTS];
  infectious(3, counts);
  infectious(3 + 1e-6, moved);
  double information = 0;
  for (size_t k = 0; k < COUNTS; k++) {
    information += pow((moved[k] - counts[k]) / 1e-6, 2) / counts[k];
    counts[k] = round(counts[k]);
  }
  fdnnuq_model *model = make_model(seir_system(), *method);
  fdnnuq_likelihood *likelihood;
  assert_ok(fdnnuq_likelihood_poisson(&likelihood, COUNTS, counts, NULL));
  double mean;
  double sd;
  infer_one(model, 0.5, 6, likelihood, &mean, &sd);
  assert_near(mean, 3, 0.2 / sqrt(information));
  assert_near(sd * sqrt(information), 1, 4 / sqrt(1000));
}

static void extrapolation_keeps_a_fractional_models_sign(void **state) {
  for (int gains = 0; gains < 2; gains++) {
    fdnnuq_system *system = relay_system(NULL, 1e4, gains, gains);
    assert_ok(fdnnuq_system_set_orders(system, NULL, NULL));
    fdnnuq_model *model;
    assert_ok(fdnnuq_fractional_model_create(&model, system, "step=0.07 extrapolate=true"));
    double y[TIMES];
    assert_ok(fdnnuq_model_eval(model, (double[]){2, 1, 0}, y));
    for (size_t k = 0; k < TIMES; k++)
      assert_true(gains ? y[k] >= 0 : y[k] > 0);
    fdnnuq_release(model);
    fdnnuq_release(system);
  }
}

TEST_MAIN(FOR_ALL_METHODS(an_observed_state_keeps_its_digits),
          FOR_STIFF_METHODS(a_stiff_state_keeps_its_digits),
          FOR_ALL_METHODS(gains_beneath_a_totals_last_digit_keep_theirs),
          FOR_ALL_METHODS(gradients_keep_their_digits),
          FOR_STIFF_METHODS(a_hidden_state_that_dies_away_is_not_followed),
          FOR_ALL_METHODS(a_hidden_state_that_grows_back_is),
          FOR_ALL_METHODS(rounding_in_the_rate_ends_the_descent),
          FOR_ALL_METHODS(an_epidemics_tail_is_never_negative),
          FOR_STIFF_METHODS(counts_of_zero_are_fitted),
          TEST(extrapolation_keeps_a_fractional_models_sign))
