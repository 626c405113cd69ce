#include "check.h"

#include "base/random.h"
#include "mcmc/diagnostics.h"
#include "mcmc/diagnostics/sort.h"

/* Stationary AR(1) chains of unit variance, whose autocorrelation time is (1 + r) / (1 - r). */
static double *autoregression(fq_arena *arena, size_t chains, size_t length, size_t dim, double r) {
  fdnnuq_random random = fq_random_stream(1, "test", length);
  double *x = fq_matrix(arena, chains * length, dim);
  fq_random_normals(&random, chains * length * dim, x);
  for (size_t i = 0; i < chains * length * dim; i++)
    if (i / dim % length)
      x[i] = r * x[i - dim] + sqrt(1 - r * r) * x[i];
  return x;
}

static double measure(size_t chains, size_t length, const double *x, const char *name) {
  double value;
  assert_ok(fdnnuq_measure(chains, length, 1, x, name, 0.3, &value, NULL));
  return value;
}

static const char *const measures[] = {
    "mean",          "sd",       "quantile", "mcse_mean", "mcse_sd",
    "mcse_quantile", "ess_bulk", "ess_tail", "ess_mean",  "ess_sd",
    "ess_quantile",  "ess_raw",  "rhat",     "rhat_raw",  "autocorrelation_time"};

/* Reads the rows of a table that follow its heading, each without its first `skip` fields. */
static void read_table(const char *name, size_t skip, size_t rows, size_t columns, double *values) {
  FILE *file = fopen(outside_path(name), "r");
  assert_non_null(file);
  char line[8192];
  size_t row = 0;
  while (fgets(line, sizeof line, file)) {
    if (line[0] == '#' || line[0] == '\n' || row++ == 0)
      continue;
    assert_true(row <= rows + 1);
    char *field = line;
    for (size_t i = 0; i < skip; i++)
      field = strchr(field, ',') + 1;
    for (size_t i = 0; i < columns; i++, field++)
      *values++ = strtod(field, &field);
  }
  assert_int_equal(fclose(file), 0);
  assert_int_equal(row, rows + 1);
}

static void matches_the_r_package_posterior(void **state) {
  enum { LENGTH = 1000, DIM = 48 };
  static const struct {
    const char *name;
    double probability;
  } columns[] = {{"rhat"},
                 {"rhat_raw"},
                 {"ess_bulk"},
                 {"ess_tail"},
                 {"ess_mean"},
                 {"ess_sd"},
                 {"ess_quantile", 0.5},
                 {"ess_raw"},
                 {"ess_quantile", 0.01},
                 {"ess_quantile", 0.1},
                 {"ess_quantile", 0.3},
                 {"mcse_mean"},
                 {"mcse_sd"},
                 {"mcse_quantile", 0.5},
                 {"mcse_quantile", 0.01},
                 {"mcse_quantile", 0.1},
                 {"mcse_quantile", 0.3}};
  static double draws[2][LENGTH * DIM], expected[DIM][COUNT(columns)], found[DIM];
  read_table("arviz_diagnostics/blocker.1.csv", 4, LENGTH, DIM, draws[0]);
  read_table("arviz_diagnostics/blocker.2.csv", 4, LENGTH, DIM, draws[1]);
  read_table("arviz_diagnostics/reference_posterior.csv", 1, DIM, COUNT(columns), *expected);
  for (size_t i = 0; i < COUNT(columns); i++) {
    assert_ok(fdnnuq_measure(2, LENGTH, DIM, *draws, columns[i].name, columns[i].probability, found,
                             NULL));
    for (size_t j = 0; j < DIM; j++)
      check_near(found[j], expected[j][i], 1e-8, columns[i].name, __FILE__, __LINE__);
  }
}

static void autoregressions_have_their_known_times(void **state) {
  enum { CHAINS = 4, LENGTH = 50001, LAGS = 300 };
  static const double rs[] = {0, 0.5, 0.98};
  for (size_t i = 0; i < COUNT(rs); i++) {
    FQ_SCRATCH(arena);
    const double *x = autoregression(&arena, CHAINS, LENGTH, 1, rs[i]);
    double time = (1 + rs[i]) / (1 - rs[i]), count = CHAINS * LENGTH;
    double tolerance = 4 * sqrt(2 * (6 * time + 1) / count); /* of a windowed sum, relatively */
    assert_near(measure(CHAINS, LENGTH, x, "autocorrelation_time") / time, 1, tolerance);
    assert_near(count / measure(CHAINS, LENGTH, x, "ess_bulk") / time, 1, tolerance);
    assert_near(measure(CHAINS, LENGTH, x, "mcse_mean") / sqrt(time / count), 1, tolerance);
    assert_near(measure(CHAINS, LENGTH, x, "rhat"), 1, 0.005);
    double all[LAGS], few[50];
    assert_ok(fdnnuq_autocorrelation(CHAINS, LENGTH, 1, x, LAGS, all, NULL));
    assert_ok(fdnnuq_autocorrelation(CHAINS, LENGTH, 1, x, COUNT(few), few, NULL));
    for (size_t t = 0; t < LAGS; t++)
      assert_near(all[t], pow(rs[i], (double)t), 4.5 * sqrt(time / count));
    for (size_t t = 0; t < COUNT(few); t++) /* by direct sums, and by the transform */
      assert_near(few[t], all[t], 1e-12);
  }
}

static void rhat_sees_a_shift_a_wider_chain_and_a_drift(void **state) {
  enum { LENGTH = 1000 };
  for (int fault = 0; fault < 3; fault++) {
    FQ_SCRATCH(arena);
    double *x = autoregression(&arena, 4, LENGTH, 1, 0);
    for (size_t i = 0; i < (fault == 2 ? 4 * LENGTH : LENGTH); i++)
      x[i] += fault == 0 ? 0.7 : fault == 1 ? x[i] : (double)(i % LENGTH) / LENGTH;
    assert_true(measure(4, LENGTH, x, "rhat") > 1.02);
    assert_true((measure(4, LENGTH, x, "rhat_raw") > 1.02) == (fault == 0));
  }
}

/* Each of many parameters is a replication, so the ESS can be held against the scatter of means. */
static void many_short_chains_are_judged_fairly(void **state) {
  enum { CHAINS = 64, DIM = 400 };
  static const double rs[] = {0, 0.2, 0.9};
  for (size_t i = 0; i < 2 * COUNT(rs); i++) {
    FQ_SCRATCH(arena);
    size_t length = i % 2 ? 25 : 20;
    double r = rs[i / 2], time = 1;
    for (size_t t = 1; t < length; t++)
      time += 2 * (1 - (double)t / (double)length) * pow(r, (double)t);
    fq_draws draws =
        fq_packed_draws(autoregression(&arena, CHAINS, length, DIM, r), CHAINS, length, DIM);
    fq_convergence each[DIM];
    assert_ok(fq_diagnose(&draws, NULL, each));
    double mean_time = 0, passed = 0;
    for (size_t j = 0; j < DIM; j++) {
      mean_time += (double)(CHAINS * length) / each[j].ess_bulk / DIM;
      passed += each[j].rhat < 1.01;
    }
    assert_near(mean_time / time, 1, 0.07);
    assert_true(r < 0.5 ? passed > 0.9 * DIM : passed < 0.3 * DIM);
  }
}

static void nested_rhat_sees_superchains_that_remember_their_starts(void **state) {
  /* Groups {0, 2} and {1, 3} have means 1 and 5, so B = 8; W = 4/3 within chains + 2 between. */
  const double x[] = {-1, 1, -1, 1, 3, 5, 3, 5, 1, 3, 1, 3, 5, 7, 5, 7};
  double rhat;
  assert_ok(fdnnuq_measure(4, 4, 1, x, "rhat_raw", 0, &rhat, "superchains=2"));
  assert_near(rhat, sqrt(1 + 8 / (4.0 / 3 + 2)), 1e-14);
  FQ_SCRATCH(arena);
  double *y = autoregression(&arena, 64, 20, 1, 0);
  for (size_t i = 0; i < 64 * 20; i++)
    y[i] += i / 20 % 8 == 3 ? 0.7 : 0;
  assert_ok(fdnnuq_diagnose(64, 20, 1, y, &rhat, NULL, NULL, "superchains=8"));
  assert_true(rhat > 1.01);
}

static void a_chain_that_never_moves_is_stuck(void **state) {
  FQ_SCRATCH(arena);
  double *x = autoregression(&arena, 3, 100, 2, 0), found[2], rhat[2], bulk[2], tail[2];
  for (size_t t = 200; t < 300; t++)
    x[2 * t + 1] = 0.1;
  assert_status(fdnnuq_diagnose(3, 100, 2, x, rhat, bulk, tail, NULL), FDNNUQ_UNRELIABLE,
                "chain 2 is stuck: parameter 1");
  assert_true(bulk[0] > 100 && bulk[1] == 0 && tail[1] == 0 && rhat[1] == INFINITY);
  for (size_t i = 0; i < 600; i++)
    x[i] = 1e200;
  for (size_t i = 0; i < COUNT(measures); i++) {
    assert_status(fdnnuq_measure(3, 100, 2, x, measures[i], 0.5, found, NULL), FDNNUQ_UNRELIABLE,
                  "stuck");
    assert_false(isnan(found[0]));
  }
}

static void the_scale_of_the_draws_does_not_matter(void **state) {
  static const double scales[] = {1e200, 1e-200, 3e307, 1e-305};
  FQ_SCRATCH(arena);
  const double *x = autoregression(&arena, 3, 201, 1, 0.5);
  double scaled[3 * 201];
  for (size_t s = 0; s < COUNT(scales); s++) {
    for (size_t i = 0; i < COUNT(scaled); i++)
      scaled[i] = x[i] * scales[s];
    for (size_t i = 0; i < COUNT(measures); i++) {
      double ratio = measure(3, 201, scaled, measures[i]) / measure(3, 201, x, measures[i]);
      check_near(ratio / (i < 6 ? scales[s] : 1), 1, 1e-4, measures[i], __FILE__, __LINE__);
    }
  }
}

static void short_and_tied_chains_give_no_nan(void **state) {
  fdnnuq_random random = fq_random_stream(2, "test", 0);
  for (size_t trial = 0; trial < 400; trial++) {
    size_t chains = 1 + trial % 4, length = 4 + fq_random_below(&random, 9);
    double x[4 * 12], value;
    for (size_t i = 0; i < chains * length; i++)
      x[i] = (double)fq_random_below(&random, 2 + trial % 3);
    for (size_t i = 0; i < COUNT(measures); i++) {
      assert_true(fdnnuq_measure(chains, length, 1, x, measures[i], (double)(trial % 5) / 4, &value,
                                 chains > 1 && trial % 7 < 3 ? "superchains=2" : NULL) >= 0);
      assert_true(value >= 0);
    }
  }
}

static void layout_and_threads_change_nothing(void **state) {
  enum { CHAINS = 3, LENGTH = 301, DIM = 19 };
  FQ_SCRATCH(arena);
  const double *x = autoregression(&arena, CHAINS, LENGTH, DIM, 0.7);
  double *by_draw = fq_matrix(&arena, CHAINS * LENGTH, DIM), rhat[DIM], bulk[DIM], tail[DIM];
  for (size_t i = 0; i < CHAINS * LENGTH; i++)
    memcpy(by_draw + (i % LENGTH * CHAINS + i / LENGTH) * DIM, x + i * DIM, DIM * sizeof *x);
  fq_convergence each[DIM];
  assert_ok(fq_diagnose(&(fq_draws){by_draw, CHAINS, LENGTH, DIM, DIM, CHAINS * DIM}, NULL, each));
  const double *apart[] = {x, x + LENGTH * DIM, x + 2 * LENGTH * DIM};
  assert_ok(fdnnuq_diagnose_chains(CHAINS, (size_t[]){LENGTH, LENGTH, LENGTH}, DIM, apart, rhat,
                                   bulk, tail, "workers=4"));
  for (size_t j = 0; j < DIM; j++)
    assert_true(each[j].rhat == rhat[j] && each[j].ess_bulk == bulk[j] &&
                each[j].ess_tail == tail[j] && !each[j].stuck);
}

static void bad_input_is_refused_by_cause(void **state) {
  FQ_SCRATCH(arena);
  double *x = autoregression(&arena, 4, 90, 1, 0), r[100];
  const double *apart[] = {x, x, x, NULL};
  enum { BAD = FDNNUQ_ERROR_ARGUMENT };
  assert_status(fdnnuq_diagnose_chains(4, (size_t[]){89, 89, 90, 0}, 1, apart, r, r, r, NULL), BAD,
                "chain 0 has 89 draws and chain 2 has 90");
  assert_status(fdnnuq_diagnose_chains(4, (size_t[]){9, 9, 9, 9}, 1, apart, r, r, r, NULL), BAD,
                "draws[3] is NULL");
  assert_status(fdnnuq_diagnose(4, 90, 1, NULL, r, r, r, NULL), BAD, "draws is NULL");
  assert_status(fdnnuq_diagnose(0, 90, 1, x, r, r, r, NULL), BAD, "chains is 0");
  assert_status(fdnnuq_diagnose(4, 3, 1, x, r, r, r, NULL), BAD, "at least 4");
  assert_status(fdnnuq_diagnose(4, 90, 0, x, r, r, r, NULL), BAD, "dim is 0");
  assert_status(fdnnuq_diagnose(4, SIZE_MAX, 1, x, r, r, r, NULL), BAD, "too many");
  assert_status(fdnnuq_diagnose(4, 90, 1, x, r, r, r, "superchains=5"), FDNNUQ_ERROR_OPTION, "4");
  assert_status(fdnnuq_diagnose(4, 90, 1, x, r, r, r, "worker=2"), FDNNUQ_ERROR_OPTION, "workers");
  assert_status(fdnnuq_measure(4, 90, 1, x, "r_hat", 0, r, NULL), BAD, "rhat_raw");
  assert_status(fdnnuq_measure(4, 90, 1, x, "quantile", 95, r, NULL), BAD, "probability");
  assert_status(fdnnuq_autocorrelation(4, 90, 1, x, 91, r, NULL), BAD, "lags is 91");
  x[2 * 90 + 7] = NAN;
  assert_status(fdnnuq_diagnose(4, 90, 1, x, r, r, r, NULL), BAD,
                "draw 7 of parameter 0 in chain 2 is NaN");
}

static void the_sort_orders_awkward_values(void **state) {
  enum { MOST = 5000 };
  static double x[MOST];
  static double sorted[MOST];
  static uint32_t order[MOST];
  static uint64_t work[2 * MOST];
  fdnnuq_random random = fq_random_stream(3, "test", 0);
  for (size_t trial = 0; trial < 84; trial++) {
    size_t count = 1 + fq_random_below(&random, MOST >> trial % 12);
    for (size_t i = 0; i < count; i++) {
      double z = fq_random_normal(&random);
      const double kinds[] = {z,
                              round(z),
                              i ? 1 + 1e-13 * z : -1e300,
                              z * exp(150 * z),
                              1e-320 * z,
                              z > 2 ? -INFINITY : z,
                              1e308 * fmin(fmax(z, -1.7), 1.7)};
      x[i] = kinds[trial % COUNT(kinds)];
    }
    fq_sort(count, x, order, sorted, work);
    bool seen[MOST] = {false};
    for (size_t i = 0; i < count; i++) {
      assert_true(!seen[order[i]] && (i == 0 || x[order[i - 1]] <= x[order[i]]));
      assert_true(sorted[i] == x[order[i]]);
      seen[order[i]] = true;
    }
  }
}

static void the_pareto_shape_is_recovered(void **state) {
  enum { N = 100000 };
  static double log_weights[N];
  fdnnuq_random random = fq_random_stream(4, "test", 0);
  double shape;
  for (int tenths = 2; tenths <= 12; tenths += 5) {
    double k = tenths / 10.0;
    for (size_t i = 0; i < N; i++)
      log_weights[i] = i % 50 ? 1e4 - k * log(fq_random_uniform(&random)) : -INFINITY;
    assert_ok(fq_pareto_shape(N, log_weights, &shape));
    assert_near(shape, k, 3.5 * (1 + k) / sqrt(3 * sqrt(N)));
  }
  assert_ok(fq_pareto_shape(100, (double[100]){0}, &shape));
  assert_true(shape == 0);
  assert_ok(fq_pareto_shape(100, (double[100]){50}, &shape));
  assert_true(shape == INFINITY);
}

TEST_MAIN(TEST(matches_the_r_package_posterior), TEST(autoregressions_have_their_known_times),
          TEST(rhat_sees_a_shift_a_wider_chain_and_a_drift),
          TEST(many_short_chains_are_judged_fairly),
          TEST(nested_rhat_sees_superchains_that_remember_their_starts),
          TEST(a_chain_that_never_moves_is_stuck), TEST(the_scale_of_the_draws_does_not_matter),
          TEST(short_and_tied_chains_give_no_nan), TEST(layout_and_threads_change_nothing),
          TEST(bad_input_is_refused_by_cause), TEST(the_sort_orders_awkward_values),
          TEST(the_pareto_shape_is_recovered))
