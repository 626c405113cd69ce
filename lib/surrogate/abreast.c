/* Passes in which lanes run across points, compiled once for each instruction set. With few inputs
 * and outputs this wastes no lanes on padding. Every sum is in the order that passes.c takes, so
 * the bits are the same. Arrays are [unit][POINTS]. */
#include "surrogate/activation.h"

enum { VECTORS = 2, POINTS = VECTORS * FQ_LANES, UNITS = 4 };

#define EACH_IN_TILE(units) FQ_EACH_IN_TILE(units, VECTORS)
#define AT(array, unit) ((array) + ((unit) + i) * POINTS + j * FQ_LANES)

/* sum += M' from, over some columns of a matrix whose rows are `row` apart. */
FQ_INLINE void add_product(size_t units, fq_lanes sum[FQ_TILE][FQ_TILE], size_t inner,
                           const double *matrix, size_t row, const double *from) {
  _Pragma("GCC unroll 2") for (size_t k = 0; k < inner; k++, matrix += row, from += POINTS) {
    fq_lanes entry[VECTORS];
    FQ_EACH(VECTORS) entry[i] = fq_held(fq_load(from + i * FQ_LANES));
    EACH_IN_TILE(units) sum[i][j] = fq_fma(fq_splat(matrix[i]), entry[j], sum[i][j]);
  }
}

FQ_INLINE void begin_forward(size_t units, fq_lanes sum[FQ_TILE][FQ_TILE], const fq_packed *m,
                             size_t unit, const double *from) {
  size_t row = fq_padded(m->n_to);
  const double *bias = m->forward + m->n_from * row + unit;
  EACH_IN_TILE(units) sum[i][j] = fq_splat(bias[i]);
  add_product(units, sum, m->n_from, m->forward + unit, row, from);
}

FQ_INLINE void add_backward(size_t units, fq_lanes sum[FQ_TILE][FQ_TILE], const fq_packed *m,
                            size_t unit, const double *to_bar) {
  add_product(units, sum, m->n_to, m->backward + unit, fq_padded(m->n_from), to_bar);
}

typedef struct {
  const fq_layers *layers;
  size_t width, size; /* the width in whole tiles, and the doubles of a layer */
  double *x, *y, *activations, *state_bars, *states; /* `states` also holds two layers' deltas */
} block;

/* Activates a layer's sums in place, and mixes them with the earlier layers'. */
FQ_INLINE void activate_layer(const block *b, int activation, size_t layer) {
  double *own = b->activations + layer * b->size;
  const double *memory = b->layers->memory + layer * (b->layers->hidden + 1);
  for (size_t at = 0; at < b->size; at += (size_t)FQ_TILE * FQ_LANES) {
    fq_lanes t[FQ_TILE];
    FQ_EACH(FQ_TILE) t[i] = fq_load(own + at + i * FQ_LANES);
    fq_activate(activation, b->layers->shape.smoothing, FQ_TILE, t);
    FQ_EACH(FQ_TILE) fq_store(own + at + i * FQ_LANES, t[i]);
    if (layer == 0)
      continue;
    FQ_EACH(FQ_TILE) t[i] *= memory[0];
    for (size_t back = 1; back <= layer; back++) {
      fq_lanes weight = fq_splat(*(memory - back));
      const double *other = own - back * b->size + at;
      FQ_EACH(FQ_TILE) t[i] = fq_fma(weight, fq_load(other + i * FQ_LANES), t[i]);
    }
    FQ_EACH(FQ_TILE) fq_store(b->states + at + i * FQ_LANES, t[i]);
  }
}

/* Returns the last layer's state. The first layer's is its activation. */
FQ_INLINE const double *go_forward(const block *b, int activation) {
  const double *from = b->x;
  for (size_t layer = 0; layer < b->layers->hidden; layer++) {
    for (size_t unit = 0; unit < b->width; unit += UNITS) {
      fq_lanes sum[FQ_TILE][FQ_TILE];
      begin_forward(UNITS, sum, b->layers->matrices + layer, unit, from);
      EACH_IN_TILE(UNITS) fq_store(AT(b->activations + layer * b->size, unit), sum[i][j]);
    }
    activate_layer(b, activation, layer);
    from = layer ? b->states : b->activations;
  }
  return from;
}

FQ_INLINE void output_tile(const block *b, size_t units, size_t unit, const double *state) {
  const fq_packed *last = b->layers->matrices + b->layers->hidden;
  fq_lanes sum[FQ_TILE][FQ_TILE];
  begin_forward(units, sum, last, unit, state);
  add_product(units, sum, last[1].n_from, last[1].forward + unit, fq_padded(last->n_to), b->x);
  EACH_IN_TILE(units) fq_store(AT(b->y, unit), sum[i][j]);
}

FQ_INLINE void input_tile(const block *b, size_t units, size_t unit, const double *delta) {
  const fq_packed *direct = b->layers->matrices + b->layers->hidden + 1;
  fq_lanes sum[FQ_TILE][FQ_TILE];
  EACH_IN_TILE(units) sum[i][j] = fq_splat(0);
  if (direct->n_from)
    add_backward(units, sum, direct, unit, b->y);
  add_backward(units, sum, b->layers->matrices, unit, delta);
  EACH_IN_TILE(units) fq_store(AT(b->x, unit), sum[i][j]);
}

/* The matrices are padded, so a tile may reach past the last unit. */
#define IN_TILES(tile, b, count, from)                                                             \
  for (size_t unit = 0; unit < (count); unit += UNITS)                                             \
  (unit + UNITS / 2 < (count) ? tile(b, UNITS, unit, from) : tile(b, UNITS / 2, unit, from))

/* From the cotangent in b->y to that in b->x. */
FQ_INLINE void go_backward(const block *b, int activation) {
  size_t hidden = b->layers->hidden;
  const double *to_bar = b->y;
  for (size_t layer = hidden; layer-- > 0;) {
    const double *memory = b->layers->memory + layer * (hidden + 1);
    double *bar = b->state_bars + layer * b->size;
    double *delta = b->states + layer % 2 * b->size;
    for (size_t unit = 0; unit < b->width; unit += UNITS) {
      fq_lanes sum[FQ_TILE][FQ_TILE];
      EACH_IN_TILE(UNITS) sum[i][j] = fq_splat(0);
      add_backward(UNITS, sum, b->layers->matrices + layer + 1, unit, to_bar);
      if (layer > 0) {
        EACH_IN_TILE(UNITS) fq_store(AT(bar, unit), sum[i][j]);
        EACH_IN_TILE(UNITS) sum[i][j] *= memory[0];
      }
      for (size_t ahead = 1; layer + ahead < hidden; ahead++) {
        fq_lanes weight = fq_splat(memory[ahead * hidden]);
        EACH_IN_TILE(UNITS)
        sum[i][j] = fq_fma(weight, fq_load(AT(bar + ahead * b->size, unit)), sum[i][j]);
      }
      EACH_IN_TILE(UNITS)
      fq_store(AT(delta, unit),
               sum[i][j] * fq_steepness(activation, b->layers->shape.smoothing,
                                        fq_load(AT(b->activations + layer * b->size, unit))));
    }
    to_bar = delta;
  }
  IN_TILES(input_tile, b, b->layers->n_in, to_bar);
}

FQ_INLINE void half_squares(size_t n, const double *y, double *values) {
  fq_lanes sum[FQ_TILE][FQ_TILE];
  EACH_IN_TILE(4) sum[i][j] = fq_splat(0);
  size_t unit = 0;
  for (; unit + 4 <= n; unit += 4)
    EACH_IN_TILE(4) sum[i][j] += fq_load(AT(y, unit)) * fq_load(AT(y, unit));
  for (; unit < n; unit++)
    EACH_IN_TILE(1) sum[0][j] += fq_load(AT(y, unit)) * fq_load(AT(y, unit));
  FQ_EACH(VECTORS)
  fq_store(values + i * FQ_LANES, ((sum[0][i] + sum[2][i]) + (sum[1][i] + sum[3][i])) * 0.5);
}

FQ_INLINE void take_rows(size_t n, const double *rows, const double *less, double *to) {
  for (size_t unit = 0; unit < n; unit++)
    for (size_t first = 0; first < POINTS; first += FQ_LANES) {
      fq_lanes column;
      FQ_EACH(FQ_LANES) column[i] = rows[(first + i) * n + unit];
      fq_store(to + unit * POINTS + first, less ? column - less[unit] : column);
    }
}

FQ_INLINE void give_rows(size_t n, const double *from, double *restrict rows) {
  for (size_t unit = 0; unit < n; unit++)
    _Pragma("GCC unroll 16") for (size_t i = 0; i < POINTS; i++) rows[i * n + unit] =
        from[unit * POINTS + i];
}

FQ_INLINE size_t run_with(const fq_layers *layers, const fq_batch *batch, double *work,
                          size_t width, int activation) {
  size_t n_in = layers->n_in;
  size_t n_out = layers->n_out;
  size_t size = width * POINTS;
  double *y = work + fq_padded(n_in) * POINTS;
  double *activations = y + fq_padded(n_out) * POINTS;
  const block b = {layers,
                   width,
                   size,
                   work,
                   y,
                   activations,
                   activations + layers->hidden * size,
                   activations + 2 * layers->hidden * size};
  size_t first = 0;
  for (; first + POINTS <= batch->count; first += POINTS) {
    take_rows(n_in, batch->x + first * n_in, batch->centre, b.x);
    const double *state = go_forward(&b, activation);
    if (batch->v)
      take_rows(n_out, batch->v + first * n_out, NULL, y);
    else
      IN_TILES(output_tile, &b, n_out, state);
    if (batch->y)
      give_rows(n_out, y, batch->y + first * n_out);
    if (batch->half_square)
      half_squares(n_out, y, batch->half_square + first);
    if (!batch->x_bar)
      continue;
    go_backward(&b, activation);
    give_rows(n_in, b.x, batch->x_bar + first * n_in);
  }
  return first;
}

size_t FQ_VARIANT(fq_abreast)(const fq_layers *layers, const fq_batch *batch, double *work) {
  if (fq_is_usual(layers))
    return run_with(layers, batch, work, FQ_USUAL_WIDTH, FQ_TANH);
  return run_with(layers, batch, work, (layers->shape.width + UNITS - 1) / UNITS * UNITS,
                  layers->shape.activation);
}
