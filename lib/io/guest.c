/* Using HDF5 beside a host that uses it too.
 *
 * libnetcdf is never called: it has global state and no lock, so nothing here could make it safe
 * beside a host's thread. HDF5 has a lock of its own, and keeps its error state for each thread.
 * It works only on images in memory. It therefore takes no file locks, shares no open file with
 * the host, and never meets a full disk, which it does not survive. */
#include "io/state.h"

#include <pthread.h>
#include <stdlib.h>

/* HDF5 tries to open an image's name as a file, and fails if it can. No file can have this one. */
#define IMAGE_NAME "/dev/null/fdnnuq.nc"

/* An image grows, and is zeroed, in steps of about the size of a small file. */
enum { GROWTH_BYTES = 1 << 16 };

/* Images share one name, and an HDF5 that is private to the library may have no lock. */
static pthread_mutex_t one_image = PTHREAD_MUTEX_INITIALIZER;

/* A handler must be read and set by the version of the interface that installed it. */
typedef struct {
  hid_t errors;
  unsigned is_version_2;
  H5E_auto2_t print_2;
  herr_t (*print_1)(void *data);
  void *data;
} host_state;

/* The host's pending errors are taken first, because most calls clear them. */
static host_state silence(void) {
  host_state host = {.errors = H5Eget_current_stack(), .is_version_2 = true};
#ifndef H5_NO_DEPRECATED_SYMBOLS
  H5Eauto_is_v2(H5E_DEFAULT, &host.is_version_2);
  if (!host.is_version_2) {
    H5Eget_auto1(&host.print_1, &host.data);
    H5Eset_auto1(NULL, NULL);
    return host;
  }
#endif
  H5Eget_auto2(H5E_DEFAULT, &host.print_2, &host.data);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return host;
}

static void restore(const host_state *host) {
  if (host->is_version_2)
    H5Eset_auto2(H5E_DEFAULT, host->print_2, host->data);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  else
    H5Eset_auto1(host->print_1, host->data);
#endif
  H5Eset_current_stack(host->errors);
}

fdnnuq_status fq_with_hdf5(fdnnuq_status (*work)(void *context), void *context) {
  pthread_mutex_lock(&one_image);
  host_state host = silence();
  fdnnuq_status status = work(context);
  restore(&host);
  pthread_mutex_unlock(&one_image);
  return status;
}

void fq_close_id(const hid_t *id) {
  if (*id > 0)
    H5Idec_ref(*id);
}

/* These have HDF5 work in the image itself, where it would otherwise make copies. */

static void *lend(size_t bytes, H5FD_file_image_op_t operation, void *image) {
  return ((fq_image *)image)->memory;
}

static void *copy_nothing(void *to, const void *from, size_t bytes, H5FD_file_image_op_t operation,
                          void *image) {
  return to == from ? to : NULL;
}

static void *grow(void *memory, size_t bytes, H5FD_file_image_op_t operation, void *image) {
  void *moved = realloc(memory, bytes);
  if (moved)
    *(fq_image *)image = (fq_image){moved, bytes};
  return moved;
}

static herr_t keep_memory(void *memory, H5FD_file_image_op_t operation, void *image) {
  return 0;
}

static void *share_image(void *image) {
  return image;
}

static herr_t keep_image(void *image) {
  return 0;
}

static hid_t access_to(fq_image *image) {
  H5FD_file_image_callbacks_t callbacks = {lend,        copy_nothing, grow, keep_memory,
                                           share_image, keep_image,   image};
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  if (H5Pset_fapl_core(access, GROWTH_BYTES, false) >= 0 &&
      H5Pset_file_image_callbacks(access, &callbacks) >= 0)
    return access;
  fq_close_id(&access);
  return H5I_INVALID_HID;
}

/* The format of HDF5 1.8 is netCDF's own, and the first to allow an attribute over 64 KiB, as the
 * list of a dimension's variables may be. */
hid_t fq_image_create(fq_image *image, hid_t creation) {
  FQ_ID access = access_to(image);
  if (H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) < 0)
    return H5I_INVALID_HID;
  return H5Fcreate(IMAGE_NAME, H5F_ACC_TRUNC, creation, access);
}

hid_t fq_image_open(fq_image *image) {
  FQ_ID access = access_to(image);
  if (H5Pset_file_image(access, image->memory, image->bytes) < 0)
    return H5I_INVALID_HID;
  return H5Fopen(IMAGE_NAME, H5F_ACC_RDONLY, access);
}
