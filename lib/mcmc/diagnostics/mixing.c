/* After Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021); nested R-hat after Margossian and
 * others (2024). */
#include "mcmc/diagnostics/mixing.h"

#include "numerics/linalg.h"
#include <math.h>

/* Most sums end after a few lags, which are cheapest one at a time. A transform gives all the lags
 * for about the cost of this many. */
enum { DIRECT_LAGS = 96 };

fq_mixing fq_mixing_make(size_t chains, size_t length, fq_arena *arena) {
  return (fq_mixing){.chains = chains,
                     .length = length,
                     .arena = arena,
                     .centred = fq_matrix(arena, chains, length),
                     .means = fq_matrix(arena, chains, 2),
                     .covariance = fq_vector(arena, length)};
}

/* Summing about the first value makes the mean of a constant exact. */
double fq_mean(size_t count, const double *x) {
  enum { LANES = 8 };
  double sums[LANES] = {0};
  size_t i = 0;
  for (; i + LANES <= count; i += LANES)
    for (size_t lane = 0; lane < LANES; lane++)
      sums[lane] += x[i + lane] - x[0];
  double sum = 0;
  for (; i < count; i++)
    sum += x[i] - x[0];
  for (size_t lane = 0; lane < LANES; lane++)
    sum += sums[lane];
  return x[0] + sum / (double)count;
}

/* The sample variance, or 0 for one value. */
static double variance(size_t count, const double *x) {
  double mean = fq_mean(count, x);
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += (x[i] - mean) * (x[i] - mean);
  return count > 1 ? sum / (double)(count - 1) : 0;
}

static void cut(fq_mixing *work, const double *x, fq_pieces pieces) {
  size_t parts = pieces == FQ_SPLIT ? 2 : 1;
  size_t n = work->piece_length = work->length / parts;
  work->pieces = parts * work->chains;
  work->known = 0;
  double overall = pieces == FQ_POOLED ? fq_mean(work->chains * n, x) : 0;
  for (size_t p = 0; p < work->pieces; p++) {
    const double *piece = x + p / parts * work->length + p % parts * (work->length - n);
    double mean = work->means[p] = pieces == FQ_POOLED ? overall : fq_mean(n, piece);
    double *centred = work->centred + p * n;
    for (size_t t = 0; t < n; t++)
      centred[t] = piece[t] - mean;
  }
}

static void load_padded(const fq_mixing *work, size_t piece, double *padded) {
  size_t n = piece < work->pieces ? work->piece_length : 0;
  if (n)
    fq_copy(n, work->centred + piece * n, padded);
  fq_fill(work->plan.size - n, 0, padded + n);
}

/* The real part of the autocovariance of a + ib is the sum of those of a and b, so one transform
 * serves two pieces, and one inverse serves all. */
static void transform_all_lags(fq_mixing *work) {
  size_t n = work->piece_length;
  size_t size = fq_fft_size(2 * n);
  if (work->plan.size != size) {
    work->spectrum = fq_matrix(work->arena, 3, size);
    if (fq_fft_plan(&work->plan, size, work->arena) != FDNNUQ_OK) {
      work->plan.size = 0;
      return;
    }
  }
  double *power = work->spectrum;
  double *real = power + size;
  double *imaginary = real + size;
  fq_fill(size, 0, power);
  for (size_t p = 0; p < work->pieces; p += 2) {
    load_padded(work, p, real);
    load_padded(work, p + 1, imaginary);
    fq_fft_forward(&work->plan, real, imaginary);
    for (size_t k = 0; k < size; k++)
      power[k] += real[k] * real[k] + imaginary[k] * imaginary[k];
  }
  fq_fill(size, 0, imaginary);
  fq_fft_inverse(&work->plan, power, imaginary);
  for (; work->known < n; work->known++)
    work->covariance[work->known] = power[work->known] / (double)(n * work->pieces);
}

static double covariance(fq_mixing *work, size_t lag) {
  size_t n = work->piece_length;
  if (lag >= work->known && lag >= DIRECT_LAGS)
    transform_all_lags(work);
  for (; work->known <= lag; work->known++) {
    double sum = 0;
    for (const double *piece = work->centred; piece < work->centred + work->pieces * n; piece += n)
      sum += fq_dot(n - work->known, piece, piece + work->known);
    work->covariance[work->known] = sum / (double)(n * work->pieces);
  }
  return work->covariance[lag];
}

/* W, the mean variance within pieces. */
static double within(fq_mixing *work) {
  return covariance(work, 0) * (double)work->piece_length / (double)(work->piece_length - 1);
}

/* V = W (n - 1) / n + the variance of the pieces' means. */
static double marginal(fq_mixing *work) {
  return covariance(work, 0) + variance(work->pieces, work->means);
}

static double root_of_ratio(double total, double part) {
  return total > 0 ? sqrt(total / part) : 1;
}

double fq_mixing_rhat(fq_mixing *work, const double *x, fq_pieces pieces) {
  cut(work, x, pieces);
  return root_of_ratio(marginal(work), within(work));
}

/* sqrt(1 + B / W): B is the variance of the superchains' means, and W that within one of them. */
double fq_mixing_nested_rhat(fq_mixing *work, const double *x, size_t superchains) {
  cut(work, x, FQ_WHOLE);
  double inside = within(work);
  double *members = work->centred;
  double *group_means = work->centred + work->chains;
  for (size_t group = 0; group < superchains; group++) {
    size_t size = 0;
    for (size_t c = group; c < work->chains; c += superchains)
      members[size++] = work->means[c];
    group_means[group] = fq_mean(size, members);
    inside += variance(size, members) / (double)superchains;
  }
  return root_of_ratio(inside + variance(superchains, group_means), inside);
}

static double shortest_time(const fq_mixing *work) {
  return 1 / log10((double)(work->pieces * work->piece_length));
}

/* Geyer's initial monotone sequence, on r_t = 1 - (W - covariance_t) / V.
 * In a piece of n draws that r_t is low by about 1/n, and the last lags are left out, which both
 * flatter short chains. About the mean of all chains, covariance_t / covariance_0 has no such bias,
 * and its sum over every lag gives the variance of a chain's mean. */
double fq_mixing_ess(fq_mixing *work, const double *x, fq_pieces pieces) {
  cut(work, x, pieces);
  size_t n = work->piece_length;
  double draws = (double)(work->pieces * n);
  double total = marginal(work);
  if (!(total > 0))
    return draws;
  double offset = 1 - (pieces == FQ_POOLED ? total : within(work)) / total;
  size_t margin = pieces == FQ_POOLED ? 2 : 5;
  double time = -1;
  double ceiling = INFINITY;
  for (size_t t = 0;; t += 2) {
    double even = t ? offset + covariance(work, t) / total : 1;
    double pair = t + 1 < n ? even + offset + covariance(work, t + 1) / total : even;
    if (pair <= 0 || t + margin >= n) {
      time += pair >= 0 ? even : fmax(even, 0);
      return draws / fmax(time, t ? shortest_time(work) : 1);
    }
    ceiling = fmin(ceiling, pair);
    time += 2 * ceiling;
  }
}

void fq_mixing_autocorrelation(fq_mixing *work, const double *x, size_t lags, double *correlation) {
  cut(work, x, FQ_WHOLE);
  for (size_t t = lags; t-- > 0;)
    correlation[t] = covariance(work, t);
  for (size_t t = 0; t < lags; t++)
    correlation[t] /= covariance(work, 0);
}

/* The sum of the autocorrelations over |lag| <= J, for the smallest J of at least 3 times it. */
double fq_mixing_time(fq_mixing *work, const double *x) {
  cut(work, x, FQ_WHOLE);
  double time = 1;
  for (size_t window = 0; (double)window < 3 * time && window + 1 < work->length; window++)
    time += 2 * covariance(work, window + 1) / covariance(work, 0);
  return fmax(time, shortest_time(work));
}
