/* Matern correlations, as functions of the squared distance in correlation lengths. */
#ifndef FQ_BAYES_CORRELATION_H
#define FQ_BAYES_CORRELATION_H

#include "base/arena.h"

typedef struct fq_correlation {
  double smoothness;    /* infinite for the squared exponential */
  const double *values; /* NULL for a closed form */
} fq_correlation;

fdnnuq_status fq_correlation_create(fq_correlation *self, fq_arena *arena, double smoothness);

/* Replaces squared distances by correlations. */
void fq_correlate(const fq_correlation *self, size_t count, double *squares);

#endif
