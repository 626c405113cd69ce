/* One step of the search for a mode: Levenberg-Marquardt on the linearised model. The likelihood
 * and the prior stay exact, so parameters that the solver ignores are optimised without solves. */
#include "infer/linear.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_ITERATIONS = 12 };

double fq_prior_energy(const fdnnuq_prior *prior, bool in_user_units, const double *z,
                       double *work) {
  if (!in_user_units)
    return fq_dot(prior->dim, z, z) / 2;
  fq_prior_map(prior, z, work);
  return -fq_prior_log_density(prior, work);
}

/* In the user's units the energy gains L = log dx/dz. Its curvature is taken in x, and mapped. */
static fdnnuq_status add_prior(fq_arena *arena, const fdnnuq_prior *prior, bool in_user_units,
                               const double *z, fq_quadratic *near) {
  const double h = 1e-3;
  size_t dim = prior->dim;
  double *stretch = fq_matrix(arena, 5, dim);
  FQ_TRY(fq_arena_status(arena));
  fq_fill(3 * dim, 1, stretch);
  for (size_t k = 0; in_user_units && k < 3; k++) {
    double *moved = stretch + 3 * dim;
    for (size_t i = 0; i < dim; i++)
      moved[i] = z[i] + h * ((double)k - 1);
    fq_prior_map(prior, moved, moved + dim);
    fq_prior_pullback(prior, 1, moved, moved + dim, stretch + k * dim);
  }
  for (size_t i = 0; i < dim; i++) {
    double slope = 0;
    double bend = 0;
    if (stretch[i] > 0 && stretch[2 * dim + i] > 0 && stretch[i] != stretch[2 * dim + i]) {
      slope = log(stretch[2 * dim + i] / stretch[i]) / (2 * h);
      bend = log(stretch[2 * dim + i] / stretch[dim + i] * stretch[i] / stretch[dim + i]) / (h * h);
    }
    near->gradient[i] += z[i] + slope;
    near->extra[i] += fmax(fabs(1 + bend - (z[i] + slope) * slope), 1e-4);
  }
  return FDNNUQ_OK;
}

/* Solves (F F' + diag(extra) + damping on the solver's inputs) step = -gradient. */
typedef struct {
  const fdnnuq_prior *prior;
  fq_quadratic near;
  bool dual; /* many more parameters than outputs: factorise on the outputs' side */
  double *gram, *square, *diagonal, *scaled, *small;
} equations;

static fdnnuq_status prepare(fq_arena *arena, equations *s) {
  size_t dim = s->prior->dim;
  size_t columns = s->near.columns;
  s->dual = dim > 128 && dim > 2 * columns;
  size_t n = s->dual ? columns : dim;
  s->gram = fq_matrix(arena, n, n);
  s->square = fq_matrix(arena, n, n);
  s->diagonal = fq_vector(arena, dim);
  s->scaled = fq_matrix(arena, s->dual ? dim : 0, columns);
  s->small = fq_vector(arena, n);
  FQ_TRY(fq_arena_status(arena));
  if (!s->dual)
    fq_add_gram('N', dim, columns, s->near.factor, s->gram, dim);
  return FDNNUQ_OK;
}

static bool solve(equations *s, double damping, double *step) {
  size_t dim = s->prior->dim;
  size_t columns = s->near.columns;
  size_t n = s->dual ? columns : dim;
  fq_copy(dim, s->near.extra, s->diagonal);
  for (size_t j = 0; j < s->prior->n_model; j++)
    s->diagonal[s->prior->model_index[j]] += damping;
  for (size_t i = 0; i < dim; i++)
    step[i] = -s->near.gradient[i] / (s->dual ? s->diagonal[i] : 1);
  if (s->dual) {
    for (size_t i = 0; i < dim * columns; i++)
      s->scaled[i] = s->near.factor[i] / s->diagonal[i / columns];
    fq_gemm("TN", n, n, dim, 1, s->near.factor, s->scaled, 0, s->gram);
  }
  fq_copy(n * n, s->gram, s->square);
  for (size_t i = 0; i < n; i++)
    s->square[i * n + i] += 1e-15 * s->gram[i * n + i] + (s->dual ? 1 : s->diagonal[i]);
  if (fq_cholesky(n, s->square) != FDNNUQ_OK)
    return false;
  if (s->dual)
    fq_gemv('T', dim, n, 1, s->near.factor, step, 0, s->small);
  fq_cholesky_solve(n, s->square, 1, s->dual ? s->small : step);
  if (s->dual)
    fq_gemv('N', dim, n, -1, s->scaled, s->small, 1, step);
  return fq_all_finite(dim, step);
}

static double input_distance(const fdnnuq_prior *prior, const double *a, const double *b) {
  double sum = 0;
  for (size_t j = 0; j < prior->n_model; j++) {
    size_t i = prior->model_index[j];
    sum += (a[i] - (b ? b[i] : 0)) * (a[i] - (b ? b[i] : 0));
  }
  return sqrt(sum);
}

/* The least damping, to within a factor of 2, whose step stays inside the radius. */
static double find_damping(equations *s, double radius, double *step) {
  if (solve(s, 0, step) && input_distance(s->prior, step, NULL) <= radius)
    return 0;
  double low = 0.1;
  double high = 1 + sqrt(fq_dot(s->prior->dim, s->near.gradient, s->near.gradient)) / radius;
  while (high > 2 * low) {
    double middle = sqrt(low * high);
    if (solve(s, middle, step) && input_distance(s->prior, step, NULL) <= radius)
      high = middle;
    else
      low = middle;
  }
  if (!solve(s, high, step))
    fq_fill(s->prior->dim, 0, step);
  return high;
}

/* The Gauss-Newton direction at step->z. The first one fixes the damping. */
static fdnnuq_status find_direction(const fdnnuq_problem *problem, const fq_linear *linear,
                                    const fq_trust_step *step, double *damping, double *direction) {
  const fdnnuq_prior *prior = problem->prior;
  FQ_SCRATCH(scratch);
  equations s = {.prior = prior};
  FQ_TRY(fq_linear_expand(&scratch, problem, linear, step->z, &s.near));
  FQ_TRY(add_prior(&scratch, prior, step->in_user_units, step->z, &s.near));
  FQ_TRY(prepare(&scratch, &s));
  if (*damping < 0) {
    *damping = find_damping(&s, step->radius, direction);
    return FDNNUQ_OK;
  }
  for (size_t j = 0; j < prior->n_model; j++) {
    size_t i = prior->model_index[j];
    s.near.gradient[i] += *damping * (step->z[i] - linear->z[i]);
  }
  if (!solve(&s, *damping, direction))
    fq_fill(prior->dim, 0, direction);
  return FDNNUQ_OK;
}

static bool is_quadratic(const fdnnuq_problem *problem, const fq_trust_step *step) {
  bool quadratic = problem->is_gaussian && !step->in_user_units;
  for (size_t i = 0; i < problem->prior->dim; i++)
    quadratic &= !problem->prior->bounded[i];
  return quadratic;
}

fdnnuq_status fq_linear_minimise(const fdnnuq_problem *problem, const fq_linear *linear,
                                 fq_trust_step *step) {
  const fdnnuq_prior *prior = problem->prior;
  size_t dim = prior->dim;
  FQ_SCRATCH(scratch);
  double *direction = fq_vector(&scratch, dim);
  double *next = fq_vector(&scratch, dim);
  double *work = fq_vector(&scratch, problem->model->n_out + 3 * dim);
  FQ_TRY(fq_arena_status(&scratch));
  fq_copy(dim, linear->z, step->z);
  double first = linear->misfit + fq_prior_energy(prior, step->in_user_units, step->z, work);
  double damping = -1;
  double penalised = step->energy = first;
  step->length = 0;
  step->constrained = false;
  for (int left = is_quadratic(problem, step) ? 1 : MOST_ITERATIONS; left > 0; left--) {
    FQ_TRY(find_direction(problem, linear, step, &damping, direction));
    double before = penalised;
    for (int halving = 0; halving < 20 && penalised == before; halving++) {
      for (size_t i = 0; i < dim; i++)
        next[i] = step->z[i] + ldexp(direction[i], -halving);
      double length = input_distance(prior, next, linear->z);
      step->constrained |= length > 1.5 * step->radius;
      if (length > 1.5 * step->radius)
        continue;
      double energy;
      FQ_TRY(fq_linear_misfit(problem, linear, next, &energy, work));
      energy += fq_prior_energy(prior, step->in_user_units, next, work);
      if (energy + damping * length * length / 2 < penalised) {
        penalised = energy + damping * length * length / 2;
        step->energy = energy;
        step->length = length;
        fq_copy(dim, next, step->z);
      }
    }
    if (before - penalised <= 1e-3 * fmin(first - penalised, 10))
      break;
  }
  step->constrained |= damping > 0;
  return FDNNUQ_OK;
}
