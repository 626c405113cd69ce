/* Reading a journal's runs, and adding the user's own. */
#include "base/handle.h"
#include "workers/journal.h"
#include <fdnnuq/runs.h>

struct fdnnuq_runs {
  fq_handle handle;
  fq_journal *journal;
};

static void destroy(void *handle) {
  fq_journal_close(((fdnnuq_runs *)handle)->journal);
}

static const fq_class runs_class = {"runs", destroy};

fdnnuq_status fdnnuq_runs_open(fdnnuq_runs **out, const char *journal) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(journal);
  FQ_OWNED fdnnuq_runs *runs = NULL;
  FQ_TRY(fq_handle_create(&runs, &runs_class, sizeof *runs));
  FQ_TRY(fq_journal_open(&runs->journal, journal, 0, 0));
  FQ_TRY(fq_journal_refresh(runs->journal));
  FQ_TRY(fq_journal_forget_mended(runs->journal));
  *out = fdnnuq_retain(runs);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_runs_sizes(const fdnnuq_runs *runs, size_t *count, size_t *n_in,
                                size_t *n_out) {
  FQ_REQUIRE_HANDLE(runs, &runs_class);
  if (count)
    *count = runs->journal->runs.count;
  if (n_in)
    *n_in = runs->journal->file.n_in;
  if (n_out)
    *n_out = runs->journal->file.n_out;
  return FDNNUQ_OK;
}

static fdnnuq_status require_range(const fdnnuq_runs *runs, size_t first, size_t count) {
  FQ_REQUIRE_HANDLE(runs, &runs_class);
  size_t held = runs->journal->runs.count;
  FQ_REQUIRE(first <= held && count <= held - first,
             "%zu runs from run %zu on were asked for, but there are %zu", count, first, held);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_runs_get(fdnnuq_runs *runs, size_t first, size_t count, double *x, double *y) {
  FQ_TRY(require_range(runs, first, count));
  const fq_record_file *file = &runs->journal->file;
  for (size_t i = 0; i < count; i++)
    FQ_TRY(fq_journal_read_run(runs->journal, first + i, x ? x + i * file->n_in : NULL,
                               y ? y + i * file->n_out : NULL));
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_runs_failure(fdnnuq_runs *runs, size_t index, const char **reason) {
  FQ_TRY(require_range(runs, index, 1));
  FQ_REQUIRE_POINTER(reason);
  fq_journal *journal = runs->journal;
  fq_record record;
  FQ_TRY(fq_records_read(&journal->file, journal->entries[journal->runs.entries[index]].offset,
                         &record));
  *reason = record.kind == FQ_RECORD_FAILED ? record.rest : "";
  return FDNNUQ_OK;
}

static fdnnuq_status import_run(fq_journal *journal, const double *x, const double *y) {
  fq_entry *known;
  fq_record record;
  FQ_TRY(fq_journal_find(journal, x, NULL, FQ_FIND_ANSWERS | FQ_FIND_IMPORTS, &known, &record));
  if (known)
    return FDNNUQ_OK;
  fdnnuq_status status = fq_all_finite(journal->file.n_out, y) ? FDNNUQ_OK : FDNNUQ_NO_SOLUTION;
  record = fq_journal_answer(journal, x, NULL, status, y, "imported as a failed run");
  record.imported = true;
  return fq_journal_append(journal, &record, false);
}

fdnnuq_status fdnnuq_runs_import(const char *journal, size_t n_in, size_t n_out, size_t count,
                                 const double *x, const double *y) {
  FQ_REQUIRE_POINTER(journal);
  FQ_REQUIRE_POINTER(y);
  FQ_REQUIRE(n_in >= 1 && n_out >= 1, "n_in and n_out must be at least 1");
  FQ_TRY(fq_require_finite("x", count * n_in, x));
  fq_journal *opened __attribute__((cleanup(fq_journal_close_at))) = NULL;
  FQ_TRY(fq_journal_open(&opened, journal, n_in, n_out));
  FQ_TRY(fq_journal_lock(opened, true));
  for (size_t i = 0; i < count; i++)
    FQ_TRY(import_run(opened, x + i * n_in, y + i * n_out));
  return fq_journal_unlock(opened);
}
