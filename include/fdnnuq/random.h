/* The random stream that the chain driver lends to a kernel. */
#ifndef FDNNUQ_RANDOM_H
#define FDNNUQ_RANDOM_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Counter-based: its numbers depend only on the seed, the chain and the step. It is not a handle,
 * and is valid only during the call that it was passed to. */
typedef struct fdnnuq_random fdnnuq_random;

/* Uniform on the open interval (0, 1). */
FDNNUQ_API double fdnnuq_random_uniform(fdnnuq_random *random);

/* Fills `values` with independent standard normal variates. */
FDNNUQ_API void fdnnuq_random_normals(fdnnuq_random *random, size_t count, double *values);

#ifdef __cplusplus
}
#endif
#endif
