/* Infers the rate and the capacity of logistic growth from eight noisy counts. */
#include <fdnnuq.h>
#include <stdio.h>

/* Your solver. It returns 0 when done, 1 if x has no solution, and -1 to stop the run. */
static int32_t solve(void *user, const double *x, double *y) {
  double rate = x[0], capacity = x[1], u = 0.5;
  for (int day = 0; day < 8; day++) {
    for (int step = 0; step < 100; step++)
      u += (0.01 * rate) * (u * (1 - u / capacity));
    y[day] = u;
  }
  return 0;
}

int main(int argc, char **argv) {
  const double data[] = {1.05, 2.15, 3.56, 5.69, 7.59, 8.73, 9.66, 9.52};
  const double sd[] = {0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2};
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  fdnnuq_likelihood *noise = NULL;
  fdnnuq_problem *problem = NULL;
  fdnnuq_posterior *posterior = NULL;
  const char *summary = NULL;

  /* FDNNUQ_OK is 0, so this stops at the first call that fails, or at an unreliable answer. */
  int failed = fdnnuq_model_create(&model, 2, 8, solve, NULL, NULL) ||
               fdnnuq_prior_create(&prior) ||
               fdnnuq_prior_add(prior, "rate", "uniform", 0.1, 2, NULL) ||
               fdnnuq_prior_add(prior, "capacity", "lognormal", 2, 0.5, NULL) ||
               fdnnuq_likelihood_gaussian(&noise, 8, data, sd) ||
               fdnnuq_problem_create(&problem, model, prior, noise) ||
               fdnnuq_infer(&posterior, problem, "seed=1") ||
               fdnnuq_posterior_summary(posterior, &summary, NULL) ||
               (argc > 1 && fdnnuq_posterior_write(posterior, argv[1]));
  if (failed)
    fprintf(stderr, "%s\n", fdnnuq_last_error());
  else
    fputs(summary, stdout);

  void *handles[] = {model, prior, noise, problem, posterior};
  for (int i = 0; i < 5; i++)
    fdnnuq_release(handles[i]);
  return failed;
}
