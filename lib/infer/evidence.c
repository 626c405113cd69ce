/* The log evidence, by a bridge between the run's draws and a mixture fitted to them. */
#include "infer/run.h"

#include "mcmc/bridge.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_DRAWS = 8000, BATCH = 256 };

/* The mixture is fitted to the first third of the draws, and the rest take part in the bridge. A
 * mixture fitted to those same draws would bias it. */
static fdnnuq_status from_posterior(fq_run *run, fq_arena *arena, fq_mixture *mixture,
                                    fq_log_ratios *out) {
  const fq_record *record = &run->record;
  size_t dim = run->problem->prior->dim;
  size_t chains = run->settings.chains;
  size_t length = fq_min(record->length, fq_max(MOST_DRAWS / chains, 12));
  size_t early = length / 3 * chains;
  double *z = fq_matrix(arena, length * chains, dim);
  double *values = fq_vector(arena, length * chains);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < length * chains; i++) {
    size_t row = i / chains * record->length / length * chains + i % chains;
    FQ_TRY(fq_prior_unmap(run->problem->prior, record->x + row * dim, z + i * dim));
    values[i] = record->misfit[row];
  }
  /* One refit narrows a part by at most a factor of 1,000. */
  for (int pass = 0; pass < (run->reference.count ? 1 : 3); pass++)
    FQ_TRY(
        fq_mixture_refit(arena, mixture, early, z, fmin((double)early, fq_run_bulk_ess(run) / 3)));
  for (size_t i = early; i < length * chains; i++)
    values[i] = fq_mixture_log_ratio(mixture, z + i * dim, values[i]);
  *out = (fq_log_ratios){length * chains - early, values + early};
  FQ_TRY(fq_mean_ess(&(fq_draws){out->values, chains, out->count / chains, 1, 1, chains},
                     &out->effective));
  out->effective = fmin(fmax(out->effective, 1), (double)out->count);
  return FDNNUQ_OK;
}

static fdnnuq_status from_mixture(fq_run *run, fq_arena *arena, const fq_mixture *mixture,
                                  size_t count, fq_log_ratios *out) {
  fq_target target = fq_truth_target(&run->truth);
  if (run->uncorrected) {
    fq_emulation *emulation;
    FQ_TRY(fq_emulation_create(arena, run->emulator, &run->base_runs, &emulation));
    target = fq_emulation_target(emulation);
  }
  double *z = fq_matrix(arena, BATCH, target.dim);
  double *y = fq_matrix(arena, BATCH, target.payload);
  double *values = fq_vector(arena, count);
  FQ_TRY(fq_arena_status(arena));
  fdnnuq_random random = fq_random_stream(run->settings.seed, "evidence", 0);
  for (size_t first = 0; first < count; first += BATCH) {
    size_t batch = fq_min(BATCH, count - first);
    for (size_t i = 0; i < batch; i++)
      fq_mixture_draw(mixture, 1, &random, z + i * target.dim);
    FQ_TRY(target.evaluate(target.context, batch, z, values + first, NULL, y));
    for (size_t i = 0; i < batch; i++)
      values[first + i] = fq_mixture_log_ratio(mixture, z + i * target.dim, values[first + i]);
  }
  *out = (fq_log_ratios){count, values, (double)count};
  return FDNNUQ_OK;
}

fdnnuq_status fq_run_evidence(fq_run *run) {
  size_t count = fq_max(run->settings.target_ess / 2, 100);
  count = run->uncorrected ? 8 * count : fq_min(count, fq_door_remaining(run->truth.door));
  if (count < 20 || run->record.length < 12) {
    fq_run_note(run, FDNNUQ_VERDICT_BUDGET,
                "There were too few solves or draws to estimate the evidence.");
    return FDNNUQ_OK;
  }
  FQ_TRY(fq_run_enter(run, FQ_STAGE_EVIDENCE));
  FQ_SCRATCH(scratch);
  /* A run from given starts on the prior has made no search, and so has no reference. */
  fq_gaussian prior;
  FQ_TRY(fq_gaussian_standard(&scratch, run->problem->prior->dim, &prior));
  fq_mixture mixture =
      run->reference.count ? run->reference : (fq_mixture){1, &prior, &(double){1}};
  fq_log_ratios posterior;
  fq_log_ratios proposed;
  FQ_TRY(from_posterior(run, &scratch, &mixture, &posterior));
  FQ_TRY(from_mixture(run, &scratch, &mixture, count, &proposed));
  double error;
  double estimate = fq_bridge(&posterior, &proposed, &error);
  fq_run_stat(run, "log_evidence", estimate + run->audit_log_ratio);
  fq_run_stat(run, "log_evidence_error", hypot(error, run->audit_error));
  return FDNNUQ_OK;
}
