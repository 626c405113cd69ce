/* Option tables, which drive parsing, introspection and the documentation. */
#ifndef FQ_BASE_OPTIONS_H
#define FQ_BASE_OPTIONS_H

#include "base/arena.h"

/* The member that an option fills is a size_t, double, bool, int or const char *, in turn. */
typedef enum { FQ_INTEGER, FQ_REAL, FQ_FLAG, FQ_CHOICE, FQ_TEXT } fq_option_type;

/* The value of an integer option that is "auto", which one with that default may be. */
#define FQ_AUTO SIZE_MAX

typedef struct fq_option {
  const char *key;
  fq_option_type type;
  size_t offset;
  const char *preset; /* the default; with "" the member is 0, NaN for a real, or NULL */
  const char *range;  /* an interval such as "[1, 64]" or "(0, inf)"; "a|b|c" for a choice; or "" */
  const char *help;
} fq_option;

typedef struct fq_option_table {
  const char *calls; /* the public calls that take these keys, separated by spaces */
  const fq_option *options;
  size_t count;
} fq_option_table;

/* One row. The key is the member's name. */
#define FQ_OPTION(settings, member, type, preset, range, help)                                     \
  { #member, type, offsetof(settings, member), preset, range, help }

/* Defines the table `name` from an array of rows. The linker gathers a pointer to every table in
 * one section, so that introspection needs no list that would reach up through the layers. */
#define FQ_OPTION_TABLE(name, calls, rows)                                                         \
  const fq_option_table name = {calls, rows, FQ_COUNT(rows)};                                      \
  static const fq_option_table *const name##_entry                                                 \
      __attribute__((used, retain, section("fq_option_tables"))) = &name

/* A table, and the struct that it fills. */
typedef struct fq_option_group {
  const fq_option_table *table;
  void *settings;
} fq_option_group;

/* Sets every member of every group, from `text` or else its default. Texts live in `arena`. */
fdnnuq_status fq_options_parse_groups(const char *text, size_t count, const fq_option_group *groups,
                                      fq_arena *arena);

static inline fdnnuq_status fq_options_parse(const char *text, const fq_option_table *table,
                                             void *settings, fq_arena *arena) {
  return fq_options_parse_groups(text, 1, &(fq_option_group){table, settings}, arena);
}

/* The row for `seed`, which is the same in every table. */
#define FQ_SEED_OPTION(settings)                                                                   \
  FQ_OPTION(settings, seed, FQ_INTEGER, "0", "[0, inf)", "Seed of the random numbers.")

#endif
