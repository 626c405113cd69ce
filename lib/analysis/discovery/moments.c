/* The inner products of a regression's columns. */
#include "analysis/discovery/sparse.h"

#include "numerics/linalg.h"
#include <math.h>

enum { BLOCK_ROWS = 256 };

static fdnnuq_status find_factors(const char *what, size_t rows, size_t columns,
                                  const double *values, double *factors) {
  FQ_TRY(fq_require_finite(what, rows * columns, values));
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++) {
      double size = fabs(values[i * columns + j]);
      factors[j] = size > factors[j] ? size : factors[j];
    }
  for (size_t j = 0; j < columns; j++)
    factors[j] = factors[j] > 1e-300 ? ldexp(1, -ilogb(factors[j])) : 0;
  return FDNNUQ_OK;
}

fdnnuq_status fq_moments_create(fq_moments *self, const fq_regression *data, fq_arena *arena) {
  size_t width = data->terms + data->responses;
  *self = (fq_moments){.data = data,
                       .width = width,
                       .cosines = fq_matrix(arena, width, width),
                       .lengths = fq_vector(arena, width),
                       .spreads = fq_vector(arena, data->responses),
                       .factors = fq_vector(arena, width),
                       .gathered = fq_matrix(arena, fq_min(data->rows, BLOCK_ROWS), width)};
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(find_factors("design", data->rows, data->terms, data->design, self->factors));
  return find_factors("y", data->rows, data->responses, data->y, self->factors + data->terms);
}

/* The spreads hold the responses' sums meanwhile. */
static void gather(fq_moments *self, size_t row, double *restrict to) {
  const fq_regression *data = self->data;
  for (size_t j = 0; j < data->terms; j++)
    to[j] = data->design[row * data->terms + j] * self->factors[j];
  for (size_t k = 0, j = data->terms; k < data->responses; k++, j++) {
    to[j] = data->y[row * data->responses + k] * self->factors[j];
    self->spreads[k] += to[j];
  }
}

static void normalise(fq_moments *self, size_t count) {
  size_t width = self->width;
  double *inverse = self->gathered;
  for (size_t j = 0; j < width; j++) {
    double length = sqrt(self->cosines[j * width + j]);
    inverse[j] = length > 0 ? 1 / length : 0;
    self->lengths[j] = length > 0 ? length / self->factors[j] : 0;
  }
  for (size_t i = 0; i < width; i++)
    for (size_t j = 0; j < width; j++)
      self->cosines[i * width + j] *= inverse[i] * inverse[j];
  for (size_t k = 0; k < self->data->responses; k++) {
    double sum = self->spreads[k] * inverse[self->data->terms + k];
    self->spreads[k] = 1 - sum * sum / count;
  }
}

void fq_moments_measure(fq_moments *self, size_t count, const size_t *rows) {
  size_t width = self->width;
  fq_fill(self->data->responses, 0, self->spreads);
  for (size_t first = 0; first < count; first += BLOCK_ROWS) {
    size_t block = fq_min(BLOCK_ROWS, count - first);
    for (size_t i = 0; i < block; i++)
      gather(self, rows ? rows[first + i] : first + i, self->gathered + i * width);
    fq_gemm("TN", width, width, block, 1, self->gathered, self->gathered, first > 0, self->cosines);
  }
  self->rows = fmax(count / self->data->redundancy, 2);
  normalise(self, count);
}
