/* A series' noise and spikes, from how far each value lies from the cubic through its neighbours.
 */
#include "analysis/discovery/series.h"

#include "numerics/linalg.h"
#include <math.h>

enum { NODES = 4, NEARBY = 24, MOST_PASSES = 3, MOST_SKIPPED = 8 };

/* A spike stands this many sds of the noise out. */
static const double cutoff = 4.5;

/* Hoare's selection of the value that has `rank` others below it. */
static double select_rank(size_t count, double *values, ptrdiff_t rank) {
  for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
    double pivot = values[rank];
    ptrdiff_t i = low;
    ptrdiff_t j = high;
    while (i <= j) {
      while (values[i] < pivot)
        i++;
      while (pivot < values[j])
        j--;
      if (i <= j)
        fq_swap(1, values + i++, values + j--);
    }
    low = j < rank ? i : low;
    high = rank < i ? j : high;
  }
  return values[rank];
}

double fq_robust_sd(size_t count, double *sizes) {
  return select_rank(count, sizes, (ptrdiff_t)count / 2) / 0.6744897501960817;
}

void fq_cubic_weights(const double nodes[4], double t, double weights[4]) {
  double unit = 1 / (nodes[1] - nodes[0]);
  for (size_t i = 0; i < NODES; i++) {
    double above = 1;
    double below = 1;
    for (size_t k = 1; k < NODES; k++) {
      above *= (t - nodes[(i + k) % NODES]) * unit;
      below *= (nodes[i] - nodes[(i + k) % NODES]) * unit;
    }
    weights[i] = above / below;
  }
}

typedef struct screen {
  const double *times;
  double *values;
  ptrdiff_t length;
  double *sizes, *sorted; /* each value's roughness among its neighbours */
  double noise, least;    /* no smaller roughness than `least` marks a spike */
} screen;

/* The value at i of the cubic through four others, and that value's variance under unit noise. */
static double interpolate(const screen *self, const ptrdiff_t others[NODES], ptrdiff_t i,
                          double *variance) {
  double nodes[NODES];
  double weights[NODES];
  double value = 0;
  for (size_t k = 0; k < NODES; k++)
    nodes[k] = self->times[others[k]];
  fq_cubic_weights(nodes, self->times[i], weights);
  for (size_t k = 0; k < NODES; k++)
    value += weights[k] * self->values[others[k]];
  *variance = fq_dot(NODES, weights, weights);
  return value;
}

/* How far five values are from a cubic, scaled to have the noise's sd. */
static double roughness(const screen *self, const ptrdiff_t five[NODES + 1]) {
  double variance = 0;
  double value = interpolate(self, five, five[NODES], &variance);
  return fabs(self->values[five[NODES]] - value) / sqrt(1 + variance);
}

static void measure(screen *self) {
  size_t inner = (size_t)self->length - NODES;
  for (ptrdiff_t i = 2; i + 2 < self->length; i++)
    self->sizes[i] = roughness(self, (ptrdiff_t[]){i - 2, i - 1, i + 1, i + 2, i});
  fq_fill(2, self->sizes[2], self->sizes);
  fq_fill(2, self->sizes[inner + 1], self->sizes + inner + 2);
  fq_copy(inner, self->sizes + 2, self->sorted);
  self->noise = fq_robust_sd(inner, self->sorted);
}

static double global_limit(const screen *self) {
  return fmax(cutoff * self->noise, self->least);
}

/* The noise may be greater here than elsewhere. The lower quartile measures it, since one spike
 * roughens five values. */
static double local_limit(const screen *self, ptrdiff_t i) {
  ptrdiff_t first = i > NEARBY ? i - NEARBY : 0;
  size_t count = fq_min((size_t)i + NEARBY + 1, (size_t)self->length) - (size_t)first;
  fq_copy(count, self->sizes + first, self->sorted);
  double sd = select_rank(count, self->sorted, (ptrdiff_t)count / 4) / 0.3186;
  return fmax(0.7 * cutoff * sd, global_limit(self));
}

static bool inside(const screen *self, ptrdiff_t i) {
  return i >= 0 && i < self->length;
}

/* A path is four trusted values and then three more, which may run off the end of the line. */
typedef struct path {
  ptrdiff_t at[NODES + 3];
} path;

static double worst_roughness(const screen *self, const path *route, double enough) {
  double worst = 0;
  for (size_t k = 0; k < 3 && worst < enough; k++)
    worst = fmax(worst, inside(self, route->at[NODES + k]) ? roughness(self, route->at + k)
                                                           : 2 * self->noise);
  return worst;
}

/* The farthest that three values in a row are from a line, from place `first` of a path to before
 * `end`. A cubic can swing through a spike across a gap, but only by bending. */
static double worst_bend(const screen *self, const path *route, size_t first, size_t end) {
  double worst = 0;
  for (const ptrdiff_t *i = route->at + first; i + 2 < route->at + end && inside(self, i[2]); i++) {
    double late = (self->times[i[1]] - self->times[i[0]]) / (self->times[i[2]] - self->times[i[0]]);
    double line = (1 - late) * self->values[i[0]] + late * self->values[i[2]];
    worst = fmax(worst, fabs(self->values[i[1]] - line) / sqrt(2 - 2 * late * (1 - late)));
  }
  return worst;
}

/* Turns a rough path into a smooth one. Each further value skipped must make it 30% smoother. Past
 * a jump or a sharp turn there is no such path, and the direct one stays. Returns whether the
 * path's next value can be trusted. */
static bool find_detour(const screen *self, path *route, ptrdiff_t step) {
  ptrdiff_t next = route->at[NODES];
  double direct = worst_roughness(self, route, INFINITY);
  if (!(direct > global_limit(self)))
    return true;
  double limit = local_limit(self, next);
  if (direct <= limit)
    return true;
  double best = limit;
  double bend = fmax(worst_bend(self, route, 0, NODES) - 3 * self->noise, 0);
  double slack = limit + direct / 8;
  path trial = *route;
  bool found = false;
  for (ptrdiff_t c = 3; c < 3 + MOST_SKIPPED; c++) {
    for (ptrdiff_t a = c - 2; a >= 0; a--)
      for (ptrdiff_t b = a + 1; b < c && (a < 3 || inside(self, next + step * a)); b++) {
        trial.at[NODES] = next + step * a;
        trial.at[NODES + 1] = next + step * b;
        trial.at[NODES + 2] = next + step * c;
        double enough = fmin(best, direct / (double)(1 + a));
        double worst = worst_roughness(self, &trial, enough);
        if (worst < enough &&
            worst_bend(self, &trial, NODES - 2, NODES + 3) < bend * (double)(c - 1) + slack) {
          best = worst;
          *route = trial;
          found = true;
        }
      }
    best *= found ? 0.7 : 1;
    if (found && best < 2 * self->noise)
      break;
  }
  return found || roughness(self, route->at) <= limit;
}

/* Walks from four trusted values, which end at `last`, to an end of the line. */
static size_t walk(screen *self, ptrdiff_t last, ptrdiff_t step) {
  size_t mended = 0;
  double limit = global_limit(self);
  path route;
  size_t doubtful = 0; /* steps until a value that is not trusted has left the path */
  for (ptrdiff_t k = 0; k < NODES; k++)
    route.at[k] = last - step * (NODES - 1 - k);
  for (ptrdiff_t i = last + step; inside(self, i); i = route.at[NODES - 1] + step) {
    for (ptrdiff_t k = 0; k < 3; k++)
      route.at[NODES + k] = i + step * k;
    if (doubtful > 0)
      doubtful--;
    else if (fmax(self->sizes[i], fmax(self->sizes[i - step], self->sizes[i - 2 * step])) > limit)
      doubtful = find_detour(self, &route, step) ? 0 : NODES;
    size_t ahead = inside(self, route.at[NODES]) + inside(self, route.at[NODES + 1]);
    for (double unused = 0; i != route.at[NODES] && inside(self, i); i += step, mended++)
      self->values[i] = interpolate(self, route.at + ahead, i, &unused);
    memmove(route.at, route.at + 1, NODES * sizeof *route.at);
  }
  return mended;
}

/* Starts in the first smooth stretch, and goes both ways. */
static size_t mend_spikes(screen *self) {
  ptrdiff_t i = 2;
  for (ptrdiff_t smooth = 0; smooth < NODES && i + 2 < self->length; i++)
    smooth = self->sizes[i] <= global_limit(self) ? smooth + 1 : 0;
  return i + 2 < self->length ? walk(self, i - 1, 1) + walk(self, i - NODES, -1) : 0;
}

/* Spikes raise the estimate of the noise, so smaller ones may show once they are gone. */
static size_t screen_line(screen *self, bool mend) {
  double low = INFINITY;
  double high = -INFINITY;
  for (ptrdiff_t i = 0; i < self->length; i++) {
    low = self->values[i] < low ? self->values[i] : low;
    high = self->values[i] > high ? self->values[i] : high;
  }
  measure(self);
  size_t mended = 0;
  for (size_t pass = 0; mend && pass < MOST_PASSES; pass++) {
    self->least = 1e-3 * (high - low);
    size_t more = mend_spikes(self);
    if (more == 0)
      break;
    mended += more;
    measure(self);
  }
  return mended;
}

fdnnuq_status fq_screen(const fq_lines *lines, bool mend, fq_series_facts *facts) {
  FQ_SCRATCH(scratch);
  size_t longest = 0;
  for (size_t k = 0; k < lines->count; k++)
    longest = fq_max(longest, lines->lengths[k]);
  screen self = {.times = lines->times,
                 .values = lines->values,
                 .sizes = fq_vector(&scratch, longest),
                 .sorted = fq_vector(&scratch, longest)};
  FQ_TRY(fq_arena_status(&scratch));
  *facts = (fq_series_facts){0};
  size_t screened = 0;
  for (size_t k = 0; k < lines->count; k++) {
    self.length = (ptrdiff_t)lines->lengths[k];
    if (self.length > NODES) {
      facts->mended += screen_line(&self, mend && self.length >= NEARBY);
      facts->noise_sd += self.noise * self.length;
      facts->rough_sd += fq_dot(lines->lengths[k], self.sizes, self.sizes);
      screened += lines->lengths[k];
    }
    self.times += self.length;
    self.values += self.length;
  }
  facts->noise_sd /= fq_max(screened, 1);
  facts->rough_sd = sqrt(facts->rough_sd / fq_max(screened, 1));
  return FDNNUQ_OK;
}
