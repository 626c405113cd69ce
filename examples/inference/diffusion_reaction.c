/* Infers two coefficients of a nonlinear PDE from 4,096 noisy values, with the solver as a black
 * box. Arguments are options of fdnnuq_infer, such as seed=2 or output=posterior.nc. */
#include "published.h"

#include <stdio.h>

int main(int argc, char **argv) {
  published p = published_diffusion_reaction(true);
  check(fdnnuq_problem_set_progress(p.problem, show_progress, NULL));
  fdnnuq_posterior *posterior;
  double began = cpu_seconds();
  fdnnuq_status status =
      check(fdnnuq_infer(&posterior, p.problem, join_options(argc - 1, argv + 1)));
  double seconds = cpu_seconds() - began;
  end_progress();

  const char *summary;
  check(fdnnuq_posterior_summary(posterior, &summary, "histograms=true"));
  printf("%s\nThat took %.2f s. By quadrature, xi1 is %.3f +- %.3f and xi2 is %.4f +- %.4f.\n",
         summary, seconds, p.mean[0], p.sd[0], p.mean[1], p.sd[1]);
  fdnnuq_release(posterior);
  published_free(&p);
  return status;
}
