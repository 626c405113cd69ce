/* Prints a reference for a zoo problem that has an adjoint, by plain Hamiltonian Monte Carlo:
 *   zoo_long_run groundwater 40 1500 > tests/zoo/groundwater.txt
 * It takes the problem's name, a number of batches and their length. The prior must be N(0, I).
 * Errors are the spread of the batches. */
#include "parts.h"

enum { MOST_OUTPUTS = 200, WARMUP_ROUNDS = 8, WARMUP_LENGTH = 600 };

typedef struct {
  double x[ZOO_MOST_DIM], gradient[ZOO_MOST_DIM], logp;
} point;

typedef struct {
  fdnnuq_problem *problem;
  fdnnuq_model *model;
  size_t dim;
  double factor[ZOO_MOST_DIM * ZOO_MOST_DIM], step; /* L L' is the inverse of the mass */
  uint64_t random;
  point at;
} chain;

static void evaluate(const chain *self, point *p) {
  double y[MOST_OUTPUTS];
  double in_y[MOST_OUTPUTS];
  double in_x[ZOO_MOST_DIM];
  if (fdnnuq_model_eval(self->model, p->x, y) != FDNNUQ_OK ||
      fdnnuq_problem_log_likelihood(self->problem, p->x, y, &p->logp, in_x, in_y) != FDNNUQ_OK ||
      fdnnuq_model_adjoint(self->model, p->x, in_y, p->gradient) != FDNNUQ_OK)
    p->logp = -INFINITY;
  for (size_t i = 0; i < self->dim; i++) {
    p->logp -= p->x[i] * p->x[i] / 2;
    p->gradient[i] -= p->x[i];
  }
}

static void kick(const chain *self, const point *p, double step, double *momentum) {
  for (size_t i = 0; i < self->dim; i++)
    for (size_t j = 0; j <= i; j++)
      momentum[j] += step * self->factor[i * self->dim + j] * p->gradient[i];
}

static double energy(const chain *self, const point *p, const double *momentum) {
  double sum = -p->logp;
  for (size_t i = 0; i < self->dim; i++)
    sum += momentum[i] * momentum[i] / 2;
  return sum;
}

/* Returns the probability of acceptance. The step varies, so that no stiff region is shut out. */
static double move(chain *self) {
  double momentum[ZOO_MOST_DIM] = {0};
  for (size_t i = 0; i < self->dim; i++)
    momentum[i] = zoo_normal(&self->random);
  point p = self->at;
  double before = energy(self, &p, momentum);
  double step = self->step * exp(0.4 * zoo_normal(&self->random));
  for (int leap = 0; leap < 12 && isfinite(p.logp); leap++) {
    kick(self, &p, step / 2, momentum);
    for (size_t i = 0; i < self->dim; i++)
      for (size_t j = 0; j <= i; j++)
        p.x[i] += step * self->factor[i * self->dim + j] * momentum[j];
    evaluate(self, &p);
    kick(self, &p, step / 2, momentum);
  }
  double gain = before - energy(self, &p, momentum);
  double chance = gain < 0 ? exp(gain) : gain >= 0;
  if (erfc(zoo_normal(&self->random) / M_SQRT2) / 2 < chance)
    self->at = p;
  return chance;
}

/* Tunes the step, and then takes the covariance of the round's draws for the next. */
static void warm_up(chain *self, size_t length) {
  size_t dim = self->dim;
  double mean[ZOO_MOST_DIM] = {0};
  ZOO_FREED double *moments = zoo_doubles(dim * dim);
  for (size_t n = 0; n < length; n++) {
    self->step *= exp(0.05 * (move(self) - 0.8));
    for (size_t i = 0; i < dim; i++) {
      mean[i] += self->at.x[i] / (double)length;
      for (size_t j = 0; j <= i; j++)
        moments[i * dim + j] += self->at.x[i] * self->at.x[j] / (double)length;
    }
  }
  for (size_t i = 0; i < dim; i++)
    for (size_t j = 0; j <= i; j++)
      self->factor[i * dim + j] = moments[i * dim + j] - mean[i] * mean[j] + 1e-6 * (i == j);
  zoo_cholesky(dim, self->factor);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. */
static void measure(size_t count, double *values, double *out) {
  qsort(values, count, sizeof *values, ascending);
  double sum = 0;
  double squares = 0;
  for (size_t n = 0; n < count; n++) {
    sum += values[n] / (double)count;
    squares += values[n] * values[n] / (double)count;
  }
  out[ZOO_MEAN] = sum;
  out[ZOO_SD] = sqrt(squares - sum * sum);
  out[ZOO_Q05] = values[count / 20];
  out[ZOO_Q95] = values[count - 1 - count / 20];
}

static void report(size_t batches, size_t length, double *values) {
  ZOO_FREED double *parts = zoo_doubles(batches * ZOO_MEASURES);
  for (size_t b = 0; b < batches; b++)
    measure(length, values + b * length, parts + b * ZOO_MEASURES);
  double whole[ZOO_MEASURES];
  measure(batches * length, values, whole);
  for (size_t m = 0; m < ZOO_MEASURES; m++) {
    double squares = 0;
    for (size_t b = 0; b < batches; b++)
      squares += pow(parts[b * ZOO_MEASURES + m] - whole[m], 2);
    printf("%8.5f %.5f%c", whole[m], sqrt(squares / (double)(batches * (batches - 1))),
           m + 1 < ZOO_MEASURES ? ' ' : '\n');
  }
}

int main(int argc, char **argv) {
  static chain self = {.step = 0.01, .random = 1};
  const zoo_entry *entry = argc == 4 ? zoo_find(argv[1]) : NULL;
  if (!entry || (entry != &zoo_groundwater && entry != &zoo_rotated) ||
      zoo_build(entry, true, &self.problem) != FDNNUQ_OK ||
      fdnnuq_problem_parts(self.problem, &self.model, NULL) != FDNNUQ_OK) {
    fprintf(stderr, "usage: zoo_long_run groundwater|rotated BATCHES LENGTH\n");
    return 2;
  }
  size_t batches = strtoul(argv[2], NULL, 10);
  size_t length = strtoul(argv[3], NULL, 10);
  size_t count = batches * length;
  self.dim = entry->dim;
  for (size_t i = 0; i < self.dim; i++)
    self.factor[i * self.dim + i] = 1;
  evaluate(&self, &self.at);
  for (size_t round = 0; round < WARMUP_ROUNDS; round++)
    warm_up(&self, WARMUP_LENGTH + 200 * round);
  ZOO_FREED double *draws = zoo_doubles(self.dim * count);
  double accepted = 0;
  for (size_t n = 0; n < count; n++) {
    accepted += move(&self);
    for (size_t i = 0; i < self.dim; i++)
      draws[i * count + n] = self.at.x[i];
  }
  printf("# zoo_long_run %s %zu %zu; acceptance %.2f\n", entry->name, batches, length,
         accepted / (double)count);
  printf("# A row for each parameter: mean, sd, 5%% and 95%% quantile, each with its error.\n");
  for (size_t i = 0; i < self.dim; i++)
    report(batches, length, draws + i * count);
  fdnnuq_release(self.problem);
  return 0;
}
