#include "base/arena.h"

#include "base/platform.h"
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

/* The header stands at the start of the allocation; the contents at the next aligned address. */
struct fq_block {
  struct fq_block *next;
  size_t bytes;
};

static char *contents(struct fq_block *block) {
  char *first = (char *)(block + 1);
  return first + (-(uintptr_t)first & (ALIGNMENT - 1));
}

void *fq_arena_take(fq_arena *arena, size_t rows, size_t columns, size_t bytes) {
  struct fq_block *block = NULL;
  size_t total = 0;
  if (!__builtin_mul_overflow(rows, columns, &total) &&
      !__builtin_mul_overflow(total, bytes, &total) && total < (size_t)1 << 39)
    block = calloc(1, sizeof *block + ALIGNMENT - 16 + total);
  if (!block) {
    arena->failed = true;
    return NULL;
  }
  fq_advise_huge_pages(block, total);
  *block = (struct fq_block){arena->blocks, total};
  arena->blocks = block;
  return contents(block);
}

void *fq_arena_resize(fq_arena *arena, void *old, size_t rows, size_t columns, size_t bytes) {
  void *moved = fq_arena_take(arena, rows, columns, bytes);
  if (!moved)
    return old;
  for (struct fq_block **link = &arena->blocks->next; old && *link; link = &(*link)->next) {
    struct fq_block *block = *link;
    if (contents(block) == old) {
      memcpy(moved, old, fq_min(block->bytes, arena->blocks->bytes));
      *link = block->next;
      free(block);
      break;
    }
  }
  return moved;
}

fdnnuq_status fq_arena_status(const fq_arena *arena) {
  return arena->failed ? FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory") : FDNNUQ_OK;
}

void fq_arena_free(fq_arena *arena) {
  while (arena->blocks) {
    struct fq_block *block = arena->blocks;
    arena->blocks = block->next;
    free(block);
  }
  arena->failed = false;
}

double *fq_clone(fq_arena *arena, size_t count, const double *values) {
  double *copy = fq_vector(arena, count);
  return copy && count ? memcpy(copy, values, count * sizeof *copy) : copy;
}

char *fq_clone_text(fq_arena *arena, const char *text) {
  size_t bytes = strlen(text) + 1;
  char *copy = FQ_NEW(arena, char, bytes);
  return copy ? memcpy(copy, text, bytes) : NULL;
}
