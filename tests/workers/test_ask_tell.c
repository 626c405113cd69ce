/* Ask and tell. This program also runs under ThreadSanitizer. */
#include "inference.h"
#include <pthread.h>

static fdnnuq_model *asking_model(const char *options) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_ask_tell_create(&model, TOY_IN, TOY_OUT, text("adjoint=true %s", options)));
  return model;
}

/* Answers the last `most` open points, last first, and returns how many were open. */
static size_t answer(fdnnuq_model *model, toy *solver, size_t most) {
  size_t count;
  size_t needed;
  assert_ok(fdnnuq_ask(model, &count, &needed));
  assert_in_range(needed, 1, count);
  for (size_t i = count; i-- && count - i <= most;) {
    uint64_t ticket;
    const double *x;
    const double *v;
    double result[TOY_OUT];
    assert_ok(fdnnuq_ask_point(model, i, &ticket, &x, &v));
    int32_t code = v ? toy_adjoint(solver, x, v, result) : toy_forward(solver, x, result);
    assert_ok(fdnnuq_tell(model, ticket, code ? NULL : result));
  }
  return count;
}

static fdnnuq_posterior *ask_until_done(fdnnuq_problem *problem, toy *solver, const char *options,
                                        size_t most, size_t *rounds) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_problem_parts(problem, &model, NULL));
  fdnnuq_posterior *posterior;
  for (*rounds = 0; fdnnuq_infer(&posterior, problem, options) == FDNNUQ_PENDING; ++*rounds) {
    assert_null(posterior);
    answer(model, solver, most);
  }
  assert_non_null(posterior);
  return posterior;
}

static void the_draws_are_those_of_a_callback(void **state) {
  static const char *const runs[] = {SHORT_FULL, SHORT_GRADIENT, SHORT_EXACT};
  for (size_t i = 0; i < COUNT(runs); i++) {
    toy *solver = toy_create();
    *solver = (toy){TOY_FAILS, 0.6};
    fdnnuq_problem *called = toy_problem(toy_model(solver, NULL), NULL);
    fdnnuq_posterior *expected = infer(called, runs[i]);
    fdnnuq_problem *asked = toy_problem(asking_model(""), NULL);
    size_t rounds;
    fdnnuq_posterior *got = ask_until_done(asked, solver, runs[i], 2, &rounds);
    assert_true(stat_of(got, "failed_solves") == stat_of(expected, "failed_solves"));
    assert_same_draws(expected, got);
    fdnnuq_release(expected);
    fdnnuq_release(called);
    fdnnuq_release(asked);
  }
}

static void more_workers_need_fewer_rounds(void **state) {
  fdnnuq_posterior *expected = infer_plainly(SHORT_EXACT);
  size_t rounds[2];
  for (int wide = 0; wide <= 1; wide++) {
    fdnnuq_problem *problem = toy_problem(asking_model(""), NULL);
    const char *options = wide ? SHORT_EXACT " workers=24" : SHORT_EXACT;
    assert_same_draws(expected,
                      ask_until_done(problem, toy_create(), options, SIZE_MAX, &rounds[wide]));
    fdnnuq_release(problem);
  }
  assert_true(rounds[1] + 15 < rounds[0]);
  fdnnuq_release(expected);
}

/* No handle lives from one step to the next, just as if each were a process. */
static void every_step_may_start_afresh_from_the_journal(void **state) {
  const char *options = "method=full kernel=am chains=2 warmup=10 draws=10 workers=3";
  fdnnuq_posterior *expected = infer_plainly(options);
  const char *path = fresh_path();
  toy *solver = toy_create();
  fdnnuq_posterior *posterior = NULL;
  while (!posterior) {
    fdnnuq_problem *problem = toy_problem(asking_model(""), NULL);
    fdnnuq_status status =
        fdnnuq_infer(&posterior, problem, text("%s journal='%s'", options, path));
    fdnnuq_release(problem);
    assert_true(posterior || status == FDNNUQ_PENDING);
    fdnnuq_model *teller = asking_model(text("journal='%s'", path));
    if (!posterior)
      answer(teller, solver, 20);
    fdnnuq_release(teller);
  }
  assert_int_equal(solver->started, count_runs(path));
  assert_same_draws(expected, posterior);
  fdnnuq_release(expected);
}

typedef struct {
  pthread_t caller;
  size_t calls, strays;
  double shift;
} witness;

static int32_t watched_likelihood(void *user, const double *x, const double *y, double *logp) {
  witness *self = user;
  self->calls++;
  self->strays += !pthread_equal(pthread_self(), self->caller);
  *logp = toy_log_likelihood(y) + self->shift * x[0];
  return 0;
}

static int32_t watched_progress(void *user, const char *stage, double fraction, uint64_t solves,
                                const char *note) {
  witness *self = user;
  self->strays += !pthread_equal(pthread_self(), self->caller);
  return 0;
}

static fdnnuq_problem *watched_problem(fdnnuq_model *model, witness *watch) {
  fdnnuq_likelihood *likelihood;
  assert_ok(fdnnuq_likelihood_create(&likelihood, watched_likelihood, watch, NULL));
  fdnnuq_problem *problem = toy_problem(model, likelihood);
  assert_ok(fdnnuq_problem_set_progress(problem, watched_progress, watch));
  return problem;
}

static void a_loop_does_not_replay_and_calls_back_on_its_own_thread(void **state) {
  witness direct = {pthread_self()};
  witness looped = direct;
  fdnnuq_problem *called = watched_problem(toy_model(toy_create(), NULL), &direct);
  fdnnuq_problem *asked = watched_problem(asking_model(""), &looped);
  fdnnuq_posterior *expected = infer(called, SHORT_FULL);
  size_t rounds;
  assert_same_draws(expected, ask_until_done(asked, toy_create(), SHORT_FULL, SIZE_MAX, &rounds));
  assert_in_range(looped.calls, direct.calls, direct.calls + rounds);
  assert_int_equal(looped.strays, 0);
  fdnnuq_release(expected);
  fdnnuq_release(called);
  fdnnuq_release(asked);
}

static void take_steps(fdnnuq_problem *problem, const char *options, size_t steps) {
  fdnnuq_model *model;
  fdnnuq_posterior *posterior;
  assert_ok(fdnnuq_problem_parts(problem, &model, NULL));
  for (toy *solver = toy_create(); steps; steps--) {
    assert_status(fdnnuq_infer(&posterior, problem, options), FDNNUQ_PENDING, "fdnnuq_ask");
    answer(model, solver, SIZE_MAX);
  }
}

static void a_changed_call_starts_again(void **state) {
  witness watch = {pthread_self()};
  fdnnuq_problem *called = watched_problem(toy_model(toy_create(), NULL), &watch);
  fdnnuq_problem *asked = watched_problem(asking_model(""), &watch);
  take_steps(asked, "method=full seed=99", 5);
  take_steps(asked, SHORT_FULL, 30);
  watch.shift = 3;
  fdnnuq_posterior *expected = infer(called, SHORT_FULL);
  size_t rounds;
  assert_same_draws(expected, ask_until_done(asked, toy_create(), SHORT_FULL, SIZE_MAX, &rounds));
  take_steps(asked, "seed=98", 3); /* and is released halfway */
  fdnnuq_release(expected);
  fdnnuq_release(called);
  fdnnuq_release(asked);
}

static void mistakes_are_named(void **state) {
  fdnnuq_model *model = asking_model("");
  fdnnuq_problem *problem = toy_problem(fdnnuq_retain(model), NULL);
  double y[TOY_OUT] = {1, 2, 3};
  size_t before;
  size_t after;
  assert_ok(fdnnuq_ask(model, &before, NULL));
  assert_int_equal(before, 0);
  assert_status(fdnnuq_tell(model, 1, y), FDNNUQ_ERROR_ARGUMENT, "no ticket 1");
  assert_status(fdnnuq_model_eval(model, y, (double[TOY_OUT]){0}), FDNNUQ_ERROR_UNAVAILABLE,
                "ask-and-tell");
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_infer(&posterior, problem, "processes=true"), FDNNUQ_ERROR_OPTION, "ask");
  assert_status(fdnnuq_infer(&posterior, problem, NULL), FDNNUQ_PENDING, "waits");
  assert_ok(fdnnuq_ask(model, &before, NULL));
  assert_ok(fdnnuq_tell(model, 1, y));
  assert_ok(fdnnuq_tell(model, 1, y));
  assert_status(fdnnuq_tell(model, 1, NULL), FDNNUQ_ERROR_ARGUMENT, "another answer");
  assert_ok(fdnnuq_ask(model, &after, NULL));
  assert_int_equal(after, before - 1);
  assert_status(fdnnuq_infer(&posterior, problem, text("journal='%s'", fresh_path())),
                FDNNUQ_ERROR_ARGUMENT, "from the first call");
  fdnnuq_release(problem);
  fdnnuq_release(model);
  model = toy_model(toy_create(), NULL);
  assert_status(fdnnuq_ask(model, &after, NULL), FDNNUQ_ERROR_ARGUMENT, "callback model");
  fdnnuq_release(model);
}

TEST_MAIN(TEST(the_draws_are_those_of_a_callback), TEST(more_workers_need_fewer_rounds),
          TEST(every_step_may_start_afresh_from_the_journal),
          TEST(a_loop_does_not_replay_and_calls_back_on_its_own_thread),
          TEST(a_changed_call_starts_again), TEST(mistakes_are_named))
