/* The contract between the library and its PETSc module, which shares no symbols with it. */
#ifndef FQ_MODEL_PDE_NEWTON_H
#define FQ_MODEL_PDE_NEWTON_H

#include <fdnnuq/base.h>
#include <stdbool.h>

/* Equations F(u) = 0. The functions run outside PETSc's lock. One that cannot give its result
 * returns false: for a residual that shortens the step, and for the others it ends the solve. */
typedef struct fq_newton_system {
  size_t size;
  void *context;
  bool (*residual)(void *context, const double *u, double *residual);
  bool (*linearise)(void *context, const double *u);
  bool (*multiply)(void *context, const double *v, double *result);
  bool (*precondition)(void *context, const double *v, double *result);
  /* These replace PETSc's BLAS, whose last bits depend on the host's thread count. */
  double (*dot)(size_t n, const double *a, const double *b);
  void (*axpy)(size_t n, double alpha, const double *x, double *y);
} fq_newton_system;

typedef struct fq_newton_settings {
  double tolerance;      /* of |F|, relative to residual_scale */
  double residual_scale; /* NaN stands for |F| at the start */
  size_t max_newton, max_gmres, restart;
} fq_newton_settings;

typedef struct fq_newton fq_newton;

/* `why` is in static storage, and is set unless the status is FDNNUQ_OK. */
typedef struct fq_newton_outcome {
  fdnnuq_status status;
  const char *why;
} fq_newton_outcome;

/* Any thread, but one at a time for each solver. A solver that has failed is only destroyed. */
typedef struct fq_petsc_module {
  const char *version; /* of the library; first in every release */
  bool (*running)(void);
  /* `launched` says that the process is a rank of an MPI job. */
  fq_newton_outcome (*start)(bool launched);
  fq_newton_outcome (*create)(fq_newton **out, const fq_newton_system *system,
                              const fq_newton_settings *settings);
  /* Improves u until F(u) = 0. */
  fq_newton_outcome (*solve)(fq_newton *solver, double *u);
  /* Overwrites b with the z for which multiply(z) = b. */
  fq_newton_outcome (*solve_linear)(fq_newton *solver, double *b);
  void (*destroy)(fq_newton *solver);
} fq_petsc_module;

/* The module's one symbol. */
FDNNUQ_API extern const fq_petsc_module fdnnuq_petsc_module;

#endif
