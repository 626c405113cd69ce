/* Regression that resists outliers: some of many small subsets of the rows hold none. */
#include "analysis/discovery/sparse.h"

#include "analysis/discovery/series.h"
#include "base/random.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_JUDGES = 256, MOST_REFITS = 10, CONCENTRATIONS = 3, MOST_SUBSETS = 1000000 };

/* Rows further than this many robust sds from a fit are outliers. */
static const double cutoff = 4;

typedef struct search {
  fq_active *active;
  fq_moments *moments;
  const fq_regression *data;
  size_t *order, *chosen, *support; /* [rows], [rows] and [terms] */
  double *sizes, *sorted;           /* [rows]: absolute residuals */
  double least_scale;
} search;

/* Leaves the residuals of every `stride`th row in `sizes`, and gives their robust sd. */
static double measure_residuals(search *self, const fq_fit *fit, size_t stride) {
  const fq_regression *data = self->data;
  size_t k = 0;
  size_t count = 0;
  for (size_t j = 0; j < data->terms; j++)
    if (fit->weights[j] != 0)
      self->support[k++] = j;
  for (size_t i = 0; i < data->rows; i += stride) {
    double residual = data->y[i * data->responses + self->active->response];
    for (size_t m = 0; m < k; m++)
      residual -= fit->weights[self->support[m]] * data->design[i * data->terms + self->support[m]];
    self->sizes[count++] = fabs(residual);
  }
  fq_copy(count, self->sizes, self->sorted);
  return fmax(fq_robust_sd(count, self->sorted), self->least_scale);
}

static fdnnuq_status fit_rows(search *self, size_t count, const size_t *rows, bool rough,
                              fq_fit *fit) {
  fq_moments_measure(self->moments, count, rows);
  FQ_TRY(fq_fit_moments(self->active, rough, fit));
  return fq_progress_poll(self->active->progress);
}

static void mark_rows(const search *self, size_t count, const size_t *rows, fq_fit *fit) {
  memset(fit->used, 0, self->data->rows);
  for (size_t i = 0; i < count; i++)
    fit->used[rows[i]] = 1;
  fit->rows_used = count;
}

static void copy_fit(const fq_regression *data, const fq_fit *from, fq_fit *to) {
  fq_fit copy = *from;
  copy.weights = memcpy(to->weights, from->weights, data->terms * sizeof(double));
  copy.sds = memcpy(to->sds, from->sds, data->terms * sizeof(double));
  copy.used = to->used;
  *to = copy;
}

/* A subset's own score, or the criterion with a robust sd over rows that it has mostly not seen. */
static double rank(search *self, const fq_fit *fit) {
  const fq_regression *data = self->data;
  if (!self->active->settings->refine)
    return fit->score;
  size_t stride = (data->rows + MOST_JUDGES - 1) / MOST_JUDGES;
  double rows = (double)data->rows / stride;
  return 2 * rows * log(measure_residuals(self, fit, stride)) +
         fit->count * fq_term_penalty(self->active->settings, rows, data->terms);
}

/* Up to 30 rows, or as few as 10 so that one subset in eight is clean. `outliers` may be NaN. */
static size_t usual_size(size_t rows, double outliers) {
  double size = fmax(fmin(log(0.125) / log1p(-outliers), 30), 10);
  return fq_max(fq_min(rows / 2, (size_t)size), 3);
}

/* Unless their number is given, enough that one is clean with probability 0.99. */
static fdnnuq_status plan(const search *self, size_t *subsets, size_t *size) {
  const fq_sparse_settings *settings = self->active->settings;
  size_t rows = self->data->rows;
  *size = settings->subset_size != FQ_AUTO ? settings->subset_size
                                           : usual_size(rows, settings->outliers);
  FQ_REQUIRE(*size <= rows, "subset_size is %zu, but there are only %zu rows", *size, rows);
  double needed = ceil(log(0.01) / log1p(-pow(1 - settings->outliers, *size)));
  FQ_REQUIRE(settings->subsets || needed <= MOST_SUBSETS,
             "with outliers=%g, a clean subset of %zu rows takes over a million tries; lower "
             "subset_size",
             settings->outliers, *size);
  *subsets = settings->subsets ? settings->subsets : (size_t)fmax(needed, 1);
  return FDNNUQ_OK;
}

static fdnnuq_status best_subset(search *self, fq_fit *trial, fq_fit *best) {
  size_t subsets = 0;
  size_t size = 0;
  FQ_TRY(plan(self, &subsets, &size));
  const fq_regression *data = self->data;
  const fq_sparse_settings *settings = self->active->settings;
  fdnnuq_random random = fq_random_stream(settings->seed, "subsets", 0);
  double least = INFINITY;
  for (size_t round = 0; round < subsets; round++) {
    for (size_t i = 0; i < size; i++) {
      size_t other = i + fq_random_below(&random, data->rows - i);
      size_t row = self->order[other];
      self->order[other] = self->order[i];
      self->order[i] = row;
    }
    self->active->progress->fraction =
        (self->active->response + (double)round / subsets) / data->responses;
    FQ_TRY(fit_rows(self, size, self->order, settings->refine, trial));
    double value = rank(self, trial);
    if (round == 0 || value < least) {
      least = value;
      copy_fit(data, trial, best);
      memcpy(self->chosen, self->order, size * sizeof *self->order);
    }
  }
  mark_rows(self, size, self->chosen, best);
  return FDNNUQ_OK;
}

/* Refits on the rows within `width` robust sds, until they stay the same. */
static fdnnuq_status refit(search *self, double width, size_t most, fq_fit *fit) {
  for (size_t round = 0; round < most; round++) {
    double limit = width * measure_residuals(self, fit, 1);
    size_t count = 0;
    bool same = round > 0;
    for (size_t i = 0; i < self->data->rows; i++) {
      bool inside = !(self->sizes[i] > limit);
      same &= inside == fit->used[i];
      if (inside)
        self->chosen[count++] = i;
    }
    if (same)
      break;
    FQ_TRY(fit_rows(self, count, self->chosen, false, fit));
    mark_rows(self, count, self->chosen, fit);
  }
  return FDNNUQ_OK;
}

/* Twice the negative log likelihood, where an outlier costs as much as a row at the cutoff. */
static double bounded_loss(search *self, const fq_fit *fit, double scale) {
  const fq_regression *data = self->data;
  double loss = 0;
  measure_residuals(self, fit, 1);
  for (size_t i = 0; i < data->rows; i++)
    loss += pow(fmin(self->sizes[i] / scale, cutoff), 2) / data->redundancy;
  double rows = data->rows / data->redundancy;
  return loss + fit->count * fq_term_penalty(self->active->settings, rows, data->terms);
}

/* The winner takes in every row that agrees with it. In case no subset was clean, it competes with
 * a fit to all rows that has been concentrated on their better part. */
static fdnnuq_status grow(search *self, fq_fit *other, fq_fit *best) {
  FQ_TRY(refit(self, cutoff, MOST_REFITS, best));
  FQ_TRY(fit_rows(self, self->data->rows, NULL, false, other));
  FQ_TRY(refit(self, 1, CONCENTRATIONS, other));
  FQ_TRY(refit(self, cutoff, MOST_REFITS, other));
  double scale = fmin(measure_residuals(self, best, 1), measure_residuals(self, other, 1));
  if (bounded_loss(self, other, scale) < bounded_loss(self, best, scale)) {
    copy_fit(self->data, other, best);
    memcpy(best->used, other->used, self->data->rows);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_fit_subsets(fq_active *active, fq_moments *moments, fq_fit *fit) {
  FQ_SCRATCH(scratch);
  const fq_regression *data = moments->data;
  search self = {.active = active,
                 .moments = moments,
                 .data = data,
                 .order = FQ_NEW(&scratch, size_t, data->rows),
                 .chosen = FQ_NEW(&scratch, size_t, data->rows),
                 .support = FQ_NEW(&scratch, size_t, data->terms),
                 .sizes = fq_vector(&scratch, data->rows),
                 .sorted = fq_vector(&scratch, data->rows)};
  fq_fit other = {.weights = fq_vector(&scratch, data->terms),
                  .sds = fq_vector(&scratch, data->terms),
                  .used = FQ_NEW(&scratch, uint8_t, data->rows)};
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < data->rows; i++)
    self.order[i] = i;
  /* With no weights yet, the residuals are the response. */
  self.least_scale =
      fmax(active->settings->noise_floor * measure_residuals(&self, &other, 1), 1e-300);
  FQ_TRY(best_subset(&self, &other, fit));
  return active->settings->refine ? grow(&self, &other, fit) : FDNNUQ_OK;
}
