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
