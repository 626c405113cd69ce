/* Adaptive steps through u' = f(t, u). Whatever the method, each step leaves a polynomial. */
#ifndef FQ_MODEL_ODE_STEPPER_H
#define FQ_MODEL_ODE_STEPPER_H

#include "model/ode/spacing.h"
#include <float.h>
#include <math.h>

enum { FQ_ODE_AUTO, FQ_ODE_EXPLICIT, FQ_ODE_BDF, FQ_ODE_ADAMS };

typedef struct fq_ode_settings {
  int method;
  double tolerance, absolute_tolerance, max_step, resolution;
  size_t max_steps, bandwidth;
  bool adjoint;
} fq_ode_settings;

/* u(from + s (to - from)) = sum_k coefficients[k][i] s^k, for k below `terms`. */
typedef struct fq_piece {
  double from, to;
  size_t terms;
  double *coefficients;
} fq_piece;

static inline double fq_piece_at(const fq_piece *piece, size_t n, size_t i, double s) {
  double sum = piece->coefficients[(piece->terms - 1) * n + i];
  for (size_t k = piece->terms - 1; k-- > 0;)
    sum = sum * s + piece->coefficients[k * n + i];
  return sum;
}

/* The rise from the piece's start to s, which keeps its digits however large the state is. */
static inline double fq_piece_gain(const fq_piece *piece, size_t n, size_t i, double s) {
  double sum = 0;
  for (size_t k = piece->terms; k-- > 1;)
    sum = (sum + piece->coefficients[k * n + i]) * s;
  return sum;
}

/* Unlike fmax and fmin, these are single instructions. */
static inline double fq_larger(double a, double b) {
  return a > b ? a : b;
}

static inline double fq_smaller(double a, double b) {
  return a < b ? a : b;
}

/* How large a state has been. */
typedef struct fq_scale_of_state {
  double floor;       /* its absolute tolerance, unless it has declined */
  double peak, crest; /* its largest size in the solve, and since a jump last flooded it */
  bool declined;      /* it has been under half of its crest */
} fq_scale_of_state;

static inline void fq_scale_note(fq_scale_of_state *scale, double value) {
  scale->peak = fq_larger(fabs(value), scale->peak);
  scale->crest = fq_larger(fabs(value), scale->crest);
  scale->declined |= 2 * fabs(value) < scale->crest;
}

typedef struct fq_stepper {
  /* Set before fq_stepper_create. */
  const fq_ode_settings *settings;
  size_t n, n_coupled; /* the states from n_coupled on do not enter the rate */
  fdnnuq_rate_fn rate;
  void *user;
  const double *parameters;
  double tolerance;
  bool backward; /* t is minus the time that messages name */

  const fq_spacing *spacing;

  double *state; /* [n]: set before fq_stepper_begin, or changed before fq_stepper_restart */
  double *floor; /* [n]: the absolute tolerance, set before fq_stepper_hold_floors */
  fq_scale_of_state *scales; /* [n] */

  bool for_gains; /* each piece's rise must be right beside itself, and not only beside the state */
  double read_from; /* a step that ends before this need not leave coefficients */

  double t, step;
  fq_piece piece;       /* the latest step */
  size_t steps, passed; /* the latter counts the spacing's times */
  double first_size;
  fdnnuq_status (*method)(struct fq_stepper *self, double stop);
  bool restarted;
  int32_t code; /* the rate's latest refusal */

  double *stages[7], *trial, *probe; /* between steps, only stages[0] holds anything */
  double log_error;
  size_t stiff_steps, calm_steps;
  struct fq_gear *gear;     /* NULL for a large system */
  struct fq_cvodes *cvodes; /* made when first needed */
} fq_stepper;

fdnnuq_status fq_stepper_create(fq_arena *arena, fq_stepper *self);
void fq_stepper_destroy(fq_stepper *self);

/* The most terms that a piece has. */
size_t fq_stepper_terms(const fq_ode_settings *settings);

/* Starts a solve, and forgets the one before. */
void fq_stepper_begin(fq_stepper *self, double t);

/* Takes the present floors and state as the start of the scales. */
void fq_stepper_hold_floors(fq_stepper *self);

/* Call after a jump in the state or in the parameters. */
static inline void fq_stepper_restart(fq_stepper *self) {
  self->restarted = true;
}

/* Takes one step, which ends at `stop` or before. */
fdnnuq_status fq_stepper_step(fq_stepper *self, double stop);

/* For the methods. */
fdnnuq_status fq_explicit_step(fq_stepper *self, double stop);
fdnnuq_status fq_gear_step(fq_stepper *stepper, double stop);
struct fq_gear *fq_gear_create(fq_arena *arena, size_t n);
fdnnuq_status fq_cvodes_step(fq_stepper *self, double stop);
void fq_cvodes_destroy(struct fq_cvodes *cvodes);

/* Fails, saying what to install, in a build without SUNDIALS. */
fdnnuq_status fq_cvodes_required(void);

/* Evaluates the rate at the present state into stages[0], and fails unless it is finite. */
fdnnuq_status fq_stepper_first_rate(fq_stepper *self);

/* Evaluates the rate aside from any step. Where it is undefined it is NaN, and no failure. */
fdnnuq_status fq_stepper_try_rate(const fq_stepper *self, double t, const double *state,
                                  double *rate);

/* The same at the present state, with each entry moved by up to `share` of its entry in `sizes`. */
fdnnuq_status fq_stepper_disturb(fq_stepper *self, double share, const double *sizes, double *rate);

/* A share that changes the last digits of any state. */
#define FQ_LAST_DIGITS (64 * DBL_EPSILON)

/* Explains why no step is short enough. */
fdnnuq_status fq_stepper_stuck(const fq_stepper *self);

/* The same, unless a jump in the rate is the cause, or CVODES may yet succeed: it can take steps
 * too short to change t. */
fdnnuq_status fq_stepper_give_up(fq_stepper *self, double stop);

static inline double fq_stepper_allowed(const fq_stepper *self, size_t i, double value) {
  return self->floor[i] + self->tolerance * fabs(value);
}

/* The shortest step with which a method starts, which t can still resolve after it is cut. */
static inline double fq_stepper_least_start(const fq_stepper *self) {
  return 1e3 * DBL_EPSILON * fabs(self->t);
}

/* A Jacobian taken across a jump in the rate is huge, and Newton's method then corrects nothing.
 * The steps that pass a jump are tiny, so a Jacobian is renewed once they have grown this much. */
#define FQ_OUTGROWN 1e3

/* One over the local error allowed in state i. A multistep method's global error is larger for the
 * same local one, hence the tenth. */
static inline double fq_multistep_weight(const fq_stepper *self, size_t i, double value) {
  return 1 / (0.1 * self->floor[i] + (0.1 * self->tolerance + 1e-15) * fabs(value));
}

#endif
