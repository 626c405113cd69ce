/* Counter-based random numbers. Philox4x64 turns a stream's key and a step's number into a state
 * of xoshiro256++, which gives that step's numbers at a quarter of the cost. */
#ifndef FQ_BASE_RANDOM_H
#define FQ_BASE_RANDOM_H

#include <fdnnuq/random.h>

/* A plain value, which may be copied. */
struct fdnnuq_random {
  uint64_t key[2], index, state[4];
};

/* Philox4x64-10 of Salmon, Moraes, Dror and Shaw (2011): turns a counter into random bits. */
void fq_philox(const uint64_t key[2], uint64_t block[4]);

/* Streams that differ in seed, purpose or index are independent. */
fdnnuq_random fq_random_stream(uint64_t seed, const char *purpose, uint64_t index);

/* Moves to the start of block `step` of the stream, whatever was drawn before. */
void fq_random_seek(fdnnuq_random *random, uint64_t step);

static inline uint64_t fq_rotate_left(uint64_t bits, int by) {
  return bits << by | bits >> (64 - by);
}

/* Blackman and Vigna's generator. */
static inline uint64_t fq_random_bits(fdnnuq_random *random) {
  uint64_t *s = random->state;
  uint64_t bits = fq_rotate_left(s[0] + s[3], 23) + s[0];
  uint64_t even = s[0] ^ s[2];
  uint64_t odd = s[1] ^ s[3];
  s[0] ^= odd;
  s[2] = even ^ s[1] << 17;
  s[1] ^= even;
  s[3] = fq_rotate_left(odd, 45);
  return bits;
}

/* In (0, 1). */
static inline double fq_random_uniform(fdnnuq_random *random) {
  return ((double)(int64_t)(fq_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double fq_random_normal(fdnnuq_random *random);
void fq_random_normals(fdnnuq_random *random, size_t count, double *values);
double fq_random_gamma(fdnnuq_random *random, double shape); /* rate 1 */
size_t fq_random_below(fdnnuq_random *random, size_t bound);

/* Fills `order` with a random permutation of 0..count-1. */
void fq_random_permutation(fdnnuq_random *random, size_t count, size_t *order);

/* A Latin hypercube in (0, 1)^dim, as [count][dim]. */
void fq_random_latin(fdnnuq_random *random, size_t count, size_t dim, double *points);

#endif
