/* Repeats the first experiment of Antil, Elman, Onwunta and Verma, "Novel deep neural networks for
 * solving Bayesian statistical inverse problems", and prints their figures beside ours.
 * With the argument --short it does a small part of the work. */
#include "published.h"

#include <stdio.h>
#include <string.h>

/* Returns the surrogate that the paper samples: the one after 1,600 iterations. */
static fdnnuq_model *training_table(const published *p, bool brief, double *seconds) {
  static const double paper[] = {2.26e-2, 1.10e-2, 4.09e-3, 3.43e-3, 2.56e-3};
  fdnnuq_model *kept = NULL;
  puts("Max-norm relative error at the truth, from 900 snapshots\n"
       "  iterations     paper   its recipe here   our default");
  for (int k = 0; k < 5; k++) {
    if (brief && k != 2)
      continue;
    double errors[2];
    for (int ours = 0; ours < 2; ours++) {
      char options[200];
      snprintf(options, sizeof options, "%s iterations=%d snapshots=%d", ours ? "" : PAPER_RECIPE,
               400 << k, brief ? 100 : 900);
      fdnnuq_model *surrogate;
      double began = cpu_seconds();
      check(fdnnuq_surrogate_train(&surrogate, p->model, p->prior, options));
      errors[ours] = error_at_truth(p, surrogate);
      if (k == 2 && !ours) {
        kept = fdnnuq_retain(surrogate);
        *seconds = cpu_seconds() - began;
      }
      fdnnuq_release(surrogate);
    }
    printf("  %10d  %.2e  %16.2e  %12.2e\n", 400 << k, paper[k], errors[0], errors[1]);
  }
  return kept;
}

static void sampling_row(const published *p, const char *name, const char *options, double training,
                         const char *paper) {
  fdnnuq_posterior *posterior;
  double began = cpu_seconds();
  fdnnuq_status status = check(fdnnuq_infer(&posterior, p->problem, options));
  double seconds = cpu_seconds() - began + training;
  double mean[2];
  double sd[2];
  double tau[2];
  check(fdnnuq_posterior_measure(posterior, "mean", 0, mean));
  check(fdnnuq_posterior_measure(posterior, "sd", 0, sd));
  check(fdnnuq_posterior_measure(posterior, "autocorrelation_time", 0, tau));
  printf("  %-22s %6.3f +- %.3f  %7.4f +- %.4f %5.1f %7.0f %7.2f %7s  %s\n", name, mean[0], sd[0],
         mean[1], sd[1], tau[0], stat_of(posterior, "solves") + (training > 0 ? 900 : 0), seconds,
         paper, fdnnuq_status_name(status));
  fdnnuq_release(posterior);
}

int main(int argc, char **argv) {
  bool brief = argc > 1 && strcmp(argv[1], "--short") == 0;
  published p = published_diffusion_reaction(true);
  double training = 0;
  fdnnuq_model *surrogate = training_table(&p, brief, &training);

  puts("\nAdaptive Metropolis, 20,000 steps with half discarded (the paper's tau is near 10)\n"
       "                                     xi1                xi2   tau  solves seconds   paper");
  sampling_row(&p, "full model",
               brief ? "method=full kernel=am chains=1 warmup=300 draws=300"
                     : "method=full kernel=am chains=1 warmup=10000 draws=10000",
               0, "2348");
  check(fdnnuq_problem_set_surrogate(p.problem, surrogate));
  sampling_row(&p, "the paper's surrogate",
               "method=surrogate refine=false kernel=am chains=1 warmup=10000 draws=10000",
               training, "187");
  check(fdnnuq_problem_set_surrogate(p.problem, NULL));
  sampling_row(&p, "our default method", NULL, 0, "-");
  printf("  %-22s %6.3f +- %.3f  %7.4f +- %.4f\n", "quadrature", p.mean[0], p.sd[0], p.mean[1],
         p.sd[1]);
  puts("\nThe paper's times are MATLAB's on its own machine. Its surrogate's small error, summed "
       "over 4,096\n"
       "observations, is enough to move the posterior, and the audit says so.");
  fdnnuq_release(surrogate);
  published_free(&p);
  return 0;
}
