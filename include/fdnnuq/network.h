/* Fractional networks: residual networks whose depth is time in a Caputo equation. */
#ifndef FDNNUQ_NETWORK_H
#define FDNNUQ_NETWORK_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any threads may use it at once, except while one sets its weights. */
typedef struct fdnnuq_network fdnnuq_network;

/* A network with random weights, and a centre of zero. Options: depth, width, gamma, layer_step,
 * activation, smoothing, last_layer and seed. */
FDNNUQ_API fdnnuq_status fdnnuq_network_create(fdnnuq_network **out, size_t n_in, size_t n_out,
                                               const char *options);

/* Trains a network on x [count][n_in] and y [count][n_out]. It takes the options above, and
 * training, iterations, directions, weight_decay and workers. Fails on a value that is not finite.
 */
FDNNUQ_API fdnnuq_status fdnnuq_network_fit(fdnnuq_network **out, size_t count, size_t n_in,
                                            size_t n_out, const double *x, const double *y,
                                            const char *options);

/* The same from the weights of `start`, which must have the options' shape, and with reports to
 * `progress`. Either may be NULL. Cancelling gives FDNNUQ_ERROR_STOPPED. */
FDNNUQ_API fdnnuq_status fdnnuq_network_fit_from(fdnnuq_network **out, size_t count, size_t n_in,
                                                 size_t n_out, const double *x, const double *y,
                                                 const char *options, const fdnnuq_network *start,
                                                 fdnnuq_progress_fn progress, void *user);

/* The numbers of inputs, outputs and weights. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_network_sizes(const fdnnuq_network *network, size_t *n_in,
                                              size_t *n_out, size_t *n_weights);

/* The root-mean-square length of the error on rows that training held out. NaN if the network was
 * not trained, or its weights have been set since. */
FDNNUQ_API fdnnuq_status fdnnuq_network_error(const fdnnuq_network *network, double *error);

/* Maps x [count][n_in] to y [count][n_out]. A point has the same bits in a batch of any size.
 * Fails on an x that is not finite. */
FDNNUQ_API fdnnuq_status fdnnuq_network_eval(const fdnnuq_network *network, size_t count,
                                             const double *x, double *y);

/* The gradients of the sum of v [count][n_out] times the outputs at x: by_input is [count][n_in],
 * and by_weight is [n_weights], summed over the points. Either may be NULL. Fails likewise. */
FDNNUQ_API fdnnuq_status fdnnuq_network_adjoint(const fdnnuq_network *network, size_t count,
                                                const double *x, const double *v, double *by_input,
                                                double *by_weight);

/* Lends the weights, and the centre [n_in] that is taken from x before the first layer. Either
 * pointer may be NULL. The weights are row-major matrices, end to end: [width][n_in + 1], then
 * depth - 2 of [width][width + 1], each with its biases in the last column, and then n_out rows on
 * the last hidden layer, followed by a bias and by x - centre as last_layer says. */
FDNNUQ_API fdnnuq_status fdnnuq_network_weights(const fdnnuq_network *network,
                                                const double **weights, const double **centre);

/* Copies in `count` weights, which must be all of them, and the centre unless it is NULL. On
 * failure nothing changes. */
FDNNUQ_API fdnnuq_status fdnnuq_network_set_weights(fdnnuq_network *network, size_t count,
                                                    const double *weights, const double *centre);

/* Saves to a netCDF file, which replaces `path` only if all of it is written. It refuses to replace
 * a journal, or another kind of saved object. */
FDNNUQ_API fdnnuq_status fdnnuq_network_write(const fdnnuq_network *network, const char *path);

/* Loads the same bits. A truncated, damaged or foreign file gives FDNNUQ_ERROR_FORMAT. */
FDNNUQ_API fdnnuq_status fdnnuq_network_read(fdnnuq_network **out, const char *path);

#ifdef __cplusplus
}
#endif
#endif
