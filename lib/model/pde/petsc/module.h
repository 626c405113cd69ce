/* What the files of the PETSc module share. */
#ifndef FQ_MODEL_PDE_PETSC_MODULE_H
#define FQ_MODEL_PDE_PETSC_MODULE_H

#include "model/pde/newton.h"
#include <petscsnes.h>

/* The present names, in older releases. */
#if PETSC_VERSION_LT(3, 22, 0)
#define PetscOptionsPushCreateViewerOff PetscOptionsPushGetViewerOff
#define PetscOptionsPopCreateViewerOff PetscOptionsPopGetViewerOff
#endif
#if PETSC_VERSION_LT(3, 25, 0)
#define SNES_DIVERGED_FUNCTION_NANORINF SNES_DIVERGED_FNORM_NAN
#endif
#if PETSC_VERSION_LT(3, 26, 0)
#define KSPOrthogonalizationSet KSPGMRESSetOrthogonalization
#define KSPOrthogonalizationModifiedGramSchmidt KSPGMRESModifiedGramSchmidtOrthogonalization
#endif

bool fq_petsc_running(void);
fq_newton_outcome fq_petsc_start(bool launched);

/* PETSc is not thread-safe, so every use of it stands between these two. In between, its errors
 * are returned and not printed. Entering gives a number that differs for each start of PETSc, and
 * is 0 if it has been finalised, when nothing but leaving is allowed. */
unsigned fq_petsc_enter(void);
void fq_petsc_leave(void);

/* FDNNUQ_OK for 0, and otherwise an error with PETSc's description. */
fq_newton_outcome fq_petsc_outcome(PetscErrorCode code);

/* A vector that, like its duplicates, does its arithmetic with the system's functions. */
PetscErrorCode fq_petsc_vector(const fq_newton_system *system, Vec *out);

#endif
