/* Spoilt surrogates, coarse models, earlier solves and stored runs. */
#include "toy.h"
#include <time.h>

/* A curved model. With `user`, it is spoilt: its outputs are scaled, and then shifted. */
typedef struct {
  double gain, shift;
  bool one_sided; /* it fails for x0 > 0.6, where the true model does not */
} spoil;

static int32_t bend(void *user, const double *x, double *y) {
  const spoil *s = user ? user : &(spoil){1, 0};
  y[0] = s->gain * (x[0] - 0.5) + 0.5 + s->shift;
  y[1] = s->gain * (x[1] - x[0] * x[0]);
  return s->one_sided && x[0] > 0.6;
}

static int32_t bend_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  double gain = user ? ((const spoil *)user)->gain : 1;
  jt_v[0] = gain * (v[0] - 2 * x[0] * v[1]);
  jt_v[1] = gain * v[1];
  return 0;
}

static const toy curved = {bend, NULL,     NULL,      {{"uniform", -2, 3}, {"uniform", -2, 4}},
                           2,    {0.5, 0}, {0.2, 0.1}};

/* Under the flat prior x0 is N(m, 0.2^2), and x1 is x0^2 plus noise. */
static void assert_curved(const fdnnuq_posterior *posterior, double m) {
  assert_moments(posterior, 0, m, 0.2);
  assert_moments(posterior, 1, m * m + 0.04, sqrt(4 * m * m * 0.04 + 2 * 0.0016 + 0.01));
}

static fdnnuq_problem *with_cheap(spoil *s,
                                  fdnnuq_status (*set)(fdnnuq_problem *, fdnnuq_model *)) {
  fdnnuq_problem *problem = toy_problem(&curved);
  fdnnuq_model *cheap;
  assert_ok(fdnnuq_model_create(&cheap, 2, 2, bend, s, NULL));
  assert_ok(fdnnuq_model_set_adjoint(cheap, bend_adjoint));
  assert_ok(set(problem, cheap));
  fdnnuq_release(cheap);
  return problem;
}

/* A shift of half a noise sd makes sd(D) = 0.5. */
static void a_mild_bias_is_corrected_under_every_kernel(void **state) {
  static const char *const kernels[] = {"auto",     "am",      "pcn",
                                        "inf_mala", "inf_hmc", "am replicas=3"};
  fdnnuq_problem *problem = with_cheap(&(spoil){1, 0.1}, fdnnuq_problem_set_surrogate);
  for (size_t k = 0; k < COUNT(kernels); k++) {
    fdnnuq_posterior *posterior =
        infer_as(FDNNUQ_OK, problem, "refine=false target_ess=3000 kernel=%s", kernels[k]);
    assert_curved(posterior, 0.5);
    assert_int_equal(flags_of(posterior), 0);
    assert_near(stat_of(posterior, "surrogate_rejection"), 1 - erfc(0.25), 0.05);
    fdnnuq_release(posterior);
  }
  fdnnuq_release(problem);
}

static void a_bad_surrogate_never_gives_a_wrong_answer(void **state) {
  spoil spoils[] = {{1, 0.5}, {1, 1.5}, {1.6, 0}, {3, 0}, {10, 0.1}, {0.1, 0}, {1, 0, true}};
  for (spoil *s = spoils; s < spoils + COUNT(spoils); s++) {
    fdnnuq_problem *problem = with_cheap(s, fdnnuq_problem_set_surrogate);
    for (int seed = 0; seed < 5; seed++) {
      fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "refine=false seed=%d", seed);
      assert_curved(posterior, 0.5);
      assert_true(s->shift < 1 || flags_of(posterior) & FDNNUQ_VERDICT_FELL_BACK);
      fdnnuq_release(posterior);
    }
    fdnnuq_posterior *posterior =
        infer_as(FDNNUQ_UNRELIABLE, problem, "refine=false method=surrogate");
    assert_true(flags_of(posterior) & FDNNUQ_VERDICT_AUDIT);
    fdnnuq_release(posterior);
    fdnnuq_release(problem);
  }
}

/* Two normals a distance d sds apart differ by erf(d / sqrt 8) in total variation. */
static void the_audit_bounds_a_known_error_and_corrects_it(void **state) {
  for (int k = 0; k < 3; k++) {
    double shift = 0.004 * pow(4, k);
    double distance = erf(shift / 0.2 / sqrt(8));
    fdnnuq_problem *problem = with_cheap(&(spoil){1, shift}, fdnnuq_problem_set_surrogate);
    fdnnuq_posterior *posterior = infer_as(k ? FDNNUQ_UNRELIABLE : FDNNUQ_OK, problem,
                                           "refine=false method=surrogate target_ess=8000");
    assert_near(stat_of(posterior, "surrogate_error"), 1.5 * distance + 0.01,
                0.5 * distance + 0.005);
    double means[2];
    double errors[2];
    assert_ok(fdnnuq_posterior_expectation(posterior, 2, NULL, NULL, means, errors));
    assert_near(means[0], 0.5, 4 * errors[0]);
    assert_true(errors[0] < 0.003 + shift / 8);
    assert_moments(posterior, 0, 0.5 - shift, 0.2);
    fdnnuq_release(posterior);
    fdnnuq_release(problem);
  }
}

static double solves_before_sampling(fdnnuq_problem *problem, double mean, const char *options) {
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problem, "%s", options);
  assert_curved(posterior, mean);
  double solves = stat_of(posterior, "solves_search") + stat_of(posterior, "solves_refine");
  assert_true(stat_of(posterior, "surrogate_rejection") < 0.05);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
  return solves;
}

static void a_coarse_model_and_earlier_solves_save_solves(void **state) {
  char journal[300];
  snprintf(journal, sizeof journal, "journal=%s", scratch_path("journal"));
  double alone = solves_before_sampling(toy_problem(&curved), 0.5, journal);
  assert_true(
      solves_before_sampling(with_cheap(&(spoil){1.2, 0.3}, fdnnuq_problem_set_coarse_model), 0.5,
                             "") < alone / 2);
  toy changed = curved;
  changed.data[0] = 0.6;
  assert_true(solves_before_sampling(toy_problem(&changed), 0.6, journal) < 0.7 * alone);
}

static int32_t cancel_once_begun(void *user, const char *stage, double fraction, uint64_t solves,
                                 const char *note) {
  assert_int_equal(solves, 0);
  return *(size_t *)user > 0;
}

static int32_t dawdle(void *user, const double *x, double *y) {
  nanosleep(&(struct timespec){0, 10000000}, NULL);
  ++*(size_t *)user;
  return bend(NULL, x, y);
}

/* Left alone, this search runs the coarse model thousands of times. */
static void a_search_on_the_coarse_model_can_be_stopped(void **state) {
  for (int by_clock = 0; by_clock < 2; by_clock++) {
    size_t runs = 0;
    fdnnuq_problem *problem = toy_problem(&curved);
    fdnnuq_model *coarse;
    fdnnuq_posterior *posterior;
    assert_ok(fdnnuq_model_create(&coarse, 2, 2, dawdle, &runs, NULL));
    assert_ok(fdnnuq_problem_set_coarse_model(problem, coarse));
    if (!by_clock)
      assert_ok(fdnnuq_problem_set_progress(problem, cancel_once_begun, &runs));
    assert_status(
        fdnnuq_infer(&posterior, problem, by_clock ? "starts=300 max_seconds=0.1" : "starts=300"),
        FDNNUQ_ERROR_STOPPED, by_clock ? "max_seconds" : "cancelled");
    assert_in_range(runs, 0, 100);
    fdnnuq_release(coarse);
    fdnnuq_release(problem);
  }
}

static double least_of(const fdnnuq_posterior *posterior, const char *name) {
  double values[2];
  assert_ok(fdnnuq_posterior_measure(posterior, name, 0, values));
  return fmin(values[0], values[1]);
}

/* A network of a spoilt model picks the partners, and the truth must still come out, to 0.3% of an
 * sd. For each solve, the means gain and nothing else loses. */
static void antithetic_draws_are_exact_and_worth_more(void **state) {
  fdnnuq_prior *prior = toy_make_prior(&curved);
  fdnnuq_problem *problem = toy_problem(&curved);
  fdnnuq_model *spoilt, *surrogate;
  assert_ok(fdnnuq_model_create(&spoilt, 2, 2, bend, &(spoil){0.95, 0.02}, NULL));
  assert_ok(fdnnuq_surrogate_train(&surrogate, spoilt, prior, "snapshots=200"));
  assert_ok(fdnnuq_problem_set_surrogate(problem, surrogate));
  fdnnuq_posterior *plain =
      infer_as(FDNNUQ_OK, problem, "refine=false draws=16000 antithetic=false");
  fdnnuq_posterior *paired = infer_as(FDNNUQ_OK, problem, "refine=false draws=16000");
  assert_curved(plain, 0.5);
  assert_curved(paired, 0.5);
  assert_true(least_of(paired, "ess_bulk") > 1.7 * least_of(plain, "ess_bulk"));
  assert_true(least_of(paired, "ess_tail") > 0.9 * least_of(plain, "ess_tail"));
  assert_true(least_of(paired, "ess_sd") > 0.9 * least_of(plain, "ess_sd"));
  void *handles[] = {prior, problem, spoilt, surrogate, plain, paired};
  for (size_t i = 0; i < COUNT(handles); i++)
    fdnnuq_release(handles[i]);
}

/* Stored runs on a grid from `low` to `high` in both inputs. `rough` is added in a pattern that no
 * smooth function follows. */
static fdnnuq_problem *from_runs(size_t side, double low, double high, double rough) {
  double x[2 * 400];
  double y[2 * 400];
  for (size_t i = 0; i < side * side; i++) {
    size_t row = i / side;
    x[2 * i] = low + (high - low) * (double)(i % side) / (double)(side - 1);
    x[2 * i + 1] = low + (high - low) * (double)row / (double)(side - 1);
    bend(NULL, x + 2 * i, y + 2 * i);
    y[2 * i] += rough * sin((double)(i * i * i));
  }
  fdnnuq_model *surrogate;
  fdnnuq_prior *prior = toy_make_prior(&curved);
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_surrogate_fit(&surrogate, side * side, 2, 2, x, y, "iterations=800"));
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, 2, curved.data, curved.sd));
  assert_ok(fdnnuq_problem_create(&problem, surrogate, prior, likelihood));
  fdnnuq_release(surrogate);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

static void stored_runs_suffice_only_where_they_are_good(void **state) {
  fdnnuq_problem *problems[] = {from_runs(20, -1, 2, 0), from_runs(20, -1, 3, 0.2),
                                from_runs(20, -1, 3, 1), from_runs(20, -1, 0.3, 0)};
  fdnnuq_posterior *posterior = infer_as(FDNNUQ_OK, problems[0], "max_solves=1");
  assert_curved(posterior, 0.5);
  assert_true(stat_of(posterior, "solves") == 0 &&
              flags_of(posterior) == FDNNUQ_VERDICT_APPROXIMATE);
  fdnnuq_release(posterior);
  /* An error of variance 0.02 joins the noise's 0.04. Some 50 held-out runs measure it. */
  posterior = infer_as(FDNNUQ_OK, problems[1], "target_ess=8000");
  double sd[2];
  assert_ok(fdnnuq_posterior_measure(posterior, "sd", 0, sd));
  assert_near(sd[0], sqrt(0.06), 0.025);
  fdnnuq_release(posterior);
  assert_status(fdnnuq_infer(&posterior, problems[2], NULL), FDNNUQ_UNRELIABLE, "dominates");
  fdnnuq_release(posterior);
  assert_status(fdnnuq_infer(&posterior, problems[3], NULL), FDNNUQ_UNRELIABLE, "outside the runs");
  fdnnuq_release(posterior);
  for (size_t k = 0; k < COUNT(problems); k++)
    fdnnuq_release(problems[k]);
}

TEST_MAIN(TEST(a_mild_bias_is_corrected_under_every_kernel),
          TEST(a_bad_surrogate_never_gives_a_wrong_answer),
          TEST(the_audit_bounds_a_known_error_and_corrects_it),
          TEST(a_coarse_model_and_earlier_solves_save_solves),
          TEST(a_search_on_the_coarse_model_can_be_stopped),
          TEST(antithetic_draws_are_exact_and_worth_more),
          TEST(stored_runs_suffice_only_where_they_are_good))
