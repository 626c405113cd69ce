/* A solver of any size that costs next to nothing, so that the library's own time is what shows.
 * Output j observes parameter j mod n_in, ever more weakly, and with a little of the next one. */
#include <stddef.h>
#include <stdint.h>

int32_t toy_forward(void *user, const double *x, double *y);

__attribute__((visibility("default"))) int32_t toy_forward(void *user, const double *x, double *y) {
  const size_t *sizes = user;
  size_t n_in = sizes[0];
  size_t n_out = sizes[1];
  for (size_t i = 0; i < n_in && i < n_out; i++)
    y[i] = x[i] * (1 + 0.1 * x[(i + 1) % n_in]) / (double)(1 + i);
  for (size_t j = n_in; j < n_out; j++)
    y[j] = y[j - n_in];
  return 0;
}

int32_t toy_rate(void *user, double t, const double *u, const double *p, double *rate);

/* A cascade of p[1] states, each relaxing at the speed p[0] towards the one before it. */
__attribute__((visibility("default"))) int32_t toy_rate(void *user, double t, const double *u,
                                                        const double *p, double *rate) {
  for (size_t i = 0; i < (size_t)p[1]; i++)
    rate[i] = p[0] * ((i ? u[i - 1] : 0) - u[i]);
  return 0;
}
