/* The journal's file: a header, then checksummed records. docs/journal.md gives the layout. */
#ifndef FQ_WORKERS_RECORD_H
#define FQ_WORKERS_RECORD_H

#include "base/arena.h"
#include <sys/types.h>

/* These numbers are in the file. */
typedef enum {
  FQ_RECORD_SOLVED = 1,      /* a point, then its result */
  FQ_RECORD_FAILED = 2,      /* a point, then the reason */
  FQ_RECORD_INTERRUPTED = 3, /* likewise */
  FQ_RECORD_QUESTION = 4,    /* a point that the user was asked to solve */
  FQ_RECORD_BATCH = 5,       /* how many questions a run needs, then the tickets of all it asks */
  FQ_RECORD_RUN = 6          /* where a run first began */
} fq_record_kind;

typedef struct fq_record {
  fq_record_kind kind;
  bool imported;
  uint64_t run;
  const double *x, *v; /* v is NULL unless this is an adjoint */
  const void *rest;
  size_t rest_bytes;
} fq_record;

typedef struct fq_record_file {
  fq_arena arena;
  const char *path;
  int descriptor;
  pid_t process; /* that opened the descriptor */
  size_t n_in, n_out;
  uint64_t size; /* of the file, when last measured */
  uint64_t end;  /* of the records that have been scanned or appended */
  char *window;  /* holds the bytes from window_start on */
  uint64_t window_start;
  size_t window_bytes, window_capacity;
} fq_record_file;

/* With n_in = 0 the file is only read, and gives the sizes. Otherwise it is created if need be,
 * and a NULL path makes one in memory. Close it even if this fails. */
fdnnuq_status fq_records_open(fq_record_file *file, const char *path, size_t n_in, size_t n_out);
void fq_records_close(fq_record_file *file);

/* Takes the right to append. A run is refused if another is live; anyone else waits. */
fdnnuq_status fq_records_lock(fq_record_file *file, bool for_run);
void fq_records_unlock(fq_record_file *file);

/* Visits the whole records past `end`. With `repair`, which needs the lock, a torn tail is cut off
 * and a missing header is written. */
typedef fdnnuq_status (*fq_record_fn)(void *context, const fq_record *record, uint64_t offset);
fdnnuq_status fq_records_scan(fq_record_file *file, bool repair, fq_record_fn visit, void *context);

/* The record's arrays are lent until the next call on this file. */
fdnnuq_status fq_records_read(fq_record_file *file, uint64_t offset, fq_record *record);

/* Writes at `end`, which needs the lock. The record's arrays must not be lent by this file. */
fdnnuq_status fq_records_append(fq_record_file *file, const fq_record *record);

/* Drops the records from `offset` on, which needs the lock. */
fdnnuq_status fq_records_cut(fq_record_file *file, uint64_t offset);

fdnnuq_status fq_records_sync(fq_record_file *file);

/* Rewrites every checksum in the image of a file, so that a fuzzer can get past them. */
void fq_records_seal(unsigned char *bytes, size_t size);

#endif
