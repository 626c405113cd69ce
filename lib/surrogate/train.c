/* fq_network_train: from the caller's units to numbers of order one, and back. */
#include "numerics/linalg.h"
#include "surrogate/network_state.h"
#include "surrogate/projection.h"
#include "surrogate/ridge.h"
#include <math.h>

static bool can_start_from(const fdnnuq_network *start, const fq_network_fit *fit) {
  return start && start->layers.n_in == fit->n_in &&
         start->layers.shape.depth == fit->shape.depth &&
         start->layers.shape.width == fit->shape.width;
}

/* The centre and the directions may have moved, so the start's first layer is regressed on the new
 * hidden inputs, which keeps its function where the rows are. */
static fdnnuq_status regress_first_layer(const fq_network_fit *fit, const fq_rows *rows,
                                         double *weights) {
  const fdnnuq_network *start = fit->start;
  size_t width = fit->shape.width;
  size_t n_in = fit->n_in;
  size_t n = fit->n_hidden + 1;
  FQ_SCRATCH(scratch);
  double *gram = fq_matrix(&scratch, n, n);
  double *old = fq_vector(&scratch, n_in + 1);
  double *new = fq_vector(&scratch, n);
  FQ_TRY(fq_arena_status(&scratch));
  old[n_in] = new[n - 1] = 1;
  for (size_t i = 0; i < rows->count; i++) {
    double weight = rows->roots[i] * rows->roots[i];
    fq_subtract(n_in, fit->x + rows->order[i] * n_in, start->centre, old);
    fq_copy(n - 1, rows->hidden_z + i * (n - 1), new);
    for (size_t j = 0; j < n; j++)
      fq_axpy(n, weight * new[j], new, gram + j * n);
    for (size_t j = 0; j < width; j++)
      fq_axpy(n, weight * fq_dot(n_in + 1, start->weights + j * (n_in + 1), old), new,
              weights + j * n);
  }
  for (size_t j = 0; j < n; j++)
    gram[j * n + j] = gram[j * n + j] * (1 + 1e-10) + 1e-10;
  FQ_TRY(fq_cholesky(n, gram));
  fq_cholesky_solve(n, gram, width, weights);
  return FDNNUQ_OK;
}

/* Where the hidden inputs are only rescaled, the regression has a closed form. */
static fdnnuq_status take_up(const fq_network_fit *fit, const fq_rows *rows,
                             const fq_layers *layers, double *weights) {
  const fdnnuq_network *start = fit->start;
  size_t width = fit->shape.width;
  size_t n = fit->n_hidden + 1;
  fq_copy(layers->n_weights - width * n, start->weights + width * (fit->n_in + 1),
          weights + width * n);
  if (fit->directions || fit->hidden_directions || fit->n_hidden < fit->n_in)
    return regress_first_layer(fit, rows, weights);
  for (size_t j = 0; j < width; j++) {
    const double *old = start->weights + j * n;
    double *new = weights + j *n;
    new[n - 1] = old[n - 1];
    for (size_t i = 0; i < fit->n_in; i++) {
      new[i] = fit->scales[i] > 0 ? old[i] / fit->scales[i] : 0;
      new[n - 1] += old[i] * (fit->centre[i] - start->centre[i]);
    }
  }
  return FDNNUQ_OK;
}

/* Trains the hidden layers, folds the directions into them, and writes the weighted features. */
static fdnnuq_status fit_hidden(const fq_network_fit *fit, const fq_rows *rows,
                                fdnnuq_network *network, double *phi) {
  size_t width = fit->shape.width;
  size_t n = fit->n_hidden;
  FQ_SCRATCH(scratch);
  fq_layers layers;
  FQ_TRY(fq_layers_create(&layers, &fit->shape, n, 0, FQ_PLAIN, &scratch));
  double *weights = fq_vector(&scratch, layers.n_weights);
  double *warm = can_start_from(fit->start, fit) ? fq_vector(&scratch, layers.n_weights) : NULL;
  double *work = fq_vector(&scratch, fq_pass_doubles(&layers, 1));
  FQ_TRY(fq_arena_status(&scratch));
  fdnnuq_random random = fq_random_stream(fit->seed, "network weights", 0);
  fq_layers_draw(&layers, &random, weights);
  if (warm)
    FQ_TRY(take_up(fit, rows, &layers, warm));
  if (rows->trained < rows->count)
    FQ_TRY(fq_projection_train(fit, rows, &layers, weights, warm));
  else
    fq_layers_set(&layers, weights = warm ? warm : weights);
  for (size_t i = 0; i < rows->count; i++) {
    fq_pass pass = fq_pass_over(&layers, 1, rows->hidden_z + i * n, work);
    fq_layers_forward(&layers, &pass);
    fq_axpy(width, rows->roots[i], pass.states + (layers.hidden - 1) * layers.stride,
            phi + i * width);
  }
  for (size_t j = 0; j < width; j++) {
    double *row = network->weights + j * (fit->n_in + 1);
    fq_rows_unscale(fit, true, weights + j * (n + 1), row);
    row[fit->n_in] = weights[j * (n + 1) + n];
  }
  fq_copy(layers.n_weights - width * (n + 1), weights + width * (n + 1),
          network->weights + width * (fit->n_in + 1));
  return FDNNUQ_OK;
}

static void report_errors(const fq_network_fit *fit, const fq_rows *rows, const double *errors) {
  size_t n_out = fit->n_out;
  size_t held = rows->count - rows->trained;
  const double *unseen = errors + rows->trained * n_out;
  double ratio = fq_dot(held * n_out, unseen, unseen) * (double)rows->trained /
                 (fq_dot(rows->trained * n_out, errors, errors) * (double)held);
  double optimism = fit->shape.width && ratio > 1 && isfinite(ratio) ? sqrt(ratio) : 1;
  for (size_t i = 0; i < rows->count; i++) {
    double factor = rows->unit / rows->roots[i] * (i < rows->trained ? optimism : 1);
    for (size_t j = 0; fit->left_out && j < n_out; j++)
      fit->left_out[rows->order[i] * n_out + j] = factor * errors[i * n_out + j];
    if (fit->held_out)
      fit->held_out[rows->order[i]] = i >= rows->trained || !held;
  }
}

static fdnnuq_status fit_last(const fq_network_fit *fit, const fq_rows *rows, const double *phi,
                              fdnnuq_network *network) {
  size_t width = fit->shape.width;
  size_t n_out = fit->n_out;
  size_t n_in = fit->n_in;
  FQ_SCRATCH(scratch);
  double *on_phi = fq_matrix(&scratch, width, n_out);
  double *on_affine = fq_matrix(&scratch, 1 + rows->n_affine, n_out);
  double *by_z = fq_vector(&scratch, rows->n_affine);
  double *errors = fq_matrix(&scratch, rows->count, n_out);
  fq_affine affine;
  FQ_TRY(fq_affine_create(&affine, rows->count, rows->count, rows->n_affine, rows->z, rows->roots,
                          n_out, rows->y, &scratch));
  FQ_TRY(fq_ridge_fit(&affine, width, phi, on_phi, on_affine, errors, fit->pool));

  for (size_t i = 0; i < n_out; i++) {
    double *row = fq_network_last(network) + i * network->layers.features;
    for (size_t j = 0; j < width; j++)
      row[j] = rows->unit * on_phi[j * n_out + i];
    if (rows->z)
      row[width] = rows->unit * on_affine[i];
    for (size_t j = 0; j < rows->n_affine; j++)
      by_z[j] = rows->unit * on_affine[(1 + j) * n_out + i];
    if (fit->slope)
      fq_copy(n_in, fit->slope + i * n_in, row + width + 1);
    if (rows->n_affine)
      fq_rows_unscale(fit, false, by_z, row + width + 1);
  }
  report_errors(fit, rows, errors);
  return FDNNUQ_OK;
}

fdnnuq_status fq_network_train(fdnnuq_network **out, const fq_network_fit *fit) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(fit->rows >= 1, "there are no rows to train on");
  FQ_REQUIRE(fit->n_hidden <= fit->n_affine, "n_hidden is above n_affine");
  FQ_SCRATCH(scratch);
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_network_blank(&network, &fit->shape, fit->n_in, fit->n_out, FQ_AFFINE - fit->omitted));
  fq_copy(fit->n_in, fit->centre, network->centre);

  double *phi = fq_matrix(&scratch, fit->rows, fit->shape.width);
  fq_rows rows;
  FQ_TRY(fq_rows_gather(fit, &scratch, &rows));
  if (fit->shape.width)
    FQ_TRY(fit_hidden(fit, &rows, network, phi));
  FQ_TRY(fit_last(fit, &rows, phi, network));
  fq_layers_set(&network->layers, network->weights);
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}
