#include "check.h"
#include "numerics/special.h"

static void normal_quantile_inverts_the_distribution(void **state) {
  assert_near(fq_normal_quantile(0.975), 1.959963984540054, 1e-15);
  assert_true(fq_normal_quantile(0) == -INFINITY && fq_normal_quantile(1) == INFINITY);
  for (int step = -3700; step < 200; step++) {
    double z = step / 100.0;
    assert_near(fq_normal_quantile(fq_normal_cdf(z)), z, 1e-14 * (1 + fabs(z)));
    assert_near(fq_normal_log_cdf(z), (double)logl(erfcl(-z / sqrtl(2)) / 2), 1e-15 * (1 + z * z));
  }
  for (int step = -10000; step < 370; step++) {
    double z = step / 10.0;
    assert_near(fq_normal_quantile_of_log(fq_normal_log_cdf(z)), z, 1e-14 * (1 + fabs(z)));
  }
}

/* For a whole shape, the upper tail is a Poisson sum. */
static void gamma_tails_match_finite_sums(void **state) {
  static const double shapes[] = {1, 2, 7, 19, 20, 300};
  for (size_t s = 0; s < COUNT(shapes); s++)
    for (int step = -20; step <= 12; step++) {
      long double x = shapes[s] * exp(step / 8.0);
      long double sums[2] = {0};
      long double term = expl(-x);
      for (int k = 0; k < 4000; k++) {
        sums[k < shapes[s]] += term;
        term *= x / (k + 1);
      }
      fq_tails tails = fq_gamma_tails(shapes[s], (double)logl(x));
      assert_near(tails.below, (double)logl(sums[0]), 2e-12);
      assert_near(tails.above, (double)logl(sums[1]), 2e-12);
    }
  assert_near(fq_gamma_tails(0.5, log(3)).above, log(erfc(sqrt(3))), 1e-14);
  assert_near(fq_gamma_tails(0.001, -5000).below, -5 - lgamma(1.001), 1e-13);
}

/* For whole shapes the tails are binomial sums. */
static void beta_tails_match_finite_sums(void **state) {
  static const int shapes[][2] = {{1, 1}, {2, 5}, {30, 3}, {200, 150}};
  for (size_t s = 0; s < COUNT(shapes); s++)
    for (int step = 1; step < 40; step++) {
      double x = step / 40.0;
      int n = shapes[s][0] + shapes[s][1] - 1;
      long double sums[2] = {0};
      long double term = powl(1 - (long double)x, n);
      for (int k = 0; k <= n; k++) {
        sums[k < shapes[s][0]] += term;
        term *= (long double)x / (1 - (long double)x) * (n - k) / (k + 1);
      }
      fq_tails tails = fq_beta_tails(shapes[s][0], shapes[s][1], log(x), log1p(-x));
      assert_near(tails.below, (double)logl(sums[0]), 2e-12);
      assert_near(tails.above, (double)logl(sums[1]), 2e-12);
    }
}

static void beta_quantile_matches_closed_forms(void **state) {
  for (int step = 1; step < 20; step++) {
    double p = step / 20.0;
    assert_near(fq_beta_quantile(0.5, 0.5, p), pow(sin(M_PI * p / 2), 2), 1e-13);
    assert_near(fq_beta_quantile(1, 1e7, p), -expm1(log1p(-p) / 1e7), 1e-14);
    assert_near(fq_beta_quantile(1e7, 1e7, p), 0.5 + fq_normal_quantile(p) / sqrt(8e7 + 4), 1e-10);
  }
}

TEST_MAIN(TEST(normal_quantile_inverts_the_distribution), TEST(gamma_tails_match_finite_sums),
          TEST(beta_tails_match_finite_sums), TEST(beta_quantile_matches_closed_forms))
