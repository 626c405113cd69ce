/* From runs to a surrogate. */
#include "numerics/linalg.h"
#include "surrogate/surrogate_state.h"
#include <math.h>

enum { AUTO, COMMON, EACH };

/* So few outputs are taken for separate quantities, and more for a field. */
enum { FEW_OUTPUTS = 64 };

/* A block of runs holds about this many numbers, 128 MB. */
enum { BLOCK_VALUES = 1 << 24, LEAST_BLOCK = 12 };

static const fq_option rows[] = {
    FQ_OPTION(fq_reduction_settings, rank, FQ_INTEGER, "64", "[1, inf)",
              "The most POD modes to keep."),
    FQ_OPTION(fq_reduction_settings, tolerance, FQ_REAL, "1e-5", "[0, 1)",
              "What the modes may leave out, as a share of the outputs' root-mean-square spread."),
    FQ_OPTION(
        fq_reduction_settings, scaling, FQ_CHOICE, "auto", "auto|common|each",
        "Whether outputs share one unit, as a field's do, or each is measured against its own "
        "spread. auto is each for up to 64 outputs."),
};
FQ_OPTION_TABLE(fq_reduction_options, "fdnnuq_surrogate_train fdnnuq_surrogate_fit", rows);

void fq_builder_free(fq_builder *builder) {
  fq_arena_free(&builder->scratch);
  fdnnuq_release(builder->self);
}

fdnnuq_status fq_builder_start(fq_builder *builder, size_t runs, size_t n_in, size_t n_out,
                               const fq_reduction_settings *settings) {
  FQ_TRY(fq_model_create(&builder->self, &fq_surrogate_kind, sizeof(fq_surrogate), n_in, n_out));
  fq_arena *arena = &builder->self->model.handle.arena;
  builder->goal = (fq_pod_goal){runs, n_out, settings->rank, 0, settings->tolerance, true};
  builder->each = settings->scaling == EACH || (settings->scaling == AUTO && n_out <= FEW_OUTPUTS);
  builder->x = fq_matrix(arena, runs, n_in);
  return fq_arena_status(arena);
}

size_t fq_builder_block(const fq_builder *builder) {
  return fq_min(builder->goal.rows, fq_max(BLOCK_VALUES / builder->goal.columns, LEAST_BLOCK));
}

/* Half of each output's range. The floor keeps the rounding of a constant from passing for a
 * signal. */
static fdnnuq_status find_scales(fq_builder *builder, size_t count, const double *y) {
  size_t n_out = builder->goal.columns;
  builder->scales = fq_vector(&builder->scratch, n_out);
  FQ_TRY(fq_arena_status(&builder->scratch));
  for (size_t j = 0; j < n_out; j++) {
    double low = y[j];
    double high = y[j];
    for (size_t i = 1; i < count; i++) {
      low = fmin(low, y[i * n_out + j]);
      high = fmax(high, y[i * n_out + j]);
    }
    double scale = fmax(high / 2 - low / 2, 1e-9 * fabs(low));
    builder->scales[j] = scale > 1e-300 ? ldexp(1, ilogb(scale)) : 1;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status reduce_block(fq_builder *builder, bool whole, size_t count, const double *y) {
  fq_arena *arena = &builder->self->model.handle.arena;
  if (whole) {
    builder->goal.rows = count;
    return fq_pod_fit(&builder->goal, y, arena, &builder->pod);
  }
  if (!builder->stream)
    FQ_TRY(fq_pod_start(&builder->stream, &builder->goal, &builder->scratch, arena));
  return fq_pod_add(builder->stream, count, y);
}

fdnnuq_status fq_builder_add(fq_builder *builder, size_t count, const double *x, const double *y) {
  size_t n_in = builder->self->model.n_in;
  size_t n_out = builder->goal.columns;
  bool whole = count == builder->goal.rows;
  FQ_SCRATCH(scratch);
  size_t *solved = FQ_NEW(&scratch, size_t, count);
  FQ_TRY(fq_arena_status(&scratch));
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (fq_all_finite(n_out, y + i * n_out)) {
      fq_copy(n_in, x + i * n_in, builder->x + builder->rows++ * n_in);
      solved[kept++] = i;
    }
  builder->failed += count - kept;
  if (!kept)
    return FDNNUQ_OK;
  if (kept == count && !builder->each)
    return reduce_block(builder, whole, count, y);
  double *copy = fq_matrix(&scratch, kept, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < kept; i++)
    fq_copy(n_out, y + solved[i] * n_out, copy + i * n_out);
  if (builder->each && !builder->scales)
    FQ_TRY(find_scales(builder, kept, copy));
  fq_builder_divide(builder, kept, copy);
  return reduce_block(builder, whole, kept, copy);
}

void fq_builder_divide(const fq_builder *builder, size_t count, double *y) {
  size_t n_out = builder->goal.columns;
  for (size_t i = 0; builder->scales && i < count; i++)
    for (size_t j = 0; j < n_out; j++)
      y[i * n_out + j] /= builder->scales[j];
}

fdnnuq_status fq_builder_reduce(fq_builder *builder, fq_examples *examples) {
  fq_pod *pod = &builder->pod;
  if (builder->stream)
    FQ_TRY(fq_pod_finish(builder->stream, pod));
  if (!pod->rank) { /* constant outputs get one mode of zeros, so that no array is empty */
    pod->rank = 1;
    fq_fill(pod->columns, 0, pod->basis);
    pod->coordinates = fq_vector(&builder->scratch, pod->rows);
  }
  *examples =
      (fq_examples){pod->rows, builder->self->model.n_in, pod->rank, builder->x, pod->coordinates};
  return fq_arena_status(&builder->scratch);
}

/* A factor of the held-out errors' second moment, with no more rows than there are modes. */
static fdnnuq_status factor_errors(fq_surrogate *self, const fq_held_out *held_out) {
  size_t rank = self->parts.rank;
  size_t count = fq_min(held_out->count, rank);
  fq_arena *arena = &self->model.handle.arena;
  double *values = fq_vector(arena, count);
  double *factor = fq_matrix(arena, count, rank);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_svd(held_out->count, rank, held_out->errors, NULL, values, factor));
  for (size_t k = 0; k < count; k++)
    fq_scale(rank, values[k] / sqrt((double)held_out->count), factor + k * rank);
  self->parts.n_error = count;
  self->parts.error = factor;
  return FDNNUQ_OK;
}

/* What the modes leave out is known only in sum, and is shared evenly among the outputs. Sums of
 * squares are taken in units of the spread, which keeps them in range. */
static fdnnuq_status find_errors(fq_builder *builder) {
  enum { PANEL = 512 };
  fq_surrogate *self = builder->self;
  const fq_pod *pod = &builder->pod;
  size_t count = self->parts.n_error;
  double unit = pod->spread > 0 ? pod->spread : 1;
  double even = pow(pod->left / unit, 2) / (double)pod->columns;
  double *errors = fq_vector(&self->model.handle.arena, pod->columns);
  double *modes = fq_matrix(&builder->scratch, pod->rank, PANEL);
  double *parts = fq_matrix(&builder->scratch, count, PANEL);
  FQ_TRY(fq_arena_status(&self->model.handle.arena));
  FQ_TRY(fq_arena_status(&builder->scratch));
  double length = 0;
  for (size_t at = 0; at < pod->columns; at += PANEL) {
    size_t n = fq_min(pod->columns - at, PANEL);
    fq_copy_rows(pod->rank, n, pod->basis + at, pod->columns, modes, n);
    fq_gemm("NN", count, n, pod->rank, 1 / unit, self->parts.error, modes, 0, parts);
    for (size_t j = 0; j < n; j++) {
      double squares = even;
      for (size_t k = 0; k < count; k++)
        squares += parts[k * n + j] * parts[k * n + j];
      errors[at + j] = sqrt(squares) * unit * (builder->scales ? builder->scales[at + j] : 1);
      length = hypot(length, errors[at + j]);
    }
  }
  self->errors = errors;
  self->stats[FQ_STAT_RMS_ERROR] = length / sqrt((double)pod->columns);
  self->stats[FQ_STAT_ERROR] = hypot(self->network->error, pod->left) / unit;
  self->stats[FQ_STAT_POD_ERROR] = pod->left / unit;
  return FDNNUQ_OK;
}

fdnnuq_status fq_builder_finish(fq_builder *builder, const fq_examples *examples,
                                const fq_learning *learning, fq_progress *progress,
                                fdnnuq_model **out) {
  fq_surrogate *self = builder->self;
  fq_pod *pod = &builder->pod;
  fq_held_out held_out;
  FQ_TRY(fq_network_learn(&self->network, examples, learning, NULL, progress, &builder->scratch,
                          &held_out));
  self->parts = (fq_surrogate_parts){self->network,           pod->rank, pod->mean, pod->basis,
                                     .n_runs = builder->rows, builder->x};
  self->stats[FQ_STAT_RANK] = (double)pod->rank;
  self->stats[FQ_STAT_SNAPSHOTS] = (double)builder->rows;
  self->stats[FQ_STAT_FAILED] = (double)builder->failed;
  FQ_TRY(factor_errors(self, &held_out));
  FQ_TRY(find_errors(builder));
  for (size_t k = 0; builder->scales && k <= pod->rank; k++) {
    double *row = k < pod->rank ? pod->basis + k * pod->columns : pod->mean;
    for (size_t j = 0; j < pod->columns; j++)
      row[j] *= builder->scales[j];
  }
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status add_stored(fq_builder *builder, const fq_examples *runs,
                                fq_progress *progress) {
  size_t block = fq_builder_block(builder);

  FQ_TRY(fq_progress_stage(progress, "reducing"));
  for (size_t first = 0; first < runs->rows; first += block) {
    size_t count = fq_min(runs->rows - first, block);
    FQ_TRY(fq_builder_add(builder, count, runs->x + first * runs->n_in,
                          runs->y + first * runs->n_out));
    progress->fraction = (double)(first + count) / (double)runs->rows;
    FQ_TRY(fq_progress_poll(progress));
  }
  FQ_REQUIRE(builder->rows, "each of the %zu runs has an output that is not finite", runs->rows);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_surrogate_fit_with_progress(fdnnuq_model **out, size_t count, size_t n_in,
                                                 size_t n_out, const double *x, const double *y,
                                                 const char *options, fdnnuq_progress_fn progress,
                                                 void *user) {
  FQ_REQUIRE_OUT(out);
  fq_examples examples = {count, n_in, n_out, x, y};
  FQ_TRY(fq_examples_check(&examples));
  FQ_BUILDER(builder);
  fq_learning learning;
  fq_reduction_settings reduction;
  fq_option_group groups[] = {FQ_LEARNING_GROUPS(&learning),
                              {&fq_training_thread_options, &learning},
                              {&fq_reduction_options, &reduction}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &builder.scratch));
  FQ_TRY(fq_learning_check(&learning));
  fq_progress reports = {progress, user};
  FQ_TRY(fq_builder_start(&builder, count, n_in, n_out, &reduction));
  FQ_TRY(add_stored(&builder, &examples, &reports));
  FQ_TRY(fq_builder_reduce(&builder, &examples));
  return fq_builder_finish(&builder, &examples, &learning, &reports, out);
}

fdnnuq_status fdnnuq_surrogate_fit(fdnnuq_model **out, size_t count, size_t n_in, size_t n_out,
                                   const double *x, const double *y, const char *options) {
  return fdnnuq_surrogate_fit_with_progress(out, count, n_in, n_out, x, y, options, NULL, NULL);
}
