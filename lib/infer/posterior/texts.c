/* Keeps a posterior's texts valid UTF-8, without which Python refuses the whole file, and free of
 * the control characters that a terminal would obey. */
#include "infer/posterior/contents.h"

/* The bytes of the printable character at `text`, or 0 if there is none. */
static size_t printable_bytes(const unsigned char *text) {
  static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
  if (*text < 0xc0 || *text > 0xf4)
    return *text >= ' ' && *text < 0x7f;
  size_t bytes = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
  uint32_t code = *text & (0x7fU >> bytes);
  for (size_t i = 1; i < bytes; i++) {
    if ((text[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= smallest[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

char *fq_make_printable(char *text) {
  for (char *at = text; at && *at;) {
    size_t bytes = printable_bytes((const unsigned char *)at);
    if (!bytes)
      *at = *at >= '\t' && *at <= '\r' ? ' ' : '?';
    at += fq_max(bytes, 1);
  }
  return text;
}
