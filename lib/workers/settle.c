/* What becomes of a task before and after it runs: counts, retries and the journal. */
#include "base/text.h"
#include "numerics/linalg.h"
#include "workers/schedule.h"
#include <math.h>

/* An erratic solver that fails three times in ten seldom does so this often at one point. */
enum { DISTRUSTFUL_RERUNS = 6 };

void fq_door_enqueue(fq_door *door, fq_task *task, bool urgent) {
  task->next = urgent ? door->first : NULL;
  if (!urgent && door->first)
    door->last->next = task;
  if (!urgent || !door->first)
    door->last = task;
  if (urgent || !door->first)
    door->first = task;
  door->queued++;
}

static size_t *tally(fq_door *door, const fq_task *task) {
  if (task->guess)
    return &door->counts.wasted;
  return task->v ? &door->counts.adjoints : &door->counts.solves;
}

void fq_door_charge(fq_door *door, fq_task *task) {
  ++*(task->counted ? &door->counts.retried : tally(door, task));
  task->counted = true;
  if (task->guess)
    task->guess->state = FQ_GUESS_RUNNING;
  else
    door->owed--;
}

static void note_reason(const fq_door *door, const fq_task *task, const char *message,
                        fq_first_reason *first) {
  size_t place = door->asked + task->index + 1;
  if (first->place && first->place <= place)
    return;
  first->place = place;
  fq_format(first->text, sizeof first->text, "%s", message);
}

static fdnnuq_status follow_with_adjoint(fq_door *door, fq_task *task) {
  const fq_request *request = &door->request;
  double *v = request->cotangents + task->index * door->model->n_out;
  FQ_TRY(request->cotangent(request->context, task->index, task->result, v));
  *task = (fq_task){.x = task->x,
                    .v = v,
                    .result = request->jt_v + task->index * door->model->n_in,
                    .index = task->index,
                    .alone = true};
  return fq_door_admit(door, task, true);
}

/* Gives the caller its result. */
static fdnnuq_status settle(fq_door *door, fq_task *task, fdnnuq_status status,
                            const double *result, const char *message) {
  size_t count = task->v ? door->model->n_in : door->model->n_out;
  bool adjoint_follows = door->request.cotangent && !task->v;
  fq_outcome outcome = FQ_SOLVED;
  if (status == FDNNUQ_OK) {
    fq_copy(count, result, task->result);
    if (adjoint_follows)
      return door->stopping ? FDNNUQ_OK : follow_with_adjoint(door, task);
  } else {
    bool failed = status == FDNNUQ_NO_SOLUTION;
    outcome = failed ? FQ_FAILED : FQ_INTERRUPTED;
    ++*(failed ? &door->counts.failed : &door->counts.interrupted);
    note_reason(door, task, message, failed ? &door->failure : &door->interruption);
    fq_fill(count, NAN, task->result);
    door->owed -= adjoint_follows;
  }
  door->request.outcomes[task->index] = outcome;
  door->outstanding--;
  return FDNNUQ_OK;
}

static fdnnuq_status write_down(fq_door *door, const fq_task *task, fdnnuq_status status,
                                const double *result, const char *message) {
  if (!door->journal || (door->outage.found && status != FDNNUQ_OK))
    return FDNNUQ_OK;
  fq_record record = fq_journal_answer(door->journal, task->x, task->v, status, result, message);
  return fq_journal_append(door->journal, &record, true);
}

/* If the budget forbids it, the task ends as it is. That is not written down, so a run with a
 * larger budget tries again. */
static fdnnuq_status retry(fq_door *door, fq_task *task, fdnnuq_status status,
                           const char *message) {
  if (fq_door_remaining(door) <= door->owed)
    return settle(door, task, status, NULL, message);
  door->owed++;
  task->alone = true;
  fq_door_enqueue(door, task, true);
  return FDNNUQ_OK;
}

/* The signal that ends a job often reaches its solvers first, so the progress callback is asked
 * once more before an interruption is taken as final. */
static fdnnuq_status retry_or_give_up(fq_door *door, fq_task *task, const char *message,
                                      bool shared) {
  if (door->stopping)
    return FDNNUQ_OK;
  if (door->progress)
    door->progress->reported_at = -INFINITY;
  FQ_TRY(fq_door_poll(door));
  if (shared || task->interruptions++ < door->settings.retries)
    return retry(door, task, FDNNUQ_ERROR_INTERRUPTED, message);
  FQ_TRY(write_down(door, task, FDNNUQ_ERROR_INTERRUPTED, NULL, message));
  return settle(door, task, FDNNUQ_ERROR_INTERRUPTED, NULL, message);
}

static size_t reruns(const fq_door *door) {
  return fq_max(door->reruns, door->distrust ? DISTRUSTFUL_RERUNS : 0);
}

static bool is_verdict(fdnnuq_status status) {
  return status == FDNNUQ_OK || status == FDNNUQ_NO_SOLUTION;
}

/* Hands over a result that has been written down, if it is one to write. */
static fdnnuq_status deliver(fq_door *door, fq_task *task, fdnnuq_status status,
                             const double *result, const char *message, bool shared) {
  if (status == FDNNUQ_NO_SOLUTION && task->failures++ < reruns(door))
    return retry(door, task, status, message);
  door->distrust -= status == FDNNUQ_NO_SOLUTION && door->distrust;
  if (is_verdict(status))
    return settle(door, task, status, result, message);
  if (status == FDNNUQ_ERROR_INTERRUPTED)
    return retry_or_give_up(door, task, message, shared);
  if (status != FDNNUQ_PENDING)
    return FQ_FAIL(status, "%s", message);
  /* It never ran, because a guess before it in its job asked to stop. */
  --*tally(door, task);
  task->counted = false;
  door->owed++;
  fq_door_enqueue(door, task, true);
  return FDNNUQ_OK;
}

/* Even a request to stop waits until someone asks for the point. */
static fdnnuq_status keep_guess(fq_door *door, fq_guess *guess, fdnnuq_status status,
                                const double *result, const char *message, bool shared) {
  fq_task *claim = guess->claim;
  guess->claim = NULL;
  guess->state = FQ_GUESS_FREE;
  if (claim)
    return deliver(door, claim, status, result, message, shared);
  door->counts.wasted -= status == FDNNUQ_PENDING;
  if (status == FDNNUQ_PENDING || (!is_verdict(status) && (shared || door->stopping)))
    return FDNNUQ_OK;
  guess->state = FQ_GUESS_DONE;
  guess->status = status;
  if (status == FDNNUQ_OK)
    fq_copy(door->model->n_out, result, guess->y);
  else
    fq_format(guess->message, FQ_MESSAGE_BYTES, "%s", message);
  return FDNNUQ_OK;
}

void fq_door_vet(const fq_door *door, const fq_task *task, const double *result,
                 fdnnuq_status *status, const char **message) {
  if (*status == FDNNUQ_OK && !task->v && fq_door_is_absurd(door, result)) {
    *status = FDNNUQ_NO_SOLUTION;
    *message = fdnnuq_last_error();
  }
}

fdnnuq_status fq_door_conclude(fq_door *door, fq_task *task, fdnnuq_status status,
                               const double *result, const char *message, bool shared) {
  bool final = status == FDNNUQ_OK || (is_verdict(status) && task->failures >= reruns(door));
  fdnnuq_status written = final ? write_down(door, task, status, result, message) : FDNNUQ_OK;
  if (task->guess)
    FQ_TRY(keep_guess(door, task->guess, status, result, message, shared));
  else
    FQ_TRY(deliver(door, task, status, result, message, shared));
  return written;
}

fdnnuq_status fq_door_recall(const fq_door *door, const double *x, const double *v,
                             fq_entry **entry, fq_record *record) {
  *entry = NULL;
  unsigned what = FQ_FIND_ANSWERS | (door->settings.retry_interrupted ? 0 : FQ_FIND_INTERRUPTIONS);
  return door->journal ? fq_journal_find(door->journal, x, v, what, entry, record) : FDNNUQ_OK;
}

static fdnnuq_status claim_guess(fq_door *door, fq_task *task, fq_guess *guess) {
  door->counts.wasted--;
  fq_door_charge(door, task);
  if (guess->state == FQ_GUESS_RUNNING) {
    guess->claim = task;
    return FDNNUQ_OK;
  }
  guess->state = FQ_GUESS_FREE;
  return deliver(door, task, guess->status, guess->y, guess->message, false);
}

static fdnnuq_status replay(fq_door *door, fq_task *task, fq_entry *entry,
                            const fq_record *record) {
  fq_journal_use(door->journal, entry);
  fq_door_charge(door, task);
  door->counts.replayed++;
  fdnnuq_status status = record->kind == FQ_RECORD_SOLVED   ? FDNNUQ_OK
                         : record->kind == FQ_RECORD_FAILED ? FDNNUQ_NO_SOLUTION
                                                            : FDNNUQ_ERROR_INTERRUPTED;
  const char *message = record->rest;
  fq_door_vet(door, task, record->rest, &status, &message);
  if (status == FDNNUQ_OK && !task->v)
    fq_outage_remember(door, task->x);
  return settle(door, task, status, record->rest, message);
}

fdnnuq_status fq_door_admit(fq_door *door, fq_task *task, bool urgent) {
  fq_guess *guess = door->ahead.next && !task->v ? fq_ahead_find(&door->ahead, task->x) : NULL;
  if (guess && guess->state != FQ_GUESS_HINTED)
    return claim_guess(door, task, guess);
  if (guess)
    guess->state = FQ_GUESS_FREE;
  fq_entry *entry;
  fq_record record;
  FQ_TRY(fq_door_recall(door, task->x, task->v, &entry, &record));
  if (entry)
    return replay(door, task, entry, &record);
  fq_door_enqueue(door, task, urgent);
  return FDNNUQ_OK;
}
