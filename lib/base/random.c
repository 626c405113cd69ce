#include "base/random.h"

#include "base/text.h"
#include <Random123/philox.h>
#include <math.h>
#include <pthread.h>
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
  return (fdnnuq_random){.key = {seed, fq_hash(FQ_HASH_START, purpose, strlen(purpose))},
                         .counter = {0, 0, index, 0}};
}

void fq_random_seek(fdnnuq_random *random, uint64_t step) {
  random->counter[0] = 0;
  random->counter[1] = step;
  random->left = 0;
}

static void refill(fdnnuq_random *random) {
  philox4x64_ctr_t counter;
  philox4x64_key_t key;
  memcpy(counter.v, random->counter, sizeof counter.v);
  memcpy(key.v, random->key, sizeof key.v);
  counter = philox4x64(counter, key);
  memcpy(random->buffer, counter.v, sizeof counter.v);
  random->counter[0]++;
  random->left = 4;
}

uint64_t fq_random_bits(fdnnuq_random *random) {
  if (random->left == 0)
    refill(random);
  return random->buffer[--random->left];
}

fdnnuq_random fq_random_split(fdnnuq_random *random) {
  fdnnuq_random child = {0};
  child.key[0] = fq_random_bits(random);
  child.key[1] = fq_random_bits(random);
  return child;
}

double fq_random_uniform(fdnnuq_random *random) {
  return ((double)(int64_t)(fq_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static double normal_tail(fdnnuq_random *random) {
  for (;;) {
    double excess = -log(fq_random_uniform(random)) / tail_start;
    if (-2 * log(fq_random_uniform(random)) > excess * excess)
      return tail_start + excess;
  }
}

double fq_random_normal(fdnnuq_random *random) {
  for (;;) {
    uint64_t bits = fq_random_bits(random);
    size_t layer = bits % LAYERS;
    double x = (double)((int64_t)(bits >> 11) - (INT64_C(1) << 52)) * 0x1p-52 * edge[layer];
    if (fabs(x) < edge[layer + 1])
      return x;
    if (layer == 0)
      return copysign(normal_tail(random), x);
    double y = height[layer] + fq_random_uniform(random) * (height[layer + 1] - height[layer]);
    if (y < exp(-0.5 * x * x))
      return x;
  }
}

void fq_random_normals(fdnnuq_random *random, size_t count, double *values) {
  for (size_t i = 0; i < count; i++)
    values[i] = fq_random_normal(random);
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
  uint64_t high;
  mulhilo64(fq_random_bits(random), bound, &high);
  return high;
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
