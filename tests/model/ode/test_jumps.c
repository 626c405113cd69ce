/* Jumps and pulses that are written into the rate, against closed forms. */
#include "systems.h"

enum { TIMES = 200 };
#define GAP 0.1

/* u' = b [a <= t < a + c] - u / 2 */
static int32_t infusion(void *calls, double t, const double *u, const double *p, double *rate) {
  if (calls)
    ++*(size_t *)calls;
  rate[0] = (t >= p[0] && t < p[0] + p[2] ? p[1] : 0) - u[0] / 2;
  return 0;
}

static double infused(const double *p, double t) {
  return 2 * p[1] * (exp(-fmax(t - p[0] - p[2], 0) / 2) - exp(-fmax(t - p[0], 0) / 2));
}

static fdnnuq_system *watched(fdnnuq_system *system, size_t state) {
  observe_evenly(system, state, TIMES, GAP, false);
  return system;
}

static void a_jump_is_passed_in_any_units(void **method) {
  const double firsts[] = {0, 1e-30};
  const double heights[] = {5, -5e9, 5e-20};
  for (size_t k = 0; k < COUNT(firsts) * COUNT(heights); k++) {
    fdnnuq_system *system = make_system(1, infusion, NULL, &firsts[k % 2], 3);
    observe_evenly(system, 0, 1, 20, false);
    double x[] = {10, heights[k / 2], 99};
    double y;
    solve_once(system, *method, x, &y);
    assert_near(y / x[1] * 5, 9.932620530, 1e-6);
  }
}

/* Each of eight tanks drains into the next, and the first is fed from t = a on. */
static int32_t tanks(void *user, double t, const double *u, const double *p, double *rate) {
  for (size_t i = 0; i < 8; i++)
    rate[i] = (i ? u[i - 1] : t >= p[0] ? p[1] : 0) - u[i];
  return 0;
}

static void a_jump_runs_down_a_chain_of_zeros(void **method) {
  fdnnuq_system *system = make_system(8, tanks, NULL, NULL, 2);
  observe_evenly(system, 7, 1, 1010, false);
  double y;
  solve_once(system, *method, (double[]){1000, 1e9}, &y);
  double unfilled = 0;
  for (int k = 0; k < 8; k++)
    unfilled += exp(-10) * pow(10, k) / tgamma(k + 1);
  assert_near(y / 1e9, 1 - unfilled, 1e-6);
}

static void check_infusion(const double *x, const double *y) {
  for (size_t k = 0; k < TIMES; k++)
    assert_near(y[k], infused(x, GAP * (double)(k + 1)), 2e-5 * x[1] * x[2]);
}

static void no_pulse_as_long_as_a_gap_is_missed(void **method) {
  fdnnuq_model *model = make_model(watched(make_system(1, infusion, NULL, NULL, 3), 0), *method);
  double y[TIMES];
  assert_ok(fdnnuq_model_eval(model, (double[]){10, 5, 1}, y));
  assert_near(y[109], 3.934693403, 1e-5);
  unsigned short seed[] = {3, 7, 37};
  for (int trial = 0; trial < 50; trial++) {
    double x[3];
    x[0] = 19 * erand48(seed);
    x[1] = pow(10, 12 * erand48(seed) - 6);
    x[2] = 1.02 * GAP * pow(10, erand48(seed));
    assert_ok(fdnnuq_model_eval(model, x, y));
    check_infusion(x, y);
  }
  fdnnuq_release(model);
}

static int32_t clocked(void *user, double t, const double *u, const double *p, double *rate) {
  rate[1] = 1;
  return infusion(NULL, u[1], u, p, rate);
}

static void a_pulse_may_be_set_off_by_a_state(void **method) {
  double x[] = {10.03, 5, 0.11};
  double y[TIMES];
  solve_once(watched(make_system(2, clocked, NULL, NULL, 3), 0), *method, x, y);
  check_infusion(x, y);
}

/* Two states that share whatever flows in, at once. */
static int32_t shared(void *user, double t, const double *u, const double *p, double *rate) {
  rate[1] = 1e7 * (u[0] - u[1]);
  rate[0] = (t >= p[0] && t < p[0] + p[2] ? p[1] : 0) - rate[1];
  return 0;
}

static void a_stiff_system_feels_a_faint_pulse(void **method) {
  for (int first = 0; first < 2; first++) {
    double y[TIMES];
    fdnnuq_system *system = make_system(2, shared, NULL, (double[]){first, 0}, 3);
    solve_once(watched(system, 1), *method, (double[]){13.03, 0.01, 0.11}, y);
    assert_near(y[TIMES - 1], (first + 0.0011) / 2, 1e-7);
  }
}

static void resolution_replaces_the_gaps(void **state) {
  fdnnuq_system *system = make_system(1, infusion, NULL, NULL, 3);
  observe_evenly(system, 0, 1, 20, false);
  double x[] = {17.003, 5, 0.011};
  double y[TIMES];
  solve_once(system, "resolution=0.01", x, y);
  assert_near(y[0], infused(x, 20), 1e-6);
  size_t calls = 0;
  solve_once(watched(make_system(1, infusion, &calls, NULL, 3), 0), "resolution=inf",
             (double[]){99, 5, 1}, y);
  assert_true(calls < TIMES / 4);
}

static void check_gradient(fdnnuq_model *model, double *x, const double *v) {
  double gradient[3];
  assert_ok(fdnnuq_model_adjoint(model, x, v, gradient));
  for (size_t j = 0; j < 3; j++) {
    double slope = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
      x[j] += sign * 1e-6;
      for (size_t k = 0; k < TIMES; k++)
        slope += sign * v[k] * infused(x, GAP * (double)(k + 1)) / 2e-6;
      x[j] -= sign * 1e-6;
    }
    assert_near(gradient[j], slope, 1e-4 * fabs(slope) + 1e-9);
  }
}

static void gradients_follow_the_time_of_a_jump(void **method) {
  fdnnuq_model *model = make_model(watched(make_system(1, infusion, NULL, NULL, 3), 0), *method);
  double v[TIMES] = {[TIMES - 1] = 1};
  check_gradient(model, (double[]){10.03, 5, 99}, v);
  check_gradient(model, (double[]){10.03, 0, 0.12}, v);
  for (size_t k = 0; k < TIMES; k++)
    v[k] = (double)k / TIMES;
  check_gradient(model, (double[]){4.56, 2, 0.3}, v);
  fdnnuq_release(model);
}

/* The speed is b until u reaches a, and then c. */
static int32_t geared(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = u[0] < p[0] ? p[1] : p[2];
  return 0;
}

static void a_jump_may_be_at_a_level_of_the_state(void **method) {
  fdnnuq_system *system = make_system(1, geared, NULL, NULL, 3);
  observe_evenly(system, 0, 1, 30, false);
  fdnnuq_model *model = make_model(system, *method);
  double y[3];
  assert_ok(fdnnuq_model_adjoint(model, (double[]){4.4, 1, 3}, (double[]){1}, y));
  assert_near(y[0], -2, 1e-3);
  assert_near(y[1], 3 * 4.4, 1e-3);
  assert_ok(fdnnuq_model_eval(model, (double[]){3.3, 1, 0}, y));
  assert_near(y[0], 3.3, 1e-5);
  fdnnuq_release(model);
}

static int32_t singular(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = p[0] > 0 ? pow(fabs(10.3 - t), -p[0]) : -1 / u[0];
  return 0;
}

static void a_singularity_is_no_jump(void **method) {
  fdnnuq_system *system = make_system(1, singular, NULL, (double[]){3}, 1);
  observe_evenly(system, 0, 30, 1, false);
  fdnnuq_model *model = make_model(system, *method);
  double y[30];
  for (int power = 0; power < 3; power++)
    assert_status(fdnnuq_model_eval(model, (double[]){power}, y), FDNNUQ_NO_SOLUTION,
                  power ? "t = 10.3" : "t = 4.5");
  fdnnuq_release(model);
}

/* The data are exact, so the posterior is nearly normal about 10.2, with the sd of a linear fit. */
static void the_time_of_a_jump_is_inferred(void **method) {
  enum { COUNT = 20 };
  fdnnuq_system *system = make_system(1, infusion, NULL, NULL, 1);
  assert_ok(fdnnuq_system_add_known(system, "b", 0, NULL, (double[]){5}));
  assert_ok(fdnnuq_system_add_known(system, "c", 0, NULL, (double[]){99}));
  observe_evenly(system, 0, COUNT, 1, false);
  fdnnuq_model *model = make_model(system, *method);
  double data[COUNT];
  double sds[COUNT];
  double information = 0;
  for (size_t k = 0; k < COUNT; k++) {
    double t = (double)k + 1;
    data[k] = infused((double[]){10.2, 5, 99}, t);
    sds[k] = 0.1;
    information += t > 10.2 ? pow((5 - data[k] / 2) / sds[k], 2) : 0;
  }
  fdnnuq_likelihood *likelihood;
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, COUNT, data, sds));
  double mean;
  double sd;
  infer_one(model, 2, 18, likelihood, &mean, &sd);
  assert_near(mean, 10.2, 4 / sqrt(1000 * information));
  assert_near(sd * sqrt(information), 1, 4 / sqrt(1000));
}

/* At order 1/2 and without decay, a pulse leaves 2 b (sqrt(t - a) - sqrt(t - a - c)) / sqrt(pi). */
static int32_t pulse(void *user, double t, const double *u, const double *p, double *rate) {
  return infusion(NULL, t, (double[]){0}, p, rate);
}

static void a_fractional_step_does_not_pass_over_observations(void **state) {
  fdnnuq_system *system = watched(make_system(1, pulse, NULL, NULL, 3), 0);
  assert_ok(fdnnuq_system_set_orders(system, (double[]){0.5}, NULL));
  fdnnuq_model *model;
  assert_ok(fdnnuq_fractional_model_create(&model, system, "step=2"));
  double y[TIMES];
  assert_ok(fdnnuq_model_eval(model, (double[]){10.55, 5, 1}, y));
  double exact = 10 * (sqrt(9.45) - sqrt(8.45)) / sqrt(M_PI);
  assert_near(y[TIMES - 1], exact, 0.01 * exact);
  fdnnuq_release(model);
  fdnnuq_release(system);
}

TEST_MAIN(FOR_ALL_METHODS(a_jump_is_passed_in_any_units),
          FOR_ALL_METHODS(a_jump_runs_down_a_chain_of_zeros),
          FOR_ALL_METHODS(no_pulse_as_long_as_a_gap_is_missed),
          FOR_ALL_METHODS(a_pulse_may_be_set_off_by_a_state),
          FOR_STIFF_METHODS(a_stiff_system_feels_a_faint_pulse), TEST(resolution_replaces_the_gaps),
          FOR_ALL_METHODS(gradients_follow_the_time_of_a_jump),
          FOR_ALL_METHODS(a_jump_may_be_at_a_level_of_the_state),
          FOR_ALL_METHODS(a_singularity_is_no_jump),
          FOR_STIFF_METHODS(the_time_of_a_jump_is_inferred),
          TEST(a_fractional_step_does_not_pass_over_observations))
