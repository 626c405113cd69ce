/* Sobol indices from running sums, with jackknife intervals. */
#ifndef FQ_ANALYSIS_DYNAMICS_SENSITIVITY_H
#define FQ_ANALYSIS_DYNAMICS_SENSITIVITY_H

#include "analysis/dynamics/session.h"
#include "bayes/prior.h"
#include <fdnnuq/sobol.h>

enum { FQ_SOBOL_BLOCKS = 8 };

/* A sample is the outputs at A, at B, and at each C_i, which is A with factor i taken from B. */
typedef struct fq_sobol_sums {
  size_t n_out, factors;
  bool has_origin;
  double *origin; /* [n_out]: the first outputs, which are subtracted from all */
  double *blocks; /* [FQ_SOBOL_BLOCKS][the sums of one block] */
  size_t counts[FQ_SOBOL_BLOCKS];
} fq_sobol_sums;

fdnnuq_status fq_sobol_sums_create(fq_arena *arena, fq_sobol_sums *self, size_t n_out,
                                   size_t factors);
void fq_sobol_sums_add(fq_sobol_sums *self, size_t block, const double *sample);

/* Joins the blocks in pairs, which leaves the later half empty. */
void fq_sobol_sums_fold(fq_sobol_sums *self);

struct fdnnuq_sensitivity {
  fq_handle handle;
  size_t n_out, n_in;
  double *indices[2], *half_widths[2]; /* first-order, then total */
  double *means, *variances;
  double widest;
  size_t samples, solves, failed;
  const char *summary;
};

fdnnuq_status fq_sensitivity_create(fdnnuq_sensitivity **out, size_t n_out, size_t n_in);

/* `factor_of` gives each input's factor. */
void fq_sensitivity_estimate(fdnnuq_sensitivity *self, const fq_sobol_sums *sums,
                             const size_t *factor_of);

fdnnuq_status fq_sensitivity_summarise(fdnnuq_sensitivity *self, const fdnnuq_model *model,
                                       const fdnnuq_prior *prior, const char *doubt);

#endif
