/* Reference-counted handles. */
#ifndef FQ_BASE_HANDLE_H
#define FQ_BASE_HANDLE_H

#include "base/arena.h"
#include <stdatomic.h>

typedef struct fq_class {
  const char *name;
  void (*destroy)(void *handle); /* frees what the arena does not hold; may be NULL */
} fq_class;

/* The first member of every handle. */
typedef struct fq_handle {
  const fq_class *type;
  atomic_size_t references;
  fq_arena arena; /* freed with the handle */
  struct fq_destructor *destructors;
} fq_handle;

/* Stores a zeroed handle of `bytes` bytes, with one reference, in the pointer at `out`. */
fdnnuq_status fq_handle_create(void *out, const fq_class *type, size_t bytes);

/* Fails, naming the argument, on NULL or on a handle of another class. */
#define FQ_REQUIRE_HANDLE(handle, type)                                                            \
  do {                                                                                             \
    FQ_REQUIRE_POINTER(handle);                                                                    \
    FQ_TRY(fq_handle_check(handle, type, #handle));                                                \
  } while (0)
fdnnuq_status fq_handle_check(const void *handle, const fq_class *type, const char *argument);

/* Marks a pointer whose reference is dropped when it leaves scope. To keep it, retain it:
 *   FQ_OWNED fdnnuq_prior *prior = NULL; ...; *out = fdnnuq_retain(prior); */
#define FQ_OWNED __attribute__((cleanup(fq_release_at)))
void fq_release_at(void *pointer);

/* Retains `handle`, which may be NULL, stores it in the pointer at `slot`, and releases the old. */
void fq_handle_assign(void *slot, void *handle);

#endif
