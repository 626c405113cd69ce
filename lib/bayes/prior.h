/* Priors as maps from standard normal coordinates z to the user's units x. */
#ifndef FQ_BAYES_PRIOR_H
#define FQ_BAYES_PRIOR_H

#include "base/handle.h"
#include <fdnnuq/prior.h>

/* One call that added to the prior: a scalar or a vector. */
typedef struct fq_variable {
  const char *name;
  size_t first, size;
  bool is_vector, to_model;
  const struct fq_marginal *marginal; /* of each entry; NULL if they are correlated */
  const struct fq_covariance *covariance;
  const double *mean;
} fq_variable;

struct fdnnuq_prior {
  fq_handle handle;
  size_t dim;          /* all parameters */
  size_t n_model;      /* those that the solver sees */
  size_t *model_index; /* [n_model], ascending: where the solver's inputs stand in x */
  const char **labels; /* [dim]: "k", or "c[3]" in a vector */
  /* [dim]: x, or its logarithm, is an affine function of NormalCDF(z), or is otherwise bounded on
   * both sides; a surrogate then extrapolates better from NormalCDF(z) than from z. */
  bool *bounded;
  size_t n_variables;
  fq_variable *variables;
  double *lower, *upper; /* [dim]: the ends of the support */
  uint64_t fingerprint;

  /* The map in three passes: centre + spread z, which leaves all but plain normals as they are;
   * then the other marginals; then the correlated variables. */
  double *centre, *spread; /* [dim] */
  double *precision;       /* [dim]: 1 / spread for a plain normal, and otherwise 0 */
  double log_normaliser;   /* of the plain normals' density */
  size_t n_curved, n_correlated;
  struct fq_marginal_column *curved;
  size_t *correlated; /* among the variables */

  size_t capacity;     /* of each array above */
  size_t *slots;       /* [4 capacity]: a hash table of the labels and the vectors' names */
  fdnnuq_prior *owner; /* in a copy: the prior that holds the names and the distributions */
};

extern const fq_class fq_prior_class;

/* A copy that later additions do not change. */
fdnnuq_status fq_prior_copy(fdnnuq_prior **out, fdnnuq_prior *prior);

/* The index of the parameter with this label, or dim if there is none. */
size_t fq_prior_find(const fdnnuq_prior *prior, const char *label);

/* x = T(z) for `count` points: finite, and strictly inside the support, for every finite z. The
 * entries of z that belong to a variable move only that variable. x may be z. */
void fq_prior_map_rows(const fdnnuq_prior *prior, size_t count, const double *z, double *x);

static inline void fq_prior_map(const fdnnuq_prior *prior, const double *z, double *x) {
  fq_prior_map_rows(prior, 1, z, x);
}

/* The inverse. Fails, naming the parameter, outside the support. */
fdnnuq_status fq_prior_unmap(const fdnnuq_prior *prior, const double *x, double *z);

/* Turns gradients in x = T(z) into those in z, in place. */
void fq_prior_pullback(const fdnnuq_prior *prior, size_t count, const double *z, const double *x,
                       double *gradient);

/* The normalised log density at x; -inf outside the support. */
double fq_prior_log_density(const fdnnuq_prior *prior, const double *x);

/* Picks the solver's inputs out of `count` points. */
void fq_prior_inputs(const fdnnuq_prior *prior, size_t count, const double *x, double *inputs);

#endif
