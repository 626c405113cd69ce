#include "model/pde/steady.h"

#include "numerics/linalg.h"
#include <math.h>

static const fq_option rows[] = {
    FQ_OPTION(fq_newton_settings, tolerance, FQ_REAL, "1e-10", "(0, 1)",
              "Relative residual at which a solve or an adjoint is done."),
    FQ_OPTION(fq_newton_settings, max_newton, FQ_INTEGER, "100", "[1, 1000000]",
              "Newton steps after which a point has no solution."),
    FQ_OPTION(fq_newton_settings, max_gmres, FQ_INTEGER, "10000", "[1, 1000000000]",
              "GMRES iterations in one linear solve after which a point has no solution."),
    FQ_OPTION(fq_newton_settings, restart, FQ_INTEGER, "30", "[1, 1000]",
              "GMRES iterations between restarts. Each keeps two vectors of the state's size."),
};
FQ_OPTION_TABLE(fq_newton_options, "fdnnuq_diffusion_reaction_create fdnnuq_residual_model_create",
                rows);

typedef struct {
  const fq_steady_model *model;
  void *user;
  fq_newton *solver;
  double *x, *state, *multiplier, *by_input;
  bool solved;           /* `state` is the solution at `x` */
  size_t edition;        /* of the equations that it solves */
  bool transposed;       /* the linear solve is the adjoint's */
  const double *about;   /* the state at which the Jacobian is taken */
  fdnnuq_status trouble; /* what the latest callback gave; an error stays */
} workspace;

/* Runs a callback, which yields `code`, and gives its status. */
#define CALL(who, code) (fq_callback_begin(), fq_callback_status(code, who))

static bool may_go_on(workspace *work) {
  const atomic_bool *abandon = fq_solve_context_here()->abandon;
  if (work->trouble >= 0 && abandon && *abandon)
    work->trouble = FQ_FAIL(FDNNUQ_ERROR_INTERRUPTED, "the solve was abandoned");
  return work->trouble >= 0;
}

static bool residual(void *context, const double *u, double *result) {
  workspace *work = context;
  if (may_go_on(work))
    work->trouble =
        CALL("the residual", work->model->equations.residual(work->user, work->x, u, result));
  return work->trouble == FDNNUQ_OK;
}

static bool linearise(void *context, const double *u) {
  workspace *work = context;
  fdnnuq_linearise_fn callback = work->model->equations.linearise;
  work->about = u;
  if (callback && work->trouble == FDNNUQ_OK)
    work->trouble = CALL("the linearisation", callback(work->user, work->x, u));
  return work->trouble == FDNNUQ_OK;
}

/* A missing action is the identity. */
static bool act(workspace *work, const char *who, fdnnuq_action_fn action, const double *v,
                double *result) {
  if (!action)
    fq_copy(work->model->n_state, v, result);
  else if (may_go_on(work) && work->trouble == FDNNUQ_OK)
    work->trouble = CALL(who, action(work->user, work->x, work->about, v, result));
  return work->trouble == FDNNUQ_OK;
}

static bool multiply(void *context, const double *v, double *result) {
  workspace *work = context;
  const fq_equations *equations = &work->model->equations;
  return act(work, "the Jacobian",
             work->transposed ? equations->jacobian_transposed : equations->jacobian, v, result);
}

static bool precondition(void *context, const double *v, double *result) {
  workspace *work = context;
  const fq_equations *equations = &work->model->equations;
  return act(work, "the preconditioner",
             work->transposed ? equations->precondition_transposed : equations->precondition, v,
             result);
}

fdnnuq_status fq_steady_work_create(fdnnuq_model *model, fq_arena *arena, void **out) {
  const fq_steady_model *self = (fq_steady_model *)model;
  workspace *work = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  *work = (workspace){.model = self,
                      .user = self->user,
                      .x = fq_vector(arena, model->n_in),
                      .state = fq_vector(arena, self->n_state),
                      .multiplier = fq_vector(arena, self->n_state),
                      .by_input = fq_vector(arena, model->n_in)};
  FQ_TRY(fq_arena_status(arena));
  *out = work;
  return self->user_create ? self->user_create(self, arena, &work->user) : FDNNUQ_OK;
}

void fq_steady_work_destroy(fdnnuq_model *model, void *context) {
  workspace *work = context;
  if (work->solver)
    work->model->petsc->destroy(work->solver);
  work->solver = NULL;
}

/* A failure leaves marks in PETSc's objects, so they are made afresh for the next solve. */
static fdnnuq_status conclude(workspace *work, fq_newton_outcome outcome) {
  if (outcome.status == FDNNUQ_OK && work->trouble == FDNNUQ_OK)
    return FDNNUQ_OK;
  fq_steady_work_destroy(NULL, work);
  work->solved = false;
  if (work->trouble != FDNNUQ_OK)
    return work->trouble;
  return FQ_FAIL(outcome.status, "the %s model's %s failed: %s", work->model->model.kind->name,
                 work->transposed ? "adjoint" : "solve", outcome.why);
}

static fdnnuq_status solve(workspace *work, const double *x) {
  const fq_steady_model *self = work->model;
  work->solved = work->transposed = false;
  work->trouble = FDNNUQ_OK;
  fq_copy(self->model.n_in, x, work->x);
  if (!work->solver) {
    fq_newton_system system = {self->n_state, work,         residual,    linearise,
                               multiply,      precondition, fq_long_dot, fq_long_axpy};
    FQ_TRY(conclude(work, self->petsc->create(&work->solver, &system, &self->settings)));
  }
  fq_fill(self->n_state, 0, work->state);
  if (self->equations.guess)
    FQ_TRY(CALL("the guess", self->equations.guess(work->user, x, work->state)));
  FQ_TRY(conclude(work, self->petsc->solve(work->solver, work->state)));
  work->solved = true;
  work->edition = self->edition;
  return FDNNUQ_OK;
}

fdnnuq_status fq_steady_forward(fdnnuq_model *model, void *context, const double *x, double *y) {
  workspace *work = context;
  fdnnuq_state_fn observe = work->model->equations.observe;
  FQ_TRY(solve(work, x));
  if (!observe) {
    fq_copy(model->n_out, work->state, y);
    return FDNNUQ_OK;
  }
  fq_fill(model->n_out, NAN, y);
  return CALL("the observation", observe(work->user, x, work->state, y));
}

/* J'v = (dG/dx)'v - (dF/dx)'m, where the multiplier m solves (dF/du)'m = (dG/du)'v. */
fdnnuq_status fq_steady_adjoint(fdnnuq_model *model, void *context, const double *x,
                                const double *v, double *jt_v) {
  workspace *work = context;
  const fq_steady_model *self = work->model;
  const fq_equations *equations = &self->equations;
  if (!work->solved || work->edition != self->edition ||
      memcmp(x, work->x, model->n_in * sizeof *x) != 0)
    FQ_TRY(solve(work, x));
  work->trouble = FDNNUQ_OK;
  work->transposed = true;
  if (!residual(work, work->state, work->multiplier) || !linearise(work, work->state))
    return work->trouble;
  fq_fill(model->n_in, 0, work->by_input);
  fq_fill(self->n_state, 0, work->multiplier);
  if (equations->observe)
    FQ_TRY(CALL("the observation's adjoint",
                equations->observe_adjoint(work->user, x, work->state, v, work->multiplier,
                                           work->by_input)));
  else
    fq_copy(self->n_state, v, work->multiplier);
  FQ_TRY(conclude(work, self->petsc->solve_linear(work->solver, work->multiplier)));
  fq_fill(model->n_in, NAN, jt_v);
  act(work, "the derivative by the inputs", equations->input_transposed, work->multiplier, jt_v);
  fq_subtract(model->n_in, work->by_input, jt_v, jt_v);
  return work->trouble;
}
