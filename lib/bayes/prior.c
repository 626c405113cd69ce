/* Building a prior. */
#include "bayes/prior.h"

#include "base/options.h"
#include "base/text.h"
#include "bayes/covariance.h"
#include "bayes/marginal.h"
#include "bayes/name.h"
#include "numerics/linalg.h"
#include <float.h>
#include <math.h>

enum { MOST_PARAMETERS = 10000000, SLOTS_EACH = 4 };

typedef struct {
  double lower, upper;
  size_t size;
  bool to_model;
} settings;

static const fq_option marginal_rows[] = {
    FQ_OPTION(settings, lower, FQ_REAL, "", "[-inf, inf]", "Truncates the distribution below."),
    FQ_OPTION(settings, upper, FQ_REAL, "", "[-inf, inf]", "Truncates the distribution above."),
    FQ_OPTION(settings, size, FQ_INTEGER, "", "[1, 10000000]",
              "Makes a vector of this many independent parameters."),
};
FQ_OPTION_TABLE(fq_marginal_options, "fdnnuq_prior_add fdnnuq_prior_add_custom", marginal_rows);

static const fq_option variable_rows[] = {
    FQ_OPTION(settings, to_model, FQ_FLAG, "true", "",
              "Whether the solver sees the parameter. The likelihood always does."),
};
FQ_OPTION_TABLE(fq_variable_options,
                "fdnnuq_prior_add fdnnuq_prior_add_custom fdnnuq_prior_add_correlated",
                variable_rows);

static void destroy(void *handle) {
  fdnnuq_release(((fdnnuq_prior *)handle)->owner);
}

const fq_class fq_prior_class = {"prior", destroy};

fdnnuq_status fdnnuq_prior_create(fdnnuq_prior **out) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_handle_create(out, &fq_prior_class, sizeof **out));
  (*out)->fingerprint = FQ_HASH_START;
  return FDNNUQ_OK;
}

/* A slot holds 0 if free, 2 i + 1 for label i, or 2 v + 2 for the name of variable v. */
static size_t *slot_of(const fdnnuq_prior *prior, const char *text) {
  size_t count = SLOTS_EACH * prior->capacity;
  for (size_t at = fq_hash(FQ_HASH_START, text, strlen(text)) % count;; at = (at + 1) % count) {
    size_t entry = prior->slots[at];
    if (!entry || strcmp(text, entry % 2 ? prior->labels[entry / 2]
                                         : prior->variables[entry / 2 - 1].name) == 0)
      return &prior->slots[at];
  }
}

size_t fq_prior_find(const fdnnuq_prior *prior, const char *label) {
  size_t entry = prior->dim ? *slot_of(prior, label) : 0;
  return entry % 2 ? entry / 2 : prior->dim;
}

static void index_variable(fdnnuq_prior *prior, size_t index) {
  const fq_variable *variable = &prior->variables[index];
  if (variable->is_vector)
    *slot_of(prior, variable->name) = 2 * index + 2;
  for (size_t i = variable->first; i < variable->first + variable->size; i++)
    *slot_of(prior, prior->labels[i]) = 2 * i + 1;
}

static fdnnuq_status reserve(fdnnuq_prior *prior, size_t dim) {
  if (dim <= prior->capacity)
    return FDNNUQ_OK;
  size_t capacity = fq_max(dim, 2 * prior->capacity);
  fq_arena *arena = &prior->handle.arena;
  prior->model_index = fq_arena_resize(arena, prior->model_index, capacity, 1, sizeof(size_t));
  prior->labels =
      (const char **)fq_arena_resize(arena, (void *)prior->labels, capacity, 1, sizeof(char *));
  prior->bounded = fq_arena_resize(arena, prior->bounded, capacity, 1, sizeof(bool));
  prior->variables = fq_arena_resize(arena, prior->variables, capacity, 1, sizeof(fq_variable));
  prior->lower = fq_arena_resize(arena, prior->lower, capacity, 1, sizeof(double));
  prior->upper = fq_arena_resize(arena, prior->upper, capacity, 1, sizeof(double));
  prior->centre = fq_arena_resize(arena, prior->centre, capacity, 1, sizeof(double));
  prior->spread = fq_arena_resize(arena, prior->spread, capacity, 1, sizeof(double));
  prior->precision = fq_arena_resize(arena, prior->precision, capacity, 1, sizeof(double));
  prior->curved = fq_arena_resize(arena, prior->curved, capacity, 1, sizeof(fq_marginal_column));
  prior->correlated = fq_arena_resize(arena, prior->correlated, capacity, 1, sizeof(size_t));
  prior->slots = fq_arena_resize(arena, prior->slots, capacity, SLOTS_EACH, sizeof(size_t));
  FQ_TRY(fq_arena_status(arena));
  prior->capacity = capacity;
  memset(prior->slots, 0, SLOTS_EACH * capacity * sizeof(size_t));
  for (size_t v = 0; v < prior->n_variables; v++)
    index_variable(prior, v);
  return FDNNUQ_OK;
}

static void plan_map(fdnnuq_prior *prior, const fq_variable *variable) {
  const fq_marginal *marginal = variable->marginal;
  bool affine = marginal && fq_marginal_is_affine(marginal);
  for (size_t i = prior->dim; i < prior->dim + variable->size; i++) {
    prior->centre[i] = affine ? marginal->a : 0;
    prior->spread[i] = affine ? marginal->b : 1;
    prior->precision[i] = affine ? fmin(1 / marginal->b, DBL_MAX) : 0;
    if (marginal && !affine)
      prior->curved[prior->n_curved++] = (fq_marginal_column){i, marginal};
  }
  if (affine)
    prior->log_normaliser += (double)variable->size * (log(marginal->b) + FQ_LOG_SQRT_2PI);
  if (!marginal)
    prior->correlated[prior->n_correlated++] = prior->n_variables;
}

/* Takes in a variable whose labels stand ready after the prior's own. */
static void commit(fdnnuq_prior *prior, const fq_variable *variable) {
  for (size_t i = prior->dim; i < prior->dim + variable->size; i++) {
    prior->lower[i] = variable->marginal ? variable->marginal->lower : -INFINITY;
    prior->upper[i] = variable->marginal ? variable->marginal->upper : INFINITY;
    prior->bounded[i] = isfinite(prior->lower[i]) && isfinite(prior->upper[i]);
    if (variable->to_model)
      prior->model_index[prior->n_model++] = i;
  }
  plan_map(prior, variable);
  prior->dim += variable->size;
  prior->variables[prior->n_variables] = *variable;
  index_variable(prior, prior->n_variables++);
}

fdnnuq_status fq_prior_copy(fdnnuq_prior **out, fdnnuq_prior *prior) {
  FQ_OWNED fdnnuq_prior *copy = NULL;
  FQ_TRY(fdnnuq_prior_create(&copy));
  FQ_TRY(reserve(copy, prior->dim));
  copy->owner = fdnnuq_retain(prior);
  copy->fingerprint = prior->fingerprint;
  for (size_t i = 0; i < prior->dim; i++)
    copy->labels[i] = prior->labels[i];
  for (size_t v = 0; v < prior->n_variables; v++)
    commit(copy, &prior->variables[v]);
  *out = fdnnuq_retain(copy);
  return FDNNUQ_OK;
}

static fdnnuq_status label_vector(fdnnuq_prior *prior, const fq_variable *variable) {
  size_t bytes = fq_format(NULL, 0, "%s[%zu]", variable->name, variable->size) + 1;
  char *label = fq_arena_take(&prior->handle.arena, variable->size, bytes, 1);
  FQ_TRY(fq_arena_status(&prior->handle.arena));
  for (size_t i = 0; i < variable->size; i++, label += bytes) {
    fq_format(label, bytes, "%s[%zu]", variable->name, i);
    FQ_REQUIRE(!*slot_of(prior, label), "the prior already has '%s'", label);
    prior->labels[variable->first + i] = label;
  }
  return FDNNUQ_OK;
}

/* `law` is a hash of the variable's distribution. */
static fdnnuq_status append(fdnnuq_prior *prior, fq_variable variable, uint64_t law) {
  FQ_REQUIRE(variable.size <= MOST_PARAMETERS - prior->dim, "a prior holds at most %d parameters",
             MOST_PARAMETERS);
  variable.first = prior->dim;
  variable.name = fq_clone_text(&prior->handle.arena, variable.name);
  FQ_TRY(fq_arena_status(&prior->handle.arena));
  FQ_TRY(reserve(prior, prior->dim + variable.size));
  prior->labels[prior->dim] = variable.name;
  if (variable.is_vector)
    FQ_TRY(label_vector(prior, &variable));
  commit(prior, &variable);
  uint64_t facts[] = {law, variable.size, variable.is_vector, variable.to_model};
  prior->fingerprint = fq_hash(prior->fingerprint, variable.name, strlen(variable.name) + 1);
  prior->fingerprint = fq_hash(prior->fingerprint, facts, sizeof facts);
  return FDNNUQ_OK;
}

/* Checks the name and reads the options. `marginal` adds the keys of an independent variable. */
static fdnnuq_status begin(const fdnnuq_prior *prior, const char *name, const char *options,
                           bool marginal, settings *chosen) {
  FQ_REQUIRE(!prior->owner, "a problem's copy of its prior cannot be added to");
  FQ_TRY(fq_check_name(name));
  FQ_REQUIRE(!prior->dim || !*slot_of(prior, name), "the prior already has this name");
  FQ_SCRATCH(scratch);
  fq_option_group groups[] = {{&fq_variable_options, chosen}, {&fq_marginal_options, chosen}};
  return fq_options_parse_groups(options, marginal ? 2 : 1, groups, &scratch);
}

/* Names the parameter in a failure, after which the prior can be added to again. */
static fdnnuq_status finish(fdnnuq_prior *prior, const char *name, fdnnuq_status status) {
  prior->handle.arena.failed = false;
  if (status == FDNNUQ_OK)
    return status;
  char shown[FQ_NAME_BYTES + 1];
  fq_show_name(name, shown);
  return FQ_FAIL(status, "parameter '%s': %s", shown, fdnnuq_last_error());
}

static fdnnuq_status append_marginal(fdnnuq_prior *prior, const char *name,
                                     const fq_marginal *marginal, const settings *chosen) {
  /* The map at a few points tells apart what the parameters do not. */
  double facts[] = {-3,
                    -1,
                    -0.3,
                    0.1,
                    0.7,
                    2,
                    marginal->family,
                    marginal->a,
                    marginal->b,
                    marginal->lower,
                    marginal->upper};
  if (marginal->family == FQ_CUSTOM)
    fq_marginals_map(1, &(fq_marginal_column){0, marginal}, 6, 1, facts);
  fq_variable variable = {.name = name,
                          .size = fq_max(chosen->size, 1),
                          .is_vector = chosen->size > 0,
                          .to_model = chosen->to_model,
                          .marginal = marginal};
  return append(prior, variable, fq_hash(FQ_HASH_START, facts, sizeof facts));
}

/* A recent variable's distribution, if it is the same; it may have taken a table to prepare. */
static const fq_marginal *recent_twin(const fdnnuq_prior *prior, const fq_marginal *wanted) {
  for (size_t back = 1; back <= fq_min(prior->n_variables, 16); back++) {
    const fq_marginal *old = prior->variables[prior->n_variables - back].marginal;
    if (old && old->family == wanted->family && old->a == wanted->a && old->b == wanted->b &&
        old->lower == wanted->lower && old->upper == wanted->upper)
      return old;
  }
  return NULL;
}

static fdnnuq_status add_family(fdnnuq_prior *prior, const char *name, const char *family, double a,
                                double b, const char *options) {
  settings chosen;
  FQ_TRY(begin(prior, name, options, true, &chosen));
  fq_marginal wanted;
  FQ_TRY(fq_marginal_describe(&wanted, family, a, b, chosen.lower, chosen.upper));
  const fq_marginal *twin = recent_twin(prior, &wanted);
  if (twin)
    return append_marginal(prior, name, twin, &chosen);
  fq_marginal *marginal = FQ_NEW(&prior->handle.arena, fq_marginal, 1);
  FQ_TRY(fq_arena_status(&prior->handle.arena));
  *marginal = wanted;
  FQ_TRY(fq_marginal_prepare(marginal, &prior->handle.arena));
  return append_marginal(prior, name, marginal, &chosen);
}

fdnnuq_status fdnnuq_prior_add(fdnnuq_prior *prior, const char *name, const char *family, double a,
                               double b, const char *options) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE_POINTER(name);
  return finish(prior, name, add_family(prior, name, family, a, b, options));
}

static fdnnuq_status add_custom(fdnnuq_prior *prior, const char *name,
                                fdnnuq_distribution_fn quantile, fdnnuq_distribution_fn cdf,
                                void *user, const char *options) {
  FQ_REQUIRE_POINTER(quantile);
  FQ_REQUIRE_POINTER(cdf);
  settings chosen;
  FQ_TRY(begin(prior, name, options, true, &chosen));
  fq_marginal *marginal = FQ_NEW(&prior->handle.arena, fq_marginal, 1);
  FQ_TRY(fq_arena_status(&prior->handle.arena));
  FQ_TRY(fq_marginal_custom(marginal, &prior->handle.arena, quantile, cdf, user, chosen.lower,
                            chosen.upper));
  return append_marginal(prior, name, marginal, &chosen);
}

fdnnuq_status fdnnuq_prior_add_custom(fdnnuq_prior *prior, const char *name,
                                      fdnnuq_distribution_fn quantile, fdnnuq_distribution_fn cdf,
                                      void *user, const char *options) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE_POINTER(name);
  return finish(prior, name, add_custom(prior, name, quantile, cdf, user, options));
}

static fdnnuq_status add_correlated(fdnnuq_prior *prior, const char *name, size_t n,
                                    const double *mean, const double *covariance,
                                    const char *options) {
  settings chosen;
  FQ_TRY(begin(prior, name, options, false, &chosen));
  FQ_REQUIRE(n >= 1 && n <= 40000, "n is %zu, but must be from 1 to 40000", n);
  FQ_TRY(fq_require_finite("mean", n, mean));
  FQ_REQUIRE_POINTER(covariance);
  fq_arena *arena = &prior->handle.arena;
  fq_covariance *factored = FQ_NEW(arena, fq_covariance, 1);
  fq_variable variable = {.name = name,
                          .size = n,
                          .is_vector = true,
                          .to_model = chosen.to_model,
                          .covariance = factored,
                          .mean = fq_clone(arena, n, mean)};
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_covariance_factor(factored, arena, n, NULL, n, covariance));
  uint64_t law = fq_hash(FQ_HASH_START, mean, n * sizeof *mean);
  return append(prior, variable, fq_hash(law, covariance, n * n * sizeof *covariance));
}

fdnnuq_status fdnnuq_prior_add_correlated(fdnnuq_prior *prior, const char *name, size_t n,
                                          const double *mean, const double *covariance,
                                          const char *options) {
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE_POINTER(name);
  return finish(prior, name, add_correlated(prior, name, n, mean, covariance, options));
}
