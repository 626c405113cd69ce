/* The misfit, its derivatives and its Fisher information. Below, r is a residual in units of its
 * sd, and in_x and in_y are both NULL when no derivatives are wanted. */
#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include <math.h>

enum { ON_STACK = 512 };

/* Adds the derivative in the noise parameter of a term whose derivative in log r is `pull`. */
static void add_noise_derivative(const fdnnuq_likelihood *self, const double *x, size_t i,
                                 double pull, double *in_x) {
  if (self->group_of && self->group_of[i]) {
    size_t parameter = self->groups[self->group_of[i] - 1].parameter;
    in_x[parameter] += (1 - pull) / x[parameter];
  }
}

static double fixed_normal_terms(const fq_observations *observed, const double *y, double *in_y) {
  const double *weight = observed->weight;
  for (size_t i = 0; in_y && i < observed->n; i++)
    in_y[i] = weight[i] * (weight[i] * (y[i] - observed->data[i]));
  return fq_weighted_squares(observed->n, y, observed->data,
                             observed->common_weight > 0 ? NULL : weight, observed->common_weight) /
         2;
}

/* Normal, lognormal and Student's errors. */
static double scaled_terms(const fdnnuq_likelihood *self, const double *x, const double *y,
                           double *in_x, double *in_y) {
  const fq_observations *observed = self->observed;
  bool logged = observed->errors == FQ_LOGNORMAL_ERRORS;
  double degrees = observed->degrees;
  double sum = 0;
  for (size_t i = 0; i < observed->n; i++) {
    if (!observed->fitted[i])
      continue;
    if (logged && !(y[i] > 0))
      return INFINITY;
    double weight = observed->weight[i] / fq_noise_factor(self, x, i);
    double r = weight * ((logged ? log(y[i]) : y[i]) - observed->centre[i]);
    sum += degrees > 0 ? (degrees + 1) * log1p(r * r / degrees) : r * r;
    if (!in_y)
      continue;
    double in_r = degrees > 0 ? (degrees + 1) * r / (degrees + r * r) : r;
    in_y[i] = logged ? in_r * weight / y[i] : in_r * weight;
    add_noise_derivative(self, x, i, in_r * r, in_x);
  }
  return sum / 2;
}

static double poisson_terms(const fq_observations *observed, const double *y, double *in_y) {
  double sum = 0;
  for (size_t i = 0; i < observed->n; i++) {
    double count = observed->data[i];
    if (!observed->fitted[i])
      continue;
    if (count > 0 ? y[i] <= 0 : y[i] < -observed->rounding)
      return INFINITY;
    sum += fq_half_deviance(count, y[i]);
    if (in_y)
      in_y[i] = count > 0 ? 1 - count / y[i] : y[i] >= 0;
  }
  return sum;
}

/* `r` is room for the fitted outputs. */
static double correlated_terms(const fdnnuq_likelihood *self, const double *x, const double *y,
                               double *r, double *in_x, double *in_y) {
  const fq_observations *observed = self->observed;
  for (size_t k = 0; k < observed->n_fitted; k++) {
    size_t i = observed->order[k];
    r[k] = (y[i] - observed->data[i]) / fq_noise_factor(self, x, i);
  }
  fq_covariance_whiten(&observed->seen, r);
  double sum = fq_dot(observed->n_fitted, r, r) / 2;
  if (!in_y)
    return sum;
  fq_covariance_whiten_transposed(&observed->seen, r);
  for (size_t k = 0; k < observed->n_fitted; k++) {
    size_t i = observed->order[k];
    in_y[i] = r[k] / fq_noise_factor(self, x, i);
    add_noise_derivative(self, x, i, in_y[i] * (y[i] - observed->data[i]), in_x);
  }
  return sum;
}

static fdnnuq_status correlated_misfit(const fdnnuq_likelihood *self, const double *x,
                                       const double *y, double *misfit, double *in_x,
                                       double *in_y) {
  FQ_SCRATCH(scratch);
  double small[ON_STACK];
  size_t n = self->observed->n_fitted;
  double *r = n <= ON_STACK ? small : fq_vector(&scratch, n);
  FQ_TRY(fq_arena_status(&scratch));
  *misfit = correlated_terms(self, x, y, r, in_x, in_y);
  return FDNNUQ_OK;
}

static fdnnuq_status callback_misfit(const fdnnuq_problem *problem, const double *x,
                                     const double *y, double *misfit, double *in_x, double *in_y) {
  fq_observations *observed = problem->likelihood->observed;
  double logp = NAN;
  fq_callback_begin();
  if (!observed->thread_safe)
    pthread_mutex_lock(&observed->turn);
  int32_t code = in_y ? problem->likelihood->gradient(observed->user, x, y, &logp, in_x, in_y)
                      : observed->callback(observed->user, x, y, &logp);
  if (!observed->thread_safe)
    pthread_mutex_unlock(&observed->turn);
  *misfit = code == 0 ? -logp : INFINITY;
  if (in_y) {
    fq_scale(problem->prior->dim, -1, in_x);
    fq_scale(problem->model->n_out, -1, in_y);
  }
  return code < 0 ? fq_callback_status(code, "the likelihood") : FDNNUQ_OK;
}

static fdnnuq_status evaluate(const fdnnuq_problem *problem, const double *x, const double *y,
                              double *misfit, double *in_x, double *in_y) {
  const fdnnuq_likelihood *self = problem->likelihood;
  const fq_observations *observed = self->observed;
  double sum = INFINITY;
  *misfit = INFINITY;
  if (observed->errors == FQ_NORMAL_ERRORS && !self->n_groups)
    sum = fixed_normal_terms(observed, y, in_y);
  else if (observed->errors == FQ_CALLBACK_ERRORS)
    FQ_TRY(callback_misfit(problem, x, y, &sum, in_x, in_y));
  else if (observed->errors == FQ_CORRELATED_ERRORS)
    FQ_TRY(correlated_misfit(self, x, y, &sum, in_x, in_y));
  else if (observed->errors == FQ_POISSON_ERRORS)
    sum = poisson_terms(observed, y, in_y);
  else
    sum = scaled_terms(self, x, y, in_x, in_y);
  for (size_t g = 0; g < self->n_groups; g++)
    sum += (double)self->groups[g].n_fitted * log(x[self->groups[g].parameter]);
  if (isfinite(sum))
    *misfit = sum + observed->constant;
  return FDNNUQ_OK;
}

fdnnuq_status fq_misfit(const fdnnuq_problem *problem, const double *x, const double *y,
                        double *misfit) {
  return evaluate(problem, x, y, misfit, NULL, NULL);
}

fdnnuq_status fq_misfit_gradient(const fdnnuq_problem *problem, const double *x, const double *y,
                                 double *misfit, double *in_x, double *in_y) {
  if (!problem->has_gradient)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "the likelihood callback has no gradient; give it one "
                                             "with fdnnuq_likelihood_set_gradient");
  size_t dim = problem->prior->dim;
  size_t n_out = problem->model->n_out;
  fq_fill(dim, 0, in_x);
  fq_fill(n_out, 0, in_y);
  FQ_TRY(evaluate(problem, x, y, misfit, in_x, in_y));
  /* A Metropolis move is valid with any gradient that is a function of the point. */
  if (isinf(*misfit) || !fq_all_finite(dim, in_x) || !fq_all_finite(n_out, in_y)) {
    fq_fill(dim, 0, in_x);
    fq_fill(n_out, 0, in_y);
  }
  return FDNNUQ_OK;
}

/* Entry i of the diagonal part of W. Where y is impossible, the datum stands in for it. */
static double root_information(const fdnnuq_likelihood *self, const double *x, const double *y,
                               size_t i) {
  const fq_observations *observed = self->observed;
  if (!observed->fitted[i])
    return 0;
  double weight = observed->weight[i] / fq_noise_factor(self, x, i);
  switch (observed->errors) {
  case FQ_LOGNORMAL_ERRORS:
    return weight / (y[i] > 1e-100 * observed->data[i] ? y[i] : observed->data[i]);
  case FQ_STUDENT_ERRORS:
    return weight * sqrt((observed->degrees + 1) / (observed->degrees + 3));
  case FQ_POISSON_ERRORS:
    if (observed->data[i] == 0 && y[i] >= -observed->rounding)
      return 1 / sqrt(fmax(y[i], observed->rounding));
    return 1 / sqrt(y[i] > 0 ? y[i] : fmax(observed->data[i], 1));
  default:
    return weight;
  }
}

/* Applies L^-1 or L^-T to the fitted outputs, moving them to the front and back again. */
static void decorrelate(const fq_observations *observed, bool transposed, double *change) {
  for (size_t k = 0; k < observed->n_fitted; k++)
    change[k] = change[observed->order[k]];
  (transposed ? fq_covariance_whiten_transposed : fq_covariance_whiten)(&observed->seen, change);
  for (size_t i = observed->n, k = observed->n_fitted; i-- > 0;)
    change[i] = observed->fitted[i] ? change[--k] : 0;
}

static void weigh(const fdnnuq_problem *problem, const double *x, const double *y, size_t count,
                  double *changes) {
  const fq_observations *observed = problem->likelihood->observed;
  double computed[ON_STACK];
  for (size_t first = 0; first < observed->n; first += ON_STACK) {
    size_t width = fq_min(ON_STACK, observed->n - first);
    for (size_t i = 0; !problem->is_gaussian && i < width; i++)
      computed[i] = root_information(problem->likelihood, x, y, first + i);
    const double *weight = problem->is_gaussian ? observed->weight + first : computed;
    for (size_t row = 0; row < count; row++)
      for (size_t i = 0; i < width; i++)
        changes[row * observed->n + first + i] *= weight[i];
  }
}

void fq_misfit_whiten(const fdnnuq_problem *problem, const double *x, const double *y,
                      bool transposed, size_t count, double *changes) {
  const fq_observations *observed = problem->likelihood->observed;
  if (!transposed)
    weigh(problem, x, y, count, changes);
  for (size_t row = 0; observed->errors == FQ_CORRELATED_ERRORS && row < count; row++)
    decorrelate(observed, transposed, changes + row * observed->n);
  if (transposed)
    weigh(problem, x, y, count, changes);
}

void fq_misfit_direct_information(const fdnnuq_problem *problem, const double *x, const double *y,
                                  double *information) {
  const fdnnuq_likelihood *self = problem->likelihood;
  for (size_t g = 0; g < self->n_groups; g++) {
    double factor = x[self->groups[g].parameter];
    information[g] = self->groups[g].information / (factor * factor);
  }
}
