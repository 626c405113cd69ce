/* A Gaussian as a frame of coordinates: the maps between w and z, for many points at once. A
 * point's bits do not depend on the others. */
#include "mcmc/gaussian.h"

#include "base/inline.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"

/* Up to FEW_DIM the loops are written out. Beyond it, points go through the product kernel in
 * tiles of ROWS by BLOCK. */
enum { FEW_DIM = 4, ROWS = 18, BLOCK = 64 };

/* What S^power adds along each of `count` directions, for power 1, -1 or -2. */
static inline void find_gains(const double *scales, size_t count, int power, double *gains) {
  for (size_t k = 0; k < count; k++)
    gains[k] = (power == 1 ? scales[k] : 1 / (power == -1 ? scales[k] : scales[k] * scales[k])) - 1;
}

/* to = after + S^power (from - before), where either shift may be NULL. */
typedef struct {
  const fq_gaussian *gaussian;
  int power;
  const double *before, *after;
} affine_map;

FQ_INLINE void map_few(size_t dim, affine_map m, size_t count, const double *from, double *to) {
  size_t rank = m.gaussian->rank;
  const double *directions = m.gaussian->directions;
  double gains[FEW_DIM];
  find_gains(m.gaussian->scales, rank, m.power, gains);
  for (size_t row = 0; row < count; row++, from += dim, to += dim) {
    double v[FEW_DIM];
    double sum[FEW_DIM];
    for (size_t i = 0; i < dim; i++)
      sum[i] = v[i] = m.before ? from[i] - m.before[i] : from[i];
    for (size_t k = 0; k < dim && k < rank; k++) {
      double along = gains[k] * fq_dot(dim, directions + k * dim, v);
      for (size_t i = 0; i < dim; i++)
        sum[i] += along * directions[k * dim + i];
    }
    for (size_t i = 0; i < dim; i++)
      to[i] = m.after ? sum[i] + m.after[i] : sum[i];
  }
}

/* The directions are orthogonal, so a block of them can be dealt with in place, without upsetting
 * the next. */
static void scale_tile(const fq_gaussian *g, int power, size_t rows, double *v) {
  const fq_dense_kernels *dense = fq_dense();
  size_t dim = g->dim;
  double gains[BLOCK];
  double along[ROWS * BLOCK];
  double ends[ROWS * FQ_MOST_LANES];
  size_t whole = dim - dim % FQ_MOST_LANES;
  for (size_t first = 0; first < g->rank; first += BLOCK) {
    size_t count = fq_min(BLOCK, g->rank - first);
    find_gains(g->scales + first, count, power, gains);
    dense->product(&(fq_product){rows, count, dim, v, dim, 1, g->columns + first, g->column_row,
                                 .c = along, BLOCK});
    for (size_t row = 0; row < rows; row++)
      for (size_t k = 0; k < count; k++)
        along[row * BLOCK + k] *= gains[k];
    const double *directions = g->directions + first * dim;
    dense->product(
        &(fq_product){rows, whole, count, along, BLOCK, 1, directions, dim, v, dim, v, dim});
    /* The points' rows are not padded, so their last entries go by way of rows that are. */
    dense->product(&(fq_product){rows, dim - whole, count, along, BLOCK, 1, directions + whole, dim,
                                 .c = ends, FQ_MOST_LANES});
    for (size_t i = whole; i < dim; i++)
      for (size_t row = 0; row < rows; row++)
        v[row * dim + i] += ends[row * FQ_MOST_LANES + i - whole];
  }
}

FQ_INLINE void map(size_t dim, affine_map m, size_t count, const double *from, double *to) {
  if (dim <= FEW_DIM) {
    map_few(dim, m, count, from, to);
    return;
  }
  for (size_t first = 0; first < count; first += ROWS) {
    size_t rows = fq_min(ROWS, count - first);
    double *tile = to + first * dim;
    if (!m.before && from != to)
      fq_copy(rows * dim, from + first * dim, tile);
    for (size_t row = 0; m.before && row < rows; row++)
      fq_subtract(dim, from + (first + row) * dim, m.before, tile + row * dim);
    scale_tile(m.gaussian, m.power, rows, tile);
    for (size_t row = 0; m.after && row < rows; row++)
      for (size_t i = 0; i < dim; i++)
        tile[row * dim + i] += m.after[i];
  }
}

void fq_gaussian_stretch(const fq_gaussian *gaussian, size_t count, const double *v, double *s_v) {
  FQ_SIZED(map, gaussian->dim, (affine_map){gaussian, 1}, count, v, s_v);
}

void fq_gaussian_colour(const fq_gaussian *gaussian, size_t count, const double *w, double *z) {
  FQ_SIZED(map, gaussian->dim, (affine_map){gaussian, 1, NULL, gaussian->mean}, count, w, z);
}

void fq_gaussian_whiten(const fq_gaussian *gaussian, size_t count, const double *z, double *w) {
  FQ_SIZED(map, gaussian->dim, (affine_map){gaussian, -1, gaussian->mean}, count, z, w);
}

FQ_INLINE void measure_few(size_t dim, const fq_gaussian *g, size_t count, const double *z,
                           double *distances) {
  size_t rank = g->rank;
  double gains[FEW_DIM];
  find_gains(g->scales, rank, -2, gains);
  for (size_t row = 0; row < count; row++, z += dim) {
    double v[FEW_DIM];
    fq_subtract(dim, z, g->mean, v);
    double sum = fq_dot(dim, v, v);
    for (size_t k = 0; k < dim && k < rank; k++) {
      double along = fq_dot(dim, g->directions + k * dim, v);
      sum += gains[k] * along * along;
    }
    distances[row] = sum;
  }
}

static void measure_tile(const fq_gaussian *g, size_t rows, const double *z, double *distances) {
  size_t dim = g->dim;
  double gains[BLOCK];
  double along[ROWS * BLOCK];
  double v[ROWS * BLOCK];
  fq_fill(rows, 0, distances);
  for (size_t first = 0; first == 0 || first < g->rank; first += BLOCK) {
    size_t count = fq_min(BLOCK, g->rank - first);
    for (size_t at = 0; at < dim; at += BLOCK) {
      size_t length = fq_min(BLOCK, dim - at);
      for (size_t row = 0; row < rows; row++)
        fq_subtract(length, z + row * dim + at, g->mean + at, v + row * BLOCK);
      for (size_t row = 0; first == 0 && row < rows; row++)
        distances[row] += fq_dot(length, v + row * BLOCK, v + row * BLOCK);
      if (count)
        fq_dense()->product(&(fq_product){rows, count, length, v, BLOCK, 1,
                                          g->columns + at * g->column_row + first, g->column_row,
                                          at ? along : NULL, BLOCK, along, BLOCK});
    }
    if (count)
      find_gains(g->scales + first, count, -2, gains);
    for (size_t k = 0; k < count; k++)
      for (size_t row = 0; row < rows; row++)
        distances[row] += gains[k] * along[row * BLOCK + k] * along[row * BLOCK + k];
  }
}

FQ_INLINE void measure(size_t dim, const fq_gaussian *g, size_t count, const double *z,
                       double *distances) {
  if (dim <= FEW_DIM)
    measure_few(dim, g, count, z, distances);
  else
    for (size_t first = 0; first < count; first += ROWS)
      measure_tile(g, fq_min(ROWS, count - first), z + first * dim, distances + first);
}

void fq_gaussian_distances(const fq_gaussian *gaussian, size_t count, const double *z,
                           double *distances) {
  FQ_SIZED(measure, gaussian->dim, gaussian, count, z, distances);
}
