/* Numbers and dates. A column is read under each convention, and those that fit all its cells must
 * agree. */
#include "table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { DAY_SECONDS = 86400 };

typedef struct {
  size_t conventions;
  bool (*read)(const char *text, size_t convention, unsigned flags, double *value);
  unsigned flags;
  bool first_wins; /* if it fits, the first convention needs no agreement */
  const char *noun, *remedy;
} cell_kind;

static double *read_column(const table *self, const char *name, cell_kind kind) {
  size_t rows = table_rows(self);
  const char **texts = table_texts(self, name);
  double *kept = NULL;
  size_t furthest = 0;
  for (size_t convention = 0; convention < kind.conventions; convention++) {
    double *values = allocate(rows, sizeof *values);
    size_t row = 0;
    while (row < rows && kind.read(texts[row], convention, kind.flags, &values[row]))
      row++;
    furthest = row > furthest ? row : furthest;
    for (size_t i = 0; row == rows && kept && !kind.first_wins && i < rows; i++)
      if (values[i] < kept[i] || values[i] > kept[i])
        fail("%s, line %zu: %s is '%s', which can be read in two ways: %s", table_path(self),
             table_line(self, i), name, texts[i], kind.remedy);
    if (row == rows && !kept)
      kept = values;
    else
      free(values);
  }
  if (!kept)
    fail("%s, line %zu: %s is '%s', which is not %s%s", table_path(self),
         table_line(self, furthest), name, texts[furthest], kind.noun,
         furthest ? " written like those above it" : "");
  free(texts);
  return kept;
}

/* The bytes of a mark between thousands at `text`, or 0. */
static size_t grouping_bytes(const char *text, char decimal) {
  const char *marks[] = {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
  for (size_t i = 0; i < COUNT(marks); i++) {
    size_t bytes = strlen(marks[i]);
    if (!strncmp(text, marks[i], bytes) && strspn(text + bytes, "0123456789") == 3)
      return bytes;
  }
  return 0;
}

static bool is_gap(const char *text) {
  const char *gaps[] = {"", "NA", "N/A", "#N/A", "NaN", "null"};
  for (size_t i = 0; i < COUNT(gaps); i++)
    if (!strcasecmp(text, gaps[i]))
      return true;
  return false;
}

static bool read_number(const char *text, size_t convention, unsigned flags, double *value) {
  *value = NAN;
  if (is_gap(text))
    return flags & TABLE_GAPS;
  char decimal = convention ? ',' : '.';
  char plain[80];
  size_t length = 0;
  if (strlen(text) >= sizeof plain)
    return false;
  if (*text == '-' || !strncmp(text, "\u2212", 3)) {
    plain[length++] = '-';
    text += *text == '-' ? 1 : 3;
  }
  size_t leading = strspn(text, "0123456789");
  bool may_group = leading >= 1 && leading <= 3 && *text != '0';
  for (; *text; text++) {
    text += may_group ? grouping_bytes(text, decimal) : 0;
    may_group &= isdigit((unsigned char)*text) != 0;
    if (*text != decimal && !strchr("0123456789eE+-", *text))
      return false;
    plain[length++] = *text == decimal ? '.' : *text;
  }
  plain[length] = '\0';
  char *end;
  *value = strtod(plain, &end);
  bool is_count = *value >= 0 && *value == floor(*value);
  return end > plain && !*end && isfinite(*value) && (is_count || !(flags & TABLE_COUNTS));
}

double *table_numbers(const table *self, const char *name, unsigned flags) {
  return read_column(self, name,
                     (cell_kind){.conventions = 2,
                                 .read = read_number,
                                 .flags = flags,
                                 .first_wins = table_separator(self) == ',',
                                 .noun = flags & TABLE_COUNTS ? "a count" : "a number",
                                 .remedy = "save it with commas between cells and decimal points"});
}

/* Each convention's spellings, which may be mixed in a column. Slashes stand for - and . too. */
static const char *const date_formats[][10] = {
    {"%m/%d/%Y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d", "%d/%b/%Y", "%d/%b/%y", "%d %b %Y", "%b %d, %Y",
     "%a, %b %d, %Y"},
    {"%d/%m/%Y", "%d/%m/%y", "%Y/%m/%d"},
};

static bool read_date(const char *text, size_t convention, unsigned flags, double *day) {
  /* A spreadsheet's serial number, which counts from 1899-12-30. */
  if (strlen(text) == 5 && strspn(text, "0123456789") == 5) {
    *day = strtod(text, NULL) - 25569;
    return true;
  }
  char plain[64];
  snprintf(plain, sizeof plain, "%s", text);
  for (char *mark = plain; (mark = strpbrk(mark, "-."));)
    *mark = '/';
  for (const char *const *format = date_formats[convention]; *format; format++) {
    struct tm date = {0};
    const char *rest = strptime(plain, *format, &date);
    if (!rest || date.tm_year < 0 || (*rest && !(strchr(" T", *rest) && strchr(rest, ':'))))
      continue;
    int day_of_month = date.tm_mday;
    *day = (double)timegm(&date) / DAY_SECONDS;
    return date.tm_mday == day_of_month;
  }
  return false;
}

long *table_dates(const table *self, const char *name) {
  double *values = read_column(self, name,
                               (cell_kind){.conventions = COUNT(date_formats),
                                           .read = read_date,
                                           .noun = "a date",
                                           .remedy = "write dates as YYYY-MM-DD"});
  long *days = allocate(table_rows(self), sizeof *days);
  for (size_t row = 0; row < table_rows(self); row++)
    days[row] = lround(values[row]);
  free(values);
  return days;
}

date_text format_date(long day) {
  time_t seconds = (time_t)day * DAY_SECONDS;
  struct tm date;
  date_text result;
  strftime(result.text, sizeof result.text, "%Y-%m-%d", gmtime_r(&seconds, &date));
  return result;
}
