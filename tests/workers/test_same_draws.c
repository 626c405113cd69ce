/* Draws do not depend on the threads. This program also runs under ThreadSanitizer. */
#include "inference.h"
#include <pthread.h>

static void compare_with_threads(const char *options, const char *workers) {
  fdnnuq_posterior *alone = infer_plainly(options);
  toy *solver = toy_create();
  solver->microseconds = 50;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, "thread_safe=true"), NULL);
  fdnnuq_posterior *many = infer(problem, text("%s %s", options, workers));
  assert_true(solver->most_running > 1);
  assert_true(stat_of(many, "adjoints") == (double)solver->adjoints);
  assert_true(stat_of(many, "wasted_solves") + stat_of(alone, "solves") >= (double)solver->started);
  assert_same_draws(alone, many);
  const double *draws;
  size_t chains;
  size_t length;
  size_t dim;
  assert_ok(fdnnuq_posterior_draws(alone, &draws, &chains, &length, &dim));
  assert_memory_not_equal(draws, draws + length * dim, length * dim * sizeof *draws);
  fdnnuq_release(alone);
  fdnnuq_release(problem);
}

static void case_12_four_threads_give_the_draws_of_one_worker(void **state) {
  compare_with_threads(SHORT_FULL, "workers=4");
  compare_with_threads(SHORT_GRADIENT, "workers=4");
  compare_with_threads(SHORT_EXACT " chains=3 batch=7", "workers=4");
}

static void solving_ahead_changes_no_draw(void **state) {
  compare_with_threads(SHORT_FULL, "workers=16");
  compare_with_threads(SHORT_EXACT, text("workers=16 journal='%s'", fresh_path()));
}

static void a_model_that_is_not_thread_safe_takes_turns(void **state) {
  fdnnuq_posterior *alone = infer_plainly(SHORT_FULL);
  toy *solver = toy_create();
  solver->microseconds = 10;
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  assert_same_draws(alone, infer(problem, SHORT_FULL " workers=8"));
  assert_int_equal(solver->most_running, 1);
  fdnnuq_release(alone);
  fdnnuq_release(problem);
}

typedef struct {
  fdnnuq_problem *problem;
  const char *options;
  fdnnuq_posterior *posterior;
} inference;

static void *infer_beside(void *argument) {
  inference *call = argument;
  fdnnuq_infer(&call->posterior, call->problem, call->options);
  return NULL;
}

static void two_inferences_may_share_a_problem(void **state) {
  fdnnuq_posterior *alone = infer_plainly(SHORT_EXACT);
  for (int safe = 0; safe <= 1; safe++) {
    toy *solver = toy_create();
    solver->microseconds = 50;
    fdnnuq_problem *problem = toy_problem(toy_model(solver, text("thread_safe=%d", safe)), NULL);
    inference other = {problem, SHORT_EXACT " workers=3"};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, infer_beside, &other), 0);
    fdnnuq_posterior *own = infer(problem, SHORT_EXACT " workers=6");
    pthread_join(thread, NULL);
    assert_same_draws(alone, own);
    assert_same_draws(alone, other.posterior);
    assert_true(safe || solver->most_running == 1);
    fdnnuq_release(problem);
  }
  fdnnuq_release(alone);
}

TEST_MAIN(TEST(case_12_four_threads_give_the_draws_of_one_worker),
          TEST(solving_ahead_changes_no_draw), TEST(a_model_that_is_not_thread_safe_takes_turns),
          TEST(two_inferences_may_share_a_problem))
