/* Models from systems whose derivatives are of Caputo's fractional kind. */
#ifndef FDNNUQ_FRACTIONAL_H
#define FDNNUQ_FRACTIONAL_H

#include <fdnnuq/ode.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes the orders [n_states] at time t, which arrive as fdnnuq_system_set_orders gave them. An
 * order outside (0, 1] means that there is no solution. Returns as fdnnuq_forward_fn does. */
typedef int32_t (*fdnnuq_order_fn)(void *user, double t, const double *parameters, double *orders);

/* Gives each equation an order in (0, 1]; NULL means ones. `adjust`, unless NULL, makes the orders
 * depend on time or on parameters, which lets them be inferred. */
FDNNUQ_API fdnnuq_status fdnnuq_system_set_orders(fdnnuq_system *system, const double *orders,
                                                  fdnnuq_order_fn adjust);

/* The model of D^order state = f, by the implicit L1 rule on equal steps. n steps take
 * O(n log n) time and O(log n) memory, whether the orders vary or not. It has no adjoint. Failures
 * and threads are as for fdnnuq_ode_model_create. */
FDNNUQ_API fdnnuq_status fdnnuq_fractional_model_create(fdnnuq_model **out, fdnnuq_system *system,
                                                        const char *options);

#ifdef __cplusplus
}
#endif
#endif
