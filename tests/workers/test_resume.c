/* Runs that are killed, stopped, extended or watched, and runs in processes. */
#include "inference.h"
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t infer_in_child(fdnnuq_problem *problem, const char *options) {
  pid_t child = fork();
  assert_true(child >= 0);
  if (child == 0) {
    fdnnuq_posterior *posterior;
    _exit(fdnnuq_infer(&posterior, problem, options) < 0);
  }
  return child;
}

/* Returns false if the child ended first. */
static bool wait_for_solves(pid_t child, const toy *solver, size_t started) {
  for (int status; solver->started < started; usleep(50))
    if (waitpid(child, &status, WNOHANG) == child) {
      assert_int_equal(status, 0);
      return false;
    }
  return true;
}

/* Kills a run `kills` times, each after a random number of solves and a random delay. */
static void kill_and_resume(const char *run, const char *how, size_t workers, size_t kills) {
  fdnnuq_posterior *expected = infer_plainly(run);
  size_t total = (size_t)stat_of(expected, "solves");
  toy *solver = toy_create();
  solver->microseconds = 200;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, "thread_safe=true"), NULL);
  unsigned short seed[3] = {1, 2, (unsigned short)kills};
  char options[1200];
  while (kills) {
    const char *path = fresh_path();
    (void)snprintf(options, sizeof options, "%s %s workers=%zu journal='%s'", run, how, workers,
                   path);
    for (size_t kept = 0; kills && kept < total; kills--) {
      size_t before = solver->started;
      pid_t child = infer_in_child(problem, options);
      if (!wait_for_solves(child, solver,
                           before + CHECKS + 1 + (size_t)(erand48(seed) * (double)total / 6)))
        break;
      usleep((useconds_t)(erand48(seed) * 1000));
      size_t started = solver->started - before;
      kill(child, SIGKILL);
      while (wait(NULL) > 0) /* its workers too, which must die with it */
        continue;
      assert_in_range(kept + started, 0, count_runs(path) + workers + (kept > 0 ? CHECKS : 0));
      kept = count_runs(path);
    }
    assert_same_draws(expected, infer(problem, options));
  }
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

static void case_13_a_hundred_kills_lose_no_solve_and_change_no_draw(void **state) {
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  kill_and_resume(SHORT_FULL, "", 1, 30);
  kill_and_resume(SHORT_FULL, "", 6, 20);
  kill_and_resume(SHORT_GRADIENT, "processes=true", 4, 20);
  kill_and_resume(SHORT_EXACT, "", 1, 18);
  kill_and_resume(SHORT_EXACT, "", 8, 12);
}

static void case_12_four_processes_give_the_same_draws_despite_crashes(void **state) {
  static const char *const runs[] = {SHORT_GRADIENT, SHORT_EXACT};
  for (size_t i = 0; i < COUNT(runs); i++) {
    fdnnuq_posterior *expected = infer_plainly(runs[i]);
    toy *solver = toy_create();
    solver->crash_every = 23;
    fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
    assert_same_draws(expected, infer(problem, text("%s workers=4 processes=true", runs[i])));
    fdnnuq_release(expected);
    fdnnuq_release(problem);
  }
}

static void case_14_a_hung_run_can_be_read_and_is_not_disturbed(void **state) {
  fdnnuq_posterior *expected = infer_plainly(SHORT_FULL);
  toy *solver = toy_create();
  solver->hang_at = 10;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, "thread_safe=true"), NULL);
  const char *path = fresh_path();
  char options[1200];
  (void)snprintf(options, sizeof options, SHORT_FULL " workers=2 journal='%s'", path);
  pid_t child = infer_in_child(problem, options);
  assert_true(wait_for_solves(child, solver, 20));
  for (int tries = 0; count_runs(path) + 1 != solver->started; tries++, usleep(1000))
    assert_true(tries < 60000);
  fdnnuq_posterior *refused;
  assert_status(fdnnuq_infer(&refused, problem, options), FDNNUQ_ERROR_IO, "in use");
  solver->released = true;
  assert_false(wait_for_solves(child, solver, SIZE_MAX));
  size_t started = solver->started;
  assert_same_draws(expected, infer(problem, options));
  assert_int_equal(solver->started, started + CHECKS);
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

static void case_14_the_posterior_file_is_readable_during_the_run(void **state) {
  toy *solver = toy_create();
  solver->microseconds = 1000;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  pid_t child = infer_in_child(problem, text("method=full warmup=5 draws=1e5 output='%s'", path));
  fdnnuq_posterior *snapshot = NULL;
  for (int tries = 0; tries < 3000 && access(path, F_OK) != 0; tries++)
    usleep(20000);
  fdnnuq_status status = fdnnuq_posterior_read(&snapshot, path);
  bool running = waitpid(child, NULL, WNOHANG) == 0;
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  assert_true(running && status >= 0 && (flags_of(snapshot) & FDNNUQ_VERDICT_UNFINISHED));
  fdnnuq_release(snapshot);
  fdnnuq_release(problem);
}

static void case_15_slow_solves_are_waited_for_unless_there_is_a_limit(void **state) {
  const char *run = "method=full kernel=am chains=4 warmup=12 draws=12 workers=4";
  fdnnuq_posterior *expected = infer_plainly(run);
  toy *solver = toy_create();
  *solver = (toy){.edge = 0.3, .microseconds = 50, .microseconds_past_edge = 5000};
  fdnnuq_problem *problem = toy_problem(toy_model(solver, "thread_safe=true"), NULL);
  assert_same_draws(expected, infer(problem, run));
  solver->habit = TOY_HANGS;
  solver->edge = 0.45;
  solver->microseconds = solver->microseconds_past_edge = 0;
  fdnnuq_posterior *cut =
      infer(problem, text("%s processes=true solve_timeout=0.1 retries=0", run));
  assert_true(stat_of(cut, "interrupted_solves") > 0 && stat_of(cut, "failed_solves") == 0);
  assert_true(flags_of(cut) & FDNNUQ_VERDICT_INTERRUPTED);
  fdnnuq_release(cut);
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

static void case_23_an_edited_solver_is_refused(void **state) {
  toy *solver = toy_create();
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  fdnnuq_release(infer(problem, text(SHORT_FULL " journal='%s'", path)));
  solver->drift = 1e-6;
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_infer(&posterior, problem, text(SHORT_FULL " journal='%s'", path)),
                FDNNUQ_ERROR_FORMAT, "output 1 was");
  assert_null(posterior);
  fdnnuq_release(problem);
}

static void continue_after(const char *first, const char *second) {
  toy *solver = toy_create();
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  fdnnuq_posterior *posterior;
  fdnnuq_infer(&posterior, problem, text("%s journal='%s'", first, path));
  fdnnuq_release(posterior);
  size_t kept = count_runs(path);
  posterior = infer(problem, text("%s journal='%s'", second, path));
  assert_true(count_runs(path) > kept && stat_of(posterior, "replayed_solves") >= (double)kept);
  fdnnuq_posterior *expected = infer_plainly(second);
  assert_same_draws(expected, posterior);
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

static void raising_a_limit_continues_the_run(void **state) {
  continue_after("target_ess=400", "target_ess=1200");
  continue_after("method=full warmup=50 max_solves=1000", "method=full warmup=50");
  continue_after("method=full target_ess=100", "method=full target_ess=300");
}

static void another_seed_trains_on_the_journal(void **state) {
  toy *solver = toy_create();
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  fdnnuq_release(infer(problem, text(SHORT_FULL " journal='%s'", path)));
  fdnnuq_posterior *helped = infer(problem, text(SHORT_EXACT " journal='%s'", path));
  fdnnuq_posterior *unaided = infer_plainly(SHORT_EXACT);
  assert_true(stat_of(helped, "solves") < stat_of(unaided, "solves"));
  assert_same_draws(helped, infer(problem, text(SHORT_EXACT " journal='%s'", path)));
  fdnnuq_release(helped);
  fdnnuq_release(unaided);
  fdnnuq_release(problem);
}

static void max_seconds_cuts_a_run_into_sittings(void **state) {
  fdnnuq_posterior *expected = infer_plainly(SHORT_FULL);
  toy *solver = toy_create();
  solver->microseconds = 1000;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  fdnnuq_posterior *posterior = NULL;
  size_t sittings = 0;
  for (; !posterior || flags_of(posterior) & FDNNUQ_VERDICT_STOPPED; sittings++) {
    fdnnuq_release(posterior);
    fdnnuq_status status =
        fdnnuq_infer(&posterior, problem, text(SHORT_FULL " max_seconds=0.1 journal='%s'", path));
    if (!posterior)
      assert_status(status, FDNNUQ_ERROR_STOPPED, "max_seconds");
  }
  assert_true(sittings > 1 && solver->started <= count_runs(path) + CHECKS * (sittings - 1));
  assert_same_draws(expected, posterior);
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

static void tell_every_fourth(fdnnuq_model *model, size_t first, size_t count) {
  for (size_t i = first; i < count; i += 4) {
    uint64_t ticket;
    const double *x;
    double y[TOY_OUT];
    if (fdnnuq_ask_point(model, i, &ticket, &x, NULL) != FDNNUQ_OK)
      _exit(1);
    toy_outputs(x, y);
    if (fdnnuq_tell(model, ticket, y) != FDNNUQ_OK)
      _exit(1);
  }
  _exit(0);
}

static void forked_processes_may_tell_at_once(void **state) {
  const char *run = "method=full kernel=pcn chains=400 warmup=2 draws=6";
  fdnnuq_posterior *expected = infer_plainly(run);
  fdnnuq_model *model;
  assert_ok(fdnnuq_ask_tell_create(&model, TOY_IN, TOY_OUT, "adjoint=true"));
  fdnnuq_problem *problem = toy_problem(model, NULL);
  fdnnuq_posterior *posterior;
  while (fdnnuq_infer(&posterior, problem, run) == FDNNUQ_PENDING) {
    size_t count;
    assert_ok(fdnnuq_ask(model, &count, NULL));
    for (size_t first = 0; first < 4; first++)
      if (fork() == 0)
        tell_every_fourth(model, first, count);
    for (int status; wait(&status) > 0;)
      assert_int_equal(status, 0);
    assert_ok(fdnnuq_ask(model, &count, NULL));
    assert_int_equal(count, 0);
  }
  assert_same_draws(expected, posterior);
  fdnnuq_release(expected);
  fdnnuq_release(problem);
}

TEST_MAIN(TEST(forked_processes_may_tell_at_once),
          TEST(case_12_four_processes_give_the_same_draws_despite_crashes),
          TEST(case_13_a_hundred_kills_lose_no_solve_and_change_no_draw),
          TEST(case_14_a_hung_run_can_be_read_and_is_not_disturbed),
          TEST(case_14_the_posterior_file_is_readable_during_the_run),
          TEST(case_15_slow_solves_are_waited_for_unless_there_is_a_limit),
          TEST(case_23_an_edited_solver_is_refused), TEST(raising_a_limit_continues_the_run),
          TEST(another_seed_trains_on_the_journal), TEST(max_seconds_cuts_a_run_into_sittings))
