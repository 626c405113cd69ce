#include "model/ode/inverse.h"

#include "numerics/linalg.h"

fq_inverse fq_inverse_create(fq_arena *arena, size_t n) {
  return (fq_inverse){n, fq_matrix(arena, n, n), fq_matrix(arena, n, n), FQ_NEW(arena, int, n)};
}

bool fq_inverse_update(fq_inverse *self) {
  return fq_lu_invert(self->n, self->columns, self->pivots, self->rows);
}
