/* Physics-informed networks: the states, parameters, orders and delays of a system of differential
 * equations, learnt from partial data. */
#ifndef FDNNUQ_PINN_H
#define FDNNUQ_PINN_H

#include <fdnnuq/ode.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Equations, unknowns and data. One thread at a time may change it, and a failed call changes
 * nothing. While nobody changes it, any threads may train or integrate it. */
typedef struct fdnnuq_pinn fdnnuq_pinn;

/* An ensemble of trained networks. It needs nothing of the problem, and any threads may use it. */
typedef struct fdnnuq_pinn_fit fdnnuq_pinn_fit;

/* The rate at `count` times at once. Each row of `states` and `parameters` is what a
 * fdnnuq_rate_fn would get, and `rates` is [count][n_states]. Returns as fdnnuq_rate_fn does. */
typedef int32_t (*fdnnuq_pinn_rates_fn)(void *user, size_t count, const double *times,
                                        const double *states, const double *parameters,
                                        double *rates);

/* The rates' derivatives: by_state is [count][n_states][length of a row of `states`], and
 * by_parameter likewise. Both arrive zeroed. Returns as fdnnuq_rate_fn does. */
typedef int32_t (*fdnnuq_pinn_jacobians_fn)(void *user, size_t count, const double *times,
                                            const double *states, const double *parameters,
                                            double *by_state, double *by_parameter);

/* Writes the state [n_states] at a time before the start, and its derivative in time. Returns as
 * fdnnuq_rate_fn does. */
typedef int32_t (*fdnnuq_pinn_history_fn)(void *user, double t, double *state, double *slope);

/* Changes the parameters at time t, which arrive as their guesses. Returns as fdnnuq_rate_fn does.
 */
typedef int32_t (*fdnnuq_pinn_course_fn)(void *user, double t, double *parameters);

/* A system of n_states equations, which starts from zeros at t = 0. `adjoint` may be NULL: the
 * rate's Jacobians then come from central differences. The callbacks get `user`, which must
 * outlive the problem: see fdnnuq_on_release. Options: time_unit and gamma_factor. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_create(fdnnuq_pinn **out, size_t n_states, fdnnuq_rate_fn rate,
                                            fdnnuq_rate_adjoint_fn adjoint, void *user,
                                            const char *options);

/* The same with callbacks that take many times at once. `jacobians` may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_create_batch(fdnnuq_pinn **out, size_t n_states,
                                                  fdnnuq_pinn_rates_fn rates,
                                                  fdnnuq_pinn_jacobians_fn jacobians, void *user,
                                                  const char *options);

/* Appends a parameter, which is learnt from `guess` and stays strictly between the bounds. They may
 * be infinite. If all three are equal it is known. Training replaces a guess that proves poor, and
 * may call the rate anywhere between the bounds to do so. Options: form and size. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_add_parameter(fdnnuq_pinn *pinn, const char *name,
                                                   double guess, double lower, double upper,
                                                   const char *options);

/* Makes a parameter the order of a state's Caputo derivative. Its bounds must lie in [0, 1].
 * States may share one. NULL restores the ordinary derivative. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_set_order(fdnnuq_pinn *pinn, size_t state,
                                               const char *parameter);

/* Makes a parameter, which cannot be negative, the next delay d. The rate's `state` and
 * `parameters` each grow by a copy that holds the values at t - d. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_add_delay(fdnnuq_pinn *pinn, const char *parameter);

/* Declares a time at which the rate jumps, so that the states may have a corner there. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_add_break(fdnnuq_pinn *pinn, double time);

/* Sets the first time and state [n_states]. Where `learnt` [n_states] is not zero, that entry is
 * only a guess; NULL means that all are known. Before the start the parameters keep their first
 * values, and so do the states if `history` is NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_set_start(fdnnuq_pinn *pinn, double time, const double *state,
                                               const int32_t *learnt,
                                               fdnnuq_pinn_history_fn history);

/* Optional: roughly how far each state moves, [n_states], for when unobserved states are in very
 * different units from the data. A zero leaves that one to be estimated. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_set_scales(fdnnuq_pinn *pinn, const double *scales);

/* Adds a series of `count` measurements of one state, at times in any order. A value that is NaN
 * is a gap. `sd` [count] is their noise, or NULL; give it for all series or for none. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_observe(fdnnuq_pinn *pinn, size_t state, size_t count,
                                             const double *times, const double *values,
                                             const double *sd);

/* The same for what a state gains from times `from` to the later times `to`. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_observe_increments(fdnnuq_pinn *pinn, size_t state,
                                                        size_t count, const double *from,
                                                        const double *to, const double *values,
                                                        const double *sd);

/* The same for the sum of the states times `shares` [n_states], such as a conserved total. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_observe_sum(fdnnuq_pinn *pinn, const double *shares,
                                                 size_t count, const double *times,
                                                 const double *values, const double *sd);

/* Trains an ensemble. With workers above 1 the callbacks run on several threads at once, and the
 * result has the same bits. Gives the fit with FDNNUQ_UNRELIABLE if it misses the equations or the
 * data. Jacobians that disagree with the rate are an error. `progress` may be NULL; cancelling
 * gives FDNNUQ_ERROR_STOPPED. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_train(fdnnuq_pinn_fit **out, const fdnnuq_pinn *pinn,
                                           const char *options, fdnnuq_progress_fn progress,
                                           void *user);

/* The numbers of states, parameters and members. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_sizes(const fdnnuq_pinn_fit *fit, size_t *n_states,
                                               size_t *n_parameters, size_t *members);

/* Lends the parameters' names. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_names(const fdnnuq_pinn_fit *fit,
                                               const char *const **names);

/* One of: start, end, misfit, imbalance, iterations, width and weights. Other keys are an error. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_stat(const fdnnuq_pinn_fit *fit, const char *key,
                                              double *value);

/* The ensemble's mean and standard deviation, each [count][n_states] or NULL. One member has a
 * deviation of NaN. A time outside the trained span is an error, here and in the next two calls. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_states(const fdnnuq_pinn_fit *fit, size_t count,
                                                const double *times, double *mean, double *sd);

/* The same for the parameters, orders and delays, as [count][n_parameters]. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_parameters(const fdnnuq_pinn_fit *fit, size_t count,
                                                    const double *times, double *mean, double *sd);

/* One member's states and their exact first derivatives, [count][n_states], and its parameters,
 * [count][n_parameters]. Any of the three may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_member(const fdnnuq_pinn_fit *fit, size_t member,
                                                size_t count, const double *times, double *states,
                                                double *slopes, double *parameters);

/* Saves to a netCDF file, which replaces `path` only if all of it is written. It refuses to replace
 * a journal, or another kind of saved object. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_write(const fdnnuq_pinn_fit *fit, const char *path);

/* Loads the same bits. A truncated, damaged or foreign file gives FDNNUQ_ERROR_FORMAT. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_fit_read(fdnnuq_pinn_fit **out, const char *path);

/* Solves the equations with a member's parameters, following its networks until time `from`: the
 * start for a check of the fit, the end for a forecast. Past the end the parameters keep their last
 * values, times `factors` [n_parameters] unless that is NULL. Writes states [count][n_states] at
 * times from `from` on. A solution that blows up is FDNNUQ_NO_SOLUTION. Option: steps. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_integrate(const fdnnuq_pinn *pinn, const fdnnuq_pinn_fit *fit,
                                               size_t member, double from, const double *factors,
                                               size_t count, const double *times, double *states,
                                               const char *options);

/* The same from the problem's start, with no fit: the parameters are their guesses, as changed by
 * `course` unless that is NULL. It gets `user`. */
FDNNUQ_API fdnnuq_status fdnnuq_pinn_simulate(const fdnnuq_pinn *pinn, fdnnuq_pinn_course_fn course,
                                              void *user, size_t count, const double *times,
                                              double *states, const char *options);

#ifdef __cplusplus
}
#endif
#endif
