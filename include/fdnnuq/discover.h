/* Equation discovery: the few terms of a library that explain data, with error bars. */
#ifndef FDNNUQ_DISCOVER_H
#define FDNNUQ_DISCOVER_H

#include <fdnnuq/ode.h>
#include <fdnnuq/prior.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Candidate terms, which are functions of named variables. Any thread may read a library, but not
 * while another adds to it. An addition does not reach what was made from the library before. */
typedef struct fdnnuq_terms fdnnuq_terms;

/* Fitted equations. They never change, so any threads may use them at once. */
typedef struct fdnnuq_equations fdnnuq_equations;

/* Chooses where to measure next. One thread at a time. */
typedef struct fdnnuq_planner fdnnuq_planner;

/* Writes a term's values [count] at variables [count][n_variables]. Returns as fdnnuq_rate_fn
 * does, but during a fit any code other than 0 is an error. */
typedef int32_t (*fdnnuq_term_fn)(void *user, size_t count, const double *variables,
                                  double *values);

/* Writes the values at time t of the variables that follow the states. Returns as fdnnuq_rate_fn
 * does. */
typedef int32_t (*fdnnuq_forcing_fn)(void *user, double t, double *values);

/* Sparse Bayesian regression of y [rows] on design [rows][terms]. Writes weight [terms] and, unless
 * it is NULL, sd [terms]; both are 0 for a term that is left out. Options: threshold (the least
 * size of a weight), and against outliers subsets, subset_size and seed. Fails on a value that is
 * not finite, on under 3 rows or over 4096 terms, and then writes nothing. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_sparse_fit(size_t rows, size_t terms, const double *design,
                                           const double *y, double *weight, double *sd,
                                           const char *options);

/* The same for each column of y [rows][responses], with intervals, scores and the rows used.
 * `progress` may be NULL. This and the fdnnuq_discover calls give FDNNUQ_UNRELIABLE, along with the
 * equations, if another term would serve as well as a chosen one or too much is unexplained. */
FDNNUQ_API fdnnuq_status fdnnuq_sparse_regress(fdnnuq_equations **out, size_t rows, size_t terms,
                                               size_t responses, const double *design,
                                               const double *y, const char *options,
                                               fdnnuq_progress_fn progress, void *user);

/* All monomials of up to 256 variables, by rising degree: 1, x, y, x^2, x*y, y^2. The names, which
 * are copied, must differ; NULL gives x0, x1 and so on. Options: degree and constant. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_create(fdnnuq_terms **out, size_t n_variables,
                                             const char *const *names, const char *options);

/* Terms for a PDE on 1 to 3 axes, x, y and z: each monomial of the fields, alone and times each
 * spatial derivative of a field. The variables are the fields and then their derivatives, such as
 * u, u_x, u_xx. Options: degree, constant and order (of the highest derivative). */
FDNNUQ_API fdnnuq_status fdnnuq_terms_create_spatial(fdnnuq_terms **out, size_t n_fields,
                                                     const char *const *names, size_t n_axes,
                                                     const char *options);

/* Appends the product of the variables to these powers [n_variables], which must be new. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_add_monomial(fdnnuq_terms *terms, const size_t *powers);

/* Appends a function under a new name. `user` must outlive the library: see fdnnuq_on_release.
 * Equations and planners keep their library alive. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_add(fdnnuq_terms *terms, const char *name,
                                          fdnnuq_term_fn function, void *user);

/* Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_sizes(const fdnnuq_terms *terms, size_t *n_variables,
                                            size_t *n_terms);

/* Lends the names of the variables and of the terms, until the next addition. Either pointer may
 * be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_names(const fdnnuq_terms *terms,
                                            const char *const **variables,
                                            const char *const **names);

/* Writes design [count][n_terms] at variables [count][n_variables]. Fails, naming the term and the
 * row, on a value that is not finite. */
FDNNUQ_API fdnnuq_status fdnnuq_terms_eval(const fdnnuq_terms *terms, size_t count,
                                           const double *variables, double *design);

/* Writes the derivative [count][columns] of noisy series, values [count][columns], at increasing
 * times that need not be evenly spaced. Order 0 smooths, and the highest is 4. Each point gets a
 * local polynomial, over a window that cross-validation chooses for each column. Options: window,
 * degree and mend; "window=5 degree=4 mend=false" gives five-point differences. `derivative` may
 * be `values`. Any thread. */
FDNNUQ_API fdnnuq_status fdnnuq_derivative(size_t count, size_t columns, const double *times,
                                           const double *values, size_t order, double *derivative,
                                           const char *options);

/* Finds equations for the first n_states variables from their measured rates [rows][n_states] at
 * variables [rows][n_variables]. The options are fdnnuq_sparse_fit's. */
FDNNUQ_API fdnnuq_status fdnnuq_discover_rates(fdnnuq_equations **out, fdnnuq_terms *terms,
                                               size_t n_states, size_t rows,
                                               const double *variables, const double *rates,
                                               const char *options, fdnnuq_progress_fn progress,
                                               void *user);

/* Finds ODEs for the first n_states variables from noisy series, by fitting the equations' integral
 * form. The series, of lengths [n_series], stand one after another in times [rows] and variables
 * [rows][n_variables]. Each has at least 4 times, which increase but need not be evenly spaced.
 * Options: those of fdnnuq_sparse_fit, and memory and mend. */
FDNNUQ_API fdnnuq_status fdnnuq_discover_ode(fdnnuq_equations **out, fdnnuq_terms *terms,
                                             size_t n_states, size_t n_series,
                                             const size_t *lengths, const double *times,
                                             const double *variables, const char *options,
                                             fdnnuq_progress_fn progress, void *user);

/* Finds a PDE for each field of a spatial library, from fields [n_times][sizes[0]]...[n_fields] on
 * a grid with sizes [n_axes] and even spacings [n_axes]. No boundary condition is assumed. Options:
 * those of fdnnuq_discover_ode, and window. */
FDNNUQ_API fdnnuq_status fdnnuq_discover_pde(fdnnuq_equations **out, fdnnuq_terms *terms,
                                             size_t n_times, const double *times,
                                             const size_t *sizes, const double *spacings,
                                             const double *fields, const char *options,
                                             fdnnuq_progress_fn progress, void *user);

/* The numbers of equations, of candidate terms, of weights that are not 0, and of rows in the
 * regression. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_sizes(const fdnnuq_equations *equations,
                                                size_t *n_equations, size_t *n_terms,
                                                size_t *n_coefficients, size_t *rows);

/* Lends the weights and their sds, [n_equations][n_terms] each, and [n_equations][rows] flags that
 * are 1 for the rows that a fit used. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_weights(const fdnnuq_equations *equations,
                                                  const double **weights, const double **sds,
                                                  const uint8_t **used);

/* Writes central intervals of this probability, [n_equations][n_terms] each, from Student's t. They
 * take the chosen terms as given. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_intervals(const fdnnuq_equations *equations,
                                                    double probability, double *lower,
                                                    double *upper);

/* Lends the equations as text, one a line: x' = (0.5003 +- 0.0021) x - (1.499 +- 0.006) x*y. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_text(const fdnnuq_equations *equations,
                                               const char **text);

/* A figure of one equation: score (the sum of (sd / weight)^2), residual_sd, unexplained (the
 * residual's share of the response), margin (over the best exchange of one term, in twice the log
 * odds), terms, rows_used, and for series noise_sd, mended and memory. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_stat(const fdnnuq_equations *equations, size_t equation,
                                               const char *key, double *value);

/* Writes the right-hand sides [count][n_equations] at variables [count][n_variables]. Fails for
 * equations from fdnnuq_sparse_regress, which have no library; so do the next two calls. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_rates(const fdnnuq_equations *equations, size_t count,
                                                const double *variables, double *rates);

/* The ODEs as a system, whose parameters are the weights that are not 0, equation by equation, with
 * names such as "x': x*y". Set its start and observations, and call fdnnuq_ode_model_create.
 * `forcing` gives the variables that follow the states; it may be NULL if the equations use none of
 * them but one named t, which is then the time. The system keeps the equations alive. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_system(fdnnuq_system **out, fdnnuq_equations *equations,
                                                 fdnnuq_forcing_fn forcing, void *user);

/* A prior for that system's parameters: normals about the weights, with the error bars times the
 * option `widen` as their sds. More parameters may be added to it. */
FDNNUQ_API fdnnuq_status fdnnuq_equations_prior(fdnnuq_prior **out,
                                                const fdnnuq_equations *equations,
                                                const char *options);

/* Active learning of equations for the first n_states variables, over a pool of places
 * [n_places][dim], such as times. For a spatial library the places' first coordinates are its
 * axes. Options: those of fdnnuq_sparse_fit, and rule and tolerance. */
FDNNUQ_API fdnnuq_status fdnnuq_planner_create(fdnnuq_planner **out, fdnnuq_terms *terms,
                                               size_t n_states, size_t n_places, size_t dim,
                                               const double *places, const char *options);

/* Writes the indices [count] of the places, not yet measured, that are most worth measuring. They
 * are random until there are 8 measurements. Fails if fewer than `count` are left. */
FDNNUQ_API fdnnuq_status fdnnuq_planner_propose(fdnnuq_planner *planner, size_t count,
                                                size_t *indices);

/* Adds measurements at any `count` places not yet measured, up to 2000 in all, and refits. `values`
 * is [count][n_variables], or [count][n_fields] for a spatial library, and `rates` is
 * [count][n_states]. Unless it is NULL, *settled is 1 if the weights changed by less than the
 * tolerance. A failed call adds nothing. */
FDNNUQ_API fdnnuq_status fdnnuq_planner_add(fdnnuq_planner *planner, size_t count,
                                            const size_t *indices, const double *values,
                                            const double *rates, int32_t *settled);

/* The equations that fit the measurements so far, of which there must be 8, with a status as from
 * fdnnuq_sparse_regress. */
FDNNUQ_API fdnnuq_status fdnnuq_planner_equations(fdnnuq_equations **out,
                                                  const fdnnuq_planner *planner);

#ifdef __cplusplus
}
#endif
#endif
