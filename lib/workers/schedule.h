/* Inside the door. A request's tasks are admitted (settle.c), which answers them from guesses or
 * the journal or else queues them; the queue is run by the crew (schedule.c); and each result is
 * concluded (settle.c): retried, or journalled and handed over. */
#ifndef FQ_WORKERS_SCHEDULE_H
#define FQ_WORKERS_SCHEDULE_H

#include "workers/ahead.h"
#include "workers/crew.h"
#include "workers/journal.h"
#include "workers/outage.h"

typedef struct fq_request {
  size_t count;
  const double *x, *v;
  double *result;
  fq_outcome *outcomes;
  /* With a cotangent, each solve that succeeds is followed by its adjoint. */
  fq_cotangent_fn cotangent;
  void *context;
  double *cotangents, *jt_v;
} fq_request;

/* The reason of the earliest task, in the order of asking, that had one. */
typedef struct fq_first_reason {
  size_t place; /* from 1; 0 if there is none */
  char text[FQ_MESSAGE_BYTES];
} fq_first_reason;

typedef struct fq_shift {
  fq_task *tasks; /* the worker's job, as a list */
  size_t count;
  fq_mark began;
} fq_shift;

struct fq_door {
  fq_arena arena;
  fdnnuq_model *model;
  fq_door_settings settings;
  fq_progress *progress;
  fq_door_counts counts;
  fq_first_reason failure, interruption;
  size_t width;    /* how many points can be solved in the time of one */
  size_t reruns;   /* how often a failed solve is tried again, which only an executable asks */
  size_t distrust; /* the failures still to be tried harder, in case the solver is erratic */
  size_t reserved; /* of the budget, for the journal's checks */
  fq_output_scale scale;
  fq_outage outage;

  fq_journal *journal; /* may be NULL */
  size_t stored;
  bool asks;     /* the user supplies the solves, and the journal is the model's */
  bool replayed; /* the run has passed the end of what the journal had */
  double unsynced_seconds, synced_at;

  fq_crew crew;
  fq_shift *shifts;
  size_t *idle, idle_count; /* a stack, so that an adjoint goes to the worker of its solve */
  size_t in_flight;         /* rows */
  bool threaded, stopping, lost;
  double deadline;      /* 0 if there is none */
  double cost, longest; /* in seconds: of a recent solve, and of the longest job */
  size_t timed_jobs;
  fq_ahead ahead;

  fq_request request;
  fq_task *tasks, *first, *last;
  size_t task_capacity, cotangent_capacity, queued;
  double *cotangents;
  size_t asked;       /* the points of earlier requests */
  size_t outstanding; /* this request's points that have no outcome yet */
  size_t owed;        /* the runs that it may still need, which retries and guesses must leave */
};

/* max_seconds counts from now. */
void fq_door_start_clock(fq_door *door);

/* Answers a request, or stops every worker and says why not. */
fdnnuq_status fq_door_serve(fq_door *door, const fq_request *request);

/* Abandons the jobs in flight and waits for them, journalling those that finish all the same. */
void fq_door_drain(fq_door *door);

/* How many guesses may run beside `missing` solves. */
size_t fq_door_room(const fq_door *door, size_t missing);

/* Whether the journal can answer for this point. `record` is lent as by fq_journal_find. */
fdnnuq_status fq_door_recall(const fq_door *door, const double *x, const double *v,
                             fq_entry **entry, fq_record *record);

void fq_door_enqueue(fq_door *door, fq_task *task, bool urgent);
fdnnuq_status fq_door_admit(fq_door *door, fq_task *task, bool urgent);

/* Charges the budget for a run of the task that is about to start. */
void fq_door_charge(fq_door *door, fq_task *task);

/* Turns a success with an absurd output into a failure, whose message is the last error. */
void fq_door_vet(const fq_door *door, const fq_task *task, const double *result,
                 fdnnuq_status *status, const char **message);

/* Takes the end of a task's run. `shared` says that it was one of many in a call of the model. */
fdnnuq_status fq_door_conclude(fq_door *door, fq_task *task, fdnnuq_status status,
                               const double *result, const char *message, bool shared);

#endif
