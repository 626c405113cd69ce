/* Sixteen nonlinear sensors, each of which sees one direction of a rotated basis. Under a standard
 * normal prior the posterior is a rotated product, which nothing in the solver gives away. */
#include "parts.h"
#include <complex.h>
#include <pthread.h>

enum { DIM = 16, NODES = 900, FREQUENCIES = 48 };

static double rotation[DIM][DIM], data[DIM], noise[DIM];

/* Growing, saturating, stiffening and rectifying responses, in turn. */
static double respond(size_t sensor, double w, double *slope) {
  double y;
  switch (sensor % 4) {
  case 0:
    y = exp(0.7 * w);
    *slope = 0.7 * y;
    return y;
  case 1:
    y = tanh(w);
    *slope = 1 - y * y;
    return y;
  case 2:
    *slope = 1 + 0.9 * w * w;
    return w + 0.3 * w * w * w;
  default:
    *slope = 1 / (1 + exp(-2 * w));
    return log1p(exp(2 * w)) / 2;
  }
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (size_t j = 0; j < DIM; j++)
    sum += a[j] * b[j];
  return sum;
}

static int32_t forward(void *user, const double *x, double *y) {
  double slope;
  for (size_t i = 0; i < DIM; i++)
    y[i] = respond(i, dot(rotation[i], x), &slope);
  return 0;
}

static int32_t adjoint_of(void *user, const double *x, const double *v, double *jt_v) {
  memset(jt_v, 0, DIM * sizeof *jt_v);
  for (size_t i = 0; i < DIM; i++) {
    double slope;
    respond(i, dot(rotation[i], x), &slope);
    for (size_t j = 0; j < DIM; j++)
      jt_v[j] += v[i] * slope * rotation[i][j];
  }
  return 0;
}

static void tabulate(void) {
  uint64_t state = 22;
  for (size_t i = 0; i < DIM; i++) {
    double *row = rotation[i];
    for (size_t j = 0; j < DIM; j++)
      row[j] = zoo_normal(&state);
    for (size_t k = 0; k <= i; k++) { /* Gram-Schmidt */
      double overlap = dot(row, rotation[k]);
      for (size_t j = 0; j < DIM; j++)
        row[j] = k < i ? row[j] - overlap * rotation[k][j] : row[j] / sqrt(overlap);
    }
    double slope;
    noise[i] = 0.08 * pow(1.14, (double)i);
    data[i] = respond(i, zoo_normal(&state), &slope);
    data[i] += noise[i] * zoo_normal(&state);
  }
}

static void prepare(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, tabulate);
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  prepare();
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_OWNED fdnnuq_likelihood *likelihood = NULL;
  ZOO_TRY(zoo_model(&model, DIM, DIM, forward, adjoint ? adjoint_of : NULL));
  ZOO_TRY(zoo_normal_prior(&prior, DIM));
  ZOO_TRY(fdnnuq_likelihood_gaussian(&likelihood, DIM, data, noise));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

/* One direction's posterior, on nodes over [-8, 8]. */
typedef struct {
  double mass[NODES], mean, variance;
} factor;

static double node(size_t k) {
  return 16 * ((double)k + 0.5) / NODES - 8;
}

/* Returns its log evidence. */
static double integrate(size_t sensor, factor *out) {
  double total = 0;
  for (size_t k = 0; k < NODES; k++) {
    double slope;
    double r = (respond(sensor, node(k), &slope) - data[sensor]) / noise[sensor];
    total += out->mass[k] = exp(-(r * r + node(k) * node(k)) / 2);
  }
  out->mean = out->variance = 0;
  for (size_t k = 0; k < NODES; k++) {
    out->mass[k] /= total;
    out->mean += out->mass[k] * node(k);
  }
  for (size_t k = 0; k < NODES; k++)
    out->variance += out->mass[k] * pow(node(k) - out->mean, 2);
  return log(total * 16 / NODES / (2 * M_PI * noise[sensor]));
}

/* The characteristic function of x_j minus its mean, which is a product over the directions. */
static double complex characteristic(const factor *factors, size_t j, double t) {
  double complex product = 1;
  for (size_t i = 0; i < DIM; i++) {
    double complex turn = cexp(I * t * rotation[i][j] * (node(1) - node(0)));
    double complex wave = cexp(I * t * rotation[i][j] * (node(0) - factors[i].mean));
    double complex sum = 0;
    for (size_t k = 0; k < NODES; k++, wave *= turn)
      sum += factors[i].mass[k] * wave;
    product *= sum;
  }
  return product;
}

/* Bisects Gil-Pelaez's formula for the distribution function, in sds from the mean. */
static double quantile(const double complex *transform, double spacing, double p) {
  double at = 0;
  for (int halving = 0; halving < 40; halving++) {
    double below = 0.5;
    for (int k = 0; k < FREQUENCIES; k++)
      below -= cimag(transform[k] * cexp(-I * (k + 0.5) * spacing * at)) / (M_PI * (k + 0.5));
    at += ldexp(below < p ? 2 : -2, -halving);
  }
  return at;
}

static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  prepare();
  factor factors[DIM];
  reference->log_evidence = (zoo_figure){0, 1e-8};
  for (size_t i = 0; i < DIM; i++)
    reference->log_evidence.value += integrate(i, &factors[i]);
  for (size_t j = 0; j < DIM; j++) {
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < DIM; i++) {
      mean += rotation[i][j] * factors[i].mean;
      variance += rotation[i][j] * rotation[i][j] * factors[i].variance;
    }
    double sd = sqrt(variance);
    double spacing = 0.35; /* aliases lie 18 sds away */
    double complex transform[FREQUENCIES];
    for (int k = 0; k < FREQUENCIES; k++)
      transform[k] = characteristic(factors, j, (k + 0.5) * spacing / sd);
    double error = sd * (1e-8 + 10 * cabs(transform[FREQUENCIES - 1]));
    zoo_figure *out = reference->measures[j];
    out[ZOO_MEAN] = (zoo_figure){mean, 1e-8};
    out[ZOO_SD] = (zoo_figure){sd, 1e-8};
    out[ZOO_Q05] = (zoo_figure){mean + sd * quantile(transform, spacing, 0.05), error};
    out[ZOO_Q95] = (zoo_figure){mean + sd * quantile(transform, spacing, 0.95), error};
  }
  return FDNNUQ_OK;
}

const zoo_entry zoo_rotated = {
    "rotated", "16 parameters seen through nonlinear sensors", DIM, true, true, build, answer};
