/* Descents from several starts, of which the best is the calibration. */
#include "analysis/dynamics/study.h"

#include "bayes/fit.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

enum { USUAL_STARTS = 5, DRAWS_A_START = 10, MOST_ROUNDS = 10 };

typedef struct {
  size_t starts, seed;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, starts, FQ_INTEGER, "auto", "[1, 10000]",
              "The number of descents. auto is 5, or all the problem's starts if it has more."),
    FQ_SEED_OPTION(settings),
};
FQ_OPTION_TABLE(fq_calibrate_options, "fdnnuq_calibrate", rows);

static void destroy(void *handle) {
  fdnnuq_release(((fdnnuq_calibration *)handle)->problem);
}

const fq_class fq_calibration_class = {"calibration", destroy};

static void map_start(fq_study *study, const double *z, double *u) {
  fq_prior_map(study->problem->prior, z, study->moved);
  fq_study_to_u(study, study->moved, u);
}

/* Appends the best points of a Latin hypercube to `starts`, until it has `wanted`. */
static fdnnuq_status draw_starts(fq_study *study, fdnnuq_random *random, size_t wanted,
                                 double *starts, size_t *count) {
  size_t dim = study->dim;
  size_t draws =
      fq_min(DRAWS_A_START * (wanted - *count), fq_door_remaining(study->session.door) / 4);
  FQ_SCRATCH(scratch);
  double *points = fq_matrix(&scratch, draws, dim);
  double *values = fq_vector(&scratch, draws);
  size_t *order = FQ_NEW(&scratch, size_t, draws);
  FQ_TRY(fq_arena_status(&scratch));
  fq_random_latin(random, draws, dim, points);
  for (size_t i = 0; i < draws * dim; i++)
    points[i] = fq_normal_quantile(points[i]);
  for (size_t k = 0; k < draws; k++)
    map_start(study, points + k * dim, points + k * dim);
  for (size_t k = 0; k < draws; k += study->n_in)
    FQ_TRY(fq_study_values(study, fq_min(study->n_in, draws - k), points + k * dim, values + k));
  fq_order_by(draws, values, order);
  for (size_t k = 0; k < draws && *count < wanted && isfinite(values[order[k]]); k++)
    fq_copy(dim, points + order[k] * dim, starts + (*count)++ * dim);
  return FDNNUQ_OK;
}

typedef struct {
  fq_study *study;
  fdnnuq_calibration *result;
  fq_bounded_end best_end;
  size_t undefined; /* starts without a solution */
} search;

/* Overwrites the start, in the result's `ends`, with where the descent ends, and in x. */
static fdnnuq_status descend(search *self) {
  fq_study *study = self->study;
  fdnnuq_calibration *result = self->result;
  double *point = result->ends + result->starts * study->dim;
  fq_bounded_end end;
  fdnnuq_status status = fq_study_descend(study, point, &end);
  fq_study_to_x(study, point, point);
  self->undefined += end == FQ_BOUNDED_UNDEFINED;
  result->misfits[result->starts++] = study->best;
  /* Of two that agree, the one that converged is the better. */
  double lead = result->value - study->best;
  if (end == FQ_BOUNDED_CONVERGED && self->best_end != FQ_BOUNDED_CONVERGED)
    lead += 1e-6 * fabs(study->best);
  else if (end != FQ_BOUNDED_CONVERGED && self->best_end == FQ_BOUNDED_CONVERGED)
    lead -= 1e-6 * fabs(study->best);
  if (lead > 0) {
    result->value = study->best;
    self->best_end = end;
    fq_copy(study->dim, point, result->x);
    fq_copy(study->n_out, study->kept_y, result->y);
  }
  return status;
}

static fdnnuq_status descend_from_all(search *self, const settings *chosen) {
  fq_study *study = self->study;
  const fdnnuq_problem *problem = study->problem;
  double *starts = self->result->ends;
  size_t count = fq_min(problem->n_starts, chosen->starts);
  for (size_t k = 0; k < count; k++)
    map_start(study, problem->starts + k * study->dim, starts + k * study->dim);
  fdnnuq_random random = fq_random_stream(chosen->seed, "calibration starts", 0);
  for (int round = 0; round <= MOST_ROUNDS && self->result->starts < chosen->starts; round++) {
    if (round)
      FQ_TRY(draw_starts(study, &random, chosen->starts, starts, &count));
    while (self->result->starts < count) {
      study->session.progress.fraction = (double)self->result->starts / chosen->starts;
      FQ_TRY(descend(self));
    }
  }
  return FDNNUQ_OK;
}

static void take_figures(fq_study *study, fdnnuq_calibration *result) {
  const fdnnuq_problem *problem = study->problem;
  fq_subtract(study->n_out, result->y, problem->data, study->residual);
  fq_misfit_whiten(problem, result->x, result->y, false, 1, study->residual);
  result->chi_square = fq_dot(study->n_out, study->residual, study->residual);
  fq_copy(study->n_out, result->y, study->residual);
  fq_misfit_whiten(problem, result->x, result->y, false, 1, study->residual);
  double margin =
      1e-4 * result->chi_square + 1e-12 * fq_dot(study->n_out, study->residual, study->residual);
  for (size_t k = 0; k < result->starts; k++) {
    result->agreeing += result->misfits[k] <= result->value + margin;
    result->misfits[k] = fq_study_misfit(study, result->misfits[k]);
  }
  result->misfit = fq_study_misfit(study, result->value);
  fq_door_counts counts = fq_door_count(study->session.door);
  result->solves = counts.solves;
  result->failed = counts.failed;
}

static fdnnuq_status summarise(const search *self, const char *doubt) {
  fdnnuq_calibration *result = self->result;
  const fdnnuq_prior *prior = result->problem->prior;
  fq_text text = {.arena = &result->handle.arena};
  if (doubt)
    fq_append(&text, "Unreliable: %s.\n", doubt);
  fq_append(&text, "Chi-square %.6g, reached from %zu of %zu starts, in %zu solves.\n",
            result->chi_square, result->agreeing, result->starts, result->solves);
  /* The best fit is the best however poor it is, so that is said but is no fault. */
  fq_fit fit;
  FQ_TRY(fq_fit_measure(result->problem, result->x, result->y, &fit));
  fq_fit_describe(result->problem, &fit, true, &text);
  fq_append(&text, "\n");
  if (self->undefined)
    fq_append(&text, "%zu of the starts had no solution.\n", self->undefined);
  int width = 0;
  for (size_t i = 0; i < prior->dim; i++)
    width = fq_max(width, strlen(prior->labels[i]));
  for (size_t i = 0; i < prior->dim; i++)
    fq_append(&text, "  %-*s %12.6g%s\n", width, prior->labels[i], result->x[i],
              result->x[i] <= prior->lower[i]   ? "  at its lower bound"
              : result->x[i] >= prior->upper[i] ? "  at its upper bound"
                                                : "");
  result->summary = text.chars;
  return fq_arena_status(text.arena);
}

static fdnnuq_status explain_nothing(const fq_study *study) {
  const char *loss = fq_door_first_failure(study->session.door);
  size_t solves = fq_door_count(study->session.door).solves;
  if (!solves)
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "max_solves is too small to choose a start");
  return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "none of the %zu points tried has a finite misfit: %s",
                 solves, loss[0] ? loss : "the likelihood is zero at them all");
}

fdnnuq_status fdnnuq_calibrate(fdnnuq_calibration **out, fdnnuq_problem *problem,
                               const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_STUDY(study);
  settings chosen;
  FQ_TRY(fq_study_configure(&study, options, &fq_calibrate_options, &chosen));
  if (chosen.starts == FQ_AUTO)
    chosen.starts = fq_max(USUAL_STARTS, problem->n_starts);
  study.session.fingerprint = fq_hash(FQ_HASH_START, &chosen, sizeof chosen);
  FQ_TRY(fq_study_open(&study, problem, "calibration"));
  FQ_OWNED fdnnuq_calibration *result = NULL;
  FQ_TRY(fq_handle_create(&result, &fq_calibration_class, sizeof *result));
  fq_arena *arena = &result->handle.arena;
  result->problem = fdnnuq_retain(problem);
  result->value = INFINITY;
  result->x = fq_vector(arena, study.dim);
  result->y = fq_vector(arena, study.n_out);
  result->ends = fq_matrix(arena, chosen.starts, study.dim);
  result->misfits = fq_vector(arena, chosen.starts);
  FQ_TRY(fq_arena_status(arena));

  search self = {&study, result, FQ_BOUNDED_UNDEFINED};
  fdnnuq_status status = descend_from_all(&self, &chosen);
  bool cut_short = status == FDNNUQ_ERROR_BUDGET || status == FDNNUQ_ERROR_STOPPED;
  if (!cut_short || isinf(result->value))
    FQ_TRY(status);
  if (isinf(result->value))
    return explain_nothing(&study);
  const char *doubt = NULL;
  if (cut_short)
    doubt = fq_clone_text(arena, fdnnuq_last_error());
  else if (self.best_end == FQ_BOUNDED_UNFINISHED)
    doubt = "the best descent had not converged after max_iterations";
  else if (self.best_end == FQ_BOUNDED_STALLED)
    doubt = "the best descent stalled on a slope: the solver is noisy there, or fails close by";
  take_figures(&study, result);
  FQ_TRY(summarise(&self, doubt));
  *out = fdnnuq_retain(result);
  return doubt ? FQ_FAIL(FDNNUQ_UNRELIABLE, "%s", doubt) : FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_best(const fdnnuq_calibration *calibration, const double **x,
                                      size_t *dim, const double **y, size_t *n_out) {
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  FQ_GIVE(x, calibration->x);
  FQ_GIVE(dim, calibration->problem->prior->dim);
  FQ_GIVE(y, calibration->y);
  FQ_GIVE(n_out, calibration->problem->model->n_out);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_descents(const fdnnuq_calibration *calibration, const double **x,
                                          const double **misfits, size_t *count) {
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  FQ_GIVE(x, calibration->ends);
  FQ_GIVE(misfits, calibration->misfits);
  FQ_GIVE(count, calibration->starts);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_stat(const fdnnuq_calibration *calibration, const char *key,
                                      double *value) {
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  const fq_figure figures[] = {
      {"misfit", calibration->misfit}, {"chi_square", calibration->chi_square},
      {"starts", calibration->starts}, {"agreeing", calibration->agreeing},
      {"solves", calibration->solves}, {"failed_solves", calibration->failed}};
  return fq_find_figure(FQ_COUNT(figures), figures, key, value);
}

fdnnuq_status fdnnuq_calibration_summary(const fdnnuq_calibration *calibration, const char **text) {
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  FQ_REQUIRE_POINTER(text);
  *text = calibration->summary;
  return FDNNUQ_OK;
}
