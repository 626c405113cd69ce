#include "check.h"

enum { MOST = 12 };

typedef struct {
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  size_t n_in;
  double exact[2][MOST];
} subject;

static subject make(fdnnuq_forward_fn f, size_t n_in, size_t n_out, const char *family, double a,
                    double b) {
  subject self = {.n_in = n_in};
  char size[20];
  snprintf(size, sizeof size, "size=%zu", n_in);
  assert_ok(fdnnuq_model_create(&self.model, n_in, n_out, f, NULL, "thread_safe=true"));
  assert_ok(fdnnuq_prior_create(&self.prior));
  assert_ok(fdnnuq_prior_add(self.prior, "x", family, a, b, size));
  return self;
}

static void release(subject *self) {
  fdnnuq_release(self->model);
  fdnnuq_release(self->prior);
}

static int32_t ishigami(void *user, const double *x, double *y) {
  y[0] = sin(x[0]) * (1 + 0.1 * pow(x[2], 4)) + 7 * pow(sin(x[1]), 2);
  return 0;
}

static subject make_ishigami(void) {
  subject self = make(ishigami, 3, 1, "uniform", -M_PI, M_PI);
  double first = pow(1 + 0.1 * pow(M_PI, 4) / 5, 2) / 2;
  double joint = 0.01 * pow(M_PI, 8) * 8 / 225;
  double variance = first + 49.0 / 8 + joint;
  self.exact[0][0] = first / variance;
  self.exact[0][1] = self.exact[1][1] = 49.0 / 8 / variance;
  self.exact[1][0] = (first + joint) / variance;
  self.exact[1][2] = joint / variance;
  return self;
}

static int32_t g_function(void *user, const double *x, double *y) {
  y[0] = 1;
  for (size_t i = 0; i < MOST; i++)
    y[0] *= (fabs(4 * x[i] - 2) + (MOST - 1 - i)) / (MOST - i);
  return 0;
}

static subject make_g_function(void) {
  subject self = make(g_function, MOST, 1, "uniform", 0, 1);
  double product = 1;
  for (size_t i = 0; i < MOST; i++)
    product *= 1 + 1 / (3 * pow(MOST - i, 2));
  for (size_t i = 0; i < MOST; i++) {
    double part = 1 / (3 * pow(MOST - i, 2));
    self.exact[0][i] = part / (product - 1);
    self.exact[1][i] = self.exact[0][i] * product / (1 + part);
  }
  return self;
}

static void the_defaults_give_ishigami_within_a_hundredth(void **state) {
  subject self = make_ishigami();
  for (int seed = 0; seed < 20; seed++) {
    char options[20];
    snprintf(options, sizeof options, "seed=%d", seed);
    double found[2][3];
    assert_ok(fdnnuq_sobol(self.model, self.prior, found[0], found[1], options));
    for (size_t k = 0; k < 6; k++)
      assert_near(found[k / 3][k % 3], self.exact[k / 3][k % 3], 0.01);
  }
  release(&self);
}

static void intervals_cover_and_are_not_idly_wide(void **state) {
  subject subjects[] = {make_ishigami(), make_g_function()};
  for (size_t s = 0; s < COUNT(subjects); s++) {
    double covered = 0;
    double widths = 0;
    double errors = 0;
    for (int seed = 0; seed < 200; seed++) {
      char options[40];
      snprintf(options, sizeof options, "samples=%d seed=%d", seed % 2 ? 1024 : 300, seed);
      fdnnuq_sensitivity *result;
      assert_ok(
          fdnnuq_sobol_analyse(&result, subjects[s].model, subjects[s].prior, options, NULL, NULL));
      const double *found[2];
      const double *half[2];
      assert_ok(fdnnuq_sensitivity_indices(result, &found[0], &found[1], NULL, NULL));
      assert_ok(fdnnuq_sensitivity_intervals(result, &half[0], &half[1]));
      for (size_t k = 0; k < 2 * subjects[s].n_in; k++) {
        double error = fabs(found[k % 2][k / 2] - subjects[s].exact[k % 2][k / 2]);
        covered += (error <= half[k % 2][k / 2]) / (400.0 * subjects[s].n_in);
        errors += error;
        widths += half[k % 2][k / 2];
      }
      fdnnuq_release(result);
    }
    print_message("coverage %.3f, width over error %.1f\n", covered, widths / errors);
    assert_true(covered > 0.93);
    assert_true(widths < 10 * errors);
    release(&subjects[s]);
  }
}

static int32_t three_outputs(void *user, const double *x, double *y) {
  y[0] = 1e9 + x[0] + 2 * x[1];
  y[1] = x[1] * x[2];
  y[2] = 0.1 + x[0] - x[0];
  return 0;
}

static void outputs_offsets_and_constants_are_kept_apart(void **state) {
  subject self = make(three_outputs, 3, 3, "normal", 0, 1);
  const double exact[2][9] = {{0.2, 0.8}, {0.2, 0.8, 0, 0, 1, 1}};
  double found[2][9];
  double threaded[9];
  assert_ok(fdnnuq_sobol(self.model, self.prior, found[0], found[1], NULL));
  for (size_t k = 0; k < 18; k++)
    assert_near(found[k / 9][k % 9], exact[k / 9][k % 9], k % 9 < 6 ? 0.01 : 0);
  assert_ok(fdnnuq_sobol(self.model, self.prior, NULL, threaded, "workers=3"));
  assert_memory_equal(threaded, found[1], sizeof threaded);

  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "a", "normal", 0, 2, NULL));
  assert_ok(fdnnuq_prior_add(prior, "sd", "gamma", 2, 1, "to_model=false"));
  assert_ok(
      fdnnuq_prior_add_correlated(prior, "b", 2, (double[]){0, 0}, (double[]){3, 1, 1, 1}, NULL));
  assert_status(fdnnuq_sobol(self.model, prior, threaded, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "'b' are correlated");
  fdnnuq_sensitivity *result;
  assert_ok(
      fdnnuq_sobol_analyse(&result, self.model, prior, "grouped=true samples=8192", NULL, NULL));
  const double *first;
  const double *means;
  const double *variances;
  double solves;
  assert_ok(fdnnuq_sensitivity_indices(result, &first, NULL, NULL, NULL));
  assert_ok(fdnnuq_sensitivity_moments(result, &means, &variances));
  assert_ok(fdnnuq_sensitivity_stat(result, "solves", &solves));
  assert_near(first[0], 0.25, 0.01);
  assert_near(first[2], 0.75, 0.01);
  assert_near(means[1], 1, 0.01);
  assert_near(variances[0], 16, 0.1);
  assert_int_equal(solves, 4 * 8192);
  fdnnuq_release(result);
  fdnnuq_release(prior);
  release(&self);
}

static int32_t smooth(void *user, const double *x, double *y) {
  y[0] = x[0] * x[1];
  fdnnuq_callback_explain("too hot");
  return x[0] > 1.5;
}

static void a_surrogate_stands_in(void **state) {
  subject self = make(smooth, 2, 1, "uniform", 0, 1);
  fdnnuq_model *surrogate;
  assert_ok(fdnnuq_surrogate_train(&surrogate, self.model, self.prior, "snapshots=60"));
  double first[2];
  double total[2];
  assert_ok(fdnnuq_sobol(surrogate, self.prior, first, total, NULL));
  assert_near(first[0], 3.0 / 7, 0.01);
  assert_near(total[1], 4.0 / 7, 0.01);
  fdnnuq_release(surrogate);
  release(&self);
}

static void failures_and_budgets_are_reported(void **state) {
  double total[3];
  subject self = make(smooth, 2, 1, "uniform", 0, 2);
  assert_status(fdnnuq_sobol(self.model, self.prior, NULL, total, NULL), FDNNUQ_UNRELIABLE,
                "too hot");
  subject hot = make(smooth, 2, 1, "uniform", 2, 3);
  assert_status(fdnnuq_sobol(hot.model, hot.prior, NULL, total, NULL), FDNNUQ_ERROR_SOLVER,
                "too hot");
  subject other = make_ishigami();
  assert_status(fdnnuq_sobol(other.model, other.prior, NULL, total, "max_solves=700"),
                FDNNUQ_UNRELIABLE, "wider than");
  assert_status(fdnnuq_sobol(other.model, other.prior, NULL, total, "max_solves=700 samples=256"),
                FDNNUQ_ERROR_BUDGET, "1280 solves");
  assert_status(fdnnuq_sobol(other.model, self.prior, NULL, total, NULL), FDNNUQ_ERROR_ARGUMENT,
                "3");
  release(&self);
  release(&hot);
  release(&other);
}

TEST_MAIN(TEST(the_defaults_give_ishigami_within_a_hundredth),
          TEST(intervals_cover_and_are_not_idly_wide),
          TEST(outputs_offsets_and_constants_are_kept_apart), TEST(a_surrogate_stands_in),
          TEST(failures_and_budgets_are_reported))
