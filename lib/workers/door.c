#include "workers/door.h"

#include "base/text.h"
#include "model/external/command.h"
#include "numerics/linalg.h"
#include "workers/ask_tell.h"
#include "workers/recheck.h"
#include "workers/schedule.h"
#include <math.h>
#include <stdlib.h>

/* A small budget leaves room for fewer checks of a journal. */
enum { SOLVES_FOR_A_CHECK = 4 };

/* A failure that later succeeded may have been chance, and every sitting would then forget its
 * failures and part from the run before it. So such a journal's new failures are tried again,
 * until this many have stood. */
enum { DISTRUSTED_FAILURES = 2 };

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
           "The relative change in an output at which a journal is refused; inf skips the checks."),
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
  door->outage.good = fq_vector(&door->arena, model->n_in);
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

/* The checks are charged to the budget only if other runs' solves are there, which is the same at
 * every resumption. Otherwise replayed solves, which are charged but not run, pay for them. */
static size_t reserve_for_checks(const fq_door *door, const fq_journal *journal) {
  return fq_min(fq_min(FQ_MOST_CHECKS, journal->stored),
                fq_max(door->settings.max_solves / SOLVES_FOR_A_CHECK, 1));
}

/* The checks are no part of the run, so its counts start afresh. */
static fdnnuq_status check_solver(fq_door *door, fq_journal *journal) {
  size_t allowance =
      fq_min(fq_min(FQ_MOST_CHECKS, reserve_for_checks(door, journal) + journal->own),
             door->settings.max_solves);
  bool mended = false;
  if (!isinf(door->settings.journal_tolerance))
    FQ_TRY(fq_recheck(door, journal, allowance, &mended));
  door->counts = (fq_door_counts){.checks = door->counts.solves, .retried = door->counts.retried};
  door->reserved = mended ? door->counts.checks : 0;
  door->failure = door->interruption = (fq_first_reason){0};
  door->replayed = false;
  if (door->progress)
    door->progress->solves = 0;
  return FDNNUQ_OK;
}

static fdnnuq_status open_journal(fq_door *door, uint64_t fingerprint) {
  fq_journal *journal __attribute__((cleanup(fq_journal_close_at))) = NULL;
  FQ_TRY(fq_journal_open(&journal, door->settings.journal, door->model->n_in, door->model->n_out));
  FQ_TRY(fq_journal_lock(journal, true));
  FQ_TRY(fq_journal_select(journal, fingerprint));
  FQ_TRY(check_solver(door, journal));
  FQ_TRY(fq_journal_begin(journal, fingerprint));
  door->stored = journal->stored;
  door->reserved = fq_max(door->reserved, reserve_for_checks(door, journal));
  door->distrust = journal->mended_at ? DISTRUSTED_FAILURES : 0;
  door->journal = journal;
  door->outage.sound = fq_outage_mark(door);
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
  return fq_door_open_with_scale(out, model, settings, fingerprint, progress, (fq_output_scale){0});
}

fdnnuq_status fq_door_open_with_scale(fq_door **out, fdnnuq_model *model,
                                      const fq_door_settings *settings, uint64_t fingerprint,
                                      fq_progress *progress, fq_output_scale scale) {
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
  door->scale = scale;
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

bool fq_door_is_absurd(const fq_door *door, const double *y) {
  size_t i = fq_find_absurd(door->model->n_out, y, door->scale);
  if (i < door->model->n_out)
    fq_explain("the model's output[%zu] is %g, which is too large to be a result", i, y[i]);
  return i < door->model->n_out;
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
  return door->failure.place ? door->failure.text : door->interruption.text;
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
