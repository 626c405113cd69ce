/* Whether the model fits: how far the data lie from one solve's outputs, in units of the noise. */
#ifndef FQ_BAYES_FIT_H
#define FQ_BAYES_FIT_H

#include "base/options.h"
#include "base/text.h"
#include "bayes/problem.h"

#define FQ_ALLOW_MISFIT_OPTION(settings)                                                           \
  FQ_OPTION(settings, allow_misfit, FQ_FLAG, "false", "",                                          \
            "Whether a result can be reliable though the data are impossible under the model.")

typedef enum { FQ_FIT_UNKNOWN, FQ_FIT_GOOD, FQ_FIT_POOR, FQ_FIT_IMPOSSIBLE } fq_fit_grade;

enum { FQ_WORST_OUTPUTS = 3 };

/* Each residual, data less outputs, is scored so that it would be about standard normal. */
typedef struct fq_fit {
  fq_fit_grade grade; /* unknown for a callback likelihood or without data, and the rest is 0 */
  size_t count;       /* of the data */
  double chi_square, expected;
  double excess;          /* the residuals' variance over the noise's */
  double log_probability; /* of a chi-square so large */
  bool noise_capped;      /* those two take a noise parameter at the edge of its prior */
  size_t n_worst, worst[FQ_WORST_OUTPUTS];
  double worst_scores[FQ_WORST_OUTPUTS];
  size_t lag; /* at which residuals are correlated, or 0 */
  double correlation;
} fq_fit;

fq_fit_grade fq_fit_grade_of(double excess, double log_probability);

/* x holds all the parameters, and y outputs at which the likelihood is not zero. */
fdnnuq_status fq_fit_measure(const fdnnuq_problem *problem, const double *x, const double *y,
                             fq_fit *out);

/* Appends one line, without its end. `allowed` is the option allow_misfit. */
void fq_fit_describe(const fdnnuq_problem *problem, const fq_fit *fit, bool allowed, fq_text *text);

#endif
