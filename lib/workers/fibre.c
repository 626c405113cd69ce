#include "workers/fibre.h"

#include "base/text.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct fq_fibre {
  pthread_t thread;
  pid_t process;
  sem_t host_turn, own_turn;
  fdnnuq_body_fn body, errand;
  void *user, *errand_user;
  bool ended, unwinding;
  fdnnuq_status status; /* this and the message pass with the turn */
  char message[FQ_MESSAGE_BYTES];
};

static _Thread_local fq_fibre *here;

fq_fibre *fq_fibre_here(void) {
  return here;
}

static void give_turn(fq_fibre *fibre, fdnnuq_status status, sem_t *other) {
  fibre->status = status;
  if (status != FDNNUQ_OK)
    fq_format(fibre->message, sizeof fibre->message, "%s", fdnnuq_last_error());
  sem_post(other);
}

static fdnnuq_status take_turn(fq_fibre *fibre, sem_t *own) {
  (void)TEMP_FAILURE_RETRY(sem_wait(own));
  return fibre->status == FDNNUQ_OK ? FDNNUQ_OK : FQ_FAIL(fibre->status, "%s", fibre->message);
}

static void *run_body(void *argument) {
  fq_fibre *fibre = here = argument;
  fdnnuq_status status = take_turn(fibre, &fibre->own_turn);
  if (status == FDNNUQ_OK)
    status = fibre->body(fibre->user);
  fibre->ended = true;
  give_turn(fibre, status, &fibre->host_turn);
  return NULL;
}

fdnnuq_status fq_fibre_create(fq_fibre **out, fdnnuq_body_fn body, void *user) {
  fq_fibre *fibre = calloc(1, sizeof *fibre);
  if (!fibre)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  *fibre = (fq_fibre){.process = getpid(), .body = body, .user = user};
  sem_init(&fibre->host_turn, 0, 0);
  sem_init(&fibre->own_turn, 0, 0);
  sigset_t all;
  sigset_t host;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &host);
  int error = pthread_create(&fibre->thread, NULL, run_body, fibre);
  pthread_sigmask(SIG_SETMASK, &host, NULL);
  if (error) {
    free(fibre);
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "cannot start a thread");
  }
  *out = fibre;
  return FDNNUQ_OK;
}

fdnnuq_status fq_fibre_run(fq_fibre *fibre) {
  for (fdnnuq_status status = FDNNUQ_OK;; status = fibre->errand(fibre->errand_user)) {
    fibre->errand = NULL;
    give_turn(fibre, status, &fibre->own_turn);
    status = take_turn(fibre, &fibre->host_turn);
    if (!fibre->errand)
      return status;
  }
}

bool fq_fibre_is_paused(const fq_fibre *fibre) {
  return fibre && !fibre->ended && fibre->process == getpid();
}

void fq_fibre_free(fq_fibre *fibre) {
  if (fq_fibre_is_paused(fibre)) {
    fibre->unwinding = true;
    give_turn(fibre, FDNNUQ_PENDING, &fibre->own_turn);
  }
  if (fibre && fibre->process == getpid())
    pthread_join(fibre->thread, NULL);
  free(fibre);
}

static fdnnuq_status hand_back(fq_fibre *fibre, fdnnuq_status status) {
  if (fibre->unwinding)
    return FDNNUQ_PENDING;
  give_turn(fibre, status, &fibre->host_turn);
  return take_turn(fibre, &fibre->own_turn);
}

fdnnuq_status fq_fibre_pause(fq_fibre *fibre) {
  return hand_back(fibre, FDNNUQ_PENDING);
}

fdnnuq_status fq_fibre_send(fq_fibre *fibre, fdnnuq_body_fn errand, void *user) {
  fibre->errand = errand;
  fibre->errand_user = user;
  return hand_back(fibre, FDNNUQ_OK);
}
