/* The model of an ordinary system. */
#ifndef FQ_MODEL_ODE_ODE_H
#define FQ_MODEL_ODE_ODE_H

#include "model/ode/stepper.h"

typedef struct fq_ode {
  fq_timeline line;
  fq_ode_settings settings;
} fq_ode;

/* Every step of a solve, for the adjoint. */
typedef struct fq_tape {
  size_t count, room;
  fq_piece *pieces;
  double *coefficients;
} fq_tape;

typedef struct fq_ode_work {
  const fq_ode *ode;
  fq_arena *arena;
  fq_stepper forward;
  double *parameters;
  fq_tape tape;
  struct fq_reverse *reverse; /* made by the first adjoint */
} fq_ode_work;

/* Writes the outputs or, if y is NULL, the tape. */
fdnnuq_status fq_ode_solve(fq_ode_work *work, const double *x, double *y);

fdnnuq_status fq_ode_adjoint(fdnnuq_model *model, void *work, const double *x, const double *v,
                             double *jt_v);
void fq_reverse_destroy(struct fq_reverse *reverse);

#endif
