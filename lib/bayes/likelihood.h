/* The insides of a likelihood, for this folder alone. */
#ifndef FQ_BAYES_LIKELIHOOD_H
#define FQ_BAYES_LIKELIHOOD_H

#include "bayes/covariance.h"
#include "bayes/problem.h"
#include <math.h>

typedef enum {
  FQ_NORMAL_ERRORS,
  FQ_CORRELATED_ERRORS,
  FQ_LOGNORMAL_ERRORS,
  FQ_STUDENT_ERRORS,
  FQ_POISSON_ERRORS,
  FQ_CALLBACK_ERRORS
} fq_errors;

/* What does not change once a likelihood is made. Arrays are [n]. */
typedef struct fq_observations {
  fq_errors errors;
  size_t n, n_fitted;
  double *data;   /* 0 where not fitted */
  double *centre; /* the data, or for lognormal errors their logarithms */
  double *sd;     /* infinite for an output without noise */
  double *weight; /* 1 / sd, or 1 if correlated; 0 where not fitted */
  bool *fitted;
  bool sd_given;
  double common_weight; /* the weight of every output, or 0 if they differ */
  double constant;      /* the misfit's terms that depend on neither x nor y */
  double degrees;
  double rounding; /* of counts: a mean within this of 0 may be a solver's 0 */
  /* Correlated errors. `order` lists the fitted outputs and then the missing ones, so that `whole`
   * draws both, and its leading block `seen` is the factor for the data. */
  size_t *order;
  fq_covariance whole, seen;
  uint64_t fingerprint;

  fdnnuq_loglik_fn callback;
  void *user;
  bool thread_safe;
  pthread_mutex_t turn;
} fq_observations;

/* The outputs whose sds one parameter multiplies. */
typedef struct fq_noise_group {
  const char *label;
  size_t parameter, n_fitted; /* set in a problem's copy */
  double information;         /* Fisher's, about the parameter's logarithm; likewise */
} fq_noise_group;

struct fdnnuq_likelihood {
  fq_handle handle;
  fq_observations *observed;
  fdnnuq_loglik_gradient_fn gradient;
  size_t n_groups;
  fq_noise_group *groups;
  size_t *group_of;         /* [n]: 1 + the output's group, or 0; NULL until there is a group */
  fdnnuq_likelihood *owner; /* in a problem's copy: the likelihood that holds `observed` */
};

extern const fq_class fq_likelihood_class;

/* Gives the problem, which has its model and prior, a copy of the likelihood with the noise
 * parameters looked up, and sets the members that describe it. */
fdnnuq_status fq_likelihood_bind(fdnnuq_problem *problem, fdnnuq_likelihood *likelihood);

uint64_t fq_likelihood_fingerprint(const fdnnuq_likelihood *likelihood);

/* What multiplies output i's sd at x. */
static inline double fq_noise_factor(const fdnnuq_likelihood *self, const double *x, size_t i) {
  return self->group_of && self->group_of[i] ? x[self->groups[self->group_of[i] - 1].parameter] : 1;
}

/* mean - count - count log(mean / count). A negative mean is taken for 0. */
static inline double fq_half_deviance(double count, double mean) {
  return count > 0 ? mean - count - count * log(mean / count) : fmax(mean, 0);
}

/* The sum of (weight (y - data))^2. With NULL for the weights, all are `common`. */
double fq_weighted_squares(size_t n, const double *y, const double *data, const double *weight,
                           double common);

#endif
