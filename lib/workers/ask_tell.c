/* A model whose solves the user supplies. Questions and answers are records of a journal, which is
 * in memory unless the user names a file. The lock is held only during a call. */
#include "workers/ask_tell.h"

#include "numerics/linalg.h"
#include <fdnnuq/ask_tell.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct {
  const char *journal;
  bool adjoint;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, journal, FQ_TEXT, "", "",
              "The file that keeps the questions and answers, for later processes."),
    FQ_OPTION(settings, adjoint, FQ_FLAG, "false", "", "Whether J'v may be asked for too."),
};
FQ_OPTION_TABLE(fq_ask_tell_options, "fdnnuq_ask_tell_create", rows);

typedef struct {
  fdnnuq_model model;
  fq_journal *journal;
  bool on_disk;
  atomic_bool in_run;
  fq_pause_slot slot;
  uint64_t *open; /* the tickets that fdnnuq_ask last counted */
  size_t open_count;
  double *lent, *point; /* each holds x, then v */
} ask_model;

static fdnnuq_status refuse(fdnnuq_model *model, void *work, const double *x, double *y) {
  return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "an ask-and-tell model cannot be evaluated directly");
}

static fdnnuq_status refuse_adjoint(fdnnuq_model *model, void *work, const double *x,
                                    const double *v, double *jt_v) {
  return refuse(model, work, x, jt_v);
}

static void destroy(fdnnuq_model *model) {
  fq_journal_close(((ask_model *)model)->journal);
}

static const fq_model_kind kind = {
    .name = "ask-and-tell", .forward = refuse, .adjoint = refuse_adjoint, .destroy = destroy};

bool fq_is_ask_tell(const fdnnuq_model *model) {
  return model->kind == &kind;
}

fq_pause_slot *fq_ask_tell_slot(fdnnuq_model *model) {
  return &((ask_model *)model)->slot;
}

static fdnnuq_status open_journal(ask_model *self, const char *path) {
  fq_journal *journal __attribute__((cleanup(fq_journal_close_at))) = NULL;
  FQ_TRY(fq_journal_open(&journal, path, self->model.n_in, self->model.n_out));
  FQ_TRY(fq_journal_lock(journal, false));
  FQ_TRY(fq_journal_unlock(journal));
  fq_journal *old = self->journal;
  self->journal = journal;
  self->on_disk = path != NULL;
  journal = old;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_ask_tell_create(fdnnuq_model **out, size_t n_in, size_t n_out,
                                     const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED ask_model *self = NULL;
  FQ_TRY(fq_model_create(&self, &kind, sizeof *self, n_in, n_out));
  fq_arena *arena = &self->model.handle.arena;
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_ask_tell_options, &chosen, arena));
  self->model.has_adjoint = chosen.adjoint;
  self->lent = fq_vector(arena, n_in + n_out);
  self->point = fq_vector(arena, n_in + n_out);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(open_journal(self, chosen.journal));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status adopt_journal(ask_model *self, const char *path) {
  if (!self->on_disk) {
    FQ_REQUIRE(!self->journal->questions.count,
               "this model has asked for solves without a journal: give it from the first call on");
    return open_journal(self, path);
  }
  struct stat given;
  struct stat own;
  FQ_REQUIRE(stat(path, &given) == 0 && fstat(self->journal->file.descriptor, &own) == 0 &&
                 given.st_dev == own.st_dev && given.st_ino == own.st_ino,
             "this model keeps its answers in the journal '%s', and '%s' is not that file",
             self->journal->file.path, path);
  return FDNNUQ_OK;
}

fdnnuq_status fq_ask_tell_enter(fdnnuq_model *model, const char *path, fq_journal **journal,
                                bool *on_disk) {
  ask_model *self = (ask_model *)model;
  FQ_REQUIRE(!atomic_exchange(&self->in_run, true), "another run is using this ask-and-tell model");
  self->slot.entries++;
  fdnnuq_status status = path ? adopt_journal(self, path) : FDNNUQ_OK;
  if (status == FDNNUQ_OK)
    status = fq_journal_lock(self->journal, true);
  *journal = status == FDNNUQ_OK ? self->journal : NULL;
  *on_disk = self->on_disk;
  self->in_run = status == FDNNUQ_OK;
  return status;
}

void fq_ask_tell_leave(fdnnuq_model *model) {
  ask_model *self = (ask_model *)model;
  fq_records_unlock(&self->journal->file);
  self->in_run = false;
}

/* Questions are listed in the order of their entries. */
static uint64_t ticket_of(const fq_journal *journal, const fq_entry *question) {
  size_t low = 0;
  for (size_t high = journal->questions.count; high - low > 1;) {
    size_t middle = (low + high) / 2;
    if (journal->entries + journal->questions.entries[middle] > question)
      high = middle;
    else
      low = middle;
  }
  return low + 1;
}

static fq_entry *question_of(const fq_journal *journal, uint64_t ticket) {
  return &journal->entries[journal->questions.entries[ticket - 1]];
}

static fdnnuq_status pose_question(fq_journal *journal, const fq_task *task, uint64_t *ticket) {
  FQ_TRY(fq_require_finite("x", journal->file.n_in, task->x));
  if (task->v)
    FQ_TRY(fq_require_finite("v", journal->file.n_out, task->v));
  fq_entry *entry;
  fq_record record;
  FQ_TRY(fq_journal_find(journal, task->x, task->v, FQ_FIND_QUESTIONS, &entry, &record));
  record = (fq_record){FQ_RECORD_QUESTION, .run = journal->run, .x = task->x, .v = task->v};
  if (!entry)
    FQ_TRY(fq_journal_append(journal, &record, false));
  *ticket = entry ? ticket_of(journal, entry) : journal->questions.count;
  return FDNNUQ_OK;
}

static fdnnuq_status record_batch(fq_journal *journal, const uint64_t *words, size_t count) {
  fq_record latest = {0};
  if (journal->batch)
    FQ_TRY(fq_records_read(&journal->file, journal->batch, &latest));
  fq_record batch = {FQ_RECORD_BATCH, .run = journal->run, .rest = words,
                     .rest_bytes = count * sizeof *words};
  if (!latest.rest || latest.rest_bytes != batch.rest_bytes ||
      memcmp(latest.rest, words, batch.rest_bytes) != 0)
    FQ_TRY(fq_journal_append(journal, &batch, false));
  return fq_journal_sync(journal);
}

fdnnuq_status fq_ask_tell_pose(fdnnuq_model *model, const fq_task *tasks) {
  fq_journal *journal = ((ask_model *)model)->journal;
  size_t count = 0;
  for (const fq_task *task = tasks; task; task = task->next)
    count++;
  FQ_SCRATCH(scratch);
  uint64_t *words = FQ_NEW(&scratch, uint64_t, count + 1);
  FQ_TRY(fq_arena_status(&scratch));
  /* A point may be wanted twice, so a question is marked as used while it is in the list. */
  count = 1;
  for (const fq_task *task = tasks; task; task = task->next) {
    uint64_t ticket;
    FQ_TRY(pose_question(journal, task, &ticket));
    if (question_of(journal, ticket)->used)
      continue;
    question_of(journal, ticket)->used = true;
    words[count++] = ticket;
    words[0] += !task->guess;
  }
  for (size_t i = 1; i < count; i++)
    question_of(journal, words[i])->used = false;
  FQ_TRY(record_batch(journal, words, count));
  return FQ_FAIL(FDNNUQ_PENDING, "the run waits for %" PRIu64 " solves: see fdnnuq_ask", words[0]);
}

static fdnnuq_status require_idle(fdnnuq_model *model) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE(fq_is_ask_tell(model), "this is a %s model, not one from fdnnuq_ask_tell_create",
             model->kind->name);
  FQ_REQUIRE(!((ask_model *)model)->in_run, "a run is using this model: wait until it returns");
  return FDNNUQ_OK;
}

/* Reads a question, with its arrays copied to `point`. */
static fdnnuq_status read_question(ask_model *self, uint64_t ticket, double *point,
                                   fq_record *question) {
  fq_journal *journal = self->journal;
  FQ_REQUIRE(ticket >= 1 && ticket <= journal->questions.count,
             "there is no ticket %" PRIu64 ": %zu have been given out, from 1 on", ticket,
             journal->questions.count);
  FQ_TRY(fq_records_read(&journal->file, question_of(journal, ticket)->offset, question));
  FQ_REQUIRE(question->x, "the journal '%s' was rewritten while in use", journal->file.path);
  fq_copy(self->model.n_in + (question->v ? self->model.n_out : 0), question->x, point);
  question->x = point;
  question->v = question->v ? point + self->model.n_in : NULL;
  return FDNNUQ_OK;
}

static fdnnuq_status find_answer(ask_model *self, uint64_t ticket, fq_record *question,
                                 fq_entry **entry, fq_record *answer) {
  FQ_TRY(read_question(self, ticket, self->point, question));
  return fq_journal_find(self->journal, question->x, question->v, FQ_FIND_ANSWERS, entry, answer);
}

static fdnnuq_status list_open(ask_model *self, size_t *needed) {
  fq_record batch;
  FQ_TRY(fq_records_read(&self->journal->file, self->journal->batch, &batch));
  fq_arena *arena = &self->model.handle.arena;
  size_t words = batch.rest_bytes / sizeof(uint64_t);
  self->open = fq_arena_resize(arena, self->open, words + 1, 1, sizeof(uint64_t));
  FQ_TRY(fq_arena_status(arena));
  memcpy(self->open, batch.rest, batch.rest_bytes);
  uint64_t wanted = self->open[0];
  for (size_t i = 1; i < words; i++) {
    fq_record question;
    fq_record answer;
    fq_entry *answered;
    FQ_TRY(find_answer(self, self->open[i], &question, &answered, &answer));
    if (!answered)
      self->open[self->open_count++] = self->open[i];
    *needed += !answered && i <= wanted;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_ask(fdnnuq_model *model, size_t *count, size_t *needed) {
  FQ_TRY(require_idle(model));
  FQ_REQUIRE_POINTER(count);
  ask_model *self = (ask_model *)model;
  size_t wanted = 0;
  self->open_count = 0;
  FQ_TRY(fq_journal_refresh(self->journal));
  if (self->journal->batch)
    FQ_TRY(list_open(self, &wanted));
  *count = self->open_count;
  if (needed)
    *needed = wanted;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_ask_point(fdnnuq_model *model, size_t index, uint64_t *ticket,
                               const double **x, const double **v) {
  FQ_TRY(require_idle(model));
  FQ_REQUIRE_POINTER(ticket);
  FQ_REQUIRE_POINTER(x);
  ask_model *self = (ask_model *)model;
  FQ_REQUIRE(index < self->open_count, "index is %zu, but fdnnuq_ask last counted %zu points",
             index, self->open_count);
  fq_record question;
  FQ_TRY(read_question(self, self->open[index], self->lent, &question));
  FQ_REQUIRE(v || !question.v, "v is NULL, but point %zu asks for J'v", index);
  *ticket = self->open[index];
  *x = question.x;
  if (v)
    *v = question.v;
  return FDNNUQ_OK;
}

static fdnnuq_status record_answer(ask_model *self, uint64_t ticket, const double *result) {
  fq_record question;
  fq_record earlier;
  fq_entry *answered;
  FQ_TRY(find_answer(self, ticket, &question, &answered, &earlier));
  bool solved = result && fq_all_finite(question.v ? self->model.n_in : self->model.n_out, result);
  fq_record answer =
      fq_journal_answer(self->journal, question.x, question.v,
                        solved ? FDNNUQ_OK : FDNNUQ_NO_SOLUTION, result, "told as a failed solve");
  answer.run = question.run;
  if (!answered)
    return fq_journal_append(self->journal, &answer, false);
  FQ_REQUIRE(earlier.kind == answer.kind &&
                 (!solved || memcmp(earlier.rest, result, answer.rest_bytes) == 0),
             "ticket %" PRIu64 " already has another answer, which is kept", ticket);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_tell(fdnnuq_model *model, uint64_t ticket, const double *result) {
  FQ_TRY(require_idle(model));
  ask_model *self = (ask_model *)model;
  FQ_TRY(fq_journal_lock(self->journal, false));
  fdnnuq_status status = record_answer(self, ticket, result);
  FQ_TRY(fq_journal_unlock(self->journal));
  return status;
}
