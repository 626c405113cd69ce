/* PETSc's sequential vector, with every operation that Newton-GMRES would send to the host's BLAS
 * replaced. PETSc's public headers offer no way to do that, and the private one pays: on the host's
 * BLAS, a solve of 256 x 256 nodes takes 1.5 times the processor time, and from 128 x 128 its last
 * bits change with the host's thread count, so that a journal could not be replayed. */
#include "model/pde/petsc/module.h"

#include <math.h>
#include <petsc/private/vecimpl.h>

static const fq_newton_system *system_of(Vec x) {
  void *system = NULL;
  PetscContainer container = NULL;
  PetscObjectQuery((PetscObject)x, "fdnnuq", (PetscObject *)&container);
  PetscContainerGetPointer(container, &system);
  return system;
}

/* The array is the first member of every native vector's data. */
static double *values(Vec x) {
  return *(double **)x->data;
}

static PetscErrorCode dots(Vec x, PetscInt count, const Vec *others, PetscScalar *results) {
  const fq_newton_system *system = system_of(x);
  for (PetscInt i = 0; i < count; i++)
    results[i] = system->dot(system->size, values(x), values(others[i]));
  return 0;
}

static PetscErrorCode dot(Vec x, Vec y, PetscScalar *result) {
  return dots(x, 1, &y, result);
}

static PetscErrorCode norm(Vec x, NormType type, PetscReal *result) {
  PetscCheck(type == NORM_2, PETSC_COMM_SELF, PETSC_ERR_SUP, "Only the 2-norm is provided");
  PetscCall(dot(x, x, result));
  *result = sqrt(*result);
  return 0;
}

static PetscErrorCode add_many(Vec y, PetscInt count, const PetscScalar *weights, Vec *others) {
  const fq_newton_system *system = system_of(y);
  for (PetscInt i = 0; i < count; i++)
    system->axpy(system->size, weights[i], values(others[i]), values(y));
  return PetscObjectStateIncrease((PetscObject)y);
}

static PetscErrorCode add(Vec y, PetscScalar weight, Vec x) {
  return add_many(y, 1, &weight, &x);
}

static PetscErrorCode scale(Vec x, PetscScalar factor) {
  double *array = values(x);
  for (PetscInt i = 0; i < x->map->n; i++)
    array[i] *= factor;
  return 0;
}

static PetscErrorCode duplicate(Vec x, Vec *out) {
  return fq_petsc_vector(system_of(x), out);
}

PetscErrorCode fq_petsc_vector(const fq_newton_system *system, Vec *out) {
  PetscContainer container;
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, (PetscInt)system->size, out));
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, (void *)system));
  PetscCall(PetscObjectCompose((PetscObject)*out, "fdnnuq", (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  VecOps operations = (*out)->ops;
  operations->dot = operations->dot_local = dot;
  operations->mdot = operations->mdot_local = dots;
  operations->norm = operations->norm_local = norm;
  operations->axpy = add;
  operations->maxpy = add_many;
  operations->scale = scale;
  operations->duplicate = duplicate;
  return 0;
}
