/* Active learning, and the Gaussian process under it. */
#include "known.h"

#include "analysis/discovery/process.h"

enum { POOL = 3000, BATCH = 16 };
static double places[POOL];

typedef void (*measure_fn)(double place, fdnnuq_random *random, double *values, double *rates);

/* Gives whether the last batch left the weights settled. */
static bool run(fdnnuq_planner *planner, measure_fn measure, size_t n_values, size_t n_rates,
                size_t rounds, uint64_t seed) {
  fdnnuq_random random = fq_random_stream(seed, "measure", 0);
  int32_t settled = 0;
  for (size_t round = 0; round < rounds; round++) {
    size_t indices[BATCH];
    double values[3 * BATCH], rates[2 * BATCH];
    assert_ok(fdnnuq_planner_propose(planner, BATCH, indices));
    for (size_t i = 0; i < BATCH; i++)
      measure(places[indices[i]], &random, values + i * n_values, rates + i * n_rates);
    assert_ok(fdnnuq_planner_add(planner, BATCH, indices, values, rates, &settled));
  }
  return settled;
}

static void spiral(double t, fdnnuq_random *random, double *s, double *rates) {
  s[0] = 2 * exp(-t / 2) * cos(2 * t);
  s[1] = -2 * exp(-t / 2) * sin(2 * t);
  rates[0] = -0.5 * s[0] + 2 * s[1] + 0.2 * fq_random_normal(random);
  rates[1] = -2 * s[0] - 0.5 * s[1] + 0.2 * fq_random_normal(random);
}

static double mean_error(const char *rule) {
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=5");
  double truth[42], mean = 0;
  expand(terms, (known_term[]){{0, "x", -0.5}, {0, "y", 2}, {1, "x", -2}, {1, "y", -0.5}, {0}}, 2,
         truth);
  space_evenly(POOL, 0.01, 30, places);
  for (size_t seed = 0; seed < 20; seed++) {
    char options[64];
    snprintf(options, sizeof options, "rule=%s seed=%zu", rule, seed);
    FQ_OWNED fdnnuq_planner *planner = NULL;
    FQ_OWNED fdnnuq_equations *found = NULL;
    const double *weights = NULL;
    assert_ok(fdnnuq_planner_create(&planner, terms, 2, POOL, 1, places, options));
    run(planner, spiral, 2, 2, 6, seed);
    assert_true(fdnnuq_planner_equations(&found, planner) >= 0);
    assert_ok(fdnnuq_equations_weights(found, &weights, NULL, NULL));
    mean += sqrt(fq_squared_distance(42, weights, truth)) / 20;
  }
  print_message("mean error at 96 points with rule=%s: %.3f\n", rule, mean);
  return mean;
}

static void the_adaptive_rule_beats_distance_and_chance(void **state) {
  (void)state;
  double error = mean_error("adaptive");
  assert_true(error < 0.15);
  assert_true(error < mean_error("distance"));
  assert_true(error < mean_error("random"));
}

/* Bass's model, x' = p + (q - p) x - q x^2, with p = 0.02 and q = 0.4. */
static void adoption(double t, fdnnuq_random *random, double *x, double *rate) {
  *x = (1 - exp(-0.42 * t)) / (1 + 20 * exp(-0.42 * t));
  *rate = 0.02 + 0.38 * *x - 0.4 * *x * *x + 0.004 * fq_random_normal(random);
}

/* u_t = 0.3 u_xx - u, at one time. */
static void cooling(double x, fdnnuq_random *random, double *u, double *rate) {
  *u = sin(x) + 0.5 * cos(2.3 * x);
  *rate = -0.3 * (sin(x) + 0.5 * 2.3 * 2.3 * cos(2.3 * x)) - *u + 0.02 * fq_random_normal(random);
}

static void assert_learnt(fdnnuq_terms *terms, measure_fn measure, const known_term *truth,
                          double tolerance) {
  FQ_OWNED fdnnuq_planner *planner = NULL;
  FQ_OWNED fdnnuq_equations *found = NULL;
  assert_ok(fdnnuq_planner_create(&planner, terms, 1, POOL, 1, places, "tolerance=0.05"));
  assert_false(run(planner, measure, 1, 1, 1, 0));
  assert_true(run(planner, measure, 1, 1, 4, 1));
  assert_ok(fdnnuq_planner_equations(&found, planner));
  assert_near(relative_error(found, terms, truth), 0, tolerance);
}

static void a_quadratic_equation_settles(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(1, "degree=5");
  space_evenly(POOL, 0.01, 30, places);
  assert_learnt(terms, adoption,
                (known_term[]){{0, "1", 0.02}, {0, "x", 0.38}, {0, "x^2", -0.4}, {0}}, 0.15);
}

static void spatial_terms_come_from_the_process(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = NULL;
  assert_ok(fdnnuq_terms_create_spatial(&terms, 1, (const char *[]){"u"}, 1, NULL));
  space_evenly(POOL, -3, 7, places);
  assert_learnt(terms, cooling, (known_term[]){{0, "u", -1}, {0, "u_xx", 0.3}, {0}}, 0.03);
}

static void the_process_has_the_functions_derivatives(void **state) {
  (void)state;
  FQ_SCRATCH(arena);
  double sites[100][2], values[100];
  fdnnuq_random random = fq_random_stream(0, "sites", 0);
  fq_random_latin(&random, 100, 2, *sites);
  for (size_t i = 0; i < 100; i++)
    values[i] = 5 + sin(3 * sites[i][0]) * sin(2 * sites[i][1]);
  fq_process process = {.count = 100, .dim = 2, .places = *sites};
  assert_ok(fq_process_fit(&process, values, &arena));
  assert_near(process.error, 0, 1e-4);
  for (size_t a = 0; a <= 3; a++)
    for (size_t b = 0; b <= 1; b++) {
      double size = pow(3, (double)a) * pow(2, (double)b);
      assert_near(fq_process_mean(&process, (double[]){0.4, 0.6}, (size_t[]){a, b, 0}),
                  5 * (a + b == 0) + size * sin(1.2 + a * M_PI_2) * sin(1.2 + b * M_PI_2),
                  0.02 * size);
    }
}

static void mistakes_change_nothing(void **state) {
  (void)state;
  const fdnnuq_status bad = FDNNUQ_ERROR_ARGUMENT;
  FQ_OWNED fdnnuq_terms *terms = monomials(1, NULL);
  FQ_OWNED fdnnuq_planner *planner = NULL;
  fdnnuq_equations *found = NULL;
  space_evenly(12, 0, 1, places);
  assert_ok(fdnnuq_planner_create(&planner, terms, 1, 12, 1, places, NULL));
  size_t indices[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  double values[12] = {1e200};
  assert_status(fdnnuq_planner_equations(&found, planner), bad, "need 8");
  assert_status(fdnnuq_planner_add(planner, 9, indices, values, places, NULL), bad, "x^2");
  assert_status(fdnnuq_planner_add(planner, 2, (size_t[]){3, 3}, places, places, NULL), bad,
                "twice");
  assert_status(fdnnuq_planner_add(planner, 1, (size_t[]){12}, places, places, NULL), bad,
                "only 12");
  values[0] = 0;
  assert_ok(fdnnuq_planner_add(planner, 9, indices, values, values, NULL));
  assert_status(fdnnuq_planner_propose(planner, 4, indices), bad, "only 3");
  assert_ok(fdnnuq_planner_propose(planner, 3, indices));
  assert_int_equal((1 << indices[0]) + (1 << indices[1]) + (1 << indices[2]), 7 << 9);
}

TEST_MAIN(TEST(the_adaptive_rule_beats_distance_and_chance), TEST(a_quadratic_equation_settles),
          TEST(spatial_terms_come_from_the_process),
          TEST(the_process_has_the_functions_derivatives), TEST(mistakes_change_nothing))
