/* Gear's method for small stiff systems, on which CVODES spends most of its time between calls.
 * The history is z_k = h^k u^(k) / k!. A step extrapolates it, and adds l_k e, where e makes z_1
 * agree with the rate; l holds the coefficients of (x + 1) ... (x + order), scaled to l_1 = 1. */
#include "model/ode/inverse.h"
#include "model/ode/stepper.h"
#include "numerics/linalg.h"
#include <float.h>
#include <math.h>

enum { MOST_ORDER = 5, JACOBIAN_LIFE = 20 };

/* Steps from one observation to the next differ by rounding, and can share a Newton matrix. */
#define SAME_GAIN 1e-6

static const double corrections[MOST_ORDER + 1][MOST_ORDER + 1] = {
    {0},
    {1, 1},
    {2.0 / 3, 1, 1.0 / 3},
    {6.0 / 11, 1, 6.0 / 11, 1.0 / 11},
    {24.0 / 50, 1, 35.0 / 50, 10.0 / 50, 1.0 / 50},
    {120.0 / 274, 1, 225.0 / 274, 85.0 / 274, 15.0 / 274, 1.0 / 274}};
static const double factorials[] = {1, 1, 2, 6, 24};

typedef struct fq_gear {
  size_t n, order;
  size_t wait; /* steps until the step and the order may change */
  size_t jacobian_age;
  double h, jacobian_h, inverted_for, contraction;
  double *history, *predicted; /* [MOST_ORDER + 1][n] */
  double *excess, *last_excess, *weights, *residual;
  double *jacobian; /* [n][n], by columns */
  fq_inverse inverse;
} fq_gear;

fq_gear *fq_gear_create(fq_arena *arena, size_t n) {
  fq_gear *self = FQ_NEW(arena, fq_gear, 1);
  if (self)
    *self = (fq_gear){.n = n,
                      .history = fq_matrix(arena, MOST_ORDER + 1, n),
                      .predicted = fq_matrix(arena, MOST_ORDER + 1, n),
                      .excess = fq_vector(arena, n),
                      .last_excess = fq_vector(arena, n),
                      .weights = fq_vector(arena, n),
                      .residual = fq_vector(arena, n),
                      .jacobian = fq_matrix(arena, n, n),
                      .inverse = fq_inverse_create(arena, n)};
  return self;
}

static double norm(const fq_gear *self, const double *v) {
  double sum = 0;
  for (size_t i = 0; i < self->n; i++)
    sum += v[i] * self->weights[i] * (v[i] * self->weights[i]);
  return sqrt(sum / self->n);
}

/* The same polynomial about the point `way` steps on. */
static void shift(const fq_gear *self, double way, double *restrict to) {
  size_t n = self->n;
  for (size_t i = 0; i < n; i++) {
    double z[MOST_ORDER + 1];
    for (size_t k = 0; k <= MOST_ORDER; k++)
      z[k] = k <= self->order ? self->history[k * n + i] : 0;
    for (size_t first = 0; first < MOST_ORDER; first++)
      for (size_t k = MOST_ORDER; k > first; k--)
        z[k - 1] += way * z[k];
    for (size_t k = 0; k <= MOST_ORDER; k++)
      to[k * n + i] = z[k];
  }
}

static void set_step(fq_gear *self, double h) {
  double power = 1;
  for (size_t k = 1; k <= self->order; k++)
    fq_scale(self->n, power *= h / self->h, self->history + k * self->n);
  self->h = h;
  self->wait = self->order + 1;
}

static fdnnuq_status start_again(fq_stepper *stepper, double h) {
  fq_gear *self = stepper->gear;
  FQ_TRY(fq_stepper_first_rate(stepper));
  fq_copy(self->n, stepper->state, self->history);
  fq_copy(self->n, stepper->stages[0], self->history + self->n);
  self->h = self->order = 1;
  self->jacobian_age = JACOBIAN_LIFE;
  set_step(self, h);
  return FDNNUQ_OK;
}

static bool find_rate(fq_stepper *stepper, double t, double *rate) {
  stepper->code = stepper->rate(stepper->user, t, stepper->trial, stepper->parameters, rate);
  return !stepper->code;
}

static bool find_jacobian(fq_stepper *stepper, double t) {
  fq_gear *self = stepper->gear;
  for (size_t j = 0; j < stepper->n_coupled; j++) {
    double held = stepper->trial[j];
    double *column = self->jacobian + j * self->n;
    stepper->trial[j] +=
        1e-8 * (fabs(held) + fabs(self->predicted[self->n + j])) + stepper->floor[j];
    double per_step = 1 / (stepper->trial[j] - held);
    if (!find_rate(stepper, t, column))
      return false;
    stepper->trial[j] = held;
    for (size_t i = 0; i < self->n; i++)
      column[i] = (column[i] - stepper->stages[0][i]) * per_step;
  }
  self->jacobian_age = 0;
  self->jacobian_h = self->h;
  self->inverted_for = NAN;
  return true;
}

static bool prepare_newton(fq_stepper *stepper, double t) {
  fq_gear *self = stepper->gear;
  size_t n = self->n;
  bool old = self->jacobian_age >= JACOBIAN_LIFE || self->h > FQ_OUTGROWN * self->jacobian_h;
  if (old && !find_jacobian(stepper, t))
    return false;
  double gain = self->h * corrections[self->order][0];
  if (fabs(gain - self->inverted_for) < SAME_GAIN * gain)
    return true;
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < n; i++)
      self->inverse.columns[j * n + i] = (i == j) - gain * self->jacobian[j * n + i];
  self->contraction = 0.7;
  self->inverted_for = fq_inverse_update(&self->inverse) ? gain : NAN;
  return gain == self->inverted_for;
}

/* The local error is this times the excess. */
static double error_constant(size_t order) {
  return corrections[order][0] / (order + 1);
}

/* Finds the excess, and returns whether Newton's method converged. */
static bool correct(fq_stepper *stepper, double t) {
  fq_gear *self = stepper->gear;
  size_t n = self->n;
  double *change = stepper->probe;
  double before = 0;
  fq_fill(n, 0, self->excess);
  for (int iteration = 0; iteration < 3; iteration++) {
    for (size_t i = 0; i < n; i++)
      stepper->trial[i] = self->predicted[i] + corrections[self->order][0] * self->excess[i];
    if (!find_rate(stepper, t, stepper->stages[0]) || (!iteration && !prepare_newton(stepper, t)))
      return false;
    for (size_t i = 0; i < n; i++)
      self->residual[i] =
          self->h * stepper->stages[0][i] - self->predicted[n + i] - self->excess[i];
    for (size_t i = 0; i < n; i++)
      self->excess[i] += change[i] = fq_dot(n, self->inverse.rows + i * n, self->residual);
    double size = norm(self, change);
    if (iteration)
      self->contraction = fmax(0.2 * self->contraction, size / before);
    double left = size * (self->contraction < 0.67 ? 1.5 * self->contraction : 1);
    if (left * error_constant(self->order) <= 0.5 / (self->order + 2))
      return true;
    if (!isfinite(size) || (iteration && size > 2 * before))
      return false;
    before = size;
  }
  return false;
}

static double growth(double error, size_t order, double caution) {
  return 1 / (caution * (pow(error, 1.0 / (order + 1)) + 1e-6));
}

static double growth_below(const fq_gear *self) {
  size_t order = self->order;
  double error = norm(self, self->history + order * self->n) * factorials[order - 1];
  return order > 1 ? growth(error, order - 1, 1.3) : 0;
}

/* Takes whichever of this order and its neighbours allows the longest step. */
static void adapt(fq_gear *self, double error) {
  size_t order = self->order;
  fq_subtract(self->n, self->excess, self->last_excess, self->residual);
  double error_above = norm(self, self->residual) * corrections[order][0] / (order + 2);
  double above = order < MOST_ORDER ? growth(error_above, order + 1, 1.4) : 0;
  double below = growth_below(self);
  double best = fmax(growth(error, order, 1.2), fmax(above, below));
  self->wait = 3;
  if (best < 1.1)
    return;
  for (size_t i = 0; best == above && i < self->n; i++)
    self->history[(order + 1) * self->n + i] =
        self->excess[i] * corrections[order][order] / (order + 1);
  self->order = best == above ? order + 1 : best == below ? order - 1 : order;
  set_step(self, self->h * fmin(best, 10));
}

static void accept(fq_stepper *stepper, double end, double error) {
  fq_gear *self = stepper->gear;
  size_t n = self->n;
  for (size_t k = 0; k <= self->order; k++)
    for (size_t i = 0; i < n; i++)
      self->history[k * n + i] =
          self->predicted[k * n + i] + corrections[self->order][k] * self->excess[i];
  fq_copy(n, self->history, stepper->state);
  if (end >= stepper->read_from)
    shift(self, -1, stepper->piece.coefficients);
  stepper->piece = (fq_piece){stepper->t, end, self->order + 1, stepper->piece.coefficients};
  stepper->t = end;
  self->jacobian_age++;
  self->jacobian_h = fq_smaller(self->h, self->jacobian_h);
  if (--self->wait == 0)
    adapt(self, error);
  else if (self->wait == 1)
    fq_copy(n, self->excess, self->last_excess);
}

/* `error` is NaN if Newton's method failed. */
static fdnnuq_status retreat(fq_stepper *stepper, double error, int failures) {
  fq_gear *self = stepper->gear;
  bool stale = self->jacobian_age > 0;
  if (isnan(error)) {
    self->jacobian_age = JACOBIAN_LIFE;
    if (!stale || failures > 1)
      set_step(self, self->h / 4);
    return FDNNUQ_OK;
  }
  if (failures >= 3)
    return start_again(stepper, self->h / 10);
  double same = growth(error, self->order, 1.2);
  double below = growth_below(self);
  self->order -= below > same;
  set_step(self, self->h * fmax(fmin(fmax(same, below), failures > 1 ? 0.2 : 0.9), 1e-3));
  return FDNNUQ_OK;
}

fdnnuq_status fq_gear_step(fq_stepper *stepper, double stop) {
  fq_gear *self = stepper->gear;
  if (stepper->restarted)
    FQ_TRY(start_again(stepper, 0.1 * fmax(stepper->step, fq_stepper_least_start(stepper))));
  stepper->restarted = false;
  for (size_t i = 0; i < self->n; i++)
    self->weights[i] = fq_multistep_weight(stepper, i, stepper->state[i]);
  for (int failures = 1;; failures++) {
    if (self->h > stepper->settings->max_step)
      set_step(self, stepper->settings->max_step);
    if (self->h <= 4 * DBL_EPSILON * fabs(stepper->t) + DBL_MIN)
      return fq_stepper_give_up(stepper, stop);
    double end = stepper->t + self->h;
    if (end >= stop)
      set_step(self, (end = stop) - stepper->t);
    shift(self, 1, self->predicted);
    double error =
        correct(stepper, end) ? norm(self, self->excess) * error_constant(self->order) : NAN;
    if (stepper->code < 0)
      return fq_stepper_stuck(stepper);
    if (error <= 1) {
      accept(stepper, end, error);
      return FDNNUQ_OK;
    }
    FQ_TRY(retreat(stepper, error, failures));
  }
}
