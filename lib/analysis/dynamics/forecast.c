/* Forecasts: one path for each of some posterior draws. */
#include "analysis/dynamics/session.h"
#include "base/random.h"
#include "mcmc/diagnostics.h"
#include "numerics/linalg.h"
#include <fdnnuq/forecast.h>
#include <math.h>

typedef struct {
  size_t paths, seed;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, paths, FQ_INTEGER, "1000", "[1, 1e9]",
              "The number of paths, or of draws if the posterior has fewer."),
    FQ_SEED_OPTION(settings),
};
FQ_OPTION_TABLE(fq_forecast_options, "fdnnuq_forecast_create", rows);

struct fdnnuq_forecast {
  fq_handle handle;
  size_t count, n_out;
  double *paths;
  uint64_t origin;   /* a hash of the seed and of the draws */
  const char *doubt; /* or NULL */
};

static const fq_class forecast_class = {"forecast", NULL};

static fdnnuq_status create(fdnnuq_forecast **out, size_t count, size_t n_out) {
  FQ_TRY(fq_handle_create(out, &forecast_class, sizeof **out));
  (*out)->count = count;
  (*out)->n_out = n_out;
  (*out)->paths = fq_matrix(&(*out)->handle.arena, count, n_out);
  return fq_arena_status(&(*out)->handle.arena);
}

static fdnnuq_status hand_out(fdnnuq_forecast **out, fdnnuq_forecast *self, const char *doubt) {
  self->doubt = doubt ? fq_clone_text(&self->handle.arena, doubt) : NULL;
  FQ_TRY(fq_arena_status(&self->handle.arena));
  *out = fdnnuq_retain(self);
  return doubt ? FQ_FAIL(FDNNUQ_UNRELIABLE, "%s", self->doubt) : FDNNUQ_OK;
}

typedef struct {
  const fdnnuq_model *model;
  settings chosen;
  const double *draws;
  size_t n_draws, dim;
  void *user;
} source;

static const double *draw_of(const source *self, size_t path) {
  return self->draws + (2 * path + 1) * self->n_draws / (2 * self->chosen.paths) * self->dim;
}

/* Each input's parameter, or dim if it has none. */
static void match_inputs(const source *self, const char *const *labels, size_t *parameter_of) {
  const fdnnuq_model *model = self->model;
  bool any = false;
  for (size_t j = 0; j < model->n_in; j++) {
    size_t i = model->input_names ? 0 : self->dim;
    if (i == 0 && j < self->dim && strcmp(labels[j], model->input_names[j]) == 0)
      i = j;
    while (i < self->dim && strcmp(labels[i], model->input_names[j]) != 0)
      i++;
    parameter_of[j] = i;
    any |= i < self->dim;
  }
  for (size_t j = 0; !any && model->n_in == self->dim && j < model->n_in; j++)
    parameter_of[j] = j;
}

static fdnnuq_status adjust(const source *self, fdnnuq_path_fn change, const char *who, size_t path,
                            double *values) {
  if (!change)
    return FDNNUQ_OK;
  fdnnuq_random random = fq_random_stream(self->chosen.seed, who, path);
  fq_callback_begin();
  return fq_callback_status(change(self->user, draw_of(self, path), &random, values) ? -1 : 0, who);
}

static fdnnuq_status make_inputs(const source *self, const size_t *parameter_of,
                                 fdnnuq_path_fn scenario, size_t path, double *inputs) {
  const fdnnuq_model *model = self->model;
  for (size_t j = 0; j < model->n_in; j++)
    inputs[j] = parameter_of[j] < self->dim ? draw_of(self, path)[parameter_of[j]] : NAN;
  FQ_TRY(adjust(self, scenario, "the scenario", path, inputs));
  for (size_t j = 0; j < model->n_in; j++)
    FQ_REQUIRE(isfinite(inputs[j]),
               "input %zu (%s) has no finite value: name it after one of the posterior's %zu "
               "parameters, or set it in the scenario",
               j, model->input_names ? model->input_names[j] : "unnamed", self->dim);
  return FDNNUQ_OK;
}

static fdnnuq_status add_noise(const source *self, fdnnuq_path_fn noise, fdnnuq_forecast *result,
                               size_t *failed) {
  for (size_t path = 0; path < result->count; path++) {
    double *outputs = result->paths + path * result->n_out;
    if (isnan(outputs[0])) {
      ++*failed;
      continue;
    }
    FQ_TRY(adjust(self, noise, "the noise", path, outputs));
    FQ_TRY(fq_require_finite("a noisy path", result->n_out, outputs));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status judge(fdnnuq_forecast **out, fdnnuq_forecast *result,
                           const fq_session *session, const fdnnuq_posterior *posterior,
                           size_t failed) {
  uint32_t flags;
  const char *verdict;
  FQ_TRY(fdnnuq_posterior_verdict(posterior, &flags, &verdict));
  if (failed == result->count)
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "no path has a solution: %s",
                   fq_door_first_failure(session->door));
  if (failed)
    fq_explain("%zu of the %zu paths have no solution, and the bands leave them out: %s", failed,
               result->count, fq_door_first_failure(session->door));
  else if (flags & FDNNUQ_VERDICT_FAULTS)
    fq_explain("the posterior is unreliable: %s", verdict);
  return hand_out(out, result,
                  failed || flags & FDNNUQ_VERDICT_FAULTS ? fdnnuq_last_error() : NULL);
}

fdnnuq_status fdnnuq_forecast_create(fdnnuq_forecast **out, fdnnuq_model *model,
                                     const fdnnuq_posterior *posterior, fdnnuq_path_fn scenario,
                                     fdnnuq_path_fn noise, const char *options,
                                     fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  source self = {.model = model, .user = user};
  size_t chains;
  const char *const *labels;
  FQ_TRY(fdnnuq_posterior_draws(posterior, &self.draws, &chains, &self.n_draws, &self.dim));
  FQ_TRY(fdnnuq_posterior_labels(posterior, &labels));
  self.n_draws *= chains;
  FQ_SESSION(session);
  FQ_TRY(fq_session_configure(&session, options, 1,
                              &(fq_option_group){&fq_forecast_options, &self.chosen}));
  size_t count = self.chosen.paths = fq_min(self.chosen.paths, self.n_draws);
  FQ_OWNED fdnnuq_forecast *result = NULL;
  FQ_TRY(create(&result, count, model->n_out));
  size_t *parameter_of = FQ_NEW(&session.arena, size_t, model->n_in);
  double *inputs = fq_matrix(&session.arena, count, model->n_in);
  fq_outcome *outcomes = FQ_NEW(&session.arena, fq_outcome, count);
  FQ_TRY(fq_arena_status(&session.arena));
  match_inputs(&self, labels, parameter_of);
  result->origin = fq_hash(FQ_HASH_START, &self.chosen, sizeof self.chosen);
  for (size_t path = 0; path < count; path++) {
    FQ_TRY(make_inputs(&self, parameter_of, scenario, path, inputs + path * model->n_in));
    result->origin = fq_hash(result->origin, draw_of(&self, path), self.dim * sizeof(double));
  }
  session.fingerprint = fq_hash(FQ_HASH_START, inputs, count * model->n_in * sizeof *inputs);
  FQ_TRY(fq_session_open(&session, model, "forecast", progress, user));
  FQ_TRY(fq_door_solve(session.door, count, inputs, result->paths, outcomes));
  size_t failed = 0;
  FQ_TRY(add_noise(&self, noise, result, &failed));
  return judge(out, result, &session, posterior, failed);
}

fdnnuq_status fdnnuq_forecast_difference(fdnnuq_forecast **out, const fdnnuq_forecast *changed,
                                         const fdnnuq_forecast *base) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(changed, &forecast_class);
  FQ_REQUIRE_HANDLE(base, &forecast_class);
  FQ_REQUIRE(changed->n_out == base->n_out, "one forecast has %zu outputs, and the other %zu",
             changed->n_out, base->n_out);
  FQ_REQUIRE(changed->count == base->count && changed->origin == base->origin,
             "the forecasts' paths do not pair up: give both the same posterior, paths= and seed=");
  FQ_OWNED fdnnuq_forecast *result = NULL;
  FQ_TRY(create(&result, base->count, base->n_out));
  result->origin = base->origin;
  fq_subtract(base->count * base->n_out, changed->paths, base->paths, result->paths);
  return hand_out(out, result, changed->doubt ? changed->doubt : base->doubt);
}

fdnnuq_status fdnnuq_forecast_paths(const fdnnuq_forecast *forecast, const double **paths,
                                    size_t *count, size_t *n_out) {
  FQ_REQUIRE_HANDLE(forecast, &forecast_class);
  FQ_GIVE(paths, forecast->paths);
  FQ_GIVE(count, forecast->count);
  FQ_GIVE(n_out, forecast->n_out);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_forecast_band(const fdnnuq_forecast *forecast, double level, double *lower,
                                   double *median, double *upper) {
  FQ_REQUIRE_HANDLE(forecast, &forecast_class);
  FQ_REQUIRE(level > 0 && level < 1, "level is %g, but must be between 0 and 1", level);
  size_t n_out = forecast->n_out;
  FQ_SCRATCH(scratch);
  double *solved = fq_matrix(&scratch, forecast->count, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  size_t count = 0;
  for (size_t path = 0; path < forecast->count; path++)
    if (!isnan(forecast->paths[path * n_out]))
      fq_copy(n_out, forecast->paths + path * n_out, solved + count++ * n_out);
  if (!count)
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "no path has a solution in both forecasts");
  const fq_request requests[] = {{FQ_QUANTILE, lower, (1 - level) / 2},
                                 {FQ_QUANTILE, median, 0.5},
                                 {FQ_QUANTILE, upper, (1 + level) / 2}};
  fq_draws draws = fq_packed_draws(solved, 1, count, n_out);
  return fq_measure_draws(&draws, 0, NULL, FQ_COUNT(requests), requests);
}
