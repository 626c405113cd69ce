/* The passes of layers.h, compiled once for each instruction set. Lanes run across a layer's units,
 * so one point fills them, and its bits do not depend on the batch. */
#include "surrogate/activation.h"

extern const fq_dense_kernels FQ_VARIANT(fq_dense);

/* WIDE is a tile's columns. */
enum { WIDE = FQ_LANES == 2 ? 8 : 16 };

FQ_INLINE void multiply(fq_product product) {
  FQ_VARIANT(fq_dense).product(&product);
}

/* to = (from, 1) M, or to += from M. */
FQ_INLINE void apply(const fq_packed *m, size_t count, const double *from, size_t from_row,
                     bool add, double *to) {
  size_t row = fq_padded(m->n_to);
  multiply((fq_product){count, m->n_to, m->n_from, from, from_row, 1, m->forward, row,
                        add ? to : m->forward + m->n_from * row, add ? row : 0, to, row});
}

FQ_INLINE void apply_transposed(const fq_packed *m, size_t count, const double *to_bar, bool add,
                                double *from_bar) {
  size_t row = fq_padded(m->n_from);
  multiply((fq_product){count, m->n_from, m->n_to, to_bar, fq_padded(m->n_to), 1, m->backward, row,
                        add ? from_bar : NULL, row, from_bar, row});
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

/* One hidden layer's step in either direction, done tile by tile without leaving the registers:
 * sum = start + from M, which is kept, after the activation if the step is forward. Then mixed =
 * sum_t memory[t memory_step] kept[t kept_step] over `terms` layers, this one being t = 0, times
 * the activation's steepness if the step is backward. */
typedef struct {
  size_t stride, inner, from_row;
  const double *from, *matrix, *start;
  size_t start_row, terms;
  const double *memory;
  ptrdiff_t memory_step, kept_step;
  double *kept, *mixed;
  const double *activations;
  int activation;
  double eps;
} step;

FQ_INLINE void step_tile(const step *s, bool forward, size_t row, size_t column, size_t rows,
                         size_t vectors) {
  size_t stride = s->stride;
  size_t corner = row * stride + column;
  fq_lanes sum[FQ_TILE][FQ_TILE];
  FQ_EACH_IN_TILE(rows, vectors)
  sum[i][j] =
      s->start ? fq_load(s->start + (row + i) * s->start_row + column + j * FQ_LANES) : fq_splat(0);
  fq_tile_add(rows, vectors, sum, s->inner, s->from + row * s->from_row, s->from_row, 1,
              s->matrix + column, stride);
  FQ_EACH(rows) if (forward) fq_activate(s->activation, s->eps, vectors, sum[i]);
  FQ_EACH_IN_TILE(rows, vectors) {
    fq_store(s->kept + corner + i * stride + j * FQ_LANES, sum[i][j]);
    sum[i][j] *= s->memory[0];
  }
  for (ptrdiff_t t = 1; t < (ptrdiff_t)s->terms; t++) {
    fq_lanes weight = fq_splat(s->memory[t * s->memory_step]);
    const double *other = s->kept + t * s->kept_step + corner;
    FQ_EACH_IN_TILE(rows, vectors)
    sum[i][j] = fq_fma(weight, fq_load(other + i * stride + j * FQ_LANES), sum[i][j]);
  }
  FQ_EACH_IN_TILE(rows, vectors) {
    size_t at = corner + i * stride + j * FQ_LANES;
    if (!forward)
      sum[i][j] *= fq_steepness(s->activation, s->eps, fq_load(s->activations + at));
    fq_store(s->mixed + at, sum[i][j]);
  }
}

FQ_INLINE void step_strip(const step *s, bool forward, size_t count, size_t column,
                          size_t columns) {
  size_t row = 0;
  for (; row + 3 <= count && row + 4 != count; row += 3)
    step_tile(s, forward, row, column, 3, columns / FQ_LANES);
  for (; row + 2 <= count; row += 2)
    step_tile(s, forward, row, column, 2, columns / FQ_LANES);
  if (row < count)
    step_tile(s, forward, row, column, 1, columns / FQ_LANES);
}

FQ_INLINE void take_step(const step *s, bool forward, size_t count) {
  size_t column = 0;
  for (; column + WIDE <= s->stride; column += WIDE)
    step_strip(s, forward, count, column, WIDE);
  if (FQ_LANES > 2 && column < s->stride)
    step_strip(s, forward, count, column, FQ_MOST_LANES);
}

/* `stride` and `activation` are the layers' own, and are constants for the usual network. */
FQ_INLINE void forward_with(const fq_layers *layers, const fq_pass *pass, size_t stride,
                            int activation) {
  size_t count = pass->count;
  size_t size = count * stride;
  size_t hidden = layers->hidden;
  const fq_packed *last = layers->matrices + hidden;
  const double *from = pass->x;
  size_t from_row = pass->x_row;
  for (size_t j = 0; j < hidden; j++) {
    const fq_packed *m = layers->matrices + j;
    take_step(&(step){stride, m->n_from, from_row, from, m->forward,
                      m->forward + m->n_from * stride, 0, j + 1, layers->memory + j * (hidden + 1),
                      -1, -(ptrdiff_t)size, pass->activations + j * size, pass->states + j * size,
                      NULL, activation, layers->shape.smoothing},
              true, count);
    from = pass->states + j * size;
    from_row = stride;
  }
  if (!pass->y)
    return;
  apply(last, count, from, from_row, false, pass->y);
  if (last[1].n_from)
    apply(last + 1, count, pass->x, pass->x_row, true, pass->y);
}

FQ_INLINE void backward_with(const fq_layers *layers, const fq_pass *pass, double *sums,
                             bool to_inputs, size_t stride, int activation) {
  size_t count = pass->count;
  size_t size = count * stride;
  size_t hidden = layers->hidden;
  const fq_packed *direct = layers->matrices + hidden + 1;
  const double *to_bar = pass->y;
  if (to_inputs && direct->n_from)
    apply_transposed(direct, count, pass->y, false, pass->x_bar);
  for (size_t j = hidden; j-- > 0;) {
    const fq_packed *m = layers->matrices + j + 1;
    double *state_bar = pass->state_bars + j * size;
    double *delta = pass->deltas + j % 2 * size;
    if (sums)
      add_gradient(m, count, pass->states + j * size, stride, to_bar, sums);
    take_step(&(step){stride, m->n_to, fq_padded(m->n_to), to_bar, m->backward,
                      m->n_to ? NULL : state_bar, stride, hidden - j,
                      layers->memory + j * (hidden + 1), (ptrdiff_t)hidden, (ptrdiff_t)size,
                      state_bar, delta, pass->activations + j * size, activation,
                      layers->shape.smoothing},
              false, count);
    to_bar = delta;
  }
  if (sums) {
    add_gradient(layers->matrices, count, pass->x, pass->x_row, to_bar, sums);
    if (direct->n_from)
      add_gradient(direct, count, pass->x, pass->x_row, pass->y, sums);
  }
  if (to_inputs && hidden)
    apply_transposed(layers->matrices, count, to_bar, direct->n_from > 0, pass->x_bar);
}

static void forward(const fq_layers *layers, const fq_pass *pass) {
  if (fq_is_usual(layers))
    forward_with(layers, pass, FQ_USUAL_WIDTH, FQ_TANH);
  else
    forward_with(layers, pass, layers->stride, layers->shape.activation);
}

static void backward(const fq_layers *layers, const fq_pass *pass, double *sums, bool to_inputs) {
  if (fq_is_usual(layers))
    backward_with(layers, pass, sums, to_inputs, FQ_USUAL_WIDTH, FQ_TANH);
  else
    backward_with(layers, pass, sums, to_inputs, layers->stride, layers->shape.activation);
}

const fq_layer_kernels FQ_VARIANT(fq_layer_kernels) = {forward, backward, FQ_VARIANT(fq_abreast)};
