/* The memory term of the L1 rule, sum_{m >= 1} a_m (u_{n-m} - u_{n-m-1}), in O(log n) a step. */
#ifndef FQ_MODEL_ODE_HISTORY_H
#define FQ_MODEL_ODE_HISTORY_H

#include "base/arena.h"

enum { FQ_RECENT = 4 };

typedef struct fq_history {
  size_t n_states, modes;
  double slowest;          /* the least rate but 0 */
  double *decays, *shapes; /* [modes] */
  /* For each state: FQ_RECENT - 1 past increments, newest first, and then the modes. */
  double *values, *weights;
} fq_history;

/* Good for up to `steps` steps. */
fdnnuq_status fq_history_create(fq_arena *arena, fq_history *self, size_t n_states, size_t steps);

void fq_history_clear(fq_history *self);

/* The order may change at any step, and then applies to the whole past. */
void fq_history_set_order(fq_history *self, size_t state, double order);

double fq_history_sum(const fq_history *self, size_t state);
void fq_history_push(fq_history *self, size_t state, double increment);

#endif
