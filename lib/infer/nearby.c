/* Telling a solver that fails by chance from one that fails over a region. */
#include "infer/truth.h"

#include "numerics/linalg.h"
#include <math.h>

/* Copies of a point lie to either side of it, at multiples of this share of the way to the nearest
 * other point. That changes a solver's rounding, and seldom crosses the edge of a region. */
static const double nudge = 0.01;

/* One copy will do until some copy succeeds. These many seldom all fail by even a chance of 1/2. */
enum { COPIES_IF_ERRATIC = 8 };

static void make_copy(size_t count, size_t dim, const double *z, size_t row, size_t copy,
                      double *out) {
  const double *own = z + row * dim;
  const double *nearest = own;
  double least = INFINITY;
  for (const double *other = z; other < z + count * dim; other += dim) {
    fq_subtract(dim, other, own, out);
    double gap = fq_dot(dim, out, out);
    if (gap > 0 && gap < least) {
      least = gap;
      nearest = other;
    }
  }
  size_t steps = (copy + 1) / 2;
  fq_subtract(dim, nearest, own, out);
  fq_scale(dim, (copy % 2 ? nudge : -nudge) * (double)steps, out);
  fq_axpy(dim, 1, own, out);
}

typedef struct {
  size_t count;
  double *z, *y, *misfit;
  fq_outcome *outcomes;
} batch;

/* Solves that copy of each point that has failed so far. One that succeeds takes its place. */
static fdnnuq_status try_copies(fq_truth *truth, const batch *points, size_t copy) {
  size_t dim = truth->problem->prior->dim;
  size_t n_out = truth->problem->model->n_out;
  FQ_SCRATCH(scratch);
  size_t *rows = FQ_NEW(&scratch, size_t, points->count);
  FQ_TRY(fq_arena_status(&scratch));
  size_t count = 0;
  for (size_t i = 0; i < points->count && count < fq_door_remaining(truth->door); i++)
    if (points->outcomes[i] == FQ_FAILED)
      rows[count++] = i;
  batch copies = {count, fq_matrix(&scratch, count, dim), fq_matrix(&scratch, count, n_out),
                  fq_vector(&scratch, count)};
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++)
    make_copy(points->count, dim, points->z, rows[k], copy, copies.z + k * dim);
  FQ_TRY(fq_truth_solve(truth, count, copies.z, copies.y, copies.misfit));
  for (size_t k = 0; k < count; k++)
    if (truth->outcomes[k] == FQ_SOLVED) {
      truth->erratic = true;
      fq_copy(dim, copies.z + k * dim, points->z + rows[k] * dim);
      fq_copy(n_out, copies.y + k * n_out, points->y + rows[k] * n_out);
      points->misfit[rows[k]] = copies.misfit[k];
      points->outcomes[rows[k]] = FQ_SOLVED;
    }
  return FDNNUQ_OK;
}

fdnnuq_status fq_truth_solve_nearby(fq_truth *truth, size_t count, double *z, double *y,
                                    double *misfit) {
  if (count == 0)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  batch points = {count, z, y, misfit, FQ_NEW(&scratch, fq_outcome, count)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_truth_solve(truth, count, z, y, misfit));
  memcpy(points.outcomes, truth->outcomes, count * sizeof *points.outcomes);
  for (size_t copy = 1; copy <= (truth->erratic ? COPIES_IF_ERRATIC : 1); copy++)
    FQ_TRY(try_copies(truth, &points, copy));
  memcpy(truth->outcomes, points.outcomes, count * sizeof *points.outcomes);
  return FDNNUQ_OK;
}
