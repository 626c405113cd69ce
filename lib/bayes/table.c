#include "bayes/table.h"

#include "numerics/special.h"
#include <float.h>
#include <string.h>

enum { DEGREE = 11, NODES = DEGREE + 1, MOST_PIECES = 20000, MOST_DEPTH = 40, CELLS = 64 };

/* u = sum c[k] t^k with t = (z - middle) stretch, up to z = end. */
typedef struct {
  double end, middle, stretch, c[NODES];
} piece;

struct fq_quantile_table {
  fq_link link;
  piece *pieces; /* the first and the last are the straight lines */
  uint16_t first_in_cell[CELLS];
};

fq_link fq_link_choose(double lower, double upper, double centre, double scale) {
  /* An end far beyond the bulk would take the digits that x needs. */
  centre = fmin(fmax(centre, lower), upper);
  double far = 1000 * (fabs(centre) + scale);
  return (fq_link){lower < -far ? -INFINITY : lower, upper > far ? INFINITY : upper, centre, scale};
}

double fq_link_map(const fq_link *link, double u) {
  if (isinf(link->upper))
    return isinf(link->lower) ? link->centre + link->scale * sinh(u) : link->lower + exp(u);
  if (isinf(link->lower))
    return link->upper - exp(-u);
  double odds = exp(-fabs(u));
  double gap = copysign((link->upper - link->lower) * (odds / (1 + odds)), u);
  return (signbit(u) ? link->lower : link->upper) - gap;
}

double fq_link_unmap(const fq_link *link, double x) {
  if (isinf(link->lower) && isinf(link->upper))
    return asinh((x - link->centre) / link->scale);
  return (isinf(link->lower) ? 0 : log(x - link->lower)) -
         (isinf(link->upper) ? 0 : log(link->upper - x));
}

/* dx/du */
static double link_slope(const fq_link *link, double x) {
  if (isinf(link->upper))
    return isinf(link->lower) ? hypot(link->scale, x - link->centre) : x - link->lower;
  if (isinf(link->lower))
    return link->upper - x;
  return (x - link->lower) * ((link->upper - x) / (link->upper - link->lower));
}

typedef struct {
  const fq_link *link;
  fq_table_source source;
  void *context;
  double cosine[2 * DEGREE]; /* of pi k / DEGREE */
  fq_arena *arena;
  piece *pieces;
  size_t count, capacity;
} builder;

static fdnnuq_status keep(builder *self, const piece *next) {
  FQ_REQUIRE(self->count < MOST_PIECES,
             "the quantiles cannot be tabulated: they are discrete, or too noisy");
  if (self->count == self->capacity) {
    self->capacity = 2 * self->capacity + 32;
    self->pieces = fq_arena_resize(self->arena, self->pieces, self->capacity, 1, sizeof *next);
    FQ_TRY(fq_arena_status(self->arena));
  }
  self->pieces[self->count++] = *next;
  return FDNNUQ_OK;
}

/* Interpolates u at the ascending Chebyshev extrema. Returns the size of the last two terms. */
static double interpolate(const builder *self, const double *u, double *c) {
  double older[NODES] = {0, 1}; /* Chebyshev's polynomials in powers of t, from T_-1 = T_1 */
  double current[NODES] = {1};
  double error = 0;
  for (size_t k = 0; k < NODES; k++) {
    double sum = 0;
    for (size_t j = 0; j < NODES; j++)
      sum += (u[DEGREE - j] - u[NODES / 2]) * self->cosine[j * k % FQ_COUNT(self->cosine)] *
             (j % DEGREE ? 2 : 1);
    double weight = sum / (k % DEGREE ? DEGREE : 2 * DEGREE);
    error += k + 2 >= NODES ? fabs(weight) : 0;
    for (size_t j = NODES; j-- > 0;) {
      c[j] += weight * current[j];
      double next = (j ? 2 * current[j - 1] : 0) - older[j];
      older[j] = current[j];
      current[j] = next;
    }
  }
  c[0] += u[NODES / 2];
  return error;
}

/* How much of u is lost in rounding u or x. */
static double rounding(const fq_link *link, double u) {
  double x = fq_link_map(link, u);
  double in_x = fabs(x) / link_slope(link, x);
  return 8 * DBL_EPSILON * (1 + fabs(u) + (in_x < 1e12 ? in_x : 0));
}

typedef struct {
  double from, to;
  double errors[2]; /* of its parent and its grandparent */
  int depth;
} span;

/* Fits one piece. It is good if it is accurate, or nearly so and no better for two halvings, which
 * shows a kink or noise; a probability is taken to be known to 1e-14. A jump ends as a line. */
static fdnnuq_status fit(builder *self, span at, piece *result, double *error, bool *good) {
  double half = (at.to - at.from) / 2;
  *result = (piece){at.to, at.from + half, 1 / half};
  double u[NODES];
  bool ascending = true;
  for (size_t j = 0; j < NODES; j++) {
    FQ_TRY(self->source(self->context, result->middle - half * self->cosine[j], &u[j]));
    ascending = ascending && (j == 0 || u[j] >= u[j - 1]);
  }
  double slope = (u[DEGREE] - u[0]) / (2 * half);
  double outer = fmax(fabs(at.from), fabs(at.to));
  FQ_REQUIRE(
      isfinite(slope) && (slope > 0 || half < 1e-3 || outer > 5),
      "the quantiles do not increase near probability %.3g: the distribution is discrete, or "
      "narrower than a double resolves",
      fq_normal_cdf(result->middle));
  double floor = fmax(rounding(self->link, u[0]), rounding(self->link, u[DEGREE]));
  double noise = slope * fmax(1e-6, 1e-14 / exp(fq_normal_log_density(outer)));
  *error = interpolate(self, u, result->c);
  *good = *error <= 1e-11 * slope + floor ||
          (*error <= noise && *error > fmax(at.errors[0], at.errors[1]) / 4);
  if (at.depth == MOST_DEPTH || !(slope > 0) || (*good && !ascending)) {
    *result = (piece){at.to, result->middle, 1 / half, {(u[0] + u[DEGREE]) / 2, slope * half}};
    *good = true;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status cover(builder *self, double from, double to) {
  span stack[MOST_DEPTH + 2] = {{from, to, {INFINITY, INFINITY}, 0}};
  for (size_t height = 1; height > 0;) {
    span at = stack[--height];
    piece next;
    double error = INFINITY;
    bool good = false;
    if (at.to - at.from <= 2)
      FQ_TRY(fit(self, at, &next, &error, &good));
    if (good) {
      FQ_TRY(keep(self, &next));
      continue;
    }
    double middle = (at.from + at.to) / 2;
    stack[height++] = (span){middle, at.to, {error, at.errors[0]}, at.depth + 1};
    stack[height++] = (span){at.from, middle, {error, at.errors[0]}, at.depth + 1};
  }
  return FDNNUQ_OK;
}

/* The line through the values at `edge` and a little way inside it. */
static fdnnuq_status continue_from(builder *self, double edge, double inward, double end) {
  double outer;
  double inner;
  FQ_TRY(self->source(self->context, edge, &outer));
  FQ_TRY(self->source(self->context, edge + inward, &inner));
  return keep(self, &(piece){end, edge, 1, {outer, (inner - outer) / inward}});
}

fdnnuq_status fq_table_create(const fq_quantile_table **out, fq_arena *arena, const fq_link *link,
                              double from, double to, fq_table_source source, void *context) {
  FQ_SCRATCH(scratch);
  builder build = {.link = link, .source = source, .context = context, .arena = &scratch};
  for (size_t k = 0; k < FQ_COUNT(build.cosine); k++)
    build.cosine[k] = cos(M_PI * (double)k / DEGREE);
  FQ_TRY(continue_from(&build, from, 0.25, from));
  FQ_TRY(cover(&build, from, to));
  FQ_TRY(continue_from(&build, to, -0.25, INFINITY));
  fq_quantile_table *table = FQ_NEW(arena, fq_quantile_table, 1);
  piece *pieces = FQ_NEW(arena, piece, build.count);
  FQ_TRY(fq_arena_status(arena));
  *table = (fq_quantile_table){*link, memcpy(pieces, build.pieces, build.count * sizeof *pieces)};
  for (size_t cell = 1, index = 0; cell < CELLS; cell++) {
    while (pieces[index].end <= FQ_TABLE_REACH * (2.0 * (double)cell / CELLS - 1))
      index++;
    table->first_in_cell[cell] = (uint16_t)index;
  }
  *out = table;
  return FDNNUQ_OK;
}

const fq_link *fq_table_link(const fq_quantile_table *table) {
  return &table->link;
}

static inline const piece *find(const fq_quantile_table *table, double z) {
  double place = (z + FQ_TABLE_REACH) * (CELLS / (2.0 * FQ_TABLE_REACH));
  int cell = place >= CELLS ? CELLS - 1 : place > 0 ? (int)place : 0;
  const piece *found = table->pieces + table->first_in_cell[cell];
  while (z > found->end)
    found++;
  return found;
}

/* By Estrin's scheme, whose chain of dependent operations is a third of Horner's. */
double fq_table_value(const fq_quantile_table *table, double z) {
  const piece *at = find(table, z);
  const double *c = at->c;
  double t = (z - at->middle) * at->stretch;
  if (fabs(t) > 2)
    return c[0] + c[1] * t;
  double t2 = t * t;
  double t4 = t2 * t2;
  double low = (c[0] + c[1] * t) + (c[2] + c[3] * t) * t2;
  double middle = (c[4] + c[5] * t) + (c[6] + c[7] * t) * t2;
  double high = (c[8] + c[9] * t) + (c[10] + c[11] * t) * t2;
  return low + (middle + high * t4) * t4;
}

/* du/dz */
static double derivative(const fq_quantile_table *table, double z) {
  const piece *at = find(table, z);
  double t = (z - at->middle) * at->stretch;
  double sum = 0;
  for (int k = DEGREE; k > 0; k--)
    sum = sum * t + k * at->c[k];
  return sum > 0 ? sum * at->stretch : DBL_MIN;
}

double fq_table_map(const fq_quantile_table *table, double z) {
  return fq_link_map(&table->link, fq_table_value(table, z));
}

double fq_table_slope(const fq_quantile_table *table, double z, double x) {
  return derivative(table, z) * link_slope(&table->link, x);
}

typedef struct {
  const fq_quantile_table *table;
  double u, unit;
} inverse;

static double excess_over(const void *context, double z, double *slope) {
  const inverse *wanted = context;
  *slope = derivative(wanted->table, z) / wanted->unit;
  return (fq_table_value(wanted->table, z) - wanted->u) / wanted->unit;
}

double fq_table_unmap(const fq_quantile_table *table, double x) {
  double unit = fq_table_value(table, 0.05) - fq_table_value(table, -0.05);
  return fq_invert(excess_over, &(inverse){table, fq_link_unmap(&table->link, x), unit}, 0, 0);
}

double fq_table_log_density(const fq_quantile_table *table, double x) {
  double z = fq_table_unmap(table, x);
  return fq_normal_log_density(z) - log(derivative(table, z)) - log(link_slope(&table->link, x));
}
