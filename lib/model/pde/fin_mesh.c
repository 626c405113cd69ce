#include "model/pde/fin_mesh.h"

/* Cells at refinement 1: along a fin, across the post, up the gap below a fin, and up a fin. */
enum { FIN_LENGTH = 13, POST_WIDTH = 5, GAP = 4, FIN_HEIGHT = 2, STOREYS = 4 };

typedef struct {
  fq_fin_mesh *mesh;
  size_t left, right; /* the grid lines at the post's sides */
  size_t gap, storey; /* in cells */
  uint32_t *numbers;  /* [rows + 1][columns + 1] */
} layout;

static double *divide(double *lines, size_t cells, double from, double to) {
  for (size_t i = 0; i <= cells; i++)
    lines[i] = from + (to - from) * (double)i / (double)cells;
  return lines + cells;
}

static void draw_lines(const layout *grid) {
  double *x = divide(grid->mesh->x, grid->left, -3, -0.5);
  divide(divide(x, grid->right - grid->left, -0.5, 0.5), grid->left, 0.5, 3);
  double *y = grid->mesh->y;
  for (int top = 1; top <= STOREYS; top++)
    y = divide(divide(y, grid->gap, top - 1, top - 0.25), grid->storey - grid->gap, top - 0.25,
               top);
}

static uint32_t *number_at(const layout *grid, size_t i, size_t j) {
  return &grid->numbers[j * (grid->mesh->columns + 1) + i];
}

static void add_node(const layout *grid, size_t i, size_t j) {
  fq_fin_mesh *mesh = grid->mesh;
  mesh->points[2 * mesh->nodes] = mesh->x[i];
  mesh->points[2 * mesh->nodes + 1] = mesh->y[j];
  *number_at(grid, i, j) = (uint32_t)mesh->nodes++;
}

static void add_nodes(const layout *grid) {
  const fq_fin_mesh *mesh = grid->mesh;
  for (size_t floor = 0; floor < mesh->rows; floor += grid->storey)
    for (int side = 0; side < 2; side++)
      for (size_t i = 0; i < grid->left; i++)
        for (size_t j = floor + grid->gap; j <= floor + grid->storey; j++)
          add_node(grid, side ? mesh->columns - i : i, j);
  for (size_t j = 0; j <= mesh->rows; j++)
    for (size_t i = grid->left; i <= grid->right; i++)
      add_node(grid, i, j);
}

static void add_cells(const layout *grid) {
  fq_fin_mesh *mesh = grid->mesh;
  for (size_t j = 0; j < mesh->rows; j++) {
    size_t margin = j % grid->storey < grid->gap ? grid->left : 0;
    for (size_t i = margin; i < mesh->columns - margin; i++) {
      uint32_t *corners = mesh->corners + 4 * mesh->cells;
      corners[0] = *number_at(grid, i, j);
      corners[1] = *number_at(grid, i + 1, j);
      corners[2] = *number_at(grid, i + 1, j + 1);
      corners[3] = *number_at(grid, i, j + 1);
      mesh->grid_cells[mesh->cells++] = (uint32_t)(j * mesh->columns + i);
    }
  }
}

/* Extends the boundary from `at`, first sideways to column i and then up or down to row j. */
static void walk(const layout *grid, size_t at[2], size_t i, size_t j) {
  const size_t goal[] = {i, j};
  for (int axis = 0; axis < 2; axis++)
    while (at[axis] != goal[axis]) {
      at[axis] = at[axis] < goal[axis] ? at[axis] + 1 : at[axis] - 1;
      grid->mesh->boundary[++grid->mesh->edges] = *number_at(grid, at[0], at[1]);
    }
}

static void trace_boundary(const layout *grid) {
  fq_fin_mesh *mesh = grid->mesh;
  size_t at[] = {grid->right, 0};
  mesh->boundary[0] = *number_at(grid, at[0], at[1]);
  for (size_t floor = 0; floor < mesh->rows; floor += grid->storey) {
    walk(grid, at, grid->right, floor + grid->gap);
    walk(grid, at, mesh->columns, floor + grid->storey);
  }
  for (size_t top = mesh->rows; top > 0; top -= grid->storey) {
    walk(grid, at, 0, top - grid->storey + grid->gap);
    walk(grid, at, grid->left, top - grid->storey);
  }
  mesh->cooled_edges = mesh->edges;
  walk(grid, at, grid->right, 0);
}

fdnnuq_status fq_fin_mesh_init(fq_fin_mesh *mesh, fq_arena *arena, size_t refinement) {
  FQ_SCRATCH(scratch);
  layout grid = {mesh, refinement * FIN_LENGTH, refinement * (FIN_LENGTH + POST_WIDTH),
                 refinement * GAP, refinement * (GAP + FIN_HEIGHT)};
  size_t columns = grid.left + grid.right, rows = STOREYS * grid.storey;
  size_t most = (columns + 1) * (rows + 1);
  grid.numbers = FQ_NEW(&scratch, uint32_t, most);
  *mesh = (fq_fin_mesh){.columns = columns,
                        .rows = rows,
                        .x = fq_vector(arena, columns + 1),
                        .y = fq_vector(arena, rows + 1),
                        .points = fq_matrix(arena, most, 2),
                        .corners = FQ_NEW(arena, uint32_t, 4 * most),
                        .grid_cells = FQ_NEW(arena, uint32_t, most),
                        .boundary = FQ_NEW(arena, uint32_t, 2 * (STOREYS * columns + rows))};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(arena));
  draw_lines(&grid);
  add_nodes(&grid);
  add_cells(&grid);
  trace_boundary(&grid);
  return FDNNUQ_OK;
}
