/* A = L D L' for sparse positive definite matrices that share one pattern. The unknowns are
 * eliminated in their own order, and the closer that is to a band, the faster. */
#ifndef FQ_MODEL_PDE_SPARSE_H
#define FQ_MODEL_PDE_SPARSE_H

#include "base/arena.h"

/* The pattern of L, which threads may share. Each column starts with its diagonal entry. */
typedef struct fq_sparse_pattern {
  size_t n, entries;
  size_t *column_start; /* n + 1 places in `rows` */
  size_t *run_end;      /* for each column, the place where its rows stop being consecutive */
  uint32_t *rows;
} fq_sparse_pattern;

/* For a matrix that couples all `width` unknowns of each of `count` elements. */
fdnnuq_status fq_sparse_analyse(fq_sparse_pattern *pattern, fq_arena *arena, size_t n, size_t count,
                                size_t width, const uint32_t *elements);

/* The place of entry (i, j), which is that of (j, i). It must be in the pattern. */
size_t fq_sparse_place(const fq_sparse_pattern *pattern, size_t i, size_t j);

/* Overwrites A's values, by place, with those of L D, and the diagonal with 1 / D. False if a pivot
 * is not positive and finite. */
bool fq_sparse_factor(const fq_sparse_pattern *pattern, double *values);

/* Solves A x = b in place. */
void fq_sparse_solve(const fq_sparse_pattern *pattern, const double *factor, double *b);

#endif
