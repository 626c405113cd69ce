/* What the methods share: the choice between them, limits, and the account of a failure. */
#include "model/ode/stepper.h"

#include "model/ode/jumps.h"
#include "numerics/linalg.h"

enum { MOST_GEAR_STATES = 48 };

size_t fq_stepper_terms(const fq_ode_settings *settings) {
  return settings->method == FQ_ODE_ADAMS ? 13 : 6;
}

fdnnuq_status fq_stepper_create(fq_arena *arena, fq_stepper *self) {
  self->state = fq_vector(arena, self->n);
  self->floor = fq_vector(arena, self->n);
  self->scales = FQ_NEW(arena, fq_scale_of_state, self->n);
  self->trial = fq_vector(arena, self->n);
  self->probe = fq_vector(arena, self->n);
  for (size_t k = 0; k < FQ_COUNT(self->stages); k++)
    self->stages[k] = fq_vector(arena, self->n);
  self->piece.coefficients = fq_matrix(arena, fq_stepper_terms(self->settings), self->n);
  if (self->settings->method == FQ_ODE_AUTO && self->n <= MOST_GEAR_STATES)
    self->gear = fq_gear_create(arena, self->n);
  return fq_arena_status(arena);
}

void fq_stepper_destroy(fq_stepper *self) {
  fq_cvodes_destroy(self->cvodes);
}

static size_t largest(const fq_stepper *self) {
  size_t best = 0;
  for (size_t i = 1; i < self->n; i++)
    best = fabs(self->state[i]) > fabs(self->state[best]) ? i : best;
  return best;
}

static double named_time(const fq_stepper *self) {
  return self->backward ? -self->t : self->t;
}

void fq_stepper_begin(fq_stepper *self, double t) {
  self->t = t;
  self->step = self->log_error = 0;
  self->steps = self->passed = self->stiff_steps = self->calm_steps = 0;
  self->first_size = fabs(self->state[largest(self)]);
  self->method = self->settings->method >= FQ_ODE_BDF ? fq_cvodes_step : fq_explicit_step;
  self->restarted = true;
}

void fq_stepper_hold_floors(fq_stepper *self) {
  for (size_t i = 0; i < self->n; i++)
    self->scales[i] =
        (fq_scale_of_state){self->floor[i], fabs(self->state[i]), fabs(self->state[i])};
}

fdnnuq_status fq_stepper_try_rate(const fq_stepper *self, double t, const double *state,
                                  double *rate) {
  int32_t code = self->rate(self->user, t, state, self->parameters, rate);
  if (code)
    fq_fill(self->n, NAN, rate);
  return code < 0 ? fq_status_at(code, "the rate's callback", named_time(self)) : FDNNUQ_OK;
}

/* The disturbances alternate and differ in size, so that they do not cancel in a sum of states or
 * in a difference. */
fdnnuq_status fq_stepper_disturb(fq_stepper *self, double share, const double *sizes,
                                 double *rate) {
  static const double pattern[] = {1, -0.61, 0.37, -0.93, 0.79, -0.23, 0.53};
  for (size_t i = 0; i < self->n; i++)
    self->probe[i] = self->state[i] + share * pattern[i % FQ_COUNT(pattern)] * sizes[i];
  return fq_stepper_try_rate(self, self->t, self->probe, rate);
}

fdnnuq_status fq_stepper_first_rate(fq_stepper *self) {
  double *rate = self->stages[0];
  fq_fill(self->n, NAN, rate);
  int32_t code = self->rate(self->user, self->t, self->state, self->parameters, rate);
  if (code)
    return fq_status_at(code, "the rate's callback", named_time(self));
  for (size_t i = 0; i < self->n; i++)
    if (!isfinite(rate[i]))
      return FQ_FAIL(FDNNUQ_NO_SOLUTION,
                     "at t = %.6g, the rate of state %zu is not finite, or was not written",
                     named_time(self), i);
  return FDNNUQ_OK;
}

static bool has_blown_up(const fq_stepper *self) {
  return fabs(self->state[largest(self)]) > 1e4 * fmax(self->first_size, 1);
}

fdnnuq_status fq_stepper_stuck(const fq_stepper *self) {
  if (self->code)
    return fq_status_at(self->code, "the rate's callback", named_time(self));
  size_t i = largest(self);
  if (has_blown_up(self))
    return FQ_FAIL(FDNNUQ_NO_SOLUTION, "the solution blows up at t = %.6g: state %zu reached %.3g",
                   named_time(self), i, self->state[i]);
  return FQ_FAIL(FDNNUQ_NO_SOLUTION,
                 "no step is short enough at t = %.6g: the solution blows up, or its rate is "
                 "singular or not finite",
                 named_time(self));
}

fdnnuq_status fq_stepper_give_up(fq_stepper *self, double stop) {
  bool has_room = false;
  if (!self->code)
    FQ_TRY(fq_jump_make_room(self, &has_room));
  if (has_room) {
    self->step = fq_stepper_least_start(self);
    self->restarted = true;
    return self->method(self, stop);
  }
  if (self->settings->method != FQ_ODE_AUTO || self->method == fq_cvodes_step || self->code ||
      has_blown_up(self) || fq_cvodes_required() != FDNNUQ_OK)
    return fq_stepper_stuck(self);
  self->method = fq_cvodes_step;
  self->restarted = true;
  return fq_cvodes_step(self, stop);
}

/* A multistep method looks at the rate only where a step ends, and a step costs it little more than
 * a look. It leaves no sliver before the stop. */
static __attribute__((noinline)) fdnnuq_status take_multistep(fq_stepper *self, double stop) {
  double gap = fq_spacing_gap(self->spacing, self->t, &self->passed);
  gap = fq_larger(gap, fq_stepper_least_start(self));
  return self->method(self, self->t + 1.01 * gap < stop ? self->t + gap : stop);
}

fdnnuq_status fq_stepper_step(fq_stepper *self, double stop) {
  /* Each observation may bring a step of its own. */
  if (++self->steps > self->settings->max_steps &&
      self->steps - self->settings->max_steps > self->passed)
    return FQ_FAIL(FDNNUQ_NO_SOLUTION, "max_steps=%zu steps reached only t = %.6g%s",
                   self->settings->max_steps, named_time(self),
                   self->settings->method != FQ_ODE_BDF ? "; if the system is stiff, use method=bdf"
                                                        : "");
  if (self->steps % 4096 == 0)
    FQ_TRY(fq_still_wanted());
  self->code = 0;
  /* Two times that differ by rounding, such as 0.3 and 3 * 0.1, are one. */
  if (stop - self->t <= 8 * DBL_EPSILON * fabs(stop)) {
    self->piece = (fq_piece){self->t, stop, 1, self->piece.coefficients};
    fq_copy(self->n, self->state, self->piece.coefficients);
    self->t = stop;
    return FDNNUQ_OK;
  }
  return self->method == fq_explicit_step ? fq_explicit_step(self, stop)
                                          : take_multistep(self, stop);
}
