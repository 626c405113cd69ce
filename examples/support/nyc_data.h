/* NYC Health's daily COVID-19 counts: trends/data-by-day.csv in its coronavirus-data repository. */
#ifndef EXAMPLE_NYC_DATA_H
#define EXAMPLE_NYC_DATA_H

#include "table.h"

enum { NYC_CASES, NYC_ADMISSIONS, NYC_DEATHS, NYC_SERIES };
enum { NYC_FIRST_DATE = 18321 }; /* day 0, 2020-02-29, as format_date counts */

extern const char *const nyc_series_names[NYC_SERIES];

typedef struct nyc_data {
  size_t days;
  double *counts[NYC_SERIES]; /* [days] */
  double *means[NYC_SERIES];  /* [days]: over days k - 3 to k + 3, cut short at the ends */
} nyc_data;

/* Reads the file, whose rows may be in any order but must cover each day from day 0 once. A bad
 * file ends the program, with a message that names the cause. */
nyc_data nyc_read(const char *path);

/* Zero counts, to be filled and then averaged. */
nyc_data nyc_create(size_t days);
void nyc_average(nyc_data *data);

void nyc_free(nyc_data *data);

#endif
