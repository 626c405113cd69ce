/* Warm-up: tuning kernels, the reference, the mix of moves and the ladder. */
#ifndef FQ_MCMC_WARMUP_H
#define FQ_MCMC_WARMUP_H

#include "mcmc/chains.h"

typedef struct fq_warmup {
  size_t first_window, most_steps;
  double ess; /* stop once a window is worth this many draws; 0 to take all of most_steps */
  double most_evaluations; /* or once one has cost this many; 0 for no limit */
  double allowance; /* start no window that would take the evaluations past this; 0 for no limit */
  bool refit;       /* fit the reference to the draws between windows */
  bool tune_jumps;  /* weigh jumps by how often they succeed */
  /* Takes each step in place of fq_chains_step. */
  fdnnuq_status (*step)(void *context, fq_chains *chains);
  void *context;
} fq_warmup;

/* Evenly spaced states of rung 0 from the last window. Start from zero, and free the arena. */
typedef struct fq_trace {
  fq_arena arena;
  size_t count;
  double *z, *misfit; /* [count][dim] and [count], by time and then by chain */
  double least_ess, typical_ess;
  double tau;  /* steps for an independent draw of the slowest quantity */
  double cost; /* evaluations for one, counting a gradient as another */
} fq_trace;

/* Runs windows that double in length, and leaves the chains frozen. `reference` is that of the
 * untempered target; it is refitted only if rung 0 is at power 1. */
fdnnuq_status fq_warm_up(fq_arena *arena, fq_chains *chains, const fq_warmup *plan,
                         fq_mixture *reference, fq_trace *trace);

#endif
