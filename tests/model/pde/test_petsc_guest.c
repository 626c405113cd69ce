/* A host that knows nothing of PETSc. The tests run in order, from before it is loaded. */
#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_missing_module_says_what_to_install(void **state) {
  fdnnuq_model *model;
  setenv("FDNNUQ_PETSC_MODULE", scratch_path("absent.so"), 1);
  assert_status(fdnnuq_diffusion_reaction_create(&model, NULL), FDNNUQ_ERROR_UNAVAILABLE,
                "apt-get install");
  assert_null(model);
  assert_status(fdnnuq_petsc_start(), FDNNUQ_ERROR_UNAVAILABLE, "absent.so");
  unsetenv("FDNNUQ_PETSC_MODULE");
}

static void starting_petsc_leaves_the_process_as_it_was(void **state) {
  FILE *settings = fopen(scratch_path(".petscrc"), "w");
  fputs("-options_file /no/such/file\n", settings);
  fclose(settings);
  assert_int_equal(chdir(scratch_path(".")), 0);
  assert_good_guest();
  assert_null(dlsym(RTLD_DEFAULT, "PetscInitialize"));
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no daemon */
}

enum { NODES = 8 * 8 };
static const double point[] = {10, 10};
static atomic_bool done;

static void *keep_solving(void *model) {
  double u[NODES];
  while (!done)
    fdnnuq_model_eval(model, point, u);
  return NULL;
}

static void a_fork_works_while_another_thread_is_inside_petsc(void **state) {
  fdnnuq_model *busy, *model;
  double expected[NODES], u[NODES];
  assert_ok(fdnnuq_diffusion_reaction_create(&busy, "n=8"));
  assert_ok(fdnnuq_diffusion_reaction_create(&model, "n=8"));
  assert_ok(fdnnuq_model_eval(model, point, expected));
  assert_ok(fdnnuq_model_eval(busy, point, u));
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, keep_solving, busy), 0);
  int status = 0;
  for (int trial = 0; trial < 200 && status == 0; trial++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(60);
      bool solved =
          fdnnuq_petsc_start() == FDNNUQ_OK && fdnnuq_model_eval(model, point, u) == FDNNUQ_OK;
      _exit(!solved || memcmp((char *)u, (char *)expected, sizeof u) != 0);
    }
    waitpid(child, &status, 0);
  }
  done = true;
  pthread_join(thread, NULL);
  assert_int_equal(status, 0);
  fdnnuq_release(busy);
  fdnnuq_release(model);
}

TEST_MAIN(TEST(a_missing_module_says_what_to_install),
          TEST(starting_petsc_leaves_the_process_as_it_was),
          TEST(a_fork_works_while_another_thread_is_inside_petsc))
