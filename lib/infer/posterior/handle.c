/* The handle, its stats and its getters. */
#include "infer/posterior/contents.h"

#include "numerics/linalg.h"
#include <math.h>
#include <stdlib.h>

static void destroy(void *handle) {
  fdnnuq_posterior *p = handle;
  for (size_t i = 0; i < FQ_COUNT(p->summaries); i++)
    free(atomic_load(p->summaries + i));
}

const fq_class fq_posterior_class = {"posterior", destroy};

fdnnuq_status fq_posterior_make(fdnnuq_posterior **out) {
  FQ_TRY(fq_handle_create(out, &fq_posterior_class, sizeof **out));
  fdnnuq_posterior *p = *out;
  p->verdict.arena = &p->handle.arena;
  p->method = p->kernel = p->options = p->seed = "";
  return FDNNUQ_OK;
}

static size_t stat_index(const fdnnuq_posterior *p, const char *key) {
  size_t i = 0;
  while (i < p->n_stats && strcmp(p->stat_keys[i], key) != 0)
    i++;
  return i;
}

double fq_posterior_find_stat(const fdnnuq_posterior *p, const char *key) {
  size_t i = stat_index(p, key);
  return i < p->n_stats ? p->stat_values[i] : NAN;
}

void fq_posterior_set_stat(fdnnuq_posterior *posterior, const char *key, double value) {
  fdnnuq_posterior *p = posterior;
  fq_arena *arena = &p->handle.arena;
  size_t i = stat_index(p, key);
  if (i == p->n_stats) {
    if (i == p->stat_capacity) {
      p->stat_capacity = 2 * i + 32;
      p->stat_keys = fq_arena_resize(arena, p->stat_keys, p->stat_capacity, 1, sizeof key);
      p->stat_values = fq_arena_resize(arena, p->stat_values, p->stat_capacity, 1, sizeof value);
    }
    const char *copy = fq_clone_text(arena, key);
    if (arena->failed)
      return;
    p->stat_keys[p->n_stats++] = copy;
  }
  p->stat_values[i] = value;
}

fdnnuq_status fdnnuq_posterior_stat(const fdnnuq_posterior *p, const char *key, double *value) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  size_t found = stat_index(p, key);
  if (found < p->n_stats) {
    *value = p->stat_values[found];
    return FDNNUQ_OK;
  }
  fq_explain("this posterior has no stat '%.100s'; it has", key);
  for (size_t i = 0; i < p->n_stats; i++)
    fq_explain("%s%s %s", fdnnuq_last_error(), i ? "," : "", p->stat_keys[i]);
  return FDNNUQ_ERROR_ARGUMENT;
}

/* Stores a result that the caller may have declined by passing NULL. */
#define GIVE(pointer, value) ((void)((pointer) && (*(pointer) = (value), true)))

fdnnuq_status fdnnuq_posterior_stats(const fdnnuq_posterior *p, const char *const **keys,
                                     const double **values, size_t *count) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  GIVE(keys, p->stat_keys);
  GIVE(values, p->stat_values);
  GIVE(count, p->n_stats);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_posterior_draws(const fdnnuq_posterior *p, const double **draws,
                                     size_t *chains, size_t *length, size_t *dim) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  GIVE(draws, p->draws);
  GIVE(chains, p->chains);
  GIVE(length, p->length);
  GIVE(dim, p->dim);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_posterior_labels(const fdnnuq_posterior *p, const char *const **labels) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  FQ_REQUIRE_POINTER(labels);
  *labels = p->labels;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_posterior_log_density(const fdnnuq_posterior *p, const double **values) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  FQ_REQUIRE_POINTER(values);
  *values = p->log_density;
  return p->log_density ? FDNNUQ_OK
                        : FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "this posterior holds only draws");
}

fdnnuq_status fdnnuq_posterior_measure(const fdnnuq_posterior *p, const char *name,
                                       double probability, double *values) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  fq_request request;
  FQ_TRY(fq_request_named(name, probability, values, &request));
  for (fq_column column = 0; column < FQ_COLUMNS; column++)
    if (fq_columns[column].measure == request.measure &&
        (request.measure != FQ_QUANTILE || fq_columns[column].probability == probability)) {
      fq_copy(p->dim, fq_posterior_column(p, column), values);
      return FDNNUQ_OK;
    }
  fq_draws draws = fq_packed_draws(p->draws, p->chains, p->length, p->dim);
  return fq_measure_draws(&draws, p->superchains, NULL, 1, &request);
}

fdnnuq_status fdnnuq_posterior_predictions(const fdnnuq_posterior *p, const double **values,
                                           const size_t **indices, size_t *count) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  GIVE(values, p->predicted);
  GIVE(indices, p->predicted_index);
  GIVE(count, p->n_predicted);
  return FDNNUQ_OK;
}

static fdnnuq_status lend_kept(const fdnnuq_posterior *p, const double *array,
                               const double **values, size_t *kept, size_t *stride, size_t *n_out) {
  GIVE(values, array);
  if (!array)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "%s",
                   p->outputs ? "a callback likelihood does not say how to simulate data"
                              : "this posterior kept none of the model's outputs");
  GIVE(kept, p->n_kept);
  GIVE(stride, p->output_stride);
  GIVE(n_out, p->n_out);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_posterior_outputs(const fdnnuq_posterior *p, const double **values,
                                       size_t *kept, size_t *stride, size_t *n_out) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  return lend_kept(p, p->outputs, values, kept, stride, n_out);
}

fdnnuq_status fdnnuq_posterior_predictive(const fdnnuq_posterior *p, const double **values,
                                          size_t *kept, size_t *stride, size_t *n_out) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  return lend_kept(p, p->predictive, values, kept, stride, n_out);
}

fdnnuq_status fdnnuq_posterior_verdict(const fdnnuq_posterior *p, uint32_t *flags,
                                       const char **text) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  GIVE(flags, p->flags);
  GIVE(text, p->verdict.length ? p->verdict.chars : "Every check passed.");
  return FDNNUQ_OK;
}
