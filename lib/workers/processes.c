/* A crew of processes. The host forks once, before the library has started a thread. That child,
 * the parent, never solves: it forks the workers, and replaces each one that dies with a fresh copy
 * of the state that the solver had when the run began. */
#include "workers/board.h"

#include "base/platform.h"
#include "base/text.h"
#include <errno.h>
#include <fdnnuq/ask_tell.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tells the parent to look at the board. Nothing else sends it, and by default it is ignored. */
#define NUDGE SIGURG

typedef struct {
  fq_board *board;
  double timeout;
  pid_t parent; /* 0 once it is gone */
  pid_t *workers;
  sigset_t host_mask;
} processes;

static _Thread_local struct {
  fdnnuq_fork_fn function;
  void *user;
} host_fork;

void fdnnuq_set_fork(fdnnuq_fork_fn function, void *user) {
  host_fork.function = function;
  host_fork.user = user;
}

static void die_with(pid_t parent) {
  fq_die_with_parent();
  if (getppid() != parent)
    _exit(1);
}

/* A solver that calls exit, as Fortran's STOP does, must not run the host's exit handlers. */
static void leave_at_once(int status, void *unused) {
  (void)fflush(stdout);
  _exit(status);
}

static void set_alarm(double seconds) {
  double whole;
  double part = modf(seconds, &whole);
  struct itimerval timer = {.it_value = {(time_t)whole, (suseconds_t)(1e6 * part)}};
  setitimer(ITIMER_REAL, &timer, NULL);
}

static _Noreturn void be_worker(const fq_crew *crew, size_t worker, pid_t parent) {
  processes *self = crew->state;
  die_with(parent);
  fq_at_exit(leave_at_once);
  /* A solver that writes out of bounds cannot then spoil another's result. */
  mprotect(crew->memory, crew->workers * crew->desk_bytes, PROT_NONE);
  mprotect(crew->desks[worker].job, crew->desk_bytes, PROT_READ | PROT_WRITE);
  sigdelset(&self->host_mask, SIGALRM);
  pthread_sigmask(SIG_SETMASK, &self->host_mask, NULL);
  while (fq_board_take(self->board, worker)) {
    if (self->timeout > 0)
      set_alarm(self->timeout * (double)crew->desks[worker].job->count);
    fq_board_run(self->board, crew, worker);
    if (self->timeout > 0)
      set_alarm(0);
    (void)fflush(stdout);
    fq_board_finish(self->board, worker);
  }
  _exit(0);
}

static void fork_worker(const fq_crew *crew, size_t worker) {
  processes *self = crew->state;
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0)
    be_worker(crew, worker, parent);
  if (child < 0)
    _exit(1);
  self->workers[worker] = child;
}

static void explain_death(const processes *self, int status) {
  if (!WIFSIGNALED(status))
    fq_explain("the solver ended its worker process, with status %d", WEXITSTATUS(status));
  else if (WTERMSIG(status) == SIGALRM && self->timeout > 0)
    fq_explain("the solve timed out after solve_timeout=%g seconds", self->timeout);
  else
    fq_explain("the worker process died of signal %d (%s)", WTERMSIG(status),
               fq_signal_text(WTERMSIG(status)));
}

static void replace_worker(const fq_crew *crew, size_t worker, int status) {
  processes *self = crew->state;
  self->workers[worker] = 0;
  if (self->board->posts[worker].state == FQ_RUNNING) {
    explain_death(self, status);
    fq_desk_fail(&crew->desks[worker], crew->capacity, FDNNUQ_ERROR_INTERRUPTED);
    fq_board_finish(self->board, worker);
  }
  if (!self->board->closing)
    fork_worker(crew, worker);
}

/* The host's handlers expect the host. A signal that it ignores stays ignored, as across exec. */
static void drop_handlers(void) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 &&
        (action.sa_handler != SIG_IGN || number == SIGCHLD || number == SIGALRM))
      sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  }
}

static _Noreturn void be_parent(const fq_crew *crew, pid_t host) {
  processes *self = crew->state;
  die_with(host);
  drop_handlers();
  fq_drop_unwritten(stdout);       /* what the host had not yet written is the host's to write */
  crew->model->thread_safe = true; /* each copy is alone, and the host's thread holds the turn */
  for (size_t i = 0; i < crew->workers; i++)
    fork_worker(crew, i);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, NUDGE);
  for (;;) {
    int status;
    pid_t dead = waitpid(-1, &status, WNOHANG);
    if (dead < 0)
      _exit(0);
    for (size_t i = 0; i < crew->workers; i++) {
      if (dead && self->workers[i] == dead)
        replace_worker(crew, i, status);
      else if (self->workers[i] && self->board->abandon &&
               self->board->posts[i].state == FQ_RUNNING)
        kill(self->workers[i], SIGKILL);
    }
    if (!dead)
      sigwaitinfo(&awaited, NULL);
  }
}

static fdnnuq_status start(fq_crew *crew, size_t worker) {
  fq_board_post(((processes *)crew->state)->board, worker);
  return FDNNUQ_OK;
}

static bool parent_lives(processes *self) {
  if (self->parent && waitpid(self->parent, NULL, WNOHANG) != 0)
    self->parent = 0;
  return self->parent != 0;
}

static void set_abandon(fq_crew *crew, bool abandon) {
  processes *self = crew->state;
  self->board->abandon = abandon;
  if (abandon && parent_lives(self))
    kill(self->parent, NUDGE);
}

static fdnnuq_status wait_for_job(fq_crew *crew, double seconds, size_t *worker) {
  processes *self = crew->state;
  *worker = fq_board_collect(self->board, crew->workers, seconds);
  if (*worker != FQ_NO_WORKER)
    return FDNNUQ_OK;
  set_abandon(crew, self->board->abandon); /* again, for a job that had not yet been taken */
  if (!parent_lives(self))
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "the parent of the worker processes was killed, or could "
                                        "not fork another");
  return FDNNUQ_OK;
}

static void stop(fq_crew *crew) {
  processes *self = crew->state;
  fq_board_close(self->board, crew->workers);
  if (self->parent)
    (void)TEMP_FAILURE_RETRY(waitpid(self->parent, NULL, 0));
  fq_board_free(self->board, crew->workers);
}

/* Holds the model's locks over the fork, so that no other thread is halfway through a solve of a
 * model with global state. Signals stay blocked in the parent. */
static fdnnuq_status fork_parent(fq_crew *crew) {
  processes *self = crew->state;
  pthread_mutex_lock(&crew->model->turn);
  pthread_mutex_lock(&crew->model->idle_lock);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &self->host_mask);
  pid_t host = getpid();
  pid_t parent = host_fork.function ? host_fork.function(host_fork.user) : fork();
  int error = errno;
  pthread_mutex_unlock(&crew->model->idle_lock);
  if (parent == 0)
    be_parent(crew, host);
  pthread_sigmask(SIG_SETMASK, &self->host_mask, NULL);
  pthread_mutex_unlock(&crew->model->turn);
  if (parent < 0)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "cannot fork the worker processes: %s",
                   fq_error_text(error));
  self->parent = parent;
  return FDNNUQ_OK;
}

fdnnuq_status fq_crew_hire_processes(fq_crew *crew, double timeout) {
  static const fq_crew_kind kind = {start, wait_for_job, set_abandon, stop};
  processes *self = FQ_NEW(&crew->arena, processes, 1);
  pid_t *workers = FQ_NEW(&crew->arena, pid_t, crew->workers);
  FQ_TRY(fq_arena_status(&crew->arena));
  FQ_TRY(fq_board_create(&self->board, crew->workers));
  self->workers = workers;
  self->timeout = timeout;
  crew->state = self;
  crew->kind = &kind;
  return fork_parent(crew);
}
