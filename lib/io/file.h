/* The library's netCDF-4 files.
 *
 * A file is built or taken apart by a callback, while no other is. The first
 * failure inside it is remembered, and later calls then do nothing and return NULL, 0 or false. So
 * make several calls, and check fq_file_status before using what they returned. */
#ifndef FQ_IO_FILE_H
#define FQ_IO_FILE_H

#include "base/arena.h"

typedef struct fq_file fq_file;

/* Stored as the attributes `format`, which is "fdnnuq " and the name, and `format_version`. */
typedef struct fq_file_format {
  const char *name; /* such as "posterior" */
  int version;      /* the one written, and the newest that is read */
} fq_file_format;

typedef fdnnuq_status (*fq_file_write_fn)(fq_file *file, const void *context);
typedef fdnnuq_status (*fq_file_read_fn)(fq_file *file, void *context);

/* Replaces `path` only if all succeeds, and never a journal or a file of another of the library's
 * formats. The same contents give the same bytes. */
fdnnuq_status fq_file_write(const char *path, const fq_file_format *format, fq_file_write_fn fill,
                            const void *context);

/* The bytes of a file. Start from zero, with FQ_IMAGE, which frees them. */
typedef struct fq_image {
  void *memory;
  size_t bytes;
} fq_image;

void fq_image_free(fq_image *image);
#define FQ_IMAGE __attribute__((cleanup(fq_image_free))) fq_image

/* Makes the bytes that fq_file_write would write. `path` is only for messages. The interrupt
 * callback cannot stop this one, since it saves what an interrupted run has. */
fdnnuq_status fq_file_encode(const char *path, const fq_file_format *format, fq_file_write_fn fill,
                             const void *context, fq_image *out);

/* Fails, saying what it is instead, unless the file ends with the checksum that this layer writes
 * and other programs drop. It reads only the two ends. */
fdnnuq_status fq_file_check_own(const char *path);

/* What the getters return lives in `arena`. A file that is truncated, damaged, foreign or too new
 * gives FDNNUQ_ERROR_FORMAT, with the cause. */
fdnnuq_status fq_file_read(const char *path, const fq_file_format *format, fq_arena *arena,
                           fq_file_read_fn parse, void *context);

fdnnuq_status fq_file_status(const fq_file *file);

/* The format version of the file being read. */
int fq_file_version(const fq_file *file);

/* Records that the contents make no sense, unless a failure came first, and returns the status.
 * The message is "'PATH' is damaged: " and this. */
fdnnuq_status fq_file_damaged(fq_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Moves to a group under the root, or to the root if NULL. A writer creates it; a reader needs it.
 */
void fq_file_enter(fq_file *file, const char *group);

/* Whether the root has this group. */
bool fq_file_has_group(fq_file *file, const char *group);

/* Whether the current group has a variable or a dimension of this name. */
bool fq_file_has(fq_file *file, const char *name);

enum { FQ_FILE_RANK = 4 };

/* A dimension is defined on first use in its group. One of size 0 is allowed. A variable of its own
 * name holds its coordinates, and must be that first use. */
typedef struct fq_axis {
  const char *name;
  size_t size;
} fq_axis;

/* Each writes a row-major variable. A rank of 0 is a scalar, and needs no axes. */
void fq_file_put(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                 const double *values);
void fq_file_put_sizes(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const size_t *values);
void fq_file_put_texts(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const char *const *values);

/* Sets a text attribute of a variable, or of the current group if `variable` is NULL. */
void fq_file_annotate(fq_file *file, const char *variable, const char *key, const char *text);

/* Reads such an attribute into `arena`. Gives NULL, which is no failure, if there is none. */
const char *fq_file_annotation(fq_file *file, fq_arena *arena, const char *variable,
                               const char *key);

/* The names of all that the current group holds, in `arena` and in no particular order. */
const char **fq_file_list(fq_file *file, fq_arena *arena, size_t *count);

/* In a shape, a size that the file decides. */
#define FQ_ANY_SIZE SIZE_MAX

/* Each reads a variable that must have this rank and shape, and replaces each FQ_ANY_SIZE in the
 * shape by what it finds (by 0 on failure). */
double *fq_file_get(fq_file *file, const char *name, size_t rank, size_t *shape);
size_t *fq_file_get_sizes(fq_file *file, const char *name, size_t rank, size_t *shape);
const char **fq_file_get_texts(fq_file *file, const char *name, size_t rank, size_t *shape);

/* As fq_file_get, into an arena other than the reader's. */
double *fq_file_get_into(fq_file *file, fq_arena *arena, const char *name, size_t rank,
                         size_t *shape);

/* The number of dimensions of a variable, which must be there. */
size_t fq_file_rank(fq_file *file, const char *name);

/* Scalars. */
void fq_file_put_real(fq_file *file, const char *name, double value);
void fq_file_put_size(fq_file *file, const char *name, size_t value);
void fq_file_put_text(fq_file *file, const char *name, const char *value);
double fq_file_get_real(fq_file *file, const char *name);
size_t fq_file_get_size(fq_file *file, const char *name);
const char *fq_file_get_text(fq_file *file, const char *name); /* "" on failure */

#endif
