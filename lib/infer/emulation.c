/* Evaluating an emulator: the hot path of the default method. */
#include "infer/emulator.h"

#include "numerics/linalg.h"
#include <math.h>

/* Points that go through a folded network together. */
enum { LANES = 16 };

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
                            .u = fq_matrix(arena, LANES, prior->n_model),
                            .slopes = fq_matrix(arena, LANES, prior->n_model),
                            .pulled = fq_matrix(arena, LANES, prior->n_model),
                            .x = fq_matrix(arena, LANES, prior->dim),
                            .inputs = fq_vector(arena, prior->n_model),
                            .y = fq_vector(arena, n_out),
                            .in_y = fq_vector(arena, n_out),
                            .coordinates = fq_vector(arena, rank + 1),
                            .spare = fq_vector(arena, fq_max(prior->dim, LANES)),
                            .network_work = fq_vector(arena, work),
                            .radial_work = fq_vector(arena, radial_work)};
  *out = FQ_NEW(arena, fq_emulation, 1);
  FQ_TRY(fq_arena_status(arena));
  **out = emulation;
  return FDNNUQ_OK;
}

static const fq_expert *expert_at(fq_emulation *e, const double *z) {
  const fq_emulator *emulator = e->emulator;
  if (emulator->count <= 1)
    return emulator->count ? emulator->experts : NULL;
  return &emulator->experts[fq_mixture_cell(&emulator->cells, z, e->spare)];
}

/* Fills one lane of e->u, and of e->x if that is wanted or needed. */
static void load_lane(fq_emulation *e, size_t lane, const double *z, bool with_x,
                      bool with_slopes) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  double *u = e->u + lane * prior->n_model;
  double *x = e->x + lane * prior->dim;
  if (with_x || e->emulator->takes_inputs)
    fq_prior_map(prior, z, x);
  if (e->emulator->takes_inputs)
    fq_prior_inputs(prior, x, u);
  else
    fq_features(prior, z, u, with_slopes ? e->slopes + lane * prior->n_model : NULL);
}

/* Joins the network's gradient in one lane to `gradient`, which holds the rest, in x, if `in_x`. */
static void finish_gradient(const fq_emulation *e, size_t lane, const double *z, bool in_x,
                            double *gradient) {
  const fdnnuq_prior *prior = e->emulator->problem->prior;
  const double *pulled = e->pulled + lane * prior->n_model;
  const double *slopes = e->slopes + lane * prior->n_model;
  bool takes_inputs = e->emulator->takes_inputs;
  for (size_t j = 0; takes_inputs && j < prior->n_model; j++)
    gradient[prior->model_index[j]] += pulled[j];
  if (in_x || takes_inputs)
    fq_prior_pullback(prior, z, e->x + lane * prior->dim, gradient);
  for (size_t j = 0; !takes_inputs && j < prior->n_model; j++)
    gradient[prior->model_index[j]] += pulled[j] * slopes[j];
}

/* The cheap model's failure is an invalid prediction, not an error. */
static fdnnuq_status tolerate(fdnnuq_status status) {
  return status == FDNNUQ_NO_SOLUTION || status == FDNNUQ_ERROR_INTERRUPTED ? FDNNUQ_OK : status;
}

static void find_coordinates(fq_emulation *e, const fq_expert *expert) {
  if (expert->radial)
    fq_radial_eval(expert->radial, e->u, e->coordinates, e->radial_work);
  else
    fq_network_eval(expert->network, 1, e->u, e->coordinates, e->network_work);
}

/* From a gradient in e->coordinates to one in e->pulled, after find_coordinates. */
static void pull_coordinates(fq_emulation *e, const fq_expert *expert) {
  if (expert->radial)
    fq_radial_pullback(expert->radial, e->coordinates, e->pulled, e->radial_work);
  else
    fq_network_pullback(expert->network, 1, e->u, e->coordinates, e->pulled, e->network_work);
}

static fdnnuq_status predict(fq_emulation *e, const fq_expert *expert) {
  const fq_emulator *emulator = e->emulator;
  size_t n_out = emulator->problem->model->n_out;
  if (emulator->base) {
    ++*e->base_runs;
    fq_prior_inputs(emulator->problem->prior, e->x, e->inputs);
    FQ_TRY(tolerate(fdnnuq_model_eval(emulator->base, e->inputs, e->y)));
  } else {
    fq_fill(n_out, 0, e->y);
  }
  if (expert) {
    find_coordinates(e, expert);
    fq_axpy(n_out, 1, expert->offset, e->y);
    fq_gemv('T', expert->rank, n_out, 1, expert->basis, e->coordinates, 1, e->y);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_emulate_outputs(fq_emulation *e, const double *z) {
  load_lane(e, 0, z, true, false);
  return predict(e, expert_at(e, z));
}

static fdnnuq_status evaluate_plain(fq_emulation *e, const fq_expert *expert, const double *z,
                                    double *misfit, double *gradient) {
  const fdnnuq_problem *problem = e->emulator->problem;
  const fdnnuq_prior *prior = problem->prior;
  size_t n_out = problem->model->n_out;
  load_lane(e, 0, z, problem->n_direct > 0 || e->emulator->base, gradient != NULL);
  FQ_TRY(predict(e, expert));
  *misfit = INFINITY;
  if (!fq_all_finite(n_out, e->y))
    return FDNNUQ_OK;
  if (!gradient)
    return fq_misfit(problem, e->x, e->y, misfit);
  FQ_TRY(fq_misfit_gradient(problem, e->x, e->y, misfit, gradient, e->in_y));
  if (!isfinite(*misfit) || !fq_all_finite(n_out, e->in_y))
    return FDNNUQ_OK;
  if (e->emulator->base) {
    ++*e->base_runs;
    FQ_TRY(tolerate(fdnnuq_model_adjoint(e->emulator->base, e->inputs, e->in_y, e->pulled)));
    for (size_t j = 0; j < prior->n_model; j++)
      gradient[prior->model_index[j]] += e->pulled[j];
  }
  fq_fill(prior->n_model, 0, e->pulled);
  if (expert) {
    fq_gemv('N', expert->rank, n_out, 1, expert->basis, e->in_y, 0, e->coordinates);
    pull_coordinates(e, expert);
  }
  finish_gradient(e, 0, z, problem->n_direct > 0 || e->emulator->base, gradient);
  return FDNNUQ_OK;
}

static void evaluate_mapped(fq_emulation *e, const fq_expert *expert, double *value,
                            bool with_gradient) {
  find_coordinates(e, expert);
  e->coordinates[expert->rank] = 1;
  fq_gemv('T', expert->rank + 1, expert->span, 1, expert->map, e->coordinates, 0, e->y);
  *value = fq_dot(expert->span, e->y, e->y) / 2;
  if (!with_gradient)
    return;
  fq_gemv('N', expert->rank, expert->span, 1, expert->map, e->y, 0, e->coordinates);
  pull_coordinates(e, expert);
}

static void evaluate_folded(fq_emulation *e, const fq_expert *expert, size_t count, const double *z,
                            double *misfit, double *gradient) {
  size_t dim = e->emulator->problem->prior->dim;
  for (size_t lane = 0; lane < count; lane++)
    load_lane(e, lane, z + lane * dim, false, gradient != NULL);
  if (expert->folded)
    fq_network_half_square(expert->folded, count, e->u, misfit, gradient ? e->pulled : NULL,
                           e->network_work);
  else
    evaluate_mapped(e, expert, misfit, gradient != NULL);
  for (size_t lane = 0; lane < count; lane++) {
    misfit[lane] += expert->constant;
    if (gradient)
      finish_gradient(e, lane, z + lane * dim, false, gradient + lane * dim);
  }
}

/* The penalty is bounded and errs towards success, so that no point where the solver works is shut
 * out. It is left out of the gradient, which need only be some function of the point. */
static void penalise_failure(fq_emulation *e, size_t count, double *misfit) {
  double odds = e->emulator->failure_odds;
  fq_network_eval(e->emulator->success, count, e->u, e->spare, e->network_work);
  for (size_t lane = 0; lane < count; lane++)
    misfit[lane] -= log(odds + (1 - odds) / (1 + exp(24 * (0.42 - e->spare[lane]))));
}

static fdnnuq_status evaluate(void *context, size_t count, const double *z, double *misfit,
                              double *gradient, double *payload) {
  fq_emulation *e = context;
  const fq_emulator *emulator = e->emulator;
  size_t dim = emulator->problem->prior->dim;
  if (gradient)
    fq_fill(count * dim, 0, gradient);
  for (size_t i = 0, lanes; i < count; i += lanes) {
    const fq_expert *expert = expert_at(e, z + i * dim);
    double *rows = gradient ? gradient + i * dim : NULL;
    bool folded = expert && expert->map;
    lanes = folded && expert->folded && emulator->count == 1 ? fq_min(LANES, count - i) : 1;
    if (folded)
      evaluate_folded(e, expert, lanes, z + i * dim, misfit + i, rows);
    else
      FQ_TRY(evaluate_plain(e, expert, z + i * dim, misfit + i, rows));
    if (emulator->success)
      penalise_failure(e, lanes, misfit + i);
  }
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
