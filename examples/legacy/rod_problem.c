#include "rod_problem.h"

#include <stdio.h>
#include <string.h>

enum { PROBES = 6 };

/* Fortran's names gain an underscore, and each COMMON block is a global struct. */
extern struct { double conductivity, loss; } params_;
extern struct { double temperatures[PROBES]; } probes_;
void rod_(int *error);

static int32_t solve(void *user, const double *x, double *y) {
  params_.conductivity = x[0];
  params_.loss = x[1];
  int error;
  rod_(&error);
  if (error)
    fdnnuq_callback_explain("the time step is unstable at this conductivity");
  memcpy(y, probes_.temperatures, sizeof probes_.temperatures);
  return error;
}

/* The data are the solution at conductivity 0.8 and loss 2, with errors of sd 0.01 added. */
static const double data[PROBES] = {0.594, 0.326, 0.168, 0.644, 0.442, 0.311};
static const double sd[PROBES] = {0.01, 0.01, 0.01, 0.01, 0.01, 0.01};

fdnnuq_status rod_problem_create(fdnnuq_problem **out) {
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  fdnnuq_likelihood *likelihood = NULL;
  fdnnuq_status status = fdnnuq_model_create(&model, 2, PROBES, solve, NULL, NULL);
  if (status == FDNNUQ_OK)
    status = fdnnuq_prior_create(&prior);
  if (status == FDNNUQ_OK)
    status = fdnnuq_prior_add(prior, "conductivity", "loguniform", 0.1, 5, NULL);
  if (status == FDNNUQ_OK)
    status = fdnnuq_prior_add(prior, "loss", "uniform", 0, 10, NULL);
  if (status == FDNNUQ_OK)
    status = fdnnuq_likelihood_gaussian(&likelihood, PROBES, data, sd);
  if (status == FDNNUQ_OK)
    status = fdnnuq_problem_create(out, model, prior, likelihood);
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return status;
}

int rod_report(fdnnuq_status status, const fdnnuq_posterior *posterior) {
  const char *summary;
  if (status < 0 || fdnnuq_posterior_summary(posterior, &summary, NULL) != FDNNUQ_OK) {
    (void)fprintf(stderr, "%s\n", fdnnuq_last_error());
    return 1;
  }
  printf("%s\nThe data were made with conductivity 0.8 and loss 2.\n", summary);
  return status == FDNNUQ_OK ? 0 : 2;
}
