#include "base/handle.h"

#include <stdlib.h>
#include <string.h>

struct fq_destructor {
  struct fq_destructor *next;
  fdnnuq_destructor_fn run;
  void *user;
};

fdnnuq_status fq_handle_create(void *out, const fq_class *type, size_t bytes) {
  void *memory = calloc(1, bytes);
  memcpy(out, &memory, sizeof memory);
  if (!memory)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  fq_handle *handle = memory;
  handle->type = type;
  atomic_init(&handle->references, 1);
  return FDNNUQ_OK;
}

fdnnuq_status fq_handle_check(const void *handle, const fq_class *type, const char *argument) {
  FQ_REQUIRE(((const fq_handle *)handle)->type == type, "%s must be a %s, but is a %s", argument,
             type->name, fdnnuq_handle_kind(handle));
  return FDNNUQ_OK;
}

const char *fdnnuq_handle_kind(const void *handle) {
  return handle ? ((const fq_handle *)handle)->type->name : "";
}

void *fdnnuq_retain(void *handle) {
  if (handle)
    atomic_fetch_add(&((fq_handle *)handle)->references, 1);
  return handle;
}

void fdnnuq_release(void *pointer) {
  fq_handle *handle = pointer;
  if (!handle || atomic_fetch_sub(&handle->references, 1) != 1)
    return;
  if (handle->type->destroy)
    handle->type->destroy(handle);
  for (struct fq_destructor *each = handle->destructors; each; each = each->next)
    each->run(each->user);
  fq_arena_free(&handle->arena);
  free(handle);
}

void fq_release_at(void *pointer) {
  void *handle;
  memcpy(&handle, pointer, sizeof handle);
  fdnnuq_release(handle);
}

void fq_handle_assign(void *slot, void *handle) {
  fdnnuq_retain(handle);
  fq_release_at(slot);
  memcpy(slot, &handle, sizeof handle);
}

fdnnuq_status fdnnuq_on_release(void *handle, fdnnuq_destructor_fn destructor, void *user) {
  FQ_REQUIRE_POINTER(handle);
  FQ_REQUIRE_POINTER(destructor);
  fq_handle *owner = handle;
  struct fq_destructor *entry = FQ_NEW(&owner->arena, struct fq_destructor, 1);
  FQ_TRY(fq_arena_status(&owner->arena));
  *entry = (struct fq_destructor){owner->destructors, destructor, user};
  owner->destructors = entry;
  return FDNNUQ_OK;
}
