/* The compiled rates and models of this area's cases. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

int32_t predators(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = (p[0] - p[1] * u[1]) * u[0];
  rate[1] = (p[3] * u[0] - p[2]) * u[1];
  return 0;
}

int32_t epidemic(void *user, double t, const double *u, const double *p, double *rate) {
  double infected = p[0] * u[0] * u[2];
  rate[0] = -infected;
  rate[1] = infected - u[1] / 3;
  rate[2] = u[1] / 3 - u[2] / 5;
  rate[3] = p[1] * u[2] / 5 - u[3] / 7;
  return 0;
}

int32_t kinetics(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = 1e4 * p[2] * u[1] * u[2] - 0.04 * p[0] * u[0];
  rate[2] = 3e7 * p[1] * u[1] * u[1];
  rate[1] = -rate[0] - rate[2];
  return 0;
}

/* These have the type fdnnuq_batch_fn, and both sides call them with many points at once. */

int32_t ishigami(void *user, size_t count, const double *x, double *y, int32_t *status) {
  for (size_t k = 0; k < count; k++, x += 3)
    y[k] = sin(x[0]) * (1 + 0.1 * x[2] * x[2] * x[2] * x[2]) + 7 * sin(x[1]) * sin(x[1]);
  return 0;
}

int32_t g_function(void *user, size_t count, const double *x, double *y, int32_t *status) {
  for (size_t k = 0; k < count; k++, x += 20) {
    y[k] = 1;
    for (size_t i = 0; i < 20; i++)
      y[k] *= (fabs(4 * x[i] - 2) + i) / (1 + i);
  }
  return 0;
}
