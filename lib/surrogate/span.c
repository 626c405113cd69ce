#include "surrogate/span.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* Columns in a panel, and snapshots centred at a time. */
enum { PANEL = 512, MIXED_PANEL = 128, BAND = 3, COMBINED_BAND = 32 };

/* An odd number of cache lines, so that the rows of a panel fall in different sets. */
fq_span fq_span_empty(size_t columns, fq_arena *arena) {
  return (fq_span){columns, fq_padded(columns) | FQ_MOST_LANES, .arena = arena};
}

fdnnuq_status fq_span_reserve(fq_span *span, size_t capacity) {
  if (capacity <= span->capacity)
    return FDNNUQ_OK;
  span->capacity = fq_max(capacity, 2 * span->capacity);
  span->rows =
      fq_arena_resize(span->arena, span->rows, span->capacity, span->stride, sizeof(double));
  return fq_arena_status(span->arena);
}

static size_t place(const fq_snapshots *snapshots, size_t i) {
  return snapshots->index ? snapshots->index[i] : i;
}

static double centre_panel(const fq_span *span, const fq_snapshots *snapshots, size_t i, size_t at,
                           size_t length, double *to, double *sum) {
  return fq_dense()->centre(length, snapshots->values + place(snapshots, i) * span->columns + at,
                            snapshots->origin + at, snapshots->scale, to, sum ? sum + at : NULL);
}

/* A share of the next band is fetched from memory beside each few products of this one. */
static void prefetch_band(const fq_span *span, const fq_snapshots *snapshots, size_t top,
                          size_t from, size_t to) {
  for (size_t i = top; i < fq_min(top + BAND, snapshots->count); i++)
    for (size_t at = from; at < to; at += FQ_MOST_LANES)
      __builtin_prefetch(snapshots->values + place(snapshots, i) * span->columns + at, 0, 2);
}

fdnnuq_status fq_span_project(const fq_span *span, const fq_snapshots *snapshots, size_t first,
                              double *coordinates, size_t row, double *squares, double *sum) {
  size_t n = span->rank - first;
  FQ_SCRATCH(scratch);
  double *band = fq_matrix(&scratch, BAND, PANEL);
  double *dots = fq_matrix(&scratch, snapshots->count, n);
  double *lengths = fq_vector(&scratch, snapshots->count);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t at = 0; at < span->columns; at += PANEL) {
    size_t length = fq_min(span->columns - at, PANEL);
    for (size_t top = 0; top < snapshots->count; top += BAND) {
      size_t rows = fq_min(snapshots->count - top, BAND);
      for (size_t i = 0; i < rows; i++)
        lengths[top + i] +=
            centre_panel(span, snapshots, top + i, at, length, band + i * PANEL, sum);
      for (size_t k = 0; k < n; k += 4) {
        prefetch_band(span, snapshots, top + BAND, at + length * k / n,
                      at + length * fq_min(k + 4, n) / n);
        fq_dense()->dots(&(fq_dots){rows, fq_min(n - k, 4), fq_padded(length), band, PANEL,
                                    fq_span_row(span, first + k) + at, span->stride,
                                    dots + top * n + k, n});
      }
    }
  }
  for (size_t i = 0; i < snapshots->count; i++) {
    fq_copy(n, dots + i * n, coordinates + place(snapshots, i) * row + first);
    if (squares)
      squares[place(snapshots, i)] = lengths[i];
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_span_combine(const fq_span *span, const fq_snapshots *snapshots, size_t count,
                              const double *weights, size_t row) {
  enum { BAND_ROW = PANEL + FQ_MOST_LANES };
  FQ_SCRATCH(scratch);
  double *band = fq_matrix(&scratch, COMBINED_BAND, BAND_ROW);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t at = 0; at < span->columns; at += PANEL) {
    size_t length = fq_min(span->columns - at, PANEL);
    double *to = fq_span_row(span, span->rank) + at;
    for (size_t top = 0; top < snapshots->count; top += COMBINED_BAND) {
      size_t rows = fq_min(snapshots->count - top, COMBINED_BAND);
      for (size_t i = 0; i < rows; i++)
        centre_panel(span, snapshots, top + i, at, length, band + i * BAND_ROW, NULL);
      fq_dense()->product(&(fq_product){count, fq_padded(length), rows, weights + top * row, 1, row,
                                        band, BAND_ROW, top ? to : NULL, span->stride, to,
                                        span->stride});
    }
  }
  return FDNNUQ_OK;
}

void fq_span_subtract(const fq_span *span, size_t count, double *coordinates) {
  double *to = fq_span_row(span, span->rank);
  fq_scale(count * span->rank, -1, coordinates);
  if (span->rank)
    fq_dense()->product(&(fq_product){count, fq_padded(span->columns), span->rank, coordinates,
                                      span->rank, 1, span->rows, span->stride, to, span->stride, to,
                                      span->stride});
}

fdnnuq_status fq_span_mix(const fq_span *span, size_t first, size_t count, size_t kept,
                          const double *mixture) {
  FQ_SCRATCH(scratch);
  double *panel = fq_matrix(&scratch, count, MIXED_PANEL + FQ_MOST_LANES);
  FQ_TRY(fq_arena_status(&scratch));
  size_t columns = fq_padded(span->columns);
  for (size_t at = 0; at < columns && kept; at += MIXED_PANEL) {
    size_t length = fq_min(columns - at, MIXED_PANEL);
    double *rows = fq_span_row(span, first) + at;
    fq_copy_rows(count, length, rows, span->stride, panel, MIXED_PANEL + FQ_MOST_LANES);
    fq_dense()->product(&(fq_product){kept, length, count, mixture, count, 1, panel,
                                      MIXED_PANEL + FQ_MOST_LANES, .c = rows, span->stride});
  }
  return FDNNUQ_OK;
}

/* The candidates' products with the n rows from `first`, as [count][n]. */
static void candidate_dots(const fq_span *span, size_t count, size_t first, size_t n,
                           double *dots) {
  size_t columns = fq_padded(span->columns);
  fq_fill(count * n, 0, dots);
  for (size_t at = 0; at < columns; at += PANEL)
    fq_dense()->dots(&(fq_dots){count, n, fq_min(columns - at, PANEL),
                                fq_span_row(span, span->rank) + at, span->stride,
                                fq_span_row(span, first) + at, span->stride, dots, n});
}

fdnnuq_status fq_span_deflate(const fq_span *span, size_t count) {
  FQ_SCRATCH(scratch);
  double *dots = fq_matrix(&scratch, count, span->rank);
  FQ_TRY(fq_arena_status(&scratch));
  candidate_dots(span, count, 0, span->rank, dots);
  fq_span_subtract(span, count, dots);
  return FDNNUQ_OK;
}

/* Makes the candidates orthonormal through their Gram matrix, whose eigenvalues go to `values`. */
static fdnnuq_status normalise(fq_span *span, size_t *count, double least, double *gram,
                               double *values) {
  size_t n = *count;
  candidate_dots(span, n, span->rank, n, gram);
  FQ_TRY(fq_eigen(n, gram, values));
  for (*count = 0; *count < n && values[*count] > fmax(least, 1e-12 * values[0]); ++*count)
    fq_scale(n, 1 / sqrt(values[*count]), gram + *count * n);
  return fq_span_mix(span, span->rank, n, *count, gram);
}

/* The first round leaves errors as large as the Gram matrix's condition allows. The second removes
 * them, and with them any direction that was only rounding of the rows already there. */
fdnnuq_status fq_span_extend(fq_span *span, size_t count, double least, bool *resolved,
                             double *dropped) {
  FQ_SCRATCH(scratch);
  double *dots = fq_matrix(&scratch, count, count);
  double *values = fq_vector(&scratch, count);
  FQ_TRY(fq_arena_status(&scratch));
  size_t kept = count;
  FQ_TRY(normalise(span, &kept, least, dots, values));
  *resolved = kept == count || 1e-12 * values[0] <= least;
  *dropped = 0;
  for (size_t i = kept; i < count; i++)
    *dropped += fmax(values[i], 0);
  if (kept) {
    FQ_TRY(fq_span_deflate(span, kept));
    FQ_TRY(normalise(span, &kept, 0.25, dots, values));
  }
  *resolved |= !kept;
  span->rank += kept;
  return FDNNUQ_OK;
}
