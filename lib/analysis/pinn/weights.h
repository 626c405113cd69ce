/* The weights of a loss's rows, which make it independent of the user's units. */
#ifndef FQ_ANALYSIS_PINN_WEIGHTS_H
#define FQ_ANALYSIS_PINN_WEIGHTS_H

#include "analysis/pinn/loss.h"

/* The prior's standard deviation for a raw parameter. */
#define FQ_RAW_SPREAD 3

/* A first guess at how far each state moves, [n_states]. */
void fq_guess_scales(const fdnnuq_pinn *pinn, double *scales);

/* The data's sum becomes a relative squared error. Returns the sum that errors of one standard
 * deviation would give, or 0 if the noise is not known. */
double fq_weigh_data(const fq_loss *loss);

/* Each equation's sum becomes `weight` / n_states times a mean squared imbalance. With `by_terms`
 * that is relative to the size of the equation's terms at each time, which takes an evaluation with
 * the Jacobian. Otherwise it is relative to the state's scale. */
void fq_weigh_equations(const fq_loss *loss, double weight, bool by_terms);

/* Of each residual with the next, kept from 0 to 0.9. */
double fq_neighbour_correlation(size_t count, const double *residuals);

/* After an evaluation, the variance of independent errors that would mislead as much as the
 * residuals do. */
double fq_error_variance(const fq_loss *loss);

/* The parameters' sums become those of a Gaussian prior, beside errors of this variance. */
void fq_weigh_priors(const fq_loss *loss, double variance, double roughness);

/* After an evaluation, sets the states' scales to how far they move. */
void fq_update_scales(const fq_loss *loss);

#endif
