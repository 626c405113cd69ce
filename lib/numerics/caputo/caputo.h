/* The L1 rule for a Caputo derivative of order gamma in (0, 1], on a grid of equal steps h:
 *   D u(t_n) = sum_{m=0}^{n-1} a_m (u_{n-m} - u_{n-m-1}) / (h^gamma Gamma(2 - gamma)). */
#ifndef FQ_NUMERICS_CAPUTO_CAPUTO_H
#define FQ_NUMERICS_CAPUTO_CAPUTO_H

#include <stddef.h>

/* a_m = (m + 1)^(1 - gamma) - m^(1 - gamma) for m below `count`, with a_0 = 1 at every order.
 * Unless NULL, `by_order` takes their derivatives with respect to gamma. */
void fq_caputo_weights(double gamma, size_t count, double *weights, double *by_order);

/* h^gamma Gamma(2 - gamma) */
double fq_caputo_scale(double gamma, double step);

#endif
