/* A host that starts and ends MPI and PETSc itself. The tests run in order. */
#include "host.h"

#include <petscsys.h>

/* Finalising strands Open MPI's own memory, and that of PETSc objects which are still alive. The
 * other programs here look for leaks. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
  return 1;
}

static const double point[] = {4, 2.5};
static double u[16];

static PetscErrorCode count_error(MPI_Comm comm, int line, const char *function, const char *file,
                                  PetscErrorCode code, PetscErrorType type, const char *message,
                                  void *count) {
  ++*(int *)count;
  return code;
}

static void the_hosts_petsc_is_shared_and_left_as_it_was(void **state) {
  static int errors;
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 1);
  setenv("OMPI_MCA_pml", "ob1", 1);
  setenv("OMPI_MCA_btl", "self", 1);
  assert_int_equal(MPI_Init(NULL, NULL), MPI_SUCCESS);
  assert_int_equal(PetscInitializeNoArguments(), 0);
  PetscOptionsInsertString(NULL, "-snes_max_it 0 -ksp_type preonly -pc_type lu");
  PetscPushErrorHandler(count_error, &errors);
  assert_good_guest();
  assert_true(PETSC_COMM_WORLD == MPI_COMM_WORLD);
  PetscError(PETSC_COMM_SELF, 1, "", "", PETSC_ERR_USER, PETSC_ERROR_INITIAL, "the host's own");
  assert_int_equal(errors, 1);
  PetscPopErrorHandler();
  unsetenv("PETSC_OPTIONS");
}

static void a_model_that_outlives_petsc_fails_cleanly(void **state) {
  fdnnuq_model *used, *unused;
  assert_ok(fdnnuq_diffusion_reaction_create(&used, "n=4"));
  assert_ok(fdnnuq_diffusion_reaction_create(&unused, "n=4"));
  assert_ok(fdnnuq_model_eval(used, point, u));
  assert_int_equal(PetscFinalize(), 0);
  assert_status(fdnnuq_model_eval(used, point, u), FDNNUQ_ERROR_UNAVAILABLE, "finalised");
  assert_status(fdnnuq_model_eval(unused, point, u), FDNNUQ_ERROR_UNAVAILABLE, "finalised");
  fdnnuq_release(used);
  fdnnuq_release(unused);
}

static void with_mpi_alone_the_library_starts_petsc(void **state) {
  fdnnuq_model *model;
  assert_good_guest();
  assert_ok(fdnnuq_diffusion_reaction_create(&model, "n=4"));
  assert_ok(fdnnuq_model_eval(model, point, u));
  assert_int_equal(MPI_Finalize(), MPI_SUCCESS);
  fdnnuq_release(model);
  assert_status(fdnnuq_petsc_start(), FDNNUQ_ERROR_UNAVAILABLE, "MPI has been finalised");
}

TEST_MAIN(TEST(the_hosts_petsc_is_shared_and_left_as_it_was),
          TEST(a_model_that_outlives_petsc_fails_cleanly),
          TEST(with_mpi_alone_the_library_starts_petsc))
