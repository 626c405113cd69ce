#include "numerics/caputo/caputo.h"

#include <math.h>

/* a_m = m^(1 - gamma) ((1 + 1/m)^(1 - gamma) - 1), in which nothing cancels. */
void fq_caputo_weights(double gamma, size_t count, double *weights, double *by_order) {
  for (size_t i = 0; i < count; i++) {
    double m = (double)i;
    double power = pow(m, 1 - gamma);
    weights[i] = i ? power * expm1((1 - gamma) * log1p(1 / m)) : 1;
    if (by_order)
      by_order[i] = i ? -weights[i] * log1p(m) - power * log1p(1 / m) : 0;
  }
}

double fq_caputo_scale(double gamma, double step) {
  return pow(step, gamma) * tgamma(2 - gamma);
}
