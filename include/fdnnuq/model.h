/* Models: anything that maps parameters to outputs. */
#ifndef FDNNUQ_MODEL_H
#define FDNNUQ_MODEL_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fdnnuq_model fdnnuq_model;

/* Callbacks return 0 when done, > 0 if there is no solution at this point, < 0 to stop the run.
 * An output that is not finite, or is left unwritten, also means no solution. */
typedef int32_t (*fdnnuq_forward_fn)(void *user, const double *x, double *y);

/* Writes J'v, where J is the Jacobian at x. It may be called at any x, solved before or not. */
typedef int32_t (*fdnnuq_adjoint_fn)(void *user, const double *x, const double *v, double *jt_v);

/* Solves `count` points: x is [count][n_in] and y is [count][n_out]. `status` arrives zeroed, and
 * takes a code for each point. A non-zero return value stands for all the points. */
typedef int32_t (*fdnnuq_batch_fn)(void *user, size_t count, const double *x, double *y,
                                   int32_t *status);

/* A model from a callback. `user` must outlive it: see fdnnuq_on_release. Unless the options say
 * thread_safe=true, the callback never runs on two threads at once. With one worker it runs only
 * on the caller's thread. */
FDNNUQ_API fdnnuq_status fdnnuq_model_create(fdnnuq_model **out, size_t n_in, size_t n_out,
                                             fdnnuq_forward_fn f, void *user, const char *options);

/* The same from a callback that takes many points at once. */
FDNNUQ_API fdnnuq_status fdnnuq_model_create_batch(fdnnuq_model **out, size_t n_in, size_t n_out,
                                                   fdnnuq_batch_fn f, void *user,
                                                   const char *options);

/* Gives a callback model its adjoint; NULL removes it. Not while the model is in use. */
FDNNUQ_API fdnnuq_status fdnnuq_model_set_adjoint(fdnnuq_model *model, fdnnuq_adjoint_fn adjoint);

/* Solves at x. Any thread. Returns FDNNUQ_NO_SOLUTION, with NaN in y, where there is none. */
FDNNUQ_API fdnnuq_status fdnnuq_model_eval(fdnnuq_model *model, const double *x, double *y);

/* Solves `count` points. Any thread. Returns FDNNUQ_NO_SOLUTION if some have none; their rows of
 * y hold NaN, and the other rows are good. */
FDNNUQ_API fdnnuq_status fdnnuq_model_eval_batch(fdnnuq_model *model, size_t count, const double *x,
                                                 double *y);

/* Writes J'v at x. Any thread. Returns FDNNUQ_ERROR_UNAVAILABLE if the model has no adjoint. */
FDNNUQ_API fdnnuq_status fdnnuq_model_adjoint(fdnnuq_model *model, const double *x, const double *v,
                                              double *jt_v);

/* The numbers of inputs and outputs. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_model_sizes(const fdnnuq_model *model, size_t *n_in, size_t *n_out);

/* 1 if the model has an adjoint, else 0. */
FDNNUQ_API int32_t fdnnuq_model_has_adjoint(const fdnnuq_model *model);

/* Copies n_in and n_out names. A NULL list is left as it was. Not while the model is in use. */
FDNNUQ_API fdnnuq_status fdnnuq_model_set_names(fdnnuq_model *model, const char *const *inputs,
                                                const char *const *outputs);

/* Lends the lists of names; one that was never set is NULL. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_model_names(const fdnnuq_model *model, const char *const **inputs,
                                            const char *const **outputs);

/* Inside a callback: the index, below `workers`, of the worker that runs it. Elsewhere 0. */
FDNNUQ_API size_t fdnnuq_worker_index(void);

#ifdef __cplusplus
}
#endif
#endif
