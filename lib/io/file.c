/* netCDF works here only on images in memory. It therefore never sees a user's path, which it might
 * take for a URL; takes no file locks; and never meets a full disk, which HDF5 does not survive. */
#include "io/state.h"

#include "base/text.h"
#include <hdf5.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_PREFIX "fdnnuq "
/* HDF5 tries to open an image's name as a file, and fails if it can. No file can have this one. */
#define IMAGE_NAME "/dev/null/fdnnuq.nc"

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

/* netCDF's own images do not record the order of creation in their root, without which it refuses
 * to add to a file later. So it is handed an empty image that does. */
static NC_memio empty_image(void) {
  unsigned order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_link_creation_order(creation, order);
  H5Pset_attr_creation_order(creation, order);
  H5Pset_obj_track_times(creation, false);
  H5Pset_fapl_core(access, 4096, false);
  hid_t empty = H5Fcreate(IMAGE_NAME, H5F_ACC_TRUNC, creation, access);
  H5Fflush(empty, H5F_SCOPE_LOCAL);
  ssize_t bytes = H5Fget_file_image(empty, NULL, 0);
  NC_memio image = {(size_t)bytes, bytes > 0 ? calloc(1, (size_t)bytes) : NULL};
  H5Fget_file_image(empty, image.memory, image.size);
  H5Fclose(empty);
  H5Pclose(access);
  H5Pclose(creation);
  return image;
}

static fdnnuq_status build_image(fq_file *file, const fq_file_format *format, fq_file_write_fn fill,
                                 const void *context, NC_memio *image) {
  NC_memio empty = empty_image();
  int code = empty.memory ? nc_open_memio(IMAGE_NAME, NC_WRITE, &empty, &file->root) : NC_ENOMEM;
  if (!fq_file_check(file, code, "/"))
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
  if (status == FDNNUQ_OK)
    status = fq_image_save(path, &image.memory, image.size);
  free(image.memory);
  return status;
}

fdnnuq_status fq_file_foreign(const fq_file *file, const fq_file_format *format,
                              const char *cause) {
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
    return fq_file_foreign(file, format, "another program wrote it");
  if (strcmp(name + strlen(FORMAT_PREFIX), format->name) != 0)
    return fq_file_foreign(file, format, found);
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

fdnnuq_status fq_file_read(const char *path, const fq_file_format *format, fq_arena *arena,
                           fq_file_read_fn parse, void *context) {
  FQ_SCRATCH(scratch);
  fq_file file = {.path = path, .arena = arena};
  void *image = NULL;
  FQ_TRY(fq_image_load(&file, format, &scratch, &image));
  error_handler host = enter_netcdf();
  fdnnuq_status status = parse_image(&file, format, image, parse, context);
  leave_netcdf(host);
  return status;
}
