#include "bayes/problem.h"

#include "base/text.h"
#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include <math.h>

static void destroy(void *handle) {
  fdnnuq_problem *self = handle;
  fdnnuq_release(self->model);
  fdnnuq_release(self->prior);
  fdnnuq_release(self->likelihood);
  fdnnuq_release(self->surrogate);
  fdnnuq_release(self->coarse);
}

const fq_class fq_problem_class = {"problem", destroy};

/* Whether two names are the same but for the case of ASCII letters, in any locale. */
static bool same_name(const char *a, const char *b) {
  for (; *a && *b; a++, b++)
    if (*a != *b && ((*a ^ *b) != 0x20 || (*a | 0x20) < 'a' || (*a | 0x20) > 'z'))
      return false;
  return *a == *b;
}

/* Inputs go to the solver by position, so a name that points elsewhere is a mix-up. */
static fdnnuq_status check_order(const fdnnuq_model *model, const fdnnuq_prior *prior) {
  for (size_t i = 0; model->input_names && i < model->n_in; i++) {
    const char *label = prior->labels[prior->model_index[i]];
    if (same_name(label, model->input_names[i]))
      continue;
    for (size_t j = 0; j < model->n_in; j++)
      FQ_REQUIRE(!same_name(label, model->input_names[j]),
                 "parameter '%s' would go to the model's input %zu, '%s', but that name is input "
                 "%zu's; add the parameters in the model's order, or rename its inputs with "
                 "fdnnuq_model_set_names",
                 label, i, model->input_names[i], j);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_create(fdnnuq_problem **out, fdnnuq_model *model, fdnnuq_prior *prior,
                                    fdnnuq_likelihood *likelihood) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_REQUIRE_HANDLE(likelihood, &fq_likelihood_class);
  FQ_REQUIRE(prior->dim > 0, "the prior has no parameters");
  FQ_REQUIRE(prior->n_model == model->n_in,
             "the model has %zu inputs, but the prior gives it %zu parameters%s", model->n_in,
             prior->n_model,
             prior->n_model > model->n_in
                 ? "; one that only the likelihood sees needs to_model=false"
                 : "");
  FQ_TRY(check_order(model, prior));
  FQ_OWNED fdnnuq_problem *self = NULL;
  FQ_TRY(fq_handle_create((void *)&self, &fq_problem_class, sizeof *self));
  self->model = fdnnuq_retain(model);
  FQ_TRY(fq_prior_copy(&self->prior, prior));
  FQ_TRY(fq_likelihood_bind(self, likelihood));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

/* Resizes one of the problem's arrays. After a failure the problem is as it was. */
static fdnnuq_status resize(fdnnuq_problem *problem, double **array, size_t rows, size_t columns) {
  fq_arena *arena = &problem->handle.arena;
  *array = fq_arena_resize(arena, *array, rows, columns, sizeof(double));
  fdnnuq_status status = fq_arena_status(arena);
  arena->failed = false;
  return status;
}

fdnnuq_status fdnnuq_problem_set_starts(fdnnuq_problem *problem, size_t count, const double *x) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_REQUIRE(x || !count, "x is NULL");
  size_t dim = problem->prior->dim;
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, count, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(fq_prior_unmap(problem->prior, x + i * dim, z + i * dim) == FDNNUQ_OK,
               "the start of chain %zu: %s", i, fdnnuq_last_error());
  FQ_TRY(resize(problem, &problem->starts, count, dim));
  fq_copy(count * dim, z, problem->starts);
  problem->n_starts = count;
  return FDNNUQ_OK;
}

static fdnnuq_status set_cheap_model(const fdnnuq_problem *problem, fdnnuq_model **slot,
                                     fdnnuq_model *cheap, const char *what) {
  if (cheap) {
    FQ_TRY(fq_handle_check(cheap, &fq_model_class, what));
    FQ_REQUIRE(cheap->n_in == problem->model->n_in && cheap->n_out == problem->model->n_out,
               "%s has %zu inputs and %zu outputs, but the model has %zu and %zu", what,
               cheap->n_in, cheap->n_out, problem->model->n_in, problem->model->n_out);
  }
  fq_handle_assign((void *)slot, cheap);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_set_surrogate(fdnnuq_problem *problem, fdnnuq_model *surrogate) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  return set_cheap_model(problem, &problem->surrogate, surrogate, "the surrogate");
}

fdnnuq_status fdnnuq_problem_set_coarse_model(fdnnuq_problem *problem, fdnnuq_model *coarse) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  return set_cheap_model(problem, &problem->coarse, coarse, "the coarse model");
}

fdnnuq_status fdnnuq_problem_add_runs(fdnnuq_problem *problem, size_t count, const double *x,
                                      const double *y) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_REQUIRE(count >= 1 && count <= UINT32_MAX, "count is %zu, but must be from 1 to 2^32 - 1",
             count);
  size_t n_in = problem->model->n_in;
  size_t n_out = problem->model->n_out;
  FQ_REQUIRE_POINTER(y);
  FQ_TRY(fq_require_finite("x", count * n_in, x));
  if (problem->n_runs + count > problem->run_capacity) {
    size_t capacity = fq_max(problem->n_runs + count, 2 * problem->run_capacity);
    FQ_TRY(resize(problem, &problem->run_inputs, capacity, n_in));
    FQ_TRY(resize(problem, &problem->run_outputs, capacity, n_out));
    problem->run_capacity = capacity;
  }
  fq_copy(count * n_in, x, problem->run_inputs + problem->n_runs * n_in);
  for (size_t i = 0; i < count; i++) {
    double *row = problem->run_outputs + problem->n_runs++ * n_out;
    fq_copy(n_out, y + i * n_out, row);
    if (!fq_all_finite(n_out, row))
      fq_fill(n_out, NAN, row);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_set_kernel(fdnnuq_problem *problem, const fdnnuq_kernel *kernel,
                                        void *user) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  fdnnuq_kernel copy = {0};
  if (kernel) {
    FQ_REQUIRE(kernel->size >= offsetof(fdnnuq_kernel, adapt),
               "kernel->size is %zu, but must be sizeof(fdnnuq_kernel)", kernel->size);
    memcpy(&copy, kernel, fq_min(kernel->size, sizeof copy));
    FQ_REQUIRE(copy.name && copy.state_bytes && copy.start && copy.propose && copy.resume,
               "a kernel needs name, state_bytes, start, propose and resume, but one is NULL");
    copy.size = sizeof copy;
    copy.name = fq_clone_text(&problem->handle.arena, copy.name);
    FQ_TRY(fq_arena_status(&problem->handle.arena));
  }
  problem->kernel = copy;
  problem->kernel_user = user;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_set_progress(fdnnuq_problem *problem, fdnnuq_progress_fn progress,
                                          void *user) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  problem->progress = progress;
  problem->progress_user = user;
  return FDNNUQ_OK;
}

double fq_data_scale(const fdnnuq_problem *problem) {
  const fq_observations *observed = problem->likelihood->observed;
  double scale = 0;
  for (size_t i = 0; i < observed->n; i++)
    if (observed->fitted[i])
      scale = fmax(scale, fabs(observed->data[i]) + observed->sd[i]);
  return scale;
}

uint64_t fq_problem_fingerprint(const fdnnuq_problem *problem) {
  uint64_t facts[] = {problem->prior->fingerprint, fq_likelihood_fingerprint(problem->likelihood),
                      problem->n_starts, problem->n_runs};
  size_t column = problem->n_runs * sizeof(double);
  uint64_t hash = fq_hash(FQ_HASH_START, facts, sizeof facts);
  hash = fq_hash(hash, problem->starts, problem->n_starts * problem->prior->dim * sizeof(double));
  hash = fq_hash(hash, problem->run_inputs, column * problem->model->n_in);
  return fq_hash(hash, problem->run_outputs, column * problem->model->n_out);
}

fdnnuq_status fdnnuq_problem_parts(const fdnnuq_problem *problem, fdnnuq_model **model,
                                   const fdnnuq_prior **prior) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  if (model)
    *model = problem->model;
  if (prior)
    *prior = problem->prior;
  return FDNNUQ_OK;
}

static fdnnuq_status check_point(const fdnnuq_problem *problem, const double *x, const double *y) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_TRY(fq_require_finite("x", problem->prior->dim, x));
  return fq_require_finite("y", problem->model->n_out, y);
}

fdnnuq_status fdnnuq_problem_log_likelihood(const fdnnuq_problem *problem, const double *x,
                                            const double *y, double *logp, double *in_x,
                                            double *in_y) {
  FQ_TRY(check_point(problem, x, y));
  FQ_REQUIRE_POINTER(logp);
  FQ_REQUIRE(!in_x == !in_y, "in_x and in_y must both be given, or both be NULL");
  double misfit;
  if (in_x) {
    FQ_TRY(fq_misfit_gradient(problem, x, y, &misfit, in_x, in_y));
    fq_scale(problem->prior->dim, -1, in_x);
    fq_scale(problem->model->n_out, -1, in_y);
  } else {
    FQ_TRY(fq_misfit(problem, x, y, &misfit));
  }
  *logp = -misfit;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_log_posterior(const fdnnuq_problem *problem, const double *x,
                                           double *logp) {
  FQ_REQUIRE_HANDLE(problem, &fq_problem_class);
  FQ_REQUIRE_POINTER(logp);
  double log_prior;
  FQ_TRY(fdnnuq_prior_log_density(problem->prior, 1, x, &log_prior));
  *logp = -INFINITY;
  if (log_prior == -INFINITY)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double *inputs = fq_vector(&scratch, problem->model->n_in + problem->model->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  double *y = inputs + problem->model->n_in;
  fq_prior_inputs(problem->prior, 1, x, inputs);
  fdnnuq_status status = fdnnuq_model_eval(problem->model, inputs, y);
  if (status != FDNNUQ_OK)
    return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
  double misfit;
  FQ_TRY(fq_misfit(problem, x, y, &misfit));
  *logp = log_prior - misfit;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_problem_simulate(const fdnnuq_problem *problem, const double *x,
                                      const double *y, uint64_t seed, size_t count, double *data) {
  FQ_TRY(check_point(problem, x, y));
  FQ_REQUIRE_POINTER(data);
  if (problem->is_callback)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "data cannot be drawn from a callback likelihood");
  for (size_t k = 0; k < problem->n_direct; k++)
    FQ_REQUIRE(x[problem->direct[k]] > 0, "the noise parameter '%s' is %g, but must be positive",
               problem->prior->labels[problem->direct[k]], x[problem->direct[k]]);
  fq_errors errors = problem->likelihood->observed->errors;
  bool positive = errors == FQ_LOGNORMAL_ERRORS || errors == FQ_POISSON_ERRORS;
  for (size_t i = 0; positive && i < problem->model->n_out; i++)
    FQ_REQUIRE(y[i] >= -problem->likelihood->observed->rounding || !problem->fitted[i],
               "y[%zu] is %g, but must not be negative", i, y[i]);
  fdnnuq_random random = fq_random_stream(seed, "simulated data", 0);
  for (size_t i = 0; i < count; i++)
    fq_simulate_data(problem, x, y, &random, data + i * problem->model->n_out);
  return FDNNUQ_OK;
}
