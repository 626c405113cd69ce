/* Finite outputs that are no results, but a solver's way of saying that it failed. */
#ifndef FQ_WORKERS_ABSURD_H
#define FQ_WORKERS_ABSURD_H

#include "base/error.h"

/* The size of the data, with their noise. All zero if there are none. */
typedef struct fq_output_scale {
  double size;
  const bool *fitted; /* [n_out], and kept: the outputs that it applies to */
} fq_output_scale;

/* The index of the first absurd output, or n_out. */
size_t fq_find_absurd(size_t n_out, const double *y, fq_output_scale scale);

#endif
