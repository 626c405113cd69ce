/* A problem, and its likelihood as inference sees it. */
#ifndef FQ_BAYES_PROBLEM_H
#define FQ_BAYES_PROBLEM_H

#include "base/random.h"
#include "bayes/prior.h"
#include "model/model.h"
#include <fdnnuq/problem.h>

struct fdnnuq_problem {
  fq_handle handle;
  fdnnuq_model *model;
  fdnnuq_prior *prior; /* a copy, which later additions to the user's do not change */
  fdnnuq_likelihood *likelihood;

  bool is_gaussian;  /* the misfit is |W (y - data)|^2 / 2 + misfit_constant, with W fixed */
  bool is_callback;  /* the misfit is the user's function, with no known structure */
  bool has_gradient; /* fq_misfit_gradient is available */
  bool thread_safe;  /* fq_misfit may run on any thread, and on several at once */
  double misfit_constant;
  const double *data; /* [n_out], 0 where not fitted; NULL for a callback */
  const bool *fitted; /* [n_out]: false where an output is predicted or its datum is missing */
  size_t n_direct;    /* parameters that the misfit reads from x; all of them for a callback */
  const size_t *direct;

  size_t n_starts;
  double *starts; /* [n_starts][dim], in z */
  size_t n_runs, run_capacity;
  double *run_inputs, *run_outputs;
  fdnnuq_model *surrogate, *coarse;
  fdnnuq_kernel kernel; /* size is 0 if the user gave none */
  void *kernel_user;
  fdnnuq_progress_fn progress;
  void *progress_user;
};

extern const fq_class fq_problem_class;

/* The negative log likelihood with its constants, at all parameters x and outputs y. It is +inf,
 * never NaN, where the likelihood is zero or undefined. Fails only if a callback stops the run. */
fdnnuq_status fq_misfit(const fdnnuq_problem *problem, const double *x, const double *y,
                        double *misfit);

/* The same with its partial derivatives, in_x [dim] and in_y [n_out], both overwritten. */
fdnnuq_status fq_misfit_gradient(const fdnnuq_problem *problem, const double *x, const double *y,
                                 double *misfit, double *in_x, double *in_y);

/* Not for callbacks. Replaces each of `count` changes of the outputs, [count][n_out], by W times
 * it, where W'W is the Fisher information about y at (x, y). That puts them in units of the noise,
 * and zeroes what is not fitted. With `transposed` it applies W' instead. If the problem is
 * Gaussian, x and y may be NULL. */
void fq_misfit_whiten(const fdnnuq_problem *problem, const double *x, const double *y,
                      bool transposed, size_t count, double *changes);

/* Not for callbacks. The Fisher information about each direct parameter, [n_direct], in x. */
void fq_misfit_direct_information(const fdnnuq_problem *problem, const double *x, const double *y,
                                  double *information);

/* Not for callbacks. Draws data [n_out] given (x, y). An output without noise is copied. */
void fq_simulate_data(const fdnnuq_problem *problem, const double *x, const double *y,
                      fdnnuq_random *random, double *data);

/* The largest datum plus its sd, in size. It is 0 for a callback, or if nothing is fitted. */
double fq_data_scale(const fdnnuq_problem *problem);

/* A hash of the prior, the likelihood with its data, the starts and the imported runs. */
uint64_t fq_problem_fingerprint(const fdnnuq_problem *problem);

#endif
