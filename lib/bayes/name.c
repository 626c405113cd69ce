#include "bayes/name.h"

#include <string.h>

/* The bytes of the first character, or 0 if it is a control character or is not UTF-8. */
static size_t character_bytes(const char *text) {
  static const uint32_t least[] = {0, 0x20, 0xa0, 0x800, 0x10000};
  const unsigned char *c = (const unsigned char *)text;
  size_t bytes = c[0] < 0x80 ? 1 : (size_t)__builtin_clz(~((uint32_t)c[0] << 24U));
  if (bytes > 4 || (bytes == 1 && c[0] >= 0x7f))
    return 0;
  uint32_t code = c[0] & (0xffU >> bytes);
  for (size_t i = 1; i < bytes; i++) {
    if (c[i] >> 6U != 2)
      return 0;
    code = code << 6U | (c[i] & 0x3fU);
  }
  return code >= least[bytes] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? bytes : 0;
}

fdnnuq_status fq_check_name(const char *name) {
  size_t length = strnlen(name, FQ_NAME_BYTES + 1);
  FQ_REQUIRE(length > 0, "the name is empty");
  FQ_REQUIRE(length <= FQ_NAME_BYTES, "the name is longer than %d bytes", FQ_NAME_BYTES);
  for (size_t at = 0; at < length; at += character_bytes(name + at))
    FQ_REQUIRE(character_bytes(name + at),
               "byte %zu of the name is a control character, or is not UTF-8", at);
  return FDNNUQ_OK;
}

void fq_show_name(const char *name, char shown[FQ_NAME_BYTES + 1]) {
  size_t at = 0;
  while (name[at] && at + 4 <= FQ_NAME_BYTES) {
    size_t bytes = character_bytes(name + at);
    memcpy(shown + at, bytes ? name + at : "?", bytes ? bytes : 1);
    at += bytes ? bytes : 1;
  }
  shown[at] = '\0';
}
