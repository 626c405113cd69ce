#include "analysis/pinn/problem.h"

#include "base/options.h"
#include "bayes/name.h"
#include "numerics/linalg.h"
#include <math.h>

const fq_class fq_pinn_class = {"pinn", NULL};

static const fq_option problem_rows[] = {
    FQ_OPTION(fdnnuq_pinn, time_unit, FQ_REAL, "1", "(0, inf)",
              "A Caputo derivative of order k is multiplied by time_unit^(k - 1), which gives it "
              "the units of an ordinary one."),
    FQ_OPTION(fdnnuq_pinn, gamma_factor, FQ_FLAG, "false", "",
              "Also divide a Caputo derivative of order k by Gamma(1 + k)."),
};
FQ_OPTION_TABLE(fq_pinn_options, "fdnnuq_pinn_create fdnnuq_pinn_create_batch", problem_rows);

static const fq_option parameter_rows[] = {
    FQ_OPTION(fq_pinn_parameter, form, FQ_CHOICE, "constant", "constant|network|legendre",
              "How the parameter depends on time."),
    FQ_OPTION(fq_pinn_parameter, size, FQ_INTEGER, "auto", "[1, 512]",
              "The network's width, by default half that of the states' networks, or the number of "
              "Legendre polynomials, by default 10."),
};
FQ_OPTION_TABLE(fq_pinn_parameter_options, "fdnnuq_pinn_add_parameter", parameter_rows);

bool fq_pinn_is_fractional(const fdnnuq_pinn *pinn) {
  for (size_t i = 0; i < pinn->n_states; i++)
    if (pinn->orders[i] != FQ_NO_ORDER)
      return true;
  return false;
}

static fdnnuq_status create(fdnnuq_pinn **out, size_t n_states, void *user, const char *options) {
  FQ_REQUIRE(n_states >= 1 && n_states <= FQ_PINN_MOST_CURVES,
             "n_states is %zu, but must be from 1 to %d", n_states, FQ_PINN_MOST_CURVES);
  FQ_OWNED fdnnuq_pinn *pinn = NULL;
  FQ_TRY(fq_handle_create(&pinn, &fq_pinn_class, sizeof *pinn));
  fq_arena *arena = &pinn->handle.arena;
  FQ_TRY(fq_options_parse(options, &fq_pinn_options, pinn, arena));
  pinn->n_states = n_states;
  pinn->user = user;
  pinn->start = fq_vector(arena, n_states);
  pinn->scales = fq_vector(arena, n_states);
  pinn->learnt = FQ_NEW(arena, bool, n_states);
  pinn->orders = FQ_NEW(arena, size_t, n_states);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < n_states; i++)
    pinn->orders[i] = FQ_NO_ORDER;
  *out = fdnnuq_retain(pinn);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_create(fdnnuq_pinn **out, size_t n_states, fdnnuq_rate_fn rate,
                                 fdnnuq_rate_adjoint_fn adjoint, void *user, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(rate);
  FQ_TRY(create(out, n_states, user, options));
  (*out)->rate = rate;
  (*out)->adjoint = adjoint;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_create_batch(fdnnuq_pinn **out, size_t n_states,
                                       fdnnuq_pinn_rates_fn rates,
                                       fdnnuq_pinn_jacobians_fn jacobians, void *user,
                                       const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(rates);
  FQ_TRY(create(out, n_states, user, options));
  (*out)->rates = rates;
  (*out)->jacobians = jacobians;
  return FDNNUQ_OK;
}

static size_t index_of(const fdnnuq_pinn *pinn, const char *name) {
  size_t i = 0;
  while (i < pinn->n_parameters && strcmp(pinn->parameters[i].name, name) != 0)
    i++;
  return i;
}

fdnnuq_status fdnnuq_pinn_add_parameter(fdnnuq_pinn *pinn, const char *name, double guess,
                                        double lower, double upper, const char *options) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_REQUIRE_POINTER(name);
  FQ_TRY(fq_check_name(name));
  FQ_REQUIRE(index_of(pinn, name) == pinn->n_parameters, "there is already a parameter '%s'", name);
  FQ_REQUIRE(pinn->n_parameters < FQ_PINN_MOST_CURVES, "there may be at most %d parameters",
             FQ_PINN_MOST_CURVES);
  bool known = lower == guess && guess == upper;
  FQ_REQUIRE(isfinite(guess) && (known || (lower < guess && guess < upper)),
             "the guess for '%s' is %g, but must lie strictly between its bounds, %g and %g", name,
             guess, lower, upper);
  FQ_SCRATCH(scratch);
  fq_pinn_parameter added = {.guess = guess, .lower = lower, .upper = upper};
  FQ_TRY(fq_options_parse(options, &fq_pinn_parameter_options, &added, &scratch));
  FQ_REQUIRE(!known || added.form == FQ_FORM_CONSTANT, "'%s' is known, so it cannot vary", name);
  FQ_REQUIRE(added.form != FQ_FORM_CONSTANT || added.size == FQ_AUTO,
             "'%s' has a size, so it needs form=network or form=legendre", name);
  added.name = fq_clone_text(&pinn->handle.arena, name);
  FQ_TRY(fq_arena_status(&pinn->handle.arena));
  pinn->parameters[pinn->n_parameters++] = added;
  return FDNNUQ_OK;
}

static fdnnuq_status find_parameter(const fdnnuq_pinn *pinn, const char *name, size_t *index) {
  *index = index_of(pinn, name);
  FQ_REQUIRE(*index < pinn->n_parameters, "there is no parameter '%s'", name);
  return FDNNUQ_OK;
}

static fdnnuq_status check_state(const fdnnuq_pinn *pinn, size_t state) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_REQUIRE(state < pinn->n_states, "there is no state %zu: the last is %zu", state,
             pinn->n_states - 1);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_set_order(fdnnuq_pinn *pinn, size_t state, const char *parameter) {
  FQ_TRY(check_state(pinn, state));
  size_t index = FQ_NO_ORDER;
  if (parameter) {
    FQ_TRY(find_parameter(pinn, parameter, &index));
    const fq_pinn_parameter *order = pinn->parameters + index;
    FQ_REQUIRE(order->lower >= 0 && order->upper <= 1 && order->guess > 0,
               "an order lies in (0, 1], but '%s' has the bounds %g and %g", parameter,
               order->lower, order->upper);
  }
  pinn->orders[state] = index;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_add_delay(fdnnuq_pinn *pinn, const char *parameter) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_REQUIRE_POINTER(parameter);
  FQ_REQUIRE(pinn->n_delays < FQ_PINN_MOST_DELAYS, "there may be at most %d delays",
             FQ_PINN_MOST_DELAYS);
  size_t index = 0;
  FQ_TRY(find_parameter(pinn, parameter, &index));
  const fq_pinn_parameter *delay = pinn->parameters + index;
  FQ_REQUIRE(delay->lower >= 0 && delay->guess > 0,
             "a delay is positive, but '%s' has the lower bound %g", parameter, delay->lower);
  pinn->delays[pinn->n_delays++] = index;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_add_break(fdnnuq_pinn *pinn, double time) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_TRY(fq_require_finite("time", 1, &time));
  FQ_REQUIRE(pinn->n_breaks < FQ_PINN_MOST_BREAKS, "there may be at most %d breaks",
             FQ_PINN_MOST_BREAKS);
  pinn->breaks[pinn->n_breaks++] = time;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_set_start(fdnnuq_pinn *pinn, double time, const double *state,
                                    const int32_t *learnt, fdnnuq_pinn_history_fn history) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_TRY(fq_require_finite("time", 1, &time));
  FQ_TRY(fq_require_finite("state", pinn->n_states, state));
  pinn->start_time = time;
  pinn->history = history;
  fq_copy(pinn->n_states, state, pinn->start);
  for (size_t i = 0; i < pinn->n_states; i++)
    pinn->learnt[i] = learnt && learnt[i];
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_set_scales(fdnnuq_pinn *pinn, const double *scales) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_TRY(fq_require_finite("scales", pinn->n_states, scales));
  for (size_t i = 0; i < pinn->n_states; i++)
    FQ_REQUIRE(scales[i] >= 0, "scales[%zu] is negative", i);
  fq_copy(pinn->n_states, scales, pinn->scales);
  return FDNNUQ_OK;
}

static fdnnuq_status check_series(const fdnnuq_pinn *pinn, size_t count, const double *from,
                                  const double *times, const double *values, const double *sd) {
  FQ_TRY(fq_require_finite(from ? "to" : "times", count, times));
  FQ_REQUIRE_POINTER(values);
  FQ_REQUIRE(!pinn->n_series || !sd == !pinn->series->sd,
             "give sd for all series or for none: the first has %s", sd ? "none" : "it");
  bool any = false;
  for (size_t k = 0; k < count; k++) {
    FQ_REQUIRE(!isinf(values[k]), "values[%zu] is infinite", k);
    FQ_REQUIRE(!from || from[k] < times[k], "from[%zu] is %g, which is not before to[%zu], %g", k,
               from[k], k, times[k]);
    if (isnan(values[k]))
      continue;
    FQ_REQUIRE(!sd || (sd[k] > 0 && isfinite(sd[k])),
               "sd[%zu] is %g, but must be positive and finite", k, sd[k]);
    any = true;
  }
  FQ_REQUIRE(any, "the series has no values");
  return FDNNUQ_OK;
}

/* These entries of `column`, or NULL if it is. */
static double *pick(fq_arena *arena, size_t count, const size_t *order, const double *column) {
  double *copy = column ? fq_vector(arena, count) : NULL;
  for (size_t k = 0; copy && k < count; k++)
    copy[k] = column[order[k]];
  return copy;
}

static fdnnuq_status add_series(fdnnuq_pinn *pinn, const double *shares, size_t count,
                                const double *from, const double *times, const double *values,
                                const double *sd) {
  FQ_TRY(check_series(pinn, count, from, times, values, sd));
  fq_arena *arena = &pinn->handle.arena;
  FQ_SCRATCH(scratch);
  size_t *order = FQ_NEW(&scratch, size_t, count);
  FQ_TRY(fq_arena_status(&scratch));
  fq_order_by(count, times, order);
  size_t kept = 0;
  for (size_t k = 0; k < count; k++)
    if (!isnan(values[order[k]]))
      order[kept++] = order[k];
  fq_pinn_series added = {.count = kept,
                          .shares = fq_clone(arena, pinn->n_states, shares),
                          .times = pick(arena, kept, order, times),
                          .from = pick(arena, kept, order, from),
                          .values = pick(arena, kept, order, values),
                          .sd = pick(arena, kept, order, sd)};
  pinn->series = fq_arena_resize(arena, pinn->series, pinn->n_series + 1, 1, sizeof added);
  FQ_TRY(fq_arena_status(arena));
  pinn->series[pinn->n_series++] = added;
  return FDNNUQ_OK;
}

static fdnnuq_status observe_state(fdnnuq_pinn *pinn, size_t state, size_t count,
                                   const double *from, const double *times, const double *values,
                                   const double *sd) {
  FQ_TRY(check_state(pinn, state));
  double shares[FQ_PINN_MOST_CURVES] = {0};
  shares[state] = 1;
  return add_series(pinn, shares, count, from, times, values, sd);
}

fdnnuq_status fdnnuq_pinn_observe(fdnnuq_pinn *pinn, size_t state, size_t count,
                                  const double *times, const double *values, const double *sd) {
  return observe_state(pinn, state, count, NULL, times, values, sd);
}

fdnnuq_status fdnnuq_pinn_observe_increments(fdnnuq_pinn *pinn, size_t state, size_t count,
                                             const double *from, const double *to,
                                             const double *values, const double *sd) {
  FQ_TRY(fq_require_finite("from", count, from));
  return observe_state(pinn, state, count, from, to, values, sd);
}

fdnnuq_status fdnnuq_pinn_observe_sum(fdnnuq_pinn *pinn, const double *shares, size_t count,
                                      const double *times, const double *values, const double *sd) {
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_TRY(fq_require_finite("shares", pinn->n_states, shares));
  FQ_REQUIRE(fq_dot(pinn->n_states, shares, shares) > 0, "all the shares are zero");
  return add_series(pinn, shares, count, NULL, times, values, sd);
}
