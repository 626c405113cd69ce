/* A trained surrogate as a model. */
#include "base/text.h"
#include "numerics/linalg.h"
#include "surrogate/surrogate_state.h"

/* Points whose coordinates are expanded by one product with the basis. */
enum { POINTS = 6 };

typedef struct {
  double *network, *coordinates;
} workspace;

static fdnnuq_status create_work(fdnnuq_model *model, fq_arena *arena, void **out) {
  const fq_surrogate_parts *parts = &((fq_surrogate *)model)->parts;
  workspace *work = *out = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  work->network = fq_vector(arena, fq_network_work_doubles(parts->network));
  work->coordinates = fq_matrix(arena, POINTS, parts->rank);
  return fq_arena_status(arena);
}

/* y = mean + coordinates basis, with the same bits in a batch of any size. The rows are not padded,
 * so the last few outputs are summed apart. */
static void expand(const fq_surrogate_parts *parts, size_t n_out, size_t count,
                   const double *coordinates, double *y) {
  size_t rank = parts->rank;
  size_t whole = n_out - n_out % FQ_MOST_LANES;
  fq_dense()->product(&(fq_product){count, whole, rank, coordinates, rank, 1, parts->basis, n_out,
                                    parts->mean, 0, y, n_out});
  for (size_t i = 0; i < count; i++)
    for (size_t j = whole; j < n_out; j++) {
      double sum = parts->mean[j];
      for (size_t k = 0; k < rank; k++)
        sum += coordinates[i * rank + k] * parts->basis[k * n_out + j];
      y[i * n_out + j] = sum;
    }
}

static fdnnuq_status evaluate(fdnnuq_model *model, void *space, size_t count, const double *x,
                              double *y) {
  const fq_surrogate_parts *parts = &((fq_surrogate *)model)->parts;
  const workspace *work = space;
  for (size_t first = 0; first < count; first += POINTS) {
    size_t points = fq_min(count - first, POINTS);
    fq_network_eval(parts->network, points, x + first * model->n_in, work->coordinates,
                    work->network);
    expand(parts, model->n_out, points, work->coordinates, y + first * model->n_out);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status pull_back(fdnnuq_model *model, void *space, const double *x, const double *v,
                               double *jt_v) {
  const fq_surrogate_parts *parts = &((fq_surrogate *)model)->parts;
  const workspace *work = space;
  fq_gemv('N', parts->rank, model->n_out, 1, parts->basis, v, 0, work->coordinates);
  fq_network_pullback(parts->network, 1, x, work->coordinates, jt_v, work->network);
  return FDNNUQ_OK;
}

static void destroy(fdnnuq_model *model) {
  fdnnuq_release(((fq_surrogate *)model)->network);
}

const fq_model_kind fq_surrogate_kind = {.name = "surrogate",
                                         .batch = evaluate,
                                         .adjoint = pull_back,
                                         .work_create = create_work,
                                         .destroy = destroy};

bool fq_surrogate_open(const fdnnuq_model *model, fq_surrogate_parts *parts) {
  if (model->kind != &fq_surrogate_kind)
    return false;
  *parts = ((const fq_surrogate *)model)->parts;
  return true;
}

fdnnuq_status fq_require_surrogate(const fdnnuq_model *surrogate) {
  FQ_REQUIRE_HANDLE(surrogate, &fq_model_class);
  FQ_REQUIRE(surrogate->kind == &fq_surrogate_kind, "this is a %s model, not a surrogate",
             surrogate->kind->name);
  return FDNNUQ_OK;
}

const char *const fq_surrogate_stat_names[FQ_STATS] = {
    "rank", "snapshots", "failed_solves", "adjoints", "rms_error", "error", "pod_error"};

fdnnuq_status fdnnuq_surrogate_stat(const fdnnuq_model *surrogate, const char *key, double *value) {
  FQ_TRY(fq_require_surrogate(surrogate));
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  char keys[128] = "";
  for (size_t i = 0, length = 0; i < FQ_STATS; i++) {
    if (strcmp(key, fq_surrogate_stat_names[i]) == 0) {
      *value = ((const fq_surrogate *)surrogate)->stats[i];
      return FDNNUQ_OK;
    }
    length += fq_format(keys + length, sizeof keys - length, " %s", fq_surrogate_stat_names[i]);
  }
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT, "a surrogate has no statistic '%s'; it has%s", key, keys);
}

fdnnuq_status fdnnuq_surrogate_errors(const fdnnuq_model *surrogate, const double **errors) {
  FQ_TRY(fq_require_surrogate(surrogate));
  FQ_REQUIRE_POINTER(errors);
  *errors = ((const fq_surrogate *)surrogate)->errors;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_surrogate_inputs(const fdnnuq_model *surrogate, const double **inputs,
                                      size_t *count) {
  FQ_TRY(fq_require_surrogate(surrogate));
  FQ_REQUIRE_POINTER(inputs);
  FQ_REQUIRE_POINTER(count);
  *inputs = ((const fq_surrogate *)surrogate)->parts.inputs;
  *count = ((const fq_surrogate *)surrogate)->parts.n_runs;
  return FDNNUQ_OK;
}
