/* A trust-region search that keeps a Jacobian, through Broyden's updates, for as long as it works.
 */
#include "infer/descent.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_TRIALS = 120, FEW_INPUTS = 8 };

static double first_radius(size_t n_model) {
  return fmax(1, sqrt((double)n_model) / 2);
}

fdnnuq_status fq_descent_start(fq_arena *arena, const fq_descents *plan, const fq_solve *from,
                               const double *jacobian, fq_descent *descent) {
  const fdnnuq_problem *problem = plan->truth->problem;
  const fdnnuq_prior *prior = problem->prior;
  *descent = (fq_descent){
      .steps = fq_vector(arena, prior->n_model),
      .step_scale = 1,
      .wants_jacobian = !jacobian,
      .rough = plan->n_leading > 0,
      .borrowed = jacobian != NULL,
      .radius = first_radius(prior->n_model) * (jacobian ? 5 : 1),
      .measured_at = INFINITY,
      .trial = {.in_user_units = plan->in_user_units, .z = fq_vector(arena, prior->dim)}};
  fq_linear_allocate(arena, problem, &descent->at);
  FQ_TRY(fq_arena_status(arena));
  fq_fill(prior->n_model, 0.03, descent->steps);
  fq_copy(prior->dim, from->z, descent->at.z);
  fq_copy(problem->model->n_out, from->y, descent->at.y);
  if (jacobian)
    fq_copy(prior->n_model * problem->model->n_out, jacobian, descent->at.jacobian);
  descent->at.misfit = from->misfit;
  descent->energy =
      from->misfit + fq_prior_energy(prior, plan->in_user_units, from->z, descent->trial.z);
  return FDNNUQ_OK;
}

static fdnnuq_status finish(const fq_descents *plan, fq_descent *descent, fq_descent_state state) {
  descent->state = state;
  return plan->review ? plan->review(plan->context, descent) : FDNNUQ_OK;
}

/* No step is worth trying. Either this is the mode, or the Jacobian is to blame. */
static fdnnuq_status reconsider(const fq_descents *plan, fq_descent *descent) {
  size_t n_model = plan->truth->problem->prior->n_model;
  double slack = plan->tolerance * (25 + (double)n_model);
  bool recent = descent->measured_at - descent->energy <= slack;
  if (recent && (!descent->trial.constrained || descent->promise <= slack))
    return finish(plan, descent, FQ_CONVERGED);
  if (recent && descent->retries == 2)
    return finish(plan, descent, FQ_STALLED);
  if (recent) {
    /* Shorter differences suit a sharply curved model, and longer ones a noisy solver. */
    descent->step_scale *= descent->retries++ == 0 ? 1.0 / 30 : 150;
    descent->radius = first_radius(n_model) / 4;
  }
  descent->wants_jacobian = true;
  descent->rough = false;
  return FDNNUQ_OK;
}

static fdnnuq_status propose(const fq_descents *plan, fq_descent *descent) {
  descent->trial.radius = descent->radius;
  FQ_TRY(fq_linear_minimise(plan->truth->problem, &descent->at, &descent->trial));
  descent->predicted = descent->energy - descent->trial.energy;
  if (descent->fresh && descent->failures == 0)
    descent->promise = descent->predicted;
  if (descent->trials++ >= MOST_TRIALS)
    return finish(plan, descent, FQ_STALLED);
  /* A short step that has not failed may simply be held back by the radius. */
  bool cramped = descent->trial.constrained && descent->failures == 0 && descent->predicted > 0;
  if ((descent->predicted < plan->tolerance && !cramped) ||
      descent->failures > 5 + plan->truth->problem->prior->n_model / FEW_INPUTS)
    return reconsider(plan, descent);
  return FDNNUQ_OK;
}

/* Broyden's update makes the Jacobian reproduce the step to the trial. */
static fdnnuq_status learn_secant(const fdnnuq_problem *problem, fq_descent *descent,
                                  const double *y) {
  size_t n_model = problem->prior->n_model;
  size_t n_out = problem->model->n_out;
  FQ_SCRATCH(scratch);
  double *run = fq_matrix(&scratch, 2, n_model);
  double *miss = fq_vector(&scratch, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  fq_features(problem->prior, 1, descent->trial.z, run, NULL);
  fq_features(problem->prior, 1, descent->at.z, run + n_model, NULL);
  fq_axpy(n_model, -1, run + n_model, run);
  fq_subtract(n_out, y, descent->at.y, miss);
  fq_gemv('T', n_model, n_out, -1, descent->at.jacobian, run, 1, miss);
  double length = fq_dot(n_model, run, run);
  /* Over a step within the posterior's width, the miss may be mostly the solver's noise. */
  if (length > 0 && descent->predicted > 2)
    fq_gemm("NN", n_model, n_out, 1, 1 / length, run, miss, 1, descent->at.jacobian);
  return FDNNUQ_OK;
}

static fdnnuq_status move(const fq_descents *plan, fq_descent *descent, const double *y,
                          double misfit, double energy) {
  const fdnnuq_problem *problem = plan->truth->problem;
  FQ_TRY(learn_secant(problem, descent, y));
  fq_copy(problem->prior->dim, descent->trial.z, descent->at.z);
  fq_copy(problem->model->n_out, y, descent->at.y);
  descent->at.misfit = misfit;
  descent->energy = energy;
  descent->fresh = descent->borrowed = false;
  FQ_TRY(plan->review ? plan->review(plan->context, descent) : FDNNUQ_OK);
  if (descent->state == FQ_DESCENDING && problem->model->has_adjoint && problem->has_gradient &&
      problem->prior->n_model > FEW_INPUTS && fq_door_remaining(plan->truth->door) > 0)
    FQ_TRY(fq_align_jacobian(plan->truth, &descent->at));
  return FDNNUQ_OK;
}

/* A straight step leaves a curved valley. From where it landed, the same Jacobian leads back in. */
static fdnnuq_status correct(const fq_descents *plan, fq_descent *descent, const double *y,
                             double misfit) {
  const fdnnuq_problem *problem = plan->truth->problem;
  FQ_SCRATCH(scratch);
  fq_linear landed = {fq_clone(&scratch, problem->prior->dim, descent->trial.z), (double *)y,
                      descent->at.jacobian, misfit};
  FQ_TRY(fq_arena_status(&scratch));
  double length = descent->trial.length;
  descent->trial.radius = length / 3;
  FQ_TRY(fq_linear_minimise(problem, &landed, &descent->trial));
  descent->trial.length = length;
  descent->correcting =
      length > 0 && descent->energy - descent->trial.energy > descent->predicted / 4;
  return FDNNUQ_OK;
}

static fdnnuq_status judge(const fq_descents *plan, fq_descent *descent, const double *y,
                           double misfit, double *work) {
  const fdnnuq_problem *problem = plan->truth->problem;
  size_t n_model = problem->prior->n_model;
  double energy =
      misfit + fq_prior_energy(problem->prior, plan->in_user_units, descent->trial.z, work);
  double ratio = (descent->energy - energy) / descent->predicted;
  double length = descent->trial.length;
  bool corrected = descent->correcting;
  descent->correcting = false;
  if (ratio > 0.25) {
    descent->radius = fmax(descent->radius, (ratio > 0.6 ? 2.5 : 1) * length);
    descent->failures = 0;
    return move(plan, descent, y, misfit, energy);
  }
  if (descent->borrowed) {
    descent->wants_jacobian = true;
    descent->radius = first_radius(n_model);
    return FDNNUQ_OK;
  }
  if (descent->fresh && !corrected && isfinite(misfit) && ratio <= 0)
    FQ_TRY(correct(plan, descent, y, misfit));
  if (descent->correcting)
    return FDNNUQ_OK;
  descent->failures++;
  bool stale = !descent->fresh && isfinite(misfit);
  descent->wants_jacobian = stale && descent->failures > n_model / FEW_INPUTS / 2 &&
                            descent->measured_at - descent->energy > plan->tolerance * 25;
  if (!descent->wants_jacobian)
    descent->radius = fmax(length * (stale || ratio > 0 ? 0.5 : 0.3), 1e-14);
  if (ratio > 0)
    return move(plan, descent, y, misfit, energy);
  return stale ? learn_secant(problem, descent, y) : FDNNUQ_OK;
}

static fdnnuq_status renew_jacobians(const fq_descents *plan, size_t count, fq_descent *descents) {
  size_t spent = fq_truth_spent(plan->truth);
  size_t room =
      fq_min(plan->limit - fq_min(spent, plan->limit), fq_door_remaining(plan->truth->door));
  for (fq_descent *descent = descents; descent < descents + count; descent++) {
    size_t cost = 1 + (descent->wants_jacobian ? fq_jacobian_cost(plan, descent->rough) : 0);
    if (descent->state == FQ_DESCENDING && cost > room)
      FQ_TRY(finish(plan, descent, FQ_ABANDONED));
    room -= descent->state == FQ_DESCENDING ? cost : 0;
  }
  FQ_TRY(fq_jacobians(plan, count, descents));
  for (fq_descent *descent = descents; descent < descents + count; descent++)
    if (descent->state == FQ_DESCENDING && descent->wants_jacobian) {
      descent->wants_jacobian = descent->borrowed = false;
      descent->fresh = true;
      descent->failures = 0;
      descent->measured_at = descent->rough ? INFINITY : descent->energy;
    }
  return FDNNUQ_OK;
}

/* Lists the descents that have a trial to solve, and its points. */
static size_t list_trials(const fq_descents *plan, size_t count, fq_descent **trying, double *z) {
  size_t dim = plan->truth->problem->prior->dim;
  size_t n = 0;
  for (size_t k = 0; k < count && n < fq_door_remaining(plan->truth->door); k++)
    if (trying[k]->state == FQ_DESCENDING && !trying[k]->wants_jacobian) {
      fq_copy(dim, trying[k]->trial.z, z + n * dim);
      trying[n++] = trying[k];
    }
  return n;
}

/* In each round a descent takes either a trial or a Jacobian, and spare workers solve the trials
 * beside the Jacobians. */
fdnnuq_status fq_descend(const fq_descents *plan, size_t count, fq_descent *descents) {
  size_t dim = plan->truth->problem->prior->dim;
  size_t n_out = plan->truth->problem->model->n_out;
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, count + 1, dim);
  double *y = fq_matrix(&scratch, count, n_out);
  double *misfit = fq_vector(&scratch, count);
  fq_descent **trying = FQ_NEW(&scratch, fq_descent *, count);
  FQ_TRY(fq_arena_status(&scratch));
  for (bool active = true; active;) {
    active = false;
    for (size_t k = 0; k < count; k++) {
      fq_descent *descent = trying[k] = descents + k;
      if (descent->state == FQ_DESCENDING && !descent->correcting && !descent->wants_jacobian)
        FQ_TRY(propose(plan, descent));
      active |= descent->state == FQ_DESCENDING;
    }
    size_t n = list_trials(plan, count, trying, z);
    FQ_TRY(fq_truth_map(plan->truth, n, z));
    FQ_TRY(fq_door_hint(plan->truth->door, n, plan->truth->inputs));
    FQ_TRY(renew_jacobians(plan, count, descents));
    n = list_trials(plan, n, trying, z);
    FQ_TRY(fq_truth_solve(plan->truth, n, z, y, misfit));
    for (size_t k = 0; k < n; k++) {
      if (plan->truth->outcomes[k] != FQ_INTERRUPTED)
        FQ_TRY(fq_truth_keep(plan->truth, z + k * dim, y + k * n_out, misfit[k], false));
      FQ_TRY(judge(plan, trying[k], y + k * n_out, misfit[k], z + count * dim));
    }
  }
  return FDNNUQ_OK;
}
