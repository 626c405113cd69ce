/* The design of a Sobol analysis: which points are solved, and how many. */
#include "analysis/dynamics/sensitivity.h"
#include "analysis/dynamics/sequence.h"
#include "bayes/problem.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

enum { FEWEST_SAMPLES = 16, FIRST_SAMPLES = 1024, MOST_SAMPLES = 1 << 30, MOST_INPUTS = 4096 };

typedef struct {
  size_t samples, seed;
  double tolerance;
  bool grouped;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, samples, FQ_INTEGER, "auto", "[16, 1e9]",
              "The number of samples, of n_in + 2 solves each. A power of two is best."),
    FQ_OPTION(settings, tolerance, FQ_REAL, "0.01", "[1e-6, 1]",
              "With samples=auto, the error allowed in an index. Sampling goes on until every 95% "
              "interval is within half of it."),
    FQ_OPTION(settings, grouped, FQ_FLAG, "false", "",
              "Treats each vector in the prior as one factor, whose index all its entries show. A "
              "correlated vector needs this."),
    FQ_SEED_OPTION(settings),
};
FQ_OPTION_TABLE(fq_sobol_options, "fdnnuq_sobol fdnnuq_sobol_analyse", rows);

typedef struct {
  fq_session *session;
  const fdnnuq_prior *prior;
  settings chosen;
  size_t n_in, n_out, factors;
  size_t *factor_of; /* [n_in] */
  fq_sequence sequence;
  fq_sobol_sums sums;
  size_t done, dropped, room; /* samples; room is for one batch */
  double *point, *z, *x, *inputs, *outputs;
  fq_outcome *outcomes;
} design;

static fdnnuq_status find_factors(design *self) {
  const fdnnuq_prior *prior = self->prior;
  size_t j = 0;
  for (const fq_variable *v = prior->variables; v < prior->variables + prior->n_variables; v++) {
    FQ_REQUIRE(!v->to_model || !v->covariance || v->size == 1 || self->chosen.grouped,
               "Sobol indices need independent inputs, but the entries of '%s' are correlated; "
               "grouped=true treats it as one",
               v->name);
    for (size_t i = 0; v->to_model && i < v->size; i++) {
      self->factors += i == 0 || !self->chosen.grouped;
      self->factor_of[j++] = self->factors - 1;
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status prepare(design *self) {
  fq_arena *arena = &self->session->arena;
  self->factor_of = FQ_NEW(arena, size_t, self->n_in);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(find_factors(self));
  size_t solves = self->factors + 2;
  self->room = fq_max((1 << 15) / (solves * (self->n_in + self->n_out)),
                      1 + 8 * self->session->settings.workers / solves);
  self->point = fq_matrix(arena, 2, self->n_in);
  self->z = fq_vector(arena, self->prior->dim);
  self->x = fq_vector(arena, self->prior->dim);
  self->inputs = fq_matrix(arena, self->room * solves, self->n_in);
  self->outputs = fq_matrix(arena, self->room * solves, self->n_out);
  self->outcomes = FQ_NEW(arena, fq_outcome, self->room * solves);
  FQ_TRY(fq_sequence_create(arena, &self->sequence, 2 * self->n_in, self->chosen.seed));
  return fq_sobol_sums_create(arena, &self->sums, self->n_out, self->factors);
}

/* Writes A, B and each C_i. */
static void place_sample(design *self, double *inputs) {
  size_t n = self->n_in;
  fq_sequence_next(&self->sequence, self->point);
  for (size_t side = 0; side < 2; side++) {
    for (size_t j = 0; j < n; j++)
      self->z[self->prior->model_index[j]] = fq_normal_quantile(self->point[2 * j + side]);
    fq_prior_map(self->prior, self->z, self->x);
    fq_prior_inputs(self->prior, 1, self->x, inputs + side * n);
  }
  for (size_t i = 0; i < self->factors; i++)
    fq_copy(n, inputs, inputs + (2 + i) * n);
  for (size_t j = 0; j < n; j++)
    inputs[(2 + self->factor_of[j]) * n + j] = inputs[n + j];
}

/* A sample with a failed solve is left out whole. */
static fdnnuq_status sample_until(design *self, size_t samples) {
  size_t solves = self->factors + 2;
  while (self->done < samples) {
    size_t count = fq_min(self->room, samples - self->done);
    for (size_t k = 0; k < count; k++)
      place_sample(self, self->inputs + k * solves * self->n_in);
    self->session->progress.fraction = (double)self->done / samples;
    FQ_TRY(fq_door_solve(self->session->door, count * solves, self->inputs, self->outputs,
                         self->outcomes));
    for (size_t k = 0; k < count; k++, self->done++) {
      bool solved = true;
      for (size_t i = 0; i < solves; i++)
        solved &= self->outcomes[k * solves + i] == FQ_SOLVED;
      self->dropped += !solved;
      if (solved)
        fq_sobol_sums_add(&self->sums, self->done * FQ_SOBOL_BLOCKS / samples,
                          self->outputs + k * solves * self->n_out);
    }
  }
  return FDNNUQ_OK;
}

static size_t affordable(const design *self) {
  return fq_door_remaining(self->session->door) / (self->factors + 2);
}

static fdnnuq_status sample(design *self, fdnnuq_sensitivity *result) {
  bool adaptive = self->chosen.samples == FQ_AUTO;
  size_t samples = adaptive ? FIRST_SAMPLES : self->chosen.samples;
  while (adaptive && samples > affordable(self) && samples > FEWEST_SAMPLES)
    samples /= 2;
  if (samples > affordable(self))
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "%zu samples need %zu solves, but max_solves is %zu",
                   samples, samples * (self->factors + 2), self->session->settings.max_solves);
  for (;; samples *= 2) {
    FQ_TRY(sample_until(self, samples));
    if (self->done - self->dropped < FEWEST_SAMPLES / 2)
      return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "%zu of the %zu samples have a failed solve: %s",
                     self->dropped, self->done, fq_door_first_failure(self->session->door));
    fq_sensitivity_estimate(result, &self->sums, self->factor_of);
    if (isinf(result->widest))
      return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the variance of an output overflows");
    if (!adaptive || result->widest <= self->chosen.tolerance / 2 || samples > affordable(self) ||
        samples >= MOST_SAMPLES)
      return FDNNUQ_OK;
    fq_sobol_sums_fold(&self->sums);
  }
}

static fdnnuq_status conclude(const design *self, const fdnnuq_model *model,
                              fdnnuq_sensitivity *result) {
  fq_door_counts counts = fq_door_count(self->session->door);
  result->samples = self->done;
  result->solves = counts.solves;
  result->failed = counts.failed;
  char doubt[FQ_MESSAGE_BYTES] = "";
  if (self->dropped)
    fq_format(doubt, sizeof doubt,
              "%zu of the %zu samples have a failed solve, and leaving them out biases the "
              "indices: %s",
              self->dropped, self->done, fq_door_first_failure(self->session->door));
  else if (self->chosen.samples == FQ_AUTO && result->widest > self->chosen.tolerance)
    fq_format(doubt, sizeof doubt,
              "max_solves ran out with an interval of +- %.3g, wider than the tolerance of %g",
              result->widest, self->chosen.tolerance);
  FQ_TRY(fq_sensitivity_summarise(result, model, self->prior, doubt));
  return doubt[0] ? FQ_FAIL(FDNNUQ_UNRELIABLE, "%s", doubt) : FDNNUQ_OK;
}

/* A problem makes the checks that a model and a prior belong together, and copies the prior. */
static fdnnuq_status pair_up(fdnnuq_problem **out, fdnnuq_model *model, fdnnuq_prior *prior) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE(model->n_in <= MOST_INPUTS, "the model has %zu inputs, but the limit here is %d",
             model->n_in, MOST_INPUTS);
  FQ_SCRATCH(scratch);
  double *ones = fq_vector(&scratch, model->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  fq_fill(model->n_out, 1, ones);
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_TRY(fdnnuq_likelihood_gaussian(&likelihood, model->n_out, ones, ones));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

fdnnuq_status fdnnuq_sobol_analyse(fdnnuq_sensitivity **out, fdnnuq_model *model,
                                   fdnnuq_prior *prior, const char *options,
                                   fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED fdnnuq_problem *pair = NULL;
  FQ_TRY(pair_up(&pair, model, prior));
  FQ_SESSION(session);
  design self = {&session, pair->prior, .n_in = model->n_in, .n_out = model->n_out};
  FQ_TRY(fq_session_configure(&session, options, 1,
                              &(fq_option_group){&fq_sobol_options, &self.chosen}));
  /* Asking for a number of samples is asking for their solves, unless a budget is named too. */
  if (self.chosen.samples != FQ_AUTO && !strstr(options, "max_solves"))
    session.settings.max_solves = SIZE_MAX / 2;
  FQ_TRY(prepare(&self));
  uint64_t marks[] = {prior->fingerprint, self.chosen.seed, self.chosen.grouped};
  session.fingerprint = fq_hash(FQ_HASH_START, marks, sizeof marks);
  FQ_TRY(fq_session_open(&session, model, "sensitivity", progress, user));
  FQ_OWNED fdnnuq_sensitivity *result = NULL;
  FQ_TRY(fq_sensitivity_create(&result, model->n_out, model->n_in));
  FQ_TRY(sample(&self, result));
  fdnnuq_status status = conclude(&self, model, result);
  if (status >= 0)
    *out = fdnnuq_retain(result);
  return status;
}

fdnnuq_status fdnnuq_sobol(fdnnuq_model *model, fdnnuq_prior *prior, double *first, double *total,
                           const char *options) {
  FQ_REQUIRE(first || total, "first and total are both NULL");
  FQ_OWNED fdnnuq_sensitivity *result = NULL;
  fdnnuq_status status = fdnnuq_sobol_analyse(&result, model, prior, options, NULL, NULL);
  if (result && first)
    fq_copy(model->n_out * model->n_in, result->indices[0], first);
  if (result && total)
    fq_copy(model->n_out * model->n_in, result->indices[1], total);
  return status;
}
