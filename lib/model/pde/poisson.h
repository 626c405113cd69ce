/* A direct solver for (-Laplace + s(y)) u = f on n x n interior nodes of the unit square, by
 * five-point differences with u = 0 on the boundary. Fields are [y][x]. */
#ifndef FQ_MODEL_PDE_POISSON_H
#define FQ_MODEL_PDE_POISSON_H

#include "base/arena.h"

/* The sine modes in x that are even about the middle, or those that are odd. */
typedef struct fq_poisson_half {
  size_t modes;
  double *sines;       /* [node][mode], for the nodes up to the middle */
  double *eigenvalues; /* of the second difference, times h^2 */
  double *pivots;      /* [y][mode]: reciprocal pivots of each mode's tridiagonal matrix */
  double *folded;      /* [y][node] */
} fq_poisson_half;

/* One thread at a time. */
typedef struct fq_poisson {
  size_t n;
  fq_poisson_half halves[2];
  double *spectrum;
} fq_poisson;

fdnnuq_status fq_poisson_init(fq_poisson *poisson, fq_arena *arena, size_t n);

/* Sets s, which has a value that is not negative for each y. */
void fq_poisson_factor(fq_poisson *poisson, const double *shifts);

void fq_poisson_solve(fq_poisson *poisson, const double *f, double *u);

#endif
