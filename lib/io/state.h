/* What the parts of the netCDF layer share. */
#ifndef FQ_IO_STATE_H
#define FQ_IO_STATE_H

#include "io/file.h"

struct fq_file {
  const char *path;
  int root, group, version;
  fdnnuq_status status;
  fq_arena *arena; /* NULL in a writer */
  size_t bytes;    /* of the file being read */
};

/* Records a netCDF error about `name`, and returns whether all is still well. */
bool fq_file_check(fq_file *file, int code, const char *name);

/* Sets the message that the file is of another kind, and yields FDNNUQ_ERROR_FORMAT. */
fdnnuq_status fq_file_foreign(const fq_file *file, const fq_file_format *format, const char *cause);

/* Writes an HDF5 image, which came from malloc and may be moved, with a checksum after it. */
fdnnuq_status fq_image_save(const char *path, void **image, size_t bytes);

/* Reads the file's image into `arena`, if it is whole and matches any checksum, and sets its size.
 */
fdnnuq_status fq_image_load(fq_file *file, const fq_file_format *format, fq_arena *arena,
                            void **image);

#endif
