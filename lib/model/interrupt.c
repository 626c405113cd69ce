/* Lets the interrupt callback reach a solve that waits outside any run. */
#include "base/interrupt.h"

#include "model/model.h"

static fdnnuq_status poll_while_waiting(void *unused) {
  return fq_interrupt_poll();
}

void fdnnuq_set_interrupt(fdnnuq_interrupt_fn function, void *user) {
  fq_interrupt_set(function, user);
  fq_solve_context *context = fq_solve_context_here();
  if (!context->waiting || context->waiting == poll_while_waiting)
    context->waiting = function ? poll_while_waiting : NULL;
}
