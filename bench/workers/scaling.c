/* Whole inferences with a solver that sleeps, on more and more workers. */
#include "harness.h"
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { N_IN = 3, N_OUT = 12 };
static const double solve_seconds = 0.05;

typedef struct {
  bool sleeps;
  atomic_size_t runs;
} solver;

/* A decay from x[0] at the rate x[1], down to x[2]. */
static int32_t solve(void *user, const double *x, double *y) {
  solver *self = user;
  self->runs++;
  if (self->sleeps)
    nanosleep(&(struct timespec){0, (long)(1e9 * solve_seconds)}, NULL);
  for (size_t i = 0; i < N_OUT; i++)
    y[i] = x[0] * exp(-x[1] * 0.25 * (double)i) + x[2];
  return 0;
}

static fdnnuq_problem *make_problem(solver *self) {
  double data[N_OUT];
  double sd[N_OUT];
  solve(&(solver){0}, (double[]){2, 1.2, 0.3}, data);
  for (size_t i = 0; i < N_OUT; i++) {
    sd[i] = 0.05;
    data[i] += sd[i] * sin(7.0 * (double)(i * i));
  }
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  BENCH_OK(fdnnuq_model_create(&model, N_IN, N_OUT, solve, self, "thread_safe=true"));
  BENCH_OK(fdnnuq_prior_create(&prior));
  BENCH_OK(fdnnuq_prior_add(prior, "x", "lognormal", 0, 1, "size=3"));
  BENCH_OK(fdnnuq_likelihood_gaussian(&likelihood, N_OUT, data, sd));
  BENCH_OK(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

typedef struct {
  fdnnuq_posterior *posterior;
  double seconds, solves;
} timed_run;

static timed_run run(size_t chains, size_t workers, bool sleeps) {
  solver self = {sleeps};
  fdnnuq_problem *problem = make_problem(&self);
  char options[64];
  (void)snprintf(options, sizeof options, "seed=1 chains=%zu workers=%zu", chains, workers);
  timed_run result = {.seconds = -bench_wall_seconds()};
  BENCH_OK(fdnnuq_infer(&result.posterior, problem, options));
  result.seconds += bench_wall_seconds();
  result.solves = (double)self.runs;
  fdnnuq_release(problem);
  return result;
}

static void require_same_draws(const fdnnuq_posterior *a, const fdnnuq_posterior *b) {
  const double *draws[2];
  size_t chains;
  size_t lengths[2];
  size_t dim;
  BENCH_OK(fdnnuq_posterior_draws(a, &draws[0], &chains, &lengths[0], &dim));
  BENCH_OK(fdnnuq_posterior_draws(b, &draws[1], &chains, &lengths[1], &dim));
  bench_require(lengths[0] == lengths[1] &&
                    memcmp(draws[0], draws[1], chains * lengths[0] * dim * sizeof(double)) == 0,
                "the draws depend on the workers");
}

static void compare(size_t chains, size_t workers, const timed_run *alone) {
  timed_run many = run(chains, workers, true);
  require_same_draws(alone->posterior, many.posterior);
  char setting[80];
  char work[160];
  (void)snprintf(setting, sizeof setting, "%zu workers, %zu chains, 50 ms solver", workers, chains);
  (void)snprintf(work, sizeof work, "A whole inference: %s", setting);
  BENCH_ROW(.work = work, .unit = "s", .ours = many.seconds,
            .peer = bench_quick() ? "1 worker, sleeps added up" : "1 worker",
            .theirs = alone->seconds, .target = workers == 16 ? 12 : 0);
  (void)snprintf(work, sizeof work, "Efficiency: %s", setting);
  BENCH_ROW(.work = work, .unit = "%", .higher_is_better = true,
            .ours = 100 * alone->seconds / many.seconds / (double)workers);
  (void)snprintf(work, sizeof work, "Solves wasted: %s", setting);
  BENCH_ROW(.work = work, .unit = "%", .ours = 100 * (1 - alone->solves / many.solves));
  fdnnuq_release(many.posterior);
}

int main(void) {
  for (size_t chains = 4; chains <= 64; chains *= 16) {
    /* One worker sleeps for minutes, which a quick run adds to its time without waiting. */
    timed_run alone = run(chains, 1, !bench_quick());
    alone.seconds += bench_quick() ? alone.solves * solve_seconds : 0;
    for (size_t workers = chains == 4 ? 16 : 64; workers <= 256; workers *= 4)
      compare(chains, workers, &alone);
    fdnnuq_release(alone.posterior);
  }
  return 0;
}
