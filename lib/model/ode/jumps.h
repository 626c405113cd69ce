/* Jumps in the rate that no parameter's stages declare. */
#ifndef FQ_MODEL_ODE_JUMPS_H
#define FQ_MODEL_ODE_JUMPS_H

#include "model/ode/stepper.h"

/* For a method that finds no step short enough. Where a jump in the rate meets a state near zero,
 * the last digit of t can move that state by more than its floor. This raises such floors, and
 * says whether it did. It does not at a singularity. */
fdnnuq_status fq_jump_make_room(fq_stepper *stepper, bool *made);

/* Sets *found if the rate jumps within the latest step, which must have left its coefficients. */
fdnnuq_status fq_jump_find(fq_stepper *stepper, bool *found);

#endif
