/* The absolute tolerance, or floor, of each state. A state that starts from zero needs one, but a
 * fixed floor would swamp whatever decays beneath it. So the floors follow the observed states
 * down, as far as rounding in the rate allows. */
#ifndef FQ_MODEL_ODE_FLOORS_H
#define FQ_MODEL_ODE_FLOORS_H

#include "model/ode/stepper.h"

/* What the floors know of one state. */
typedef struct fq_course {
  bool observed, gain_observed;
  bool followed;    /* it is observed, or has grown back from beneath its floor */
  size_t sunk;      /* the looks in a row at which it has been beneath */
  double growth;    /* its rate over its value, at the last check while it was */
  double peak_rate; /* if its gains are observed */
} fq_course;

typedef struct fq_floors {
  fq_stepper *stepper;
  bool fixed;           /* the user chose them */
  fq_course *courses;   /* [n] */
  double *noise;        /* [n]: the rounding in each rate */
  double first_size;    /* the smallest entry of the first state that is not zero, or 0 */
  double size;          /* of the smallest state that matters */
  double resized;       /* that, over what the first pass took it to be */
  double longest;       /* step so far */
  double span, checked; /* of the solve, and the time of the last check on sunken states */
  double depth;         /* the least share of its size that a followed state has */
  size_t wait, looks;   /* the steps until the next look, and the looks at depth so far */
  size_t passes;
  bool revived; /* the present pass is spoilt, and must begin again */
} fq_floors;

fdnnuq_status fq_floors_create(fq_arena *arena, const fq_timeline *line, fq_stepper *stepper,
                               fq_floors *self);

/* Starts a pass, after fq_stepper_begin. Set `passes` to 0 before a solve's first. */
fdnnuq_status fq_floors_begin(fq_floors *self, double span);

fdnnuq_status fq_floors_look(fq_floors *self);

/* Call after each step. */
static inline fdnnuq_status fq_floors_follow(fq_floors *self) {
  return --self->wait ? FDNNUQ_OK : fq_floors_look(self);
}

/* After a pass: whether its floors proved too high, so that it must be made again. */
bool fq_floors_revise(fq_floors *self);

#endif
