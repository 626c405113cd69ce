/* Noisy series: their spikes, their derivatives, and the integral form of their equations. */
#ifndef FQ_ANALYSIS_DISCOVERY_SERIES_H
#define FQ_ANALYSIS_DISCOVERY_SERIES_H

#include "analysis/discovery/equations.h"

/* Fails unless the times are finite and increase. Messages count from `first`. */
fdnnuq_status fq_check_times(size_t first, size_t count, const double *times);

/* Whether interval i is far longer than those round it. */
bool fq_is_gap(size_t count, const double *times, size_t i);

/* The sd of a normal whose absolute values have the median of `sizes`, which are reordered. */
double fq_robust_sd(size_t count, double *sizes);

/* The weights that give the value at t of the cubic through four nodes. */
void fq_cubic_weights(const double nodes[4], double t, double weights[4]);

/* One variable along several lines, which stand one after another in both arrays. */
typedef struct fq_lines {
  size_t count;
  const size_t *lengths;
  const double *times;
  double *values;
} fq_lines;

/* Estimates the noise and, with `mend`, replaces spikes by what their neighbours imply. */
fdnnuq_status fq_screen(const fq_lines *lines, bool mend, fq_series_facts *facts);

/* A derivative at each of `count` times, from the polynomial that fits the nearest `window`. */
typedef struct fq_filter {
  size_t count, window, degree, order;
  const double *times;
  bool even;
  size_t centre; /* the place in its window of the point that the weights are for */
  double *weights, *work;
} fq_filter;

fdnnuq_status fq_filter_create(fq_filter *filter, size_t count, const double *times, size_t window,
                               size_t degree, size_t order, fq_arena *arena);

/* The weights [window] at point i, until the filter is next used. */
const double *fq_filter_weights(fq_filter *filter, size_t i);

/* Along the middle axis of [outer][count][inner]. The arrays do not overlap. */
void fq_filter_apply(fq_filter *filter, size_t outer, size_t inner, const double *from, double *to);

/* Overlapping bumps (1 - s^2)^4 of sum 1, which cover `length` cells. */
typedef struct fq_windows {
  size_t length, width, count;
  double *weights;
  double redundancy;  /* windows that carry the information of one independent window */
  double keeps;       /* the share of white noise's variance that an average keeps */
  double slope_keeps; /* the same for an average of the noise's differences */
} fq_windows;

/* The width is at most the length. */
fdnnuq_status fq_windows_create(fq_windows *windows, size_t length, size_t width, fq_arena *arena);

/* Averages [length][columns] to [count][columns]. */
void fq_windows_apply(const fq_windows *windows, size_t columns, const double *from, double *to);

/* Lowers *width until the averages keep most of the lines' slopes. */
fdnnuq_status fq_limit_width(const fq_lines *lines, double noise_sd, size_t *width);

/* The steps over which a series changes by about itself, given the width that suits it. */
static inline double fq_memory_of(size_t width) {
  return width / 7.0;
}

/* The rows of an integral form, as they are gathered. Each time holds `places` rows. */
typedef struct fq_integral_form {
  size_t terms, states, places;
  double step, memory; /* the mean step, and a number of them */
  size_t rows, room;
  double *design, *y;
  double redundancy; /* of the places */
  fq_arena *arena;
} fq_integral_form;

/* Appends the rows of one series, from states [count][places][states] and the library's values
 * [count][places][terms]. */
fdnnuq_status fq_integral_append(fq_integral_form *form, size_t count, const double *times,
                                 const double *states, const double *values);

typedef struct fq_series_settings {
  fq_sparse_settings sparse;
  double memory;
  size_t window;
  bool mend;
} fq_series_settings;

extern const fq_option_table fq_series_options, fq_mend_options;

/* Fits the gathered rows and gives the verdict. `facts` is [states]. */
fdnnuq_status fq_integral_fit(fdnnuq_equations **out, const fq_integral_form *form,
                              fdnnuq_terms *terms, const fq_series_facts *facts,
                              const fq_sparse_settings *settings, fq_progress *progress);

#endif
