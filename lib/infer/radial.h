/* Regression on radial basis functions with a learnt metric. Where many inputs each bend the
 * outputs a little, it needs several times fewer solves than a network, but costs more to evaluate.
 */
#ifndef FQ_INFER_RADIAL_H
#define FQ_INFER_RADIAL_H

#include "surrogate/network.h"

/* A handle: y = slope (x - x_0) + sum_i weight_i k(|A (x - x_i)|^2). */
typedef struct fq_radial fq_radial;

/* Takes the rows, weights, centre, slope, seed, progress and left_out of `fit`, whose row 0 is the
 * point of the slope, with y = 0. The metric and the ridge
 * start from those of `start`, unless that is NULL. */
fdnnuq_status fq_radial_train(fq_radial **out, const fq_network_fit *fit, const fq_radial *start);

size_t fq_radial_work_doubles(const fq_radial *radial);

void fq_radial_eval(const fq_radial *radial, const double *x, double *y, double *work);

/* J'v at the point of the last fq_radial_eval with this `work`. */
void fq_radial_pullback(const fq_radial *radial, const double *v, double *jt_v, double *work);

#endif
