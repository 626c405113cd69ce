/* Evaluating an emulator: the hot path of the default method. */
#include "infer/emulator.h"

#include "numerics/linalg.h"
#include <math.h>

/* Points that go through a network together. */
enum { LANES = 48 };

fdnnuq_status fq_emulation_create(fq_arena *arena, const fq_emulator *emulator, size_t *base_runs,
                                  fq_emulation **out) {
  const fdnnuq_prior *prior = emulator->problem->prior;
  size_t n_out = emulator->problem->model->n_out;
  size_t rank = 1;
  size_t radial_work = 0;
  size_t work = emulator->success ? fq_network_work_doubles(emulator->success) : 0;
  for (const fq_expert *expert = emulator->experts; expert < emulator->experts + emulator->count;
       expert++) {
    rank = fq_max(rank, expert->rank);
    work = fq_max(work, expert->network ? fq_network_work_doubles(expert->network) : 0);
    radial_work = fq_max(radial_work, expert->radial ? fq_radial_work_doubles(expert->radial) : 0);
    work = fq_max(work, expert->folded ? fq_network_work_doubles(expert->folded) : 0);
  }
  fq_emulation emulation = {.emulator = emulator,
                            .base_runs = base_runs,
                            .gathered = fq_matrix(arena, LANES, 2 * prior->dim + 1),
                            .u = fq_matrix(arena, LANES, prior->n_model),
                            .slopes = fq_matrix(arena, LANES, prior->n_model),
                            .pulled = fq_matrix(arena, LANES, prior->n_model),
                            .x = fq_matrix(arena, LANES, prior->dim),
                            .inputs = fq_vector(arena, prior->n_model),
                            .y = fq_vector(arena, n_out),
                            .in_y = fq_vector(arena, n_out),
                            .coordinates = fq_matrix(arena, LANES, rank + 1),
                            .spare = fq_vector(arena, LANES),
                            .network_work = fq_vector(arena, work),
                            .radial_work = fq_vector(arena, radial_work)};
  *out = FQ_NEW(arena, fq_emulation, 1);
  FQ_TRY(fq_arena_status(arena));
  **out = emulation;
  return FDNNUQ_OK;
}

/* Whether the likelihood or the cheap model reads the parameters themselves. */
static bool reads_x(const fq_emulator *emulator) {
  return emulator->problem->n_direct > 0 || emulator->base;
}

/* Fills e->x if that is needed, and e->u. */
static void load(fq_emulation *e, size_t count, const double *z, bool with_slopes) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  if (reads_x(e->emulator) || e->emulator->takes_inputs)
    fq_prior_map_rows(prior, count, z, e->x);
  if (e->emulator->takes_inputs)
    fq_prior_inputs(prior, count, e->x, e->u);
  else
    fq_features(prior, count, z, e->u, with_slopes ? e->slopes : NULL);
}

static void add_pulled(const fq_emulation *e, size_t count, double *restrict gradient) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  size_t n = prior->n_model;
  for (size_t i = 0; n == prior->dim && i < count * n; i++)
    gradient[i] += e->pulled[i];
  for (size_t lane = 0; n < prior->dim && lane < count; lane++)
    for (size_t j = 0; j < n; j++)
      gradient[lane * prior->dim + prior->model_index[j]] += e->pulled[lane * n + j];
}

/* Joins the network's gradients to `gradient`, which holds the rest, in x. */
static void finish_gradients(const fq_emulation *e, size_t count, const double *z,
                             double *gradient) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  bool takes_inputs = e->emulator->takes_inputs;
  if (takes_inputs)
    add_pulled(e, count, gradient);
  if (reads_x(e->emulator) || takes_inputs)
    fq_prior_pullback(prior, count, z, e->x, gradient);
  if (takes_inputs)
    return;
  for (size_t i = 0; i < count * prior->n_model; i++)
    e->pulled[i] *= e->slopes[i];
  add_pulled(e, count, gradient);
}

/* The cheap model's failure is an invalid prediction, not an error. */
static fdnnuq_status tolerate(fdnnuq_status status) {
  return status == FDNNUQ_NO_SOLUTION || status == FDNNUQ_ERROR_INTERRUPTED ? FDNNUQ_OK : status;
}

/* A radial basis takes one point at a time. */
static void find_coordinates(fq_emulation *e, const fq_expert *expert, size_t count) {
  if (expert->radial)
    fq_radial_eval(expert->radial, e->u, e->coordinates, e->radial_work);
  else
    fq_network_eval(expert->network, count, e->u, e->coordinates, e->network_work);
}

/* From gradients in e->coordinates to those in e->pulled, after find_coordinates. */
static void pull_coordinates(fq_emulation *e, const fq_expert *expert, size_t count) {
  if (expert->radial)
    fq_radial_pullback(expert->radial, e->coordinates, e->pulled, e->radial_work);
  else
    fq_network_pullback(expert->network, count, e->u, e->coordinates, e->pulled, e->network_work);
}

/* One lane's outputs, after find_coordinates. */
static fdnnuq_status predict(fq_emulation *e, const fq_expert *expert, size_t lane, double *y) {
  const fq_emulator *emulator = e->emulator;
  const fdnnuq_prior *prior = emulator->problem->prior;
  size_t n_out = emulator->problem->model->n_out;
  if (emulator->base) {
    ++*e->base_runs;
    fq_prior_inputs(prior, 1, e->x + lane * prior->dim, e->inputs);
    FQ_TRY(tolerate(fdnnuq_model_eval(emulator->base, e->inputs, y)));
  }
  if (!expert)
    return FDNNUQ_OK;
  if (emulator->base)
    fq_axpy(n_out, 1, expert->offset, y);
  else
    fq_copy(n_out, expert->offset, y);
  fq_gemv('T', expert->rank, n_out, 1, expert->basis, e->coordinates + lane * expert->rank, 1, y);
  return FDNNUQ_OK;
}

fdnnuq_status fq_emulate_outputs(fq_emulation *e, const double *z, double *y) {
  const fq_emulator *emulator = e->emulator;
  const fq_expert *expert =
      emulator->count ? emulator->experts + fq_mixture_cell(&emulator->cells, z) : NULL;
  load(e, 1, z, false);
  if (expert)
    find_coordinates(e, expert, 1);
  return predict(e, expert, 0, y);
}

/* Unless `gradient` is NULL, this replaces the lane's coordinates by the gradient in them. */
static fdnnuq_status find_misfit(fq_emulation *e, const fq_expert *expert, size_t lane,
                                 double *misfit, double *gradient) {
  const fdnnuq_problem *problem = e->emulator->problem;
  const fdnnuq_prior *prior = problem->prior;
  const double *x = e->x + lane * prior->dim;
  size_t n_out = problem->model->n_out;
  FQ_TRY(predict(e, expert, lane, e->y));
  if (expert)
    fq_fill(expert->rank, 0, e->coordinates + lane * expert->rank);
  *misfit = INFINITY;
  if (!fq_all_finite(n_out, e->y))
    return FDNNUQ_OK;
  if (!gradient)
    return fq_misfit(problem, x, e->y, misfit);
  FQ_TRY(fq_misfit_gradient(problem, x, e->y, misfit, gradient, e->in_y));
  if (!isfinite(*misfit) || !fq_all_finite(n_out, e->in_y))
    return FDNNUQ_OK;
  if (e->emulator->base) {
    ++*e->base_runs;
    FQ_TRY(tolerate(fdnnuq_model_adjoint(e->emulator->base, e->inputs, e->in_y, e->pulled)));
    add_pulled(e, 1, gradient);
  }
  if (expert)
    fq_gemv('N', expert->rank, n_out, 1, expert->basis, e->in_y, 0,
            e->coordinates + lane * expert->rank);
  return FDNNUQ_OK;
}

static fdnnuq_status evaluate_plain(fq_emulation *e, const fq_expert *expert, size_t count,
                                    double *misfit, double *gradient) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  if (expert)
    find_coordinates(e, expert, count);
  for (size_t lane = 0; lane < count; lane++)
    FQ_TRY(find_misfit(e, expert, lane, misfit + lane,
                       gradient ? gradient + lane * prior->dim : NULL));
  if (gradient && expert)
    pull_coordinates(e, expert, count);
  else if (gradient)
    fq_fill(count * prior->n_model, 0, e->pulled);
  return FDNNUQ_OK;
}

static void evaluate_mapped(fq_emulation *e, const fq_expert *expert, double *value,
                            bool with_gradient) {
  find_coordinates(e, expert, 1);
  e->coordinates[expert->rank] = 1;
  fq_gemv('T', expert->rank + 1, expert->span, 1, expert->map, e->coordinates, 0, e->y);
  *value = fq_dot(expert->span, e->y, e->y) / 2;
  if (!with_gradient)
    return;
  fq_gemv('N', expert->rank, expert->span, 1, expert->map, e->y, 0, e->coordinates);
  pull_coordinates(e, expert, 1);
}

static void evaluate_folded(fq_emulation *e, const fq_expert *expert, size_t count, double *misfit,
                            bool with_gradient) {
  if (expert->folded)
    fq_network_half_square(expert->folded, count, e->u, misfit, with_gradient ? e->pulled : NULL,
                           e->network_work);
  else
    evaluate_mapped(e, expert, misfit, with_gradient);
  for (size_t lane = 0; lane < count; lane++)
    misfit[lane] += expert->constant;
}

/* The penalty is bounded and errs towards success, so that no point where the solver works is shut
 * out. It is left out of the gradient, which need only be some function of the point. */
static void penalise_failure(fq_emulation *e, size_t count, double *misfit) {
  double odds = e->emulator->failure_odds;
  fq_network_eval(e->emulator->success, count, e->u, e->spare, e->network_work);
  for (size_t lane = 0; lane < count; lane++)
    misfit[lane] -= log(odds + (1 - odds) / (1 + exp(24 * (0.42 - e->spare[lane]))));
}

static fdnnuq_status ask_expert(fq_emulation *e, const fq_expert *expert, size_t count,
                                const double *z, double *misfit, double *gradient) {
  size_t dim = e->emulator->problem->prior->dim;
  size_t most = expert && expert->radial ? 1 : LANES;
  if (gradient)
    fq_fill(count * dim, 0, gradient);
  for (size_t i = 0; i < count; i += most) {
    size_t lanes = fq_min(most, count - i);
    double *rows = gradient ? gradient + i * dim : NULL;
    load(e, lanes, z + i * dim, gradient != NULL);
    if (expert && expert->map)
      evaluate_folded(e, expert, lanes, misfit + i, gradient != NULL);
    else
      FQ_TRY(evaluate_plain(e, expert, lanes, misfit + i, rows));
    if (gradient)
      finish_gradients(e, lanes, z + i * dim, rows);
    if (e->emulator->success)
      penalise_failure(e, lanes, misfit + i);
  }
  return FDNNUQ_OK;
}

/* Sorts up to LANES points by cell, so that each expert sees its own together. */
static fdnnuq_status ask_experts(fq_emulation *e, size_t count, const double *z, double *misfit,
                                 double *gradient) {
  size_t dim = e->emulator->problem->prior->dim;
  double *gradients = e->gathered + LANES * dim;
  double *misfits = gradients + LANES * dim;
  size_t cells[LANES];
  fq_mixture_cells(&e->emulator->cells, count, z, cells);
  for (size_t k = 0; k < e->emulator->count; k++) {
    size_t members[LANES];
    size_t n = 0;
    for (size_t i = 0; i < count; i++) {
      members[n] = i;
      n += cells[i] == k;
    }
    for (size_t i = 0; i < n; i++)
      fq_copy(dim, z + members[i] * dim, e->gathered + i * dim);
    FQ_TRY(ask_expert(e, e->emulator->experts + k, n, e->gathered, misfits,
                      gradient ? gradients : NULL));
    for (size_t i = 0; i < n; i++) {
      misfit[members[i]] = misfits[i];
      if (gradient)
        fq_copy(dim, gradients + i * dim, gradient + members[i] * dim);
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status evaluate(void *context, size_t count, const double *z, double *misfit,
                              double *gradient, double *payload) {
  fq_emulation *e = context;
  const fq_emulator *emulator = e->emulator;
  size_t dim = emulator->problem->prior->dim;
  if (emulator->count <= 1)
    FQ_TRY(ask_expert(e, emulator->count ? emulator->experts : NULL, count, z, misfit, gradient));
  for (size_t i = 0; emulator->count > 1 && i < count; i += LANES)
    FQ_TRY(ask_experts(e, fq_min(LANES, count - i), z + i * dim, misfit + i,
                       gradient ? gradient + i * dim : NULL));
  bool tame = !gradient || fq_dot(count * dim, gradient, gradient) < 1e199;
  if (tame && fq_all_finite(count, misfit))
    return FDNNUQ_OK;
  for (size_t i = 0; i < count; i++) {
    double *row = gradient ? gradient + i * dim : NULL;
    if (row && !(isfinite(misfit[i]) && fq_dot(dim, row, row) < 1e200))
      fq_fill(dim, 0, row);
    if (!isfinite(misfit[i]))
      misfit[i] = emulator->ceiling;
  }
  return FDNNUQ_OK;
}

fq_target fq_emulation_target(fq_emulation *emulation) {
  return (fq_target){emulation, emulation->emulator->problem->prior->dim, 0, evaluate};
}

fdnnuq_status fq_emulate(fq_emulation *emulation, size_t count, const double *z, double *misfit) {
  return evaluate(emulation, count, z, misfit, NULL, NULL);
}
