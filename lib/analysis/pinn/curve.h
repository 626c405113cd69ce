/* One unknown function of time: a state, a parameter, an order or a delay.
 *
 * A raw function u of mapped time tau, which runs over [-1, 1], is a network or a Legendre series.
 * The value is origin + scale u, or where there are bounds a map onto them that takes 0 to origin.
 * A state's network is anchored: u = net(tau) - net(-1), plus the bias if its start is learnt.
 * After each break b it also has the first powers of tau - b, whose weights come last. */
#ifndef FQ_ANALYSIS_PINN_CURVE_H
#define FQ_ANALYSIS_PINN_CURVE_H

#include "surrogate/tangent.h"

typedef enum { FQ_UNANCHORED, FQ_KNOWN_START, FQ_LEARNT_START } fq_anchor;

typedef struct fq_curve {
  double start, end;
  double origin, scale, lower, upper;
  fq_anchor anchor;
  size_t depth, width; /* a depth of 0 means `width` Legendre polynomials */
  double gamma;
  size_t n_breaks;
  /* The rest is set by fq_curve_create. */
  size_t n_weights, n_outer; /* the outer weights are the last, and u is linear in them */
  double *weights, *breaks;  /* the latter are times */
  fq_layers layers;
} fq_curve;

size_t fq_curve_count_weights(const fq_curve *curve);

/* Completes a curve whose first members are set. Its weights and breaks are zero. */
fdnnuq_status fq_curve_create(fq_curve *curve, fq_arena *arena);

/* Spreads the hidden units over the span, at random, and makes u the constant `level`. Up to
 * `early` more of them crowd towards the start, for fast transients and powers of time. */
void fq_curve_draw(fq_curve *curve, fdnnuq_random *random, double level, size_t early);

/* Call after changing the weights. */
void fq_curve_refresh(fq_curve *curve);

/* Changes a state's scale, and leaves its values as they are. */
void fq_curve_rescale(fq_curve *curve, double scale);

/* The u that gives this value, which lies between the bounds. */
double fq_curve_raw(const fq_curve *curve, double value);

/* A curve at some times. */
typedef struct fq_trace {
  fq_tangents raw;       /* u, du/dtau, and their gradients in the last raw.columns weights */
  double *values, *gain; /* gain = d value / du */
  double *taus, *first_by, *work;
} fq_trace;

/* Room for `count` times, with the gradients of u (1), and of its slope too (2), or neither (0). */
fq_trace fq_trace_create(const fq_curve *curve, size_t count, int gradients, fq_arena *arena);

/* Times outside the span count as its nearest end. Slopes are skipped unless `slopes` is true or
 * `columns` is not 0. */
void fq_curve_trace(const fq_curve *curve, size_t count, const double *times, bool slopes,
                    size_t columns, fq_trace *trace);

/* d tau / dt */
static inline double fq_curve_pace(const fq_curve *curve) {
  return 2 / (curve->end - curve->start);
}

#endif
