#include "infer/emulator.h"

#include "numerics/linalg.h"
#include <math.h>

static void destroy(void *handle) {
  fq_emulator *emulator = handle;
  for (size_t k = 0; k < emulator->count; k++) {
    fdnnuq_release(emulator->experts[k].network);
    fdnnuq_release(emulator->experts[k].folded);
    fdnnuq_release(emulator->experts[k].radial);
  }
  fdnnuq_release(emulator->success);
}

static const fq_class emulator_class = {"emulator", destroy};

fdnnuq_status fq_emulator_create(fq_emulator **out, const fdnnuq_problem *problem,
                                 const fq_modes *modes, size_t count) {
  FQ_OWNED fq_emulator *emulator = NULL;
  FQ_TRY(fq_handle_create(&emulator, &emulator_class, sizeof *emulator));
  emulator->experts = FQ_NEW(&emulator->handle.arena, fq_expert, count);
  FQ_TRY(fq_arena_status(&emulator->handle.arena));
  emulator->problem = problem;
  emulator->count = count;
  /* So high that the whole prior at this misfit has no mass, even under a widened likelihood. */
  const fq_mode *best = modes->each;
  emulator->ceiling = best->at.misfit + 20 * (10 - best->log_mass - best->at.misfit);
  *out = fdnnuq_retain(emulator);
  return FDNNUQ_OK;
}

/* Replaces `map` [rows][columns] by (I + F'F)^(-1/2) applied to its rows, for F [count][columns].
 */
static fdnnuq_status deflate(size_t count, size_t columns, const double *errors, size_t rows,
                             double *map, double *log_volume) {
  FQ_SCRATCH(scratch);
  double *transposed = fq_matrix(&scratch, columns, count);
  double *origin = fq_vector(&scratch, columns);
  FQ_TRY(fq_arena_status(&scratch));
  fq_transpose(count, columns, errors, transposed);
  fq_gaussian shrink;
  FQ_TRY(fq_gaussian_from_precision(&scratch, columns, origin, count, transposed, &shrink));
  fq_gaussian_stretch(&shrink, rows, map, map);
  *log_volume = -shrink.log_volume;
  return FDNNUQ_OK;
}

/* The whitened residual lies in the span of the basis and the offset, so it needs only as many
 * coordinates as they have. */
fdnnuq_status fq_expert_fold(fq_emulator *emulator, fq_expert *expert, size_t n_error,
                             const double *error) {
  const fdnnuq_problem *problem = emulator->problem;
  size_t n_out = problem->model->n_out;
  size_t rank = expert->rank;
  size_t span = fq_min(rank + 1, n_out);
  FQ_SCRATCH(scratch);
  double *white = fq_matrix(&scratch, rank + 1, n_out);
  double *map = fq_matrix(&emulator->handle.arena, rank + 1, span);
  double *lengths = fq_vector(&scratch, span);
  double *matrix = fq_matrix(&scratch, span, rank);
  double *errors = fq_matrix(&scratch, n_error, span);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(&emulator->handle.arena));
  fq_copy(rank * n_out, expert->basis, white);
  fq_subtract(n_out, expert->offset, problem->data, white + rank * n_out);
  fq_misfit_whiten(problem, NULL, NULL, false, rank + 1, white);
  FQ_TRY(fq_svd(rank + 1, n_out, white, map, lengths, NULL));
  for (size_t i = 0; i < (rank + 1) * span; i++)
    map[i] *= lengths[i % span];
  double log_volume = 0;
  if (n_error > 0) {
    fq_gemm("NN", n_error, span, rank, 1, error, map, 0, errors);
    FQ_TRY(deflate(n_error, span, errors, rank + 1, map, &log_volume));
  }
  expert->constant = problem->misfit_constant + log_volume;
  expert->span = span;
  expert->map = map;
  if (expert->radial)
    return FDNNUQ_OK;
  fq_transpose(rank, span, map, matrix);
  FQ_OWNED fdnnuq_network *residual = NULL;
  FQ_TRY(fq_network_compose(&residual, expert->network, span, matrix, map + rank * span));
  return fq_network_fold(&expert->folded, residual);
}

fdnnuq_status fq_emulator_from_model(fq_emulator **out, const fdnnuq_problem *problem,
                                     const fq_modes *modes, fdnnuq_model *model, bool add_error) {
  fq_surrogate_parts parts;
  bool trained = fq_surrogate_open(model, &parts);
  FQ_OWNED fq_emulator *emulator = NULL;
  FQ_TRY(fq_emulator_create(&emulator, problem, modes, trained));
  emulator->takes_inputs = true;
  emulator->base = trained ? NULL : model;
  if (trained)
    emulator->experts[0] = (fq_expert){fdnnuq_retain((void *)parts.network), NULL, parts.rank,
                                       parts.mean, parts.basis};
  if (trained && problem->is_gaussian)
    FQ_TRY(fq_expert_fold(emulator, emulator->experts, add_error ? parts.n_error : 0, parts.error));
  *out = fdnnuq_retain(emulator);
  return FDNNUQ_OK;
}

fq_cost fq_emulator_cost(const fq_emulator *emulator) {
  return emulator->base              ? FQ_COST_MODEL
         : emulator->experts->radial ? FQ_COST_RADIAL
                                     : FQ_COST_NETWORK;
}

bool fq_emulator_has_gradient(const fq_emulator *emulator) {
  return emulator->problem->has_gradient && (!emulator->base || emulator->base->has_adjoint);
}

bool fq_emulator_thread_safe(const fq_emulator *emulator) {
  return emulator->problem->thread_safe && !emulator->base;
}
