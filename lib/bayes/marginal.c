#include "bayes/marginal.h"

#include "bayes/table.h"
#include "numerics/simd/simd.h"
#include "numerics/special.h"
#include <float.h>
#include <string.h>

static const struct {
  const char *name, *a, *b;
  double lower, upper; /* the support before truncation */
  double least_a;      /* a must be above this */
} families[] = {
    [FQ_UNIFORM] = {"uniform", "lo", "hi", -INFINITY, INFINITY, -INFINITY},
    [FQ_LOGUNIFORM] = {"loguniform", "lo", "hi", 0, INFINITY, 0},
    [FQ_NORMAL] = {"normal", "mean", "sd", -INFINITY, INFINITY, -INFINITY},
    [FQ_LOGNORMAL] = {"lognormal", "mu", "sigma", 0, INFINITY, -INFINITY},
    [FQ_CAUCHY] = {"cauchy", "location", "scale", -INFINITY, INFINITY, -INFINITY},
    [FQ_GAMMA] = {"gamma", "shape", "rate", 0, INFINITY, 0},
    [FQ_BETA] = {"beta", "a", "b", 0, 1, 0},
};

static bool is_flat(fq_family family) {
  return family == FQ_UNIFORM || family == FQ_LOGUNIFORM;
}

static bool is_shape(double a) {
  return a >= 1e-6 && a <= 1e9;
}

static fdnnuq_status check_parameters(fq_family family, double a, double b) {
  const char *name = families[family].name;
  FQ_REQUIRE(isfinite(a) && isfinite(b), "%s(%g, %g): %s and %s must be finite", name, a, b,
             families[family].a, families[family].b);
  FQ_REQUIRE(a > families[family].least_a, "%s(%g, %g): %s must be positive", name, a, b,
             families[family].a);
  if (is_flat(family))
    FQ_REQUIRE(a < b && isfinite(b - a), "%s(%g, %g): hi - lo must be positive and finite", name, a,
               b);
  else
    FQ_REQUIRE(b > 0, "%s(%g, %g): %s must be positive", name, a, b, families[family].b);
  FQ_REQUIRE(family != FQ_LOGNORMAL || fabs(a) < 700,
             "lognormal(%g, %g): mu is the mean of the logarithm, and e^mu is out of range", a, b);
  FQ_REQUIRE(family < FQ_GAMMA || (is_shape(a) && (family == FQ_GAMMA || is_shape(b))),
             "%s(%g, %g): a shape must be from 1e-6 to 1e9", name, a, b);
  return FDNNUQ_OK;
}

fdnnuq_status fq_marginal_describe(fq_marginal *self, const char *family, double a, double b,
                                   double lower, double upper) {
  FQ_REQUIRE_POINTER(family);
  size_t index = 0;
  while (index < FQ_COUNT(families) && strcmp(family, families[index].name) != 0)
    index++;
  FQ_REQUIRE(index < FQ_COUNT(families),
             "unknown family '%.100s'; the families are uniform, loguniform, normal, lognormal, "
             "cauchy, gamma and beta",
             family);
  *self = (fq_marginal){.family = (fq_family)index, .a = a, .b = b};
  FQ_TRY(check_parameters(self->family, a, b));
  double from = is_flat(self->family) ? a : families[index].lower;
  double to = is_flat(self->family) ? b : families[index].upper;
  self->lower = fmax(from, lower);
  self->upper = fmin(to, upper);
  FQ_REQUIRE(nextafter(self->lower, INFINITY) < self->upper,
             "%s(%g, %g) has no values between lower=%g and upper=%g", family, a, b, self->lower,
             self->upper);
  return FDNNUQ_OK;
}

/* The number next to `end` on the side of `other`. Solvers choke on subnormal numbers. */
static double inside(double end, double other) {
  return end == 0 && fabs(other) > DBL_MIN ? copysign(DBL_MIN, other) : nextafter(end, other);
}

/* log(x / y) for positive numbers, also when they are close or their ratio overflows. */
static double log_ratio(double x, double y) {
  double excess = (x - y) / y;
  return isfinite(excess) && excess > -0.5 ? log1p(excess) : log(x) - log(y);
}

void fq_marginal_set_limits(fq_marginal *self) {
  self->least = inside(self->lower, self->upper);
  self->most = inside(self->upper, self->lower);
}

fdnnuq_status fq_marginal_prepare(fq_marginal *self, fq_arena *arena) {
  fq_marginal_set_limits(self);
  if (is_flat(self->family)) {
    self->width = self->family == FQ_UNIFORM ? self->upper - self->lower
                                             : log_ratio(self->upper, self->lower);
    self->log_width = log(self->width);
    return FDNNUQ_OK;
  }
  if (self->family < FQ_GAMMA && self->lower == families[self->family].lower &&
      self->upper == families[self->family].upper)
    return FDNNUQ_OK;
  return fq_truncated_prepare(self, arena);
}

/* From the nearer tail, whose probability keeps its relative accuracy. */
static inline double closed_map(const fq_marginal *self, double z, double tail) {
  if (self->family == FQ_LOGNORMAL)
    return exp(self->a + self->b * z);
  tail = copysign(tail, -z);
  if (self->family == FQ_CAUCHY)
    return self->a - self->b / tan(M_PI * tail);
  double end = signbit(z) ? self->lower : self->upper;
  return self->family == FQ_UNIFORM ? end + self->width * tail : end * exp(self->width * tail);
}

/* Whether the table serves at z. Beyond it, a family's map is found by root finding. */
static bool is_tabulated(const fq_marginal *self, double z) {
  return self->table && (fabs(z) <= FQ_TABLE_REACH || self->family == FQ_CUSTOM);
}

static inline double map(const fq_marginal *self, double z, double tail) {
  double x = !self->table            ? closed_map(self, z, tail)
             : is_tabulated(self, z) ? fq_table_map(self->table, z)
                                     : fq_truncated_map(self, z);
  x = x > self->least ? x : self->least;
  return x < self->most ? x : self->most;
}

/* Entries go through the vector functions in tiles of up to this many. */
enum { TILE = 128 };

typedef struct {
  size_t row, rows, first, count;
} tile;

static inline bool next_tile(tile *t, size_t rows, size_t count) {
  t->first += t->count;
  if (t->first == count) {
    t->row += t->rows;
    t->first = 0;
  }
  t->rows = fq_min(rows - t->row, TILE);
  t->count = fq_min(count - t->first, t->rows > 32 ? 1 : t->rows > 4 ? TILE / 32 : TILE / 4);
  return t->rows > 0 && t->count > 0;
}

static inline void apply_to_tile(fq_each_fn f, const tile *t, const fq_marginal_column *columns,
                                 size_t width, const double *z, double *results) {
  for (size_t k = 0; k < t->count; k++)
    for (size_t i = 0; i < t->rows; i++)
      results[k * t->rows + i] = z[(t->row + i) * width + columns[t->first + k].index];
  f(t->count * t->rows, results, results);
}

void fq_marginals_map(size_t count, const fq_marginal_column *columns, size_t rows, size_t width,
                      double *values) {
  double tails[TILE];
  for (tile t = {0}; next_tile(&t, rows, count);) {
    apply_to_tile(fq_elementary()->normal_tail, &t, columns, width, values, tails);
    for (size_t k = 0; k < t.count; k++) {
      const fq_marginal_column column = columns[t.first + k];
      double *value = values + t.row * width + column.index;
      for (size_t i = 0; i < t.rows; i++, value += width)
        *value = map(column.marginal, *value, tails[k * t.rows + i]);
    }
  }
}

/* log(1 + t^2) */
static double log_one_plus_square(double t) {
  return fabs(t) < 1e100 ? log1p(t * t) : 2 * log(fabs(t));
}

double fq_family_log_density(const fq_marginal *self, double x, double log_x, double log_y) {
  switch (self->family) {
  case FQ_UNIFORM:
    return -self->log_width;
  case FQ_LOGUNIFORM:
    return -self->log_width - log_x;
  case FQ_NORMAL:
    return fq_normal_log_density((x - self->a) / self->b) - log(self->b);
  case FQ_LOGNORMAL:
    return fq_normal_log_density((log_x - self->a) / self->b) - log(self->b) - log_x;
  case FQ_GAMMA:
    return fq_gamma_log_kernel(self->a, log_x + log(self->b)) - log_x;
  case FQ_BETA:
    return fq_beta_log_kernel(self->a, self->b, log_x, log_y) - log_x - log_y;
  default:
    return -log_one_plus_square((x - self->a) / self->b) - log(M_PI * self->b);
  }
}

double fq_marginal_log_density(const fq_marginal *self, double x) {
  if (self->family == FQ_CUSTOM)
    return fq_table_log_density(self->table, x);
  double log_x = families[self->family].lower == 0 ? log(x) : 0;
  double log_y = self->family == FQ_BETA ? log1p(-x) : 0;
  return fq_family_log_density(self, x, log_x, log_y) - self->log_mass;
}

static inline double slope(const fq_marginal *self, double z, double x, double density) {
  double value;
  if (is_tabulated(self, z))
    value = fq_table_slope(self->table, z, x);
  else if (self->family == FQ_LOGNORMAL && !self->table)
    value = self->b * x;
  else if (is_flat(self->family))
    value = self->width * density * (self->family == FQ_UNIFORM ? 1 : x);
  else
    value = exp(fq_normal_log_density(z) - fq_marginal_log_density(self, x));
  return value < DBL_MAX ? value : DBL_MAX;
}

void fq_marginals_pullback(size_t count, const fq_marginal_column *columns, size_t rows,
                           size_t width, const double *z, const double *x, double *gradient) {
  double densities[TILE];
  for (tile t = {0}; next_tile(&t, rows, count);) {
    apply_to_tile(fq_elementary()->normal_density, &t, columns, width, z, densities);
    for (size_t k = 0; k < t.count; k++) {
      const fq_marginal_column column = columns[t.first + k];
      for (size_t i = 0, at = t.row * width + column.index; i < t.rows; i++, at += width)
        gradient[at] *= slope(column.marginal, z[at], x[at], densities[k * t.rows + i]);
    }
  }
}

double fq_marginal_unmap(const fq_marginal *self, double x) {
  if (self->table)
    return self->family == FQ_CUSTOM ? fq_table_unmap(self->table, x) : fq_truncated_unmap(self, x);
  if (self->family == FQ_NORMAL)
    return (x - self->a) / self->b;
  if (self->family == FQ_LOGNORMAL)
    return (log(x) - self->a) / self->b;
  if (self->family == FQ_CAUCHY)
    return copysign(fq_normal_quantile(atan2(self->b, fabs(x - self->a)) / M_PI), x - self->a);
  double below = self->family == FQ_UNIFORM ? x - self->lower : log_ratio(x, self->lower);
  double above = self->family == FQ_UNIFORM ? self->upper - x : log_ratio(self->upper, x);
  return copysign(fq_normal_quantile_of_log(log_ratio(fmin(below, above), self->width)),
                  below - above);
}
