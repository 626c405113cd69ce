/* What a network handle holds. */
#ifndef FQ_SURROGATE_NETWORK_STATE_H
#define FQ_SURROGATE_NETWORK_STATE_H

#include "io/file.h"
#include "surrogate/layers.h"

/* The layers act on x - centre. */
struct fdnnuq_network {
  fq_handle handle;
  fq_layers layers;
  double *centre;  /* [n_in] */
  double *weights; /* the flat vector; follow a change by fq_layers_set */
  double error;    /* held out, or NaN */
};

extern const fq_class fq_network_class;

/* A network whose weights and centre are zero. */
fdnnuq_status fq_network_blank(fdnnuq_network **out, const fq_network_shape *shape, size_t n_in,
                               size_t n_out, fq_last_layer last);

/* The last layer's weights, [n_out][features]. */
static inline double *fq_network_last(const fdnnuq_network *network) {
  return network->weights + network->layers.n_hidden_weights;
}

/* Puts a network in the current group of a file, and gets it back. */
void fq_network_put(fq_file *file, const fdnnuq_network *network);
fdnnuq_status fq_network_get(fq_file *file, fdnnuq_network **out);

/* fq_file_get for a vector or a matrix, which marks the file as damaged unless all is finite. */
double *fq_file_get_finite(fq_file *file, const char *name, size_t rank, size_t *shape);

/* The work that a call on `count` points needs. */
static inline size_t fq_network_work_for(const fdnnuq_network *network, size_t count) {
  return fq_min(count, FQ_BLOCK) * (fq_pass_doubles(&network->layers, 1) + network->layers.n_in);
}

/* fq_network_pullback, which also adds to the `sums` of layers.h. Either result may be NULL. */
void fq_network_backward(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *sums, double *work);

#endif
