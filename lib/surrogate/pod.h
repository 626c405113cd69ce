/* Proper orthogonal decomposition, as the rest of the library uses it. */
#ifndef FQ_SURROGATE_POD_H
#define FQ_SURROGATE_POD_H

#include "base/arena.h"

/* The leading right singular vectors of `rows` snapshots of `columns` values, as they are, without
 * centring. It keeps at most `most`, and the fewest for which the root-mean-square length of what
 * is left out is at most `tolerance`. *basis is [*rank][columns], in `arena`; the rank may be 0. */
fdnnuq_status fq_pod_basis(size_t rows, size_t columns, const double *snapshots, size_t most,
                           double tolerance, fq_arena *arena, double **basis, size_t *rank);

/* What to keep. The tolerance is the larger of `absolute`, and `relative` times the snapshots' own
 * root-mean-square length, after any centring. */
typedef struct fq_pod_goal {
  size_t rows, columns; /* no more than `rows` snapshots will come */
  size_t most;
  double absolute, relative;
  bool centred;
} fq_pod_goal;

/* Snapshot i is about mean + coordinates[i] basis. */
typedef struct fq_pod {
  size_t rows, columns, rank;
  double *mean, *basis; /* [columns], [rank][columns] */
  double *values;       /* singular, [rank] */
  double *coordinates;  /* [rows][rank] */
  double spread, left;  /* root-mean-square lengths of snapshot - mean, and of what is left out */
} fq_pod;

/* From all the snapshots at once. The result lives in `arena`. */
fdnnuq_status fq_pod_fit(const fq_pod_goal *goal, const double *snapshots, fq_arena *arena,
                         fq_pod *pod);

/* From snapshots that come block by block and are not kept, in memory for about 1.25 most + 24 of
 * them. The stream lives in `scratch`, and the result in `arena`. */
typedef struct fq_pod_stream fq_pod_stream;
fdnnuq_status fq_pod_start(fq_pod_stream **out, const fq_pod_goal *goal, fq_arena *scratch,
                           fq_arena *arena);
fdnnuq_status fq_pod_add(fq_pod_stream *stream, size_t rows, const double *snapshots);
fdnnuq_status fq_pod_finish(fq_pod_stream *stream, fq_pod *pod);

#endif
