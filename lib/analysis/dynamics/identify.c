/* Local identifiability, from the singular values of the whitened Jacobian with unit columns. The
 * Jacobian comes with an estimate of its own error, so that a solver's noise is not taken for
 * information. */
#include "analysis/dynamics/findings.h"

#include "analysis/dynamics/slopes.h"
#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  double threshold, correlation, step;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, threshold, FQ_REAL, "1e-6", "[0, 1)",
              "A singular value under this share of the largest marks a lost direction."),
    FQ_OPTION(settings, correlation, FQ_REAL, "0.9", "[0, 1]",
              "The summary names the pairs that are correlated beyond this."),
    FQ_OPTION(
        settings, step, FQ_REAL, "5e-4", "[1e-10, 0.1]",
        "The shortest relative step of the differences. It grows if the solver proves rough."),
};
FQ_OPTION_TABLE(fq_identify_options, "fdnnuq_identify", rows);

typedef struct {
  fq_study *study;
  settings chosen;
  size_t dim, width; /* the outputs, and one entry for what the likelihood says of each parameter */
  double *u, *steps, *lengths;
  double *slopes, *doubts; /* [dim][width]: the columns, and their likely errors */
  double *directions;      /* [dim][dim] */
  bool *is_lost;
} analysis;

static double length(size_t n, const double *v) {
  return sqrt(fq_dot(n, v, v));
}

static fdnnuq_status find_columns(analysis *self) {
  fq_study *study = self->study;
  const fdnnuq_problem *problem = study->problem;
  size_t n_out = study->n_out;
  FQ_SCRATCH(scratch);
  double *slopes = fq_matrix(&scratch, self->dim, n_out);
  double *doubts = fq_matrix(&scratch, self->dim, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  double *grains = self->steps;
  FQ_TRY(fq_study_slopes(study, self->chosen.step, self->u, slopes, doubts, grains));
  for (size_t i = 0; i < self->dim; i++) {
    fq_copy(n_out, slopes + i * n_out, self->slopes + i * self->width);
    fq_copy(n_out, doubts + i * n_out, self->doubts + i * self->width);
    self->doubts[i * self->width + n_out + i] = grains[i];
  }
  fq_misfit_direct_information(problem, study->x, study->y, study->moved);
  for (size_t k = 0; k < problem->n_direct; k++) {
    size_t i = problem->direct[k];
    self->slopes[i * self->width + n_out + i] =
        sqrt(study->moved[k]) * (study->logarithmic[i] ? study->x[i] : 1);
  }
  return FDNNUQ_OK;
}

/* Scales the columns to unit length. One is zeroed if it is all doubt, or if it is negligible
 * beside both the noise and the others, as when a parameter only steers a solver's step size. */
static void normalise(analysis *self) {
  const fq_study *study = self->study;
  double *effects = study->moved;
  double largest = 0;
  for (size_t i = 0; i < self->dim; i++) {
    self->lengths[i] = length(self->width, self->slopes + i * self->width);
    double range = fmax(study->spread[i], study->logarithmic[i] ? 1 : fabs(self->u[i]));
    effects[i] = self->lengths[i] * range;
    largest = fmax(largest, effects[i]);
  }
  for (size_t i = 0; i < self->dim; i++) {
    bool none = effects[i] <= fmin(self->chosen.threshold * largest, 1) ||
                self->lengths[i] <= 3 * length(self->width, self->doubts + i * self->width);
    self->lengths[i] = none ? 1 : self->lengths[i];
    fq_scale(self->width, none ? 0 : 1 / self->lengths[i], self->slopes + i * self->width);
    fq_scale(self->width, none ? 0 : 1 / self->lengths[i], self->doubts + i * self->width);
  }
}

/* Gauss-Jordan elimination, which separates directions that share no parameter. */
static void make_sparse(size_t count, size_t dim, double *basis) {
  for (size_t k = 0; k < count; k++) {
    double *row = basis + k * dim;
    size_t pivot = 0;
    for (size_t i = 0; i < dim; i++)
      pivot = fabs(row[i]) > fabs(row[pivot]) ? i : pivot;
    fq_scale(dim, 1 / row[pivot], row);
    for (size_t other = 0; other < count; other++)
      if (other != k)
        fq_axpy(dim, -basis[other * dim + pivot], row, basis + other * dim);
  }
}

/* The change in x_i for a unit of its scaled column. */
static double user_unit(const analysis *self, size_t i) {
  double stretch = self->study->logarithmic[i] ? exp(self->u[i]) : 1;
  return stretch / self->lengths[i];
}

static void find_lost(analysis *self, double *spare, fdnnuq_identifiability *result) {
  size_t dim = self->dim;
  double *values = result->spectrum;
  double blur = 1e-3;
  for (size_t k = 0; k < dim; k++) {
    const double *direction = self->directions + k * dim;
    fq_gemv('T', dim, self->width, 1, self->doubts, direction, 0, spare);
    bool small = values[k] <= self->chosen.threshold * values[0];
    self->is_lost[k] = small || values[k] <= 3 * length(self->width, spare);
    if (self->is_lost[k])
      fq_copy(dim, direction, result->lost + result->n_lost++ * dim);
    if (self->is_lost[k] && !small) {
      result->resolution = fmax(result->resolution, values[k] / values[0]);
      blur = fmax(blur, fmin(3 * values[k], 0.1));
    }
  }
  make_sparse(result->n_lost, dim, result->lost);
  for (double *row = result->lost; row < result->lost + result->n_lost * dim; row += dim) {
    for (size_t i = 0; i < dim; i++) {
      row[i] = fabs(row[i]) < blur ? 0 : row[i] * user_unit(self, i);
      result->errors[i] = row[i] != 0 ? INFINITY : result->errors[i];
    }
    fq_scale(dim, 1 / length(dim, row), row);
  }
}

/* The covariance is the inverse of J'J on the directions that are not lost. */
static void find_errors(analysis *self, fdnnuq_identifiability *result) {
  size_t dim = self->dim;
  double *matrix = result->correlations;
  for (size_t k = 0; k < dim; k++)
    fq_scale(dim, self->is_lost[k] ? 0 : 1 / result->spectrum[k], self->directions + k * dim);
  fq_gemm("TN", dim, dim, dim, 1, self->directions, self->directions, 0, matrix);
  double *sds = self->steps;
  for (size_t i = 0; i < dim; i++) {
    sds[i] = isinf(result->errors[i]) ? NAN : sqrt(matrix[i * dim + i]);
    result->errors[i] = isnan(sds[i]) ? INFINITY : sds[i] * user_unit(self, i);
  }
  for (size_t i = 0; i < dim * dim; i++)
    matrix[i] /= sds[i / dim] * sds[i % dim];
}

static fdnnuq_status decompose(analysis *self, fdnnuq_identifiability *result) {
  size_t dim = result->dim = self->dim;
  fq_arena *arena = &result->handle.arena;
  result->spectrum = fq_vector(arena, dim);
  result->errors = fq_vector(arena, dim);
  result->lost = fq_matrix(arena, dim, dim);
  result->correlations = fq_matrix(arena, dim, dim);
  FQ_TRY(fq_arena_status(arena));
  normalise(self);
  FQ_TRY(fq_svd(dim, self->width, self->slopes, result->lost, result->spectrum, NULL));
  fq_transpose(dim, dim, result->lost, self->directions);
  find_lost(self, self->slopes, result);
  find_errors(self, result);
  if (result->spectrum[0] > 0)
    fq_scale(dim, 1 / result->spectrum[0], result->spectrum);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_identify(fdnnuq_identifiability **out, fdnnuq_problem *problem,
                              const double *x, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  size_t dim = problem->prior->dim;
  FQ_TRY(fq_require_finite("x", dim, x));
  FQ_STUDY(study);
  analysis self = {.study = &study, .dim = dim, .width = problem->model->n_out + dim};
  FQ_TRY(fq_session_configure(&study.session, options, 1,
                              &(fq_option_group){&fq_identify_options, &self.chosen}));
  study.session.fingerprint =
      fq_hash(fq_hash(FQ_HASH_START, x, dim * sizeof *x), &self.chosen, sizeof self.chosen);
  FQ_TRY(fq_study_open(&study, problem, "identifiability"));
  for (size_t i = 0; i < dim; i++)
    FQ_TRY(fq_study_check(&study, i, x[i]));
  fq_arena *arena = &study.session.arena;
  self.u = fq_vector(arena, dim);
  self.steps = fq_vector(arena, dim);
  self.lengths = fq_vector(arena, dim);
  self.slopes = fq_matrix(arena, dim, self.width);
  self.doubts = fq_matrix(arena, dim, self.width);
  self.directions = fq_matrix(arena, dim, dim);
  self.is_lost = FQ_NEW(arena, bool, dim);
  FQ_TRY(fq_arena_status(arena));
  fq_study_to_u(&study, x, self.u);
  FQ_TRY(find_columns(&self));
  FQ_OWNED fdnnuq_identifiability *result = NULL;
  FQ_TRY(fq_handle_create(&result, &fq_identifiability_class, sizeof *result));
  FQ_TRY(decompose(&self, result));
  fq_study_to_x(&study, self.u, study.x);
  FQ_TRY(fq_findings_summarise(result, problem->prior->labels, study.x, self.chosen.correlation));
  *out = fdnnuq_retain(result);
  return FDNNUQ_OK;
}
