/* What failed solves cut off, absurd outputs, and solvers that give nothing at all. */
#include "decay.h"

#include <float.h>
#include <signal.h>
#include <unistd.h>

static const char *const methods[] = {"exact", "full", "surrogate"};

static void case_24_a_posterior_that_is_cut_off_is_unreliable(void **state) {
  decay solver = {r_above, 0.4};
  fdnnuq_problem *problem = decay_problem(&solver);
  static const char *const runs[] = {"method=exact", "method=full", "method=surrogate",
                                     "max_solves=300"};
  for (size_t m = 0; m < COUNT(runs); m++) {
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "%s", runs[m]);
    assert_true(flags_of(posterior) & FDNNUQ_VERDICT_CUT_OFF);
    assert_says(posterior, "cut off over 95% of the posterior, mostly where 'r' is above about 0.");
    fdnnuq_release(posterior);
  }
  fdnnuq_posterior *allowed = infer_as(FDNNUQ_OK, problem, "allow_failures=true");
  decay_answer answer = decay_integrate(r_above, 0.4);
  assert_moments(allowed, 1, answer.mean, answer.sd);
  assert_true(stat_of(allowed, "cut_off") > 0.95);
  fdnnuq_release(allowed);
  assert_ok(fdnnuq_problem_set_starts(problem, 1, (double[]){1.9, 0.39}));
  fdnnuq_posterior *unsearched =
      infer_as(FDNNUQ_UNRELIABLE, problem, "method=full reference=prior kernel=am");
  assert_true(flags_of(unsearched) & FDNNUQ_VERDICT_CUT_OFF);
  fdnnuq_release(unsearched);
  fdnnuq_release(problem);
}

static bool in_band(double a, double r, double width) {
  return r > 0.49 && r < 0.49 + width;
}

static bool in_hole(double a, double r, double size) {
  return pow((a - 2.01) / 0.045, 2) + pow((r - 0.5) / 0.022, 2) < size;
}

static bool to_both_sides(double a, double r, double width) {
  return fabs(r - 0.507) > width;
}

static bool past_a_slope(double a, double r, double limit) {
  return a - 2 * r > limit;
}

/* The tolerance is three binomial errors of the fewest probes that a share is quoted from. */
static void the_share_is_that_of_quadrature(void **state) {
  static const decay cases[] = {{r_above, 0.5},        {r_above, 0.53},       {r_above, 0.57},
                                {r_above, 1},          {in_band, 0.012},      {in_hole, 0.4},
                                {to_both_sides, 0.03}, {to_both_sides, 0.07}, {past_a_slope, 1.05}};
  for (size_t k = 0; k < COUNT(cases); k++) {
    decay solver = {cases[k].bad, cases[k].limit};
    fdnnuq_problem *problem = decay_problem(&solver);
    double share = decay_integrate(solver.bad, solver.limit).share;
    assert_true(share > 0.1 || share < 0.01);
    for (size_t m = 0; m < COUNT(methods); m++) {
      fdnnuq_posterior *posterior = infer_as(share > 0.05 ? FDNNUQ_UNRELIABLE : FDNNUQ_OK, problem,
                                             "method=%s seed=%zu", methods[m], 10 + k);
      assert_int_equal(!!(flags_of(posterior) & FDNNUQ_VERDICT_CUT_OFF), share > 0.05);
      assert_near(stat_of(posterior, "cut_off"), share, 3 * sqrt(share * (1 - share) / 32) + 1e-9);
      assert_true(solver.limit < 1 || share > 0.05 || stat_of(posterior, "solves_failures") == 0);
      fdnnuq_release(posterior);
    }
    fdnnuq_release(problem);
  }
}

static void failures_at_random_are_harmless(void **state) {
  decay_answer answer = decay_integrate(NULL, 0);
  for (int k = 0; k < 4; k++) {
    decay solver = {.chance = k % 2 ? 0.4 : 0.1, .repeatable = k / 2};
    fdnnuq_problem *problem = decay_problem(&solver);
    for (size_t m = 0; m < COUNT(methods); m++) {
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "method=%s", methods[m]);
      assert_moments(posterior, 1, answer.mean, answer.sd);
      fdnnuq_release(posterior);
    }
    fdnnuq_release(problem);
  }
}

static void failures_by_chance_on_one_side_are_not(void **state) {
  decay solver = {r_above, 0.51, .chance = 0.5, .local = true, .repeatable = true};
  fdnnuq_problem *problem = decay_problem(&solver);
  double share = solver.chance * decay_integrate(r_above, solver.limit).share;
  for (size_t m = 0; m < COUNT(methods); m++) {
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "method=%s", methods[m]);
    assert_near(stat_of(posterior, "cut_off"), share, 3 * sqrt(share * (1 - share) / 48));
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static int32_t square_up_to_a_half(void *user, const double *x, double *y) {
  y[0] = x[0] * x[0];
  return x[0] > 0.5;
}

/* By symmetry, the mode at 1 has half of the mass. */
static void a_whole_mode_may_be_cut_off(void **state) {
  fdnnuq_problem *problem =
      toy_problem(&(toy){square_up_to_a_half, NULL, NULL, {{"normal", 0, 1}}, 1, {1}, {0.05}});
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_UNRELIABLE, problem, "seed=1");
  assert_near(stat_of(posterior, "cut_off"), 0.5, 0.15);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static void laplace_is_held_to_the_same(void **state) {
  static const double limits[] = {0.4, 0.52, 0.7};
  for (size_t k = 0; k < COUNT(limits); k++) {
    decay solver = {r_above, limits[k]};
    fdnnuq_problem *problem = decay_problem(&solver);
    fdnnuq_laplace *laplace;
    if (limits[k] < 0.6) {
      assert_status(fdnnuq_laplace_create(&laplace, problem, NULL), FDNNUQ_UNRELIABLE, "cut off");
      fdnnuq_release(laplace);
    }
    assert_ok(
        fdnnuq_laplace_create(&laplace, problem, limits[k] < 0.6 ? "allow_failures=true" : NULL));
    double share;
    assert_ok(fdnnuq_laplace_stat(laplace, "cut_off", &share));
    assert_near(share, decay_integrate(r_above, limits[k]).share, 0.1);
    fdnnuq_release(laplace);
    fdnnuq_release(problem);
  }
}

static void case_30_an_absurd_output_is_a_failure(void **state) {
  static const double marks[] = {1e200, DBL_MAX, -DBL_MAX, 1e30, 1e10, -9999};
  decay_answer answer = decay_integrate(r_above, 0.6);
  for (size_t k = 0; k < COUNT(marks); k++) {
    decay solver = {r_above, 0.6, marks[k]};
    fdnnuq_problem *problem = decay_problem(&solver);
    for (size_t m = 0; m < COUNT(methods); m++) {
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "method=%s", methods[m]);
      assert_moments(posterior, 1, answer.mean, answer.sd);
      assert_says(posterior, "too large to be a result");
      fdnnuq_release(posterior);
    }
    solver.limit = 0.45;
    fdnnuq_posterior *cut = infer_as(FDNNUQ_UNRELIABLE, problem, "seed=2");
    assert_true(flags_of(cut) & FDNNUQ_VERDICT_CUT_OFF);
    fdnnuq_release(cut);
    fdnnuq_release(problem);
  }
}

static void a_surrogate_is_not_trained_on_absurd_outputs(void **state) {
  decay solver = {r_above, 1.5, 1e200};
  fdnnuq_problem *problem = decay_problem(&solver);
  fdnnuq_model *model;
  const fdnnuq_prior *prior;
  fdnnuq_model *surrogate;
  assert_ok(fdnnuq_problem_parts(problem, &model, &prior));
  assert_ok(fdnnuq_surrogate_train(&surrogate, model, (fdnnuq_prior *)prior, "snapshots=200"));
  double y[5];
  assert_ok(fdnnuq_model_eval(surrogate, (double[]){2, 0.5}, y));
  assert_near(y[2], 2 * exp(-1), 0.01);
  fdnnuq_release(surrogate);
  fdnnuq_release(problem);
}

static void huge_outputs_are_results_if_the_data_are_huge(void **state) {
  fdnnuq_problem *problem = toy_problem(
      &(toy){toy_identity, NULL, NULL, {{"normal", 3e100, 1e100}}, 1, {3e100}, {1e100}});
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "seed=1");
  assert_moments(posterior, 0, 3e100, M_SQRT1_2 * 1e100);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

static int32_t crash_or_hang(void *user, const double *x, double *y) {
  if (user)
    pause();
  return raise(SIGKILL);
}

static void case_44_the_cause_of_every_interruption_is_given(void **state) {
  for (int hangs = 0; hangs < 2; hangs++) {
    fdnnuq_problem *problem = toy_problem(
        &(toy){crash_or_hang, NULL, hangs ? &hangs : NULL, {{"normal", 0, 1}}, 1, {0}, {1}});
    const char *options = hangs ? "processes=true workers=16 retries=0 solve_timeout=0.02"
                                : "processes=true retries=0";
    const char *cause = hangs ? "solve_timeout" : "signal 9";
    fdnnuq_posterior *posterior;
    fdnnuq_model *model;
    const fdnnuq_prior *prior;
    assert_status(fdnnuq_infer(&posterior, problem, options), FDNNUQ_ERROR_SOLVER, cause);
    assert_ok(fdnnuq_problem_parts(problem, &model, &prior));
    assert_status(fdnnuq_surrogate_train(&model, model, (fdnnuq_prior *)prior, options),
                  FDNNUQ_ERROR_SOLVER, cause);
    assert_ok(fdnnuq_problem_set_starts(problem, 1, (double[]){0}));
    assert_status(fdnnuq_infer(&posterior, problem, options), FDNNUQ_ERROR_SOLVER, cause);
    fdnnuq_release(problem);
  }
  assert_status(fdnnuq_set_error(FDNNUQ_NO_SOLUTION, NULL), FDNNUQ_NO_SOLUTION, "no reason given");
}

TEST_MAIN(TEST(case_24_a_posterior_that_is_cut_off_is_unreliable),
          TEST(the_share_is_that_of_quadrature), TEST(failures_at_random_are_harmless),
          TEST(failures_by_chance_on_one_side_are_not), TEST(a_whole_mode_may_be_cut_off),
          TEST(laplace_is_held_to_the_same), TEST(case_30_an_absurd_output_is_a_failure),
          TEST(a_surrogate_is_not_trained_on_absurd_outputs),
          TEST(huge_outputs_are_results_if_the_data_are_huge),
          TEST(case_44_the_cause_of_every_interruption_is_given))
