#include "check.h"
#include "numerics/optimise/minimise.h"

static const fq_quasi_newton methods[] = {FQ_SCALED_BROYDEN, FQ_BFGS, FQ_LBFGS};

/* Rosenbrock's valley in each pair of unknowns, least where all are 1. */
static fdnnuq_status valleys(void *context, const double *x, double *value, double *gradient) {
  *value = 0;
  for (size_t i = 0; i < *(size_t *)context; i += 2) {
    double gap = x[i + 1] - x[i] * x[i];
    *value += 100 * gap * gap + (1 - x[i]) * (1 - x[i]);
    gradient[i] = -400 * gap * x[i] - 2 * (1 - x[i]);
    gradient[i + 1] = 200 * gap;
  }
  return FDNNUQ_OK;
}

/* x - log(x) / 100 has no value left of 0, and is least at 0.01. */
static fdnnuq_status barrier(void *context, const double *x, double *value, double *gradient) {
  *value = *x - log(*x) / 100;
  *gradient = 1 - 0.01 / *x;
  return context && *x < 0.5 ? FQ_FAIL(FDNNUQ_ERROR_STOPPED, "enough") : FDNNUQ_OK;
}

static fdnnuq_status run(const fq_objective *objective, double *x, size_t most) {
  FQ_SCRATCH(arena);
  fq_minimiser search;
  FQ_TRY(fq_minimiser_start(&search, objective, x, &arena));
  while (!search.stalled && search.iterations < most)
    FQ_TRY(fq_minimiser_step(&search));
  return FDNNUQ_OK;
}

static void every_method_finds_the_bottom_of_the_valleys(void **state) {
  for (size_t m = 0; m < COUNT(methods); m++)
    for (size_t n = 2; n <= 38; n += 12) {
      double x[38];
      for (size_t i = 0; i < n; i++)
        x[i] = i % 2 ? 1 : -1.2 + 0.01 * (double)i;
      assert_ok(run(&(fq_objective){n, valleys, &n, methods[m]}, x, n == 2 ? 60 : 500));
      for (size_t i = 0; i < n; i++)
        assert_near(x[i], 1, 1e-7);
    }
}

static void backs_away_from_points_without_a_value(void **state) {
  for (size_t m = 0; m < COUNT(methods); m++) {
    double x = 30;
    assert_ok(run(&(fq_objective){1, barrier, NULL, methods[m]}, &x, 100));
    assert_near(x, 0.01, 1e-8);
  }
}

static void passes_on_errors(void **state) {
  double x = -1;
  assert_status(run(&(fq_objective){1, barrier}, &x, 100), FDNNUQ_ERROR_NUMERICAL, "not finite");
  x = 3;
  assert_status(run(&(fq_objective){1, barrier, &x}, &x, 100), FDNNUQ_ERROR_STOPPED, "enough");
}

TEST_MAIN(TEST(every_method_finds_the_bottom_of_the_valleys),
          TEST(backs_away_from_points_without_a_value), TEST(passes_on_errors))
