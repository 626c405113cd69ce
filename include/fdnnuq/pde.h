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

#ifdef __cplusplus
}
#endif
#endif
