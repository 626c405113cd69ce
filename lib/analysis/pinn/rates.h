/* The user's right-hand side and its Jacobians, at many times. */
#ifndef FQ_ANALYSIS_PINN_RATES_H
#define FQ_ANALYSIS_PINN_RATES_H

#include "analysis/pinn/problem.h"

/* The states or the parameters, as the rate gets them. */
typedef struct fq_arguments {
  size_t length;    /* of a row: one copy for the present, and one for each delay */
  double *values;   /* [count][length] */
  double *jacobian; /* [count][n_states][length] */
} fq_arguments;

typedef struct fq_rates {
  const fdnnuq_pinn *pinn;
  size_t count;
  double *times;
  fq_arguments states, parameters;
  double *values;               /* [count][n_states] */
  double *above, *below, *held; /* for differences */
} fq_rates;

fdnnuq_status fq_rates_create(fq_rates *rates, const fdnnuq_pinn *pinn, size_t count,
                              fq_arena *arena);

/* Fills rates->values. FDNNUQ_NO_SOLUTION means that one is undefined. */
fdnnuq_status fq_rates_evaluate(const fq_rates *rates);

/* After that, fills the Jacobians. `scales` [n_states] sizes the differences, if any are needed. */
fdnnuq_status fq_rates_differentiate(const fq_rates *rates, const double *scales);

/* After that, fails if Jacobians that the user gave disagree with differences. */
fdnnuq_status fq_rates_verify(const fq_rates *rates, const double *scales);

#endif
