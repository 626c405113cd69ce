#include "model/ode/spacing.h"

#include "numerics/linalg.h"
#include <float.h>
#include <math.h>

/* However sparse the observations, the rate is looked at this often in the span. */
enum { FEWEST_LOOKS = 20 };

/* Times within this share of each other differ only by rounding, as 0.3 and 3 * 0.1 do. */
#define SAME_TIME (64 * DBL_EPSILON)

static void list_times(const fq_timeline *line, bool backward, fq_spacing *self) {
  for (size_t k = 0; k < line->n_readings; k++) {
    double time =
        backward ? -line->readings[line->n_readings - 1 - k].time : line->readings[k].time;
    double gap = self->count ? time - self->times[self->count - 1] : INFINITY;
    if (gap > SAME_TIME * fabs(time)) {
      self->times[self->count++] = time;
      self->least = gap < self->least ? gap : self->least;
    }
  }
}

fdnnuq_status fq_spacing_create(fq_arena *arena, const fq_timeline *line, double resolution,
                                bool backward, fq_spacing *self) {
  if (!isnan(resolution)) {
    *self = (fq_spacing){.least = resolution, .most = resolution};
    return FDNNUQ_OK;
  }
  double most = (line->end_time - line->equations.start_time) / FEWEST_LOOKS;
  *self = (fq_spacing){.times = fq_vector(arena, line->n_readings), .least = most, .most = most};
  FQ_TRY(fq_arena_status(arena));
  list_times(line, backward, self);
  return FDNNUQ_OK;
}

/* The gap between the next two observations, or the way to the first of them if that is longer. So
 * a look falls between every two, and one close pair does not shorten the steps that lead to it. */
double fq_spacing_gap(const fq_spacing *self, double t, size_t *passed) {
  while (*passed < self->count && self->times[*passed] <= t + SAME_TIME * fabs(t))
    ++*passed;
  if (*passed == self->count)
    return self->most;
  const double *next = self->times + *passed;
  double gap = next[0] - t;
  if (*passed + 1 < self->count && next[1] - next[0] > gap)
    gap = next[1] - next[0];
  return gap < self->most ? gap : self->most;
}

fdnnuq_status fq_spacing_usual(const fq_timeline *line, double *gap) {
  FQ_SCRATCH(scratch);
  fq_spacing all;
  size_t *order = FQ_NEW(&scratch, size_t, line->n_readings);
  FQ_TRY(fq_spacing_create(&scratch, line, NAN, false, &all));
  size_t count = all.count - 1;
  fq_subtract(count, all.times + 1, all.times, all.times);
  fq_order_by(count, all.times, order);
  *gap = count ? all.times[order[count / 2]] : INFINITY;
  return FDNNUQ_OK;
}
