/* Training by variable projection: the last layer is solved for at every step, and a quasi-Newton
 * method moves the hidden layers alone. */
#ifndef FQ_SURROGATE_PROJECTION_H
#define FQ_SURROGATE_PROJECTION_H

#include "surrogate/layers.h"

/* A fit's rows, with those that are held out last. */
typedef struct fq_rows {
  size_t count, trained;
  size_t *order;    /* where each stands among the caller's */
  double *roots;    /* of the weights, whose mean is 1 */
  double *z;        /* [count][n_affine], or NULL for a plain network */
  double *hidden_z; /* [count][n_hidden] */
  double *y;        /* [count][n_out], less the known slope's part, over `unit`, times the roots */
  double unit;
} fq_rows;

/* Trains `layers`, which have no outputs, from the better of two flat vectors, and leaves the
 * result in `weights` and in the layers. `other` may be NULL. */
fdnnuq_status fq_projection_train(const fq_network_fit *fit, const fq_rows *rows, fq_layers *layers,
                                  double *weights, const double *other);

#endif
