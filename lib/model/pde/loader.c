#include "model/pde/loader.h"

#include "base/platform.h"
#include "base/text.h"
#include "model/pde/host_state.h"
#include <dlfcn.h>
#include <fdnnuq/pde.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MODULE_FILE "libfdnnuq_petsc.so"
#define REMEDY                                                                                     \
  "Install PETSc (on Debian and Ubuntu: apt-get install petsc-dev), and build libfdnnuq "          \
  "with -Dpetsc=enabled"

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static const fq_petsc_module *loaded;

static void lock(void) {
  pthread_mutex_lock(&loading);
}

static void unlock(void) {
  pthread_mutex_unlock(&loading);
}

static void guard_forks(void) {
  pthread_atfork(lock, unlock, unlock);
}

static fdnnuq_status locate(char path[PATH_MAX]) {
  const char *chosen = secure_getenv("FDNNUQ_PETSC_MODULE");
  if (chosen && chosen[0]) {
    fq_format(path, PATH_MAX, "%s", chosen);
    return FDNNUQ_OK;
  }
  char resolved[PATH_MAX];
  const char *folder = fq_petsc_folder ? fq_petsc_folder : fq_library_folder(resolved);
  const char *const places[] = {"", "/model/pde/petsc"}; /* installed, and in the build tree */
  for (size_t i = 0; folder && i < FQ_COUNT(places); i++) {
    fq_format(path, PATH_MAX, "%s%s/" MODULE_FILE, folder, places[i]);
    if (access(path, F_OK) == 0)
      return FDNNUQ_OK;
  }
  return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE,
                 "this model needs PETSc, but there is no " MODULE_FILE " in %s. " REMEDY,
                 folder ? folder : "the library's folder");
}

static fdnnuq_status open_module(void) {
  char path[PATH_MAX];
  FQ_TRY(locate(path));
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  const fq_petsc_module *module = library ? dlsym(library, "fdnnuq_petsc_module") : NULL;
  if (!module)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "cannot load the PETSc module: %s. " REMEDY,
                   dlerror());
  if (strcmp(module->version, FQ_VERSION) != 0)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "%s belongs to libfdnnuq %s, but this is " FQ_VERSION,
                   path, module->version);
  loaded = module;
  return FDNNUQ_OK;
}

/* Alone, MPI needs no daemon, network, session folder or survey of the hardware. */
static const char *const lone_process[][2] = {
    {"OMPI_MCA_ess_singleton_isolated", "1"},
    {"OMPI_MCA_orte_create_session_dirs", "0"},
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self"},
    {"OMPI_MCA_mpi_warn_on_fork", "0"},
    {"HWLOC_PLUGINS_PATH", ""},
    {"HWLOC_SYNTHETIC", "pu:1"},
};

/* Changes the environment, which the caller restores. */
static fdnnuq_status open_and_start(void) {
  bool launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
  for (size_t i = 0; !launched && i < FQ_COUNT(lone_process); i++)
    setenv(lone_process[i][0], lone_process[i][1], 1);
  setenv("OMPI_MCA_opal_signal", "", 1);
  unsetenv("PETSC_OPTIONS");
  unsetenv("PETSC_OPTIONS_YAML");
  if (!loaded)
    FQ_TRY(open_module());
  fq_newton_outcome outcome = loaded->start(launched);
  if (outcome.status != FDNNUQ_OK)
    return FQ_FAIL(outcome.status, "cannot start PETSc: %s", outcome.why);
  return FDNNUQ_OK;
}

fdnnuq_status fq_petsc_load(const fq_petsc_module **module) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guard_forks);
  lock();
  fdnnuq_status status =
      loaded && loaded->running() ? FDNNUQ_OK : fq_keeping_host_state(open_and_start);
  *module = loaded;
  unlock();
  return status;
}

fdnnuq_status fdnnuq_petsc_start(void) {
  const fq_petsc_module *module;
  return fq_petsc_load(&module);
}
