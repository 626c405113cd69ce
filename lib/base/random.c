#include "base/random.h"

#include "base/text.h"
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

/* Marsaglia and Tsang's ziggurat: LAYERS strips of equal area under exp(-x^2/2). Strip i is
 * edge[i] wide and spans the heights height[i] to height[i + 1]. Constant once built. */
enum { LAYERS = 256 };
static const double tail_start = 3.6541528853610088;
static double edge[LAYERS + 1], height[LAYERS + 1];

static void build_ziggurat(void) {
  height[1] = exp(-0.5 * tail_start * tail_start);
  double area = tail_start * height[1] + sqrt(M_PI / 2) * erfc(tail_start / M_SQRT2);
  edge[0] = area / height[1];
  edge[1] = tail_start;
  for (int i = 2; i < LAYERS; i++) {
    height[i] = height[i - 1] + area / edge[i - 1];
    edge[i] = sqrt(-2 * log(height[i]));
  }
  height[LAYERS] = 1;
}

fdnnuq_random fq_random_stream(uint64_t seed, const char *purpose, uint64_t index) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, build_ziggurat);
  fdnnuq_random random = {{seed, fq_hash(FQ_HASH_START, purpose, strlen(purpose))}, index};
  fq_random_seek(&random, 0);
  return random;
}

static uint64_t high_product(uint64_t a, uint64_t b) {
  return (uint64_t)((__uint128_t)a * b >> 64);
}

void fq_philox(const uint64_t key[2], uint64_t block[4]) {
  static const uint64_t multipliers[] = {0xD2E7470EE14C6C93, 0xCA5A826395121157};
  static const uint64_t key_steps[] = {0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B};
  uint64_t a = block[0], b = block[1], c = block[2], d = block[3];
#pragma GCC unroll 10
  for (uint64_t round = 0; round < 10; round++) {
    uint64_t from_c = high_product(multipliers[1], c) ^ b ^ (key[0] + round * key_steps[0]);
    uint64_t from_a = high_product(multipliers[0], a) ^ d ^ (key[1] + round * key_steps[1]);
    b = multipliers[1] * c;
    d = multipliers[0] * a;
    a = from_c;
    c = from_a;
  }
  memcpy(block, (uint64_t[]){a, b, c, d}, 4 * sizeof *block);
}

void fq_random_seek(fdnnuq_random *random, uint64_t step) {
  uint64_t counter[] = {0, step, random->index, 0};
  fq_philox(random->key, counter);
  memcpy(random->state, counter, sizeof counter);
}

static double normal_tail(fdnnuq_random *random) {
  for (;;) {
    double excess = -log(fq_random_uniform(random)) / tail_start;
    if (-2 * log(fq_random_uniform(random)) > excess * excess)
      return tail_start + excess;
  }
}

/* A point of a random strip, and whether it lies under the strip above, as 99% do. */
static inline bool try_strip(fdnnuq_random *random, size_t *layer, double *x) {
  uint64_t bits = fq_random_bits(random);
  *layer = bits % LAYERS;
  *x = (double)((int64_t)bits >> 11) * 0x1p-52 * edge[*layer];
  return fabs(*x) < edge[*layer + 1];
}

static __attribute__((noinline)) double settle(fdnnuq_random *random, size_t layer, double x) {
  do {
    if (layer == 0)
      return copysign(normal_tail(random), x);
    double y = height[layer] + fq_random_uniform(random) * (height[layer + 1] - height[layer]);
    if (y < exp(-0.5 * x * x))
      return x;
  } while (!try_strip(random, &layer, &x));
  return x;
}

static inline void take_state(fdnnuq_random *to, const fdnnuq_random *from) {
  for (size_t i = 0; i < 4; i++)
    to->state[i] = from->state[i];
}

/* The copy stays in registers. */
void fq_random_normals(fdnnuq_random *random, size_t count, double *values) {
  fdnnuq_random copy;
  take_state(&copy, random);
  for (size_t i = 0; i < count; i++) {
    size_t layer;
    if (__builtin_expect(try_strip(&copy, &layer, values + i), true))
      continue;
    take_state(random, &copy);
    values[i] = settle(random, layer, values[i]);
    take_state(&copy, random);
  }
  take_state(random, &copy);
}

double fq_random_normal(fdnnuq_random *random) {
  size_t layer;
  double x;
  return try_strip(random, &layer, &x) ? x : settle(random, layer, x);
}

/* Marsaglia and Tsang's method; a shape below 1 is raised by one and scaled back. */
double fq_random_gamma(fdnnuq_random *random, double shape) {
  double scale = shape < 1 ? pow(fq_random_uniform(random), 1 / shape) : 1;
  double d = shape + (shape < 1) - 1.0 / 3;
  for (;;) {
    double x = fq_random_normal(random);
    double root = 1 + x / sqrt(9 * d);
    double v = root * root * root;
    if (v > 0 && log(fq_random_uniform(random)) < 0.5 * x * x + d * (1 - v + log(v)))
      return scale * d * v;
  }
}

size_t fq_random_below(fdnnuq_random *random, size_t bound) {
  return high_product(fq_random_bits(random), bound);
}

void fq_random_permutation(fdnnuq_random *random, size_t count, size_t *order) {
  for (size_t i = 0; i < count; i++) {
    size_t j = fq_random_below(random, i + 1);
    order[i] = j < i ? order[j] : i;
    order[j] = i;
  }
}

void fq_random_latin(fdnnuq_random *random, size_t count, size_t dim, double *points) {
  for (size_t k = 0; k < dim; k++)
    for (size_t i = 0; i < count; i++) {
      size_t j = fq_random_below(random, i + 1);
      double u = fmin(((double)i + fq_random_uniform(random)) / (double)count, 1 - 0x1p-53);
      points[i * dim + k] = j < i ? points[j * dim + k] : u;
      points[j * dim + k] = u;
    }
}

double fdnnuq_random_uniform(fdnnuq_random *random) {
  return fq_random_uniform(random);
}

void fdnnuq_random_normals(fdnnuq_random *random, size_t count, double *values) {
  fq_random_normals(random, count, values);
}
