/* References by the midpoint rule. The grid is even in the prior's normal coordinates, which takes
 * care of bounds and heavy tails, and it closes in on the posterior. */
#include "parts.h"

enum { MOST_AXES = 3, DEPTH = 26 };

/* Cells on a side, by the number of parameters: to locate, and to integrate. */
static const size_t locating_side[] = {0, 1000, 160, 40};
static const size_t final_side[] = {0, 4000, 540, 100};

typedef struct {
  const zoo_integrand *integrand;
  size_t dim, side, cells;
  double from[MOST_AXES], to[MOST_AXES];
  double *nodes, *widths; /* [side][dim] */
  double *values;         /* [cells]: the log posterior */
  double peak;
} grid;

/* The point that lies `place` cells along every axis. */
static void point_at(const grid *self, double place, double *x) {
  for (size_t axis = 0; axis < self->dim; axis++) {
    double u = self->from[axis] + (self->to[axis] - self->from[axis]) * place / (double)self->side;
    double focus = self->integrand->focus[axis];
    x[axis] = focus > 0 ? focus * sinh(u) : u;
  }
  if (fdnnuq_prior_from_normal(self->integrand->prior, 1, x, x) != FDNNUQ_OK)
    abort();
}

/* The cell's index along each axis, and its centre. Returns its volume. */
static double describe_cell(const grid *self, size_t cell, size_t *index, double *x) {
  double volume = 1;
  for (size_t axis = self->dim; axis-- > 0; cell /= self->side) {
    index[axis] = cell % self->side;
    x[axis] = self->nodes[index[axis] * self->dim + axis];
    volume *= self->widths[index[axis] * self->dim + axis];
  }
  return volume;
}

static void grid_free(grid *self) {
  free(self->nodes);
  free(self->widths);
  free(self->values);
}

static void fill(grid *self, size_t side) {
  grid_free(self);
  size_t dim = self->dim;
  self->side = side;
  self->cells = (size_t)pow((double)side, (double)dim);
  self->nodes = zoo_doubles(side * dim);
  self->widths = zoo_doubles(side * dim);
  self->values = zoo_doubles(self->cells);
  double x[MOST_AXES];
  for (size_t i = 0; i < side; i++) {
    point_at(self, (double)i + 0.5 + 1e-2, self->widths + i * dim);
    point_at(self, (double)i + 0.5 - 1e-2, x);
    point_at(self, (double)i + 0.5, self->nodes + i * dim);
    for (size_t axis = 0; axis < dim; axis++)
      self->widths[i * dim + axis] = (self->widths[i * dim + axis] - x[axis]) / 2e-2;
  }
  self->peak = -INFINITY;
  for (size_t cell = 0; cell < self->cells; cell++) {
    size_t index[MOST_AXES];
    double volume = describe_cell(self, cell, index, x);
    self->values[cell] = self->integrand->log_posterior(self->integrand->context, x);
    self->peak = fmax(self->peak, self->values[cell] + log(volume));
  }
}

static double relative_mass(const grid *self, size_t cell, size_t *index, double *x) {
  return describe_cell(self, cell, index, x) * exp(self->values[cell] - self->peak);
}

/* Shrinks the box to the cells that matter, and three more. Returns the share of it that is left.
 */
static double shrink(grid *self) {
  double first[MOST_AXES] = {INFINITY, INFINITY, INFINITY};
  double last[MOST_AXES] = {0};
  for (size_t cell = 0; cell < self->cells; cell++) {
    size_t index[MOST_AXES];
    double x[MOST_AXES];
    double log_mass = log(describe_cell(self, cell, index, x)) + self->values[cell] - self->peak;
    for (size_t axis = 0; log_mass > -DEPTH - self->integrand->depth && axis < self->dim; axis++) {
      first[axis] = fmin(first[axis], (double)index[axis] - 3);
      last[axis] = fmax(last[axis], (double)index[axis] + 4);
    }
  }
  double share = 1;
  for (size_t axis = 0; axis < self->dim; axis++) {
    double length = self->to[axis] - self->from[axis];
    double step = length / (double)self->side;
    self->to[axis] = fmin(self->to[axis], self->from[axis] + step * last[axis]);
    self->from[axis] += step * fmax(first[axis], 0);
    share *= (self->to[axis] - self->from[axis]) / length;
  }
  return share;
}

static grid locate(const zoo_integrand *integrand) {
  grid self = {integrand};
  if (fdnnuq_prior_sizes(integrand->prior, &self.dim, NULL, NULL) != FDNNUQ_OK || self.dim == 0 ||
      self.dim > MOST_AXES)
    abort();
  for (size_t axis = 0; axis < self.dim; axis++) {
    self.to[axis] = integrand->focus[axis] > 0 ? asinh(6.8 / integrand->focus[axis]) : 6.8;
    self.from[axis] = -self.to[axis];
  }
  do {
    fill(&self, locating_side[self.dim]);
    /* A small support can fall between the nodes. */
    while (self.peak == -INFINITY && self.cells < 4000000)
      fill(&self, 3 * self.side);
  } while (shrink(&self) < 0.5);
  return self;
}

void zoo_locate(const zoo_integrand *integrand, double *lower, double *upper) {
  grid self = locate(integrand);
  point_at(&self, 0, lower);
  point_at(&self, (double)self.side, upper);
  grid_free(&self);
}

/* Within a cell the density has the slope that its neighbours suggest. */
static double cell_quantile(size_t n, const double *mass, double p) {
  size_t i = 0;
  while (i + 1 < n && p > mass[i])
    p -= mass[i++];
  double share = p / mass[i];
  double tilt = i > 0 && i + 1 < n ? (mass[i + 1] - mass[i - 1]) / (2 * mass[i]) : 0;
  return (double)i + share + fmax(-1, fmin(tilt, 1)) * share * (1 - share) / 2;
}

static void summarise_axis(const grid *self, size_t axis, const double *mass, zoo_figure *out) {
  double mean = 0;
  double variance = 0;
  for (size_t i = 0; i < self->side; i++)
    mean += mass[i] * self->nodes[i * self->dim + axis];
  for (size_t i = 0; i < self->side; i++)
    variance += mass[i] * pow(self->nodes[i * self->dim + axis] - mean, 2);
  out[ZOO_MEAN].value = mean;
  out[ZOO_SD].value = sqrt(variance);
  for (int upper = 0; upper < 2; upper++) {
    double x[MOST_AXES];
    point_at(self, cell_quantile(self->side, mass, upper ? 0.95 : 0.05), x);
    out[ZOO_Q05 + upper].value = x[axis];
  }
}

static void summarise(const grid *self, zoo_reference *out) {
  ZOO_FREED double *marginals = zoo_doubles(self->dim * self->side);
  double modes[ZOO_MOST_MODES] = {0};
  double total = 0;
  for (size_t cell = 0; cell < self->cells; cell++) {
    size_t index[MOST_AXES];
    double x[MOST_AXES];
    double mass = relative_mass(self, cell, index, x);
    total += mass;
    modes[out->n_modes ? out->mode_of(x) : 0] += mass;
    for (size_t axis = 0; axis < self->dim; axis++)
      marginals[axis * self->side + index[axis]] += mass;
  }
  for (size_t i = 0; i < self->dim * self->side; i++)
    marginals[i] /= total;
  for (size_t axis = 0; axis < self->dim; axis++)
    summarise_axis(self, axis, marginals + axis * self->side, out->measures[axis]);
  for (size_t m = 0; m < out->n_modes; m++)
    out->weights[m].value = modes[m] / total;
  out->log_evidence.value = self->peak + log(total);
}

static void widen(zoo_figure *figure, zoo_figure other) {
  figure->error = fmax(figure->error, fabs(figure->value - other.value));
}

static void keep_grid(const grid *self, zoo_reference *reference) {
  reference->side = self->side;
  for (size_t axis = 0; axis < 2; axis++) {
    reference->nodes[axis] = zoo_doubles(self->side);
    reference->widths[axis] = zoo_doubles(self->side);
    for (size_t i = 0; i < self->side; i++) {
      reference->nodes[axis][i] = self->nodes[2 * i + axis];
      reference->widths[axis][i] = self->widths[2 * i + axis];
    }
  }
  reference->log_density = zoo_doubles(self->cells);
  for (size_t cell = 0; cell < self->cells; cell++)
    reference->log_density[cell] = self->values[cell] - reference->log_evidence.value;
}

/* The errors are the larger change on two coarser grids. */
void zoo_integrate(const zoo_integrand *integrand, zoo_reference *reference) {
  grid self = locate(integrand);
  fill(&self, final_side[self.dim]);
  summarise(&self, reference);
  if (self.dim == 2)
    keep_grid(&self, reference);
  for (size_t percent = 47; percent <= 57; percent += 10) {
    zoo_reference coarse = *reference;
    fill(&self, final_side[self.dim] * percent / 100);
    summarise(&self, &coarse);
    widen(&reference->log_evidence, coarse.log_evidence);
    for (size_t m = 0; m < reference->n_modes; m++)
      widen(&reference->weights[m], coarse.weights[m]);
    for (size_t axis = 0; axis < self.dim; axis++)
      for (size_t m = 0; m < ZOO_MEASURES; m++)
        widen(&reference->measures[axis][m], coarse.measures[axis][m]);
  }
  grid_free(&self);
}
