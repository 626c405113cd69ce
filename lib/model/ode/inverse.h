/* The inverse of a small Newton matrix, which is applied many times for each time it is formed. */
#ifndef FQ_MODEL_ODE_INVERSE_H
#define FQ_MODEL_ODE_INVERSE_H

#include "base/arena.h"

typedef struct fq_inverse {
  size_t n;
  double *columns; /* [n][n]: the matrix, which inversion destroys */
  double *rows;    /* [n][n]: its inverse */
  int *pivots;
} fq_inverse;

fq_inverse fq_inverse_create(fq_arena *arena, size_t n);

/* Returns whether the determinant is positive. That of I - h J falls from 1 as h grows from 0, and
 * past its zero an implicit step has only false roots. */
bool fq_inverse_update(fq_inverse *self);

#endif
