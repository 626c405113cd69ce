/* A Gaussian process with a constant mean and the kernel s^2 (exp(-|x - x'|^2 / 2 l^2) + nugget),
 * all fitted by marginal likelihood. */
#ifndef FQ_ANALYSIS_DISCOVERY_PROCESS_H
#define FQ_ANALYSIS_DISCOVERY_PROCESS_H

#include "analysis/discovery/terms.h"

typedef struct fq_process {
  size_t count, dim;
  const double *places; /* [count][dim], within the unit cube */
  double mean, length;
  double *weights;
  double error; /* the mean squared leave-one-out error, over the values' variance */
} fq_process;

/* The caller sets the first three members. */
fdnnuq_status fq_process_fit(fq_process *process, const double *values, fq_arena *arena);

/* The mean at a place, or its derivative of these orders along the first axes. */
double fq_process_mean(const fq_process *process, const double *place,
                       const size_t orders[FQ_MOST_AXES]);

static inline double fq_squared_distance(size_t dim, const double *a, const double *b) {
  double sum = 0;
  for (size_t k = 0; k < dim; k++)
    sum += (a[k] - b[k]) * (a[k] - b[k]);
  return sum;
}

#endif
