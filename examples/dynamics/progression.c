/* Fitting curves and progression scores in turn, and then each subject's own curves. Both families
 * of curves get just the same treatment. */
#include "cascade.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 12, MOST_UNKNOWNS = MOST_WEIGHTS + 2 };

/* A score has no origin or unit of its own, so the first visits' mean and sd are pinned. */
static const double start_mean = 5, start_sd = 3;
static const double pace_spread = 0.5, weight_spread = 0.1;

/* One least-squares problem: some of the weights, or one subject's timing, or both. Its outputs are
 * the residuals, and then each unknown's distance from `centres` in `spreads`. */
typedef struct {
  const cohort *people;
  population *fit;
  size_t first, end; /* subjects */
  size_t marker;     /* the only one to count, or MARKERS for all */
  size_t dim, visits;
  double *unknowns[MOST_UNKNOWNS];
  double lower[MOST_UNKNOWNS], upper[MOST_UNKNOWNS], centres[MOST_UNKNOWNS], spreads[MOST_UNKNOWNS];
  double *scores;
} task;

static double score_at(const cohort *people, const population *fit, size_t i, size_t visit) {
  const double *ages = people->ages + people->subjects[i].first;
  return fit->timings[i].start + exp(fit->timings[i].log_pace) * (ages[visit] - ages[0]);
}

/* Writes model - observed at the visits that are fitted, [visits][MARKERS]; over its sd, and 0 for
 * a gap, if `weighted`. */
static bool find_residuals(const task *self, bool weighted, double *residuals) {
  const cohort *people = self->people;
  const population *fit = self->fit;
  double *score = self->scores;
  for (size_t i = self->first; i < self->end; i++)
    for (size_t k = 0; k < visits_to_fit(&people->subjects[i]); k++)
      *score++ = score_at(people, fit, i, k);
  if (fit->curves->evaluate(fit->weights, self->visits, self->scores, residuals) != FDNNUQ_OK)
    return false;
  for (size_t i = self->first; i < self->end; i++)
    for (size_t k = 0; k < visits_to_fit(&people->subjects[i]) * MARKERS; k++, residuals++) {
      size_t m = k % MARKERS;
      double seen = people->markers[people->subjects[i].first + k / MARKERS][m];
      bool counts = !isnan(seen) && (self->marker == MARKERS || self->marker == m);
      *residuals -= seen;
      if (weighted)
        *residuals = counts ? *residuals / (fit->noise[m] * hypot(seen, fit->floor[m])) : 0;
    }
  return true;
}

static int32_t forward(void *user, const double *x, double *y) {
  const task *self = user;
  for (size_t j = 0; j < self->dim; j++) {
    *self->unknowns[j] = x[j];
    y[self->visits * MARKERS + j] = (x[j] - self->centres[j]) / self->spreads[j];
  }
  return !find_residuals(self, true, y);
}

static task begin_task(const cohort *people, population *fit, size_t first, size_t end) {
  task self = {people, fit, first, end, MARKERS};
  for (size_t i = first; i < end; i++)
    self.visits += visits_to_fit(&people->subjects[i]);
  self.scores = allocate(self.visits, sizeof(double));
  return self;
}

static void add_unknown(task *self, double *value, double lower, double upper, double centre,
                        double spread) {
  size_t j = self->dim++;
  self->unknowns[j] = value;
  self->lower[j] = lower;
  self->upper[j] = upper;
  self->centres[j] = centre;
  self->spreads[j] = spread;
}

static void add_timing(task *self) {
  timing *own = &self->fit->timings[self->first];
  add_unknown(self, &own->start, FIRST_SCORE, 20, start_mean, 2 * start_sd);
  add_unknown(self, &own->log_pace, log(0.01), log(4), self->fit->usual_log_pace, pace_spread);
}

/* Descends from the unknowns' present values, and ends the task. A descent that stops early still
 * improves on them. Returns whether any start had a solution. */
static bool solve(task *self, const char *options) {
  size_t n_out = self->visits * MARKERS + self->dim;
  double *zeros = allocate(2 * n_out, sizeof *zeros);
  for (size_t k = 0; k < n_out; k++)
    zeros[n_out + k] = 1;
  double start[MOST_UNKNOWNS];
  fdnnuq_prior *prior;
  check(fdnnuq_prior_create(&prior));
  for (size_t j = 0; j < self->dim; j++) {
    char name[32];
    snprintf(name, sizeof name, "x%zu", j);
    check(fdnnuq_prior_add(prior, name, "uniform", self->lower[j], self->upper[j], NULL));
    start[j] = fmin(fmax(*self->unknowns[j], self->lower[j] + 1e-9), self->upper[j] - 1e-9);
  }
  fdnnuq_model *model;
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  fdnnuq_calibration *result;
  check(fdnnuq_model_create(&model, self->dim, n_out, forward, self, NULL));
  check(fdnnuq_likelihood_gaussian(&likelihood, n_out, zeros, zeros + n_out));
  check(fdnnuq_problem_create(&problem, model, prior, likelihood));
  check(fdnnuq_problem_set_starts(problem, 1, start));
  const double *best = start;
  bool solved = fdnnuq_calibrate(&result, problem, options) >= 0;
  if (solved)
    check(fdnnuq_calibration_best(result, &best, NULL, NULL, NULL));
  for (size_t j = 0; j < self->dim; j++)
    *self->unknowns[j] = best[j];
  void *handles[] = {result, problem, likelihood, model, prior};
  for (size_t k = 0; k < COUNT(handles); k++)
    fdnnuq_release(handles[k]);
  free(zeros);
  free(self->scores);
  return solved;
}

/* Fits the weights of one marker to it alone or, given MARKERS, all of them to all. */
static void fit_weights(const cohort *people, population *fit, size_t marker) {
  const family *curves = fit->curves;
  task self = begin_task(people, fit, 0, people->n_subjects);
  self.marker = marker;
  size_t end = curves->first_weight[marker < MARKERS ? marker + 1 : MARKERS];
  for (size_t j = marker < MARKERS ? curves->first_weight[marker] : 0; j < end; j++)
    add_unknown(&self, &fit->weights[j], curves->lower[j], curves->upper[j], 0,
                (curves->upper[j] - curves->lower[j]) / 10);
  if (!solve(&self, "starts=1 tolerance=1e-5 max_iterations=60"))
    fail("the %s curves cannot be fitted: %s", curves->name, fdnnuq_last_error());
}

static void fit_timings(const cohort *people, population *fit, const char *options) {
  for (size_t i = 0; i < people->n_subjects; i++) {
    task self = begin_task(people, fit, i, i + 1);
    add_timing(&self);
    solve(&self, options);
  }
}

/* Moves the scores to the pinned mean and sd, and the curves along with them. */
static void pin_scores(size_t count, population *fit) {
  double mean = 0;
  double squares = 0;
  for (size_t i = 0; i < count; i++)
    mean += fit->timings[i].start / count;
  for (size_t i = 0; i < count; i++)
    squares += pow(fit->timings[i].start - mean, 2) / count;
  double stretch = start_sd / sqrt(squares + 1e-6);
  fit->usual_log_pace = 0;
  for (timing *own = fit->timings; own < fit->timings + count; own++) {
    *own = (timing){start_mean + stretch * (own->start - mean), own->log_pace + log(stretch)};
    fit->usual_log_pace += own->log_pace / count;
  }
  for (size_t m = 0; fit->curves == &logistic && m < MARKERS; m++) {
    double *w = fit->weights + logistic.first_weight[m];
    w[1] /= stretch;
    w[2] = start_mean + stretch * (w[2] + FIRST_SCORE - mean) - FIRST_SCORE;
  }
  for (size_t j = 1; fit->curves == &cascade && j < MOST_WEIGHTS; j++)
    fit->weights[j] /= stretch;
  if (fit->curves == &cascade)
    fit->weights[0] +=
        fit->weights[1] * (stretch * (mean - FIRST_SCORE) - (start_mean - FIRST_SCORE));
}

/* The likeliest noise and floor for each marker, given residuals laid out as a task's. */
static void fit_noise(const cohort *people, const double *residuals, population *fit) {
  for (size_t m = 0; m < MARKERS; m++) {
    double best = INFINITY;
    for (int power = -7; power <= 1; power++) {
      double floor = pow(10, power / 2.0);
      double count = 0;
      double squares = 0;
      double logs = 0;
      const double *residual = residuals + m;
      for (const subject *p = people->subjects; p < people->subjects + people->n_subjects; p++)
        for (size_t k = 0; k < visits_to_fit(p); k++, residual += MARKERS)
          if (!isnan(*residual)) {
            double size = hypot(people->markers[p->first + k][m], floor);
            count++;
            squares += pow(*residual / size, 2);
            logs += log(size);
          }
      double noise = sqrt(squares / count) + 1e-6;
      if (count * log(noise) + logs < best) {
        best = count * log(noise) + logs;
        fit->noise[m] = noise;
        fit->floor[m] = floor;
      }
    }
  }
}

static void update_noise(const cohort *people, population *fit) {
  task self = begin_task(people, fit, 0, people->n_subjects);
  double *residuals = allocate(self.visits, sizeof(double[MARKERS]));
  if (find_residuals(&self, false, residuals))
    fit_noise(people, residuals, fit);
  free(residuals);
  free(self.scores);
}

static void alternate(const cohort *people, population *fit) {
  for (size_t m = 0; m < MARKERS; m++)
    fit_weights(people, fit, m);
  for (int round = 0; round < ROUNDS; round++) {
    fit_timings(people, fit, round == 1 ? "starts=3 tolerance=1e-4" : "starts=1 tolerance=1e-4");
    pin_scores(people->n_subjects, fit);
    fit_weights(people, fit, MARKERS);
    update_noise(people, fit);
  }
}

/* Subjects are first ranked by the mean of their markers. */
static void start_logistic(const cohort *people, population *fit) {
  *fit = (population){&logistic, .timings = allocate(people->n_subjects, sizeof(timing))};
  for (size_t i = 0; i < people->n_subjects; i++) {
    double sum = 0.5;
    double count = 1;
    for (size_t m = 0; m < MARKERS; m++) {
      double value = people->markers[people->subjects[i].first][m];
      sum += isnan(value) ? 0 : value;
      count += !isnan(value);
    }
    fit->timings[i].start = sum / count;
  }
  pin_scores(people->n_subjects, fit);
  fit->usual_log_pace = log(0.5);
  for (size_t i = 0; i < people->n_subjects; i++)
    fit->timings[i].log_pace = fit->usual_log_pace;
  for (size_t m = 0; m < MARKERS; m++) {
    memcpy(fit->weights + 4 * m, (double[]){1, 0.5, start_mean - FIRST_SCORE, 0},
           sizeof(double[4]));
    fit->noise[m] = fit->floor[m] = 0.2;
  }
}

/* Each equation starts as its logistic curve's, x' = rate x (1 - x / top), with a small push from
 * the marker before it. */
static void start_cascade(size_t count, const population *baseline, population *fit) {
  *fit = *baseline;
  fit->curves = &cascade;
  fit->timings = memcpy(allocate(count, sizeof(timing)), baseline->timings, count * sizeof(timing));
  memset(fit->weights, 0, sizeof fit->weights);
  for (size_t m = 0; m < MARKERS; m++) {
    const double *from = baseline->weights + logistic.first_weight[m];
    double *to = fit->weights + cascade.first_weight[m];
    double top = fmax(from[0] + from[3], 0.01);
    if (m == AMYLOID)
      *to++ = log(top) - from[1] * from[2];
    to[0] = from[1];
    to[1] = -from[1] / top;
    if (m != AMYLOID)
      to[2] = 0.01;
  }
}

void fit_populations(const cohort *people, population *baseline, population *model) {
  start_logistic(people, baseline);
  alternate(people, baseline);
  start_cascade(people->n_subjects, baseline, model);
  alternate(people, model);
}

/* A weight is personal if it accounts for 5% of some marker's variance, early, midway or late. */
static void choose_personal(const population *fit, bool *personal) {
  const double scores[] = {start_mean - start_sd, start_mean, start_mean + 2 * start_sd};
  size_t n = fit->curves->n_weights;
  double total[COUNT(scores) * MARKERS * MOST_WEIGHTS];
  weight_indices(fit->curves, fit->weights, COUNT(scores), scores, 256, total);
  for (size_t k = 0; k < COUNT(scores) * MARKERS * n; k++)
    personal[k % n] |= total[k] > 0.05;
}

/* Writes the subject's residuals and its prediction, and returns how many visits it fitted. */
static size_t fit_person(const cohort *people, population own, const bool *personal, size_t i,
                         double *residuals, double *predicted) {
  const subject *person = &people->subjects[i];
  timing shared = own.timings[i];
  task self = begin_task(people, &own, i, i + 1);
  add_timing(&self);
  for (size_t j = 0; j < own.curves->n_weights; j++) {
    double w = own.weights[j];
    if (personal[j])
      add_unknown(&self, &own.weights[j], w - fabs(w) / 2, w + fabs(w) / 2, w,
                  weight_spread * fabs(w));
  }
  solve(&self, "starts=1 tolerance=1e-5");
  self = begin_task(people, &own, i, i + 1);
  if (!find_residuals(&self, false, residuals))
    fail("the fitted curves have no solution for %s: %s", person->name, fdnnuq_last_error());
  free(self.scores);
  double score = score_at(people, &own, i, person->visits - 1);
  bool predicts = self.visits < person->visits;
  if (!predicts || own.curves->evaluate(own.weights, 1, &score, predicted) != FDNNUQ_OK)
    for (size_t m = 0; m < MARKERS; m++)
      predicted[m] = predicts ? INFINITY : NAN;
  own.timings[i] = shared;
  return self.visits;
}

/* The population's residuals hold the differences between subjects too, so the noise is estimated
 * again from the personal fits. An error of more than the value itself scores 0. */
forecast_score personalise(const cohort *people, const population *fit,
                           double (*predicted)[MARKERS]) {
  forecast_score result = {0};
  choose_personal(fit, result.personal);
  population shared = *fit;
  double *residuals = allocate(people->n_visits, sizeof(double[MARKERS]));
  for (int pass = 0; pass < 3; pass++) {
    for (size_t i = 0, done = 0; i < people->n_subjects; i++)
      done +=
          fit_person(people, shared, result.personal, i, residuals + done * MARKERS, predicted[i]);
    fit_noise(people, residuals, &shared);
    for (size_t m = 0; m < MARKERS; m++)
      shared.noise[m] *= 1.25; /* the fits absorb about a third of the variance */
  }
  free(residuals);
  for (size_t k = 0; k < people->n_subjects * MARKERS; k++) {
    const subject *person = &people->subjects[k / MARKERS];
    size_t m = k % MARKERS;
    double seen = people->markers[person->first + person->visits - 1][m];
    double error = fabs(predicted[k / MARKERS][m] - seen);
    if (isnan(error))
      continue;
    result.counts[m]++;
    result.accuracy[m] += fmax(1 - error / fabs(seen), 0);
    result.absolute_error[m] += error;
  }
  for (size_t m = 0; m < MARKERS; m++) {
    result.accuracy[m] /= result.counts[m];
    result.absolute_error[m] /= result.counts[m];
  }
  return result;
}
