/* The model of an ordinary system. */
#ifndef FQ_MODEL_ODE_ODE_H
#define FQ_MODEL_ODE_ODE_H

#include "model/ode/floors.h"
#include "model/ode/reader.h"

typedef struct fq_ode {
  fq_timeline line;
  fq_ode_settings settings;
  fq_spacing spacing;
} fq_ode;

/* Every step of a solve, for the adjoint. */
typedef struct fq_tape {
  size_t count, room;
  fq_piece *pieces;
  double *coefficients;
  bool jumps;     /* the rate does, within one of the pieces */
  double *floors; /* [n_out]: the floor of each output's state, when it was read */
} fq_tape;

typedef struct fq_ode_work {
  const fq_ode *ode;
  fq_arena *arena;
  fq_stepper forward;
  fq_floors floors;
  fq_reader reader;
  double *parameters;
  fq_tape tape;
  struct fq_reverse *reverse; /* made by the first adjoint */
} fq_ode_work;

/* Writes the outputs and, if `taped`, the tape, whose `floors` must then have room. */
fdnnuq_status fq_ode_solve(fq_ode_work *work, const double *x, double *y, bool taped);

fdnnuq_status fq_ode_differences(fq_ode_work *work, const double *x, const double *v, double *jt_v);
fdnnuq_status fq_ode_adjoint(fdnnuq_model *model, void *work, const double *x, const double *v,
                             double *jt_v);
void fq_reverse_destroy(struct fq_reverse *reverse);

#endif
