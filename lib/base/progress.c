#include "base/progress.h"

#include <time.h>

double fq_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static fdnnuq_status report(fq_progress *progress, bool due) {
  if (due && !progress->cancelled) {
    progress->cancelled = progress->report(progress->user, progress->stage ? progress->stage : "",
                                           progress->fraction, progress->solves, progress->note);
    progress->reported_at = fq_seconds();
    progress->reported_solves = progress->solves;
  }
  return progress->cancelled
             ? FQ_FAIL(FDNNUQ_ERROR_STOPPED, "the progress callback cancelled the run")
             : FDNNUQ_OK;
}

fdnnuq_status fq_progress_poll(fq_progress *progress) {
  if (progress && progress->deadline > 0 && fq_seconds() >= progress->deadline)
    return FQ_FAIL(FDNNUQ_ERROR_STOPPED, "the time allowed by max_seconds ran out");
  if (!progress || !progress->report)
    return FDNNUQ_OK;
  return report(progress, progress->solves >= progress->reported_solves + 64 ||
                              fq_seconds() >= progress->reported_at + 0.05);
}

fdnnuq_status fq_progress_stage(fq_progress *progress, const char *stage) {
  if (!progress)
    return FDNNUQ_OK;
  progress->stage = stage;
  progress->fraction = -1;
  return report(progress, progress->report != NULL);
}
