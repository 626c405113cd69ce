#include "infer/radial.h"

#include "numerics/linalg.h"
#include <math.h>

/* Points at which gradients are taken, to learn the metric. */
enum { PROBES = 160 };

struct fq_radial {
  fq_handle handle;
  size_t rows, n_in, n_out;
  double *centre, *slope;
  double *metric;  /* A: [n_in][n_in] */
  double *points;  /* A (x_i - centre): [rows][n_in] */
  double *squares; /* their squared lengths */
  double *weights; /* [rows][n_out] */
  double ridge;
};

static const fq_class radial_class = {"radial basis", NULL};

/* k(s) = (1 + s)^-4, a Gaussian but for its longer tail, needs no exponential. This turns inner
 * products with a point of squared length `square` into k, and into -dk/ds unless that is NULL. */
static void apply_kernel(const fq_radial *self, double square, double *restrict values,
                         double *restrict slopes) {
  for (size_t i = 0; i < self->rows; i++) {
    double root = 1 / (1 + fabs(square + self->squares[i] - 2 * values[i]));
    values[i] = root * root * (root * root);
    if (slopes)
      slopes[i] = 4 * root * values[i];
  }
}

size_t fq_radial_work_doubles(const fq_radial *self) {
  return 2 * (self->n_in + self->rows);
}

void fq_radial_eval(const fq_radial *self, const double *x, double *y, double *work) {
  size_t n = self->n_in;
  double *point = work + n;
  double *values = point + n;
  fq_subtract(n, x, self->centre, work);
  fq_gemv('N', self->n_out, n, 1, self->slope, work, 0, y);
  fq_gemv('N', n, n, 1, self->metric, work, 0, point);
  fq_gemv('N', self->rows, n, 1, self->points, point, 0, values);
  apply_kernel(self, fq_dot(n, point, point), values, values + self->rows);
  fq_gemv('T', self->rows, self->n_out, 1, self->weights, values, 1, y);
}

void fq_radial_pullback(const fq_radial *self, const double *v, double *jt_v, double *work) {
  size_t n = self->n_in;
  double *point = work + n;
  double *pulls = point + n;
  fq_gemv('N', self->rows, self->n_out, 2, self->weights, v, 0, pulls);
  double total = fq_dot(self->rows, pulls, pulls + self->rows);
  for (size_t i = 0; i < self->rows; i++)
    pulls[i] *= pulls[self->rows + i];
  fq_gemv('T', self->rows, n, 1, self->points, pulls, -total, point);
  fq_gemv('T', n, n, 1, self->metric, point, 0, jt_v);
  fq_gemv('T', self->n_out, n, 1, self->slope, v, 1, jt_v);
}

typedef struct {
  const fq_network_fit *fit;
  fq_radial *self;
  double *offsets, *spreads, *residuals; /* x - centre; each input's rms; y less the slope's part */
  double *kernel, *factor, *trial, *errors;
} lesson;

/* Scales the metric so that the kernel is flat: it then acts as a polynomial of rising degree. */
static void place_points(lesson *l) {
  const double mean_square = 1.0 / 32;
  fq_radial *self = l->self;
  size_t n = self->n_in;
  fq_gemm("NT", self->rows, n, n, 1, l->offsets, self->metric, 0, self->points);
  double total = fq_dot(self->rows * n, self->points, self->points) + 1e-300;
  fq_scale(n * n, sqrt(mean_square * (double)self->rows / total), self->metric);
  fq_scale(self->rows * n, sqrt(mean_square * (double)self->rows / total), self->points);
  for (size_t i = 0; i < self->rows; i++)
    self->squares[i] = fq_dot(n, self->points + i * n, self->points + i * n);
  fq_gemm("NT", self->rows, self->rows, n, 1, self->points, self->points, 0, l->kernel);
  for (size_t i = 0; i < self->rows; i++)
    apply_kernel(self, self->squares[i], l->kernel + i * self->rows, NULL);
}

/* Solves for the weights, and keeps them if their leave-one-out error is under *best. Without
 * `best`, it keeps them unscored, which takes half the time. */
static fdnnuq_status try_ridge(lesson *l, double ridge, double *best) {
  fq_radial *self = l->self;
  size_t rows = self->rows;
  fq_copy(rows * rows, l->kernel, l->factor);
  for (size_t i = 0; i < rows; i++)
    l->factor[i * rows + i] += ridge / l->fit->weights[i];
  FQ_TRY(fq_cholesky(rows, l->factor));
  fq_transpose(rows, self->n_out, l->residuals, l->trial);
  fq_cholesky_solve(rows, l->factor, self->n_out, l->trial);
  if (best) {
    fq_cholesky_inverse_diagonal(rows, l->factor, l->errors);
    double score = 0;
    for (size_t i = 0; i < rows * self->n_out; i++)
      score += l->fit->weights[i % rows] * pow(l->trial[i] / l->errors[i % rows], 2);
    if (score >= *best)
      return FDNNUQ_OK;
    *best = score;
    for (size_t i = 0; i < rows * self->n_out; i++)
      l->fit->left_out[i % rows * self->n_out + i / rows] = l->trial[i] / l->errors[i % rows];
  }
  self->ridge = ridge;
  fq_transpose(self->n_out, rows, l->trial, self->weights);
  return fq_progress_poll(l->fit->progress);
}

/* Walks by powers of 10 while the error falls. Many rows make do with one step. */
static fdnnuq_status choose_ridge(lesson *l, int first_way) {
  double best = INFINITY;
  double start = l->self->ridge;
  int most = l->self->rows > 600 ? 1 : 4;
  FQ_TRY(try_ridge(l, start, &best));
  for (int way = first_way, turn = 0; turn < 2 && l->self->ridge == start && turn < most;
       way = -way, turn++)
    for (int step = 1; step <= most; step++) {
      double ridge = fmax(start * pow(10, way * step), 1e-11);
      FQ_TRY(try_ridge(l, ridge, &best));
      if (l->self->ridge != ridge)
        break;
    }
  return FDNNUQ_OK;
}

/* A'A becomes the square root of the covariance of the fit's gradients, in inputs of unit spread.
 * So the directions in which the slope changes are stretched, and the idle ones shrink away. */
static fdnnuq_status learn_metric(lesson *l) {
  fq_radial *self = l->self;
  size_t n = self->n_in;
  size_t rows = self->rows;
  size_t probes = fq_min(PROBES, rows);
  FQ_SCRATCH(scratch);
  double *slopes = fq_matrix(&scratch, probes, rows);
  double *pulls = fq_matrix(&scratch, probes, rows);
  double *gradients = fq_matrix(&scratch, probes + 1, n);
  double *square = fq_matrix(&scratch, 2 * n, n);
  FQ_TRY(fq_arena_status(&scratch));
  double *mean = gradients + probes * n;
  for (size_t p = 0; p < probes; p++)
    for (size_t i = 0; i < rows; i++) {
      double k = l->kernel[p * rows / probes * rows + i];
      slopes[p * rows + i] = k * sqrt(sqrt(k));
    }
  for (size_t k = 0; k < self->n_out; k++) {
    fq_fill(n, 0, mean);
    for (size_t p = 0; p < probes; p++) {
      double total = 0;
      for (size_t i = 0; i < rows; i++)
        total += pulls[p * rows + i] = slopes[p * rows + i] * self->weights[i * self->n_out + k];
      fq_copy(n, self->points + p * rows / probes * n, gradients + p * n);
      fq_scale(n, -total, gradients + p * n);
    }
    fq_gemm("NN", probes, n, rows, 1, pulls, self->points, 1, gradients);
    for (size_t p = 0; p < probes; p++)
      fq_axpy(n, 1 / (double)probes, gradients + p * n, mean);
    for (size_t p = 0; p < probes; p++)
      fq_axpy(n, -1, mean, gradients + p * n);
    fq_gemm("TN", n, n, probes, 1, gradients, gradients, 1, square);
  }
  for (size_t i = 0; i < n * n; i++)
    self->metric[i] *= l->spreads[i % n];
  fq_gemm("NN", n, n, n, 1, square, self->metric, 0, square + n * n);
  fq_gemm("TN", n, n, n, 1, self->metric, square + n * n, 0, square);
  FQ_TRY(fq_eigen(n, square, mean));
  for (size_t i = 0; i < n * n; i++)
    self->metric[i] =
        square[i] * pow(fmax(mean[i / n] / (mean[0] + 1e-300), 1e-7), 0.25) / l->spreads[i % n];
  return FDNNUQ_OK;
}

static fdnnuq_status prepare(fq_arena *scratch, lesson *l) {
  const fq_network_fit *fit = l->fit;
  fq_radial *self = l->self;
  fq_arena *arena = &self->handle.arena;
  size_t n = self->n_in = fit->n_in;
  size_t rows = self->rows = fit->rows;
  self->n_out = fit->n_out;
  self->centre = fq_clone(arena, n, fit->x);
  self->slope =
      fit->slope ? fq_clone(arena, fit->n_out * n, fit->slope) : fq_matrix(arena, fit->n_out, n);
  self->metric = fq_matrix(arena, n, n);
  self->points = fq_matrix(arena, rows, n);
  self->squares = fq_vector(arena, rows);
  self->weights = fq_matrix(arena, rows, fit->n_out);
  l->offsets = fq_matrix(scratch, rows, n);
  l->spreads = fq_vector(scratch, n);
  l->residuals = fq_clone(scratch, rows * fit->n_out, fit->y);
  l->kernel = fq_matrix(scratch, rows, rows);
  l->factor = fq_matrix(scratch, rows, rows);
  l->trial = fq_matrix(scratch, rows, fit->n_out);
  l->errors = fq_vector(scratch, rows);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_arena_status(scratch));
  for (size_t i = 0; i < rows * n; i++) {
    l->offsets[i] = fit->x[i] - self->centre[i % n];
    l->spreads[i % n] += fit->weights[i / n] * pow(fit->x[i] - fit->centre[i % n], 2);
  }
  for (size_t j = 0; j < n; j++)
    self->metric[j * n + j] = 1 / (l->spreads[j] = sqrt(l->spreads[j] + 1e-200));
  fq_gemm("NT", rows, fit->n_out, n, -1, l->offsets, self->slope, 1, l->residuals);
  return FDNNUQ_OK;
}

fdnnuq_status fq_radial_train(fq_radial **out, const fq_network_fit *fit, const fq_radial *start) {
  FQ_SCRATCH(scratch);
  FQ_OWNED fq_radial *self = NULL;
  FQ_TRY(fq_handle_create(&self, &radial_class, sizeof *self));
  lesson l = {fit, self};
  FQ_TRY(prepare(&scratch, &l));
  self->ridge = start ? start->ridge : 1e-3;
  if (start)
    fq_copy(fit->n_in * fit->n_in, start->metric, self->metric);
  for (int round = start ? 1 : 3; round > 0; round--) {
    place_points(&l);
    FQ_TRY(try_ridge(&l, self->ridge, NULL));
    FQ_TRY(learn_metric(&l));
  }
  place_points(&l);
  FQ_TRY(choose_ridge(&l, fit->seed % 2 ? 1 : -1));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
