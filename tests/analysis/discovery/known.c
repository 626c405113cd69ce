#include "known.h"

const known_term predator_prey_terms[] = {
    {0, "x", 0.5}, {0, "x*y", -1.5}, {1, "y", -0.5}, {1, "x*y", 1}, {0}};
const known_term lorenz_terms[] = {{0, "x", -10},  {0, "y", 10},       {1, "x", 28},  {1, "y", -1},
                                   {1, "x*z", -1}, {2, "z", -8.0 / 3}, {2, "x*y", 1}, {0}};

void predator_prey(const double *s, double *rate) {
  rate[0] = 0.5 * s[0] - 1.5 * s[0] * s[1];
  rate[1] = s[0] * s[1] - 0.5 * s[1];
}

void lorenz(const double *s, double *rate) {
  rate[0] = 10 * (s[1] - s[0]);
  rate[1] = s[0] * (28 - s[2]) - s[1];
  rate[2] = s[0] * s[1] - 8.0 / 3 * s[2];
}

static void advance(rate_fn rate, size_t n, double h, double *state) {
  double stage[3];
  double slope[3] = {0};
  double sum[3] = {0};
  for (size_t k = 0; k < 4; k++) {
    for (size_t j = 0; j < n; j++)
      stage[j] = state[j] + (k == 3 ? h : h / 2) * slope[j];
    rate(stage, slope);
    for (size_t j = 0; j < n; j++)
      sum[j] += k % 3 ? 2 * slope[j] : slope[j];
  }
  for (size_t j = 0; j < n; j++)
    state[j] += h / 6 * sum[j];
}

void simulate(rate_fn rate, size_t n, size_t count, const double *times, double *states) {
  for (size_t i = 1; i < count; i++) {
    memcpy(states + i * n, states + (i - 1) * n, n * sizeof *states);
    for (size_t k = 0; k < 20; k++)
      advance(rate, n, (times[i] - times[i - 1]) / 20, states + i * n);
  }
}

void space_evenly(size_t count, double first, double last, double *values) {
  for (size_t i = 0; i < count; i++)
    values[i] = first + (last - first) * i / (count - 1);
}

void spoil(size_t rows, size_t columns, double *values, double noise, double spikes,
           uint64_t seed) {
  fdnnuq_random random = fq_random_stream(seed, "spoil", 0);
  for (size_t j = 0; j < columns; j++) {
    double mean = 0;
    double square = 0;
    for (size_t i = 0; i < rows; i++) {
      mean += values[i * columns + j] / rows;
      square += pow(values[i * columns + j], 2) / rows;
    }
    for (size_t i = 0; i < rows; i++) {
      double spike = 4 * fq_random_uniform(&random) - 2;
      spike = fq_random_uniform(&random) < spikes ? spike + copysign(1, spike) : 0;
      values[i * columns + j] +=
          sqrt(square - mean * mean) * (noise * fq_random_normal(&random) + spike);
    }
  }
}

void expand(const fdnnuq_terms *terms, const known_term *truth, size_t equations, double *weights) {
  size_t count = 0;
  const char *const *names = NULL;
  assert_ok(fdnnuq_terms_sizes(terms, NULL, &count));
  assert_ok(fdnnuq_terms_names(terms, NULL, &names));
  memset(weights, 0, equations * count * sizeof *weights);
  for (; truth->name && truth->equation < equations; truth++) {
    size_t j = 0;
    while (j < count && strcmp(names[j], truth->name) != 0)
      j++;
    assert_true(j < count);
    weights[truth->equation * count + j] = truth->weight;
  }
}

double worst_error(size_t count, const double *weights, const double *truth) {
  double worst = 0;
  for (size_t j = 0; j < count; j++)
    worst =
        (weights[j] == 0) != (truth[j] == 0) ? INFINITY : fmax(worst, fabs(weights[j] - truth[j]));
  return worst;
}

double relative_error(const fdnnuq_equations *equations, const fdnnuq_terms *terms,
                      const known_term *truth) {
  size_t n = 0;
  size_t count = 0;
  const double *weights = NULL;
  assert_ok(fdnnuq_equations_sizes(equations, &n, &count, NULL, NULL));
  assert_ok(fdnnuq_equations_weights(equations, &weights, NULL, NULL));
  double expected[256];
  assert_true(n * count <= COUNT(expected));
  expand(terms, truth, n, expected);
  double worst = 0;
  for (size_t j = 0; j < n * count; j++)
    worst = fmax(worst, worst_error(1, weights + j, expected + j) /
                            (expected[j] != 0 ? fabs(expected[j]) : 1));
  return worst;
}

double stat_of(const fdnnuq_equations *equations, size_t equation, const char *key) {
  double value = NAN;
  assert_ok(fdnnuq_equations_stat(equations, equation, key, &value));
  return value;
}

fdnnuq_terms *monomials(size_t n, const char *options) {
  fdnnuq_terms *terms = NULL;
  assert_ok(fdnnuq_terms_create(&terms, n, (const char *[]){"x", "y", "z"}, options));
  return terms;
}
