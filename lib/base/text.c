#include "base/text.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t fq_vformat(char *buffer, size_t bytes, const char *format, va_list arguments) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  locale_t host = uselocale(plain);
  int length = vsnprintf(buffer, bytes, format, arguments);
  uselocale(host);
  freelocale(plain);
  return length < 0 ? 0 : (size_t)length;
}

size_t fq_format(char *buffer, size_t bytes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t length = fq_vformat(buffer, bytes, format, arguments);
  va_end(arguments);
  return length;
}

double fq_parse_real(const char *text, char **end) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  double value = strtod_l(text, end, plain);
  freelocale(plain);
  return value;
}

static const char *describe(char *(*function)(int), int number) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  locale_t host = uselocale(plain);
  const char *text = function(number);
  uselocale(host);
  freelocale(plain);
  return text;
}

const char *fq_error_text(int error) {
  return describe(strerror, error);
}

const char *fq_signal_text(int signal) {
  return describe(strsignal, signal);
}

void fq_append(fq_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t needed = text->length + fq_vformat(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  if (needed > text->capacity) {
    text->chars = fq_arena_resize(text->arena, text->chars, needed, 2, 1);
    if (text->arena->failed)
      return;
    text->capacity = 2 * needed;
  }
  va_start(arguments, format);
  text->length += fq_vformat(text->chars + text->length, needed - text->length, format, arguments);
  va_end(arguments);
}

uint64_t fq_hash(uint64_t hash, const void *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
  return hash;
}
