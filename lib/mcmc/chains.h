/* The chain driver. It advances chains in step, so that the target sees their points together. */
#ifndef FQ_MCMC_CHAINS_H
#define FQ_MCMC_CHAINS_H

#include "mcmc/gaussian.h"
#include <fdnnuq/kernel.h>

/* The density exp(-misfit(z)) N(z; 0, I). */
typedef struct fq_target {
  void *context;
  size_t dim;
  size_t payload; /* doubles that the target gives with each point, and the chain keeps */
  /* The misfit is +inf where the density is zero. `gradient` is NULL unless wanted. */
  fdnnuq_status (*evaluate)(void *context, size_t count, const double *z, double *misfit,
                            double *gradient, double *payload);
} fq_target;

/* Each step makes one kind of move, picked at random by fixed weights. All are reversible. */
typedef enum {
  FQ_MOVE_KERNEL,   /* the kernel, in the coordinates of the reference's nearest part */
  FQ_MOVE_JUMP,     /* an independent draw from the reference */
  FQ_MOVE_WALK,     /* a random walk in the shape of one part */
  FQ_MOVE_PROPOSER, /* the caller's own */
  FQ_MOVES
} fq_move;

typedef struct fq_chains fq_chains;

/* Writes each walker's proposal, and log q(from | to) - log q(to | from). */
typedef fdnnuq_status (*fq_proposer_fn)(void *context, const fq_chains *chains, double *to,
                                        double *log_ratio);

typedef struct fq_chain_plan {
  fq_target target;
  size_t chains;
  size_t rungs;                /* replicas of each chain, at falling powers of the likelihood */
  const fdnnuq_kernel *kernel; /* may be NULL if that move has no weight */
  void *kernel_user;
  double kernel_step;
  uint64_t seed;
  const char *purpose; /* keys the random numbers, with the seed and the walker's index */
  size_t first_chain;  /* if these are some of a larger set */
  /* If not 0, each chain of that set stands here this many times in a row, with the same tuning and
   * other random numbers. There is then one rung. */
  size_t copies;
} fq_chain_plan;

/* Walker i is chain i / rungs on rung i % rungs. Rung 0 is the chain itself. */
struct fq_chains {
  fq_chain_plan plan;
  size_t dim, walkers, state_bytes;

  double weights[FQ_MOVES];
  double jump_spread;
  const fq_mixture *tiles; /* or NULL; what rung 0 jumps from, in place of its reference */
  fq_proposer_fn proposer;
  void *proposer_context;
  bool adapting, swapping;
  double *powers;         /* [rungs] */
  fq_mixture *references; /* [rungs] */

  uint64_t step;
  double *z, *misfit, *payload; /* [walkers][...] */
  char *states;

  /* The latest step. For all moves but the kernel's, `trial` holds every walker's proposal. */
  fq_move move;
  double *acceptance, *trial, *trial_misfit, *trial_payload;
  bool *moved;

  /* Totals since fq_chains_reset_counts. The first two are for rung 0. */
  double tried[FQ_MOVES], accepted[FQ_MOVES];
  double evaluations;
  double *swaps_tried, *swaps_accepted; /* [rungs - 1] */

  struct fq_walker *walker;
  size_t *waiting;
  int32_t *requests;
  double *gradient, *trial_gradient, *log_ratio, *work;
  struct fq_framed *here, *there; /* the walkers' points, and the trials */
  bool framed;                    /* `here` is up to date */
  fdnnuq_random schedule;
};

/* Makes chains that use only the kernel, on the standard reference. All memory is the arena's. */
fdnnuq_status fq_chains_create(fq_arena *arena, const fq_chain_plan *plan, fq_chains **out);

/* Sets the reference for the untempered target, and tempers it to each rung's power. */
fdnnuq_status fq_chains_set_reference(fq_arena *arena, fq_chains *chains, fq_mixture reference);

/* Has the kernels forget their tuning. */
void fq_chains_restart_kernels(fq_chains *chains);

/* Call after writing to z. It evaluates the target there, unless the caller has filled in the
 * misfit and payload as well. */
fdnnuq_status fq_chains_place(fq_chains *chains, bool evaluate);

/* Takes over the weights, ladder and references of `from`, which has as many rungs, and the kernel
 * states of its chains in rotation. */
void fq_chains_copy_tuning(fq_chains *chains, const fq_chains *from);

void fq_chains_reset_counts(fq_chains *chains);

/* One move of every walker, then swaps between rungs. A step's random numbers depend only on the
 * plan and on `step`. After a failure the chains are where they were, or validly moved. */
fdnnuq_status fq_chains_step(fq_chains *chains);

#endif
