/* The two published problems, and a model with a million outputs. */
#include "check.h"
#include <sys/resource.h>

enum { FRESH = 60, MOST_INPUTS = 100, MOST_OUTPUTS = 4096 };

static double relative_error(fdnnuq_model *surrogate, fdnnuq_model *model, const double *x) {
  static double y[2][MOST_OUTPUTS];
  size_t n_out = 0;
  assert_ok(fdnnuq_model_sizes(model, NULL, &n_out));
  assert_ok(fdnnuq_model_eval(model, x, y[0]));
  assert_ok(fdnnuq_model_eval(surrogate, x, y[1]));
  double error = 0;
  double size = 0;
  for (size_t j = 0; j < n_out; j++) {
    error = fmax(error, fabs(y[1][j] - y[0][j]));
    size = fmax(size, fabs(y[0][j]));
  }
  return error / size;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Max-norm relative errors. */
typedef struct {
  double median, at_truth, adjoints;
} score;

static score train(fdnnuq_model *model, fdnnuq_prior *prior, const double *truth,
                   const char *options) {
  static double x[FRESH * MOST_INPUTS];
  double errors[FRESH];
  size_t n_in = 0;
  fdnnuq_model *surrogate = NULL;
  assert_ok(fdnnuq_model_sizes(model, &n_in, NULL));
  assert_ok(fdnnuq_surrogate_train(&surrogate, model, prior, options));
  assert_ok(fdnnuq_prior_draw(prior, 99, FRESH, x));
  for (size_t i = 0; i < FRESH; i++)
    errors[i] = relative_error(surrogate, model, x + i * n_in);
  qsort(errors, FRESH, sizeof *errors, ascending);
  score result = {errors[FRESH / 2], relative_error(surrogate, model, truth)};
  assert_ok(fdnnuq_surrogate_stat(surrogate, "adjoints", &result.adjoints));
  print_message("%s: median %.2e, at the truth %.2e\n", options, result.median, result.at_truth);
  fdnnuq_release(surrogate);
  return result;
}

static void diffusion_reaction(void **state) {
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  need_petsc();
  assert_ok(fdnnuq_diffusion_reaction_create(&model, NULL));
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "xi", "uniform", 0.01, 10, "size=2"));
  const double truth[] = {1, 0.1};
  assert_near(train(model, prior, truth, "snapshots=900").median, 0, 2e-4);
  score paper = train(model, prior, truth,
                      "training=bfgs last_layer=plain activation=smooth_relu width=15 gamma=0.5");
  assert_near(log(paper.at_truth / 4.09e-3), 0, log(4));
  fdnnuq_release(model);
  fdnnuq_release(prior);
}

static void thermal_fin(void **state) {
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  const double *sd = NULL;
  const double *truth = NULL;
  assert_ok(fdnnuq_thermal_fin_create(&model, NULL));
  assert_ok(fdnnuq_thermal_fin_coefficients(model, &sd, &truth));
  assert_ok(fdnnuq_prior_create(&prior));
  for (int i = 0; i < MOST_INPUTS; i++) {
    char name[16];
    (void)snprintf(name, sizeof name, "c%d", i);
    assert_ok(fdnnuq_prior_add(prior, name, "normal", 0, sd[i], NULL));
  }
  score usual = train(model, prior, truth, "snapshots=900");
  assert_near(fmax(usual.median, usual.at_truth), 0, 5e-4);
  assert_near(usual.adjoints, 0, 0);
  score with = train(model, prior, truth, "snapshots=50");
  score without = train(model, prior, truth, "snapshots=100 derivatives=never");
  assert_near(with.adjoints, 50, 0);
  assert_true(with.median < 0.7 * without.median);
  fdnnuq_release(model);
  fdnnuq_release(prior);
}

enum { MILLION = 1000000 };

static int32_t long_field(void *user, const double *x, double *y) {
  for (int j = 0; j < MILLION; j++)
    y[j] = x[1] / (1 + x[0] * j / MILLION);
  return 0;
}

/* The snapshots alone would fill 4 GB. */
static void a_million_outputs_fit_in_memory(void **state) {
  fdnnuq_model *model = NULL;
  fdnnuq_model *surrogate = NULL;
  fdnnuq_prior *prior = NULL;
  assert_ok(fdnnuq_model_create(&model, 2, MILLION, long_field, NULL, NULL));
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "x", "uniform", 1, 9, "size=2"));
  assert_ok(fdnnuq_surrogate_train(&surrogate, model, prior, "snapshots=500 iterations=300"));
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  print_message("peak %ld MB\n", usage.ru_maxrss / 1024);
  assert_true(usage.ru_maxrss < 1500000000 / 1024);
  static double y[MILLION];
  assert_ok(fdnnuq_model_eval(surrogate, (double[]){4, 6}, y));
  for (int j = 0; j < MILLION; j += 999)
    assert_near(y[j], 6 / (1 + 4.0 * j / MILLION), 1e-3);
  fdnnuq_release(surrogate);
  fdnnuq_release(model);
  fdnnuq_release(prior);
}

TEST_MAIN(TEST(diffusion_reaction), TEST(thermal_fin), TEST(a_million_outputs_fit_in_memory))
