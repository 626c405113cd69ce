/* For a tanh network from one number to one number, with an affine last layer: y, its slope
 * y' = dy/dx, and each point's own gradient of both in the weights. */
#ifndef FQ_SURROGATE_TANGENT_H
#define FQ_SURROGATE_TANGENT_H

#include "surrogate/layers.h"

typedef struct fq_tangents {
  double *y, *slope; /* [count]; with `slope` NULL, only y is written */
  /* Gradients, [count][row], in the last layer's `columns` weights or else in all. Neither is
   * written if `columns` is 0, and slope_by may be NULL. */
  size_t columns, row;
  double *by, *slope_by;
} fq_tangents;

size_t fq_tangent_doubles(const fq_layers *layers);

/* `weights` are those last given to fq_layers_set. */
void fq_layers_tangents(const fq_layers *layers, const double *weights, size_t count,
                        const double *x, const fq_tangents *out, double *work);

#endif
