/* What a run hands to the checks of its fit and of its failed solves, and what it makes of them. */
#include "infer/run.h"

#include "bayes/fit.h"
#include "infer/cutoff.h"
#include "numerics/linalg.h"
#include <math.h>

/* Draws that tell a share of a twentieth to a seventh of itself, and rows that train a network. */
enum { UNCUT_ESS = 1000, MOST_DRAWS = 2000, MOST_TAUGHT = 200 };

/* A surrogate's error is seldom over this many times its held-out rms. */
static const double surrogate_errors = 3;

/* Moves a surrogate's outputs as far towards the data as its error could. */
static void give_benefit_of_doubt(const fdnnuq_problem *problem, double *y) {
  fq_surrogate_parts parts;
  fq_surrogate_open(problem->model, &parts);
  size_t n_out = problem->model->n_out;
  for (size_t i = 0; problem->data && i < n_out; i++) {
    double variance = 0;
    for (size_t e = 0; e < parts.n_error; e++) {
      double error = 0;
      for (size_t k = 0; k < parts.rank; k++)
        error += parts.error[e * parts.rank + k] * parts.basis[k * n_out + i];
      variance += error * error;
    }
    double slack = surrogate_errors * sqrt(variance);
    y[i] += fmax(-slack, fmin(problem->data[i] - y[i], slack));
  }
}

/* A surrogate alone cannot show that the model fits, but it can show that it does not. */
static fdnnuq_status fit_without_solver(const fq_run *run, fq_fit *fit, fq_text *text) {
  double *y = fq_clone(text->arena, run->problem->model->n_out, run->truth.best_y);
  FQ_TRY(fq_arena_status(text->arena));
  give_benefit_of_doubt(run->problem, y);
  FQ_TRY(fq_fit_measure(run->problem, run->truth.best_x, y, fit));
  if (fit->grade != FQ_FIT_IMPOSSIBLE) {
    fq_append(text, "The fit was not checked: there is no solver to check it with.");
    return FDNNUQ_OK;
  }
  fq_append(text, "Even the surrogate's error cannot explain the data. ");
  fq_fit_describe(run->problem, fit, run->settings.allow_misfit, text);
  return FDNNUQ_OK;
}

fdnnuq_status fq_run_report_fit(const fq_run *run, fdnnuq_posterior *posterior) {
  FQ_SCRATCH(scratch);
  fq_text text = {&scratch};
  fq_fit fit = {FQ_FIT_UNKNOWN};
  if (!run->truth.best_x) {
    fq_append(&text, "The fit was not checked: no solve of this run gave a likelihood.");
  } else if (fq_run_has_only_runs(run)) {
    FQ_TRY(fit_without_solver(run, &fit, &text));
  } else {
    FQ_TRY(fq_fit_measure(run->problem, run->truth.best_x, run->truth.best_y, &fit));
    fq_fit_describe(run->problem, &fit, run->settings.allow_misfit, &text);
    if (fit.grade != FQ_FIT_UNKNOWN)
      fq_posterior_set_stat(posterior, "chi_square", fit.chi_square);
  }
  FQ_TRY(fq_arena_status(&scratch));
  bool fault = fit.grade == FQ_FIT_IMPOSSIBLE && !run->settings.allow_misfit;
  fq_posterior_flag(posterior, fault ? FDNNUQ_VERDICT_MISFIT : 0, "%s", text.chars);
  return FDNNUQ_OK;
}

static fq_points some_draws(fq_arena *arena, const fq_run *run) {
  size_t dim = run->problem->prior->dim;
  size_t chains = run->settings.chains;
  size_t length = fq_min(run->record.length, fq_max(MOST_DRAWS / chains, 1));
  double *x = fq_matrix(arena, length * chains, dim);
  for (size_t t = 0; x && t < length; t++)
    fq_copy(chains * dim, run->record.x + t * run->record.length / length * chains * dim,
            x + t * chains * dim);
  return (fq_points){length * chains, x};
}

/* Uncorrected draws stray into the places where the solver fails, so its own solves stand in. */
static fq_points designed_successes(fq_arena *arena, const fq_truth *truth) {
  const fdnnuq_prior *prior = truth->problem->prior;
  double *x = fq_matrix(arena, truth->count, prior->dim);
  size_t count = 0;
  for (const fq_solve *solve = truth->archive; x && solve < truth->archive + truth->count; solve++)
    if (solve->designed && solve->y)
      fq_prior_map(prior, solve->z, x + count++ * prior->dim);
  return (fq_points){count, x};
}

/* Adds corrected draws to the solves that train an emulator. */
static fdnnuq_status keep_some_draws(fq_run *run) {
  const fq_record *record = &run->record;
  const fdnnuq_prior *prior = run->problem->prior;
  size_t chains = run->settings.chains;
  size_t kept = ((record->length - 1) / record->output_stride + 1) * chains;
  size_t count = fq_min(kept, MOST_TAUGHT);
  FQ_SCRATCH(scratch);
  double *z = fq_vector(&scratch, prior->dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++) {
    size_t row = k * kept / count;
    size_t draw = row / chains * record->output_stride * chains + row % chains;
    if (fq_prior_unmap(prior, record->x + draw * prior->dim, z) == FDNNUQ_OK &&
        fq_all_finite(prior->dim, z))
      FQ_TRY(fq_truth_keep(&run->truth, z, record->outputs + row * run->problem->model->n_out,
                           record->misfit[draw], true));
  }
  return FDNNUQ_OK;
}

/* A user's cheap model may fail where the solver does, so this one is a network alone. */
static fdnnuq_status train_own_emulator(fq_run *run) {
  if (!run->uncorrected)
    FQ_TRY(keep_some_draws(run));
  run->base = NULL;
  fq_handle_assign(&run->emulator, NULL);
  FQ_TRY(fq_run_retrain(run));
  return fq_run_retrain(run);
}

static fdnnuq_status measure_near_draws(fq_run *run, fq_points draws, fq_cut_off *cut) {
  if (!run->emulator || run->base)
    FQ_TRY(train_own_emulator(run));
  fq_handle_assign(&run->emulator->success, NULL);
  FQ_EXPLORATION uncut = {0};
  FQ_TRY(fq_explore(run, &run->own, 1, UNCUT_ESS, &uncut));
  if (run->uncorrected)
    draws = designed_successes(&uncut.arena, &run->truth);
  FQ_TRY(fq_arena_status(&uncut.arena));
  return fq_cut_off_measure(&run->truth, (fq_points){uncut.trace.count, uncut.trace.z}, draws, cut);
}

static fdnnuq_status estimate_cut_off(fq_run *run, fq_cut_off *cut) {
  FQ_SCRATCH(scratch);
  fq_points draws = some_draws(&scratch, run);
  FQ_TRY(fq_arena_status(&scratch));
  bool near;
  FQ_TRY(fq_failures_are_near(&run->truth, draws, &near));
  /* Chains from given starts on the prior have made no search. */
  if (near && run->modes.count == 0)
    FQ_TRY(fq_run_locate(run));
  FQ_TRY(fq_run_enter(run, FQ_STAGE_FAILURES));
  if (near)
    FQ_TRY(measure_near_draws(run, draws, cut));
  return run->modes.count
             ? fq_cut_off_hidden_mode(&run->truth, &run->modes, run->settings.seed, cut)
             : FDNNUQ_OK;
}

fdnnuq_status fq_run_weigh_failures(fq_run *run) {
  if (run->truth.n_failed == 0 || fq_run_has_only_runs(run))
    return FDNNUQ_OK;
  bool has_emulator = run->emulator != NULL;
  fq_cut_off cut = {0};
  fdnnuq_status status = estimate_cut_off(run, &cut);
  if (!has_emulator)
    fq_handle_assign(&run->emulator, NULL); /* so that the run still reports method=full */
  FQ_TRY(status);
  FQ_SCRATCH(scratch);
  fq_text text = {&scratch};
  fq_cut_off_describe(&cut, run->settings.allow_failures, &text);
  FQ_TRY(fq_arena_status(&scratch));
  bool fault = fq_cut_off_is_grave(cut.share) && !run->settings.allow_failures;
  fq_run_note(run, fault ? FDNNUQ_VERDICT_CUT_OFF : 0, "%s", text.chars);
  fq_run_stat(run, "cut_off", cut.share);
  return FDNNUQ_OK;
}
