/* Inference from stored runs alone: the problem's model is a surrogate, and there is no solver to
 * correct it. All that can be checked is its held-out error, and where its runs lie. */
#include "infer/run.h"

#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_CHECKED = 400, MOST_RUNS_CHECKED = 200 };

/* The variance, in posterior variances and in the worst direction, of the shift that the held-out
 * errors give the mode: K^(1/2) J' W'W e for an error e. */
static fdnnuq_status find_error_effect(const fq_run *run, const fq_surrogate_parts *parts,
                                       double *effect) {
  const fdnnuq_problem *problem = run->problem;
  const fdnnuq_prior *prior = problem->prior;
  const fq_mode *mode = run->modes.each;
  size_t n_out = problem->model->n_out;
  size_t count = parts->n_error;
  FQ_SCRATCH(scratch);
  double *errors = fq_matrix(&scratch, count, n_out);
  double *shifts = fq_matrix(&scratch, count, prior->dim);
  double *scales = fq_vector(&scratch, n_out);
  double *x = fq_matrix(&scratch, 2, prior->dim);
  double *values = fq_vector(&scratch, count + 1);
  FQ_TRY(fq_arena_status(&scratch));
  fq_gemm("NN", count, n_out, parts->rank, 1, parts->error, parts->basis, 0, errors);
  fq_prior_map(prior, mode->at.z, x);
  if (problem->is_callback) {
    FQ_TRY(fq_output_scales(problem, mode->at.z, mode->at.y, scales));
    for (size_t i = 0; i < count * n_out; i++)
      errors[i] *= scales[i % n_out] * scales[i % n_out];
  } else {
    fq_misfit_whiten(problem, x, mode->at.y, false, count, errors);
    fq_misfit_whiten(problem, x, mode->at.y, true, count, errors);
  }
  double *slopes = x + prior->dim;
  fq_features(prior, 1, mode->at.z, x, slopes);
  for (size_t k = 0; k < count; k++) {
    double *shift = shifts + k * prior->dim;
    for (size_t j = 0; j < prior->n_model; j++)
      shift[prior->model_index[j]] =
          slopes[j] * fq_dot(n_out, mode->at.jacobian + j * n_out, errors + k * n_out);
    fq_gaussian_stretch(&mode->laplace, 1, shift, shift);
  }
  FQ_TRY(fq_svd(count, prior->dim, shifts, NULL, values, NULL));
  *effect = values[0] * values[0];
  return FDNNUQ_OK;
}

typedef struct {
  const fq_surrogate_parts *parts;
  size_t n;
  double *low, *high, *scale;
} cloud;

/* The squared distance to the nearest run but `skipped`, in units of the runs' ranges, or else to
 * one that is near enough. */
static double gap_to(const cloud *runs, const double *inputs, size_t skipped, double enough) {
  double nearest = INFINITY;
  for (size_t r = 0; r < runs->parts->n_runs && nearest > enough; r++) {
    double sum =
        fq_weighted_squares(runs->n, inputs, runs->parts->inputs + r * runs->n, runs->scale, 0);
    nearest = r != skipped && sum < nearest ? sum : nearest;
  }
  return nearest;
}

/* The share of draws beyond the runs' range, or in a hole twice as wide as the runs' own gaps. */
static fdnnuq_status find_share_outside(const fq_run *run, const fq_surrogate_parts *parts,
                                        double *share) {
  const fdnnuq_prior *prior = run->problem->prior;
  size_t n = prior->n_model;
  size_t sampled = fq_min(parts->n_runs, MOST_RUNS_CHECKED);
  FQ_SCRATCH(scratch);
  cloud runs = {parts, n, fq_clone(&scratch, n, parts->inputs),
                fq_clone(&scratch, n, parts->inputs), fq_vector(&scratch, n)};
  double *inputs = fq_vector(&scratch, n);
  double *gaps = fq_vector(&scratch, sampled);
  size_t *order = FQ_NEW(&scratch, size_t, sampled);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < parts->n_runs * n; i++) {
    runs.low[i % n] = fmin(runs.low[i % n], parts->inputs[i]);
    runs.high[i % n] = fmax(runs.high[i % n], parts->inputs[i]);
  }
  for (size_t j = 0; j < n; j++)
    runs.scale[j] = 1 / (runs.high[j] - runs.low[j] + 1e-100);
  for (size_t k = 0; k < sampled; k++) {
    size_t r = k * parts->n_runs / sampled;
    gaps[k] = gap_to(&runs, parts->inputs + r * n, r, 0);
  }
  fq_order_by(sampled, gaps, order);
  double widest = 4 * gaps[order[sampled * 95 / 100]] * (n == 1 ? 9 : 1);
  /* A new run would itself fall outside each range now and then. */
  double margin = fmin(0.25, 0.02 + (n > 4 ? 0.15 : 0) + 2 / (double)parts->n_runs);
  size_t draws = run->record.length * run->settings.chains;
  size_t checked = fq_min(draws, MOST_CHECKED);
  *share = 0;
  for (size_t k = 0; k < checked; k++) {
    fq_prior_inputs(prior, 1, run->record.x + k * draws / checked * prior->dim, inputs);
    bool outside = gap_to(&runs, inputs, SIZE_MAX, widest) > widest;
    for (size_t j = 0; j < n; j++)
      outside |= fmax(runs.low[j] - inputs[j], inputs[j] - runs.high[j]) >
                 margin * (runs.high[j] - runs.low[j]);
    *share += outside / (double)checked;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_run_stored(fq_run *run) {
  const fdnnuq_problem *problem = run->problem;
  fq_surrogate_parts parts;
  fq_surrogate_open(problem->model, &parts);
  run->uncorrected = true;
  FQ_TRY(fq_run_locate(run));
  FQ_TRY(fq_emulator_from_model(&run->emulator, problem, &run->modes, problem->model, true));
  fq_run_note(run, FDNNUQ_VERDICT_APPROXIMATE,
              "The model is a surrogate of %zu runs, and no solver corrected it%s.", parts.n_runs,
              problem->is_gaussian ? "; its held-out error was added to the noise" : "");
  double effect;
  FQ_TRY(find_error_effect(run, &parts, &effect));
  fq_run_stat(run, "surrogate_shift", sqrt(effect));
  /* Only Gaussian noise can take the error in, so otherwise it must be too small to matter. */
  if (effect > (problem->is_gaussian ? 1 : 0.04))
    fq_run_note(run, FDNNUQ_VERDICT_RUNS,
                "That error dominates: it could move the posterior by %.2g sd. Add runs near the "
                "posterior.",
                sqrt(effect));
  FQ_TRY(fq_sample_emulator(run));
  double outside;
  FQ_TRY(find_share_outside(run, &parts, &outside));
  if (outside > 0.05)
    fq_run_note(run, FDNNUQ_VERDICT_RUNS,
                "%.0f%% of the draws lie outside the runs, where the surrogate only guesses.",
                100 * outside);
  fq_run_stat(run, "solves", 0);
  fq_run_stat(run, "solves_search", 0);
  fq_run_stat(run, "adjoints", 0);
  return FDNNUQ_OK;
}
