/* Starting PETSc inside someone else's process, and taking turns at it. */
#include "model/pde/petsc/module.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned starts, current_start;
static pid_t mpi_owner;

static void lock(void) {
  pthread_mutex_lock(&turn);
}

static void unlock(void) {
  pthread_mutex_unlock(&turn);
}

/* The child's thread has a new id, so it cannot unlock what the parent's locked. */
static void renew_lock(void) {
  turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* A fork waits its turn, so the child never sees PETSc's globals half changed. */
__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(lock, unlock, renew_lock);
}

static bool mpi_has_ended(void) {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended;
}

unsigned fq_petsc_enter(void) {
  lock();
  if (current_start && mpi_has_ended())
    current_start = 0;
  if (current_start) {
    PetscPushErrorHandler(PetscReturnErrorHandler, NULL);
    PetscOptionsPushCreateViewerOff(PETSC_TRUE); /* or every solve searches the options */
  }
  return current_start;
}

void fq_petsc_leave(void) {
  if (current_start) {
    PetscOptionsPopCreateViewerOff();
    PetscPopErrorHandler();
  }
  unlock();
}

bool fq_petsc_running(void) {
  bool running = fq_petsc_enter() != 0;
  fq_petsc_leave();
  return running;
}

fq_newton_outcome fq_petsc_outcome(PetscErrorCode code) {
  const char *text = NULL;
  if (!code)
    return (fq_newton_outcome){FDNNUQ_OK};
  PetscErrorMessage(code, &text, NULL);
  return (fq_newton_outcome){code == PETSC_ERR_MEM ? FDNNUQ_ERROR_MEMORY : FDNNUQ_ERROR_SOLVER,
                             text ? text : "an error inside PETSc"};
}

static PetscErrorCode note_end(void) {
  current_start = 0;
  return 0;
}

/* A launcher counts a rank that exits without finalising as a failed job. Finalising waits for
 * the other ranks, so a rank that is failing must not. */
static void end_mpi(int exit_status, void *unused) {
  if (exit_status == 0 && getpid() == mpi_owner && !mpi_has_ended())
    MPI_Finalize();
}

/* Defined in a host that runs under LeakSanitizer. */
extern void __lsan_disable(void) __attribute__((weak));
extern void __lsan_enable(void) __attribute__((weak));

/* Open MPI loses a few bytes as it starts, which would fail such a host's own leak checks. */
static bool initialise_mpi(void) {
  int provided = 0;
  if (__lsan_disable)
    __lsan_disable();
  int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  if (__lsan_enable)
    __lsan_enable();
  return code == MPI_SUCCESS;
}

static PetscErrorCode start_mpi(bool launched) {
  int started = 0;
  MPI_Initialized(&started);
  if (started)
    return 0;
  if (!initialise_mpi())
    return PETSC_ERR_MPI;
  mpi_owner = getpid();
  return launched && on_exit(end_mpi, NULL) ? PETSC_ERR_MEM : 0;
}

static PetscErrorCode start_petsc(void) {
  static char *words[] = {"fdnnuq", "-no_signal_handler", "-skip_petscrc", NULL};
  static char **arguments = words;
  static int count = 3;
  /* On any larger communicator, starting would wait for ranks that may never come. */
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  return PetscInitialize(&count, &arguments, NULL, NULL);
}

static fq_newton_outcome start(bool launched) {
  PetscInt major = 0, minor = 0;
  PetscGetVersionNumber(&major, &minor, NULL, NULL);
  if (major != PETSC_VERSION_MAJOR || minor != PETSC_VERSION_MINOR)
    return (fq_newton_outcome){
        FDNNUQ_ERROR_UNAVAILABLE,
        "the process has another version of it than the module was built for"};
  if (mpi_has_ended())
    return (fq_newton_outcome){FDNNUQ_ERROR_UNAVAILABLE, "MPI has been finalised"};
  PetscErrorCode code = start_mpi(launched);
  if (!code && !PetscInitializeCalled)
    code = start_petsc();
  if (!code)
    code = PetscRegisterFinalize(note_end);
  if (!code)
    current_start = ++starts;
  return fq_petsc_outcome(code);
}

fq_newton_outcome fq_petsc_start(bool launched) {
  lock();
  fq_newton_outcome outcome = fq_petsc_running() ? fq_petsc_outcome(0) : start(launched);
  unlock();
  return outcome;
}
