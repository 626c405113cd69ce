/* Inference with an ask-and-tell model, which waits for its answers instead of replaying. */
#ifndef FQ_INFER_PAUSE_H
#define FQ_INFER_PAUSE_H

#include "bayes/problem.h"
#include <fdnnuq/posterior.h>

/* Whether fdnnuq_infer should hand its arguments to fq_infer_pausing. */
bool fq_can_pause(const fdnnuq_problem *problem);

fdnnuq_status fq_infer_pausing(fdnnuq_posterior **out, fdnnuq_problem *problem,
                               const char *options);

#endif
