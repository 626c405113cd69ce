#include "base/handle.h"
#include "base/random.h"
#include "bayes/correlation.h"
#include "check.h"

#define assert_refused(call, text) assert_status(call, FDNNUQ_ERROR_ARGUMENT, text)

static void tabulated_correlations_match_closed_forms(void **state) {
  FQ_SCRATCH(scratch);
  fq_correlation smooth;
  fq_correlation whittle;
  assert_ok(fq_correlation_create(&smooth, &scratch, 3.5));
  assert_ok(fq_correlation_create(&whittle, &scratch, 1));
  for (int step = 0; step < 400; step++) {
    double square = pow(step / 40.0, 4);
    double s = sqrt(7 * square);
    fq_correlate(&smooth, 1, &square);
    assert_near(square, (1 + s + 0.4 * s * s + s * s * s / 15) * exp(-s), 2e-9);
  }
  double square = 0.5;
  fq_correlate(&whittle, 1, &square);
  assert_near(square, 0.6019072301972346, 2e-9); /* Bessel's K_1(1) */
}

static void all_the_modes_give_back_the_covariance(void **state) {
  enum { N = 40 };
  static const char *const families[] = {"smoothness=0.5", "", "smoothness=2.5",
                                         "covariance=squared_exponential"};
  double points[N][2];
  double weights[N];
  fdnnuq_random random = fq_random_stream(1, "test", 0);
  for (size_t i = 0; i < N; i++) {
    points[i][0] = 5e6 + fq_random_uniform(&random);
    points[i][1] = fq_random_uniform(&random);
    weights[i] = 1 + (double)i;
  }
  memcpy(points[7], points[3], sizeof points[3]);
  for (size_t k = 0; k < COUNT(families); k++) {
    char options[100];
    snprintf(options, sizeof options, "modes=40 sd=2 %s", families[k]);
    FQ_OWNED fdnnuq_field *field = NULL;
    const double *modes;
    assert_ok(fdnnuq_field_create(&field, N, 2, points[0], weights, (double[]){0.3, 0.6}, options));
    assert_ok(fdnnuq_field_modes(field, &modes, NULL));
    for (size_t i = 0; i < N; i++)
      for (size_t j = 0; j <= i; j++) {
        double r = hypot((points[i][0] - points[j][0]) / 0.3, (points[i][1] - points[j][1]) / 0.6);
        double expected[] = {exp(-r), (1 + sqrt(3) * r) * exp(-sqrt(3) * r),
                             (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r),
                             exp(-r * r / 2)};
        double sum = 0;
        for (size_t m = 0; m < N; m++)
          sum += modes[m * N + i] * modes[m * N + j];
        assert_near(sum, 4 * expected[k], 1e-6);
      }
  }
}

/* On [0, 1], exp(-c |x - y|) has the eigenvalues 2c / (c^2 + w^2), where w + 2 atan(w / c) is a
 * multiple of pi. The points crowd towards 0, which the weights must undo. */
static void many_uneven_points_give_the_known_spectrum(void **state) {
  enum { N = 20000, MODES = 20 };
  static double points[N];
  static double weights[N];
  for (size_t i = 0; i < N; i++) {
    points[i] = pow(((double)i + 0.5) / N, 2);
    weights[i] = (2 * (double)i + 1) / N / N;
  }
  FQ_OWNED fdnnuq_field *field = NULL;
  const double *modes;
  const double *variances;
  assert_ok(fdnnuq_field_create(&field, N, 1, points, weights, (double[]){0.25},
                                "smoothness=0.5 modes=20"));
  assert_ok(fdnnuq_field_modes(field, &modes, &variances));
  for (size_t k = 0; k < MODES; k++) {
    double w = 0;
    for (int iteration = 0; iteration < 100; iteration++)
      w = (double)(k + 1) * M_PI - 2 * atan(w / 4);
    assert_near(variances[k] * (16 + w * w) / 8, 1, 0.005);
    for (size_t other = 0; other <= k; other++) {
      double product = 0;
      for (size_t i = 0; i < N; i++)
        product += weights[i] * modes[k * N + i] * modes[other * N + i];
      assert_near(product, other == k ? variances[k] : 0, 1e-12);
    }
  }
}

static void a_share_takes_the_fewest_modes_and_the_transpose_is_one(void **state) {
  enum { N = 3000, MOST = 200 };
  static double points[2 * N];
  static double values[2 * N];
  static double pull[2 * N];
  fdnnuq_random random = fq_random_stream(2, "test", 0);
  fq_random_latin(&random, N, 2, points);
  FQ_OWNED fdnnuq_field *field = NULL;
  assert_ok(fdnnuq_field_create(&field, N, 2, points, NULL, (double[]){0.3, 0.3}, "mean=3"));
  size_t n_modes;
  double captured;
  const double *variances;
  assert_ok(fdnnuq_field_sizes(field, NULL, &n_modes, &captured));
  assert_ok(fdnnuq_field_modes(field, NULL, &variances));
  assert_true(n_modes <= MOST && captured >= 0.95 && captured - variances[n_modes - 1] < 0.95);
  for (size_t count = 1; count <= 2; count++) {
    double coefficients[2 * MOST];
    double pulled[2 * MOST];
    fq_random_normals(&random, count * n_modes, coefficients);
    fq_random_normals(&random, count * N, pull);
    assert_ok(fdnnuq_field_map(field, count, coefficients, values));
    assert_ok(fdnnuq_field_transpose(field, count, pull, pulled));
    double balance = 0;
    double energy = 0;
    for (size_t i = 0; i < count * N; i++) {
      balance += (values[i] - 3) * pull[i];
      energy += pow(values[i] - 3, 2) / N;
    }
    for (size_t k = 0; k < count * n_modes; k++) {
      balance -= coefficients[k] * pulled[k];
      energy -= coefficients[k] * coefficients[k] * variances[k % n_modes];
    }
    assert_near(balance, 0, 1e-9);
    assert_near(energy, 0, 1e-10);
  }
  FQ_OWNED fdnnuq_prior *prior = NULL;
  size_t dim;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add_field(prior, "c", field));
  assert_ok(fdnnuq_prior_sizes(prior, &dim, NULL, NULL));
  assert_int_equal(dim, n_modes);
}

static void bad_fields_are_refused(void **state) {
  fdnnuq_field *out;
  const double two[] = {1, 2};
  assert_refused(fdnnuq_field_create(&out, 0, 1, two, NULL, two, NULL), "count is 0");
  assert_refused(fdnnuq_field_create(&out, 2, 0, two, NULL, two, NULL), "dim is 0");
  assert_refused(fdnnuq_field_create(&out, 2, 1, (double[]){0, NAN}, NULL, two, NULL), "points[1]");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, NULL, NULL, NULL), "lengths is NULL");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, NULL, (double[]){0}, NULL), "lengths[0]");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, (double[]){1, -1}, two, NULL), "weights[1]");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, (double[]){0, 0}, two, NULL), "sum to 0");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, NULL, two, "modes=3"), "only 2 points");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, NULL, two, "modes=1 variance=0.5"),
                 "not both");
  assert_refused(fdnnuq_field_create(&out, 2, 1, two, NULL, two,
                                     "covariance=squared_exponential smoothness=1"),
                 "smoothness");
  static double spread[10000];
  for (size_t i = 0; i < COUNT(spread); i++)
    spread[i] = 100 * (double)i;
  assert_refused(fdnnuq_field_create(&out, COUNT(spread), 1, spread, NULL, two, NULL), "unit");
  assert_null(out);
}

TEST_MAIN(TEST(tabulated_correlations_match_closed_forms),
          TEST(all_the_modes_give_back_the_covariance),
          TEST(many_uneven_points_give_the_known_spectrum),
          TEST(a_share_takes_the_fewest_modes_and_the_transpose_is_one),
          TEST(bad_fields_are_refused))
