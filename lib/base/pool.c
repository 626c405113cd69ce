#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Loops in training come microseconds apart, so a thread looks this often before it sleeps. */
enum { SPINS = 20000 };

struct fq_pool {
  pthread_mutex_t lock;
  pthread_cond_t work, done;
  size_t threads, started;
  atomic_size_t named, round, next, inside;
  bool open, closing; /* under the lock; a thread may join a loop only while it is open */
  size_t count;
  fq_task_fn task;
  void *context;
  pthread_t helpers[];
};

static void take_tasks(fq_pool *pool, size_t thread) {
  for (size_t i; (i = atomic_fetch_add(&pool->next, 1)) < pool->count;)
    pool->task(pool->context, i, thread);
}

static void *serve(void *argument) {
  fq_pool *pool = argument;
  size_t thread = atomic_fetch_add(&pool->named, 1) + 1;
  for (size_t seen = 0;;) {
    for (int spin = 0; spin < SPINS && pool->round == seen; spin++)
      continue;
    pthread_mutex_lock(&pool->lock);
    while (pool->round == seen && !pool->closing)
      pthread_cond_wait(&pool->work, &pool->lock);
    seen = pool->round;
    bool joined = pool->open;
    bool closing = pool->closing;
    pool->inside += joined;
    pthread_mutex_unlock(&pool->lock);
    if (closing)
      return NULL;
    if (!joined)
      continue;
    take_tasks(pool, thread);
    pthread_mutex_lock(&pool->lock);
    if (--pool->inside == 0)
      pthread_cond_signal(&pool->done);
    pthread_mutex_unlock(&pool->lock);
  }
}

/* The threads block every signal, which leaves them to the host's own. If some cannot start, the
 * others do their share. */
static void start_threads(fq_pool *pool) {
  sigset_t all;
  sigset_t host;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &host);
  while (pool->started + 1 < pool->threads &&
         pthread_create(&pool->helpers[pool->started], NULL, serve, pool) == 0)
    pool->started++;
  pthread_sigmask(SIG_SETMASK, &host, NULL);
}

fdnnuq_status fq_pool_create(fq_pool **out, size_t threads) {
  *out = NULL;
  if (threads <= 1)
    return FDNNUQ_OK;
  fq_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
  if (!pool)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  pool->threads = threads;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->work, NULL);
  pthread_cond_init(&pool->done, NULL);
  *out = pool;
  return FDNNUQ_OK;
}

void fq_pool_free(fq_pool *pool) {
  if (!pool)
    return;
  pthread_mutex_lock(&pool->lock);
  pool->closing = true;
  pthread_cond_broadcast(&pool->work);
  pthread_mutex_unlock(&pool->lock);
  for (size_t i = 0; i < pool->started; i++)
    pthread_join(pool->helpers[i], NULL);
  pthread_mutex_destroy(&pool->lock);
  pthread_cond_destroy(&pool->work);
  pthread_cond_destroy(&pool->done);
  free(pool);
}

size_t fq_pool_threads(const fq_pool *pool) {
  return pool ? pool->threads : 1;
}

void fq_pool_run(fq_pool *pool, size_t count, fq_task_fn task, void *context) {
  if (!pool || count <= 1) {
    for (size_t i = 0; i < count; i++)
      task(context, i, 0);
    return;
  }
  if (pool->round == 0)
    start_threads(pool);
  pthread_mutex_lock(&pool->lock);
  pool->count = count;
  pool->task = task;
  pool->context = context;
  pool->next = 0;
  pool->open = true;
  pool->round++;
  pthread_cond_broadcast(&pool->work);
  pthread_mutex_unlock(&pool->lock);
  take_tasks(pool, 0);
  for (int spin = 0; spin < SPINS && pool->inside > 0; spin++)
    continue;
  pthread_mutex_lock(&pool->lock);
  pool->open = false;
  while (pool->inside > 0)
    pthread_cond_wait(&pool->done, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

size_t fq_processors(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : 1;
}
