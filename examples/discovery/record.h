/* Time series from a CSV file. Whatever fails says why and ends the program. */
#ifndef DISCOVER_RECORD_H
#define DISCOVER_RECORD_H

#include "table.h"

enum { MOST_COLUMNS = 256 };

/* Names of columns. The states and inputs are lists with commas. Any may be NULL. */
typedef struct {
  const char *time, *series, *states, *inputs;
} column_choice;

/* Series one after another, each in order of time. The inputs follow the states. */
typedef struct {
  table *source;
  const char *time, *series;
  bool dates;
  char *names[MOST_COLUMNS];
  size_t n_variables, n_states, n_series, rows, skipped;
  size_t *lengths;
  double *times, *variables;
} record;

record record_read(const char *path, const column_choice *choice);
void record_free(record *self);

#endif
