/* ODEs from time series, and the models that they become. */
#include "known.h"

enum { MOST = 2000, SEEDS = 20 };
static double times[MOST], states[MOST * 3];

static fdnnuq_status find(fdnnuq_equations **out, fdnnuq_terms *terms, size_t n, size_t count) {
  return fdnnuq_discover_ode(out, terms, n, 1, &count, times, states, NULL, NULL, NULL);
}

static void record_lorenz(size_t count, double noise, double spikes, uint64_t seed) {
  space_evenly(count, 0, 10, times);
  memcpy(states, (double[]){-8, 7, 27}, 3 * sizeof *states);
  simulate(lorenz, 3, count, times, states);
  spoil(count, 3, states, noise, spikes, seed);
}

static void record_prey(size_t count, double noise, uint64_t seed) {
  memcpy(states, (double[]){0.6, 0.2}, 2 * sizeof *states);
  simulate(predator_prey, 2, count, times, states);
  spoil(count, 2, states, noise, 0, seed);
}

static size_t lorenz_successes(double noise, double spikes, double tolerance) {
  FQ_OWNED fdnnuq_terms *terms = monomials(3, "degree=3");
  size_t successes = 0;
  for (size_t seed = 0; seed < SEEDS; seed++) {
    FQ_OWNED fdnnuq_equations *found = NULL;
    record_lorenz(MOST, noise, spikes, seed);
    assert_true(find(&found, terms, 3, MOST) >= 0);
    successes += relative_error(found, terms, lorenz_terms) < tolerance;
  }
  return successes;
}

static void lorenz_is_found_under_noise_and_spikes(void **state) {
  (void)state;
  assert_in_range(lorenz_successes(0.01, 0, 0.05), 18, 20);
  assert_in_range(lorenz_successes(0.05, 0, 0.25), 17, 20);
  assert_in_range(lorenz_successes(0.01, 0.03, 0.06), 17, 20);
}

/* Without noise, the error of the quadrature must not pass for further terms. */
static void clean_data_give_no_further_terms(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(3, "degree=5");
  for (size_t count = 500; count <= MOST; count *= 2) {
    FQ_OWNED fdnnuq_equations *found = NULL;
    record_lorenz(count, 0, 0, 0);
    assert_ok(find(&found, terms, 3, count));
    assert_true(relative_error(found, terms, lorenz_terms) < 0.01);
    assert_near(stat_of(found, 1, "mended"), 0, 0);
  }
}

static void times_may_be_random_and_have_gaps(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=3");
  size_t successes = 0;
  for (size_t seed = 0; seed < SEEDS; seed++) {
    fdnnuq_random random = fq_random_stream(seed, "times", 0);
    for (size_t i = 0; i < 400; i++)
      times[i] = i ? times[i - 1] - 0.06 * log(fq_random_uniform(&random)) + 4 * (i == 170) : 0;
    record_prey(400, 0.02, seed);
    FQ_OWNED fdnnuq_equations *found = NULL;
    assert_true(find(&found, terms, 2, 400) >= 0);
    successes += relative_error(found, terms, predator_prey_terms) < 0.02;
  }
  assert_in_range(successes, 17, 20);
}

static void error_bars_are_of_the_errors_size(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=2");
  double truth[12], square = 0;
  expand(terms, predator_prey_terms, 2, truth);
  space_evenly(300, 0, 20, times);
  for (size_t seed = 0; seed < 50; seed++) {
    FQ_OWNED fdnnuq_equations *found = NULL;
    const double *weights = NULL, *sds = NULL;
    record_prey(300, 0.02, seed);
    assert_true(find(&found, terms, 2, 300) >= 0);
    assert_ok(fdnnuq_equations_weights(found, &weights, &sds, NULL));
    for (size_t j = 0; j < 12; j++)
      square += truth[j] != 0 ? pow((weights[j] - truth[j]) / sds[j], 2) / 200 : 0;
  }
  assert_near(sqrt(square), 0.8, 0.4);
}

static void pendulum(const double *s, double *rate) {
  rate[0] = s[1];
  rate[1] = -4 * sin(s[0]) - 0.2 * s[1];
}

static int32_t sine(void *user, size_t count, const double *variables, double *values) {
  (void)user;
  for (size_t i = 0; i < count; i++)
    values[i] = sin(variables[2 * i]);
  return 0;
}

static fdnnuq_model *model_of(fdnnuq_equations *found, size_t n, size_t count, const double *start,
                              fdnnuq_forcing_fn forcing) {
  FQ_OWNED fdnnuq_system *system = NULL;
  fdnnuq_model *model = NULL;
  assert_ok(fdnnuq_equations_system(&system, found, forcing, NULL));
  assert_ok(fdnnuq_system_set_start(system, times[0], start, NULL));
  for (size_t e = 0; e < n; e++)
    assert_ok(fdnnuq_system_observe(system, e, count, times));
  assert_ok(fdnnuq_ode_model_create(&model, system, NULL));
  return model;
}

static void a_missing_term_is_reported_and_can_be_added(void **state) {
  (void)state;
  space_evenly(400, 0, 12, times);
  memcpy(states, (double[]){3, 0}, 2 * sizeof *states);
  simulate(pendulum, 2, 400, times, states);
  double last = states[2 * 399];
  spoil(400, 2, states, 0.005, 0, 0);
  fdnnuq_terms *terms = monomials(2, "degree=1");
  FQ_OWNED fdnnuq_equations *linear = NULL;
  assert_status(find(&linear, terms, 2, 400), FDNNUQ_UNRELIABLE, "the equation for y'");
  assert_ok(fdnnuq_terms_add(terms, "sin(x)", sine, NULL));
  fdnnuq_equations *found = NULL;
  assert_ok(find(&found, terms, 2, 400));
  known_term truth[] = {{0, "y", 1}, {1, "y", -0.2}, {1, "sin(x)", -4}, {0}};
  assert_true(relative_error(found, terms, truth) < 0.02);
  FQ_OWNED fdnnuq_model *model = model_of(found, 1, 400, (double[]){3, 0}, NULL);
  fdnnuq_release(found);
  fdnnuq_release(terms);
  double path[400], rates[2];
  assert_ok(fdnnuq_model_eval(model, (double[]){1, -0.2, -4}, path));
  assert_near(path[399], last, 1e-5);
  assert_ok(fdnnuq_equations_rates(linear, 1, (double[]){0, 1}, rates));
  assert_near(rates[0], 1, 0.01);
}

static int32_t cosine(void *user, double t, double *values) {
  (void)user;
  values[0] = cos(t);
  return 0;
}

/* x' = -x + 2 u, in three short series, with u = cos t or u = t. */
static void several_series_and_a_forcing(void **state) {
  (void)state;
  for (int ramp = 0; ramp < 2; ramp++) {
    for (size_t i = 0; i < 90; i++) {
      double t = times[i] = 0.1 * (double)(i % 30);
      states[2 * i] = (ramp ? 2 * t - 2 : sin(t) + cos(t)) + (double)(i - i % 30) / 10 * exp(-t);
      states[2 * i + 1] = ramp ? t : cos(t);
    }
    const char *input = ramp ? "t" : "u";
    FQ_OWNED fdnnuq_terms *terms = NULL;
    FQ_OWNED fdnnuq_equations *found = NULL;
    assert_ok(fdnnuq_terms_create(&terms, 2, (const char *[]){"x", input}, "degree=3"));
    assert_ok(fdnnuq_discover_ode(&found, terms, 1, 3, (size_t[]){30, 30, 30}, times, states, NULL,
                                  NULL, NULL));
    assert_true(relative_error(found, terms, (known_term[]){{0, "x", -1}, {0, input, 2}, {0}}) <
                1e-4);
    fdnnuq_system *system = NULL;
    if (!ramp)
      assert_status(fdnnuq_equations_system(&system, found, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                    "needs 'u'");
    FQ_OWNED fdnnuq_model *model = model_of(found, 1, 30, states, ramp ? NULL : cosine);
    double path[30];
    assert_ok(fdnnuq_model_eval(model, (double[]){-1, 2}, path));
    assert_near(path[29], states[2 * 29], 1e-6);
  }
}

static void the_model_has_an_exact_adjoint(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(3, NULL);
  FQ_OWNED fdnnuq_equations *found = NULL;
  record_lorenz(1000, 0, 0, 0);
  assert_ok(find(&found, terms, 3, 1000));
  FQ_OWNED fdnnuq_model *model = model_of(found, 3, 50, states, NULL);
  assert_ok(fdnnuq_model_check_adjoint(model, (double[]){-10, 10, 28, -1, -1, -2.7, 1}, NULL, NULL,
                                       NULL));
}

static void inference_takes_the_model_and_prior(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, NULL);
  FQ_OWNED fdnnuq_equations *found = NULL;
  space_evenly(100, 0, 20, times);
  record_prey(100, 0.02, 0);
  assert_ok(find(&found, terms, 2, 100));
  double data[200], sds[200];
  for (size_t k = 0; k < 200; k++) {
    data[k] = states[2 * (k % 100) + k / 100];
    sds[k] = stat_of(found, k / 100, "noise_sd");
  }
  FQ_OWNED fdnnuq_model *model = model_of(found, 2, 100, (double[]){0.6, 0.2}, NULL);
  FQ_OWNED fdnnuq_prior *prior = NULL;
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_OWNED fdnnuq_problem *problem = NULL;
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  const char *const *labels = NULL;
  assert_ok(fdnnuq_equations_prior(&prior, found, NULL));
  assert_ok(fdnnuq_prior_labels(prior, &labels));
  assert_string_equal(labels[1], "x': x*y");
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, 200, data, sds));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  assert_ok(fdnnuq_infer(&posterior, problem, "seed=1"));
  const double *draws = NULL;
  size_t chains = 0, length = 0, dim = 0;
  assert_ok(fdnnuq_posterior_draws(posterior, &draws, &chains, &length, &dim));
  assert_int_equal(dim, 4);
  for (size_t j = 0; j < dim; j++) {
    double mean = 0;
    for (size_t i = 0; i < chains * length; i++)
      mean += draws[i * dim + j] / (chains * length);
    assert_near(mean / predator_prey_terms[j].weight, 1, 0.015);
  }
}

static void bad_series_are_refused(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, NULL);
  fdnnuq_equations *found = NULL;
  space_evenly(50, 0, 5, times);
  record_prey(50, 0, 0);
  assert_status(find(&found, terms, 2, 3), FDNNUQ_ERROR_ARGUMENT, "at least 4");
  assert_status(find(&found, terms, 3, 50), FDNNUQ_ERROR_ARGUMENT, "n_states is 3");
  states[9] = INFINITY;
  assert_status(find(&found, terms, 2, 50), FDNNUQ_ERROR_ARGUMENT, "variables[9]");
  times[20] = 0;
  assert_status(find(&found, terms, 2, 50), FDNNUQ_ERROR_ARGUMENT, "times[20]");
  assert_null(found);
}

/* Whatever the values and however short the series, the result is finite. */
static void any_short_series_gives_a_result(void **state) {
  (void)state;
  FQ_OWNED fdnnuq_terms *terms = monomials(2, "degree=3");
  for (size_t seed = 0; seed < 400; seed++) {
    fdnnuq_random random = fq_random_stream(seed, "short", 0);
    size_t count = 6 + seed % 50;
    for (size_t i = 0; i < count; i++) {
      times[i] = (i ? times[i - 1] : 0) + exp(fq_random_normal(&random) * (double)(seed % 3));
      states[2 * i] = seed % 7 ? pow(fq_random_normal(&random), (double)(seed % 7)) : 1;
      states[2 * i + 1] = round(fq_random_normal(&random) / 3);
    }
    FQ_OWNED fdnnuq_equations *found = NULL;
    const char *text = NULL;
    if (fdnnuq_discover_ode(&found, terms, 2, 1, &count, times, states, seed % 4 ? "" : "subsets=3",
                            NULL, NULL) < 0)
      fail_msg("seed %zu: %s", seed, fdnnuq_last_error());
    assert_ok(fdnnuq_equations_text(found, &text));
    assert_true(!strstr(text, "nan") && !strstr(text, "inf"));
  }
}

TEST_MAIN(TEST(lorenz_is_found_under_noise_and_spikes), TEST(clean_data_give_no_further_terms),
          TEST(times_may_be_random_and_have_gaps), TEST(error_bars_are_of_the_errors_size),
          TEST(a_missing_term_is_reported_and_can_be_added), TEST(several_series_and_a_forcing),
          TEST(the_model_has_an_exact_adjoint), TEST(inference_takes_the_model_and_prior),
          TEST(bad_series_are_refused), TEST(any_short_series_gives_a_result))
