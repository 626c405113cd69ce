/* A client built against the frozen header. It samples with the plug-in named by its argument. */
#include <dlfcn.h>
#include <fdnnuq.h>
#include <math.h>
#include <stdio.h>

static int32_t identity(void *user, const double *x, double *y) {
  y[0] = x[0];
  return 0;
}

int main(int argc, char **argv) {
  void *module = dlopen(argv[1], RTLD_NOW);
  const fdnnuq_kernel *kernel = module ? dlsym(module, "plugin") : NULL;
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_likelihood *noise;
  fdnnuq_problem *problem;
  fdnnuq_posterior *posterior;
  size_t proposals = 0;
  double one = 1, mean, sd;
  if (!kernel || fdnnuq_abi_version() / 1000 != FDNNUQ_ABI_MAJOR ||
      fdnnuq_model_create(&model, 1, 1, identity, NULL, NULL) || fdnnuq_prior_create(&prior) ||
      fdnnuq_prior_add(prior, "x", "normal", 3, 1, NULL) ||
      fdnnuq_likelihood_gaussian(&noise, 1, &one, &one) ||
      fdnnuq_problem_create(&problem, model, prior, noise) ||
      fdnnuq_problem_set_kernel(problem, kernel, &proposals) ||
      fdnnuq_infer(&posterior, problem, "seed=1 target_ess=4000") ||
      fdnnuq_posterior_measure(posterior, "mean", 0, &mean) ||
      fdnnuq_posterior_measure(posterior, "sd", 0, &sd)) {
    fprintf(stderr, "failed: %s\n", kernel ? fdnnuq_last_error() : dlerror());
    return 1;
  }
  /* The posterior is N(2, 1/2), and 0.05 is over four standard errors. */
  printf("mean %g and sd %g, from %zu of the plug-in's proposals\n", mean, sd, proposals);
  return !(proposals > 1000 && fabs(mean - 2) < 0.05 && fabs(sd - sqrt(0.5)) < 0.05);
}
