/* The board on which jobs pass between the door and its worker threads or processes. It uses only
 * atomics and semaphores, so a process that dies at any moment leaves nothing locked. */
#ifndef FQ_WORKERS_BOARD_H
#define FQ_WORKERS_BOARD_H

#include "workers/crew.h"
#include <semaphore.h>

typedef enum { FQ_IDLE, FQ_POSTED, FQ_RUNNING, FQ_DONE } fq_post_state;

typedef struct fq_post {
  _Alignas(64) atomic_int state;
  sem_t bell;
} fq_post;

typedef struct fq_board {
  sem_t bell; /* rung when a job is done */
  atomic_bool abandon, closing;
  fq_post posts[];
} fq_board;

/* In memory that is shared with processes forked later. */
fdnnuq_status fq_board_create(fq_board **out, size_t workers);
void fq_board_free(fq_board *board, size_t workers);

/* The door's side. */
void fq_board_post(fq_board *board, size_t worker);
size_t fq_board_collect(fq_board *board, size_t workers, double seconds);
void fq_board_close(fq_board *board, size_t workers);

/* A worker's side. The first waits for a job, and is false once the board is closed. */
bool fq_board_take(fq_board *board, size_t worker);
void fq_board_run(fq_board *board, const fq_crew *crew, size_t worker);
void fq_board_finish(fq_board *board, size_t worker);

#endif
