/* What the zoo's own files share. */
#ifndef ZOO_PARTS_H
#define ZOO_PARTS_H

#include "zoo.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ZOO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define ZOO_TRY(call)                                                                              \
  do {                                                                                             \
    fdnnuq_status tried_ = (call);                                                                 \
    if (tried_ != FDNNUQ_OK)                                                                       \
      return tried_;                                                                               \
  } while (0)

/* Mark a handle that is released, and memory that is freed, on leaving scope. */
#define ZOO_OWNED __attribute__((cleanup(zoo_release_at)))
#define ZOO_FREED __attribute__((cleanup(zoo_free_at)))
void zoo_release_at(void *pointer);
void zoo_free_at(void *pointer);

#define ZOO_Z95 1.6448536269514722 /* the 95% quantile of a standard normal */

extern const zoo_entry *const zoo_small_entries[];
extern const size_t zoo_small_count;
extern const zoo_entry zoo_linear, zoo_rotated, zoo_lotka_volterra, zoo_lotka_volterra_callback,
    zoo_aristoff_bangerth, zoo_groundwater, zoo_diffusion;

/* Makes a reference in which nothing is known. */
void zoo_reference_clear(zoo_reference *reference, size_t dim);

/* Zeroed. Aborts when memory runs out. */
double *zoo_doubles(size_t count);

/* A standard normal variate. The zoo has its own generator, so that its data never change. */
double zoo_normal(uint64_t *state);

/* A thread-safe callback model. The adjoint may be NULL. */
fdnnuq_status zoo_model(fdnnuq_model **out, size_t n_in, size_t n_out, fdnnuq_forward_fn forward,
                        fdnnuq_adjoint_fn adjoint);

/* A problem with one noise sd for all outputs. */
fdnnuq_status zoo_gaussian_problem(fdnnuq_problem **out, fdnnuq_model *model, fdnnuq_prior *prior,
                                   const double *data, double sd);

/* A prior of `dim` standard normals, named "c". */
fdnnuq_status zoo_normal_prior(fdnnuq_prior **out, size_t dim);

#define ZOO_OUTSIDE SOURCE_ROOT "/../shared/outside/"

/* Reads `count` numbers, passing over lines that start with #. */
fdnnuq_status zoo_read(const char *path, size_t count, double *values);

/* Overwrites the lower triangle of a [n][n] with its Cholesky factor L; solves L v = b and
 * L' v = b in place. */
void zoo_cholesky(size_t n, double *a);
void zoo_solve_lower(size_t n, const double *factor, double *v);
void zoo_solve_upper(size_t n, const double *factor, double *v);

/* A posterior of up to three parameters, for quadrature. */
typedef struct zoo_integrand {
  const fdnnuq_prior *prior;
  double (*log_posterior)(const void *context, const double *x); /* not normalised */
  const void *context;
  double focus[3]; /* if not 0, cells crowd within this many prior sds of the prior's centre */
  double depth;    /* nats, beyond the usual 26, that the grid must reach below the peak */
} zoo_integrand;

/* Writes the box outside which the posterior is negligible, in the user's units. */
void zoo_locate(const zoo_integrand *integrand, double *lower, double *upper);

/* Fills in a reference whose dim, n_modes and mode_of are set. */
void zoo_integrate(const zoo_integrand *integrand, zoo_reference *reference);

/* -div(k grad u) = source on the unit square, by bilinear elements on n x n cells, with n a
 * multiple of 4 up to 32. The sides x = 0 and x = 1 hold u at `left` and 0. The others hold it at
 * 0, or are closed to flow. */
typedef struct zoo_flow {
  size_t n;
  bool closed;
  double left, source;
  size_t sensors; /* on a side: they stand at (i, j) / (sensors + 1), with j running fastest */
} zoo_flow;

/* k is [n][n], with x running fastest. Both return 1 where there is no solution. The adjoint writes
 * the gradient of v'y in log k. */
int32_t zoo_flow_solve(const zoo_flow *flow, const double *k, double *y);
int32_t zoo_flow_adjoint(const zoo_flow *flow, const double *k, const double *v, double *in_log_k);

#endif
