/* The door on the caller's thread and on threads. */
#include "walk.h"
#include <pthread.h>

static int32_t toy_batch(void *user, size_t count, const double *x, double *y, int32_t *status) {
  for (size_t i = 0; i < count; i++)
    status[i] = toy_forward(user, x + i * TOY_IN, y + i * TOY_OUT);
  return 0;
}

static fdnnuq_model *any_model(toy *solver, bool batch, const char *options) {
  if (!batch)
    return toy_model(solver, options);
  fdnnuq_model *model;
  assert_ok(fdnnuq_model_create_batch(&model, TOY_IN, TOY_OUT, toy_batch, solver, options));
  assert_ok(fdnnuq_model_set_adjoint(model, toy_adjoint));
  return model;
}

static fq_door_counts count_walk(bool batch, bool safe, size_t workers, size_t points,
                                 unsigned microseconds) {
  toy *solver = toy_create();
  *solver = (toy){TOY_FAILS, 0.8, microseconds};
  fdnnuq_model *model = any_model(solver, batch, safe ? "thread_safe=true" : NULL);
  fq_door *door;
  assert_ok(open_door(&door, model, text("workers=%zu", workers), 0, NULL));
  assert_ok(walk(door, 0, microseconds ? 12 : 60, points, 0.8, FQ_FAILED));
  assert_non_null(strstr(fq_door_first_failure(door), "the mesh folds"));
  fq_door_counts counts = fq_door_count(door);
  fq_door_close(door);
  assert_int_equal(solver->started, counts.solves + counts.wasted);
  assert_int_equal(solver->adjoints, counts.adjoints);
  assert_true(solver->most_running <= (safe ? workers : 1) && solver->highest_worker < workers);
  fdnnuq_release(model);
  return counts;
}

static void counts_do_not_depend_on_the_workers(void **state) {
  static const size_t sizes[] = {3, 7, 40};
  for (unsigned microseconds = 0; microseconds <= 100; microseconds += 100)
    for (size_t i = 0; i < COUNT(sizes); i++) {
      fq_door_counts alone = count_walk(false, false, 1, sizes[i], microseconds);
      assert_int_equal(alone.wasted, 0);
      for (unsigned kind = 0; kind < 8; kind++) {
        fq_door_counts many =
            count_walk(kind & 1, kind & 2, kind & 4 ? 16 : 4, sizes[i], microseconds);
        assert_int_equal(many.solves, alone.solves);
        assert_int_equal(many.adjoints, alone.adjoints);
        assert_int_equal(many.failed, alone.failed);
      }
    }
}

static void a_point_solved_ahead_is_not_solved_again(void **state) {
  toy *solver = toy_create();
  fdnnuq_model *model = any_model(solver, true, NULL);
  fq_door *door;
  assert_ok(open_door(&door, model, "workers=4", 0, NULL));
  double x[5 * TOY_IN];
  double y[5 * TOY_OUT];
  fq_outcome outcomes[5];
  walk_points(0, 5, x);
  assert_int_equal(fq_door_spare(door, 1, x), 3);
  assert_ok(fq_door_hint(door, 5, x));
  assert_ok(fq_door_solve(door, 1, x, y, outcomes));
  assert_int_equal(solver->started, 4);
  assert_int_equal(fq_door_count(door).wasted, 3);
  assert_int_equal(fq_door_spare(door, 3, x + TOY_IN), 0);
  assert_ok(fq_door_solve(door, 4, x + TOY_IN, y, outcomes));
  assert_int_equal(solver->started, 5);
  assert_int_equal(fq_door_count(door).wasted, 0);
  fq_door_close(door);
  fdnnuq_release(model);
}

static void a_guess_never_stops_the_run(void **state) {
  toy *solver = toy_create();
  *solver = (toy){TOY_STOPS, 1, 200};
  fdnnuq_model *model = toy_model(solver, "thread_safe=true");
  fq_door *door;
  assert_ok(open_door(&door, model, "workers=2", 0, NULL));
  double bad[TOY_IN] = {2, 0};
  double y[TOY_OUT];
  fq_outcome outcome;
  assert_ok(fq_door_hint(door, 1, bad));
  assert_ok(walk(door, 0, 6, 1, 1, FQ_FAILED));
  assert_status(fq_door_solve(door, 1, bad, y, &outcome), FDNNUQ_ERROR_STOPPED, "folds at 2");
  fq_door_close(door);
  assert_non_null(strstr(fdnnuq_last_error(), "folds at 2"));
  fdnnuq_release(model);
}

static void the_budget_is_never_exceeded(void **state) {
  for (size_t budget = 1; budget < 200; budget += 9) {
    toy *solver = toy_create();
    solver->microseconds = 40;
    fdnnuq_model *model = toy_model(solver, "thread_safe=true");
    fq_door *door;
    assert_ok(open_door(&door, model, text("workers=8 max_solves=%zu", budget), 0, NULL));
    assert_status(walk(door, 0, 1000, 2, 1, FQ_FAILED), FDNNUQ_ERROR_BUDGET, "max_solves");
    assert_true(2 * fq_door_count(door).wasted <= budget);
    fq_door_close(door);
    assert_in_range(solver->started + solver->adjoints, budget > 3 ? budget - 3 : 0, budget);
    fdnnuq_release(model);
  }
}

typedef struct {
  toy *solver;
  pthread_t caller;
  size_t polls;
} watcher;

static int32_t cancel_during_the_hang(void *user, const char *stage, double fraction,
                                      uint64_t solves, const char *note) {
  watcher *self = user;
  assert_true(pthread_equal(pthread_self(), self->caller));
  self->solver->released = solves == 19 && ++self->polls == 2;
  return self->solver->released;
}

static void progress_goes_on_while_a_solve_hangs(void **state) {
  toy *solver = toy_create();
  solver->hang_at = 2;
  fdnnuq_model *model = toy_model(solver, "thread_safe=true");
  watcher watch = {solver, pthread_self()};
  fq_progress progress = {cancel_during_the_hang, &watch};
  fq_door *door;
  assert_ok(open_door(&door, model, "workers=3", 0, &progress));
  assert_status(walk(door, 0, 1, 20, 1, FQ_FAILED), FDNNUQ_ERROR_STOPPED, "cancelled");
  assert_int_equal(solver->running, 0);
  fq_door_close(door);
  fdnnuq_release(model);
}

static void max_seconds_stops_the_run(void **state) {
  for (int workers = 1; workers <= 4; workers += 3) {
    toy *solver = toy_create();
    solver->microseconds = 5000;
    fdnnuq_model *model = toy_model(solver, "thread_safe=true");
    fq_door *door;
    assert_ok(open_door(&door, model, text("workers=%d max_seconds=0.05", workers), 0, NULL));
    assert_status(walk(door, 0, 100, 9, 1, FQ_FAILED), FDNNUQ_ERROR_STOPPED, "max_seconds");
    fq_door_close(door);
    assert_int_equal(solver->started, solver->finished);
    fdnnuq_release(model);
  }
}

TEST_MAIN(TEST(counts_do_not_depend_on_the_workers), TEST(a_point_solved_ahead_is_not_solved_again),
          TEST(a_guess_never_stops_the_run), TEST(the_budget_is_never_exceeded),
          TEST(progress_goes_on_while_a_solve_hangs), TEST(max_seconds_stops_the_run))
