/* Replica exchange on the two mixtures of Deng and others (2020, 2021), whose masses are known. */
#include "check.h"

#include "base/random.h"

typedef struct {
  double below, swaps, swap_rate, variance, coefficient;
  uint32_t flags;
} outcome;

/* `below` is the share of the draws under `split`. */
static outcome run(fdnnuq_minibatch_fn terms, void *user, size_t rows, double split,
                   const char *common, const char *own) {
  char options[512];
  snprintf(options, sizeof options, "%s %s", common, own);
  fdnnuq_posterior *posterior;
  assert_true(fdnnuq_sgmcmc(&posterior, 1, rows, terms, NULL, 0, NULL, options, NULL, user) >= 0);
  const double *draws;
  size_t chains;
  size_t length;
  assert_ok(fdnnuq_posterior_draws(posterior, &draws, &chains, &length, NULL));
  outcome found = {0};
  for (size_t i = 0; i < chains * length; i++)
    found.below += (draws[i] < split) / (double)(chains * length);
  assert_ok(fdnnuq_posterior_stat(posterior, "swaps", &found.swaps));
  assert_ok(fdnnuq_posterior_stat(posterior, "swap_rate", &found.swap_rate));
  assert_ok(fdnnuq_posterior_stat(posterior, "energy_variance", &found.variance));
  assert_ok(fdnnuq_posterior_stat(posterior, "coefficient", &found.coefficient));
  assert_ok(fdnnuq_posterior_verdict(posterior, &found.flags, NULL));
  fdnnuq_release(posterior);
  printf("%-45s mass %.3f, %.0f swaps (rate %.3g), variance %.3g\n", own, found.below, found.swaps,
         found.swap_rate, found.variance);
  return found;
}

/* 0.4 N(left, 0.7^2) + 0.6 N(right, 0.5^2), seen through noise. */
typedef struct {
  double left, right;
  bool heavy_tailed; /* the energy's noise is Student's t with 5 degrees, not N(0, 2^2) */
  fdnnuq_random random;
} mixture;

static int32_t noisy_mixture(void *user, const double *x, size_t count, const size_t *rows,
                             double *sum, double *gradient) {
  mixture *m = user;
  double a = (*x - m->left) / 0.7;
  double b = (*x - m->right) / 0.5;
  double log_a = log(0.4 / 0.7) - a * a / 2;
  double log_b = log(0.6 / 0.5) - b * b / 2;
  double odds = exp(-fabs(log_a - log_b));
  double share = (log_a > log_b ? 1 : odds) / (1 + odds);
  double noise = fq_random_normal(&m->random);
  if (gradient)
    *gradient = share * a / 0.7 + (1 - share) * b / 0.5 + 0.1 * noise;
  else
    *sum = -fmax(log_a, log_b) - log1p(odds) +
           noise * (m->heavy_tailed ? sqrt(2.5 / fq_random_gamma(&m->random, 2.5)) : 2);
  return 0;
}

static const char mixture_options[] = "kernel=sgld step_size=0.03 replicas=2 hot_temperature=10 "
                                      "steps=1e6 warmup=1000 draws=10000";

/* One chain's mass has an sd of 0.006, and the step size adds 0.011 to it. */
static void corrected_swaps_weigh_the_modes_and_naive_ones_do_not(void **state) {
  mixture m = {-3, 2, false, fq_random_stream(1, "noise", 0)};
  outcome corrected = run(noisy_mixture, &m, 1, -0.5, mixture_options, "");
  outcome naive = run(noisy_mixture, &m, 1, -0.5, mixture_options, "chains=1 swap_correction=0");
  assert_near(corrected.below, 0.4, 0.02);
  assert_near(corrected.swap_rate, 0.112, 0.01);
  assert_near(corrected.variance, 4, 1);
  assert_int_equal(corrected.flags, FDNNUQ_VERDICT_APPROXIMATE);
  assert_near(naive.below, 0.488, 0.025);
  assert_near(naive.swap_rate, 0.42, 0.02);
}

static void the_correction_serves_for_heavy_tailed_noise(void **state) {
  mixture m = {-4, 3, true, fq_random_stream(2, "noise", 0)};
  assert_near(run(noisy_mixture, &m, 1, -0.5, mixture_options, "chains=2").below, 0.4, 0.035);
}

static void tuned_steps_and_a_longer_ladder_weigh_them_too(void **state) {
  mixture m = {-3, 2, false, fq_random_stream(3, "noise", 0)};
  outcome found =
      run(noisy_mixture, &m, 1, -0.5, "steps=200000 draws=10000", "replicas=4 heating=0.04");
  assert_near(found.below, 0.4, 0.02);
}

/* Data from 0.5 N(x, 25) + 0.5 N(20 - x, 25), so the posterior is symmetric about 10. */
enum { ROWS = 1000 };

static int32_t symmetric_mixture(void *user, const double *x, size_t count, const size_t *rows,
                                 double *sum, double *gradient) {
  const double *data = user;
  double shift = *x - 10;
  double total = 0;
  double product = 1;
  for (size_t i = 0; i < count; i++) {
    double d = data[rows[i]] - 10;
    double t = d * shift / 25;
    double odds = exp(-2 * fabs(t));
    product *= 1 + odds;
    total += gradient ? (shift - d * copysign((1 - odds) / (1 + odds), t)) / 25
                      : (d * d + shift * shift) / 50 - fabs(t);
  }
  *(gradient ? gradient : sum) = gradient ? total : total - log(product);
  return 0;
}

static outcome run_symmetric(const char *options) {
  double data[ROWS];
  fdnnuq_random random = fq_random_stream(4, "data", 0);
  for (size_t i = 0; i < ROWS; i++)
    data[i] = (fq_random_uniform(&random) < 0.5 ? -5 : 25) + 5 * fq_random_normal(&random);
  return run(symmetric_mixture, data, ROWS, 10,
             "kernel=sgld step_size=0.002 temperature=25 hot_temperature=1000 replicas=2 "
             "batch=100 variance_interval=200 steps=1e5 warmup=0",
             options);
}

/* One chain's mass has an sd of about 0.1, so the runs whose mass is checked have many. */
static void on_one_batch_variance_reduction_gives_twenty_times_the_swaps(void **state) {
  outcome plain = run_symmetric("chains=4 share_batch=true variance_reduction=none");
  outcome fixed = run_symmetric("chains=2 share_batch=true variance_reduction=fixed");
  outcome adaptive = run_symmetric("chains=12 share_batch=true");
  assert_true(fmin(fixed.swap_rate, adaptive.swap_rate) >= 20 * fmax(plain.swap_rate, 1e-5));
  assert_near(adaptive.below, 0.5, 0.1);
  assert_true(fixed.coefficient == -1 && adaptive.coefficient != -1);
}

/* The correction is then the right size, so plain energies already swap far more often. */
static void on_separate_batches_it_gives_several_times_the_swaps(void **state) {
  outcome plain = run_symmetric("chains=4 variance_reduction=none");
  outcome adaptive = run_symmetric("chains=12");
  assert_true(plain.swap_rate >= 3e-4 && adaptive.swap_rate >= 3 * plain.swap_rate);
  assert_near(adaptive.below, 0.5, 0.1);
}

TEST_MAIN(TEST(corrected_swaps_weigh_the_modes_and_naive_ones_do_not),
          TEST(the_correction_serves_for_heavy_tailed_noise),
          TEST(tuned_steps_and_a_longer_ladder_weigh_them_too),
          TEST(on_one_batch_variance_reduction_gives_twenty_times_the_swaps),
          TEST(on_separate_batches_it_gives_several_times_the_swaps))
