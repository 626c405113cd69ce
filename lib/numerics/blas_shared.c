/* An OpenBLAS that the host may use too. Its thread count is one while any of our threads is inside
 * it, and is put back when the last leaves. */
#include "numerics/blas.h"

#include <cblas.h>
#include <pthread.h>

/* An OpenMP build also looks at, and sets, the calling thread's own count. */
extern int omp_get_max_threads(void) __attribute__((weak));
extern void omp_set_num_threads(int threads) __attribute__((weak));

static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t none_inside = PTHREAD_COND_INITIALIZER;
static int inside, forks_waiting, host_threads;

/* A fork waits for an empty OpenBLAS, or the child might find its pool of buffers locked. */
static void before_fork(void) {
  pthread_mutex_lock(&count_lock);
  for (forks_waiting++; inside;)
    pthread_cond_wait(&none_inside, &count_lock);
  forks_waiting--;
}

static void in_parent(void) {
  pthread_cond_broadcast(&none_inside);
  pthread_mutex_unlock(&count_lock);
}

static void in_child(void) {
  forks_waiting = 0;
  none_inside = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  pthread_mutex_unlock(&count_lock);
}

__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}

int fq_blas_enter(void) {
  int openmp_threads = omp_get_max_threads ? omp_get_max_threads() : 1;
  pthread_mutex_lock(&count_lock);
  while (forks_waiting)
    pthread_cond_wait(&none_inside, &count_lock);
  if (inside++ == 0 && (host_threads = openblas_get_num_threads()) > 1)
    openblas_set_num_threads(1);
  pthread_mutex_unlock(&count_lock);
  if (omp_set_num_threads)
    omp_set_num_threads(1);
  return openmp_threads;
}

void fq_blas_leave(const int *openmp_threads) {
  pthread_mutex_lock(&count_lock);
  if (--inside == 0) {
    if (host_threads > 1)
      openblas_set_num_threads(host_threads);
    pthread_cond_broadcast(&none_inside);
  }
  pthread_mutex_unlock(&count_lock);
  if (omp_set_num_threads)
    omp_set_num_threads(*openmp_threads);
}
