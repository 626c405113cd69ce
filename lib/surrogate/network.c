/* Evaluating and transforming networks. */
#include "numerics/linalg.h"
#include "surrogate/network_state.h"
#include <math.h>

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

/* The forward pass over the block of points that starts at `first`. */
static inline fq_pass run_block(const fdnnuq_network *network, size_t first, size_t count,
                                const double *x, bool to_outputs, double *work) {
  const fq_layers *layers = &network->layers;
  size_t n_in = layers->n_in;
  count = fq_min(count - first, FQ_BLOCK);
  double *centred = work + fq_pass_doubles(layers, count);
  for (size_t i = 0; i < count; i++)
    fq_subtract(n_in, x + (first + i) * n_in, network->centre, centred + i * n_in);
  fq_pass pass = fq_pass_over(layers, count, centred, work);
  double *y = pass.y;
  pass.y = to_outputs ? y : NULL;
  fq_layers_forward(layers, &pass);
  pass.y = y;
  return pass;
}

void fq_network_eval(const fdnnuq_network *network, size_t count, const double *x, double *y,
                     double *work) {
  size_t n_out = network->layers.n_out;
  for (size_t first = 0; first < count; first += FQ_BLOCK) {
    fq_pass pass = run_block(network, first, count, x, true, work);
    fq_copy_rows(pass.count, n_out, pass.y, fq_padded(n_out), y + first * n_out, n_out);
  }
}

void fq_network_backward(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *sums, double *work) {
  size_t n_in = network->layers.n_in;
  size_t n_out = network->layers.n_out;
  for (size_t first = 0; first < count; first += FQ_BLOCK) {
    fq_pass pass = run_block(network, first, count, x, false, work);
    fq_copy_rows(pass.count, n_out, v + first * n_out, n_out, pass.y, fq_padded(n_out));
    fq_layers_backward(&network->layers, &pass, sums, jt_v != NULL);
    if (jt_v)
      fq_copy_rows(pass.count, n_in, pass.x_bar, fq_padded(n_in), jt_v + first * n_in, n_in);
  }
}

void fq_network_pullback(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *work) {
  fq_network_backward(network, count, x, v, jt_v, NULL, work);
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

void fq_network_half_square(const fdnnuq_network *network, size_t count, const double *x,
                            double *value, double *gradient, double *work) {
  size_t n_in = network->layers.n_in;
  size_t n_out = network->layers.n_out;
  for (size_t first = 0; first < count; first += FQ_BLOCK) {
    fq_pass pass = run_block(network, first, count, x, true, work);
    for (size_t i = 0; i < pass.count; i++)
      value[first + i] = square_length(n_out, pass.y + i * fq_padded(n_out)) / 2;
    if (gradient) {
      fq_layers_backward(&network->layers, &pass, NULL, true);
      fq_copy_rows(pass.count, n_in, pass.x_bar, fq_padded(n_in), gradient + first * n_in, n_in);
    }
  }
}
