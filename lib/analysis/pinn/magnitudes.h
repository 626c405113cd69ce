/* Guesses that do not depend on the user's being near. Both come from the rate alone, evaluated on
 * curves that pass smoothly through the data, over many orders of magnitude of each parameter. */
#ifndef FQ_ANALYSIS_PINN_MAGNITUDES_H
#define FQ_ANALYSIS_PINN_MAGNITUDES_H

#include "analysis/pinn/train.h"

/* Each is [n_parameters]. `matched` makes the observed states' rates agree with their slopes.
 * `balanced`, for when hidden states spoil that, gives each parameter an effect of about the size
 * of those slopes. A parameter for which nothing is found keeps its guess. */
fdnnuq_status fq_pinn_magnitudes(const fq_pinn_job *job, double *matched, double *balanced);

#endif
