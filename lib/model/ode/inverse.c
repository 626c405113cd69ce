#include "model/ode/inverse.h"

#include <lapacke.h>

fq_inverse fq_inverse_create(fq_arena *arena, size_t n) {
  return (fq_inverse){n, fq_matrix(arena, n, n), fq_matrix(arena, n, n), FQ_NEW(arena, int, n)};
}

bool fq_inverse_update(fq_inverse *self) {
  size_t n = self->n;
  if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, self->columns, n, self->pivots))
    return false;
  bool positive = true;
  for (size_t i = 0; i < n; i++) {
    positive ^= (self->columns[i * n + i] < 0) ^ ((size_t)self->pivots[i] != i + 1);
    for (size_t j = 0; j < n; j++)
      self->rows[i * n + j] = i == j;
  }
  LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', n, n, self->columns, n, self->pivots, self->rows, n);
  return positive;
}
