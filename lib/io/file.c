/* Whole files, their formats and their groups. */
#include "io/state.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "io/disk.h"
#include <string.h>

#define FORMAT_PREFIX "fdnnuq "

fdnnuq_status fq_file_status(const fq_file *file) {
  return file->status;
}

int fq_file_version(const fq_file *file) {
  return file->version;
}

fdnnuq_status fq_file_damaged(fq_file *file, const char *format, ...) {
  if (file->status != FDNNUQ_OK)
    return file->status;
  char cause[400];
  va_list arguments;
  va_start(arguments, format);
  fq_vformat(cause, sizeof cause, format, arguments);
  va_end(arguments);
  file->status = FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is damaged: %s", file->path, cause);
  return file->status;
}

typedef struct {
  char text[160];
  bool is_memory;
} failure;

/* The first error on the way up is the cause of the others. */
static herr_t note_error(unsigned depth, const H5E_error2_t *error, void *context) {
  failure *found = context;
  if (depth == 0 && error->desc)
    fq_format(found->text, sizeof found->text, "%s", error->desc);
  found->is_memory |= depth == 0 && error->min_num == H5E_CANTALLOC;
  return 0;
}

bool fq_file_check(fq_file *file, int64_t result, const char *name) {
  if (result >= 0 || file->status != FDNNUQ_OK)
    return file->status == FDNNUQ_OK;
  failure found = {"it does not fit the rest of the file"};
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_error, &found);
  if (file->arena)
    fq_file_damaged(file, "'%.200s' cannot be read (%s)", name, found.text);
  else
    file->status = FQ_FAIL(found.is_memory ? FDNNUQ_ERROR_MEMORY : FDNNUQ_ERROR_IO,
                           "cannot write '%.200s' to '%.1500s' (%s)", name, file->path, found.text);
  return false;
}

bool fq_file_goes_on(fq_file *file) {
  if (file->status == FDNNUQ_OK && file->may_stop)
    file->status = fq_interrupt_poll();
  return file->status == FDNNUQ_OK;
}

/* Other links could lead out of the file. */
static bool has_link(const fq_file *file, hid_t group, const char *name) {
  H5L_info_t link;
  return file->status == FDNNUQ_OK && !strchr(name, '/') &&
         H5Lexists(group, name, H5P_DEFAULT) > 0 &&
         H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
}

bool fq_file_has(fq_file *file, const char *name) {
  return has_link(file, file->group, name);
}

bool fq_file_has_group(fq_file *file, const char *group) {
  FQ_ID id = has_link(file, file->root, group) ? H5Gopen2(file->root, group, H5P_DEFAULT) : 0;
  return id > 0;
}

void fq_file_enter(fq_file *file, const char *group) {
  const char *name = group ? group : "/";
  if (file->status != FDNNUQ_OK)
    return;
  if (file->layout) {
    fq_file_add_group(file, name);
  } else if (group && !fq_file_has_group(file, group)) {
    fq_file_damaged(file, "it lacks '%.200s'", group);
  } else {
    fq_close_id(&file->group);
    file->group = H5Gopen2(file->root, name, H5P_DEFAULT);
    fq_file_check(file, file->group, name);
  }
}

typedef struct {
  fq_file file;
  const fq_file_format *format;
  fq_file_write_fn fill;
  const void *context;
} writing;

static fdnnuq_status build(void *context) {
  writing *job = context;
  char name[80];
  fq_format(name, sizeof name, FORMAT_PREFIX "%s", job->format->name);
  return fq_file_build(&job->file, name, job->format->version, job->fill, job->context);
}

static fdnnuq_status encode(writing *job, fq_image *out) {
  fdnnuq_status status = fq_with_hdf5(build, job);
  *out = job->file.image;
  return status == FDNNUQ_OK ? fq_image_seal(out) : status;
}

fdnnuq_status fq_file_encode(const char *path, const fq_file_format *format, fq_file_write_fn fill,
                             const void *context, fq_image *out) {
  return encode(&(writing){{.path = path}, format, fill, context}, out);
}

fdnnuq_status fq_file_foreign(const fq_file *file, const fq_file_format *format,
                              const char *cause) {
  return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is not an fdnnuq %s file: %s", file->path,
                 format->name, cause);
}

static fdnnuq_status check_format(fq_file *file, const fq_file_format *format) {
  FQ_SCRATCH(scratch);
  const char *name = fq_file_annotation(file, &scratch, NULL, "format");
  FQ_TRY(fq_arena_status(&scratch));
  if (!name || strncmp(name, FORMAT_PREFIX, strlen(FORMAT_PREFIX)) != 0)
    return fq_file_foreign(file, format, "another program wrote it");
  char found[80];
  fq_format(found, sizeof found, "its format is %s", name);
  file->is_of_another_format = strcmp(name + strlen(FORMAT_PREFIX), format->name) != 0;
  if (file->is_of_another_format)
    return fq_file_foreign(file, format, found);
  file->version = fq_file_find_version(file);
  if (file->version < 1)
    return fq_file_damaged(file, "it has no format version");
  if (file->version > format->version)
    return FQ_FAIL(
        FDNNUQ_ERROR_FORMAT,
        "'%.1500s' is too new: it has format version %d, and libfdnnuq %s reads up to %d",
        file->path, file->version, fdnnuq_version(), format->version);
  return FDNNUQ_OK;
}

typedef struct {
  fq_file file;
  const fq_file_format *format;
  fq_file_read_fn parse;
  void *context;
} reading;

static fdnnuq_status take_apart(void *context) {
  reading *job = context;
  fq_file *file = &job->file;
  FQ_ID root = file->root = fq_image_open(&file->image);
  fq_file_check(file, root, "/");
  fq_file_enter(file, NULL);
  FQ_TRY(file->status);
  fdnnuq_status status = check_format(file, job->format);
  if (status == FDNNUQ_OK && job->parse)
    status = job->parse(file, job->context);
  fq_close_id(&file->group);
  return file->status != FDNNUQ_OK ? file->status : status;
}

static fdnnuq_status load(reading *job) {
  FQ_SCRATCH(scratch);
  FQ_TRY(fq_image_load(&job->file, job->format, &scratch));
  return fq_with_hdf5(take_apart, job);
}

fdnnuq_status fq_file_read(const char *path, const fq_file_format *format, fq_arena *arena,
                           fq_file_read_fn parse, void *context) {
  return load(&(reading){{.path = path, .arena = arena, .may_stop = true}, format, parse, context});
}

/* Saving one kind of result over another is always a slip, and each may have cost days of solves.
 */
static fdnnuq_status check_replaceable(const char *path, const fq_file_format *format) {
  if (fq_is_journal(path))
    return FQ_FAIL(FDNNUQ_ERROR_IO, "'%.1500s' is a journal of solves, so it is not replaced",
                   path);
  FQ_SCRATCH(scratch);
  reading old = {{.path = path, .arena = &scratch}, format};
  if (fq_file_check_own(path) == FDNNUQ_OK && load(&old) != FDNNUQ_OK &&
      old.file.is_of_another_format)
    return FQ_FAIL(FDNNUQ_ERROR_IO, "%s, so it is not replaced", fdnnuq_last_error());
  return FDNNUQ_OK;
}

fdnnuq_status fq_file_write(const char *path, const fq_file_format *format, fq_file_write_fn fill,
                            const void *context) {
  FQ_REQUIRE_POINTER(path);
  FQ_TRY(check_replaceable(path, format));
  FQ_IMAGE image = {0};
  FQ_TRY(encode(&(writing){{.path = path, .may_stop = true}, format, fill, context}, &image));
  FQ_TRY(fq_interrupt_poll());
  return fq_disk_replace(path, image.memory, image.bytes);
}
