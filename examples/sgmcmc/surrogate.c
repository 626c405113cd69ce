/* Fits a Bayesian network to runs of a solver, and tries its error bars inside and outside the
 * range of those runs. The one argument, if given, holds options, such as "steps=20000 width=32".
 */
#include "support.h"

#include <fdnnuq.h>
#include <math.h>
#include <stdio.h>

enum { RUNS = 150, TRIALS = 400 };

/* A damped oscillator's displacement at time 1, given its damping and its frequency. */
static double solve(const double *x) {
  return exp(-x[0]) * cos(x[1]);
}

/* An additive sequence that fills [0, 1] x [low, high] evenly. */
static void place(size_t index, double low, double high, double *x) {
  x[0] = fmod(0.7548776662 * (double)index, 1);
  x[1] = low + (high - low) * fmod(0.5698402910 * (double)index, 1);
}

static void try_out(const fdnnuq_bayesian_network *network, double low, double high) {
  double squares = 0;
  double variance = 0;
  int covered = 0;
  for (size_t i = 0; i < TRIALS; i++) {
    double x[2];
    double mean;
    double sd;
    place(RUNS + i, low, high, x);
    check(fdnnuq_bayesian_network_predict(network, 1, x, &mean, NULL, &sd));
    squares += pow(mean - solve(x), 2) / TRIALS;
    variance += sd * sd / TRIALS;
    covered += fabs(mean - solve(x)) < 2 * sd;
  }
  printf("%3g to %-3g %10.4f %10.4f %11.0f%%\n", low, high, sqrt(squares), sqrt(variance),
         100.0 * covered / TRIALS);
}

int main(int argc, char **argv) {
  double x[RUNS][2];
  double y[RUNS];
  for (size_t i = 0; i < RUNS; i++) {
    place(i, 2, 8, x[i]);
    y[i] = solve(x[i]);
  }
  fdnnuq_bayesian_network *network;
  check(fdnnuq_bayesian_network_regress(&network, RUNS, 2, 1, *x, y, NULL,
                                        argc > 1 ? argv[1] : NULL, NULL, NULL));
  printf("Trained on %d runs, at frequencies from 2 to 8.\n\n", RUNS);
  printf("frequency   rms error     rms sd  within 2 sd\n");
  try_out(network, 2, 8);
  try_out(network, 8, 9);
  try_out(network, 9, 12);
  fdnnuq_release(network);
  return 0;
}
