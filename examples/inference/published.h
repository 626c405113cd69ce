/* The two published problems, as the examples, tests and benchmarks pose them. */
#ifndef PUBLISHED_H
#define PUBLISHED_H

#include <fdnnuq.h>
#include <stdbool.h>

/* Examples end with a message at the first error. An unreliable result is not one. */
fdnnuq_status check(fdnnuq_status status);

typedef struct published {
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_problem *problem;
  size_t n_in, n_out;
  const double *truth;
  double mean[100], sd[100]; /* of the posterior, by quadrature or importance sampling */
} published;

/* With `black_box`, the problem's model hides the solver's adjoint. */
published published_diffusion_reaction(bool black_box);

/* The sharp data have a tenth of the noise. Past 100 modes, the reference no longer holds. */
published published_thermal_fin(bool black_box, bool sharp, size_t modes);

void published_free(published *p);

/* The paper's surrogate and its training, as options of fdnnuq_surrogate_train. */
#define PAPER_RECIPE "training=bfgs last_layer=plain activation=smooth_relu width=15 gamma=0.5"

double stat_of(const fdnnuq_posterior *posterior, const char *key);

/* The largest error of a mean, in reference sds, and the largest relative error of an sd. */
void compare_moments(const published *p, const fdnnuq_posterior *posterior, double *mean_error,
                     double *sd_error);

/* max |surrogate - solver| / max |solver| at the truth. */
double error_at_truth(const published *p, fdnnuq_model *surrogate);

double cpu_seconds(void);

/* A progress callback that keeps one line up to date on a terminal, and else lists the stages. */
int32_t show_progress(void *user, const char *stage, double fraction, uint64_t solves,
                      const char *note);
void end_progress(void);

/* Joins a program's arguments into an option string. Static storage. */
const char *join_options(int count, char **arguments);

#endif
