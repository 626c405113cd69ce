/* A pool of threads for loops whose result does not depend on who runs which index. */
#ifndef FQ_BASE_POOL_H
#define FQ_BASE_POOL_H

#include "base/error.h"
#include "base/platform.h"

typedef struct fq_pool fq_pool;

/* `thread` is below fq_pool_threads, for choosing a workspace. */
typedef void (*fq_task_fn)(void *context, size_t index, size_t thread);

/* Threads start on first use. With one thread *out is NULL, which is a valid, serial pool. */
fdnnuq_status fq_pool_create(fq_pool **out, size_t threads);
void fq_pool_free(fq_pool *pool);
size_t fq_pool_threads(const fq_pool *pool);

/* Runs task(context, i, thread) for each i below `count`, and returns when all are done. The
 * caller works too, as thread 0. Not from inside a task. */
void fq_pool_run(fq_pool *pool, size_t count, fq_task_fn task, void *context);

#endif
