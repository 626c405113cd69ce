/* A static OpenBLAS, hidden in the library. The link wraps some of the functions that it calls. */
#include <pthread.h>

/* These are all the ways in which it learns a thread count, with POSIX threads or with OpenMP. So
 * it starts no threads, and the host's own copy is left alone. */
#define ANSWER(function, value)                                                                    \
  int fq_blas_##function(void) __asm__("__wrap_" #function);                                       \
  int fq_blas_##function(void) {                                                                   \
    return value;                                                                                  \
  }
ANSWER(openblas_num_threads_env, 1)
ANSWER(omp_get_max_threads, 1)
ANSWER(omp_get_num_places, 0)

/* It locks its pool of buffers, and a fork while another thread holds that lock leaves the child
 * waiting for ever at its first matrix product. So a fork waits until no thread is in the pool. */
void *fq_blas_take(int position) __asm__("__wrap_blas_memory_alloc");
void fq_blas_return(void *buffer) __asm__("__wrap_blas_memory_free");
void *fq_blas_real_take(int position) __asm__("__real_blas_memory_alloc");
void fq_blas_real_return(void *buffer) __asm__("__real_blas_memory_free");

static pthread_mutex_t pool = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
  pthread_mutex_lock(&pool);
}

static void unlock(void) {
  pthread_mutex_unlock(&pool);
}

/* Registered first, so taken last: a thread may want this lock while it holds any other. */
__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(lock, unlock, unlock);
}

void *fq_blas_take(int position) {
  lock();
  void *buffer = fq_blas_real_take(position);
  unlock();
  return buffer;
}

void fq_blas_return(void *buffer) {
  lock();
  fq_blas_real_return(buffer);
  unlock();
}
