/* An epidemic model set against daily cases, admissions and deaths. */
#ifndef EXAMPLE_PINN_STUDY_H
#define EXAMPLE_PINN_STUDY_H

#include "models.h"
#include "nyc_data.h"

/* Day 0 here is the first with a whole week behind it. */
enum { FIRST_DATE = NYC_FIRST_DATE + 6 };

typedef struct study {
  epidemic model;
  bool simulated;
  bool varying_orders, fixed_rates; /* of the fractional model */
  size_t days;                      /* times run from 0 to this */
  double *times;                    /* [days + 1] */
  double *daily[NYC_SERIES];        /* [days + 1]: counts of the day that ends at each time */
  double start[COMPARTMENTS];
  fdnnuq_pinn *pinn;
} study;

/* Set the model and its two flags, and then call one of these. The study must not move afterwards.
 * The file's counts become trailing 7-day means. `days` may be 0, for all or the usual number. */
void study_read(study *self, const char *path, size_t days);
void study_simulate(study *self, size_t days);
void study_free(study *self);

/* The parameters that simulated data come from. `user` is the study. */
int32_t true_parameters(void *user, double t, double *parameters);

/* For states [days + 1][n_states], each daily series' |model - data| / |data|. */
void daily_errors(const study *self, const double *states, double errors[NYC_SERIES]);

/* Those of the ensemble's mean: of the networks, or of the equations integrated afresh. NaN if the
 * equations blow up. */
void fit_errors(const study *self, const fdnnuq_pinn_fit *fit, bool afresh,
                double errors[NYC_SERIES]);

/* The largest relative error of the mean of a parameter, over the days of a simulated study. */
double parameter_error(const study *self, const fdnnuq_pinn_fit *fit, size_t parameter);

#endif
