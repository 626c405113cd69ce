/* What the files that are compiled once for each instruction set share. */
#ifndef FQ_SURROGATE_ACTIVATION_H
#define FQ_SURROGATE_ACTIVATION_H

#include "numerics/simd/vector.h"
#include "surrogate/layers.h"

/* s(t) = (c + eps)^2 / (4 eps) + max(t - eps, 0), where c is t clamped to [-eps, eps]. */
FQ_INLINE void fq_activate(int activation, double eps, size_t count, fq_lanes t[FQ_TILE]) {
  if (activation == FQ_TANH) {
    fq_tanh_each(count, t);
    return;
  }
  FQ_EACH(count) {
    fq_lanes ramp = fq_at_least(fq_at_most(t[i], eps), -eps) + eps;
    t[i] = fq_fma(ramp * (0.25 / eps), ramp, fq_at_least(t[i] - eps, 0));
  }
}

/* s'(t), from s(t). */
FQ_INLINE fq_lanes fq_steepness(int activation, double eps, fq_lanes s) {
  if (activation == FQ_TANH)
    return fq_fma(-s, s, fq_splat(1));
  return fq_root(fq_at_most(s * (1 / eps), 1));
}

/* The network for which the passes are specialised. */
enum { FQ_USUAL_WIDTH = 16 };

static inline bool fq_is_usual(const fq_layers *layers) {
  return layers->stride == FQ_USUAL_WIDTH && layers->shape.activation == FQ_TANH;
}

size_t FQ_VARIANT(fq_abreast)(const fq_layers *layers, const fq_batch *batch, double *work);

#endif
