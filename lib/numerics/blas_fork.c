/* The private OpenBLAS locks its pool of buffers, and a fork while another thread holds that lock
 * leaves the child waiting for ever at its first matrix product. The link wraps the pool's two
 * functions, so that a fork can wait until no thread is inside them. */
#include <pthread.h>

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
