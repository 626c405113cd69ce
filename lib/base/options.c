#include "base/options.h"

#include "base/text.h"
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 65536, MOST_KEY = 63 };
static const char spaces[] = " \t\r\n";

#define BAD_OPTION(...) FQ_FAIL(FDNNUQ_ERROR_OPTION, __VA_ARGS__)

static bool in_range(const char *range, double value) {
  if (!range[0])
    return !isnan(value);
  char *end;
  double low = fq_parse_real(range + 1, &end);
  double high = fq_parse_real(end + 1, &end);
  return (range[0] == '[' ? value >= low : value > low) &&
         (*end == ']' ? value <= high : value < high);
}

/* The position of `word` in "a|b|c", or -1. */
static int find_choice(const char *choices, const char *word) {
  for (int index = 0;; index++) {
    size_t length = strcspn(choices, "|");
    if (length == strlen(word) && strncmp(choices, word, length) == 0)
      return index;
    if (!choices[length])
      return -1;
    choices += length + 1;
  }
}

static fdnnuq_status read_real(const fq_option *option, const char *text, double *value) {
  char *end;
  *value = fq_parse_real(text, &end);
  if (end == text || *end || isnan(*value))
    return BAD_OPTION("option %s must be a number, not '%s'%s", option->key, text,
                      *end == ',' ? " (use a decimal point, and spaces between options)" : "");
  if (!in_range(option->range, *value))
    return BAD_OPTION("option %s must lie in %s, but is %s", option->key, option->range, text);
  return FDNNUQ_OK;
}

/* Plain digits are read exactly, since a seed may need all 64 bits. 1e6 is a whole number too. */
static fdnnuq_status read_integer(const fq_option *option, const char *text, size_t *value) {
  if (strcmp(option->preset, "auto") == 0 && strcmp(text, "auto") == 0) {
    *value = FQ_AUTO;
    return FDNNUQ_OK;
  }
  double real;
  FQ_TRY(read_real(option, text, &real));
  char *end;
  errno = 0;
  *value = strtoull(text, &end, 10);
  if (!*end && errno == 0 && real >= 0)
    return FDNNUQ_OK;
  if (real != floor(real) || real < 0 || real > 0x1p53)
    return BAD_OPTION("option %s must be a whole number below 2^64, not %s", option->key, text);
  *value = (size_t)real;
  return FDNNUQ_OK;
}

static fdnnuq_status assign(const fq_option *option, const char *text, void *settings) {
  void *member = (char *)settings + option->offset;
  int index;
  switch (option->type) {
  case FQ_INTEGER:
    return read_integer(option, text, member);
  case FQ_REAL:
    return read_real(option, text, member);
  case FQ_FLAG:
    index = find_choice("false|true|0|1|no|yes|off|on|False|True", text);
    *(bool *)member = index % 2 == 1;
    return index < 0 ? BAD_OPTION("option %s must be true or false, not '%s'", option->key, text)
                     : FDNNUQ_OK;
  case FQ_CHOICE:
    *(int *)member = index = find_choice(option->range, text);
    return index < 0 ? BAD_OPTION("option %s must be one of %s, not '%s'", option->key,
                                  option->range, text)
                     : FDNNUQ_OK;
  default:
    *(const char **)member = text[0] ? text : NULL;
    return FDNNUQ_OK;
  }
}

static fdnnuq_status assign_default(const fq_option *option, void *settings) {
  void *member = (char *)settings + option->offset;
  if (!option->preset[0] && option->type == FQ_INTEGER)
    *(size_t *)member = 0;
  else if (!option->preset[0] && option->type == FQ_REAL)
    *(double *)member = NAN;
  else
    return assign(option, option->preset, settings);
  return FDNNUQ_OK;
}

/* Levenshtein's distance, over the first MOST_KEY bytes of b. */
static size_t edit_distance(const char *a, const char *b) {
  size_t row[MOST_KEY + 1];
  size_t length = strnlen(b, MOST_KEY);
  for (size_t j = 0; j <= length; j++)
    row[j] = j;
  for (; *a; a++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= length; j++) {
      size_t replaced = diagonal + (*a != b[j - 1]);
      diagonal = row[j];
      row[j] = fq_min(replaced, fq_min(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

static fdnnuq_status assign_key(const char *key, const char *value, size_t count,
                                const fq_option_group *groups) {
  const char *nearest = NULL;
  for (size_t g = 0; g < count; g++)
    for (size_t i = 0; i < groups[g].table->count; i++)
      if (strcmp(groups[g].table->options[i].key, key) == 0)
        return assign(&groups[g].table->options[i], value, groups[g].settings);
  for (size_t g = 0; g < count; g++)
    for (size_t i = 0; i < groups[g].table->count; i++) {
      const char *known = groups[g].table->options[i].key;
      if (!nearest || edit_distance(known, key) < edit_distance(nearest, key))
        nearest = known;
    }
  if (!nearest)
    return BAD_OPTION("unknown option '%.63s': this call takes none", key);
  return BAD_OPTION("unknown option '%.63s'; did you mean '%s'?", key, nearest);
}

/* Cuts the value at *cursor out of the text, unquoting it in place, and moves past it. */
static fdnnuq_status cut_value(const char *key, char **cursor) {
  char *from = *cursor;
  char *to = from;
  if (*from == '\'') {
    for (from++; *from != '\''; *to++ = *from++) {
      if (!*from)
        return BAD_OPTION("the value of option %.63s has no closing quote", key);
      from += *from == '\\' && (from[1] == '\'' || from[1] == '\\');
    }
    if (*++from && !strchr(spaces, *from))
      return BAD_OPTION("the quoted value of option %.63s must be followed by a space", key);
  } else {
    from = to = from + strcspn(from, spaces);
    if (from == *cursor)
      return BAD_OPTION("option %.63s has no value", key);
  }
  *cursor = from + (*from != '\0');
  *to = '\0';
  return FDNNUQ_OK;
}

/* Cuts the next key=value pair out of the text. */
static fdnnuq_status cut_pair(char **cursor, char **key, char **value) {
  *key = *cursor;
  char *end = *key + strcspn(*key, "= \t\r\n");
  char *equals = end + strspn(end, spaces);
  bool paired = *equals == '=';
  *end = '\0';
  if (!paired || end == *key)
    return BAD_OPTION("expected key=value in the options, but found '%.63s'", *key);
  *value = *cursor = equals + 1 + strspn(equals + 1, spaces);
  /* "journal= seed=1" has lost a value: it does not name a file "seed=1". */
  if (*value != equals + 1 && **value != '\'' && (*value)[strcspn(*value, "= \t\r\n")] == '=')
    return BAD_OPTION("option %.63s has no value", *key);
  return cut_value(*key, cursor);
}

fdnnuq_status fq_options_parse_groups(const char *text, size_t count, const fq_option_group *groups,
                                      fq_arena *arena) {
  size_t known = 0;
  for (size_t g = 0; g < count; g++)
    for (size_t i = 0; i < groups[g].table->count; i++, known++)
      FQ_TRY(assign_default(&groups[g].table->options[i], groups[g].settings));
  if (!text)
    return FDNNUQ_OK;
  if (strnlen(text, MOST_BYTES + 1) > MOST_BYTES)
    return BAD_OPTION("the options are longer than %d bytes", MOST_BYTES);
  char *cursor = fq_clone_text(arena, text);
  char **seen = FQ_NEW(arena, char *, known + 1);
  FQ_TRY(fq_arena_status(arena));
  for (size_t given = 0; *(cursor += strspn(cursor, spaces)); given++) {
    char *value;
    FQ_TRY(cut_pair(&cursor, &seen[given], &value));
    for (size_t i = 0; i < given; i++)
      if (strcmp(seen[i], seen[given]) == 0)
        return BAD_OPTION("option %s is given twice", seen[i]);
    FQ_TRY(assign_key(seen[given], value, count, groups));
  }
  return FDNNUQ_OK;
}
