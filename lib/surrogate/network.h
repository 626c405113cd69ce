/* Fractional networks, as the rest of the library uses them. */
#ifndef FQ_SURROGATE_NETWORK_H
#define FQ_SURROGATE_NETWORK_H

#include "base/handle.h"
#include "base/options.h"
#include "base/pool.h"
#include "base/progress.h"
#include <fdnnuq/network.h>

/* Filled by fq_network_shape_options, which has the keys depth, width, gamma, layer_step,
 * activation and smoothing. A depth of L has L - 1 hidden layers. */
typedef struct fq_network_shape {
  size_t depth, width;
  double gamma, layer_step, smoothing;
  int activation;
} fq_network_shape;

extern const fq_option_table fq_network_shape_options;

/* A fit by variable projection. The network that results is
 *   y = A phi(P (x - centre)) + (slope + B) (x - centre) + b,
 * where phi is the hidden layers' output and A, B and b come from ridge regression. */
typedef struct fq_network_fit {
  fq_network_shape shape; /* a width of 0 gives the affine part alone */
  size_t rows, n_in, n_out;
  const double *x, *y;   /* [rows][n_in], [rows][n_out]; the outputs are not rescaled one by one */
  const double *weights; /* [rows], multiplying the squared errors; or NULL */
  const double *centre;  /* [n_in] */
  /* Rows that each turn x - centre into a number of order one. B acts through all n_affine of
   * them, and the first n_hidden are P. */
  const double *directions; /* [n_affine][n_in] */
  size_t n_hidden, n_affine;
  const double *slope; /* [n_out][n_in], a known Jacobian; or NULL */
  double tolerance;    /* stop at this root-mean-square length of the error; may be 0 */
  size_t iterations;
  const fdnnuq_network *start; /* or NULL; its hidden weights are taken up if their sizes agree */
  uint64_t seed;
  fq_pool *pool;         /* or NULL; the result has the same bits */
  fq_progress *progress; /* or NULL */
  double *left_out;      /* or NULL; takes the last layer's leave-one-out errors, [rows][n_out] */
  bool *held_out;        /* or NULL; marks the rows that the hidden layers never saw, [rows] */
  /* The rest may be left zero. */
  const double *scales; /* [n_in]: with `directions` NULL, they are the diagonal matrix of these */
  const double *hidden_directions; /* [n_hidden][n_in]: a P apart from `directions` */
  int omitted; /* 1 leaves out B, and 2 leaves out b too; there is then no slope */
} fq_network_fit;

/* Works with any number of rows: the ridge is chosen by leave-one-out error. A share of the rows,
 * picked by a hash of x so that later fits pick the same, is kept from the hidden layers and stops
 * their training. The other rows' left_out is scaled up until it is as large as theirs. */
fdnnuq_status fq_network_train(fdnnuq_network **out, const fq_network_fit *fit);

/* A network whose outputs are M y + shift. M is [rows][n_out], or NULL for the identity. */
fdnnuq_status fq_network_compose(fdnnuq_network **out, const fdnnuq_network *network, size_t rows,
                                 const double *matrix, const double *shift);

/* A network whose outputs have the same Euclidean length as this one's, and are no more in number
 * than its last layer has features: a Gaussian likelihood, folded in. */
fdnnuq_status fq_network_fold(fdnnuq_network **out, const fdnnuq_network *network);

/* The calls below take no lock and allocate nothing. `work` is one thread's, aligned as an arena's
 * blocks are. A point's result has the same bits in a batch of any size. */
size_t fq_network_work_doubles(const fdnnuq_network *network);

void fq_network_eval(const fdnnuq_network *network, size_t count, const double *x, double *y,
                     double *work);

/* jt_v [count][n_in] = J'v for v [count][n_out]. */
void fq_network_pullback(const fdnnuq_network *network, size_t count, const double *x,
                         const double *v, double *jt_v, double *work);

/* value [count] = |y|^2 / 2, and unless NULL its gradient, [count][n_in]. */
void fq_network_half_square(const fdnnuq_network *network, size_t count, const double *x,
                            double *value, double *gradient, double *work);

/* The name of the instruction set in use, on which the last bits of results depend. */
const char *fq_network_instructions(void);

#endif
