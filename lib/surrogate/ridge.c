#include "surrogate/ridge.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* Ridges run down from 100 times the largest squared singular value, this many to a decade. */
enum { PER_DECADE = 2, RIDGES = 19 * PER_DECADE };

/* The most ridges that are tried at once, each with its own copy of the errors. */
enum { MOST_LANES = 4 };

/* Of residuals and leverages, where Y is at most 1. Counting it as error keeps a row whose leverage
 * is 1 from passing for well predicted. */
static const double rounding = 1e-15;

/* A fit whose residual is R - Q diag(shares) C, and whose 1 - leverage is freedom - Q^2 shares. */
typedef struct {
  size_t rows, rank, n_out;
  const double *q, *values, *c, *residual, *freedom;
} ridge_path;

static double ridge_at(const ridge_path *path, size_t step) {
  double top = path->rank ? path->values[0] * path->values[0] : 0;
  return fmax(top, 1e-100) * pow(10, 2 - (double)step / PER_DECADE);
}

/* `work` is [rank][n_out + 1]. */
static void left_out_errors(const ridge_path *path, double ridge, double *errors, double *work) {
  size_t n_out = path->n_out;
  double *shares = work + path->rank * n_out;
  for (size_t k = 0; k < path->rank; k++) {
    shares[k] = fq_ridge_share(path->values[k], ridge);
    for (size_t j = 0; j < n_out; j++)
      work[k * n_out + j] = shares[k] * path->c[k * n_out + j];
  }
  fq_copy(path->rows * n_out, path->residual, errors);
  fq_gemm("NN", path->rows, n_out, path->rank, -1, path->q, work, 1, errors);
  for (size_t i = 0; i < path->rows; i++) {
    const double *q = path->q + i * path->rank;
    double freedom = path->freedom[i];
    for (size_t k = 0; k < path->rank; k++)
      freedom -= shares[k] * q[k] * q[k];
    double inverse = 1 / (freedom > rounding ? freedom : rounding);
    for (double *error = errors + i * n_out; error < errors + (i + 1) * n_out; error++)
      *error = (*error + copysign(rounding, *error)) * inverse;
  }
}

/* A smaller ridge must earn its place, since large weights extrapolate wildly; and the fewer the
 * rows, the more of a gain is luck. */
static bool is_better(double error, double least, size_t rows) {
  return error * (1.02 + 4 / (double)rows) < least;
}

/* Far below the least squared singular value, a ridge changes little more. */
static bool is_spent(const ridge_path *path, double ridge) {
  return !path->rank || ridge < 1e-3 * pow(path->values[path->rank - 1], 2);
}

static fdnnuq_status choose_affine_ridge(fq_affine *affine, size_t constant) {
  size_t rows = affine->rows;
  size_t n_out = affine->n_out;
  size_t rank = affine->rank - constant;
  FQ_SCRATCH(scratch);
  double *q = fq_matrix(&scratch, rows, rank);
  double *freedom = fq_vector(&scratch, rows);
  double *residual = fq_matrix(&scratch, rows, n_out);
  double *errors = fq_matrix(&scratch, rows, n_out);
  double *work = fq_matrix(&scratch, affine->rank, n_out + 1);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < rows; i++) {
    const double *u = affine->u + i * affine->rank;
    fq_copy(rank, u + constant, q + i * rank);
    freedom[i] = 1 - fq_dot(constant, u, u);
  }
  fq_affine_residual(affine, 1e300, rows, residual, work);
  ridge_path path = {
      rows,     rank,   n_out, q, affine->values + constant, affine->projected + constant * n_out,
      residual, freedom};
  affine->error = INFINITY;
  for (size_t step = 0; step < RIDGES; step++) {
    double ridge = ridge_at(&path, step);
    left_out_errors(&path, ridge, errors, work);
    double error = fq_dot(rows * n_out, errors, errors);
    if (error < affine->error) {
      affine->error = error;
      affine->ridge = ridge;
    } else if (is_spent(&path, ridge)) {
      break;
    }
  }
  return FDNNUQ_OK;
}

static size_t numerical_rank(size_t count, const double *values, double least) {
  size_t rank = 0;
  while (rank < count && values[rank] > least)
    rank++;
  return rank;
}

static fdnnuq_status decompose(fq_affine *affine, size_t all_rows, const double *z,
                               const double *roots, fq_arena *arena) {
  size_t rows = affine->rows;
  size_t columns = affine->columns;
  size_t most = fq_min(rows, columns);
  FQ_SCRATCH(scratch);
  double *mean = fq_vector(&scratch, columns);
  double *centred = fq_matrix(&scratch, all_rows, columns);
  double *spare = fq_matrix(&scratch, all_rows, columns);
  double *vt = fq_matrix(&scratch, most, columns);
  affine->values = fq_vector(arena, 1 + most);
  affine->vt = fq_matrix(arena, 1 + most, 1 + columns);
  affine->u = fq_matrix(arena, all_rows, 1 + most);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  double total = fq_dot(rows, roots, roots);
  for (size_t i = 0; i < rows; i++)
    fq_axpy(columns, roots[i] * roots[i] / total, z + i * columns, mean);
  for (size_t i = 0; i < all_rows; i++)
    for (size_t j = 0; j < columns; j++)
      spare[i * columns + j] = centred[i * columns + j] = roots[i] * (z[i * columns + j] - mean[j]);
  double *values = affine->values + 1;
  FQ_TRY(fq_svd(rows, columns, spare, NULL, values, vt));
  size_t rank = numerical_rank(most, values, most ? 1e-7 * fmax(values[0], 1e-3) : 0);
  affine->rank = 1 + rank;
  affine->values[0] = INFINITY;
  affine->vt[0] = 1 / sqrt(total);
  for (size_t k = 0; k < rank; k++) {
    double *row = affine->vt + (1 + k) * (1 + columns);
    fq_scale(columns, 1 / values[k], vt + k * columns);
    row[0] = -fq_dot(columns, mean, vt + k * columns);
    fq_copy(columns, vt + k * columns, row + 1);
  }
  fq_gemm("NT", all_rows, rank, columns, 1, centred, vt, 0, spare);
  for (size_t i = 0; i < all_rows; i++) {
    affine->u[i * affine->rank] = roots[i] * affine->vt[0];
    fq_copy(rank, spare + i * rank, affine->u + i * affine->rank + 1);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_affine_create(fq_affine *affine, size_t rows, size_t all_rows, size_t columns,
                               const double *z, const double *roots, size_t n_out, const double *y,
                               fq_arena *arena) {
  double *none = fq_vector(arena, 0);
  *affine = (fq_affine){rows, n_out, columns, .u = none, .values = none, .vt = none, .y = y};
  if (z)
    FQ_TRY(decompose(affine, all_rows, z, roots, arena));
  affine->projected = fq_matrix(arena, affine->rank, n_out);
  FQ_TRY(fq_arena_status(arena));
  fq_gemm("TN", affine->rank, n_out, rows, 1, affine->u, y, 0, affine->projected);
  return choose_affine_ridge(affine, z != NULL);
}

/* result = x - U diag(factor(share)) projected, where `work` takes the last two's product. */
static void remove_affine(const fq_affine *affine, double ridge, bool root, size_t rows,
                          size_t columns, const double *x, const double *projected, double *result,
                          double *work) {
  for (size_t k = 0; k < affine->rank; k++) {
    double share = fq_ridge_share(affine->values[k], ridge);
    double factor =
        root ? 1 - sqrt(ridge / (ridge + affine->values[k] * affine->values[k])) : share;
    for (size_t j = 0; j < columns; j++)
      work[k * columns + j] = factor * projected[k * columns + j];
  }
  fq_copy(rows * columns, x, result);
  fq_gemm("NN", rows, columns, affine->rank, -1, affine->u, work, 1, result);
}

void fq_affine_residual(const fq_affine *affine, double ridge, size_t rows, double *residual,
                        double *work) {
  remove_affine(affine, ridge, false, rows, affine->n_out, affine->y, affine->projected, residual,
                work);
}

/* With T^2 = I - U diag(shares) U', eliminating B leaves a ridge regression of T Y on T Phi =
 * W diag(values) Vt, whose residual is T^2 Y - (T W) diag(shares) (T W)'Y. */
typedef struct {
  const fq_affine *affine;
  size_t width;
  const double *phi;
  double *phi_projected, *reduced, *w, *w_projected, *q, *values, *vt, *c, *residual, *freedom;
  double *work;
  fq_pool *pool;
  const ridge_path *path;
  size_t lanes, steps;
  double *errors, *lane_work; /* for each lane */
  double *sums;               /* [steps][n_out], of squared errors */
  size_t *best;               /* each output's step */
  double *ridges, *left_out;  /* at those steps */
} joint_fit;

static fdnnuq_status eliminate_affine(joint_fit *fit, double ridge, ridge_path *path) {
  const fq_affine *affine = fit->affine;
  size_t rows = affine->rows;
  size_t rank = fq_min(rows, fit->width);
  remove_affine(affine, ridge, true, rows, fit->width, fit->phi, fit->phi_projected, fit->reduced,
                fit->work);
  FQ_TRY(fq_svd(rows, fit->width, fit->reduced, fit->w, fit->values, fit->vt));
  for (size_t k = 0; k < rank; k++)
    fit->values[k] = fmax(fit->values[k], 1e-9);
  fq_gemm("TN", affine->rank, rank, rows, 1, affine->u, fit->w, 0, fit->w_projected);
  remove_affine(affine, ridge, true, rows, rank, fit->w, fit->w_projected, fit->q, fit->work);
  fq_gemm("TN", rank, affine->n_out, rows, 1, fit->q, affine->y, 0, fit->c);
  fq_affine_residual(affine, ridge, rows, fit->residual, fit->work);
  fq_fill(rows, 1, fit->freedom);
  for (size_t k = 0; k < affine->rank; k++) {
    double share = fq_ridge_share(affine->values[k], ridge);
    for (size_t i = 0; i < rows; i++)
      fit->freedom[i] -= share * pow(affine->u[i * affine->rank + k], 2);
  }
  *path = (ridge_path){rows,        rank,   affine->n_out, fit->q,
                       fit->values, fit->c, fit->residual, fit->freedom};
  return FDNNUQ_OK;
}

static const double *errors_at(const joint_fit *fit, size_t lane, size_t step) {
  const ridge_path *path = fit->path;
  double *errors = fit->errors + lane * path->rows * path->n_out;
  left_out_errors(path, ridge_at(path, step), errors,
                  fit->lane_work + lane * path->rank * (path->n_out + 1));
  return errors;
}

static void sum_errors(void *context, size_t lane, size_t thread) {
  const joint_fit *fit = context;
  size_t n_out = fit->path->n_out;
  /* Each lane takes a run of steps, so that lanes write to different cache lines. */
  for (size_t step = fit->steps * lane / fit->lanes; step < fit->steps * (lane + 1) / fit->lanes;
       step++) {
    const double *errors = errors_at(fit, lane, step);
    double *restrict sums = fit->sums + step * n_out;
    fq_fill(n_out, 0, sums);
    for (size_t i = 0; i < fit->path->rows; i++)
      for (size_t j = 0; j < n_out; j++)
        sums[j] += errors[i * n_out + j] * errors[i * n_out + j];
  }
}

static void keep_errors(void *context, size_t lane, size_t thread) {
  const joint_fit *fit = context;
  size_t n_out = fit->path->n_out;
  for (size_t step = lane; step < fit->steps; step += fit->lanes) {
    const double *errors = NULL;
    for (size_t j = 0; j < n_out; j++) {
      if (fit->best[j] != step)
        continue;
      errors = errors ? errors : errors_at(fit, lane, step);
      fq_copy_rows(fit->path->rows, 1, errors + j, n_out, fit->left_out + j, n_out);
    }
  }
}

/* Returns the sum of squared left-out errors. */
static double choose_hidden_ridges(joint_fit *fit, const ridge_path *path) {
  size_t n_out = path->n_out;
  fit->path = path;
  for (fit->steps = 1; fit->steps < RIDGES && !is_spent(path, ridge_at(path, fit->steps - 1));)
    fit->steps++;
  fq_pool_run(fit->pool, fit->lanes, sum_errors, fit);
  for (size_t j = 0; j < n_out; j++) {
    double least = INFINITY;
    fit->best[j] = 0;
    for (size_t step = 0; step < fit->steps; step++)
      if (is_better(fit->sums[step * n_out + j], least, path->rows)) {
        least = fit->sums[step * n_out + j];
        fit->best[j] = step;
      }
    fit->ridges[j] = ridge_at(path, fit->best[j]);
  }
  fq_pool_run(fit->pool, fit->lanes, keep_errors, fit);
  return fq_dot(path->rows * n_out, fit->left_out, fit->left_out);
}

static void solve(joint_fit *fit, double ridge, size_t rank, double *on_phi, double *on_affine) {
  const fq_affine *affine = fit->affine;
  size_t n_out = affine->n_out;
  for (size_t k = 0; k < rank; k++)
    for (size_t j = 0; j < n_out; j++)
      fit->c[k * n_out + j] *= fq_ridge_share(fit->values[k], fit->ridges[j]) / fit->values[k];
  fq_gemm("TN", fit->width, n_out, rank, 1, fit->vt, fit->c, 0, on_phi);
  fq_copy(affine->rank * n_out, affine->projected, fit->work);
  fq_gemm("NN", affine->rank, n_out, fit->width, -1, fit->phi_projected, on_phi, 1, fit->work);
  for (size_t k = 0; k < affine->rank; k++)
    fq_scale(n_out, fq_ridge_share(affine->values[k], ridge), fit->work + k * n_out);
  fq_gemm("TN", 1 + affine->columns, n_out, affine->rank, 1, affine->vt, fit->work, 0, on_affine);
}

fdnnuq_status fq_ridge_fit(const fq_affine *affine, size_t width, const double *phi, double *on_phi,
                           double *on_affine, double *left_out, fq_pool *pool) {
  size_t lanes = fq_min(fq_pool_threads(pool), MOST_LANES);
  size_t rows = affine->rows;
  size_t n_out = affine->n_out;
  FQ_SCRATCH(scratch);
  fq_arena *a = &scratch;
  joint_fit fit = {affine,
                   width,
                   phi,
                   .phi_projected = fq_matrix(a, affine->rank, width),
                   .reduced = fq_matrix(a, rows, width),
                   .w = fq_matrix(a, rows, width),
                   .w_projected = fq_matrix(a, affine->rank, width),
                   .q = fq_matrix(a, rows, width),
                   .values = fq_vector(a, width),
                   .vt = fq_matrix(a, width, width),
                   .c = fq_matrix(a, width, n_out),
                   .residual = fq_matrix(a, rows, n_out),
                   .freedom = fq_vector(a, rows),
                   .pool = pool,
                   .lanes = lanes,
                   .errors = fq_matrix(a, lanes * rows, n_out),
                   .lane_work = fq_matrix(a, lanes * width, n_out + 1),
                   .sums = fq_matrix(a, RIDGES, n_out),
                   .work = fq_matrix(a, affine->rank + width, width + n_out + 1),
                   .best = FQ_NEW(a, size_t, n_out),
                   .ridges = fq_vector(a, n_out),
                   .left_out = fq_matrix(a, rows, n_out)};
  FQ_TRY(fq_arena_status(a));
  fq_gemm("TN", affine->rank, width, rows, 1, affine->u, phi, 0, fit.phi_projected);
  /* What Phi explains is no longer noise, so the best lambda lies below the one without it. Phi can
   * stand in for Z to a point, which makes a plateau to be crossed on the way down. It ends
   * where even the unshrunk slopes would cost nothing beside the error. */
  double slopes = 0;
  for (size_t k = 1; k < affine->rank; k++)
    slopes += fq_dot(n_out, affine->projected + k * n_out, affine->projected + k * n_out) /
              pow(affine->values[k], 2);
  double least = INFINITY;
  for (int step = 0; step < (width && affine->rank > 1 ? 6 : 1); step++) {
    double ridge = affine->ridge * pow(100, -step);
    ridge_path path;
    FQ_TRY(eliminate_affine(&fit, ridge, &path));
    double error = choose_hidden_ridges(&fit, &path);
    if (!(error <= 2 * least))
      break;
    if (is_better(error, least, rows)) {
      least = error;
      solve(&fit, ridge, path.rank, on_phi, on_affine);
      fq_copy(rows * n_out, fit.left_out, left_out);
    }
    if (ridge * slopes < 0.01 * least)
      break;
  }
  return least < INFINITY ? FDNNUQ_OK
                          : FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the fit's error is not finite");
}
