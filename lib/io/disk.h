/* Whole files on the local disk. A path is never taken for a URL. */
#ifndef FQ_IO_DISK_H
#define FQ_IO_DISK_H

#include "base/arena.h"

/* Writes a temporary file beside `path`, syncs it and renames it, so that a crash or a reader sees
 * the old file or the new, whole. A symbolic link is followed, and permissions are kept. */
fdnnuq_status fq_disk_replace(const char *path, const void *contents, size_t bytes);

/* Fails as fq_disk_replace would on this path, and leaves nothing behind. */
fdnnuq_status fq_disk_check_writable(const char *path);

/* Whether two paths lead to one file, or would once it was made. */
bool fq_disk_is_same(const char *one, const char *other);

/* Reads the first `most` bytes of a regular file, or all if it has fewer, into `arena`. */
fdnnuq_status fq_disk_read(const char *path, size_t most, fq_arena *arena, void **contents,
                           size_t *bytes);

#endif
