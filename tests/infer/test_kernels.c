/* Every kernel, under every method and reference, against closed forms and quadrature. */
#include "toy.h"

static const char *const kernels[] = {"auto", "am", "pcn", "inf_mala", "inf_hmc"};
static const char *const ways[] = {"method=full", "method=full reference=prior", "method=exact",
                                   "method=exact reference=prior", "method=surrogate"};

static void each_way(fdnnuq_problem *problem,
                     void (*verify)(const fdnnuq_posterior *, const void *), const void *truth) {
  for (size_t k = 0; k < COUNT(kernels); k++)
    for (size_t w = 0; w < COUNT(ways); w++) {
      fdnnuq_posterior *posterior =
          infer_as(FDNNUQ_OK, problem, "kernel=%s %s seed=%zu target_ess=2000", kernels[k], ways[w],
                   10 * k + w);
      verify(posterior, truth);
      fdnnuq_release(posterior);
    }
  fdnnuq_release(problem);
}

static void verify_moments(const fdnnuq_posterior *posterior, const void *truth) {
  size_t dim;
  assert_ok(fdnnuq_posterior_draws(posterior, NULL, NULL, NULL, &dim));
  for (size_t j = 0; j < dim; j++)
    assert_moments(posterior, j, ((const double *)truth)[2 * j],
                   ((const double *)truth)[2 * j + 1]);
}

static void a_prior_mean_is_not_forgotten(void **state) {
  toy t = {toy_identity, toy_identity_adjoint, NULL, {{"normal", 3, 1}}, 1, {3}, {1}};
  each_way(toy_problem(&t), verify_moments, (double[]){3, M_SQRT1_2});
}

static int32_t sum(void *user, const double *x, double *y) {
  y[0] = x[0] + x[1] + x[2];
  return 0;
}

static int32_t sum_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = jt_v[1] = jt_v[2] = v[0];
  return 0;
}

/* Given a noisy sum, term j gains v_j (datum - sum of means) / (sum of v + noise variance). */
static void a_correlated_gaussian_is_recovered(void **state) {
  toy t = {sum, sum_adjoint, NULL, {{"normal", 3, 1}, {"normal", -5, 2}, {"normal", 10, 0.5}},
           1,   {12},        {0.5}};
  double truth[6];
  for (size_t j = 0; j < 3; j++) {
    double v = t.priors[j].b * t.priors[j].b;
    truth[2 * j] = t.priors[j].a + v * 4 / 5.5;
    truth[2 * j + 1] = sqrt(v - v * v / 5.5);
  }
  each_way(toy_problem(&t), verify_moments, truth);
}

static int32_t grow(void *user, const double *x, double *y) {
  y[0] = exp(x[0]);
  return 0;
}

static int32_t grow_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = exp(x[0]) * v[0];
  return 0;
}

/* The mean and sd, by the trapezoidal rule, of a problem with one normal parameter and one datum.
 */
static void integrate(const toy *t, double *truth) {
  double sums[3] = {0};
  for (int i = -16000; i <= 16000; i++) {
    double x = t->priors->a + t->priors->b * i * 5e-4;
    double y;
    t->forward(NULL, &x, &y);
    for (int k = 0; k < 3; k++)
      sums[k] += pow(x, k) * exp(-(pow(i * 5e-4, 2) + pow((y - t->data[0]) / t->sd[0], 2)) / 2);
  }
  truth[0] = sums[1] / sums[0];
  truth[1] = sqrt(sums[2] / sums[0] - truth[0] * truth[0]);
}

static void a_skewed_posterior_is_recovered(void **state) {
  toy t = {grow, grow_adjoint, NULL, {{"normal", 0.5, 1}}, 1, {1}, {0.7}};
  double truth[2];
  integrate(&t, truth);
  each_way(toy_problem(&t), verify_moments, truth);
}

static int32_t inside_only(void *user, const double *x, double *y) {
  y[0] = x[0];
  return x[0] > 0 && x[0] < 1 ? 0 : -1;
}

static void the_solver_never_leaves_a_u_shaped_prior(void **state) {
  toy t = {inside_only, toy_identity_adjoint, NULL, {{"beta", 0.5, 0.5}}, 1, {0.5}, {1e3}};
  each_way(toy_problem(&t), verify_moments, (double[]){0.5, sqrt(0.125)});
}

static void a_gradient_kernel_needs_a_gradient(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 3, 1}}, 1, {3}, {1}});
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_infer(&posterior, problem, "method=full kernel=inf_hmc"),
                FDNNUQ_ERROR_UNAVAILABLE, "no adjoint");
  assert_null(posterior);
  posterior = infer_as(FDNNUQ_OK, problem, "kernel=inf_hmc");
  assert_moments(posterior, 0, 3, M_SQRT1_2);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static int32_t square(void *user, const double *x, double *y) {
  y[0] = x[0] * x[0];
  return 0;
}

static int32_t square_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = 2 * x[0] * v[0];
  return 0;
}

/* One start on the prior reference knows of no second mode: only the hot rungs can find it. */
static void replicas_carry_any_kernel_between_modes(void **state) {
  toy t = {square, square_adjoint, NULL, {{"normal", 0.3, 1}}, 1, {2}, {0.1}};
  fdnnuq_problem *problem = toy_problem(&t);
  double truth[2];
  integrate(&t, truth);
  assert_ok(fdnnuq_problem_set_starts(problem, 1, (double[]){1.4}));
  for (size_t k = 1; k < COUNT(kernels); k++)
    for (int exact = 0; exact < 2; exact++) {
      fdnnuq_posterior *posterior =
          infer_as(FDNNUQ_OK, problem, "kernel=%s replicas=5 max_solves=1e7 target_ess=400 %s",
                   kernels[k], exact ? "" : "method=full reference=prior");
      assert_moments(posterior, 0, truth[0], truth[1]);
      fdnnuq_release(posterior);
    }
  fdnnuq_release(problem);
}

static int32_t give_up(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  next[0] = w[0];
  return *(int32_t *)user;
}

static void a_kernel_that_misbehaves_is_named(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){toy_identity, NULL, NULL, {{"normal", 3, 1}}, 1, {3}, {1}});
  const fdnnuq_kernel *builtin;
  assert_status(fdnnuq_kernel_builtin(&builtin, "nuts"), FDNNUQ_ERROR_ARGUMENT, "'nuts'");
  assert_ok(fdnnuq_kernel_builtin(&builtin, "pcn"));
  fdnnuq_kernel kernel = *builtin;
  kernel.name = "mine";
  kernel.propose = give_up;
  int32_t code = -4;
  fdnnuq_posterior *posterior;
  assert_ok(fdnnuq_problem_set_kernel(problem, &kernel, &code));
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_ERROR_STOPPED,
                "mine asked to stop");
  code = FDNNUQ_KERNEL_WANT_GRADIENT;
  assert_status(fdnnuq_infer(&posterior, problem, "method=full"), FDNNUQ_ERROR_ARGUMENT,
                "its flags");
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(a_prior_mean_is_not_forgotten), TEST(a_correlated_gaussian_is_recovered),
          TEST(a_skewed_posterior_is_recovered), TEST(the_solver_never_leaves_a_u_shaped_prior),
          TEST(a_gradient_kernel_needs_a_gradient), TEST(replicas_carry_any_kernel_between_modes),
          TEST(a_kernel_that_misbehaves_is_named))
