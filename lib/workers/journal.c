#include "workers/journal.h"

#include "numerics/linalg.h"
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

enum { MOST_RECORDS = 1 << 30 };

uint32_t fq_point_key(size_t n_in, const double *x, size_t n_out, const double *v) {
  uLong key = crc32_z(0, (const Bytef *)x, n_in * sizeof *x);
  return (uint32_t)(v ? crc32_z(key, (const Bytef *)v, n_out * sizeof *v) : key);
}

fdnnuq_status fq_journal_open(fq_journal **out, const char *path, size_t n_in, size_t n_out) {
  *out = NULL;
  fq_journal *journal = calloc(1, sizeof *journal);
  if (!journal)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  fdnnuq_status status = fq_records_open(&journal->file, path, n_in, n_out);
  if (status == FDNNUQ_OK)
    *out = journal;
  else
    fq_journal_close(journal);
  return status;
}

void fq_journal_close(fq_journal *journal) {
  if (!journal)
    return;
  fq_records_close(&journal->file);
  fq_arena_free(&journal->arena);
  free(journal);
}

void fq_journal_close_at(fq_journal **journal) {
  fq_journal_close(*journal);
}

static void link_entry(fq_journal *journal, size_t index) {
  fq_entry *entry = &journal->entries[index];
  if (entry->kind > FQ_RECORD_QUESTION)
    return;
  uint32_t *bucket = &journal->buckets[entry->key & (journal->capacity - 1)];
  entry->older = *bucket;
  *bucket = (uint32_t)index + 1;
}

static fdnnuq_status grow_index(fq_journal *journal) {
  if (journal->count >= MOST_RECORDS)
    return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "the journal '%s' is full, with 2^30 records",
                   journal->file.path);
  size_t capacity = fq_max(256, 2 * journal->capacity);
  fq_arena *arena = &journal->arena;
  journal->entries = fq_arena_resize(arena, journal->entries, capacity, 1, sizeof(fq_entry));
  journal->buckets = fq_arena_resize(arena, journal->buckets, capacity, 1, sizeof(uint32_t));
  FQ_TRY(fq_arena_status(arena));
  journal->capacity = capacity;
  memset(journal->buckets, 0, capacity * sizeof(uint32_t));
  for (size_t i = 0; i < journal->count; i++)
    link_entry(journal, i);
  return FDNNUQ_OK;
}

static fdnnuq_status list_entry(fq_arena *arena, fq_entry_list *list, size_t index) {
  if (list->count == list->capacity) {
    list->entries = fq_arena_resize(arena, list->entries, list->count + 128, 2, sizeof(uint32_t));
    FQ_TRY(fq_arena_status(arena));
    list->capacity = 2 * (list->count + 128);
  }
  list->entries[list->count++] = (uint32_t)index;
  return FDNNUQ_OK;
}

static bool is_own_solve(const fq_journal *journal, const fq_entry *entry) {
  return entry->kind <= FQ_RECORD_INTERRUPTED && !entry->imported && entry->run == journal->run;
}

/* What a run solved before its solver was mended is no waste of its own. */
static bool is_charged(const fq_journal *journal, const fq_entry *entry) {
  return is_own_solve(journal, entry) && entry >= journal->entries + journal->mended_at;
}

static fdnnuq_status index_record(void *context, const fq_record *record, uint64_t offset) {
  fq_journal *journal = context;
  if (journal->count == journal->capacity)
    FQ_TRY(grow_index(journal));
  if (record->kind <= FQ_RECORD_FAILED && !record->v)
    FQ_TRY(list_entry(&journal->arena, &journal->runs, journal->count));
  if (record->kind == FQ_RECORD_QUESTION)
    FQ_TRY(list_entry(&journal->arena, &journal->questions, journal->count));
  if (record->kind == FQ_RECORD_BATCH)
    journal->batch = offset;
  fq_entry *entry = &journal->entries[journal->count];
  *entry = (fq_entry){.offset = offset,
                      .run = record->run,
                      .kind = (uint8_t)record->kind,
                      .adjoint = record->v != NULL,
                      .imported = record->imported};
  if (record->x)
    entry->key = fq_point_key(journal->file.n_in, record->x, journal->file.n_out, record->v);
  journal->unused += is_charged(journal, entry);
  link_entry(journal, journal->count++);
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_refresh(fq_journal *journal) {
  return fq_records_scan(&journal->file, false, index_record, journal);
}

fdnnuq_status fq_journal_lock(fq_journal *journal, bool for_run) {
  fdnnuq_status status = fq_records_lock(&journal->file, for_run);
  if (status == FDNNUQ_OK)
    status = fq_records_scan(&journal->file, true, index_record, journal);
  if (status != FDNNUQ_OK)
    fq_records_unlock(&journal->file);
  return status;
}

fdnnuq_status fq_journal_sync(fq_journal *journal) {
  if (journal->unsynced)
    FQ_TRY(fq_records_sync(&journal->file));
  journal->unsynced = false;
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_unlock(fq_journal *journal) {
  fdnnuq_status status = fq_journal_sync(journal);
  fq_records_unlock(&journal->file);
  return status;
}

static bool is_loss(const fq_entry *entry) {
  return (entry->kind == FQ_RECORD_FAILED || entry->kind == FQ_RECORD_INTERRUPTED) &&
         !entry->imported;
}

/* Raises *place to that of a later result at the point of entry `loss`. x is room for a point. */
static fdnnuq_status find_mending(fq_journal *journal, size_t loss, double *x, size_t *place) {
  const fq_entry *lost = &journal->entries[loss];
  size_t n_in = journal->file.n_in;
  for (uint32_t link = journal->buckets[lost->key & (journal->capacity - 1)];
       link - 1 > fq_max(loss, *place); link = journal->entries[link - 1].older) {
    const fq_entry *each = &journal->entries[link - 1];
    if (each->key != lost->key || each->kind != FQ_RECORD_SOLVED || each->adjoint || each->imported)
      continue;
    fq_record record;
    FQ_TRY(fq_journal_read_point(journal, lost, &record));
    fq_copy(n_in, record.x, x);
    FQ_TRY(fq_journal_read_point(journal, each, &record));
    if (memcmp(record.x, x, n_in * sizeof *x) == 0)
      *place = link - 1;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_forget_mended(fq_journal *journal) {
  FQ_SCRATCH(scratch);
  double *x = NULL;
  size_t mended_at[FQ_RECORD_INTERRUPTED + 1] = {0};
  for (size_t i = 0; i < journal->count; i++) {
    const fq_entry *entry = &journal->entries[i];
    if (!is_loss(entry) || entry->adjoint)
      continue;
    x = x ? x : fq_vector(&scratch, journal->file.n_in);
    FQ_TRY(fq_arena_status(&scratch));
    FQ_TRY(find_mending(journal, i, x, &mended_at[entry->kind]));
  }
  for (size_t i = 0; i < journal->count; i++) {
    fq_entry *entry = &journal->entries[i];
    entry->forgotten = is_loss(entry) && i < mended_at[entry->kind];
  }
  size_t kept = 0;
  for (size_t k = 0; k < journal->runs.count; k++)
    if (!journal->entries[journal->runs.entries[k]].forgotten)
      journal->runs.entries[kept++] = journal->runs.entries[k];
  journal->runs.count = kept;
  journal->mended_at = fq_max(mended_at[FQ_RECORD_FAILED], mended_at[FQ_RECORD_INTERRUPTED]);
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_select(fq_journal *journal, uint64_t run) {
  FQ_TRY(fq_journal_forget_mended(journal));
  journal->run = run;
  journal->stored = journal->own = journal->unused = 0;
  journal->begun = false;
  for (size_t i = 0; i < journal->count; i++) {
    fq_entry *entry = &journal->entries[i];
    entry->used = false;
    journal->begun |= entry->kind == FQ_RECORD_RUN && entry->run == run;
    journal->stored +=
        !journal->begun && entry->kind <= FQ_RECORD_FAILED && !entry->adjoint && !entry->forgotten;
    journal->own += is_own_solve(journal, entry);
    journal->unused += is_charged(journal, entry);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_begin(fq_journal *journal, uint64_t run) {
  FQ_TRY(fq_journal_select(journal, run));
  return journal->begun ? FDNNUQ_OK
                        : fq_journal_append(journal, &(fq_record){FQ_RECORD_RUN, .run = run}, true);
}

void fq_journal_use(fq_journal *journal, fq_entry *entry) {
  journal->unused -= !entry->used && is_charged(journal, entry);
  entry->used = true;
}

fdnnuq_status fq_journal_append(fq_journal *journal, const fq_record *record, bool used) {
  uint64_t offset = journal->file.end;
  FQ_TRY(fq_records_append(&journal->file, record));
  journal->unsynced = true;
  FQ_TRY(index_record(journal, record, offset));
  if (used)
    fq_journal_use(journal, &journal->entries[journal->count - 1]);
  return FDNNUQ_OK;
}

static void drop_last_entry(fq_journal *journal) {
  fq_entry *entry = &journal->entries[--journal->count];
  fq_journal_use(journal, entry);
  journal->buckets[entry->key & (journal->capacity - 1)] = entry->older;
  journal->runs.count -= entry->kind <= FQ_RECORD_FAILED && !entry->adjoint;
}

static fdnnuq_status copy_result(fq_arena *arena, fq_journal *journal, const fq_entry *entry,
                                 fq_record *record) {
  FQ_TRY(fq_journal_read_point(journal, entry, record));
  record->x = fq_clone(arena, journal->file.n_in, record->x);
  record->v = record->v ? fq_clone(arena, journal->file.n_out, record->v) : NULL;
  record->rest = fq_clone(arena, record->rest_bytes / sizeof(double), record->rest);
  return fq_arena_status(arena);
}

/* The results among them, of solves that were in flight, are written again. */
fdnnuq_status fq_journal_retract_losses(fq_journal *journal, size_t first) {
  while (first < journal->count && journal->entries[first].kind == FQ_RECORD_SOLVED)
    first++;
  if (first == journal->count)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  fq_record *results = FQ_NEW(&scratch, fq_record, journal->count - first);
  FQ_TRY(fq_arena_status(&scratch));
  size_t count = 0;
  for (size_t i = first; i < journal->count; i++)
    if (journal->entries[i].kind == FQ_RECORD_SOLVED)
      FQ_TRY(copy_result(&scratch, journal, &journal->entries[i], &results[count++]));
  FQ_TRY(fq_records_cut(&journal->file, journal->entries[first].offset));
  journal->unsynced = true;
  while (journal->count > first)
    drop_last_entry(journal);
  for (size_t k = 0; k < count; k++)
    FQ_TRY(fq_journal_append(journal, &results[k], true));
  return FDNNUQ_OK;
}

fq_record fq_journal_answer(const fq_journal *journal, const double *x, const double *v,
                            fdnnuq_status status, const double *result, const char *message) {
  fq_record record = {.run = journal->run, .x = x, .v = v};
  if (status == FDNNUQ_OK) {
    record.kind = FQ_RECORD_SOLVED;
    record.rest = result;
    record.rest_bytes = (v ? journal->file.n_in : journal->file.n_out) * sizeof *result;
  } else {
    record.kind = status == FDNNUQ_NO_SOLUTION ? FQ_RECORD_FAILED : FQ_RECORD_INTERRUPTED;
    record.rest = message;
    record.rest_bytes = strlen(message) + 1;
  }
  return record;
}

static bool is_wanted(const fq_journal *journal, const fq_entry *entry, unsigned what) {
  if (entry->forgotten)
    return false;
  if (entry->imported)
    return what & FQ_FIND_IMPORTS;
  if (entry->kind == FQ_RECORD_INTERRUPTED)
    return (what & FQ_FIND_INTERRUPTIONS) && entry->run == journal->run;
  return what & (entry->kind == FQ_RECORD_QUESTION ? FQ_FIND_QUESTIONS : FQ_FIND_ANSWERS);
}

fdnnuq_status fq_journal_find(fq_journal *journal, const double *x, const double *v, unsigned what,
                              fq_entry **entry, fq_record *record) {
  *entry = NULL;
  if (!journal->count)
    return FDNNUQ_OK;
  fq_record_file *file = &journal->file;
  uint32_t key = fq_point_key(file->n_in, x, file->n_out, v);
  for (uint32_t link = journal->buckets[key & (journal->capacity - 1)]; link;) {
    fq_entry *each = &journal->entries[link - 1];
    link = each->older;
    if (each->key != key || each->adjoint != (v != NULL) || !is_wanted(journal, each, what))
      continue;
    FQ_TRY(fq_records_read(file, each->offset, record));
    if (!record->x || memcmp(record->x, x, file->n_in * sizeof *x) != 0 ||
        (v && (!record->v || memcmp(record->v, v, file->n_out * sizeof *v) != 0)))
      continue;
    *entry = each;
    if (each->run == journal->run)
      return FDNNUQ_OK;
  }
  return *entry ? fq_records_read(file, (*entry)->offset, record) : FDNNUQ_OK;
}

fdnnuq_status fq_journal_read_point(fq_journal *journal, const fq_entry *entry, fq_record *record) {
  FQ_TRY(fq_records_read(&journal->file, entry->offset, record));
  if (!record->x || record->kind != entry->kind || entry->adjoint != (record->v != NULL))
    return FQ_FAIL(FDNNUQ_ERROR_IO, "the journal '%s' was rewritten while in use",
                   journal->file.path);
  return FDNNUQ_OK;
}

fdnnuq_status fq_journal_read_run(fq_journal *journal, size_t index, double *x, double *y) {
  fq_record record;
  fq_record_file *file = &journal->file;
  FQ_TRY(fq_journal_read_point(journal, &journal->entries[journal->runs.entries[index]], &record));
  if (x)
    fq_copy(file->n_in, record.x, x);
  if (y && record.kind == FQ_RECORD_SOLVED)
    fq_copy(file->n_out, record.rest, y);
  else if (y)
    fq_fill(file->n_out, NAN, y);
  return FDNNUQ_OK;
}
