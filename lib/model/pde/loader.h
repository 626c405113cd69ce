/* Finding, loading and starting the PETSc module. */
#ifndef FQ_MODEL_PDE_LOADER_H
#define FQ_MODEL_PDE_LOADER_H

#include "model/pde/newton.h"

/* Lends the module, with PETSc running, for the life of the process. Any thread. */
fdnnuq_status fq_petsc_load(const fq_petsc_module **module);

/* The module's folder. Defined only in programs that link the core statically. */
extern const char fq_petsc_folder[] __attribute__((weak, visibility("hidden")));

#endif
