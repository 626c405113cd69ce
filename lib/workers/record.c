#include "workers/record.h"

#include "base/platform.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "journals are little-endian");

enum { VERSION = 1, WORD = 8, WINDOW = 1 << 15, MOST_VALUES = 1 << 30 };
enum { ADJOINT = 1, IMPORTED = 2 };
static const char magic[8] = {'F', 'D', 'N', 'N', 'U', 'Q', 'J', '\n'};

/* In both, `check` covers the bytes before it. */
typedef struct {
  char magic[8];
  uint32_t version, n_in, n_out, check;
} header;

typedef struct {
  uint16_t kind, flags;
  uint32_t words;
  uint64_t run;
  uint32_t body_check, check;
} frame;

static uint32_t checksum(const void *bytes, size_t count) {
  return (uint32_t)crc32_z(0, bytes, count);
}

static fdnnuq_status system_error(const fq_record_file *file, const char *action) {
  return FQ_FAIL(FDNNUQ_ERROR_IO, "cannot %s the journal '%s': %s", action, file->path,
                 fq_error_text(errno));
}

static fdnnuq_status measure(fq_record_file *file) {
  struct stat facts;
  if (fstat(file->descriptor, &facts) != 0)
    return system_error(file, "examine");
  if (!S_ISREG(facts.st_mode))
    return FQ_FAIL(FDNNUQ_ERROR_IO, "the journal '%s' is not a regular file", file->path);
  file->size = (uint64_t)facts.st_size;
  file->window_bytes = 0;
  if (file->size < file->end)
    return FQ_FAIL(FDNNUQ_ERROR_IO, "the journal '%s' was cut short while in use", file->path);
  return FDNNUQ_OK;
}

static fdnnuq_status clear_window(fq_record_file *file, size_t bytes) {
  file->window_bytes = 0;
  if (bytes <= file->window_capacity)
    return FDNNUQ_OK;
  file->window = fq_arena_resize(&file->arena, file->window, bytes, 1, 1);
  FQ_TRY(fq_arena_status(&file->arena));
  file->window_capacity = bytes;
  return FDNNUQ_OK;
}

/* Lends `bytes` bytes from `offset`, or NULL if the file ends before them. */
static fdnnuq_status view(fq_record_file *file, uint64_t offset, size_t bytes, const char **out) {
  *out = NULL;
  if (offset + bytes > file->size)
    return FDNNUQ_OK;
  if (offset < file->window_start || offset + bytes > file->window_start + file->window_bytes) {
    size_t wanted = fq_min(fq_max(bytes, WINDOW), file->size - offset);
    FQ_TRY(clear_window(file, wanted));
    file->window_start = offset;
    while (file->window_bytes < bytes) {
      size_t have = file->window_bytes;
      ssize_t got =
          pread(file->descriptor, file->window + have, wanted - have, (off_t)(offset + have));
      if (got == 0)
        return FDNNUQ_OK;
      if (got < 0 && errno != EINTR)
        return system_error(file, "read");
      file->window_bytes += got < 0 ? 0 : (size_t)got;
    }
  }
  *out = file->window + (offset - file->window_start);
  return FDNNUQ_OK;
}

static fdnnuq_status write_at_end(fq_record_file *file, const void *bytes, size_t count) {
  for (size_t done = 0; done < count;) {
    ssize_t put = pwrite(file->descriptor, (const char *)bytes + done, count - done,
                         (off_t)(file->end + done));
    if (put < 0 && errno != EINTR)
      return system_error(file, "write");
    done += put < 0 ? 0 : (size_t)put;
  }
  file->size = file->end += count;
  return FDNNUQ_OK;
}

fdnnuq_status fq_records_open(fq_record_file *file, const char *path, size_t n_in, size_t n_out) {
  *file = (fq_record_file){.descriptor = -1, .process = getpid(), .n_in = n_in, .n_out = n_out};
  FQ_REQUIRE(n_in <= MOST_VALUES && n_out <= MOST_VALUES, "n_in and n_out must be at most 2^30");
  file->path = fq_clone_text(&file->arena, path ? path : "in memory");
  FQ_TRY(fq_arena_status(&file->arena));
  int access = n_in ? O_RDWR | O_CREAT : O_RDONLY;
  file->descriptor =
      path ? open(path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666) : fq_memory_file();
  return file->descriptor < 0 ? system_error(file, "open") : measure(file);
}

void fq_records_close(fq_record_file *file) {
  if (file->descriptor >= 0) {
    fq_records_unlock(file); /* a forked process may share the descriptor */
    close(file->descriptor);
  }
  fq_arena_free(&file->arena);
}

/* A forked process shares its parent's locks, until it opens the file for itself. */
static fdnnuq_status reopen(fq_record_file *file) {
  int own = fq_reopen(file->descriptor);
  if (own < 0)
    return system_error(file, "reopen");
  close(file->descriptor);
  file->descriptor = own;
  file->process = getpid();
  return FDNNUQ_OK;
}

/* Byte 0 stands for a live run, and byte 1 for the right to append. */
fdnnuq_status fq_records_lock(fq_record_file *file, bool for_run) {
  if (file->process != getpid())
    FQ_TRY(reopen(file));
  if (for_run && fq_lock_bytes(file->descriptor, 0, 1, false) != 0)
    return errno == EAGAIN || errno == EACCES
               ? FQ_FAIL(FDNNUQ_ERROR_IO, "the journal '%s' is in use by a live run", file->path)
               : system_error(file, "lock");
  return fq_lock_bytes(file->descriptor, 1, 1, true) == 0 ? FDNNUQ_OK : system_error(file, "lock");
}

void fq_records_unlock(fq_record_file *file) {
  if (file->process == getpid())
    fq_unlock_bytes(file->descriptor, 0, 2);
}

fdnnuq_status fq_records_sync(fq_record_file *file) {
  return fdatasync(file->descriptor) == 0 ? FDNNUQ_OK : system_error(file, "flush");
}

/* A new file outlives a power cut only once its folder is flushed, which not every system allows.
 */
static void sync_folder(const char *path) {
  FQ_SCRATCH(scratch);
  char *copy = fq_clone_text(&scratch, path);
  int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

static fdnnuq_status write_header(fq_record_file *file) {
  header head = {.version = VERSION, .n_in = (uint32_t)file->n_in, .n_out = (uint32_t)file->n_out};
  memcpy(head.magic, magic, sizeof magic);
  head.check = checksum(&head, offsetof(header, check));
  sync_folder(file->path);
  return write_at_end(file, &head, sizeof head);
}

#define BAD_FILE(format, ...)                                                                      \
  FQ_FAIL(FDNNUQ_ERROR_FORMAT, "the journal '%s' " format, file->path, __VA_ARGS__)

static fdnnuq_status accept_header(fq_record_file *file, const header *head) {
  if (head->version > VERSION)
    return BAD_FILE("has version %u, and this release reads up to %d", head->version, VERSION);
  if (head->check != checksum(head, offsetof(header, check)) || head->n_in - 1 >= MOST_VALUES ||
      head->n_out - 1 >= MOST_VALUES)
    return BAD_FILE("is damaged in its first %zu bytes", sizeof *head);
  if (file->n_in && (head->n_in != file->n_in || head->n_out != file->n_out))
    return BAD_FILE("belongs to a model with %u inputs and %u outputs, not %zu and %zu", head->n_in,
                    head->n_out, file->n_in, file->n_out);
  file->n_in = head->n_in;
  file->n_out = head->n_out;
  file->end = sizeof *head;
  return FDNNUQ_OK;
}

static fdnnuq_status scan_header(fq_record_file *file, bool repair) {
  header head = {0};
  size_t present = fq_min(file->size, sizeof head);
  const char *bytes = NULL;
  if (present)
    FQ_TRY(view(file, 0, present, &bytes));
  if (bytes)
    memcpy(&head, bytes, present);
  if (memcmp(head.magic, magic, fq_min(present, sizeof magic)) != 0)
    return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%s' is not a journal, and is left as it is", file->path);
  if (present == sizeof head)
    return accept_header(file, &head);
  return repair ? write_header(file) : BAD_FILE("has only %zu bytes, and no header", present);
}

/* Sets *found if a frame with the right checksum stands at `offset`. */
static fdnnuq_status read_frame(fq_record_file *file, uint64_t offset, frame *head, bool *found) {
  const char *bytes;
  FQ_TRY(view(file, offset, sizeof *head, &bytes));
  if (bytes)
    memcpy(head, bytes, sizeof *head);
  *found = bytes && head->kind >= 1 && head->kind <= UINT8_MAX &&
           head->check == checksum(head, offsetof(frame, check));
  return FDNNUQ_OK;
}

static size_t point_bytes(const fq_record_file *file, fq_record_kind kind, bool adjoint) {
  return kind > FQ_RECORD_QUESTION ? 0 : WORD * (file->n_in + (adjoint ? file->n_out : 0));
}

/* Whether the body is one that its kind allows. */
static bool decode(const fq_record_file *file, const frame *head, const char *body,
                   fq_record *record) {
  bool adjoint = head->flags & ADJOINT;
  size_t bytes = (size_t)head->words * WORD;
  size_t point = point_bytes(file, head->kind, adjoint);
  if (bytes < point)
    return false;
  const double *x = point ? (const double *)body : NULL;
  size_t rest = bytes - point;
  *record = (fq_record){head->kind,
                        head->flags & IMPORTED,
                        head->run,
                        x,
                        x && adjoint ? x + file->n_in : NULL,
                        body + point,
                        rest};
  switch (head->kind) {
  case FQ_RECORD_SOLVED:
    return rest == WORD * (adjoint ? file->n_in : file->n_out) &&
           fq_all_finite(head->words, (const double *)body);
  case FQ_RECORD_FAILED:
  case FQ_RECORD_INTERRUPTED:
    return rest > 0 && body[bytes - 1] == '\0' && fq_all_finite(point / WORD, x);
  case FQ_RECORD_BATCH:
    return rest > 0;
  case FQ_RECORD_QUESTION:
    return rest == 0 && fq_all_finite(point / WORD, x);
  case FQ_RECORD_RUN:
    return rest == 0;
  default:
    return false;
  }
}

static fdnnuq_status damaged(const fq_record_file *file, uint64_t offset) {
  return BAD_FILE("is damaged at byte %" PRIu64 ", and is left as it is; a copy cut to that length "
                  "keeps the solves before the damage",
                  offset);
}

/* Sets *bytes to the record's length, or to 0 if no whole record stands at `offset`. */
static fdnnuq_status read_record(fq_record_file *file, uint64_t offset, fq_record *record,
                                 size_t *bytes) {
  *bytes = 0;
  frame head;
  bool found;
  FQ_TRY(read_frame(file, offset, &head, &found));
  if (!found)
    return FDNNUQ_OK;
  size_t body = (size_t)head.words * WORD;
  const char *whole;
  FQ_TRY(view(file, offset, sizeof head + body, &whole));
  if (!whole || checksum(whole + sizeof head, body) != head.body_check)
    return FDNNUQ_OK;
  *bytes = sizeof head + body;
  return decode(file, &head, whole + sizeof head, record) ? FDNNUQ_OK : damaged(file, offset);
}

fdnnuq_status fq_records_read(fq_record_file *file, uint64_t offset, fq_record *record) {
  size_t bytes;
  FQ_TRY(read_record(file, offset, record, &bytes));
  return bytes ? FDNNUQ_OK : damaged(file, offset);
}

fdnnuq_status fq_records_cut(fq_record_file *file, uint64_t offset) {
  if (ftruncate(file->descriptor, (off_t)offset) != 0)
    return system_error(file, "shorten");
  file->size = file->end = offset;
  file->window_bytes = 0;
  return FDNNUQ_OK;
}

/* What follows the last whole record is a torn tail only if no later record begins in it. */
static fdnnuq_status scan_tail(fq_record_file *file, bool repair) {
  frame head;
  bool found;
  FQ_TRY(read_frame(file, file->end, &head, &found));
  uint64_t next = file->end + (found ? sizeof head + (uint64_t)head.words * WORD : 1);
  for (; next + sizeof head <= file->size; next++) {
    FQ_TRY(read_frame(file, next, &head, &found));
    if (found)
      return damaged(file, file->end);
  }
  if (repair)
    return fq_records_cut(file, file->end);
  file->size = file->end;
  file->window_bytes = 0;
  return FDNNUQ_OK;
}

fdnnuq_status fq_records_scan(fq_record_file *file, bool repair, fq_record_fn visit,
                              void *context) {
  FQ_TRY(measure(file));
  if (file->end == 0)
    FQ_TRY(scan_header(file, repair));
  while (file->end < file->size) {
    fq_record record;
    size_t bytes;
    FQ_TRY(read_record(file, file->end, &record, &bytes));
    if (!bytes)
      return scan_tail(file, repair);
    FQ_TRY(visit(context, &record, file->end));
    file->end += bytes;
  }
  return FDNNUQ_OK;
}

static void seal_frame(unsigned char *at, frame head) {
  head.body_check = checksum(at + sizeof head, (size_t)head.words * WORD);
  head.check = checksum(&head, offsetof(frame, check));
  memcpy(at, &head, sizeof head);
}

fdnnuq_status fq_records_append(fq_record_file *file, const fq_record *record) {
  size_t point = point_bytes(file, record->kind, record->v != NULL);
  size_t words = (point + record->rest_bytes + WORD - 1) / WORD;
  size_t bytes = sizeof(frame) + words * WORD;
  FQ_TRY(clear_window(file, bytes));
  char *body = file->window + sizeof(frame);
  memset(file->window + bytes - WORD, 0, WORD);
  if (record->x)
    memcpy(body, record->x, file->n_in * WORD);
  if (record->v)
    memcpy(body + file->n_in * WORD, record->v, file->n_out * WORD);
  if (record->rest_bytes)
    memcpy(body + point, record->rest, record->rest_bytes);
  uint16_t flags = (record->v ? ADJOINT : 0) | (record->imported ? IMPORTED : 0);
  seal_frame((unsigned char *)file->window,
             (frame){(uint16_t)record->kind, flags, (uint32_t)words, record->run});
  return write_at_end(file, file->window, bytes);
}

void fq_records_seal(unsigned char *bytes, size_t size) {
  if (size < sizeof(header))
    return;
  uint32_t check = checksum(bytes, offsetof(header, check));
  memcpy(bytes + offsetof(header, check), &check, sizeof check);
  for (size_t at = sizeof(header); at + sizeof(frame) <= size;) {
    frame head;
    memcpy(&head, bytes + at, sizeof head);
    size_t next = at + sizeof head + (size_t)head.words * WORD;
    if (next <= size)
      seal_frame(bytes + at, head);
    at = next;
  }
}
