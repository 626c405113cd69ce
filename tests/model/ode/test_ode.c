#include "systems.h"

#include <unistd.h>

/* u' = -k u + feed, from u(1) = first. The parameters are k, feed and first. */
static int32_t tank(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * u[0] + p[1];
  return 0;
}

static int32_t tank_adjoint(void *user, double t, const double *u, const double *p,
                            const double *weights, double *in_state, double *in_parameters) {
  in_state[0] = -p[0] * weights[0];
  in_parameters[0] = -u[0] * weights[0];
  in_parameters[1] = weights[0];
  return 0;
}

static int32_t tank_start(void *user, const double *p, double *u) {
  u[0] = p[2];
  return 0;
}

/* k[0] ends before the start, and k[3] begins after the end. */
static fdnnuq_system *tank_system(double unit) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 1, tank, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "k", 3, (double[]){0.5, 2, 9}));
  assert_ok(fdnnuq_system_add_known(system, "feed", 1, (double[]){3}, (double[]){0, unit}));
  assert_ok(fdnnuq_system_add_parameter(system, "first", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 1, NULL, tank_start));
  assert_ok(fdnnuq_system_observe(system, 0, 4, (double[]){5, 1, 2, 2.7}));
  assert_ok(fdnnuq_system_observe_increments(system, 0, 1, (double[]){1.5}, (double[]){4}));
  return system;
}

static double tank_at(const double *x, double unit, double t) {
  double free = x[4] * exp(-x[1] * (fmin(t, 2) - 1) - x[2] * fmax(t - 2, 0));
  return free - unit * expm1(-x[2] * fmax(t - 3, 0)) / x[2];
}

static void tank_outputs(const double *x, double unit, double *y) {
  const double times[] = {5, 1, 2, 2.7};
  for (size_t i = 0; i < 4; i++)
    y[i] = tank_at(x, unit, times[i]);
  y[4] = tank_at(x, unit, 4) - tank_at(x, unit, 1.5);
}

static void stages_and_increments_match_the_closed_form_in_any_units(void **method) {
  const double units[] = {1, 1e-15, 1e12};
  for (size_t k = 0; k < COUNT(units); k++) {
    fdnnuq_model *model = make_model(tank_system(units[k]), *method);
    double x[] = {7, 0.4, 1.3, 7, 2 * units[k]};
    double y[5];
    double expected[5];
    assert_ok(fdnnuq_model_eval(model, x, y));
    tank_outputs(x, units[k], expected);
    for (size_t i = 0; i < 5; i++)
      assert_near(y[i], expected[i], 1e-7 * units[k]);
    const char *const *names;
    assert_ok(fdnnuq_model_names(model, &names, NULL));
    assert_string_equal(names[2], "k[2]");
    assert_string_equal(names[4], "first");
    fdnnuq_release(model);
  }
}

static void gradients_match_the_closed_form(void **method) {
  const double v[] = {0.3, -1, 2, 0, 0.7};
  for (size_t run = 0; run < 2; run++) {
    fdnnuq_system *system = tank_system(1);
    assert_ok(fdnnuq_system_set_adjoint(system, run ? tank_adjoint : NULL));
    fdnnuq_model *model = make_model(system, *method);
    double x[] = {7, 0.4, 1.3, 7, 2};
    double gradient[5];
    assert_ok(fdnnuq_model_adjoint(model, x, v, gradient));
    for (size_t j = 0; j < 5; j++) {
      double above[5];
      double below[5];
      x[j] += 1e-5;
      tank_outputs(x, 1, above);
      x[j] -= 2e-5;
      tank_outputs(x, 1, below);
      x[j] += 1e-5;
      double slope = 0;
      for (size_t i = 0; i < 5; i++)
        slope += v[i] * (above[i] - below[i]) / 2e-5;
      assert_near(gradient[j], slope, 3e-7);
    }
    fdnnuq_release(model);
  }
}

static int32_t robertson(void *calls, double t, const double *u, const double *k, double *rate) {
  ++*(size_t *)calls;
  rate[0] = -k[0] * u[0] + k[2] * u[1] * u[2];
  rate[2] = k[1] * u[1] * u[1];
  rate[1] = -rate[0] - rate[2];
  return 0;
}

static fdnnuq_model *robertson_model(size_t *calls, const char *options) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 3, robertson, calls));
  const char *names[] = {"a", "b", "c"};
  for (size_t i = 0; i < 3; i++) {
    assert_ok(fdnnuq_system_add_parameter(system, names[i], 0, NULL));
    assert_ok(fdnnuq_system_observe(system, i, 2, (double[]){40, 4e5}));
  }
  assert_ok(fdnnuq_system_set_start(system, 0, (double[]){1, 0, 0}, NULL));
  return make_model(system, options);
}

/* Compares the adjoint of v with central differences of an accurate model. */
static void check_gradient(fdnnuq_model *model, fdnnuq_model *accurate, double *x,
                           const double *v) {
  size_t n_in;
  size_t n_out;
  assert_ok(fdnnuq_model_sizes(model, &n_in, &n_out));
  double gradient[8];
  assert_ok(fdnnuq_model_adjoint(model, x, v, gradient));
  for (size_t j = 0; j < n_in; j++) {
    double held = x[j];
    double slope = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
      double y[8];
      x[j] = held * (1 + sign * 1e-3);
      assert_ok(fdnnuq_model_eval(accurate, x, y));
      for (size_t i = 0; i < n_out; i++)
        slope += sign * v[i] * y[i] / (2e-3 * held);
    }
    x[j] = held;
    assert_near(gradient[j], slope, 2e-5 * fabs(slope));
  }
}

static void stiffness_is_noticed(void **state) {
  size_t calls = 0;
  fdnnuq_model *model = robertson_model(&calls, NULL);
  double x[] = {0.04, 3e7, 1e4};
  double y[6];
  double again[6];
  assert_ok(fdnnuq_model_eval(model, x, y));
  assert_near(y[0], 0.7158270687, 1e-7);
  assert_near(y[2], 9.185534765e-6, 1e-11);
  assert_near(y[1], 4.938274521e-3, 1e-8);
  assert_true(calls < 6000);
  fdnnuq_model *accurate = robertson_model(&calls, "tolerance=1e-11");
  check_gradient(model, accurate, x, (double[]){1, 30, 2e4, 0, 0, 0});
  assert_ok(fdnnuq_model_eval(model, (double[]){0.5, 1e6, 2e4}, again));
  assert_ok(fdnnuq_model_eval(model, x, again));
  assert_memory_equal(y, again, sizeof y);
  fdnnuq_release(accurate);
  fdnnuq_release(model);

  model = robertson_model(&calls, "method=explicit max_steps=2000");
  assert_status(fdnnuq_model_eval(model, x, y), FDNNUQ_NO_SOLUTION, "method=bdf");
  fdnnuq_release(model);
}

static int32_t van_der_pol(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = u[1];
  rate[1] = ((1 - u[0] * u[0]) * u[1] - u[0]) / p[0];
  return 0;
}

/* u' = -k (u - cos t) - sin t keeps to cos t, with refusals from p[1] on. */
static int32_t tracker(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * (u[0] - cos(t)) - sin(t);
  return t > p[1];
}

static void small_stiff_systems_keep_their_accuracy(void **state) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 2, van_der_pol, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "epsilon", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, (double[]){2, 0}, NULL));
  assert_ok(fdnnuq_system_observe(system, 0, 1, (double[]){2}));
  fdnnuq_model *model = make_model(system, "max_steps=20000");
  double y[40];
  assert_ok(fdnnuq_model_eval(model, (double[]){1e-6}, y));
  assert_near(y[0], 1.706167732, 1e-6);
  fdnnuq_release(model);

  double times[40];
  for (size_t k = 0; k < COUNT(times); k++)
    times[k] = 0.25 * (k + 1);
  assert_ok(fdnnuq_system_create(&system, 1, tracker, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "k", 2, (double[]){3, 6}));
  assert_ok(fdnnuq_system_add_parameter(system, "end", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, (double[]){1}, NULL));
  assert_ok(fdnnuq_system_observe(system, 0, COUNT(times), times));
  model = make_model(system, "max_steps=3000");
  for (int power = 1; power <= 13; power += 2) {
    assert_ok(fdnnuq_model_eval(model, (double[]){pow(10, power), 1, 1e5, 99}, y));
    for (size_t k = 0; k < COUNT(times); k++)
      assert_near(y[k], cos(times[k]), 1e-7);
  }
  assert_status(fdnnuq_model_eval(model, (double[]){1e6, 1e6, 1e6, 4.5}, y), FDNNUQ_NO_SOLUTION,
                "t = 4.5,");
  fdnnuq_release(model);
}

enum { CELLS = 199 };

static int32_t heat(void *user, double t, const double *u, const double *p, double *rate) {
  for (size_t i = 0; i < CELLS; i++) {
    double around = (i ? u[i - 1] : 0) + (i + 1 < CELLS ? u[i + 1] : 0);
    rate[i] = p[0] * (CELLS + 1) * (CELLS + 1) * (around - 2 * u[i]);
  }
  return 0;
}

static void a_banded_system_decays_at_its_eigenvalue(void **state) {
  need_sundials();
  double first[CELLS];
  for (size_t i = 0; i < CELLS; i++)
    first[i] = sin(M_PI * (double)(i + 1) / (CELLS + 1));
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, CELLS, heat, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "diffusivity", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, first, NULL));
  assert_ok(fdnnuq_system_observe(system, CELLS / 2, 1, (double[]){0.2}));
  fdnnuq_model *model = make_model(system, "bandwidth=1 max_steps=3000");
  double decay = 0.2 * pow(2 * (CELLS + 1) * sin(M_PI / (2 * (CELLS + 1))), 2);
  double y;
  assert_ok(fdnnuq_model_eval(model, (double[]){0.7}, &y));
  assert_near(y, exp(-0.7 * decay), 1e-7);
  assert_ok(fdnnuq_model_adjoint(model, (double[]){0.7}, (double[]){1}, &y));
  assert_near(y, -decay * exp(-0.7 * decay), 1e-5);
  fdnnuq_release(model);
}

/* u' = a u^2 from u(0) = 1 is infinite at t = 1 / a. Negative values of a choose other faults. */
static int32_t faulty(void *user, double t, const double *u, const double *a, double *rate) {
  if (a[0] == -3)
    return 0;
  rate[0] = a[0] == -4 ? sqrt(1.5 - t) : a[0] * u[0] * u[0];
  if ((a[0] != -1 && a[0] != -2) || t <= 1.25)
    return 0;
  fdnnuq_callback_explain("the table ends");
  return a[0] == -1 ? 1 : -1;
}

static void failures_name_the_time_and_print_nothing(void **method) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 1, faulty, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "a", 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, (double[]){1}, NULL));
  assert_ok(fdnnuq_system_observe(system, 0, 1, (double[]){3}));
  fdnnuq_model *model = make_model(system, *method);
  FILE *captured = fopen(scratch_path("stderr"), "w");
  int original = dup(STDERR_FILENO);
  double y;
  dup2(fileno(captured), STDERR_FILENO);
  fdnnuq_status status = fdnnuq_model_eval(model, (double[]){0.4}, &y);
  dup2(original, STDERR_FILENO);
  assert_status(status, FDNNUQ_NO_SOLUTION, "blows up at t = 2.5:");
  assert_status(fdnnuq_model_eval(model, (double[]){-1}, &y), FDNNUQ_NO_SOLUTION, "t = 1.25,");
  assert_status(fdnnuq_model_eval(model, (double[]){-2}, &y), FDNNUQ_ERROR_STOPPED, "table ends");
  assert_status(fdnnuq_model_eval(model, (double[]){-3}, &y), FDNNUQ_NO_SOLUTION, "not written");
  assert_status(fdnnuq_model_eval(model, (double[]){-4}, &y), FDNNUQ_NO_SOLUTION, "t = 1.5");
  assert_ok(fdnnuq_model_eval(model, (double[]){0.25}, &y));
  assert_near(y, 4, 1e-5);
  fdnnuq_release(model);
  assert_int_equal(lseek(fileno(captured), 0, SEEK_END), 0);
  fclose(captured);
  close(original);
}

static void times_that_differ_by_rounding_are_one(void **method) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, 1, tank, NULL));
  assert_ok(fdnnuq_system_add_parameter(system, "k", 1, (double[]){0.3}));
  assert_ok(fdnnuq_system_add_parameter(system, "feed", 1, (double[]){3 * 0.1}));
  assert_ok(fdnnuq_system_observe(system, 0, 1, (double[]){1}));
  fdnnuq_model *model = make_model(system, *method);
  double x[] = {0, 0, 0, 2};
  double gradient[4];
  assert_ok(fdnnuq_model_eval(model, x, gradient));
  assert_near(gradient[0], 1.4, 1e-9);
  assert_ok(fdnnuq_model_adjoint(model, x, (double[]){1}, gradient));
  assert_near(gradient[2], 0.3, 1e-7);
  assert_near(gradient[1], -0.49, 1e-7);
  fdnnuq_release(model);
}

static void bad_descriptions_are_refused(void **state) {
  const fdnnuq_status bad = FDNNUQ_ERROR_ARGUMENT;
  fdnnuq_system *system;
  fdnnuq_model *model;
  assert_status(fdnnuq_system_create(&system, 0, tank, NULL), bad, "n_states");
  assert_ok(fdnnuq_system_create(&system, 1, tank, NULL));
  assert_status(fdnnuq_ode_model_create(&model, system, NULL), bad, "no unknown parameter");
  assert_status(fdnnuq_system_add_parameter(system, "k", 2, (double[]){2, 1}), bad, "increase");
  assert_ok(fdnnuq_system_add_parameter(system, "k", 0, NULL));
  assert_status(fdnnuq_system_add_parameter(system, "k", 0, NULL), bad, "already");
  assert_status(fdnnuq_system_add_known(system, "c", 0, NULL, NULL), bad, "values");
  assert_status(fdnnuq_ode_model_create(&model, system, NULL), bad, "no output");
  assert_status(fdnnuq_system_observe(system, 1, 1, (double[]){1}), bad, "only 1");
  assert_status(fdnnuq_system_observe(system, 0, 1, (double[]){NAN}), bad, "times");
  assert_status(fdnnuq_system_observe_increments(system, 0, 1, (double[]){1}, (double[]){1}), bad,
                "not later");
  assert_ok(fdnnuq_system_observe(system, 0, 1, (double[]){-1}));
  assert_status(fdnnuq_ode_model_create(&model, system, NULL), bad, "before the start");
  assert_ok(fdnnuq_system_set_start(system, -2, NULL, NULL));
  assert_ok(fdnnuq_system_set_orders(system, (double[]){0.5}, NULL));
  assert_status(fdnnuq_ode_model_create(&model, system, NULL), bad, "fractional");
  assert_null(model);
  fdnnuq_release(system);
}

TEST_MAIN(FOR_ALL_METHODS(stages_and_increments_match_the_closed_form_in_any_units),
          FOR_ALL_METHODS(gradients_match_the_closed_form), TEST(stiffness_is_noticed),
          TEST(small_stiff_systems_keep_their_accuracy),
          TEST(a_banded_system_decays_at_its_eigenvalue),
          FOR_ALL_METHODS(failures_name_the_time_and_print_nothing),
          FOR_ALL_METHODS(times_that_differ_by_rounding_are_one),
          TEST(bad_descriptions_are_refused))
