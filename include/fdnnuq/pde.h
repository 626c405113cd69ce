/* Models that solve partial differential equations, and a check of any model's adjoint. */
#ifndef FDNNUQ_PDE_H
#define FDNNUQ_PDE_H

#include <fdnnuq/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Loads and starts PETSc, and MPI under it, unless they run already. Making a model that needs
 * PETSc does the same. Starting briefly changes the environment and the signal handlers, so a host
 * with threads calls this before it starts them. A host that uses MPI or PETSc itself starts those
 * first. Not collective. Returns FDNNUQ_ERROR_UNAVAILABLE, and says what to install, if the
 * library was built without PETSc. */
FDNNUQ_API fdnnuq_status fdnnuq_petsc_start(void);

/* -Laplace(u) + (xi2 / xi1) (exp(xi1 u) - 1) = 100 sin(2 pi x1) sin(2 pi x2) on the unit square,
 * with u = 0 on its boundary. The inputs are xi1 and xi2; output i + n j is u at interior node
 * (i, j) of an n x n grid. Thread-safe, with an adjoint. Fails as fdnnuq_petsc_start does. */
FDNNUQ_API fdnnuq_status fdnnuq_diffusion_reaction_create(fdnnuq_model **out, const char *options);

/* Steady heat conduction in a post with four pairs of fins, by bilinear finite elements. The inputs
 * are the coefficients of the log-conductivity's cosine series, and the outputs are temperatures at
 * 262 points of the boundary. Thread-safe, with an adjoint. It does not need PETSc. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_create(fdnnuq_model **out, const char *options);

/* The five calls below fail on any other kind of model. Any thread. */

/* Lends the mesh: `points` is [nodes][2], and `corners` is [cells][4] indices of nodes,
 * anticlockwise from the lower left. Any pointer but the model may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_mesh(const fdnnuq_model *model, size_t *nodes,
                                                 const double **points, size_t *cells,
                                                 const uint32_t **corners);

/* Lends the outputs' positions, as [n_out][2]. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_sensors(const fdnnuq_model *model,
                                                    const double **positions);

/* Lends, for each input, the sd of its normal prior, whose mean is 0, and its true value in the
 * published problem. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_coefficients(const fdnnuq_model *model,
                                                         const double **prior_sd,
                                                         const double **truth);

/* Writes the conductivity in each cell at x. This needs no solve. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_conductivity(const fdnnuq_model *model, const double *x,
                                                         double *conductivity);

/* Solves at x and writes the temperature at each node, or returns FDNNUQ_NO_SOLUTION. */
FDNNUQ_API fdnnuq_status fdnnuq_thermal_fin_temperature(const fdnnuq_model *model, const double *x,
                                                        double *temperature);

/* The callbacks of a residual model, whose state u solves F(x, u) = 0 and whose outputs are
 * G(x, u). They return what a forward callback does, and write the whole of each result. */
typedef int32_t (*fdnnuq_state_fn)(void *user, const double *x, const double *u, double *result);

/* Applies to v a linear map that is taken at (x, u). */
typedef int32_t (*fdnnuq_action_fn)(void *user, const double *x, const double *u, const double *v,
                                    double *result);

/* Announces the (x, u) at which the actions that follow are taken. */
typedef int32_t (*fdnnuq_linearise_fn)(void *user, const double *x, const double *u);

/* Writes (dG/du)'v, of n_state values, and (dG/dx)'v, of n_in. Both arrive zeroed. */
typedef int32_t (*fdnnuq_observe_adjoint_fn)(void *user, const double *x, const double *u,
                                             const double *v, double *by_state, double *by_input);

/* A model that solves n_state equations by Newton-GMRES. `residual` writes F, `jacobian` applies
 * dF/du, and `observe` writes G; if that is NULL the outputs are u, and n_out must be n_state.
 * A residual that has no value at a trial state makes the step shorter. `user` and threads are as
 * for fdnnuq_model_create. Fails as fdnnuq_petsc_start does. */
FDNNUQ_API fdnnuq_status fdnnuq_residual_model_create(
    fdnnuq_model **out, size_t n_in, size_t n_state, size_t n_out, fdnnuq_state_fn residual,
    fdnnuq_action_fn jacobian, fdnnuq_state_fn observe, void *user, const char *options);

/* The three setters below fail on any other kind of model. Not while the model is in use. */

/* `guess` writes the state from which Newton's method starts at x. With NULL that is zero. */
FDNNUQ_API fdnnuq_status fdnnuq_residual_model_set_guess(fdnnuq_model *model,
                                                         fdnnuq_forward_fn guess);

/* `linearise` runs once for each Jacobian, to assemble or factorise. `apply` approximates the
 * inverse of dF/du, and `apply_transposed` its transpose, for the adjoint. Any may be NULL. */
FDNNUQ_API fdnnuq_status
fdnnuq_residual_model_set_preconditioner(fdnnuq_model *model, fdnnuq_linearise_fn linearise,
                                         fdnnuq_action_fn apply, fdnnuq_action_fn apply_transposed);

/* Gives the model an adjoint. `state_transposed` applies (dF/du)', and `input_transposed` applies
 * (dF/dx)', giving n_in values. `observe_adjoint` is NULL exactly if `observe` was. */
FDNNUQ_API fdnnuq_status fdnnuq_residual_model_set_adjoint(
    fdnnuq_model *model, fdnnuq_action_fn state_transposed, fdnnuq_action_fn input_transposed,
    fdnnuq_observe_adjoint_fn observe_adjoint);

/* Compares any model's adjoint at x with finite differences, input by input. A right adjoint of a
 * precise solver takes about 4 n_in solves, and a doubtful input takes up to 80. `scale` gives a
 * typical change of each input; if it is NULL, the check starts from |x| and searches. `errors`,
 * unless NULL, receives each input's relative discrepancy, or NaN where differences cannot tell.
 * Returns FDNNUQ_UNRELIABLE, naming the inputs, if any is wrong or cannot be checked, and otherwise
 * fails as fdnnuq_model_adjoint does. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_model_check_adjoint(fdnnuq_model *model, const double *x,
                                                    const double *scale, double *errors,
                                                    const char *options);

#ifdef __cplusplus
}
#endif
#endif
