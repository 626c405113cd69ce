/* Models whose state u solves F(x, u) = 0 by Newton-GMRES, and whose outputs are G(x, u). */
#ifndef FQ_MODEL_PDE_STEADY_H
#define FQ_MODEL_PDE_STEADY_H

#include "base/options.h"
#include "model/model.h"
#include "model/pde/newton.h"
#include <fdnnuq/pde.h>

/* As in fdnnuq/pde.h. When `linearise` is called, the latest residual was taken at the same u. */
typedef struct fq_equations {
  fdnnuq_forward_fn guess;
  fdnnuq_state_fn residual, observe;
  fdnnuq_linearise_fn linearise;
  fdnnuq_action_fn jacobian, precondition;
  fdnnuq_action_fn jacobian_transposed, precondition_transposed, input_transposed;
  fdnnuq_observe_adjoint_fn observe_adjoint;
} fq_equations;

typedef struct fq_steady_model {
  fdnnuq_model model;
  const fq_petsc_module *petsc;
  size_t n_state;
  fq_equations equations;
  size_t edition; /* counts changes of the equations, which outdate a kept solution */
  fq_newton_settings settings;
  void *user;
  /* If set, gives each workspace a `user` of its own. */
  fdnnuq_status (*user_create)(const struct fq_steady_model *model, fq_arena *arena, void **user);
} fq_steady_model;

/* Fills an fq_newton_settings, all but its residual_scale. */
extern const fq_option_table fq_newton_options;

/* The members of the fq_model_kind of any such model. */
fdnnuq_status fq_steady_forward(fdnnuq_model *model, void *work, const double *x, double *y);
fdnnuq_status fq_steady_adjoint(fdnnuq_model *model, void *work, const double *x, const double *v,
                                double *jt_v);
fdnnuq_status fq_steady_work_create(fdnnuq_model *model, fq_arena *arena, void **work);
void fq_steady_work_destroy(fdnnuq_model *model, void *work);

#define FQ_STEADY_KIND(kind_name)                                                                  \
  {                                                                                                \
    .name = (kind_name), .forward = fq_steady_forward, .adjoint = fq_steady_adjoint,               \
    .work_create = fq_steady_work_create, .work_destroy = fq_steady_work_destroy                   \
  }

#endif
