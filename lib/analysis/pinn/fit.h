/* A trained ensemble. */
#ifndef FQ_ANALYSIS_PINN_FIT_H
#define FQ_ANALYSIS_PINN_FIT_H

#include "analysis/pinn/curve.h"
#include <fdnnuq/pinn.h>

struct fdnnuq_pinn_fit {
  fq_handle handle;
  size_t n_states, n_parameters, members;
  const char **names;
  fq_curve *curves; /* [members][n_states + n_parameters] */
  double misfit, imbalance;
  size_t iterations;
};

extern const fq_class fq_pinn_fit_class;

/* A fit whose names and curves are still to be set. */
fdnnuq_status fq_pinn_fit_create(fdnnuq_pinn_fit **out, size_t n_states, size_t n_parameters,
                                 size_t members);

static inline fq_curve *fq_pinn_fit_curves(const fdnnuq_pinn_fit *fit, size_t member) {
  return fit->curves + member * (fit->n_states + fit->n_parameters);
}

/* Makes a curve of the fit from an outline, its weights and its breaks. */
fdnnuq_status fq_pinn_fit_adopt(fdnnuq_pinn_fit *fit, size_t member, size_t c,
                                const fq_curve *outline, const double *weights,
                                const double *breaks);

/* Fails unless the member exists and the times lie in the span. */
fdnnuq_status fq_pinn_fit_check(const fdnnuq_pinn_fit *fit, size_t member, size_t count,
                                const double *times);

#endif
