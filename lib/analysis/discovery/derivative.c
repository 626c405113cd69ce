/* Derivatives from local polynomials, on any grid. */
#include "analysis/discovery/series.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_WINDOW = 2001, MOST_TRIALS = 500 };

typedef struct settings {
  size_t window, degree;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, window, FQ_INTEGER, "auto", "[2, 2001]",
              "Points under each polynomial. With auto, by leave-one-out error."),
    FQ_OPTION(settings, degree, FQ_INTEGER, "auto", "[0, 10]",
              "The polynomials' degree. With auto, 4, or 6 above the second derivative."),
};
FQ_OPTION_TABLE(fq_derivative_options, "fdnnuq_derivative", rows);

fdnnuq_status fq_check_times(size_t first, size_t count, const double *times) {
  FQ_REQUIRE_POINTER(times);
  for (size_t i = first; i < first + count; i++) {
    FQ_REQUIRE(isfinite(times[i]), "times[%zu] is %g, but must be finite", i, times[i]);
    FQ_REQUIRE(i == first || times[i] > times[i - 1],
               "the times must increase, but times[%zu] is %.10g and follows %.10g", i, times[i],
               times[i - 1]);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_filter_create(fq_filter *self, size_t count, const double *times, size_t window,
                               size_t degree, size_t order, fq_arena *arena) {
  *self = (fq_filter){.count = count,
                      .window = window,
                      .degree = degree,
                      .order = order,
                      .times = times,
                      .even = true,
                      .centre = SIZE_MAX,
                      .weights = fq_vector(arena, window),
                      .work = fq_matrix(arena, 3, window)};
  double step = (times[count - 1] - times[0]) / (count - 1);
  for (size_t i = 1; i < count && self->even; i++)
    self->even = fabs(times[i] - times[i - 1] - step) < 1e-9 * step;
  return fq_arena_status(arena);
}

/* Sums p(z) p^(order)(0) / |p|^2 over the polynomials that are orthogonal on the nodes z. They
 * follow p_next = (z - alpha) p - beta p_last, and so do their derivatives at 0. */
static void find_weights(fq_filter *self, const double *times) {
  size_t n = self->window;
  double span = times[n - 1] - times[0];
  double *z = self->work;
  double *p = z + n;
  double *last = p + n;
  double at_zero[FQ_MOST_ORDER + 1] = {pow(span, -(double)self->order)};
  double last_at_zero[FQ_MOST_ORDER + 1] = {0};
  for (size_t j = 0; j < n; j++) {
    z[j] = (times[j] - times[self->centre]) / span;
    p[j] = 1;
    last[j] = self->weights[j] = 0;
  }
  double last_square = 1;
  for (size_t k = 0; k <= self->degree; k++) {
    double square = fq_dot(n, p, p);
    fq_axpy(n, at_zero[self->order] / square, p, self->weights);
    double alpha = 0;
    double beta = square / last_square;
    for (size_t j = 0; j < n; j++)
      alpha += z[j] * p[j] * p[j];
    alpha /= square;
    for (size_t j = 0; j < n; j++)
      last[j] = (z[j] - alpha) * p[j] - beta * last[j];
    for (size_t r = 0; r <= self->order; r++)
      last_at_zero[r] = (r ? r * at_zero[r - 1] : 0) - alpha * at_zero[r] - beta * last_at_zero[r];
    fq_swap(n, p, last);
    fq_swap(self->order + 1, at_zero, last_at_zero);
    last_square = square;
  }
}

/* Readies the weights for point i, and gives its window's first point. */
static size_t move_to(fq_filter *self, size_t i) {
  size_t first = fq_min(i - fq_min(i, self->window / 2), self->count - self->window);
  if (!self->even || self->centre != i - first) {
    self->centre = i - first;
    find_weights(self, self->times + first);
  }
  return first;
}

const double *fq_filter_weights(fq_filter *self, size_t i) {
  move_to(self, i);
  return self->weights;
}

void fq_filter_apply(fq_filter *self, size_t outer, size_t inner, const double *from, double *to) {
  for (size_t i = 0; i < self->count; i++) {
    size_t first = move_to(self, i);
    for (size_t o = 0; o < outer; o++) {
      const double *window = from + (o * self->count + first) * inner;
      double *result = to + (o * self->count + i) * inner;
      if (inner == 1)
        *result = fq_dot(self->window, self->weights, window);
      else
        fq_gemv('T', self->window, inner, 1, window, self->weights, 0, result);
    }
  }
}

/* A linear smoother's left-out residual is its residual over one minus the point's own weight. The
 * ends, which extrapolate, are passed over. */
static double left_out_error(fq_filter *smoother, const double *values) {
  size_t margin = smoother->degree / 2 + 1;
  size_t stride = smoother->count / MOST_TRIALS + 1;
  double error = 0;
  for (size_t i = margin; i + margin < smoother->count; i += stride) {
    size_t first = move_to(smoother, i);
    double residual = values[i] - fq_dot(smoother->window, smoother->weights, values + first);
    error = hypot(error, residual / (1 - smoother->weights[i - first]));
  }
  return error;
}

/* A derivative needs more smoothing than a value does, so a near tie goes to the wider window. */
static fdnnuq_status choose_window(size_t count, const double *times, const double *values,
                                   size_t degree, size_t *best) {
  size_t narrowest = (degree + 2) | 1;
  double least = INFINITY;
  *best = fq_min(narrowest, count);
  for (size_t window = narrowest; window <= fq_min(count, MOST_WINDOW);
       window = (window + window / 4 + 1) | 1) {
    FQ_SCRATCH(scratch);
    fq_filter smoother;
    FQ_TRY(fq_filter_create(&smoother, count, times, window, degree, 0, &scratch));
    double error = left_out_error(&smoother, values);
    if (error > 2 * least)
      break;
    least = fmin(least, error);
    *best = error <= 1.01 * least ? window : *best;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status differentiate(size_t count, const double *times, double *values, size_t order,
                                   settings options, bool mend) {
  FQ_SCRATCH(scratch);
  if (mend)
    FQ_TRY(fq_screen(&(fq_lines){1, &count, times, values}, true, &(fq_series_facts){0}));
  if (options.window == FQ_AUTO)
    FQ_TRY(choose_window(count, times, values, options.degree, &options.window));
  double *copy = fq_clone(&scratch, count, values);
  fq_filter filter;
  FQ_TRY(fq_filter_create(&filter, count, times, options.window, options.degree, order, &scratch));
  fq_filter_apply(&filter, 1, 1, copy, values);
  return FDNNUQ_OK;
}

static fdnnuq_status complete(settings *options, size_t count, size_t order) {
  size_t points = options->window == FQ_AUTO ? count : options->window;
  FQ_REQUIRE(order <= FQ_MOST_ORDER, "order is %zu, but the highest is 4", order);
  FQ_REQUIRE(points <= count, "window is %zu, but there are only %zu times", points, count);
  FQ_REQUIRE(points > fq_max(order, 1), "%zu points are too few for a derivative of order %zu",
             points, order);
  if (options->degree == FQ_AUTO)
    options->degree = fq_min(order > 2 ? 6 : 4, points - 1);
  FQ_REQUIRE(options->degree >= order && options->degree < points,
             "degree is %zu, but must be at least the order, %zu, and under the %zu points",
             options->degree, order, points);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_derivative(size_t count, size_t columns, const double *times,
                                const double *values, size_t order, double *derivative,
                                const char *options) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_POINTER(derivative);
  FQ_SCRATCH(scratch);
  settings own;
  fq_series_settings shared;
  fq_option_group groups[] = {{&fq_derivative_options, &own}, {&fq_mend_options, &shared}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  FQ_TRY(complete(&own, count, order));
  double *series = fq_matrix(&scratch, columns, count);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_check_times(0, count, times));
  FQ_TRY(fq_require_finite("values", count * columns, values));
  fq_transpose(count, columns, values, series);
  for (size_t j = 0; j < columns; j++)
    FQ_TRY(differentiate(count, times, series + j * count, order, own, shared.mend));
  fq_transpose(columns, count, series, derivative);
  return FDNNUQ_OK;
}
