/* Rows cut into chunks for threads. The cuts depend on the rows alone, and the chunks' sums are
 * added in order, so results do not depend on the threads. */
#ifndef FQ_SURROGATE_CHUNKS_H
#define FQ_SURROGATE_CHUNKS_H

#include "numerics/linalg.h"
#include "surrogate/layers.h"

static inline size_t fq_blocks(size_t rows) {
  return (rows + FQ_BLOCK - 1) / FQ_BLOCK;
}

/* A power of two, which shares out evenly. */
static inline size_t fq_chunks(size_t rows) {
  size_t chunks = 1;
  while (chunks < 32 && fq_blocks(rows) >= 6 * chunks)
    chunks *= 2;
  return chunks;
}

/* The first row of a chunk, which is also the end of the one before. */
static inline size_t fq_chunk_start(size_t rows, size_t chunk) {
  return fq_min(fq_blocks(rows) * chunk / fq_chunks(rows) * FQ_BLOCK, rows);
}

/* Adds the other chunks' `size` sums to the first's. */
static inline void fq_chunks_add(size_t chunks, size_t size, double *sums) {
  for (size_t chunk = 1; chunk < chunks; chunk++)
    for (size_t i = 0; i < size; i++)
      sums[i] += sums[chunk * size + i];
}

#endif
