#include "io/disk.h"

#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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

static const char *last_part(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* The path of `name` in the folder of `path`. Gives whether it fits in PATH_MAX bytes. */
static bool beside(const char *path, const char *name, char *out) {
  if (fq_format(out, PATH_MAX, "%.*s%s", (int)(last_part(path) - path), path, name) < PATH_MAX)
    return true;
  errno = ENAMETOOLONG;
  return false;
}

/* Unlike realpath, this also follows a link to a file that is yet to be made. */
static bool follow_links(const char *path, char *target) {
  enum { MOST_LINKS = 40 }; /* as many as the kernel follows */
  char link[PATH_MAX];
  char next[PATH_MAX];
  bool fits = beside("", path, target);
  for (int i = 0; fits && i < MOST_LINKS; i++) {
    ssize_t length = readlink(target, link, sizeof link - 1);
    if (length < 0)
      break;
    link[length] = 0;
    fits = beside(*link == '/' ? "" : target, link, next) && beside("", next, target);
  }
  return fits;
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
  if ((exists ? access(path, W_OK) != 0 : errno != ENOENT) || !follow_links(path, file->target))
    return refuse_by_errno("write", path);
  unsigned long long tag;
  if (getentropy(&tag, sizeof tag) != 0)
    return refuse_by_errno("write", path);
  fq_format(file->name, sizeof file->name, "%.*s.fdnnuq-%016llx.tmp",
            (int)(last_part(file->target) - file->target), file->target, tag);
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

static fdnnuq_status write_draft(draft *file, const char *path, const void *contents,
                                 size_t bytes) {
  FQ_TRY(open_draft(file, path));
  for (size_t done = 0; done < bytes;) {
    ssize_t moved = write(file->descriptor, (const char *)contents + done, bytes - done);
    if (moved < 0 && errno != EINTR)
      return refuse_by_errno("write", path);
    done += moved > 0 ? (size_t)moved : 0;
  }
  if (fsync(file->descriptor) != 0)
    return refuse_by_errno("write", path);
  /* Some file systems set the time only on closing, which would change the stamp. */
  close(file->descriptor);
  file->descriptor = -1;
  return FDNNUQ_OK;
}

static fdnnuq_status publish(draft *file, const char *path) {
  if (rename(file->name, file->target) != 0)
    return refuse_by_errno("write", path);
  *file->name = 0;
  return FDNNUQ_OK;
}

fdnnuq_status fq_disk_replace(const char *path, const void *contents, size_t bytes) {
  DRAFT(file);
  FQ_TRY(write_draft(&file, path, contents, bytes));
  return publish(&file, path);
}

/* Opening the file, rather than only asking about it, makes NFS give up what it has cached. */
fq_stamp fq_disk_stamp(const char *path) {
  struct stat about;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor >= 0)
    close(descriptor);
  if (stat(path, &about) != 0)
    return (fq_stamp){0};
  return (fq_stamp){about.st_dev, about.st_ino, (uint64_t)about.st_size,
                    (uint64_t)about.st_mtim.tv_sec, (uint64_t)about.st_mtim.tv_nsec};
}

bool fq_disk_is_unchanged(const char *path, const fq_stamp *stamp) {
  fq_stamp now = fq_disk_stamp(path);
  return memcmp(&now, stamp, sizeof now) == 0;
}

/* Keeps other runs from coming between a look at a file and its renaming. The file itself cannot be
 * locked, since HDF5's readers would be refused. A run holds the folder for microseconds, so after
 * a second the holder is taken for some other program, and the swap goes ahead. */
static int lock_folder(const char *path) {
  enum { TRIES = 1000, PAUSE_MICROSECONDS = 1000 };
  char name[PATH_MAX];
  int folder = beside(path, ".", name) ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  for (int i = 0; i < TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
    usleep(PAUSE_MICROSECONDS);
  return folder;
}

/* Closing alone would leave the lock with any child that was forked meanwhile. */
static void unlock_folder(const int *folder) {
  if (*folder >= 0) {
    flock(*folder, LOCK_UN);
    close(*folder);
  }
}

fdnnuq_status fq_disk_swap(const char *path, fq_stamp *stamp, const void *contents, size_t bytes,
                           bool *swapped) {
  *swapped = false;
  DRAFT(file);
  FQ_TRY(write_draft(&file, path, contents, bytes));
  __attribute__((cleanup(unlock_folder), unused)) int folder = lock_folder(file.target);
  if (!fq_disk_is_unchanged(path, stamp))
    return FDNNUQ_OK;
  FQ_TRY(publish(&file, path));
  *stamp = fq_disk_stamp(path);
  *swapped = true;
  return FDNNUQ_OK;
}

fdnnuq_status fq_disk_make_absolute(const char *path, char *absolute) {
  char folder[PATH_MAX] = "";
  if (*path != '/' && !getcwd(folder, sizeof folder))
    return refuse_by_errno("write", path);
  if (fq_format(absolute, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", path) >= PATH_MAX)
    return refuse("write", path, "its full name is too long");
  return FDNNUQ_OK;
}

bool fq_disk_holds(const char *path, size_t offset, const void *expected, size_t bytes) {
  char found[64];
  struct stat about;
  if (bytes > sizeof found || stat(path, &about) != 0 || !S_ISREG(about.st_mode))
    return false;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return false;
  bool is_read = pread(descriptor, found, bytes, (off_t)offset) == (ssize_t)bytes;
  close(descriptor);
  return is_read && memcmp(found, expected, bytes) == 0;
}

static bool exist_as_one(const char *one, const char *other) {
  struct stat a;
  struct stat b;
  return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool fq_disk_is_same(const char *one, const char *other) {
  char targets[2][PATH_MAX];
  char folders[2][PATH_MAX];
  return exist_as_one(one, other) ||
         (follow_links(one, targets[0]) && follow_links(other, targets[1]) &&
          strcmp(last_part(targets[0]), last_part(targets[1])) == 0 &&
          beside(targets[0], ".", folders[0]) && beside(targets[1], ".", folders[1]) &&
          exist_as_one(folders[0], folders[1]));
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
