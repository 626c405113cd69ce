/* Diffusion-reaction. A fine grid of solves would take minutes, so the quadrature runs on a
 * polynomial through the log likelihood, over a box that closes in on the posterior. */
#include "parts.h"

enum { OUTPUTS = 4096, MOST_NODES = 64 };
static const double least = 0.01;
static const double most = 10;

typedef struct {
  const fdnnuq_problem *problem;
  size_t n;
  double lower[2], upper[2];
  double nodes[2][MOST_NODES], weights[MOST_NODES], values[MOST_NODES][MOST_NODES];
} interpolant;

/* Lagrange's polynomials in log x, in barycentric form. */
static void basis(const interpolant *self, size_t axis, double x, double *out) {
  double total = 0;
  for (size_t k = 0; k < self->n; k++) {
    double gap = log(x / self->nodes[axis][k]);
    total += out[k] = self->weights[k] / (gap == 0 ? 1e-200 : gap);
  }
  for (size_t k = 0; k < self->n; k++)
    out[k] /= total;
}

static double interpolate(const void *context, const double *x) {
  const interpolant *self = context;
  double along[2][MOST_NODES];
  for (size_t axis = 0; axis < 2; axis++) {
    if (x[axis] < self->lower[axis] || x[axis] > self->upper[axis])
      return -INFINITY;
    basis(self, axis, x[axis], along[axis]);
  }
  double column[MOST_NODES] = {0};
  for (size_t i = 0; i < self->n; i++)
    for (size_t j = 0; j < self->n; j++)
      column[j] += along[0][i] * self->values[i][j];
  double sum = 0;
  for (size_t j = 0; j < self->n; j++)
    sum += along[1][j] * column[j];
  return sum;
}

/* Solves at Chebyshev's nodes. The error is the worst at 16 points between them. */
static fdnnuq_status fit(interpolant *self, double *error) {
  for (size_t k = 0; k < self->n; k++) {
    double angle = M_PI * ((double)k + 0.5) / (double)self->n;
    self->weights[k] = k % 2 ? -sin(angle) : sin(angle);
    for (size_t axis = 0; axis < 2; axis++)
      self->nodes[axis][k] =
          self->lower[axis] * pow(self->upper[axis] / self->lower[axis], (1 - cos(angle)) / 2);
  }
  for (size_t i = 0; i < self->n; i++)
    for (size_t j = 0; j < self->n; j++)
      ZOO_TRY(fdnnuq_problem_log_posterior(
          self->problem, (double[]){self->nodes[0][i], self->nodes[1][j]}, &self->values[i][j]));
  *error = 0;
  for (size_t probe = 0; probe < 16; probe++) {
    double x[2];
    for (size_t axis = 0; axis < 2; axis++) {
      const double *node = self->nodes[axis] + (axis ? probe / 4 : probe % 4) * (self->n - 2) / 3;
      x[axis] = (node[0] + node[1]) / 2;
    }
    double exact;
    ZOO_TRY(fdnnuq_problem_log_posterior(self->problem, x, &exact));
    *error = fmax(*error, fabs(interpolate(self, x) - exact));
  }
  return isfinite(*error) ? FDNNUQ_OK : FDNNUQ_NO_SOLUTION;
}

static fdnnuq_status integrate(const fdnnuq_problem *problem, zoo_reference *reference) {
  interpolant self = {problem, 14, {least, least}, {most, most}};
  zoo_integrand integrand = {.log_posterior = interpolate, .context = &self};
  ZOO_TRY(fdnnuq_problem_parts(problem, NULL, &integrand.prior));
  double error;
  ZOO_TRY(fit(&self, &error));
  while (error > 1e-3) {
    double lower[2];
    double upper[2];
    integrand.depth = 10 * error;
    zoo_locate(&integrand, lower, upper);
    double share = 1;
    for (size_t axis = 0; axis < 2; axis++) {
      share /= self.upper[axis] - self.lower[axis];
      self.lower[axis] = fmax(self.lower[axis], lower[axis]);
      self.upper[axis] = fmin(self.upper[axis], upper[axis]);
      share *= self.upper[axis] - self.lower[axis];
    }
    self.n += share > 0.3 ? 8 : 0;
    if (self.n > MOST_NODES)
      return FDNNUQ_ERROR_NUMERICAL;
    ZOO_TRY(fit(&self, &error));
  }
  integrand.depth = 0;
  zoo_integrate(&integrand, reference);
  reference->log_evidence.error += error;
  for (size_t axis = 0; axis < 2; axis++)
    for (size_t m = 0; m < ZOO_MEASURES; m++)
      reference->measures[axis][m].error += error * reference->measures[axis][ZOO_SD].value;
  return FDNNUQ_OK;
}

static int32_t solve_only(void *solver, const double *x, double *y) {
  fdnnuq_status status = fdnnuq_model_eval(solver, x, y);
  return status == FDNNUQ_OK ? 0 : status == FDNNUQ_NO_SOLUTION ? 1 : -1;
}

static fdnnuq_status make_model(bool adjoint, fdnnuq_model **out) {
  if (adjoint)
    return fdnnuq_diffusion_reaction_create(out, NULL);
  ZOO_OWNED fdnnuq_model *solver = NULL;
  ZOO_TRY(fdnnuq_diffusion_reaction_create(&solver, NULL));
  ZOO_TRY(fdnnuq_model_create(out, 2, OUTPUTS, solve_only, solver, "thread_safe=true"));
  ZOO_TRY(fdnnuq_on_release(*out, fdnnuq_release, solver));
  solver = NULL;
  return FDNNUQ_OK;
}

static fdnnuq_status pose(fdnnuq_model *model, const double *data, double sd, fdnnuq_problem **out,
                          zoo_reference *reference) {
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  ZOO_TRY(fdnnuq_prior_create(&prior));
  ZOO_TRY(fdnnuq_prior_add(prior, "xi1", "uniform", least, most, NULL));
  ZOO_TRY(fdnnuq_prior_add(prior, "xi2", "uniform", least, most, NULL));
  ZOO_TRY(zoo_gaussian_problem(&problem, model, prior, data, sd));
  if (reference)
    ZOO_TRY(integrate(problem, reference));
  if (out)
    *out = fdnnuq_retain(problem);
  return FDNNUQ_OK;
}

fdnnuq_status zoo_diffusion_reaction(const double *truth, double sd, uint64_t seed, bool adjoint,
                                     fdnnuq_problem **problem, zoo_reference *reference) {
  if (reference)
    zoo_reference_clear(reference, 2);
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_TRY(make_model(adjoint, &model));
  double data[OUTPUTS];
  ZOO_TRY(fdnnuq_model_eval(model, truth, data));
  for (size_t i = 0; i < OUTPUTS; i++)
    data[i] += sd * zoo_normal(&seed);
  return pose(model, data, sd, problem, reference);
}

static fdnnuq_status pose_stored(bool adjoint, fdnnuq_problem **out, zoo_reference *reference) {
  double data[OUTPUTS];
  ZOO_TRY(zoo_read(SOURCE_ROOT "/tests/data/diffusion_reaction/data.txt", OUTPUTS, data));
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_TRY(make_model(adjoint, &model));
  return pose(model, data, 0.01, out, reference);
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  return pose_stored(adjoint, out, NULL);
}

static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  return pose_stored(false, NULL, reference);
}

const zoo_entry zoo_diffusion = {
    "diffusion_reaction", "a nonlinear PDE with 4,096 outputs", 2, false, true, build, answer};
