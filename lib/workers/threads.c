/* A crew of threads, each started when it is first needed. They keep the caller's signal mask,
 * which the programs that a callback starts inherit. */
#include "workers/board.h"

#include "base/text.h"
#include <sys/resource.h>

typedef struct {
  fq_crew *crew;
  size_t index;
  pthread_t thread;
  bool started;
} member;

typedef struct {
  fq_board *board;
  member *members;
} threads;

static void *serve(void *argument) {
  const member *self = argument;
  fq_board *board = ((threads *)self->crew->state)->board;
  while (fq_board_take(board, self->index)) {
    fq_board_run(board, self->crew, self->index);
    fq_board_finish(board, self->index);
  }
  return NULL;
}

/* Solvers with large local arrays are run under `ulimit -s unlimited`, where glibc would give a
 * thread only 2 MB. */
static size_t stack_bytes(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_STACK, &limit);
  return fq_max((size_t)8 << 20, fq_min(limit.rlim_cur, (size_t)256 << 20));
}

static fdnnuq_status start(fq_crew *crew, size_t worker) {
  threads *self = crew->state;
  member *who = &self->members[worker];
  if (!who->started) {
    *who = (member){crew, worker};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes());
    int error = pthread_create(&who->thread, &attributes, serve, who);
    pthread_attr_destroy(&attributes);
    if (error)
      return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "cannot start a thread for worker %zu: %s", worker,
                     fq_error_text(error));
    who->started = true;
  }
  fq_board_post(self->board, worker);
  return FDNNUQ_OK;
}

static fdnnuq_status wait_for_job(fq_crew *crew, double seconds, size_t *worker) {
  *worker = fq_board_collect(((threads *)crew->state)->board, crew->workers, seconds);
  return FDNNUQ_OK;
}

static void set_abandon(fq_crew *crew, bool abandon) {
  ((threads *)crew->state)->board->abandon = abandon;
}

static void stop(fq_crew *crew) {
  threads *self = crew->state;
  fq_board_close(self->board, crew->workers);
  for (size_t i = 0; i < crew->workers; i++)
    if (self->members[i].started)
      pthread_join(self->members[i].thread, NULL);
  fq_board_free(self->board, crew->workers);
}

fdnnuq_status fq_crew_hire_threads(fq_crew *crew) {
  static const fq_crew_kind kind = {start, wait_for_job, set_abandon, stop};
  threads *self = FQ_NEW(&crew->arena, threads, 1);
  member *members = FQ_NEW(&crew->arena, member, crew->workers);
  FQ_TRY(fq_arena_status(&crew->arena));
  FQ_TRY(fq_board_create(&self->board, crew->workers));
  self->members = members;
  crew->state = self;
  crew->kind = &kind;
  return FDNNUQ_OK;
}
