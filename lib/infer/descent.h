/* Descents to local modes of the true posterior, several at a time. */
#ifndef FQ_INFER_DESCENT_H
#define FQ_INFER_DESCENT_H

#include "infer/linear.h"
#include "infer/truth.h"

typedef enum {
  FQ_DESCENDING,
  FQ_CONVERGED,
  FQ_STALLED,  /* no step helps: noise, a kink or the edge of where the solver works */
  FQ_CAPTURED, /* it has entered the basin of a known mode */
  FQ_ABANDONED /* the solves ran out */
} fq_descent_state;

typedef struct fq_descent {
  fq_linear at;
  fq_descent_state state;
  double *steps;     /* [n_model]: of the differences, in z */
  double step_scale; /* multiplies them */
  bool wants_jacobian;
  bool rough;      /* the next, or the present, Jacobian covers only the leading outputs */
  bool borrowed;   /* the Jacobian is another point's, and has not yet been checked here */
  bool fresh;      /* it was computed at this very point */
  bool correcting; /* the trial repairs the one before it */
  double energy, radius, predicted;
  double measured_at; /* the energy where the last full Jacobian was computed */
  double promise;     /* the decrease that it predicted there */
  size_t trials, failures, retries;
  fq_trust_step trial;
} fq_descent;

typedef struct fq_descents {
  fq_truth *truth;
  double tolerance; /* on the predicted decrease */
  bool in_user_units;
  size_t limit; /* of fq_truth_spent */
  /* Cotangents [n_leading][n_out] whose adjoints give a rough Jacobian, and the outputs that each
   * stands for. There may be none. */
  size_t n_leading;
  const double *leading_cotangents, *leading_outputs;
  bool *has_effect; /* [n_model]: set once an input is seen to move an output */
  /* Called when a descent has taken a good step, or has ended. It may change the state. */
  fdnnuq_status (*review)(void *context, fq_descent *descent);
  void *context;
} fq_descents;

/* Prepares a descent from a solved point, with a copy of `jacobian` unless that is NULL. */
fdnnuq_status fq_descent_start(fq_arena *arena, const fq_descents *plan, const fq_solve *from,
                               const double *jacobian, fq_descent *descent);

fdnnuq_status fq_descend(const fq_descents *plan, size_t count, fq_descent *descents);

/* Computes the Jacobians that the descents want, by adjoints or differences, whichever are fewer.
 */
fdnnuq_status fq_jacobians(const fq_descents *plan, size_t count, fq_descent *descents);

/* The solves or adjoints that one takes, if all goes well. */
size_t fq_jacobian_cost(const fq_descents *plan, bool rough);

/* Spends an adjoint to make a Jacobian give the misfit's exact gradient. */
fdnnuq_status fq_align_jacobian(fq_truth *truth, fq_linear *at);

#endif
