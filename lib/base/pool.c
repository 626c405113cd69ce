#include "base/pool.h"

#include "base/progress.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Loops in training come microseconds apart, and waking a thread takes longer than that. So a
 * thread looks for this many seconds before it sleeps. */
static const double patience = 1e-4;

/* Each thread has a range of a loop's indices, and takes the others' only when that is done. So it
 * gets the same ones loop after loop, and their data stay in its cache. */
typedef struct {
  atomic_size_t next;
  size_t end;
  pthread_t helper;
  char apart[104]; /* from the next one's cache line */
} share;

struct fq_pool {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  size_t threads, started;
  atomic_size_t named, round, inside, sleepers;
  atomic_bool open, closing; /* a thread may join a loop only while it is open */
  fq_task_fn task;
  void *context;
  char apart[64];
  share shares[];
};

static void take_tasks(fq_pool *pool, size_t thread) {
  for (size_t k = 0; k < pool->threads; k++) {
    share *from = &pool->shares[(thread + k) % pool->threads];
    for (size_t i; from->next < from->end && (i = from->next++) < from->end;)
      pool->task(pool->context, i, thread);
  }
}

/* Returns once *counter == value is `equal`. Whoever makes it so calls wake. */
static void await(fq_pool *pool, const atomic_size_t *counter, size_t value, bool equal) {
  for (double since = fq_seconds(); fq_seconds() < since + patience;)
    for (int look = 0; look < 200; look++)
      if ((*counter == value) == equal)
        return;
  pthread_mutex_lock(&pool->lock);
  pool->sleepers++;
  while ((*counter == value) != equal)
    pthread_cond_wait(&pool->changed, &pool->lock);
  pool->sleepers--;
  pthread_mutex_unlock(&pool->lock);
}

static void wake(fq_pool *pool) {
  if (pool->sleepers == 0)
    return;
  pthread_mutex_lock(&pool->lock);
  pthread_mutex_unlock(&pool->lock);
  pthread_cond_broadcast(&pool->changed);
}

static void *serve(void *argument) {
  fq_pool *pool = argument;
  size_t thread = ++pool->named;
  for (size_t seen = 0;;) {
    await(pool, &pool->round, seen, false);
    seen = pool->round;
    if (pool->closing)
      return NULL;
    pool->inside++;
    if (pool->open)
      take_tasks(pool, thread);
    if (--pool->inside == 0)
      wake(pool);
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
         pthread_create(&pool->shares[pool->started].helper, NULL, serve, pool) == 0)
    pool->started++;
  pthread_sigmask(SIG_SETMASK, &host, NULL);
}

fdnnuq_status fq_pool_create(fq_pool **out, size_t threads) {
  *out = NULL;
  if (threads <= 1)
    return FDNNUQ_OK;
  fq_pool *pool = calloc(1, sizeof *pool + threads * sizeof(share));
  if (!pool)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  pool->threads = threads;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->changed, NULL);
  *out = pool;
  return FDNNUQ_OK;
}

void fq_pool_free(fq_pool *pool) {
  if (!pool)
    return;
  pool->closing = true;
  pool->round++;
  wake(pool);
  for (size_t i = 0; i < pool->started; i++)
    pthread_join(pool->shares[i].helper, NULL);
  pthread_mutex_destroy(&pool->lock);
  pthread_cond_destroy(&pool->changed);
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
  pool->task = task;
  pool->context = context;
  for (size_t t = 0; t < pool->threads; t++) {
    pool->shares[t].next = (count * t + pool->threads - 1) / pool->threads;
    pool->shares[t].end = (count * (t + 1) + pool->threads - 1) / pool->threads;
  }
  pool->open = true;
  pool->round++;
  wake(pool);
  take_tasks(pool, 0);
  pool->open = false;
  await(pool, &pool->inside, 0, true);
}
