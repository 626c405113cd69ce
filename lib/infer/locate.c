/* The first stage of a run: finding where the posterior is. */
#include "infer/run.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>

/* The coarse model's runs are not solves, so its door reports through this. */
static int32_t relay(void *progress, const char *stage, double fraction, uint64_t solves,
                     const char *note) {
  return fq_progress_poll(progress) != FDNNUQ_OK;
}

/* Searches on the coarse model, so that the true one need only descend from its modes. */
static fdnnuq_status search_coarse(fq_run *run, fq_search_plan plan, fq_modes *modes) {
  fdnnuq_problem coarse = *run->problem;
  coarse.model = run->problem->coarse;
  fq_door_settings settings;
  FQ_TRY(fq_options_parse(NULL, &fq_door_options, &settings, &run->arena));
  fq_truth rough = {.problem = &coarse};
  fq_progress progress = {run->progress.report ? relay : NULL, &run->progress};
  FQ_TRY(fq_truth_open(&rough, &settings, 0, &progress));
  progress.deadline = run->progress.deadline;
  /* Its errors may weigh the modes quite wrongly. */
  plan.margin *= 10;
  plan.thrifty = false;
  fdnnuq_status status = fq_search(&run->arena, &rough, &plan, modes);
  run->base_runs += fq_truth_spent(&rough);
  fq_door_close(rough.door);
  fq_arena_free(&rough.arena);
  FQ_TRY(fq_progress_poll(&run->progress));
  return status == FDNNUQ_OK ? status
                             : FQ_FAIL(status, "in the coarse model: %s", fdnnuq_last_error());
}

fdnnuq_status fq_run_locate(fq_run *run) {
  const fq_settings *settings = &run->settings;
  fq_search_plan plan = {.seed = settings->seed,
                         .starts = settings->starts,
                         .thrifty = fq_run_is_thrifty(run),
                         .share = 0.4,
                         .margin = 12};
  FQ_TRY(fq_run_enter(run, FQ_STAGE_SEARCH));
  FQ_TRY(fq_truth_import(&run->truth));
  fq_modes coarse;
  if (run->problem->coarse && settings->method != FQ_METHOD_FULL) {
    FQ_TRY(search_coarse(run, plan, &coarse));
    plan.guide = &coarse;
  }
  FQ_TRY(fq_search(&run->arena, &run->truth, &plan, &run->modes));
  run->reference = run->modes.mixture;
  fq_run_stat(run, "modes", (double)run->modes.count);
  if (run->modes.doubt)
    fq_run_note(run, settings->replicas > 1 ? 0 : FDNNUQ_VERDICT_SEARCH,
                "Some modes may be missing: %s.", run->modes.doubt);
  return FDNNUQ_OK;
}

const fq_mode *fq_run_home(const fq_run *run, size_t chain) {
  size_t heavy = 1;
  while (heavy < run->modes.count && run->modes.mixture.weights[heavy] > 1e-3)
    heavy++;
  return &run->modes.each[chain % heavy];
}
