#include "check.h"

/* -u'' + x0 u' + x1 u^3 = source on (0, 1), with u = 0 at both ends. The Jacobian is not symmetric.
 * The source makes u = t (1 - t) the discrete solution at x = `truth`. */
enum { N = 40 };
static const double H = 1.0 / (N + 1), truth[] = {8, 30};

typedef struct {
  double diagonal[N];
  size_t products, stop_after;
} beam;

static double at(const double *u, size_t i) {
  return i < N ? u[i] : 0;
}

static double slope(const double *u, size_t i) {
  return (at(u, i + 1) - at(u, i - 1)) / (2 * H);
}

static double transport(double speed, const double *u, size_t i) {
  return (2 * u[i] - at(u, i - 1) - at(u, i + 1)) / (H * H) + speed * slope(u, i);
}

static double exact(size_t i) {
  return H * (i + 1) * (1 - H * (i + 1));
}

static int32_t residual(void *user, const double *x, const double *u, double *result) {
  for (size_t i = 0; i < N; i++) {
    double source = 2 + truth[0] * (1 - 2 * H * (i + 1)) + truth[1] * pow(exact(i), 3);
    result[i] = transport(x[0], u, i) + x[1] * pow(u[i], 3) - source;
  }
  return 0;
}

static int32_t jacobian(void *user, const double *x, const double *u, const double *v,
                        double *result) {
  beam *it = user;
  for (size_t i = 0; i < N; i++)
    result[i] = transport(x[0], v, i) + 3 * x[1] * u[i] * u[i] * v[i];
  if (++it->products != it->stop_after)
    return 0;
  fdnnuq_callback_explain("the licence ran out");
  return -1;
}

static int32_t jacobian_transposed(void *user, const double *x, const double *u, const double *v,
                                   double *result) {
  return jacobian(user, (double[]){-x[0], x[1]}, u, v, result);
}

static int32_t input_transposed(void *user, const double *x, const double *u, const double *v,
                                double *result) {
  result[0] = result[1] = 0;
  for (size_t i = 0; i < N; i++) {
    result[0] += v[i] * slope(u, i);
    result[1] += v[i] * pow(u[i], 3);
  }
  return 0;
}

static int32_t factor(void *user, const double *x, const double *u) {
  double *pivots = ((beam *)user)->diagonal;
  double product = pow(H, -4) - pow(x[0] / (2 * H), 2);
  for (size_t i = 0; i < N; i++)
    pivots[i] = 2 / (H * H) + 3 * x[1] * u[i] * u[i] - (i ? product / pivots[i - 1] : 0);
  return 0;
}

static int32_t invert(void *user, const double *x, const double *u, const double *v, double *z) {
  const double *pivots = ((beam *)user)->diagonal;
  for (size_t i = 0; i < N; i++)
    z[i] = (v[i] + (1 / (H * H) + x[0] / (2 * H)) * at(z, i - 1)) / pivots[i];
  for (size_t i = N - 1; i--;)
    z[i] += (1 / (H * H) - x[0] / (2 * H)) * z[i + 1] / pivots[i];
  return 0;
}

static int32_t invert_transposed(void *user, const double *x, const double *u, const double *v,
                                 double *z) {
  return invert(user, (double[]){-x[0], x[1]}, u, v, z);
}

static int32_t observe(void *user, const double *x, const double *u, double *y) {
  y[0] = u[5] * u[30];
  y[1] = x[1] * u[20];
  return 0;
}

static int32_t observe_adjoint(void *user, const double *x, const double *u, const double *v,
                               double *by_state, double *by_input) {
  by_state[5] = v[0] * u[30];
  by_state[30] = v[0] * u[5];
  by_state[20] = v[1] * x[1];
  by_input[1] = v[1] * u[20];
  return 0;
}

static void finds_a_known_solution_and_a_preconditioner_saves_work(void **state) {
  size_t products[2];
  for (int preconditioned = 0; preconditioned < 2; preconditioned++) {
    beam it = {0};
    fdnnuq_model *model;
    double u[N];
    assert_ok(fdnnuq_residual_model_create(&model, 2, N, N, residual, jacobian, NULL, &it, NULL));
    if (preconditioned)
      assert_ok(fdnnuq_residual_model_set_preconditioner(model, factor, invert, NULL));
    assert_ok(fdnnuq_model_eval(model, truth, u));
    for (size_t i = 0; i < N; i++)
      assert_near(u[i], exact(i), 1e-9);
    assert_false(fdnnuq_model_has_adjoint(model));
    products[preconditioned] = it.products;
    fdnnuq_release(model);
  }
  assert_true(10 * products[1] < products[0]);
}

static void the_adjoint_matches_differences(void **state) {
  const double x[] = {3, 50};
  for (int observed = 0; observed < 2; observed++) {
    beam it = {0};
    fdnnuq_model *model;
    fdnnuq_observe_adjoint_fn back = observed ? observe_adjoint : NULL;
    assert_ok(fdnnuq_residual_model_create(&model, 2, N, observed ? 2 : N, residual, jacobian,
                                           observed ? observe : NULL, &it, NULL));
    assert_ok(
        fdnnuq_residual_model_set_adjoint(model, jacobian_transposed, input_transposed, back));
    assert_ok(fdnnuq_model_check_adjoint(model, x, NULL, NULL, NULL));
    assert_ok(fdnnuq_residual_model_set_preconditioner(model, factor, invert, invert_transposed));
    assert_ok(fdnnuq_model_check_adjoint(model, x, NULL, NULL, "tolerance=1e-7"));
    assert_ok(fdnnuq_residual_model_set_adjoint(model, jacobian, input_transposed, back));
    assert_status(fdnnuq_model_check_adjoint(model, x, NULL, NULL, NULL), FDNNUQ_UNRELIABLE,
                  "wrong");
    fdnnuq_release(model);
  }
}

static void a_callback_stops_the_solve_and_leaves_no_mark(void **state) {
  beam it = {0};
  fdnnuq_model *model;
  double first[N], again[N];
  assert_ok(fdnnuq_residual_model_create(&model, 2, N, N, residual, jacobian, NULL, &it, NULL));
  assert_ok(fdnnuq_residual_model_set_preconditioner(model, factor, invert, NULL));
  assert_ok(fdnnuq_model_eval(model, truth, first));
  for (size_t all = it.products, last = 1; last <= all; last++) {
    it = (beam){.stop_after = last};
    assert_status(fdnnuq_model_eval(model, truth, again), FDNNUQ_ERROR_STOPPED, "licence");
    assert_int_equal(it.products, last);
    assert_ok(fdnnuq_model_eval(model, truth, again));
    assert_memory_equal(first, again, sizeof first);
  }
  fdnnuq_release(model);
}

/* scale (log u - x) = 0, from u = 1. A full step for x < -1 leaves the domain. */
static int32_t logarithm(void *scale, const double *x, const double *u, double *result) {
  result[0] = *(double *)scale * (log(u[0]) - x[0]);
  if (u[0] <= 0)
    fdnnuq_callback_explain("u is not positive");
  return u[0] <= 0;
}

static int32_t logarithm_slope(void *scale, const double *x, const double *u, const double *v,
                               double *result) {
  result[0] = *(double *)scale * v[0] / u[0];
  return 0;
}

static int32_t one(void *user, const double *x, double *u) {
  u[0] = 1;
  return 0;
}

static void steps_shorten_at_the_edge_of_the_domain_in_any_units(void **state) {
  const double scales[] = {1, 1e-40, 1e40}, targets[] = {-9, 0, 25};
  for (size_t i = 0; i < COUNT(scales); i++) {
    fdnnuq_model *model;
    double u;
    assert_ok(fdnnuq_residual_model_create(&model, 1, 1, 1, logarithm, logarithm_slope, NULL,
                                           (void *)&scales[i], NULL));
    assert_status(fdnnuq_model_eval(model, targets, &u), FDNNUQ_NO_SOLUTION, "not positive");
    assert_ok(fdnnuq_residual_model_set_guess(model, one));
    for (size_t k = 0; k < COUNT(targets); k++) {
      assert_ok(fdnnuq_model_eval(model, &targets[k], &u));
      assert_near(log(u), targets[k], 1e-8);
    }
    fdnnuq_release(model);
  }
}

/* u^2 + x = 0. It also solves another PETSc model, from inside this one. */
static int32_t square(void *inner, const double *x, const double *u, double *result) {
  double field[4];
  result[0] = u[0] * u[0] + x[0];
  return fdnnuq_model_eval(inner, (double[]){1, 1}, field);
}

static int32_t square_slope(void *inner, const double *x, const double *u, const double *v,
                            double *result) {
  result[0] = 2 * u[0] * v[0];
  return 0;
}

static void equations_without_a_root_have_no_solution(void **state) {
  fdnnuq_model *inner, *model;
  double u;
  assert_ok(fdnnuq_diffusion_reaction_create(&inner, "n=2"));
  assert_ok(fdnnuq_residual_model_create(&model, 1, 1, 1, square, square_slope, NULL, inner, NULL));
  assert_status(fdnnuq_model_eval(model, (double[]){-4}, &u), FDNNUQ_NO_SOLUTION, "singular");
  assert_ok(fdnnuq_residual_model_set_guess(model, one));
  for (int i = 1; i <= 20; i++)
    assert_status(fdnnuq_model_eval(model, (double[]){0.25 * i}, &u), FDNNUQ_NO_SOLUTION, "failed");
  assert_ok(fdnnuq_model_eval(model, (double[]){-4}, &u));
  assert_near(u, 2, 1e-9);
  fdnnuq_release(model);
  fdnnuq_release(inner);
}

/* u^3 + u = x. From far off, the first residual is so large that a small share of it is no root. */
static int32_t cubic(void *user, const double *x, const double *u, double *result) {
  result[0] = pow(u[0], 3) + u[0] - x[0];
  return 0;
}

static int32_t cubic_slope(void *user, const double *x, const double *u, const double *v,
                           double *result) {
  result[0] = (3 * u[0] * u[0] + 1) * v[0];
  return 0;
}

static int32_t far_off(void *user, const double *x, double *u) {
  u[0] = 1e6;
  return 0;
}

static void a_poor_guess_does_not_loosen_the_answer(void **state) {
  fdnnuq_model *model;
  double u;
  assert_ok(fdnnuq_residual_model_create(&model, 1, 1, 1, cubic, cubic_slope, NULL, NULL, NULL));
  assert_ok(fdnnuq_residual_model_set_guess(model, far_off));
  assert_ok(fdnnuq_model_eval(model, (double[]){10}, &u));
  assert_near(u, 2, 1e-8);
  assert_ok(fdnnuq_model_eval(model, (double[]){0}, &u));
  assert_near(u, 0, 1e-8);
  fdnnuq_release(model);
}

/* (u - 1)^2 + 1 is flat at the guess, where Newton's step vanishes though there is no root. */
static int32_t bowl(void *user, const double *x, const double *u, double *result) {
  result[0] = pow(u[0] - 1, 2) + 1;
  return 0;
}

static int32_t bowl_slope(void *user, const double *x, const double *u, const double *v,
                          double *result) {
  result[0] = 2 * (u[0] - 1) * v[0];
  return 0;
}

static int32_t exact_guess(void *user, const double *x, double *u) {
  for (size_t i = 0; i < N; i++)
    u[i] = exact(i);
  return 0;
}

static void a_stall_is_success_only_at_a_root(void **state) {
  fdnnuq_model *model;
  beam it = {0};
  double u[N];
  assert_ok(fdnnuq_residual_model_create(&model, 1, 1, 1, bowl, bowl_slope, NULL, NULL, NULL));
  assert_ok(fdnnuq_residual_model_set_guess(model, one));
  assert_status(fdnnuq_model_eval(model, truth, u), FDNNUQ_NO_SOLUTION, "singular");
  fdnnuq_release(model);
  assert_ok(fdnnuq_residual_model_create(&model, 2, N, N, residual, jacobian, NULL, &it, NULL));
  assert_ok(fdnnuq_residual_model_set_guess(model, exact_guess));
  for (int i = 0; i < 50; i++) {
    assert_ok(fdnnuq_model_eval(model, (double[]){truth[0] + pow(0.5, i) * 1e-6, truth[1]}, u));
    assert_near(u[7], exact(7), 1e-6);
  }
  fdnnuq_release(model);
}

static void bad_input_is_named(void **state) {
  fdnnuq_model *model;
  assert_status(fdnnuq_residual_model_create(&model, 2, N, 2, residual, jacobian, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "n_out is 2");
  assert_status(
      fdnnuq_residual_model_create(&model, 2, 0, 2, residual, jacobian, observe, NULL, ""),
      FDNNUQ_ERROR_ARGUMENT, "n_state");
  assert_status(fdnnuq_residual_model_create(&model, 2, N, N, residual, NULL, NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "jacobian");
  assert_ok(fdnnuq_residual_model_create(&model, 2, N, 2, residual, jacobian, observe, NULL, NULL));
  assert_status(fdnnuq_residual_model_set_adjoint(model, jacobian, input_transposed, NULL),
                FDNNUQ_ERROR_ARGUMENT, "observe_adjoint");
  fdnnuq_release(model);
  assert_ok(fdnnuq_diffusion_reaction_create(&model, "n=2"));
  assert_status(fdnnuq_residual_model_set_guess(model, one), FDNNUQ_ERROR_ARGUMENT,
                "not a residual model");
  fdnnuq_release(model);
}

TEST_MAIN(TEST(finds_a_known_solution_and_a_preconditioner_saves_work),
          TEST(the_adjoint_matches_differences),
          TEST(a_callback_stops_the_solve_and_leaves_no_mark),
          TEST(steps_shorten_at_the_edge_of_the_domain_in_any_units),
          TEST(equations_without_a_root_have_no_solution),
          TEST(a_poor_guess_does_not_loosen_the_answer), TEST(a_stall_is_success_only_at_a_root),
          TEST(bad_input_is_named))
