#include "infer/output.h"

#include "base/progress.h"
#include "base/text.h"
#include "infer/posterior/file.h"
#include "io/disk.h"
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Snapshots are at least a second apart, and take at most a twentieth of the run's time. */
static const double least_pause = 1, pause_per_second_spent = 20;

/* More files aside than any array of jobs would make. */
enum { MOST_ASIDE = 100000 };

/* A file that changes this often while a write is prepared is left to whoever changes it. */
enum { MOST_RACES_LOST = 10 };

typedef struct {
  char path[PATH_MAX];
  fq_stamp stamp; /* when `holds` was found */
  fq_holding holds;
  bool is_known, is_ours;
} place;

struct fq_output {
  place named, aside;
  size_t n_aside; /* the number in the name of `aside`, or 0 if none has been needed */
  double due_at, began;
};

fq_holding fq_holding_of(uint32_t verdict_flags) {
  return verdict_flags & FDNNUQ_VERDICT_UNFINISHED ? FQ_HOLDS_SNAPSHOT
         : verdict_flags & FDNNUQ_VERDICT_STOPPED  ? FQ_HOLDS_STOPPED
         : verdict_flags & FDNNUQ_VERDICT_BUDGET   ? FQ_HOLDS_BUDGETED
                                                   : FQ_HOLDS_FINISHED;
}

bool fq_may_replace(fq_holding old, bool is_known, fq_holding fresh) {
  return fresh > old || (fresh == old && is_known);
}

/* A posterior that another program has changed may hold that program's work, so it is foreign too.
 * Fails, with the cause, on a foreign file. */
static fdnnuq_status look_at(place *where, bool is_first_look) {
  where->stamp = fq_disk_stamp(where->path);
  where->is_known = is_first_look;
  where->is_ours = false;
  where->holds = where->stamp.bytes ? FQ_HOLDS_FOREIGN : FQ_HOLDS_NOTHING;
  if (where->holds == FQ_HOLDS_NOTHING)
    return FDNNUQ_OK;
  uint32_t flags;
  FQ_TRY(fq_file_check_own(where->path));
  FQ_TRY(fq_posterior_read_flags(where->path, &flags));
  where->holds = fq_holding_of(flags);
  return FDNNUQ_OK;
}

fdnnuq_status fq_output_open(fq_output **out, const char *path, const char *journal) {
  *out = NULL;
  if (!path)
    return FDNNUQ_OK;
  FQ_TRY(fq_disk_check_writable(path));
  if (journal && fq_disk_is_same(path, journal))
    return FQ_FAIL(FDNNUQ_ERROR_OPTION, "output and journal are the same file, '%s'", path);
  fq_output *output = *out = calloc(1, sizeof *output);
  if (!output)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  output->due_at = fq_seconds() + least_pause;
  /* A solver may change the working folder. */
  FQ_TRY(fq_disk_make_absolute(path, output->named.path));
  fdnnuq_status status = look_at(&output->named, true);
  if (status == FDNNUQ_OK || status == FDNNUQ_ERROR_MEMORY)
    return status;
  return FQ_FAIL(FDNNUQ_ERROR_IO,
                 "output replaces only an earlier posterior, but %s; name another file, or move "
                 "this one",
                 fdnnuq_last_error());
}

void fq_output_close(fq_output *output) {
  free(output);
}

/* run.nc has run.aside.nc beside it, then run.aside-2.nc, and so on. */
static fdnnuq_status next_aside(fq_output *output) {
  const char *path = output->named.path;
  const char *dot = strrchr(path, '.');
  const char *suffix = dot && dot > strrchr(path, '/') + 1 ? dot : path + strlen(path);
  char number[24] = "";
  if (++output->n_aside > 1)
    fq_format(number, sizeof number, "-%zu", output->n_aside);
  if (output->n_aside > MOST_ASIDE ||
      fq_format(output->aside.path, PATH_MAX, "%.*s.aside%s%s", (int)(suffix - path), path, number,
                suffix) >= PATH_MAX) {
    output->n_aside = 0;
    return FQ_FAIL(FDNNUQ_ERROR_IO, "no name is free beside '%.1500s'", path);
  }
  output->aside.stamp = (fq_stamp){0};
  output->aside.holds = FQ_HOLDS_NOTHING;
  output->aside.is_ours = false;
  return FDNNUQ_OK;
}

/* Writes the image there if the rules allow. */
static fdnnuq_status offer(place *where, const fq_image *image, fq_holding fresh, bool *taken) {
  *taken = false;
  for (int tries = 0; !*taken && tries < MOST_RACES_LOST; tries++) {
    if (!fq_disk_is_unchanged(where->path, &where->stamp))
      (void)look_at(where, false);
    if (!fq_may_replace(where->holds, where->is_known, fresh))
      break;
    FQ_TRY(fq_disk_swap(where->path, &where->stamp, image->memory, image->bytes, taken));
  }
  if (*taken) {
    where->holds = fresh;
    where->is_known = where->is_ours = true;
  }
  return FDNNUQ_OK;
}

static void remove_own(place *where) {
  if (where->is_ours && fq_disk_is_unchanged(where->path, &where->stamp))
    unlink(where->path);
  where->is_ours = false;
}

/* Nobody named these files, so a run takes only a name that is free. */
static fdnnuq_status put_aside(fq_output *output, const fq_image *image, fq_holding fresh) {
  bool taken = false;
  if (output->n_aside)
    FQ_TRY(offer(&output->aside, image, fresh, &taken));
  while (!taken) {
    FQ_TRY(next_aside(output));
    if (fq_disk_is_unchanged(output->aside.path, &output->aside.stamp))
      FQ_TRY(offer(&output->aside, image, fresh, &taken));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status save(fq_output *output, const fdnnuq_posterior *posterior, bool *is_at_path) {
  uint32_t flags;
  FQ_TRY(fdnnuq_posterior_verdict(posterior, &flags, NULL));
  FQ_IMAGE image = {0};
  FQ_TRY(fq_posterior_encode(posterior, output->named.path, &image));
  FQ_TRY(offer(&output->named, &image, fq_holding_of(flags), is_at_path));
  if (!*is_at_path)
    return put_aside(output, &image, fq_holding_of(flags));
  remove_own(&output->aside);
  return FDNNUQ_OK;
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
  (void)save(output, posterior, &(bool){false});
  double now = fq_seconds();
  output->due_at = now + fmax(least_pause, pause_per_second_spent * (now - output->began));
}

/* A caller who is told that all is well may go on to read the path, so a finished result that is
 * not there is a fault. Any other is unreliable already. */
void fq_output_finish(fq_output *output, fdnnuq_posterior *posterior) {
  bool is_at_path = false;
  if (!output)
    return;
  const place *named = &output->named;
  if (save(output, posterior, &is_at_path) != FDNNUQ_OK)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_UNFINISHED,
                      "The file was not brought up to date: %s.", fdnnuq_last_error());
  else if (!is_at_path)
    fq_posterior_flag(
        posterior, output->aside.holds == FQ_HOLDS_FINISHED ? FDNNUQ_VERDICT_UNFINISHED : 0,
        "This result is in '%.800s', because '%.800s' holds %s.", output->aside.path, named->path,
        named->is_known ? "that of a run that got further"
                        : "what another run or program wrote there meanwhile");
}
