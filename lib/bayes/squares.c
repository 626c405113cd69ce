/* The Gaussian misfit's sum. Every instruction set adds in the same order, so the bits agree. */
#include "bayes/likelihood.h"

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

enum { SUMS = 4, BLOCK = 4 * SUMS };

static inline __attribute__((always_inline)) double
sum_blocks(size_t n, const double *y, const double *data, const double *weight, double common) {
  quad sums[SUMS] = {{0}};
  for (size_t i = 0; i < n; i += BLOCK)
    for (size_t k = 0; k < SUMS; k++) {
      size_t at = i + 4 * k;
      quad residual = *(const quad *)(y + at) - *(const quad *)(data + at);
      residual = weight ? residual * *(const quad *)(weight + at) : residual * common;
      sums[k] += residual * residual;
    }
  quad total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (total[0] + total[1]) + (total[2] + total[3]);
}

#ifdef __x86_64__
__attribute__((target("avx"))) static double sum_blocks_wide(size_t n, const double *y,
                                                             const double *data,
                                                             const double *weight, double common) {
  return weight ? sum_blocks(n, y, data, weight, 0) : sum_blocks(n, y, data, NULL, common);
}
#endif

static double sum_blocks_best(size_t n, const double *y, const double *data, const double *weight,
                              double common) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx"))
    return sum_blocks_wide(n, y, data, weight, common);
#endif
  return sum_blocks(n, y, data, weight, common);
}

double fq_weighted_squares(size_t n, const double *y, const double *data, const double *weight,
                           double common) {
  size_t blocked = n - n % BLOCK;
  double sum = blocked ? sum_blocks_best(blocked, y, data, weight, common) : 0;
  for (size_t i = blocked; i < n; i++) {
    double residual = (y[i] - data[i]) * (weight ? weight[i] : common);
    sum += residual * residual;
  }
  return sum;
}
