/* What the user describes: equations, unknowns and data. */
#ifndef FQ_ANALYSIS_PINN_PROBLEM_H
#define FQ_ANALYSIS_PINN_PROBLEM_H

#include "base/handle.h"
#include <fdnnuq/pinn.h>

enum { FQ_FORM_CONSTANT, FQ_FORM_NETWORK, FQ_FORM_LEGENDRE };
enum { FQ_PINN_MOST_CURVES = 256, FQ_PINN_MOST_DELAYS = 16, FQ_PINN_MOST_BREAKS = 64 };
#define FQ_NO_ORDER SIZE_MAX

typedef struct fq_pinn_parameter {
  const char *name;
  double guess, lower, upper;
  int form;
  size_t size;
} fq_pinn_parameter;

/* values = shares . (state(times) - state(from)), where `from` may be NULL. Times ascend. */
typedef struct fq_pinn_series {
  size_t count;
  double *shares, *times, *from, *values, *sd;
} fq_pinn_series;

struct fdnnuq_pinn {
  fq_handle handle;
  size_t n_states, n_parameters, n_delays, n_breaks, n_series;
  fdnnuq_rate_fn rate;
  fdnnuq_rate_adjoint_fn adjoint;
  fdnnuq_pinn_rates_fn rates;
  fdnnuq_pinn_jacobians_fn jacobians;
  fdnnuq_pinn_history_fn history;
  void *user;
  double time_unit;
  bool gamma_factor;
  double start_time, *start, *scales;
  bool *learnt;
  size_t *orders; /* [n_states]: a parameter, or FQ_NO_ORDER */
  size_t delays[FQ_PINN_MOST_DELAYS];
  double breaks[FQ_PINN_MOST_BREAKS];
  fq_pinn_parameter parameters[FQ_PINN_MOST_CURVES];
  fq_pinn_series *series;
};

extern const fq_class fq_pinn_class;

bool fq_pinn_is_fractional(const fdnnuq_pinn *pinn);

#endif
