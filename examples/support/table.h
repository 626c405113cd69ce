/* Columns of a CSV file, by name. Whatever fails names the file, the line and the cause, and ends
 * the program. */
#ifndef EXAMPLE_TABLE_H
#define EXAMPLE_TABLE_H

#include "support.h"

typedef struct table table;

/* Reads a UTF-8 file of up to 256 MB, whose header is the first row that has all `count` names.
 * Case does not matter, and a space matches an underscore. With no names, the header is the first
 * row of several cells. Cells are separated by commas, semicolons, tabs or bars. Titles above the
 * header, empty rows and rows that begin with # are skipped. There is at least one row. */
table *table_read(const char *path, size_t count, const char *const *names);
void table_free(table *self);

size_t table_rows(const table *self);
size_t table_columns(const table *self);
const char *table_name(const table *self, size_t column);
bool table_has(const table *self, const char *name);

/* The line of the file on which a row ends. */
size_t table_line(const table *self, size_t row);

/* Each of these gives a column, [rows], for free(). The texts themselves are the table's. */
const char **table_texts(const table *self, const char *name);

/* Numbers may have a decimal point or comma, and grouped thousands. With TABLE_GAPS an empty cell,
 * NA or NaN gives NaN. With TABLE_COUNTS they must be whole and not negative. */
enum { TABLE_GAPS = 1, TABLE_COUNTS = 2 };
double *table_numbers(const table *self, const char *name, unsigned flags);

/* Dates, as days since 1970-01-01. A column that can be read in two ways is refused. */
long *table_dates(const table *self, const char *name);

/* Such a day as YYYY-MM-DD. */
typedef struct {
  char text[32];
} date_text;
date_text format_date(long day);

/* Writes a text as one cell, which a spreadsheet will not take for a formula. */
void write_cell(FILE *file, const char *text);

const char *table_path(const table *self);
char table_separator(const table *self);

#endif
