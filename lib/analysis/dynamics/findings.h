/* What an identifiability analysis found. */
#ifndef FQ_ANALYSIS_DYNAMICS_FINDINGS_H
#define FQ_ANALYSIS_DYNAMICS_FINDINGS_H

#include "analysis/dynamics/study.h"

struct fdnnuq_identifiability {
  fq_handle handle;
  size_t dim, n_lost;
  double *spectrum, *lost, *errors, *correlations;
  double resolution; /* the largest singular value lost only in the solver's noise, or 0 */
  const char *summary;
};

extern const fq_class fq_identifiability_class;

/* Writes the summary, naming the pairs whose correlation is beyond `strong`. */
fdnnuq_status fq_findings_summarise(fdnnuq_identifiability *self, const char *const *labels,
                                    const double *x, double strong);

#endif
