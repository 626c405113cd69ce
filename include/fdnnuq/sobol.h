/* Sobol indices: the share of each output's variance that is due to each input. */
#ifndef FDNNUQ_SOBOL_H
#define FDNNUQ_SOBOL_H

#include <fdnnuq/model.h>
#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Does not change, so any thread may read it. */
typedef struct fdnnuq_sensitivity fdnnuq_sensitivity;

/* Writes the first-order and the total indices, [n_out][n_in] each or NULL, of any model under the
 * prior, for samples (n_in + 2) solves. Unless `samples` is given, it doubles until the indices are
 * good to `tolerance`. An output that does not vary has indices of 0. With FDNNUQ_UNRELIABLE they
 * are written too: some solves failed, or max_solves came before the tolerance. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_sobol(fdnnuq_model *model, fdnnuq_prior *prior, double *first,
                                      double *total, const char *options);

/* The same with confidence intervals, and with reports to `progress`, which may be NULL. With
 * FDNNUQ_UNRELIABLE *out is set too. */
FDNNUQ_API fdnnuq_status fdnnuq_sobol_analyse(fdnnuq_sensitivity **out, fdnnuq_model *model,
                                              fdnnuq_prior *prior, const char *options,
                                              fdnnuq_progress_fn progress, void *user);

/* Lends the indices, [n_out][n_in]. Here and below, any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_sensitivity_indices(const fdnnuq_sensitivity *result,
                                                    const double **first, const double **total,
                                                    size_t *n_out, size_t *n_in);

/* Lends the half-widths of their 95% confidence intervals, [n_out][n_in]. */
FDNNUQ_API fdnnuq_status fdnnuq_sensitivity_intervals(const fdnnuq_sensitivity *result,
                                                      const double **first, const double **total);

/* Lends the outputs' means and variances, [n_out]. */
FDNNUQ_API fdnnuq_status fdnnuq_sensitivity_moments(const fdnnuq_sensitivity *result,
                                                    const double **means, const double **variances);

/* The keys are samples, solves, failed_solves and widest (the largest half-width). */
FDNNUQ_API fdnnuq_status fdnnuq_sensitivity_stat(const fdnnuq_sensitivity *result, const char *key,
                                                 double *value);

/* Lends a table for people, of the first 20 outputs, ending in a newline. */
FDNNUQ_API fdnnuq_status fdnnuq_sensitivity_summary(const fdnnuq_sensitivity *result,
                                                    const char **text);

#ifdef __cplusplus
}
#endif
#endif
