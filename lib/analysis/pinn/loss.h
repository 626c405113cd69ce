/* The residuals of one member, and their exact Jacobian in its weights.
 *
 * The blocks of rows are: each equation on the grid; each series of data; and for each parameter
 * its raw slope and its raw distance from where it began, on the grid. The groups of unknowns are
 * the curves: the states, and then the parameters. */
#ifndef FQ_ANALYSIS_PINN_LOSS_H
#define FQ_ANALYSIS_PINN_LOSS_H

#include "analysis/pinn/curve.h"
#include "analysis/pinn/memory.h"
#include "analysis/pinn/rates.h"
#include "analysis/pinn/squares.h"

typedef struct fq_loss {
  const fdnnuq_pinn *pinn;
  fq_curve *curves;
  size_t n_curves, points;
  fq_squares squares;
  fq_rates rates; /* its times are the grid */
  fq_memory memory;
  fq_trace *traces;    /* [1 + n_delays][n_curves] */
  fq_trace measured;   /* of any state, at a series' times */
  double *targets;     /* the data, series after series */
  double *levels;      /* [n_parameters]: where the raw parameters began */
  double *derivatives; /* [n_states][points]: the equations' left sides */
  double *slopes;      /* [n_delays][n_curves][points]: of the delayed values */
  double *scales, *shares, *by_delay, *by_order, *recalled, *past;
} fq_loss;

static inline size_t fq_loss_data_block(const fq_loss *loss) {
  return loss->pinn->n_states;
}

static inline size_t fq_loss_prior_block(const fq_loss *loss) {
  return loss->pinn->n_states + loss->pinn->n_series;
}

/* The weights of the rows start at zero, and the unknowns are the curves' outer weights. */
fdnnuq_status fq_loss_create(fq_loss *loss, const fdnnuq_pinn *pinn, fq_curve *curves,
                             size_t points, int rule, fq_arena *arena);

/* Makes the unknowns all the weights, or only the outer ones, and returns their number. */
size_t fq_loss_choose(const fq_loss *loss, bool all);

void fq_loss_get(const fq_loss *loss, double *unknowns);
void fq_loss_set(const fq_loss *loss, const double *unknowns);

/* Fills the residuals and the sum of their squares, and with `jacobian` the parts too. Otherwise
 * those stay as they were. FDNNUQ_NO_SOLUTION means that the rate is undefined here. */
fdnnuq_status fq_loss_evaluate(fq_loss *loss, bool jacobian, double *value);

#endif
