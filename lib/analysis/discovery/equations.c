/* Reading equations: their text, figures and verdict. */
#include "analysis/discovery/equations.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

static void destroy(void *handle) {
  fdnnuq_release(((fdnnuq_equations *)handle)->terms);
}

const fq_class fq_equations_class = {"equations", destroy};

/* Two digits of the error bar, and the weight to the same place. */
static void append_weight(fq_text *text, double size, double sd) {
  int lead = (int)floor(log10(fmax(fmax(size, sd), 1e-300)));
  int digits = (int)fmin(lead + 1 - floor(log10(fmax(sd, 1e-300))), 15);
  if (lead >= -4 && lead < 6) {
    int decimals = digits > lead ? digits - lead : 0;
    fq_append(text, "(%.*f +- %.*f)", decimals, size, decimals, sd);
  } else {
    double unit = pow(10, lead);
    fq_append(text, "(%.*f +- %.*f)e%d", digits, size / unit, digits, sd / unit, lead);
  }
}

static void append_equation(fq_text *text, const fdnnuq_equations *self, size_t e) {
  const fq_fit *fit = &self->fits[e];
  bool first = true;
  fq_append(text, "%s =", self->sides[e]);
  for (size_t j = 0; j < self->library.count; j++) {
    if (fit->weights[j] == 0)
      continue;
    bool negative = fit->weights[j] < 0;
    fq_append(text, "%s", first ? (negative ? " -" : " ") : (negative ? " - " : " + "));
    append_weight(text, fabs(fit->weights[j]), fit->sds[j]);
    if (strcmp(self->library.names[j], "1") != 0)
      fq_append(text, " %s", self->library.names[j]);
    first = false;
  }
  fq_append(text, "%s\n", first ? " 0" : "");
}

/* A bare design's columns are x0, x1 and so on. */
static fdnnuq_status name_columns(fq_library *library, fq_arena *arena) {
  enum { BYTES = 8 };
  char *chars = FQ_NEW(arena, char, BYTES * library->count);
  library->names = FQ_NEW(arena, const char *, library->count);
  FQ_TRY(fq_arena_status(arena));
  for (size_t j = 0; j < library->count; j++) {
    fq_format(chars + BYTES * j, BYTES, "x%zu", j);
    library->names[j] = chars + BYTES * j;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_equations_describe(fdnnuq_equations *self) {
  fq_arena *arena = &self->handle.arena;
  if (!self->terms)
    FQ_TRY(name_columns(&self->library, arena));
  self->sides = FQ_NEW(arena, const char *, self->count);
  fq_text text = {.arena = arena};
  for (size_t e = 0; e < self->count; e++) {
    fq_text side = {.arena = arena};
    if (self->terms)
      fq_append(&side, "%s%s", self->library.variables[e], self->library.n_axes ? "_t" : "'");
    else
      fq_append(&side, "y%zu", e);
    FQ_TRY(fq_arena_status(arena));
    self->sides[e] = side.chars;
    append_equation(&text, self, e);
  }
  self->text = text.chars;
  return fq_arena_status(arena);
}

/* A series tells its own noise, so a residual well above that is the library's fault. */
static bool lacks_terms(const fdnnuq_equations *self, size_t e) {
  const fq_fit *fit = &self->fits[e];
  if (!self->facts)
    return fit->count && fit->unexplained > 0.5;
  return fit->unexplained > 0.1 && fit->residual_sd > 2 * self->facts[e].noise_in_rows;
}

fdnnuq_status fq_equations_verdict(const fdnnuq_equations *self) {
  for (size_t e = 0; e < self->count; e++) {
    const fq_fit *fit = &self->fits[e];
    if (lacks_terms(self, e))
      return FQ_FAIL(FDNNUQ_UNRELIABLE,
                     "the equation for %s leaves %.0f%% of it unexplained: the library lacks a "
                     "term or a variable, or the data have outliers or are too noisy or coarse",
                     self->sides[e], 100 * fit->unexplained);
    if (fit->rival.margin < 2)
      return FQ_FAIL(FDNNUQ_UNRELIABLE,
                     "in the equation for %s, the data cannot tell the term %s from %s; add data "
                     "from other conditions, or shorten the library",
                     self->sides[e], self->library.names[fit->rival.leaving],
                     self->library.names[fit->rival.entering]);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_equations_sizes(const fdnnuq_equations *equations, size_t *n_equations,
                                     size_t *n_terms, size_t *n_coefficients, size_t *rows) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  if (n_equations)
    *n_equations = equations->count;
  if (n_terms)
    *n_terms = equations->library.count;
  if (n_coefficients)
    *n_coefficients = equations->n_coefficients;
  if (rows)
    *rows = equations->rows;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_equations_weights(const fdnnuq_equations *equations, const double **weights,
                                       const double **sds, const uint8_t **used) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  if (weights)
    *weights = equations->weights;
  if (sds)
    *sds = equations->sds;
  if (used)
    *used = equations->used;
  return FDNNUQ_OK;
}

/* For Student's t, freedom / (freedom + t^2) is Beta(freedom / 2, 1 / 2). */
fdnnuq_status fdnnuq_equations_intervals(const fdnnuq_equations *equations, double probability,
                                         double *lower, double *upper) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  FQ_REQUIRE(probability > 0 && probability < 1, "probability is %g, but must be in (0, 1)",
             probability);
  FQ_REQUIRE_POINTER(lower);
  FQ_REQUIRE_POINTER(upper);
  for (size_t e = 0; e < equations->count; e++) {
    const fq_fit *fit = &equations->fits[e];
    double share = fq_beta_quantile(fit->freedom / 2, 0.5, 1 - probability);
    double t = sqrt(fit->freedom * (1 - share) / share);
    for (size_t j = 0; j < equations->library.count; j++) {
      *lower++ = fit->weights[j] - t * fit->sds[j];
      *upper++ = fit->weights[j] + t * fit->sds[j];
    }
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_equations_text(const fdnnuq_equations *equations, const char **text) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  FQ_REQUIRE_POINTER(text);
  *text = equations->text;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_equations_stat(const fdnnuq_equations *equations, size_t equation,
                                    const char *key, double *value) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  FQ_REQUIRE(equation < equations->count, "equation is %zu, but there are only %zu", equation,
             equations->count);
  const fq_fit *fit = &equations->fits[equation];
  fq_series_facts facts = equations->facts ? equations->facts[equation] : (fq_series_facts){0};
  const struct {
    const char *key;
    double value;
    bool of_series;
  } stats[] = {{"score", fit->score, false},
               {"residual_sd", fit->residual_sd, false},
               {"unexplained", fit->unexplained, false},
               {"margin", fit->rival.margin, false},
               {"terms", fit->count, false},
               {"rows_used", fit->rows_used, false},
               {"noise_sd", facts.noise_sd, true},
               {"mended", facts.mended, true},
               {"memory", facts.memory, true}};
  for (size_t i = 0; i < FQ_COUNT(stats); i++)
    if (strcmp(key, stats[i].key) == 0 && (equations->facts || !stats[i].of_series)) {
      *value = stats[i].value;
      return FDNNUQ_OK;
    }
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT,
                 "there is no figure '%s'; the keys are score, residual_sd, unexplained, margin, "
                 "terms, rows_used and, for series, noise_sd, mended and memory",
                 key);
}

fdnnuq_status fq_equations_require_library(const fdnnuq_equations *equations) {
  FQ_REQUIRE_HANDLE(equations, &fq_equations_class);
  FQ_REQUIRE(equations->terms, "these equations came from a bare design, and have no library");
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_equations_rates(const fdnnuq_equations *equations, size_t count,
                                     const double *variables, double *rates) {
  FQ_TRY(fq_equations_require_library(equations));
  FQ_REQUIRE_POINTER(rates);
  const fq_library *library = &equations->library;
  FQ_REQUIRE(count <= INT32_MAX, "count is %zu, but the limit is 2^31 - 1", count);
  FQ_TRY(fq_require_finite("variables", count * library->n_variables, variables));
  FQ_SCRATCH(scratch);
  double *design = fq_matrix(&scratch, count, library->count);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_library_eval(library, count, variables, design));
  fq_gemm("NT", count, equations->count, library->count, 1, design, equations->weights, 0, rates);
  return FDNNUQ_OK;
}
