/* Sorting draws in linear time. */
#ifndef FQ_MCMC_DIAGNOSTICS_SORT_H
#define FQ_MCMC_DIAGNOSTICS_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Fills `order` and `sorted`, so that sorted[i] = values[order[i]] ascends. No value is NaN, count
 * is under 2^32, and `work` holds 2 count. */
void fq_sort(size_t count, const double *values, uint32_t *order, double *sorted, uint64_t *work);

#endif
