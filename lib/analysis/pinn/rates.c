#include "analysis/pinn/rates.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* The cube root of the precision balances rounding against truncation. */
#define RELATIVE_STEP 6e-6

static fq_arguments make_arguments(const fdnnuq_pinn *pinn, size_t count, size_t each,
                                   fq_arena *arena) {
  size_t length = each * (1 + pinn->n_delays);
  return (fq_arguments){length, fq_matrix(arena, count, length),
                        fq_matrix(arena, count * pinn->n_states, length)};
}

fdnnuq_status fq_rates_create(fq_rates *rates, const fdnnuq_pinn *pinn, size_t count,
                              fq_arena *arena) {
  size_t n = pinn->n_states;
  *rates = (fq_rates){.pinn = pinn,
                      .count = count,
                      .times = fq_vector(arena, count),
                      .states = make_arguments(pinn, count, n, arena),
                      .parameters = make_arguments(pinn, count, pinn->n_parameters, arena),
                      .values = fq_matrix(arena, count, n),
                      .above = fq_matrix(arena, count, n),
                      .below = fq_matrix(arena, count, n),
                      .held = fq_matrix(arena, 3, count)};
  return fq_arena_status(arena);
}

static const double *row_of(const fq_arguments *arguments, size_t k) {
  return arguments->values + k * arguments->length;
}

/* Where the rate declines, its values become NaN. */
static fdnnuq_status call(const fq_rates *rates, double *values) {
  const fdnnuq_pinn *pinn = rates->pinn;
  size_t n = pinn->n_states;
  size_t together = pinn->rates ? rates->count : 1;
  fq_fill(rates->count * n, NAN, values);
  fq_callback_begin();
  for (size_t k = 0; k < rates->count; k += together) {
    const double *x = row_of(&rates->states, k);
    const double *p = row_of(&rates->parameters, k);
    int32_t code = pinn->rates ? pinn->rates(pinn->user, together, rates->times, x, p, values)
                               : pinn->rate(pinn->user, rates->times[k], x, p, values + k * n);
    if (code < 0)
      return fq_callback_status(code, "the rate");
    if (code > 0)
      fq_fill(together * n, NAN, values + k * n);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_rates_evaluate(const fq_rates *rates) {
  size_t n = rates->pinn->n_states;
  FQ_TRY(call(rates, rates->values));
  for (size_t at = 0; at < rates->count * n; at++)
    if (!isfinite(rates->values[at]))
      return FQ_FAIL(FDNNUQ_NO_SOLUTION, "the rate of state %zu is undefined at t = %g", at % n,
                     rates->times[at / n]);
  return FDNNUQ_OK;
}

/* How one argument may be varied. */
typedef struct leeway {
  double typical, lower, upper;
} leeway;

/* Central, or one-sided where the rate is undefined on the other side. */
static fdnnuq_status difference(const fq_rates *rates, const fq_arguments *of, size_t column,
                                leeway room) {
  size_t n = rates->pinn->n_states;
  size_t count = rates->count;
  double *middle = rates->held;
  double *high = middle + count;
  double *low = high + count;
  for (size_t k = 0; k < count; k++) {
    middle[k] = row_of(of, k)[column];
    double step = RELATIVE_STEP * fmax(fabs(middle[k]), 0.01 * room.typical);
    high[k] = fmin(middle[k] + step, room.upper);
    low[k] = fmax(middle[k] - step, room.lower);
  }
  fq_copy_rows(count, 1, high, 1, of->values + column, of->length);
  FQ_TRY(call(rates, rates->above));
  fq_copy_rows(count, 1, low, 1, of->values + column, of->length);
  FQ_TRY(call(rates, rates->below));
  fq_copy_rows(count, 1, middle, 1, of->values + column, of->length);
  for (size_t k = 0; k < count; k++)
    for (size_t at = k * n; at < (k + 1) * n; at++) {
      bool up = isfinite(rates->above[at]);
      bool down = isfinite(rates->below[at]);
      of->jacobian[at * of->length + column] =
          ((up ? rates->above : rates->values)[at] - (down ? rates->below : rates->values)[at]) /
          ((up ? high : middle)[k] - (down ? low : middle)[k]);
    }
  return FDNNUQ_OK;
}

static leeway leeway_of(const fdnnuq_pinn *pinn, bool parameter, size_t column,
                        const double *scales) {
  if (!parameter)
    return (leeway){scales[column % pinn->n_states], -INFINITY, INFINITY};
  const fq_pinn_parameter *p = pinn->parameters + column % pinn->n_parameters;
  return (leeway){p->guess != 0 ? fabs(p->guess) : fmin(1, p->upper - p->lower), p->lower,
                  p->upper};
}

static fdnnuq_status difference_all(const fq_rates *rates, const double *scales) {
  for (int side = 0; side < 2; side++) {
    const fq_arguments *of = side ? &rates->parameters : &rates->states;
    for (size_t column = 0; column < of->length; column++) {
      leeway room = leeway_of(rates->pinn, side, column, scales);
      if (room.lower < room.upper)
        FQ_TRY(difference(rates, of, column, room));
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status ask(const fq_rates *rates) {
  const fdnnuq_pinn *pinn = rates->pinn;
  const fq_arguments *x = &rates->states;
  const fq_arguments *p = &rates->parameters;
  size_t n = pinn->n_states;
  fq_fill(rates->count * n * x->length, 0, x->jacobian);
  fq_fill(rates->count * n * p->length, 0, p->jacobian);
  fq_callback_begin();
  int32_t code = 0;
  if (pinn->jacobians)
    code = pinn->jacobians(pinn->user, rates->count, rates->times, x->values, p->values,
                           x->jacobian, p->jacobian);
  double unit[FQ_PINN_MOST_CURVES] = {0};
  for (size_t at = 0; pinn->adjoint && !code && at < rates->count * n; at++) {
    size_t k = at / n;
    unit[at % n] = 1;
    code = pinn->adjoint(pinn->user, rates->times[k], row_of(x, k), row_of(p, k), unit,
                         x->jacobian + at * x->length, p->jacobian + at * p->length);
    unit[at % n] = 0;
  }
  return fq_callback_status(code, "the rate's derivative");
}

fdnnuq_status fq_rates_differentiate(const fq_rates *rates, const double *scales) {
  const fdnnuq_pinn *pinn = rates->pinn;
  FQ_TRY(pinn->jacobians || pinn->adjoint ? ask(rates) : difference_all(rates, scales));
  size_t rows = rates->count * pinn->n_states;
  if (!fq_all_finite(rows * rates->states.length, rates->states.jacobian) ||
      !fq_all_finite(rows * rates->parameters.length, rates->parameters.jacobian))
    return FQ_FAIL(FDNNUQ_NO_SOLUTION, "a derivative of the rate is not finite");
  return FDNNUQ_OK;
}

/* A kink spoils the differences at a few times, so an entry must be wrong at a tenth of them. */
static fdnnuq_status compare(const fq_rates *rates, bool parameter, size_t state, size_t column,
                             const double *differences, leeway room) {
  const fdnnuq_pinn *pinn = rates->pinn;
  const fq_arguments *of = parameter ? &rates->parameters : &rates->states;
  size_t wrong = 0;
  for (size_t k = 0; k < rates->count; k++) {
    size_t row = k * pinn->n_states + state;
    double given = of->jacobian[row * of->length + column];
    double found = differences[row * of->length + column];
    double rounding = 1e-5 * fabs(rates->values[row]) / room.typical;
    wrong += fabs(given - found) > 1e-3 * (fabs(given) + fabs(found)) + rounding;
    if (wrong > rates->count / 10)
      return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT,
                     "the derivative of rate %zu by %s %zu is given as %g at t = %g, but "
                     "differences of the rate give %g",
                     state, parameter ? "parameter" : "state", column, given, rates->times[k],
                     found);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_rates_verify(const fq_rates *rates, const double *scales) {
  const fdnnuq_pinn *pinn = rates->pinn;
  if (!pinn->jacobians && !pinn->adjoint)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  fq_rates copy = *rates;
  copy.states.jacobian = fq_matrix(&scratch, rates->count * pinn->n_states, copy.states.length);
  copy.parameters.jacobian =
      fq_matrix(&scratch, rates->count * pinn->n_states, copy.parameters.length);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(difference_all(&copy, scales));
  for (int side = 0; side < 2; side++) {
    const fq_arguments *of = side ? &copy.parameters : &copy.states;
    for (size_t column = 0; column < of->length; column++) {
      leeway room = leeway_of(pinn, side, column, scales);
      for (size_t i = 0; room.lower < room.upper && i < pinn->n_states; i++)
        FQ_TRY(compare(rates, side, i, column, of->jacobian, room));
    }
  }
  return FDNNUQ_OK;
}
