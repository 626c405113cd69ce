/* Training an emulator on the solves near each mode, with outputs in units of the noise. */
#include "infer/emulator.h"

#include "numerics/linalg.h"
#include "surrogate/pod.h"
#include <math.h>

enum { FEW_INPUTS = 20, MOST_AFFINE = 400 };

/* One expert's training set. Row 0 is its mode. */
typedef struct {
  fq_arena *arena;
  const fq_training *training;
  const fq_mode *mode;
  size_t n_model, n_out, rows;
  const fq_solve **solves;
  double *u, *weights;
  double *centre;
  double *scales;     /* [n_out] */
  double *changes;    /* [rows + n_affine][n_out]: scaled, less the mode's */
  double *jacobian;   /* [n_model][n_out], scaled */
  double *slope;      /* the same, less the cheap model's */
  double *directions; /* [n_affine][n_model] */
  size_t n_affine;
} lesson;

/* The potential above the mode's, with the parameters that the solver ignores as they are there. */
static fdnnuq_status find_excess(const lesson *l, const fq_solve *solve, double *z,
                                 double *excess) {
  const fdnnuq_problem *problem = l->training->truth->problem;
  const fdnnuq_prior *prior = problem->prior;
  double misfit = solve->misfit;
  fq_copy(prior->dim, l->mode->at.z, z);
  for (size_t j = 0; j < prior->n_model; j++)
    z[prior->model_index[j]] = solve->z[prior->model_index[j]];
  if (prior->n_model < prior->dim && solve->y && !solve->designed) {
    fq_prior_map(prior, z, z + prior->dim);
    FQ_TRY(fq_misfit(problem, z + prior->dim, solve->y, &misfit));
  }
  *excess = fq_potential(prior->dim, solve->designed ? solve->z : z, misfit) - l->mode->potential -
            (double)prior->dim / 2;
  return FDNNUQ_OK;
}

static void add_row(lesson *l, const fq_solve *solve, double weight) {
  fq_features(l->training->truth->problem->prior, 1, solve->z, l->u + l->rows * l->n_model, NULL);
  l->solves[l->rows] = solve;
  l->weights[l->rows++] = weight;
}

/* Far points are dropped, unless an earlier emulator drew them: it must learn that they are poor.
 */
static fdnnuq_status choose_rows(lesson *l, size_t cell) {
  const fq_training *training = l->training;
  const fq_truth *truth = training->truth;
  size_t dim = truth->problem->prior->dim;
  size_t room = training->previous ? fq_min(truth->count + 1, FQ_MOST_ROWS) : 1;
  fq_solve *at_mode = FQ_NEW(l->arena, fq_solve, 1);
  double *z = fq_matrix(l->arena, 2, dim);
  l->solves = FQ_NEW(l->arena, const fq_solve *, room);
  l->u = fq_matrix(l->arena, room, l->n_model);
  l->weights = fq_vector(l->arena, room);
  FQ_TRY(fq_arena_status(l->arena));
  *at_mode = (fq_solve){l->mode->at.z, l->mode->at.y};
  add_row(l, at_mode, 1);
  double width = 4 + 2 * sqrt((double)dim);
  for (size_t i = truth->count; i-- > 0 && l->rows < room;) {
    const fq_solve *solve = &truth->archive[i];
    double excess;
    if (!solve->y || fq_mixture_cell(&training->reference, solve->z) != cell)
      continue;
    FQ_TRY(find_excess(l, solve, z, &excess));
    double distance = fq_gaussian_distance(&training->reference.parts[cell], z);
    /* Where the likelihood is zero, the outputs still show where that begins. */
    excess = isfinite(excess) ? excess : distance / 2;
    if (solve->designed || (excess < 25 + width && distance < 144 + 2 * (double)dim))
      add_row(l, solve, pow(1 + fmax(excess, 0) / width, -1.5));
  }
  return FDNNUQ_OK;
}

/* `work` has 2 dim values. A failure leaves NaN in y. */
static fdnnuq_status run_base(const fq_training *training, const double *z, double *y,
                              double *work) {
  const fdnnuq_prior *prior = training->truth->problem->prior;
  fq_prior_map(prior, z, work);
  fq_prior_inputs(prior, 1, work, work + prior->dim);
  ++*training->base_runs;
  fdnnuq_status status = fdnnuq_model_eval(training->base, work + prior->dim, y);
  return status < 0 && status != FDNNUQ_ERROR_INTERRUPTED ? status : FDNNUQ_OK;
}

/* Leaves what the cheap model misses in the changes, and its Jacobian at the mode in l->slope. */
static fdnnuq_status subtract_base(lesson *l) {
  const fdnnuq_prior *prior = l->training->truth->problem->prior;
  size_t n_out = l->n_out;
  double *z = fq_matrix(l->arena, 3, prior->dim);
  double *y = fq_vector(l->arena, n_out);
  FQ_TRY(fq_arena_status(l->arena));
  for (size_t r = l->rows; r-- > 0;) {
    FQ_TRY(run_base(l->training, l->solves[r]->z, y, z));
    l->weights[r] = isnan(y[0]) ? 1e-12 : l->weights[r];
    fq_axpy(n_out, -1, isnan(y[0]) ? l->solves[r]->y : y, l->changes + r * n_out);
  }
  for (size_t j = 0; j < l->n_model; j++) {
    double *column = l->slope + j * n_out;
    fq_copy(prior->dim, l->mode->at.z, z);
    z[prior->model_index[j]] -= copysign(l->mode->steps[j], z[prior->model_index[j]]);
    FQ_TRY(run_base(l->training, z, column, z + prior->dim));
    fq_features(prior, 1, z, z + prior->dim, NULL);
    fq_axpy(n_out, -1, y, column);
    fq_scale(n_out, 1 / (z[prior->dim + j] - l->u[j]), column);
    if (!fq_all_finite(n_out, column))
      fq_copy(n_out, l->mode->at.jacobian + j * n_out, column);
  }
  return FDNNUQ_OK;
}

/* An output that the misfit seems to ignore is scaled by its spread if it is to be predicted, or if
 * a callback might heed it elsewhere. */
static fdnnuq_status scale_outputs(lesson *l, double *offset) {
  const fdnnuq_problem *problem = l->training->truth->problem;
  size_t n_out = l->n_out;
  l->changes = fq_matrix(l->arena, l->rows + fq_min(l->n_model, MOST_AFFINE) + 1, n_out);
  l->scales = fq_vector(l->arena, n_out);
  l->jacobian = fq_matrix(l->arena, l->n_model, n_out);
  l->slope = l->training->base ? fq_matrix(l->arena, l->n_model, n_out) : l->jacobian;
  FQ_TRY(fq_arena_status(l->arena));
  for (size_t r = 0; r < l->rows; r++)
    fq_copy(n_out, l->solves[r]->y, l->changes + r * n_out);
  if (l->training->base)
    FQ_TRY(subtract_base(l));
  fq_copy(n_out, l->changes, offset);
  FQ_TRY(fq_output_scales(problem, l->mode->at.z, l->mode->at.y, l->scales));
  for (size_t i = 0; i < n_out; i++) {
    if (!problem->is_callback && !(l->training->final && l->scales[i] == 0))
      continue;
    double squares = 0;
    for (size_t r = 1; r < l->rows; r++)
      squares += l->weights[r] * pow(l->solves[r]->y[i] - l->solves[0]->y[i], 2) / (double)l->rows;
    for (size_t j = 0; l->rows == 1 && j < l->n_model; j++)
      squares += pow(l->mode->at.jacobian[j * n_out + i], 2);
    if (squares > 0 && l->scales[i] * sqrt(squares) < 1e-3)
      l->scales[i] = (l->training->forecasting && !problem->fitted[i] ? 8 : 0.5) / sqrt(squares);
  }
  for (size_t r = 0; r < l->rows; r++)
    for (size_t i = 0; i < n_out; i++)
      l->changes[r * n_out + i] = l->scales[i] * (l->changes[r * n_out + i] - offset[i]);
  for (size_t j = 0; j < l->n_model; j++)
    for (size_t i = 0; i < n_out; i++)
      l->jacobian[j * n_out + i] = l->scales[i] * l->mode->at.jacobian[j * n_out + i];
  for (size_t i = 0; l->training->base && i < l->n_model * n_out; i++)
    l->slope[i] = l->jacobian[i] - l->scales[i % n_out] * l->slope[i];
  return FDNNUQ_OK;
}

static double total_weight(const lesson *l) {
  double total = 0;
  for (size_t r = 0; r < l->rows; r++)
    total += l->weights[r];
  return total;
}

/* The Jacobian's singular directions, from the best informed, each scaled by the rows' spread along
 * it. What the Jacobian does over that spread is appended to the changes, for the basis to span. */
static fdnnuq_status find_directions(lesson *l) {
  const fdnnuq_prior *prior = l->training->truth->problem->prior;
  size_t n = l->n_model;
  size_t columns = n <= MOST_AFFINE ? fq_max(l->n_out, n) : l->n_out;
  size_t count = fq_min(n, columns);
  double *padded = fq_matrix(l->arena, n, columns);
  double *left = fq_matrix(l->arena, n, count);
  double *values = fq_vector(l->arena, count);
  double *slopes = fq_vector(l->arena, n);
  l->centre = fq_vector(l->arena, n);
  l->directions = fq_matrix(l->arena, count, n);
  FQ_TRY(fq_arena_status(l->arena));
  double total = total_weight(l);
  fq_features(prior, 1, l->mode->at.z, l->centre, slopes);
  for (size_t j = 0; j < n; j++)
    fq_axpy(l->n_out, slopes[j] = fmax(slopes[j], 1e-100), l->jacobian + j * l->n_out,
            padded + j * columns);
  FQ_TRY(fq_svd(n, columns, padded, left, values, NULL));
  fq_transpose(n, count, left, l->directions);
  fq_gemv('T', l->rows, n, 1 / total, l->u, l->weights, 0, l->centre);
  l->n_affine = fq_min(count, MOST_AFFINE);
  for (size_t k = 0; k < l->n_affine; k++) {
    double *direction = l->directions + k * n;
    for (size_t j = 0; j < n; j++) {
      padded[j] = direction[j] * slopes[j];
      direction[j] /= slopes[j];
    }
    double squares = 1 / (1 + values[k] * values[k]);
    for (size_t r = 0; r < l->rows; r++) {
      fq_subtract(n, l->u + r * n, l->centre, left);
      squares += l->weights[r] * pow(fq_dot(n, left, direction), 2);
    }
    double spread = sqrt(squares / total);
    fq_scale(n, 1 / spread, direction);
    fq_gemv('T', n, l->n_out, spread * sqrt(total), l->slope, padded, 0,
            l->changes + (l->rows + k) * l->n_out);
  }
  return FDNNUQ_OK;
}

/* Leaves the changes multiplied by the roots of their weights. */
static fdnnuq_status find_basis(lesson *l, double **basis, size_t *rank) {
  const fdnnuq_problem *problem = l->training->truth->problem;
  size_t rows = l->rows + l->n_affine + 1;
  for (size_t r = 0; r < l->rows; r++)
    fq_scale(l->n_out, sqrt(l->weights[r]), l->changes + r * l->n_out);
  /* Once the basis holds the residual, what it leaves out moves a Gaussian misfit only by half its
   * square, and far more can be left out. */
  double tolerance = problem->is_gaussian && !l->training->final && !l->training->base
                         ? 0.1
                         : l->training->tolerance;
  double *residual = l->changes + (rows - 1) * l->n_out;
  for (size_t i = 0; problem->is_gaussian && i < l->n_out; i++)
    residual[i] = problem->fitted[i] ? l->scales[i] * (l->mode->at.y[i] - problem->data[i]) : 0;
  fq_scale(l->n_out, sqrt(total_weight(l)), residual);
  tolerance *= sqrt(total_weight(l) / (double)rows);
  FQ_TRY(
      fq_pod_basis(rows, l->n_out, l->changes, l->n_affine + 40, tolerance, l->arena, basis, rank));
  if (*rank == 0) {
    *basis = fq_vector(l->arena, l->n_out);
    *rank = 1;
  }
  return fq_arena_status(l->arena);
}

/* The hidden layers see as many of the best informed directions as the rows can teach them. */
static fq_network_fit plan_fit(const lesson *l) {
  const fq_training *training = l->training;
  fq_network_fit fit = {.shape = training->shape,
                        .rows = l->rows,
                        .n_in = l->n_model,
                        .x = l->u,
                        .weights = l->weights,
                        .centre = l->centre,
                        .directions = l->directions,
                        .n_hidden = l->n_model <= FEW_INPUTS
                                        ? l->n_model
                                        : fq_min(l->n_affine, fq_min(6 + l->rows / 60, 24)),
                        .n_affine = l->n_affine,
                        .tolerance = training->tolerance,
                        .iterations = training->struggling ? 400 : 200,
                        .seed = training->seed,
                        .pool = training->pool,
                        .progress = training->progress};
  if (l->rows < 8)
    fit.shape.width = 0;
  return fit;
}

static double rms_error(const lesson *l, const fq_network_fit *fit) {
  double sum = 0;
  for (size_t r = 0; r < l->rows; r++)
    sum += l->weights[r] *
           fq_dot(fit->n_out, fit->left_out + r * fit->n_out, fit->left_out + r * fit->n_out);
  return sqrt(sum / total_weight(l));
}

/* Fits a network, or a radial basis if that is clearly better. Leaves the errors in fit->left_out.
 */
static fdnnuq_status fit_coordinates(const lesson *l, fq_network_fit *fit,
                                     const fq_expert *previous, fq_expert *expert) {
  const fq_radial *start = previous ? previous->radial : NULL;
  expert->error = INFINITY;
  expert->radial_lost_at = previous ? previous->radial_lost_at : 0;
  if (!start || previous->network) {
    fit->start = previous ? previous->network : NULL;
    FQ_TRY(fq_network_train(&expert->network, fit));
    expert->error = rms_error(l, fit);
  }
  if (!start && !(l->training->struggling && l->n_model >= 5 && l->n_model <= MOST_AFFINE &&
                  l->rows >= fq_max(100, 2 * expert->radial_lost_at)))
    return FDNNUQ_OK;
  fq_network_fit rival = *fit;
  rival.left_out = fq_matrix(l->arena, fit->rows, fit->n_out);
  FQ_TRY(fq_arena_status(l->arena));
  FQ_OWNED fq_radial *radial = NULL;
  FQ_TRY(fq_radial_train(&radial, &rival, start));
  double ratio = rms_error(l, &rival) / expert->error;
  if (ratio < (l->rows > 300 ? 0.5 : 0.3))
    fq_handle_assign(&expert->network, NULL);
  expert->radial_lost_at = ratio < 0.8 ? 0 : l->rows;
  if (ratio < 0.8) {
    expert->radial = fdnnuq_retain(radial);
    expert->error = rms_error(l, &rival);
    fit->left_out = rival.left_out;
  }
  return FDNNUQ_OK;
}

/* The expert's own held-out errors are added to the noise. That widens its posterior where it is
 * unsure, which is the safe way to be wrong. */
static fdnnuq_status fold_with_errors(const lesson *l, fq_emulator *emulator, fq_expert *expert,
                                      double *left_out) {
  double total = total_weight(l);
  for (size_t r = 0; r < l->rows; r++)
    fq_scale(expert->rank, l->weights[r] / sqrt(total), left_out + r * expert->rank);
  bool add = l->rows >= 8 && !l->training->final && isfinite(expert->error);
  return fq_expert_fold(emulator, expert, add ? l->rows : 0, left_out);
}

static fdnnuq_status train_expert(fq_emulator *emulator, const fq_training *training, size_t cell) {
  const fdnnuq_problem *problem = emulator->problem;
  fq_expert *expert = &emulator->experts[cell];
  size_t n_out = problem->model->n_out;
  FQ_SCRATCH(scratch);
  lesson l = {&scratch, training, &training->modes->each[cell], problem->prior->n_model, n_out};
  double *offset = fq_vector(&emulator->handle.arena, n_out);
  FQ_TRY(fq_arena_status(&emulator->handle.arena));
  FQ_TRY(choose_rows(&l, cell));
  FQ_TRY(scale_outputs(&l, offset));
  FQ_TRY(find_directions(&l));
  double *basis;
  size_t rank;
  FQ_TRY(find_basis(&l, &basis, &rank));
  double *targets = fq_matrix(&scratch, l.rows, rank);
  double *slope = fq_matrix(&scratch, rank, l.n_model);
  double *left_out = fq_matrix(&scratch, l.rows, rank);
  double *unscaled = fq_matrix(&emulator->handle.arena, rank, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(&emulator->handle.arena));
  fq_gemm("NT", l.rows, rank, n_out, 1, l.changes, basis, 0, targets);
  for (size_t r = 0; r < l.rows; r++)
    fq_scale(rank, 1 / sqrt(l.weights[r]), targets + r * rank);
  fq_gemm("NT", rank, l.n_model, n_out, 1, basis, l.slope, 0, slope);
  for (size_t k = 0; k < rank; k++)
    for (size_t i = 0; i < n_out; i++)
      unscaled[k * n_out + i] = l.scales[i] > 0 ? basis[k * n_out + i] / l.scales[i] : 0;
  fq_network_fit fit = plan_fit(&l);
  fit.n_out = rank;
  fit.y = targets;
  fit.slope = slope;
  fit.left_out = left_out;
  const fq_emulator *previous = training->previous;
  *expert = (fq_expert){.rank = rank, .offset = offset, .basis = unscaled};
  FQ_TRY(fit_coordinates(
      &l, &fit,
      previous && !previous->takes_inputs && !training->afresh ? &previous->experts[cell] : NULL,
      expert));
  return problem->is_gaussian && !training->base
             ? fold_with_errors(&l, emulator, expert, fit.left_out)
             : FDNNUQ_OK;
}

/* Learns where the solver fails, if it has failed where an emulator drew. */
static fdnnuq_status learn_failures(fq_emulator *emulator, const fq_training *training) {
  const fq_truth *truth = training->truth;
  FQ_SCRATCH(scratch);
  lesson l = {&scratch, training, training->modes->each, truth->problem->prior->n_model,
              truth->problem->model->n_out};
  size_t room = fq_min(truth->count, FQ_MOST_ROWS);
  double *labels = fq_vector(&scratch, room);
  l.solves = FQ_NEW(&scratch, const fq_solve *, room);
  l.u = fq_matrix(&scratch, room, l.n_model);
  l.weights = fq_vector(&scratch, room);
  l.centre = fq_vector(&scratch, l.n_model);
  FQ_TRY(fq_arena_status(&scratch));
  size_t failures = 0;
  for (size_t i = truth->count; i-- > 0 && l.rows < room;)
    if (truth->archive[i].designed) {
      labels[l.rows] = truth->archive[i].y != NULL;
      failures += truth->archive[i].y == NULL;
      add_row(&l, &truth->archive[i], 1);
    }
  if (failures < 3 || l.n_model > MOST_AFFINE)
    return FDNNUQ_OK;
  /* Solvers tend to fail past a limit on one parameter, so the axes are the directions. */
  l.n_affine = l.n_model;
  l.directions = fq_matrix(&scratch, l.n_model, l.n_model);
  FQ_TRY(fq_arena_status(&scratch));
  fq_gemv('T', l.rows, l.n_model, 1 / (double)l.rows, l.u, l.weights, 0, l.centre);
  for (size_t j = 0; j < l.n_model; j++) {
    double squares = 1e-200;
    for (size_t r = 0; r < l.rows; r++)
      squares += pow(l.u[r * l.n_model + j] - l.centre[j], 2);
    l.directions[j * l.n_model + j] = sqrt((double)l.rows / squares);
  }
  fq_network_fit fit = plan_fit(&l);
  fit.shape.width = l.rows < 8 ? 0 : 8;
  fit.n_hidden = l.n_model;
  fit.n_out = 1;
  fit.y = labels;
  fit.tolerance = 0.05;
  emulator->failure_odds = training->final ? 1e-3 : 0.04;
  return fq_network_train(&emulator->success, &fit);
}

fdnnuq_status fq_emulator_train(fq_emulator **out, const fq_training *training) {
  FQ_OWNED fq_emulator *emulator = NULL;
  FQ_TRY(fq_emulator_create(&emulator, training->truth->problem, training->modes,
                            training->modes->count));
  emulator->base = training->base;
  emulator->cells = training->reference;
  for (size_t cell = 0; cell < emulator->count; cell++)
    FQ_TRY(train_expert(emulator, training, cell));
  if (training->previous)
    FQ_TRY(learn_failures(emulator, training));
  *out = fdnnuq_retain(emulator);
  return FDNNUQ_OK;
}
