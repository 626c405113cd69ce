/* What is learnt, against closed forms. */
#include "systems.h"

enum { N = 61 };

static fdnnuq_pinn *begin(size_t n, fdnnuq_rate_fn rate, const double *start) {
  fdnnuq_pinn *pinn = NULL;
  assert_ok(fdnnuq_pinn_create(&pinn, n, rate, NULL, NULL, NULL));
  assert_ok(fdnnuq_pinn_set_start(pinn, 0, start, NULL, NULL));
  return pinn;
}

static void finish(fdnnuq_pinn *pinn, fdnnuq_pinn_fit *fit) {
  fdnnuq_release(pinn);
  fdnnuq_release(fit);
}

static int32_t spring(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user, (void)t;
  rate[0] = x[1];
  rate[1] = -p[0] * x[0];
  return 0;
}

/* x = size sin(w t + 1), with its velocity neither observed nor known at the start. */
static void hidden_state_is_learnt_in_any_units(void **state) {
  (void)state;
  static const double units[][2] = {{1, 1}, {1e-7, 1e3}, {1e9, 1e-2}};
  for (size_t u = 0; u < COUNT(units); u++) {
    double size = units[u][0];
    double w = 2 * units[u][1];
    double times[N];
    double values[N];
    spread_times(N, 20 / w, times);
    for (size_t k = 0; k < N; k++)
      values[k] = size * sin(w * times[k] + 1);
    double start[] = {values[0], 0};
    fdnnuq_pinn *pinn = begin(2, spring, start);
    assert_ok(fdnnuq_pinn_set_start(pinn, 0, start, (int32_t[]){0, 1}, NULL));
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "w2", 0.3 * w * w, 0, INFINITY, NULL));
    assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, values, NULL));
    fdnnuq_pinn_fit *fit = train(pinn, "ensemble=2");
    assert_near(learnt(fit, 0, 0, NULL) / (w * w), 1, 1e-4);
    double t = 7.77 / w;
    double x[2];
    double slopes[2];
    assert_ok(fdnnuq_pinn_fit_member(fit, 1, 1, &t, x, slopes, NULL));
    assert_near(x[1] / (size * w), cos(8.77), 1e-3);
    assert_near(slopes[1] / (size * w * w), -sin(8.77), 1e-3);
    t = 25 / w;
    assert_ok(fdnnuq_pinn_integrate(pinn, fit, 0, times[N - 1], NULL, 1, &t, x, NULL));
    assert_near(x[0] / size, sin(26), 1e-3);
    finish(pinn, fit);
  }
}

/* k = 0.3 + 0.2 sin t, from increments alone. */
static void varying_rate_is_learnt_in_each_form(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"form=network", "ensemble=1"},
      {"form=legendre size=16", "ensemble=1"},
      {"form=network size=12", "ensemble=1 depth=3 width=16 tolerance=0"}};
  double times[N];
  double x[N];
  double gains[N];
  spread_times(N, 6, times);
  for (size_t k = 0; k < N; k++) {
    x[k] = exp(-0.3 * times[k] + 0.2 * (cos(times[k]) - 1));
    gains[k] = k ? x[k] - x[k - 1] : 0;
  }
  for (size_t i = 0; i < COUNT(cases); i++) {
    fdnnuq_pinn *pinn = begin(1, decay, x);
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 0.5, 0, 2, cases[i][0]));
    assert_ok(fdnnuq_pinn_observe_increments(pinn, 0, N - 1, times, times + 1, gains + 1, NULL));
    fdnnuq_pinn_fit *fit = train(pinn, cases[i][1]);
    for (size_t k = 0; k < N; k++)
      assert_near(learnt(fit, 0, times[k], NULL), 0.3 + 0.2 * sin(times[k]), 0.005);
    double later = 0;
    assert_ok(fdnnuq_pinn_integrate(pinn, fit, 0, 6, &(double){2}, 1, &(double){8}, &later, NULL));
    assert_near(later / x[N - 1], exp(-2 * 2 * learnt(fit, 0, 6, NULL)), 1e-4);
    finish(pinn, fit);
  }
}

static double mittag_leffler(double order, double z) {
  double sum = 0;
  for (int j = 0; j < 150; j++)
    sum += pow(z, j) / tgamma(order * j + 1);
  return sum;
}

static void order_and_rate_of_relaxation_are_learnt(void **state) {
  (void)state;
  static const double orders[] = {0.4, 0.7, 0.95, 1};
  for (size_t i = 0; i < COUNT(orders); i++) {
    double times[N];
    double x[N];
    spread_times(N, 3, times);
    for (size_t k = 0; k < N; k++)
      x[k] = mittag_leffler(orders[i], -0.8 * pow(times[k], orders[i]));
    fdnnuq_pinn *pinn = begin(1, decay, x);
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 0.3, 0, INFINITY, NULL));
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "order", 0.5, 0, 1, NULL));
    assert_ok(fdnnuq_pinn_set_order(pinn, 0, "order"));
    assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
    fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
    assert_near(learnt(fit, 0, 0, NULL), 0.8, 0.004);
    assert_near(learnt(fit, 1, 0, NULL), orders[i], 0.004);
    double later = 0;
    assert_ok(fdnnuq_pinn_integrate(pinn, fit, 0, 3, NULL, 1, &(double){4}, &later, NULL));
    assert_near(later, mittag_leffler(orders[i], -0.8 * pow(4, orders[i])), 0.002);
    finish(pinn, fit);
  }
}

static double wandering_order(double t) {
  return 0.6 + 0.3 * sin(t / 2);
}

/* The Caputo derivative of t^2. */
static int32_t forced(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user, (void)x, (void)p;
  rate[0] = 2 * pow(t, 2 - wandering_order(t)) / tgamma(3 - wandering_order(t));
  return 0;
}

static void varying_order_is_learnt(void **state) {
  (void)state;
  double times[N];
  double x[N];
  spread_times(N, 20, times);
  for (size_t k = 0; k < N; k++)
    x[k] = times[k] * times[k];
  fdnnuq_pinn *pinn = begin(1, forced, x);
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "order", 0.5, 0, 1, "form=legendre size=14"));
  assert_ok(fdnnuq_pinn_set_order(pinn, 0, "order"));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
  /* Near t = 1.8 the derivative does not depend on the order, and before that two orders give it.
   */
  for (size_t k = 12; k < N; k++)
    assert_near(learnt(fit, 0, times[k], NULL), wandering_order(times[k]), 0.01);
  finish(pinn, fit);
}

static int32_t fractional_sir(void *user, double t, const double *x, const double *p,
                              double *rate) {
  (void)user, (void)t;
  rate[0] = -p[0] * x[0] * x[1];
  rate[2] = x[1] / 6;
  rate[1] = -rate[0] - rate[2];
  return 0;
}

static const double sir_truth[] = {0.5, 0.89, 0.99, 0.87};

static int32_t true_sir(void *user, double t, double *p) {
  (void)user, (void)t;
  memcpy(p, sir_truth, sizeof sir_truth);
  return 0;
}

static void three_orders_are_learnt_with_a_hidden_state(void **state) {
  (void)state;
  fdnnuq_pinn *pinn = begin(3, fractional_sir, (double[]){0.99, 0.01, 0});
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "beta", 0.25, 0, 2, NULL));
  for (size_t i = 0; i < 3; i++) {
    const char name[] = {"SIR"[i], 0};
    assert_ok(fdnnuq_pinn_add_parameter(pinn, name, 0.7, 0, 1, NULL));
    assert_ok(fdnnuq_pinn_set_order(pinn, i, name));
  }
  double times[N];
  double x[N][3];
  spread_times(N, 100, times);
  assert_ok(fdnnuq_pinn_simulate(pinn, true_sir, NULL, N, times, x[0], NULL));
  assert_near(x[N - 1][0] + x[N - 1][1] + x[N - 1][2], 0.9275, 0.001);
  for (size_t i = 1; i < 3; i++) {
    double values[N];
    for (size_t k = 0; k < N; k++)
      values[k] = x[k][i];
    assert_ok(fdnnuq_pinn_observe(pinn, i, N, times, values, NULL));
  }
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1 width=48");
  for (size_t p = 0; p < 4; p++)
    assert_near(learnt(fit, p, 0, NULL), sir_truth[p], 0.01);
  finish(pinn, fit);
}

static int32_t lagging(void *user, double t, const double *x, const double *p, double *rate) {
  return decay(user, t, x + 1, p, rate);
}

/* x' = -k x(t - d), with x = 1 until the start. */
static double lagging_solution(double k, double d, double t) {
  double sum = 0;
  for (int j = 0; t > (j - 1) * d; j++)
    sum += pow(-k * (t - (j - 1) * d), j) / tgamma(j + 1);
  return sum;
}

static int32_t true_lag(void *user, double t, double *p) {
  (void)user, (void)t;
  p[0] = 0.9;
  p[1] = 1.3;
  return 0;
}

static fdnnuq_pinn *lagging_problem(void) {
  fdnnuq_pinn *pinn = begin(1, lagging, &(double){1});
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 0.5, 0, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "d", 0.8, 0.1, 3, NULL));
  assert_ok(fdnnuq_pinn_add_delay(pinn, "d"));
  return pinn;
}

static void delay_is_simulated_and_learnt(void **state) {
  (void)state;
  double times[N];
  double x[N];
  spread_times(N, 10, times);
  fdnnuq_pinn *pinn = lagging_problem();
  assert_ok(fdnnuq_pinn_simulate(pinn, true_lag, NULL, N, times, x, NULL));
  for (size_t k = 0; k < N; k++)
    assert_near(x[k], lagging_solution(0.9, 1.3, times[k]), 1e-5);
  assert_status(fdnnuq_pinn_simulate(pinn, true_lag, NULL, N, times, x, "steps=8"),
                FDNNUQ_ERROR_ARGUMENT, "raise the option steps");
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=2");
  assert_near(learnt(fit, 0, 0, NULL), 0.9, 0.001);
  assert_near(learnt(fit, 1, 0, NULL), 1.3, 0.001);
  assert_ok(fdnnuq_pinn_integrate(pinn, fit, 1, 10, NULL, 1, &(double){14}, x, NULL));
  assert_near(x[0], lagging_solution(0.9, 1.3, 14), 0.002);
  finish(pinn, fit);
}

static int32_t wave(void *user, double t, double *x, double *slope) {
  (void)user;
  *x = cos(t);
  *slope = -sin(t);
  return 0;
}

/* cos t solves x' = -x(t - pi / 2), if it is also the history. */
static void history_is_used(void **state) {
  (void)state;
  double times[N];
  double x[N];
  spread_times(N, 8, times);
  for (size_t k = 0; k < N; k++)
    x[k] = cos(times[k]);
  fdnnuq_pinn *pinn = lagging_problem();
  assert_ok(fdnnuq_pinn_set_start(pinn, 0, x, NULL, wave));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
  assert_near(learnt(fit, 1, 0, NULL), M_PI / 2, 1e-3);
  assert_ok(fdnnuq_pinn_integrate(pinn, fit, 0, 0, NULL, 1, &(double){5}, x, NULL));
  assert_near(x[0], cos(5), 1e-3);
  finish(pinn, fit);
}

/* Fractional relaxation with a delay: x = sum_j (-1)^j (t - j + 1)^(j k) / Gamma(j k + 1). */
static void delay_and_order_are_simulated_together(void **state) {
  (void)state;
  fdnnuq_pinn *pinn = begin(1, lagging, &(double){1});
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "one", 1, 1, 1, NULL));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "order", 0.8, 0.8, 0.8, NULL));
  assert_ok(fdnnuq_pinn_add_delay(pinn, "one"));
  assert_ok(fdnnuq_pinn_set_order(pinn, 0, "order"));
  double x = 0;
  double expected = 0;
  assert_ok(fdnnuq_pinn_simulate(pinn, NULL, NULL, 1, &(double){3.5}, &x, NULL));
  for (int j = 0; j <= 4; j++)
    expected += pow(-pow(4.5 - j, 0.8), j) / tgamma(0.8 * j + 1);
  assert_near(x, expected, 1e-4);
  finish(pinn, NULL);
}

static int32_t infusion(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user;
  rate[0] = (t <= 2) - p[0] * x[0];
  return 0;
}

static void break_lets_a_state_turn_a_corner(void **state) {
  (void)state;
  double times[N];
  double x[N];
  spread_times(N, 6, times);
  for (size_t k = 0; k < N; k++)
    x[k] = -expm1(-fmin(times[k], 2)) * exp(-fmax(times[k] - 2, 0));
  fdnnuq_pinn *pinn = begin(1, infusion, x);
  fdnnuq_pinn_fit *fit = NULL;
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 0.2, 0, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
  assert_status(fdnnuq_pinn_train(&fit, pinn, "ensemble=1 width=24", NULL, NULL), FDNNUQ_UNRELIABLE,
                "out of balance");
  fdnnuq_release(fit);
  assert_ok(fdnnuq_pinn_add_break(pinn, 2));
  fit = train(pinn, "ensemble=1 width=24");
  assert_near(learnt(fit, 0, 0, NULL), 1, 1e-4);
  finish(pinn, fit);
}

/* The spread of k is sd / |dx/dk|. Its estimate from 40 pairs errs by 11%, and the bootstrap's
 * noise by another 15%. The second parameter has no effect. */
static void spread_shows_noise_and_what_is_undetermined(void **state) {
  (void)state;
  double times[N];
  double x[N];
  double sd[N];
  double information = 0;
  unsigned short seed[] = {1, 2, 3};
  spread_times(N, 6, times);
  for (size_t k = 0; k < N; k++) {
    sd[k] = 0.02;
    x[k] = exp(-times[k] / 2) + sd[k] * sqrt(12) * (erand48(seed) - 0.5);
    information += pow(times[k] * exp(-times[k] / 2) / sd[k], 2);
  }
  for (int known = 0; known < 2; known++) {
    fdnnuq_pinn *pinn = begin(1, decay, &(double){1});
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 1, 0, INFINITY, NULL));
    assert_ok(fdnnuq_pinn_add_parameter(pinn, "idle", 1, 0, INFINITY, NULL));
    assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, known ? sd : NULL));
    fdnnuq_pinn_fit *fit = train(pinn, "ensemble=80 width=16 iterations=0");
    double spread = 0;
    assert_near(learnt(fit, 0, 0, &spread), 0.5, 3 / sqrt(information));
    assert_near(spread * sqrt(information), 1, known ? 0.33 : 0.55);
    learnt(fit, 1, 0, &spread);
    assert_true(spread > 0.3);
    finish(pinn, fit);
  }
}

static void wrong_model_is_unreliable(void **state) {
  (void)state;
  double times[N];
  double x[N];
  spread_times(N, 12, times);
  for (size_t k = 0; k < N; k++)
    x[k] = cos(times[k]);
  fdnnuq_pinn *pinn = begin(1, decay, x);
  fdnnuq_pinn_fit *fit = NULL;
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 1, 0, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, times, x, NULL));
  assert_status(fdnnuq_pinn_train(&fit, pinn, "ensemble=1", NULL, NULL), FDNNUQ_UNRELIABLE,
                "misses the data");
  assert_non_null(fit);
  finish(pinn, fit);
}

TEST_MAIN(TEST(hidden_state_is_learnt_in_any_units), TEST(varying_rate_is_learnt_in_each_form),
          TEST(order_and_rate_of_relaxation_are_learnt), TEST(varying_order_is_learnt),
          TEST(three_orders_are_learnt_with_a_hidden_state), TEST(delay_is_simulated_and_learnt),
          TEST(history_is_used), TEST(delay_and_order_are_simulated_together),
          TEST(break_lets_a_state_turn_a_corner), TEST(spread_shows_noise_and_what_is_undetermined),
          TEST(wrong_model_is_unreliable))
