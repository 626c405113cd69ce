/* Cohorts: simulated, read and written. */
#include "cascade.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIMULATED_VISITS = 8, MOST_VISITS = 200000 };

static cohort make_cohort(size_t subjects, size_t visits) {
  return (cohort){.subjects = allocate(subjects, sizeof(subject)),
                  .ages = allocate(visits, sizeof(double)),
                  .markers = allocate(visits, sizeof(double[MARKERS]))};
}

static subject *add_subject(cohort *self, const char *name) {
  subject *person = &self->subjects[self->n_subjects++];
  *person = (subject){.name = allocate(strlen(name) + 1, 1), .first = self->n_visits};
  memcpy(person->name, name, strlen(name) + 1);
  return person;
}

void free_cohort(cohort *self) {
  for (size_t i = 0; i < self->n_subjects; i++)
    free(self->subjects[i].name);
  free(self->subjects);
  free(self->ages);
  free(self->markers);
}

size_t visits_to_fit(const subject *person) {
  return person->visits - (person->visits >= FEWEST_VISITS_TO_PREDICT);
}

static double uniform(double normal, double lower, double upper) {
  return lower + (upper - lower) * erfc(-normal / M_SQRT2) / 2;
}

/* Four to eight visits, one to two years apart. Weights that blow up give no subject. */
static void simulate_subject(cohort *self, const double *normal) {
  double weights[MOST_WEIGHTS] = {published_weights[0][0]};
  for (size_t i = 1; i < MOST_WEIGHTS; i++)
    weights[i] = published_weights[0][i] * (1 + 0.05 * *normal++);
  size_t visits = fmin(uniform(*normal++, 4, 9), MOST_SIMULATED_VISITS);
  double pace = uniform(*normal++, 0.3, 1);
  double *ages = self->ages + self->n_visits;
  double scores[MOST_SIMULATED_VISITS] = {uniform(*normal++, 0, 9)};
  ages[0] = uniform(*normal++, 60, 80);
  for (size_t k = 1; k < visits; k++) {
    ages[k] = ages[k - 1] + uniform(*normal++, 1, 2);
    scores[k] = scores[0] + pace * (ages[k] - ages[0]);
  }
  double *markers = (double *)(self->markers + self->n_visits);
  if (cascade.evaluate(weights, visits, scores, markers) != FDNNUQ_OK)
    return;
  for (size_t k = 0; k < visits * MARKERS; k++)
    markers[k] *= 1 + 0.03 * *normal++;
  char name[32];
  snprintf(name, sizeof name, "S%zu", self->n_subjects + 1);
  add_subject(self, name)->visits = visits;
  self->n_visits += visits;
}

cohort simulate_cohort(size_t subjects, size_t seed) {
  cohort self = make_cohort(subjects, subjects * MOST_SIMULATED_VISITS);
  for (uint64_t draw = 0; self.n_subjects < subjects; draw++) {
    double *normals = normal_numbers((uint64_t)seed << 32 | draw,
                                     MOST_WEIGHTS + 4 + MOST_SIMULATED_VISITS * (1 + MARKERS));
    simulate_subject(&self, normals);
    free(normals);
  }
  return self;
}

void write_cohort(const cohort *self, FILE *file) {
  fputs("subject,age,amyloid,tau,neurodegeneration,cognition\n", file);
  for (const subject *person = self->subjects; person < self->subjects + self->n_subjects; person++)
    for (size_t k = person->first; k < person->first + person->visits; k++) {
      write_cell(file, person->name);
      fprintf(file, ",%.8g", self->ages[k]);
      for (size_t m = 0; m < MARKERS; m++)
        fprintf(file, ",%.6g", self->markers[k][m]);
      fputc('\n', file);
    }
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The direction is that of the changes within subjects. The ends are the 5% and 95% points of the
 * visits that are fitted, so that neither an outlier nor a last visit moves them. */
static void rescale(cohort *self, size_t m) {
  double *values = allocate(self->n_visits, sizeof *values);
  size_t count = 0;
  double rise = 0;
  for (const subject *person = self->subjects; person < self->subjects + self->n_subjects;
       person++) {
    size_t first = count;
    for (size_t k = person->first; k < person->first + visits_to_fit(person); k++)
      if (!isnan(self->markers[k][m]))
        values[count++] = self->markers[k][m];
    rise += count > first ? values[count - 1] - values[first] : 0;
  }
  qsort(values, count, sizeof *values, ascending);
  double low = values[count / 20];
  double high = count ? values[count - 1 - count / 20] : low;
  free(values);
  if (!(high > low))
    fail("%s is missing, or the same, at nearly every visit", marker_names[m]);
  if (rise >= 0 && low > -0.5 && high < 3)
    return;
  double healthy = rise >= 0 ? low : high;
  double span = rise >= 0 ? high - low : low - high;
  printf("%s is rescaled, so that %.4g is 0 (healthy) and %.4g is 1.\n", marker_names[m], healthy,
         healthy + span);
  for (size_t k = 0; k < self->n_visits; k++)
    self->markers[k][m] = (self->markers[k][m] - healthy) / span;
}

typedef struct {
  const char *name;
  double age;
  size_t row;
} visit;

static int by_name_and_age(const void *left, const void *right) {
  const visit *a = left;
  const visit *b = right;
  int order = strverscmp(a->name, b->name);
  return order ? order : (a->age > b->age) - (a->age < b->age);
}

static visit *order_visits(const table *file) {
  size_t rows = table_rows(file);
  const char **names = table_texts(file, "subject");
  double *ages = table_numbers(file, "age", 0);
  visit *visits = allocate(rows, sizeof *visits);
  for (size_t row = 0; row < rows; row++) {
    if (!names[row][0] || ages[row] <= 0 || ages[row] > 130)
      fail("%s, line %zu: each visit needs a subject, and an age in years", table_path(file),
           table_line(file, row));
    visits[row] = (visit){names[row], ages[row], row};
  }
  qsort(visits, rows, sizeof *visits, by_name_and_age);
  for (size_t k = 1; k < rows; k++)
    if (!by_name_and_age(&visits[k - 1], &visits[k]))
      fail("%s, lines %zu and %zu: %s has two visits at age %g; give the age at each visit",
           table_path(file), table_line(file, visits[k - 1].row), table_line(file, visits[k].row),
           visits[k].name, visits[k].age);
  free(names);
  free(ages);
  return visits;
}

cohort read_cohort(const char *path) {
  const char *columns[2 + MARKERS] = {"subject", "age"};
  memcpy(columns + 2, marker_names, sizeof marker_names);
  table *file = table_read(path, COUNT(columns), columns);
  size_t rows = table_rows(file);
  if (rows > MOST_VISITS)
    fail("%s has %zu visits, but the limit is %d", path, rows, MOST_VISITS);
  visit *visits = order_visits(file);
  cohort self = make_cohort(rows, rows);
  for (size_t k = 0; k < rows; k++) {
    if (!k || strcmp(visits[k].name, visits[k - 1].name) != 0)
      add_subject(&self, visits[k].name);
    self.subjects[self.n_subjects - 1].visits++;
    self.ages[self.n_visits++] = visits[k].age;
  }
  if (self.n_subjects < 5)
    fail("%s has %zu subjects, but a population needs at least 5", path, self.n_subjects);
  for (size_t m = 0; m < MARKERS; m++) {
    double *values = table_numbers(file, marker_names[m], TABLE_GAPS);
    for (size_t k = 0; k < rows; k++)
      self.markers[k][m] = values[visits[k].row];
    free(values);
    rescale(&self, m);
  }
  free(visits);
  table_free(file);
  return self;
}
