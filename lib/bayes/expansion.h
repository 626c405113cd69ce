/* The leading eigenfunctions of a correlation on weighted points, in time linear in their number.
 */
#ifndef FQ_BAYES_EXPANSION_H
#define FQ_BAYES_EXPANSION_H

#include "bayes/correlation.h"

typedef struct fq_point_set {
  size_t count, dim;
  double *points;  /* [count][dim], in correlation lengths */
  double *weights; /* sum to 1 */
} fq_point_set;

typedef struct fq_expansion {
  size_t n_modes;
  double *modes;     /* [n_modes][count] */
  double *variances; /* the modes' weighted squared norms */
} fq_expansion;

/* Finds `n_modes` modes or, if that is 0, the fewest whose variances sum to `share`. */
fdnnuq_status fq_expand(fq_expansion *out, fq_arena *arena, const fq_point_set *set,
                        const fq_correlation *correlation, size_t n_modes, double share);

#endif
