/* The file that the option `output` names. Every call accepts the NULL that stands for no file. */
#ifndef FQ_INFER_OUTPUT_H
#define FQ_INFER_OUTPUT_H

#include "infer/posterior.h"

typedef struct fq_output fq_output;

/* Call it before the journal is opened, and so before any solve. Either path may be NULL. */
fdnnuq_status fq_output_open(fq_output **out, const char *path, const char *journal);
void fq_output_close(fq_output *output);

/* Whether it is time to make a posterior of the draws so far, for fq_output_snapshot. */
bool fq_output_is_due(fq_output *output);

/* Marks the posterior as unfinished, and writes it if that can be done. */
void fq_output_snapshot(fq_output *output, fdnnuq_posterior *posterior);

/* Writes the run's result. If it cannot, the posterior's verdict says why. */
void fq_output_finish(fq_output *output, fdnnuq_posterior *posterior);

#endif
