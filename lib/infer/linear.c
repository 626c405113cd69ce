#include "infer/linear.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include "numerics/special.h"
#include <math.h>

/* Up to this many parameters, a callback's whole Hessian is taken by differences. */
enum { MOST_DIFFERENCED = 16 };

void fq_features(const fdnnuq_prior *prior, size_t count, const double *z, double *u,
                 double *slopes) {
  enum { TILE = 128 };
  size_t n = prior->n_model;
  bool any = false;
  for (size_t j = 0; j < n; j++)
    any |= prior->bounded[prior->model_index[j]];
  fq_prior_inputs(prior, count, z, u);
  if (slopes && !any)
    fq_fill(count * n, 1, slopes);
  if (slopes && any)
    fq_elementary()->normal_density(count * n, u, slopes);
  for (size_t first = 0, j = 0; any && first < count * n; first += TILE) {
    double tails[TILE];
    size_t length = fq_min(TILE, count * n - first);
    fq_elementary()->normal_tail(length, u + first, tails);
    for (size_t i = first; i < first + length; i++, j = j + 1 < n ? j + 1 : 0)
      if (prior->bounded[prior->model_index[j]])
        u[i] = !signbit(u[i]) - copysign(tails[i - first], u[i]);
      else if (slopes)
        slopes[i] = 1;
  }
}

void fq_linear_allocate(fq_arena *arena, const fdnnuq_problem *problem, fq_linear *linear) {
  linear->z = fq_vector(arena, problem->prior->dim);
  linear->y = fq_vector(arena, problem->model->n_out);
  linear->jacobian = fq_matrix(arena, problem->prior->n_model, problem->model->n_out);
}

void fq_linear_copy(const fdnnuq_problem *problem, const fq_linear *from, fq_linear *to) {
  fq_copy(problem->prior->dim, from->z, to->z);
  fq_copy(problem->model->n_out, from->y, to->y);
  fq_copy(problem->prior->n_model * problem->model->n_out, from->jacobian, to->jacobian);
  to->misfit = from->misfit;
}

fdnnuq_status fq_linear_misfit(const fdnnuq_problem *problem, const fq_linear *linear,
                               const double *z, double *misfit, double *work) {
  const fdnnuq_prior *prior = problem->prior;
  size_t n_out = problem->model->n_out;
  double *x = work + n_out;
  double *u = x + prior->dim;
  double *centre = u + prior->dim;
  fq_features(prior, 1, z, u, NULL);
  fq_features(prior, 1, linear->z, centre, NULL);
  fq_axpy(prior->n_model, -1, centre, u);
  fq_copy(n_out, linear->y, work);
  fq_gemv('T', prior->n_model, n_out, 1, linear->jacobian, u, 1, work);
  fq_prior_map(prior, z, x);
  return fq_misfit(problem, x, work, misfit);
}

/* The misfit as a function of an array that the caller's other arguments point into. */
typedef struct {
  const fdnnuq_problem *problem;
  const fq_linear *linear; /* NULL if the array is y */
  const double *point;     /* z, or else x */
  double *work;            /* or else y */
} probe;

static fdnnuq_status probe_value(const probe *at, double *value) {
  return at->linear ? fq_linear_misfit(at->problem, at->linear, at->point, value, at->work)
                    : fq_misfit(at->problem, at->point, at->work, value);
}

typedef struct {
  double step, slope, bend; /* bend is the second difference, not divided by step^2 */
} difference;

/* Central differences in one entry, with the step adjusted until the bend is near 0.01. */
static fdnnuq_status differentiate(const probe *at, double *entry, double centre, double step,
                                   double longest, difference *out) {
  double held = *entry;
  *out = (difference){step, 0, 0};
  for (int trial = 0; trial < 8; trial++) {
    double up;
    double down;
    *entry = held + step;
    FQ_TRY(probe_value(at, &up));
    *entry = held - step;
    FQ_TRY(probe_value(at, &down));
    *entry = held;
    double bend = up + down - 2 * centre;
    double goal = fmax(0.01, 1e-9 * fabs(centre));
    if (!isfinite(bend)) {
      longest = step /= 16;
      continue;
    }
    *out = (difference){step, (up - down) / (2 * step), bend};
    double better = fmin(longest, step * fmin(sqrt(goal / (fabs(bend) + 1e-300)), 100));
    if (better > step / 4 && better < 4 * step)
      break;
    step = better;
  }
  return FDNNUQ_OK;
}

/* A callback's slope and the root of its curvature in each output. `slopes` may be NULL. */
static fdnnuq_status difference_outputs(const fdnnuq_problem *problem, const double *x, double *y,
                                        double *slopes, double *scales) {
  size_t n_out = problem->model->n_out;
  probe at = {problem, NULL, x, y};
  double centre;
  FQ_TRY(probe_value(&at, &centre));
  double typical = sqrt(fq_dot(n_out, y, y) / (double)n_out);
  difference change = {0};
  for (size_t i = 0; i < n_out; i++) {
    double size = fabs(y[i]) > 0 ? fabs(y[i]) : typical > 0 ? typical : 1;
    double longest = 0.1 * fmax(size, typical);
    /* Neighbouring outputs usually suit the same step. */
    double step = change.bend != 0 ? fmin(change.step, longest) : 1e-3 * size;
    FQ_TRY(differentiate(&at, y + i, centre, step, longest, &change));
    scales[i] = sqrt(fabs(change.bend)) / change.step;
    if (slopes)
      slopes[i] = change.slope;
    else if (fabs(change.bend) < 1e-6)
      scales[i] = fmax(scales[i], fabs(change.slope));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_output_scales(const fdnnuq_problem *problem, const double *z, const double *y,
                               double *scales) {
  enum { PROBES = 8 };
  size_t n_out = problem->model->n_out;
  FQ_SCRATCH(scratch);
  double *x = fq_vector(&scratch, problem->prior->dim);
  double *signs = fq_clone(&scratch, n_out, y);
  FQ_TRY(fq_arena_status(&scratch));
  fq_prior_map(problem->prior, z, x);
  if (problem->is_callback)
    return difference_outputs(problem, x, signs, NULL, scales);
  /* The diagonal of W'W from random signs, which is exact if the errors are independent. */
  fdnnuq_random random = fq_random_stream(0, "output scales", 0);
  fq_fill(n_out, 0, scales);
  for (int k = 0; k < PROBES; k++) {
    uint64_t bits = 0;
    for (size_t i = 0; i < n_out; i++, bits >>= 1) {
      bits = i % 64 ? bits : fq_random_bits(&random);
      signs[i] = (double)(2 * (int)(bits & 1) - 1);
    }
    fq_misfit_whiten(problem, x, y, true, 1, signs);
    for (size_t i = 0; i < n_out; i++)
      scales[i] += signs[i] * signs[i] / PROBES;
  }
  for (size_t i = 0; i < n_out; i++)
    scales[i] = sqrt(scales[i]);
  return FDNNUQ_OK;
}

/* Fills out->factor with the root of the Hessian, its eigenvalues made positive. It is scaled by
 * the steps while they are found, since the parameters' scales may be far apart. */
static fdnnuq_status difference_hessian(const probe *at, double *z, double centre,
                                        const difference *changes, fq_quadratic *out) {
  size_t dim = at->problem->prior->dim;
  FQ_SCRATCH(scratch);
  double *hessian = fq_matrix(&scratch, dim, dim);
  double *values = fq_vector(&scratch, dim);
  double *held = fq_clone(&scratch, dim, z);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < dim; i++) {
    hessian[i * dim + i] = changes[i].bend;
    for (size_t j = 0; j < i; j++) {
      double bend = -2 * centre - changes[i].bend - changes[j].bend;
      for (int sign = -1; sign <= 1; sign += 2) {
        double value;
        z[i] = held[i] + sign * changes[i].step;
        z[j] = held[j] + sign * changes[j].step;
        FQ_TRY(probe_value(at, &value));
        bend += value;
      }
      z[i] = held[i];
      z[j] = held[j];
      hessian[i * dim + j] = hessian[j * dim + i] = isfinite(bend) ? bend / 2 : 0;
    }
  }
  FQ_TRY(fq_eigen(dim, hessian, values));
  for (size_t i = 0; i < dim; i++)
    for (size_t k = 0; k < dim; k++)
      out->factor[i * dim + k] = hessian[k * dim + i] * sqrt(fabs(values[k])) / changes[i].step;
  return FDNNUQ_OK;
}

static fdnnuq_status expand_by_differences(const probe *at, double *z, double centre,
                                           fq_quadratic *out) {
  size_t dim = at->problem->prior->dim;
  difference changes[MOST_DIFFERENCED];
  for (size_t i = 0; i < dim; i++) {
    FQ_TRY(differentiate(at, z + i, centre, 1e-3, 0.02, &changes[i]));
    out->gradient[i] = changes[i].slope;
  }
  return difference_hessian(at, z, centre, changes, out);
}

/* Fills in what the misfit owes to x directly, and its gradient in y. Whitens out->factor. */
static fdnnuq_status expand_likelihood(fq_arena *scratch, const fdnnuq_problem *problem,
                                       const double *z, double *y, double *in_y,
                                       fq_quadratic *out) {
  const fdnnuq_prior *prior = problem->prior;
  size_t n_out = problem->model->n_out;
  double *x = fq_vector(scratch, prior->dim);
  double *stretch = fq_vector(scratch, prior->dim);
  double *values = fq_vector(scratch, fq_max(n_out, prior->dim));
  FQ_TRY(fq_arena_status(scratch));
  fq_prior_map(prior, z, x);
  double misfit;
  if (!problem->is_callback) {
    FQ_TRY(fq_misfit_gradient(problem, x, y, &misfit, out->gradient, in_y));
    fq_misfit_whiten(problem, x, y, false, prior->dim, out->factor);
    fq_misfit_direct_information(problem, x, y, values);
    fq_fill(prior->dim, 1, stretch);
    fq_prior_pullback(prior, 1, z, x, stretch);
    fq_prior_pullback(prior, 1, z, x, out->gradient);
    for (size_t k = 0; k < problem->n_direct; k++)
      out->extra[problem->direct[k]] = values[k] * pow(stretch[problem->direct[k]], 2);
    return FDNNUQ_OK;
  }
  FQ_TRY(difference_outputs(problem, x, y, in_y, values));
  for (size_t i = 0; i < prior->dim * n_out; i++)
    out->factor[i] *= values[i % n_out];
  /* A model with no slope shows the direct dependence alone. */
  fq_linear still = {
      .z = (double *)z, .y = y, .jacobian = fq_matrix(scratch, prior->n_model, n_out)};
  double *moved = fq_clone(scratch, prior->dim, z);
  probe at = {problem, &still, moved, fq_vector(scratch, n_out + 3 * prior->dim)};
  FQ_TRY(fq_arena_status(scratch));
  FQ_TRY(probe_value(&at, &misfit));
  for (size_t i = 0; i < prior->dim; i++) {
    difference change;
    FQ_TRY(differentiate(&at, moved + i, misfit, 0.02, 0.02, &change));
    out->gradient[i] = change.slope;
    out->extra[i] = fabs(change.bend) / (change.step * change.step);
  }
  return FDNNUQ_OK;
}

/* What overflowed says nothing, and must not reach a factorisation. */
static void discard_overflow(size_t count, double *values) {
  if (!(fq_dot(count, values, values) < 1e250))
    fq_fill(count, 0, values);
}

fdnnuq_status fq_linear_expand(fq_arena *arena, const fdnnuq_problem *problem,
                               const fq_linear *linear, const double *z, fq_quadratic *out) {
  const fdnnuq_prior *prior = problem->prior;
  size_t dim = prior->dim;
  size_t n_out = problem->model->n_out;
  bool differenced = problem->is_callback && dim <= MOST_DIFFERENCED;
  size_t columns = differenced ? dim : n_out;
  *out = (fq_quadratic){fq_vector(arena, dim), fq_vector(arena, dim),
                        fq_matrix(arena, dim, columns), columns};
  double *moved = fq_clone(arena, dim, z);
  double *slopes = fq_vector(arena, dim);
  double *in_y = fq_vector(arena, n_out);
  probe at = {problem, linear, moved, fq_vector(arena, n_out + 3 * dim)};
  FQ_TRY(fq_arena_status(arena));
  double centre;
  FQ_TRY(probe_value(&at, &centre));
  if (differenced) {
    FQ_TRY(expand_by_differences(&at, moved, centre, out));
  } else {
    fq_features(prior, 1, z, moved, slopes);
    for (size_t j = 0; j < prior->n_model; j++)
      fq_axpy(n_out, slopes[j], linear->jacobian + j * n_out,
              out->factor + prior->model_index[j] * n_out);
    FQ_TRY(expand_likelihood(arena, problem, z, at.work, in_y, out));
    for (size_t j = 0; j < prior->n_model; j++) {
      size_t i = prior->model_index[j];
      double pull = slopes[j] * fq_dot(n_out, linear->jacobian + j * n_out, in_y);
      out->gradient[i] += pull;
      /* Against a bound, the bend of NormalCDF gives most of the curvature. */
      out->extra[i] += prior->bounded[i] ? fmax(0, -z[i] * pull) : 0;
    }
  }
  discard_overflow(dim, out->gradient);
  discard_overflow(dim, out->extra);
  discard_overflow(dim * columns, out->factor);
  return FDNNUQ_OK;
}

fdnnuq_status fq_linear_laplace(fq_arena *arena, const fdnnuq_problem *problem,
                                const fq_linear *linear, fq_gaussian *out) {
  size_t dim = problem->prior->dim;
  FQ_SCRATCH(scratch);
  fq_quadratic near;
  FQ_TRY(fq_linear_expand(&scratch, problem, linear, linear->z, &near));
  const double least = 0.01;
  size_t columns = near.columns;
  for (size_t i = 0; i < dim; i++)
    columns += near.extra[i] > least;
  double *factor = fq_matrix(&scratch, dim, columns);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0, column = near.columns; i < dim; i++) {
    fq_copy(near.columns, near.factor + i * near.columns, factor + i * columns);
    if (near.extra[i] > least)
      factor[i * columns + column++] = sqrt(near.extra[i]);
  }
  return fq_gaussian_from_precision(arena, dim, linear->z, columns, factor, out);
}
