#include "mcmc/bridge.h"

#include <math.h>

/* The mean and relative variance of the chance that a draw is taken for one of the other side's. */
static double confusion(const fq_log_ratios *draws, double sign, double shift, double *variance) {
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < draws->count; i++) {
    double chance = 1 / (1 + exp(sign * (draws->values[i] - shift)));
    sum += chance;
    squares += chance * chance;
  }
  *variance = (double)draws->count * squares / (sum * sum) - 1;
  return sum / (double)draws->count;
}

/* The estimate is where the two confusions balance. Their ratio is monotone, so bisect. */
double fq_bridge(const fq_log_ratios *from_p, const fq_log_ratios *from_q, double *error) {
  double low = INFINITY;
  double high = -INFINITY;
  for (size_t i = 0; i < from_p->count; i++) {
    low = fmin(low, from_p->values[i] - 50);
    high = fmax(high, from_p->values[i] + 50);
  }
  double odds = log(from_q->effective / from_p->effective);
  double variance_p = 0;
  double variance_q = 0;
  for (int halving = 0; halving < 80 && high - low > 1e-5; halving++) {
    double middle = (low + high) / 2;
    if (from_p->effective * confusion(from_p, 1, middle + odds, &variance_p) >
        from_q->effective * confusion(from_q, -1, middle + odds, &variance_q))
      high = middle;
    else
      low = middle;
  }
  if (error)
    *error = sqrt(fmax(variance_p / from_p->effective + variance_q / from_q->effective, 0) + 1e-10);
  if (error && isnan(variance_p + variance_q))
    *error = INFINITY;
  return (low + high) / 2;
}
