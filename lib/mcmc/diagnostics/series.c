#include "mcmc/diagnostics/series.h"

#include "mcmc/diagnostics/sort.h"
#include "numerics/linalg.h"
#include "numerics/special.h"
#include <math.h>

/* Splitting drops the middle draw of an odd length, which then has no rank. */
static size_t ranked_count(size_t chains, size_t length, size_t superchains) {
  return chains * (superchains ? length : length - length % 2);
}

/* Entry k is NormalQuantile((rank - 3/8) / (S + 1/4)) at the rank 1 + k / 2. */
const double *fq_score_table(size_t chains, size_t length, size_t superchains, size_t count,
                             const fq_request *requests, fq_arena *arena) {
  bool needed = false;
  for (size_t i = 0; i < count; i++)
    needed |= requests[i].measure == FQ_RHAT || requests[i].measure == FQ_ESS_BULK;
  size_t ranked = ranked_count(chains, length, superchains);
  double *table = needed ? fq_matrix(arena, ranked, 2) : NULL;
  for (size_t k = 0; table && k < ranked; k++) {
    table[k] = fq_normal_quantile(((double)k / 2 + 0.625) / ((double)ranked + 0.25));
    table[2 * (ranked - 1) - k] = -table[k];
  }
  return table;
}

fq_series fq_series_make(size_t chains, size_t length, size_t superchains,
                         const double *score_table, fq_arena *arena) {
  size_t count = chains * length;
  return (fq_series){.chains = chains,
                     .length = length,
                     .count = count,
                     .superchains = superchains,
                     .score_table = score_table,
                     .mixing = fq_mixing_make(chains, length, arena),
                     .derived = fq_vector(arena, count),
                     .scores = fq_vector(arena, count),
                     .standard = fq_vector(arena, count),
                     .sorted = fq_vector(arena, count),
                     .folded = fq_vector(arena, count),
                     .order = FQ_NEW(arena, uint32_t, count),
                     .folded_order = FQ_NEW(arena, uint32_t, count),
                     .sort_work = FQ_NEW(arena, uint64_t, 2 * count)};
}

static bool moves(size_t length, const double *chain) {
  for (size_t t = 1; t < length; t++)
    if (chain[t] != chain[0])
      return true;
  return length < 2;
}

void fq_series_load(fq_series *series, const double *x) {
  series->x = x;
  series->is_sorted = series->is_scored = series->is_standard = false;
  size_t c = 0;
  while (c < series->chains && moves(series->length, x + c * series->length))
    c++;
  series->stuck_chain = c;
}

/* Order statistics. */

static const double *sorted(fq_series *series) {
  if (!series->is_sorted) {
    fq_sort(series->count, series->x, series->order, series->sorted, series->sort_work);
    series->is_sorted = true;
  }
  return series->sorted;
}

/* Linear between order statistics, as in R and NumPy. */
static double quantile(fq_series *series, double probability) {
  double position = probability * (double)(series->count - 1);
  size_t below = (size_t)position;
  double share = position - (double)below;
  double low = sorted(series)[below];
  double high = series->sorted[fq_min(below + 1, series->count - 1)];
  return fmin(fmax((1 - share) * low + share * high, low), high);
}

/* Gives each of the ascending values the score of its rank, averaged over ties. */
static void assign_scores(const double *table, size_t count, const double *values,
                          const uint32_t *order, double *scores) {
  for (size_t first = 0, end = 0; first < count; first = end) {
    for (end = first + 1; end < count && values[end] == values[first];)
      end++;
    for (size_t i = first; i < end; i++)
      scores[order[i]] = table[first + end - 1];
  }
}

/* Merges the two halves, which sorts |x - median|. It works from both ends at once, since each step
 * waits for the last. Halving avoids overflow. `values` may be `derived`. */
static void fold(fq_series *series, size_t count, const double *values, const uint32_t *order) {
  size_t half = count / 2;
  double half_median = values[(count - 1) / 2] / 4 + values[half] / 4;
  double *distance = series->derived;
  double *folded = series->folded;
  uint32_t *folded_order = series->folded_order;
  for (size_t i = 0; i < half; i++)
    distance[i] = half_median - values[i] / 2;
  for (size_t i = half; i < count; i++)
    distance[i] = values[i] / 2 - half_median;
  size_t low = half - 1;
  size_t high = half;
  size_t bottom = 0;
  size_t top = count - 1;
  for (size_t i = 0; i < half; i++) {
    size_t down = distance[low] < distance[high];
    size_t up = distance[bottom] >= distance[top];
    size_t near = high + ((low - high) & -down);
    size_t far = top + ((bottom - top) & -up);
    folded[i] = distance[near];
    folded_order[i] = order[near];
    folded[count - 1 - i] = distance[far];
    folded_order[count - 1 - i] = order[far];
    low -= down;
    high += 1 - down;
    bottom += up;
    top -= 1 - up;
  }
  if (count % 2) {
    folded[half] = distance[high <= top ? high : low];
    folded_order[half] = order[high <= top ? high : low];
  }
}

/* Fills `scores`, and sorts the distances from the median into `folded`. */
static const double *scores(fq_series *series) {
  if (series->is_scored)
    return series->scores;
  const double *values = sorted(series);
  const uint32_t *order = series->order;
  size_t count = ranked_count(series->chains, series->length, series->superchains);
  if (count < series->count) {
    uint32_t *kept = (uint32_t *)series->sort_work;
    for (size_t i = 0, at = 0; i < series->count; i++)
      if (order[i] % (uint32_t)series->length != series->length / 2) {
        series->derived[at] = values[i];
        kept[at++] = order[i];
      }
    values = series->derived;
    order = kept;
  }
  assign_scores(series->score_table, count, values, order, series->scores);
  fold(series, count, values, order);
  series->is_scored = true;
  return series->scores;
}

/* Moments. */

static double largest_size(const fq_series *series) {
  double largest = 0x1p-1000;
  for (size_t i = 0; i < series->count; i++)
    largest = fabs(series->x[i]) > largest ? fabs(series->x[i]) : largest;
  return largest;
}

/* (x - mean) / unit. The unit is a power of two near the largest |x|, so that fourth powers neither
 * overflow nor vanish. */
static const double *deviations(fq_series *series) {
  double *restrict standard = series->standard;
  if (series->is_standard)
    return standard;
  series->unit = ldexp(1, ilogb(largest_size(series)));
  double inverse = 1 / series->unit;
  for (size_t i = 0; i < series->count; i++)
    standard[i] = series->x[i] * inverse;
  double mean = fq_mean(series->count, standard);
  for (size_t i = 0; i < series->count; i++)
    standard[i] -= mean;
  series->mean = mean * series->unit;
  series->is_standard = true;
  return standard;
}

static double mean_square(const fq_series *series, const double *values) {
  return fq_dot(series->count, values, values) / (double)series->count;
}

static double sd(fq_series *series) {
  double second = mean_square(series, deviations(series));
  double count = (double)series->count;
  return series->unit * sqrt(second * count / fmax(count - 1, 1));
}

/* Effective sizes and errors. */

static double ess(fq_series *series, const double *values) {
  return fq_mixing_ess(&series->mixing, values, series->superchains ? FQ_POOLED : FQ_SPLIT);
}

static double quantile_ess(fq_series *series, double probability) {
  double threshold = quantile(series, probability);
  fq_fill(series->count, 0, series->derived);
  /* The draws below it, or else those above, whose indicator has the same ESS. */
  for (size_t i = 0; probability <= 0.5 && i < series->count && series->sorted[i] <= threshold; i++)
    series->derived[series->order[i]] = 1;
  for (size_t i = series->count; probability > 0.5 && i-- > 0 && series->sorted[i] > threshold;)
    series->derived[series->order[i]] = 1;
  return ess(series, series->derived);
}

/* The ESS of the squared deviations, which are left in `derived`. */
static double squares_ess(fq_series *series) {
  const double *standard = deviations(series);
  for (size_t i = 0; i < series->count; i++)
    series->derived[i] = standard[i] * standard[i];
  return ess(series, series->derived);
}

static double mean_error(fq_series *series) {
  double spread = sd(series);
  return spread / sqrt(ess(series, deviations(series)));
}

/* The delta method: var(sd) = var(variance) / (4 variance). */
static double sd_error(fq_series *series) {
  double second = mean_square(series, deviations(series));
  double size = squares_ess(series);
  return series->unit *
         sqrt(fmax(mean_square(series, series->derived) - second * second, 0) / size / second / 4);
}

/* floor(count q), where q is the quantile of Beta(a, b) at this probability. */
static size_t beta_rank(double a, double b, double probability, size_t count) {
  size_t low = 0;
  for (size_t high = count; high - low > 1;) {
    size_t middle = (low + high) / 2;
    double x = (double)middle / (double)count;
    if (fq_beta_tails(a, b, log(x), log1p(-x)).below <= log(probability))
      low = middle;
    else
      high = middle;
  }
  return low;
}

/* The share of draws below the true quantile is about Beta(ESS p + 1, ESS (1 - p) + 1). This is
 * half the distance between the order statistics at that law's one-sigma points. */
static double quantile_error(fq_series *series, double probability) {
  double size = quantile_ess(series, probability);
  double a = size * probability + 1;
  double b = size * (1 - probability) + 1;
  size_t low = fq_max(beta_rank(a, b, 0.1586553, series->count), 1) - 1;
  size_t high = beta_rank(a, b, 0.8413447, series->count);
  return series->sorted[high] / 2 - series->sorted[low] / 2;
}

static double rhat(fq_series *series, const double *values, fq_pieces pieces) {
  return series->superchains ? fq_mixing_nested_rhat(&series->mixing, values, series->superchains)
                             : fq_mixing_rhat(&series->mixing, values, pieces);
}

static double rank_rhat(fq_series *series) {
  double bulk = rhat(series, scores(series), FQ_SPLIT);
  assign_scores(series->score_table,
                ranked_count(series->chains, series->length, series->superchains), series->folded,
                series->folded_order, series->derived);
  return fmax(bulk, rhat(series, series->derived, FQ_SPLIT));
}

static double measure(fq_series *series, const fq_request *request, bool stuck) {
  switch (request->measure) {
  case FQ_MEAN:
    deviations(series);
    return series->mean;
  case FQ_SD:
    return sd(series);
  case FQ_QUANTILE:
    return quantile(series, request->probability);
  case FQ_MCSE_MEAN:
    return stuck ? INFINITY : mean_error(series);
  case FQ_MCSE_DERIVED:
    return series->length < 4 ? INFINITY : mean_error(series);
  case FQ_MCSE_SD:
    return stuck ? INFINITY : sd_error(series);
  case FQ_MCSE_QUANTILE:
    return stuck ? INFINITY : quantile_error(series, request->probability);
  case FQ_ESS_BULK:
    return stuck ? 0 : ess(series, scores(series));
  case FQ_ESS_TAIL:
    return stuck ? 0 : fmin(quantile_ess(series, 0.05), quantile_ess(series, 0.95));
  case FQ_ESS_MEAN:
    return stuck ? 0 : ess(series, deviations(series));
  case FQ_ESS_SD:
    return stuck ? 0 : squares_ess(series);
  case FQ_ESS_QUANTILE:
    return stuck ? 0 : quantile_ess(series, request->probability);
  case FQ_ESS_RAW:
    return stuck ? 0 : fq_mixing_ess(&series->mixing, deviations(series), FQ_WHOLE);
  case FQ_RHAT:
    return stuck ? INFINITY : rank_rhat(series);
  case FQ_RHAT_RAW:
    return stuck ? INFINITY : rhat(series, deviations(series), FQ_WHOLE);
  case FQ_AUTOCORRELATION_TIME:
    return stuck ? INFINITY : fq_mixing_time(&series->mixing, deviations(series));
  default:
    return series->stuck_chain < series->chains ? (double)series->stuck_chain : -1;
  }
}

void fq_series_answer(fq_series *series, const fq_request *request, size_t parameter) {
  bool stuck = series->stuck_chain < series->chains || series->length < 4;
  if (request->measure != FQ_AUTOCORRELATION)
    request->values[parameter] = measure(series, request, stuck);
  else if (stuck)
    fq_fill(request->lags, 1, request->values + parameter * request->lags);
  else
    fq_mixing_autocorrelation(&series->mixing, deviations(series), request->lags,
                              request->values + parameter * request->lags);
}
