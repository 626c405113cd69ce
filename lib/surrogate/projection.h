/* Training by variable projection: the last layer is solved for at every step, and a quasi-Newton
 * method moves the hidden layers alone. */
#ifndef FQ_SURROGATE_PROJECTION_H
#define FQ_SURROGATE_PROJECTION_H

#include "surrogate/rows.h"

/* Trains `layers`, which have no outputs, from the better of two flat vectors, and leaves the
 * result in `weights` and in the layers. `other` may be NULL. */
fdnnuq_status fq_projection_train(const fq_network_fit *fit, const fq_rows *rows, fq_layers *layers,
                                  double *weights, const double *other);

#endif
