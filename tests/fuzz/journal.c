/* Any bytes as a journal: they are read, and then repaired and appended to. Each input is tried as
 * it is, and with its checksums made good. */
#include "base/text.h"
#include "fuzz.h"
#include "workers/record.h"
#include <fdnnuq/ask_tell.h>
#include <fdnnuq/runs.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N_IN = 2, N_OUT = 3, MOST_VALUES = 64 };

/* Returns the number of runs, or 0 if the file is refused. */
static size_t read_runs(const char *path) {
  fdnnuq_runs *runs;
  fdnnuq_status status = fdnnuq_runs_open(&runs, path);
  if (status != FDNNUQ_OK) {
    HOLDS(status == FDNNUQ_ERROR_FORMAT && !runs);
    return 0;
  }
  size_t count;
  size_t n_in;
  size_t n_out;
  HOLDS(fdnnuq_runs_sizes(runs, &count, &n_in, &n_out) == FDNNUQ_OK);
  for (size_t i = 0; i < count && n_in <= MOST_VALUES && n_out <= MOST_VALUES; i++) {
    double x[MOST_VALUES];
    double y[MOST_VALUES];
    const char *reason;
    HOLDS(fdnnuq_runs_get(runs, i, 1, x, y) == FDNNUQ_OK);
    HOLDS(fdnnuq_runs_failure(runs, i, &reason) == FDNNUQ_OK && strlen(reason) < 1 << 20);
  }
  fdnnuq_release(runs);
  return count;
}

static void answer_questions(const char *path) {
  char options[64];
  fq_format(options, sizeof options, "journal=%s adjoint=true", path);
  fdnnuq_model *model;
  size_t count = 0;
  if (fdnnuq_ask_tell_create(&model, N_IN, N_OUT, options) != FDNNUQ_OK)
    return;
  if (fdnnuq_ask(model, &count, NULL) != FDNNUQ_OK)
    count = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t ticket;
    const double *x;
    const double *v;
    if (fdnnuq_ask_point(model, i, &ticket, &x, &v) == FDNNUQ_OK)
      fdnnuq_tell(model, ticket, i % 3 == 2 ? NULL : (double[N_OUT]){x[0], x[1], v ? v[2] : 0});
  }
  fdnnuq_release(model);
}

static void try_image(const void *bytes, size_t size) {
  int file = memfd_create("journal", MFD_CLOEXEC);
  HOLDS(file >= 0 && write(file, bytes, size) == (ssize_t)size);
  char path[32];
  fq_format(path, sizeof path, "/proc/self/fd/%d", file);
  size_t before = read_runs(path);
  answer_questions(path);
  HOLDS(read_runs(path) >= before);
  close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try_image(data, size);
  unsigned char *sealed = (unsigned char *)fuzz_copy(data, size, 0);
  fq_records_seal(sealed, size);
  try_image(sealed, size);
  free(sealed);
  return 0;
}
