#include <fdnnuq/laplace.h>

#include "base/floats.h"
#include "base/text.h"
#include "bayes/fit.h"
#include "infer/cutoff.h"
#include "infer/rounding.h"
#include "numerics/linalg.h"
#include <math.h>

enum { LOG_POSTERIOR, LOG_EVIDENCE, INFORMED, MODES, SOLVES, ADJOINTS, CUT_OFF, CHI_SQUARE, STATS };
static const char *const stat_names[STATS] = {"log_posterior", "log_evidence", "informed",
                                              "modes",         "solves",       "adjoints",
                                              "cut_off",       "chi_square"};

struct fdnnuq_laplace {
  fq_handle handle;
  fdnnuq_prior *prior;
  size_t n_out;
  double *mode, *outputs;
  fq_gaussian gaussian;
  double stats[STATS];
};

static void destroy(void *handle) {
  fdnnuq_release(((fdnnuq_laplace *)handle)->prior);
}

static const fq_class laplace_class = {"laplace", destroy};

typedef struct {
  size_t seed, starts;
  bool allow_misfit, allow_failures;
} settings;

static const fq_option rows[] = {
    FQ_SEED_OPTION(settings),
    FQ_OPTION(settings, starts, FQ_INTEGER, "auto", "[1, 10000]",
              "Descents in the search for modes. auto makes more as more modes appear."),
    FQ_ALLOW_MISFIT_OPTION(settings),
    FQ_ALLOW_FAILURES_OPTION(settings),
};
FQ_OPTION_TABLE(fq_laplace_options, "fdnnuq_laplace_create", rows);

/* Descends again, with short differences and a tight tolerance. A noisy solver defeats those, and
 * the descent then widens them by itself. */
static fdnnuq_status polish(fq_arena *arena, fq_truth *truth, const fq_linear *from,
                            bool in_user_units, fq_descent *out) {
  fq_descents plan = {.truth = truth,
                      .tolerance = 1e-9,
                      .in_user_units = in_user_units,
                      .limit = SIZE_MAX,
                      .has_effect = FQ_NEW(arena, bool, truth->problem->prior->n_model)};
  FQ_TRY(fq_descent_start(arena, &plan, &(fq_solve){from->z, from->y, from->misfit}, from->jacobian,
                          out));
  out->wants_jacobian = true;
  out->step_scale = 1e-4;
  return fq_descend(&plan, 1, out);
}

/* Only a prior that is not normal moves the mode when the units change. */
static fdnnuq_status is_affine(const fdnnuq_prior *prior, bool *affine) {
  size_t dim = prior->dim;
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, 4, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < 2; k++) {
    fq_fill(dim, k ? 3 : -1, z);
    fq_fill(dim, 1, z + (2 + k) * dim);
    fq_prior_map(prior, z, z + dim);
    fq_prior_pullback(prior, 1, z, z + dim, z + (2 + k) * dim);
  }
  *affine = memcmp(z + 2 * dim, z + 3 * dim, dim * sizeof *z) == 0;
  return FDNNUQ_OK;
}

/* These three append a line for a fault. */
static fdnnuq_status check_fit(fdnnuq_laplace *self, const fdnnuq_problem *problem,
                               const settings *given, fq_text *faults) {
  fq_fit fit;
  FQ_TRY(fq_fit_measure(problem, self->mode, self->outputs, &fit));
  self->stats[CHI_SQUARE] = fit.grade == FQ_FIT_UNKNOWN ? NAN : fit.chi_square;
  if (fit.grade == FQ_FIT_IMPOSSIBLE && !given->allow_misfit) {
    fq_append(faults, "\n");
    fq_fit_describe(problem, &fit, false, faults);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status check_failures(fdnnuq_laplace *self, fq_truth *truth, const fq_modes *modes,
                                    const settings *given, fq_text *faults) {
  if (truth->n_failed == 0)
    return FDNNUQ_OK;
  fq_cut_off cut;
  FQ_TRY(fq_cut_off_linearised(truth, &modes->each->at, given->seed, &cut));
  FQ_TRY(fq_cut_off_hidden_mode(truth, modes, given->seed, &cut));
  self->stats[CUT_OFF] = cut.share;
  if (fq_cut_off_is_grave(cut.share) && !given->allow_failures) {
    fq_append(faults, "\n");
    fq_cut_off_describe(&cut, false, faults);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status check_rounding(const fdnnuq_laplace *self, const fdnnuq_problem *problem,
                                    fq_text *faults) {
  enum { DRAWS = 1000 };
  if (!fq_command_rounds(problem->model))
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  fq_text fault = {&scratch};
  double *draws = fq_matrix(&scratch, DRAWS, problem->prior->dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fdnnuq_laplace_draw(self, DRAWS, 0, draws));
  FQ_TRY(fq_check_rounding(problem, DRAWS, draws, &fault));
  if (fault.length)
    fq_append(faults, "\n%s", fault.chars);
  return FDNNUQ_OK;
}

static fdnnuq_status approximate(fdnnuq_laplace *self, fq_truth *truth, const settings *given) {
  const fdnnuq_problem *problem = truth->problem;
  fq_arena *arena = &self->handle.arena;
  FQ_SCRATCH(scratch);
  fq_modes modes;
  FQ_TRY(fq_truth_import(truth));
  FQ_TRY(fq_search(&scratch, truth, &(fq_search_plan){given->seed, given->starts, false, 0.7, 12},
                   &modes));
  fq_descent centre;
  FQ_TRY(polish(&scratch, truth, &modes.each->at, false, &centre));
  /* Differences that a rough solver has spoilt are worse than the search's longer ones. */
  if (centre.state != FQ_CONVERGED)
    centre.at.jacobian = modes.each->at.jacobian;
  FQ_TRY(fq_linear_laplace(arena, problem, &centre.at, &self->gaussian));
  fq_descent peak = centre;
  bool affine;
  FQ_TRY(is_affine(problem->prior, &affine));
  if (!affine)
    FQ_TRY(polish(&scratch, truth, &centre.at, true, &peak));
  self->mode = fq_vector(arena, problem->prior->dim);
  self->outputs = fq_clone(arena, self->n_out = problem->model->n_out, peak.at.y);
  FQ_TRY(fq_arena_status(arena));
  fq_prior_map(problem->prior, peak.at.z, self->mode);
  self->stats[LOG_POSTERIOR] = fq_prior_log_density(problem->prior, self->mode) - peak.at.misfit;
  self->stats[LOG_EVIDENCE] = self->gaussian.log_volume - centre.energy;
  for (size_t k = 0; k < self->gaussian.rank; k++)
    self->stats[INFORMED] += self->gaussian.scales[k] < M_SQRT1_2;
  self->stats[MODES] = (double)modes.count;
  fq_text faults = {&scratch};
  FQ_TRY(check_failures(self, truth, &modes, given, &faults));
  FQ_TRY(check_rounding(self, problem, &faults));
  FQ_TRY(check_fit(self, problem, given, &faults));
  FQ_TRY(fq_arena_status(&scratch));
  fq_door_counts counts = fq_door_count(truth->door);
  self->stats[SOLVES] = (double)(counts.solves + counts.wasted + counts.retried);
  self->stats[ADJOINTS] = (double)counts.adjoints;
  if (centre.state == FQ_ABANDONED || peak.state == FQ_ABANDONED)
    return FQ_FAIL(FDNNUQ_UNRELIABLE,
                   "max_solves ran out before the search for the mode converged");
  if (modes.mixture.weights[0] < 0.99)
    return FQ_FAIL(FDNNUQ_UNRELIABLE,
                   "the search found %zu modes, and this one holds only about %.0f%% of the mass",
                   modes.count, 100 * modes.mixture.weights[0]);
  if (faults.length)
    return FQ_FAIL(FDNNUQ_UNRELIABLE, "the approximation is unreliable.%s", faults.chars);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_laplace_create(fdnnuq_laplace **out, fdnnuq_problem *problem,
                                    const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_QUIET_FLOATS();
  FQ_OWNED fdnnuq_laplace *self = NULL;
  FQ_TRY(fq_handle_create(&self, &laplace_class, sizeof *self));
  self->prior = fdnnuq_retain(problem->prior);
  settings given;
  fq_door_settings door;
  FQ_TRY(fq_options_parse_groups(
      options, 2, (fq_option_group[]){{&fq_laplace_options, &given}, {&fq_door_options, &door}},
      &self->handle.arena));
  fq_progress progress = {.report = problem->progress,
                          .user = problem->progress_user,
                          .stage = "search",
                          .fraction = -1};
  fq_truth truth = {.problem = problem};
  size_t plan[] = {given.seed, given.starts};
  FQ_TRY(fq_truth_open(&truth, &door, fq_hash(fq_problem_fingerprint(problem), plan, sizeof plan),
                       &progress));
  fdnnuq_status status = approximate(self, &truth, &given);
  fq_door_close(truth.door);
  fq_arena_free(&truth.arena);
  if (status == FDNNUQ_OK || status == FDNNUQ_UNRELIABLE)
    *out = fdnnuq_retain(self);
  return status;
}

fdnnuq_status fdnnuq_laplace_mode(const fdnnuq_laplace *laplace, const double **x, size_t *dim,
                                  const double **y, size_t *n_out) {
  FQ_REQUIRE_HANDLE(laplace, &laplace_class);
  if (x)
    *x = laplace->mode;
  if (dim)
    *dim = laplace->prior->dim;
  if (y)
    *y = laplace->outputs;
  if (n_out)
    *n_out = laplace->n_out;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_laplace_moments(const fdnnuq_laplace *laplace, double *centre, double *sd,
                                     double *covariance) {
  FQ_REQUIRE_HANDLE(laplace, &laplace_class);
  const fq_gaussian *gaussian = &laplace->gaussian;
  size_t dim = gaussian->dim;
  FQ_SCRATCH(scratch);
  double *x = fq_vector(&scratch, dim);
  double *root = fq_matrix(&scratch, covariance ? dim : 1, dim);
  FQ_TRY(fq_arena_status(&scratch));
  fq_prior_map(laplace->prior, gaussian->mean, x);
  if (centre)
    fq_copy(dim, x, centre);
  /* Row i of (dx/dz) S, whose length is parameter i's sd. */
  for (size_t i = 0; (sd || covariance) && i < dim; i++) {
    double *row = root + (covariance ? i * dim : 0);
    fq_fill(dim, 0, row);
    row[i] = 1;
    fq_prior_pullback(laplace->prior, 1, gaussian->mean, x, row);
    fq_gaussian_stretch(gaussian, 1, row, row);
    if (sd)
      sd[i] = sqrt(fq_dot(dim, row, row));
  }
  if (covariance)
    fq_gemm("NT", dim, dim, dim, 1, root, root, 0, covariance);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_laplace_draw(const fdnnuq_laplace *laplace, size_t count, uint64_t seed,
                                  double *x) {
  FQ_REQUIRE_HANDLE(laplace, &laplace_class);
  FQ_REQUIRE_POINTER(x);
  size_t dim = laplace->gaussian.dim;
  FQ_SCRATCH(scratch);
  double *z = fq_vector(&scratch, dim);
  FQ_TRY(fq_arena_status(&scratch));
  fdnnuq_random random = fq_random_stream(seed, "laplace draws", 0);
  for (size_t i = 0; i < count; i++) {
    fq_random_normals(&random, dim, z);
    fq_gaussian_colour(&laplace->gaussian, 1, z, z);
    fq_prior_map(laplace->prior, z, x + i * dim);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_laplace_stat(const fdnnuq_laplace *laplace, const char *key, double *value) {
  FQ_REQUIRE_HANDLE(laplace, &laplace_class);
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  for (size_t i = 0; i < STATS; i++)
    if (strcmp(key, stat_names[i]) == 0) {
      *value = laplace->stats[i];
      return FDNNUQ_OK;
    }
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT,
                 "there is no stat '%s': there are log_posterior, log_evidence, informed, modes, "
                 "solves, adjoints, cut_off and chi_square",
                 key);
}
