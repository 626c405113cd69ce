/* Inexact Newton-GMRES with a backtracking line search, on operators that the library supplies. */
#include "model/pde/petsc/module.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

struct fq_newton {
  fq_newton_system system;
  fq_newton_settings settings;
  unsigned start; /* of PETSc, under which the objects were made */
  SNES snes;
  KSP gmres; /* owned by `snes` */
  Mat jacobian;
  Vec unknown, residual, spare;
  double scale;                 /* to which this solve's residuals are relative */
  double first_size, last_norm; /* |u| at the start, and |F| before this step */
};

/* Sizes of a Newton step relative to u: one that is not worth shortening, and the largest whose
 * failure to reduce |F| is put down to rounding. */
static const double NEGLIGIBLE_STEP = 1e-13, ROUNDING_STEP = 1e-8;

static const fq_newton_outcome finalised = {FDNNUQ_ERROR_UNAVAILABLE,
                                            "PETSc or MPI has been finalised"};

typedef bool (*operator_fn)(void *context, const double *in, double *out);

/* The operators do most of the work and need no PETSc, so other threads may have it meanwhile. A
 * debugging build of PETSc keeps one stack of calls, which allows no such interleaving. */
static void step_out(void) {
  if (!PetscDefined(USE_DEBUG))
    fq_petsc_leave();
}

static void step_in(void) {
  if (!PetscDefined(USE_DEBUG))
    fq_petsc_enter();
}

/* A refusal becomes NaN, at which the line search backs off and GMRES stops. */
static PetscErrorCode apply(const fq_newton *solver, operator_fn function, Vec in, Vec out) {
  const double *from;
  double *to;
  PetscCall(VecGetArrayRead(in, &from));
  PetscCall(VecGetArray(out, &to));
  step_out();
  if (!function(solver->system.context, from, to))
    for (size_t i = 0; i < solver->system.size; i++)
      to[i] = NAN;
  step_in();
  PetscCall(VecRestoreArray(out, &to));
  return VecRestoreArrayRead(in, &from);
}

static PetscErrorCode residual(SNES snes, Vec u, Vec result, void *context) {
  const fq_newton *solver = context;
  return apply(solver, solver->system.residual, u, result);
}

static PetscErrorCode multiply(Mat jacobian, Vec v, Vec result) {
  fq_newton *solver;
  PetscCall(MatShellGetContext(jacobian, &solver));
  return apply(solver, solver->system.multiply, v, result);
}

static PetscErrorCode precondition(PC preconditioner, Vec v, Vec result) {
  fq_newton *solver;
  PetscCall(PCShellGetContext(preconditioner, &solver));
  return apply(solver, solver->system.precondition, v, result);
}

static PetscErrorCode set_linear_tolerance(const fq_newton *solver, double tolerance) {
  return KSPSetTolerances(solver->gmres, tolerance, 0, PETSC_DEFAULT,
                          (PetscInt)solver->settings.max_gmres);
}

/* A linear tolerance in proportion to |F| keeps the convergence quadratic. It is never much tighter
 * than the last step needs. */
static PetscErrorCode linearise(SNES snes, Vec u, Mat jacobian, Mat same, void *context) {
  const fq_newton *solver = context;
  const double *state;
  double norm;
  PetscCall(VecGetArrayRead(u, &state));
  step_out();
  solver->system.linearise(solver->system.context, state); /* a refusal recurs in `multiply` */
  step_in();
  PetscCall(VecRestoreArrayRead(u, &state));
  PetscCall(SNESGetFunctionNorm(snes, &norm));
  double relative = norm / solver->scale;
  double forcing = fmax(0.1 * relative, 0.3 * solver->settings.tolerance / relative);
  bool confirming = relative <= solver->settings.tolerance;
  return set_linear_tolerance(solver, confirming ? 1e-3 : fmin(forcing, 0.03));
}

/* A poor guess makes the first |F| so large that a small share of it proves nothing. So unless the
 * scale was given, the last step must be small too. */
static PetscErrorCode judge(SNES snes, PetscInt steps, PetscReal size, PetscReal step,
                            PetscReal norm, SNESConvergedReason *reason, void *context) {
  fq_newton *solver = context;
  double tolerance = solver->settings.tolerance;
  bool scaled = !isnan(solver->settings.residual_scale);
  if (steps == 0) {
    solver->scale = scaled ? solver->settings.residual_scale : norm;
    PetscCall(VecNorm(solver->unknown, NORM_2, &solver->first_size));
  }
  bool settled = norm == 0 || step <= sqrt(tolerance) * size + DBL_EPSILON * solver->first_size;
  *reason = SNES_CONVERGED_ITERATING;
  if (norm <= tolerance * solver->scale && (scaled || settled))
    *reason = SNES_CONVERGED_FNORM_RELATIVE;
  else if (steps > 0 && norm >= solver->last_norm)
    *reason = SNES_DIVERGED_LINE_SEARCH;
  solver->last_norm = norm;
  return 0;
}

static PetscErrorCode build_linear(fq_newton *solver) {
  PC preconditioner;
  PetscCall(SNESGetKSP(solver->snes, &solver->gmres));
  /* The flexible form tests the true residual, and saves one preconditioning in each solve. */
  PetscCall(KSPSetType(solver->gmres, KSPFGMRES));
  PetscCall(KSPGMRESSetRestart(solver->gmres, (PetscInt)solver->settings.restart));
  PetscCall(KSPOrthogonalizationSet(solver->gmres, KSPOrthogonalizationModifiedGramSchmidt));
  PetscCall(KSPSetOperators(solver->gmres, solver->jacobian, solver->jacobian));
  PetscCall(KSPGetPC(solver->gmres, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCSHELL));
  PetscCall(PCShellSetContext(preconditioner, solver));
  return PCShellSetApply(preconditioner, precondition);
}

static PetscErrorCode build(fq_newton *solver) {
  PetscInt size = (PetscInt)solver->system.size;
  SNESLineSearch search;
  PetscCall(fq_petsc_vector(&solver->system, &solver->unknown));
  PetscCall(fq_petsc_vector(&solver->system, &solver->residual));
  PetscCall(fq_petsc_vector(&solver->system, &solver->spare));
  PetscCall(MatCreateShell(PETSC_COMM_SELF, size, size, size, size, solver, &solver->jacobian));
  PetscCall(MatShellSetOperation(solver->jacobian, MATOP_MULT, (void (*)(void))multiply));
  PetscCall(SNESCreate(PETSC_COMM_SELF, &solver->snes));
  PetscCall(SNESSetOptionsPrefix(solver->snes, "fdnnuq_"));
  PetscCall(SNESSetType(solver->snes, SNESNEWTONLS));
  PetscCall(SNESSetFunction(solver->snes, solver->residual, residual, solver));
  PetscCall(SNESSetJacobian(solver->snes, solver->jacobian, solver->jacobian, linearise, solver));
  PetscCall(SNESSetConvergenceTest(solver->snes, judge, solver, NULL));
  PetscCall(SNESSetTolerances(solver->snes, 0, 0, NEGLIGIBLE_STEP,
                              (PetscInt)solver->settings.max_newton, PETSC_MAX_INT));
  PetscCall(SNESGetLineSearch(solver->snes, &search));
  PetscCall(SNESLineSearchSetTolerances(search, PETSC_DEFAULT, PETSC_MAX_REAL, PETSC_DEFAULT,
                                        PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  return build_linear(solver);
}

static fq_newton_outcome create(fq_newton **out, const fq_newton_system *system,
                                const fq_newton_settings *settings) {
  fq_newton *solver = *out = malloc(sizeof *solver);
  if (!solver)
    return (fq_newton_outcome){FDNNUQ_ERROR_MEMORY, "out of memory"};
  *solver = (fq_newton){*system, *settings, fq_petsc_enter()};
  fq_newton_outcome outcome = solver->start ? fq_petsc_outcome(build(solver)) : finalised;
  fq_petsc_leave();
  return outcome;
}

static bool enter(const fq_newton *solver) {
  return fq_petsc_enter() == solver->start && solver->start;
}

static void destroy(fq_newton *solver) {
  if (enter(solver)) {
    SNESDestroy(&solver->snes);
    MatDestroy(&solver->jacobian);
    VecDestroy(&solver->unknown);
    VecDestroy(&solver->residual);
    VecDestroy(&solver->spare);
  }
  fq_petsc_leave();
  free(solver);
}

static const char SINGULAR[] = "GMRES broke down, so the Jacobian may be singular";

static const char *linear_failure(KSPConvergedReason reason) {
  if (reason == KSP_DIVERGED_ITS)
    return "GMRES reached max_gmres, so it needs a better preconditioner or a larger restart";
  if (reason == KSP_DIVERGED_NANORINF || reason == KSP_DIVERGED_PC_FAILED)
    return "the Jacobian or the preconditioner gave a value that is not finite";
  return SINGULAR;
}

/* The functions below set *why if the iteration has failed. */
typedef PetscErrorCode (*iteration_fn)(fq_newton *solver, const char **why);

/* On a singular matrix, GMRES can claim success for a z that is no solution of J z = residual. */
static PetscErrorCode verify_linear(const fq_newton *solver, Vec z, const char **why) {
  double given, left;
  PetscCall(MatMult(solver->jacobian, z, solver->spare));
  PetscCall(VecAXPY(solver->spare, -1, solver->residual));
  PetscCall(VecNorm(solver->spare, NORM_2, &left));
  PetscCall(VecNorm(solver->residual, NORM_2, &given));
  if (!(left <= fmax(0.1, 2 * solver->settings.tolerance) * given))
    *why = SINGULAR;
  return 0;
}

/* No step reduces |F|. That is success if Newton's own step is down among the rounding errors. */
static PetscErrorCode examine_stall(const fq_newton *solver, const char **why) {
  Vec update;
  double step, size;
  PetscCall(SNESGetSolutionUpdate(solver->snes, &update));
  PetscCall(VecNorm(update, NORM_2, &step));
  PetscCall(VecNorm(solver->unknown, NORM_2, &size));
  if (!(step <= ROUNDING_STEP * size))
    *why = "no step reduces the residual, so there is no solution nearby or the Jacobian is wrong";
  return verify_linear(solver, update, why);
}

static PetscErrorCode iterate_newton(fq_newton *solver, const char **why) {
  SNESConvergedReason reason;
  KSPConvergedReason linear;
  PetscCall(SNESSolve(solver->snes, NULL, solver->unknown));
  PetscCall(SNESGetConvergedReason(solver->snes, &reason));
  PetscCall(KSPGetConvergedReason(solver->gmres, &linear));
  if (reason == SNES_DIVERGED_LINEAR_SOLVE)
    *why = linear_failure(linear);
  else if (reason == SNES_DIVERGED_FUNCTION_NANORINF)
    *why = "the residual is not finite";
  else if (reason == SNES_DIVERGED_MAX_IT)
    *why = "Newton's method reached max_newton";
  else if (reason != SNES_CONVERGED_FNORM_RELATIVE)
    return examine_stall(solver, why);
  return 0;
}

static PetscErrorCode iterate_linear(fq_newton *solver, const char **why) {
  KSPConvergedReason reason;
  PetscCall(VecCopy(solver->unknown, solver->residual));
  PetscCall(set_linear_tolerance(solver, solver->settings.tolerance));
  PetscCall(KSPSolve(solver->gmres, solver->residual, solver->unknown));
  PetscCall(KSPGetConvergedReason(solver->gmres, &reason));
  if (reason > 0)
    return verify_linear(solver, solver->unknown, why);
  *why = linear_failure(reason);
  return 0;
}

static fq_newton_outcome run(fq_newton *solver, iteration_fn iterate, double *values) {
  fq_newton_outcome outcome = finalised;
  const char *why = NULL;
  if (enter(solver)) {
    PetscErrorCode code = VecPlaceArray(solver->unknown, values);
    if (!code) {
      code = iterate(solver, &why);
      VecResetArray(solver->unknown);
    }
    outcome = why ? (fq_newton_outcome){FDNNUQ_NO_SOLUTION, why} : fq_petsc_outcome(code);
  }
  fq_petsc_leave();
  return outcome;
}

static fq_newton_outcome solve(fq_newton *solver, double *u) {
  return run(solver, iterate_newton, u);
}

static fq_newton_outcome solve_linear(fq_newton *solver, double *b) {
  return run(solver, iterate_linear, b);
}

const fq_petsc_module fdnnuq_petsc_module = {FQ_VERSION, fq_petsc_running, fq_petsc_start, create,
                                             solve,      solve_linear,     destroy};
