#include "numerics/simd/simd.h"

fq_simd fq_simd_best(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") ? FQ_SIMD_AVX512 : FQ_SIMD_AVX2;
#endif
  return FQ_SIMD_PORTABLE;
}

const char *fq_simd_name(fq_simd set) {
  static const char *const names[] = {"portable", "avx2", "avx512"};
  return names[set];
}

const fq_dense_kernels *fq_dense(void) {
  fq_simd set = fq_simd_best();
  return FQ_SIMD_PICK(fq_dense, set);
}

const fq_elementary_kernels *fq_elementary(void) {
  fq_simd set = fq_simd_best();
  return FQ_SIMD_PICK(fq_elementary, set);
}
