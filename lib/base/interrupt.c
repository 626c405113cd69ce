#include "base/interrupt.h"

#include "base/progress.h"

/* Too short for a person to notice, and long beside what a host's callback costs. */
static const double pause_seconds = 0.05;

static _Thread_local struct {
  fdnnuq_interrupt_fn function;
  void *user;
  double due_at;
} hook;

void fq_interrupt_set(fdnnuq_interrupt_fn function, void *user) {
  hook.function = function;
  hook.user = user;
  hook.due_at = 0;
}

fdnnuq_status fq_interrupt_poll(void) {
  if (!hook.function || fq_seconds() < hook.due_at)
    return FDNNUQ_OK;
  if (hook.function(hook.user))
    return FQ_FAIL(FDNNUQ_ERROR_STOPPED, "the interrupt callback stopped the call");
  hook.due_at = fq_seconds() + pause_seconds;
  return FDNNUQ_OK;
}
