#include "curves.h"

const double line_data[POINTS] = {1.2, 1.3, 2.4, 2.2, 3.1, 3.9, 3.7, 4.6, 5.3, 5.2, 6.1, 6.4};

int32_t line(void *user, const double *x, double *y) {
  for (size_t t = 0; t < POINTS; t++)
    y[t] = x[0] + x[1] * (double)t;
  return 0;
}

line_fit fit_line(void) {
  const double middle = (POINTS - 1) / 2.0;
  line_fit fit = {0};
  for (size_t t = 0; t < POINTS; t++) {
    fit.a += line_data[t] / POINTS;
    fit.b += (t - middle) * line_data[t];
    fit.spread += (t - middle) * (t - middle);
  }
  fit.b /= fit.spread;
  fit.a -= fit.b * middle;
  for (size_t t = 0; t < POINTS; t++)
    fit.squares += pow(fit.a + fit.b * t - line_data[t], 2);
  return fit;
}

fdnnuq_prior *make_prior(size_t dim, const marginal *marginals) {
  const char *names[] = {"a", "b", "c", "d"};
  fdnnuq_prior *prior;
  assert_ok(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < dim; i++)
    assert_ok(fdnnuq_prior_add(prior, names[i], marginals[i].family, marginals[i].a, marginals[i].b,
                               NULL));
  return prior;
}

fdnnuq_problem *join(fdnnuq_forward_fn f, void *user, fdnnuq_prior *prior,
                     fdnnuq_likelihood *likelihood) {
  size_t n_in;
  fdnnuq_model *model;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_prior_sizes(prior, NULL, &n_in, NULL));
  assert_ok(fdnnuq_model_create(&model, n_in, POINTS, f, user, "thread_safe=true"));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

fdnnuq_problem *make_problem(fdnnuq_forward_fn f, void *user, size_t dim, const marginal *marginals,
                             const double *data, double sd) {
  double sds[POINTS];
  for (size_t t = 0; t < POINTS; t++)
    sds[t] = sd;
  fdnnuq_likelihood *likelihood;
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, POINTS, data, sds));
  return join(f, user, make_prior(dim, marginals), likelihood);
}

fdnnuq_calibration *calibrated(fdnnuq_problem *problem, const char *options) {
  fdnnuq_calibration *calibration;
  assert_ok(fdnnuq_calibrate(&calibration, problem, options));
  fdnnuq_release(problem);
  return calibration;
}

const double *best_of(const fdnnuq_calibration *calibration) {
  const double *x;
  assert_ok(fdnnuq_calibration_best(calibration, &x, NULL, NULL, NULL));
  return x;
}

double stat_of(const fdnnuq_calibration *calibration, const char *key) {
  double value;
  assert_ok(fdnnuq_calibration_stat(calibration, key, &value));
  return value;
}
