/* Building and evaluating libraries of terms. */
#include "analysis/discovery/terms.h"

#include "analysis/discovery/sparse.h"
#include "base/floats.h"
#include "base/text.h"
#include "bayes/name.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_DEGREE = 32, STRIP = 64 };

const fq_class fq_terms_class = {"terms", NULL};

typedef struct settings {
  size_t degree, order;
  bool constant;
} settings;

static const fq_option monomial_rows[] = {
    FQ_OPTION(settings, degree, FQ_INTEGER, "2", "[0, 20]", "The highest degree of a monomial."),
    FQ_OPTION(settings, constant, FQ_FLAG, "true", "", "Whether 1 is a term."),
};
FQ_OPTION_TABLE(fq_monomial_options, "fdnnuq_terms_create fdnnuq_terms_create_spatial",
                monomial_rows);

static const fq_option spatial_rows[] = {
    FQ_OPTION(settings, order, FQ_INTEGER, "2", "[1, 4]", "The highest order of a derivative."),
};
FQ_OPTION_TABLE(fq_spatial_options, "fdnnuq_terms_create_spatial", spatial_rows);

static fdnnuq_status require_new(const char *kind, const char *name, size_t count,
                                 const char *const *names) {
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(strcmp(name, names[i]) != 0, "two %ss are named '%s'", kind, name);
  return FDNNUQ_OK;
}

static fdnnuq_status append(fdnnuq_terms *self, const char *name, fq_term term) {
  fq_library *library = &self->library;
  fq_arena *arena = &self->handle.arena;
  FQ_TRY(fq_arena_status(arena));
  FQ_REQUIRE(library->count < FQ_MOST_TERMS,
             "the library would have more than 4096 terms; lower its degree");
  FQ_TRY(require_new("term", name, library->count, library->names));
  if (library->count == self->room) {
    self->room = 2 * self->room + 32;
    library->terms = fq_arena_resize(arena, library->terms, self->room, 1, sizeof term);
    library->names = fq_arena_resize(arena, library->names, self->room, 1, sizeof name);
    FQ_TRY(fq_arena_status(arena));
  }
  library->names[library->count] = name;
  library->terms[library->count++] = term;
  return FDNNUQ_OK;
}

static fdnnuq_status append_monomial(fdnnuq_terms *self, size_t degree, const uint8_t *factors) {
  fq_text name = {.arena = &self->handle.arena};
  uint8_t *copy = FQ_NEW(name.arena, uint8_t, degree);
  FQ_TRY(fq_arena_status(name.arena));
  memcpy(copy, factors, degree);
  for (size_t k = 0, power = 0; k < degree; k += power) {
    for (power = 1; k + power < degree && factors[k + power] == factors[k];)
      power++;
    fq_append(&name, "%s%s", k ? "*" : "", self->library.variables[factors[k]]);
    if (power > 1)
      fq_append(&name, "^%zu", power);
  }
  return append(self, degree ? name.chars : "1", (fq_term){.degree = degree, .factors = copy});
}

/* Steps through the rising sequences of `length` numbers below `bound`, from all zeros. */
static bool next_choice(size_t length, size_t bound, uint8_t *choice) {
  size_t k = length;
  while (k > 0 && choice[k - 1] + 1u == bound)
    k--;
  if (k > 0)
    memset(choice + k - 1, choice[k - 1] + 1, length - k + 1);
  return k > 0;
}

/* Monomials of the fields, times the variable `derivative` unless that is 0. */
static fdnnuq_status append_monomials(fdnnuq_terms *self, const settings *options,
                                      size_t derivative) {
  for (size_t degree = !derivative && !options->constant; degree <= options->degree; degree++) {
    uint8_t factors[MOST_DEGREE] = {0};
    factors[degree] = (uint8_t)derivative;
    do
      FQ_TRY(append_monomial(self, degree + (derivative > 0), factors));
    while (next_choice(degree, self->library.n_fields, factors));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status append_variable(fdnnuq_terms *self, const fq_text *name, fq_partial partial) {
  fq_library *library = &self->library;
  FQ_TRY(fq_arena_status(name->arena));
  FQ_REQUIRE(library->n_variables < FQ_MOST_VARIABLES,
             "the library would have more than 256 variables");
  FQ_TRY(require_new("variable", name->chars, library->n_variables, library->variables));
  library->variables[library->n_variables] = name->chars;
  library->partials[library->n_variables++] = partial;
  return FDNNUQ_OK;
}

static fdnnuq_status append_fields(fdnnuq_terms *self, const char *const *names) {
  for (size_t i = 0; i < self->library.n_fields; i++) {
    fq_text name = {.arena = &self->handle.arena};
    if (names) {
      FQ_REQUIRE(names[i], "names[%zu] is NULL", i);
      FQ_TRY(fq_check_name(names[i]));
      fq_append(&name, "%s", names[i]);
    } else {
      fq_append(&name, "%s%zu", self->library.n_axes ? "u" : "x", i);
    }
    FQ_TRY(append_variable(self, &name, (fq_partial){.field = i}));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status append_partials(fdnnuq_terms *self, size_t field, size_t order) {
  uint8_t axes[FQ_MOST_ORDER] = {0};
  do {
    fq_partial partial = {.field = field};
    fq_text name = {.arena = &self->handle.arena};
    fq_append(&name, "%s_", self->library.variables[field]);
    for (size_t k = 0; k < order; k++) {
      partial.orders[axes[k]]++;
      fq_append(&name, "%c", 'x' + axes[k]);
    }
    FQ_TRY(append_variable(self, &name, partial));
  } while (next_choice(order, self->library.n_axes, axes));
  return FDNNUQ_OK;
}

static fdnnuq_status create(fdnnuq_terms **out, size_t n_fields, const char *const *names,
                            size_t n_axes, const char *text) {
  FQ_REQUIRE(n_fields >= 1 && n_fields <= FQ_MOST_VARIABLES,
             "there are %zu variables, but there must be 1 to 256", n_fields);
  FQ_OWNED fdnnuq_terms *self = NULL;
  FQ_TRY(fq_handle_create(&self, &fq_terms_class, sizeof *self));
  fq_arena *arena = &self->handle.arena;
  settings options = {0};
  fq_option_group groups[] = {{&fq_monomial_options, &options}, {&fq_spatial_options, &options}};
  FQ_TRY(fq_options_parse_groups(text, n_axes ? 2 : 1, groups, arena));
  self->library = (fq_library){.n_fields = n_fields,
                               .n_axes = n_axes,
                               .variables = FQ_NEW(arena, const char *, FQ_MOST_VARIABLES),
                               .partials = FQ_NEW(arena, fq_partial, FQ_MOST_VARIABLES)};
  FQ_TRY(append_fields(self, names));
  for (size_t order = 1; order <= options.order; order++)
    for (size_t field = 0; field < n_fields; field++)
      FQ_TRY(append_partials(self, field, order));
  FQ_TRY(append_monomials(self, &options, 0));
  for (size_t derivative = n_fields; derivative < self->library.n_variables; derivative++)
    FQ_TRY(append_monomials(self, &options, derivative));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_terms_create(fdnnuq_terms **out, size_t n_variables, const char *const *names,
                                  const char *options) {
  FQ_REQUIRE_OUT(out);
  return create(out, n_variables, names, 0, options);
}

fdnnuq_status fdnnuq_terms_create_spatial(fdnnuq_terms **out, size_t n_fields,
                                          const char *const *names, size_t n_axes,
                                          const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(n_axes >= 1 && n_axes <= FQ_MOST_AXES, "n_axes is %zu, but must be 1 to 3", n_axes);
  return create(out, n_fields, names, n_axes, options);
}

fdnnuq_status fdnnuq_terms_add_monomial(fdnnuq_terms *terms, const size_t *powers) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  FQ_REQUIRE_POINTER(powers);
  uint8_t factors[MOST_DEGREE] = {0};
  size_t degree = 0;
  for (size_t i = 0; i < terms->library.n_variables; degree += powers[i++]) {
    FQ_REQUIRE(powers[i] <= MOST_DEGREE - degree, "the powers add up to more than 32");
    memset(factors + degree, (int)i, powers[i]);
  }
  return append_monomial(terms, degree, factors);
}

fdnnuq_status fdnnuq_terms_add(fdnnuq_terms *terms, const char *name, fdnnuq_term_fn function,
                               void *user) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  FQ_REQUIRE_POINTER(function);
  FQ_REQUIRE_POINTER(name);
  FQ_TRY(fq_check_name(name));
  return append(terms, fq_clone_text(&terms->handle.arena, name),
                (fq_term){.function = function, .user = user});
}

fdnnuq_status fdnnuq_terms_sizes(const fdnnuq_terms *terms, size_t *n_variables, size_t *n_terms) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  if (n_variables)
    *n_variables = terms->library.n_variables;
  if (n_terms)
    *n_terms = terms->library.count;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_terms_names(const fdnnuq_terms *terms, const char *const **variables,
                                 const char *const **names) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  if (variables)
    *variables = terms->library.variables;
  if (names)
    *names = terms->library.names;
  return FDNNUQ_OK;
}

fdnnuq_status fq_terms_check(const fdnnuq_terms *terms, size_t n_states) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  FQ_REQUIRE(terms->library.count > 0, "the library has no terms");
  FQ_REQUIRE(n_states >= 1 && n_states <= terms->library.n_fields,
             "n_states is %zu, but must be 1 to %zu", n_states, terms->library.n_fields);
  return FDNNUQ_OK;
}

fq_library fq_library_copy(const fq_library *library, fq_arena *arena) {
  fq_library copy = *library;
  copy.terms = FQ_NEW(arena, fq_term, copy.count);
  copy.names = FQ_NEW(arena, const char *, copy.count);
  for (size_t j = 0; j < copy.count && !arena->failed; j++) {
    copy.terms[j] = library->terms[j];
    copy.names[j] = library->names[j];
  }
  return copy;
}

/* A strip is transposed, so that each product runs along its rows. */
static void eval_monomials(const fq_library *library, size_t count, const double *variables,
                           double *restrict columns, double *restrict design) {
  fq_transpose(count, library->n_variables, variables, columns);
  for (size_t j = 0; j < library->count; j++) {
    double values[STRIP];
    fq_fill(count, 1, values);
    for (size_t k = 0; k < library->terms[j].degree; k++)
      for (size_t i = 0; i < count; i++)
        values[i] *= columns[library->terms[j].factors[k] * count + i];
    for (size_t i = 0; i < count; i++)
      design[i * library->count + j] = values[i];
  }
}

static fdnnuq_status eval_function(const fq_library *library, size_t j, size_t count,
                                   const double *variables, double *design) {
  FQ_SCRATCH(scratch);
  double *values = fq_vector(&scratch, count);
  FQ_TRY(fq_arena_status(&scratch));
  fq_fill(count, NAN, values);
  fq_callback_begin();
  int32_t code = library->terms[j].function(library->terms[j].user, count, variables, values);
  if (fq_callback_status(code, "its function") != FDNNUQ_OK)
    return FQ_FAIL(code < 0 ? FDNNUQ_ERROR_STOPPED : FDNNUQ_ERROR_ARGUMENT, "term '%s': %s",
                   library->names[j], fdnnuq_last_error());
  for (size_t i = 0; i < count; i++)
    design[i * library->count + j] = values[i];
  return FDNNUQ_OK;
}

fdnnuq_status fq_library_eval(const fq_library *library, size_t count, const double *variables,
                              double *design) {
  FQ_QUIET_FLOATS();
  FQ_SCRATCH(scratch);
  size_t terms = library->count;
  double *columns = fq_matrix(&scratch, library->n_variables, STRIP);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < count; i += STRIP)
    eval_monomials(library, fq_min(STRIP, count - i), variables + i * library->n_variables, columns,
                   design + i * terms);
  for (size_t j = 0; j < terms; j++)
    if (library->terms[j].function)
      FQ_TRY(eval_function(library, j, count, variables, design));
  if (!fq_all_finite(count * terms, design))
    for (size_t i = 0; i < count * terms; i++)
      FQ_REQUIRE(isfinite(design[i]), "term '%s' is %g in row %zu, but must be finite",
                 library->names[i % terms], design[i], i / terms);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_terms_eval(const fdnnuq_terms *terms, size_t count, const double *variables,
                                double *design) {
  FQ_REQUIRE_HANDLE(terms, &fq_terms_class);
  FQ_REQUIRE_POINTER(design);
  FQ_TRY(fq_require_finite("variables", count * terms->library.n_variables, variables));
  return fq_library_eval(&terms->library, count, variables, design);
}
