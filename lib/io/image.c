/* HDF5 images on disk, each followed by a seal: a mark and the image's CRC-32.
 *
 * HDF5 checks neither data nor strings, and may crash on damage, so the seal is checked before it
 * sees anything. Other readers ignore what follows an image, and other writers drop it. */
#include "io/state.h"

#include "io/disk.h"
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char mark[12] = "fdnnuq crc32";
enum { SEAL_BYTES = sizeof mark + 4 };

static void make_seal(const void *image, size_t bytes, unsigned char *seal) {
  unsigned long sum = crc32_z(0, image, bytes);
  memcpy(seal, mark, sizeof mark);
  for (size_t i = sizeof mark; i < SEAL_BYTES; i++, sum >>= 8)
    seal[i] = (unsigned char)sum;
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

fdnnuq_status fq_image_seal(fq_image *image) {
  /* What follows the claimed length is padding. */
  size_t used = fq_min(image->bytes, claimed_bytes(image->memory, image->bytes));
  unsigned char *sealed = realloc(image->memory, used + SEAL_BYTES);
  if (!sealed)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  *image = (fq_image){sealed, used + SEAL_BYTES};
  make_seal(sealed, used, sealed + used);
  return FDNNUQ_OK;
}

void fq_image_free(fq_image *image) {
  free(image->memory);
}

bool fq_is_journal(const char *path) {
  static const char magic[] = "FDNNUQJ\n";
  return fq_disk_holds(path, 0, magic, strlen(magic));
}

fdnnuq_status fq_file_check_own(const char *path) {
  FQ_SCRATCH(scratch);
  void *start;
  size_t bytes;
  FQ_TRY(fq_disk_read(path, SUPERBLOCK_BYTES, &scratch, &start, &bytes));
  size_t claimed = claimed_bytes(start, bytes);
  if (claimed && fq_disk_holds(path, claimed, mark, sizeof mark))
    return FDNNUQ_OK;
  return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is %s", path,
                 claimed               ? "a file that another program wrote, changed or cut short"
                 : fq_is_journal(path) ? "a journal of solves"
                                       : "not a netCDF-4 file");
}

/* Also takes any seal off the image. */
static fdnnuq_status check_whole(fq_file *file) {
  const unsigned char *image = file->image.memory;
  size_t bytes = file->image.bytes;
  size_t needed = claimed_bytes(image, bytes);
  if (needed < bytes && memcmp(image + needed, mark, fq_min(bytes - needed, sizeof mark)) == 0)
    needed += SEAL_BYTES;
  if (bytes < needed)
    return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is truncated: it has %zu of at least %zu bytes",
                   file->path, bytes, needed);
  if (bytes < SUPERBLOCK_BYTES || memcmp(image + bytes - SEAL_BYTES, mark, sizeof mark) != 0)
    return FDNNUQ_OK;
  unsigned char seal[SEAL_BYTES];
  file->image.bytes -= SEAL_BYTES;
  make_seal(image, file->image.bytes, seal);
  if (memcmp(image + file->image.bytes, seal, SEAL_BYTES) != 0)
    return fq_file_damaged(file, "its contents do not match its checksum");
  return FDNNUQ_OK;
}

/* The start is read alone first, so that a large foreign file is refused at once. */
fdnnuq_status fq_image_load(fq_file *file, const fq_file_format *format, fq_arena *arena) {
  fq_image *image = &file->image;
  FQ_TRY(fq_disk_read(file->path, SUPERBLOCK_BYTES, arena, &image->memory, &image->bytes));
  if (image->bytes == 0)
    return fq_file_foreign(file, format, "it is empty");
  if (!claimed_bytes(image->memory, image->bytes))
    return fq_file_foreign(file, format, "it is not netCDF-4");
  FQ_TRY(fq_disk_read(file->path, SIZE_MAX, arena, &image->memory, &image->bytes));
  return check_whole(file);
}
