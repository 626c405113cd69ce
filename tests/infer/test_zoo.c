/* The default method on the quick problems of the zoo, and on data simulated from the prior. */
#include "toy.h"

enum { SEEDS = 3, REPLICATIONS = 500, BINS = 10 };

static void run_quick(bool outside) {
  static zoo_reference reference;
  for (size_t i = 0; i < zoo_count(); i++) {
    const zoo_entry *entry = zoo_at(i);
    if (!entry->quick || (strncmp(entry->name, "lotka", 5) == 0) != outside)
      continue;
    fdnnuq_problem *problem = from_zoo(entry->name, false, &reference);
    for (int seed = 1; seed <= SEEDS; seed++) {
      fdnnuq_posterior *posterior =
          infer_as(FDNNUQ_OK, problem, "seed=%d target_ess=2000 max_solves=12000 %s", seed,
                   zoo_options(entry));
      assert_right(&reference, posterior, entry->name);
      fdnnuq_release(posterior);
    }
    zoo_reference_free(&reference);
    fdnnuq_release(problem);
  }
}

static void quadrature_and_closed_forms(void **state) {
  run_quick(false);
}

static void lotka_volterra(void **state) {
  run_quick(true);
}

static int32_t oscillate(void *user, const double *x, double *y) {
  for (int t = 0; t < 6; t++)
    y[t] = exp(-x[0] * t / 4) * cos(x[1] * t / 2);
  return 0;
}

/* If the posteriors are right, the truth's rank among their draws is uniform. */
static void simulation_based_calibration(void **state) {
  toy t = {oscillate,
           NULL,
           NULL,
           {{"lognormal", 0, 0.8}, {"uniform", 0.2, 3}},
           6,
           {0},
           {0.15, 0.15, 0.15, 0.15, 0.15, 0.15}};
  fdnnuq_prior *prior = toy_make_prior(&t);
  fdnnuq_problem *simulator = toy_problem(&t);
  double counts[2][BINS] = {0};
  for (int r = 0; r < REPLICATIONS; r++) {
    double truth[2];
    double y[6];
    assert_ok(fdnnuq_prior_draw(prior, r, 1, truth));
    oscillate(NULL, truth, y);
    assert_ok(fdnnuq_problem_simulate(simulator, truth, y, r, 1, t.data));
    fdnnuq_problem *problem = toy_problem(&t);
    fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "seed=%d target_ess=400", r);
    const double *draws;
    size_t length;
    assert_ok(fdnnuq_posterior_draws(posterior, &draws, NULL, &length, NULL));
    for (size_t j = 0; j < 2; j++) {
      size_t rank = 0;
      for (size_t k = 0; k < 99; k++)
        rank += draws[k * 4 * length / 99 * 2 + j] < truth[j];
      counts[j][rank / 10]++;
    }
    fdnnuq_release(posterior);
    fdnnuq_release(problem);
  }
  for (size_t j = 0; j < 2; j++) {
    double expected = (double)REPLICATIONS / BINS;
    double chi_square = 0;
    for (size_t bin = 0; bin < BINS; bin++)
      chi_square += pow(counts[j][bin] - expected, 2) / expected;
    print_message("parameter %zu: chi-square %.1f on 9 degrees of freedom\n", j, chi_square);
    assert_true(chi_square < 27.9); /* its 99.9% point */
  }
  fdnnuq_release(simulator);
  fdnnuq_release(prior);
}

TEST_MAIN(TEST(quadrature_and_closed_forms), TEST(lotka_volterra),
          TEST(simulation_based_calibration))
