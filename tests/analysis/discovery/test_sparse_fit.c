/* Sparse regression: the published problems, error bars, outliers and bad input. */
#include "known.h"

enum { SEEDS = 20 };
static const char differences[] = "window=5 degree=4 mend=false";

static const char *with_seed(const char *options, size_t seed) {
  static char text[200];
  snprintf(text, sizeof text, "%s seed=%zu", options, seed);
  return text;
}

/* x' = -3 + 4 x - x^2, from five starts, among the 66 monomials of x and the time. */
static size_t fish_successes(const char *options, double tolerance) {
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=10");
  static double design[80][66];
  double truth[66], weights[66], times[20], x[20], slopes[20], y[80];
  expand(terms, (known_term[]){{0, "1", -3}, {0, "x", 4}, {0, "x^2", -1}, {0}}, 1, truth);
  space_evenly(20, 0, 2, times);
  size_t successes = 0;
  for (size_t seed = 0; seed < SEEDS; seed++) {
    fdnnuq_random random = fq_random_stream(seed, "fish", 0);
    for (size_t row = 0; row < 80;) {
      double u = fq_random_uniform(&random);
      for (size_t i = 0; i < 20; i++)
        x[i] = 3 - 2 / (1 + u / (1 - u) * exp(2 * times[i]));
      assert_ok(fdnnuq_derivative(20, 1, times, x, 1, slopes, differences));
      for (size_t i = 2; i < 18; i++, row++) {
        assert_ok(fdnnuq_terms_eval(terms, 1, (double[]){x[i], times[i]}, design[row]));
        y[row] = slopes[i];
      }
    }
    assert_ok(fdnnuq_sparse_fit(80, 66, *design, y, weights, NULL, with_seed(options, seed)));
    successes += worst_error(66, weights, truth) < tolerance;
  }
  return successes;
}

static void fish_harvesting_is_found(void **state) {
  (void)state;
  assert_in_range(fish_successes("threshold=0.1 subsets=30 subset_size=40", 0.002), 17, 20);
  assert_in_range(fish_successes("threshold=0.1 subsets=30 subset_size=40 refine=false", 0.002), 17,
                  20);
  assert_in_range(fish_successes("threshold=0.1 refine=false", 0.01), 6, 20);
  assert_in_range(fish_successes("", 0.01), 17, 20);
}

typedef struct {
  double design[200][10], y[200], truth[10];
} prey_problem;

/* The outliers are every twentieth row at first, and then the rows after those. */
static void pose_prey(prey_problem *self, size_t outliers, uint64_t seed) {
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=3");
  double times[200], states[200][2] = {{0.6, 0.2}}, rate[2];
  space_evenly(200, 0, 20, times);
  simulate(predator_prey, 2, 200, times, *states);
  assert_ok(fdnnuq_terms_eval(terms, 200, *states, *self->design));
  expand(terms, predator_prey_terms, 1, self->truth);
  fdnnuq_random random = fq_random_stream(seed, "prey", 0);
  for (size_t i = 0; i < 200; i++) {
    predator_prey(states[i], rate);
    self->y[i] = rate[0] + 0.01 * fq_random_normal(&random);
    self->y[i] += i % 20 < outliers / 10 ? 0.5 + fq_random_uniform(&random) / 2 : 0;
  }
}

/* Out of 20, on average over enough seeds that chance moves it by about a half. */
static size_t prey_successes(size_t outliers, const char *options, double tolerance) {
  size_t successes = 0;
  for (size_t seed = 0; seed < 10 * SEEDS; seed++) {
    prey_problem prey;
    double weights[10];
    pose_prey(&prey, outliers, seed);
    assert_ok(
        fdnnuq_sparse_fit(200, 10, *prey.design, prey.y, weights, NULL, with_seed(options, seed)));
    successes += worst_error(10, weights, prey.truth) < tolerance;
  }
  return successes / 10;
}

static void the_prey_equation_is_found(void **state) {
  (void)state;
  assert_in_range(prey_successes(0, "threshold=0.1", 0.02), 15, 20);
  assert_in_range(prey_successes(0, "threshold=0.1 refine=false", 0.02), 15, 20);
  assert_in_range(prey_successes(0, "", 0.03), 17, 20);
}

static void subsets_resist_outliers(void **state) {
  (void)state;
  assert_in_range(prey_successes(10, "threshold=0.1 refine=false", INFINITY), 0, 3);
  assert_in_range(prey_successes(10, "threshold=0.1 subsets=40 subset_size=30 refine=false", 0.1),
                  17, 20);
  assert_in_range(prey_successes(10, "threshold=0.1 subsets=40 subset_size=30", 0.03), 17, 20);
  assert_in_range(prey_successes(50, "outliers=0.25", 0.04), 17, 20);
}

static void the_rows_used_are_the_clean_ones(void **state) {
  (void)state;
  prey_problem prey;
  pose_prey(&prey, 10, 1);
  FQ_OWNED fdnnuq_equations *plain = NULL;
  assert_status(fdnnuq_sparse_regress(&plain, 200, 10, 1, *prey.design, prey.y, NULL, NULL, NULL),
                FDNNUQ_UNRELIABLE, "unexplained");
  FQ_OWNED fdnnuq_equations *robust = NULL;
  assert_ok(fdnnuq_sparse_regress(&robust, 200, 10, 1, *prey.design, prey.y, "outliers=0.05", NULL,
                                  NULL));
  const uint8_t *used = NULL;
  assert_ok(fdnnuq_equations_weights(robust, NULL, NULL, &used));
  for (size_t i = 0; i < 200; i++)
    assert_int_equal(used[i], i % 20 != 0);
  assert_near(stat_of(robust, 0, "rows_used"), 190, 0);
  assert_near(stat_of(robust, 0, "residual_sd"), 0.01, 0.002);
}

static void hares_and_lynxes(void **state) {
  (void)state;
  double table[21][3], years[21], pelts[21][2], rates[21][2];
  read_numbers(outside_path("lynx_hare/hudson-bay-lynx-hare.csv"), 3, 63, *table);
  for (size_t i = 0; i < 21; i++) {
    years[i] = table[i][0];
    memcpy(pelts[i], table[i] + 1, sizeof *pelts);
  }
  assert_ok(fdnnuq_derivative(21, 2, years, *pelts, 1, *rates, differences));
  FQ_OWNED fdnnuq_terms *terms = NULL;
  assert_ok(fdnnuq_terms_create(&terms, 2, (const char *[]){"L", "H"}, "degree=2"));
  for (int refine = 0; refine < 2; refine++) {
    FQ_OWNED fdnnuq_equations *found = NULL;
    assert_ok(fdnnuq_discover_rates(&found, terms, 2, 17, pelts[2], rates[2],
                                    refine ? "threshold=0.005" : "threshold=0.005 refine=false",
                                    NULL, NULL));
    const double *weights = NULL, *sds = NULL;
    const char *text = NULL;
    assert_ok(fdnnuq_equations_weights(found, &weights, &sds, NULL));
    assert_true(worst_error(6, weights + 6, (double[]){0, 0, 0.5253, 0, -0.0245, 0}) < 1e-4);
    assert_true(worst_error(6, sds + 6, (double[]){0, 0, 0.0487, 0, 0.0017, 0}) < 1e-4);
    assert_ok(fdnnuq_equations_text(found, &text));
    assert_non_null(strstr(text, "\nH' = (0.525 +- 0.049) H - (0.0245 +- 0.0017) L*H\n"));
    if (refine)
      assert_true(worst_error(6, weights, (double[]){0, -0.835, 0, 0, 0.0234, 0}) < 0.02);
  }
}

/* y = 2 x0 - x3 + noise, with correlated columns. */
static void pose_random(size_t rows, size_t terms, double noise, uint64_t seed, double *design,
                        double *y) {
  fdnnuq_random random = fq_random_stream(seed, "random", 0);
  fq_random_normals(&random, rows * terms, design);
  for (size_t i = 0; i < rows; i++) {
    double *row = design + i * terms;
    for (size_t j = 1; j < terms; j++)
      row[j] += 0.5 * row[j - 1];
    y[i] = 2 * row[0] - row[3] + noise * fq_random_normal(&random);
  }
}

/* Of 2000 intervals, 1800 should cover, give or take 14. */
static void intervals_cover_at_their_rate(void **state) {
  (void)state;
  size_t covered = 0;
  for (size_t seed = 0; seed < 1000; seed++) {
    double design[40 * 8], y[40], lower[8], upper[8];
    pose_random(40, 8, 0.3, seed, design, y);
    FQ_OWNED fdnnuq_equations *found = NULL;
    assert_true(fdnnuq_sparse_regress(&found, 40, 8, 1, design, y, NULL, NULL, NULL) >= 0);
    assert_ok(fdnnuq_equations_intervals(found, 0.9, lower, upper));
    covered += (lower[0] < 2 && 2 < upper[0]) + (lower[3] < -1 && -1 < upper[3]);
  }
  assert_in_range(covered, 1750, 1850);
}

static void units_do_not_matter(void **state) {
  (void)state;
  const double units[] = {1e200, 3, 1e-7, 1e-150, 1e9, 1};
  for (size_t seed = 0; seed < SEEDS; seed++) {
    double design[50 * 6], y[50], weights[2][6], sds[2][6];
    pose_random(50, 6, 0.3, seed, design, y);
    assert_ok(fdnnuq_sparse_fit(50, 6, design, y, weights[0], sds[0], NULL));
    for (size_t i = 0; i < COUNT(design); i++)
      design[i] *= units[i % 6];
    for (size_t i = 0; i < 50; i++)
      y[i] *= 1e-30;
    assert_ok(fdnnuq_sparse_fit(50, 6, design, y, weights[1], sds[1], NULL));
    for (size_t j = 0; j < 6; j++) {
      assert_near(weights[1][j] * units[j] * 1e30, weights[0][j], 1e-6);
      assert_near(sds[1][j] * units[j] * 1e30, sds[0][j], 1e-6);
    }
  }
}

static void there_may_be_more_terms_than_rows(void **state) {
  (void)state;
  static double design[60 * 700], y[60], weights[700], truth[700] = {2, 0, 0, -1};
  pose_random(60, 700, 0.05, 3, design, y);
  assert_ok(fdnnuq_sparse_fit(60, 700, design, y, weights, NULL, NULL));
  assert_true(worst_error(700, weights, truth) < 0.03);
}

static void degenerate_problems_have_plain_answers(void **state) {
  (void)state;
  double design[100][4], y[100], weights[4];
  const char *const options[] = {"", "subsets=5", "refine=false"};
  for (size_t k = 0; k < COUNT(options); k++)
    for (size_t kind = 0; kind < 3; kind++) {
      for (size_t i = 0; i < 100; i++) {
        memcpy(design[i], (double[]){0, 1, sin(i), sin(i)}, sizeof *design);
        y[i] = kind == 0 ? 0 : kind == 1 ? 7 : 3 * sin(i);
      }
      assert_ok(fdnnuq_sparse_fit(100, 4, *design, y, weights, NULL, options[k]));
      assert_true(worst_error(4, weights, (double[]){0, 7.0 * (kind == 1), 3.0 * (kind == 2), 0}) <
                  1e-5);
    }
  FQ_OWNED fdnnuq_equations *found = NULL;
  assert_status(fdnnuq_sparse_regress(&found, 100, 4, 1, *design, y, NULL, NULL, NULL),
                FDNNUQ_UNRELIABLE, "cannot tell the term x2 from x3");
}

/* Newton's cooling in kelvin, where 1 and T point almost the same way. */
static void nearly_parallel_terms_are_both_found(void **state) {
  (void)state;
  double design[100][3], y[100], weights[3];
  for (size_t i = 0; i < 100; i++) {
    double t = 290 + 5 * exp(-0.03 * i);
    memcpy(design[i], (double[]){1, t, t * t}, sizeof *design);
    y[i] = -0.1 * (t - 290);
  }
  assert_ok(fdnnuq_sparse_fit(100, 3, *design, y, weights, NULL, NULL));
  assert_true(worst_error(3, weights, (double[]){29, -0.1, 0}) < 1e-3);
}

static void noise_alone_gives_no_terms(void **state) {
  (void)state;
  size_t empty = 0;
  for (size_t seed = 0; seed < 100; seed++) {
    double design[100 * 20], y[100], weights[20], none[20] = {0};
    pose_random(100, 20, 1e9, seed, design, y);
    assert_ok(fdnnuq_sparse_fit(100, 20, design, y, weights, NULL, NULL));
    empty += worst_error(20, weights, none) == 0;
  }
  assert_in_range(empty, 91, 100);
}

static int32_t cancel(void *user, const char *stage, double fraction, uint64_t solves,
                      const char *note) {
  (void)user, (void)stage, (void)solves, (void)note;
  return fraction > 0;
}

static void bad_input_is_refused(void **state) {
  (void)state;
  double design[20 * 4], y[20], weights[4] = {5};
  pose_random(20, 4, 0.1, 0, design, y);
  const fdnnuq_status bad = FDNNUQ_ERROR_ARGUMENT;
  assert_status(fdnnuq_sparse_fit(2, 4, design, y, weights, NULL, NULL), bad, "2 rows");
  assert_status(fdnnuq_sparse_fit(20, 0, design, y, weights, NULL, NULL), bad, "0 terms");
  assert_status(fdnnuq_sparse_fit(20, 5000, design, y, weights, NULL, NULL), bad, "4096");
  assert_status(fdnnuq_sparse_fit(20, 4, NULL, y, weights, NULL, NULL), bad, "design");
  assert_status(fdnnuq_sparse_fit(20, 4, design, y, NULL, NULL, NULL), bad, "weight");
  assert_status(fdnnuq_sparse_fit(20, 4, design, y, weights, NULL, "subsets=3 subset_size=21"), bad,
                "only 20 rows");
  assert_status(fdnnuq_sparse_fit(20, 4, design, y, weights, NULL, "subset_size=9"), bad,
                "subsets");
  assert_status(fdnnuq_sparse_fit(20, 4, design, y, weights, NULL, "treshold=1"),
                FDNNUQ_ERROR_OPTION, "threshold");
  fdnnuq_equations *found = NULL;
  assert_status(fdnnuq_sparse_regress(&found, 20, 4, 1, design, y, "subsets=1000000", cancel, NULL),
                FDNNUQ_ERROR_STOPPED, "cancel");
  assert_null(found);
  y[7] = NAN;
  assert_status(fdnnuq_sparse_fit(20, 4, design, y, weights, NULL, NULL), bad, "y[7] is NaN");
  assert_near(weights[0], 5, 0);
}

TEST_MAIN(TEST(fish_harvesting_is_found), TEST(the_prey_equation_is_found),
          TEST(subsets_resist_outliers), TEST(the_rows_used_are_the_clean_ones),
          TEST(hares_and_lynxes), TEST(intervals_cover_at_their_rate), TEST(units_do_not_matter),
          TEST(there_may_be_more_terms_than_rows), TEST(degenerate_problems_have_plain_answers),
          TEST(nearly_parallel_terms_are_both_found), TEST(noise_alone_gives_no_terms),
          TEST(bad_input_is_refused))
