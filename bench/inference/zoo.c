/* The default method over the zoo: is it right, and what does it save? Arguments select problems.
 */
#include "zoo.h"
#include "runs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROBLEMS = 32 };

typedef struct {
  size_t problems, runs, ok, wrong;
  double over_am[MOST_PROBLEMS], over_best[MOST_PROBLEMS], pooled[MOST_PROBLEMS];
} tally;

/* All the seeds' chains together show a bias that is several times too small for one run to show.
 */
static double pooled_errors(const zoo_reference *reference, int seeds, const outcome *runs) {
  size_t shortest = SIZE_MAX;
  size_t dim = reference->dim;
  size_t length;
  for (int k = 0; k < seeds; k++) {
    BENCH_OK(fdnnuq_posterior_draws(runs[k].posterior, NULL, NULL, &length, NULL));
    shortest = length < shortest ? length : shortest;
  }
  double *all = calloc((size_t)seeds * 4 * shortest * dim, sizeof *all);
  bench_require(all, "out of memory");
  for (size_t chain = 0; chain < (size_t)seeds * 4; chain++) {
    const double *draws;
    BENCH_OK(fdnnuq_posterior_draws(runs[chain / 4].posterior, &draws, NULL, &length, NULL));
    memcpy(all + chain * shortest * dim, draws + chain % 4 * length * dim,
           shortest * dim * sizeof *all);
  }
  zoo_finding worst;
  BENCH_OK(zoo_check_draws(reference, (size_t)seeds * 4, shortest, all, &worst));
  free(all);
  return worst.errors;
}

/* The median solves of method=full for ESS 1,000, scaled up from a run that the cap cut short. */
static double cost_of(fdnnuq_problem *problem, const char *kernel, double cap) {
  int seeds = bench_quick() ? 1 : 3;
  double solves[3];
  char options[100];
  snprintf(options, sizeof options, "method=full kernel=%s max_solves=%.0f", kernel, cap);
  for (int k = 0; k < seeds; k++) {
    outcome run = infer(problem, options, k);
    solves[k] = run.solves * fmax(1, 1000 / fmax(run.ess, 1));
    fdnnuq_release(run.posterior);
  }
  return median(seeds, solves);
}

static void try_problem(const zoo_entry *entry, fdnnuq_problem *problem, tally *total) {
  static zoo_reference reference;
  int seeds = bench_quick() ? 2 : entry->quick ? MOST_SEEDS : entry->dim == 2 ? MOST_SEEDS : 3;
  outcome runs[MOST_SEEDS];
  double solves[MOST_SEEDS];
  double ess[MOST_SEEDS];
  double errors[MOST_SEEDS];
  BENCH_OK(zoo_answer(entry, &reference));
  for (int k = 0; k < seeds; k++) {
    zoo_finding worst;
    runs[k] = infer(problem, zoo_options(entry), 101 + k);
    BENCH_OK(zoo_check(&reference, runs[k].posterior, &worst));
    solves[k] = runs[k].solves;
    ess[k] = runs[k].ess;
    errors[k] = worst.errors;
    total->runs++;
    total->ok += runs[k].ok;
    total->wrong += runs[k].ok && worst.errors > 5;
    if (worst.errors > 5)
      fprintf(stderr, "%s, seed %d: the %s is %g, not %g: %.1f errors\n", entry->name, 101 + k,
              worst.quantity, worst.got, worst.expected, worst.errors);
  }
  double ours = median(seeds, solves);
  double cap = bench_quick() ? 3e4 : 2e5;
  double am = cost_of(problem, "am", cap);
  double best = fmin(am, fmin(cost_of(problem, "auto", fmin(cap, 2 * am)),
                              cost_of(problem, "pcn", fmin(cap, am))));
  total->over_am[total->problems] = am / ours;
  total->over_best[total->problems] = best / ours;
  double pooled = total->pooled[total->problems++] = pooled_errors(&reference, seeds, runs);
  BENCH_ROW(words("Zoo, %s (%zu): ESS %.0f; worst error %.1f in %d seeds, %.1f pooled; best full "
                  "kernel %.0f solves",
                  entry->name, entry->dim, median(seeds, ess), largest(seeds, errors), seeds,
                  pooled, best),
            "solves", ours, "method=full kernel=am", am);
  for (int k = 0; k < seeds; k++)
    fdnnuq_release(runs[k].posterior);
  zoo_reference_free(&reference);
}

/* Monte Carlo errors are themselves estimates, so the check could raise false
 * alarms. On the linear problem the Laplace approximation is exact, and its draws show how often.
 */
static void report_false_alarms(void) {
  enum { LENGTH = 330, DIM = 100 };
  static zoo_reference reference;
  static double draws[4 * LENGTH * DIM];
  const zoo_entry *entry = zoo_find("linear");
  fdnnuq_problem *problem;
  fdnnuq_laplace *laplace;
  BENCH_OK(zoo_build(entry, false, &problem));
  BENCH_OK(zoo_answer(entry, &reference));
  BENCH_OK(fdnnuq_laplace_create(&laplace, problem, NULL));
  int trials = bench_quick() ? 10 : 300;
  int alarms = 0;
  for (int k = 0; k < trials; k++) {
    zoo_finding worst;
    BENCH_OK(fdnnuq_laplace_draw(laplace, (size_t)4 * LENGTH, k, draws));
    BENCH_OK(zoo_check_draws(&reference, 4, LENGTH, draws, &worst));
    alarms += worst.errors > 5;
  }
  BENCH_ROW(words("Zoo, control: share of %d sets of exact draws from the linear problem that the "
                  "same check flags",
                  trials),
            "%", 100.0 * alarms / trials);
  fdnnuq_release(laplace);
  fdnnuq_release(problem);
  zoo_reference_free(&reference);
}

static bool is_wanted(const zoo_entry *entry, int argc, char **argv) {
  bool named = false;
  for (int i = 1; i < argc; i++)
    named |= strcmp(argv[i], entry->name) == 0;
  return argc > 1
             ? named
             : strcmp(entry->name, "aristoff_bangerth") != 0 && (entry->quick || !bench_quick());
}

int main(int argc, char **argv) {
  tally total = {0};
  for (size_t i = 0; i < zoo_count(); i++) {
    fdnnuq_problem *problem;
    if (!is_wanted(zoo_at(i), argc, argv) || zoo_build(zoo_at(i), false, &problem) != FDNNUQ_OK)
      continue;
    try_problem(zoo_at(i), problem, &total);
    fdnnuq_release(problem);
  }
  size_t n = total.problems;
  bench_require(n > 0, "no such problem");
  BENCH_ROW(words("Zoo: share of %zu runs that return FDNNUQ_OK", total.runs), "%",
            100.0 * (double)total.ok / (double)total.runs, .target = 95, .higher_is_better = true);
  BENCH_ROW("Zoo: runs that return FDNNUQ_OK with a figure off by over 5 errors (the aim is none)",
            "runs", (double)total.wrong);
  report_false_alarms();
  BENCH_ROW("Zoo: the worst figure when each problem's seeds are pooled", "errors",
            largest(n, total.pooled), .target = 5);
  BENCH_ROW("Zoo: median saving in solves over adaptive Metropolis", "x", median(n, total.over_am),
            .target = 10, .higher_is_better = true);
  BENCH_ROW("Zoo: median saving over the best kernel of method=full", "x",
            median(n, total.over_best), .target = 3, .higher_is_better = true);
  BENCH_ROW("Zoo: least saving over that kernel", "x", total.over_best[0], .target = 0.5,
            .higher_is_better = true);
  return 0;
}
