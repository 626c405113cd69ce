/* Each set of elementary functions, against the C library's in extended precision. */
#include "base/random.h"
#include "check.h"
#include "numerics/simd/simd.h"
#include <float.h>

extern const fq_elementary_kernels fq_elementary_eight_lanes;

enum { POINTS = 20003 };

static long double density(long double z) {
  return expl(-z * z / 2) / sqrtl(2 * acosl(-1));
}

static long double tail(long double z) {
  return erfcl(fabsl(z) / sqrtl(2)) / 2;
}

/* Arguments spread over [low, high], or over their exponentials. */
static void compare(fq_each_fn f, long double (*truth)(long double), double low, double high,
                    bool geometric) {
  static double x[POINTS], y[POINTS];
  fdnnuq_random random = fq_random_stream(1, "arguments", 0);
  for (size_t i = 0; i < POINTS; i++) {
    x[i] = low + (high - low) * fq_random_uniform(&random);
    x[i] = geometric ? exp(x[i]) : x[i];
  }
  f(POINTS, x, y);
  for (size_t i = 0; i < POINTS; i++) {
    double expected = (double)truth(x[i]);
    assert_near(y[i], expected, 6 * DBL_EPSILON * fabs(expected) + 2 * DBL_TRUE_MIN);
  }
  for (size_t n = 1; n < 20; n++) {
    double some[21] = {0};
    memcpy(some, x + n, n * sizeof *x);
    f(n, some, some);
    assert_memory_equal(some, y + n, n * sizeof *y);
    assert_true(some[n] == 0);
  }
}

static double at(fq_each_fn f, double x) {
  f(1, &x, &x);
  return x;
}

static void check_set(const fq_elementary_kernels *set) {
  compare(set->exp, expl, -750, 709, false);
  compare(set->exp, expl, -1, 1, false);
  compare(set->log, logl, -700, 700, true);
  compare(set->log, logl, 0.5, 2, false);
  compare(set->normal_density, density, -40, 40, false);
  compare(set->normal_tail, tail, -40, 40, false);
  compare(set->normal_tail, tail, -30, 1, true);
  assert_true(at(set->exp, 0) == 1 && at(set->log, 1) == 0 && at(set->normal_tail, 0) == 0.5);
  assert_true(at(set->exp, -INFINITY) == 0 && at(set->exp, 800) == INFINITY);
  assert_true(at(set->normal_tail, -DBL_MAX) == 0 && at(set->normal_density, INFINITY) == 0);
  assert_true(isnan(at(set->exp, NAN)) && isnan(at(set->log, NAN)));
  assert_true(isnan(at(set->normal_density, NAN)) && isnan(at(set->normal_tail, NAN)));
}

static void functions_are_accurate_wherever_a_value_stands(void **state) {
  check_set(&fq_elementary_eight_lanes);
  for (fq_simd set = FQ_SIMD_PORTABLE; set <= fq_simd_best(); set++)
    check_set(FQ_SIMD_PICK(fq_elementary, set));
}

TEST_MAIN(TEST(functions_are_accurate_wherever_a_value_stands))
