/* Axis j takes the j-th primitive polynomial over GF(2) and random initial direction numbers, so
 * there is no table. Digits are stored with the most significant in bit 0: a hash in which each bit
 * depends only on the lower ones is then a nested scramble of Owen's kind. */
#include "analysis/dynamics/sequence.h"

#include "base/random.h"

enum { BITS = 32, ROUNDS = 3 };

typedef struct fq_axis {
  uint32_t digits;
  uint32_t keys[ROUNDS][3];
  uint32_t directions[BITS];
} fq_axis;

static int degree_of(uint32_t polynomial) {
  return BITS - 1 - __builtin_clz(polynomial);
}

static uint32_t product(uint32_t a, uint32_t b, uint32_t modulus) {
  int degree = degree_of(modulus);
  uint32_t sum = 0;
  for (; b; b >>= 1) {
    a ^= a >> degree ? modulus : 0;
    sum ^= b & 1 ? a : 0;
    a <<= 1;
  }
  return sum;
}

static uint32_t power_of_x(uint32_t exponent, uint32_t modulus) {
  uint32_t result = 1;
  for (uint32_t square = 2; exponent; exponent >>= 1, square = product(square, square, modulus))
    if (exponent & 1)
      result = product(square, result, modulus);
  return result;
}

/* x must have the order 2^degree - 1, and no divisor of it. */
static bool is_primitive(uint32_t polynomial) {
  uint32_t order = (UINT32_C(1) << degree_of(polynomial)) - 1;
  if (power_of_x(order, polynomial) != 1)
    return false;
  for (uint32_t factor = 3; factor * factor <= order; factor += 2)
    if (order % factor == 0 &&
        (power_of_x(order / factor, polynomial) == 1 || power_of_x(factor, polynomial) == 1))
      return false;
  return true;
}

/* The polynomial 1 gives van der Corput's sequence. */
static void fill_directions(uint32_t polynomial, fdnnuq_random *random, uint32_t *directions) {
  int degree = degree_of(polynomial);
  for (int k = 0; k < BITS; k++) {
    uint32_t last = UINT32_C(1) << k;
    if (k < degree || !degree) {
      directions[k] = last | (degree ? fq_random_bits(random) & (last - 1) : 0);
      continue;
    }
    directions[k] = directions[k - degree] << degree;
    for (int back = 1; back <= degree; back++)
      directions[k] ^= polynomial >> (degree - back) & 1 ? directions[k - back] : 0;
  }
}

fdnnuq_status fq_sequence_create(fq_arena *arena, fq_sequence *self, size_t dim, uint64_t seed) {
  *self = (fq_sequence){.dim = dim, .axes = FQ_NEW(arena, fq_axis, dim)};
  FQ_TRY(fq_arena_status(arena));
  fdnnuq_random random = fq_random_stream(seed, "sobol sequence", 0);
  uint32_t polynomial = 1;
  for (fq_axis *axis = self->axes; axis < self->axes + dim; axis++) {
    fill_directions(polynomial, &random, axis->directions);
    for (size_t round = 0; round < ROUNDS; round++)
      for (size_t k = 0; k < 3; k++)
        axis->keys[round][k] = fq_random_bits(&random);
    do
      polynomial += 2;
    while (!is_primitive(polynomial));
  }
  return FDNNUQ_OK;
}

static uint32_t reversed(uint32_t bits) {
  bits = __builtin_bswap32(bits);
  bits = (bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F);
  bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
  return (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
}

void fq_sequence_next(fq_sequence *self, double *point) {
  int changing = __builtin_ctz(++self->index);
  for (size_t j = 0; j < self->dim; j++) {
    fq_axis *axis = &self->axes[j];
    uint32_t bits = axis->digits;
    for (size_t round = 0; round < ROUNDS; round++) {
      bits = (bits + axis->keys[round][0]) * (axis->keys[round][1] | 1);
      bits ^= bits * (axis->keys[round][2] << 1);
    }
    point[j] = (reversed(bits) + 0.5) * 0x1p-32;
    axis->digits ^= axis->directions[changing];
  }
}
