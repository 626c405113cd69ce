/* Fitting a Gaussian process. Its mean and s^2 have closed forms, which leaves a search over the
 * logarithms of the length and the nugget. */
#include "analysis/discovery/process.h"

#include "numerics/linalg.h"
#include "numerics/optimise/minimise.h"
#include <math.h>

/* The search uses the first so many values. */
enum { MOST_SEARCHED = 400, LENGTHS = 9, MOST_STEPS = 20 };

static const double least_nugget = 1e-6;

typedef struct likelihood {
  fq_process *process;
  size_t count;
  const double *values; /* standardised */
  double *kernel, *factor, *inverse, *solved;
  double square; /* r'K^-1 r, with r the values less the mean */
} likelihood;

/* Entries too small to matter are 0, which keeps subnormal numbers out of the factorisation. */
static double correlation(double squared_distance, double length) {
  double exponent = squared_distance / (2 * length * length);
  return exponent < 40 ? exp(-exponent) : 0;
}

/* Sets the process's mean, length and weights, and gives the negative log likelihood. */
static double condition(likelihood *self, const double logs[2]) {
  fq_process *process = self->process;
  size_t n = self->count;
  size_t dim = process->dim;
  process->length = exp(logs[0]);
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < i; j++)
      self->factor[i * n + j] = self->kernel[i * n + j] = correlation(
          fq_squared_distance(dim, process->places + i * dim, process->places + j * dim),
          process->length);
    self->factor[i * n + i] = 1 + least_nugget + exp(logs[1]);
  }
  if (fq_cholesky(n, self->factor) != FDNNUQ_OK)
    return INFINITY;
  double *ones = self->solved + n;
  fq_copy(n, self->values, self->solved);
  fq_fill(n, 1, ones);
  fq_cholesky_solve(n, self->factor, 2, self->solved);
  double total = 0;
  double value = 0;
  for (size_t i = 0; i < n; i++) {
    total += ones[i];
    value += log(self->factor[i * n + i]);
  }
  process->mean = fq_dot(n, ones, self->values) / total;
  fq_copy(n, self->solved, process->weights);
  fq_axpy(n, -process->mean, ones, process->weights);
  self->square = fmax(fq_dot(n, process->weights, self->values), 1e-300);
  return value + n / 2.0 * log(self->square);
}

static void invert(likelihood *self) {
  size_t n = self->count;
  fq_fill(n * n, 0, self->inverse);
  for (size_t i = 0; i < n; i++)
    self->inverse[i * n + i] = 1;
  fq_cholesky_solve(n, self->factor, n, self->inverse);
}

/* The gradient is trace((K^-1 - n z z' / r'z) dK) / 2, with z the weights. */
static fdnnuq_status evaluate(void *context, const double *logs, double *value, double *gradient) {
  likelihood *self = context;
  const fq_process *process = self->process;
  size_t n = self->count;
  size_t dim = process->dim;
  gradient[0] = gradient[1] = 0;
  *value = fabs(logs[0]) < 12 && logs[1] < 8 ? condition(self, logs) : INFINITY;
  if (!isfinite(*value))
    return FDNNUQ_OK;
  invert(self);
  const double *z = process->weights;
  for (size_t i = 0; i < n; i++) {
    double scaled = n * z[i] / self->square;
    for (size_t j = 0; j < i; j++)
      gradient[0] += (self->inverse[i * n + j] - scaled * z[j]) * self->kernel[i * n + j] *
                     fq_squared_distance(dim, process->places + i * dim, process->places + j * dim);
    gradient[1] += self->inverse[i * n + i] - scaled * z[i];
  }
  gradient[0] /= process->length * process->length;
  gradient[1] *= exp(logs[1]) / 2;
  return FDNNUQ_OK;
}

/* The likelihood often has one mode that explains the values as signal and one as noise, so the
 * descent starts from the best of a grid. */
static fdnnuq_status search(likelihood *self, double logs[2], fq_arena *arena) {
  double least = INFINITY;
  for (size_t k = 0; k < 2 * (size_t)LENGTHS; k++) {
    double trial[2] = {-M_LN2 * (double)(k % LENGTHS), k < LENGTHS ? -3 : -13};
    double value = condition(self, trial);
    if (value < least) {
      least = value;
      fq_copy(2, trial, logs);
    }
  }
  fq_minimiser descent;
  fq_objective objective = {.n = 2, .evaluate = evaluate, .context = self, .method = FQ_BFGS};
  FQ_TRY(fq_minimiser_start(&descent, &objective, logs, arena));
  do {
    least = descent.value;
    FQ_TRY(fq_minimiser_step(&descent));
  } while (descent.value < least - 0.01 && descent.iterations < MOST_STEPS);
  return FDNNUQ_OK;
}

fdnnuq_status fq_process_fit(fq_process *process, const double *values, fq_arena *arena) {
  FQ_SCRATCH(scratch);
  size_t n = process->count;
  process->weights = fq_vector(arena, n);
  double *standard = fq_vector(&scratch, n);
  likelihood self = {.process = process,
                     .count = fq_min(n, MOST_SEARCHED),
                     .values = standard,
                     .kernel = fq_matrix(&scratch, n, n),
                     .factor = fq_matrix(&scratch, n, n),
                     .inverse = fq_matrix(&scratch, n, n),
                     .solved = fq_matrix(&scratch, 2, n)};
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_arena_status(&scratch));
  double centre = 0;
  double sd = 0;
  for (size_t i = 0; i < n; i++)
    centre += (values[i] - centre) / (i + 1);
  for (size_t i = 0; i < n; i++)
    sd = hypot(sd, (values[i] - centre) / sqrt(n));
  *process = (fq_process){n, process->dim, process->places, centre, 1, process->weights, 0};
  if (sd == 0)
    return FDNNUQ_OK;
  for (size_t i = 0; i < n; i++)
    standard[i] = (values[i] - centre) / sd;
  double logs[2] = {0};
  FQ_TRY(search(&self, logs, &scratch));
  self.count = n;
  if (!isfinite(condition(&self, logs)))
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "a Gaussian process could not be fitted");
  invert(&self);
  for (size_t i = 0; i < n; i++)
    process->error += pow(process->weights[i] / self.inverse[i * n + i], 2) / n;
  process->mean = centre + sd * process->mean;
  fq_scale(n, sd, process->weights);
  return FDNNUQ_OK;
}

/* The derivative of exp(-u^2 / 2) in x = l u, over itself: a Hermite polynomial. */
static double derivative_factor(size_t order, double offset, double length) {
  double u = offset / length;
  double last = 0;
  double factor = 1;
  for (size_t k = 0; k < order; k++) {
    double next = -(u * factor + k * last / length) / length;
    last = factor;
    factor = next;
  }
  return factor;
}

double fq_process_mean(const fq_process *self, const double *place,
                       const size_t orders[FQ_MOST_AXES]) {
  bool plain = orders[0] + orders[1] + orders[2] == 0;
  double sum = plain ? self->mean : 0;
  for (size_t i = 0; i < self->count; i++) {
    const double *other = self->places + i * self->dim;
    double entry = correlation(fq_squared_distance(self->dim, place, other), self->length);
    for (size_t a = 0; !plain && a < fq_min(self->dim, FQ_MOST_AXES); a++)
      entry *= derivative_factor(orders[a], place[a] - other[a], self->length);
    sum += self->weights[i] * entry;
  }
  return sum;
}
