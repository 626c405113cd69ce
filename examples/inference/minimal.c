#include <fdnnuq.h>
#include <math.h>
#include <stdio.h>

static int32_t solve(void *user, const double *x, double *y) {
  for (int t = 0; t < 4; t++)
    y[t] = x[0] * exp(-x[1] * t);
  return 0;
}

int main(void) {
  double data[] = {2.03, 1.18, 0.77, 0.41}, sd[] = {0.05, 0.05, 0.05, 0.05};
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  fdnnuq_likelihood *noise = NULL;
  fdnnuq_problem *problem = NULL;
  fdnnuq_posterior *posterior = NULL;
  const char *summary = NULL;
  int failed = fdnnuq_model_create(&model, 2, 4, solve, NULL, NULL) ||
               fdnnuq_prior_create(&prior) ||
               fdnnuq_prior_add(prior, "start", "normal", 2, 1, NULL) ||
               fdnnuq_prior_add(prior, "rate", "uniform", 0, 2, NULL) ||
               fdnnuq_likelihood_gaussian(&noise, 4, data, sd) ||
               fdnnuq_problem_create(&problem, model, prior, noise) ||
               fdnnuq_infer(&posterior, problem, NULL) ||
               fdnnuq_posterior_summary(posterior, &summary, NULL);
  puts(failed ? fdnnuq_last_error() : summary);
  for (int i = 0; i < 5; i++)
    fdnnuq_release((void *[]){model, prior, noise, problem, posterior}[i]);
  return failed;
}
