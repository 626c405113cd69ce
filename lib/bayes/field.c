/* The field handle. */
#include "base/handle.h"
#include "base/options.h"
#include "base/text.h"
#include "bayes/expansion.h"
#include "numerics/linalg.h"
#include <fdnnuq/field.h>
#include <math.h>

enum { MOST_POINTS = 100000000, MOST_DIM = 16 };
enum { MATERN, SQUARED_EXPONENTIAL };

struct fdnnuq_field {
  fq_handle handle;
  size_t n_points;
  double mean, captured;
  fq_expansion expansion;
};

static const fq_class field_class = {"field", NULL};

typedef struct {
  int covariance;
  double smoothness, sd, mean, variance;
  size_t modes;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, covariance, FQ_CHOICE, "matern", "matern|squared_exponential",
              "The family of the covariance."),
    FQ_OPTION(settings, smoothness, FQ_REAL, "", "[0.1, 50]",
              "Matern's nu, 1.5 unless given. With 0.5 the covariance is exponential."),
    FQ_OPTION(settings, sd, FQ_REAL, "1", "[1e-100, 1e100]", "The field's sd before truncation."),
    FQ_OPTION(settings, mean, FQ_REAL, "0", "(-inf, inf)", "The field's mean."),
    FQ_OPTION(settings, modes, FQ_INTEGER, "", "[1, 2000]",
              "The number of modes, in place of a share of the variance."),
    FQ_OPTION(settings, variance, FQ_REAL, "", "(0, 0.99999]",
              "The share of the variance that the modes must hold, 0.95 unless given."),
};
FQ_OPTION_TABLE(fq_field_options, "fdnnuq_field_create", rows);

static fdnnuq_status read_settings(const char *options, size_t count, fq_arena *arena,
                                   settings *chosen) {
  FQ_TRY(fq_options_parse(options, &fq_field_options, chosen, arena));
  FQ_REQUIRE(!chosen->modes || isnan(chosen->variance), "give modes= or variance=, but not both");
  FQ_REQUIRE(chosen->modes <= count, "modes=%zu, but there are only %zu points", chosen->modes,
             count);
  FQ_REQUIRE(chosen->covariance == MATERN || isnan(chosen->smoothness),
             "smoothness= belongs to covariance=matern");
  if (isnan(chosen->smoothness))
    chosen->smoothness = chosen->covariance == MATERN ? 1.5 : INFINITY;
  if (isnan(chosen->variance))
    chosen->variance = 0.95;
  return FDNNUQ_OK;
}

/* Measured from the first point, so that map coordinates keep their digits. */
static fdnnuq_status read_points(fq_point_set *set, const double *points, const double *lengths) {
  FQ_TRY(fq_require_finite("lengths", set->dim, lengths));
  FQ_TRY(fq_require_finite("points", set->count * set->dim, points));
  for (size_t axis = 0; axis < set->dim; axis++) {
    FQ_REQUIRE(lengths[axis] > 0, "lengths[%zu] is %g, but must be positive", axis, lengths[axis]);
    for (size_t at = axis; at < set->count * set->dim; at += set->dim) {
      set->points[at] = (points[at] - points[axis]) / lengths[axis];
      FQ_REQUIRE(fabs(set->points[at]) < 1e100, "point %zu lies over 1e100 lengths from the first",
                 at / set->dim);
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status read_weights(fq_point_set *set, const double *weights) {
  double total = 0;
  for (size_t i = 0; i < set->count; i++) {
    set->weights[i] = weights ? weights[i] : 1;
    FQ_REQUIRE(set->weights[i] >= 0, "weights[%zu] is %g, but must be 0 or more", i,
               set->weights[i]);
    total += set->weights[i];
  }
  FQ_REQUIRE(isnormal(total), "the weights sum to %g, but the sum must be positive and finite",
             total);
  fq_scale(set->count, 1 / total, set->weights);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_field_create(fdnnuq_field **out, size_t count, size_t dim,
                                  const double *points, const double *weights,
                                  const double *lengths, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(count >= 1 && count <= MOST_POINTS, "count is %zu, but must be from 1 to %d", count,
             MOST_POINTS);
  FQ_REQUIRE(dim >= 1 && dim <= MOST_DIM, "dim is %zu, but must be from 1 to %d", dim, MOST_DIM);
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(read_settings(options, count, &scratch, &chosen));
  fq_point_set set = {count, dim, fq_matrix(&scratch, count, dim), fq_vector(&scratch, count)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(read_points(&set, points, lengths));
  FQ_TRY(read_weights(&set, weights));
  fq_correlation correlation;
  FQ_TRY(fq_correlation_create(&correlation, &scratch, chosen.smoothness));
  FQ_OWNED fdnnuq_field *self = NULL;
  FQ_TRY(fq_handle_create((void *)&self, &field_class, sizeof *self));
  fq_expansion *expansion = &self->expansion;
  FQ_TRY(
      fq_expand(expansion, &self->handle.arena, &set, &correlation, chosen.modes, chosen.variance));
  for (size_t k = 0; k < expansion->n_modes; k++)
    self->captured += expansion->variances[k];
  fq_scale(expansion->n_modes, chosen.sd * chosen.sd, expansion->variances);
  fq_scale(expansion->n_modes * count, chosen.sd, expansion->modes);
  self->n_points = count;
  self->mean = chosen.mean;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_field_sizes(const fdnnuq_field *field, size_t *n_points, size_t *n_modes,
                                 double *captured) {
  FQ_REQUIRE_HANDLE(field, &field_class);
  if (n_points)
    *n_points = field->n_points;
  if (n_modes)
    *n_modes = field->expansion.n_modes;
  if (captured)
    *captured = field->captured;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_field_modes(const fdnnuq_field *field, const double **modes,
                                 const double **variances) {
  FQ_REQUIRE_HANDLE(field, &field_class);
  if (modes)
    *modes = field->expansion.modes;
  if (variances)
    *variances = field->expansion.variances;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_field_map(const fdnnuq_field *field, size_t count, const double *coefficients,
                               double *values) {
  FQ_REQUIRE_HANDLE(field, &field_class);
  FQ_REQUIRE_POINTER(values);
  FQ_REQUIRE(count <= INT32_MAX, "count is %zu, which is too large", count);
  size_t n_modes = field->expansion.n_modes;
  FQ_TRY(fq_require_finite("coefficients", count * n_modes, coefficients));
  fq_fill(count * field->n_points, field->mean, values);
  if (count == 1)
    fq_gemv('T', n_modes, field->n_points, 1, field->expansion.modes, coefficients, 1, values);
  else
    fq_gemm("NN", count, field->n_points, n_modes, 1, coefficients, field->expansion.modes, 1,
            values);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_field_transpose(const fdnnuq_field *field, size_t count,
                                     const double *in_values, double *in_coefficients) {
  FQ_REQUIRE_HANDLE(field, &field_class);
  FQ_REQUIRE_POINTER(in_coefficients);
  FQ_REQUIRE(count <= INT32_MAX, "count is %zu, which is too large", count);
  size_t n_modes = field->expansion.n_modes;
  FQ_TRY(fq_require_finite("in_values", count * field->n_points, in_values));
  if (count == 1)
    fq_gemv('N', n_modes, field->n_points, 1, field->expansion.modes, in_values, 0,
            in_coefficients);
  else
    fq_gemm("NT", count, n_modes, field->n_points, 1, in_values, field->expansion.modes, 0,
            in_coefficients);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_prior_add_field(fdnnuq_prior *prior, const char *name,
                                     const fdnnuq_field *field) {
  FQ_REQUIRE_HANDLE(field, &field_class);
  char options[32];
  fq_format(options, sizeof options, "size=%zu", field->expansion.n_modes);
  return fdnnuq_prior_add(prior, name, "normal", 0, 1, options);
}
