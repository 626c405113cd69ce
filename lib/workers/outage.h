/* Telling an outage, as of a licence server or a disk, from bad points. After a run of solves that
 * give nothing, a point that once succeeded is solved again. */
#ifndef FQ_WORKERS_OUTAGE_H
#define FQ_WORKERS_OUTAGE_H

#include "workers/ahead.h"

/* How far things had come at some moment. */
typedef struct fq_mark {
  size_t losses;  /* runs of the solver that failed or were interrupted */
  size_t entries; /* of the journal */
} fq_mark;

typedef struct fq_outage {
  double *good; /* [n_in]: the latest point to succeed */
  size_t successes, losses;
  fq_mark sound; /* a solve that began after this succeeded, so those losses were the points' own */
  fq_task check;
  size_t tries; /* that are left to the check; 0 if none is under way */
  bool doubted; /* the check has failed, and nothing else may start */
  bool found;
} fq_outage;

/* Whether so many losses in a row, on this many workers, call for a check. */
bool fq_outage_is_suspected(size_t losses_in_a_row, size_t workers);

/* How often a good point must fail to show an outage, given the counts from before it. */
size_t fq_outage_tries(size_t successes, size_t losses);

/* Notes a point that is known to have succeeded. */
void fq_outage_remember(fq_door *door, const double *x);

fq_mark fq_outage_mark(const fq_door *door);

/* Takes the end of a solve whose job began at `began`. A loss moves that on, for later rows. */
void fq_outage_observe(fq_door *door, const fq_task *task, fdnnuq_status status, fq_mark *began);

/* Queues the check, if one is due and the budget allows it. */
void fq_outage_watch(fq_door *door);

/* Takes the end of the check. An outage stops the run, and its losses leave the journal. */
fdnnuq_status fq_outage_conclude(fq_door *door, fdnnuq_status status, const char *message);

#endif
