/* fq_network_train: from the caller's units to numbers of order one, and back. */
#include "base/text.h"
#include "numerics/linalg.h"
#include "surrogate/network_state.h"
#include "surrogate/projection.h"
#include "surrogate/ridge.h"
#include <math.h>
#include <stdlib.h>

/* With fewer rows than this, the hidden layers stay as they start. */
enum { FEWEST_TO_TRAIN = 10 };

typedef struct {
  uint64_t hash;
  size_t row;
} ticket;

static int by_hash(const void *first, const void *second) {
  const ticket *a = first;
  const ticket *b = second;
  if (a->hash != b->hash)
    return a->hash < b->hash ? -1 : 1;
  return a->row < b->row ? -1 : 1;
}

/* A sixth of a few rows, falling to a tenth of many. */
static size_t held_out_count(size_t rows) {
  return rows < FEWEST_TO_TRAIN ? 0 : fq_min(rows / 6 + 1, rows / 10 + 10);
}

static fdnnuq_status order_rows(const fq_network_fit *fit, size_t *order) {
  FQ_SCRATCH(scratch);
  ticket *tickets = FQ_NEW(&scratch, ticket, fit->rows);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < fit->rows; i++) {
    uint64_t hash = fq_hash(FQ_HASH_START, fit->x + i * fit->n_in, fit->n_in * sizeof(double));
    tickets[i] = (ticket){fq_hash(hash, &hash, sizeof hash), i};
  }
  qsort(tickets, fit->rows, sizeof *tickets, by_hash);
  for (size_t i = 0; i < fit->rows; i++)
    order[i] = tickets[i].row;
  return FDNNUQ_OK;
}

/* The floor lets a row's left-out error be recovered from the weighted one. */
static void find_roots(const fq_network_fit *fit, fq_rows *rows) {
  double mean = 0;
  for (size_t i = 0; fit->weights && i < fit->rows; i++)
    mean += fit->weights[i] / (double)fit->rows;
  for (size_t i = 0; i < fit->rows; i++)
    rows->roots[i] = mean > 0 ? sqrt(fmax(fit->weights[rows->order[i]] / mean, 1e-18)) : 1;
}

/* Leaves x - centre in `offsets`. */
static fdnnuq_status gather_rows(const fq_network_fit *fit, fq_rows *rows, double *offsets,
                                 fq_arena *arena) {
  size_t count = fit->rows;
  size_t n_out = fit->n_out;
  double *z = fq_matrix(arena, count, fit->n_affine);
  *rows = (fq_rows){count,
                    count - held_out_count(count),
                    FQ_NEW(arena, size_t, count),
                    fq_vector(arena, count),
                    fit->plain ? NULL : z,
                    fq_matrix(arena, count, fit->n_hidden),
                    fq_matrix(arena, count, n_out)};
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(order_rows(fit, rows->order));
  find_roots(fit, rows);
  for (size_t i = 0; i < count; i++) {
    fq_subtract(fit->n_in, fit->x + rows->order[i] * fit->n_in, fit->centre,
                offsets + i * fit->n_in);
    fq_copy(n_out, fit->y + rows->order[i] * n_out, rows->y + i * n_out);
  }
  fq_gemm("NT", count, fit->n_affine, fit->n_in, 1, offsets, fit->directions, 0, z);
  fq_copy_rows(count, fit->n_hidden, z, fit->n_affine, rows->hidden_z, fit->n_hidden);
  if (fit->slope)
    fq_gemm("NT", count, n_out, fit->n_in, -1, offsets, fit->slope, 1, rows->y);
  if (!fq_all_finite(count * fit->n_affine, z) || !fq_all_finite(count * n_out, rows->y))
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the training data are not finite");
  rows->unit = 1e-300;
  for (size_t i = 0; i < count * n_out; i++)
    rows->unit = fmax(rows->unit, rows->roots[i / n_out] * fabs(rows->y[i]));
  for (size_t i = 0; i < count; i++)
    fq_scale(n_out, rows->roots[i] / rows->unit, rows->y + i * n_out);
  return FDNNUQ_OK;
}

static bool can_start_from(const fdnnuq_network *start, const fq_network_fit *fit) {
  return start && start->layers.n_in == fit->n_in &&
         start->layers.shape.depth == fit->shape.depth &&
         start->layers.shape.width == fit->shape.width;
}

/* The centre and the directions may have moved, so the start's first layer is regressed on the new
 * hidden inputs, which keeps its function where the rows are. */
static fdnnuq_status take_up(const fq_network_fit *fit, const fq_rows *rows,
                             const fq_layers *layers, double *weights) {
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
  fq_copy(layers->n_weights - width * n, start->weights + width * (n_in + 1), weights + width * n);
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
    fq_gemv('T', n, fit->n_in, 1, fit->directions, weights + j * (n + 1), 0, row);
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
  double *on_affine = fq_matrix(&scratch, 1 + fit->n_affine, n_out);
  double *slope =
      fit->slope ? fq_clone(&scratch, n_out * n_in, fit->slope) : fq_matrix(&scratch, n_out, n_in);
  double *errors = fq_matrix(&scratch, rows->count, n_out);
  fq_affine affine;
  FQ_TRY(fq_affine_create(&affine, rows->count, rows->count, fit->n_affine, rows->z, rows->roots,
                          n_out, rows->y, &scratch));
  FQ_TRY(fq_ridge_fit(&affine, width, phi, on_phi, on_affine, errors));
  fq_gemm("TN", n_out, n_in, fit->n_affine, rows->unit, on_affine + n_out, fit->directions, 1,
          slope);
  for (size_t i = 0; i < n_out; i++) {
    double *row = fq_network_last(network) + i * network->layers.features;
    for (size_t j = 0; j < width; j++)
      row[j] = rows->unit * on_phi[j * n_out + i];
    if (!fit->plain) {
      row[width] = rows->unit * on_affine[i];
      fq_copy(n_in, slope + i * n_in, row + width + 1);
    }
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
  FQ_TRY(fq_network_blank(&network, &fit->shape, fit->n_in, fit->n_out,
                          fit->plain ? FQ_PLAIN : FQ_AFFINE));
  fq_copy(fit->n_in, fit->centre, network->centre);
  double *offsets = fq_matrix(&scratch, fit->rows, fit->n_in);
  double *phi = fq_matrix(&scratch, fit->rows, fit->shape.width);
  fq_rows rows;
  FQ_TRY(gather_rows(fit, &rows, offsets, &scratch));
  if (fit->shape.width)
    FQ_TRY(fit_hidden(fit, &rows, network, phi));
  FQ_TRY(fit_last(fit, &rows, phi, network));
  fq_layers_set(&network->layers, network->weights);
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}
