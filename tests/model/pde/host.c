#include "host.h"

#include <cblas.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

static void handler(int number) {}

/* One line for each thing that must not change. */
static char *describe_process(void) {
  char *text;
  size_t bytes;
  FILE *lines = open_memstream(&text, &bytes);
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    fprintf(lines, "signal %d: %p %d\n", number, (void *)action.sa_handler,
            sigismember(&mask, number));
  }
  for (char **entry = environ; *entry; entry++)
    fprintf(lines, "%s\n", *entry);
  volatile double tiny = 1e-308;
  fprintf(lines, "locale %s\nrounding %d\ntraps %d\nsubnormal %a\nBLAS threads %d\n",
          setlocale(LC_ALL, NULL), fegetround(), fegetexcept(), tiny / 4,
          openblas_get_num_threads());
  fclose(lines);
  return text;
}

/* The host's BLAS shares out vectors of more than 10,000 values. */
enum { NODES = 128 * 128 };

static void solve(double *results) {
  fdnnuq_model *model;
  const double x[] = {4, 2.5};
  assert_ok(fdnnuq_diffusion_reaction_create(&model, "n=128"));
  assert_ok(fdnnuq_model_eval(model, x, results));
  assert_ok(fdnnuq_model_adjoint(model, x, results, results + NODES));
  fdnnuq_release(model);
}

void assert_good_guest(void) {
  static double threaded[NODES + 2], serial[NODES + 2];
  signal(SIGTERM, handler);
  signal(SIGPIPE, SIG_IGN);
  setenv("OMPI_MCA_pml", "the host's own", 1);
  setenv("PETSC_OPTIONS", "-log_view -options_file /no/such/file", 1);
  assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
  fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO);
  openblas_set_num_threads(3);
  char *before = describe_process();
  solve(threaded);
  char *after = describe_process();
  assert_string_equal(before, after);
  openblas_set_num_threads(1);
  solve(serial);
  assert_memory_equal(threaded, serial, sizeof serial);
  fedisableexcept(FE_DIVBYZERO);
  fesetround(FE_TONEAREST);
  free(before);
  free(after);
}
