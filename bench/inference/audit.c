/* Does the audit's bound cover the true error of method=surrogate? On the zoo's problems with two
 * parameters, quadrature gives that error. It needs the surrogate's density, which is not public.
 */
#include "infer/run.h"
#include "runs.h"
#include "zoo.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The share of the run's draws that the grid holds. */
static double share_on_grid(const fq_run *run, const zoo_reference *grid) {
  size_t count = run->record.length * run->settings.chains;
  size_t last = grid->side - 1;
  size_t inside = 0;
  for (const double *x = run->record.x; x < run->record.x + 2 * count; x += 2) {
    bool within = true;
    for (size_t j = 0; j < 2; j++)
      within &= x[j] >= grid->nodes[j][0] - grid->widths[j][0] &&
                x[j] <= grid->nodes[j][last] + grid->widths[j][last];
    inside += within;
  }
  return (double)inside / (double)count;
}

static double true_error(fq_run *run, const zoo_reference *grid) {
  const fdnnuq_prior *prior = run->problem->prior;
  size_t side = grid->side;
  FQ_SCRATCH(scratch);
  fq_emulation *emulation;
  double *log_density = fq_matrix(&scratch, side, side);
  BENCH_OK(fq_emulation_create(&scratch, run->emulator, &run->base_runs, &emulation));
  double total = -INFINITY;
  for (size_t cell = 0; cell < side * side; cell++) {
    double x[] = {grid->nodes[0][cell / side], grid->nodes[1][cell % side]};
    double z[2];
    double misfit = INFINITY;
    if (fq_prior_unmap(prior, x, z) == FDNNUQ_OK)
      BENCH_OK(fq_emulate(emulation, 1, z, &misfit));
    log_density[cell] = fq_prior_log_density(prior, x) - misfit;
    total = fq_log_add(total, log_density[cell] +
                                  log(grid->widths[0][cell / side] * grid->widths[1][cell % side]));
  }
  double share = share_on_grid(run, grid);
  double distance = 1 - share;
  for (size_t cell = 0; cell < side * side; cell++)
    distance += fabs(share * exp(log_density[cell] - total) - exp(grid->log_density[cell])) *
                grid->widths[0][cell / side] * grid->widths[1][cell % side];
  return distance / 2;
}

static double bound_of(const fq_run *run) {
  size_t i = 0;
  while (strcmp(run->stats[i].key, "surrogate_error") != 0)
    i++;
  return run->stats[i].value;
}

int main(void) {
  static zoo_reference reference;
  int runs = 0;
  int covered = 0;
  for (size_t i = 0; i < zoo_count(); i++) {
    const zoo_entry *entry = zoo_at(i);
    fdnnuq_problem *problem;
    if (entry->dim != 2 || (bench_quick() && i > 4) ||
        zoo_build(entry, false, &problem) != FDNNUQ_OK)
      continue;
    BENCH_OK(zoo_answer(entry, &reference));
    bool published = strcmp(entry->name, "diffusion_reaction") == 0;
    int seeds = bench_quick() ? 2 : published ? 40 : 10;
    int met = 0;
    for (int seed = 101; seed < 101 + seeds; seed++) {
      fq_run run = {.problem = problem};
      BENCH_OK(fq_run_open(&run, words("method=surrogate seed=%d", seed)));
      BENCH_OK(fq_run_surrogate(&run));
      double error = true_error(&run, &reference);
      runs++;
      covered += error <= bound_of(&run);
      met += error < 0.02 && bound_of(&run) <= 0.02 && fq_truth_spent(&run.truth) <= 400;
      if (error > bound_of(&run))
        fprintf(stderr, "%s, seed %d: the error is %.4f, and the bound %.4f\n", entry->name, seed,
                error, bound_of(&run));
      fq_run_close(&run);
    }
    if (published)
      BENCH_ROW(words("Diffusion-reaction, method=surrogate: share of %d seeds with a true error "
                      "under 0.02 in 400 solves",
                      seeds),
                "%", 100.0 * met / seeds, .target = 90, .higher_is_better = true);
    zoo_reference_free(&reference);
    fdnnuq_release(problem);
  }
  BENCH_ROW(
      words("Zoo, method=surrogate: share of %d runs whose bound covers the true error", runs), "%",
      100.0 * covered / runs, .target = 95, .higher_is_better = true);
  return 0;
}
