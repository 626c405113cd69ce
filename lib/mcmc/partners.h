/* Antithetic partners. Some exchangeable draws are paired off, so that each pair lies as far as can
 * be on opposite sides of the mean, and one near it and one far. The pairing treats all draws
 * alike, so moving from one to its partner is reversible under their law. */
#ifndef FQ_MCMC_PARTNERS_H
#define FQ_MCMC_PARTNERS_H

#include "base/arena.h"

enum { FQ_MOST_PARTNERS = 8, FQ_MOST_PARTNERED_DIM = 32 };

/* The mean and the inverse sd of each coordinate. They need only be rough. */
typedef struct fq_pairing {
  size_t dim;
  double mean[FQ_MOST_PARTNERED_DIM], unit[FQ_MOST_PARTNERED_DIM];
} fq_pairing;

fq_pairing fq_pairing_from(size_t dim, size_t count, const double *points);

/* The partner of points[own], among an even number up to FQ_MOST_PARTNERS. Ties go by position, so
 * `own` must be random. */
size_t fq_partner(const fq_pairing *pairing, size_t count, const double *const *points, size_t own);

#endif
