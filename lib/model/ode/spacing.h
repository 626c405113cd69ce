/* How often a solver must look at the rate. Where the rate is calm, error control alone lets steps
 * grow without limit, and one of them may pass over a pulse that the observations would show. */
#ifndef FQ_MODEL_ODE_SPACING_H
#define FQ_MODEL_ODE_SPACING_H

#include "model/ode/system.h"

typedef struct fq_spacing {
  size_t count;
  double *times;      /* of the observations, ascending and distinct */
  double least, most; /* bounds on any gap */
} fq_spacing;

/* Unless `resolution` is NaN it is the gap everywhere. With `backward`, times are negated. */
fdnnuq_status fq_spacing_create(fq_arena *arena, const fq_timeline *line, double resolution,
                                bool backward, fq_spacing *self);

/* How long after t the next look is due. `passed` counts the times up to t: it starts at 0, and t
 * must not fall from one call to the next. */
double fq_spacing_gap(const fq_spacing *self, double t, size_t *passed);

/* The median time between observations, which is infinite if there is only one. */
fdnnuq_status fq_spacing_usual(const fq_timeline *line, double *gap);

#endif
