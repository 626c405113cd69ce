/* Crews: the workers that run jobs, be they the caller's thread, other threads, processes or a
 * dispatcher's. The door alone decides what they run, and calls them from one thread. */
#ifndef FQ_WORKERS_CREW_H
#define FQ_WORKERS_CREW_H

#include "model/model.h"

/* A worker's desk, in memory that a worker process shares. The arrays follow the struct. */
typedef struct fq_job {
  size_t count; /* an adjoint's is 1 */
  bool adjoint;
  double seconds;                 /* what it took, if the crew knows */
  char message[FQ_MESSAGE_BYTES]; /* explains the error if there is one, else the first failure */
} fq_job;

/* A job and its arrays. A row that never ran, because one before it stopped, is FDNNUQ_PENDING. */
typedef struct fq_desk {
  fq_job *job;
  double *x, *v, *result;
  fdnnuq_status *status;
} fq_desk;

typedef struct fq_crew fq_crew;

#define FQ_NO_WORKER SIZE_MAX

typedef struct fq_crew_kind {
  fdnnuq_status (*start)(fq_crew *crew, size_t worker);
  /* Gives a worker whose job has ended, or FQ_NO_WORKER after about `seconds`. An error means that
   * the crew is lost, with all its jobs. */
  fdnnuq_status (*wait)(fq_crew *crew, double seconds, size_t *worker);
  /* Asks the jobs that are running to give up, or lets later ones run again. May be NULL. */
  void (*abandon)(fq_crew *crew, bool abandon);
  void (*stop)(fq_crew *crew); /* no job is running. May be NULL. */
} fq_crew_kind;

struct fq_crew {
  const fq_crew_kind *kind; /* NULL if the caller's thread does all the work */
  fdnnuq_model *model;
  size_t workers, capacity; /* the most rows in a job */
  fq_desk *desks;
  char *memory;
  size_t desk_bytes;
  fq_arena arena;
  void *state; /* the kind's own */
};

/* Lays out the desks of a zeroed crew, which has no kind yet. */
fdnnuq_status fq_crew_create(fq_crew *crew, fdnnuq_model *model, size_t workers, size_t capacity,
                             bool shared);
void fq_crew_free(fq_crew *crew);

/* Each gives a crew its kind. A process may take `timeout` seconds over a job, if that is over 0.
 */
fdnnuq_status fq_crew_hire_threads(fq_crew *crew);
fdnnuq_status fq_crew_hire_processes(fq_crew *crew, double timeout);
fdnnuq_status fq_crew_hire_dispatcher(fq_crew *crew);

/* The workers of the dispatcher that this thread has for the model, or 0 if it has none. */
size_t fq_dispatcher_workers(const fdnnuq_model *model);

/* Runs the job on this thread. */
void fq_desk_run(const fq_desk *desk, fdnnuq_model *model);

/* Ends every row of the job with `status`, explained by this thread's last error. */
void fq_desk_fail(const fq_desk *desk, size_t capacity, fdnnuq_status status);

/* Whether a solve's status ends the run, rather than being an outcome. */
static inline bool fq_is_fatal(fdnnuq_status status) {
  return status < 0 && status != FDNNUQ_ERROR_INTERRUPTED;
}

#endif
