/* Progress reports and cancellation. */
#ifndef FQ_BASE_PROGRESS_H
#define FQ_BASE_PROGRESS_H

#include "base/error.h"

/* Lives on the caller's thread. Whoever knows a field sets it, and anyone may poll. */
typedef struct fq_progress {
  fdnnuq_progress_fn report; /* may be NULL */
  void *user;
  const char *stage;
  double fraction;
  uint64_t solves;
  char note[200];
  double deadline; /* on the clock of fq_seconds, or 0 for none */
  bool cancelled;
  uint64_t reported_solves;
  double reported_at;
} fq_progress;

/* Seconds on a monotonic clock. For waits and time limits: never for a statistical decision. */
double fq_seconds(void);

/* Reports if 0.05 s or 64 solves have passed. Returns FDNNUQ_ERROR_STOPPED from the time that
 * the callback cancels. `progress` may be NULL. */
fdnnuq_status fq_progress_poll(fq_progress *progress);

/* Enters a stage, whose name is in static storage, and reports it at once. */
fdnnuq_status fq_progress_stage(fq_progress *progress, const char *stage);

#endif
