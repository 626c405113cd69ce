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
  FDNNUQ_VERDICT_STEP = 1 << 11,       /* steps that nothing corrects were far too large */
  FDNNUQ_VERDICT_MISFIT = 1 << 12,     /* the data are impossible under the model */
  FDNNUQ_VERDICT_CUT_OFF = 1 << 13,    /* failed solves cut off over a twentieth of the posterior */
  FDNNUQ_VERDICT_ROUNDING = 1 << 14,   /* a template's field rounds an input too coarsely */
  FDNNUQ_VERDICT_FAULTS = (1 << 16) - 1,
  FDNNUQ_VERDICT_APPROXIMATE = 1 << 16,  /* the draws are not corrected by the true solver */
  FDNNUQ_VERDICT_FELL_BACK = 1 << 17,    /* the surrogate was given up for the true model */
  FDNNUQ_VERDICT_FAILED_SOLVES = 1 << 18 /* the posterior is conditional on the solver's success */
};

/* Lends [chain][draw][parameter], in the user's units, without warm-up. Here and in the other
 * getters with several results, any of their pointers may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_draws(const fdnnuq_posterior *p, const double **draws,
                                                size_t *chains, size_t *length, size_t *dim);

/* Lends the dim parameters' labels, such as "k" or "c[3]". */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_labels(const fdnnuq_posterior *p,
                                                 const char *const **labels);

/* Lends log prior + log likelihood, as [chain][draw]. FDNNUQ_ERROR_UNAVAILABLE for a posterior made
 * from draws alone. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_log_density(const fdnnuq_posterior *p,
                                                      const double **values);

/* A figure about the run, by name. The error for an unknown name lists those that there are. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_stat(const fdnnuq_posterior *p, const char *key,
                                               double *value);

/* Lends the names and values of all the stats. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_stats(const fdnnuq_posterior *p, const char *const **keys,
                                                const double **values, size_t *count);

/* The verdict's flags, and its text, which is lent and has one finding a line. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_verdict(const fdnnuq_posterior *p, uint32_t *flags,
                                                  const char **text);

/* Writes one measure of each parameter to values [dim]: "mean", "sd", "quantile", "mcse_mean",
 * "ess_bulk", "rhat" or any other name that fdnnuq_measure takes. Only the measures of a quantile
 * read `probability`. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_measure(const fdnnuq_posterior *p, const char *name,
                                                  double probability, double *values);

/* Writes the quantities of interest at the parameters x. Any code but 0 stops the call. */
typedef int32_t (*fdnnuq_quantity_fn)(void *user, const double *x, double *values);

/* Writes the posterior means of `count` quantities and their standard errors, each [count] or NULL.
 * f runs on this thread, once for each draw and audit point, and must give finite values. With f
 * NULL the quantities are the parameters, and count is dim. If the draws come from an audited
 * surrogate, the audit's true solves correct the means, and the errors include their noise. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_expectation(const fdnnuq_posterior *p, size_t count,
                                                      fdnnuq_quantity_fn f, void *user,
                                                      double *means, double *errors);

/* Lends the outputs that were predicted but not fitted, at every draw, as [chain][draw][count], and
 * the index of each among the model's outputs. With none, count is 0. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_predictions(const fdnnuq_posterior *p,
                                                      const double **values, const size_t **indices,
                                                      size_t *count);

/* Lends all the model's outputs at draws 0, stride, 2 stride and so on, as [chain][kept][n_out].
 * FDNNUQ_ERROR_UNAVAILABLE if the run kept none. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_outputs(const fdnnuq_posterior *p, const double **values,
                                                  size_t *kept, size_t *stride, size_t *n_out);

/* Lends posterior predictive draws: those same outputs with the likelihood's noise. Also
 * FDNNUQ_ERROR_UNAVAILABLE for a callback likelihood, whose noise is unknown. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_predictive(const fdnnuq_posterior *p,
                                                     const double **values, size_t *kept,
                                                     size_t *stride, size_t *n_out);

/* Lends a summary for people, in UTF-8, ending in a newline: the verdict, the run and a table of
 * the parameters. The option histograms=true adds a histogram of each. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_summary(const fdnnuq_posterior *p, const char **text,
                                                  const char *options);

/* Writes a netCDF-4 file that ArviZ opens. A file already there is replaced only on success, and
 * whoever holds it open keeps the old contents. It refuses to replace a journal, or another kind of
 * saved object. Fails with FDNNUQ_ERROR_IO. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_write(const fdnnuq_posterior *p, const char *path);

/* Reads such a file into a posterior that answers every getter as the one written did. FDNNUQ_OK
 * says that it was read: see its verdict. A damaged, foreign or too new file gives
 * FDNNUQ_ERROR_FORMAT. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_read(fdnnuq_posterior **out, const char *path);

/* Makes a posterior from another sampler's [chain][draw][parameter], to summarise or write. The dim
 * labels must differ; NULL gives x[0], x[1] and so on. If the draws fail the checks on R-hat and
 * ESS, it returns the posterior with FDNNUQ_UNRELIABLE. */
FDNNUQ_API fdnnuq_status fdnnuq_posterior_from_draws(fdnnuq_posterior **out, size_t chains,
                                                     size_t length, size_t dim, const double *draws,
                                                     const char *const *labels,
                                                     const char *options);

#ifdef __cplusplus
}
#endif
#endif
