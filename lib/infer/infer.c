#include <fdnnuq/infer.h>

#include "base/floats.h"
#include "infer/pause.h"
#include "infer/run.h"
#include <math.h>

void fq_run_close(fq_run *run) {
  fq_door_close(run->truth.door);
  fq_output_close(run->output);
  fq_pool_free(run->pool);
  fdnnuq_release(run->emulator);
  fdnnuq_release(run->predictor);
  fq_arena_free(&run->truth.arena);
  fq_arena_free(&run->record.arena);
  fq_arena_free(&run->arena);
}

bool fq_run_has_only_runs(const fq_run *run) {
  fq_surrogate_parts parts;
  return run->settings.surrogate_noise && fq_surrogate_open(run->problem->model, &parts);
}

fdnnuq_status fq_run_open(fq_run *run, const char *options) {
  const fdnnuq_problem *problem = run->problem;
  FQ_TRY(fq_run_configure(run, options));
  /* A surrogate's evaluations are not solves, so no budget binds them. */
  if (fq_run_has_only_runs(run))
    FQ_TRY(fq_options_parse(NULL, &fq_door_options, &run->door_settings, &run->arena));
  run->progress = (fq_progress){.report = problem->progress, .user = problem->progress_user};
  run->truth.problem = problem;
  fq_run_stat(run, "surrogate_error", 0);
  FQ_TRY(fq_output_open(&run->output, run->settings.output, run->door_settings.journal));
  FQ_TRY(fq_truth_open(&run->truth, &run->door_settings, fq_run_fingerprint(run), &run->progress));
  return fq_pool_create(&run->pool, fq_min(run->door_settings.workers, fq_processors()));
}

static fdnnuq_status sample(fq_run *run) {
  static fdnnuq_status (*const methods[])(fq_run *) = {fq_run_exact, fq_run_surrogate, fq_run_full};
  FQ_TRY(fq_run_has_only_runs(run) ? fq_run_stored(run) : methods[run->settings.method](run));
  if (run->settings.evidence)
    FQ_TRY(fq_run_evidence(run));
  return fq_run_weigh_failures(run);
}

/* A run that ends early still hands over the draws that it has. */
static fdnnuq_status salvage(fq_run *run, fdnnuq_status status) {
  if (status >= 0 || status == FDNNUQ_ERROR_MEMORY || run->record.length == 0)
    return status;
  if (status == FDNNUQ_ERROR_BUDGET)
    fq_run_note(run, FDNNUQ_VERDICT_BUDGET, "The run used up max_solves=%zu.",
                run->door_settings.max_solves);
  else
    fq_run_note(run, FDNNUQ_VERDICT_STOPPED, "The run ended early: %s.", fdnnuq_last_error());
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_infer(fdnnuq_posterior **out, fdnnuq_problem *problem, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  if (fq_can_pause(problem))
    return fq_infer_pausing(out, problem, options);
  FQ_QUIET_FLOATS();
  fq_run state __attribute__((cleanup(fq_run_close))) = {.problem = problem};
  fq_run *run = &state;
  FQ_TRY(fq_run_open(run, options));
  FQ_TRY(salvage(run, sample(run)));
  (void)fq_progress_stage(&run->progress, "summarise"); /* it is too late to cancel */
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  FQ_TRY(fq_run_posterior(run, &posterior));
  fq_output_finish(run->output, posterior);
  fdnnuq_status status = fq_posterior_status(posterior);
  if (status >= 0)
    *out = fdnnuq_retain(posterior);
  return status;
}
