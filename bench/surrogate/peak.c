/* The network's kernels as a share of this core's measured rate of fused multiply-adds. Only the
 * matrices' multiply-adds are counted, and the activations, which share the same units, are not. */
#include "base/text.h"
#include "harness.h"
#include "numerics/linalg.h"
#include "surrogate/network_state.h"

enum { POINTS = 1024, ROUNDS = 10000, CHAINS = 12 };

#ifdef __x86_64__
#include <immintrin.h>

/* Independent sums in registers, more than the units' latency needs. */
#define PEAK(name, instructions, type, prefix)                                                     \
  __attribute__((target(instructions))) static void name(void *context) {                          \
    type sums[CHAINS] = {0};                                                                       \
    type factor = prefix##_set1_pd(0.5);                                                           \
    for (int round = 0; round < ROUNDS; round++)                                                   \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                                  \
        sums[i] = prefix##_fmadd_pd(factor, factor, sums[i]);                                      \
        __asm__ volatile("" : "+v"(sums[i]));                                                      \
      }                                                                                            \
  }
PEAK(four_lanes, "avx2,fma", __m256d, _mm256)
PEAK(eight_lanes, "avx512f", __m512d, _mm512)

typedef struct {
  fdnnuq_network *network;
  double *x, *values, *gradients, *work;
} batch;

static void run_batch(void *context) {
  batch *b = context;
  fq_network_half_square(b->network, POINTS, b->x, b->values, b->gradients, b->work);
}

static void measure(size_t n_in, size_t n_out, size_t width) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_network *network = NULL;
  char text[160];
  fq_format(text, sizeof text, "width=%zu", width);
  BENCH_OK(fdnnuq_network_create(&network, n_in, n_out, text));
  batch b = {network, fq_matrix(&arena, POINTS, n_in), fq_vector(&arena, POINTS),
             fq_matrix(&arena, POINTS, n_in), fq_vector(&arena, fq_network_work_doubles(network))};
  BENCH_OK(fq_arena_status(&arena));
  fdnnuq_random random = fq_random_stream(0, "peak", 0);
  fq_random_normals(&random, POINTS * n_in, b.x);
  bool wide = fq_simd_best() == FQ_SIMD_AVX512;
  bench_job jobs[] = {{run_batch, &b}, {wide ? eight_lanes : four_lanes}};
  bench_time(2, jobs);
  size_t each_way = n_in * width + 2 * width * width + (width + n_in) * n_out;
  double rate = 2.0 * POINTS * (double)each_way / jobs[0].seconds;
  double peak = (wide ? 8.0 : 4.0) * ROUNDS * CHAINS / jobs[1].seconds;
  fq_format(text, sizeof text,
            "Share of %s peak: misfit and gradient, %zu inputs, width %zu, %zu outputs",
            fq_network_instructions(), n_in, width, n_out);
  BENCH_ROW(.work = text, .unit = "%", .ours = 100 * rate / peak, .target = 60,
            .higher_is_better = true);
}
#endif

int main(void) {
#ifdef __x86_64__
  if (fq_simd_best() != FQ_SIMD_PORTABLE) {
    measure(2, 14, 16);
    measure(100, 32, 16);
    measure(2, 14, 64);
  }
#endif
  return 0;
}
