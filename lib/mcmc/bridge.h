/* Bridge sampling: the ratio of two normalising constants. */
#ifndef FQ_MCMC_BRIDGE_H
#define FQ_MCMC_BRIDGE_H

#include <stddef.h>

/* log(p / q), for unnormalised densities p and q, at draws from one of them. It may be -inf. */
typedef struct fq_log_ratios {
  size_t count;
  const double *values;
  double effective; /* the independent draws that these are worth */
} fq_log_ratios;

/* Meng and Wong's estimate of log(Z_p / Z_q), with its standard error unless `error` is NULL. */
double fq_bridge(const fq_log_ratios *from_p, const fq_log_ratios *from_q, double *error);

#endif
