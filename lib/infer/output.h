/* The file that the option `output` names. Every call accepts the NULL that stands for no file.
 *
 * A posterior that may not replace what is there goes to a file beside it, so that neither is lost.
 * The file is looked at again before each write, since another run may have the same one. */
#ifndef FQ_INFER_OUTPUT_H
#define FQ_INFER_OUTPUT_H

#include "infer/posterior.h"

typedef struct fq_output fq_output;

/* Refuses a path that holds anything but a posterior. Call it before the journal is opened, and so
 * before any solve. Either path may be NULL. Close *out whatever the status. */
fdnnuq_status fq_output_open(fq_output **out, const char *path, const char *journal);
void fq_output_close(fq_output *output);

/* Whether it is time to make a posterior of the draws so far, for fq_output_snapshot. */
bool fq_output_is_due(fq_output *output);

/* Marks the posterior as unfinished, and writes it if that can be done. */
void fq_output_snapshot(fq_output *output, fdnnuq_posterior *posterior);

/* Writes the run's result. If that is not at the path afterwards, its verdict says why. */
void fq_output_finish(fq_output *output, fdnnuq_posterior *posterior);

/* What a file holds, from the least worth keeping to the most. */
typedef enum {
  FQ_HOLDS_NOTHING,
  FQ_HOLDS_SNAPSHOT,
  FQ_HOLDS_STOPPED,  /* a run that was cancelled, or that an error ended */
  FQ_HOLDS_BUDGETED, /* a run that went as far as max_solves allowed */
  FQ_HOLDS_FINISHED,
  FQ_HOLDS_FOREIGN
} fq_holding;

fq_holding fq_holding_of(uint32_t verdict_flags);

/* `is_known` says that this run found the file when it first looked, or wrote it. If not, another
 * live run did. */
bool fq_may_replace(fq_holding old, bool is_known, fq_holding fresh);

#endif
