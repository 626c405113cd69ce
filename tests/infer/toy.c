#include "toy.h"

fdnnuq_prior *toy_make_prior(const toy *t) {
  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  for (const toy_prior *p = t->priors; p < t->priors + TOY_MOST && p->family; p++) {
    char name[] = {'p', (char)('0' + (p - t->priors)), '\0'};
    assert_ok(fdnnuq_prior_add(prior, name, p->family, p->a, p->b, p->options));
  }
  return prior;
}

fdnnuq_problem *toy_problem(const toy *t) {
  size_t n_in = 0;
  for (const toy_prior *p = t->priors; p < t->priors + TOY_MOST && p->family; p++)
    n_in += !p->options || !strstr(p->options, "to_model=false");
  fdnnuq_model *model;
  fdnnuq_prior *prior = toy_make_prior(t);
  fdnnuq_likelihood *likelihood = t->likelihood;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_model_create(&model, n_in, t->n_out, t->forward, t->user, NULL));
  assert_ok(fdnnuq_model_set_adjoint(model, t->adjoint));
  if (!likelihood)
    assert_ok(fdnnuq_likelihood_gaussian(&likelihood, t->n_out, t->data, t->sd));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

int32_t toy_identity(void *user, const double *x, double *y) {
  y[0] = x[0];
  return 0;
}

int32_t toy_identity_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = v[0];
  return 0;
}

fdnnuq_posterior *infer_as(fdnnuq_status expected, fdnnuq_problem *problem, const char *format,
                           ...) {
  char options[400];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(options, sizeof options, format, arguments);
  va_end(arguments);
  fdnnuq_posterior *posterior;
  check_status(fdnnuq_infer(&posterior, problem, options), expected, NULL, options, __FILE__,
               __LINE__);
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

void assert_says(const fdnnuq_posterior *posterior, const char *text) {
  const char *verdict;
  const char *summary;
  assert_ok(fdnnuq_posterior_verdict(posterior, NULL, &verdict));
  assert_ok(fdnnuq_posterior_summary(posterior, &summary, NULL));
  if (!strstr(verdict, text) || !strstr(summary, text))
    fail_msg("'%s' is not in the verdict: %s", text, verdict);
}

static double measure(const fdnnuq_posterior *posterior, const char *name, size_t j) {
  double values[TOY_MOST];
  assert_ok(fdnnuq_posterior_measure(posterior, name, 0, values));
  return values[j];
}

void assert_moments(const fdnnuq_posterior *posterior, size_t j, double mean, double sd) {
  /* An error that is itself huge would let anything pass. */
  assert_true(measure(posterior, "mcse_mean", j) < 0.1 * sd);
  assert_near(measure(posterior, "mean", j), mean, 4.5 * measure(posterior, "mcse_mean", j));
  assert_near(measure(posterior, "sd", j), sd, 4.5 * measure(posterior, "mcse_sd", j));
}

void assert_right(const zoo_reference *reference, const fdnnuq_posterior *posterior,
                  const char *what) {
  zoo_finding worst;
  assert_ok(zoo_check(reference, posterior, &worst));
  if (worst.errors > 5)
    fail_msg("%s: the %s is %g, not %g: %.1f errors", what, worst.quantity, worst.got,
             worst.expected, worst.errors);
}

fdnnuq_problem *from_zoo(const char *name, bool adjoint, zoo_reference *reference) {
  fdnnuq_problem *problem;
  fdnnuq_status status = zoo_build(zoo_find(name), adjoint, &problem);
  if (status == FDNNUQ_ERROR_UNAVAILABLE) {
    print_message("skipped: %s needs outside data or PETSc\n", name);
    skip();
  }
  assert_ok(status);
  assert_ok(zoo_answer(zoo_find(name), reference));
  return problem;
}
