/* Each step minimises g.s + s'(H + damping D)s / 2 over the box by an active-set method, where D
 * remembers the diagonal of H. The damping follows the ratio of true to predicted gain. */
#include "numerics/optimise/bounded.h"

#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  const fq_bounded *plan;
  double *gradient, *curvature, *diagonal;
  double *least, *most; /* the box, as steps */
  double *step, *slope, *trial, *system, *move;
  size_t *free;
  bool *held;
  double damping;
} descent;

static void find_slope(descent *self, double damping) {
  size_t dim = self->plan->dim;
  for (size_t i = 0; i < dim; i++)
    self->slope[i] = self->gradient[i] + fq_dot(dim, self->curvature + i * dim, self->step) +
                     damping * self->diagonal[i] * self->step[i];
}

/* Moves the free variables toward their minimum until a bound is met, and then holds that one.
 * Returns whether one was. */
static bool move_free(descent *self, double damping) {
  size_t dim = self->plan->dim;
  size_t count = 0;
  for (size_t i = 0; i < dim; i++)
    if (!self->held[i])
      self->free[count++] = i;
  for (size_t a = 0; a < count; a++) {
    for (size_t b = 0; b < count; b++)
      self->system[a * count + b] = self->curvature[self->free[a] * dim + self->free[b]];
    self->system[a * count + a] += damping * self->diagonal[self->free[a]];
    self->move[a] = -self->slope[self->free[a]];
  }
  if (!count || fq_cholesky(count, self->system) != FDNNUQ_OK)
    return false;
  fq_cholesky_solve(count, self->system, 1, self->move);
  double share = 1;
  size_t blocked = count;
  for (size_t a = 0; a < count; a++) {
    size_t i = self->free[a];
    double room = (self->move[a] < 0 ? self->least[i] : self->most[i]) - self->step[i];
    if (fabs(room) < share * fabs(self->move[a])) {
      share = fabs(room / self->move[a]);
      blocked = a;
    }
  }
  for (size_t a = 0; a < count; a++)
    self->step[self->free[a]] += share * self->move[a];
  if (blocked < count) {
    size_t i = self->free[blocked];
    self->step[i] = self->move[blocked] < 0 ? self->least[i] : self->most[i];
    self->held[i] = true;
  }
  return blocked < count;
}

/* Holds just the variables that press on a bound. Returns whether that freed any. */
static bool choose_held(descent *self) {
  bool freed = false;
  for (size_t i = 0; i < self->plan->dim; i++) {
    bool held = !(self->diagonal[i] > 0) ||
                (self->step[i] <= self->least[i] && self->slope[i] >= 0) ||
                (self->step[i] >= self->most[i] && self->slope[i] <= 0);
    freed |= self->held[i] && !held;
    self->held[i] = held;
  }
  return freed;
}

/* Returns the predicted gain. */
static double find_step(descent *self, double damping) {
  size_t dim = self->plan->dim;
  fq_fill(dim, 0, self->step);
  fq_copy(dim, self->gradient, self->slope);
  for (int round = 0; round < 4 && (choose_held(self) || !round); round++)
    for (bool blocked = true; blocked; find_slope(self, damping))
      blocked = move_free(self, damping);
  find_slope(self, 0);
  return -(fq_dot(dim, self->gradient, self->step) + fq_dot(dim, self->slope, self->step)) / 2;
}

static bool step_is_under(const descent *self, const double *u, double share) {
  for (size_t i = 0; i < self->plan->dim; i++) {
    double size = fmax(fmin(fabs(u[i]), self->plan->spread[i]), 1e-3 * fabs(u[i]));
    if (fabs(self->step[i]) > share * (size + 1e-4 * self->plan->spread[i]))
      return false;
  }
  return true;
}

static fdnnuq_status expand(descent *self, const double *u) {
  const fq_bounded *plan = self->plan;
  FQ_TRY(plan->expand(plan->context, u, self->gradient, self->curvature));
  for (size_t i = 0; i < plan->dim; i++) {
    double reach = fmin(2 * plan->spread[i] + 4 * fabs(u[i] - plan->centre[i]), plan->longest[i]);
    self->least[i] = fmax(plan->lower[i] - u[i], -reach);
    self->most[i] = fmin(plan->upper[i] - u[i], reach);
    self->diagonal[i] = fmax(self->diagonal[i] / 4, self->curvature[i * plan->dim + i]);
  }
  return FDNNUQ_OK;
}

static void place_trial(descent *self, const double *u) {
  const fq_bounded *plan = self->plan;
  for (size_t i = 0; i < plan->dim; i++)
    self->trial[i] = self->step[i] <= plan->lower[i] - u[i]   ? plan->lower[i]
                     : self->step[i] >= plan->upper[i] - u[i] ? plan->upper[i]
                                                              : u[i] + self->step[i];
}

/* Raises the damping until a step gains. Sets *end unless there is more to be gained. */
static fdnnuq_status iterate(descent *self, double *u, double *value, fq_bounded_end *end) {
  const fq_bounded *plan = self->plan;
  double unit = plan->unit > 0 ? plan->unit : *value;
  double enough = plan->tolerance * unit;
  if (find_step(self, self->damping) <= enough)
    self->damping = fmax(1e-4 * self->damping, 1e-13);
  for (int failures = 1;; failures++) {
    double predicted = find_step(self, self->damping);
    if (!(predicted > enough) || step_is_under(self, u, 1e-11))
      break;
    place_trial(self, u);
    double reached;
    FQ_TRY(plan->value(plan->context, self->trial, &reached));
    double ratio = (*value - reached) / predicted;
    if (ratio > 1e-4) {
      self->damping = fmax(self->damping * fmax(0.1, 1 - pow(2 * ratio - 1, 3)), 1e-13);
      fq_copy(plan->dim, self->trial, u);
      *value = reached;
      return FDNNUQ_OK;
    }
    self->damping = ldexp(self->damping, failures);
  }
  double missable = fmax(fmax(1e-4 * unit, enough), plan->negligible);
  bool settled = find_step(self, 1e-2) <= missable || step_is_under(self, u, 1e-5);
  *end = settled ? FQ_BOUNDED_CONVERGED : FQ_BOUNDED_STALLED;
  return FDNNUQ_OK;
}

fdnnuq_status fq_bounded_minimise(const fq_bounded *plan, double *u, double *value,
                                  fq_bounded_end *end) {
  size_t dim = plan->dim;
  FQ_SCRATCH(scratch);
  descent self = {.plan = plan,
                  .curvature = fq_matrix(&scratch, dim, dim),
                  .system = fq_matrix(&scratch, dim, dim),
                  .free = FQ_NEW(&scratch, size_t, dim),
                  .held = FQ_NEW(&scratch, bool, dim),
                  .damping = 1e-3};
  double **vectors[] = {&self.gradient, &self.diagonal, &self.least, &self.most,
                        &self.step,     &self.slope,    &self.trial, &self.move};
  for (size_t i = 0; i < FQ_COUNT(vectors); i++)
    *vectors[i] = fq_vector(&scratch, dim);
  *end = FQ_BOUNDED_UNFINISHED;
  FQ_TRY(fq_arena_status(&scratch));
  double first;
  FQ_TRY(plan->value(plan->context, u, &first));
  *value = first;
  if (isinf(first))
    *end = FQ_BOUNDED_UNDEFINED;
  for (size_t i = 0; i < plan->max_iterations && *end == FQ_BOUNDED_UNFINISHED; i++) {
    FQ_TRY(expand(&self, u));
    FQ_TRY(iterate(&self, u, value, end));
  }
  return FDNNUQ_OK;
}
