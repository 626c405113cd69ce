#include "surrogate/layers.h"

#include "numerics/caputo/caputo.h"
#include "numerics/linalg.h"
#include <math.h>

static const fq_option rows[] = {
    FQ_OPTION(fq_network_shape, depth, FQ_INTEGER, "4", "[2, 256]",
              "Layers of the network, counting the last, linear one."),
    FQ_OPTION(fq_network_shape, width, FQ_INTEGER, "16", "[0, 4096]",
              "Units in each hidden layer. With 0 the network is an affine map."),
    FQ_OPTION(fq_network_shape, gamma, FQ_REAL, "0.25", "(0, 1]",
              "Order of the Caputo derivative along the layers. 1 gives a plain ResNet."),
    FQ_OPTION(fq_network_shape, layer_step, FQ_REAL, "", "(0, 1000]",
              "Step in time from layer to layer. By default 1 / (depth - 1)."),
    FQ_OPTION(fq_network_shape, activation, FQ_CHOICE, "tanh", "tanh|smooth_relu",
              "The hidden layers' activation function."),
    FQ_OPTION(fq_network_shape, smoothing, FQ_REAL, "0.1", "[1e-12, 1000]",
              "Half-width of the parabola that rounds the corner of smooth_relu."),
};
FQ_OPTION_TABLE(fq_network_shape_options,
                "fdnnuq_network_create fdnnuq_network_fit fdnnuq_surrogate_train "
                "fdnnuq_surrogate_fit fdnnuq_infer fdnnuq_bayesian_network_regress "
                "fdnnuq_bayesian_network_classify",
                rows);

/* Row j of `increments` writes phi_{j+1} - phi_j in terms of the activations. */
static fdnnuq_status unroll_memory(fq_layers *layers) {
  size_t n = layers->hidden;
  FQ_SCRATCH(scratch);
  double *weights = fq_vector(&scratch, n);
  double *increments = fq_matrix(&scratch, n, n);
  FQ_TRY(fq_arena_status(&scratch));
  fq_caputo_weights(layers->shape.gamma, n, weights, NULL);
  for (size_t j = 0; j < n; j++) {
    double *increment = increments + j * n;
    increment[j] = j ? fq_caputo_scale(layers->shape.gamma, layers->shape.layer_step) : 1;
    for (size_t k = 0; k < j; k++)
      for (size_t i = 0; i <= k; i++)
        increment[i] -= weights[j - k] * increments[k * n + i];
    for (size_t i = 0; i <= j; i++)
      layers->memory[j * n + i] = increment[i] + (j ? layers->memory[(j - 1) * n + i] : 0);
  }
  return FDNNUQ_OK;
}

static void lay_out(fq_layers *layers) {
  size_t width = layers->shape.width;
  size_t flat = 0;
  for (size_t j = 0; j < layers->hidden; j++) {
    size_t from = j ? width : layers->n_in;
    layers->matrices[j] = (fq_packed){from, width, flat, from + 1, flat + from};
    flat += width * (from + 1);
  }
  size_t direct = layers->last == FQ_AFFINE ? layers->n_in : 0;
  layers->features = width + (layers->last != FQ_PLAIN) + direct;
  layers->n_hidden_weights = flat;
  layers->n_weights = flat + layers->n_out * layers->features;
  fq_packed *last = layers->matrices + layers->hidden;
  last[0] = (fq_packed){width, layers->n_out, flat, layers->features,
                        layers->last == FQ_PLAIN ? SIZE_MAX : flat + width};
  last[1] = (fq_packed){direct, layers->n_out, flat + width + 1, layers->features, SIZE_MAX};
}

fdnnuq_status fq_layers_create(fq_layers *layers, const fq_network_shape *shape, size_t n_in,
                               size_t n_out, fq_last_layer last, fq_arena *arena) {
  FQ_REQUIRE(shape->width || last == FQ_AFFINE, "width is 0, and there is no affine part either");
  size_t hidden = shape->width ? shape->depth - 1 : 0;
  fq_simd set = fq_simd_best();
  *layers = (fq_layers){*shape,
                        n_in,
                        n_out,
                        last,
                        hidden,
                        fq_padded(shape->width),
                        .memory = fq_matrix(arena, hidden, hidden),
                        .matrices = FQ_NEW(arena, fq_packed, hidden + 2),
                        .kernels = FQ_SIMD_PICK(fq_layer_kernels, set)};
  FQ_TRY(fq_arena_status(arena));
  if (!(shape->layer_step > 0))
    layers->shape.layer_step = 1 / (double)fq_max(hidden, 1);
  lay_out(layers);
  for (fq_packed *m = layers->matrices; m < layers->matrices + hidden + 2; m++) {

    m->offset = layers->n_sums;
    layers->n_sums += (m->n_from + 1) * fq_padded(m->n_to);
    m->forward = fq_matrix(arena, m->n_from + 1, fq_padded(m->n_to));
    m->backward = fq_matrix(arena, m->n_to, fq_padded(m->n_from));
  }
  FQ_TRY(fq_arena_status(arena));
  return unroll_memory(layers);
}

void fq_layers_draw(const fq_layers *layers, fdnnuq_random *random, double *weights) {
  fq_fill(layers->n_weights, 0, weights);
  for (size_t j = 0; j <= layers->hidden; j++) {
    const fq_packed *m = layers->matrices + j;
    double spread = (j ? 1 : 0.6) / sqrt((double)m->n_from);
    for (size_t to = 0; to < m->n_to; to++) {
      for (size_t from = 0; from < m->n_from; from++)
        weights[m->flat + to * m->flat_row + from] = spread * fq_random_normal(random);
      if (j < layers->hidden)
        weights[m->flat_bias + to * m->flat_row] = 0.5 * fq_random_normal(random);
    }
  }
}

void fq_layers_set(fq_layers *layers, const double *weights) {
  for (size_t j = 0; j < layers->hidden + 2; j++) {
    const fq_packed m = layers->matrices[j];
    size_t to_row = fq_padded(m.n_to);
    for (size_t to = 0; to < m.n_to; to++) {
      const double *row = weights + m.flat + to * m.flat_row;
      fq_copy(m.n_from, row, m.backward + to * fq_padded(m.n_from));
      for (size_t from = 0; from < m.n_from; from++)
        m.forward[from * to_row + to] = row[from];
      if (m.flat_bias != SIZE_MAX)
        m.forward[m.n_from * to_row + to] = weights[m.flat_bias + to * m.flat_row];
    }
  }
}

void fq_layers_gradient(const fq_layers *layers, const double *sums, double *gradient) {
  for (size_t j = 0; j < layers->hidden + 2; j++) {
    const fq_packed m = layers->matrices[j];
    size_t to_row = fq_padded(m.n_to);
    for (size_t to = 0; to < m.n_to; to++) {
      for (size_t from = 0; from < m.n_from; from++)
        gradient[m.flat + to * m.flat_row + from] = sums[m.offset + from * to_row + to];
      if (m.flat_bias != SIZE_MAX)
        gradient[m.flat_bias + to * m.flat_row] = sums[m.offset + m.n_from * to_row + to];
    }
  }
}
