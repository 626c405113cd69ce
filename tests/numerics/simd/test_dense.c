/* Each set of kernels that this processor runs, and the eight-lane source, against plain loops. */
#include "base/random.h"
#include "check.h"
#include "numerics/simd/vector.h"

extern const fq_dense_kernels fq_dense_eight_lanes;

enum { ROW = 48, SIZE = ROW * ROW };
static double a[SIZE], b[SIZE], c[SIZE], start[SIZE];

static void each_set(void (*check)(const fq_dense_kernels *kernels)) {
  fdnnuq_random random = fq_random_stream(1, "test", 0);
  fq_random_normals(&random, SIZE, a);
  fq_random_normals(&random, SIZE, b);
  fq_random_normals(&random, SIZE, start);
  check(&fq_dense_eight_lanes);
  for (fq_simd set = FQ_SIMD_PORTABLE; set <= fq_simd_best(); set++)
    check(FQ_SIMD_PICK(fq_dense, set));
}

static void check_products(const fq_dense_kernels *kernels) {
  for (size_t rows = 1; rows <= 11; rows++)
    for (size_t columns = 1; columns <= 43; columns++) {
      size_t inner = (rows + columns) % 7;
      size_t start_row = columns % 2 * ROW;
      kernels->product(&(fq_product){rows, columns, inner, a, 1, ROW, b, ROW,
                                     rows % 2 ? start : NULL, start_row, c, ROW});
      for (size_t at = 0; at < rows * columns; at++) {
        size_t i = at / columns;
        size_t j = at % columns;
        double sum = rows % 2 ? start[i * start_row + j] : 0;
        for (size_t k = 0; k < inner; k++)
          sum += a[k * ROW + i] * b[k * ROW + j];
        assert_near(c[i * ROW + j], sum, 1e-13);
      }
    }
}

static void check_dots(const fq_dense_kernels *kernels) {
  for (size_t rows = 1; rows <= 8; rows++)
    for (size_t columns = 1; columns <= 11; columns++) {
      memcpy(c, start, sizeof c);
      kernels->dots(&(fq_dots){rows, columns, 24, a, ROW, b, ROW, c, ROW});
      for (size_t at = 0; at < SIZE; at++) {
        double sum = start[at];
        for (size_t k = 0; k < 24 && at / ROW < rows && at % ROW < columns; k++)
          sum += a[at / ROW * ROW + k] * b[at % ROW * ROW + k];
        assert_near(c[at], sum, 1e-13);
      }
    }
}

static void check_centre(const fq_dense_kernels *kernels) {
  for (size_t n = 1; n <= 20; n++) {
    double sum[24] = {1};
    double squares = kernels->centre(n, a, b, 2, c, sum);
    for (size_t i = 0; i < fq_padded(n); i++) {
      assert_near(c[i], i < n ? 2 * (a[i] - b[i]) : 0, 0);
      assert_near(sum[i], c[i] + !i, 0);
      squares -= c[i] * c[i];
    }
    assert_near(squares, 0, 1e-12);
  }
}

static void check_rank_two(const fq_dense_kernels *kernels) {
  enum { N = 24 };
  double y[N] = {0};
  for (size_t i = 0; i < N; i++)
    for (size_t j = 0; j < fq_padded(i + 1); j++)
      c[fq_triangle_row(i) + j] = start[i + j];
  fq_rank_two update = {c, 0.5, a, b, b, a, a + N};
  kernels->rank_two(&update, 0, 8, y);
  kernels->rank_two(&update, 8, N, y);
  for (size_t i = 0; i < N; i++) {
    for (size_t j = 0; j < N; j++) {
      double entry = 0.5 * start[i + j] + a[i] * b[j] + b[i] * a[j];
      y[i] -= entry * a[N + j];
      if (j <= i)
        assert_near(c[fq_triangle_row(i) + j], entry, 1e-14);
    }
    assert_near(y[i], 0, 1e-12);
  }
}

static void kernels_match_plain_loops(void **state) {
  each_set(check_products);
  each_set(check_dots);
  each_set(check_centre);
  each_set(check_rank_two);
}

static void tanh_matches_the_c_library(void **state) {
  for (int step = -25000; step <= 25000; step++)
    assert_near(fq_tanh(fq_splat(step * 1e-3))[3], tanh(step * 1e-3), 1e-15);
  assert_near(fq_tanh(fq_splat(0))[0], 0, 0);
  assert_near(fq_tanh(fq_splat(-INFINITY))[0], -1, 0);
  assert_true(isnan(fq_tanh(fq_splat(NAN))[0]));
}

TEST_MAIN(TEST(kernels_match_plain_loops), TEST(tanh_matches_the_c_library))
