#include "infer/truth.h"

#include "numerics/linalg.h"
#include <math.h>

/* Stored runs beyond this many, or this many values, are thinned evenly. */
enum { MOST_IMPORTED = 20000, MOST_IMPORTED_VALUES = 1 << 26 };

enum { MOST_FAILURES_KEPT = 1024 };

fdnnuq_status fq_truth_open(fq_truth *truth, const fq_door_settings *settings, uint64_t fingerprint,
                            fq_progress *progress) {
  const fdnnuq_problem *problem = truth->problem;
  double size = fq_data_scale(problem);
  return fq_door_open_with_scale(&truth->door, problem->model, settings, fingerprint, progress,
                                 (fq_output_scale){size, size > 0 ? problem->fitted : NULL});
}

double fq_potential(size_t dim, const double *z, double misfit) {
  return misfit + fq_dot(dim, z, z) / 2;
}

size_t fq_truth_spent(const fq_truth *truth) {
  fq_door_counts counts = fq_door_count(truth->door);
  return counts.solves + counts.adjoints;
}

fdnnuq_status fq_truth_map(fq_truth *truth, size_t count, const double *z) {
  const fdnnuq_prior *prior = truth->problem->prior;
  fq_arena *arena = &truth->arena;
  if (count > truth->room) {
    truth->x = fq_arena_resize(arena, truth->x, count, prior->dim, sizeof(double));
    truth->inputs = fq_arena_resize(arena, truth->inputs, count, prior->n_model, sizeof(double));
    truth->pulled = fq_arena_resize(arena, truth->pulled, count, prior->n_model, sizeof(double));
    truth->outcomes = fq_arena_resize(arena, truth->outcomes, count, 1, sizeof(fq_outcome));
    FQ_TRY(fq_arena_status(arena));
    truth->room = count;
  }
  for (size_t i = 0; i < count; i++) {
    double *x = truth->x + i * prior->dim;
    if (!fq_all_finite(prior->dim, z + i * prior->dim))
      return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "a proposed point is not finite");
    fq_prior_map(prior, z + i * prior->dim, x);
    fq_prior_inputs(prior, 1, x, truth->inputs + i * prior->n_model);
  }
  return FDNNUQ_OK;
}

/* Once the list is full, every other one is dropped, from it and from those to come. */
static fdnnuq_status note_failure(fq_truth *truth, const double *z) {
  size_t dim = truth->problem->prior->dim;
  if (!truth->failed) {
    truth->failed = fq_matrix(&truth->arena, MOST_FAILURES_KEPT, dim);
    FQ_TRY(fq_arena_status(&truth->arena));
  }
  if (truth->failures++ % ((size_t)1 << truth->halvings) != 0)
    return FDNNUQ_OK;
  if (truth->n_failed == MOST_FAILURES_KEPT) {
    truth->n_failed /= 2;
    truth->halvings++;
    for (size_t k = 1; k < truth->n_failed; k++)
      fq_copy(dim, truth->failed + 2 * k * dim, truth->failed + k * dim);
  }
  fq_copy(dim, z, truth->failed + truth->n_failed++ * dim);
  return FDNNUQ_OK;
}

static fdnnuq_status note_best(fq_truth *truth, const double *x, const double *y,
                               double potential) {
  size_t dim = truth->problem->prior->dim;
  size_t n_out = truth->problem->model->n_out;
  if (!truth->best_x) {
    truth->best_y = fq_vector(&truth->arena, n_out + dim);
    FQ_TRY(fq_arena_status(&truth->arena));
    truth->best_x = truth->best_y + n_out;
  }
  fq_copy(dim, x, truth->best_x);
  fq_copy(n_out, y, truth->best_y);
  truth->best_potential = potential;
  return FDNNUQ_OK;
}

/* Keeps what the verdict needs of the latest batch. `misfit` may be NULL. */
static fdnnuq_status take_notes(fq_truth *truth, size_t count, const double *z, const double *y,
                                const double *misfit) {
  size_t dim = truth->problem->prior->dim;
  for (size_t i = 0; i < count; i++, z += dim, y += truth->problem->model->n_out) {
    if (truth->outcomes[i] == FQ_FAILED && isnan(y[0]))
      FQ_TRY(note_failure(truth, z));
    double potential = misfit ? fq_potential(dim, z, misfit[i]) : INFINITY;
    if (potential < (truth->best_x ? truth->best_potential : INFINITY))
      FQ_TRY(note_best(truth, truth->x + i * dim, y, potential));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_truth_solve(fq_truth *truth, size_t count, const double *z, double *y,
                             double *misfit) {
  const fdnnuq_problem *problem = truth->problem;
  if (count == 0)
    return FDNNUQ_OK;
  FQ_TRY(fq_truth_map(truth, count, z));
  FQ_TRY(fq_door_solve(truth->door, count, truth->inputs, y, truth->outcomes));
  for (size_t i = 0; misfit && i < count; i++) {
    misfit[i] = INFINITY;
    if (truth->outcomes[i] == FQ_SOLVED)
      FQ_TRY(fq_misfit(problem, truth->x + i * problem->prior->dim, y + i * problem->model->n_out,
                       misfit + i));
  }
  return take_notes(truth, count, z, y, misfit);
}

fdnnuq_status fq_truth_keep(fq_truth *truth, const double *z, const double *y, double misfit,
                            bool designed) {
  fq_arena *arena = &truth->arena;
  if (truth->count == truth->capacity) {
    truth->capacity = 2 * truth->capacity + 256;
    truth->archive = fq_arena_resize(arena, truth->archive, truth->capacity, 1, sizeof(fq_solve));
  }
  fq_solve solve = {fq_clone(arena, truth->problem->prior->dim, z),
                    isnan(y[0]) ? NULL : fq_clone(arena, truth->problem->model->n_out, y), misfit,
                    designed};
  FQ_TRY(fq_arena_status(arena));
  truth->archive[truth->count++] = solve;
  return FDNNUQ_OK;
}

static fdnnuq_status keep_batch(fq_truth *truth, size_t count, const double *z, const double *y,
                                const double *misfit, bool designed) {
  for (size_t i = 0; i < count; i++)
    if (truth->outcomes[i] != FQ_INTERRUPTED)
      FQ_TRY(fq_truth_keep(truth, z + i * truth->problem->prior->dim,
                           y + i * truth->problem->model->n_out, misfit[i], designed));
  return FDNNUQ_OK;
}

fdnnuq_status fq_truth_solve_and_keep(fq_truth *truth, size_t count, const double *z,
                                      double *misfit, bool designed) {
  FQ_SCRATCH(scratch);
  double *y = fq_matrix(&scratch, count, truth->problem->model->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_truth_solve(truth, count, z, y, misfit));
  return keep_batch(truth, count, z, y, misfit, designed);
}

fdnnuq_status fq_truth_solve_nearby_and_keep(fq_truth *truth, size_t count, double *z,
                                             double *misfit) {
  FQ_SCRATCH(scratch);
  double *y = fq_matrix(&scratch, count, truth->problem->model->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_truth_solve_nearby(truth, count, z, y, misfit));
  return keep_batch(truth, count, z, y, misfit, true);
}

fdnnuq_status fq_truth_import(fq_truth *truth) {
  const fdnnuq_problem *problem = truth->problem;
  const fdnnuq_prior *prior = problem->prior;
  size_t n_out = problem->model->n_out;
  size_t total = problem->n_runs + fq_door_stored_count(truth->door);
  size_t taken = fq_min(total, fq_min(MOST_IMPORTED, fq_max(MOST_IMPORTED_VALUES / n_out, 64)));
  FQ_SCRATCH(scratch);
  double *z = fq_vector(&scratch, prior->dim);
  double *x = fq_vector(&scratch, prior->dim);
  double *inputs = fq_vector(&scratch, prior->n_model);
  double *y = fq_vector(&scratch, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  /* Parameters that the solver ignores are put at their prior medians. */
  fq_prior_map(prior, z, x);
  for (size_t k = 0; k < taken; k++) {
    size_t i = k * total / taken;
    if (i < problem->n_runs) {
      fq_copy(prior->n_model, problem->run_inputs + i * prior->n_model, inputs);
      fq_copy(n_out, problem->run_outputs + i * n_out, y);
    } else {
      FQ_TRY(fq_door_stored(truth->door, i - problem->n_runs, inputs, y));
    }
    for (size_t j = 0; j < prior->n_model; j++)
      x[prior->model_index[j]] = inputs[j];
    if (fq_prior_unmap(prior, x, z) != FDNNUQ_OK || !fq_all_finite(prior->dim, z))
      continue;
    double misfit = INFINITY;
    if (fq_all_finite(n_out, y) && !fq_door_is_absurd(truth->door, y)) {
      FQ_TRY(fq_misfit(problem, x, y, &misfit));
    } else {
      y[0] = NAN;
      FQ_TRY(note_failure(truth, z));
    }
    FQ_TRY(fq_truth_keep(truth, z, y, misfit, false));
  }
  return FDNNUQ_OK;
}

typedef struct {
  const fq_truth *truth;
  double *misfit, *gradient;
} gradient_request;

static fdnnuq_status misfit_cotangent(void *context, size_t i, const double *y, double *v) {
  const gradient_request *request = context;
  const fdnnuq_problem *problem = request->truth->problem;
  size_t dim = problem->prior->dim;
  FQ_TRY(fq_misfit_gradient(problem, request->truth->x + i * dim, y, request->misfit + i,
                            request->gradient + i * dim, v));
  if (!isfinite(request->misfit[i]) || !fq_all_finite(problem->model->n_out, v)) {
    request->misfit[i] = INFINITY;
    fq_fill(problem->model->n_out, 0, v);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status evaluate(void *context, size_t count, const double *z, double *misfit,
                              double *gradient, double *y) {
  fq_truth *truth = context;
  const fdnnuq_prior *prior = truth->problem->prior;
  if (!gradient)
    return fq_truth_solve(truth, count, z, y, misfit);
  FQ_TRY(fq_truth_map(truth, count, z));
  fq_fill(count, INFINITY, misfit);
  FQ_TRY(fq_door_solve_with_adjoint(truth->door, count, truth->inputs, y, misfit_cotangent,
                                    &(gradient_request){truth, misfit, gradient}, truth->pulled,
                                    truth->outcomes));
  for (size_t i = 0; i < count; i++) {
    double *row = gradient + i * prior->dim;
    for (size_t j = 0; j < prior->n_model; j++)
      row[prior->model_index[j]] += truth->pulled[i * prior->n_model + j];
    fq_prior_pullback(prior, 1, z + i * prior->dim, truth->x + i * prior->dim, row);
    /* Any function of the point is a valid drift, so a failed adjoint need not cut the posterior.
     */
    if (truth->outcomes[i] != FQ_SOLVED || !(fq_dot(prior->dim, row, row) < 1e200))
      fq_fill(prior->dim, 0, row);
  }
  return take_notes(truth, count, z, y, misfit);
}

fq_target fq_truth_target(fq_truth *truth) {
  return (fq_target){truth, truth->problem->prior->dim, truth->problem->model->n_out, evaluate};
}
