/* Memory that is freed all at once. */
#ifndef FQ_BASE_ARENA_H
#define FQ_BASE_ARENA_H

#include "base/error.h"

/* A zeroed arena is empty. A failed request returns NULL and is remembered, so make several and
 * then call fq_arena_status once, before using any. One thread at a time. */
typedef struct fq_arena {
  struct fq_block *blocks;
  bool failed;
} fq_arena;

/* Zeroed, aligned to 64 bytes. The product of the three sizes is checked for overflow. */
void *fq_arena_take(fq_arena *arena, size_t rows, size_t columns, size_t bytes);

/* Moves a block of this arena, or NULL, to a new size. Contents are kept, and the rest is zeroed.
 * On failure it returns the old block, so assign the result and then check the arena. */
void *fq_arena_resize(fq_arena *arena, void *block, size_t rows, size_t columns, size_t bytes);

fdnnuq_status fq_arena_status(const fq_arena *arena);
void fq_arena_free(fq_arena *arena);

#define FQ_NEW(arena, type, count) ((type *)fq_arena_take(arena, count, 1, sizeof(type)))

static inline double *fq_vector(fq_arena *arena, size_t count) {
  return FQ_NEW(arena, double, count);
}

static inline double *fq_matrix(fq_arena *arena, size_t rows, size_t columns) {
  return fq_arena_take(arena, rows, columns, sizeof(double));
}

double *fq_clone(fq_arena *arena, size_t count, const double *values);
char *fq_clone_text(fq_arena *arena, const char *text);

/* Declares an arena that is freed when it leaves scope. */
#define FQ_SCRATCH(name) fq_arena name __attribute__((cleanup(fq_arena_free))) = {0}

#define FQ_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t fq_min(size_t a, size_t b) {
  return a < b ? a : b;
}
static inline size_t fq_max(size_t a, size_t b) {
  return a > b ? a : b;
}

#endif
