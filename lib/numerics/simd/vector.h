/* A vector of doubles, as wide as the instruction set for which the including file is compiled.
 * FQ_EIGHT_LANES gives AVX-512's width and rounding on any processor, for tests. */
#ifndef FQ_NUMERICS_SIMD_VECTOR_H
#define FQ_NUMERICS_SIMD_VECTOR_H

#include "base/inline.h"
#include "numerics/simd/simd.h"
#include <stdint.h>

#if defined(FQ_AVX512)
#include <immintrin.h>
#define FQ_LANES 8
#define FQ_VARIANT(name) name##_avx512
#define FQ_INTRINSIC(name) _mm512_##name##_pd
#elif defined(FQ_AVX2)
#include <immintrin.h>
#define FQ_LANES 4
#define FQ_VARIANT(name) name##_avx2
#define FQ_INTRINSIC(name) _mm256_##name##_pd
#elif defined(FQ_EIGHT_LANES)
#define FQ_LANES 8
#define FQ_VARIANT(name) name##_eight_lanes
#define FQ_LANE_FMA(a, b, c) __builtin_fma(a, b, c)
#else
#define FQ_LANES 2
#define FQ_VARIANT(name) name##_portable
#define FQ_LANE_FMA(a, b, c) ((a) * (b) + (c))
#endif

typedef double fq_lanes __attribute__((vector_size(8 * FQ_LANES)));
typedef double fq_unaligned __attribute__((vector_size(8 * FQ_LANES), aligned(8)));
typedef uint64_t fq_lane_bits __attribute__((vector_size(8 * FQ_LANES)));

FQ_INLINE fq_lanes fq_load(const double *from) {
  return *(const fq_unaligned *)from;
}

FQ_INLINE void fq_store(double *to, fq_lanes value) {
  *(fq_unaligned *)to = value;
}

FQ_INLINE fq_lanes fq_splat(double value) {
  return value - (fq_lanes){0};
}

FQ_INLINE double fq_lane_sum(fq_lanes value) {
  double sum = value[0];
  for (int i = 1; i < FQ_LANES; i++)
    sum += value[i];
  return sum;
}

#ifdef FQ_INTRINSIC
#define FQ_LANEWISE(intrinsic, each) return FQ_INTRINSIC intrinsic
#else
#define FQ_LANEWISE(intrinsic, each)                                                               \
  fq_lanes result = {0};                                                                           \
  for (int i = 0; i < FQ_LANES; i++)                                                               \
    result[i] = (each);                                                                            \
  return result
#endif

/* a b + c */
FQ_INLINE fq_lanes fq_fma(fq_lanes a, fq_lanes b, fq_lanes c) {
  FQ_LANEWISE((fmadd)(a, b, c), FQ_LANE_FMA(a[i], b[i], c[i]));
}

FQ_INLINE fq_lanes fq_root(fq_lanes x) {
  FQ_LANEWISE((sqrt)(x), __builtin_sqrt(x[i]));
}

/* Both bounds let a NaN in x through. */
FQ_INLINE fq_lanes fq_at_most(fq_lanes x, double bound) {
  FQ_LANEWISE((min)(fq_splat(bound), x), bound < x[i] ? bound : x[i]);
}

FQ_INLINE fq_lanes fq_at_least(fq_lanes x, double bound) {
  FQ_LANEWISE((max)(fq_splat(bound), x), bound > x[i] ? bound : x[i]);
}

/* The most rows, and vectors in a row, that a tile keeps in registers. */
enum { FQ_TILE = 4 };

#define FQ_EACH(count) FQ_UNROLL for (size_t i = 0; i < (count); i++)

/* Stops the compiler from moving this value past another so marked. Long chains of arithmetic that
 * are interleaved then stay so, and overlap in the processor. */
FQ_INLINE fq_lanes fq_in_order(fq_lanes value) {
#ifdef FQ_INTRINSIC
  __asm__ volatile("" : "+v"(value));
#endif
  return value;
}

/* With x = k log(2) / 2 + r, exp(2r) = (E + O) / (E - O) is the [5/5] Pade approximant, and so
 * tanh x = (2^k (E + O) - (E - O)) / (2^k (E + O) + (E - O)): one division, and an absolute error
 * below 1e-15. */
FQ_INLINE void fq_tanh_each(size_t count, fq_lanes x[FQ_TILE]) {
  const double shifter = 0x1.8p52; /* leaves k in the low bits */
  fq_lanes shifted[FQ_TILE];
  fq_lanes square[FQ_TILE];
  fq_lanes even[FQ_TILE];
  FQ_EACH(count) x[i] = fq_at_least(fq_at_most(x[i], 20), -20);
  FQ_EACH(count)
  shifted[i] = fq_in_order(fq_fma(x[i], fq_splat(2.8853900817779268), fq_splat(shifter)));
  FQ_EACH(count)
  x[i] = fq_in_order(fq_fma(shifted[i] - shifter, fq_splat(-0.34657359027997264), x[i]));
  FQ_EACH(count) square[i] = fq_in_order(x[i] * x[i]);
  FQ_EACH(count) {
    even[i] = fq_fma(square[i], square[i] + 28.0, fq_splat(63));
    square[i] = fq_in_order(
        fq_fma(square[i], fq_fma(square[i], fq_splat(1.0 / 15), fq_splat(7)), fq_splat(63)));
  }
  FQ_EACH(count) {
    fq_lanes above = fq_fma(x[i], square[i], even[i]);
    even[i] = fq_fma(-x[i], square[i], even[i]);
    x[i] = fq_in_order((fq_lanes)((fq_lane_bits)above + ((fq_lane_bits)shifted[i] << 52)));
  }
  FQ_EACH(count) x[i] = (x[i] - even[i]) / (x[i] + even[i]);
}

FQ_INLINE fq_lanes fq_tanh(fq_lanes x) {
  fq_lanes one[FQ_TILE] = {x};
  fq_tanh_each(1, one);
  return one[0];
}

/* Keeps a value in a register. Or the compiler loads it again for each use, and loads set the pace.
 */
FQ_INLINE fq_lanes fq_held(fq_lanes value) {
#ifdef FQ_INTRINSIC
  __asm__("" : "+v"(value));
#endif
  return value;
}

/* sum += A B over one tile, whose sizes are constants where this is inlined. */
FQ_INLINE void fq_tile_add(size_t rows, size_t vectors, fq_lanes sum[FQ_TILE][FQ_TILE],
                           size_t inner, const double *a, size_t a_row, size_t a_inner,
                           const double *b, size_t b_row) {
  for (size_t k = 0; k < inner; k++, a += a_inner, b += b_row) {
    fq_lanes factor[FQ_TILE];
    FQ_UNROLL for (size_t i = 0; i < rows; i++) factor[i] = fq_splat(a[i * a_row]);
    FQ_UNROLL for (size_t j = 0; j < vectors; j++) {
      fq_lanes entry = fq_load(b + j * FQ_LANES);
      if (rows > 1)
        entry = fq_held(entry);
      FQ_UNROLL for (size_t i = 0; i < rows; i++) sum[i][j] = fq_fma(factor[i], entry, sum[i][j]);
    }
  }
}

/* Runs the statement that follows for row i and vector j of a tile. */
#define FQ_EACH_IN_TILE(rows, vectors)                                                             \
  FQ_UNROLL for (size_t i = 0; i < (rows); i++) FQ_UNROLL for (size_t j = 0; j < (vectors); j++)

#endif
