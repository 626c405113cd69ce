/* What every fuzz target includes. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include "base/arena.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define HOLDS(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                \
      abort();                                                                                     \
    }                                                                                              \
  } while (0)

/* An exact copy on the heap, where the sanitizer sees a read past either end, and then `extra`
 * zero bytes. The caller frees it. */
static inline char *fuzz_copy(const void *data, size_t size, size_t extra) {
  char *copy = calloc(size + extra, 1);
  HOLDS(copy);
  return memcpy(copy, data, size);
}

#endif
