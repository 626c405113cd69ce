/* POD in one pass. An orthonormal span grows until it holds every snapshot to a fraction of the
 * tolerance, and the SVD of the small matrix of coordinates then orders and trims it. Most
 * snapshots cost one projection, since |y|^2 - |coordinates|^2 shows that they add nothing. */
#include "surrogate/pod.h"

#include "base/random.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include "surrogate/span.h"
#include <float.h>
#include <math.h>

enum { CANDIDATES = 12, MOST_BLOCK = 192, MOST_SWEEPS = 12 };

/* The share of the tolerance that the snapshots may leave outside the span. */
static const double slack = 0.3;

/* Lengths are of (snapshot - origin) scale, where the origin is the first snapshot, or zero. */
struct fq_pod_stream {
  fq_pod_goal goal;
  fq_arena *scratch;
  fq_span span;
  size_t limit; /* of the span's rank */
  size_t rows, row;
  double *coordinates; /* [goal.rows][row] */
  double *origin, *sum, scale;
  double squares, dropped; /* sums of squared lengths: all, and outside the span */
  bool may_overflow, overflowed;
};

fdnnuq_status fq_pod_start(fq_pod_stream **out, const fq_pod_goal *goal, fq_arena *scratch,
                           fq_arena *arena) {
  fq_pod_stream *s = *out = FQ_NEW(scratch, fq_pod_stream, 1);
  FQ_TRY(fq_arena_status(scratch));
  size_t most = fq_min(goal->most, fq_min(goal->rows, goal->columns));
  *s = (fq_pod_stream){*goal,
                       scratch,
                       fq_span_empty(goal->columns, arena),
                       most + most / 4 + 10,
                       .origin = fq_vector(arena, fq_padded(goal->columns)),
                       .sum = fq_vector(scratch, fq_padded(goal->columns))};
  FQ_TRY(fq_arena_status(scratch));
  /* Pages that are never touched cost nothing, and a span that never moves is never held twice. */
  return fq_span_reserve(&s->span, fq_min(s->limit, goal->columns > 30000 ? 100 : 30) + CANDIDATES);
}

static fdnnuq_status make_room(fq_pod_stream *s, size_t rank) {
  FQ_TRY(fq_span_reserve(&s->span, rank));
  if (rank <= s->row)
    return FDNNUQ_OK;
  size_t row = s->span.capacity;
  s->coordinates = fq_arena_resize(s->scratch, s->coordinates, s->goal.rows, row, sizeof(double));
  FQ_TRY(fq_arena_status(s->scratch));
  for (size_t i = s->rows; i-- > 0;) {
    fq_copy(s->row, s->coordinates + i * s->row, s->coordinates + i * row);
    fq_fill(row - s->row, 0, s->coordinates + i * row + s->row);
  }
  s->row = row;
  return FDNNUQ_OK;
}

/* The sum of squared lengths about the mean. */
static double energy(const fq_pod_stream *s) {
  double shift = s->goal.centred ? fq_dot(s->goal.columns, s->sum, s->sum) / (double)s->rows : 0;
  return fmax(s->squares - shift, 0);
}

/* The squared length of a snapshot's rounding errors. A constant output has none. */
static double rounding(const fq_pod_stream *s) {
  double squares = 30 * s->squares / (double)s->rows;
  for (size_t j = 0; j < s->goal.columns; j++) {
    double size = s->sum[j] != 0 ? s->origin[j] * s->scale : 0;
    squares += size * size;
  }
  return 16 * DBL_EPSILON * DBL_EPSILON * squares;
}

/* The sum of squared lengths that the tolerance lets be left out. It only grows as snapshots come.
 */
static double allowance(const fq_pod_stream *s) {
  return fmax(pow(s->goal.absolute * s->scale, 2) * (double)s->rows,
              pow(s->goal.relative, 2) * energy(s));
}

/* The SVD of the coordinates, less their mean if `centred`. */
static fdnnuq_status order_span(const fq_pod_stream *s, bool centred, fq_arena *arena,
                                double **values, double **vt) {
  size_t rank = s->span.rank;
  double *matrix = fq_matrix(arena, s->rows, rank);
  double *mean = fq_vector(arena, rank);
  *values = fq_vector(arena, rank);
  *vt = fq_matrix(arena, rank, rank);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; centred && i < s->rows; i++)
    fq_axpy(rank, 1 / (double)s->rows, s->coordinates + i * s->row, mean);
  for (size_t i = 0; i < s->rows; i++) {
    double *row = s->coordinates + i * s->row;
    fq_subtract(rank, row, mean, row);
    fq_copy(rank, row, matrix + i * rank);
  }
  return fq_svd(s->rows, rank, matrix, NULL, *values, *vt);
}

static fdnnuq_status trim_span(fq_pod_stream *s, size_t kept, const double *values,
                               const double *vt) {
  size_t rank = s->span.rank;
  FQ_SCRATCH(scratch);
  double *turned = fq_vector(&scratch, rank);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < s->rows; i++) {
    fq_gemv('N', kept, rank, 1, vt, s->coordinates + i * s->row, 0, turned);
    fq_copy(rank, turned, s->coordinates + i * s->row);
  }
  s->dropped += fq_dot(rank - kept, values + kept, values + kept);
  s->span.rank = kept;
  return fq_span_mix(&s->span, 0, rank, kept, vt);
}

/* A block of snapshots on its way into the span. */
typedef struct {
  fq_snapshots waiting; /* those that the span does not yet hold */
  size_t *index;
  size_t first;    /* among all the snapshots */
  double *outside; /* squared length outside the span, by Pythagoras */
  double *squares;
  double least;
} block;

static double *coordinates_of(const fq_pod_stream *s, const block *b, size_t i) {
  return s->coordinates + (b->first + i) * s->row;
}

/* Lets go of the snapshots that are surely held, given their coordinates from `first` on, and moves
 * the worst of the others to the end. */
static void settle(fq_pod_stream *s, block *b, size_t first) {
  size_t count = 0;
  for (size_t k = 0; k < b->waiting.count; k++) {
    size_t i = b->index[k];
    const double *fresh = coordinates_of(s, b, i) + first;
    b->outside[i] -= fq_dot(s->span.rank - first, fresh, fresh);
    if (b->outside[i] + 1e-14 * b->squares[i] <= b->least) {
      s->dropped += fmax(b->outside[i], 0);
      continue;
    }
    size_t at = count++;
    for (; at > 0 && b->outside[b->index[at - 1]] > b->outside[i]; at--)
      b->index[at] = b->index[at - 1];
    b->index[at] = i;
  }
  b->waiting.count = count;
}

/* Extends the span by what the worst snapshots have outside it. */
static fdnnuq_status absorb(fq_pod_stream *s, block *b, bool *resolved) {
  fq_span *span = &s->span;
  size_t before = span->rank;
  size_t count = fq_min(b->waiting.count, CANDIDATES);
  FQ_TRY(make_room(s, before + count));
  FQ_SCRATCH(scratch);
  double *known = fq_matrix(&scratch, count, before);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++) {
    size_t i = b->index[b->waiting.count - count + k];
    fq_dense()->centre(span->columns, b->waiting.values + i * span->columns, s->origin, s->scale,
                       fq_span_row(span, before + k), NULL);
    fq_copy(before, coordinates_of(s, b, i), known + k * before);
  }
  fq_span_subtract(span, count, known);
  double dropped = 0;
  FQ_TRY(fq_span_extend(span, count, b->least, resolved, &dropped));
  if (span->rank > before)
    FQ_TRY(fq_span_project(span, &b->waiting, before, coordinates_of(s, b, 0), s->row, NULL, NULL));
  if (*resolved) {
    b->waiting.count -= count;
    s->dropped += dropped;
  }
  settle(s, b, before);
  return FDNNUQ_OK;
}

static fdnnuq_status compress(fq_pod_stream *s) {
  FQ_SCRATCH(scratch);
  double *values = NULL;
  double *vt = NULL;
  FQ_TRY(order_span(s, false, &scratch, &values, &vt));
  return trim_span(s, fq_min(s->limit, s->rows), values, vt);
}

static fdnnuq_status fill_span(fq_pod_stream *s, block *b) {

  while (b->waiting.count) {
    bool resolved = false;
    FQ_TRY(absorb(s, b, &resolved));
    if (s->span.rank <= s->limit || !resolved)
      continue;
    s->overflowed = s->may_overflow;
    if (s->overflowed)
      break;
    /* A waiting snapshot is not yet part of the span, so it neither shapes nor loses by the trim.
     */
    for (size_t k = 0; k < b->waiting.count; k++)
      fq_fill(s->span.rank, 0, coordinates_of(s, b, b->index[k]));
    FQ_TRY(compress(s));
    FQ_TRY(fq_span_project(&s->span, &b->waiting, 0, coordinates_of(s, b, 0), s->row, b->outside,
                           NULL));
    settle(s, b, 0);
  }

  return FDNNUQ_OK;
}

static fdnnuq_status count_in(fq_pod_stream *s, size_t count, const double *squares) {
  for (size_t i = 0; i < count; i++, s->rows++) {
    s->squares += squares[i];
    FQ_REQUIRE(s->squares < 1e300,
               "snapshot %zu is not finite, or is over 1e150 times the first ones", s->rows);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status add_block(fq_pod_stream *s, size_t count, const double *snapshots) {
  size_t index[MOST_BLOCK];
  double outside[MOST_BLOCK];
  double squares[MOST_BLOCK];
  for (size_t i = 0; i < count; i++)
    index[i] = i;
  block b = {{snapshots, s->origin, s->scale, count, index}, index, s->rows, outside, squares};
  FQ_TRY(make_room(s, 1));
  FQ_TRY(
      fq_span_project(&s->span, &b.waiting, 0, coordinates_of(s, &b, 0), s->row, squares, s->sum));
  FQ_TRY(count_in(s, count, squares));
  fq_copy(count, squares, outside);
  double allowed = slack * slack * allowance(s);
  b.least =
      fmax(fmax(allowed - s->dropped, allowed / (double)s->goal.rows) / (double)count, rounding(s));
  settle(s, &b, 0);
  return fill_span(s, &b);
}

/* A power of two that brings the first values which are not zero near 1, so that squares neither
 * overflow nor vanish. */
static void choose_scale(fq_pod_stream *s, size_t rows, const double *snapshots) {
  size_t columns = s->goal.columns;
  double largest = 0;
  for (size_t i = 0; i < rows && (i < 2 || largest == 0); i++)
    for (size_t j = 0; j < columns; j++) {
      double size = fabs(snapshots[i * columns + j] - s->origin[j]);
      largest = size > largest ? size : largest;
    }
  s->scale = largest > 1e-300 && largest < INFINITY ? ldexp(1, -ilogb(largest)) : 1;
  s->scale = s->scale > 1e-100 && s->scale < 1e100 ? 1 : s->scale;
}

fdnnuq_status fq_pod_add(fq_pod_stream *s, size_t rows, const double *snapshots) {
  size_t columns = s->goal.columns;
  if (rows && !s->rows && s->goal.centred)
    fq_copy(columns, snapshots, s->origin);
  if (s->squares == 0)
    choose_scale(s, rows, snapshots);
  /* Blocks start small, while most snapshots still bring something new. */
  for (size_t done = 0, count = 0; done < rows && !s->overflowed; done += count) {
    count = fq_min(rows - done, fq_min(fq_max(s->rows, 2 * (size_t)CANDIDATES), MOST_BLOCK));
    FQ_TRY(add_block(s, count, snapshots + done * columns));
  }
  return FDNNUQ_OK;
}

/* The fewest modes whose tail, with what the span never held, is within the tolerance. */
static size_t choose_rank(const fq_pod_stream *s, const double *values) {
  double rows = (double)s->rows;
  double allowed = sqrt(fmax(allowance(s) - s->dropped, 0));
  double noise = sqrt(rounding(s) * rows);
  size_t rank = fq_min(s->span.rank, s->rows);
  for (double tail = 0; rank > 0; rank--) {
    tail = hypot(tail, values[rank - 1]);
    if (tail > allowed && values[rank - 1] > noise)
      break;
  }
  return fq_min(rank, s->goal.most);
}

fdnnuq_status fq_pod_finish(fq_pod_stream *s, fq_pod *pod) {
  fq_span *span = &s->span;
  size_t columns = span->columns;
  FQ_SCRATCH(scratch);
  double *values = NULL;
  double *vt = NULL;
  FQ_TRY(order_span(s, s->goal.centred, &scratch, &values, &vt));
  size_t rank = choose_rank(s, values);
  FQ_TRY(trim_span(s, rank, values, vt));
  double rows = (double)s->rows;
  *pod = (fq_pod){s->rows,
                  columns,
                  rank,
                  s->origin,
                  span->rows,
                  fq_clone(span->arena, rank, values),
                  fq_matrix(span->arena, s->rows, rank),
                  sqrt(energy(s) / rows) / s->scale,
                  sqrt(s->dropped / rows) / s->scale};
  FQ_TRY(fq_arena_status(span->arena));
  for (size_t k = 0; k < rank; k++)
    fq_copy(columns, fq_span_row(span, k), pod->basis + k * columns);
  fq_copy_rows(s->rows, rank, s->coordinates, s->row, pod->coordinates, rank);
  fq_scale(s->rows * rank, 1 / s->scale, pod->coordinates);
  fq_scale(rank, 1 / s->scale, pod->values);
  if (s->goal.centred)
    fq_axpy(columns, 1 / rows / s->scale, s->sum, pod->mean);
  return FDNNUQ_OK;
}

/* Makes the span that of weights' snapshots, for orthonormal weights [rows][count]. The sums
 * descend in size, so each round takes in the largest that are left. */
static fdnnuq_status recombine(fq_pod_stream *s, const fq_snapshots *all, size_t count,
                               const double *weights) {
  fq_span *span = &s->span;
  span->rank = 0;
  for (bool resolved = false; !resolved && span->rank < count;) {
    size_t fresh = count - span->rank;
    double dropped = 0;
    FQ_TRY(fq_span_combine(span, all, fresh, weights + span->rank, count));
    FQ_TRY(fq_span_deflate(span, fresh));
    FQ_TRY(fq_span_extend(span, fresh, rounding(s), &resolved, &dropped));
  }
  return FDNNUQ_OK;
}

/* The first weights come from the coordinates on the span of the early snapshots. What a snapshot
 * has outside it enters as random numbers, so that none is overlooked. */
static fdnnuq_status first_weights(fq_pod_stream *s, const fq_snapshots *all, double *matrix,
                                   double *weights) {
  size_t rank = s->span.rank = fq_min(s->limit, all->count);
  FQ_SCRATCH(scratch);
  double *squares = fq_vector(&scratch, all->count);
  FQ_TRY(fq_arena_status(&scratch));
  fq_fill(s->goal.columns, 0, s->sum);
  FQ_TRY(fq_span_project(&s->span, all, 0, matrix, rank, squares, s->sum));
  s->rows = 0;
  s->squares = 0;
  FQ_TRY(count_in(s, all->count, squares));
  fdnnuq_random random = fq_random_stream(0, "pod", 0);
  for (size_t i = 0; i < all->count; i++) {
    double *row = matrix + i * rank;
    double outside = fmax(squares[i] - fq_dot(rank, row, row), 1e-16 * squares[i]);
    for (size_t k = 0; k < rank; k++)
      row[k] += 0.1 * sqrt(outside / (double)rank) * fq_random_normal(&random);
  }
  return fq_svd(all->count, rank, matrix, weights, squares, NULL);
}

/* For snapshots that need more modes than are wanted: subspace iteration. The weights W are the
 * left singular vectors of the coordinates C, and the next C gives W'C, whose singular values are
 * those of half a sweep before. It ends when that half has gained little on the error. */
static fdnnuq_status iterate(fq_pod_stream *s, const double *snapshots) {
  size_t rows = s->goal.rows;
  FQ_SCRATCH(scratch);
  double *weights = fq_matrix(&scratch, rows, s->limit);
  double *matrix = fq_matrix(&scratch, rows, s->limit);
  double *earlier = fq_matrix(&scratch, s->limit, s->limit);
  double *values = fq_vector(&scratch, s->limit);
  FQ_TRY(fq_arena_status(&scratch));
  fq_snapshots all = {snapshots, s->origin, s->scale, rows};
  FQ_TRY(first_weights(s, &all, matrix, weights));
  for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    size_t count = s->span.rank;
    FQ_TRY(recombine(s, &all, count, weights));
    FQ_TRY(fq_span_project(&s->span, &all, 0, s->coordinates, s->row, NULL, NULL));
    size_t rank = s->span.rank;
    size_t wanted = fq_min(s->goal.most + s->goal.centred, rank);
    fq_copy_rows(rows, rank, s->coordinates, s->row, matrix, rank);
    fq_gemm("TN", count, rank, rows, 1, weights, matrix, 0, earlier);
    FQ_TRY(fq_svd(count, rank, earlier, NULL, values, NULL));
    double before = fq_dot(wanted, values, values);
    FQ_TRY(fq_svd(rows, rank, matrix, weights, values, NULL));
    double held = fq_dot(wanted, values, values);
    s->dropped = fmax(s->squares - fq_dot(rank, values, values), 0);
    if (held - before <= 0.01 * (s->squares - held) + 1e-14 * held)
      break;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_pod_fit(const fq_pod_goal *goal, const double *snapshots, fq_arena *arena,
                         fq_pod *pod) {
  FQ_SCRATCH(scratch);
  fq_pod_stream *stream = NULL;
  FQ_TRY(fq_pod_start(&stream, goal, &scratch, arena));
  stream->may_overflow = true;
  FQ_TRY(fq_pod_add(stream, goal->rows, snapshots));
  if (stream->overflowed)
    FQ_TRY(iterate(stream, snapshots));
  return fq_pod_finish(stream, pod);
}

fdnnuq_status fq_pod_basis(size_t rows, size_t columns, const double *snapshots, size_t most,
                           double tolerance, fq_arena *arena, double **basis, size_t *rank) {
  FQ_SCRATCH(scratch);
  fq_pod pod = {0};
  if (rows && columns)
    FQ_TRY(fq_pod_fit(&(fq_pod_goal){rows, columns, most, tolerance}, snapshots, &scratch, &pod));
  *rank = pod.rank;
  *basis = fq_clone(arena, pod.rank * columns, pod.basis);
  return fq_arena_status(arena);
}
