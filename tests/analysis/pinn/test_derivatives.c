/* The Caputo rules against closed forms, and the loss's Jacobian against differences. */
#include "check.h"

#include "analysis/pinn/train.h"
#include "numerics/linalg.h"

static int32_t unused_rate(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user, (void)t, (void)x, (void)p, (void)rate;
  return -1;
}

/* D^order t^power at t = 1, with an order that rises to that value if `varying`. */
static double caputo(const char *options, int rule, size_t steps, double order, bool varying,
                     double power) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_pinn *pinn = NULL;
  assert_ok(fdnnuq_pinn_create(&pinn, 1, unused_rate, NULL, NULL, options));
  fq_memory memory;
  assert_ok(fq_memory_create(&memory, pinn, steps + 1, 1 / (double)steps, rule, &arena));
  double *u = fq_vector(&arena, steps + 1);
  double *orders = fq_vector(&arena, steps + 1);
  double *derivative = fq_vector(&arena, steps + 1);
  for (size_t k = 0; k <= steps; k++) {
    double t = (double)k / (double)steps;
    u[k] = 3 + pow(t, power);
    orders[k] = varying ? order * (1 + t) / 2 : order;
  }
  fq_memory_apply(&memory, &(fq_recollection){orders, u, .derivative = derivative});
  return derivative[steps];
}

static double exact(double order, double power) {
  return tgamma(1 + power) / tgamma(1 + power - order);
}

static void l1_rule_gives_the_known_sums(void **state) {
  (void)state;
  assert_near(caputo(NULL, FQ_RULE_L1, 100, 0.5, false, 2), 1.5040458, 1e-7);
  assert_near(caputo(NULL, FQ_RULE_L1, 200, 0.5, true, 2), 1.5043420, 1e-7);
  assert_near(caputo(NULL, FQ_RULE_L1, 100, 1, false, 2), 1.99, 1e-9); /* backward Euler */
}

static void quadratic_rule_has_its_order(void **state) {
  (void)state;
  for (int tenths = 1; tenths <= 10; tenths += 3) {
    double k = tenths / 10.0;
    double coarse = caputo(NULL, FQ_RULE_QUADRATIC, 100, k, false, 3) - exact(k, 3);
    double fine = caputo(NULL, FQ_RULE_QUADRATIC, 200, k, true, 3) - exact(k, 3);
    assert_near(log2(coarse / fine), 3 - k, 0.15);
    assert_near(caputo(NULL, FQ_RULE_QUADRATIC, 3000, k, false, k), exact(k, k), 1e-6);
  }
  assert_near(caputo("time_unit=7 gamma_factor=true", FQ_RULE_QUADRATIC, 50, 0.6, false, 0.6),
              pow(7, -0.4), 1e-10);
}

/* Three states and five parameters, now and after each of two delays. */
enum { STATES = 3, PARAMETERS = 5 };

static int32_t tangled(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user;
  rate[0] = p[0] * x[1] * x[3] - sin(x[0] + t);
  rate[1] = p[1] * x[0] * x[2] + p[5] * x[7];
  rate[2] = p[11] * x[4] * x[4] - p[2] * x[2];
  return 0;
}

static int32_t tangled_adjoint(void *user, double t, const double *x, const double *p,
                               const double *w, double *in_x, double *in_p) {
  (void)user;
  in_x[0] = -w[0] * cos(x[0] + t) + w[1] * p[1] * x[2];
  in_x[1] = w[0] * p[0] * x[3];
  in_x[2] = w[1] * p[1] * x[0] - w[2] * p[2];
  in_x[3] = w[0] * p[0] * x[1];
  in_x[4] = w[2] * p[11] * 2 * x[4];
  in_x[7] = w[1] * p[5];
  in_p[0] = w[0] * x[1] * x[3];
  in_p[1] = w[1] * x[0] * x[2];
  in_p[2] = -w[2] * x[2];
  in_p[5] = w[1] * x[7];
  in_p[11] = w[2] * x[4] * x[4];
  return 0;
}

static int32_t history(void *user, double t, double *x, double *slope) {
  (void)user;
  for (int i = 0; i < STATES; i++) {
    x[i] = cos(t + i);
    slope[i] = -sin(t + i);
  }
  return 0;
}

static fdnnuq_pinn *tangled_problem(bool adjoint, bool past, const char *order_form) {
  fdnnuq_pinn *pinn = NULL;
  assert_ok(fdnnuq_pinn_create(&pinn, STATES, tangled, adjoint ? tangled_adjoint : NULL, NULL,
                               "time_unit=2 gamma_factor=true"));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "a", 0.5, -INFINITY, INFINITY, "form=network size=3"));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "b", 1, -INFINITY, 2, "form=legendre size=3"));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "order", 0.7, 0, 1, order_form));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "d", 0.53, 0, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "e", 0.81, 0.1, 2, "form=legendre size=2"));
  assert_ok(fdnnuq_pinn_set_order(pinn, 1, "order"));
  assert_ok(fdnnuq_pinn_add_delay(pinn, "d"));
  assert_ok(fdnnuq_pinn_add_delay(pinn, "e"));
  assert_ok(fdnnuq_pinn_set_start(pinn, 1, (double[]){1, -1, 0.5}, (int32_t[]){0, 1, 1},
                                  past ? history : NULL));
  double from[] = {1, 1.7, 2.2};
  double to[] = {1.5, 2.9, 4};
  assert_ok(fdnnuq_pinn_observe(pinn, 2, 3, from, to, NULL));
  assert_ok(fdnnuq_pinn_observe_increments(pinn, 1, 3, from, to, from, NULL));
  assert_ok(fdnnuq_pinn_observe_sum(pinn, (double[]){1, -2, 0.5}, 3, to, to, NULL));
  return pinn;
}

static void check_jacobian(fq_loss *loss, bool all, fq_arena *arena) {
  size_t n = fq_loss_choose(loss, all);
  size_t rows = loss->squares.rows[loss->squares.n_blocks];
  double *x = fq_vector(arena, n);
  double *gradient = fq_vector(arena, n);
  double *gram = fq_matrix(arena, n, n);
  double *columns = fq_matrix(arena, n, rows);
  double value = 0;
  fq_loss_get(loss, x);
  assert_ok(fq_loss_evaluate(loss, true, &value));
  fq_squares_pull(&loss->squares, gradient);
  fq_squares_gram(&loss->squares, gram);
  for (size_t i = 0; i < n; i++) {
    double held = x[i];
    double slope = 0;
    for (int side = -1; side <= 1; side += 2) {
      x[i] = held + side * 1e-5;
      fq_loss_set(loss, x);
      assert_ok(fq_loss_evaluate(loss, false, &value));
      fq_axpy(rows, side / 2e-5, loss->squares.residuals, columns + i * rows);
      slope += side * value / 2e-5;
    }
    x[i] = held;
    assert_near(2 * gradient[i], slope, 1e-6 * (1 + fabs(slope)));
    for (size_t j = 0; j <= i; j++)
      assert_near(gram[i * n + j], fq_dot(rows, columns + i * rows, columns + j * rows),
                  1e-6 * (1 + sqrt(gram[i * n + i] * gram[j * n + j])));
  }
  fq_loss_set(loss, x);
}

static void jacobian_matches_differences(void **state) {
  (void)state;
  for (size_t trial = 0; trial < 6; trial++) {
    FQ_SCRATCH(arena);
    FQ_OWNED fdnnuq_pinn *pinn =
        tangled_problem(trial < 4, trial % 2, trial % 4 < 2 ? "form=legendre size=4" : NULL);
    fq_pinn_settings settings = {.width = 5, .depth = 2 + trial % 3, .gamma = 0.6, .end = 4};
    fdnnuq_random random = fq_random_stream(trial, "test", 0);
    fq_curve curves[STATES + PARAMETERS];
    for (size_t c = 0; c < COUNT(curves); c++) {
      curves[c] = fq_pinn_outline(pinn, &settings, c);
      curves[c].scale = 0.5 + 0.1 * (double)c;
      assert_ok(fq_curve_create(curves + c, &arena));
      fq_random_normals(&random, curves[c].n_weights, curves[c].weights);
      fq_scale(curves[c].n_weights, 0.4, curves[c].weights);
      fq_fill(curves[c].n_breaks, 2.345, curves[c].breaks);
      fq_curve_refresh(curves + c);
    }
    fq_loss loss;
    assert_ok(fq_loss_create(&loss, pinn, curves, 71, trial == 3 ? FQ_RULE_L1 : FQ_RULE_QUADRATIC,
                             &arena));
    for (size_t k = 0; k < loss.squares.rows[loss.squares.n_blocks]; k++)
      loss.squares.weights[k] = 0.2 * fq_random_uniform(&random);
    check_jacobian(&loss, false, &arena);
    check_jacobian(&loss, true, &arena);
  }
}

TEST_MAIN(TEST(l1_rule_gives_the_known_sums), TEST(quadratic_rule_has_its_order),
          TEST(jacobian_matches_differences))
