#include "check.h"

#include "base/random.h"
#include "numerics/fft.h"

static size_t reversed(size_t index, size_t size) {
  size_t result = 0;
  for (size_t bit = 1; bit < size; bit *= 2)
    result = 2 * result + ((index & bit) != 0);
  return result;
}

static double *noise(fq_arena *arena, size_t count, uint64_t seed) {
  fdnnuq_random random = fq_random_stream(seed, "test", count);
  double *values = fq_vector(arena, count);
  fq_random_normals(&random, count, values);
  return values;
}

static void forward_matches_the_defining_sum(void **state) {
  for (size_t n = 4; n <= 512; n *= 2) {
    FQ_SCRATCH(arena);
    fq_fft plan;
    assert_ok(fq_fft_plan(&plan, n, &arena));
    const double *a = noise(&arena, n, 1), *b = noise(&arena, n, 2);
    double *real = fq_clone(&arena, n, a), *imaginary = fq_clone(&arena, n, b);
    fq_fft_forward(&plan, real, imaginary);
    for (size_t k = 0; k < n; k++) {
      double sum_real = 0, sum_imaginary = 0;
      for (size_t t = 0; t < n; t++) {
        double angle = -2 * M_PI * (double)(k * t % n) / (double)n;
        sum_real += a[t] * cos(angle) - b[t] * sin(angle);
        sum_imaginary += a[t] * sin(angle) + b[t] * cos(angle);
      }
      assert_near(real[reversed(k, n)], sum_real, 1e-12);
      assert_near(imaginary[reversed(k, n)], sum_imaginary, 1e-12);
    }
  }
}

static void a_real_kernel_convolves_two_signals(void **state) {
  enum { N = 128 };
  FQ_SCRATCH(arena);
  fq_fft plan;
  assert_ok(fq_fft_plan(&plan, 65, &arena));
  assert_int_equal(plan.size, N);
  const double *kernel = noise(&arena, N, 1), *a = noise(&arena, N, 2), *b = noise(&arena, N, 3);
  double *kernel_real = fq_clone(&arena, N, kernel), *kernel_imaginary = fq_vector(&arena, N);
  double *first = fq_clone(&arena, N, a), *second = fq_clone(&arena, N, b);
  fq_fft_forward(&plan, kernel_real, kernel_imaginary);
  fq_fft_convolve(&plan, kernel_real, kernel_imaginary, first, second);
  for (size_t t = 0; t < N; t++) {
    for (size_t s = 0; s < N; s++) {
      first[t] -= kernel[s] * a[(t + N - s) % N];
      second[t] -= kernel[s] * b[(t + N - s) % N];
    }
    assert_near(first[t], 0, 1e-12);
    assert_near(second[t], 0, 1e-12);
  }
}

TEST_MAIN(TEST(forward_matches_the_defining_sum), TEST(a_real_kernel_convolves_two_signals))
