/* Steps by CVODES: BDF with Newton's method, or Adams with fixed-point iteration. */
#include "model/ode/stepper.h"

#include "numerics/linalg.h"
#include <cvodes/cvodes.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_band.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

enum { MOST_DENSE_STATES = 10000, MOST_IDLE_STEPS = 200 };

typedef struct fq_cvodes {
  SUNContext context;
  void *memory;
  N_Vector vector;
  SUNMatrix matrix;
  SUNLinearSolver linear;
  SUNNonlinearSolver iteration;
  long jacobians;
  double jacobian_step; /* the shortest since the last of those was made */
} fq_cvodes;

fdnnuq_status fq_cvodes_required(void) {
  return FDNNUQ_OK;
}

void fq_cvodes_destroy(fq_cvodes *cvodes) {
  if (!cvodes)
    return;
  CVodeFree(&cvodes->memory);
  SUNNonlinSolFree(cvodes->iteration);
  SUNLinSolFree(cvodes->linear);
  SUNMatDestroy(cvodes->matrix);
  N_VDestroy(cvodes->vector);
  if (cvodes->context)
    SUNContext_Free(&cvodes->context);
  free(cvodes);
}

static int call_rate(double t, N_Vector state, N_Vector rate, void *stepper) {
  fq_stepper *self = stepper;
  int32_t code = self->rate(self->user, t, NV_DATA_S(state), self->parameters, NV_DATA_S(rate));
  if (code)
    return self->code = code;
  return !fq_all_finite(self->n, NV_DATA_S(rate));
}

static int weigh_errors(N_Vector state, N_Vector weights, void *stepper) {
  const fq_stepper *self = stepper;
  for (size_t i = 0; i < self->n; i++)
    NV_Ith_S(weights, i) = fq_multistep_weight(self, i, NV_Ith_S(state, i));
  return 0;
}

/* Differences in groups of columns that share no row. CVODES's own would let the states that are
 * not coupled, whose rows are full, spoil the band. */
static int band_jacobian(double t, N_Vector state, N_Vector rate, SUNMatrix jacobian, void *stepper,
                         N_Vector moved, N_Vector changed, N_Vector unused) {
  const fq_stepper *self = stepper;
  size_t n = self->n_coupled;
  size_t half = fq_min(self->settings->bandwidth, n - 1);
  const double *u = NV_DATA_S(state);
  double size = 0;
  for (size_t j = 0; j < n; j++)
    size += fabs(u[j]) / n;
  for (size_t group = 0; group <= 2 * half && group < n; group++) {
    fq_copy(self->n, u, NV_DATA_S(moved));
    for (size_t j = group; j < n; j += 2 * half + 1)
      NV_Ith_S(moved, j) += 1e-8 * (fabs(u[j]) + 1e-3 * size) + self->floor[j];
    int code = call_rate(t, moved, changed, stepper);
    if (code)
      return code;
    for (size_t j = group; j < n; j += 2 * half + 1)
      for (size_t i = j - fq_min(j, half); i <= j + half && i < n; i++)
        SM_ELEMENT_B(jacobian, (sunindextype)i, (sunindextype)j) =
            (NV_Ith_S(changed, i) - NV_Ith_S(rate, i)) / (NV_Ith_S(moved, j) - u[j]);
  }
  return 0;
}

/* SUNDIALS prints its errors: from version 7 through the context, and before through a handler. */
#if SUNDIALS_VERSION_MAJOR >= 7
static bool silence_warnings(SUNContext context) {
  SUNLogger logger;
  return !SUNContext_GetLogger(context, &logger) &&
         !SUNLogger_SetWarningFilename(logger, "/dev/null");
}

static bool create_quietly(fq_cvodes *c, int method) {
  return !SUNContext_Create(SUN_COMM_NULL, &c->context) &&
         !SUNContext_ClearErrHandlers(c->context) && silence_warnings(c->context) &&
         (c->memory = CVodeCreate(method, c->context));
}
#else
static void stay_silent(int code, const char *module, const char *function, char *text,
                        void *user) {}

static bool create_quietly(fq_cvodes *c, int method) {
  return !SUNContext_Create(NULL, &c->context) && (c->memory = CVodeCreate(method, c->context)) &&
         !CVodeSetErrHandlerFn(c->memory, stay_silent, NULL);
}
#endif

static bool attach_solver(const fq_stepper *self, fq_cvodes *c) {
  if (self->settings->method == FQ_ODE_ADAMS)
    return (c->iteration = SUNNonlinSol_FixedPoint(c->vector, 0, c->context)) &&
           !CVodeSetNonlinearSolver(c->memory, c->iteration);
  sunindextype n = self->n;
  if (self->settings->bandwidth == FQ_AUTO)
    return (c->matrix = SUNDenseMatrix(n, n, c->context)) &&
           (c->linear = SUNLinSol_Dense(c->vector, c->matrix, c->context)) &&
           !CVodeSetLinearSolver(c->memory, c->linear, c->matrix);
  sunindextype half = fq_min(self->settings->bandwidth, self->n_coupled - 1);
  return (c->matrix = SUNBandMatrix(n, half, half, c->context)) &&
         (c->linear = SUNLinSol_Band(c->vector, c->matrix, c->context)) &&
         !CVodeSetLinearSolver(c->memory, c->linear, c->matrix) &&
         !CVodeSetJacFn(c->memory, band_jacobian);
}

static fdnnuq_status create(fq_stepper *self) {
  bool adams = self->settings->method == FQ_ODE_ADAMS;
  if (!adams && self->settings->bandwidth == FQ_AUTO && self->n > MOST_DENSE_STATES)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "a stiff system of over %d states needs bandwidth=", MOST_DENSE_STATES);
  fq_cvodes *c = calloc(1, sizeof *c);
  if (c && create_quietly(c, adams ? CV_ADAMS : CV_BDF) &&
      (c->vector = N_VNew_Serial(self->n, c->context)) &&
      !CVodeInit(c->memory, call_rate, 0, c->vector) && !CVodeSetUserData(c->memory, self) &&
      !CVodeWFtolerances(c->memory, weigh_errors) && !CVodeSetMaxErrTestFails(c->memory, 30) &&
      !CVodeSetMaxConvFails(c->memory, 30) &&
      !CVodeSetMaxStep(c->memory, self->settings->max_step) && attach_solver(self, c)) {
    self->cvodes = c;
    return FDNNUQ_OK;
  }
  fq_cvodes_destroy(c);
  return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "there is no memory for CVODES with %zu states", self->n);
}

static fdnnuq_status restart(fq_stepper *self) {
  FQ_TRY(fq_stepper_first_rate(self));
  if (!self->cvodes)
    FQ_TRY(create(self));
  fq_copy(self->n, self->state, NV_DATA_S(self->cvodes->vector));
  if (CVodeReInit(self->cvodes->memory, self->t, self->cvodes->vector))
    return fq_stepper_stuck(self);
  self->cvodes->jacobians = 0;
  if (self->cvodes->linear)
    CVodeSetJacEvalFrequency(self->cvodes->memory, 0);
  self->restarted = false;
  return FDNNUQ_OK;
}

/* The method's polynomial, from its derivatives at the step's start. */
static void keep_piece(fq_stepper *self, double end) {
  const fq_cvodes *c = self->cvodes;
  int order = 0;
  CVodeGetCurrentOrder(c->memory, &order);
  fq_piece *piece = &self->piece;
  *piece = (fq_piece){self->t, end, order + 1, piece->coefficients};
  double factor = 1;
  for (int k = 0; k <= order && end >= self->read_from; k++) {
    CVodeGetDky(c->memory, self->t, k, c->vector);
    for (size_t i = 0; i < self->n; i++)
      piece->coefficients[k * self->n + i] = factor * NV_Ith_S(c->vector, i);
    factor *= (end - self->t) / (k + 1);
  }
}

/* A frequency of 0 is CVODES's default. */
static void renew_outgrown_jacobian(fq_cvodes *c, double step) {
  long before = c->jacobians;
  CVodeGetNumJacEvals(c->memory, &c->jacobians);
  c->jacobian_step = c->jacobians != before ? step : fmin(step, c->jacobian_step);
  CVodeSetJacEvalFrequency(c->memory, step > FQ_OUTGROWN * c->jacobian_step);
}

fdnnuq_status fq_cvodes_step(fq_stepper *self, double stop) {
  if (self->restarted)
    FQ_TRY(restart(self));
  const fq_cvodes *c = self->cvodes;
  CVodeSetStopTime(c->memory, stop);
  double end = self->t;
  for (int idle = 0; end <= self->t; idle++) {
    if (idle == MOST_IDLE_STEPS || CVode(c->memory, stop, c->vector, &end, CV_ONE_STEP) < 0)
      return fq_stepper_give_up(self, stop);
    fq_copy(self->n, NV_DATA_S(c->vector), self->state);
  }
  if (c->linear)
    renew_outgrown_jacobian(self->cvodes, end - self->t);
  keep_piece(self, end);
  self->t = end;
  return FDNNUQ_OK;
}
