/* A sum of squares whose Jacobian is made of dense parts: a block of rows by a group of unknowns.
 * A part exists only if something was added to it, so an equation costs what it touches. */
#ifndef FQ_ANALYSIS_PINN_SQUARES_H
#define FQ_ANALYSIS_PINN_SQUARES_H

#include "base/arena.h"

typedef struct fq_part {
  double *matrix; /* [the block's rows][the group's columns] */
  bool used;
} fq_part;

typedef struct fq_squares {
  fq_arena *arena;
  size_t n_blocks, n_groups;
  size_t *rows, *columns; /* where each block and group begins, and then the totals */
  size_t *widest;         /* [n_groups]: the most columns that each will have */
  fq_part *parts;         /* [n_blocks][n_groups] */
  double *weights;        /* of each row: they multiply the residuals and what is added */
  double *residuals;
} fq_squares;

/* Forgets the Jacobian. */
void fq_squares_clear(const fq_squares *squares);

/* Adds diag(factor shares weights) matrix to a part. `shares` may be NULL, for ones. If memory runs
 * out, the arena records it. */
void fq_squares_add(const fq_squares *squares, size_t block, size_t group, double factor,
                    const double *shares, const double *matrix);

/* gradient = J' residuals */
void fq_squares_pull(const fq_squares *squares, double *gradient);

/* Writes the lower triangle of J'J. */
void fq_squares_gram(const fq_squares *squares, double *gram);

/* The sum of the squared residuals of blocks `first` to `last` - 1. */
double fq_squares_sum(const fq_squares *squares, size_t first, size_t last);

#endif
