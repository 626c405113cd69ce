/* Reading a prior: its maps, its density and its draws. */
#include "base/inline.h"
#include "base/random.h"
#include "bayes/covariance.h"
#include "bayes/likelihood.h"
#include "bayes/marginal.h"
#include "bayes/prior.h"
#include "numerics/linalg.h"
#include "numerics/special.h"
#include <float.h>

#define EACH_VARIABLE(variable, prior)                                                             \
  for (const fq_variable *variable = (prior)->variables, *end_ = variable + (prior)->n_variables;  \
       variable < end_; variable++)

static void keep_finite(size_t count, double *x) {
  if (!fq_all_finite(count, x))
    for (size_t i = 0; i < count; i++)
      x[i] = fmin(fmax(x[i], -DBL_MAX), DBL_MAX);
}

static void map_correlated(const fq_variable *variable, double *x) {
  fq_covariance_colour(variable->covariance, x);
  fq_axpy(variable->size, 1, variable->mean, x);
  keep_finite(variable->size, x);
}

FQ_INLINE void map_affine(size_t dim, const fdnnuq_prior *prior, size_t count, const double *z,
                          double *x) {
  const double *centre = prior->centre;
  const double *spread = prior->spread;
  for (size_t row = 0; row < count; row++, z += dim, x += dim)
    for (size_t i = 0; i < dim; i++)
      x[i] = centre[i] + spread[i] * z[i];
}

void fq_prior_map_rows(const fdnnuq_prior *prior, size_t count, const double *z, double *x) {
  size_t dim = prior->dim;
  FQ_SIZED(map_affine, dim, prior, count, z, x);
  keep_finite(count * dim, x);
  fq_marginals_map(prior->n_curved, prior->curved, count, dim, x);
  for (size_t k = 0; k < prior->n_correlated; k++) {
    const fq_variable *variable = &prior->variables[prior->correlated[k]];
    for (size_t row = 0; row < count; row++)
      map_correlated(variable, x + row * dim + variable->first);
  }
}

void fq_prior_inputs(const fdnnuq_prior *prior, size_t count, const double *x, double *inputs) {
  size_t n = prior->n_model;
  if (n == prior->dim)
    fq_copy(count * n, x, inputs);
  for (size_t row = 0; n < prior->dim && row < count; row++)
    for (size_t i = 0; i < n; i++)
      inputs[row * n + i] = x[row * prior->dim + prior->model_index[i]];
}

/* The first parameter that is not strictly inside its support, or dim. */
static size_t first_outside(const fdnnuq_prior *prior, const double *x) {
  size_t i = 0;
  while (i < prior->dim && x[i] > prior->lower[i] && x[i] < prior->upper[i])
    i++;
  return i;
}

static void unmap_correlated(const fq_variable *variable, const double *x, double *z) {
  fq_subtract(variable->size, x, variable->mean, z);
  fq_covariance_whiten(variable->covariance, z);
}

fdnnuq_status fq_prior_unmap(const fdnnuq_prior *prior, const double *x, double *z) {
  size_t bad = first_outside(prior, x);
  FQ_REQUIRE(bad == prior->dim,
             "parameter '%s' is %.10g, outside its prior: it must be strictly between %g and %g",
             prior->labels[bad], x[bad], prior->lower[bad], prior->upper[bad]);
  EACH_VARIABLE(variable, prior) {
    if (!variable->marginal)
      unmap_correlated(variable, x + variable->first, z + variable->first);
    for (size_t i = variable->first; i < variable->first + variable->size; i++) {
      if (variable->marginal)
        z[i] = fq_marginal_unmap(variable->marginal, x[i]);
      FQ_REQUIRE(isfinite(z[i]), "parameter '%s' is too far out in the tail of its prior",
                 prior->labels[i]);
    }
  }
  return FDNNUQ_OK;
}

void fq_prior_pullback(const fdnnuq_prior *prior, size_t count, const double *z, const double *x,
                       double *gradient) {
  size_t dim = prior->dim;
  for (size_t row = 0; prior->n_curved < dim && row < count; row++)
    for (size_t i = 0; i < dim; i++)
      gradient[row * dim + i] *= prior->spread[i];
  fq_marginals_pullback(prior->n_curved, prior->curved, count, dim, z, x, gradient);
  for (size_t k = 0; k < prior->n_correlated; k++) {
    const fq_variable *variable = &prior->variables[prior->correlated[k]];
    for (size_t row = 0; row < count; row++)
      fq_covariance_colour_transposed(variable->covariance, gradient + row * dim + variable->first);
  }
}

static double correlated_log_density(const fq_variable *variable, const double *x) {
  FQ_SCRATCH(scratch);
  size_t n = variable->size;
  double *z = fq_vector(&scratch, n);
  if (!z)
    return NAN;
  unmap_correlated(variable, x, z);
  return -fq_dot(n, z, z) / 2 - (double)n * FQ_LOG_SQRT_2PI - variable->covariance->log_determinant;
}

double fq_prior_log_density(const fdnnuq_prior *prior, const double *x) {
  if (first_outside(prior, x) < prior->dim)
    return -INFINITY;
  double sum = -prior->log_normaliser -
               fq_weighted_squares(prior->dim, x, prior->centre, prior->precision, 0) / 2;
  for (size_t k = 0; k < prior->n_curved; k++)
    sum += fq_marginal_log_density(prior->curved[k].marginal, x[prior->curved[k].index]);
  for (size_t k = 0; k < prior->n_correlated; k++) {
    const fq_variable *variable = &prior->variables[prior->correlated[k]];
    sum += correlated_log_density(variable, x + variable->first);
  }
  return sum;
}

fdnnuq_status fdnnuq_prior_sizes(const fdnnuq_prior *prior, size_t *dim, size_t *n_model,
                                 size_t *n_variables) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  if (dim)
    *dim = prior->dim;
  if (n_model)
    *n_model = prior->n_model;
  if (n_variables)
    *n_variables = prior->n_variables;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_labels(const fdnnuq_prior *prior, const char *const **labels) {
  FQ_REQUIRE_OUT(labels);
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  *labels = prior->labels;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_variable(const fdnnuq_prior *prior, size_t index, const char **name,
                                    size_t *first, size_t *size, int32_t *is_vector,
                                    int32_t *to_model) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE(index < prior->n_variables, "index is %zu, but the prior has %zu variables", index,
             prior->n_variables);
  const fq_variable *variable = &prior->variables[index];
  if (name)
    *name = variable->name;
  if (first)
    *first = variable->first;
  if (size)
    *size = variable->size;
  if (is_vector)
    *is_vector = variable->is_vector;
  if (to_model)
    *to_model = variable->to_model;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_support(const fdnnuq_prior *prior, double *lower, double *upper) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE_POINTER(lower);
  FQ_REQUIRE_POINTER(upper);
  fq_copy(prior->dim, prior->lower, lower);
  fq_copy(prior->dim, prior->upper, upper);
  return FDNNUQ_OK;
}

static fdnnuq_status check_points(const fdnnuq_prior *prior, size_t count, const double *x) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE(prior->dim > 0, "the prior has no parameters");
  FQ_REQUIRE(count <= PTRDIFF_MAX / sizeof *x / prior->dim, "count is %zu, which is too large",
             count);
  FQ_REQUIRE_POINTER(x);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_draw(const fdnnuq_prior *prior, uint64_t seed, size_t count, double *x) {
  FQ_TRY(check_points(prior, count, x));
  fdnnuq_random random = fq_random_stream(seed, "prior draws", 0);
  fq_random_normals(&random, count * prior->dim, x);
  fq_prior_map_rows(prior, count, x, x);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_log_density(const fdnnuq_prior *prior, size_t count, const double *x,
                                       double *log_density) {
  FQ_TRY(check_points(prior, count, x));
  FQ_REQUIRE_POINTER(log_density);
  for (size_t i = 0; i < count * prior->dim; i++)
    FQ_REQUIRE(!isnan(x[i]), "x[%zu] is NaN", i);
  for (size_t i = 0; i < count; i++)
    log_density[i] = fq_prior_log_density(prior, x + i * prior->dim);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_from_normal(const fdnnuq_prior *prior, size_t count, const double *z,
                                       double *x) {
  FQ_TRY(check_points(prior, count, x));
  FQ_TRY(fq_require_finite("z", count * prior->dim, z));
  fq_prior_map_rows(prior, count, z, x);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_to_normal(const fdnnuq_prior *prior, size_t count, const double *x,
                                     double *z) {
  FQ_TRY(check_points(prior, count, x));
  FQ_REQUIRE_POINTER(z);
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(fq_prior_unmap(prior, x + i * prior->dim, z + i * prior->dim) == FDNNUQ_OK,
               "point %zu: %s", i, fdnnuq_last_error());
  return FDNNUQ_OK;
}
