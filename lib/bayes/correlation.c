#include "bayes/correlation.h"

#include "numerics/special.h"

/* Other smoothnesses are tabulated, with their slopes, against the logarithm of r^2. */
enum { FIRST = -60, LAST = 12, KNOTS_A_UNIT = 50, KNOTS = (LAST - FIRST) * KNOTS_A_UNIT + 2 };

/* The Matern correlation is the mean of exp(-nu r^2 / 2g) over g ~ gamma(nu, 1). In log g the
 * trapezoid rule converges geometrically. */
static void tabulate(double nu, double *values) {
  double step = 0.25 / sqrt(fmax(nu, 1));
  double from = fmax(FIRST - 10, log(nu) - 40 / nu - 9 / sqrt(nu));
  double to = log(nu + 40 + 10 * sqrt(nu));
  for (int node = 0; from + node * step < to; node++) {
    double log_g = from + node * step;
    double weight = step * exp(fq_gamma_log_kernel(nu, log_g));
    for (size_t knot = 0; knot < KNOTS; knot++) {
      double exponent = nu / 2 * exp(FIRST + (double)knot / KNOTS_A_UNIT - log_g);
      if (exponent > 50)
        break;
      double term = weight * exp(-exponent);
      values[2 * knot] += term;
      values[2 * knot + 1] -= term * exponent / KNOTS_A_UNIT;
    }
  }
}

fdnnuq_status fq_correlation_create(fq_correlation *self, fq_arena *arena, double smoothness) {
  *self = (fq_correlation){smoothness};
  if (smoothness == 0.5 || smoothness == 1.5 || smoothness == 2.5 || isinf(smoothness))
    return FDNNUQ_OK;
  double *values = fq_matrix(arena, KNOTS, 2);
  FQ_TRY(fq_arena_status(arena));
  tabulate(smoothness, values);
  self->values = values;
  return FDNNUQ_OK;
}

/* Hermite's cubic. */
static double interpolate(const double *values, double square) {
  double place = (log(square) - FIRST) * KNOTS_A_UNIT;
  if (place < 0 || place >= KNOTS - 1)
    return place < 0;
  size_t knot = (size_t)place;
  const double *at = values + 2 * knot;
  double t = place - (double)knot;
  double rise = at[2] - at[0];
  return at[0] + t * (rise + (1 - t) * ((at[1] - rise) * (1 - t) - (at[3] - rise) * t));
}

/* Past this exponent a correlation is taken as 0, since products of tiny ones would be subnormal,
 * and slow. */
static double decay(double exponent) {
  return exponent < 60 ? exp(-exponent) : 0;
}

void fq_correlate(const fq_correlation *self, size_t count, double *squares) {
  double nu = self->smoothness;
  double linear = nu > 1;
  double quadratic = nu > 2 ? 1.0 / 3 : 0;
  for (size_t i = 0; i < count; i++)
    if (self->values) {
      squares[i] = interpolate(self->values, squares[i]);
    } else if (isinf(nu)) {
      squares[i] = decay(squares[i] / 2);
    } else {
      double s = sqrt(2 * nu * squares[i]);
      squares[i] = (1 + s * (linear + s * quadratic)) * decay(s);
    }
}
