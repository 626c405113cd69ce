/* What a run tells its caller: progress, figures, the verdict and the posterior. */
#include "infer/run.h"

#include "base/text.h"
#include "infer/rounding.h"
#include <math.h>
#include <string.h>

static const struct {
  const char *name, *stat;
} stages[FQ_STAGES] = {{"search", "solves_search"},     {"refine", "solves_refine"},
                       {"audit", "solves_audit"},       {"warmup", "solves_warmup"},
                       {"sample", "solves_sample"},     {"sample", "solves_discarded"},
                       {"evidence", "solves_evidence"}, {"failures", "solves_failures"}};

static void close_stage(fq_run *run) {
  size_t solves = fq_door_count(run->truth.door).solves;
  run->spent[run->stage] += solves - run->stage_began;
  run->stage_began = solves;
}

fdnnuq_status fq_run_enter(fq_run *run, fq_stage stage) {
  close_stage(run);
  run->stage = stage;
  return fq_progress_stage(&run->progress, stages[stage].name);
}

void fq_run_stat(fq_run *run, const char *key, double value) {
  size_t i = 0;
  while (i < run->n_stats && strcmp(run->stats[i].key, key) != 0)
    i++;
  if (i == FQ_COUNT(run->stats))
    return;
  run->stats[i].key = key;
  run->stats[i].value = value;
  run->n_stats = fq_max(run->n_stats, i + 1);
}

void fq_run_note(fq_run *run, uint32_t flag, const char *format, ...) {
  size_t i = fq_min(run->n_notes, FQ_COUNT(run->notes) - 1);
  run->n_notes = i + 1;
  run->notes[i].flag |= flag;
  va_list arguments;
  va_start(arguments, format);
  fq_vformat(run->notes[i].text, sizeof run->notes[i].text, format, arguments);
  va_end(arguments);
}

static void report_solves(fq_run *run, fdnnuq_posterior *posterior) {
  fq_door_counts counts = fq_door_count(run->truth.door);
  const fq_record *record = &run->record;
  close_stage(run);
  fq_posterior_set_stat(posterior, "solves",
                        (double)(counts.solves + counts.wasted + counts.retried));
  fq_posterior_set_stat(posterior, "adjoints", (double)counts.adjoints);
  fq_posterior_set_stat(posterior, "failed_solves", (double)counts.failed);
  fq_posterior_set_stat(posterior, "interrupted_solves", (double)counts.interrupted);
  fq_posterior_set_stat(posterior, "wasted_solves", (double)counts.wasted);
  fq_posterior_set_stat(posterior, "replayed_solves", (double)counts.replayed);
  fq_posterior_set_stat(posterior, "coarse_solves", (double)run->base_runs);
  for (size_t stage = 0; stage < FQ_STAGES; stage++)
    fq_posterior_set_stat(posterior, stages[stage].stat, (double)run->spent[stage]);
  if (counts.failed > 0)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_FAILED_SOLVES,
                      "The solver failed at %zu of %zu points, and this is the posterior given "
                      "that it succeeds. The first failure: %s.",
                      counts.failed, counts.solves, fq_door_first_failure(run->truth.door));
  if (counts.interrupted > 0)
    fq_posterior_flag(
        posterior, 100 * record->interrupted > record->proposals ? FDNNUQ_VERDICT_INTERRUPTED : 0,
        "%zu solves timed out or were killed, %zu of them among the %zu that sampled, which cuts "
        "those points from the posterior. The first: %s.",
        counts.interrupted, record->interrupted, record->proposals,
        fq_door_first_interruption(run->truth.door));
}

static fdnnuq_status report_rounding(const fq_run *run, fdnnuq_posterior *posterior) {
  FQ_SCRATCH(scratch);
  fq_text fault = {&scratch};
  FQ_TRY(fq_check_rounding(run->problem, run->record.length * run->settings.chains, run->record.x,
                           &fault));
  if (fault.length)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_ROUNDING, "%s", fault.chars);
  return FDNNUQ_OK;
}

fdnnuq_status fq_run_posterior(fq_run *run, fdnnuq_posterior **out) {
  const fq_record *record = &run->record;
  fq_sample sample = {.problem = run->problem,
                      .chains = run->settings.chains,
                      .length = record->length,
                      .warmup = record->warmup,
                      .thin = record->thin,
                      .seed = run->settings.seed,
                      .method = run->uncorrected ? "surrogate"
                                : run->emulator  ? "exact"
                                                 : "full",
                      .kernel = run->given.kernel->name,
                      .options = run->options,
                      .x = record->x,
                      .misfit = record->misfit,
                      .acceptance = record->acceptance,
                      .predicted = record->predicted,
                      .outputs = record->outputs,
                      .output_stride = record->output_stride,
                      .no_effect = run->modes.no_effect,
                      .n_audit = run->n_audit,
                      .audit_x = run->audit_x,
                      .audit_excess = run->audit_excess};
  FQ_TRY(fq_posterior_create(out, &sample, fq_run_bulk_ess(run), fq_run_tail_ess(run), run->pool));
  for (size_t i = 0; i < run->n_notes; i++)
    fq_posterior_flag(*out, run->notes[i].flag, "%s", run->notes[i].text);
  FQ_TRY(fq_run_report_fit(run, *out));
  FQ_TRY(report_rounding(run, *out));
  report_solves(run, *out);
  for (size_t i = 0; i < run->n_stats; i++)
    fq_posterior_set_stat(*out, run->stats[i].key, run->stats[i].value);
  return FDNNUQ_OK;
}

fdnnuq_status fq_run_snapshot(fq_run *run) {
  if (run->record.length == 0 || !fq_output_is_due(run->output))
    return FDNNUQ_OK;
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  FQ_TRY(fq_run_posterior(run, &posterior));
  fq_output_snapshot(run->output, posterior);
  return FDNNUQ_OK;
}
