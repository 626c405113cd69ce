/* The integral form of x' = f(x): over each interval, the change in x is the integral of f. Noise
 * enters these equations as its own differences, and through f. With f taken to turn noise into a
 * rate over a `memory` of steps, their covariance is tridiagonal, and the rows are whitened by it.
 */
#include "analysis/discovery/series.h"

#include "mcmc/diagnostics.h"
#include "numerics/linalg.h"
#include <math.h>

enum { NEIGHBOURS = 4, FEWEST_ROWS = 20 };

bool fq_is_gap(size_t count, const double *times, size_t i) {
  size_t first = i - fq_min(i, NEIGHBOURS);
  size_t last = fq_min(i + 1 + NEIGHBOURS, count - 1);
  double step = times[i + 1] - times[i];
  return step * (last - first - 1) > 8 * (times[last] - times[first] - step);
}

/* Adds two nodes to the ends of interval i. A node much nearer than the interval is long would
 * magnify the noise, so it is passed over while there are others. */
static void choose_nodes(size_t count, const double *times, size_t i, size_t nodes[4]) {
  double reach = 0.4 * (times[i + 1] - times[i]);
  size_t low = i;
  size_t high = i + 1;
  nodes[0] = low;
  nodes[1] = high;
  for (size_t k = 2; k < 4; k++) {
    size_t spare = k == 2;
    bool left = low > 0 && (k == 2 || high == count - 1);
    size_t edge = left ? low : high;
    size_t limit = left ? fq_min(low, NEIGHBOURS) : fq_min(count - 1 - high, NEIGHBOURS);
    size_t far = 1;
    while (far + spare < limit && fabs(times[left ? edge - far : edge + far] - times[edge]) < reach)
      far++;
    nodes[k] = left ? (low -= far) : (high += far);
  }
}

/* The integral of the cubic through the nodes, by Gauss's two-point rule. */
static void integrate(size_t count, const double *times, size_t i, size_t columns,
                      const double *values, double *integral) {
  size_t nodes[4];
  double at[4];
  double early[4];
  double late[4];
  double step = times[i + 1] - times[i];
  choose_nodes(count, times, i, nodes);
  for (size_t k = 0; k < 4; k++)
    at[k] = (times[nodes[k]] - times[i]) / step;
  fq_cubic_weights(at, 0.5 - sqrt(1.0 / 12), early);
  fq_cubic_weights(at, 0.5 + sqrt(1.0 / 12), late);
  for (size_t k = 0; k < 4; k++)
    fq_axpy(columns, (early[k] + late[k]) / 2 * step, values + nodes[k] * columns, integral);
}

static fdnnuq_status make_room(fq_integral_form *self, size_t rows) {
  if (self->rows + rows > self->room) {
    self->room = 2 * self->rows + rows;
    self->design =
        fq_arena_resize(self->arena, self->design, self->room, self->terms, sizeof(double));
    self->y = fq_arena_resize(self->arena, self->y, self->room, self->states, sizeof(double));
  }
  return fq_arena_status(self->arena);
}

/* Row i is the equation of interval i plus what the row before tells of its noise: one step of
 * L^-1, where L L' has 2 + (h / memory)^2 on its diagonal and -1 beside it. */
fdnnuq_status fq_integral_append(fq_integral_form *self, size_t count, const double *times,
                                 const double *states, const double *values) {
  size_t n_values = self->places * self->terms;
  size_t n_states = self->places * self->states;
  FQ_TRY(make_room(self, (count - 1) * self->places));
  double carried = 0;
  for (size_t i = 0; i + 1 < count; i++) {
    if (fq_is_gap(count, times, i)) {
      carried = 0;
      continue;
    }
    double *row = self->design + self->rows * self->terms;
    double *change = self->y + self->rows * self->states;
    double drift = (times[i + 1] - times[i]) / (self->step * self->memory);
    double scale = 1 / sqrt(2 + drift * drift - carried * carried);
    integrate(count, times, i, n_values, values, row);
    fq_subtract(n_states, states + (i + 1) * n_states, states + i * n_states, change);
    if (carried > 0) {
      fq_axpy(n_values, carried, row - n_values, row);
      fq_axpy(n_states, carried, change - n_states, change);
    }
    fq_scale(n_values, scale, row);
    fq_scale(n_states, scale, change);
    carried = scale;
    self->rows += self->places;
  }
  return FDNNUQ_OK;
}

/* The factor by which correlation in time inflates the variance of the residuals' mean, in the
 * equation where it is largest. The places are like chains. */
static fdnnuq_status worst_persistence(const fq_integral_form *self,
                                       const fdnnuq_equations *equations, double *worst) {
  FQ_SCRATCH(scratch);
  double *residuals = fq_vector(&scratch, self->rows);
  FQ_TRY(fq_arena_status(&scratch));
  fq_draws draws = {residuals, self->places, self->rows / self->places, 1, 1, self->places};
  *worst = 1;
  for (size_t e = 0; e < self->states && draws.length >= 4; e++) {
    const fq_fit *fit = &equations->fits[e];
    fq_gemv('N', self->rows, self->terms, 1, self->design, fit->weights, 0, residuals);
    for (size_t i = 0; i < self->rows; i++)
      residuals[i] = fit->used[i] ? residuals[i] - self->y[i * self->states + e] : 0;
    double ess = 0;
    FQ_TRY(fq_mean_ess(&draws, &ess));
    *worst = ess > 0 ? fmax(*worst, self->rows / ess) : *worst;
  }
  return FDNNUQ_OK;
}

/* Errors that are not noise, such as a coarse grid's, persist from row to row. A first fit measures
 * that, so that the second does not take them for evidence of more terms. */
fdnnuq_status fq_integral_fit(fdnnuq_equations **out, const fq_integral_form *self,
                              fdnnuq_terms *terms, const fq_series_facts *facts,
                              const fq_sparse_settings *settings, fq_progress *progress) {
  FQ_REQUIRE(self->rows >= 3, "apart from its gaps, the record has under 3 time steps");
  fq_regression data = {self->rows, self->terms, self->states,    self->design,
                        self->y,    NULL,        self->redundancy};
  fq_origin origin = {terms, &terms->library, facts};
  FQ_OWNED fdnnuq_equations *first = NULL;
  FQ_TRY(fq_equations_fit(&first, &data, &origin, settings, progress));
  double factor = 1;
  FQ_TRY(worst_persistence(self, first, &factor));
  data.redundancy *= fmax(fmin(factor, self->rows / self->redundancy / FEWEST_ROWS), 1);
  FQ_TRY(fq_equations_fit(out, &data, &origin, settings, progress));
  return fq_equations_verdict(*out);
}
