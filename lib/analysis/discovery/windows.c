/* Smooth averages along a line, and the scale on which a noisy line varies. */
#include "analysis/discovery/series.h"

#include "numerics/linalg.h"
#include <math.h>

enum { OVERLAP = 4 };

fdnnuq_status fq_windows_create(fq_windows *self, size_t length, size_t width, fq_arena *arena) {
  width = fq_min(width, length);
  size_t stride = fq_max(width / OVERLAP, 1);
  *self = (fq_windows){.length = length,
                       .width = width,
                       .count = (length - width + stride - 1) / stride + 1,
                       .weights = fq_vector(arena, width + 1)};
  FQ_TRY(fq_arena_status(arena));
  double sum = 0;
  for (size_t k = 0; k < width; k++) {
    double s = 2.0 * (k + 1) / (width + 1) - 1;
    sum += self->weights[k] = pow(1 - s * s, 4);
  }
  fq_scale(width, 1 / sum, self->weights);
  self->keeps = fq_dot(width, self->weights, self->weights);
  self->slope_keeps = 2 * (self->keeps - fq_dot(width, self->weights, self->weights + 1));
  self->redundancy = fmax(self->count / (1 + (length - width) * self->keeps), 1);
  return FDNNUQ_OK;
}

static size_t window_start(const fq_windows *self, size_t index) {
  return index ? index * (self->length - self->width) / (self->count - 1) : 0;
}

void fq_windows_apply(const fq_windows *self, size_t columns, const double *from, double *to) {
  for (size_t w = 0; w < self->count; w++)
    fq_gemv('T', self->width, columns, 1, from + window_start(self, w) * columns, self->weights, 0,
            to + w * columns);
}

/* The squares of the averaged differences and of their noise, over those of the averaged steps. */
typedef struct energy {
  double total, noise;
} energy;

/* The differences of the values, in units of their noise, and of the times. Gaps have none. */
static fdnnuq_status take_differences(const fq_lines *lines, double unit, fq_lines *differences,
                                      fq_arena *arena) {
  size_t total = 0;
  for (size_t k = 0; k < lines->count; k++)
    total += lines->lengths[k];
  double *steps = fq_vector(arena, total);
  *differences = (fq_lines){lines->count, lines->lengths, steps, fq_vector(arena, total)};
  FQ_TRY(fq_arena_status(arena));
  for (size_t k = 0, first = 0; k < lines->count; first += lines->lengths[k++])
    for (size_t i = first; i + 1 < first + lines->lengths[k]; i++)
      if (!fq_is_gap(lines->lengths[k], lines->times + first, i - first)) {
        steps[i] = lines->times[i + 1] - lines->times[i];
        differences->values[i] = (lines->values[i + 1] - lines->values[i]) / unit;
      }
  return FDNNUQ_OK;
}

static fdnnuq_status measure_energy(const fq_lines *lines, size_t width, energy *result) {
  FQ_SCRATCH(scratch);
  fq_windows windows = {0};
  double steps = 0;
  *result = (energy){0};
  for (size_t k = 0, first = 0; k < lines->count; first += lines->lengths[k++]) {
    if (k == 0 || lines->lengths[k] != lines->lengths[k - 1])
      FQ_TRY(fq_windows_create(&windows, lines->lengths[k] - 1, width, &scratch));
    for (size_t w = 0; w < windows.count; w += OVERLAP / 2) {
      size_t start = first + window_start(&windows, w);
      double change = fq_dot(windows.width, windows.weights, lines->values + start);
      double step = fq_dot(windows.width, windows.weights, lines->times + start);
      result->total += change * change;
      result->noise += windows.slope_keeps;
      steps += step * step;
    }
  }
  *result = (energy){result->total / steps, result->noise / steps};
  return FDNNUQ_OK;
}

fdnnuq_status fq_limit_width(const fq_lines *lines, double noise_sd, size_t *width) {
  double strongest = 0;
  size_t best = 1;
  if (noise_sd == 0)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  fq_lines differences;
  FQ_TRY(take_differences(lines, noise_sd, &differences, &scratch));
  for (size_t trial = 1; best < *width; trial = fq_min(trial + trial / 3 + 1, *width)) {
    energy now;
    FQ_TRY(measure_energy(&differences, trial, &now));
    double signal = now.total - now.noise;
    if (signal > 2 * now.noise)
      strongest = fmax(strongest, signal);
    if (strongest > 0 && signal < 0.6 * strongest)
      break;
    best = trial;
  }
  *width = best;
  return FDNNUQ_OK;
}
