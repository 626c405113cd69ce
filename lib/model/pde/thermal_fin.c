/* -div(exp(xi) grad u) = 0, with unit flux into the root and exp(xi) du/dn + BIOT u = 0 elsewhere.
 * The log-conductivity xi is a cosine series, taken at each cell's centre. */
#include "base/options.h"
#include "model/model.h"
#include "model/pde/fin_mesh.h"
#include "model/pde/sparse.h"
#include "numerics/linalg.h"
#include <fdnnuq/pde.h>
#include <math.h>

static const double BIOT = 0.1;
enum { SENSORS = 262 };

typedef struct {
  size_t refinement, modes;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, refinement, FQ_INTEGER, "2", "[1, 64]",
              "Cells along each side of a cell of the coarsest mesh."),
    FQ_OPTION(settings, modes, FQ_INTEGER, "100", "[1, 16777216]",
              "Terms of the log-conductivity's cosine series, which are the inputs."),
};
FQ_OPTION_TABLE(fq_thermal_fin_options, "fdnnuq_thermal_fin_create", rows);

/* The pairs of a cell's corners: two along x, two along y and two across. */
enum { PAIRS = 6 };
static const int pair_corners[PAIRS][2] = {{0, 1}, {3, 2}, {0, 3}, {1, 2}, {0, 2}, {1, 3}};

/* At unit conductivity, u'Ku is the sum over pairs of coupling * (difference of u)^2. */
typedef struct {
  double couplings[PAIRS / 2];
  uint32_t pair_places[PAIRS], corner_places[4];
} element;

typedef struct {
  fdnnuq_model model;
  size_t refinement;
  fq_fin_mesh mesh;
  fq_sparse_pattern pattern;
  element *elements;
  double *lengths;       /* of the boundary's edges */
  uint32_t *edge_places; /* of the entries that couple their ends */
  double *sensors;       /* [SENSORS][2] */
  size_t side;           /* the series has terms (i1, i2) below this */
  uint32_t *terms;       /* for each input, side * i1 + i2 */
  double *x_waves;       /* [side][columns] */
  double *y_waves;       /* [side][rows] */
  double *prior_sd, *truth;
} fin_model;

/* The stages between the inputs and the cells, which the adjoint passes through backwards. */
typedef struct {
  double *square;  /* [i1][i2] */
  double *partial; /* [i1][row] */
  double *grid;    /* [row][column] */
} series;

typedef struct {
  series field;
  double *stiffness; /* factorised */
  double *x, *conductivity, *temperature, *multiplier;
  bool solved; /* all of it is for `x` */
} workspace;

static series series_create(const fin_model *self, fq_arena *arena) {
  return (series){fq_matrix(arena, self->side, self->side),
                  fq_matrix(arena, self->side, self->mesh.rows),
                  fq_matrix(arena, self->mesh.rows, self->mesh.columns)};
}

static void find_conductivity(const fin_model *self, const series *field, const double *x,
                              double *conductivity) {
  const fq_fin_mesh *mesh = &self->mesh;
  size_t side = self->side;
  if (self->model.n_in < side * side) {
    fq_fill(side * side, 0, field->square);
    for (size_t k = 0; k < self->model.n_in; k++)
      field->square[self->terms[k]] = x[k];
    x = field->square;
  }
  fq_gemm("NN", side, mesh->rows, side, 1, x, self->y_waves, 0, field->partial);
  fq_gemm("TN", mesh->rows, mesh->columns, side, 1, field->partial, self->x_waves, 0, field->grid);
  for (size_t cell = 0; cell < mesh->cells; cell++)
    conductivity[cell] = exp(field->grid[mesh->grid_cells[cell]]);
}

/* From derivatives by xi, in the field's grid, to those by the inputs. */
static void pull_back(const fin_model *self, const series *field, double *gradient) {
  const fq_fin_mesh *mesh = &self->mesh;
  size_t side = self->side;
  fq_gemm("NT", side, mesh->rows, mesh->columns, 1, self->x_waves, field->grid, 0, field->partial);
  fq_gemm("NT", side, side, mesh->rows, 1, field->partial, self->y_waves, 0, field->square);
  for (size_t k = 0; k < self->model.n_in; k++)
    gradient[k] = field->square[self->terms[k]];
}

static void assemble(const fin_model *self, const double *conductivity, double *restrict values) {
  const fq_fin_mesh *mesh = &self->mesh;
  fq_fill(self->pattern.entries, 0, values);
  for (size_t cell = 0; cell < mesh->cells; cell++) {
    const element *part = &self->elements[cell];
    double diagonal = part->couplings[0] + part->couplings[1] + part->couplings[2];
    for (int pair = 0; pair < PAIRS; pair++)
      values[part->pair_places[pair]] -= conductivity[cell] * part->couplings[pair / 2];
    for (int corner = 0; corner < 4; corner++)
      values[part->corner_places[corner]] += conductivity[cell] * diagonal;
  }
  for (size_t edge = 0; edge < mesh->cooled_edges; edge++) {
    double mass = BIOT * self->lengths[edge] / 6;
    values[self->pattern.column_start[mesh->boundary[edge]]] += 2 * mass;
    values[self->pattern.column_start[mesh->boundary[edge + 1]]] += 2 * mass;
    values[self->edge_places[edge]] += mass;
  }
}

static double heat_lost(const fin_model *self, const double *temperature) {
  const uint32_t *nodes = self->mesh.boundary;
  double sum = 0;
  for (size_t edge = 0; edge < self->mesh.cooled_edges; edge++)
    sum += self->lengths[edge] * (temperature[nodes[edge]] + temperature[nodes[edge + 1]]);
  return BIOT * sum / 2;
}

static fdnnuq_status solve(const fin_model *self, workspace *work, const double *x) {
  const fq_fin_mesh *mesh = &self->mesh;
  fq_copy(self->model.n_in, x, work->x);
  find_conductivity(self, &work->field, work->x, work->conductivity);
  assemble(self, work->conductivity, work->stiffness);
  work->solved = fq_sparse_factor(&self->pattern, work->stiffness);
  if (work->solved) {
    fq_fill(mesh->nodes, 0, work->temperature);
    for (size_t edge = mesh->cooled_edges; edge < mesh->edges; edge++)
      for (size_t end = 0; end < 2; end++)
        work->temperature[mesh->boundary[edge + end]] += self->lengths[edge] / 2;
    fq_sparse_solve(&self->pattern, work->stiffness, work->temperature);
    /* The discrete solution loses exactly the heat that it gains, unless rounding has spoilt it. */
    work->solved = fabs(heat_lost(self, work->temperature) - 1) < 1e-5;
  }
  if (!work->solved)
    return FQ_FAIL(FDNNUQ_NO_SOLUTION,
                   "the fin's conductivity is too extreme for double precision");
  return FDNNUQ_OK;
}

static size_t sensor_node(const fin_model *self, size_t sensor) {
  return self->mesh.boundary[sensor * self->refinement];
}

static fdnnuq_status forward(fdnnuq_model *model, void *context, const double *x, double *y) {
  const fin_model *self = (fin_model *)model;
  workspace *work = context;
  FQ_TRY(solve(self, work, x));
  for (size_t sensor = 0; sensor < SENSORS; sensor++)
    y[sensor] = work->temperature[sensor_node(self, sensor)];
  return FDNNUQ_OK;
}

/* With K m = v at the sensors, the derivative by a cell's xi is -m'(that cell's part of K)u. */
static fdnnuq_status adjoint(fdnnuq_model *model, void *context, const double *x, const double *v,
                             double *jt_v) {
  const fin_model *self = (fin_model *)model;
  const fq_fin_mesh *mesh = &self->mesh;
  workspace *work = context;
  if (!work->solved || memcmp(x, work->x, model->n_in * sizeof *x) != 0)
    FQ_TRY(solve(self, work, x));
  const double *u = work->temperature;
  double *m = work->multiplier;
  fq_fill(mesh->nodes, 0, m);
  for (size_t sensor = 0; sensor < SENSORS; sensor++)
    m[sensor_node(self, sensor)] = v[sensor];
  fq_sparse_solve(&self->pattern, work->stiffness, m);
  fq_fill(mesh->rows * mesh->columns, 0, work->field.grid);
  for (size_t cell = 0; cell < mesh->cells; cell++) {
    const uint32_t *corners = mesh->corners + 4 * cell;
    double energy = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
      size_t a = corners[pair_corners[pair][0]], b = corners[pair_corners[pair][1]];
      energy += self->elements[cell].couplings[pair / 2] * (u[a] - u[b]) * (m[a] - m[b]);
    }
    work->field.grid[mesh->grid_cells[cell]] = -work->conductivity[cell] * energy;
  }
  pull_back(self, &work->field, jt_v);
  return FDNNUQ_OK;
}

static fdnnuq_status work_init(const fin_model *self, fq_arena *arena, workspace *work) {
  *work = (workspace){.field = series_create(self, arena),
                      .stiffness = fq_vector(arena, self->pattern.entries),
                      .x = fq_vector(arena, self->model.n_in),
                      .conductivity = fq_vector(arena, self->mesh.cells),
                      .temperature = fq_vector(arena, self->mesh.nodes),
                      .multiplier = fq_vector(arena, self->mesh.nodes)};
  return fq_arena_status(arena);
}

static fdnnuq_status work_create(fdnnuq_model *model, fq_arena *arena, void **work) {
  *work = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  return work_init((fin_model *)model, arena, *work);
}

static const fq_model_kind kind = {
    .name = "thermal fin", .forward = forward, .adjoint = adjoint, .work_create = work_create};

static double distance(const fq_fin_mesh *mesh, size_t a, size_t b) {
  return hypot(mesh->points[2 * a] - mesh->points[2 * b],
               mesh->points[2 * a + 1] - mesh->points[2 * b + 1]);
}

static element make_element(const fin_model *self, const uint32_t *corners) {
  double aspect =
      distance(&self->mesh, corners[0], corners[3]) / distance(&self->mesh, corners[0], corners[1]);
  element part = {
      {aspect / 3 - 1 / aspect / 6, 1 / aspect / 3 - aspect / 6, (aspect + 1 / aspect) / 6}};
  for (int pair = 0; pair < PAIRS; pair++)
    part.pair_places[pair] = (uint32_t)fq_sparse_place(
        &self->pattern, corners[pair_corners[pair][0]], corners[pair_corners[pair][1]]);
  for (int corner = 0; corner < 4; corner++)
    part.corner_places[corner] = (uint32_t)self->pattern.column_start[corners[corner]];
  return part;
}

static fdnnuq_status discretise(fin_model *self, fq_arena *arena) {
  const fq_fin_mesh *mesh = &self->mesh;
  FQ_TRY(fq_fin_mesh_init(&self->mesh, arena, self->refinement));
  FQ_TRY(fq_sparse_analyse(&self->pattern, arena, mesh->nodes, mesh->cells, 4, mesh->corners));
  self->elements = FQ_NEW(arena, element, mesh->cells);
  self->lengths = fq_vector(arena, mesh->edges);
  self->edge_places = FQ_NEW(arena, uint32_t, mesh->edges);
  self->sensors = fq_matrix(arena, SENSORS, 2);
  FQ_TRY(fq_arena_status(arena));
  for (size_t cell = 0; cell < mesh->cells; cell++)
    self->elements[cell] = make_element(self, mesh->corners + 4 * cell);
  for (size_t edge = 0; edge < mesh->edges; edge++) {
    const uint32_t *ends = mesh->boundary + edge;
    self->lengths[edge] = distance(mesh, ends[0], ends[1]);
    self->edge_places[edge] = (uint32_t)fq_sparse_place(&self->pattern, ends[0], ends[1]);
  }
  for (size_t sensor = 0; sensor < SENSORS; sensor++)
    fq_copy(2, mesh->points + 2 * sensor_node(self, sensor), self->sensors + 2 * sensor);
  return FDNNUQ_OK;
}

static void fill_waves(size_t side, size_t cells, const double *lines, double height,
                       double *waves) {
  for (size_t i = 0; i < side; i++)
    for (size_t cell = 0; cell < cells; cell++)
      waves[i * cells + cell] =
          height * cos(M_PI * ((double)i + 0.5) * (lines[cell] + lines[cell + 1]) / 2);
}

/* (i1 + shift)^2 + (i2 + shift)^2 */
static double squared_frequency(size_t side, size_t term, double shift) {
  size_t i1 = term / side, i2 = term % side;
  return ((double)i1 + shift) * ((double)i1 + shift) + ((double)i2 + shift) * ((double)i2 + shift);
}

/* Drops the terms of highest frequency until as many are left as there are inputs. */
static void choose_terms(fin_model *self, size_t *row_lengths) {
  size_t side = self->side, count = 0;
  for (size_t i1 = 0; i1 < side; i1++)
    row_lengths[i1] = side;
  for (size_t left = side * side; left > self->model.n_in; left--) {
    size_t highest = 0;
    for (size_t i1 = 0; i1 < side && row_lengths[i1]; i1++) {
      size_t term = side * i1 + row_lengths[i1] - 1;
      if (squared_frequency(side, term, 0.5) >= squared_frequency(side, highest, 0.5))
        highest = term;
    }
    row_lengths[highest / side]--;
  }
  for (size_t i1 = 0; i1 < side; i1++)
    for (size_t i2 = 0; i2 < row_lengths[i1]; i2++)
      self->terms[count++] = (uint32_t)(side * i1 + i2);
}

static fdnnuq_status expand(fin_model *self, fq_arena *arena) {
  const fq_fin_mesh *mesh = &self->mesh;
  size_t modes = self->model.n_in, side = self->side = (size_t)ceil(sqrt((double)modes));
  size_t *row_lengths = FQ_NEW(arena, size_t, side);
  self->terms = FQ_NEW(arena, uint32_t, modes);
  self->x_waves = fq_matrix(arena, side, mesh->columns);
  self->y_waves = fq_matrix(arena, side, mesh->rows);
  self->prior_sd = fq_vector(arena, modes);
  self->truth = fq_vector(arena, modes);
  FQ_TRY(fq_arena_status(arena));
  choose_terms(self, row_lengths);
  fill_waves(side, mesh->columns, mesh->x, 2 / sqrt(24), self->x_waves);
  fill_waves(side, mesh->rows, mesh->y, 1, self->y_waves);
  for (size_t k = 0; k < modes; k++) {
    self->prior_sd[k] = pow(M_PI * M_PI * squared_frequency(side, self->terms[k], 0.5), -0.6);
    self->truth[k] = self->prior_sd[k] * sin(squared_frequency(side, self->terms[k], -0.5));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_create(fdnnuq_model **out, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_thermal_fin_options, &chosen, &scratch));
  FQ_OWNED fin_model *self = NULL;
  FQ_TRY(fq_model_create(&self, &kind, sizeof *self, chosen.modes, SENSORS));
  self->refinement = chosen.refinement;
  FQ_TRY(discretise(self, &self->model.handle.arena));
  FQ_TRY(expand(self, &self->model.handle.arena));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status as_fin(const fdnnuq_model *model, const fin_model **self) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE(model->kind == &kind, "this is a %s model, not a thermal fin", model->kind->name);
  *self = (const fin_model *)model;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_mesh(const fdnnuq_model *model, size_t *nodes,
                                      const double **points, size_t *cells,
                                      const uint32_t **corners) {
  const fin_model *self;
  FQ_TRY(as_fin(model, &self));
  if (nodes)
    *nodes = self->mesh.nodes;
  if (points)
    *points = self->mesh.points;
  if (cells)
    *cells = self->mesh.cells;
  if (corners)
    *corners = self->mesh.corners;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_sensors(const fdnnuq_model *model, const double **positions) {
  const fin_model *self;
  FQ_TRY(as_fin(model, &self));
  FQ_REQUIRE_POINTER(positions);
  *positions = self->sensors;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_coefficients(const fdnnuq_model *model, const double **prior_sd,
                                              const double **truth) {
  const fin_model *self;
  FQ_TRY(as_fin(model, &self));
  if (prior_sd)
    *prior_sd = self->prior_sd;
  if (truth)
    *truth = self->truth;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_conductivity(const fdnnuq_model *model, const double *x,
                                              double *conductivity) {
  const fin_model *self;
  FQ_TRY(as_fin(model, &self));
  FQ_TRY(fq_require_finite("x", model->n_in, x));
  FQ_REQUIRE_POINTER(conductivity);
  FQ_SCRATCH(scratch);
  series field = series_create(self, &scratch);
  FQ_TRY(fq_arena_status(&scratch));
  find_conductivity(self, &field, x, conductivity);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_thermal_fin_temperature(const fdnnuq_model *model, const double *x,
                                             double *temperature) {
  const fin_model *self;
  FQ_TRY(as_fin(model, &self));
  FQ_TRY(fq_require_finite("x", model->n_in, x));
  FQ_REQUIRE_POINTER(temperature);
  FQ_SCRATCH(scratch);
  workspace work;
  FQ_TRY(work_init(self, &scratch, &work));
  FQ_TRY(solve(self, &work, x));
  fq_copy(self->mesh.nodes, work.temperature, temperature);
  return FDNNUQ_OK;
}
