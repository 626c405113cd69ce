/* Fitting a Bayesian network: from the user's units to numbers of order one, and back. */
#include "analysis/bayesian_network/ensemble.h"

#include "analysis/bayesian_network/terms.h"
#include "base/floats.h"
#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include "surrogate/learn.h"
#include <math.h>

static const fq_stochastic_lengths usual_lengths = {10000, 50, 256, 1};

/* A chain that is this hot, and this many times hotter than asked, samples something else. */
static const double most_temperature = 3;

static const double farthest_value = 5;

typedef struct {
  double prior_sd;
} settings;

static const fq_option option_rows[] = {
    FQ_OPTION(settings, prior_sd, FQ_REAL, "", "[1e-6, 1e6]",
              "The prior sd of a bias, on standardised data: by default 2, or 4 for classes. A "
              "weight's is this over the root of its layer's inputs."),
};
FQ_OPTION_TABLE(fq_bayesian_network_options,
                "fdnnuq_bayesian_network_regress fdnnuq_bayesian_network_classify", option_rows);

typedef struct {
  fq_examples examples; /* y is NULL for classes */
  const size_t *labels;
  const double *noise_sd;
  const char *options;
  fq_progress progress;

  settings own;
  fq_learning learning;
  fq_stochastic_settings run;
  fdnnuq_network *like; /* has the shape, and the inputs' centre */
  double *x_inverse, *y_centre, *y_unit;
  fq_network_data data;
} fit;

static fdnnuq_status parse(fit *f, fq_arena *arena) {
  fq_option_group groups[] = {{&fq_stochastic_options, &f->run},
                              {&fq_bayesian_network_options, &f->own},
                              {&fq_network_shape_options, &f->learning.shape},
                              {&fq_network_start_options, &f->learning}};
  FQ_TRY(fq_options_parse_groups(f->options, FQ_COUNT(groups), groups, arena));
  f->run.seed = f->learning.seed;
  if (isnan(f->own.prior_sd))
    f->own.prior_sd = f->labels ? 4 : 2;
  return fq_learning_check(&f->learning);
}

/* Each column's mean, and its unit: the sd, or more if a value would be over farthest_value units
 * out, as in a column that is nearly always the same. A constant column has the unit 0. */
static void measure_columns(size_t rows, size_t columns, const double *values, double *centre,
                            double *unit) {
  for (size_t j = 0; j < columns; j++) {
    const double *column = values + j;
    double shift = 0;
    for (size_t i = 0; i < rows; i++)
      shift += (column[i * columns] - column[0]) / (double)rows;
    centre[j] = column[0] + shift;
    double farthest = 0;
    for (size_t i = 0; i < rows; i++)
      farthest = fmax(farthest, fabs(column[i * columns] - centre[j]));
    double squares = 0;
    for (size_t i = 0; farthest > 0 && i < rows; i++)
      squares += pow((column[i * columns] - centre[j]) / farthest, 2);
    unit[j] = farthest * fmax(sqrt(squares / (double)rows), 1 / farthest_value);
  }
}

static fdnnuq_status scale_inputs(fit *f, fq_arena *arena) {
  size_t n_in = f->examples.n_in;
  double *x = fq_matrix(arena, f->examples.rows, n_in);
  double *unit = fq_vector(arena, n_in);
  f->x_inverse = fq_vector(arena, n_in);
  FQ_TRY(fq_arena_status(arena));
  measure_columns(f->examples.rows, n_in, f->examples.x, f->like->centre, unit);
  for (size_t j = 0; j < n_in; j++)
    f->x_inverse[j] = unit[j] > 1e-300 ? 1 / unit[j] : 0;
  for (size_t i = 0; i < f->examples.rows; i++)
    for (size_t j = 0; j < n_in; j++)
      x[i * n_in + j] = (f->examples.x[i * n_in + j] - f->like->centre[j]) * f->x_inverse[j];
  f->data.x = x;
  return FDNNUQ_OK;
}

/* An output's unit is no less than its noise. A last layer without a bias cannot add the mean back,
 * so there the mean counts towards the unit. */
static fdnnuq_status scale_outputs(fit *f, fq_arena *arena) {
  size_t rows = f->examples.rows;
  size_t n_out = f->examples.n_out;
  double *y = fq_matrix(arena, rows, n_out);
  double *variances = fq_matrix(arena, f->run.chains, n_out);
  f->y_centre = fq_vector(arena, n_out);
  f->y_unit = fq_vector(arena, n_out);
  FQ_TRY(fq_arena_status(arena));
  measure_columns(rows, n_out, f->examples.y, f->y_centre, f->y_unit);
  for (size_t k = 0; k < n_out; k++) {
    double unit = fmax(f->y_unit[k], f->noise_sd ? f->noise_sd[k] : 0);
    if (f->learning.last_layer == FQ_PLAIN) {
      unit = hypot(unit, f->y_centre[k]);
      f->y_centre[k] = 0;
    }
    f->y_unit[k] = unit;
    for (size_t i = 0; unit > 0 && i < rows; i++)
      y[i * n_out + k] = (f->examples.y[i * n_out + k] - f->y_centre[k]) / unit;
    for (size_t c = 0; c < f->run.chains; c++)
      variances[c * n_out + k] = f->noise_sd ? pow(f->noise_sd[k] / unit, 2) : 1;
  }
  f->data.y = y;
  f->data.variances = variances;
  f->data.learns_noise = !f->noise_sd;
  return FDNNUQ_OK;
}

static void unscale_inputs(const fit *f, const fq_packed *m, double *weights) {
  for (size_t to = 0; to < m->n_to; to++)
    for (size_t from = 0; from < m->n_from; from++)
      weights[m->flat + to * m->flat_row + from] *= f->x_inverse[from];
}

static void unscale(const fit *f, double *weights) {
  const fq_layers *layers = &f->like->layers;
  if (layers->hidden)
    unscale_inputs(f, layers->matrices, weights);
  unscale_inputs(f, layers->matrices + layers->hidden + 1, weights);
  for (size_t k = 0; f->data.y && k < layers->n_out; k++) {
    double *row = weights + layers->n_hidden_weights + k * layers->features;
    fq_scale(layers->features, f->y_unit[k], row);
    if (layers->last != FQ_PLAIN)
      row[layers->shape.width] += f->y_centre[k];
  }
}

static fdnnuq_status keep(fdnnuq_bayesian_network *ensemble, const fit *f, size_t dim,
                          const fq_stochastic_result *result) {
  fq_arena *arena = &ensemble->handle.arena;
  size_t n_draws = f->run.chains * result->length;
  ensemble->noise_sd = f->data.y ? fq_vector(arena, f->examples.n_out) : NULL;
  ensemble->options = fq_clone_text(arena, f->options ? f->options : "");
  FQ_TRY(fq_arena_status(arena));
  ensemble->kernel = fq_stochastic_kernel_name(&f->run);
  ensemble->seed = f->run.seed;
  fq_copy(FQ_STOCHASTIC_STATS, result->stats, ensemble->stats);
  for (size_t k = 0; f->data.y && k < f->examples.n_out; k++) {
    double variance = 0;
    for (size_t c = 0; c < f->run.chains; c++)
      variance += f->data.variances[c * f->examples.n_out + k] / (double)f->run.chains;
    ensemble->noise_sd[k] = f->noise_sd ? f->noise_sd[k] : f->y_unit[k] * sqrt(variance);
  }
  for (size_t d = 0; d < n_draws; d++)
    unscale(f, result->draws + d * dim);
  return fq_ensemble_fill(ensemble, f->like, f->run.chains, result->length, result->draws, dim);
}

static fdnnuq_status judge(const fit *f, const double *stats) {
  double temperature = f->run.temperature * (1 + stats[FQ_STOCHASTIC_HEATING]);
  if (temperature > most_temperature * fmax(f->run.temperature, 1))
    return FQ_FAIL(FDNNUQ_UNRELIABLE,
                   "the network is unreliable: its steps heated the chains to a temperature of "
                   "about %.3g. Lower %s",
                   temperature, isnan(f->run.step_size) ? "heating" : "step_size");
  return FDNNUQ_OK;
}

static fdnnuq_status sample(fdnnuq_bayesian_network **out, fit *f) {
  FQ_QUIET_FLOATS();
  FQ_SCRATCH(scratch);
  FQ_TRY(parse(f, &scratch));
  FQ_OWNED fdnnuq_network *like = NULL;
  FQ_TRY(fq_network_blank(&like, &f->learning.shape, f->examples.n_in, f->examples.n_out,
                          f->learning.last_layer));
  f->like = like;
  f->data = (fq_network_data){&like->layers, f->examples.rows, .labels = f->labels};
  FQ_TRY(scale_inputs(f, &scratch));
  if (!f->labels)
    FQ_TRY(scale_outputs(f, &scratch));
  fq_minibatch_target target;
  FQ_TRY(fq_network_target(&target, &f->data, f->own.prior_sd, &scratch));
  FQ_TRY(fq_stochastic_settle(&f->run, target.dim, target.rows, usual_lengths));
  if (f->data.learns_noise && f->run.warmup < FQ_SHORTEST_TUNING)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "learning the noise needs warmup=%d or more: raise it, or give noise_sd",
                   FQ_SHORTEST_TUNING);
  double *starts = fq_matrix(&scratch, f->run.chains, target.dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t c = 0; c < f->run.chains; c++) {
    fdnnuq_random random = fq_random_stream(f->run.seed, "network weights", c);
    fq_layers_draw(&like->layers, &random, starts + c * target.dim);
  }
  fq_stochastic_result result;
  FQ_TRY(fq_stochastic_run(&target, &f->run, starts, &f->progress, &scratch, &result));
  FQ_OWNED fdnnuq_bayesian_network *ensemble = NULL;
  FQ_TRY(fq_handle_create(&ensemble, &fq_bayesian_network_class, sizeof *ensemble));
  FQ_TRY(keep(ensemble, f, target.dim, &result));
  *out = fdnnuq_retain(ensemble);
  return judge(f, result.stats);
}

fdnnuq_status fdnnuq_bayesian_network_regress(fdnnuq_bayesian_network **out, size_t count,
                                              size_t n_in, size_t n_out, const double *x,
                                              const double *y, const double *noise_sd,
                                              const char *options, fdnnuq_progress_fn progress,
                                              void *user) {
  FQ_REQUIRE_OUT(out);
  fit f = {{count, n_in, n_out, x, y}, NULL, noise_sd, options, {progress, user}};
  FQ_TRY(fq_examples_check(&f.examples));
  FQ_TRY(fq_require_finite("y", count * n_out, y));
  FQ_REQUIRE(count > 1 || noise_sd, "one row cannot show the noise: give noise_sd");
  for (size_t k = 0; noise_sd && k < n_out; k++)
    FQ_REQUIRE(noise_sd[k] > 0 && isfinite(noise_sd[k]),
               "noise_sd[%zu] is %g, but must be positive and finite", k, noise_sd[k]);
  return sample(out, &f);
}

fdnnuq_status fdnnuq_bayesian_network_classify(fdnnuq_bayesian_network **out, size_t count,
                                               size_t n_in, size_t n_classes, const double *x,
                                               const size_t *labels, const char *options,
                                               fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_require_size("count", count));
  FQ_TRY(fq_require_size("n_in", n_in));
  FQ_TRY(fq_require_size("n_classes", n_classes));
  FQ_REQUIRE(n_classes >= 2, "n_classes is 1, but there must be at least 2");
  FQ_TRY(fq_require_finite("x", count * n_in, x));
  FQ_REQUIRE_POINTER(labels);
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(labels[i] < n_classes, "labels[%zu] is %zu, but must be below n_classes, %zu", i,
               labels[i], n_classes);
  return sample(out, &(fit){{count, n_in, n_classes, x}, labels, NULL, options, {progress, user}});
}
