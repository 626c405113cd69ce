/* Solvers that are mended, edited or cut off from their licence between and during sittings. */
#include "decay.h"

#include <unistd.h>

enum { MOST_CHECKS = 10, A_FEW_DOZEN = 36 };

static const char *fresh_journal(void) {
  static char option[400];
  const char *path = scratch_path("journal");
  unlink(path);
  (void)snprintf(option, sizeof option, "journal='%s'", path);
  return option;
}

static size_t count_in_journal(bool failed) {
  fdnnuq_runs *runs;
  size_t count;
  size_t found = 0;
  assert_ok(fdnnuq_runs_open(&runs, scratch_path("journal")));
  assert_ok(fdnnuq_runs_sizes(runs, &count, NULL, NULL));
  for (size_t i = 0; i < count; i++) {
    const char *reason;
    assert_ok(fdnnuq_runs_failure(runs, i, &reason));
    found += failed == (*reason != '\0');
  }
  fdnnuq_release(runs);
  return found;
}

/* Releases the second. */
static void assert_same(const fdnnuq_posterior *expected, fdnnuq_posterior *got) {
  const double *draws[2];
  size_t lengths[2];
  assert_ok(fdnnuq_posterior_draws(expected, &draws[0], NULL, &lengths[0], NULL));
  assert_ok(fdnnuq_posterior_draws(got, &draws[1], NULL, &lengths[1], NULL));
  assert_int_equal(lengths[0], lengths[1]);
  assert_memory_equal(draws[0], draws[1], lengths[0] * 4 * 2 * sizeof(double));
  fdnnuq_release(got);
}

static void case_26_a_mended_solver_gives_the_whole_posterior(void **state) {
  static const double limits[] = {0.5, 0.54, -1};
  decay solver = {0};
  fdnnuq_problem *problem = decay_problem(&solver);
  fdnnuq_posterior *whole = infer_as(FDNNUQ_OK, problem, "seed=1");
  decay_answer answer = decay_integrate(NULL, 0);
  assert_moments(whole, 1, answer.mean, answer.sd);
  for (size_t k = 0; k < COUNT(limits); k++) {
    const char *journal = fresh_journal();
    solver = (decay){r_above, limits[k]};
    fdnnuq_release(infer_as(limits[k] < 0 ? FDNNUQ_ERROR_SOLVER : FDNNUQ_UNRELIABLE, problem,
                            "seed=1 %s", journal));
    for (int sitting = 0; sitting < 2; sitting++) {
      solver = (decay){0};
      fdnnuq_posterior *mended = infer_as(FDNNUQ_OK, problem, "seed=1 %s", journal);
      double fresh = stat_of(whole, "solves") - stat_of(mended, "replayed_solves");
      assert_true((double)solver.runs <= fresh + MOST_CHECKS && (sitting == 0 || fresh == 0));
      assert_true(stat_of(mended, "failed_solves") == 0 && count_in_journal(true) == 0);
      assert_same(whole, mended);
    }
  }
  fdnnuq_release(whole);
  fdnnuq_release(problem);
}

static void a_solver_may_be_mended_in_steps_and_for_another_run(void **state) {
  static const double limits[] = {0.45, 0.5, 0.7};
  decay solver = {r_above};
  fdnnuq_problem *problem = decay_problem(&solver);
  const char *journal = fresh_journal();
  for (size_t k = 0; k < COUNT(limits); k++) {
    solver.limit = limits[k];
    fdnnuq_posterior *posterior =
        infer_as(k < 2 ? FDNNUQ_UNRELIABLE : FDNNUQ_OK, problem, "seed=%zu %s", k / 2, journal);
    decay_answer answer = decay_integrate(r_above, limits[k]);
    assert_moments(posterior, 1, answer.mean, answer.sd);
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static void failures_that_stand_are_replayed(void **state) {
  decay solver = {r_above, 0.5};
  fdnnuq_problem *problem = decay_problem(&solver);
  const char *journal = fresh_journal();
  fdnnuq_posterior *first = infer_as(FDNNUQ_UNRELIABLE, problem, "%s", journal);
  solver.runs = 0;
  fdnnuq_posterior *again =
      infer_as(FDNNUQ_OK, problem, "allow_failures=true workers=3 %s", journal);
  assert_in_range(solver.runs, 1, MOST_CHECKS);
  assert_true(stat_of(again, "cut_off") == stat_of(first, "cut_off"));
  assert_same(first, again);
  fdnnuq_release(first);
  fdnnuq_release(problem);
}

/* Half of the posterior: that to one side of a line through its middle. */
static bool to_one_side(double a, double r, double angle) {
  return cos(angle) * (a - 2.02) / 0.045 + sin(angle) * (r - 0.507) / 0.024 > 0;
}

static bool in_the_middle(double a, double r, double width) {
  return fabs(r - 0.507) < width;
}

static void case_27_an_edit_to_part_of_the_posterior_is_refused(void **state) {
  enum { ANGLES = 12 };
  static const char *const runs[] = {"seed=1", "seed=2", "method=full", "method=surrogate"};
  decay solver;
  fdnnuq_problem *problem = decay_problem(&solver);
  for (size_t m = 0; m < COUNT(runs); m++) {
    const char *journal = fresh_journal();
    solver = (decay){0};
    fdnnuq_release(infer_as(FDNNUQ_OK, problem, "%s %s", runs[m], journal));
    for (int k = 0; k < ANGLES + 2; k++) {
      solver = k < ANGLES    ? (decay){to_one_side, 2 * M_PI * k / ANGLES, .edit = 1e-3}
               : k == ANGLES ? (decay){in_the_middle, 0.016, .edit = 1e-3}
                             : (decay){r_above, 0.545, .edit = 1e-3};
      assert_null(infer_as(FDNNUQ_ERROR_FORMAT, problem, "%s %s", runs[m], journal));
      assert_non_null(strstr(fdnnuq_last_error(), "the solver has changed"));
      assert_in_range(solver.runs, 1, MOST_CHECKS);
    }
  }
  fdnnuq_release(problem);
}

static void survive_outage(const char *run, size_t workers, size_t from) {
  decay solver = {0};
  fdnnuq_problem *problem = decay_problem(&solver);
  fdnnuq_posterior *whole = infer_as(FDNNUQ_OK, problem, "%s", run);
  char options[500];
  (void)snprintf(options, sizeof options, "%s workers=%zu %s", run, workers, fresh_journal());
  solver = (decay){.down_from = from, .microseconds = workers > 1 ? 300 : 0};
  fdnnuq_posterior *stopped;
  fdnnuq_status status = fdnnuq_infer(&stopped, problem, options);
  assert_status(status, stopped ? FDNNUQ_UNRELIABLE : FDNNUQ_ERROR_STOPPED, "stopped working");
  assert_non_null(strstr(fdnnuq_last_error(), "no licence"));
  assert_in_range(solver.runs, from, from + A_FEW_DOZEN + 3 * workers);
  assert_int_equal(count_in_journal(true), 0);
  solver = (decay){0};
  fdnnuq_posterior *resumed = infer_as(FDNNUQ_OK, problem, "%s", options);
  assert_true(workers > 1 || stat_of(resumed, "replayed_solves") == (double)from - 1);
  assert_same(whole, resumed);
  fdnnuq_release(stopped);
  fdnnuq_release(whole);
  fdnnuq_release(problem);
}

static void case_28_an_outage_stops_the_run_so_that_it_can_resume(void **state) {
  static const size_t beginnings[] = {20, 70, 150, 400};
  for (size_t k = 0; k < COUNT(beginnings); k++)
    for (size_t workers = 1; workers <= 8; workers += 7) {
      survive_outage("seed=1", workers, beginnings[k]);
      survive_outage("method=full target_ess=200", workers, beginnings[k]);
    }
  survive_outage("seed=1", 1, 2);
  survive_outage("method=surrogate", 1, 250);
}

static void an_outage_stops_the_other_calls_too(void **state) {
  decay solver = {.down_from = 40};
  fdnnuq_problem *problem = decay_problem(&solver);
  fdnnuq_model *model;
  const fdnnuq_prior *prior;
  assert_ok(fdnnuq_problem_parts(problem, &model, &prior));
  assert_status(fdnnuq_surrogate_train(&model, model, (fdnnuq_prior *)prior, "snapshots=500"),
                FDNNUQ_ERROR_STOPPED, "stopped working");
  assert_in_range(solver.runs, 40, 40 + A_FEW_DOZEN);
  fdnnuq_release(problem);
}

/* Its recorded failures succeed when they are checked, as a mended solver's would. */
static void an_erratic_solver_does_not_start_again_at_every_sitting(void **state) {
  decay solver = {.chance = 0.1};
  fdnnuq_problem *problem = decay_problem(&solver);
  const char *journal = fresh_journal();
  for (int sitting = 0; sitting < 4; sitting++) {
    size_t before = solver.runs;
    fdnnuq_release(infer_as(FDNNUQ_OK, problem, "%s", journal));
    assert_true(sitting < 2 || solver.runs - before <= MOST_CHECKS);
  }
  fdnnuq_release(problem);
}

static void the_checks_keep_within_the_budget(void **state) {
  decay solver = {0};
  fdnnuq_problem *problem = decay_problem(&solver);
  const char *journal = fresh_journal();
  for (size_t budget = 3; budget < 400; budget = 2 * budget + 1) {
    char options[500];
    fdnnuq_posterior *posterior;
    (void)snprintf(options, sizeof options, "seed=%zu max_solves=%zu %s", budget, budget, journal);
    solver = (decay){r_above, budget < 50 ? 0.45 : 1};
    fdnnuq_infer(&posterior, problem, options);
    assert_in_range(solver.runs, 1, budget);
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static void a_sitting_too_short_for_every_check_makes_headway(void **state) {
  decay solver = {0};
  fdnnuq_problem *problem = decay_problem(&solver);
  const char *journal = fresh_journal();
  solver.down_from = 30;
  assert_null(infer_as(FDNNUQ_ERROR_STOPPED, problem, "%s", journal));
  size_t before = count_in_journal(false);
  solver = (decay){.microseconds = 150000};
  assert_null(infer_as(FDNNUQ_ERROR_STOPPED, problem, "max_seconds=1 %s", journal));
  assert_true(count_in_journal(false) > before);
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(a_sitting_too_short_for_every_check_makes_headway),
          TEST(case_26_a_mended_solver_gives_the_whole_posterior),
          TEST(a_solver_may_be_mended_in_steps_and_for_another_run),
          TEST(failures_that_stand_are_replayed),
          TEST(case_27_an_edit_to_part_of_the_posterior_is_refused),
          TEST(case_28_an_outage_stops_the_run_so_that_it_can_resume),
          TEST(an_outage_stops_the_other_calls_too),
          TEST(an_erratic_solver_does_not_start_again_at_every_sitting),
          TEST(the_checks_keep_within_the_budget))
