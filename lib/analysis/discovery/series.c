/* ODEs from time series. */
#include "analysis/discovery/series.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

static const fq_option series_rows[] = {
    FQ_OPTION(fq_series_settings, memory, FQ_REAL, "", "[0.01, inf)",
              "Time steps over which the equations are integrated. By default, those in which the "
              "fastest state changes by about itself."),
};
FQ_OPTION_TABLE(fq_series_options, "fdnnuq_discover_ode fdnnuq_discover_pde", series_rows);

static const fq_option mend_rows[] = {
    FQ_OPTION(fq_series_settings, mend, FQ_FLAG, "true", "",
              "Whether isolated spikes are replaced by what their neighbours imply."),
};
FQ_OPTION_TABLE(fq_mend_options, "fdnnuq_derivative fdnnuq_discover_ode fdnnuq_discover_pde",
                mend_rows);

typedef struct record {
  const fq_library *library;
  size_t n_states, rows;
  fq_lines lines; /* of one state at a time */
  double *variables;
  fq_series_facts *facts;
} record;

static fdnnuq_status check_series(record *self, double *step) {
  const fq_lines *lines = &self->lines;
  FQ_REQUIRE(self->library->n_axes == 0, "a spatial library is for fdnnuq_discover_pde");
  FQ_REQUIRE(lines->count >= 1 && lines->lengths, "there are no series");
  double span = 0;
  for (size_t k = 0; k < lines->count; self->rows += lines->lengths[k++]) {
    size_t length = lines->lengths[k];
    FQ_REQUIRE(length >= 4, "series %zu has %zu times, but needs at least 4", k, length);
    FQ_REQUIRE(length <= INT32_MAX - self->rows, "the series have more than 2^31 - 1 times");
    FQ_TRY(fq_check_times(self->rows, length, lines->times));
    span += lines->times[self->rows + length - 1] - lines->times[self->rows];
  }
  *step = span / (self->rows - lines->count);
  return FDNNUQ_OK;
}

/* Mends each state, and finds a memory that suits them all. */
static fdnnuq_status screen_states(record *self, const fq_series_settings *settings, double *memory,
                                   fq_progress *progress) {
  size_t n_variables = self->library->n_variables;
  size_t width = self->rows / self->lines.count;
  for (size_t e = 0; e < self->n_states; e++) {
    fq_copy_rows(self->rows, 1, self->variables + e, n_variables, self->lines.values, 1);
    FQ_TRY(fq_screen(&self->lines, settings->mend, &self->facts[e]));
    fq_copy_rows(self->rows, 1, self->lines.values, 1, self->variables + e, n_variables);
    FQ_TRY(fq_limit_width(&self->lines, self->facts[e].rough_sd, &width));
    FQ_TRY(fq_progress_poll(progress));
  }
  *memory = isnan(settings->memory) ? fq_memory_of(width) : settings->memory;
  for (size_t e = 0; e < self->n_states; e++) {
    self->facts[e].memory = *memory;
    self->facts[e].noise_in_rows = self->facts[e].noise_sd;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status gather_rows(const record *self, fq_integral_form *form) {
  FQ_SCRATCH(scratch);
  double *states = fq_matrix(&scratch, self->rows, form->states);
  double *values = fq_matrix(&scratch, self->rows, form->terms);
  FQ_TRY(fq_arena_status(&scratch));
  fq_copy_rows(self->rows, form->states, self->variables, self->library->n_variables, states,
               form->states);
  FQ_TRY(fq_library_eval(self->library, self->rows, self->variables, values));
  for (size_t k = 0, first = 0; k < self->lines.count; first += self->lines.lengths[k++])
    FQ_TRY(fq_integral_append(form, self->lines.lengths[k], self->lines.times + first,
                              states + first * form->states, values + first * form->terms));
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_discover_ode(fdnnuq_equations **out, fdnnuq_terms *terms, size_t n_states,
                                  size_t n_series, const size_t *lengths, const double *times,
                                  const double *variables, const char *options,
                                  fdnnuq_progress_fn progress, void *user) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_terms_check(terms, n_states));
  FQ_SCRATCH(scratch);
  fq_series_settings settings;
  fq_option_group groups[] = {{&fq_sparse_options, &settings.sparse},
                              {&fq_series_options, &settings},
                              {&fq_mend_options, &settings}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  record self = {
      .library = &terms->library, .n_states = n_states, .lines = {n_series, lengths, times, NULL}};
  fq_integral_form form = {.terms = terms->library.count,
                           .states = n_states,
                           .places = 1,
                           .redundancy = 1,
                           .arena = &scratch};
  FQ_TRY(check_series(&self, &form.step));
  FQ_TRY(fq_require_finite("variables", self.rows * self.library->n_variables, variables));
  self.variables = fq_clone(&scratch, self.rows * self.library->n_variables, variables);
  self.lines.values = fq_vector(&scratch, self.rows);
  self.facts = FQ_NEW(&scratch, fq_series_facts, n_states);
  FQ_TRY(fq_arena_status(&scratch));
  fq_progress report = {.report = progress, .user = user};
  FQ_TRY(fq_progress_stage(&report, "integrate"));
  FQ_TRY(screen_states(&self, &settings, &form.memory, &report));
  FQ_TRY(gather_rows(&self, &form));
  return fq_integral_fit(out, &form, terms, self.facts, &settings.sparse, &report);
}
