/* Discovered equations as an ODE system, and a prior for its parameters. */
#include "analysis/discovery/equations.h"

#include "base/text.h"
#include "bayes/name.h"
#include "numerics/linalg.h"

typedef struct coefficient {
  size_t equation;
  fq_term term;
} coefficient;

typedef struct dynamics {
  fq_handle handle;
  fdnnuq_equations *equations;
  coefficient *coefficients;
  fdnnuq_forcing_fn forcing;
  void *user;
} dynamics;

static void destroy(void *handle) {
  fdnnuq_release(((dynamics *)handle)->equations);
}

static const fq_class dynamics_class = {"discovered dynamics", destroy};

/* Without a forcing, the only further variable that the equations read is the time. */
static int32_t gather(const dynamics *self, double t, const double *state, double *variables) {
  size_t n = self->equations->count;
  fq_copy(n, state, variables);
  fq_fill(self->equations->library.n_variables - n, t, variables + n);
  return self->forcing ? self->forcing(self->user, t, variables + n) : 0;
}

static int32_t rate_of(void *user, double t, const double *state, const double *parameters,
                       double *rate) {
  const dynamics *self = user;
  double variables[FQ_MOST_VARIABLES];
  int32_t code = gather(self, t, state, variables);
  fq_fill(self->equations->count, 0, rate);
  for (size_t c = 0; c < self->equations->n_coefficients && code == 0; c++) {
    const fq_term *term = &self->coefficients[c].term;
    double value = fq_monomial(term, variables);
    if (term->function)
      code = term->function(term->user, 1, variables, &value);
    rate[self->coefficients[c].equation] += parameters[c] * value;
  }
  return code;
}

/* For monomials only. */
static int32_t adjoint_of(void *user, double t, const double *state, const double *parameters,
                          const double *weights, double *in_state, double *in_parameters) {
  const dynamics *self = user;
  double variables[FQ_MOST_VARIABLES];
  int32_t code = gather(self, t, state, variables);
  for (size_t c = 0; c < self->equations->n_coefficients && code == 0; c++) {
    const fq_term *term = &self->coefficients[c].term;
    double weight = weights[self->coefficients[c].equation];
    in_parameters[c] = weight * fq_monomial(term, variables);
    for (size_t k = 0; k < term->degree && term->factors[k] < self->equations->count; k++) {
      double product = weight * parameters[c];
      for (size_t other = 0; other < term->degree; other++)
        product *= other == k ? 1 : variables[term->factors[other]];
      in_state[term->factors[k]] += product;
    }
  }
  return code;
}

typedef struct label {
  char text[FQ_NAME_BYTES + 1];
} label;

/* `entry` counts through the matrix of weights. */
static label label_of(const fdnnuq_equations *equations, size_t entry) {
  label name;
  size_t e = entry / equations->library.count;
  size_t j = entry % equations->library.count;
  if (fq_format(name.text, sizeof name.text, "%s: %s", equations->sides[e],
                equations->library.names[j]) > FQ_NAME_BYTES)
    fq_format(name.text, sizeof name.text, "equation %zu: term %zu", e, j);
  return name;
}

static fdnnuq_status check_coefficients(const fdnnuq_equations *equations) {
  FQ_TRY(fq_equations_require_library(equations));
  FQ_REQUIRE(equations->n_coefficients > 0, "the equations have no terms");
  return FDNNUQ_OK;
}

/* The user's function may read any variable. */
static fdnnuq_status check_unforced(const fdnnuq_equations *equations, size_t j) {
  const fq_library *library = &equations->library;
  const fq_term *term = &library->terms[j];
  for (size_t v = equations->count; v < library->n_variables; v++)
    FQ_REQUIRE(strcmp(library->variables[v], "t") == 0 ||
                   !(term->function || memchr(term->factors, (int)v, term->degree)),
               "the term %s needs '%s', which has no equation: pass a forcing that gives it",
               library->names[j], library->variables[v]);
  return FDNNUQ_OK;
}

static fdnnuq_status add_coefficients(fdnnuq_system *system, dynamics *self) {
  const fdnnuq_equations *equations = self->equations;
  size_t terms = equations->library.count;
  bool monomials = true;
  for (size_t entry = 0, c = 0; entry < equations->count * terms; entry++) {
    if (equations->weights[entry] == 0)
      continue;
    if (!self->forcing)
      FQ_TRY(check_unforced(equations, entry % terms));
    self->coefficients[c] = (coefficient){entry / terms, equations->library.terms[entry % terms]};
    monomials &= !self->coefficients[c++].term.function;
    label name = label_of(equations, entry);
    FQ_TRY(fdnnuq_system_add_parameter(system, name.text, 0, NULL));
  }
  return fdnnuq_system_set_adjoint(system, monomials ? adjoint_of : NULL);
}

fdnnuq_status fdnnuq_equations_system(fdnnuq_system **out, fdnnuq_equations *equations,
                                      fdnnuq_forcing_fn forcing, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(check_coefficients(equations));
  FQ_REQUIRE(equations->library.n_axes == 0, "these are PDEs, and a system holds only ODEs");
  FQ_OWNED dynamics *self = NULL;
  FQ_TRY(fq_handle_create(&self, &dynamics_class, sizeof *self));
  self->equations = fdnnuq_retain(equations);
  self->forcing = forcing;
  self->user = user;
  self->coefficients = FQ_NEW(&self->handle.arena, coefficient, equations->n_coefficients);
  FQ_TRY(fq_arena_status(&self->handle.arena));
  FQ_OWNED fdnnuq_system *system = NULL;
  FQ_TRY(fdnnuq_system_create(&system, equations->count, rate_of, self));
  FQ_TRY(add_coefficients(system, self));
  FQ_TRY(fdnnuq_on_release(system, fdnnuq_release, self));
  fdnnuq_retain(self);
  *out = fdnnuq_retain(system);
  return FDNNUQ_OK;
}

typedef struct prior_settings {
  double widen;
} prior_settings;

static const fq_option prior_rows[] = {
    FQ_OPTION(prior_settings, widen, FQ_REAL, "5", "(0, inf)",
              "The prior's sds over the error bars. A wide prior keeps the data that found the "
              "equations from counting twice."),
};
FQ_OPTION_TABLE(fq_equations_prior_options, "fdnnuq_equations_prior", prior_rows);

fdnnuq_status fdnnuq_equations_prior(fdnnuq_prior **out, const fdnnuq_equations *equations,
                                     const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(check_coefficients(equations));
  FQ_SCRATCH(scratch);
  prior_settings settings;
  FQ_TRY(fq_options_parse(options, &fq_equations_prior_options, &settings, &scratch));
  FQ_OWNED fdnnuq_prior *prior = NULL;
  FQ_TRY(fdnnuq_prior_create(&prior));
  for (size_t entry = 0; entry < equations->count * equations->library.count; entry++) {
    if (equations->weights[entry] == 0)
      continue;
    label name = label_of(equations, entry);
    FQ_TRY(fdnnuq_prior_add(prior, name.text, "normal", equations->weights[entry],
                            settings.widen * equations->sds[entry], NULL));
  }
  *out = fdnnuq_retain(prior);
  return FDNNUQ_OK;
}
