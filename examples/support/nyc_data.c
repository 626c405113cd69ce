#include "nyc_data.h"

#include <stdlib.h>

const char *const nyc_series_names[NYC_SERIES] = {"cases", "admissions", "deaths"};

nyc_data nyc_create(size_t days) {
  nyc_data data = {.days = days};
  for (size_t s = 0; s < NYC_SERIES; s++) {
    data.counts[s] = allocate(days, sizeof(double));
    data.means[s] = allocate(days, sizeof(double));
  }
  return data;
}

void nyc_average(nyc_data *data) {
  for (size_t s = 0; s < NYC_SERIES; s++)
    for (size_t day = 0; day < data->days; day++) {
      size_t first = day < 3 ? 0 : day - 3;
      size_t end = day + 4 < data->days ? day + 4 : data->days;
      double sum = 0;
      for (size_t k = first; k < end; k++)
        sum += data->counts[s][k];
      data->means[s][day] = sum / (double)(end - first);
    }
}

/* The row of each day. */
static size_t *order_rows(const table *file, const char *column) {
  size_t days = table_rows(file);
  long *dates = table_dates(file, column);
  size_t *rows = allocate(days, sizeof *rows);
  bool *seen = allocate(days, sizeof *seen);
  for (size_t row = 0; row < days; row++) {
    long day = dates[row] - NYC_FIRST_DATE;
    if (day < 0)
      fail("%s, line %zu: %s is before 2020-02-29, when the counts begin", table_path(file),
           table_line(file, row), format_date(dates[row]).text);
    if ((size_t)day >= days)
      continue;
    if (seen[day])
      fail("%s, line %zu: %s is also on line %zu", table_path(file), table_line(file, row),
           format_date(dates[row]).text, table_line(file, rows[day]));
    seen[day] = true;
    rows[day] = row;
  }
  for (size_t day = 0; day < days; day++)
    if (!seen[day])
      fail("%s has no row for %s, but needs one for each day from 2020-02-29 on", table_path(file),
           format_date(NYC_FIRST_DATE + (long)day).text);
  free(seen);
  free(dates);
  return rows;
}

nyc_data nyc_read(const char *path) {
  const char *names[] = {"date_of_interest", "CASE_COUNT", "HOSPITALIZED_COUNT", "DEATH_COUNT"};
  table *file = table_read(path, COUNT(names), names);
  size_t *rows = order_rows(file, names[0]);
  nyc_data data = nyc_create(table_rows(file));
  for (size_t s = 0; s < NYC_SERIES; s++) {
    double *counts = table_numbers(file, names[1 + s], TABLE_COUNTS);
    for (size_t day = 0; day < data.days; day++)
      data.counts[s][day] = counts[rows[day]];
    free(counts);
  }
  nyc_average(&data);
  free(rows);
  table_free(file);
  return data;
}

void nyc_free(nyc_data *data) {
  for (size_t s = 0; s < NYC_SERIES; s++) {
    free(data->counts[s]);
    free(data->means[s]);
  }
}
