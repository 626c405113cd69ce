/* What this folder's public calls do with their arguments. */
#ifndef FQ_SURROGATE_ARGUMENTS_H
#define FQ_SURROGATE_ARGUMENTS_H

#include "base/error.h"

/* The bound keeps products of two sizes from overflowing, and sizes within BLAS's integers. */
static inline fdnnuq_status fq_require_size(const char *name, size_t size) {
  FQ_REQUIRE(size >= 1 && size <= 1U << 30, "%s is %zu, but must be 1 to 2^30", name, size);
  return FDNNUQ_OK;
}

/* Stores through a pointer that may be NULL. */
#define FQ_GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

#endif
