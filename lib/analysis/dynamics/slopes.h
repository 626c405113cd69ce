/* A Jacobian with an estimate of its own error, at the steps that make that error least. */
#ifndef FQ_ANALYSIS_DYNAMICS_SLOPES_H
#define FQ_ANALYSIS_DYNAMICS_SLOPES_H

#include "analysis/dynamics/study.h"

/* Writes the whitened columns and their likely errors, [dim][n_out], which arrive zeroed. `grains`
 * [dim] takes the length of any further error that shorter steps showed rounding to cause. `step`
 * is the shortest relative step, and u moves in from the bounds far enough to take it on both
 * sides. */
fdnnuq_status fq_study_slopes(fq_study *study, double step, double *u, double *slopes,
                              double *doubts, double *grains);

#endif
