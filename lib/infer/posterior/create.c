/* Making a posterior from a sampler's arrays. */
#include "infer/posterior/contents.h"

#include "base/inline.h"
#include "mcmc/diagnostics/mixing.h"
#include "numerics/linalg.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Enough for a smooth histogram of the prior; fewer where the parameters are very many. */
enum { PRIOR_DRAWS = 2000, FEWEST_PRIOR_DRAWS = 200, PRIOR_VALUES = 100000 };

/* Draws that are regrouped at once. */
enum { RUN = 64 };

FQ_INLINE void regroup(size_t width, size_t chains, size_t length, size_t first,
                       const double *values, double *copy) {
  for (size_t c = 0; c < chains; c++)
    for (size_t t = first; t < fq_min(first + RUN, length); t++)
      memcpy(copy + (c * length + t) * width, values + (t * chains + c) * width,
             width * sizeof *copy);
}

/* Copies [length][chains][width] as [chains][length][width]. */
static double *by_chain(fdnnuq_posterior *p, size_t length, size_t width, const double *values) {
  double *copy = values && width ? fq_matrix(&p->handle.arena, p->chains * length, width) : NULL;
  for (size_t first = 0; copy && first < length; first += RUN)
    FQ_SIZED(regroup, width, p->chains, length, first, values, copy);
  return copy;
}

static const char *clone_text(fq_arena *arena, const char *text) {
  return fq_make_printable(fq_clone_text(arena, text ? text : ""));
}

static const char **clone_texts(fq_arena *arena, size_t count, const char *const *texts) {
  const char **copy = texts ? FQ_NEW(arena, const char *, count) : NULL;
  for (size_t i = 0; copy && i < count; i++)
    copy[i] = clone_text(arena, texts[i]);
  return copy;
}

static fdnnuq_status label_as_prior(fdnnuq_posterior *p, const fdnnuq_prior *prior) {
  fq_arena *arena = &p->handle.arena;
  p->labels = clone_texts(arena, p->dim, prior->labels);
  p->n_variables = prior->n_variables;
  p->variables = FQ_NEW(arena, fq_variable, p->n_variables);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < p->n_variables; i++) {
    p->variables[i] = prior->variables[i];
    p->variables[i].name = clone_text(arena, prior->variables[i].name);
  }
  return fq_arena_status(arena);
}

static fdnnuq_status copy_parameters(fdnnuq_posterior *p, const fq_sample *sample) {
  fq_arena *arena = &p->handle.arena;
  p->draws = by_chain(p, p->length, p->dim, sample->x);
  p->no_effect = fq_vector(arena, p->dim);
  FQ_TRY(label_as_prior(p, sample->problem->prior));
  for (size_t j = 0; sample->no_effect && j < p->dim; j++)
    p->no_effect[j] = sample->no_effect[j];
  p->n_audit = sample->n_audit;
  p->audit_x = fq_clone(arena, p->n_audit * p->dim, sample->audit_x);
  p->audit_excess = fq_clone(arena, p->n_audit, sample->audit_excess);
  return fq_arena_status(arena);
}

static void name_run(fdnnuq_posterior *p, const char *method, const char *kernel,
                     const char *options, uint64_t seed) {
  fq_arena *arena = &p->handle.arena;
  p->method = clone_text(arena, method);
  p->kernel = clone_text(arena, kernel);
  p->options = clone_text(arena, options);
  fq_text digits = {arena};
  fq_append(&digits, "%" PRIu64, seed);
  p->seed = digits.chars;
}

static fdnnuq_status copy_run(fdnnuq_posterior *p, const fq_sample *sample) {
  fq_arena *arena = &p->handle.arena;
  size_t count = p->chains * p->length;
  name_run(p, sample->method, sample->kernel, sample->options, sample->seed);
  p->misfit = by_chain(p, p->length, 1, sample->misfit);
  p->acceptance = by_chain(p, p->length, 1, sample->acceptance);
  p->log_density = p->misfit ? fq_vector(arena, count) : NULL;
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; p->misfit && i < count; i++)
    p->log_density[i] =
        fq_prior_log_density(sample->problem->prior, p->draws + i * p->dim) - p->misfit[i];
  fq_posterior_set_stat(p, "warmup", (double)sample->warmup);
  fq_posterior_set_stat(p, "thin", (double)sample->thin);
  if (p->acceptance)
    fq_posterior_set_stat(p, "acceptance", fq_mean(count, p->acceptance));
  return fq_arena_status(arena);
}

static fdnnuq_status copy_data(fdnnuq_posterior *p, const fq_sample *sample) {
  const fdnnuq_problem *problem = sample->problem;
  fq_arena *arena = &p->handle.arena;
  p->output_names = clone_texts(arena, p->n_out, problem->model->output_names);
  p->data = problem->data ? fq_clone(arena, p->n_out, problem->data) : NULL;
  p->predicted_index = FQ_NEW(arena, size_t, p->n_out);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < p->n_out; i++) {
    if (!problem->fitted[i] && p->data)
      p->data[i] = NAN;
    if (!problem->fitted[i] && sample->predicted)
      p->predicted_index[p->n_predicted++] = i;
  }
  p->predicted = by_chain(p, p->length, p->n_predicted, sample->predicted);
  return fq_arena_status(arena);
}

static fdnnuq_status simulate_data(fdnnuq_posterior *p, const fq_sample *sample) {
  if (!sample->outputs)
    return FDNNUQ_OK;
  p->output_stride = fq_max(sample->output_stride, 1);
  p->n_kept = (p->length - 1) / p->output_stride + 1;
  p->outputs = by_chain(p, p->n_kept, p->n_out, sample->outputs);
  if (!sample->problem->is_callback)
    p->predictive = fq_matrix(&p->handle.arena, p->chains * p->n_kept, p->n_out);
  FQ_TRY(fq_arena_status(&p->handle.arena));
  for (size_t c = 0; p->predictive && c < p->chains; c++) {
    fdnnuq_random random = fq_random_stream(sample->seed, "posterior predictive", c);
    for (size_t k = 0; k < p->n_kept; k++) {
      size_t row = (c * p->n_kept + k) * p->n_out;
      fq_simulate_data(sample->problem, p->draws + (c * p->length + k * p->output_stride) * p->dim,
                       p->outputs + row, &random, p->predictive + row);
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status draw_prior(fdnnuq_posterior *p, const fq_sample *sample) {
  p->n_prior = fq_max(FEWEST_PRIOR_DRAWS, fq_min(PRIOR_DRAWS, PRIOR_VALUES / p->dim));
  p->prior_draws = fq_matrix(&p->handle.arena, p->n_prior, p->dim);
  FQ_TRY(fq_arena_status(&p->handle.arena));
  return fdnnuq_prior_draw(sample->problem->prior, sample->seed, p->n_prior, p->prior_draws);
}

fdnnuq_status fq_posterior_create(fdnnuq_posterior **out, const fq_sample *sample, double bulk_ess,
                                  double tail_ess, fq_pool *pool) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED fdnnuq_posterior *p = NULL;
  FQ_TRY(fq_posterior_make(&p));
  p->chains = sample->chains;
  p->length = sample->length;
  p->dim = sample->problem->prior->dim;
  p->n_out = sample->problem->model->n_out;
  p->superchains = fq_superchains(p->chains);
  FQ_TRY(copy_parameters(p, sample));
  FQ_TRY(fq_posterior_judge(p, bulk_ess, tail_ess, pool));
  FQ_TRY(copy_run(p, sample));
  FQ_TRY(copy_data(p, sample));
  FQ_TRY(simulate_data(p, sample));
  FQ_TRY(draw_prior(p, sample));
  *out = fdnnuq_retain(p);
  return FDNNUQ_OK;
}

/* Another sampler's draws. */

typedef struct {
  double target_ess;
  size_t superchains;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, target_ess, FQ_REAL, "400", "[0, inf)",
              "The bulk and tail ESS that every parameter needs for the draws to be reliable."),
    FQ_SUPERCHAINS_OPTION(settings),
};
FQ_OPTION_TABLE(fq_own_draws_options, "fdnnuq_posterior_from_draws", rows);

static fdnnuq_status label_as_vector(fdnnuq_posterior *p, const char *name) {
  fq_arena *arena = &p->handle.arena;
  p->n_variables = 1;
  p->variables = FQ_NEW(arena, fq_variable, 1);
  p->labels = FQ_NEW(arena, const char *, p->dim);
  FQ_TRY(fq_arena_status(arena));
  p->variables[0] = (fq_variable){name, 0, p->dim, .is_vector = true};
  for (size_t j = 0; j < p->dim; j++) {
    fq_text label = {arena};
    fq_append(&label, "%s[%zu]", name, j);
    p->labels[j] = label.chars;
  }
  return fq_arena_status(arena);
}

fdnnuq_status fq_posterior_create_bare(fdnnuq_posterior **out, const fq_bare_sample *sample,
                                       double ess) {
  FQ_OWNED fdnnuq_posterior *p = NULL;
  FQ_TRY(fq_posterior_make(&p));
  p->chains = sample->chains;
  p->length = sample->length;
  p->dim = sample->dim;
  p->superchains = fq_superchains(p->chains);
  p->draws = fq_clone(&p->handle.arena, p->chains * p->length * p->dim, sample->draws);
  p->no_effect = fq_vector(&p->handle.arena, p->dim);
  name_run(p, sample->method, sample->kernel, sample->options, sample->seed);
  FQ_TRY(sample->prior ? label_as_prior(p, sample->prior) : label_as_vector(p, sample->name));
  FQ_TRY(fq_posterior_judge(p, ess, ess, NULL));
  *out = fdnnuq_retain(p);
  return FDNNUQ_OK;
}

static int compare_texts(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static fdnnuq_status label_as_scalars(fdnnuq_posterior *p, const char *const *labels) {
  for (size_t j = 0; j < p->dim; j++)
    FQ_REQUIRE(labels[j] && *labels[j], "labels[%zu] is NULL or empty", j);
  FQ_SCRATCH(scratch);
  const char **sorted = FQ_NEW(&scratch, const char *, p->dim);
  p->n_variables = p->dim;
  p->variables = FQ_NEW(&p->handle.arena, fq_variable, p->dim);
  p->labels = clone_texts(&p->handle.arena, p->dim, labels);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(&p->handle.arena));
  for (size_t j = 0; j < p->dim; j++) {
    FQ_REQUIRE(strcmp(p->labels[j], labels[j]) == 0,
               "labels[%zu], '%.200s', is not printable UTF-8", j, p->labels[j]);
    p->variables[j] = (fq_variable){p->labels[j], j, 1};
    sorted[j] = labels[j];
  }
  qsort(sorted, p->dim, sizeof *sorted, compare_texts);
  for (size_t j = 1; j < p->dim; j++)
    FQ_REQUIRE(strcmp(sorted[j - 1], sorted[j]) != 0, "the label '%.200s' is used twice",
               sorted[j]);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_posterior_from_draws(fdnnuq_posterior **out, size_t chains, size_t length,
                                          size_t dim, const double *draws,
                                          const char *const *labels, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_require_draws(draws, chains, length, dim, 4));
  FQ_OWNED fdnnuq_posterior *p = NULL;
  FQ_TRY(fq_posterior_make(&p));
  fq_arena *arena = &p->handle.arena;
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_own_draws_options, &chosen, arena));
  FQ_TRY(fq_check_superchains(chosen.superchains, chains));
  p->chains = chains;
  p->length = length;
  p->dim = dim;
  p->superchains = chosen.superchains;
  p->draws = fq_clone(arena, chains * length * dim, draws);
  p->no_effect = fq_vector(arena, dim);
  p->options = clone_text(arena, options);
  FQ_TRY(labels ? label_as_scalars(p, labels) : label_as_vector(p, "x"));
  FQ_TRY(fq_posterior_judge(p, chosen.target_ess, chosen.target_ess, NULL));
  *out = fdnnuq_retain(p);
  return fq_posterior_status(p);
}
