/* Whether a template rounds the solver's inputs so coarsely that the posterior is not the model's.
 */
#ifndef FQ_INFER_ROUNDING_H
#define FQ_INFER_ROUNDING_H

#include "base/text.h"
#include "bayes/problem.h"
#include "model/external/command.h"

/* Appends a sentence that names the worst field, or nothing if all is well. The draws are
 * [count][dim]. */
fdnnuq_status fq_check_rounding(const fdnnuq_problem *problem, size_t count, const double *draws,
                                fq_text *fault);

#endif
