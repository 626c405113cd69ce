/* With d = f(C_i) - f(A), the first-order index is mean((f(B) - mean) d) / V (Saltelli), and the
 * total one is mean(d^2) / 2V (Jansen). */
#include "analysis/dynamics/sensitivity.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_SHOWN = 20 };
#define STUDENT_95 2.365 /* with FQ_SOBOL_BLOCKS - 1 degrees of freedom */

static const fq_class sensitivity_class = {"sensitivity", NULL};

/* A block's rows, each [n_out], sum f, f^2, and for each factor d, f(B) d and d^2. */
static size_t block_size(const fq_sobol_sums *self) {
  return (2 + 3 * self->factors) * self->n_out;
}

fdnnuq_status fq_sobol_sums_create(fq_arena *arena, fq_sobol_sums *self, size_t n_out,
                                   size_t factors) {
  *self = (fq_sobol_sums){.n_out = n_out, .factors = factors, .origin = fq_vector(arena, n_out)};
  self->blocks = fq_matrix(arena, FQ_SOBOL_BLOCKS, block_size(self));
  return fq_arena_status(arena);
}

void fq_sobol_sums_add(fq_sobol_sums *self, size_t block, const double *sample) {
  size_t n = self->n_out;
  if (!self->has_origin)
    fq_copy(n, sample, self->origin);
  self->has_origin = true;
  self->counts[block]++;
  double *restrict sums = self->blocks + block * block_size(self);
  for (size_t k = 0; k < n; k++) {
    double a = sample[k] - self->origin[k];
    double b = sample[n + k] - self->origin[k];
    sums[k] += a + b;
    sums[n + k] += a * a + b * b;
  }
  for (size_t i = 0; i < self->factors; i++)
    for (size_t k = 0; k < n; k++) {
      double d = sample[(2 + i) * n + k] - sample[k];
      sums[(2 + 3 * i) * n + k] += d;
      sums[(3 + 3 * i) * n + k] += (sample[n + k] - self->origin[k]) * d;
      sums[(4 + 3 * i) * n + k] += d * d;
    }
}

void fq_sobol_sums_fold(fq_sobol_sums *self) {
  size_t size = block_size(self);
  for (size_t block = 1; block < FQ_SOBOL_BLOCKS; block++) {
    fq_axpy(size, 1, self->blocks + block * size, self->blocks + block / 2 * size);
    fq_fill(size, 0, self->blocks + block * size);
    self->counts[block / 2] += self->counts[block];
    self->counts[block] = 0;
  }
}

typedef struct {
  double mean, variance, indices[2];
} estimate;

/* From all the blocks but one, which may be past the last. */
static estimate estimate_without(const fq_sobol_sums *self, size_t left_out, size_t output,
                                 size_t factor) {
  const size_t rows[] = {0, 1, 2 + 3 * factor, 3 + 3 * factor, 4 + 3 * factor};
  double sums[FQ_COUNT(rows)] = {0};
  double count = 0;
  for (size_t block = 0; block < FQ_SOBOL_BLOCKS; block++) {
    if (block == left_out)
      continue;
    count += self->counts[block];
    for (size_t r = 0; r < FQ_COUNT(rows); r++)
      sums[r] += self->blocks[block * block_size(self) + rows[r] * self->n_out + output];
  }
  double shift = sums[0] / (2 * count);
  estimate result = {self->origin[output] + shift, sums[1] / (2 * count) - shift * shift};
  /* What varies only in its last bits is a constant. */
  if (!(sqrt(fmax(result.variance, 0)) > 1e-14 * fabs(result.mean)))
    return (estimate){.mean = result.mean};
  result.indices[0] = (sums[3] - shift * sums[2]) / (count * result.variance);
  result.indices[1] = sums[4] / (2 * count * result.variance);
  return result;
}

static double half_width(const estimate *partial, size_t kind) {
  const double blocks = FQ_SOBOL_BLOCKS;
  double mean = 0;
  double squares = 0;
  for (size_t block = 0; block < FQ_SOBOL_BLOCKS; block++)
    mean += partial[block].indices[kind] / blocks;
  for (size_t block = 0; block < FQ_SOBOL_BLOCKS; block++)
    squares += (partial[block].indices[kind] - mean) * (partial[block].indices[kind] - mean);
  return STUDENT_95 * sqrt(squares * (blocks - 1) / blocks);
}

void fq_sensitivity_estimate(fdnnuq_sensitivity *self, const fq_sobol_sums *sums,
                             const size_t *factor_of) {
  self->widest = 0;
  for (size_t k = 0; k < self->n_out; k++)
    for (size_t j = 0; j < self->n_in; j++) {
      estimate partial[FQ_SOBOL_BLOCKS + 1];
      for (size_t block = 0; block <= FQ_SOBOL_BLOCKS; block++)
        partial[block] = estimate_without(sums, block, k, factor_of[j]);
      const estimate *whole = &partial[FQ_SOBOL_BLOCKS];
      self->means[k] = whole->mean;
      self->variances[k] = whole->variance;
      for (size_t kind = 0; kind < 2; kind++) {
        double width = half_width(partial, kind);
        self->indices[kind][k * self->n_in + j] = whole->indices[kind];
        self->half_widths[kind][k * self->n_in + j] = width;
        self->widest = fmax(self->widest, isfinite(whole->variance + width) ? width : INFINITY);
      }
    }
}

fdnnuq_status fq_sensitivity_create(fdnnuq_sensitivity **out, size_t n_out, size_t n_in) {
  FQ_TRY(fq_handle_create(out, &sensitivity_class, sizeof **out));
  fdnnuq_sensitivity *self = *out;
  fq_arena *arena = &self->handle.arena;
  self->n_out = n_out;
  self->n_in = n_in;
  self->means = fq_vector(arena, n_out);
  self->variances = fq_vector(arena, n_out);
  for (size_t kind = 0; kind < 2; kind++) {
    self->indices[kind] = fq_matrix(arena, n_out, n_in);
    self->half_widths[kind] = fq_matrix(arena, n_out, n_in);
  }
  return fq_arena_status(arena);
}

fdnnuq_status fq_sensitivity_summarise(fdnnuq_sensitivity *self, const fdnnuq_model *model,
                                       const fdnnuq_prior *prior, const char *doubt) {
  fq_text text = {.arena = &self->handle.arena};
  if (doubt[0])
    fq_append(&text, "Unreliable: %s.\n", doubt);
  fq_append(&text, "Sobol indices with 95%% intervals, from %zu solves.\n", self->solves);
  int width = 0;
  for (size_t j = 0; j < self->n_in; j++)
    width = fq_max(width, strlen(prior->labels[prior->model_index[j]]));
  for (size_t k = 0; k < fq_min(self->n_out, MOST_SHOWN); k++) {
    if (model->output_names)
      fq_append(&text, "%s", model->output_names[k]);
    else
      fq_append(&text, "Output %zu", k);
    fq_append(&text, ": mean %.4g, sd %.4g\n", self->means[k], sqrt(self->variances[k]));
    for (size_t j = 0, at = k * self->n_in; j < self->n_in; j++, at++)
      fq_append(&text, "  %-*s  first %6.3f +- %.3f  total %6.3f +- %.3f\n", width,
                prior->labels[prior->model_index[j]], self->indices[0][at],
                self->half_widths[0][at], self->indices[1][at], self->half_widths[1][at]);
  }
  if (self->n_out > MOST_SHOWN)
    fq_append(&text, "%zu more outputs are not shown.\n", self->n_out - MOST_SHOWN);
  self->summary = text.chars;
  return fq_arena_status(text.arena);
}

fdnnuq_status fdnnuq_sensitivity_indices(const fdnnuq_sensitivity *result, const double **first,
                                         const double **total, size_t *n_out, size_t *n_in) {
  FQ_REQUIRE_HANDLE(result, &sensitivity_class);
  FQ_GIVE(first, result->indices[0]);
  FQ_GIVE(total, result->indices[1]);
  FQ_GIVE(n_out, result->n_out);
  FQ_GIVE(n_in, result->n_in);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_sensitivity_intervals(const fdnnuq_sensitivity *result, const double **first,
                                           const double **total) {
  FQ_REQUIRE_HANDLE(result, &sensitivity_class);
  FQ_GIVE(first, result->half_widths[0]);
  FQ_GIVE(total, result->half_widths[1]);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_sensitivity_moments(const fdnnuq_sensitivity *result, const double **means,
                                         const double **variances) {
  FQ_REQUIRE_HANDLE(result, &sensitivity_class);
  FQ_GIVE(means, result->means);
  FQ_GIVE(variances, result->variances);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_sensitivity_stat(const fdnnuq_sensitivity *result, const char *key,
                                      double *value) {
  FQ_REQUIRE_HANDLE(result, &sensitivity_class);
  const fq_figure figures[] = {{"samples", result->samples},
                               {"solves", result->solves},
                               {"failed_solves", result->failed},
                               {"widest", result->widest}};
  return fq_find_figure(FQ_COUNT(figures), figures, key, value);
}

fdnnuq_status fdnnuq_sensitivity_summary(const fdnnuq_sensitivity *result, const char **text) {
  FQ_REQUIRE_HANDLE(result, &sensitivity_class);
  FQ_GIVE(text, result->summary);
  return FDNNUQ_OK;
}
