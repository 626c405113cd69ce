/* Posteriors: the draws, their verdict, and their file. */
#ifndef FDNNUQ_POSTERIOR_H
#define FDNNUQ_POSTERIOR_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A posterior does not change, so any thread may read it. */
typedef struct fdnnuq_posterior fdnnuq_posterior;

/* Bits of a verdict. Those in FDNNUQ_VERDICT_FAULTS make a posterior unreliable, and the others
 * only describe it. */
enum {
  FDNNUQ_VERDICT_RHAT = 1 << 0,        /* the chains disagree */
  FDNNUQ_VERDICT_ESS = 1 << 1,         /* too few effective draws */
  FDNNUQ_VERDICT_STUCK = 1 << 2,       /* a chain never moved */
  FDNNUQ_VERDICT_BUDGET = 1 << 3,      /* max_solves ended the run */
  FDNNUQ_VERDICT_STOPPED = 1 << 4,     /* a callback or max_seconds ended the run */
  FDNNUQ_VERDICT_AUDIT = 1 << 5,       /* the surrogate failed its audit */
  FDNNUQ_VERDICT_TAILS = 1 << 6,       /* the surrogate may hide some of the posterior */
  FDNNUQ_VERDICT_INTERRUPTED = 1 << 7, /* over 1% of proposals timed out or were killed */
  FDNNUQ_VERDICT_RUNS = 1 << 8,        /* the stored runs do not cover the posterior well enough */
  FDNNUQ_VERDICT_SEARCH = 1 << 9,      /* there may be modes that the draws miss */
  FDNNUQ_VERDICT_UNFINISHED = 1 << 10, /* a snapshot of a run that was still going */
  FDNNUQ_VERDICT_FAULTS = (1 << 16) - 1,
  FDNNUQ_VERDICT_APPROXIMATE = 1 << 16,  /* the draws are not corrected by the true solver */
  FDNNUQ_VERDICT_FELL_BACK = 1 << 17,    /* the surrogate was given up for the true model */
  FDNNUQ_VERDICT_FAILED_SOLVES = 1 << 18 /* the posterior is conditional on the solver's success */
};

/* Lends [chain][draw][parameter], in the user's units, without warm-up. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_draws(const fdnnuq_posterior *p, const double **draws,
                                                size_t *chains, size_t *length, size_t *dim);

/* A figure about the run, by name. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_stat(const fdnnuq_posterior *p, const char *key,
                                               double *value);

/* The verdict's flags, and its text, which is lent. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_verdict(const fdnnuq_posterior *p, uint32_t *flags,
                                                  const char **text);

/* Writes a netCDF-4 file that ArviZ opens. A file already there is replaced only on success. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_write(const fdnnuq_posterior *p, const char *path);

#ifdef __cplusplus
}
#endif
#endif
