/* Fitted equations. */
#ifndef FQ_ANALYSIS_DISCOVERY_EQUATIONS_H
#define FQ_ANALYSIS_DISCOVERY_EQUATIONS_H

#include "analysis/discovery/sparse.h"
#include "analysis/discovery/terms.h"

/* What a series told of one state. */
typedef struct fq_series_facts {
  double noise_sd, rough_sd; /* from the median roughness, and from the mean square */
  size_t mended;
  double memory;
  double noise_in_rows; /* the sd that this noise gives the response */
} fq_series_facts;

/* Where a regression came from. All NULL for a bare design. */
typedef struct fq_origin {
  fdnnuq_terms *terms;
  const fq_library *library;
  const fq_series_facts *facts; /* [responses], or NULL */
} fq_origin;

struct fdnnuq_equations {
  fq_handle handle;
  fdnnuq_terms *terms; /* or NULL, and then the library has only a count and names */
  fq_library library;
  size_t count, rows, n_coefficients;
  const char **sides; /* the left-hand ones */
  double *weights, *sds;
  uint8_t *used;
  fq_fit *fits;
  fq_series_facts *facts;
  const char *text;
};

extern const fq_class fq_equations_class;

/* Fits every response. The verdict is left to fq_equations_verdict. */
fdnnuq_status fq_equations_fit(fdnnuq_equations **out, const fq_regression *data,
                               const fq_origin *origin, const fq_sparse_settings *settings,
                               fq_progress *progress);

/* Names the sides and writes the text, once the fits are done. */
fdnnuq_status fq_equations_describe(fdnnuq_equations *equations);

/* FDNNUQ_OK or FDNNUQ_UNRELIABLE. */
fdnnuq_status fq_equations_verdict(const fdnnuq_equations *equations);

fdnnuq_status fq_equations_require_library(const fdnnuq_equations *equations);

#endif
