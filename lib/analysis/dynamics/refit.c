/* Refits under noise: how well the calibration's parameters come back from its own outputs. */
#include "analysis/dynamics/study.h"

#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  double noise, jitter;
  size_t seed;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, noise, FQ_REAL, "", "[0, 10]",
              "Multiplies each output by 1 + noise N(0, 1). By default the noise is the "
              "likelihood's."),
    FQ_OPTION(settings, jitter, FQ_REAL, "0.1", "[0, 10]",
              "How far from the truth each fit starts, relatively, so that a parameter which the "
              "data do not fix cannot look well fitted."),
    FQ_SEED_OPTION(settings),
};
FQ_OPTION_TABLE(fq_refit_options, "fdnnuq_calibration_refit", rows);

static fdnnuq_status refit(fq_study *study, const fdnnuq_calibration *truth, const settings *chosen,
                           fdnnuq_random random, double *data, double *u, fq_bounded_end *end) {
  const fdnnuq_problem *problem = study->problem;
  if (isnan(chosen->noise))
    fq_simulate_data(problem, truth->x, truth->y, &random, data);
  else
    for (size_t k = 0; k < study->n_out; k++)
      data[k] = truth->y[k] * (1 + chosen->noise * fq_random_normal(&random));
  *end = FQ_BOUNDED_UNDEFINED;
  for (int halving = 0; halving < 8 && *end == FQ_BOUNDED_UNDEFINED; halving++) {
    fq_study_to_u(study, truth->x, u);
    for (size_t j = 0; j < study->n_in; j++) {
      size_t i = problem->prior->model_index[j];
      double size = fmin(study->spread[i], study->logarithmic[i] ? 1 : fabs(u[i]));
      u[i] += ldexp(chosen->jitter, -halving) * size * fq_random_normal(&random);
      u[i] = fmin(fmax(u[i], study->lower[i]), study->upper[i]);
    }
    FQ_TRY(fq_study_descend(study, u, end));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_refit(const fdnnuq_calibration *calibration, size_t count,
                                       double *estimates, double *relative_errors,
                                       const char *options) {
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  FQ_REQUIRE(count >= 1, "count is 0, but must be at least 1");
  FQ_STUDY(study);
  settings chosen;
  FQ_TRY(fq_study_configure(&study, options, &fq_refit_options, &chosen));
  study.session.fingerprint = fq_hash(FQ_HASH_START, &chosen, sizeof chosen);
  FQ_TRY(fq_study_resume(&study, calibration, "refits"));
  fq_arena *arena = &study.session.arena;
  double *data = fq_vector(arena, study.n_out);
  double *point = fq_vector(arena, study.dim);
  double *sums = fq_vector(arena, study.dim);
  FQ_TRY(fq_arena_status(arena));
  study.data = data;
  study.weights_x = calibration->x;
  study.weights_y = calibration->y;
  size_t unconverged = 0;
  for (size_t k = 0; k < count; k++) {
    study.session.progress.fraction = (double)k / count;
    fq_bounded_end end;
    FQ_TRY(refit(&study, calibration, &chosen, fq_random_stream(chosen.seed, "refit", k), data,
                 point, &end));
    unconverged += end != FQ_BOUNDED_CONVERGED;
    fq_study_to_x(&study, point, point);
    for (size_t i = 0; i < study.dim; i++)
      sums[i] += fabs(point[i] - calibration->x[i]);
    if (estimates)
      fq_copy(study.dim, point, estimates + k * study.dim);
  }
  if (relative_errors)
    fq_fill(study.dim, NAN, relative_errors);
  for (size_t j = 0; relative_errors && j < study.n_in; j++) {
    size_t i = study.problem->prior->model_index[j];
    if (calibration->x[i] != 0)
      relative_errors[i] = sums[i] / count / fabs(calibration->x[i]);
  }
  if (unconverged)
    return FQ_FAIL(FDNNUQ_UNRELIABLE, "%zu of the %zu refits did not converge", unconverged, count);
  return FDNNUQ_OK;
}
