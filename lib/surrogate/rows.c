#include "surrogate/rows.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>
#include <stdlib.h>

/* With fewer rows than this, none is held out, and projection leaves the hidden layers as they
 * start. */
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

fdnnuq_status fq_rows_order(const fq_network_fit *fit, fq_arena *arena, const size_t **order,
                            size_t *trained) {
  size_t *places = FQ_NEW(arena, size_t, fit->rows);
  FQ_TRY(fq_arena_status(arena));
  FQ_SCRATCH(scratch);
  ticket *tickets = FQ_NEW(&scratch, ticket, fit->rows);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < fit->rows; i++) {
    uint64_t hash = fq_hash(FQ_HASH_START, fit->x + i * fit->n_in, fit->n_in * sizeof(double));
    tickets[i] = (ticket){fq_hash(hash, &hash, sizeof hash), i};
  }
  qsort(tickets, fit->rows, sizeof *tickets, by_hash);
  for (size_t i = 0; i < fit->rows; i++)
    places[i] = tickets[i].row;
  *order = places;
  *trained = fit->rows - held_out_count(fit->rows);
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

/* NULL stands for the diagonal matrix of the scales. */
static const double *directions_of(const fq_network_fit *fit, bool hidden) {
  return hidden && fit->hidden_directions ? fit->hidden_directions : fit->directions;
}

static void scale_inputs(const fq_network_fit *fit, bool hidden, size_t n, const double *offsets,
                         double *z) {
  const double *directions = directions_of(fit, hidden);
  if (directions)
    fq_gemm("NT", fit->rows, n, fit->n_in, 1, offsets, directions, 0, z);
  for (size_t i = 0; !directions && i < fit->rows; i++)
    for (size_t j = 0; j < n; j++)
      z[i * n + j] = offsets[i * fit->n_in + j] * fit->scales[j];
}

void fq_rows_unscale(const fq_network_fit *fit, bool hidden, const double *by_z, double *by_x) {
  const double *directions = directions_of(fit, hidden);
  size_t n = hidden ? fit->n_hidden : fit->n_affine;
  if (directions)
    fq_gemv('T', n, fit->n_in, 1, directions, by_z, 1, by_x);
  for (size_t j = 0; !directions && j < n; j++)
    by_x[j] += by_z[j] * fit->scales[j];
}

fdnnuq_status fq_rows_gather(const fq_network_fit *fit, fq_arena *arena, fq_rows *rows) {
  size_t count = fit->rows;
  size_t n_in = fit->n_in;
  size_t n_out = fit->n_out;
  size_t n_affine = fit->omitted ? 0 : fit->n_affine;
  double *z = fq_matrix(arena, count, n_affine);
  *rows = (fq_rows){count,
                    .roots = fq_vector(arena, count),
                    n_affine,
                    fit->omitted > 1 ? NULL : z,
                    fq_matrix(arena, count, fit->n_hidden),
                    fq_matrix(arena, count, n_out),
                    1e-300};
  FQ_SCRATCH(scratch);
  double *offsets = fq_matrix(&scratch, count, n_in);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_rows_order(fit, arena, &rows->order, &rows->trained));
  find_roots(fit, rows);
  for (size_t i = 0; i < count; i++) {
    fq_subtract(n_in, fit->x + rows->order[i] * n_in, fit->centre, offsets + i * n_in);
    fq_copy(n_out, fit->y + rows->order[i] * n_out, rows->y + i * n_out);
  }
  scale_inputs(fit, false, n_affine, offsets, z);
  scale_inputs(fit, true, fit->n_hidden, offsets, rows->hidden_z);
  if (fit->slope)
    fq_gemm("NT", count, n_out, n_in, -1, offsets, fit->slope, 1, rows->y);
  if (!fq_all_finite(count * n_affine, z) || !fq_all_finite(count * n_out, rows->y))
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the training data are not finite");
  for (size_t i = 0; i < count * n_out; i++)
    rows->unit = fmax(rows->unit, rows->roots[i / n_out] * fabs(rows->y[i]));
  for (size_t i = 0; i < count; i++)
    fq_scale(n_out, rows->roots[i] / rows->unit, rows->y + i * n_out);
  return FDNNUQ_OK;
}
