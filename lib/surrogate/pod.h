/* Proper orthogonal decomposition, as the rest of the library uses it. */
#ifndef FQ_SURROGATE_POD_H
#define FQ_SURROGATE_POD_H

#include "base/arena.h"

/* The leading right singular vectors of `rows` snapshots of `columns` values, as they are, without
 * centring. It keeps at most `most`, and the fewest for which the root-mean-square length of what
 * is left out is at most `tolerance`. *basis is [*rank][columns], in `arena`; the rank may be 0. */
fdnnuq_status fq_pod_basis(size_t rows, size_t columns, const double *snapshots, size_t most,
                           double tolerance, fq_arena *arena, double **basis, size_t *rank);

#endif
