#include "check.h"
#include "numerics/caputo/caputo.h"

enum { STEPS = 2000 };

/* The L1 rule for t^power at t = 1. */
static double derivative(double gamma, double power, size_t steps) {
  static double weights[STEPS];
  fq_caputo_weights(gamma, steps, weights, NULL);
  double step = 1 / (double)steps;
  double sum = 0;
  for (size_t m = 0; m < steps; m++)
    sum += weights[m] * (pow(1 - (double)m * step, power) - pow(1 - (double)(m + 1) * step, power));
  return sum / fq_caputo_scale(gamma, step);
}

static void exact_on_a_line_and_of_order_two_less_gamma(void **state) {
  for (int quarter = 1; quarter <= 4; quarter++) {
    double gamma = quarter / 4.0;
    assert_near(derivative(gamma, 1, 7), 1 / tgamma(2 - gamma), 1e-14);
    double exact = 2 / tgamma(3 - gamma);
    double gain = (derivative(gamma, 2, STEPS / 2) - exact) / (derivative(gamma, 2, STEPS) - exact);
    assert_near(log2(gain), 2 - gamma, 0.05);
  }
}

static void derivatives_in_the_order_match_differences(void **state) {
  double weights[9];
  double by_order[9];
  double above[9];
  double below[9];
  fq_caputo_weights(0.6, 9, weights, by_order);
  fq_caputo_weights(0.6 + 1e-6, 9, above, NULL);
  fq_caputo_weights(0.6 - 1e-6, 9, below, NULL);
  for (size_t m = 0; m < 9; m++)
    assert_near(by_order[m], (above[m] - below[m]) / 2e-6, 1e-8);
}

TEST_MAIN(TEST(exact_on_a_line_and_of_order_two_less_gamma),
          TEST(derivatives_in_the_order_match_differences))
