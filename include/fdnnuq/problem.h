/* Problems: a model, a prior and a likelihood, with whatever else helps to solve them. */
#ifndef FDNNUQ_PROBLEM_H
#define FDNNUQ_PROBLEM_H

#include <fdnnuq/kernel.h>
#include <fdnnuq/likelihood.h>
#include <fdnnuq/model.h>
#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fdnnuq_problem fdnnuq_problem;

/* Checks that the three agree in size, and keeps them; the caller may release its references.
 * Several threads may infer from one problem, but not while a setter runs. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_create(fdnnuq_problem **out, fdnnuq_model *model,
                                               fdnnuq_prior *prior, fdnnuq_likelihood *likelihood);

/* Copies starting points, [count][parameter], in the user's units; point i is chain i's. They are
 * searched from first. One outside the prior is an error that names the chain and the parameter. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_set_starts(fdnnuq_problem *problem, size_t count,
                                                   const double *x);

/* A cheap model with the same inputs and outputs, usually a trained surrogate. It is used as it
 * stands with refine=false, and otherwise the network corrects it. NULL removes it. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_set_surrogate(fdnnuq_problem *problem,
                                                      fdnnuq_model *surrogate);

/* A coarse model, such as the solver on a coarse mesh, that the network corrects. Its runs are
 * counted apart from the solves. NULL removes it. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_set_coarse_model(fdnnuq_problem *problem,
                                                         fdnnuq_model *coarse);

/* Copies runs of the model that the user already has: x is [count][n_in] and y is [count][n_out],
 * with NaN in the row of a failed run. They serve as training data. Calls accumulate. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_add_runs(fdnnuq_problem *problem, size_t count,
                                                 const double *x, const double *y);

/* Copies a kernel's table, which kernel=auto then uses. NULL removes it. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_set_kernel(fdnnuq_problem *problem,
                                                   const fdnnuq_kernel *kernel, void *user);

/* NULL removes the callback. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_set_progress(fdnnuq_problem *problem,
                                                     fdnnuq_progress_fn progress, void *user);

/* Lends the model and the problem's own copy of the prior. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_parts(const fdnnuq_problem *problem, fdnnuq_model **model,
                                              const fdnnuq_prior **prior);

/* The normalised log likelihood at parameters x and outputs y, without a solve; -inf where it is
 * zero. Any thread. Its partial derivatives go to in_x [dim] and in_y [n_out] unless both are
 * NULL; for a callback without a gradient that is FDNNUQ_ERROR_UNAVAILABLE. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_log_likelihood(const fdnnuq_problem *problem,
                                                       const double *x, const double *y,
                                                       double *logp, double *in_x, double *in_y);

/* Log prior plus log likelihood at x, for one solve. Any thread. It is -inf outside the prior,
 * where the solver is not run, and where the solver has no solution. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_log_posterior(const fdnnuq_problem *problem,
                                                      const double *x, double *logp);

/* Draws `count` data sets, [count][n_out], at parameters x and outputs y. An output with an
 * infinite sd is copied. Any thread. FDNNUQ_ERROR_UNAVAILABLE for a callback likelihood. */
FDNNUQ_API fdnnuq_status fdnnuq_problem_simulate(const fdnnuq_problem *problem, const double *x,
                                                 const double *y, uint64_t seed, size_t count,
                                                 double *data);

#ifdef __cplusplus
}
#endif
#endif
