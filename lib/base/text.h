/* Numbers to and from text, whatever the host's locale. */
#ifndef FQ_BASE_TEXT_H
#define FQ_BASE_TEXT_H

#include "base/arena.h"
#include <stdarg.h>

/* snprintf in the C locale. Returns the length that the whole text has. */
size_t fq_format(char *buffer, size_t bytes, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
size_t fq_vformat(char *buffer, size_t bytes, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* strtod in the C locale. */
double fq_parse_real(const char *text, char **end);

/* strerror and strsignal in the C locale, on any thread. Lent until its next such call. */
const char *fq_error_text(int error);
const char *fq_signal_text(int signal);

/* Text that grows in an arena, which records any failure. Start from {.arena = ...}. */
typedef struct fq_text {
  fq_arena *arena;
  char *chars; /* NULL until something is appended */
  size_t length, capacity;
} fq_text;

void fq_append(fq_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* FNV-1a, continued from `hash`. Start from FQ_HASH_START. */
uint64_t fq_hash(uint64_t hash, const void *data, size_t bytes);
#define FQ_HASH_START UINT64_C(0xcbf29ce484222325)

#endif
