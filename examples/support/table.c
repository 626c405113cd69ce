/* Finding the header and the cells, with libcsv. */
#include "table.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 256 << 20 };

struct table {
  const char *path;
  char separator;
  size_t rows, columns; /* columns is 0 until the header is found */
  char *chars;
  size_t *cells; /* places in chars: [1 + rows][columns], and then the row being read */
  size_t *lines;
  size_t n_chars, n_cells, cell_room, line;
  size_t n_names;
  const char *const *names;
  size_t most_found;   /* the most names in any one row, */
  const char *missing; /* and one that it lacks */
};

static int folded(char c) {
  return c == ' ' ? '_' : tolower((unsigned char)c);
}

static bool same_name(const char *a, const char *b) {
  while (*a && folded(*a) == folded(*b))
    a++, b++;
  return !*a && !*b;
}

static const char *cell(const table *self, size_t index) {
  return self->chars + self->cells[index];
}

static size_t find(const table *self, size_t first, size_t end, const char *name) {
  while (first < end && !same_name(cell(self, first), name))
    first++;
  return first;
}

/* The bytes of a space, a tab or a no-break space at `text`, or 0. */
static size_t blank_bytes(const char *text, size_t length) {
  if (length && isspace((unsigned char)*text))
    return 1;
  return length >= 2 && !memcmp(text, "\xC2\xA0", 2) ? 2 : 0;
}

static void add_cell(void *bytes, size_t length, void *context) {
  table *self = context;
  const char *text = bytes;
  for (size_t blank; (blank = blank_bytes(text, length)); length -= blank)
    text += blank;
  while (length && (blank_bytes(text + length - 1, 1) ||
                    (length >= 2 && blank_bytes(text + length - 2, 2) == 2)))
    length -= blank_bytes(text + length - 1, 1) ? 1 : 2;
  if (self->n_cells == self->cell_room) {
    self->cell_room = 2 * self->cell_room + 64;
    self->cells = reallocate(self->cells, self->cell_room, sizeof(size_t));
  }
  self->cells[self->n_cells++] = self->n_chars;
  if (length)
    memcpy(self->chars + self->n_chars, text, length);
  self->chars[self->n_chars + length] = '\0';
  self->n_chars += length + 1;
}

static bool is_header(table *self, size_t filled) {
  size_t found = 0;
  const char *missing = NULL;
  for (size_t i = self->n_names; i-- > 0;) {
    if (find(self, 0, filled, self->names[i]) < filled)
      found++;
    else
      missing = self->names[i];
  }
  if (!self->missing || found > self->most_found) {
    self->most_found = found;
    self->missing = missing;
  }
  return self->n_names ? !missing : filled > 1 && cell(self, 0)[0] != '#';
}

static bool repeats_header(const table *self, size_t first) {
  for (size_t j = 0; j < self->columns; j++)
    if (strcmp(cell(self, j), cell(self, first + j)) != 0)
      return false;
  return true;
}

static void end_row(int terminator, void *context) {
  table *self = context;
  size_t first = self->columns * (1 + self->rows);
  size_t given = self->n_cells - first;
  size_t filled = given;
  while (filled && !cell(self, first + filled - 1)[0])
    filled--;
  if (!self->columns) {
    self->n_cells = self->columns = is_header(self, filled) ? filled : 0;
    return;
  }
  bool fits = given >= self->columns && filled <= self->columns;
  bool comment = filled && cell(self, first)[0] == '#' && (filled == 1 || !fits);
  if (filled && !comment && !fits)
    fail("%s, line %zu: the row has %zu cells, but the header has %zu", self->path, self->line,
         given, self->columns);
  if (filled && !comment && !repeats_header(self, first))
    self->lines[self->rows++] = self->line;
  self->n_cells = self->columns * (1 + self->rows);
}

static int is_space(unsigned char c) {
  return c == ' ';
}

/* A line at a time, so that each row knows its line. */
static void parse(table *self, const char *text) {
  struct csv_parser parser;
  csv_init(&parser, 0);
  csv_set_delim(&parser, self->separator);
  csv_set_space_func(&parser, is_space);
  self->n_chars = self->n_cells = self->line = 0;
  while (*text) {
    size_t length = strcspn(text, "\r\n");
    length += text[length] == '\r';
    length += text[length] == '\n';
    self->line++;
    if (csv_parse(&parser, text, length, add_cell, end_row, self) != length)
      fail("%s, line %zu: %s", self->path, self->line, csv_strerror(csv_error(&parser)));
    text += length;
  }
  csv_fini(&parser, add_cell, end_row, self);
  csv_free(&parser);
}

static char *read_text(const char *path, size_t *length) {
  FILE *file = fopen(path, "rb");
  if (!file)
    fail("cannot read %s: %s", path, strerror(errno));
  char *text = NULL;
  *length = 0;
  for (size_t room = 1 << 16; !feof(file); room *= 2) {
    text = reallocate(text, room + 2, 1);
    *length += fread(text + *length, 1, room + 1 - *length, file);
    text[*length] = '\0';
    if (ferror(file))
      fail("cannot read %s: %s", path, strerror(errno));
    if (strlen(text) < *length)
      fail("%s is not UTF-8 text (it may be UTF-16, or a workbook): save it as CSV UTF-8", path);
    if (*length > MOST_BYTES)
      fail("%s is larger than the limit of 256 MB", path);
  }
  fclose(file);
  return text;
}

table *table_read(const char *path, size_t count, const char *const *names) {
  size_t length;
  char *text = read_text(path, &length);
  size_t lines = 1;
  for (size_t i = 0; i < length; i++)
    lines += text[i] == '\n' || text[i] == '\r';
  table *self = allocate(1, sizeof *self);
  *self = (table){.path = path,
                  .chars = allocate(length + 2, 1),
                  .lines = allocate(lines, sizeof(size_t)),
                  .n_names = count,
                  .names = names};
  for (const char *separator = count ? ",;\t|" : "\t;,|"; *separator && !self->columns;
       separator++) {
    self->separator = *separator;
    parse(self, text + (strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3));
  }
  free(text);
  if (!self->columns && self->missing)
    fail("%s has no column named %s", path, self->missing);
  if (!self->rows)
    fail("%s has no rows of data under a header", path);
  return self;
}

void table_free(table *self) {
  free(self->chars);
  free(self->cells);
  free(self->lines);
  free(self);
}

size_t table_rows(const table *self) {
  return self->rows;
}

size_t table_columns(const table *self) {
  return self->columns;
}

const char *table_name(const table *self, size_t column) {
  return cell(self, column);
}

bool table_has(const table *self, const char *name) {
  return find(self, 0, self->columns, name) < self->columns;
}

size_t table_line(const table *self, size_t row) {
  return self->lines[row];
}

const char *table_path(const table *self) {
  return self->path;
}

char table_separator(const table *self) {
  return self->separator;
}

const char **table_texts(const table *self, const char *name) {
  size_t column = find(self, 0, self->columns, name);
  if (column == self->columns)
    fail("%s has no column named %s", self->path, name);
  if (find(self, column + 1, self->columns, name) < self->columns)
    fail("%s has two columns named %s", self->path, name);
  const char **texts = allocate(self->rows, sizeof *texts);
  for (size_t row = 0; row < self->rows; row++)
    texts[row] = cell(self, (1 + row) * self->columns + column);
  return texts;
}

void write_cell(FILE *file, const char *text) {
  size_t bytes = strlen(text) + 2;
  char *safe = allocate(bytes, 1);
  snprintf(safe, bytes, "%s%s", text[0] && strchr("=+-@", text[0]) ? "'" : "", text);
  if (strpbrk(safe, ",;\"\t\r\n"))
    csv_fwrite(file, safe, strlen(safe));
  else
    fputs(safe, file);
  free(safe);
}
