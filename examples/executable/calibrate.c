/* Infers an aquifer's transmissivity and storativity through the executable in well.c, unchanged,
 * by a PEST template and an instruction file. The argument is fdnnuq_infer's options. */
#include <fdnnuq.h>
#include <stdio.h>
#include <stdlib.h>

#define HERE SOURCE_ROOT "/examples/executable/"

/* Synthetic readings, in metres: T = 250 and S = 2e-4, with noise. */
static const double drawdown[] = {2.01, 2.45, 2.74, 3.05, 3.48, 3.84};
static const double sd[] = {0.03, 0.03, 0.03, 0.03, 0.03, 0.03};

static void check(fdnnuq_status status) {
  if (status == FDNNUQ_OK)
    return;
  fprintf(stderr, "%s\n", fdnnuq_last_error());
  exit(1);
}

/* One solve at a guess shows whether the files are wired rightly. */
static void dry_run(fdnnuq_model *model) {
  fdnnuq_dry_run *run;
  const char *listing;
  check(fdnnuq_command_dry_run(&run, model, (double[]){200, 1e-4}, drawdown, sd));
  check(fdnnuq_dry_run_result(run, &listing, NULL, NULL));
  puts(listing);
  fdnnuq_release(run);
}

static void infer(fdnnuq_model *model, const char *options) {
  fdnnuq_prior *prior;
  check(fdnnuq_prior_create(&prior));
  check(fdnnuq_prior_add(prior, "T", "loguniform", 10, 1e4, NULL));
  check(fdnnuq_prior_add(prior, "S", "loguniform", 1e-6, 1e-2, NULL));
  fdnnuq_likelihood *likelihood;
  check(fdnnuq_likelihood_gaussian(&likelihood, 6, drawdown, sd));
  fdnnuq_problem *problem;
  check(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_posterior *posterior;
  check(fdnnuq_infer(&posterior, problem, options));
  const char *summary;
  check(fdnnuq_posterior_summary(posterior, &summary, NULL));
  fputs(summary, stdout);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
  fdnnuq_release(likelihood);
  fdnnuq_release(prior);
}

int main(int argc, char **argv) {
  fdnnuq_model *model;
  check(fdnnuq_command_model_create(&model, 2, 6, (const char *[]){WELL_SOLVER, NULL},
                                    "templates='" HERE "well.in.tpl' "
                                    "instructions='" HERE "well.out.ins' "
                                    "failure_text=OUTSIDE keep_failed=0"));
  dry_run(model);
  infer(model, argc > 1 ? argv[1] : "workers=2");
  fdnnuq_release(model);
  return 0;
}
