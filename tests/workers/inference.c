#include "inference.h"

static const double data[TOY_OUT] = {0.3, -0.2, 0.1};
static const double sd[TOY_OUT] = {0.2, 0.2, 0.2};

fdnnuq_problem *toy_problem(fdnnuq_model *model, fdnnuq_likelihood *likelihood) {
  fdnnuq_prior *prior;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "x", "normal", 0, 1, "size=2"));
  if (!likelihood)
    assert_ok(fdnnuq_likelihood_gaussian(&likelihood, TOY_OUT, data, sd));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

double toy_log_likelihood(const double *y) {
  double sum = 0;
  for (size_t i = 0; i < TOY_OUT; i++)
    sum += pow((y[i] - data[i]) / sd[i], 2);
  return -sum / 2;
}

fdnnuq_posterior *infer(fdnnuq_problem *problem, const char *options) {
  fdnnuq_posterior *posterior;
  fdnnuq_status status = fdnnuq_infer(&posterior, problem, options);
  if (status != FDNNUQ_UNRELIABLE)
    assert_ok(status);
  return posterior;
}

fdnnuq_posterior *infer_plainly(const char *options) {
  fdnnuq_problem *problem = toy_problem(toy_model(toy_create(), NULL), NULL);
  fdnnuq_posterior *posterior = infer(problem, options);
  fdnnuq_release(problem);
  return posterior;
}

double stat_of(const fdnnuq_posterior *posterior, const char *key) {
  double value;
  assert_ok(fdnnuq_posterior_stat(posterior, key, &value));
  return value;
}

uint32_t flags_of(const fdnnuq_posterior *posterior) {
  uint32_t flags;
  assert_ok(fdnnuq_posterior_verdict(posterior, &flags, NULL));
  return flags;
}

void assert_same_draws(const fdnnuq_posterior *expected, fdnnuq_posterior *got) {
  const double *draws[2];
  size_t sizes[2][3];
  assert_ok(fdnnuq_posterior_draws(expected, &draws[0], &sizes[0][0], &sizes[0][1], &sizes[0][2]));
  assert_ok(fdnnuq_posterior_draws(got, &draws[1], &sizes[1][0], &sizes[1][1], &sizes[1][2]));
  assert_memory_equal(sizes[0], sizes[1], sizeof sizes[0]);
  size_t values = sizes[0][0] * sizes[0][1] * sizes[0][2];
  assert_true(values > 0 && memcmp(draws[0], draws[1], values * sizeof(double)) == 0);
  fdnnuq_release(got);
}
