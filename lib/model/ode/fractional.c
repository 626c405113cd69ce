/* The implicit L1 rule. With d = u_n - u_{n-1}, each step solves d + memory = gain f(t_n, u_n) by
 * Newton's method, keeping the Jacobian for as long as it converges quickly. */
#include "base/floats.h"
#include "model/ode/history.h"
#include "model/ode/inverse.h"
#include "model/ode/spacing.h"
#include "numerics/caputo/caputo.h"
#include "numerics/linalg.h"
#include <float.h>
#include <math.h>

enum { MOST_STATES = 4096, MOST_STEPS = 1000000000, MOST_ITERATIONS = 40 };

/* Observations shorten the step only until there are this many steps for each. */
enum { MOST_STEPS_A_READING = 100 };

/* Past this ratio of the coarse result to the fine one, their difference is no leading error. */
#define FAR_APART 1.5

typedef struct {
  fq_timeline line;
  double step, time_unit;
  bool gamma_factor, extrapolate;
  size_t steps;
} fractional;

#define ROW(...) FQ_OPTION(fractional, __VA_ARGS__)
static const fq_option rows[] = {
    ROW(step, FQ_REAL, "", "(0, inf)",
        "The step, to which the error is proportional. Required. It is divided if most "
        "observations are closer together."),
    ROW(extrapolate, FQ_FLAG, "false", "",
        "Also solve with half the step, and cancel the leading error. Three times the work."),
    ROW(time_unit, FQ_REAL, "1", "(0, inf)",
        "Multiplies the derivative by time_unit^(order - 1), so that rates keep their units."),
    ROW(gamma_factor, FQ_FLAG, "false", "", "Divides the derivative by Gamma(1 + order)."),
};
FQ_OPTION_TABLE(fq_fractional_options, "fdnnuq_fractional_model_create", rows);

typedef struct {
  const fractional *model;
  const fq_equations *equations;
  size_t n;
  fq_history history;
  double t, step;
  double *parameters, *means; /* at t, and over the step that ends there */
  double *orders, *proposed, *gains;
  double *state, *increment, *memory, *trial, *rate, *moved, *residual, *sizes;
  double *coarse;     /* [n_out], to extrapolate from */
  fq_inverse inverse; /* of I - gain f_u */
  bool has_inverse;
} march;

static fdnnuq_status create_work(fdnnuq_model *model, fq_arena *arena, void **out) {
  march *self = *out = FQ_NEW(arena, march, 1);
  FQ_TRY(fq_arena_status(arena));
  self->model = (const fractional *)model;
  self->equations = &self->model->line.equations;
  size_t n = self->n = self->equations->n_states;
  double **vectors[] = {&self->orders,    &self->proposed, &self->gains, &self->state,
                        &self->increment, &self->memory,   &self->trial, &self->rate,
                        &self->moved,     &self->residual, &self->sizes};
  for (size_t i = 0; i < FQ_COUNT(vectors); i++)
    *vectors[i] = fq_vector(arena, n);
  self->parameters = fq_vector(arena, self->equations->n_parameters);
  self->means = fq_vector(arena, self->equations->n_parameters);
  self->coarse = fq_vector(arena, self->model->extrapolate ? model->n_out : 0);
  self->inverse = fq_inverse_create(arena, n);
  return fq_history_create(arena, &self->history, n, 2 * self->model->steps + 1);
}

/* A change inside a step counts for the part of the step that follows it. */
static size_t average_parameters(march *self, size_t next, double from, const double *x) {
  const fq_timeline *line = &self->model->line;
  next = fq_timeline_apply(line, next, from + 1e-9 * self->step, x, self->parameters);
  fq_copy(self->equations->n_parameters, self->parameters, self->means);
  for (; next < line->n_changes && line->changes[next].time < self->t - 1e-9 * self->step; next++) {
    const fq_change *change = &line->changes[next];
    double jump = fq_change_value(change, x) - self->parameters[change->parameter];
    self->means[change->parameter] += jump * (self->t - change->time) / self->step;
    self->parameters[change->parameter] = fq_change_value(change, x);
  }
  return next;
}

static fdnnuq_status update_orders(march *self) {
  const fq_equations *equations = self->equations;
  fq_copy(self->n, equations->orders, self->proposed);
  int32_t code = 0;
  if (equations->adjust_orders)
    code = equations->adjust_orders(equations->user, self->t, self->means, self->proposed);
  if (code)
    return fq_status_at(code, "the orders' callback", self->t);
  for (size_t i = 0; i < self->n; i++) {
    double order = self->proposed[i];
    if (order == self->orders[i])
      continue;
    if (!(order > 0 && order <= 1))
      return FQ_FAIL(FDNNUQ_NO_SOLUTION, "at t = %.6g, the order of state %zu is %g, not in (0, 1]",
                     self->t, i, order);
    self->orders[i] = order;
    fq_history_set_order(&self->history, i, order);
    self->gains[i] = fq_caputo_scale(order, self->step) * pow(self->model->time_unit, 1 - order) *
                     (self->model->gamma_factor ? tgamma(1 + order) : 1);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status find_rate(march *self, double *rate) {
  const fq_equations *equations = self->equations;
  int32_t code = equations->rate(equations->user, self->t, self->trial, self->means, rate);
  if (code)
    return fq_status_at(code, "the rate's callback", self->t);
  if (!fq_all_finite(self->n, rate))
    return FQ_FAIL(
        FDNNUQ_NO_SOLUTION,
        "at t = %.6g, the rate is not finite or was not written, or the solution blows up",
        self->t);
  return FDNNUQ_OK;
}

static fdnnuq_status no_root(const march *self) {
  return FQ_FAIL(FDNNUQ_NO_SOLUTION,
                 "the solution blows up at t = %.6g, or changes too fast there for step=%g",
                 self->t, self->model->step);
}

static fdnnuq_status invert_jacobian(march *self) {
  size_t n = self->n;
  for (size_t j = 0; j < n; j++) {
    double held = self->trial[j];
    double size = fabs(held) + fabs(self->gains[j] * self->rate[j]) * 1e-3 + 1e-3 * self->sizes[j];
    self->trial[j] += 1e-7 * (size > 1e-290 ? size : 1e-3);
    double h = self->trial[j] - held;
    FQ_TRY(find_rate(self, self->moved));
    self->trial[j] = held;
    for (size_t i = 0; i < n; i++)
      self->inverse.columns[j * n + i] =
          (i == j) - self->gains[i] * (self->moved[i] - self->rate[i]) / h;
  }
  self->has_inverse = fq_inverse_update(&self->inverse);
  return self->has_inverse ? FDNNUQ_OK : no_root(self);
}

/* Corrects the increment, and returns the largest correction relative to its state. A state that
 * is tiny beside the others may be nothing but their rounding. */
static double correct(march *self) {
  double largest = 0;
  for (size_t i = 0; i < self->n; i++) {
    self->residual[i] = self->gains[i] * self->rate[i] - self->memory[i] - self->increment[i];
    largest = self->sizes[i] > largest ? self->sizes[i] : largest;
  }
  double worst = 0;
  for (size_t i = 0; i < self->n; i++) {
    double correction = fq_dot(self->n, self->inverse.rows + i * self->n, self->residual);
    self->increment[i] += correction;
    double size = fabs(self->state[i]) + fabs(self->increment[i]) + fabs(self->memory[i]);
    double share = fabs(correction) / (size + 1e-4 * largest + 1e-300);
    worst = share <= worst ? worst : share;
  }
  return worst;
}

static fdnnuq_status iterate(march *self) {
  double before = INFINITY;
  for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    for (size_t i = 0; i < self->n; i++)
      self->trial[i] = self->state[i] + self->increment[i];
    FQ_TRY(find_rate(self, self->rate));
    if (!self->has_inverse)
      FQ_TRY(invert_jacobian(self));
    double change = correct(self);
    if (change < 1e-14 || (change < 1e-10 && change > 0.1 * before) ||
        (iteration && change * change < 1e-14 * before))
      return FDNNUQ_OK;
    self->has_inverse = change < 0.01 * before && iteration % 4 < 3;
    before = change;
  }
  return no_root(self);
}

/* Starts from the last increment and, if that fails, from none. */
static fdnnuq_status take_step(march *self) {
  FQ_TRY(update_orders(self));
  for (size_t i = 0; i < self->n; i++)
    self->memory[i] = fq_history_sum(&self->history, i);
  fdnnuq_status status = iterate(self);
  if (status == FDNNUQ_NO_SOLUTION) {
    fq_fill(self->n, 0, self->increment);
    self->has_inverse = false;
    status = iterate(self);
  }
  FQ_TRY(status);
  for (size_t i = 0; i < self->n; i++) {
    fq_history_push(&self->history, i, self->increment[i]);
    self->state[i] += self->increment[i];
    self->sizes[i] = fabs(self->state[i]) > self->sizes[i] ? fabs(self->state[i]) : self->sizes[i];
  }
  return FDNNUQ_OK;
}

/* Between steps the rule takes the state to be linear. A gain that is lost in the state's last
 * digit is zero, and not negative. */
static void take_reading(const march *self, const fq_reading *reading, double *y) {
  double back = (self->t - reading->time) / self->step * self->increment[reading->state];
  double value = self->state[reading->state] - back;
  double sum = y[reading->output] + reading->sign * value;
  y[reading->output] = fabs(sum) <= 2 * DBL_EPSILON * fabs(value) ? 0 : sum;
}

static fdnnuq_status solve(march *self, double step, const double *x, double *y) {
  const fq_timeline *line = &self->model->line;
  self->t = self->equations->start_time;
  self->step = step;
  self->has_inverse = false;
  size_t change = fq_timeline_apply(line, 0, self->t, x, self->parameters);
  FQ_TRY(fq_first_state(self->equations, self->parameters, self->state));
  fq_history_clear(&self->history);
  fq_fill(self->n, NAN, self->orders);
  fq_fill(self->n, NAN, self->rate);
  fq_fill(self->n, 0, self->increment);
  fq_fill(self->n, 0, self->sizes);
  fq_fill(line->model.n_out, 0, y);
  const fq_reading *reading = line->readings;
  const fq_reading *end = reading + line->n_readings;
  for (size_t n = 1;; n++) {
    for (; reading < end && reading->time <= self->t + 1e-6 * step; reading++)
      take_reading(self, reading, y);
    if (reading == end)
      return FDNNUQ_OK;
    double from = self->t;
    self->t = self->equations->start_time + n * step;
    change = average_parameters(self, change, from, x);
    FQ_TRY(take_step(self));
    if (n % 4096 == 0)
      FQ_TRY(fq_still_wanted());
  }
}

/* Richardson's rule, which goes over smoothly into one that cannot change the result's sign. */
static double extrapolated(double coarse, double fine) {
  if (fine == 0 || coarse / fine <= FAR_APART)
    return fine == 0 ? 0 : 2 * fine - coarse;
  return fine * (2 - FAR_APART) * (FAR_APART - 1) / (coarse / fine - 1);
}

static fdnnuq_status forward(fdnnuq_model *model, void *memory, const double *x, double *y) {
  FQ_QUIET_FLOATS();
  const fractional *self = (const fractional *)model;
  march *work = memory;
  if (!self->extrapolate)
    return solve(work, self->step, x, y);
  FQ_TRY(solve(work, self->step, x, work->coarse));
  FQ_TRY(solve(work, self->step / 2, x, y));
  for (size_t i = 0; i < model->n_out; i++)
    y[i] = extrapolated(work->coarse[i], y[i]);
  return FDNNUQ_OK;
}

/* A step longer than the gaps between observations could pass over what they show. */
static fdnnuq_status divide_step(fractional *self) {
  const fq_timeline *line = &self->line;
  double gap;
  FQ_TRY(fq_spacing_usual(line, &gap));
  double span = line->end_time - line->equations.start_time;
  gap = fmax(gap, span / (MOST_STEPS_A_READING * (double)line->n_readings));
  self->step /= fmax(ceil(self->step / gap - 1e-6), 1);
  return FDNNUQ_OK;
}

static const fq_model_kind kind = {.name = "fractional",
                                   .forward = forward,
                                   .work_create = create_work,
                                   .destroy = fq_timeline_destroy};

fdnnuq_status fdnnuq_fractional_model_create(fdnnuq_model **out, fdnnuq_system *system,
                                             const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED fractional *self = NULL;
  FQ_TRY(fq_timeline_create(&self, &kind, sizeof *self, system));
  const fq_equations *equations = &self->line.equations;
  FQ_REQUIRE(equations->orders, "the system has no orders: call fdnnuq_system_set_orders");
  FQ_REQUIRE(equations->n_states <= MOST_STATES,
             "the system has %zu states, but a fractional model takes at most %d",
             equations->n_states, MOST_STATES);
  fq_option_group groups[] = {{&fq_fractional_options, self}, {&fq_system_options, self}};
  FQ_TRY(fq_options_parse_groups(options, 2, groups, &self->line.model.handle.arena));
  if (isnan(self->step))
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "step= is required: a small part of the time in which the state changes");
  FQ_TRY(divide_step(self));
  double steps = ceil((self->line.end_time - equations->start_time) / self->step);
  if (steps > MOST_STEPS)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION, "step=%g needs %.3g steps, but the limit is 1e9",
                   self->step, steps);
  self->steps = steps;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
