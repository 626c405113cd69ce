#include "systems.h"

fdnnuq_system *make_system(size_t n, fdnnuq_rate_fn rate, void *user, const double *first,
                           size_t n_parameters) {
  fdnnuq_system *system;
  assert_ok(fdnnuq_system_create(&system, n, rate, user));
  for (size_t j = 0; j < n_parameters; j++)
    assert_ok(fdnnuq_system_add_parameter(system, (char[]){(char)('a' + j), 0}, 0, NULL));
  assert_ok(fdnnuq_system_set_start(system, 0, first, NULL));
  return system;
}

void observe_evenly(fdnnuq_system *system, size_t state, size_t count, double gap, bool gains) {
  for (size_t k = 0; k < count; k++) {
    double ends[] = {gap * (double)k, gap * (double)(k + 1)};
    assert_ok(gains ? fdnnuq_system_observe_increments(system, state, 1, ends, ends + 1)
                    : fdnnuq_system_observe(system, state, 1, ends + 1));
  }
}

fdnnuq_model *make_model(fdnnuq_system *system, const char *options) {
  fdnnuq_model *model;
  fdnnuq_status status = fdnnuq_ode_model_create(&model, system, options);
  fdnnuq_release(system);
  if (status == FDNNUQ_ERROR_UNAVAILABLE)
    skip_because("it needs SUNDIALS");
  assert_ok(status);
  return model;
}

static int32_t unused_rate(void *user, double t, const double *u, const double *p, double *rate) {
  return -1;
}

void need_sundials(void) {
  fdnnuq_system *system = make_system(1, unused_rate, NULL, NULL, 1);
  observe_evenly(system, 0, 1, 1, false);
  fdnnuq_release(make_model(system, "method=bdf"));
}

void solve_once(fdnnuq_system *system, const char *options, const double *x, double *y) {
  fdnnuq_model *model = make_model(system, options);
  assert_ok(fdnnuq_model_eval(model, x, y));
  fdnnuq_release(model);
}

void infer_one(fdnnuq_model *model, double lower, double upper, fdnnuq_likelihood *likelihood,
               double *mean, double *sd) {
  fdnnuq_prior *prior;
  fdnnuq_problem *problem;
  fdnnuq_posterior *posterior;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "a", "uniform", lower, upper, NULL));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  assert_ok(fdnnuq_infer(&posterior, problem, "seed=1"));
  const double *draws;
  size_t chains;
  size_t length;
  size_t dim;
  assert_ok(fdnnuq_posterior_draws(posterior, &draws, &chains, &length, &dim));
  double count = (double)(chains * length);
  double square = *mean = 0;
  for (size_t k = 0; k < chains * length; k++)
    *mean += draws[k] / count;
  for (size_t k = 0; k < chains * length; k++)
    square += pow(draws[k] - *mean, 2) / count;
  *sd = sqrt(square);
  void *handles[] = {posterior, problem, prior, likelihood, model};
  for (size_t k = 0; k < COUNT(handles); k++)
    fdnnuq_release(handles[k]);
}
