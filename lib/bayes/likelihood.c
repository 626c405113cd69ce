/* Making likelihoods, and checking their data. */
#include "bayes/likelihood.h"

#include "base/options.h"
#include "base/text.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

enum { MOST_DATA = 1000000000, MOST_CORRELATED_DATA = 40000 };

/* A solver's 0 is off by its tolerance, which for common defaults is within this share of its
 * largest output. The floor is a mean that no count could tell from 0. */
static const double relative_rounding = 1e-5, least_rounding = 1e-4;

typedef struct {
  bool allow_missing;
  const char *noise;
} settings;

#define CALLS_WITH_SD                                                                              \
  "fdnnuq_likelihood_normal fdnnuq_likelihood_correlated fdnnuq_likelihood_lognormal "             \
  "fdnnuq_likelihood_student"

static const fq_option data_rows[] = {
    FQ_OPTION(settings, allow_missing, FQ_FLAG, "false", "",
              "Whether a NaN in the data is a missing observation. Otherwise it is an error."),
};
FQ_OPTION_TABLE(fq_data_options, CALLS_WITH_SD " fdnnuq_likelihood_poisson", data_rows);

static const fq_option noise_rows[] = {
    FQ_OPTION(settings, noise, FQ_TEXT, "", "",
              "The label of a parameter that multiplies every sd, for noise of unknown size."),
};
FQ_OPTION_TABLE(fq_noise_options, CALLS_WITH_SD, noise_rows);

static const fq_option callback_rows[] = {
    FQ_OPTION(fq_observations, thread_safe, FQ_FLAG, "false", "",
              "Whether the callbacks may run on several threads at once."),
};
FQ_OPTION_TABLE(fq_callback_likelihood_options, "fdnnuq_likelihood_create", callback_rows);

static void destroy(void *handle) {
  fdnnuq_likelihood *self = handle;
  if (self->owner)
    fdnnuq_release(self->owner);
  else if (self->observed)
    pthread_mutex_destroy(&self->observed->turn);
}

const fq_class fq_likelihood_class = {"likelihood", destroy};

static fdnnuq_status start(fdnnuq_likelihood **self, fq_errors errors) {
  FQ_TRY(fq_handle_create((void *)self, &fq_likelihood_class, sizeof **self));
  fq_observations *observed = FQ_NEW(&(*self)->handle.arena, fq_observations, 1);
  FQ_TRY(fq_arena_status(&(*self)->handle.arena));
  *observed = (fq_observations){.errors = errors, .thread_safe = true};
  pthread_mutex_init(&observed->turn, NULL);
  (*self)->observed = observed;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_likelihood_create(fdnnuq_likelihood **out, fdnnuq_loglik_fn f, void *user,
                                       const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(f, "the likelihood callback f is NULL");
  FQ_OWNED fdnnuq_likelihood *self = NULL;
  FQ_TRY(start(&self, FQ_CALLBACK_ERRORS));
  FQ_TRY(fq_options_parse(options, &fq_callback_likelihood_options, self->observed,
                          &self->handle.arena));
  self->observed->callback = f;
  self->observed->user = user;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_likelihood_set_gradient(fdnnuq_likelihood *likelihood,
                                             fdnnuq_loglik_gradient_fn gradient) {
  FQ_REQUIRE_HANDLE(likelihood, &fq_likelihood_class);
  FQ_REQUIRE(likelihood->observed->errors == FQ_CALLBACK_ERRORS,
             "only a callback likelihood takes a gradient; the others have their own");
  likelihood->gradient = gradient;
  return FDNNUQ_OK;
}

/* The sd of output i, from the user's sds or covariance. */
static fdnnuq_status read_sd(fq_observations *self, const double *spread, size_t i) {
  if (self->errors == FQ_CORRELATED_ERRORS) {
    double variance = spread[i * self->n + i];
    FQ_REQUIRE(variance > 0, "covariance[%zu][%zu] is %g, but a variance must be positive", i, i,
               variance);
    self->sd[i] = sqrt(variance);
    return FDNNUQ_OK;
  }
  self->sd[i] = spread ? spread[i] : 1;
  FQ_REQUIRE(self->sd[i] > 0 && isfinite(1 / self->sd[i]), "%s[%zu] is %g, but must be positive",
             self->errors == FQ_STUDENT_ERRORS ? "scale" : "sd", i, self->sd[i]);
  return FDNNUQ_OK;
}

static fdnnuq_status check_datum(fq_errors errors, size_t i, double datum) {
  FQ_REQUIRE(isfinite(datum), "data[%zu] is infinite, but must be finite", i);
  FQ_REQUIRE(errors != FQ_LOGNORMAL_ERRORS || datum > 0,
             "data[%zu] is %g, but lognormal data must be positive", i, datum);
  FQ_REQUIRE(errors != FQ_POISSON_ERRORS || (datum >= 0 && datum == floor(datum)),
             "counts[%zu] is %.15g, but must be a whole number, 0 or more", i, datum);
  return FDNNUQ_OK;
}

/* Minus the logarithm of the factor that normalises one datum's density. */
static double constant_term(const fq_observations *self, size_t i) {
  double half = self->degrees / 2;
  switch (self->errors) {
  case FQ_CORRELATED_ERRORS:
    return FQ_LOG_SQRT_2PI;
  case FQ_LOGNORMAL_ERRORS:
    return FQ_LOG_SQRT_2PI + log(self->sd[i]) + self->centre[i];
  case FQ_STUDENT_ERRORS: /* sqrt(degrees) B(degrees / 2, 1 / 2), from the beta kernel's peak */
    return log(self->sd[i]) + log(self->degrees) / 2 - half * log1p(0.5 / half) -
           log1p(self->degrees) / 2 -
           fq_beta_log_kernel(half, 0.5, -log1p(0.5 / half), -log1p(self->degrees));
  case FQ_POISSON_ERRORS: /* at y = count; the misfit adds the deviance */
    return self->data[i]
               ? log(self->data[i]) - fq_gamma_log_kernel(self->data[i], log(self->data[i]))
               : 0;
  default:
    return FQ_LOG_SQRT_2PI + log(self->sd[i]);
  }
}

static fdnnuq_status read_datum(fq_observations *self, size_t i, double datum, bool allow_missing) {
  FQ_REQUIRE(
      !isnan(datum) || allow_missing, "data[%zu] is NaN; for a missing observation, give %s", i,
      self->errors == FQ_NORMAL_ERRORS ? "fdnnuq_likelihood_normal the option allow_missing=true"
                                       : "the option allow_missing=true");
  if (isnan(datum) || isinf(self->sd[i]))
    return FDNNUQ_OK;
  FQ_TRY(check_datum(self->errors, i, datum));
  self->fitted[i] = true;
  self->n_fitted++;
  self->data[i] = datum;
  self->centre[i] = self->errors == FQ_LOGNORMAL_ERRORS ? log(datum) : datum;
  self->weight[i] = self->errors == FQ_CORRELATED_ERRORS ? 1 : 1 / self->sd[i];
  self->constant += constant_term(self, i);
  if (self->errors == FQ_POISSON_ERRORS)
    self->rounding = fmax(self->rounding, least_rounding + relative_rounding * datum);
  return FDNNUQ_OK;
}

static fdnnuq_status read_covariance(fq_observations *self, fq_arena *arena,
                                     const double *covariance) {
  self->order = FQ_NEW(arena, size_t, self->n);
  FQ_TRY(fq_arena_status(arena));
  size_t n_seen = 0;
  size_t n_noisy = self->n_fitted;
  for (size_t i = 0; i < self->n; i++)
    if (isfinite(self->sd[i]))
      self->order[self->fitted[i] ? n_seen++ : n_noisy++] = i;
  FQ_TRY(fq_covariance_factor(&self->whole, arena, n_noisy, self->order, self->n, covariance));
  self->seen = self->whole;
  if (n_seen < n_noisy)
    FQ_TRY(fq_covariance_factor(&self->seen, arena, n_seen, self->order, self->n, covariance));
  self->constant += self->seen.log_determinant;
  self->fingerprint = fq_hash(self->fingerprint, covariance, self->n * self->n * sizeof(double));
  return FDNNUQ_OK;
}

static fdnnuq_status read_data(fq_observations *self, fq_arena *arena, const double *data,
                               const double *spread, bool allow_missing) {
  size_t n = self->n;
  self->data = fq_vector(arena, n);
  self->centre = self->errors == FQ_LOGNORMAL_ERRORS ? fq_vector(arena, n) : self->data;
  self->sd = fq_vector(arena, n);
  self->weight = fq_vector(arena, n);
  self->fitted = FQ_NEW(arena, bool, n);
  FQ_TRY(fq_arena_status(arena));
  self->sd_given = spread || self->errors == FQ_POISSON_ERRORS;
  for (size_t i = 0; i < n; i++) {
    FQ_TRY(read_sd(self, spread, i));
    FQ_TRY(read_datum(self, i, data[i], allow_missing));
    self->common_weight = i == 0 || self->weight[i] == self->common_weight ? self->weight[i] : 0;
  }
  self->fingerprint = fq_hash(FQ_HASH_START, self->data, n * sizeof(double));
  self->fingerprint = fq_hash(self->fingerprint, self->weight, n * sizeof(double));
  return self->errors == FQ_CORRELATED_ERRORS ? read_covariance(self, arena, spread) : FDNNUQ_OK;
}

/* `spread` holds the sds or the covariance. */
static fdnnuq_status create(fdnnuq_likelihood **out, fq_errors errors, size_t n, const double *data,
                            const double *spread, double degrees, const char *options) {
  size_t most = errors == FQ_CORRELATED_ERRORS ? MOST_CORRELATED_DATA : MOST_DATA;
  FQ_REQUIRE(n >= 1 && n <= most, "n, the number of data, is %zu, but must be from 1 to %zu", n,
             most);
  FQ_REQUIRE_POINTER(data);
  FQ_OWNED fdnnuq_likelihood *self = NULL;
  FQ_TRY(start(&self, errors));
  settings chosen = {0};
  fq_option_group groups[] = {{&fq_data_options, &chosen}, {&fq_noise_options, &chosen}};
  FQ_TRY(fq_options_parse_groups(options, errors == FQ_POISSON_ERRORS ? 1 : 2, groups,
                                 &self->handle.arena));
  self->observed->n = n;
  self->observed->degrees = degrees;
  FQ_TRY(read_data(self->observed, &self->handle.arena, data, spread, chosen.allow_missing));
  if (chosen.noise)
    FQ_TRY(fdnnuq_likelihood_set_noise(self, chosen.noise, 0, NULL));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_likelihood_gaussian(fdnnuq_likelihood **out, size_t n, const double *data,
                                         const double *sd) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(sd);
  return create(out, FQ_NORMAL_ERRORS, n, data, sd, 0, NULL);
}

fdnnuq_status fdnnuq_likelihood_normal(fdnnuq_likelihood **out, size_t n, const double *data,
                                       const double *sd, const char *options) {
  FQ_REQUIRE_OUT(out);
  return create(out, FQ_NORMAL_ERRORS, n, data, sd, 0, options);
}

fdnnuq_status fdnnuq_likelihood_correlated(fdnnuq_likelihood **out, size_t n, const double *data,
                                           const double *covariance, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(covariance);
  return create(out, FQ_CORRELATED_ERRORS, n, data, covariance, 0, options);
}

fdnnuq_status fdnnuq_likelihood_lognormal(fdnnuq_likelihood **out, size_t n, const double *data,
                                          const double *sd, const char *options) {
  FQ_REQUIRE_OUT(out);
  return create(out, FQ_LOGNORMAL_ERRORS, n, data, sd, 0, options);
}

fdnnuq_status fdnnuq_likelihood_student(fdnnuq_likelihood **out, size_t n, const double *data,
                                        const double *scale, double degrees, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(degrees >= 1e-3 && degrees <= 1e12, "degrees is %g, but must be from 0.001 to 1e12",
             degrees);
  return create(out, FQ_STUDENT_ERRORS, n, data, scale, degrees, options);
}

fdnnuq_status fdnnuq_likelihood_poisson(fdnnuq_likelihood **out, size_t n, const double *counts,
                                        const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(counts);
  return create(out, FQ_POISSON_ERRORS, n, counts, NULL, 0, options);
}

uint64_t fq_likelihood_fingerprint(const fdnnuq_likelihood *likelihood) {
  const fq_observations *observed = likelihood->observed;
  double facts[] = {observed->errors, observed->degrees, likelihood->gradient != NULL};
  uint64_t hash = fq_hash(FQ_HASH_START ^ observed->fingerprint, facts, sizeof facts);
  for (size_t i = 0; likelihood->n_groups && i < observed->n; i++) {
    size_t group = likelihood->group_of[i];
    size_t parameter = group ? likelihood->groups[group - 1].parameter : SIZE_MAX;
    hash = fq_hash(hash, &parameter, sizeof parameter);
  }
  return hash;
}
