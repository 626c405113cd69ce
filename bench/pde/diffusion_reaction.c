/* The diffusion-reaction solve against PETSc as it is usually used: SNES with an assembled
 * Jacobian, GMRES and ILU(0). The peer keeps its objects between solves, stops at the same
 * residual, and is credited with the best of its four settings. */
#include "harness.h"

#include <math.h>
#include <petscsnes.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) bench_require((call) == 0, "%s failed", #call)

typedef struct {
  int n;
  const double *xi;
  bool linear_guess; /* starts where our solver does, and otherwise from zero */
  double *source;
  SNES snes;
  Mat jacobian;
  Vec u;
} assembled;

/* The five-point stencil's columns, with -1 outside the grid. */
static void stencil(int n, int node, PetscInt columns[5]) {
  columns[0] = node >= n ? node - n : -1;
  columns[1] = node % n > 0 ? node - 1 : -1;
  columns[2] = node;
  columns[3] = node % n < n - 1 ? node + 1 : -1;
  columns[4] = node < n * (n - 1) ? node + n : -1;
}

static PetscErrorCode residual(SNES snes, Vec state, Vec result, void *context) {
  const assembled *peer = context;
  int n = peer->n;
  const double *u;
  double *f;
  PetscCall(VecGetArrayRead(state, &u));
  PetscCall(VecGetArray(result, &f));
  for (int j = 0, k = 0; j < n; j++)
    for (int i = 0; i < n; i++, k++) {
      double around = (j > 0 ? u[k - n] : 0) + (i > 0 ? u[k - 1] : 0) + (i < n - 1 ? u[k + 1] : 0) +
                      (j < n - 1 ? u[k + n] : 0);
      f[k] = (4 * u[k] - around) * (n + 1) * (n + 1) +
             peer->xi[1] / peer->xi[0] * (exp(peer->xi[0] * u[k]) - 1) - peer->source[k];
    }
  PetscCall(VecRestoreArray(result, &f));
  return VecRestoreArrayRead(state, &u);
}

static PetscErrorCode jacobian(SNES snes, Vec state, Mat matrix, Mat same, void *context) {
  const assembled *peer = context;
  double side = -(peer->n + 1.0) * (peer->n + 1.0);
  const double *u;
  PetscCall(VecGetArrayRead(state, &u));
  for (PetscInt k = 0; k < peer->n * peer->n; k++) {
    PetscInt columns[5];
    double row[] = {side, side, peer->xi[1] * exp(peer->xi[0] * u[k]) - 4 * side, side, side};
    stencil(peer->n, k, columns);
    PetscCall(MatSetValues(matrix, 1, &k, 5, columns, row, INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(state, &u));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
}

static void assembled_init(assembled *peer, bool eisenstat_walker) {
  int n = peer->n, size = n * n;
  KSP gmres;
  PC preconditioner;
  peer->source = calloc(size, sizeof(double));
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      peer->source[j * n + i] =
          100 * sin(2 * M_PI * (i + 1) / (n + 1)) * sin(2 * M_PI * (j + 1) / (n + 1));
  CHECK(VecCreateSeq(PETSC_COMM_SELF, size, &peer->u));
  CHECK(MatCreateSeqAIJ(PETSC_COMM_SELF, size, size, 5, NULL, &peer->jacobian));
  CHECK(SNESCreate(PETSC_COMM_SELF, &peer->snes));
  CHECK(SNESSetFunction(peer->snes, NULL, residual, peer));
  CHECK(SNESSetJacobian(peer->snes, peer->jacobian, peer->jacobian, jacobian, peer));
  /* The source's norm is 50 (n + 1). */
  CHECK(SNESSetTolerances(peer->snes, 1e-10 * 50 * (n + 1), 0, 0, 100, PETSC_DEFAULT));
  CHECK(SNESKSPSetUseEW(peer->snes, eisenstat_walker));
  CHECK(SNESGetKSP(peer->snes, &gmres));
  CHECK(KSPSetType(gmres, KSPGMRES));
  CHECK(KSPGetPC(gmres, &preconditioner));
  CHECK(PCSetType(preconditioner, PCILU));
}

static void assembled_solve(void *context) {
  const assembled *peer = context;
  const double *xi = peer->xi;
  double *u, eigenvalue = 2 * pow(2 * (peer->n + 1) * sin(M_PI / (peer->n + 1)), 2);
  double cap = log1p(100 * xi[0] / xi[1]) / xi[0];
  CHECK(VecGetArray(peer->u, &u));
  for (int k = 0; k < peer->n * peer->n; k++)
    u[k] = peer->linear_guess ? fmin(peer->source[k] / (eigenvalue + xi[1]), cap) : 0;
  CHECK(VecRestoreArray(peer->u, &u));
  CHECK(SNESSolve(peer->snes, NULL, peer->u));
}

/* Checks the peer's answer, and frees it. */
static void assembled_finish(assembled *peer, const double *expected) {
  const double *u;
  CHECK(VecGetArrayRead(peer->u, &u));
  for (int k = 0; k < peer->n * peer->n; k++)
    bench_require(fabs(u[k] - expected[k]) < 1e-8, "the solutions differ at node %d", k);
  CHECK(VecRestoreArrayRead(peer->u, &u));
  CHECK(SNESDestroy(&peer->snes));
  CHECK(MatDestroy(&peer->jacobian));
  CHECK(VecDestroy(&peer->u));
  free(peer->source);
}

typedef struct {
  fdnnuq_model *model;
  const double *xi;
  double *u;
} built_in;

static void built_in_solve(void *context) {
  const built_in *ours = context;
  BENCH_OK(fdnnuq_model_eval(ours->model, ours->xi, ours->u));
}

static void compare(int n, const double *xi, double target) {
  enum { SETTINGS = 4 };
  char text[100];
  (void)snprintf(text, sizeof text, "n=%d", n);
  built_in ours = {.xi = xi, .u = calloc((size_t)n * n, sizeof(double))};
  BENCH_OK(fdnnuq_diffusion_reaction_create(&ours.model, text));
  assembled peers[SETTINGS];
  bench_job jobs[1 + SETTINGS] = {{built_in_solve, &ours}};
  for (int i = 0; i < SETTINGS; i++) {
    peers[i] = (assembled){n, xi, i % 2};
    assembled_init(&peers[i], i / 2);
    jobs[1 + i] = (bench_job){assembled_solve, &peers[i]};
  }
  bench_time(1 + SETTINGS, jobs);
  double best = INFINITY;
  for (int i = 0; i < SETTINGS; i++) {
    best = fmin(best, jobs[1 + i].seconds);
    assembled_finish(&peers[i], ours.u);
  }
  char peer[60];
  (void)snprintf(peer, sizeof peer, "PETSc %d.%d, assembled, ILU(0)", PETSC_VERSION_MAJOR,
                 PETSC_VERSION_MINOR);
  (void)snprintf(text, sizeof text, "Diffusion-reaction solve, %d x %d, at (%g, %g)", n, n, xi[0],
                 xi[1]);
  BENCH_ROW(.work = text, .unit = "s", .ours = jobs[0].seconds, .peer = peer, .theirs = best,
            .target = target);
  fdnnuq_release(ours.model);
  free(ours.u);
}

int main(void) {
  BENCH_OK(fdnnuq_petsc_start());
  compare(64, (double[]){1, 0.1}, 15);
  compare(64, (double[]){10, 10}, 2);
  compare(16, (double[]){4, 2.5}, 2);
  if (!bench_quick())
    compare(150, (double[]){4, 2.5}, 2);
  return 0;
}
