/* Undoing what other people's libraries do to the process as they start. */
#ifndef FQ_MODEL_PDE_HOST_STATE_H
#define FQ_MODEL_PDE_HOST_STATE_H

#include "base/error.h"

/* Runs `action`, then puts back the environment, the signal handlers, the locale, and this thread's
 * signal mask and floating-point mode. Other threads must not use the environment meanwhile. */
fdnnuq_status fq_keeping_host_state(fdnnuq_status (*action)(void));

#endif
