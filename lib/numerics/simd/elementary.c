/* Elementary functions of whole arrays. Compiled once for each instruction set. */
#include "numerics/simd/vector.h"

/* Adding this rounds to an integer, and leaves that in the low bits. */
static const double shifter = 0x1.8p52;

/* log 2, with a first part that any exponent multiplies exactly. */
static const double log2_high = 0x1.62e42feep-1, log2_low = 0x1.a39ef35793c76p-33;

/* Even and odd powers go side by side, which halves the latency. */
FQ_INLINE fq_lanes polynomial(size_t terms, const double *coefficients, fq_lanes x) {
  fq_lanes square = x * x;
  fq_lanes sums[2];
  FQ_UNROLL for (size_t parity = 0; parity < 2; parity++) {
    size_t k = (terms - 1 - parity) / 2;
    sums[parity] = fq_splat(coefficients[2 * k + parity]);
    FQ_UNROLL while (k-- > 0) sums[parity] =
        fq_fma(sums[parity], square, fq_splat(coefficients[2 * k + parity]));
  }
  return fq_fma(sums[1], x, sums[0]);
}

FQ_INLINE fq_lanes power_of_two(fq_lanes shifted) {
  return (fq_lanes)(((fq_lane_bits)shifted + 1023) << 52);
}

/* exp(x + small) = 2^k exp(r), where |r| < 0.35. Two factors make up 2^k, which may not be normal.
 */
FQ_INLINE fq_lanes exp_of_sum(fq_lanes x, fq_lanes small) {
  static const double taylor[] = {1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
                                  1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
                                  1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
  x = fq_at_least(fq_at_most(x, 710), -746);
  fq_lanes k = fq_fma(x, fq_splat(1.4426950408889634), fq_splat(shifter)) - shifter;
  fq_lanes r = fq_fma(k, fq_splat(-log2_high), x) + fq_fma(k, fq_splat(-log2_low), small);
  fq_lanes half = fq_fma(k, fq_splat(0.5), fq_splat(shifter));
  fq_lanes value = fq_fma(r * r, polynomial(12, taylor, r), r) + 1.0;
  return value * power_of_two(half) * power_of_two(k - (half - shifter) + shifter);
}

FQ_INLINE fq_lanes exponential(fq_lanes x) {
  return exp_of_sum(x, fq_splat(0));
}

/* With x = 2^k m and m within sqrt 2 of 1, log m = 2 atanh s for s = (m - 1) / (m + 1). */
FQ_INLINE fq_lanes logarithm(fq_lanes x) {
  static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                  2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
  const fq_lane_bits one = (fq_lane_bits)fq_splat(1);
  const fq_lane_bits root_half = (fq_lane_bits)fq_splat(0.7071067811865476);
  fq_lane_bits exponent = ((fq_lane_bits)x + (one - root_half)) >> 52;
  fq_lanes m = (fq_lanes)((fq_lane_bits)x - (exponent << 52) + one);
  fq_lanes k = (fq_lanes)(exponent | (fq_lane_bits)fq_splat(0x1p52)) - (0x1p52 + 1023);
  fq_lanes s = (m - 1.0) / (m + 1.0);
  fq_lanes rest = fq_fma(s * s * s, polynomial(10, series, s * s), k * log2_low);
  return fq_fma(k, fq_splat(log2_high), s + s + rest) + x * 0.0;
}

FQ_INLINE fq_lanes size_up_to(fq_lanes z, double most) {
  return fq_at_most((fq_lanes)((fq_lane_bits)z & INT64_MAX), most);
}

/* exp(-t^2 / 2). The square of t's upper half is exact, so the far tail keeps its accuracy. */
FQ_INLINE fq_lanes bell(fq_lanes t) {
  fq_lanes upper = (fq_lanes)((fq_lane_bits)t & ~UINT64_C(0x7ffffff));
  return exp_of_sum(upper * upper * -0.5, (upper - t) * (upper + t) * 0.5);
}

FQ_INLINE fq_lanes normal_density(fq_lanes z) {
  return bell(size_up_to(z, 39)) * 0.3989422804014327;
}

/* The ratio is a least-squares fit to NormalCDF(-t) exp(t^2 / 2) on [0, 39], within 6e-17 of it. */
FQ_INLINE fq_lanes normal_tail(fq_lanes z) {
  static const double above[] = {0.5,
                                 0.773876804751641,
                                 0.5925830416806284,
                                 0.28827544427680485,
                                 0.09721929793646417,
                                 0.023473934463153615,
                                 0.004057340358540373,
                                 0.0004857209564130457,
                                 3.681963360054451e-05,
                                 1.3658808431116641e-06};
  static const double below[] = {1,
                                 2.3456381703061417,
                                 2.556714564678637,
                                 1.709656401201976,
                                 0.7790392541240971,
                                 0.2536782866392751,
                                 0.06005110265911294,
                                 0.010262537185405415,
                                 0.001220945638677253,
                                 9.22931346424156e-05,
                                 3.4237555411314978e-06};
  fq_lanes t = size_up_to(z, 39);
  return polynomial(10, above, t) / polynomial(11, below, t) * bell(t);
}

/* The last values fill a vector too, so that their bits are the same as anywhere else. */
#define FOR_ARRAYS(function)                                                                       \
  static void function##_of_each(size_t n, const double *x, double *y) {                           \
    size_t at = 0;                                                                                 \
    for (; at + FQ_LANES <= n; at += FQ_LANES)                                                     \
      fq_store(y + at, function(fq_load(x + at)));                                                 \
    if (at == n)                                                                                   \
      return;                                                                                      \
    fq_lanes last;                                                                                 \
    FQ_EACH(FQ_LANES) last[i] = x[at + i < n ? at + i : at];                                       \
    last = function(last);                                                                         \
    FQ_EACH(FQ_LANES) if (at + i < n) y[at + i] = last[i];                                         \
  }

FOR_ARRAYS(exponential)
FOR_ARRAYS(logarithm)
FOR_ARRAYS(normal_density)
FOR_ARRAYS(normal_tail)

const fq_elementary_kernels FQ_VARIANT(fq_elementary) = {
    exponential_of_each, logarithm_of_each, normal_density_of_each, normal_tail_of_each};
