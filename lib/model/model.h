/* The interface that every kind of model implements. */
#ifndef FQ_MODEL_MODEL_H
#define FQ_MODEL_MODEL_H

#include "base/handle.h"
#include <fdnnuq/model.h>
#include <pthread.h>

/* Solving functions return FDNNUQ_OK, FDNNUQ_NO_SOLUTION, FDNNUQ_ERROR_INTERRUPTED or an error
 * that stops the run, and set the message for all but the first. */
typedef struct fq_model_kind {
  const char *name;
  /* `work` belongs to this call alone, and may be left from an earlier one, on which the result
   * must not depend. The last to be returned is lent first, so an adjoint that follows a solve
   * can find the factorisation there. */
  fdnnuq_status (*forward)(fdnnuq_model *model, void *work, const double *x, double *y);
  /* In place of `forward`, or beside it. Marks a point without a solution by NaN in its row. */
  fdnnuq_status (*batch)(fdnnuq_model *model, void *work, size_t count, const double *x, double *y);
  fdnnuq_status (*adjoint)(fdnnuq_model *model, void *work, const double *x, const double *v,
                           double *jt_v);
  /* Makes a workspace in `arena`. The rest may be NULL. */
  fdnnuq_status (*work_create)(fdnnuq_model *model, fq_arena *arena, void **work);
  void (*work_destroy)(fdnnuq_model *model, void *work);
  void (*destroy)(fdnnuq_model *model);
} fq_model_kind;

/* A kind extends this by making it the first member of its own struct. */
struct fdnnuq_model {
  fq_handle handle;
  const fq_model_kind *kind;
  size_t n_in, n_out;
  bool thread_safe; /* true at first; if false, calls take turns */
  bool has_adjoint; /* at first, whether the kind has one */
  const char **input_names, **output_names;
  pthread_mutex_t turn, idle_lock;
  struct fq_workspace *idle;
};

extern const fq_class fq_model_class;

/* Checks the sizes, and stores a zeroed model of `bytes` bytes in the pointer at `out`. */
fdnnuq_status fq_model_create(void *out, const fq_model_kind *kind, size_t bytes, size_t n_in,
                              size_t n_out);

/* What a solve knows of the worker that runs it. All zero outside a run. */
typedef struct fq_solve_context {
  size_t worker;
  const atomic_bool *abandon; /* may be NULL; once true, a long solve gives up as interrupted */
  /* May be NULL. A solve that waits calls it about every 0.05 s, and gives up with its status
   * unless that is FDNNUQ_OK. It lets the caller's thread report progress. */
  fdnnuq_status (*waiting)(void *context);
  void *waiting_context;
} fq_solve_context;

/* This thread's context, which the workers set and the models read. */
fq_solve_context *fq_solve_context_here(void);

#endif
