/* Whole files on the local disk. A path is never taken for a URL. */
#ifndef FQ_IO_DISK_H
#define FQ_IO_DISK_H

#include "base/arena.h"

/* Writes a temporary file beside `path`, syncs it and renames it, so that a crash or a reader sees
 * the old file or the new, whole. A symbolic link is followed, and permissions are kept. */
fdnnuq_status fq_disk_replace(const char *path, const void *contents, size_t bytes);

/* Tells one version of a file from another. All is 0 where there is no file. */
typedef struct fq_stamp {
  uint64_t device, inode, bytes, seconds, nanoseconds;
} fq_stamp;

fq_stamp fq_disk_stamp(const char *path);
bool fq_disk_is_unchanged(const char *path, const fq_stamp *stamp);

/* As fq_disk_replace, but only if the file still has this stamp, which then becomes the new one's.
 */
fdnnuq_status fq_disk_swap(const char *path, fq_stamp *stamp, const void *contents, size_t bytes,
                           bool *swapped);

/* Fails as fq_disk_replace would on this path, and leaves nothing behind. */
fdnnuq_status fq_disk_check_writable(const char *path);

/* Whether two paths lead to one file, or would once it was made. */
bool fq_disk_is_same(const char *one, const char *other);

/* Writes to `absolute`, of PATH_MAX bytes, a path that means the same from any working folder. */
fdnnuq_status fq_disk_make_absolute(const char *path, char *absolute);

/* Whether a regular file has these few bytes at this offset. */
bool fq_disk_holds(const char *path, size_t offset, const void *expected, size_t bytes);

/* Reads the first `most` bytes of a regular file, or all if it has fewer, into `arena`. */
fdnnuq_status fq_disk_read(const char *path, size_t most, fq_arena *arena, void **contents,
                           size_t *bytes);

#endif
