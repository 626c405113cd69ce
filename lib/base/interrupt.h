/* The function of fdnnuq_set_interrupt, which each thread has of its own. */
#ifndef FQ_BASE_INTERRUPT_H
#define FQ_BASE_INTERRUPT_H

#include "base/error.h"
#include <fdnnuq/interrupt.h>

void fq_interrupt_set(fdnnuq_interrupt_fn function, void *user);

/* Gives FDNNUQ_ERROR_STOPPED if the function is due to be asked, and says to stop. */
fdnnuq_status fq_interrupt_poll(void);

#endif
