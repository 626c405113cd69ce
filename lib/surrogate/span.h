/* Orthonormal rows that may be very long. Every operation goes by panels of columns that stay in
 * cache, and in place. */
#ifndef FQ_SURROGATE_SPAN_H
#define FQ_SURROGATE_SPAN_H

#include "base/arena.h"

typedef struct fq_span {
  size_t columns, stride;
  size_t rank, capacity; /* rows past `rank` are candidates, or free */
  double *rows;
  fq_arena *arena;
} fq_span;

/* Chosen snapshots, read as (snapshot - origin) scale. `origin` is padded. */
typedef struct fq_snapshots {
  const double *values, *origin;
  double scale;
  size_t count;
  const size_t *index; /* rows of `values`, and of what is written for them; NULL for 0, 1, ... */
} fq_snapshots;

fq_span fq_span_empty(size_t columns, fq_arena *arena);
fdnnuq_status fq_span_reserve(fq_span *span, size_t capacity);

static inline double *fq_span_row(const fq_span *span, size_t row) {
  return span->rows + row * span->stride;
}

/* Writes each snapshot's coordinates on rows `first` to rank - 1, in its row of `coordinates`.
 * Unless NULL, `squares` takes its squared length and `sum`, which is padded, gains it. */
fdnnuq_status fq_span_project(const fq_span *span, const fq_snapshots *snapshots, size_t first,
                              double *coordinates, size_t row, double *squares, double *sum);

/* The first `count` candidates become weights' snapshots, where weights is [snapshots][row]. */
fdnnuq_status fq_span_combine(const fq_span *span, const fq_snapshots *snapshots, size_t count,
                              const double *weights, size_t row);

/* Subtracts coordinates [count][rank] times the rows from the first `count` candidates. It leaves
 * the coordinates negated. */
void fq_span_subtract(const fq_span *span, size_t count, double *coordinates);

/* Removes from the first `count` candidates what lies in the span. */
fdnnuq_status fq_span_deflate(const fq_span *span, size_t count);

/* Takes in the directions of `count` candidates, already near orthogonal to the rows, whose squared
 * singular values are above `least`. One call resolves twelve decades of those, and *resolved says
 * whether that was all. *dropped is the sum of the others. */
fdnnuq_status fq_span_extend(fq_span *span, size_t count, double least, bool *resolved,
                             double *dropped);

/* Replaces `count` rows from `first` by the `kept` rows of mixture [kept][count] times them. */
fdnnuq_status fq_span_mix(const fq_span *span, size_t first, size_t count, size_t kept,
                          const double *mixture);

#endif
