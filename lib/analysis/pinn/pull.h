/* Whether a trained member's parameters are where the data put them, or held back by the guesses. A
 * guess sets a parameter's units and the centre of its prior, so one that is orders of magnitude
 * out can hold it fast while the networks fit passably. */
#ifndef FQ_ANALYSIS_PINN_PULL_H
#define FQ_ANALYSIS_PINN_PULL_H

#include "analysis/pinn/loss.h"

typedef struct fq_pull {
  bool held;     /* the data pull some parameter far from its guess, and it has not followed */
  bool faint;    /* at its present size, some parameter has too little effect to tell */
  size_t worst;  /* the first that is held */
  double chance; /* the share of the loss that noise alone might let a parameter remove */
  double wanted[FQ_PINN_MOST_CURVES]; /* better guesses */
} fq_pull;

/* Leaves the curves and the rows' weights as they were. */
fdnnuq_status fq_pull_measure(fq_loss *loss, fq_pull *pull);

#endif
