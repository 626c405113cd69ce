/* Prints the seconds that the C calls take to evaluate a saved network, and to give its gradient
 * in the inputs, at a number of points. Usage: network_timer FILE COUNT */
#include "harness.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 1024 * 128 };

static fdnnuq_network *network;
static size_t count;
static double x[MOST], y[MOST], gradient[MOST];

static void evaluate(void *context) {
  BENCH_OK(fdnnuq_network_eval(network, count, x, y));
}

static void differentiate(void *context) {
  BENCH_OK(fdnnuq_network_adjoint(network, count, x, y, gradient, NULL));
}

int main(int argc, char **argv) {
  size_t n_in = 0;
  size_t n_out = 0;
  bench_require(argc == 3, "usage: network_timer FILE COUNT");
  count = strtoul(argv[2], NULL, 10);
  BENCH_OK(fdnnuq_network_read(&network, argv[1]));
  BENCH_OK(fdnnuq_network_sizes(network, &n_in, &n_out, NULL));
  bench_require(count <= MOST / (n_in > n_out ? n_in : n_out), "too many points");
  for (size_t i = 0; i < count * n_in; i++)
    x[i] = sin((double)i);
  bench_job jobs[] = {{evaluate}, {differentiate}};
  bench_time(2, jobs);
  printf("%g %g\n", jobs[0].seconds, jobs[1].seconds);
  fdnnuq_release(network);
  return 0;
}
