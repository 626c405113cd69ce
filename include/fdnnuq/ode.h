/* Models from differential equations in time. Describe a system, then make a model of it. */
#ifndef FDNNUQ_ODE_H
#define FDNNUQ_ODE_H

#include <fdnnuq/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Equations, parameters, a start, and what is observed. One thread at a time may change it. A
 * failed call changes nothing, and no change reaches the models that were made before it. */
typedef struct fdnnuq_system fdnnuq_system;

/* Writes every entry of rate = f(t, state, parameters). `parameters` holds the present value of
 * each parameter, known or not, in the order in which they were added. Returns 0 when done, > 0 if
 * f is undefined here (a shorter step is tried), < 0 to stop the run. */
typedef int32_t (*fdnnuq_rate_fn)(void *user, double t, const double *state,
                                  const double *parameters, double *rate);

/* Changes the first state, which arrives as fdnnuq_system_set_start gave it, according to the
 * parameters at the start. Returns as fdnnuq_forward_fn does. */
typedef int32_t (*fdnnuq_start_fn)(void *user, const double *parameters, double *state);

/* Writes the gradient of weights . f in the state and in the parameters; both arrive zeroed.
 * Returns as fdnnuq_rate_fn does. */
typedef int32_t (*fdnnuq_rate_adjoint_fn)(void *user, double t, const double *state,
                                          const double *parameters, const double *weights,
                                          double *in_state, double *in_parameters);

/* A system of n_states equations, which starts from zeros at t = 0. All its callbacks get `user`,
 * which must outlive it: see fdnnuq_on_release. Its models keep it alive. */
FDNNUQ_API fdnnuq_status fdnnuq_system_create(fdnnuq_system **out, size_t n_states,
                                              fdnnuq_rate_fn rate, void *user);

/* Appends a parameter that takes a new value at each of n_changes increasing times. Its
 * n_changes + 1 values become the model's next inputs, named "k" or "k[0]", "k[1]" and so on. */
FDNNUQ_API fdnnuq_status fdnnuq_system_add_parameter(fdnnuq_system *system, const char *name,
                                                     size_t n_changes, const double *times);

/* The same for a parameter whose n_changes + 1 values are known, and so are not inputs. */
FDNNUQ_API fdnnuq_status fdnnuq_system_add_known(fdnnuq_system *system, const char *name,
                                                 size_t n_changes, const double *times,
                                                 const double *values);

/* Sets the first time and state [n_states]; NULL means zeros. `adjust` may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_system_set_start(fdnnuq_system *system, double time,
                                                 const double *state, fdnnuq_start_fn adjust);

/* Optional: gradients then need no differences of the rate. NULL removes it. */
FDNNUQ_API fdnnuq_status fdnnuq_system_set_adjoint(fdnnuq_system *system,
                                                   fdnnuq_rate_adjoint_fn adjoint);

/* Appends `count` outputs: entry `state` of the state at these times, which may be in any order. */
FDNNUQ_API fdnnuq_status fdnnuq_system_observe(fdnnuq_system *system, size_t state, size_t count,
                                               const double *times);

/* Appends `count` outputs: what entry `state` gains from times `from` to the later times `to`. */
FDNNUQ_API fdnnuq_status fdnnuq_system_observe_increments(fdnnuq_system *system, size_t state,
                                                          size_t count, const double *from,
                                                          const double *to);

/* The model of state' = f, with an adjoint. By default it takes explicit steps, and turns to
 * BDF steps if the system proves stiff. A solution that blows up is FDNNUQ_NO_SOLUTION,
 * with a message that names the time. Unless the options say thread_safe=true, the callbacks never
 * run on two threads at once. */
FDNNUQ_API fdnnuq_status fdnnuq_ode_model_create(fdnnuq_model **out, fdnnuq_system *system,
                                                 const char *options);

#ifdef __cplusplus
}
#endif
#endif
