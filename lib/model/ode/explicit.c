/* The Dormand-Prince 5(4) pair, with its quartic interpolant and a test for stiffness. On a small
 * system a step costs little more than its six rates, and a restart costs one. */
#include "model/ode/stepper.h"

#include <float.h>
#include <math.h>

static const double nodes[] = {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
static const double tableau[7][7] = {
    {0},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}};
static const double error_weights[] = {71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                       -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
static const double quartic_weights[] = {-12715105075.0 / 11282082432,  0,
                                         87487479700.0 / 32700410799,   -10690763975.0 / 1880347072,
                                         701980252875.0 / 199316789632, -1453857185.0 / 822651844,
                                         69997945.0 / 29380423};

/* The stages whose rates enter the result are at these shares of a step. */
static const double looks[] = {0, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1};
#define WIDEST_BETWEEN_LOOKS 0.5

/* On a smooth solution, the interpolant misses its equation by less than this many tolerances. */
#define USUAL_DEFECT 30

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 7")

/* The count and the weights are constants where this is inlined. */
INLINE double blend(double *const *stages, size_t count, const double *weights, size_t i) {
  double sum = weights[0] * stages[0][i];
  UNROLL for (size_t k = 1; k < count; k++) if (weights[k] != 0) sum += weights[k] * stages[k][i];
  return sum;
}

INLINE void advance(const fq_stepper *self, size_t stage, double h, double *restrict point) {
  for (size_t i = 0; i < self->n; i++)
    point[i] = self->state[i] + h * blend(self->stages, stage, tableau[stage], i);
}

/* Fills the stages and the trial. Returns the mean square of the error over its tolerance. */
static double attempt(fq_stepper *self, double end) {
  double h = end - self->t;
  UNROLL for (size_t stage = 1; stage < 7; stage++) {
    double *point = stage == 6 ? self->trial : self->probe;
    advance(self, stage, h, point);
    double t = stage >= 5 ? end : self->t + nodes[stage] * h;
    self->code = self->rate(self->user, t, point, self->parameters, self->stages[stage]);
    if (self->code)
      return NAN;
  }
  double sum = 0;
  for (size_t i = 0; i < self->n; i++) {
    double size = fq_larger(fabs(self->state[i]), fabs(self->trial[i]));
    double error = h * blend(self->stages, 7, error_weights, i);
    error /= self->floor[i] + self->tolerance * size;
    sum += error * error + 0 * size; /* NaN if the trial overflowed */
  }
  return sum / self->n;
}

/* A difference of states is the cheaper rise, but loses the digits that gains need. */
INLINE void fit_quartic(const fq_stepper *self, bool for_gains, double h, double *restrict c) {
  size_t n = self->n;
  for (size_t i = 0; i < n; i++) {
    double rise =
        for_gains ? h * blend(self->stages, 6, tableau[6], i) : self->trial[i] - self->state[i];
    double slope = h * self->stages[0][i];
    double cubic = 2 * rise - slope - h * self->stages[6][i];
    double quartic = h * blend(self->stages, 7, quartic_weights, i);
    c[i] = self->state[i];
    c[n + i] = slope;
    c[2 * n + i] = rise - slope + cubic + quartic;
    c[3 * n + i] = -cubic - 2 * quartic;
    c[4 * n + i] = quartic;
  }
}

INLINE void interpolate(const fq_stepper *self, double h, double *c) {
  if (self->for_gains)
    fit_quartic(self, true, h, c);
  else
    fit_quartic(self, false, h, c);
}

/* Whether the rate at t is what the interpolant expects, to within what would matter over `width`.
 */
static bool is_as_expected(fq_stepper *self, double h, double t, double width) {
  size_t n = self->n;
  const double *c = self->piece.coefficients;
  double s = (t - self->t) / h;
  double *point = self->stages[2];
  double *rate = self->stages[1];
  for (size_t i = 0; i < n; i++)
    point[i] = c[i] + s * (c[n + i] + s * (c[2 * n + i] + s * (c[3 * n + i] + s * c[4 * n + i])));
  self->code = self->rate(self->user, t, point, self->parameters, rate);
  double sum = 0;
  for (size_t i = 0; !self->code && i < n; i++) {
    double slope =
        c[n + i] + s * (2 * c[2 * n + i] + s * (3 * c[3 * n + i] + s * 4 * c[4 * n + i]));
    double size = fq_larger(fabs(self->state[i]), fabs(self->trial[i]));
    double defect = (h * rate[i] - slope) * width / (h * fq_stepper_allowed(self, i, size));
    sum += defect * defect;
  }
  return !self->code && sum <= USUAL_DEFECT * USUAL_DEFECT * n;
}

/* Looks at the rate wherever the stages are further apart than the observations. Returns the first
 * time at which it holds a surprise, or `end`. */
static __attribute__((noinline)) double first_surprise(fq_stepper *self, double end) {
  double h = end - self->t;
  bool interpolated = end >= self->read_from;
  fq_spacing_gap(self->spacing, self->t, &self->passed);
  size_t passed = self->passed;
  for (size_t k = 0; k + 1 < FQ_COUNT(looks); k++) {
    double t = self->t + looks[k] * h;
    double next = self->t + looks[k + 1] * h;
    while (next - t > self->spacing->least) {
      double gap = fq_spacing_gap(self->spacing, t, &passed);
      t += fq_larger(gap, fq_stepper_least_start(self));
      if (t >= next)
        break;
      if (!interpolated)
        interpolate(self, h, self->piece.coefficients);
      interpolated = true;
      if (!is_as_expected(self, h, t, gap))
        return t;
    }
  }
  return end;
}

/* The last two stages share a time, so their difference gives |h lambda| for the fastest mode. If
 * that stays over 1, a mode that has died out is setting the step. */
static void watch_stiffness(fq_stepper *self, double h, double stop) {
  if (self->settings->method != FQ_ODE_AUTO || (stop - self->t) < 300 * h)
    return;
  double rates = 0;
  double states = 0;
  for (size_t i = 0; i < self->n_coupled; i++) {
    double rate = self->stages[6][i] - self->stages[5][i];
    double state = self->trial[i] - self->probe[i];
    rates += rate * rate;
    states += state * state;
  }
  if (h * h * rates > states) {
    self->calm_steps = 0;
    self->restarted = ++self->stiff_steps >= 25;
    if (self->restarted)
      self->method = self->gear ? fq_gear_step : fq_cvodes_step;
  } else if (++self->calm_steps >= 6) {
    self->stiff_steps = 0;
  }
}

static void swap(double **a, double **b) {
  double *held = *a;
  *a = *b;
  *b = held;
}

static void accept(fq_stepper *self, double end, double stop) {
  double h = end - self->t;
  self->piece = (fq_piece){self->t, end, 5, self->piece.coefficients};
  self->t = end;
  watch_stiffness(self, h, stop);
  swap(&self->state, &self->trial);
  swap(&self->stages[0], &self->stages[6]);
}

/* A hundredth of the time in which the state would change by its own size. */
static double first_step(const fq_stepper *self, double span) {
  double size = 0;
  double speed = 0;
  for (size_t i = 0; i < self->n; i++) {
    double allowed = fq_stepper_allowed(self, i, self->state[i]);
    size = fmax(size, fabs(self->state[i]) / allowed);
    speed = fmax(speed, fabs(self->stages[0][i]) / allowed);
  }
  return fmax(0.01 * fmin(fmax(size, 1) / speed, 0.1 * span), fq_stepper_least_start(self));
}

fdnnuq_status fq_explicit_step(fq_stepper *self, double stop) {
  if (self->restarted)
    FQ_TRY(fq_stepper_first_rate(self));
  self->restarted = false;
  if (self->step == 0)
    self->step = first_step(self, stop - self->t);
  for (bool retried = false;; retried = true) {
    double growth = retried ? 1 : 10;
    double wanted = self->step < self->settings->max_step ? self->step : self->settings->max_step;
    if (wanted <= 4 * DBL_EPSILON * fabs(self->t) + DBL_MIN)
      return fq_stepper_give_up(self, stop);
    double end = self->t + 1.01 * wanted >= stop ? stop : self->t + wanted;
    double h = end - self->t;
    double square = attempt(self, end);
    if (square <= 1 && end >= self->read_from)
      interpolate(self, h, self->piece.coefficients);
    if (square <= 1 && WIDEST_BETWEEN_LOOKS * h > self->spacing->least) {
      double surprise = first_surprise(self, end);
      if (surprise < end && self->code >= 0) {
        self->step = (stop = surprise) - self->t;
        continue;
      }
    }
    if (self->code < 0)
      return fq_stepper_stuck(self);
    if (square <= 1) {
      /* A proportional-integral controller. A step cut short by a stop says little of the next. */
      double log_error = log(square + 1e-20) / 2;
      double factor = 0.9 * exp(0.04 * self->log_error - 0.17 * log_error);
      self->step = fq_larger(h * (factor < growth ? factor : growth), h < wanted / 2 ? wanted : 0);
      self->log_error = fq_larger(log_error, -9);
      accept(self, end, stop);
      return FDNNUQ_OK;
    }
    self->step = h * fmax(0.2, 0.9 * pow(square, -0.1));
  }
}
