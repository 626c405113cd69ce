#include "workers/outage.h"

#include "numerics/linalg.h"
#include "workers/schedule.h"
#include <math.h>

/* Chains at the edge of a bad region lose half of their solves, and seldom this many in a row. */
enum { SUSPICIOUS_LOSSES = 16 };

/* A solver may also fail by chance, at the rate seen so far. The check is repeated until that is
 * this unlikely, within limits that keep an outage's cost to a few dozen solves. */
static const double false_alarm = 1e-4;
enum { FEWEST_TRIES = 4, MOST_TRIES = 20 };

/* Failures often end sooner than the successes that began with them, so each further worker can
 * add one to the row. */
bool fq_outage_is_suspected(size_t losses_in_a_row, size_t workers) {
  return losses_in_a_row >= SUSPICIOUS_LOSSES + workers - 1;
}

size_t fq_outage_tries(size_t successes, size_t losses) {
  double rate = ((double)losses + 1) / ((double)(successes + losses) + 2);
  return (size_t)fmin(fmax(ceil(log(false_alarm) / log(rate)), FEWEST_TRIES), MOST_TRIES);
}

void fq_outage_remember(fq_door *door, const double *x) {
  fq_copy(door->model->n_in, x, door->outage.good);
  door->outage.successes++;
}

fq_mark fq_outage_mark(const fq_door *door) {
  return (fq_mark){door->outage.losses, door->journal ? door->journal->count : 0};
}

void fq_outage_observe(fq_door *door, const fq_task *task, fdnnuq_status status, fq_mark *began) {
  fq_outage *self = &door->outage;
  if (task->v)
    return;
  if (status == FDNNUQ_NO_SOLUTION || status == FDNNUQ_ERROR_INTERRUPTED) {
    self->losses++;
    began->losses++;
  } else if (status == FDNNUQ_OK) {
    self->sound.losses = fq_max(self->sound.losses, began->losses);
    self->sound.entries = fq_max(self->sound.entries, began->entries);
    fq_outage_remember(door, task->x);
  }
}

static bool is_suspected(const fq_door *door) {
  const fq_outage *self = &door->outage;
  return fq_outage_is_suspected(self->losses - self->sound.losses, door->crew.workers);
}

/* It is charged as a retry, and holds the request open until it has ended. */
static bool queue_check(fq_door *door) {
  fq_outage *self = &door->outage;
  if (door->stopping || fq_door_remaining(door) <= door->owed)
    return false;
  self->check = (fq_task){.x = self->good, .counted = true, .alone = true};
  door->owed++;
  door->outstanding++;
  fq_door_enqueue(door, &self->check, true);
  return true;
}

void fq_outage_watch(fq_door *door) {
  fq_outage *self = &door->outage;
  if (self->tries == 0 && self->successes > 0 && is_suspected(door) && queue_check(door))
    self->tries = fq_outage_tries(self->successes, self->sound.losses);
}

static fdnnuq_status declare(fq_door *door, const char *message) {
  fq_outage *self = &door->outage;
  self->found = true;
  if (door->journal)
    FQ_TRY(fq_journal_retract_losses(door->journal, self->sound.entries));
  return FQ_FAIL(FDNNUQ_ERROR_STOPPED,
                 "the solver has stopped working: its last %zu runs gave nothing, even at a point "
                 "that it had solved before. %s. The last said: %s",
                 self->losses - self->sound.losses,
                 door->journal ? "The journal keeps none of them, so mend the cause and repeat the "
                                 "call"
                               : "With a journal, such a run can be resumed",
                 message);
}

fdnnuq_status fq_outage_conclude(fq_door *door, fdnnuq_status status, const char *message) {
  fq_outage *self = &door->outage;
  door->outstanding--;
  if (fq_is_fatal(status))
    return FQ_FAIL(status, "%s", message);
  self->doubted = status != FDNNUQ_OK && is_suspected(door) && !door->stopping;
  if (self->doubted && (--self->tries == 0 || !queue_check(door)))
    return declare(door, message);
  if (!self->doubted)
    self->tries = 0;
  return FDNNUQ_OK;
}
