/* A network's misfit to each row of data, as a minibatch target. */
#ifndef FQ_ANALYSIS_BAYESIAN_NETWORK_TERMS_H
#define FQ_ANALYSIS_BAYESIAN_NETWORK_TERMS_H

#include "mcmc/stochastic/stochastic.h"
#include "surrogate/layers.h"

/* Standardised data. The parameters are the weights. */
typedef struct fq_network_data {
  const fq_layers *layers; /* for the shape and the sizes */
  size_t rows;
  const double *x;      /* [rows][n_in] */
  const double *y;      /* [rows][n_out], or NULL for classes */
  const size_t *labels; /* [rows], or NULL for regression */
  double *variances;    /* [chains][n_out]: of a regression's noise */
  bool learns_noise;    /* then each chain's warm-up moves its own */
} fq_network_data;

/* Each weight's prior sd is prior_sd over the root of its layer's inputs, and a bias's is prior_sd.
 * `data` must outlive the target. */
fdnnuq_status fq_network_target(fq_minibatch_target *target, const fq_network_data *data,
                                double prior_sd, fq_arena *arena);

/* Turns logits into probabilities, and returns the log of the sum of their exponentials. */
double fq_softmax(size_t count, double *values);

#endif
