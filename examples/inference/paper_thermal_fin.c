/* Repeats the second experiment of Antil, Elman, Onwunta and Verma, "Novel deep neural networks for
 * solving Bayesian statistical inverse problems", and prints their figures beside ours.
 * With the argument --short it does a small part of the work. */
#include "published.h"

#include <stdio.h>
#include <string.h>

/* The paper moves on the prior, with steps that give it these acceptance rates. */
static const struct {
  const char *kernel;
  double step, acceptance[2], seconds[2];
} runs[] = {{"pcn", 0.013, {0.66, 0.67}, {158, 16}},
            {"inf_mala", 0.028, {0.70, 0.67}, {959, 98}},
            {"inf_hmc", 0.15, {0.75, 0.79}, {2585, 228}}};

static fdnnuq_model *train(const published *p, const char *recipe, int iterations,
                           const char *paper) {
  char options[200];
  fdnnuq_model *surrogate;
  snprintf(options, sizeof options, "%s iterations=%d", recipe, iterations);
  check(fdnnuq_surrogate_train(&surrogate, p->model, p->prior, options));
  printf("  %-18s %10d  %.2e  %s\n", recipe[0] ? "the paper's recipe" : "our default", iterations,
         error_at_truth(p, surrogate), paper);
  return surrogate;
}

int main(int argc, char **argv) {
  bool brief = argc > 1 && strcmp(argv[1], "--short") == 0;
  published p = published_thermal_fin(false, false, 100);
  puts("Max-norm relative error at the truth, from 900 snapshots\n"
       "  training           iterations      here  paper");
  for (int k = 0; k < 2 && !brief; k++)
    fdnnuq_release(train(&p, PAPER_RECIPE, k ? 6400 : 1600, k ? "3.73e-03" : "7.39e-03"));
  fdnnuq_model *surrogate = train(&p, "", brief ? 50 : 1600, "-");
  check(fdnnuq_problem_set_surrogate(p.problem, surrogate));

  int steps = brief ? 50 : 5000;
  printf("\nOne chain of %d steps on the prior, half discarded\n"
         "  kernel    model      acceptance  paper   seconds  paper\n",
         2 * steps);
  for (size_t k = 0; k < 3; k++)
    for (int learnt = 0; learnt < 2; learnt++) {
      char options[200];
      snprintf(options, sizeof options,
               "method=%s kernel=%s step=%g reference=prior chains=1 warmup=%d draws=%d",
               learnt ? "surrogate refine=false" : "full", runs[k].kernel, runs[k].step, steps,
               steps);
      fdnnuq_posterior *posterior;
      double began = cpu_seconds();
      check(fdnnuq_infer(&posterior, p.problem, options));
      printf("  %-9s %-10s %10.2f %6.2f %9.2f %6.0f\n", runs[k].kernel,
             learnt ? "surrogate" : "full", stat_of(posterior, "acceptance"),
             runs[k].acceptance[learnt], cpu_seconds() - began, runs[k].seconds[learnt]);
      fdnnuq_release(posterior);
    }
  puts("\nThe steps are ours, chosen for acceptance near the paper's. Its times are MATLAB's on "
       "its own\n"
       "machine, so only their ratios compare.");
  fdnnuq_release(surrogate);
  published_free(&p);
  return 0;
}
