/* Counter-based random numbers: Philox4x64 under a ziggurat. */
#ifndef FQ_BASE_RANDOM_H
#define FQ_BASE_RANDOM_H

#include <fdnnuq/random.h>

/* A plain value, which may be copied. */
struct fdnnuq_random {
  uint64_t key[2], counter[4], buffer[4];
  unsigned left;
};

/* Streams that differ in seed, purpose or index are independent. */
fdnnuq_random fq_random_stream(uint64_t seed, const char *purpose, uint64_t index);

/* Moves to the start of block `step` of the stream, whatever was drawn before. */
void fq_random_seek(fdnnuq_random *random, uint64_t step);

/* A new stream, keyed by this one's next numbers. */
fdnnuq_random fq_random_split(fdnnuq_random *random);

uint64_t fq_random_bits(fdnnuq_random *random);
double fq_random_uniform(fdnnuq_random *random); /* in (0, 1) */
double fq_random_normal(fdnnuq_random *random);
void fq_random_normals(fdnnuq_random *random, size_t count, double *values);
double fq_random_gamma(fdnnuq_random *random, double shape); /* rate 1 */
size_t fq_random_below(fdnnuq_random *random, size_t bound);

/* Fills `order` with a random permutation of 0..count-1. */
void fq_random_permutation(fdnnuq_random *random, size_t count, size_t *order);

/* A Latin hypercube in (0, 1)^dim, as [count][dim]. */
void fq_random_latin(fdnnuq_random *random, size_t count, size_t dim, double *points);

#endif
