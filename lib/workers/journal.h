/* The journal: a file of records, and an index that finds them by the exact bits of their point. */
#ifndef FQ_WORKERS_JOURNAL_H
#define FQ_WORKERS_JOURNAL_H

#include "workers/record.h"

/* Records stay on disk, and the index keeps only this of each. */
typedef struct fq_entry {
  uint64_t offset, run;
  uint32_t key;
  uint32_t older; /* 1 + the entry before it in its bucket, or 0 */
  uint8_t kind;
  bool adjoint, imported;
  bool used;      /* by the present run */
  bool forgotten; /* a loss of a solver that has since been mended */
} fq_entry;

typedef struct fq_entry_list {
  uint32_t *entries;
  size_t count, capacity;
} fq_entry_list;

typedef struct fq_journal {
  fq_record_file file;
  fq_arena arena;
  fq_entry *entries;
  uint32_t *buckets;
  size_t count, capacity;
  fq_entry_list runs;      /* the solves that ended in a result or a failure */
  fq_entry_list questions; /* a question's ticket is its place here, from 1 */
  uint64_t batch;          /* the offset of the latest batch of questions, or 0 */
  size_t mended_at;        /* the entries before the solver was last seen to be mended */
  bool unsynced;
  /* Of the present run: */
  uint64_t run;
  size_t stored; /* how many of `runs` came before it first began */
  size_t own;    /* its recorded solves */
  size_t unused; /* those since `mended_at` that it has not asked for */
  bool begun;    /* its beginning is marked */
} fq_journal;

/* As fq_records_open. Nothing is read yet. */
fdnnuq_status fq_journal_open(fq_journal **out, const char *path, size_t n_in, size_t n_out);
void fq_journal_close(fq_journal *journal);
void fq_journal_close_at(fq_journal **journal);

/* Reads what has been added since the last time, without the lock. */
fdnnuq_status fq_journal_refresh(fq_journal *journal);

/* Takes the lock (see fq_records_lock), then reads what has been added. */
fdnnuq_status fq_journal_lock(fq_journal *journal, bool for_run);

/* Flushes, and gives the lock back. */
fdnnuq_status fq_journal_unlock(fq_journal *journal);

fdnnuq_status fq_journal_sync(fq_journal *journal);

/* A result at a point that failed earlier shows that the solver was mended, so this forgets every
 * failure before it. The same goes for interruptions. */
fdnnuq_status fq_journal_forget_mended(fq_journal *journal);

/* Does that, and makes `run` the present run. Writes nothing. */
fdnnuq_status fq_journal_select(fq_journal *journal, uint64_t run);

/* Selects the run, and marks its beginning unless that is marked already. */
fdnnuq_status fq_journal_begin(fq_journal *journal, uint64_t run);

fdnnuq_status fq_journal_append(fq_journal *journal, const fq_record *record, bool used);

/* Takes the failures and interruptions from entry `first` on out of the file. Those entries are all
 * solves of the present run. */
fdnnuq_status fq_journal_retract_losses(fq_journal *journal, size_t first);

/* The record of a solve that ended with `status`, whose reason is `message`. */
fq_record fq_journal_answer(const fq_journal *journal, const double *x, const double *v,
                            fdnnuq_status status, const double *result, const char *message);

/* What fq_journal_find may find. Interruptions are those of the present run alone. */
enum { FQ_FIND_ANSWERS = 1, FQ_FIND_INTERRUPTIONS = 2, FQ_FIND_IMPORTS = 4, FQ_FIND_QUESTIONS = 8 };

/* The present run's latest record of this point, or else any run's; *entry is NULL if there is
 * none. Both results are lent until the next call. x and v must not be lent by the journal. */
fdnnuq_status fq_journal_find(fq_journal *journal, const double *x, const double *v, unsigned what,
                              fq_entry **entry, fq_record *record);

void fq_journal_use(fq_journal *journal, fq_entry *entry);

/* Reads an entry that has a point. The record is lent until the next call. */
fdnnuq_status fq_journal_read_point(fq_journal *journal, const fq_entry *entry, fq_record *record);

/* Reads one of `runs`, with NaN in y if it failed. Either array may be NULL. */
fdnnuq_status fq_journal_read_run(fq_journal *journal, size_t index, double *x, double *y);

/* A hash of the bits of a point. v may be NULL. */
uint32_t fq_point_key(size_t n_in, const double *x, size_t n_out, const double *v);

#endif
