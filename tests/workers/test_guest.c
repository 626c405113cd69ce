/* A run leaves its host as it found it. */
#include "inference.h"
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
  struct {
    void (*handler)(int);
    int flags, blocked;
  } signals[NSIG];
  char environment[1 << 16];
  char locale[256];
  locale_t thread_locale;
  int rounding, traps, flushes_to_zero, blas_threads;
  size_t descriptors;
} host_state;

/* The host's own OpenBLAS, which is not the library's. */
static void *host_blas(const char *symbol) {
  static void *blas;
  blas = blas ? blas : dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
  assert_non_null(blas);
  return dlsym(blas, symbol);
}

static size_t count_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  assert_non_null(folder);
  size_t count = 0;
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

static void observe(host_state *host) {
  memset(host, 0, sizeof *host);
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    host->signals[number].handler = action.sa_handler;
    host->signals[number].flags = action.sa_flags;
    host->signals[number].blocked = sigismember(&mask, number);
  }
  for (char **entry = environ; *entry; entry++)
    strncat(host->environment, *entry, sizeof host->environment - 1 - strlen(host->environment));
  (void)snprintf(host->locale, sizeof host->locale, "%s", setlocale(LC_ALL, NULL));
  host->thread_locale = uselocale((locale_t)0);
  host->rounding = fegetround();
  host->traps = fegetexcept();
  volatile double tiny = 0x1p-1022;
  host->flushes_to_zero = tiny / 2 == 0;
  host->blas_threads = ((int (*)(void))host_blas("openblas_get_num_threads"))();
  host->descriptors = count_descriptors();
}

static void on_signal(int number) {}

static void the_host_is_unchanged(void **state) {
  static const char *const ways[] = {"workers=1", "workers=4", "workers=4 processes=true"};
  static host_state before;
  static host_state after;
  (void)signal(SIGCHLD, on_signal);
  (void)signal(SIGALRM, on_signal);
  (void)signal(SIGINT, on_signal);
  assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
  ((void (*)(int))host_blas("openblas_set_num_threads"))(2);
  for (size_t i = 0; i < COUNT(ways); i++) {
    toy *solver = toy_create();
    solver->crash_every = strstr(ways[i], "processes") ? 50 : 0;
    const char *path = fresh_path();
    fesetround(i == 1 ? FE_UPWARD : FE_TONEAREST);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); /* as -ffpe-trap does */
    observe(&before);
    fdnnuq_problem *problem = toy_problem(toy_model(solver, "thread_safe=true"), NULL);
    fdnnuq_release(infer(problem, text(SHORT_EXACT " %s journal='%s'", ways[i], path)));
    fdnnuq_release(problem);
    observe(&after);
    fedisableexcept(FE_ALL_EXCEPT);
    assert_memory_equal(&before, &after, sizeof before);
  }
}

TEST_MAIN(TEST(the_host_is_unchanged))
