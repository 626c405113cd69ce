/* Worker processes. */
#include "walk.h"
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static fq_door_counts walk_in_processes(toy *solver, const char *options, fq_outcome beyond,
                                        const char *reason) {
  fdnnuq_model *model = toy_model(solver, NULL);
  fq_door *door;
  assert_ok(open_door(&door, model, text("processes=true %s", options), 0, NULL));
  assert_ok(walk(door, 0, 9, 4, solver->edge, beyond));
  assert_non_null(
      strstr(beyond == FQ_FAILED ? fq_door_first_failure(door) : fq_door_first_interruption(door),
             reason));
  fq_door_counts counts = fq_door_count(door);
  fq_door_close(door);
  assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
  fdnnuq_release(model);
  return counts;
}

static void explanations_cross_from_the_process(void **state) {
  toy *solver = toy_create();
  *solver = (toy){TOY_FAILS, 0.8, 100};
  assert_true(walk_in_processes(solver, "workers=7", FQ_FAILED, "the mesh folds").failed > 0);
  assert_in_range(solver->highest_worker, 1, 6);
}

static void chance_crashes_are_retried(void **state) {
  toy *solver = toy_create();
  *solver = (toy){.edge = 1, .crash_every = 5};
  fq_door_counts counts = walk_in_processes(solver, "workers=4 retries=9", FQ_INTERRUPTED, "");
  assert_int_equal(counts.interrupted, 0);
  assert_int_equal(counts.retried, solver->started / 5);
  assert_int_equal(counts.solves + counts.retried, solver->started);
}

static void a_point_that_always_kills_stays_interrupted(void **state) {
  static const struct {
    toy_habit habit;
    const char *reason;
  } cases[] = {{TOY_CRASHES, "signal 9"}, {TOY_EXITS, "status 7"}, {TOY_HANGS, "timed out"}};
  const char *kept = fresh_path(); /* the host's exit handler would remove its folder */
  assert_int_equal(symlink(".", kept), 0);
  for (size_t i = 0; i < COUNT(cases); i++) {
    toy *solver = toy_create();
    *solver = (toy){cases[i].habit, 0.9};
    fq_door_counts counts = walk_in_processes(solver, "workers=2 retries=1 solve_timeout=0.3",
                                              FQ_INTERRUPTED, cases[i].reason);
    assert_true(counts.interrupted > 0);
    assert_int_equal(counts.retried, counts.interrupted);
    assert_int_equal(counts.failed, 0);
  }
  assert_int_equal(access(kept, F_OK), 0);
}

static void retries_stay_within_the_budget(void **state) {
  toy *solver = toy_create();
  *solver = (toy){TOY_CRASHES, -1};
  fdnnuq_model *model = toy_model(solver, NULL);
  fq_door *door;
  assert_ok(open_door(&door, model, "processes=true workers=3 retries=50 max_solves=20", 0, NULL));
  assert_status(walk(door, 0, 2, 6, -1, FQ_INTERRUPTED), FDNNUQ_ERROR_BUDGET, "max_solves");
  fq_door_close(door);
  assert_int_equal(solver->started, 20);
  fdnnuq_release(model);
}

static void stopping_kills_a_hung_solve_and_does_not_journal_it(void **state) {
  toy *solver = toy_create();
  *solver = (toy){TOY_HANGS, 0.5};
  fdnnuq_model *model = toy_model(solver, NULL);
  const char *path = fresh_path();
  fq_door *door;
  assert_ok(open_door(&door, model,
                      text("processes=true workers=2 retries=0 max_seconds=0.2 journal='%s'", path),
                      0, NULL));
  assert_status(walk(door, 0, 9, 4, 1, FQ_FAILED), FDNNUQ_ERROR_STOPPED, "max_seconds");
  assert_int_equal(fq_door_count(door).interrupted, 0);
  fq_door_close(door);
  solver->released = true;
  assert_ok(open_door(&door, model, text("journal='%s'", path), 0, NULL));
  assert_ok(walk(door, 0, 9, 4, 1, FQ_FAILED));
  fq_door_close(door);
  fdnnuq_release(model);
}

static int32_t kill_the_parent(void *user, const double *x, double *y) {
  kill(getppid(), SIGKILL);
  return pause();
}

static void a_lost_parent_is_an_error(void **state) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_model_create(&model, TOY_IN, TOY_OUT, kill_the_parent, NULL, NULL));
  fq_door *door;
  assert_ok(open_door(&door, model, "processes=true", 0, NULL));
  assert_status(walk(door, 0, 1, 1, 1, FQ_FAILED), FDNNUQ_ERROR_SOLVER, "parent");
  fq_door_close(door);
  assert_status(open_door(&door, model, "solve_timeout=1", 0, NULL), FDNNUQ_ERROR_OPTION,
                "needs processes=true");
  fdnnuq_release(model);
}

static void a_host_may_ignore_its_children(void **state) {
  toy *solver = toy_create();
  *solver = (toy){.edge = 1, .crash_every = 7};
  (void)signal(SIGCHLD, SIG_IGN);
  walk_in_processes(solver, "workers=2", FQ_INTERRUPTED, "");
  assert_ptr_equal(signal(SIGCHLD, SIG_DFL), SIG_IGN);
}

static int32_t counted_fork(void *forks) {
  ++*(atomic_size_t *)forks;
  return fork();
}

static void a_host_may_make_its_one_fork_itself(void **state) {
  toy *solver = toy_create();
  *solver = (toy){.edge = 1, .crash_every = 7};
  atomic_size_t *forks = &toy_create()->started;
  fdnnuq_set_fork(counted_fork, forks);
  walk_in_processes(solver, "workers=2", FQ_INTERRUPTED, "");
  fdnnuq_set_fork(NULL, NULL);
  assert_int_equal(*forks, 1);
}

static void reruns_of_an_executable_are_charged(void **state) {
  const char *log = fresh_path();
  const char *argv[] = {"/bin/sh", "-c", "echo >> \"$0\"; exit 1", log, NULL};
  fdnnuq_model *model;
  assert_ok(fdnnuq_command_model_create(&model, TOY_IN, TOY_OUT, argv, "retries=2 keep_failed=0"));
  fq_door *door;
  assert_ok(open_door(&door, model, "workers=2 max_solves=11", 0, NULL));
  assert_ok(walk(door, 0, 1, 2, -1, FQ_FAILED));
  assert_int_equal(fq_door_count(door).retried, 4);
  assert_ok(walk(door, 1, 2, 2, -1, FQ_FAILED));
  assert_int_equal(fq_door_count(door).failed, 4);
  fq_door_close(door);
  struct stat facts;
  assert_int_equal(stat(log, &facts), 0);
  assert_int_equal(facts.st_size, 11);
  fdnnuq_release(model);
}

TEST_MAIN(TEST(reruns_of_an_executable_are_charged), TEST(a_host_may_make_its_one_fork_itself),
          TEST(explanations_cross_from_the_process), TEST(chance_crashes_are_retried),
          TEST(a_point_that_always_kills_stays_interrupted), TEST(retries_stay_within_the_budget),
          TEST(stopping_kills_a_hung_solve_and_does_not_journal_it),
          TEST(a_lost_parent_is_an_error), TEST(a_host_may_ignore_its_children))
