/* Compiled once for each instruction set. */
#include "numerics/simd/vector.h"

FQ_INLINE void tile(const fq_product *p, size_t row, size_t column, size_t rows, size_t vectors) {
  fq_lanes sum[FQ_TILE][FQ_TILE];
  if (p->start) {
    const double *start = p->start + row * p->start_row + column;
    FQ_EACH_IN_TILE(rows, vectors) sum[i][j] = fq_load(start + i * p->start_row + j * FQ_LANES);
  } else {
    FQ_EACH_IN_TILE(rows, vectors) sum[i][j] = fq_splat(0);
  }
  fq_tile_add(rows, vectors, sum, p->inner, p->a + row * p->a_row, p->a_row, p->a_inner,
              p->b + column, p->b_row);
  double *c = p->c + row * p->c_row + column;
  FQ_EACH_IN_TILE(rows, vectors) fq_store(c + i * p->c_row + j * FQ_LANES, sum[i][j]);
}

/* Twelve sums and their operands fill sixteen registers. Four rows go as two and two, because a
 * row alone waits on its own sums. */
FQ_INLINE void strip(const fq_product *p, size_t column, size_t vectors) {
  size_t tall = vectors > 2 ? 3 : 4;
  size_t row = 0;
  for (; row + tall <= p->rows && (tall == 4 || row + 4 != p->rows); row += tall)
    tile(p, row, column, tall, vectors);
  for (; row + 2 <= p->rows; row += 2)
    tile(p, row, column, 2, vectors);
  if (row < p->rows)
    tile(p, row, column, 1, vectors);
}

static void product(const fq_product *p) {
  for (size_t column = 0; column < p->columns; column += (size_t)FQ_TILE * FQ_LANES)
    switch ((p->columns - column - 1) / FQ_LANES) {
    case 0:
      strip(p, column, 1);
      break;
    case 1:
      strip(p, column, 2);
      break;
    case 2:
      strip(p, column, 3);
      break;
    default:
      strip(p, column, 4);
    }
}

FQ_INLINE void dots_tile(const fq_dots *d, size_t row, size_t column, size_t rows, size_t columns) {
  fq_lanes sum[FQ_TILE][FQ_TILE];
  const double *a = d->a + row * d->a_row;
  const double *b = d->b + column * d->b_row;
  FQ_EACH_IN_TILE(rows, columns) sum[i][j] = fq_splat(0);
  for (size_t k = 0; k < d->length; k += FQ_LANES) {
    fq_lanes factor[FQ_TILE];
    FQ_UNROLL for (size_t i = 0; i < rows; i++) factor[i] = fq_held(fq_load(a + i * d->a_row + k));
    FQ_UNROLL for (size_t j = 0; j < columns; j++) {
      fq_lanes entry = fq_held(fq_load(b + j * d->b_row + k));
      FQ_UNROLL for (size_t i = 0; i < rows; i++) sum[i][j] = fq_fma(factor[i], entry, sum[i][j]);
    }
  }
  FQ_EACH_IN_TILE(rows, columns) d->c[(row + i) * d->c_row + column + j] += fq_lane_sum(sum[i][j]);
}

FQ_INLINE void dots_band(const fq_dots *d, size_t row, size_t rows) {
  size_t column = 0;
  for (; column + 4 <= d->columns; column += 4)
    dots_tile(d, row, column, rows, 4);
  for (; column + 2 <= d->columns; column += 2)
    dots_tile(d, row, column, rows, 2);
  if (column < d->columns)
    dots_tile(d, row, column, rows, 1);
}

static void dots(const fq_dots *d) {
  size_t row = 0;
  for (; row + 3 <= d->rows; row += 3)
    dots_band(d, row, 3);
  for (; row < d->rows; row++)
    dots_band(d, row, 1);
}

static double centre(size_t n, const double *from, const double *origin, double scale, double *to,
                     double *sum) {
  enum { TOGETHER = FQ_MOST_LANES / FQ_LANES };
  fq_lanes squares[TOGETHER] = {{0}};
  double tail[FQ_MOST_LANES];
  for (size_t at = 0; at < n; at += FQ_MOST_LANES) {
    const double *source = from + at;
    if (at + FQ_MOST_LANES > n) {
      for (size_t i = 0; i < FQ_MOST_LANES; i++)
        tail[i] = at + i < n ? source[i] : origin[at + i];
      source = tail;
    }
    FQ_UNROLL for (size_t i = 0; i < TOGETHER; i++) {
      size_t j = at + i * FQ_LANES;
      fq_lanes value = (fq_load(source + i * FQ_LANES) - fq_load(origin + j)) * scale;
      fq_store(to + j, value);
      squares[i] = fq_fma(value, value, squares[i]);
      if (sum)
        fq_store(sum + j, fq_load(sum + j) + value);
    }
  }
  for (size_t i = 1; i < TOGETHER; i++)
    squares[0] += squares[i];
  return fq_lane_sum(squares[0]);
}

/* An entry left of the diagonal block stands for its mirror image too. */
static void rank_two(const fq_rank_two *update, size_t first, size_t last, double *restrict y) {
  const fq_rank_two h = *update;
  for (size_t row = first; row < last; row += 2) {
    size_t length = fq_padded(row + 1);
    double *restrict entries = h.matrix + fq_triangle_row(row);
    fq_lanes sum[2] = {{0}, {0}};
    for (size_t j = 0; j < length; j += FQ_LANES) {
      fq_lanes mirrored = fq_load(y + j);
      FQ_UNROLL for (size_t i = 0; i < 2; i++) {
        fq_lanes entry = fq_load(entries + i * length + j) * h.scale;
        entry = fq_fma(fq_splat(h.p[row + i]), fq_load(h.s + j), entry);
        entry = fq_fma(fq_splat(h.q[row + i]), fq_load(h.u + j), entry);
        fq_store(entries + i * length + j, entry);
        sum[i] = fq_fma(entry, fq_load(h.x + j), sum[i]);
        mirrored = fq_fma(entry, fq_splat(h.x[row + i]), mirrored);
      }
      if (j + FQ_MOST_LANES < length)
        fq_store(y + j, mirrored);
    }
    y[row] += fq_lane_sum(sum[0]);
    y[row + 1] += fq_lane_sum(sum[1]);
  }
}

const fq_dense_kernels FQ_VARIANT(fq_dense) = {product, dots, centre, rank_two};
