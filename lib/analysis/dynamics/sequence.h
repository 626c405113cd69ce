/* A scrambled Sobol' sequence of up to 2^32 points. Each point is uniform on the cube, and each
 * aligned block of 2^m points covers it evenly. */
#ifndef FQ_ANALYSIS_DYNAMICS_SEQUENCE_H
#define FQ_ANALYSIS_DYNAMICS_SEQUENCE_H

#include "base/arena.h"

typedef struct fq_sequence {
  size_t dim;
  uint32_t index;
  struct fq_axis *axes;
} fq_sequence;

fdnnuq_status fq_sequence_create(fq_arena *arena, fq_sequence *self, size_t dim, uint64_t seed);

/* Writes a point of (0, 1)^dim. */
void fq_sequence_next(fq_sequence *self, double *point);

#endif
