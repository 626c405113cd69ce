/* A call that can pause, and go on during a later call. It has a thread for its stack, but it and
 * its host take turns, so they share data freely. */
#ifndef FQ_WORKERS_FIBRE_H
#define FQ_WORKERS_FIBRE_H

#include "base/error.h"
#include <fdnnuq/ask_tell.h>

typedef struct fq_fibre fq_fibre;

/* body(user) begins at the first fq_fibre_run. */
fdnnuq_status fq_fibre_create(fq_fibre **out, fdnnuq_body_fn body, void *user);

/* Runs the body until it pauses, which gives FDNNUQ_PENDING, or returns. Its last error becomes
 * this thread's. */
fdnnuq_status fq_fibre_run(fq_fibre *fibre);

/* Lets a paused body unwind, and frees the fibre. NULL is allowed. Leaves the last error. */
void fq_fibre_free(fq_fibre *fibre);

/* False once the body has returned, and in a forked process, which lacks the thread. */
bool fq_fibre_is_paused(const fq_fibre *fibre);

/* The fibre whose body this thread runs, or NULL. */
fq_fibre *fq_fibre_here(void);

/* For the body. Returns FDNNUQ_OK when it is to go on, and FDNNUQ_PENDING if it must unwind. */
fdnnuq_status fq_fibre_pause(fq_fibre *fibre);

/* For the body: has the host's thread run errand(user). */
fdnnuq_status fq_fibre_send(fq_fibre *fibre, fdnnuq_body_fn errand, void *user);

#endif
