#include "io/disk.h"

#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static fdnnuq_status refuse(const char *verb, const char *path, const char *cause) {
  return FQ_FAIL(FDNNUQ_ERROR_IO, "cannot %s '%.1500s': %s", verb, path, cause);
}

static fdnnuq_status refuse_by_errno(const char *verb, const char *path) {
  return refuse(verb, path, fq_error_text(errno));
}

static fdnnuq_status require_path(const char *path) {
  FQ_REQUIRE_POINTER(path);
  FQ_REQUIRE(*path, "path is empty");
  return FDNNUQ_OK;
}

static fdnnuq_status require_regular(const char *verb, const char *path, const struct stat *about) {
  if (S_ISREG(about->st_mode))
    return FDNNUQ_OK;
  return refuse(verb, path,
                S_ISDIR(about->st_mode) ? "it is a folder" : "it is not a regular file");
}

/* A temporary file, which is removed when it leaves scope unless it has been renamed. */
typedef struct {
  int descriptor;
  char target[PATH_MAX], name[PATH_MAX + 32];
} draft;

static void discard(draft *file) {
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (*file->name)
    unlink(file->name);
}

#define DRAFT(name) draft name __attribute__((cleanup(discard))) = {.descriptor = -1}

static fdnnuq_status open_draft(draft *file, const char *path) {
  FQ_TRY(require_path(path));
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists)
    FQ_TRY(require_regular("write", path, &old));
  if (exists ? access(path, W_OK) != 0 || !realpath(path, file->target) : errno != ENOENT)
    return refuse_by_errno("write", path);
  if (!exists)
    fq_format(file->target, sizeof file->target, "%s", path);
  const char *slash = strrchr(file->target, '/');
  unsigned long long tag;
  if (getentropy(&tag, sizeof tag) != 0)
    return refuse_by_errno("write", path);
  fq_format(file->name, sizeof file->name, "%.*s.fdnnuq-%016llx.tmp",
            slash ? (int)(slash + 1 - file->target) : 0, file->target, tag);
  file->descriptor =
      open(file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0777 : 0666);
  if (file->descriptor < 0) {
    *file->name = 0;
    return refuse_by_errno("write", path);
  }
  /* This restores what the umask took. Some file systems have no modes, so it may fail. */
  if (exists)
    (void)fchmod(file->descriptor, old.st_mode & 0777);
  return FDNNUQ_OK;
}

fdnnuq_status fq_disk_check_writable(const char *path) {
  DRAFT(file);
  return open_draft(&file, path);
}

fdnnuq_status fq_disk_replace(const char *path, const void *contents, size_t bytes) {
  DRAFT(file);
  FQ_TRY(open_draft(&file, path));
  for (size_t done = 0; done < bytes;) {
    ssize_t moved = write(file.descriptor, (const char *)contents + done, bytes - done);
    if (moved < 0 && errno != EINTR)
      return refuse_by_errno("write", path);
    done += moved > 0 ? (size_t)moved : 0;
  }
  if (fsync(file.descriptor) != 0 || rename(file.name, file.target) != 0)
    return refuse_by_errno("write", path);
  *file.name = 0;
  return FDNNUQ_OK;
}

static const char *last_part(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool exist_as_one(const char *one, const char *other) {
  struct stat a;
  struct stat b;
  return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool fq_disk_is_same(const char *one, const char *other) {
  char folders[2][PATH_MAX];
  fq_format(folders[0], PATH_MAX, "%.*s.", (int)(last_part(one) - one), one);
  fq_format(folders[1], PATH_MAX, "%.*s.", (int)(last_part(other) - other), other);
  return exist_as_one(one, other) ||
         (strcmp(last_part(one), last_part(other)) == 0 && exist_as_one(folders[0], folders[1]));
}

static fdnnuq_status read_open_file(int descriptor, const char *path, size_t most, fq_arena *arena,
                                    void **contents, size_t *bytes) {
  struct stat about;
  if (fstat(descriptor, &about) != 0)
    return refuse_by_errno("read", path);
  FQ_TRY(require_regular("read", path, &about));
  size_t wanted = fq_min(most, (size_t)about.st_size);
  *contents = FQ_NEW(arena, char, wanted);
  FQ_TRY(fq_arena_status(arena));
  for (*bytes = 0; *bytes < wanted;) {
    ssize_t moved = read(descriptor, (char *)*contents + *bytes, wanted - *bytes);
    if (moved == 0)
      break;
    if (moved < 0 && errno != EINTR)
      return refuse_by_errno("read", path);
    *bytes += moved > 0 ? (size_t)moved : 0;
  }
  return FDNNUQ_OK;
}

/* O_NONBLOCK keeps a named pipe from holding up the open. */
fdnnuq_status fq_disk_read(const char *path, size_t most, fq_arena *arena, void **contents,
                           size_t *bytes) {
  FQ_TRY(require_path(path));
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return refuse_by_errno("read", path);
  fdnnuq_status status = read_open_file(descriptor, path, most, arena, contents, bytes);
  close(descriptor);
  return status;
}
