#include "model/pde/sparse.h"

#include "numerics/linalg.h"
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
    pattern->row_start[i + 1] = pattern->row_start[i] + count;
    for (size_t k = 0; k < count; k++)
      pattern->column_start[columns[k] + 1]++;
  }
  for (size_t j = 0; j < pattern->n; j++)
    pattern->column_start[j + 1] += pattern->column_start[j] + 1;
  pattern->entries = pattern->column_start[pattern->n];
}

static void list_entries(const fq_sparse_pattern *pattern, const graph *mesh, size_t *cursors) {
  for (uint32_t i = 0; i < pattern->n; i++) {
    uint32_t *columns = pattern->columns + pattern->row_start[i];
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
  *pattern = (fq_sparse_pattern){.n = n,
                                 .column_start = FQ_NEW(arena, size_t, n + 1),
                                 .run_end = FQ_NEW(arena, size_t, n),
                                 .row_start = FQ_NEW(arena, size_t, n + 1)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  for (size_t place = 0; place < count * width; place++) {
    mesh.next[place] = mesh.first[elements[place]];
    mesh.first[elements[place]] = place + 1;
  }
  count_entries(pattern, &mesh, columns);
  pattern->rows = FQ_NEW(arena, uint32_t, pattern->entries);
  pattern->columns = FQ_NEW(arena, uint32_t, pattern->entries - n);
  FQ_TRY(fq_arena_status(arena));
  list_entries(pattern, &mesh, cursors);
  return FDNNUQ_OK;
}

size_t fq_sparse_place(const fq_sparse_pattern *pattern, size_t i, size_t j) {
  size_t place = pattern->column_start[fq_min(i, j)];
  while (pattern->rows[place] != fq_max(i, j))
    place++;
  return place;
}

fdnnuq_status fq_sparse_init(fq_sparse_matrix *matrix, fq_arena *arena,
                             const fq_sparse_pattern *pattern) {
  *matrix = (fq_sparse_matrix){pattern, fq_vector(arena, pattern->entries),
                               fq_vector(arena, pattern->n), FQ_NEW(arena, size_t, pattern->n)};
  return fq_arena_status(arena);
}

/* A run of this many consecutive rows repays a call into BLAS. */
enum { LONG_RUN = 16 };

/* dense -= weight times column j, from `place` down */
static inline void subtract_column(const fq_sparse_matrix *matrix, size_t j, size_t place,
                                   double weight, double *restrict dense) {
  const fq_sparse_pattern *pattern = matrix->pattern;
  size_t run_end = pattern->run_end[j], end = pattern->column_start[j + 1];
  if (place + LONG_RUN <= run_end) {
    fq_long_axpy(run_end - place, -weight, matrix->values + place, dense + pattern->rows[place]);
    place = run_end;
  }
  for (; place < end; place++)
    dense[pattern->rows[place]] -= weight * matrix->values[place];
}

/* Each column gathers the updates of those to its left. */
bool fq_sparse_factor(fq_sparse_matrix *matrix) {
  const fq_sparse_pattern *pattern = matrix->pattern;
  double *values = matrix->values, *column = matrix->column;
  for (size_t j = 0; j < pattern->n; j++) {
    size_t start = pattern->column_start[j], end = pattern->column_start[j + 1];
    for (size_t place = start; place < end; place++)
      column[pattern->rows[place]] = values[place];
    for (size_t entry = pattern->row_start[j]; entry < pattern->row_start[j + 1]; entry++) {
      size_t left = pattern->columns[entry], place = matrix->cursors[left]++;
      subtract_column(matrix, left, place, values[place] * values[pattern->column_start[left]],
                      column);
    }
    if (!(column[j] > 0 && column[j] < INFINITY))
      return false;
    double reciprocal = 1 / column[j];
    values[start] = column[j];
    for (size_t place = start + 1; place < end; place++)
      values[place] = column[pattern->rows[place]] * reciprocal;
    matrix->cursors[j] = start + 1;
  }
  return true;
}

void fq_sparse_solve(const fq_sparse_matrix *matrix, double *b) {
  const fq_sparse_pattern *pattern = matrix->pattern;
  for (size_t j = 0; j < pattern->n; j++)
    if (b[j] != 0)
      subtract_column(matrix, j, pattern->column_start[j] + 1, b[j], b);
  for (size_t j = pattern->n; j--;) {
    size_t start = pattern->column_start[j];
    double sum = b[j] / matrix->values[start];
    /* From the bottom, so that the newest unknown is needed last. */
    for (size_t place = pattern->column_start[j + 1]; --place > start;)
      sum -= matrix->values[place] * b[pattern->rows[place]];
    b[j] = sum;
  }
}
