#include "model/pde/sparse.h"

#include "numerics/linalg.h"
#include "numerics/simd/vector.h"
#include <math.h>

/* The elements, and for each unknown a linked list of its places among them, counted from 1. */
typedef struct {
  size_t width;
  const uint32_t *elements;
  size_t *first, *next;
  uint32_t *parent; /* in the elimination tree; 0 for a root */
  uint32_t *seen;   /* the latest row to have an entry in this column */
} graph;

/* Row i of L holds the columns on the tree's paths from i's earlier neighbours up to i. Rows must
 * be taken in order. Returns the number of columns. */
static size_t find_row(const graph *mesh, uint32_t i, uint32_t *columns) {
  size_t count = 0;
  mesh->seen[i] = i;
  for (size_t link = mesh->first[i]; link; link = mesh->next[link - 1]) {
    const uint32_t *element = mesh->elements + (link - 1) / mesh->width * mesh->width;
    for (size_t corner = 0; corner < mesh->width; corner++)
      for (uint32_t j = element[corner]; j < i && mesh->seen[j] != i; j = mesh->parent[j]) {
        mesh->parent[j] = mesh->parent[j] ? mesh->parent[j] : i;
        mesh->seen[j] = i;
        columns[count++] = j;
      }
  }
  return count;
}

static void count_entries(fq_sparse_pattern *pattern, const graph *mesh, uint32_t *columns) {
  for (uint32_t i = 0; i < pattern->n; i++) {
    size_t count = find_row(mesh, i, columns);
    for (size_t k = 0; k < count; k++)
      pattern->column_start[columns[k] + 1]++;
  }
  for (size_t j = 0; j < pattern->n; j++)
    pattern->column_start[j + 1] += pattern->column_start[j] + 1;
  pattern->entries = pattern->column_start[pattern->n];
}

static void list_entries(const fq_sparse_pattern *pattern, const graph *mesh, uint32_t *columns,
                         size_t *cursors) {
  for (uint32_t i = 0; i < pattern->n; i++) {
    size_t count = find_row(mesh, i, columns);
    pattern->rows[pattern->column_start[i]] = i;
    cursors[i] = pattern->run_end[i] = pattern->column_start[i] + 1;
    for (size_t k = 0; k < count; k++) {
      size_t j = columns[k], place = cursors[j]++;
      pattern->rows[place] = i;
      if (i - j == place - pattern->column_start[j])
        pattern->run_end[j] = place + 1;
    }
  }
}

fdnnuq_status fq_sparse_analyse(fq_sparse_pattern *pattern, fq_arena *arena, size_t n, size_t count,
                                size_t width, const uint32_t *elements) {
  FQ_SCRATCH(scratch);
  graph mesh = {.width = width,
                .elements = elements,
                .first = FQ_NEW(&scratch, size_t, n),
                .next = FQ_NEW(&scratch, size_t, count * width),
                .parent = FQ_NEW(&scratch, uint32_t, n),
                .seen = FQ_NEW(&scratch, uint32_t, n)};
  uint32_t *columns = FQ_NEW(&scratch, uint32_t, n);
  size_t *cursors = FQ_NEW(&scratch, size_t, n);
  *pattern = (fq_sparse_pattern){
      .n = n, .column_start = FQ_NEW(arena, size_t, n + 1), .run_end = FQ_NEW(arena, size_t, n)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  for (size_t place = 0; place < count * width; place++) {
    mesh.next[place] = mesh.first[elements[place]];
    mesh.first[elements[place]] = place + 1;
  }
  count_entries(pattern, &mesh, columns);
  pattern->rows = FQ_NEW(arena, uint32_t, pattern->entries);
  FQ_TRY(fq_arena_status(arena));
  list_entries(pattern, &mesh, columns, cursors);
  return FDNNUQ_OK;
}

size_t fq_sparse_place(const fq_sparse_pattern *pattern, size_t i, size_t j) {
  size_t place = pattern->column_start[fq_min(i, j)];
  while (pattern->rows[place] != fq_max(i, j))
    place++;
  return place;
}

/* A run of this many consecutive rows repays a call into BLAS. */
enum { LONG_RUN = 24 };

static inline void subtract_run(size_t count, double weight, const double *restrict from,
                                double *restrict to) {
  if (count >= LONG_RUN) {
    fq_long_axpy(count, -weight, from, to);
    return;
  }
  size_t i = 0;
  for (; i + FQ_LANES <= count; i += FQ_LANES)
    fq_store(to + i, fq_load(to + i) - weight * fq_load(from + i));
  for (; i < count; i++)
    to[i] -= weight * from[i];
}

/* Subtracts weight times the entries at places `first` to `end` - 1 from the same rows of column k,
 * which has them all and few others among them. */
static inline void subtract_scattered(const fq_sparse_pattern *pattern, double *values,
                                      size_t first, size_t end, double weight, size_t k) {
  size_t target = pattern->column_start[k + 1];
  for (size_t place = end; place-- > first;) {
    while (pattern->rows[--target] != pattern->rows[place]) {
    }
    values[target] -= weight * values[place];
  }
}

/* Each column updates those to its right. A run in it is a run at the top of each of those. */
bool fq_sparse_factor(const fq_sparse_pattern *pattern, double *values) {
  const size_t *starts = pattern->column_start;
  for (size_t j = 0; j < pattern->n; j++) {
    size_t start = starts[j], run_end = pattern->run_end[j], end = starts[j + 1];
    if (!(values[start] > 0 && values[start] < INFINITY))
      return false;
    double reciprocal = values[start] = 1 / values[start];
    for (size_t place = start + 1; place < run_end; place++)
      subtract_run(run_end - place, values[place] * reciprocal, values + place,
                   values + starts[j + place - start]);
    for (size_t place = start + 1; run_end < end && place < end; place++)
      subtract_scattered(pattern, values, fq_max(place, run_end), end, values[place] * reciprocal,
                         pattern->rows[place]);
  }
  return true;
}

void fq_sparse_solve(const fq_sparse_pattern *pattern, const double *factor, double *b) {
  const size_t *starts = pattern->column_start;
  for (size_t j = 0; j < pattern->n; j++) {
    double weight = b[j] * factor[starts[j]];
    for (size_t place = starts[j] + 1; weight != 0 && place < starts[j + 1]; place++)
      b[pattern->rows[place]] -= weight * factor[place];
  }
  for (size_t j = pattern->n; j--;) {
    double sum = b[j];
    /* From the bottom, so that the newest unknown is needed last. */
    for (size_t place = starts[j + 1]; --place > starts[j];)
      sum -= factor[place] * b[pattern->rows[place]];
    b[j] = sum * factor[starts[j]];
  }
}
