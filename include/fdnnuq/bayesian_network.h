/* Bayesian fractional networks: regression and classification with error bars. */
#ifndef FDNNUQ_BAYESIAN_NETWORK_H
#define FDNNUQ_BAYESIAN_NETWORK_H

#include <fdnnuq/model.h>
#include <fdnnuq/network.h>
#include <fdnnuq/posterior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Draws of a network's weights, from stochastic-gradient MCMC. It does not change, so any threads
 * may use it at once. The calls that take points fail on one that is not finite. */
typedef struct fdnnuq_bayesian_network fdnnuq_bayesian_network;

/* Fits y [count][n_out] to x [count][n_in], with Gaussian noise whose sds are noise_sd [n_out], or
 * are learnt if that is NULL. `progress` may be NULL, and cancelling gives FDNNUQ_ERROR_STOPPED. If
 * the steps were far too large it gives FDNNUQ_UNRELIABLE, with the network, or else
 * FDNNUQ_ERROR_NUMERICAL. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_regress(fdnnuq_bayesian_network **out,
                                                         size_t count, size_t n_in, size_t n_out,
                                                         const double *x, const double *y,
                                                         const double *noise_sd,
                                                         const char *options,
                                                         fdnnuq_progress_fn progress, void *user);

/* The same for labels [count], each below n_classes. The outputs are the classes' probabilities. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_classify(fdnnuq_bayesian_network **out,
                                                          size_t count, size_t n_in,
                                                          size_t n_classes, const double *x,
                                                          const size_t *labels, const char *options,
                                                          fdnnuq_progress_fn progress, void *user);

/* The numbers of inputs, of outputs or classes, and of draws in all chains. Any may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_sizes(const fdnnuq_bayesian_network *network,
                                                       size_t *n_in, size_t *n_out,
                                                       size_t *n_draws);

/* At x [count][n_in], the outputs' means and sds over the draws, and the sds of new observations,
 * which include the noise. Each is [count][n_out], or NULL. For a class, the observation is 1 if a
 * point is in it and otherwise 0. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_predict(const fdnnuq_bayesian_network *network,
                                                         size_t count, const double *x,
                                                         double *mean, double *sd,
                                                         double *total_sd);

/* The draws of the outputs at x [count][n_in], as a posterior whose parameter i n_out + k is output
 * k at point i. It is marked FDNNUQ_VERDICT_APPROXIMATE, and its verdict says whether the chains
 * agree on these outputs. FDNNUQ_OK says only that it was made. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_posterior(fdnnuq_posterior **out,
                                                           const fdnnuq_bayesian_network *network,
                                                           size_t count, const double *x);

/* Lends the noise's root-mean-square sd for each output. FDNNUQ_ERROR_UNAVAILABLE for classes. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_noise(const fdnnuq_bayesian_network *network,
                                                       const double **noise_sd);

/* A figure about the run, by name. The error for an unknown name lists those that there are. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_stat(const fdnnuq_bayesian_network *network,
                                                      const char *key, double *value);

/* A copy of one draw, as a plain network in the user's units. For classes it gives logits. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_draw(fdnnuq_network **out,
                                                      const fdnnuq_bayesian_network *network,
                                                      size_t index);

/* A thread-safe model, with an adjoint, whose outputs are the means. The option error_bars appends
 * n_out sds, for a likelihood to use. The model keeps the network alive. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_model(fdnnuq_model **out,
                                                       fdnnuq_bayesian_network *network,
                                                       const char *options);

/* Saves to a netCDF file, which replaces `path` only if all of it is written. It refuses to replace
 * a journal, or another kind of saved object. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_write(const fdnnuq_bayesian_network *network,
                                                       const char *path);

/* Loads the same bits. A truncated, damaged or foreign file gives FDNNUQ_ERROR_FORMAT. */
FDNNUQ_API fdnnuq_status fdnnuq_bayesian_network_read(fdnnuq_bayesian_network **out,
                                                      const char *path);

#ifdef __cplusplus
}
#endif
#endif
