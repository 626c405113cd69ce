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

fdnnuq_status fq_image_save(const char *path, void **image, size_t bytes) {
  size_t used = fq_min(bytes, claimed_bytes(*image, bytes)); /* the rest is padding */
  unsigned char *sealed = realloc(*image, used + SEAL_BYTES);
  if (!sealed)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  *image = sealed;
  make_seal(sealed, used, sealed + used);
  return fq_disk_replace(path, sealed, used + SEAL_BYTES);
}

static fdnnuq_status check_whole(fq_file *file, const unsigned char *image) {
  size_t needed = claimed_bytes(image, file->bytes);
  if (needed < file->bytes &&
      memcmp(image + needed, mark, fq_min(file->bytes - needed, sizeof mark)) == 0)
    needed += SEAL_BYTES;
  if (file->bytes < needed)
    return FQ_FAIL(FDNNUQ_ERROR_FORMAT, "'%.1500s' is truncated: it has %zu of at least %zu bytes",
                   file->path, file->bytes, needed);
  if (file->bytes < SUPERBLOCK_BYTES ||
      memcmp(image + file->bytes - SEAL_BYTES, mark, sizeof mark) != 0)
    return FDNNUQ_OK;
  unsigned char seal[SEAL_BYTES];
  file->bytes -= SEAL_BYTES;
  make_seal(image, file->bytes, seal);
  if (memcmp(image + file->bytes, seal, SEAL_BYTES) != 0)
    return fq_file_damaged(file, "its contents do not match its checksum");
  return FDNNUQ_OK;
}

/* The start is read alone first, so that a large foreign file is refused at once. */
fdnnuq_status fq_image_load(fq_file *file, const fq_file_format *format, fq_arena *arena,
                            void **image) {
  FQ_TRY(fq_disk_read(file->path, SUPERBLOCK_BYTES, arena, image, &file->bytes));
  if (file->bytes == 0)
    return fq_file_foreign(file, format, "it is empty");
  if (!claimed_bytes(*image, file->bytes))
    return fq_file_foreign(file, format, "it is not netCDF-4");
  FQ_TRY(fq_disk_read(file->path, SIZE_MAX, arena, image, &file->bytes));
  return check_whole(file, *image);
}
