#include "base/random.h"
#include "bayes/prior.h"
#include "check.h"
#include "numerics/special.h"
#include <float.h>

#define assert_refused(call, text) assert_status(call, FDNNUQ_ERROR_ARGUMENT, text)

typedef struct {
  const char *family;
  double a, b;
  const char *options;
} law;

static const law laws[] = {{"uniform", 1, 100},
                           {"uniform", -3, 9, "upper=2"},
                           {"loguniform", 1e-3, 10},
                           {"normal", 3, 2},
                           {"normal", 0.05, 0.05, "lower=0"},
                           {"normal", 0, 1, "lower=50"},
                           {"normal", 0, 1, "lower=-11 upper=-10"},
                           {"normal", 0, 1, "lower=-1e30 upper=1e300"},
                           {"normal", 0, 1e6, "lower=0 upper=1"},
                           {"lognormal", -1, 2},
                           {"lognormal", 0, 1, "upper=0.2"},
                           {"cauchy", 1, 2},
                           {"cauchy", 0, 1, "lower=0"},
                           {"cauchy", 0, 1, "lower=-5 upper=1e6"},
                           {"gamma", 2, 3},
                           {"gamma", 0.1, 0.1},
                           {"gamma", 1e4, 1},
                           {"gamma", 3, 1, "lower=900"},
                           {"beta", 0.5, 0.5},
                           {"beta", 2, 5, "lower=0.1 upper=0.5"},
                           {"beta", 300, 4}};

static fdnnuq_prior *prior_of(law of) {
  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "k", of.family, of.a, of.b, of.options));
  return prior;
}

static double map(const fdnnuq_prior *prior, double z) {
  assert_ok(fdnnuq_prior_from_normal(prior, 1, &z, &z));
  return z;
}

static double log_density(const fdnnuq_prior *prior, double x) {
  assert_ok(fdnnuq_prior_log_density(prior, 1, &x, &x));
  return x;
}

/* The textbook density, up to a constant. */
static double log_shape(law of, double x) {
  double t = (x - of.a) / of.b;
  if (strcmp(of.family, "uniform") == 0)
    return 0;
  if (strcmp(of.family, "loguniform") == 0)
    return -log(x);
  if (strcmp(of.family, "normal") == 0)
    return -t * t / 2;
  if (strcmp(of.family, "lognormal") == 0)
    return -pow((log(x) - of.a) / of.b, 2) / 2 - log(x);
  if (strcmp(of.family, "cauchy") == 0)
    return -log(1 + t * t);
  return (of.a - 1) * log(x) + (of.family[0] == 'g' ? -of.b * x : (of.b - 1) * log1p(-x));
}

/* density(T(z)) T'(z) is the normal density, which also shows that the density is normalised. */
static void check_change_of_variables(const fdnnuq_prior *prior, double tolerance) {
  for (int step = -12; step <= 12; step++) {
    double z = step * 0.27 + 0.01;
    double x = map(prior, z);
    double difference = (map(prior, z + 1e-4) - map(prior, z - 1e-4)) / 2e-4;
    double slope = 1;
    double back;
    fq_prior_pullback(prior, 1, &z, &x, &slope);
    assert_near(slope / difference, 1, 1e-5);
    assert_near(log_density(prior, x) + log(slope), fq_normal_log_density(z), tolerance);
    assert_ok(fdnnuq_prior_to_normal(prior, 1, &x, &back));
    assert_near(back, z, 1e-9);
  }
}

static void maps_carry_a_normal_to_the_textbook_density(void **state) {
  for (size_t k = 0; k < COUNT(laws); k++) {
    FQ_OWNED fdnnuq_prior *prior = prior_of(laws[k]);
    check_change_of_variables(prior, 1e-8);
    double offset = log_density(prior, map(prior, 0)) - log_shape(laws[k], map(prior, 0));
    for (int z = -4; z <= 4; z++)
      assert_near(log_density(prior, map(prior, z)), log_shape(laws[k], map(prior, z)) + offset,
                  1e-9);
  }
}

static void far_tails_keep_their_relative_accuracy(void **state) {
  FQ_OWNED fdnnuq_prior *exponential = prior_of((law){"gamma", 1, 2});
  FQ_OWNED fdnnuq_prior *arcsine = prior_of((law){"beta", 0.5, 0.5});
  FQ_OWNED fdnnuq_prior *half_cauchy = prior_of((law){"cauchy", 0, 1, "lower=0"});
  FQ_OWNED fdnnuq_prior *half_normal = prior_of((law){"normal", 0, 1, "upper=0"});
  FQ_OWNED fdnnuq_prior *uniform = prior_of((law){"uniform", -1, 0});
  for (int step = 1; step < 250; step++) {
    double z = step / 10.0;
    double p = (double)(erfcl(z / sqrtl(2)) / 2);
    assert_near(map(exponential, z) / (-log(p) / 2), 1, 1e-11);
    assert_near(map(exponential, -z) / (-log1p(-p) / 2), 1, 1e-11);
    assert_near(map(arcsine, -z) / pow(sin(M_PI * p / 2), 2), 1, 1e-11);
    assert_near(map(half_cauchy, z) * tan(M_PI * p / 2), 1, 1e-11);
    assert_near(map(half_cauchy, -z) / tan(M_PI * p / 2), 1, 1e-11);
    assert_near(map(half_normal, -z) / fq_normal_quantile(p / 2), 1, 1e-11);
    assert_near(erf(-map(half_normal, z) / M_SQRT2) / p, 1, 1e-11);
    assert_near(map(uniform, z) / p, -1, 1e-14);
  }
}

static void check_strictly_inside(const fdnnuq_prior *prior) {
  static const double zs[] = {-DBL_MAX, -1e9, -300, -40, -9, -8,  -3,
                              -0.0,     2,    8,    8.5, 40, 1e5, DBL_MAX};
  double last = -INFINITY;
  for (size_t i = 0; i < COUNT(zs); i++) {
    double x = map(prior, zs[i]);
    double slope = 1;
    fq_prior_pullback(prior, 1, &zs[i], &x, &slope);
    assert_true(x > prior->lower[0] && x < prior->upper[0]);
    assert_true(x >= last - 1e-11 * fabs(last));
    assert_true(isfinite(slope) && slope >= 0);
    last = x;
  }
  assert_true(log_density(prior, prior->lower[0]) == -INFINITY);
}

static void the_solver_never_sees_an_end_of_the_support(void **state) {
  static const law extreme[] = {{"beta", 1e-6, 1e-6},
                                {"gamma", 1e-3, 1e-3},
                                {"beta", 1e9, 0.1},
                                {"loguniform", 1e-300, 1e300},
                                {"lognormal", 600, 100}};
  for (size_t k = 0; k < COUNT(laws) + COUNT(extreme); k++) {
    FQ_OWNED fdnnuq_prior *prior = prior_of(k < COUNT(laws) ? laws[k] : extreme[k - COUNT(laws)]);
    check_strictly_inside(prior);
  }
}

/* Truncating at two of its quantiles rescales a family's probabilities. */
static void random_truncations_agree_with_the_whole_family(void **state) {
  static const char *const families[] = {"normal", "lognormal", "cauchy", "gamma", "beta"};
  fdnnuq_random random = fq_random_stream(1, "test", 0);
  for (size_t trial = 0; trial < 300; trial++) {
    law of = {families[trial % 5], exp(fq_random_normal(&random) + 0.7),
              0.5 + exp(2 * fq_random_normal(&random))};
    of.b = trial % 5 == 1 ? log1p(of.b) : of.b;
    FQ_OWNED fdnnuq_prior *whole = prior_of(of);
    double from = 5 * fq_random_uniform(&random) - 4;
    double to = from + 2 * pow(fq_random_uniform(&random), 2) + 1e-3;
    char options[100];
    snprintf(options, sizeof options, "lower=%.17g upper=%.17g", map(whole, from), map(whole, to));
    of.options = options;
    FQ_OWNED fdnnuq_prior *part = prior_of(of);
    check_strictly_inside(part);
    double z = fq_random_normal(&random);
    double p = fq_normal_cdf(from) * fq_normal_cdf(-z) + fq_normal_cdf(to) * fq_normal_cdf(z);
    double x = map(part, z);
    assert_ok(fdnnuq_prior_to_normal(whole, 1, &x, &x));
    assert_near(x, fq_normal_quantile(p), 1e-9);
  }
}

/* A triangle on (0, 1) with its peak at *user. */
static int32_t triangle_quantile(void *user, int32_t upper, double p, double *x) {
  double peak = upper ? 1 - *(double *)user : *(double *)user;
  double distance = p < peak ? sqrt(p * peak) : 1 - sqrt((1 - p) * (1 - peak));
  *x = upper ? 1 - distance : distance;
  return 0;
}

static int32_t triangle_cdf(void *user, int32_t upper, double x, double *p) {
  double peak = upper ? 1 - *(double *)user : *(double *)user;
  x = upper ? 1 - x : x;
  *p = x < peak ? x * x / peak : 1 - (1 - x) * (1 - x) / (1 - peak);
  return 0;
}

static int32_t logistic_quantile(void *user, int32_t upper, double p, double *x) {
  *x = (upper ? -1 : 1) * log(p / (1 - p));
  return 0;
}

static int32_t logistic_cdf(void *user, int32_t upper, double x, double *p) {
  *p = 1 / (1 + exp(upper ? x : -x));
  return 0;
}

static void a_custom_prior_follows_its_callbacks(void **state) {
  FQ_OWNED fdnnuq_prior *triangle = NULL;
  FQ_OWNED fdnnuq_prior *far = NULL;
  double peak = 0.3;
  assert_ok(fdnnuq_prior_create(&triangle));
  assert_ok(fdnnuq_prior_create(&far));
  assert_ok(fdnnuq_prior_add_custom(triangle, "k", triangle_quantile, triangle_cdf, &peak, NULL));
  assert_ok(fdnnuq_prior_add_custom(far, "k", logistic_quantile, logistic_cdf, NULL, "lower=60"));
  peak = NAN;
  for (int step = 1; step < 50; step++) {
    double x = step / 50.0 + 0.003;
    assert_near(exp(log_density(triangle, x)), x < 0.3 ? x / 0.15 : (1 - x) / 0.35, 1e-4);
    assert_near(map(far, step / 8.0) - 60, -fq_normal_log_cdf(-step / 8.0), 1e-9);
  }
  check_change_of_variables(triangle, 1e-8);
  check_strictly_inside(triangle);
  check_strictly_inside(far);
}

static int32_t whole_quantile(void *user, int32_t upper, double p, double *x) {
  logistic_quantile(user, upper, p, x);
  *x = ceil(*x);
  return 0;
}

static int32_t stop(void *user, int32_t upper, double p, double *x) {
  fdnnuq_callback_explain("no licence");
  return -1;
}

static int32_t lazy(void *user, int32_t upper, double p, double *x) {
  return 0;
}

static void bad_custom_priors_are_refused(void **state) {
  FQ_OWNED fdnnuq_prior *p = NULL;
  double peak = 0.3;
  assert_ok(fdnnuq_prior_create(&p));
  assert_refused(fdnnuq_prior_add_custom(p, "k", whole_quantile, logistic_cdf, NULL, NULL),
                 "discrete");
  assert_refused(fdnnuq_prior_add_custom(p, "k", logistic_quantile, triangle_cdf, &peak, NULL),
                 "inverses");
  assert_refused(fdnnuq_prior_add_custom(p, "k", triangle_quantile, logistic_cdf, &peak, NULL),
                 "must be 0");
  assert_refused(fdnnuq_prior_add_custom(p, "k", lazy, logistic_cdf, NULL, NULL), "NaN");
  assert_refused(fdnnuq_prior_add_custom(p, "k", logistic_quantile, NULL, NULL, NULL),
                 "cdf is NULL");
  assert_status(fdnnuq_prior_add_custom(p, "k", stop, stop, NULL, NULL), FDNNUQ_ERROR_STOPPED,
                "no licence");
  assert_int_equal(p->dim, 0);
}

static void a_correlated_gaussian_has_its_moments_and_density(void **state) {
  enum { DRAWS = 20000 };
  static double x[DRAWS][3];
  FQ_OWNED fdnnuq_prior *prior = prior_of((law){"uniform", 0, 1, "to_model=false"});
  assert_ok(
      fdnnuq_prior_add_correlated(prior, "c", 2, (double[]){1, -2}, (double[]){4, 3, 3, 9}, NULL));
  assert_ok(fdnnuq_prior_draw(prior, 7, DRAWS, x[0]));
  double product = 0;
  for (size_t n = 0; n < DRAWS; n++)
    product += (x[n][1] - 1) * (x[n][2] + 2) / DRAWS;
  assert_near(product, 3, 4 * sqrt((36.0 + 9) / DRAWS));
  double point[] = {0.5, 2, 0};
  assert_near(fq_prior_log_density(prior, point), -(9 - 12 + 16) / 54.0 - log(2 * M_PI * sqrt(27)),
              1e-14);
  double z[3];
  double gradient[] = {0, 1, 10};
  assert_ok(fdnnuq_prior_to_normal(prior, 1, point, z));
  assert_near(z[1], 0.5, 1e-15);
  fq_prior_pullback(prior, 1, z, point, gradient);
  assert_near(gradient[1], 2 + 15, 1e-14);
  assert_near(gradient[2], 10 * sqrt(6.75), 1e-14);
  assert_ok(fdnnuq_prior_from_normal(prior, 1, z, z));
  assert_near(z[2], 0, 1e-15);
  assert_true(prior->n_model == 2 && prior->model_index[0] == 1 && prior->bounded[0] &&
              !prior->bounded[1]);
}

static void names_are_kept_or_refused_by_name(void **state) {
  static const char *const kept[] = {"k 1", "a,b", "draw", "$(x)", "\xc3\xa9", "%s%n", "d[1]"};
  FQ_OWNED fdnnuq_prior *p = prior_of((law){"normal", 0, 1, "size=2"});
  const char *const *labels;
  for (size_t i = 0; i < COUNT(kept); i++) {
    assert_ok(fdnnuq_prior_add(p, kept[i], "normal", 0, 1, NULL));
    assert_refused(fdnnuq_prior_add(p, kept[i], "normal", 0, 1, NULL), kept[i]);
    assert_ok(fdnnuq_prior_labels(p, &labels));
    assert_string_equal(labels[2 + i], kept[i]);
  }
  assert_string_equal(labels[1], "k[1]");
  assert_refused(fdnnuq_prior_add(p, "k", "normal", 0, 1, NULL), "already");
  assert_refused(fdnnuq_prior_add(p, "k[1]", "normal", 0, 1, NULL), "already");
  assert_refused(fdnnuq_prior_add(p, "d", "normal", 0, 1, "size=3"), "already has 'd[1]'");
  assert_refused(fdnnuq_prior_add(p, "", "normal", 0, 1, NULL), "empty");
  static const char *const broken[] = {"a\n",           "a\xe9", "a\xc0\xaf",
                                       "a\xed\xa0\x80", "a\xff", "a\x80"};
  for (size_t i = 0; i < COUNT(broken); i++)
    assert_refused(fdnnuq_prior_add(p, broken[i], "normal", 0, 1, NULL), "'a?");
  char long_name[300] = {0};
  memset(long_name, 'x', sizeof long_name - 1);
  assert_refused(fdnnuq_prior_add(p, long_name, "normal", 0, 1, NULL), "longer than 200");
  assert_int_equal(p->dim, 2 + COUNT(kept));
}

static void many_parameters_are_added_and_found(void **state) {
  FQ_OWNED fdnnuq_prior *prior = prior_of(laws[0]);
  char name[20];
  for (size_t i = 1; i <= 100000; i++) {
    snprintf(name, sizeof name, "p%zu", i);
    assert_ok(fdnnuq_prior_add(prior, name, "gamma", 2, 1, NULL));
    assert_int_equal(fq_prior_find(prior, name), i);
  }
  const char *found;
  size_t first;
  assert_ok(fdnnuq_prior_variable(prior, 777, &found, &first, NULL, NULL, NULL));
  assert_int_equal(fq_prior_find(prior, found), first);
  assert_int_equal(fq_prior_find(prior, "p0"), prior->dim);
}

static void bad_priors_are_refused(void **state) {
  static const struct {
    law law;
    const char *cause;
  } bad[] = {{{"Normal", 0, 1}, "unknown family 'Normal'"},
             {{NULL, 0, 1}, "family is NULL"},
             {{"normal", 0, 0}, "sd must be positive"},
             {{"normal", NAN, 1}, "finite"},
             {{"uniform", 2, 2}, "hi - lo"},
             {{"uniform", -1e308, 1e308}, "hi - lo"},
             {{"loguniform", 0, 1}, "lo must be positive"},
             {{"lognormal", 1000, 1}, "mean of the logarithm"},
             {{"gamma", 1e10, 1}, "shape"},
             {{"beta", 1, -1}, "b must be positive"},
             {{"beta", 1, 1, "lower=1"}, "no values"},
             {{"normal", 0, 1, "lower=2 upper=1"}, "no values"},
             {{"normal", 0, 1, "lower=1e9"}, "next to none"}};
  FQ_OWNED fdnnuq_prior *p = prior_of(laws[0]);
  for (size_t i = 0; i < COUNT(bad); i++) {
    law of = bad[i].law;
    assert_refused(fdnnuq_prior_add(p, "q", of.family, of.a, of.b, of.options), bad[i].cause);
    assert_non_null(strstr(fdnnuq_last_error(), "'q'"));
  }
  assert_status(fdnnuq_prior_add(p, "q", "normal", 0, 1, "lowr=0"), FDNNUQ_ERROR_OPTION, "lower");
  assert_status(fdnnuq_prior_add(p, "q", "normal", 0, 1, "size=0"), FDNNUQ_ERROR_OPTION, "size");
  assert_refused(fdnnuq_prior_add(NULL, "q", "normal", 0, 1, NULL), "prior is NULL");
  assert_refused(fdnnuq_prior_add(p, NULL, "normal", 0, 1, NULL), "name is NULL");
  double mean[] = {0, 0};
  assert_refused(fdnnuq_prior_add_correlated(p, "q", 2, mean, (double[]){1, 0, 0.5, 1}, NULL),
                 "not symmetric");
  assert_refused(fdnnuq_prior_add_correlated(p, "q", 2, mean, (double[]){1, 2, 2, 1}, NULL),
                 "positive definite");
  assert_refused(fdnnuq_prior_add_correlated(p, "q", 2, mean, (double[]){1, NAN, 0, 1}, NULL),
                 "[0][1]");
  assert_refused(fdnnuq_prior_add_correlated(p, "q", 0, mean, mean, NULL), "n is 0");
  assert_refused(fdnnuq_prior_to_normal(p, 2, (double[]){2, 100}, mean), "point 1: parameter 'k'");
  assert_refused(fdnnuq_prior_from_normal(p, 1, (double[]){NAN}, mean), "z[0] is NaN");
  assert_ok(fdnnuq_prior_add(p, "q", "normal", 0, 1, NULL));
  assert_int_equal(p->dim, 2);
}

TEST_MAIN(TEST(maps_carry_a_normal_to_the_textbook_density),
          TEST(far_tails_keep_their_relative_accuracy),
          TEST(the_solver_never_sees_an_end_of_the_support),
          TEST(random_truncations_agree_with_the_whole_family),
          TEST(a_custom_prior_follows_its_callbacks), TEST(bad_custom_priors_are_refused),
          TEST(a_correlated_gaussian_has_its_moments_and_density),
          TEST(names_are_kept_or_refused_by_name), TEST(many_parameters_are_added_and_found),
          TEST(bad_priors_are_refused))
