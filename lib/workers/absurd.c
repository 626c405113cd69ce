#include "workers/absurd.h"

#include <math.h>

/* Sums of the squares of larger outputs overflow. */
static const double largest_output = 1e150;

/* Beside an output this many times the data, all of the data are lost in rounding. */
static const double dwarfing = 1e18;

/* A conventional mark counts from this many times the data, where a result would be rejected too.
 * Smaller powers of ten may come from a round starting point. */
static const double far_off = 100, least_power = 1e9;
enum { FEWEST_NINES = 3, MOST_NINES = 9 };

/* Such as 1e10, 9999 or 999.9. The tolerances are those of a double's rounding. */
static bool is_mark(double size) {
  double power = pow(10, round(log10(size)));
  double gap = 1 - size / power;
  if (gap < 1e-15)
    return gap > -1e-15 && power >= least_power;
  double nines = round(-log10(gap));
  return nines >= FEWEST_NINES && nines <= MOST_NINES && fabs(gap - pow(10, -nines)) < 1e-15;
}

static bool is_absurd(double size, double data_size, bool fitted) {
  if (!fitted)
    return size >= largest_output && size / dwarfing >= data_size;
  return size / dwarfing >= data_size || (size / far_off >= data_size && is_mark(size));
}

size_t fq_find_absurd(size_t n_out, const double *y, fq_output_scale scale) {
  double safe =
      scale.fitted && scale.size < largest_output / far_off ? far_off * scale.size : largest_output;
  size_t large = 0;
  for (size_t i = 0; i < n_out; i++)
    large += fabs(y[i]) >= safe;
  for (size_t i = 0; large > 0 && i < n_out; i++)
    if (is_absurd(fabs(y[i]), scale.size, scale.fitted && scale.fitted[i]))
      return i;
  return n_out;
}
