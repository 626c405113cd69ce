/* Levenberg-Marquardt steps on a member's loss. */
#ifndef FQ_ANALYSIS_PINN_MARQUARDT_H
#define FQ_ANALYSIS_PINN_MARQUARDT_H

#include "analysis/pinn/train.h"

typedef struct fq_marquardt {
  bool all;     /* train the hidden layers too */
  size_t most;  /* iterations */
  double gain;  /* stop when steps lower the loss by less than this share */
  double floor; /* or when the loss is below this */
  double damping;
  size_t iterations; /* a running count */
} fq_marquardt;

/* Leaves the curves at the best point found. The damping carries over to the next call. */
fdnnuq_status fq_marquardt_descend(fq_marquardt *plan, fq_loss *loss, const fq_pinn_job *job);

#endif
