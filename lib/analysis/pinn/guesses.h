/* The search for better guesses, once those given have proved poor. */
#ifndef FQ_ANALYSIS_PINN_GUESSES_H
#define FQ_ANALYSIS_PINN_GUESSES_H

#include "analysis/pinn/train.h"

typedef enum {
  FQ_GUESSES_KEPT,
  FQ_GUESSES_IMPROVED,
  FQ_GUESSES_UNSETTLED /* improved, and the data still pulled a parameter on when the search ended
                        */
} fq_guesses_outcome;

/* Whether a member's guesses may be why it is not better. */
bool fq_pinn_doubts_guesses(const fq_pinn_score *score);

/* Judges each candidate by training one member from it. `improved` is a copy of the job's problem,
 * and takes the best. */
fdnnuq_status fq_pinn_improve_guesses(const fq_pinn_job *job, fdnnuq_pinn *improved,
                                      fq_guesses_outcome *outcome);

#endif
