/* Training from plain arrays and options, as the public calls do it. */
#ifndef FQ_SURROGATE_LEARN_H
#define FQ_SURROGATE_LEARN_H

#include "surrogate/network_state.h"

enum { FQ_PROJECTION, FQ_ALL_WEIGHTS };

typedef struct fq_learning {
  fq_network_shape shape;
  int last_layer, training;
  size_t seed, iterations, directions, workers;
  double weight_decay;
} fq_learning;

/* last_layer and seed; how to train; and workers, for calls that have no door. */
extern const fq_option_table fq_network_start_options, fq_training_options,
    fq_training_thread_options;

/* The option groups that every fit parses. */
#define FQ_LEARNING_GROUPS(learning)                                                               \
  {&fq_network_shape_options, &(learning)->shape}, {&fq_network_start_options, learning}, {        \
    &fq_training_options, learning                                                                 \
  }

/* Refuses options that contradict each other, before any work is done. */
fdnnuq_status fq_learning_check(const fq_learning *learning);

/* Parses and checks the options of a network that is not to be trained. */
fdnnuq_status fq_learning_parse_shape(const char *options, fq_learning *learning);

typedef struct fq_examples {
  size_t rows, n_in, n_out;
  const double *x, *y;
  const double *slope; /* [n_out][n_in], or NULL */
  /* Draws of J'v at various x, for v of unit variance: [n_gradients][n_in]. */
  size_t n_gradients;
  const double *gradients;
} fq_examples;

/* Checks a user's sizes and x, and that there is a y. */
fdnnuq_status fq_examples_check(const fq_examples *examples);

/* Errors on the rows that were held out, [count][n_out]. */
typedef struct fq_held_out {
  size_t count;
  double *errors;
} fq_held_out;

/* `start` and `progress` may be NULL. The errors live in `arena`. */
fdnnuq_status fq_network_learn(fdnnuq_network **out, const fq_examples *examples,
                               const fq_learning *learning, const fdnnuq_network *start,
                               fq_progress *progress, fq_arena *arena, fq_held_out *held_out);

/* BFGS on every weight, in the caller's units, to the loss
 * sum |error|^2 / (2 rows) + weight_decay |weights|^2 / 2. It fills left_out on held-out rows only.
 */
fdnnuq_status fq_network_descend(fdnnuq_network **out, const fq_network_fit *fit,
                                 double weight_decay);

#endif
