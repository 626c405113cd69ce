/* Guesses: points that are solved before anyone asks for them. */
#ifndef FQ_WORKERS_AHEAD_H
#define FQ_WORKERS_AHEAD_H

#include "workers/door.h"

/* One solve or adjoint that is wanted. */
typedef struct fq_task {
  struct fq_task *next;
  const double *x, *v; /* v is NULL unless this is an adjoint */
  double *result;
  struct fq_guess *guess; /* NULL if the caller asked for it */
  size_t index;           /* its row in the caller's request */
  size_t interruptions, failures;
  bool counted; /* a further run of it is a retry */
  bool alone;   /* it must have a job to itself */
} fq_task;

typedef enum { FQ_GUESS_FREE, FQ_GUESS_HINTED, FQ_GUESS_RUNNING, FQ_GUESS_DONE } fq_guess_state;

typedef struct fq_guess {
  fq_task task;
  fq_task *claim; /* the request that waits for it, if one came while it ran */
  struct fq_guess *same_bucket;
  fq_guess_state state;
  uint32_t key;
  fdnnuq_status status;
  double *x, *y;
  char *message;
} fq_guess;

/* A ring in which new guesses take the place of the oldest. */
typedef struct fq_ahead {
  fq_arena arena;
  size_t n_in, n_out, capacity, next;
  fq_guess *guesses;
  fq_guess **buckets; /* [capacity], by key */
  fq_guess **hinted;  /* for the next request, likeliest first */
  size_t hinted_count, most_hinted;
} fq_ahead;

fdnnuq_status fq_ahead_create(fq_ahead *ahead, size_t n_in, size_t n_out, size_t workers);

/* The unclaimed guess at exactly x, or NULL. */
fq_guess *fq_ahead_find(const fq_ahead *ahead, const double *x);

/* Adds x to `hinted`, unless it is a guess already or the list is full. */
fdnnuq_status fq_ahead_hint(fq_ahead *ahead, const double *x);

/* Empties `hinted`, and frees those of them that never started. */
void fq_ahead_drop_hints(fq_ahead *ahead);

#endif
