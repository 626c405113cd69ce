/* netCDF works here only on images in memory. It therefore never sees a user's path, which it might
 * take for a URL; takes no file locks; and never meets a full disk, which HDF5 does not survive. */
#include "io/state.h"

#include "base/text.h"
#include "io/disk.h"
#include <hdf5.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_PREFIX "fdnnuq "
#define IMAGE_NAME "fdnnuq-image.nc"

static pthread_mutex_t netcdf_lock = PTHREAD_MUTEX_INITIALIZER;

/* HDF5 prints errors through a handler of each thread's own, which netCDF silences only on the
 * thread that first calls it. */
typedef struct {
  H5E_auto2_t print;
  void *data;
} error_handler;

static error_handler enter_netcdf(void) {
  pthread_mutex_lock(&netcdf_lock);
  nc_initialize();
  error_handler host = {0};
  H5Eget_auto2(H5E_DEFAULT, &host.print, &host.data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return host;
}

static void leave_netcdf(error_handler host) {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, host.print, host.data);
  pthread_mutex_unlock(&netcdf_lock);
}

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

bool fq_file_check(fq_file *file, int code, const char *name) {
  if (code == NC_NOERR || file->status != FDNNUQ_OK)
    return file->status == FDNNUQ_OK;
  if (code == NC_ENOMEM)
    file->status = FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  else if (!file->arena)
    file->status = FQ_FAIL(FDNNUQ_ERROR_IO, "cannot write '%.200s' to '%.1500s' (%s)", name,
                           file->path, nc_strerror(code));
  else if (code == NC_ENOTVAR || code == NC_ENOGRP)
    fq_file_damaged(file, "it lacks '%.200s'", name);
  else
    fq_file_damaged(file, "'%.200s' cannot be read (%s)", name, nc_strerror(code));
  return false;
}

/* The length that an HDF5 superblock claims, or 0 if there is none. After the signature come its
 * version and, at a place that depends on that, the end address, little-endian. */
enum { SUPERBLOCK_BYTES = 56 };
static size_t claimed_bytes(const unsigned char *image, size_t bytes) {
  static const char signature[8] = "\x89HDF\r\n\x1a\n";
  if (memcmp(image, signature, fq_min(bytes, sizeof signature)) != 0)
    return 0;
  if (bytes < SUPERBLOCK_BYTES)
    return SUPERBLOCK_BYTES;
  const unsigned char *end_address = image + (image[8] == 0 ? 40 : image[8] == 1 ? 44 : 28);
  size_t claimed = 0;
  for (int i = 7; i >= 0; i--)
    claimed = claimed << 8 | end_address[i];
  return claimed;
}

static fdnnuq_status build_image(fq_file *file, const fq_file_format *format, fq_file_write_fn fill,
                                 const void *context, NC_memio *image) {
  if (!fq_file_check(file, nc_create_mem(IMAGE_NAME, NC_NETCDF4, 0, &file->root), "/"))
    return file->status;
  file->group = file->root;
  char name[NC_MAX_NAME];
  fq_format(name, sizeof name, FORMAT_PREFIX "%s", format->name);
  fq_file_annotate(file, NULL, "format", name);
  fq_file_check(
      file, nc_put_att_int(file->root, NC_GLOBAL, "format_version", NC_INT, 1, &format->version),
      "format_version");
  fdnnuq_status status = fill(file, context);
  if (file->status == FDNNUQ_OK)
    file->status = status;
  fq_file_check(file, nc_close_memio(file->root, image), "/");
  return file->status;
}

fdnnuq_status fq_file_write(const char *path, const fq_file_format *format, fq_file_write_fn fill,
                            const void *context) {
  FQ_REQUIRE_POINTER(path);
  fq_file file = {.path = path};
  NC_memio image = {0};
  error_handler host = enter_netcdf();
  fdnnuq_status status = build_image(&file, format, fill, context, &image);
  leave_netcdf(host);
  if (status == FDNNUQ_OK) /* the image is padded beyond its end */
    status = fq_disk_replace(path, image.memory,
                             fq_min(image.size, claimed_bytes(image.memory, image.size)));
  free(image.memory);
  return status;
}

static fdnnuq_status foreign(const fq_file *file, const fq_file_format *format, const char *cause) {
  return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is not an fdnnuq %s file: %s", file->path,
                 format->name, cause);
}

static fdnnuq_status check_format(fq_file *file, const fq_file_format *format) {
  char found[80] = "its format is ";
  char *name = found + strlen(found);
  size_t length = 0;
  if (nc_inq_attlen(file->root, NC_GLOBAL, "format", &length) != NC_NOERR || length > 60 ||
      nc_get_att_text(file->root, NC_GLOBAL, "format", name) != NC_NOERR ||
      strncmp(name, FORMAT_PREFIX, strlen(FORMAT_PREFIX)) != 0)
    return foreign(file, format, "another program wrote it");
  if (strcmp(name + strlen(FORMAT_PREFIX), format->name) != 0)
    return foreign(file, format, found);
  if (nc_inq_attlen(file->root, NC_GLOBAL, "format_version", &length) != NC_NOERR || length != 1 ||
      nc_get_att_int(file->root, NC_GLOBAL, "format_version", &file->version) != NC_NOERR ||
      file->version < 1)
    return fq_file_damaged(file, "it has no format version");
  if (file->version > format->version)
    return FQ_FAIL(
        FDNNUQ_ERROR_FORMAT,
        "'%.1500s' is too new: it has format version %d, and libfdnnuq %s reads up to %d",
        file->path, file->version, fdnnuq_version(), format->version);
  return FDNNUQ_OK;
}

static fdnnuq_status parse_image(fq_file *file, const fq_file_format *format, void *image,
                                 fq_file_read_fn parse, void *context) {
  if (!fq_file_check(file, nc_open_mem(IMAGE_NAME, NC_NOWRITE, file->bytes, image, &file->root),
                     "/"))
    return file->status;
  file->group = file->root;
  fdnnuq_status status = check_format(file, format);
  if (status == FDNNUQ_OK)
    status = parse(file, context);
  nc_close(file->root);
  return file->status != FDNNUQ_OK ? file->status : status;
}

/* The start is read alone first, so that a large foreign file is refused at once. */
static fdnnuq_status load_image(fq_file *file, const fq_file_format *format, fq_arena *scratch,
                                void **image) {
  FQ_TRY(fq_disk_read(file->path, SUPERBLOCK_BYTES, scratch, image, &file->bytes));
  if (file->bytes == 0)
    return foreign(file, format, "it is empty");
  if (!claimed_bytes(*image, file->bytes))
    return foreign(file, format, "it is not netCDF-4");
  FQ_TRY(fq_disk_read(file->path, SIZE_MAX, scratch, image, &file->bytes));
  size_t claimed = claimed_bytes(*image, file->bytes);
  if (file->bytes < claimed)
    return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is truncated: it has %zu of at least %zu bytes",
                   file->path, file->bytes, claimed);
  return FDNNUQ_OK;
}

fdnnuq_status fq_file_read(const char *path, const fq_file_format *format, fq_arena *arena,
                           fq_file_read_fn parse, void *context) {
  FQ_SCRATCH(scratch);
  fq_file file = {.path = path, .arena = arena};
  void *image = NULL;
  FQ_TRY(load_image(&file, format, &scratch, &image));
  error_handler host = enter_netcdf();
  fdnnuq_status status = parse_image(&file, format, image, parse, context);
  leave_netcdf(host);
  return status;
}
