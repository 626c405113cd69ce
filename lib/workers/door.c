#include "workers/door.h"

#include "base/text.h"
#include "model/external/command.h"
#include "numerics/linalg.h"
#include "workers/ask_tell.h"
#include "workers/schedule.h"
#include <math.h>
#include <stdlib.h>

#define OPTION(...) FQ_OPTION(fq_door_settings, __VA_ARGS__)
static const fq_option rows[] = {
    OPTION(workers, FQ_INTEGER, "1", "[1, 4096]", "How many solves may run at once."),
    OPTION(processes, FQ_FLAG, "false", "",
           "Whether the workers are forked processes, for a callback that keeps global state or "
           "may crash."),
    OPTION(max_solves, FQ_INTEGER, "1000000", "[1, inf)",
           "The most solver runs, counting adjoints, retries and solves made ahead."),
    OPTION(max_seconds, FQ_REAL, "", "(0, inf]",
           "Stop before this much time has passed. With a journal, the same call goes on."),
    OPTION(solve_timeout, FQ_REAL, "", "[0.001, 1e9]",
           "With processes=true, the seconds after which a solve is killed."),
    OPTION(retries, FQ_INTEGER, "2", "[0, 1000]",
           "How often a solve that crashed, was killed or timed out is run again."),
    OPTION(journal, FQ_TEXT, "", "",
           "A file that keeps every solve, and from which the same call resumes."),
    OPTION(journal_tolerance, FQ_REAL, "1e-9", "[0, inf]",
           "The relative change in an output at which a journal is refused; inf skips the check."),
    OPTION(journal_sync, FQ_REAL, "0.1", "[0, inf]",
           "The seconds of solving that a power cut may lose. A killed process loses none."),
    OPTION(retry_interrupted, FQ_FLAG, "false", "",
           "Whether to solve again the points that the journal records as interrupted."),
};
FQ_OPTION_TABLE(fq_door_options,
                "fdnnuq_infer fdnnuq_laplace_create fdnnuq_surrogate_train fdnnuq_sobol "
                "fdnnuq_sobol_analyse fdnnuq_calibrate fdnnuq_identify fdnnuq_calibration_profile "
                "fdnnuq_calibration_interval fdnnuq_calibration_refit fdnnuq_forecast_create",
                rows);

/* The most rows in a job. Points that could be journalled or lost one by one go one by one. */
static size_t job_capacity(const fq_door *door) {
  const fq_model_kind *kind = door->model->kind;
  size_t row = (door->model->n_in + door->model->n_out) * sizeof(double);
  bool apart = door->settings.journal || door->settings.processes;
  if (!kind->forward || (kind->batch && !apart))
    return fq_max(1, fq_min(1 << 16, (64 << 20) / row));
  return door->threaded && !apart ? fq_max(1, fq_min(1 << 10, (1 << 20) / row)) : 1;
}

static fdnnuq_status hire(fq_door *door) {
  fdnnuq_model *model = door->model;
  const fq_door_settings *settings = &door->settings;
  size_t dispatched = fq_dispatcher_workers(model);
  if (settings->processes && (dispatched || door->asks))
    return FQ_FAIL(FDNNUQ_ERROR_OPTION, "processes=true cannot be used with %s",
                   dispatched ? "MPI ranks or a dispatcher" : "an ask-and-tell model");
  FQ_REQUIRE(!dispatched || !door->asks, "an ask-and-tell model cannot be dispatched");
  if (settings->solve_timeout > 0 && !settings->processes)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION, "solve_timeout needs processes=true, since only a process "
                                        "can be killed; an executable has its own time limit");
  size_t wanted = dispatched ? dispatched : fq_max(1, settings->workers);
  door->threaded =
      wanted > 1 && model->thread_safe && !settings->processes && !dispatched && !door->asks;
  size_t workers = door->threaded || settings->processes || dispatched ? wanted : 1;
  door->width = door->asks || !model->kind->forward ? wanted : workers;
  door->shifts = FQ_NEW(&door->arena, fq_shift, workers);
  door->idle = FQ_NEW(&door->arena, size_t, workers);
  FQ_TRY(fq_arena_status(&door->arena));
  for (; door->idle_count < workers; door->idle_count++)
    door->idle[door->idle_count] = workers - 1 - door->idle_count;
  if (door->width > 1)
    FQ_TRY(fq_ahead_create(&door->ahead, model->n_in, model->n_out, door->width));
  FQ_TRY(fq_crew_create(&door->crew, model, workers, dispatched ? 1 : job_capacity(door),
                        settings->processes));
  if (dispatched)
    return fq_crew_hire_dispatcher(&door->crew);
  if (settings->processes)
    return fq_crew_hire_processes(&door->crew, settings->solve_timeout);
  return door->threaded ? fq_crew_hire_threads(&door->crew) : FDNNUQ_OK;
}

/* An output that is the difference of large terms is held only to the rounding of the largest. */
static fdnnuq_status compare_outputs(const fq_door *door, const double *recorded,
                                     const double *now) {
  const fdnnuq_model *model = door->model;
  double largest = 0;
  for (size_t i = 0; i < model->n_out; i++)
    largest = fmax(largest, fabs(recorded[i]));
  for (size_t i = 0; i < model->n_out; i++) {
    double allowed = door->settings.journal_tolerance * (fabs(recorded[i]) + 1e-6 * largest);
    if (fabs(now[i] - recorded[i]) > allowed)
      return FQ_FAIL(
          FDNNUQ_ERROR_FORMAT,
          "the journal '%s' is refused, because the solver has changed: at a recorded "
          "point, output %zu%s%s was %.17g and is now %.17g. Use a new journal, or raise "
          "journal_tolerance if the solver is not repeatable",
          door->settings.journal, i, model->output_names ? ", " : "",
          model->output_names ? model->output_names[i] : "", recorded[i], now[i]);
  }
  return FDNNUQ_OK;
}

/* Solves the latest recorded point again: it is likelier than the first to be where the posterior
 * is, and less likely to be a round number at which an edit does not show. */
static fdnnuq_status check_solver(fq_door *door, fq_journal *journal) {
  size_t index = journal->runs.count;
  for (; index; index--) {
    const fq_entry *entry = &journal->entries[journal->runs.entries[index - 1]];
    if (entry->kind == FQ_RECORD_SOLVED && !entry->imported)
      break;
  }
  if (!index || isinf(door->settings.journal_tolerance))
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double *x = fq_vector(&scratch, door->model->n_in);
  double *recorded = fq_vector(&scratch, door->model->n_out);
  double *now = fq_vector(&scratch, door->model->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_journal_read_run(journal, index - 1, x, recorded));
  fq_outcome outcome;
  FQ_TRY(fq_door_solve(door, 1, x, now, &outcome));
  if (outcome != FQ_SOLVED)
    return FQ_FAIL(outcome == FQ_FAILED ? FDNNUQ_ERROR_FORMAT : FDNNUQ_ERROR_INTERRUPTED,
                   "the journal '%s' is refused, because a point that it records as solved no "
                   "longer is: %s",
                   door->settings.journal,
                   outcome == FQ_FAILED ? door->failure.text : door->interruption.text);
  door->counts = (fq_door_counts){.checks = 1, .retried = door->counts.retried};
  door->replayed = false;
  if (door->progress)
    door->progress->solves = 0;
  return compare_outputs(door, recorded, now);
}

/* The check is charged to the budget only if other runs' solves are there, which is the same at
 * every resumption. Otherwise a replayed solve, which is charged but not run, pays for it. */
static fdnnuq_status open_journal(fq_door *door, uint64_t fingerprint) {
  fq_journal *journal __attribute__((cleanup(fq_journal_close_at))) = NULL;
  FQ_TRY(fq_journal_open(&journal, door->settings.journal, door->model->n_in, door->model->n_out));
  FQ_TRY(fq_journal_lock(journal, true));
  FQ_TRY(check_solver(door, journal));
  FQ_TRY(fq_journal_begin(journal, fingerprint));
  door->stored = journal->stored;
  door->reserved = journal->stored > 0;
  door->journal = journal;
  journal = NULL;
  return FDNNUQ_OK;
}

/* Without a file, earlier runs' answers are not offered, as they would not be by a callback. */
static fdnnuq_status borrow_journal(fq_door *door, uint64_t fingerprint) {
  bool on_disk;
  FQ_TRY(fq_ask_tell_enter(door->model, door->settings.journal, &door->journal, &on_disk));
  FQ_TRY(fq_journal_begin(door->journal, fingerprint));
  door->stored = on_disk ? door->journal->stored : 0;
  door->reserved = door->stored > 0;
  return FDNNUQ_OK;
}

fdnnuq_status fq_door_open(fq_door **out, fdnnuq_model *model, const fq_door_settings *settings,
                           uint64_t fingerprint, fq_progress *progress) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  fq_door *door = calloc(1, sizeof *door);
  if (!door)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  door->model = fdnnuq_retain(model);
  door->settings = *settings;
  /* Comparing a NaN raises an exception that the host may trap. */
  door->settings.max_seconds = isnan(settings->max_seconds) ? 0 : settings->max_seconds;
  door->settings.solve_timeout = isnan(settings->solve_timeout) ? 0 : settings->solve_timeout;
  door->progress = progress;
  door->reruns = fq_command_retries(model);
  door->asks = fq_is_ask_tell(model);
  fq_door_start_clock(door);
  /* Processes are forked first, so that they do not share the journal's lock. */
  fdnnuq_status status = hire(door);
  if (status == FDNNUQ_OK && (door->asks || settings->journal))
    status = door->asks ? borrow_journal(door, fingerprint) : open_journal(door, fingerprint);
  if (status == FDNNUQ_OK)
    *out = door;
  else
    fq_door_close(door);
  return status;
}

void fq_door_close(fq_door *door) {
  if (!door)
    return;
  char message[FQ_MESSAGE_BYTES];
  fq_format(message, sizeof message, "%s", fdnnuq_last_error());
  fq_door_drain(door);
  fq_crew_free(&door->crew);
  if (door->journal)
    fq_journal_sync(door->journal);
  if (door->journal && door->asks)
    fq_ask_tell_leave(door->model);
  else
    fq_journal_close(door->journal);
  fdnnuq_release(door->model);
  fq_arena_free(&door->ahead.arena);
  fq_arena_free(&door->arena);
  free(door);
  fq_explain("%s", message);
}

fdnnuq_status fq_door_solve(fq_door *door, size_t count, const double *x, double *y,
                            fq_outcome *outcomes) {
  return fq_door_serve(door, &(fq_request){count, x, NULL, y, outcomes});
}

static fdnnuq_status require_adjoint(const fq_door *door) {
  if (!door->model->has_adjoint)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "this %s model has no adjoint",
                   door->model->kind->name);
  return FDNNUQ_OK;
}

fdnnuq_status fq_door_adjoint(fq_door *door, size_t count, const double *x, const double *v,
                              double *jt_v, fq_outcome *outcomes) {
  FQ_TRY(require_adjoint(door));
  return fq_door_serve(door, &(fq_request){count, x, v, jt_v, outcomes});
}

fdnnuq_status fq_door_solve_with_adjoint(fq_door *door, size_t count, const double *x, double *y,
                                         fq_cotangent_fn cotangent, void *context, double *jt_v,
                                         fq_outcome *outcomes) {
  FQ_TRY(require_adjoint(door));
  if (count > door->cotangent_capacity) {
    door->cotangents =
        fq_arena_resize(&door->arena, door->cotangents, count, door->model->n_out, sizeof(double));
    FQ_TRY(fq_arena_status(&door->arena));
    door->cotangent_capacity = count;
  }
  fq_fill(count * door->model->n_in, NAN, jt_v);
  return fq_door_serve(
      door, &(fq_request){count, x, NULL, y, outcomes, cotangent, context, door->cotangents, jt_v});
}

/* A journal that cannot be read is reported when the point is asked for. */
static bool is_known(const fq_door *door, const double *x) {
  const fq_guess *guess = fq_ahead_find(&door->ahead, x);
  fq_entry *entry;
  fq_record record;
  return (guess && guess->state != FQ_GUESS_HINTED) ||
         (fq_door_recall(door, x, NULL, &entry, &record) == FDNNUQ_OK && entry);
}

size_t fq_door_width(const fq_door *door) {
  return door->width;
}

size_t fq_door_spare(const fq_door *door, size_t count, const double *x) {
  if (!fq_door_room(door, 1))
    return 0;
  size_t missing = 0;
  for (size_t i = 0; i < count; i++)
    missing += !is_known(door, x + i * door->model->n_in);
  return fq_door_room(door, missing);
}

fdnnuq_status fq_door_hint(fq_door *door, size_t count, const double *x) {
  size_t n_in = door->model->n_in;
  for (size_t i = 0; i < count && door->width > 1; i++)
    if (fq_all_finite(n_in, x + i * n_in) && !is_known(door, x + i * n_in))
      FQ_TRY(fq_ahead_hint(&door->ahead, x + i * n_in));
  return FDNNUQ_OK;
}

/* What earlier sittings of this run solved in vain is known only once the replay has ended. */
size_t fq_door_remaining(const fq_door *door) {
  const fq_door_counts *counts = &door->counts;
  size_t spent = counts->solves + counts->adjoints + counts->wasted + counts->retried +
                 door->reserved + (door->journal && door->replayed ? door->journal->unused : 0);
  return door->settings.max_solves - fq_min(spent, door->settings.max_solves);
}

fq_door_counts fq_door_count(const fq_door *door) {
  fq_door_counts counts = door->counts;
  counts.wasted += door->journal ? door->journal->unused : 0;
  return counts;
}

const char *fq_door_first_failure(const fq_door *door) {
  return door->failure.text;
}

const char *fq_door_first_interruption(const fq_door *door) {
  return door->interruption.text;
}

size_t fq_door_stored_count(const fq_door *door) {
  return door->stored;
}

fdnnuq_status fq_door_stored(fq_door *door, size_t index, double *x, double *y) {
  FQ_REQUIRE(index < door->stored, "there is no stored solve %zu", index);
  FQ_REQUIRE(door->journal, "the journal has been given back");
  return fq_journal_read_run(door->journal, index, x, y);
}
