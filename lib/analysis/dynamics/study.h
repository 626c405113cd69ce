/* A problem's misfit as a function to minimise or to differentiate. A parameter x whose prior is
 * positive and skewed moves in u = log x, and any other in u = x. */
#ifndef FQ_ANALYSIS_DYNAMICS_STUDY_H
#define FQ_ANALYSIS_DYNAMICS_STUDY_H

#include "analysis/dynamics/session.h"
#include "bayes/problem.h"
#include "numerics/optimise/bounded.h"
#include "numerics/optimise/differences.h"
#include <fdnnuq/identify.h>

/* What a solver's rounding may hide of the misfit: that of a move by two standard errors. */
#define FQ_ROUGH_MISFIT 2.0

typedef struct fq_descent_settings {
  double tolerance, step;
  size_t max_iterations;
} fq_descent_settings;

extern const fq_option_table fq_descent_options;

typedef struct fq_study {
  fq_session session;
  const fdnnuq_problem *problem;
  size_t dim, n_in, n_out;
  fq_descent_settings descent;
  double step;        /* of the present descent's differences */
  bool wide;          /* those widen until they show an effect, and then to show it well */
  bool rough;         /* the solver has been seen to round */
  size_t flat;        /* the latest Jacobian's columns of zeros */
  bool sparse;        /* whether one of its columns is half zeros */
  fq_column *columns; /* [n_in] */

  bool *logarithmic;
  double *lower, *upper, *centre, *spread, *longest; /* [dim], in u */
  double *natural; /* [dim]: the move that would double the outputs */

  /* Unless `data` is NULL the value is |W (y - data)|^2 / 2, with W as at these x and y. */
  const double *data, *weights_x, *weights_y;

  double *x, *y;    /* the latest point to be valued */
  double *kept_y;   /* the outputs where the present descent stands */
  double best;      /* and its value */
  double *jacobian; /* [dim][n_out], in u */
  double *residual; /* [n_out] */
  double *steps;    /* [dim]: the least that wide differences take */
  double *offsets, *moved, *inputs, *outputs, *in_x; /* workspaces */
  fq_outcome *outcomes;
} fq_study;

void fq_study_close(fq_study *self);
#define FQ_STUDY(name)                                                                             \
  FQ_QUIET_FLOATS();                                                                               \
  fq_study name __attribute__((cleanup(fq_study_close))) = {0}

/* Parses the options of the door, of descents and, unless it is NULL, of `table`. */
fdnnuq_status fq_study_configure(fq_study *self, const char *options, const fq_option_table *table,
                                 void *settings);

/* Once configured. */
fdnnuq_status fq_study_open(fq_study *self, const fdnnuq_problem *problem, const char *stage);

double fq_study_x(const fq_study *self, size_t i, double u);
double fq_study_u(const fq_study *self, size_t i, double x);
void fq_study_to_x(const fq_study *self, const double *u, double *x);
void fq_study_to_u(const fq_study *self, const double *x, double *u);

/* Fails, naming the parameter, unless x is finite and within its bounds. */
fdnnuq_status fq_study_check(const fq_study *self, size_t i, double x);

/* The length in u_i against which a difference's step is measured. */
double fq_study_size(const fq_study *self, size_t i, double u);

/* The longest move in u_i that a difference may make. */
double fq_study_reach(const fq_study *self, size_t i, double u);

/* The values at up to n_in points u, which are +inf where there is none. x and y are the last's. */
fdnnuq_status fq_study_values(fq_study *self, size_t count, const double *u, double *values);

/* The negative log likelihood, from a value of the problem's own data. */
double fq_study_misfit(const fq_study *self, double value);

/* Solves at u + offsets[i] e_i for each of the model's inputs i whose offset is not 0, into row i
 * of `rows`, which gets NaN if that fails. */
fdnnuq_status fq_study_probe(fq_study *self, const double *u, const double *offsets, double *rows);

/* Fills `jacobian` with whitened one-sided differences at u, the latest point to be valued. Unless
 * NULL, `gradient` takes their product with `residual`, before they are whitened. */
fdnnuq_status fq_study_differentiate(fq_study *self, const double *u, double *gradient);

/* Descends from u, which with `best` and `kept_y` is kept up to date, also after a failure. */
fdnnuq_status fq_study_descend(fq_study *self, double *u, fq_bounded_end *end);

struct fdnnuq_calibration {
  fq_handle handle;
  fdnnuq_problem *problem;
  double *x, *y, *ends, *misfits;
  double value, misfit, chi_square;
  size_t starts, agreeing, solves, failed;
  const char *summary;
};

extern const fq_class fq_calibration_class;

/* Opens a study that goes on from a calibration. */
fdnnuq_status fq_study_resume(fq_study *self, const fdnnuq_calibration *calibration,
                              const char *stage);

#endif
