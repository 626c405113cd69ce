/* -Laplace(u) + xi2 (exp(xi1 u) - 1) / xi1 = source, by five-point differences. */
#include "model/pde/loader.h"
#include "model/pde/poisson.h"
#include "model/pde/steady.h"
#include "numerics/linalg.h"
#include <math.h>

static const double AMPLITUDE = 100;

typedef struct {
  size_t n, output_n;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, n, FQ_INTEGER, "64", "[2, 2048]", "Interior nodes along each side."),
    FQ_OPTION(settings, output_n, FQ_INTEGER, "", "[1, 2048]",
              "Interpolate the outputs to a grid of this many nodes a side; by default, n."),
};
FQ_OPTION_TABLE(fq_diffusion_reaction_options, "fdnnuq_diffusion_reaction_create", rows);

typedef struct {
  fq_steady_model steady;
  size_t n, output_n;
  double *source;
  double *interpolation; /* [output_n][n], along one side */
} diffusion_model;

typedef struct {
  const diffusion_model *model;
  fq_poisson poisson;
  double *growth;  /* exp(xi1 u) at the latest residual */
  double *shifts;  /* the reaction's mean slope in each row */
  double *zeros;   /* a row of the boundary */
  double *halfway; /* [output_n][n], interpolated along one side */
} workspace;

/* result += -Laplace(u) */
static void add_diffusion(const workspace *work, const double *u, double *restrict result) {
  size_t n = work->model->n;
  double scale = (double)((n + 1) * (n + 1));
  for (size_t j = 0; j < n; j++, u += n, result += n) {
    const double *below = j ? u - n : work->zeros, *above = j + 1 < n ? u + n : work->zeros;
    result[0] += scale * (4 * u[0] - u[1] - (below[0] + above[0]));
    for (size_t i = 1; i + 1 < n; i++)
      result[i] += scale * (4 * u[i] - (u[i - 1] + u[i + 1]) - (below[i] + above[i]));
    result[n - 1] += scale * (4 * u[n - 1] - u[n - 2] - (below[n - 1] + above[n - 1]));
  }
}

/* (exp(z) - 1) / z and its derivative, by their series where the closed forms would cancel. */
static const double SERIES_BELOW = 4e-3;

static double secant(double z, double growth) {
  if (fabs(z) < SERIES_BELOW)
    return 1 + z * (1. / 2 + z * (1. / 6 + z * (1. / 24 + z / 120)));
  return (growth - 1) / z;
}

static double secant_slope(double z, double growth) {
  if (fabs(z) < SERIES_BELOW)
    return 1. / 2 + z * (1. / 3 + z * (1. / 8 + z / 30));
  return (growth * (z - 1) + 1) / (z * z);
}

/* The source is an eigenvector of the Laplacian, so the equation linearised at u = 0 has a closed
 * form. The maximum principle caps it where the reaction alone would balance the source. */
static int32_t guess(void *user, const double *xi, double *restrict u) {
  const diffusion_model *self = ((workspace *)user)->model;
  double sides = (double)(self->n + 1), half_wave = 2 * sides * sin(M_PI / sides);
  double gain = 1 / (2 * half_wave * half_wave + fmax(xi[1], 0));
  double rate = fabs(xi[0]);
  double cap = rate > 0 && xi[1] > 0 ? log1p(AMPLITUDE * rate / xi[1]) / rate : INFINITY;
  double highest = xi[0] > 0 ? cap : INFINITY, lowest = xi[0] < 0 ? -cap : -INFINITY;
  for (size_t i = 0; i < self->steady.n_state; i++) {
    double linear = gain * self->source[i];
    linear = linear < highest ? linear : highest;
    u[i] = linear > lowest ? linear : lowest;
  }
  return 0;
}

static int32_t residual(void *user, const double *xi, const double *u, double *restrict result) {
  const workspace *work = user;
  size_t count = work->model->steady.n_state;
  const double *source = work->model->source;
  double *growth = work->growth;
  for (size_t i = 0; i < count; i++)
    growth[i] = exp(xi[0] * u[i]);
  if (fabs(xi[0]) < SERIES_BELOW)
    for (size_t i = 0; i < count; i++)
      result[i] = xi[1] * u[i] * secant(xi[0] * u[i], growth[i]) - source[i];
  else
    for (size_t i = 0; i < count; i++)
      result[i] = xi[1] / xi[0] * (growth[i] - 1) - source[i];
  add_diffusion(work, u, result);
  return 0;
}

static int32_t linearise(void *user, const double *xi, const double *u) {
  workspace *work = user;
  size_t n = work->model->n;
  fq_fill(n, 0, work->shifts);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      work->shifts[j] += work->growth[j * n + i];
  fq_scale(n, fmax(xi[1], 0) / (double)n, work->shifts);
  fq_poisson_factor(&work->poisson, work->shifts);
  return 0;
}

static int32_t jacobian(void *user, const double *xi, const double *u, const double *v,
                        double *restrict result) {
  const workspace *work = user;
  for (size_t i = 0; i < work->model->steady.n_state; i++)
    result[i] = xi[1] * work->growth[i] * v[i];
  add_diffusion(work, v, result);
  return 0;
}

static int32_t precondition(void *user, const double *xi, const double *u, const double *v,
                            double *result) {
  fq_poisson_solve(&((workspace *)user)->poisson, v, result);
  return 0;
}

static int32_t input_transposed(void *user, const double *xi, const double *u, const double *v,
                                double *restrict result) {
  const workspace *work = user;
  result[0] = result[1] = 0;
  for (size_t i = 0; i < work->model->steady.n_state; i++) {
    result[0] += v[i] * xi[1] * u[i] * u[i] * secant_slope(xi[0] * u[i], work->growth[i]);
    result[1] += v[i] * u[i] * secant(xi[0] * u[i], work->growth[i]);
  }
  return 0;
}

/* Y = P U P' */
static int32_t interpolate(void *user, const double *xi, const double *u, double *y) {
  const workspace *work = user;
  size_t n = work->model->n, m = work->model->output_n;
  fq_gemm("NN", m, n, n, 1, work->model->interpolation, u, 0, work->halfway);
  fq_gemm("NT", m, m, n, 1, work->halfway, work->model->interpolation, 0, y);
  return 0;
}

static int32_t interpolate_adjoint(void *user, const double *xi, const double *u, const double *v,
                                   double *by_state, double *by_input) {
  const workspace *work = user;
  size_t n = work->model->n, m = work->model->output_n;
  fq_gemm("NN", m, n, m, 1, v, work->model->interpolation, 0, work->halfway);
  fq_gemm("TN", n, n, m, 1, work->model->interpolation, work->halfway, 0, by_state);
  return 0;
}

/* Cubics through the four nearest nodes, where nodes 0 and n + 1 are the boundary's zeros. */
static void fill_interpolation(size_t n, size_t output_n, double *weights) {
  for (size_t row = 0; row < output_n; row++) {
    double position = (double)((row + 1) * (n + 1)) / (double)(output_n + 1);
    size_t first = fq_min(fq_max((size_t)position, 1) - 1, n - 2);
    for (size_t node = fq_max(first, 1); node <= fq_min(first + 3, n); node++) {
      double weight = 1;
      for (size_t other = first; other <= first + 3; other++)
        if (other != node)
          weight *= (position - (double)other) / ((double)node - (double)other);
      weights[row * n + node - 1] = weight;
    }
  }
}

static fdnnuq_status workspace_create(const fq_steady_model *model, fq_arena *arena, void **user) {
  const diffusion_model *self = (const diffusion_model *)model;
  workspace *work = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  *work = (workspace){.model = self,
                      .growth = fq_vector(arena, model->n_state),
                      .shifts = fq_vector(arena, self->n),
                      .zeros = fq_vector(arena, self->n),
                      .halfway = fq_matrix(arena, self->output_n, self->n)};
  *user = work;
  return fq_poisson_init(&work->poisson, arena, self->n);
}

static fdnnuq_status discretise(diffusion_model *self) {
  fq_arena *arena = &self->steady.model.handle.arena;
  size_t n = self->n;
  double *wave = fq_vector(arena, n);
  self->source = fq_matrix(arena, n, n);
  self->interpolation = fq_matrix(arena, self->output_n, n);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < n; i++)
    wave[i] = sin(2 * M_PI * (double)(i + 1) / (double)(n + 1));
  fq_gemm("NT", n, n, 1, AMPLITUDE, wave, wave, 0, self->source);
  self->steady.n_state = n * n;
  self->steady.settings.residual_scale = AMPLITUDE * fq_dot(n, wave, wave); /* |source| */
  self->steady.user_create = workspace_create;
  /* The Jacobian and its preconditioner are symmetric. */
  self->steady.equations = (fq_equations){.guess = guess,
                                          .residual = residual,
                                          .linearise = linearise,
                                          .jacobian = jacobian,
                                          .precondition = precondition,
                                          .jacobian_transposed = jacobian,
                                          .precondition_transposed = precondition,
                                          .input_transposed = input_transposed};
  if (self->output_n != n) {
    fill_interpolation(n, self->output_n, self->interpolation);
    self->steady.equations.observe = interpolate;
    self->steady.equations.observe_adjoint = interpolate_adjoint;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_diffusion_reaction_create(fdnnuq_model **out, const char *options) {
  static const fq_model_kind kind = FQ_STEADY_KIND("diffusion-reaction");
  FQ_REQUIRE_OUT(out);
  FQ_SCRATCH(scratch);
  settings chosen;
  fq_newton_settings newton;
  const fq_option_group groups[] = {{&fq_diffusion_reaction_options, &chosen},
                                    {&fq_newton_options, &newton}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  size_t output_n = chosen.output_n ? chosen.output_n : chosen.n;
  FQ_OWNED diffusion_model *self = NULL;
  FQ_TRY(fq_model_create(&self, &kind, sizeof *self, 2, output_n * output_n));
  FQ_TRY(fq_petsc_load(&self->steady.petsc));
  self->n = chosen.n;
  self->output_n = output_n;
  self->steady.settings = newton;
  FQ_TRY(discretise(self));
  FQ_TRY(fdnnuq_model_set_names(&self->steady.model, (const char *[]){"xi1", "xi2"}, NULL));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
