/* What every posterior from stochastic-gradient MCMC says of its run. */
#ifndef FQ_ANALYSIS_BAYESIAN_NETWORK_SGMCMC_H
#define FQ_ANALYSIS_BAYESIAN_NETWORK_SGMCMC_H

#include "infer/posterior.h"
#include "mcmc/stochastic/stochastic.h"

/* Sets the FQ_STOCHASTIC_STATS stats, and marks the posterior as approximate. */
void fq_describe_stochastic_run(fdnnuq_posterior *posterior, const double *stats);

#endif
