/* A kernel of your own: redraw one coordinate from the reference, whose density then cancels. */
#include <fdnnuq.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  int dim;
  double potential;
} gibbs;

static size_t state_bytes(void *user, size_t dim) {
  return sizeof(gibbs);
}

static void start(void *user, void *state, size_t dim, double step) {
  ((gibbs *)state)->dim = (int)dim;
}

static int32_t propose(void *user, void *state, fdnnuq_random *random, const double *w,
                       double potential, const double *gradient, double *next) {
  gibbs *self = state;
  self->potential = potential;
  memcpy(next, w, self->dim * sizeof *w);
  fdnnuq_random_normals(random, 1, next + (int)(fdnnuq_random_uniform(random) * self->dim));
  return FDNNUQ_KERNEL_WANT_VALUE;
}

static int32_t resume(void *user, void *state, fdnnuq_random *random, double potential,
                      const double *gradient, double *next, double *log_ratio) {
  *log_ratio = ((gibbs *)state)->potential - potential;
  return FDNNUQ_KERNEL_DONE;
}

static int32_t solve(void *user, const double *x, double *y) {
  y[0] = x[0] + 0.2 * x[1] * x[1];
  return 0;
}

int main(void) {
  fdnnuq_kernel kernel = {sizeof kernel, "gibbs", 0, state_bytes, start, propose, resume, NULL};
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  fdnnuq_likelihood *noise = NULL;
  fdnnuq_problem *problem = NULL;
  fdnnuq_posterior *p = NULL;
  const char *text = NULL;
  int failed = fdnnuq_model_create(&model, 2, 1, solve, NULL, NULL) ||
               fdnnuq_prior_create(&prior) ||
               fdnnuq_prior_add(prior, "x", "normal", 0, 1, "size=2") ||
               fdnnuq_likelihood_gaussian(&noise, 1, &(double){1}, &(double){0.5}) ||
               fdnnuq_problem_create(&problem, model, prior, noise) ||
               fdnnuq_problem_set_kernel(problem, &kernel, NULL) ||
               fdnnuq_infer(&p, problem, NULL) || fdnnuq_posterior_summary(p, &text, NULL);
  puts(failed ? fdnnuq_last_error() : text);
  for (int i = 0; i < 5; i++)
    fdnnuq_release((void *[]){model, prior, noise, problem, p}[i]);
  return failed;
}
