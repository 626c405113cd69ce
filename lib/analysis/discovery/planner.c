/* Active learning. Gaussian processes predict the variables at places not yet measured, and so the
 * rows that those places would add to the regression. */
#include "analysis/discovery/equations.h"

#include "analysis/discovery/process.h"
#include "base/floats.h"
#include "base/random.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

enum { FEWEST = 8, MOST_MEASURED = 2000, MOST_PLACES = 1 << 24, MOST_DIM = 64 };
enum { ADAPTIVE, INFORMATION, DISTANCE, RANDOM };

typedef struct settings {
  fq_sparse_settings sparse;
  int rule;
  double tolerance;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, rule, FQ_CHOICE, "adaptive", "adaptive|information|distance|random",
              "Places go where they tell most of the weights, far from the others, or by a blend "
              "of the two that favours distance while the states are poorly predicted."),
    FQ_OPTION(settings, tolerance, FQ_REAL, "0.01", "[0, inf)",
              "The relative change under which the weights count as settled."),
};
FQ_OPTION_TABLE(fq_planner_options, "fdnnuq_planner_create", rows);

/* What follows from the first `count` measurements. */
typedef struct knowledge {
  size_t count;
  fq_arena arena;
  fq_process *processes; /* [n_fields] */
  double *design;        /* [count][terms] */
  fdnnuq_equations *equations;
} knowledge;

struct fdnnuq_planner {
  fq_handle handle;
  fdnnuq_terms *terms;
  fq_library library;
  settings options;
  size_t n_states, n_places, dim;
  double *places, *spans; /* scaled to the unit cube, and by what */
  bool *measured;
  double *sites, *values, *rates; /* of the measurements, with room for MOST_MEASURED */
  knowledge known;
};

static void forget(knowledge *known) {
  fdnnuq_release(known->equations);
  fq_arena_free(&known->arena);
}

static void destroy(void *handle) {
  fdnnuq_planner *self = handle;
  forget(&self->known);
  fdnnuq_release(self->terms);
}

static const fq_class planner_class = {"planner", destroy};

static void scale_places(fdnnuq_planner *self) {
  for (size_t a = 0; a < self->dim; a++) {
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < self->n_places; i++) {
      low = fmin(low, self->places[i * self->dim + a]);
      high = fmax(high, self->places[i * self->dim + a]);
    }
    self->spans[a] = high > low ? high - low : 1;
    for (size_t i = 0; i < self->n_places; i++)
      self->places[i * self->dim + a] = (self->places[i * self->dim + a] - low) / self->spans[a];
  }
}

fdnnuq_status fdnnuq_planner_create(fdnnuq_planner **out, fdnnuq_terms *terms, size_t n_states,
                                    size_t n_places, size_t dim, const double *places,
                                    const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_terms_check(terms, n_states));
  size_t least_dim = fq_max(terms->library.n_axes, 1);
  FQ_REQUIRE(dim >= least_dim && dim <= MOST_DIM, "dim is %zu, but must be %zu to 64", dim,
             least_dim);
  FQ_REQUIRE(n_places >= FEWEST && n_places <= MOST_PLACES,
             "there are %zu places, but there must be 8 to 2^24", n_places);
  FQ_TRY(fq_require_finite("places", n_places * dim, places));
  FQ_OWNED fdnnuq_planner *self = NULL;
  FQ_TRY(fq_handle_create(&self, &planner_class, sizeof *self));
  fq_arena *arena = &self->handle.arena;
  fq_option_group groups[] = {{&fq_sparse_options, &self->options.sparse},
                              {&fq_planner_options, &self->options}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, arena));
  self->terms = fdnnuq_retain(terms);
  self->library = fq_library_copy(&terms->library, arena);
  self->n_states = n_states;
  self->n_places = n_places;
  self->dim = dim;
  self->places = fq_clone(arena, n_places * dim, places);
  self->spans = fq_vector(arena, dim);
  self->measured = FQ_NEW(arena, bool, n_places);
  self->sites = fq_matrix(arena, MOST_MEASURED, dim);
  self->values = fq_matrix(arena, MOST_MEASURED, self->library.n_fields);
  self->rates = fq_matrix(arena, MOST_MEASURED, n_states);
  FQ_TRY(fq_arena_status(arena));
  scale_places(self);
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

/* The library's rows at these places. The fields are predicted too, unless `values` has them. */
static fdnnuq_status find_design(const fdnnuq_planner *self, const knowledge *known, size_t count,
                                 const double *places, const double *values, double *design) {
  FQ_SCRATCH(scratch);
  const fq_library *library = &self->library;
  size_t n = library->n_variables;
  double *variables = fq_matrix(&scratch, count, n);
  FQ_TRY(fq_arena_status(&scratch));
  if (values)
    fq_copy_rows(count, library->n_fields, values, library->n_fields, variables, n);
  for (size_t v = values ? library->n_fields : 0; v < n; v++) {
    const fq_partial *partial = &library->partials[v];
    double unit = 1;
    for (size_t a = 0; a < library->n_axes; a++)
      unit /= pow(self->spans[a], (double)partial->orders[a]);
    for (size_t i = 0; i < count; i++)
      variables[i * n + v] = unit * fq_process_mean(&known->processes[partial->field],
                                                    places + i * self->dim, partial->orders);
  }
  return fq_library_eval(library, count, variables, design);
}

static bool predicts_rows(const fdnnuq_planner *self) {
  return self->options.rule == ADAPTIVE || self->options.rule == INFORMATION;
}

static fdnnuq_status learn(const fdnnuq_planner *self, knowledge *known) {
  const fq_library *library = &self->library;
  size_t count = known->count;
  known->processes = FQ_NEW(&known->arena, fq_process, library->n_fields);
  known->design = fq_matrix(&known->arena, count, library->count);
  double *field = fq_vector(&known->arena, count);
  FQ_TRY(fq_arena_status(&known->arena));
  for (size_t f = 0; f < library->n_fields && (predicts_rows(self) || library->n_axes); f++) {
    known->processes[f] = (fq_process){.count = count, .dim = self->dim, .places = self->sites};
    fq_copy_rows(count, 1, self->values + f, library->n_fields, field, 1);
    FQ_TRY(fq_process_fit(&known->processes[f], field, &known->arena));
  }
  FQ_TRY(find_design(self, known, count, self->sites, self->values, known->design));
  fq_regression data = {count, library->count, self->n_states, known->design, self->rates, NULL, 1};
  fq_sparse_settings sparse = self->options.sparse;
  if (sparse.subset_size != FQ_AUTO)
    sparse.subset_size = fq_min(sparse.subset_size, count);
  return fq_equations_fit(&known->equations, &data, &(fq_origin){self->terms, library, NULL},
                          &sparse, &(fq_progress){0});
}

static bool has_settled(const fdnnuq_planner *self, const fdnnuq_equations *next) {
  const fdnnuq_equations *last = self->known.equations;
  if (!last)
    return false;
  size_t n = self->n_states * self->library.count;
  return sqrt(fq_squared_distance(n, last->weights, next->weights)) <
         self->options.tolerance * sqrt(fq_dot(n, next->weights, next->weights));
}

static fdnnuq_status check_indices(const fdnnuq_planner *self, size_t count,
                                   const size_t *indices) {
  FQ_REQUIRE_POINTER(indices);
  FQ_REQUIRE(count >= 1 && count <= MOST_MEASURED - self->known.count,
             "count is %zu, but must be at least 1, with at most 2000 measurements in all", count);
  for (size_t i = 0; i < count; i++) {
    FQ_REQUIRE(indices[i] < self->n_places, "indices[%zu] is %zu, but there are only %zu places", i,
               indices[i], self->n_places);
    bool repeated = self->measured[indices[i]];
    for (size_t j = 0; j < i; j++)
      repeated |= indices[j] == indices[i];
    FQ_REQUIRE(!repeated, "place %zu is measured twice", indices[i]);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_planner_add(fdnnuq_planner *planner, size_t count, const size_t *indices,
                                 const double *values, const double *rates, int32_t *settled) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_HANDLE(planner, &planner_class);
  size_t n_fields = planner->library.n_fields;
  size_t dim = planner->dim;
  size_t first = planner->known.count;
  FQ_TRY(check_indices(planner, count, indices));
  FQ_TRY(fq_require_finite("values", count * n_fields, values));
  FQ_TRY(fq_require_finite("rates", count * planner->n_states, rates));
  fq_copy(count * n_fields, values, planner->values + first * n_fields);
  fq_copy(count * planner->n_states, rates, planner->rates + first * planner->n_states);
  for (size_t i = 0; i < count; i++)
    fq_copy(dim, planner->places + indices[i] * dim, planner->sites + (first + i) * dim);
  knowledge next __attribute__((cleanup(forget))) = {.count = first + count};
  if (next.count >= FEWEST)
    FQ_TRY(learn(planner, &next));
  if (settled)
    *settled = has_settled(planner, next.equations);
  for (size_t i = 0; i < count; i++)
    planner->measured[indices[i]] = true;
  knowledge last = planner->known;
  planner->known = next;
  next = last;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_planner_equations(fdnnuq_equations **out, const fdnnuq_planner *planner) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(planner, &planner_class);
  FQ_REQUIRE(planner->known.equations, "there are %zu measurements, but equations need 8",
             planner->known.count);
  *out = fdnnuq_retain(planner->known.equations);
  return fq_equations_verdict(*out);
}

/* The choice of one batch. With M the sum of f f' over the rows so far, place i has the row
 * whitened_i = M^-1/2 f_i, and measuring it multiplies det M by 1 + |whitened_i|^2. */
typedef struct batch {
  size_t n_places, terms;
  double blend;     /* the weight of distance */
  double *nearest;  /* squared distances to a chosen place; negative once chosen */
  double *whitened; /* NULL if the rows do not count */
  double *chosen_row;
} batch;

/* Columns are scaled by their size over the pool, so that the slight ridge has no units. */
static fdnnuq_status whiten(const fdnnuq_planner *self, batch *choice, fq_arena *arena) {
  size_t n = choice->terms;
  size_t count = self->known.count;
  double *design = fq_matrix(arena, self->n_places, n);
  double *information = fq_matrix(arena, n, n);
  double *factors = fq_vector(arena, n);
  double *values = choice->chosen_row = fq_vector(arena, n);
  double *measured = fq_clone(arena, count * n, self->known.design);
  choice->whitened = fq_matrix(arena, self->n_places, n);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(find_design(self, &self->known, self->n_places, self->places, NULL, design));
  for (size_t i = 0; i < self->n_places; i++)
    for (size_t j = 0; j < n; j++)
      factors[j] += design[i * n + j] * design[i * n + j];
  for (size_t j = 0; j < n; j++)
    factors[j] = factors[j] > 0 ? sqrt(self->n_places / factors[j]) : 0;
  for (size_t i = 0; i < count * n; i++)
    measured[i] *= factors[i % n];
  fq_gemm("TN", n, n, count, 1, measured, measured, 0, information);
  FQ_TRY(fq_eigen(n, information, values));
  for (size_t i = 0; i < n * n; i++)
    information[i] *= factors[i % n] / sqrt(fmax(values[i / n], 0) + 1e-7);
  fq_gemm("NT", self->n_places, n, n, 1, design, information, 0, choice->whitened);
  return FDNNUQ_OK;
}

/* The processes' error against the regression's, both relative. */
static double find_blend(const fdnnuq_planner *self) {
  if (self->options.rule != ADAPTIVE)
    return self->options.rule == DISTANCE;
  double process = 0;
  double regression = 0;
  for (size_t f = 0; f < self->library.n_fields; f++)
    process += self->known.processes[f].error / self->library.n_fields;
  for (size_t e = 0; e < self->n_states; e++)
    regression += self->known.equations->fits[e].relative_sd / self->n_states;
  return process > 0 ? process / (process + regression) : 0;
}

static void approach(const fdnnuq_planner *self, batch *choice, const double *place) {
  for (size_t i = 0; i < self->n_places; i++) {
    double square = fq_squared_distance(self->dim, self->places + i * self->dim, place);
    choice->nearest[i] = square < choice->nearest[i] ? square : choice->nearest[i];
  }
}

static size_t best_place(const batch *choice) {
  size_t best = SIZE_MAX;
  double most = 0;
  for (size_t i = 0; i < choice->n_places; i++) {
    if (choice->nearest[i] < 0)
      continue;
    double merit = choice->blend * log(choice->nearest[i] + 1e-300) / 2;
    if (choice->whitened) {
      const double *row = choice->whitened + i * choice->terms;
      merit += (1 - choice->blend) * log(1 + fq_dot(choice->terms, row, row));
    }
    if (best == SIZE_MAX || merit > most) {
      most = merit;
      best = i;
    }
  }
  return best;
}

/* Adding z z' to the identity is undone by I - z z' / (r (1 + r)), where r^2 = 1 + |z|^2. */
static void include_row(batch *choice, size_t index) {
  size_t n = choice->terms;
  double *z = choice->chosen_row;
  fq_copy(n, choice->whitened + index * n, z);
  double root = sqrt(1 + fq_dot(n, z, z));
  for (double *row = choice->whitened; row < choice->whitened + choice->n_places * n; row += n)
    fq_axpy(n, -fq_dot(n, row, z) / (root * (1 + root)), z, row);
}

static fdnnuq_status propose_best(const fdnnuq_planner *self, size_t count, size_t *indices) {
  FQ_SCRATCH(scratch);
  batch choice = {.n_places = self->n_places,
                  .terms = self->library.count,
                  .blend = find_blend(self),
                  .nearest = fq_vector(&scratch, self->n_places)};
  FQ_TRY(fq_arena_status(&scratch));
  if (predicts_rows(self))
    FQ_TRY(whiten(self, &choice, &scratch));
  for (size_t i = 0; i < self->n_places; i++)
    choice.nearest[i] = self->measured[i] ? -1 : INFINITY;
  for (size_t i = 0; i < self->known.count; i++)
    approach(self, &choice, self->sites + i * self->dim);
  for (size_t k = 0; k < count; k++) {
    size_t index = indices[k] = best_place(&choice);
    choice.nearest[index] = -1;
    approach(self, &choice, self->places + index * self->dim);
    if (choice.whitened)
      include_row(&choice, index);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status propose_at_random(const fdnnuq_planner *self, size_t count, size_t *indices) {
  FQ_SCRATCH(scratch);
  size_t *order = FQ_NEW(&scratch, size_t, self->n_places);
  FQ_TRY(fq_arena_status(&scratch));
  fdnnuq_random random = fq_random_stream(self->options.sparse.seed, "planner", 0);
  fq_random_permutation(&random, self->n_places, order);
  for (size_t k = 0; k < count; order++)
    if (!self->measured[*order])
      indices[k++] = *order;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_planner_propose(fdnnuq_planner *planner, size_t count, size_t *indices) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_HANDLE(planner, &planner_class);
  FQ_REQUIRE_POINTER(indices);
  size_t left = fq_min(planner->n_places, MOST_MEASURED) - planner->known.count;
  FQ_REQUIRE(count <= left, "count is %zu, but only %zu more places can be measured", count, left);
  if (!planner->known.equations || planner->options.rule == RANDOM)
    return propose_at_random(planner, count, indices);
  return propose_best(planner, count, indices);
}
