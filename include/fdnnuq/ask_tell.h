/* Solves that the caller arranges: by ask and tell, or through a dispatcher. */
#ifndef FDNNUQ_ASK_TELL_H
#define FDNNUQ_ASK_TELL_H

#include <fdnnuq/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A model with no callback. A call that needs its solves, such as fdnnuq_infer, returns
 * FDNNUQ_PENDING: ask for the points, tell their outputs, and make the same call again. With a
 * journal, given here or to that call, any of these steps may be taken by a later process. One
 * thread at a time may use the model. */
FDNNUQ_API fdnnuq_status fdnnuq_ask_tell_create(fdnnuq_model **out, size_t n_in, size_t n_out,
                                                const char *options);

/* Counts the points of the latest batch that have no answer yet. The run cannot go on without the
 * first `needed` of them; the others are its guesses at what it will need next, made only with
 * workers > 1. `needed` may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_ask(fdnnuq_model *model, size_t *count, size_t *needed);

/* Lends point `index` of those that fdnnuq_ask last counted, until the next call of this function.
 * Tickets count from 1, and a point keeps its own for good. *v is NULL unless the model was made
 * with adjoint=true and J'v is wanted; without that option v may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_ask_point(fdnnuq_model *model, size_t index, uint64_t *ticket,
                                          const double **x, const double **v);

/* Answers a ticket, in any order, with its n_out outputs, or the n_in values of J'v. NULL, or a
 * value that is not finite, means that there is no solution. The answer is in the journal when
 * this returns. Telling it again does nothing; another answer to the same ticket is an error. */
FDNNUQ_API fdnnuq_status fdnnuq_tell(fdnnuq_model *model, uint64_t ticket, const double *result);

/* Workers of the caller's own, such as MPI ranks. The library still chooses the points, retries,
 * counts and journals. It calls these on the caller's thread, and never gives a worker two jobs.
 * They explain an error through fdnnuq_set_error. */
typedef struct fdnnuq_dispatcher {
  size_t size; /* sizeof(fdnnuq_dispatcher) */
  size_t workers;
  /* Starts a solve at x, or J'v if v is not NULL. Both last until the job has been collected. */
  fdnnuq_status (*start)(void *user, size_t worker, const double *x, const double *v);
  /* Waits about `seconds` for a job to end, and returns FDNNUQ_PENDING if none does. Otherwise it
   * sets *worker, writes the result, and returns the job's status, as fdnnuq_dispatch_solve gives
   * it. An error with *worker left as it was means that all the workers are lost. */
  fdnnuq_status (*wait)(void *user, double seconds, size_t *worker, double *result);
} fdnnuq_dispatcher;

typedef fdnnuq_status (*fdnnuq_body_fn)(void *user);

/* Returns body(body_user). Meanwhile, calls on this thread that take the option `workers` give
 * their solves of `model` to the dispatcher. Nothing is kept afterwards. */
FDNNUQ_API fdnnuq_status fdnnuq_dispatch(fdnnuq_model *model, const fdnnuq_dispatcher *dispatcher,
                                         void *user, fdnnuq_body_fn body, void *body_user);

/* What a dispatcher's worker calls: fdnnuq_model_eval, or fdnnuq_model_adjoint if v is not NULL,
 * with fdnnuq_worker_index giving `worker`. With a NULL result, only the callback's own code
 * counts, whatever it writes. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_dispatch_solve(fdnnuq_model *model, size_t worker, const double *x,
                                               const double *v, double *result);

/* Returns as fork does: 0 in the child, its process id in the host, and < 0 on failure. */
typedef int32_t (*fdnnuq_fork_fn)(void *user);

/* For a host whose runtime must make its own forks, such as Python. Later calls on this thread with
 * processes=true use `function` for their one fork of the host. NULL restores plain fork. */
FDNNUQ_API void fdnnuq_set_fork(fdnnuq_fork_fn function, void *user);

/* Copies `message` to this thread's fdnnuq_last_error, and returns `status`. */
FDNNUQ_API fdnnuq_status fdnnuq_set_error(fdnnuq_status status, const char *message);

#ifdef __cplusplus
}
#endif
#endif
