/* Evaluating and transforming networks. */
#include "base/inline.h"
#include "numerics/linalg.h"
#include "surrogate/network_state.h"
#include <math.h>

enum { MOST_TURNED = 256 };

const fq_class fq_network_class = {"network", NULL};

const char *fq_network_instructions(void) {
  return fq_simd_name(fq_simd_best());
}

fdnnuq_status fq_network_blank(fdnnuq_network **out, const fq_network_shape *shape, size_t n_in,
                               size_t n_out, fq_last_layer last) {
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_handle_create(&network, &fq_network_class, sizeof *network));
  fq_arena *arena = &network->handle.arena;
  FQ_TRY(fq_layers_create(&network->layers, shape, n_in, n_out, last, arena));
  network->error = NAN;
  network->centre = fq_vector(arena, n_in);
  network->weights = fq_vector(arena, network->layers.n_weights);
  FQ_TRY(fq_arena_status(arena));
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}

/* The same hidden layers under another last layer, [n_out][features]. */
static fdnnuq_status with_last_layer(fdnnuq_network **out, const fdnnuq_network *network,
                                     size_t n_out, fq_last_layer last, const double *weights) {
  const fq_layers *layers = &network->layers;
  FQ_TRY(fq_network_blank(out, &layers->shape, layers->n_in, n_out, last));
  fdnnuq_network *copy = *out;
  fq_copy(layers->n_in, network->centre, copy->centre);
  fq_copy(layers->n_hidden_weights, network->weights, copy->weights);
  fq_copy(n_out * copy->layers.features, weights, fq_network_last(copy));
  fq_layers_set(&copy->layers, copy->weights);
  return FDNNUQ_OK;
}

fdnnuq_status fq_network_compose(fdnnuq_network **out, const fdnnuq_network *network, size_t rows,
                                 const double *matrix, const double *shift) {
  FQ_REQUIRE_OUT(out);
  const fq_layers *layers = &network->layers;
  bool gains_bias = layers->last == FQ_PLAIN;
  size_t features = layers->features + gains_bias;
  FQ_SCRATCH(scratch);
  double *before = fq_matrix(&scratch, layers->n_out, features);
  double *after = matrix ? fq_matrix(&scratch, rows, features) : before;
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < layers->n_out; i++)
    fq_copy(layers->features, fq_network_last(network) + i * layers->features,
            before + i * features);
  if (matrix)
    fq_gemm("NN", rows, features, layers->n_out, 1, matrix, before, 0, after);
  else
    rows = layers->n_out;
  for (size_t i = 0; shift && i < rows; i++)
    after[i * features + layers->shape.width] += shift[i];
  return with_last_layer(out, network, rows, gains_bias ? FQ_BIASED : layers->last, after);
}

/* With the last layer C = U S V', U'C has the same lengths. It is formed as that product, and not
 * as S V', so that a column keeps its accuracy beside others that are 1e9 times as large. */
fdnnuq_status fq_network_fold(fdnnuq_network **out, const fdnnuq_network *network) {
  FQ_REQUIRE_OUT(out);
  const fq_layers *layers = &network->layers;
  size_t n_out = layers->n_out;
  size_t features = layers->features;
  const double *last = fq_network_last(network);
  if (n_out <= features)
    return with_last_layer(out, network, n_out, layers->last, last);
  FQ_SCRATCH(scratch);
  double *columns = fq_matrix(&scratch, features, n_out);
  double *range = fq_matrix(&scratch, features, n_out);
  double *folded = fq_matrix(&scratch, features, features);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t j = 0; j < features; j++) {
    double *column = columns + j * n_out;
    for (size_t i = 0; i < n_out; i++)
      column[i] = last[i * features + j];
    double length = sqrt(fq_dot(n_out, column, column));
    fq_scale(n_out, length > 0 ? 1 / length : 0, column);
  }
  FQ_TRY(fq_svd(features, n_out, columns, NULL, folded, range));
  fq_gemm("NN", features, features, n_out, 1, range, last, 0, folded);
  return with_last_layer(out, network, features, layers->last, folded);
}

size_t fq_network_work_doubles(const fdnnuq_network *network) {
  return fq_network_work_for(network, FQ_BLOCK);
}

/* Four sums side by side, for the sake of latency. */
static inline double square_length(size_t n, const double *y) {
  double sums[4] = {0};
  size_t at = 0;
  for (; at + 4 <= n; at += 4)
    for (size_t i = 0; i < 4; i++)
      sums[i] += y[at + i] * y[at + i];
  for (; at < n; at++)
    sums[0] += y[at] * y[at];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

FQ_INLINE void run_block(const fq_layers *layers, const fq_batch *batch, size_t first, double *sums,
                         double *work) {
  size_t n_in = layers->n_in;
  size_t n_out = layers->n_out;
  size_t y_row = fq_padded(n_out);
  size_t count = fq_min(batch->count - first, FQ_BLOCK);
  double *centred = work + fq_pass_doubles(layers, count);
  for (size_t i = 0; i < count; i++)
    fq_subtract(n_in, batch->x + (first + i) * n_in, batch->centre, centred + i * n_in);
  fq_pass pass = fq_pass_over(layers, count, centred, work);
  double *y = pass.y;
  pass.y = batch->v ? NULL : y;
  fq_layers_forward(layers, &pass);
  pass.y = y;
  if (batch->v)
    fq_copy_rows(count, n_out, batch->v + first * n_out, n_out, y, y_row);
  if (batch->y)
    fq_copy_rows(count, n_out, y, y_row, batch->y + first * n_out, n_out);
  for (size_t i = 0; batch->half_square && i < count; i++)
    batch->half_square[first + i] = square_length(n_out, y + i * y_row) / 2;
  if (batch->x_bar || sums)
    fq_layers_backward(layers, &pass, sums, batch->x_bar != NULL);
  if (batch->x_bar)
    fq_copy_rows(count, n_in, pass.x_bar, fq_padded(n_in), batch->x_bar + first * n_in, n_in);
}

FQ_INLINE void run(const fq_layers *layers, fq_batch batch, double *sums, double *work) {
  /* Rows that are turned into columns and back must be short to repay it. */
  size_t turned = layers->n_in + (batch.v || batch.y ? layers->n_out : 0);
  bool abreast = batch.count >= 4 && !sums && layers->hidden && turned <= MOST_TURNED;
  size_t first = abreast ? layers->kernels->abreast(layers, &batch, work) : 0;
  for (; first < batch.count; first += FQ_BLOCK)
    run_block(layers, &batch, first, sums, work);
}

void fq_network_eval(const fdnnuq_network *network, size_t count, const double *x, double *y,
                     double *work) {
  run(&network->layers, (fq_batch){count, x, network->centre, .y = y}, NULL, work);
}

void fq_network_backward(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *sums, double *work) {
  run(&network->layers, (fq_batch){count, x, network->centre, v, .x_bar = jt_v}, sums, work);
}

void fq_network_pullback(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *work) {
  fq_network_backward(network, count, x, v, jt_v, NULL, work);
}

void fq_network_half_square(const fdnnuq_network *network, size_t count, const double *x,
                            double *value, double *gradient, double *work) {
  run(&network->layers,
      (fq_batch){count, x, network->centre, .half_square = value, .x_bar = gradient}, NULL, work);
}
