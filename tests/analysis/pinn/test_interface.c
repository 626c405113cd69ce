/* Bad input, failing callbacks, threads and files. */
#include "systems.h"

#include <unistd.h>

#define assert_refused(call, text) assert_status(call, FDNNUQ_ERROR_ARGUMENT, text)

static void bad_descriptions_are_refused(void **state) {
  (void)state;
  fdnnuq_pinn *pinn = NULL;
  double t[] = {0, 1};
  assert_refused(fdnnuq_pinn_create(&pinn, 0, decay, NULL, NULL, NULL), "n_states");
  assert_refused(fdnnuq_pinn_create(&pinn, 1, NULL, NULL, NULL, NULL), "rate is NULL");
  pinn = decay_problem(decay, NULL, NULL);
  assert_refused(fdnnuq_pinn_add_parameter(pinn, "k", 1, 0, 2, NULL), "already");
  assert_refused(fdnnuq_pinn_add_parameter(pinn, "a", 0, 0, 2, NULL), "strictly between");
  assert_refused(fdnnuq_pinn_add_parameter(pinn, "a", 1, NAN, 2, NULL), "strictly between");
  assert_refused(fdnnuq_pinn_add_parameter(pinn, "a", 1, 1, 1, "form=network"), "known");
  assert_refused(fdnnuq_pinn_add_parameter(pinn, "a", 1, 0, 2, "size=4"), "form=");
  assert_refused(fdnnuq_pinn_set_order(pinn, 0, "k"), "(0, 1]");
  assert_refused(fdnnuq_pinn_set_order(pinn, 1, "k"), "no state 1");
  assert_refused(fdnnuq_pinn_add_delay(pinn, "d"), "no parameter 'd'");
  assert_refused(fdnnuq_pinn_add_break(pinn, NAN), "time");
  assert_refused(fdnnuq_pinn_set_scales(pinn, &(double){-1}), "negative");
  assert_refused(fdnnuq_pinn_observe(pinn, 0, 2, t, (double[]){NAN, NAN}, NULL), "no values");
  assert_refused(fdnnuq_pinn_observe(pinn, 0, 2, t, (double[]){1, INFINITY}, NULL), "values[1]");
  assert_refused(fdnnuq_pinn_observe(pinn, 0, 2, t, t, t), "all series or for none");
  assert_refused(fdnnuq_pinn_observe_increments(pinn, 0, 2, t, t, t, NULL), "not before");
  assert_refused(fdnnuq_pinn_observe_sum(pinn, t, 2, t, t, NULL), "shares are zero");

  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
  assert_near(learnt(fit, 0, 0, NULL), 0.5, 1e-5);
  assert_refused(fdnnuq_pinn_fit_states(fit, 1, &(double){4.1}, t, NULL), "outside the trained");
  assert_refused(fdnnuq_pinn_fit_member(fit, 1, 1, t, t, NULL, NULL), "no member 1");
  assert_refused(fdnnuq_pinn_fit_stat(fit, "loss", t), "misfit");
  assert_refused(fdnnuq_pinn_integrate(pinn, fit, 0, 2, NULL, 2, t, t, NULL), "begins at 2");
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "a", 1, 0, 2, NULL));
  assert_refused(fdnnuq_pinn_integrate(pinn, fit, 0, 0, NULL, 2, t, t, NULL), "another problem");
  fdnnuq_release(fit);

  assert_refused(fdnnuq_pinn_train(&fit, pinn, "end=3", NULL, NULL), "go on to 4");
  assert_refused(fdnnuq_pinn_train(&fit, pinn, "depth=4 width=100", NULL, NULL), "at most 8192");
  assert_ok(fdnnuq_pinn_set_start(pinn, 1, t, NULL, NULL));
  assert_refused(fdnnuq_pinn_train(&fit, pinn, NULL, NULL, NULL), "before the start");
  assert_null(fit);
  fdnnuq_release(pinn);
}

/* `user` is the share of the true derivative by k that is reported. */
static int32_t decay_adjoint(void *user, double t, const double *x, const double *p,
                             const double *w, double *in_x, double *in_p) {
  (void)t;
  in_x[0] = -w[0] * p[0];
  in_p[0] = -w[0] * x[0] * *(double *)user;
  return 0;
}

static void wrong_jacobian_is_found(void **state) {
  (void)state;
  double share = 1;
  fdnnuq_pinn *pinn = decay_problem(decay, decay_adjoint, &share);
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
  assert_near(learnt(fit, 0, 0, NULL), 0.5, 1e-5);
  fdnnuq_release(fit);
  share = 1.1;
  assert_refused(fdnnuq_pinn_train(&fit, pinn, NULL, NULL, NULL), "rate 0 by parameter 0");
  fdnnuq_release(pinn);
}

typedef struct failure {
  double below;
  int32_t code;
} failure;

static int32_t failing(void *user, double t, const double *x, const double *p, double *rate) {
  const failure *when = user;
  if (x[0] >= when->below)
    return decay(NULL, t, x, p, rate);
  fdnnuq_callback_explain("too low");
  return when->code;
}

static int32_t cancel_later(void *user, const char *stage, double fraction, uint64_t solves,
                            const char *note) {
  (void)user, (void)fraction, (void)solves, (void)note;
  return strcmp(stage, "train") == 0;
}

static void failures_reach_the_caller(void **state) {
  (void)state;
  failure when = {0.1, 1};
  fdnnuq_pinn *pinn = decay_problem(failing, NULL, &when);
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=1");
  assert_near(learnt(fit, 0, 0, NULL), 0.5, 1e-4);
  fdnnuq_release(fit);
  assert_status(fdnnuq_pinn_train(&fit, pinn, NULL, cancel_later, NULL), FDNNUQ_ERROR_STOPPED, "");
  when = (failure){2, 1};
  assert_status(fdnnuq_pinn_train(&fit, pinn, NULL, NULL, NULL), FDNNUQ_ERROR_SOLVER, "undefined");
  when = (failure){0.5, -1};
  assert_status(fdnnuq_pinn_train(&fit, pinn, "width=16 workers=3", NULL, NULL),
                FDNNUQ_ERROR_STOPPED, "too low");
  assert_null(fit);
  fdnnuq_release(pinn);
}

static bool same_bits(const fdnnuq_pinn_fit *a, const fdnnuq_pinn_fit *b) {
  double times[] = {0.3, 3.9};
  double x[2][4];
  assert_ok(fdnnuq_pinn_fit_states(a, 2, times, x[0], x[0] + 2));
  assert_ok(fdnnuq_pinn_fit_states(b, 2, times, x[1], x[1] + 2));
  bool same = learnt(a, 0, 1, NULL) == learnt(b, 0, 1, NULL);
  for (size_t i = 0; i < 4; i++)
    same &= x[0][i] == x[1][i];
  return same;
}

static void result_depends_on_the_seed_alone(void **state) {
  (void)state;
  fdnnuq_pinn *pinn = decay_problem(decay, NULL, NULL);
  fdnnuq_pinn_fit *fits[] = {train(pinn, "ensemble=5"), train(pinn, "ensemble=5 workers=3"),
                             train(pinn, "ensemble=5 seed=1")};
  assert_true(same_bits(fits[0], fits[1]));
  assert_false(same_bits(fits[0], fits[2]));
  for (size_t i = 0; i < COUNT(fits); i++)
    fdnnuq_release(fits[i]);
  fdnnuq_release(pinn);
}

static void gaps_and_order_of_data_do_not_matter(void **state) {
  (void)state;
  fdnnuq_pinn *pinns[] = {decay_problem(decay, NULL, NULL), decay_problem(decay, NULL, NULL)};
  assert_ok(
      fdnnuq_pinn_observe(pinns[0], 0, 3, (double[]){1, 2, 3}, (double[]){0.6, 0.4, 0.2}, NULL));
  assert_ok(fdnnuq_pinn_observe(pinns[1], 0, 4, (double[]){3, 9, 1, 2},
                                (double[]){0.2, NAN, 0.6, 0.4}, NULL));
  fdnnuq_pinn_fit *fits[] = {train(pinns[0], "ensemble=2"), train(pinns[1], "ensemble=2")};
  assert_true(same_bits(fits[0], fits[1]));
  for (size_t i = 0; i < 2; i++) {
    fdnnuq_release(fits[i]);
    fdnnuq_release(pinns[i]);
  }
}

static void files_keep_the_bits(void **state) {
  (void)state;
  fdnnuq_pinn *pinn = decay_problem(decay, NULL, NULL);
  assert_ok(fdnnuq_pinn_add_break(pinn, 1));
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=2 width=12");
  fdnnuq_pinn_fit *read = NULL;
  assert_ok(fdnnuq_pinn_fit_write(fit, scratch_path("fit.nc")));
  assert_ok(fdnnuq_pinn_fit_read(&read, scratch_path("fit.nc")));
  assert_true(same_bits(fit, read));
  fdnnuq_release(read);
  assert_int_equal(truncate(scratch_path("fit.nc"), 3000), 0);
  assert_status(fdnnuq_pinn_fit_read(&read, scratch_path("fit.nc")), FDNNUQ_ERROR_FORMAT, "fit.nc");

  double x = 0;
  assert_ok(fdnnuq_pinn_fit_read(&read, SOURCE_ROOT "/tests/analysis/pinn/version_1.nc"));
  assert_ok(fdnnuq_pinn_integrate(pinn, read, 1, 3, NULL, 1, &(double){5}, &x, NULL));
  assert_near(x, exp(-2.5), 1e-4);
  fdnnuq_release(read);
  fdnnuq_release(fit);
  fdnnuq_release(pinn);
}

TEST_MAIN(TEST(bad_descriptions_are_refused), TEST(wrong_jacobian_is_found),
          TEST(failures_reach_the_caller), TEST(result_depends_on_the_seed_alone),
          TEST(gaps_and_order_of_data_do_not_matter), TEST(files_keep_the_bits))
