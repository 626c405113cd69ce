/* Forward and backward passes through a fractional network, over a flat vector of weights.
 *
 * With H = depth - 1 hidden layers, s_1 = s(W_0 (x, 1)) and s_j = s(W_{j-1} (phi_{j-1}, 1)). The L1
 * recurrence is linear in these, so phi_j = sum_{i <= j} memory[j][i] s_i, and the discrete adjoint
 * is the transposed sum. The flat vector holds row-major matrices: W_0 [width][n_in + 1], then
 * H - 1 of [width][width + 1], each with its biases in the last column, and then the last layer,
 * [n_out][features]. */
#ifndef FQ_SURROGATE_LAYERS_H
#define FQ_SURROGATE_LAYERS_H

#include "base/random.h"
#include "numerics/simd/simd.h"
#include "surrogate/network.h"

enum { FQ_TANH, FQ_SMOOTH_RELU };

/* The last layer's features: phi_H; (phi_H, 1); or (phi_H, 1, x). */
typedef enum { FQ_PLAIN, FQ_BIASED, FQ_AFFINE } fq_last_layer;

/* A matrix, in the two padded layouts that the kernels read. */
typedef struct fq_packed {
  size_t n_from, n_to;
  size_t flat, flat_row, flat_bias; /* where it stands among the weights; SIZE_MAX for no bias */
  size_t offset;                    /* of `forward`, and of its gradient among the sums */

  double *forward;  /* [n_from + 1][padded n_to], with the biases last */
  double *backward; /* [n_to][padded n_from] */
} fq_packed;

typedef struct fq_layers {
  fq_network_shape shape;
  size_t n_in, n_out;
  fq_last_layer last;
  size_t hidden, stride;   /* H, or 0 if the width is; the padded width */
  size_t features;         /* the last layer's columns */
  size_t n_hidden_weights; /* those before the last layer */
  size_t n_weights, n_sums;
  double *memory;      /* [hidden][hidden] */
  fq_packed *matrices; /* the hidden layers', then the last layer's on phi_H and on x */
  const struct fq_layer_kernels *kernels;
} fq_layers;

/* All weights start at zero. n_out may be 0, for the hidden layers alone. */
fdnnuq_status fq_layers_create(fq_layers *layers, const fq_network_shape *shape, size_t n_in,
                               size_t n_out, fq_last_layer last, fq_arena *arena);

/* Random starting weights, for inputs and outputs of order one. */
void fq_layers_draw(const fq_layers *layers, fdnnuq_random *random, double *weights);

/* Takes up a flat vector. Between calls of this, any threads may run passes at once. */
void fq_layers_set(fq_layers *layers, const double *weights);

/* Passes over about this many points stay in the first-level cache. */
enum { FQ_BLOCK = 24 };

/* One pass over `count` points, whose arrays lie in the caller's memory. Rows are padded, and the
 * padding of a cotangent must be finite. */
typedef struct fq_pass {
  size_t count;
  const double *x; /* [count][x_row] */
  size_t x_row;
  double *activations, *states; /* s and phi, [hidden][count][stride] */
  double *state_bars, *deltas;  /* cotangents of phi, and of two layers' arguments to s */
  double *y;                    /* [count][padded n_out] */
  double *x_bar;                /* [count][padded n_in] */
} fq_pass;

static inline size_t fq_pass_doubles(const fq_layers *layers, size_t count) {
  return count * ((3 * layers->hidden + 2) * layers->stride + fq_padded(layers->n_out) +
                  fq_padded(layers->n_in));
}

/* `work` has fq_pass_doubles. x is [count][n_in], and must last until the backward pass. */
static inline fq_pass fq_pass_over(const fq_layers *layers, size_t count, const double *x,
                                   double *work) {
  size_t all = layers->hidden * count * layers->stride;
  double *y = work + 3 * all + 2 * count * layers->stride;
  return (fq_pass){count,          x,          layers->n_in,
                   work,           work + all, work + 2 * all,
                   work + 3 * all, y,          y + count * fq_padded(layers->n_out)};
}

/* Points to take through the layers, in packed rows. Any result may be NULL. */
typedef struct fq_batch {
  size_t count;
  const double *x, *centre;
  const double *v;     /* a cotangent to take in place of the outputs, or NULL */
  double *y;           /* the outputs */
  double *half_square; /* |y|^2 / 2 */
  double *x_bar;       /* J'v, or else J'y */
} fq_batch;

typedef struct fq_layer_kernels {
  void (*forward)(const fq_layers *layers, const fq_pass *pass);
  void (*backward)(const fq_layers *layers, const fq_pass *pass, double *sums, bool to_inputs);
  /* Takes as many whole blocks of a batch as there are, and returns the number of points done.
   * There must be a hidden layer. `work` has fq_pass_doubles for min(count, FQ_BLOCK). */
  size_t (*abreast)(const fq_layers *layers, const fq_batch *batch, double *work);
} fq_layer_kernels;

FQ_SIMD_DECLARE(fq_layer_kernels, fq_layer_kernels);

/* Fills pass->y, unless that is NULL. */
static inline void fq_layers_forward(const fq_layers *layers, const fq_pass *pass) {
  layers->kernels->forward(layers, pass);
}

/* After a forward pass, overwrite pass->y with its cotangent and call this, as often as needed.
 * With n_out = 0 write phi_H's cotangent into its place in state_bars. Unless `sums` is NULL, the
 * gradient in the weights is added to its n_sums numbers. `to_inputs` fills pass->x_bar. */
static inline void fq_layers_backward(const fq_layers *layers, const fq_pass *pass, double *sums,
                                      bool to_inputs) {
  layers->kernels->backward(layers, pass, sums, to_inputs);
}

/* Writes the sums as a gradient in the order of the flat vector. */
void fq_layers_gradient(const fq_layers *layers, const double *sums, double *gradient);

#endif
