/* The zoo's two hardest problems, and what a coarse model and earlier solves save. */
#include "published.h"
#include "runs.h"
#include "zoo.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static void aristoff_bangerth(void) {
  static zoo_reference reference;
  const zoo_entry *entry = zoo_find("aristoff_bangerth");
  fdnnuq_problem *problem;
  if (zoo_build(entry, true, &problem) != FDNNUQ_OK)
    return;
  BENCH_OK(zoo_answer(entry, &reference));
  outcome run = infer(problem, "max_solves=2e6 target_ess=5000", 101);
  double means[64];
  BENCH_OK(fdnnuq_posterior_measure(run.posterior, "mean", 0, means));
  double worst = 0;
  for (size_t j = 0; j < 64; j++)
    worst = fmax(worst, fabs(means[j] / reference.measures[j][ZOO_MEAN].value - 1));
  BENCH_ROW(words("Aristoff-Bangerth to ESS %.0f (%s), adjoints included", run.ess,
                  run.ok ? "reliable" : "unreliable"),
            "solves", run.solves, .target = 2e6);
  BENCH_ROW("The same: the largest error among 26 published means", "%", 100 * worst, .target = 1);
  fdnnuq_release(run.posterior);
  fdnnuq_release(problem);
  zoo_reference_free(&reference);
}

static void groundwater(const char *name, int seeds) {
  fdnnuq_problem *problem;
  double ess[MOST_SEEDS];
  BENCH_OK(zoo_build(zoo_find(name), false, &problem));
  for (int k = 0; k < seeds; k++) {
    outcome run = infer(problem, "max_solves=2000", 101 + k);
    bench_require(run.solves <= 2000, "the budget was exceeded");
    ess[k] = run.ess;
    fdnnuq_release(run.posterior);
  }
  BENCH_ROW(words("Zoo, %s: median ESS within 2,000 solves", name), "draws", median(seeds, ess),
            .target = 400, .higher_is_better = true);
  fdnnuq_release(problem);
}

/* Sampling costs a solve for each draw whatever help there is, so this counts the rest. */
static double solves_of(fdnnuq_problem *problem, const char *options, int seed) {
  outcome run = infer(problem, options, seed);
  bench_require(run.ok, "%s", fdnnuq_last_error());
  double solves = run.solves - stat_of(run.posterior, "solves_sample");
  fdnnuq_release(run.posterior);
  return solves;
}

static void savings(int seeds) {
  double alone[MOST_SEEDS];
  double helped[MOST_SEEDS];
  double reused[MOST_SEEDS];
  published p = published_diffusion_reaction(true);
  fdnnuq_model *coarse;
  fdnnuq_problem *earlier;
  BENCH_OK(fdnnuq_diffusion_reaction_create(&coarse, "n=16 output_n=64"));
  BENCH_OK(zoo_diffusion_reaction(p.truth, 0.01, 1, false, &earlier, NULL));
  for (int k = 0; k < seeds; k++) {
    alone[k] = solves_of(p.problem, "", k);
    unlink("savings.journal");
    solves_of(earlier, "journal=savings.journal", 50 + k);
    reused[k] = solves_of(p.problem, "journal=savings.journal", k);
    BENCH_OK(fdnnuq_problem_set_coarse_model(p.problem, coarse));
    helped[k] = solves_of(p.problem, "", k);
    BENCH_OK(fdnnuq_problem_set_coarse_model(p.problem, NULL));
  }
  unlink("savings.journal");
  BENCH_ROW("Diffusion-reaction before sampling, with a 16 x 16 mesh as the coarse model", "solves",
            median(seeds, helped), "without", median(seeds, alone), 1);
  BENCH_ROW("Diffusion-reaction before sampling, with the journal of a run on other data", "solves",
            median(seeds, reused), "without", median(seeds, alone), 1);
  fdnnuq_release(earlier);
  fdnnuq_release(coarse);
  published_free(&p);
}

int main(void) {
  groundwater("groundwater", bench_quick() ? 1 : 5);
  if (bench_quick())
    return 0;
  if (fdnnuq_petsc_start() == FDNNUQ_OK)
    savings(5);
  aristoff_bangerth();
  return 0;
}
