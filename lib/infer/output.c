#include "infer/output.h"

#include "base/progress.h"
#include "io/disk.h"
#include <math.h>
#include <stdlib.h>

/* Snapshots are at least a second apart, and take at most a twentieth of the run's time. */
static const double least_pause = 1, pause_per_second_spent = 20;

struct fq_output {
  const char *path;
  double due_at, began;
};

fdnnuq_status fq_output_open(fq_output **out, const char *path, const char *journal) {
  *out = NULL;
  if (!path)
    return FDNNUQ_OK;
  FQ_TRY(fq_disk_check_writable(path));
  if (journal && fq_disk_is_same(path, journal))
    return FQ_FAIL(FDNNUQ_ERROR_OPTION, "output and journal are the same file, '%s'", path);
  *out = malloc(sizeof **out);
  if (!*out)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  **out = (fq_output){path, fq_seconds() + least_pause};
  return FDNNUQ_OK;
}

void fq_output_close(fq_output *output) {
  free(output);
}

bool fq_output_is_due(fq_output *output) {
  if (!output)
    return false;
  output->began = fq_seconds();
  return output->began >= output->due_at;
}

/* A snapshot that cannot be written is skipped: the run's own result matters more. */
void fq_output_snapshot(fq_output *output, fdnnuq_posterior *posterior) {
  if (!output)
    return;
  fq_posterior_flag(posterior, FDNNUQ_VERDICT_UNFINISHED,
                    "The run was still going when this was written.");
  (void)fdnnuq_posterior_write(posterior, output->path);
  double now = fq_seconds();
  output->due_at = now + fmax(least_pause, pause_per_second_spent * (now - output->began));
}

void fq_output_finish(fq_output *output, fdnnuq_posterior *posterior) {
  if (output && fdnnuq_posterior_write(posterior, output->path) != FDNNUQ_OK)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_UNFINISHED,
                      "The file was not brought up to date: %s.", fdnnuq_last_error());
}
