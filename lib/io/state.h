/* What the parts of the netCDF layer share. */
#ifndef FQ_IO_STATE_H
#define FQ_IO_STATE_H

#include "io/file.h"
#include <hdf5.h>

struct fq_file {
  const char *path;
  hid_t root, group;
  int version;
  bool may_stop;             /* at the interrupt callback's word */
  bool is_of_another_format; /* among the library's own */
  fdnnuq_status status;
  fq_arena *arena;          /* NULL in a writer */
  struct fq_layout *layout; /* NULL in a reader */
  fq_image image;
};

/* file.c */

/* Records a failure about `name` if HDF5's result is one, and returns whether all is still well. */
bool fq_file_check(fq_file *file, int64_t result, const char *name);

/* Whether all is well, once the interrupt callback has had its say. */
bool fq_file_goes_on(fq_file *file);

/* Sets the message that the file is of another kind, and yields FDNNUQ_ERROR_FORMAT. */
fdnnuq_status fq_file_foreign(const fq_file *file, const fq_file_format *format, const char *cause);

/* guest.c */

/* Runs `work`, which may call HDF5, and leaves that library as the host had it. */
fdnnuq_status fq_with_hdf5(fdnnuq_status (*work)(void *context), void *context);

/* Declares an identifier that is closed when it leaves scope. */
void fq_close_id(const hid_t *id);
#define FQ_ID __attribute__((cleanup(fq_close_id))) hid_t

/* Each gives a file that lives in `image`, which must outlast it. A new one is whole once closed.
 */
hid_t fq_image_create(fq_image *image, hid_t creation);
hid_t fq_image_open(fq_image *image);

/* image.c */

/* Puts a checksum after an image, which may be moved. */
fdnnuq_status fq_image_seal(fq_image *image);

/* Whether the file starts as a journal of solves does. */
bool fq_is_journal(const char *path);

/* Reads the file's image into `arena`, if it is whole and matches any checksum. */
fdnnuq_status fq_image_load(fq_file *file, const fq_file_format *format, fq_arena *arena);

/* put.c */

/* Makes the file's image, with the attributes of its format and whatever `fill` adds. */
fdnnuq_status fq_file_build(fq_file *file, const char *format, int version, fq_file_write_fn fill,
                            const void *context);
void fq_file_add_group(fq_file *file, const char *group);

/* get.c */

/* The root's attribute format_version, or 0 if it has none. */
int fq_file_find_version(const fq_file *file);

#endif
