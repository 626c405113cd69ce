/* The passes of layers.h, compiled once for each instruction set. Lanes run across a layer's units,
 * so one point fills them, and its bits do not depend on the batch. */
#include "numerics/simd/vector.h"
#include "surrogate/layers.h"

extern const fq_dense_kernels FQ_VARIANT(fq_dense);

FQ_INLINE void multiply(fq_product product) {
  FQ_VARIANT(fq_dense).product(&product);
}

/* s(t) = (c + eps)^2 / (4 eps) + max(t - eps, 0), where c is t clamped to [-eps, eps]. */
FQ_INLINE fq_lanes activate(int activation, double eps, fq_lanes t) {
  if (activation == FQ_TANH)
    return fq_tanh(t);
  fq_lanes ramp = fq_at_least(fq_at_most(t, eps), -eps) + eps;
  return fq_fma(ramp * (0.25 / eps), ramp, fq_at_least(t - eps, 0));
}

/* s'(t), from s(t). */
FQ_INLINE fq_lanes steepness(int activation, double eps, fq_lanes s) {
  if (activation == FQ_TANH)
    return fq_fma(-s, s, fq_splat(1));
  return fq_root(fq_at_most(s * (1 / eps), 1));
}

/* to = (from, 1) M, or to += from M. */
FQ_INLINE void apply(const fq_packed *m, size_t count, const double *from, size_t from_row,
                     bool add, double *to) {
  size_t row = fq_padded(m->n_to);
  multiply((fq_product){count, m->to_columns, m->n_from, from, from_row, 1, m->forward, row,
                        add ? to : m->forward + m->n_from * row, add ? row : 0, to, row});
}

FQ_INLINE void apply_transposed(const fq_packed *m, size_t count, const double *to_bar, bool add,
                                double *from_bar) {
  size_t row = fq_padded(m->n_from);
  multiply((fq_product){count, m->from_columns, m->n_to, to_bar, fq_padded(m->n_to), 1, m->backward,
                        row, add ? from_bar : NULL, row, from_bar, row});
}

/* The matrix's sums gain (from, 1)' to_bar. */
static void add_gradient(const fq_packed *m, size_t count, const double *from, size_t from_row,
                         const double *to_bar, double *sums) {
  static const double one = 1;
  size_t row = fq_padded(m->n_to);
  double *sum = sums + m->offset;
  multiply(
      (fq_product){m->n_from, m->n_to, count, from, 1, from_row, to_bar, row, sum, row, sum, row});
  sum += m->n_from * row;
  multiply((fq_product){1, m->n_to, count, &one, 0, 0, to_bar, row, sum, row, sum, row});
}

static void forward(const fq_layers *layers, const fq_pass *pass) {
  size_t size = pass->count * layers->stride;
  int activation = layers->shape.activation;
  double eps = layers->shape.smoothing;
  const double *from = pass->x;
  size_t from_row = pass->x_row;
  for (size_t j = 0; j < layers->hidden; j++) {
    double *s = pass->activations + j * size;
    double *state = pass->states + j * size;
    apply(layers->matrices + j, pass->count, from, from_row, false, s);
    for (size_t at = 0; at < size; at += FQ_LANES)
      fq_store(s + at, activate(activation, eps, fq_load(s + at)));
    multiply((fq_product){1, size, j + 1, layers->memory + j * layers->hidden, 0, 1,
                          pass->activations, size, .c = state});
    from = state;
    from_row = layers->stride;
  }
  const fq_packed *last = layers->matrices + layers->hidden;
  apply(last, pass->count, from, from_row, false, pass->y);
  if (last[1].n_from)
    apply(last + 1, pass->count, pass->x, pass->x_row, true, pass->y);
}

static void backward(const fq_layers *layers, const fq_pass *pass, double *sums, bool to_inputs) {
  size_t count = pass->count;
  size_t size = count * layers->stride;
  size_t hidden = layers->hidden;
  int activation = layers->shape.activation;
  double eps = layers->shape.smoothing;
  const fq_packed *direct = layers->matrices + hidden + 1;
  const double *to_bar = pass->y;
  for (size_t j = hidden; j > 0; j--) {
    const fq_packed *m = layers->matrices + j;
    double *state_bar = pass->state_bars + (j - 1) * size;
    const double *s = pass->activations + (j - 1) * size;
    if (sums)
      add_gradient(m, count, pass->states + (j - 1) * size, layers->stride, to_bar, sums);
    if (m->n_to)
      apply_transposed(m, count, to_bar, false, state_bar);
    multiply((fq_product){1, size, hidden - j + 1, layers->memory + (j - 1) * (hidden + 1), 0,
                          hidden, state_bar, size, .c = pass->deltas});
    for (size_t at = 0; at < size; at += FQ_LANES)
      fq_store(pass->deltas + at,
               fq_load(pass->deltas + at) * steepness(activation, eps, fq_load(s + at)));
    to_bar = pass->deltas;
  }
  if (sums) {
    add_gradient(layers->matrices, count, pass->x, pass->x_row, to_bar, sums);
    if (direct->n_from)
      add_gradient(direct, count, pass->x, pass->x_row, pass->y, sums);
  }
  if (to_inputs && hidden)
    apply_transposed(layers->matrices, count, to_bar, false, pass->x_bar);
  if (to_inputs && direct->n_from)
    apply_transposed(direct, count, pass->y, hidden > 0, pass->x_bar);
}

const fq_layer_kernels FQ_VARIANT(fq_layer_kernels) = {forward, backward};
