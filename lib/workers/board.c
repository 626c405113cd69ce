#include "workers/board.h"

#include "base/platform.h"
#include "base/progress.h"
#include <math.h>
#include <sys/mman.h>
#include <time.h>

static size_t board_bytes(size_t workers) {
  return sizeof(fq_board) + workers * sizeof(fq_post);
}

fdnnuq_status fq_board_create(fq_board **out, size_t workers) {
  fq_board *board = fq_map_pages(board_bytes(workers), true);
  if (!board)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory for %zu workers", workers);
  sem_init(&board->bell, 1, 0);
  for (size_t i = 0; i < workers; i++)
    sem_init(&board->posts[i].bell, 1, 0);
  *out = board;
  return FDNNUQ_OK;
}

void fq_board_free(fq_board *board, size_t workers) {
  munmap(board, board_bytes(workers));
}

void fq_board_post(fq_board *board, size_t worker) {
  board->posts[worker].state = FQ_POSTED;
  sem_post(&board->posts[worker].bell);
}

/* The states are the truth, and a bell only ends a sleep. So a clock that is set back can delay a
 * progress report, but no result. */
size_t fq_board_collect(fq_board *board, size_t workers, double seconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  double whole;
  deadline.tv_nsec = (long)(1e9 * modf(1e-9 * (double)deadline.tv_nsec + seconds, &whole));
  deadline.tv_sec += (time_t)whole;
  for (bool rung = true; rung;) {
    rung = sem_timedwait(&board->bell, &deadline) == 0;
    for (size_t i = 0; i < workers; i++)
      if (board->posts[i].state == FQ_DONE) {
        board->posts[i].state = FQ_IDLE;
        return i;
      }
  }
  return FQ_NO_WORKER;
}

void fq_board_close(fq_board *board, size_t workers) {
  board->closing = true;
  for (size_t i = 0; i < workers; i++)
    sem_post(&board->posts[i].bell);
}

bool fq_board_take(fq_board *board, size_t worker) {
  fq_post *post = &board->posts[worker];
  while (post->state != FQ_POSTED && !board->closing)
    sem_wait(&post->bell);
  if (board->closing)
    return false;
  post->state = FQ_RUNNING;
  return true;
}

void fq_board_run(fq_board *board, const fq_crew *crew, size_t worker) {
  const fq_desk *desk = &crew->desks[worker];
  *fq_solve_context_here() = (fq_solve_context){.worker = worker, .abandon = &board->abandon};
  double began = fq_seconds();
  fq_desk_run(desk, crew->model);
  desk->job->seconds = fq_seconds() - began;
}

void fq_board_finish(fq_board *board, size_t worker) {
  board->posts[worker].state = FQ_DONE;
  sem_post(&board->bell);
}
