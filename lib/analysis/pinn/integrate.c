/* The equations, solved by the library's ODE and Caputo models.
 *
 * Delays go by the method of steps: no sweep advances by more than the shortest delay, so that the
 * delayed states are known from the sweeps before, on a grid. A Caputo equation remembers its whole
 * past, so its sweeps all begin at the start. Until `from` its rate is taken on the networks. */
#include "analysis/pinn/fit.h"
#include "analysis/pinn/rates.h"
#include "base/floats.h"
#include "base/text.h"
#include "numerics/linalg.h"
#include <fdnnuq/fractional.h>
#include <math.h>

typedef struct solution_settings {
  size_t steps;
} solution_settings;

static const fq_option rows[] = {
    FQ_OPTION(solution_settings, steps, FQ_INTEGER, "4096", "[8, 10000000]",
              "Steps of a Caputo solver, and of the grid on which delayed states are kept."),
};
FQ_OPTION_TABLE(fq_pinn_solution_options, "fdnnuq_pinn_integrate fdnnuq_pinn_simulate", rows);

/* A sweep spans at least as many steps as interpolation needs nodes. */
enum { NODES = 4 };

typedef struct solution {
  const fdnnuq_pinn *pinn;
  const fq_curve *curves; /* or NULL */
  const double *factors;
  fdnnuq_pinn_course_fn course;
  void *user;
  double from, last;
  solution_settings settings;
  fq_trace *traces;
  fq_rates rates;
  double step, *past; /* [steps + 1][n_states], from `from` on */
  size_t known;       /* rows of that */
  double *spare;      /* [n_states + n_parameters] */
} solution;

static void trace_at(const solution *s, size_t first, size_t count, double t, double *values) {
  for (size_t c = first; c < first + count; c++) {
    fq_curve_trace(s->curves + c, 1, &t, false, 0, s->traces + c);
    values[c - first] = s->traces[c].values[0];
  }
}

static int32_t parameters_at(const solution *s, double t, double *values) {
  const fdnnuq_pinn *pinn = s->pinn;
  if (!s->curves) {
    for (size_t p = 0; p < pinn->n_parameters; p++)
      values[p] = pinn->parameters[p].guess;
    return s->course ? s->course(s->user, fmax(t, pinn->start_time), values) : 0;
  }
  trace_at(s, pinn->n_states, pinn->n_parameters, t, values);
  for (size_t p = 0; s->factors && t > s->curves->end && p < pinn->n_parameters; p++)
    values[p] *= s->factors[p];
  return 0;
}

/* Lagrange's cubic through the nearest known rows. */
static void interpolate(const solution *s, double t, double *state) {
  size_t n = s->pinn->n_states;
  size_t nodes = fq_min(NODES, s->known);
  double place = (t - s->from) / s->step;
  size_t first = fq_min((size_t)fmax(place - 1, 0), s->known - nodes);
  fq_fill(n, 0, state);
  for (size_t a = first; a < first + nodes; a++) {
    double share = 1;
    for (size_t b = first; b < first + nodes; b++)
      share *= a == b ? 1 : (place - (double)b) / ((double)a - (double)b);
    fq_axpy(n, share, s->past + a * n, state);
  }
}

static int32_t states_at(const solution *s, double t, double *state) {
  const fdnnuq_pinn *pinn = s->pinn;
  if (t < pinn->start_time && pinn->history) {
    fq_fill(pinn->n_states, 0, state);
    return pinn->history(pinn->user, t, state, s->spare);
  }
  if (t > s->from)
    interpolate(s, t, state);
  else if (s->curves)
    trace_at(s, 0, pinn->n_states, t, state);
  else
    fq_copy(pinn->n_states, pinn->start, state);
  return 0;
}

static int32_t rate(void *user, double t, const double *state, const double *unused,
                    double *values) {
  (void)unused;
  const solution *s = user;
  const fdnnuq_pinn *pinn = s->pinn;
  size_t n = pinn->n_states;
  double *x = s->rates.states.values;
  double *p = s->rates.parameters.values;
  int32_t code = parameters_at(s, t, p);
  if (t < s->from && s->curves)
    trace_at(s, 0, n, t, x);
  else
    fq_copy(n, state, x);
  for (size_t lag = 1; !code && lag <= pinn->n_delays; lag++) {
    double then = t - p[pinn->delays[lag - 1]];
    code = parameters_at(s, then, p + lag * pinn->n_parameters);
    code = code ? code : states_at(s, then, x + lag * n);
  }
  if (code)
    return code;
  return pinn->rates ? pinn->rates(pinn->user, 1, &t, x, p, values)
                     : pinn->rate(pinn->user, t, x, p, values);
}

static int32_t orders_at(void *user, double t, const double *unused, double *orders) {
  (void)unused;
  const solution *s = user;
  int32_t code = parameters_at(s, t, s->spare);
  for (size_t i = 0; i < s->pinn->n_states; i++)
    if (s->pinn->orders[i] != FQ_NO_ORDER)
      orders[i] = s->spare[s->pinn->orders[i]];
  return code;
}

/* Solves from `begin`, and writes states [count][n_states]. */
static fdnnuq_status solve(solution *s, double begin, size_t count, const double *times,
                           double *states) {
  size_t n = s->pinn->n_states;
  bool fractional = fq_pinn_is_fractional(s->pinn);
  FQ_SCRATCH(scratch);
  double *first = fq_vector(&scratch, n);
  double *by_state = fq_matrix(&scratch, n, count);
  FQ_TRY(fq_arena_status(&scratch));
  begin = fractional ? s->pinn->start_time : begin;
  states_at(s, begin, first);
  FQ_OWNED fdnnuq_system *system = NULL;
  FQ_OWNED fdnnuq_model *model = NULL;
  FQ_TRY(fdnnuq_system_create(&system, n, rate, s));
  FQ_TRY(fdnnuq_system_add_parameter(system, "unused", 0, NULL));
  FQ_TRY(fdnnuq_system_set_start(system, begin, first, NULL));
  for (size_t i = 0; i < n; i++)
    FQ_TRY(fdnnuq_system_observe(system, i, count, times));
  if (fractional) {
    char options[160];
    fq_format(options, sizeof options,
              "step=%.17g extrapolate=true time_unit=%.17g gamma_factor=%s",
              (s->last - begin) / (double)s->settings.steps, s->pinn->time_unit,
              s->pinn->gamma_factor ? "true" : "false");
    FQ_TRY(fdnnuq_system_set_orders(system, NULL, orders_at));
    FQ_TRY(fdnnuq_fractional_model_create(&model, system, options));
  } else {
    FQ_TRY(fdnnuq_ode_model_create(&model, system, NULL));
  }
  FQ_TRY(fdnnuq_model_eval(model, &(double){0}, by_state));
  fq_transpose(n, count, by_state, states);
  return FDNNUQ_OK;
}

static fdnnuq_status shortest_delay(const solution *s, double *shortest) {
  *shortest = INFINITY;
  for (size_t k = 0; k <= s->settings.steps; k++) {
    fq_callback_begin();
    FQ_TRY(fq_callback_status(parameters_at(s, s->from + (double)k * s->step, s->spare),
                              "the parameters' course"));
    for (size_t lag = 0; lag < s->pinn->n_delays; lag++)
      *shortest = fmin(*shortest, s->spare[s->pinn->delays[lag]]);
  }
  FQ_REQUIRE(*shortest >= NODES * s->step,
             "a delay of %g is under %d steps of %g: raise the option steps", *shortest, NODES,
             s->step);
  return FDNNUQ_OK;
}

static fdnnuq_status sweep(solution *s, fq_arena *arena) {
  size_t n = s->pinn->n_states;
  size_t total = s->settings.steps + 1;
  double shortest = 0;
  double *grid = fq_vector(arena, total);
  s->step = (s->last - s->from) / (double)s->settings.steps;
  s->past = fq_matrix(arena, total, n);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(shortest_delay(s, &shortest));
  for (size_t k = 0; k < total; k++)
    grid[k] = s->from + (double)k * s->step;
  states_at(s, s->from, s->past);
  for (s->known = 1; s->known < total;) {
    size_t count = (size_t)fmin(shortest / s->step, (double)(total - s->known));
    FQ_TRY(solve(s, grid[s->known - 1], count, grid + s->known, s->past + s->known * n));
    s->known += count;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status integrate(solution *s, size_t count, const double *times, double *states,
                               const char *options) {
  FQ_QUIET_FLOATS();
  const fdnnuq_pinn *pinn = s->pinn;
  size_t n = pinn->n_states;
  size_t n_curves = n + pinn->n_parameters;
  FQ_SCRATCH(scratch);
  FQ_TRY(fq_options_parse(options, &fq_pinn_solution_options, &s->settings, &scratch));
  FQ_TRY(fq_require_finite("times", count, times));
  FQ_REQUIRE_POINTER(states);
  s->last = s->from;
  for (size_t k = 0; k < count; k++) {
    FQ_REQUIRE(times[k] >= s->from, "times[%zu] is %g, but the solution begins at %g", k, times[k],
               s->from);
    s->last = fmax(s->last, times[k]);
  }
  s->traces = FQ_NEW(&scratch, fq_trace, n_curves);
  s->spare = fq_vector(&scratch, n_curves);
  FQ_TRY(fq_rates_create(&s->rates, pinn, 1, &scratch));
  for (size_t c = 0; s->curves && c < n_curves; c++)
    s->traces[c] = fq_trace_create(s->curves + c, 1, 0, &scratch);
  FQ_TRY(fq_arena_status(&scratch));
  if (s->last > s->from && !pinn->n_delays)
    return solve(s, s->from, count, times, states);
  if (s->last > s->from)
    FQ_TRY(sweep(s, &scratch));
  for (size_t k = 0; k < count; k++)
    states_at(s, times[k], states + k * n);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_integrate(const fdnnuq_pinn *pinn, const fdnnuq_pinn_fit *fit,
                                    size_t member, double from, const double *factors, size_t count,
                                    const double *times, double *states, const char *options) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_TRY(fq_pinn_fit_check(fit, member, 1, &from));
  bool same = fit->n_states == pinn->n_states && fit->n_parameters == pinn->n_parameters &&
              fit->curves->start == pinn->start_time;
  for (size_t p = 0; same && p < pinn->n_parameters; p++)
    same = strcmp(fit->names[p], pinn->parameters[p].name) == 0;
  FQ_REQUIRE(same, "the fit is of another problem: its states, parameters or first time differ");
  if (factors)
    FQ_TRY(fq_require_finite("factors", pinn->n_parameters, factors));
  solution s = {pinn, fq_pinn_fit_curves(fit, member), factors,
                .from = fmax(from, pinn->start_time)};
  return integrate(&s, count, times, states, options);
}

fdnnuq_status fdnnuq_pinn_simulate(const fdnnuq_pinn *pinn, fdnnuq_pinn_course_fn course,
                                   void *user, size_t count, const double *times, double *states,
                                   const char *options) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  solution s = {pinn, .course = course, .user = user, .from = pinn->start_time};
  return integrate(&s, count, times, states, options);
}
