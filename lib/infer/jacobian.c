/* Jacobians of the true model, for solvers that may print few digits or fail nearby. */
#include "infer/descent.h"

#include "numerics/linalg.h"
#include "numerics/optimise/differences.h"
#include <math.h>

enum { MOST_ROUNDS = 4 };

/* Steps are in prior sds. */
static const double longest_step = 0.1, last_resort = 1;

size_t fq_fitted_count(const fdnnuq_problem *problem) {
  size_t count = 0;
  for (size_t i = 0; i < problem->model->n_out; i++)
    count += problem->fitted[i];
  return count;
}

static bool by_adjoints(const fdnnuq_problem *problem) {
  return problem->model->has_adjoint && fq_fitted_count(problem) < problem->prior->n_model;
}

size_t fq_jacobian_cost(const fq_descents *plan, bool rough) {
  const fdnnuq_problem *problem = plan->truth->problem;
  return rough                  ? plan->n_leading
         : by_adjoints(problem) ? fq_fitted_count(problem)
                                : problem->prior->n_model;
}

/* Writes J'v in the features, [count][n_model], for `count` cotangents at one point. */
static fdnnuq_status pull_back(fq_truth *truth, const double *z, size_t count, const double *v,
                               double *pulled) {
  const fdnnuq_prior *prior = truth->problem->prior;
  size_t n_model = prior->n_model;
  FQ_SCRATCH(scratch);
  double *inputs = fq_matrix(&scratch, count, n_model);
  double *row = fq_vector(&scratch, prior->dim);
  double *slopes = fq_vector(&scratch, n_model);
  fq_outcome *outcomes = FQ_NEW(&scratch, fq_outcome, count);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_truth_map(truth, 1, z));
  for (size_t k = 0; k < count; k++)
    fq_copy(n_model, truth->inputs, inputs + k * n_model);
  FQ_TRY(fq_door_adjoint(truth->door, count, inputs, v, pulled, outcomes));
  fq_features(prior, 1, z, row, slopes);
  for (size_t k = 0; k < count; k++, pulled += n_model) {
    fq_fill(prior->dim, 0, row);
    for (size_t j = 0; outcomes[k] == FQ_SOLVED && j < n_model; j++)
      row[prior->model_index[j]] = pulled[j];
    fq_prior_pullback(prior, 1, z, truth->x, row);
    for (size_t j = 0; j < n_model; j++)
      pulled[j] = slopes[j] > 0 ? row[prior->model_index[j]] / slopes[j] : 0;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_align_jacobian(fq_truth *truth, fq_linear *at) {
  const fdnnuq_problem *problem = truth->problem;
  size_t n_model = problem->prior->n_model;
  size_t n_out = problem->model->n_out;
  FQ_SCRATCH(scratch);
  double *in_x = fq_vector(&scratch, problem->prior->dim);
  double *in_y = fq_vector(&scratch, n_out);
  double *along = fq_vector(&scratch, n_out);
  double *pulled = fq_vector(&scratch, n_model);
  FQ_TRY(fq_arena_status(&scratch));
  double misfit;
  FQ_TRY(fq_truth_map(truth, 1, at->z));
  FQ_TRY(fq_misfit_gradient(problem, truth->x, at->y, &misfit, in_x, in_y));
  FQ_TRY(fq_output_scales(problem, at->z, at->y, along));
  /* The least change, in units of the noise, lies along the residual. */
  for (size_t i = 0; i < n_out; i++)
    along[i] = along[i] > 0 ? in_y[i] / (along[i] * along[i]) : 0;
  double length = fq_dot(n_out, along, in_y);
  if (!(length > 0 && length < INFINITY))
    return FDNNUQ_OK;
  FQ_TRY(pull_back(truth, at->z, 1, in_y, pulled));
  if (fq_dot(n_model, pulled, pulled) == 0)
    return FDNNUQ_OK;
  fq_gemv('N', n_model, n_out, -1, at->jacobian, in_y, 1, pulled);
  fq_gemm("NN", n_model, n_out, 1, 1 / length, pulled, along, 1, at->jacobian);
  return FDNNUQ_OK;
}

static fdnnuq_status from_adjoints(const fq_descents *plan, fq_descent *descent) {
  const fdnnuq_problem *problem = plan->truth->problem;
  size_t n_model = problem->prior->n_model;
  size_t n_out = problem->model->n_out;
  size_t count = fq_jacobian_cost(plan, descent->rough);
  FQ_SCRATCH(scratch);
  double *units = fq_matrix(&scratch, descent->rough ? 0 : count, n_out);
  double *pulled = fq_matrix(&scratch, count, n_model);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0, k = 0; !descent->rough && i < n_out; i++)
    if (problem->fitted[i])
      units[k++ * n_out + i] = 1;
  if (count > 0)
    FQ_TRY(pull_back(plan->truth, descent->at.z, count,
                     descent->rough ? plan->leading_cotangents : units, pulled));
  fq_gemm("TN", n_model, n_out, count, 1, pulled, descent->rough ? plan->leading_outputs : units, 0,
          descent->at.jacobian);
  for (size_t i = 0; i < count * n_model; i++)
    plan->has_effect[i % n_model] |= pulled[i] != 0;
  return FDNNUQ_OK;
}

/* Sets the steps of the next differences from what these showed. */
static fdnnuq_status size_steps(const fq_descents *plan, fq_descent *descent) {
  const fdnnuq_problem *problem = plan->truth->problem;
  FQ_SCRATCH(scratch);
  fq_quadratic near;
  FQ_TRY(fq_linear_expand(&scratch, problem, &descent->at, descent->at.z, &near));
  for (size_t j = 0; j < problem->prior->n_model; j++) {
    const double *row = near.factor + problem->prior->model_index[j] * near.columns;
    if (descent->steps[j] <= longest_step)
      descent->steps[j] =
          fmax(fmin(fq_visible_step(fq_dot(near.columns, row, row)), longest_step), 1e-10);
  }
  return FDNNUQ_OK;
}

/* The runs are in the features. */
static fdnnuq_status solve_columns(void *context, size_t *count, fq_column *const *columns,
                                   double *y, double *runs) {
  fq_truth *truth = context;
  const fdnnuq_prior *prior = truth->problem->prior;
  *count = fq_min(*count, fq_door_remaining(truth->door));
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, *count, prior->dim);
  double *features = fq_matrix(&scratch, 2, prior->n_model);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < *count; k++) {
    const fq_descent *descent = columns[k]->point;
    size_t j = columns[k]->input;
    double *moved = z + k * prior->dim;
    fq_copy(prior->dim, descent->at.z, moved);
    moved[prior->model_index[j]] += columns[k]->step;
    fq_features(prior, 1, moved, features, NULL);
    fq_features(prior, 1, descent->at.z, features + prior->n_model, NULL);
    runs[k] = features[j] - features[prior->n_model + j];
  }
  return fq_truth_solve(truth, *count, z, y, NULL);
}

static fdnnuq_status from_differences(const fq_descents *plan, size_t count, fq_column *columns) {
  fq_differences differences = {plan->truth->problem->model->n_out, MOST_ROUNDS, solve_columns,
                                plan->truth};
  fdnnuq_status status = fq_differences_take(&differences, count, columns);
  for (const fq_column *column = columns; column < columns + count; column++) {
    fq_descent *descent = column->point;
    plan->has_effect[column->input] |= column->has_effect;
    if (column->widened > 0)
      descent->steps[column->input] = column->widened / descent->step_scale;
  }
  return status;
}

/* Steps go towards the prior's centre, where a bounded parameter has room. */
static fq_column column_of(const fdnnuq_problem *problem, fq_descent *descent, size_t j) {
  double length = fmin(descent->steps[j] * descent->step_scale, last_resort);
  return (fq_column){.point = descent,
                     .input = j,
                     .step = copysign(length, -descent->at.z[problem->prior->model_index[j]]),
                     .widest = last_resort,
                     .y = descent->at.y,
                     .slope = descent->at.jacobian + j * problem->model->n_out};
}

fdnnuq_status fq_jacobians(const fq_descents *plan, size_t count, fq_descent *descents) {
  const fdnnuq_problem *problem = plan->truth->problem;
  const fdnnuq_prior *prior = problem->prior;
  FQ_SCRATCH(scratch);
  fq_column *jobs = FQ_NEW(&scratch, fq_column, count * prior->n_model);
  FQ_TRY(fq_arena_status(&scratch));
  size_t n_jobs = 0;
  for (fq_descent *descent = descents; descent < descents + count; descent++) {
    if (descent->state != FQ_DESCENDING || !descent->wants_jacobian)
      continue;
    if (descent->rough || by_adjoints(problem)) {
      FQ_TRY(from_adjoints(plan, descent));
      continue;
    }
    fq_fill(prior->n_model * problem->model->n_out, 0, descent->at.jacobian);
    for (size_t j = 0; j < prior->n_model; j++)
      jobs[n_jobs++] = column_of(problem, descent, j);
  }
  if (n_jobs == 0)
    return FDNNUQ_OK;
  FQ_TRY(from_differences(plan, n_jobs, jobs));
  for (fq_descent *descent = descents; descent < descents + count; descent++)
    if (descent->state == FQ_DESCENDING && descent->wants_jacobian)
      FQ_TRY(size_steps(plan, descent));
  return FDNNUQ_OK;
}
