#include "analysis/pinn/squares.h"

#include "numerics/linalg.h"

static size_t extent(const size_t *starts, size_t i) {
  return starts[i + 1] - starts[i];
}

void fq_squares_clear(const fq_squares *squares) {
  for (size_t i = 0; i < squares->n_blocks * squares->n_groups; i++)
    squares->parts[i].used = false;
}

void fq_squares_add(const fq_squares *squares, size_t block, size_t group, double factor,
                    const double *shares, const double *matrix) {
  size_t rows = extent(squares->rows, block);
  size_t columns = extent(squares->columns, group);
  const double *weights = squares->weights + squares->rows[block];
  fq_part *part = squares->parts + block * squares->n_groups + group;
  if (!part->matrix && columns)
    part->matrix = fq_matrix(squares->arena, rows, squares->widest[group]);
  if (!part->matrix)
    return;
  if (!part->used)
    fq_fill(rows * columns, 0, part->matrix);
  part->used = true;
  for (size_t k = 0; k < rows; k++)
    fq_axpy(columns, factor * weights[k] * (shares ? shares[k] : 1), matrix + k * columns,
            part->matrix + k * columns);
}

void fq_squares_pull(const fq_squares *squares, double *gradient) {
  fq_fill(squares->columns[squares->n_groups], 0, gradient);
  const fq_part *part = squares->parts;
  for (size_t block = 0; block < squares->n_blocks; block++)
    for (size_t group = 0; group < squares->n_groups; group++, part++)
      if (part->used)
        fq_gemv('T', extent(squares->rows, block), extent(squares->columns, group), 1, part->matrix,
                squares->residuals + squares->rows[block], 1, gradient + squares->columns[group]);
}

void fq_squares_gram(const fq_squares *squares, double *gram) {
  size_t n = squares->columns[squares->n_groups];
  fq_fill(n * n, 0, gram);
  for (size_t block = 0; block < squares->n_blocks; block++) {
    const fq_part *parts = squares->parts + block * squares->n_groups;
    int rows = (int)extent(squares->rows, block);
    for (size_t a = 0; a < squares->n_groups; a++) {
      if (!parts[a].used)
        continue;
      size_t tall = extent(squares->columns, a);
      double *strip = gram + squares->columns[a] * n;
      fq_add_gram('T', tall, (size_t)rows, parts[a].matrix, strip + squares->columns[a], n);
      for (size_t b = 0; b < a; b++) {
        if (parts[b].used)
          fq_gemm_within("TN", tall, extent(squares->columns, b), (size_t)rows, 1, parts[a].matrix,
                         tall, parts[b].matrix, 1, strip + squares->columns[b], n);
      }
    }
  }
}

double fq_squares_sum(const fq_squares *squares, size_t first, size_t last) {
  const double *from = squares->residuals + squares->rows[first];
  return fq_dot(squares->rows[last] - squares->rows[first], from, from);
}
