/* Gaussian random fields on the user's own points, as Karhunen-Loeve expansions. */
#ifndef FDNNUQ_FIELD_H
#define FDNNUQ_FIELD_H

#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The field is mean + sum c_k mode_k, with independent standard normal coefficients c. A field does
 * not change, so any thread may use it, also inside a solver's callback. */
typedef struct fdnnuq_field fdnnuq_field;

/* Finds the leading modes of a Matern or squared-exponential covariance on `count` points,
 * [count][dim]. `lengths` [dim] are the correlation lengths along the axes. `weights` [count] are
 * the volumes that the points stand for, in any unit, or NULL if they are equal. Nothing is kept.
 * Time and memory are linear in `count`. Fails if the options ask for more modes than there are
 * points, or for a share of the variance that takes too many. fdnnuq_set_interrupt can stop it. */
FDNNUQ_API fdnnuq_status fdnnuq_field_create(fdnnuq_field **out, size_t count, size_t dim,
                                             const double *points, const double *weights,
                                             const double *lengths, const char *options);

/* The numbers of points and of modes, and the share of the variance, averaged over the points by
 * weight, that the modes hold. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_field_sizes(const fdnnuq_field *field, size_t *n_points,
                                            size_t *n_modes, double *captured);

/* Lends the modes, [n_modes][n_points], and their variances [n_modes], which descend. Under weights
 * that sum to 1 the modes are orthogonal, and the variances are their squared norms. Either pointer
 * may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_field_modes(const fdnnuq_field *field, const double **modes,
                                            const double **variances);

/* Maps `count` sets of finite coefficients, [count][n_modes], to values [count][n_points]. */
FDNNUQ_API fdnnuq_status fdnnuq_field_map(const fdnnuq_field *field, size_t count,
                                          const double *coefficients, double *values);

/* The transpose of the map's linear part, for a solver's adjoint: turns `count` finite gradients in
 * the values, [count][n_points], into gradients in the coefficients, [count][n_modes]. */
FDNNUQ_API fdnnuq_status fdnnuq_field_transpose(const fdnnuq_field *field, size_t count,
                                                const double *in_values, double *in_coefficients);

/* Appends the field's coefficients to a prior as a vector. Fails as fdnnuq_prior_add does. */
FDNNUQ_API fdnnuq_status fdnnuq_prior_add_field(fdnnuq_prior *prior, const char *name,
                                                const fdnnuq_field *field);

#ifdef __cplusplus
}
#endif
#endif
