#include <fdnnuq/base.h>

const char *fdnnuq_version(void) {
  return FQ_VERSION;
}

int32_t fdnnuq_abi_version(void) {
  return 1000 * FDNNUQ_ABI_MAJOR + FDNNUQ_ABI_MINOR;
}
