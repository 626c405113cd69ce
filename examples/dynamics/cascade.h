/* Four biomarkers of Alzheimer's disease as curves in a progression score, and their fit to a
 * cohort. The cascade is that of Zheng, Petrella, Doraiswamy, Lin and Hao (2022). */
#ifndef EXAMPLE_CASCADE_H
#define EXAMPLE_CASCADE_H

#include "support.h"

enum { AMYLOID, TAU, NEURODEGENERATION, COGNITION, MARKERS };
enum { MOST_WEIGHTS = 18, FIRST_SCORE = -10, FEWEST_VISITS_TO_PREDICT = 4 };

extern const char *const marker_names[MARKERS];

typedef struct family {
  const char *name;
  size_t n_weights;
  const char *const *weight_names;
  size_t first_weight[MARKERS + 1]; /* of each marker's own */
  const double *lower, *upper;
  /* Writes the markers at each score, [count][MARKERS]. */
  fdnnuq_status (*evaluate)(const double *weights, size_t count, const double *scores,
                            double *markers);
} family;

/* A' = w1 A + w2 A^2 from A = exp(log_A0), and for each later marker x, driven by the one before
 * it, u: x' = w1 x + w2 x^2 + w3 u + w4 u^2 + w5 u x from 0. */
extern const family cascade;

/* Each marker is floor + height / (1 + exp(-rate (score - FIRST_SCORE - delay))). */
extern const family logistic;

/* The cascade's published weights: for all subjects, and for the impaired ones. */
extern const double published_weights[2][MOST_WEIGHTS];

/* Total Sobol indices of the markers at these scores, [count][MARKERS][n_weights], with each weight
 * within 10%. A start's logarithm stays as it is. */
void weight_indices(const family *curves, const double *weights, size_t count, const double *scores,
                    size_t samples, double *total);

typedef struct subject {
  char *name;
  size_t first, visits; /* its rows of the cohort, in order of age */
} subject;

typedef struct cohort {
  size_t n_subjects, n_visits;
  subject *subjects;
  double *ages;
  double (*markers)[MARKERS]; /* NaN where one was not measured */
} cohort;

/* Each subject has its own weights, 5% (sd) from the published ones, and each value 3% noise. */
cohort simulate_cohort(size_t subjects, size_t seed);

/* Reads the columns subject, age and the markers' names. A marker that is not on a rising scale
 * from about 0 to 1 is put on one, with a note. */
cohort read_cohort(const char *path);
void write_cohort(const cohort *self, FILE *file);
void free_cohort(cohort *self);

/* A subject with enough visits keeps its last one from every fit. */
size_t visits_to_fit(const subject *person);

/* A subject's score is start + pace (age - its first age). */
typedef struct timing {
  double start, log_pace;
} timing;

typedef struct population {
  const family *curves;
  double weights[MOST_WEIGHTS];
  timing *timings;
  double usual_log_pace;
  double noise[MARKERS], floor[MARKERS]; /* a value v has the sd noise hypot(v, floor) */
} population;

/* The logistic curves come first, and give the cascade its start. */
void fit_populations(const cohort *people, population *baseline, population *model);

typedef struct forecast_score {
  bool personal[MOST_WEIGHTS]; /* the weights that were refitted */
  size_t counts[MARKERS];
  double accuracy[MARKERS]; /* the mean of 1 - |predicted - observed| / |observed| */
  double absolute_error[MARKERS];
} forecast_score;

/* Refits each subject's timing and the most sensitive weights, and predicts its last visit into
 * predicted [n_subjects][MARKERS], with NaN for a subject that has too few. */
forecast_score personalise(const cohort *people, const population *fit,
                           double (*predicted)[MARKERS]);

#endif
