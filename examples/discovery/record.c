#include "record.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_name(record *self, const char *name, size_t length) {
  if (self->n_variables == MOST_COLUMNS)
    fail("there are more than %d columns; choose some with --states", MOST_COLUMNS);
  self->names[self->n_variables++] = memcpy(allocate(length + 1, 1), name, length);
}

static void add_list(record *self, const char *list) {
  for (size_t length = 0; list && *(list += strspn(list, ", ")); list += length) {
    length = strcspn(list, ",");
    add_name(self, list, length);
  }
}

/* The first column whose name, up to a unit in brackets, is one of these. */
static const char *find_column(const table *source, const char *const *names) {
  for (; *names; names++)
    for (size_t j = 0; j < table_columns(source); j++) {
      const char *name = table_name(source, j);
      size_t length = strlen(*names);
      if (strncasecmp(name, *names, length) == 0 &&
          strchr("([", name[length + strspn(name + length, " ")]))
        return name;
    }
  return NULL;
}

static bool is_taken(const record *self, const char *name) {
  bool taken = strcasecmp(name, self->time) == 0;
  for (size_t v = 0; v < self->n_variables; v++)
    taken |= strcasecmp(name, self->names[v]) == 0;
  return taken || (self->series && strcasecmp(name, self->series) == 0);
}

/* A column of remarks has no cell that starts like a number. */
static bool has_numbers(const table *source, const char *name) {
  const char **texts = table_texts(source, name);
  bool found = false;
  for (size_t i = 0; i < table_rows(source) && !found; i++)
    found = isdigit((unsigned char)texts[i][strspn(texts[i], "+-.,")]);
  free(texts);
  if (!found)
    printf("the column '%s' has no numbers, and is left out\n", name);
  return found;
}

/* A column without a name, such as a data frame's index, is never chosen by default. */
static void choose_columns(record *self, const column_choice *choice) {
  const table *source = self->source;
  self->time = choice->time;
  if (!self->time)
    self->time = find_column(source, (const char *[]){"t", "time", "date", "year", "day", NULL});
  for (size_t j = 0; !self->time && j < table_columns(source); j++)
    self->time = table_name(source, j)[0] ? table_name(source, j) : NULL;
  if (!self->time)
    fail("%s: no column has a name", table_path(source));
  char *end = NULL;
  if (!choice->time && isfinite(strtod(self->time, &end)) && !*end)
    fail("%s: the first row holds numbers, but must name the columns", table_path(source));
  self->series = choice->series;
  if (!self->series)
    self->series = find_column(source, (const char *[]){"series", "run", "trajectory", NULL});
  add_list(self, choice->inputs);
  size_t n_inputs = self->n_variables;
  add_list(self, choice->states);
  for (size_t j = 0; !choice->states && j < table_columns(source); j++) {
    const char *name = table_name(source, j);
    if (name[0] && !is_taken(self, name) && has_numbers(source, name))
      add_name(self, name, strlen(name));
  }
  self->n_states = self->n_variables - n_inputs;
  if (self->n_states == 0)
    fail("%s: there is no column but the time, '%s'", table_path(source), self->time);
  char *names[MOST_COLUMNS];
  memcpy(names, self->names, sizeof names);
  for (size_t v = 0; v < self->n_variables; v++)
    self->names[v] = names[(v + n_inputs) % self->n_variables];
}

/* Dates have two separators, where a number has at most one that is not its sign. */
static double *read_times(record *self) {
  const char **texts = table_texts(self->source, self->time);
  size_t marks = 0;
  for (const char *c = texts[0]; *c; c++)
    marks += c > texts[0] && strchr("-/. ", *c) && !strchr("eE", c[-1]);
  free(texts);
  self->dates = marks >= 2 || strcasecmp(self->time, "date") == 0;
  if (!self->dates)
    return table_numbers(self->source, self->time, 0);
  long *days = table_dates(self->source, self->time);
  double *times = allocate(table_rows(self->source), sizeof *times);
  for (size_t i = 0; i < table_rows(self->source); i++)
    times[i] = days[i];
  free(days);
  return times;
}

typedef struct {
  const char *series;
  double time;
  size_t row;
} entry;

static int by_series_and_time(const void *first, const void *second) {
  const entry *a = first;
  const entry *b = second;
  int order = strcmp(a->series, b->series);
  return order                ? order
         : a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->row > b->row) - (a->row < b->row);
}

static entry *sort_rows(record *self) {
  size_t rows = table_rows(self->source);
  const char **series = self->series ? table_texts(self->source, self->series) : NULL;
  double *times = read_times(self);
  entry *entries = allocate(rows, sizeof *entries);
  for (size_t i = 0; i < rows; i++)
    entries[i] = (entry){series ? series[i] : "", times[i], i};
  qsort(entries, rows, sizeof *entries, by_series_and_time);
  for (size_t i = 1; i < rows; i++)
    if (entries[i].time == entries[i - 1].time && !strcmp(entries[i].series, entries[i - 1].series))
      fail("%s: lines %zu and %zu have the same '%s'. Name the time with --time, or the column "
           "that tells several series apart with --series",
           table_path(self->source), table_line(self->source, entries[i - 1].row),
           table_line(self->source, entries[i].row), self->time);
  free(series);
  free(times);
  return entries;
}

/* A row with an empty cell is skipped, since the times need not be evenly spaced. */
static void gather(record *self, const entry *entries, double *const *columns) {
  size_t rows = table_rows(self->source);
  self->times = allocate(rows, sizeof(double));
  self->lengths = allocate(rows, sizeof(size_t));
  self->variables = allocate(rows, self->n_variables * sizeof(double));
  const char *series = NULL;
  for (size_t i = 0; i < rows; i++) {
    bool complete = true;
    for (size_t v = 0; v < self->n_variables; v++)
      complete &=
          !isnan(self->variables[self->rows * self->n_variables + v] = columns[v][entries[i].row]);
    if (!complete)
      continue;
    self->n_series += !series || strcmp(series, entries[i].series) != 0;
    series = entries[i].series;
    self->lengths[self->n_series - 1]++;
    self->times[self->rows++] = entries[i].time;
  }
  self->skipped = rows - self->rows;
  if (self->rows == 0)
    fail("%s: every row has an empty cell; choose columns with --states", table_path(self->source));
}

record record_read(const char *path, const column_choice *choice) {
  record self = {.source = table_read(path, choice->time != NULL, &choice->time)};
  choose_columns(&self, choice);
  entry *entries = sort_rows(&self);
  double *columns[MOST_COLUMNS];
  for (size_t v = 0; v < self.n_variables; v++)
    columns[v] = table_numbers(self.source, self.names[v], TABLE_GAPS);
  gather(&self, entries, columns);
  for (size_t v = 0; v < self.n_variables; v++)
    free(columns[v]);
  free(entries);
  return self;
}

void record_free(record *self) {
  for (size_t v = 0; v < self->n_variables; v++)
    free(self->names[v]);
  free(self->lengths);
  free(self->times);
  free(self->variables);
  table_free(self->source);
}
