/* The two families of curves, and their sensitivity to their weights. */
#include "cascade.h"

#include <math.h>
#include <stdlib.h>

const char *const marker_names[MARKERS] = {"amyloid", "tau", "neurodegeneration", "cognition"};

static const char *const cascade_names[] = {"log_A0", "wA1", "wA2", "wT1", "wT2", "wT3",
                                            "wT4",    "wT5", "wN1", "wN2", "wN3", "wN4",
                                            "wN5",    "wC1", "wC2", "wC3", "wC4", "wC5"};

const double published_weights[2][MOST_WEIGHTS] = {
    {-11.967055745060, 0.917, -0.873, 0.788, -0.246, 0.002, 3.066, -3.650, 1.627, -1.253, 0.018,
     2.342, -4.015, 0.159, 0.202, 0.010, 0.019, -0.176},
    {-8.866750667586, 0.745, -0.749, 0.689, -0.679, 0, 0.185, -0.101, 0.899, -0.927, 0.554, 1.792,
     -2.127, 0.134, -0.067, 0.004, 0.007, -0.008}};

static int32_t rate(void *user, double s, const double *x, const double *w, double *change) {
  change[AMYLOID] = (w[1] + w[2] * x[AMYLOID]) * x[AMYLOID];
  for (size_t m = TAU; m < MARKERS; m++) {
    const double *own = w + cascade.first_weight[m];
    double u = x[m - 1];
    change[m] = (own[0] + own[1] * x[m] + own[4] * u) * x[m] + (own[2] + own[3] * u) * u;
  }
  return 0;
}

static int32_t seed_amyloid(void *user, const double *w, double *x) {
  x[AMYLOID] = exp(w[0]);
  return 0;
}

/* The scores differ from call to call, and a model is cheap to make. */
static fdnnuq_status solve_cascade(const double *weights, size_t count, const double *scores,
                                   double *markers) {
  fdnnuq_system *system;
  fdnnuq_model *model;
  check(fdnnuq_system_create(&system, MARKERS, rate, NULL));
  for (size_t i = 0; i < MOST_WEIGHTS; i++)
    check(fdnnuq_system_add_parameter(system, cascade_names[i], 0, NULL));
  check(fdnnuq_system_set_start(system, FIRST_SCORE, NULL, seed_amyloid));
  for (size_t k = 0; k < count * MARKERS; k++)
    check(fdnnuq_system_observe(system, k % MARKERS, 1,
                                &(double){fmax(scores[k / MARKERS], FIRST_SCORE)}));
  check(fdnnuq_ode_model_create(&model, system, "tolerance=1e-7 max_steps=3000"));
  fdnnuq_status status = fdnnuq_model_eval(model, weights, markers);
  fdnnuq_release(model);
  fdnnuq_release(system);
  return status;
}

#define FIVE(bound) bound, bound, bound, bound, bound
const family cascade = {"cascade",
                        MOST_WEIGHTS,
                        cascade_names,
                        {0, 3, 8, 13, 18},
                        (const double[]){-60, 0, -10, FIVE(-10), FIVE(-10), FIVE(-10)},
                        (const double[]){0, 10, 0, FIVE(10), FIVE(10), FIVE(10)},
                        solve_cascade};

static fdnnuq_status trace_logistic(const double *weights, size_t count, const double *scores,
                                    double *markers) {
  for (size_t k = 0; k < count * MARKERS; k++) {
    const double *w = weights + 4 * (k % MARKERS);
    markers[k] = w[3] + w[0] / (1 + exp(-w[1] * (scores[k / MARKERS] - FIRST_SCORE - w[2])));
  }
  return FDNNUQ_OK;
}

#define EACH_MARKER(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define LOGISTIC_NAMES(m) "height" m, "rate" m, "delay" m, "floor" m
const family logistic = {"logistic",
                         4 * MARKERS,
                         (const char *const[]){LOGISTIC_NAMES("A"), LOGISTIC_NAMES("T"),
                                               LOGISTIC_NAMES("N"), LOGISTIC_NAMES("C")},
                         {0, 4, 8, 12, 16},
                         (const double[]){EACH_MARKER(0.01, 0.01, 0, -1)},
                         (const double[]){EACH_MARKER(5, 5, 60, 1)},
                         trace_logistic};

typedef struct {
  const family *curves;
  const double *weights, *scores;
  size_t count;
} variation;

static int32_t vary(void *user, const double *factors, double *markers) {
  const variation *self = user;
  double weights[MOST_WEIGHTS];
  for (size_t i = 0; i < self->curves->n_weights; i++)
    weights[i] = self->weights[i] * (self->curves == &cascade && i == 0 ? 1 : factors[i]);
  return self->curves->evaluate(weights, self->count, self->scores, markers) != FDNNUQ_OK;
}

void weight_indices(const family *curves, const double *weights, size_t count, const double *scores,
                    size_t samples, double *total) {
  variation self = {curves, weights, scores, count};
  char options[32];
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  check(fdnnuq_model_create(&model, curves->n_weights, count * MARKERS, vary, &self, NULL));
  check(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < curves->n_weights; i++)
    check(fdnnuq_prior_add(prior, curves->weight_names[i], "uniform", 0.9, 1.1, NULL));
  snprintf(options, sizeof options, "samples=%zu", samples);
  check(fdnnuq_sobol(model, prior, NULL, total, options));
  fdnnuq_release(prior);
  fdnnuq_release(model);
}
