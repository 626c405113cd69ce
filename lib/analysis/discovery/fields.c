/* PDEs from fields on a grid. Terms come from differences, and are averaged over windows in space.
 * By summation by parts, that moves the differences from the noisy field to the smooth window. Each
 * window then has a series in time, like an ODE's. */
#include "analysis/discovery/series.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* Central differences of seven points leave a margin of three. */
enum { STENCIL = 7, MARGIN = STENCIL / 2, MOST_LINES = 61 };

static const fq_option rows[] = {
    FQ_OPTION(fq_series_settings, window, FQ_INTEGER, "auto", "[1, inf)",
              "Grid points along each axis over which the equations are averaged. With auto, as "
              "many as keep the signal."),
};
FQ_OPTION_TABLE(fq_grid_options, "fdnnuq_discover_pde", rows);

/* One time's points as [outer][length][inner]. Along time, `inner` is all of them. */
typedef struct axis {
  size_t outer, length, inner, width;
  const double *coordinates;
  fq_filter filters[FQ_MOST_ORDER];
  fq_windows windows;
} axis;

typedef struct grid {
  const fq_library *library;
  fq_series_settings settings;
  axis time, axes[FQ_MOST_AXES];
  size_t points;
  double *fields; /* [n_fields][times][points] */
  fq_series_facts *facts;
  double *planes, *variables, *values, *spare; /* for one time */
  fq_progress progress;
  fq_arena *arena;
} grid;

static fdnnuq_status lay_axis(grid *self, axis *along, size_t length, double spacing) {
  FQ_REQUIRE(length >= STENCIL, "an axis has %zu points, but needs at least 7", length);
  FQ_REQUIRE(length <= INT32_MAX / self->time.length / self->points,
             "the grid has more than 2^31 - 1 points");
  FQ_REQUIRE(spacing > 0 && isfinite(spacing), "a spacing is %g, but must be positive", spacing);
  double *coordinates = fq_vector(self->arena, length);
  FQ_TRY(fq_arena_status(self->arena));
  for (size_t i = 0; i < length; i++)
    coordinates[i] = i * spacing;
  *along = (axis){.outer = self->points, .length = length, .coordinates = coordinates};
  along->width = self->settings.window != FQ_AUTO ? self->settings.window
                                                  : fq_max((length - 2 * MARGIN) / 3, 1);
  self->points *= length;
  for (size_t k = 0; k < FQ_MOST_ORDER; k++)
    FQ_TRY(fq_filter_create(&along->filters[k], length, coordinates, STENCIL, STENCIL - 1, k + 1,
                            self->arena));
  return FDNNUQ_OK;
}

static fdnnuq_status lay_grid(grid *self, size_t n_times, const double *times, const size_t *sizes,
                              const double *spacings) {
  FQ_REQUIRE(self->library->n_axes, "the library must come from fdnnuq_terms_create_spatial");
  FQ_REQUIRE_POINTER(sizes);
  FQ_REQUIRE_POINTER(spacings);
  FQ_REQUIRE(n_times >= 4, "there are %zu times, but there must be at least 4", n_times);
  FQ_TRY(fq_check_times(0, n_times, times));
  self->time = (axis){.outer = 1, .length = n_times, .width = n_times, .coordinates = times};
  self->points = 1;
  for (size_t a = 0; a < self->library->n_axes; a++)
    FQ_TRY(lay_axis(self, &self->axes[a], sizes[a], spacings[a]));
  for (size_t a = 0; a < self->library->n_axes; a++)
    self->axes[a].inner = self->points / self->axes[a].outer / sizes[a];
  self->time.inner = self->points;
  return FDNNUQ_OK;
}

/* Where line `index` along an axis starts, in a field. */
static size_t line_start(const axis *along, size_t index) {
  return index / along->inner * along->length * along->inner + index % along->inner;
}

/* Copies `count` of a field's `total` lines along an axis, evenly chosen. */
static fdnnuq_status take_lines(const axis *along, const double *field, size_t total, size_t count,
                                fq_lines *lines, fq_arena *arena) {
  size_t *lengths = FQ_NEW(arena, size_t, count);
  double *times = fq_matrix(arena, count, along->length);
  *lines = (fq_lines){count, lengths, times, fq_matrix(arena, count, along->length)};
  FQ_TRY(fq_arena_status(arena));
  for (size_t k = 0; k < count; k++) {
    lengths[k] = along->length;
    fq_copy(along->length, along->coordinates, times + k * along->length);
    fq_copy_rows(along->length, 1, field + line_start(along, k * total / count), along->inner,
                 lines->values + k * along->length, 1);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status narrow(axis *along, const double *field, size_t size, double noise_sd) {
  FQ_SCRATCH(scratch);
  fq_lines lines;
  size_t total = size / along->length;
  FQ_TRY(take_lines(along, field, total, fq_min(total, MOST_LINES), &lines, &scratch));
  return fq_limit_width(&lines, noise_sd, &along->width);
}

/* Noise and spikes are judged along the last axis. */
static fdnnuq_status screen_field(grid *self, size_t index) {
  FQ_SCRATCH(scratch);
  size_t size = self->time.length * self->points;
  double *field = self->fields + index * size;
  const axis *last = &self->axes[self->library->n_axes - 1];
  fq_lines lines;
  FQ_TRY(take_lines(last, field, size / last->length, size / last->length, &lines, &scratch));
  FQ_TRY(fq_screen(&lines, self->settings.mend, &self->facts[index]));
  fq_copy(size, lines.values, field);
  double noise_sd = self->facts[index].rough_sd;
  FQ_TRY(narrow(&self->time, field, size, noise_sd));
  for (size_t a = 0; a < self->library->n_axes && self->settings.window == FQ_AUTO; a++)
    FQ_TRY(narrow(&self->axes[a], field, size, noise_sd));
  return fq_progress_poll(&self->progress);
}

/* Fills `variables`, [points][n_variables], at one time. */
static void find_variables(grid *self, size_t time) {
  const fq_library *library = self->library;
  for (size_t v = 0; v < library->n_variables; v++) {
    const fq_partial *partial = &library->partials[v];
    double *plane = self->planes + v * self->points;
    fq_copy(self->points, self->fields + (partial->field * self->time.length + time) * self->points,
            plane);
    for (size_t a = 0; a < library->n_axes; a++)
      if (partial->orders[a]) {
        axis *along = &self->axes[a];
        fq_copy(self->points, plane, self->spare);
        fq_filter_apply(&along->filters[partial->orders[a] - 1], along->outer, along->inner,
                        self->spare, plane);
      }
  }
  fq_transpose(library->n_variables, self->points, self->planes, self->variables);
}

/* The covariance of the noise in two variables at one point. */
static double noise_covariance(grid *self, size_t first, size_t second) {
  const fq_partial *pair[2] = {&self->library->partials[first], &self->library->partials[second]};
  double covariance =
      pair[0]->field == pair[1]->field ? pow(self->facts[pair[0]->field].noise_sd, 2) : 0;
  static const double itself[STENCIL] = {[MARGIN] = 1};
  for (size_t a = 0; a < self->library->n_axes && covariance != 0; a++) {
    const double *weights[2];
    if ((pair[0]->orders[a] + pair[1]->orders[a]) % 2)
      return 0;
    for (size_t k = 0; k < 2; k++)
      weights[k] = pair[k]->orders[a]
                       ? fq_filter_weights(&self->axes[a].filters[pair[k]->orders[a] - 1], MARGIN)
                       : itself;
    covariance *= fq_dot(STENCIL, weights[0], weights[1]);
  }
  return covariance;
}

/* Averaging does not cancel the product of two correlated noises, as in u u_xx. So each pair of a
 * monomial's factors gives up its covariance, times the other factors. */
static void remove_bias(grid *self, size_t j) {
  const fq_library *library = self->library;
  const fq_term *term = &library->terms[j];
  double *bias = self->spare;
  for (size_t second = 1; second < term->degree; second++)
    for (size_t first = 0; first < second; first++) {
      double covariance = noise_covariance(self, term->factors[first], term->factors[second]);
      if (covariance == 0)
        continue;
      fq_fill(self->points, covariance, bias);
      for (size_t k = 0; k < term->degree; k++)
        for (size_t i = 0; k != first && k != second && i < self->points; i++)
          bias[i] *= self->planes[term->factors[k] * self->points + i];
      for (size_t i = 0; i < self->points; i++)
        self->values[i * library->count + j] -= bias[i];
    }
}

/* Averages `values`, [points][columns], to [places][columns]. They are overwritten. */
static void average(grid *self, size_t columns, double *result) {
  size_t outer = 1;
  double *from = self->values;
  for (size_t a = 0; a < self->library->n_axes; a++) {
    const axis *along = &self->axes[a];
    size_t inner = along->inner * columns;
    double *to = a + 1 == self->library->n_axes ? result : a % 2 ? self->values : self->spare;
    for (size_t o = 0; o < outer; o++)
      fq_windows_apply(&along->windows, inner, from + (o * along->length + MARGIN) * inner,
                       to + o * along->windows.count * inner);
    outer *= along->windows.count;
    from = to;
  }
}

static fdnnuq_status gather_rows(grid *self, fq_integral_form *form) {
  FQ_SCRATCH(scratch);
  size_t n_variables = self->library->n_variables;
  size_t widest = fq_max(form->terms, form->states);
  self->planes = fq_matrix(&scratch, n_variables, self->points);
  self->variables = fq_matrix(&scratch, self->points, n_variables);
  self->values = fq_matrix(&scratch, self->points, widest);
  self->spare = fq_matrix(&scratch, self->points, widest);
  double *states = fq_matrix(&scratch, self->time.length * form->places, form->states);
  double *values = fq_matrix(&scratch, self->time.length * form->places, form->terms);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < self->time.length; i++) {
    find_variables(self, i);
    FQ_TRY(fq_library_eval(self->library, self->points, self->variables, self->values));
    for (size_t j = 0; j < form->terms; j++)
      remove_bias(self, j);
    average(self, form->terms, values + i * form->places * form->terms);
    fq_copy_rows(self->points, form->states, self->variables, n_variables, self->values,
                 form->states);
    average(self, form->states, states + i * form->places * form->states);
    self->progress.fraction = (i + 1.0) / self->time.length;
    FQ_TRY(fq_progress_poll(&self->progress));
  }
  return fq_integral_append(form, self->time.length, self->time.coordinates, states, values);
}

static fdnnuq_status build_form(grid *self, fq_integral_form *form) {
  const axis *time = &self->time;
  *form = (fq_integral_form){
      .terms = self->library->count,
      .states = self->library->n_fields,
      .places = 1,
      .memory = isnan(self->settings.memory) ? fq_memory_of(time->width) : self->settings.memory,
      .redundancy = 1,
      .step = (time->coordinates[time->length - 1] - time->coordinates[0]) / (time->length - 1),
      .arena = self->arena};
  double keeps = 1;
  for (size_t a = 0; a < self->library->n_axes; a++) {
    axis *along = &self->axes[a];
    FQ_TRY(
        fq_windows_create(&along->windows, along->length - 2 * MARGIN, along->width, self->arena));
    form->places *= along->windows.count;
    form->redundancy *= along->windows.redundancy;
    keeps *= along->windows.keeps;
  }
  for (size_t f = 0; f < form->states; f++) {
    self->facts[f].memory = form->memory;
    self->facts[f].noise_in_rows = self->facts[f].noise_sd * sqrt(keeps);
  }
  return gather_rows(self, form);
}

fdnnuq_status fdnnuq_discover_pde(fdnnuq_equations **out, fdnnuq_terms *terms, size_t n_times,
                                  const double *times, const size_t *sizes, const double *spacings,
                                  const double *fields, const char *options,
                                  fdnnuq_progress_fn progress, void *user) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_terms_check(terms, 1));
  FQ_SCRATCH(scratch);
  grid self = {.library = &terms->library,
               .progress = {.report = progress, .user = user},
               .arena = &scratch};
  fq_option_group groups[] = {{&fq_sparse_options, &self.settings.sparse},
                              {&fq_series_options, &self.settings},
                              {&fq_mend_options, &self.settings},
                              {&fq_grid_options, &self.settings}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  FQ_TRY(lay_grid(&self, n_times, times, sizes, spacings));
  size_t n_fields = self.library->n_fields;
  FQ_TRY(fq_require_finite("fields", n_times * self.points * n_fields, fields));
  self.fields = fq_matrix(&scratch, n_fields, n_times * self.points);
  self.facts = FQ_NEW(&scratch, fq_series_facts, n_fields);
  FQ_TRY(fq_arena_status(&scratch));
  fq_transpose(n_times * self.points, n_fields, fields, self.fields);
  FQ_TRY(fq_progress_stage(&self.progress, "integrate"));
  for (size_t f = 0; f < n_fields; f++)
    FQ_TRY(screen_field(&self, f));
  fq_integral_form form;
  FQ_TRY(build_form(&self, &form));
  return fq_integral_fit(out, &form, terms, self.facts, &self.settings.sparse, &self.progress);
}
