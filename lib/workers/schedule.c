/* Running a request's queue on the crew. Clocks decide only who runs what, never what is run. */
#include "workers/schedule.h"
#include "base/text.h"
#include "numerics/linalg.h"
#include "workers/ask_tell.h"
#include "workers/fibre.h"
#include <math.h>

/* In seconds: the longest wait between polls, what it costs to hand a job to a thread and get it
 * back, and the length of a job that makes that cost small. */
static const double poll_interval = 0.05, handover = 30e-6, worthwhile_job = 500e-6;

static fdnnuq_status out_of_time(const fq_door *door) {
  return FQ_FAIL(FDNNUQ_ERROR_STOPPED, "max_seconds=%g ended the run", door->settings.max_seconds);
}

void fq_door_start_clock(fq_door *door) {
  door->deadline = door->settings.max_seconds > 0 ? fq_seconds() + door->settings.max_seconds : 0;
  if (door->progress)
    door->progress->deadline = door->deadline;
}

fdnnuq_status fq_door_poll(fq_door *door) {
  if (door->deadline > 0 && fq_seconds() >= door->deadline)
    return out_of_time(door);
  if (!door->progress)
    return FDNNUQ_OK;
  size_t running = fq_min(door->in_flight, door->outstanding);
  size_t finished = door->counts.solves - fq_min(door->counts.solves, running);
  door->progress->solves = fq_max(door->progress->solves, finished);
  return fq_progress_poll(door->progress);
}

static fdnnuq_status poll_while_waiting(void *door) {
  return fq_door_poll(door);
}

/* A slow solver may fail at once at its first few points, so those are not trusted. */
static double solve_cost(const fq_door *door) {
  return door->timed_jobs >= 32 ? door->cost : INFINITY;
}

size_t fq_door_room(const fq_door *door, size_t missing) {
  if (door->width == 1 || !missing || solve_cost(door) < handover)
    return 0;
  /* Waste stops when it equals what is left, so it never takes more than half of the budget. */
  size_t remaining = fq_door_remaining(door);
  size_t kept = 2 * missing + fq_door_count(door).wasted + door->width;
  return remaining < kept ? 0 : (door->width - missing % door->width) % door->width;
}

/* How many rows the next job should have. A job's rows are journalled together, when it ends. */
static size_t job_size(const fq_door *door) {
  if (door->crew.capacity == 1 || door->queued == 1)
    return 1;
  size_t share =
      fq_min((door->queued + door->idle_count - 1) / door->idle_count, door->crew.capacity);
  if (door->model->kind->batch)
    return share;
  share = fq_min(share, (door->queued + door->width - 1) / door->width);
  return (size_t)fmin(1 + worthwhile_job / solve_cost(door), (double)share);
}

/* Whether threads would take longer to wake than the caller takes to solve. It keeps to waiting if
 * there is progress to report or a journal to write, in case a solve hangs. */
static bool is_quicker_here(const fq_door *door) {
  return door->threaded && solve_cost(door) * (double)door->queued < handover && !door->journal &&
         !(door->progress && door->progress->report);
}

static fq_task *dequeue(fq_door *door) {
  fq_task *task = door->first;
  door->first = task->next;
  door->queued--;
  return task;
}

static bool may_start(const fq_door *door, const fq_task *task) {
  return !task->guess || fq_door_remaining(door) > door->owed;
}

/* Moves up to `most` tasks from the queue, whose first may start, to a worker's desk. */
static void fill_desk(fq_door *door, size_t worker, size_t most) {
  const fq_desk *desk = &door->crew.desks[worker];
  size_t n_in = door->model->n_in;
  fq_shift *shift = &door->shifts[worker];
  *shift = (fq_shift){door->first, 0, fq_outage_mark(door)};
  fq_task *task;
  do {
    task = dequeue(door);
    fq_door_charge(door, task);
    fq_copy(n_in, task->x, desk->x + shift->count++ * n_in);
  } while (shift->count < most && !task->alone && door->first && !door->first->alone &&
           may_start(door, door->first));
  task->next = NULL;
  if (task->v)
    fq_copy(door->model->n_out, task->v, desk->v);
  desk->job->count = shift->count;
  desk->job->adjoint = task->v != NULL;
  desk->job->seconds = 0;
  door->in_flight += shift->count;
}

static void note_time(fq_door *door, double seconds, size_t rows) {
  if (!(seconds > 0))
    return;
  double each = seconds / (double)rows;
  door->cost = door->timed_jobs++ ? 0.875 * door->cost + 0.125 * each : each;
  door->longest = seconds > door->longest ? seconds : door->longest;
  door->unsynced_seconds += seconds;
}

static fdnnuq_status clear_row(fq_door *door, const fq_desk *desk, size_t row, fq_task *task,
                               fq_mark *began, bool shared) {
  const double *result = desk->result + row * door->model->n_out;
  const char *message = desk->job->message;
  fdnnuq_status status = desk->status[row];
  fq_door_vet(door, task, result, &status, &message);
  fq_outage_observe(door, task, status, began);
  return task == &door->outage.check
             ? fq_outage_conclude(door, status, message)
             : fq_door_conclude(door, task, status, result, message, shared);
}

/* Concludes every row of a worker's job, even after one of them has ended the run. */
static fdnnuq_status clear_desk(fq_door *door, size_t worker) {
  const fq_desk *desk = &door->crew.desks[worker];
  fq_shift shift = door->shifts[worker];
  door->idle[door->idle_count++] = worker;
  door->in_flight -= shift.count;
  desk->job->message[FQ_MESSAGE_BYTES - 1] = '\0';
  note_time(door, desk->job->seconds, shift.count);
  bool shared = shift.count > 1 && door->model->kind->batch;
  fdnnuq_status overall = FDNNUQ_OK;
  for (size_t i = 0; shift.tasks; i++) {
    fq_task *task = shift.tasks;
    shift.tasks = task->next;
    fdnnuq_status status = clear_row(door, desk, i, task, &shift.began, shared);
    door->stopping |= status != FDNNUQ_OK;
    overall = overall == FDNNUQ_OK ? status : overall;
  }
  fq_outage_watch(door);
  return overall;
}

static fdnnuq_status run_here(fq_door *door, size_t worker) {
  const fq_desk *desk = &door->crew.desks[worker];
  fq_solve_context *context = fq_solve_context_here();
  fq_solve_context outer = *context;
  *context = (fq_solve_context){worker, outer.abandon, poll_while_waiting, door};
  bool timed = door->threaded || door->journal || door->deadline > 0;
  double began = timed ? fq_seconds() : 0;
  fq_desk_run(desk, door->model);
  desk->job->seconds = timed ? fq_seconds() - began : 0;
  *context = outer;
  return clear_desk(door, worker);
}

static fdnnuq_status launch(fq_door *door) {
  if (!may_start(door, door->first)) {
    dequeue(door);
    return FDNNUQ_OK;
  }
  bool here = !door->crew.kind || is_quicker_here(door);
  size_t most = here && door->threaded ? door->crew.capacity : job_size(door);
  size_t worker = door->idle[--door->idle_count];
  fill_desk(door, worker, most);
  if (here)
    return run_here(door, worker);
  fdnnuq_status status = door->crew.kind->start(&door->crew, worker);
  if (status == FDNNUQ_OK)
    return FDNNUQ_OK;
  fq_desk_fail(&door->crew.desks[worker], door->crew.capacity,
               status < 0 ? status : FDNNUQ_ERROR_SOLVER);
  return clear_desk(door, worker);
}

static fdnnuq_status collect(fq_door *door) {
  size_t worker;
  fdnnuq_status status = door->crew.kind->wait(&door->crew, poll_interval, &worker);
  door->lost = status != FDNNUQ_OK;
  return door->lost || worker == FQ_NO_WORKER ? status : clear_desk(door, worker);
}

void fq_door_drain(fq_door *door) {
  if (!door->in_flight || door->lost)
    return;
  char message[FQ_MESSAGE_BYTES];
  fq_format(message, sizeof message, "%s", fdnnuq_last_error());
  door->stopping = true;
  if (door->crew.kind->abandon)
    door->crew.kind->abandon(&door->crew, true);
  while (door->in_flight && !door->lost)
    collect(door);
  if (door->crew.kind->abandon)
    door->crew.kind->abandon(&door->crew, false);
  fq_explain("%s", message);
}

/* Flushes once journal_sync seconds of solving are at stake. Until results are about to be used, it
 * also leaves that long between flushes, since no job starts during one. */
static fdnnuq_status sync_if_due(fq_door *door, bool about_to_use) {
  double allowed = door->settings.journal_sync;
  if (!door->journal || door->unsynced_seconds < allowed ||
      (!about_to_use && fq_seconds() < door->synced_at + allowed))
    return FDNNUQ_OK;
  FQ_TRY(fq_journal_sync(door->journal));
  door->unsynced_seconds = 0;
  door->synced_at = fq_seconds();
  return FDNNUQ_OK;
}

static fdnnuq_status run_queue(fq_door *door) {
  while (door->outstanding) {
    bool in_time = !(door->deadline > 0) || fq_seconds() + door->longest < door->deadline;
    bool held = door->outage.doubted && door->first != &door->outage.check && door->in_flight;
    if (door->first && door->idle_count && in_time && !held)
      FQ_TRY(launch(door));
    else if (door->in_flight)
      FQ_TRY(collect(door));
    else
      return out_of_time(door);
    if (door->outstanding) {
      FQ_TRY(sync_if_due(door, false));
      FQ_TRY(fq_door_poll(door));
    }
  }
  return sync_if_due(door, true);
}

static void enqueue_hints(fq_door *door) {
  size_t room = fq_door_room(door, door->queued);
  for (size_t i = 0; i < door->ahead.hinted_count && room; i++)
    if (door->ahead.hinted[i]->state == FQ_GUESS_HINTED) {
      fq_door_enqueue(door, &door->ahead.hinted[i]->task, false);
      room--;
    }
}

static fdnnuq_status afford(const fq_door *door) {
  if (door->owed > fq_door_remaining(door))
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "max_solves=%zu is used up", door->settings.max_solves);
  return FDNNUQ_OK;
}

static fdnnuq_status admit_request(fq_door *door) {
  const fq_request *request = &door->request;
  size_t n_in = door->model->n_in;
  size_t n_out = door->model->n_out;
  if (request->count > door->task_capacity) {
    door->tasks = fq_arena_resize(&door->arena, door->tasks, request->count, 1, sizeof(fq_task));
    FQ_TRY(fq_arena_status(&door->arena));
    door->task_capacity = request->count;
  }
  for (size_t i = 0; i < request->count; i++) {
    door->tasks[i] = (fq_task){.x = request->x + i * n_in,
                               .v = request->v ? request->v + i * n_out : NULL,
                               .result = request->result + i * (request->v ? n_in : n_out),
                               .index = i,
                               .alone = request->v != NULL};
    FQ_TRY(fq_door_admit(door, &door->tasks[i], false));
  }
  return FDNNUQ_OK;
}

/* On a fibre the run waits here for the user's next call. Otherwise it unwinds, and that call
 * replays it. */
static fdnnuq_status await_answers(fq_door *door) {
  fdnnuq_status status = fq_ask_tell_pose(door->model, door->first);
  if (status != FDNNUQ_PENDING || !fq_fibre_here())
    return status;
  fq_ask_tell_leave(door->model);
  door->journal = NULL;
  FQ_TRY(fq_fibre_pause(fq_fibre_here()));
  bool on_disk;
  FQ_TRY(fq_ask_tell_enter(door->model, NULL, &door->journal, &on_disk));
  fq_door_start_clock(door);
  fq_task *waiting = door->first;
  door->first = NULL;
  door->queued = 0;
  while (waiting) {
    fq_task *task = waiting;
    waiting = task->next;
    if (task->guess)
      fq_door_enqueue(door, task, false);
    else
      FQ_TRY(fq_door_admit(door, task, false));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status answer(fq_door *door) {
  if (door->lost)
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "the workers have been lost");
  FQ_TRY(afford(door));
  FQ_TRY(fq_door_poll(door));
  FQ_TRY(admit_request(door));
  if (door->first && !door->replayed) {
    door->replayed = true;
    FQ_TRY(afford(door));
  }
  if (door->ahead.hinted_count)
    enqueue_hints(door);
  while (door->asks && door->outstanding)
    FQ_TRY(await_answers(door));
  return run_queue(door);
}

fdnnuq_status fq_door_serve(fq_door *door, const fq_request *request) {
  door->request = *request;
  door->outstanding = request->count;
  door->owed = request->cotangent ? 2 * request->count : request->count;
  fdnnuq_status status = answer(door);
  if (status < 0)
    fq_door_drain(door);
  if (door->ahead.hinted_count)
    fq_ahead_drop_hints(&door->ahead);
  door->first = NULL;
  door->queued = door->outstanding = door->owed = 0;
  door->stopping = door->outage.doubted = false;
  door->outage.tries = 0;
  door->asked += request->count;
  if (door->progress)
    door->progress->solves = door->counts.solves;
  return status;
}
