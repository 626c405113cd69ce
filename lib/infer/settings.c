/* The options of fdnnuq_infer. */
#include "infer/run.h"

#include "base/text.h"
#include "bayes/fit.h"
#include "infer/cutoff.h"
#include "mcmc/kernels.h"
#include "numerics/linalg.h"
#include <math.h>

static const fq_option rows[] = {
    FQ_OPTION(fq_settings, method, FQ_CHOICE, "exact", "exact|surrogate|full",
              "exact corrects a surrogate's draws with the solver; surrogate returns them "
              "uncorrected, after an audit; full samples the solver itself."),
    FQ_OPTION(fq_settings, kernel, FQ_CHOICE, "auto", "auto|am|pcn|inf_mala|inf_hmc",
              "The MCMC kernel. auto takes the problem's own if it has one, and otherwise chooses, "
              "and mixes in independent jumps."),
    FQ_SEED_OPTION(fq_settings),
    FQ_OPTION(fq_settings, chains, FQ_INTEGER, "4", "[1, 4096]",
              "The number of chains. From 32 up, they are judged by nested R-hat."),
    FQ_OPTION(fq_settings, target_ess, FQ_INTEGER, "1000", "[10, 1e8]",
              "Sample until every parameter has this bulk ESS, and half of it in the tails."),
    FQ_OPTION(fq_settings, draws, FQ_INTEGER, "auto", "[1, 1e9]",
              "A fixed number of draws for each chain, in place of target_ess."),
    FQ_OPTION(fq_settings, warmup, FQ_INTEGER, "auto", "[0, 1e9]",
              "A fixed number of warm-up steps for each chain."),
    FQ_OPTION(fq_settings, thin, FQ_INTEGER, "auto", "[1, 1e6]",
              "Steps for each draw that is kept. auto keeps all, but thins a slow run once it "
              "holds 100 times target_ess."),
    FQ_OPTION(fq_settings, batch, FQ_INTEGER, "auto", "[4, 10000]",
              "Solves planned at once in a round of refinement."),
    FQ_OPTION(fq_settings, starts, FQ_INTEGER, "auto", "[1, 10000]",
              "Descents in the search for modes. auto makes more as more modes appear."),
    FQ_OPTION(fq_settings, refine, FQ_FLAG, "true", "",
              "With false, the problem's surrogate or coarse model is used as it stands."),
    FQ_OPTION(fq_settings, antithetic, FQ_FLAG, "true", "",
              "Under method=exact, makes each draw offset the last, so that half as many give the "
              "same bulk ESS. With false, draws are nearly independent."),
    FQ_OPTION(fq_settings, tolerance, FQ_REAL, "0.02", "[0.0005, 0.5]",
              "The total-variation error that the audit of an uncorrected posterior must bound."),
    FQ_OPTION(fq_settings, reference, FQ_CHOICE, "laplace", "laplace|prior",
              "The Gaussian that kernels move on: the Laplace approximation at each mode, refitted "
              "in warm-up, or the prior."),
    FQ_OPTION(fq_settings, step, FQ_REAL, "", "(0, inf)",
              "A fixed step for the kernel, which is otherwise tuned in warm-up."),
    FQ_OPTION(fq_settings, replicas, FQ_INTEGER, "1", "[1, 64]",
              "Rungs of replica exchange for each chain, from the posterior to the prior. Each "
              "costs as much as a chain."),
    FQ_OPTION(fq_settings, evidence, FQ_FLAG, "false", "",
              "Also estimate the log evidence, for about target_ess / 2 more solves."),
    FQ_OPTION(fq_settings, surrogate_noise, FQ_FLAG, "true", "",
              "If the problem's model is a trained surrogate, add its held-out error to the noise "
              "and check that its runs cover the posterior. With false it is taken for the truth."),
    FQ_ALLOW_MISFIT_OPTION(fq_settings),
    FQ_ALLOW_FAILURES_OPTION(fq_settings),
    FQ_OPTION(fq_settings, output, FQ_TEXT, "", "",
              "A posterior file to keep up to date during the run, and to write at its end. It "
              "replaces only an earlier posterior, and a finished one only with a finished one."),
};
FQ_OPTION_TABLE(fq_infer_options, "fdnnuq_infer", rows);

static fq_recipe given_recipe(const fq_run *run) {
  static const fdnnuq_kernel *const named[] = {NULL, &fq_am, &fq_pcn, &fq_inf_mala, &fq_inf_hmc};
  bool own = run->settings.kernel == FQ_KERNEL_AUTO && run->problem->kernel.size > 0;
  const fdnnuq_kernel *kernel = own ? &run->problem->kernel : named[run->settings.kernel];
  return (fq_recipe){kernel, kernel != NULL, isnan(run->settings.step) ? 0 : run->settings.step,
                     run->settings.reference == FQ_REFERENCE_PRIOR};
}

static fdnnuq_status check_kernel(const fq_run *run) {
  const fdnnuq_problem *problem = run->problem;
  const fdnnuq_kernel *kernel = run->given.kernel;
  if (kernel == &fq_am && problem->prior->dim > FQ_AM_MOST_DIM)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "kernel am takes at most %d parameters, and there are %zu; use pcn",
                   FQ_AM_MOST_DIM, problem->prior->dim);
  if (!kernel || !(kernel->flags & FDNNUQ_KERNEL_USES_GRADIENT))
    return FDNNUQ_OK;
  const char *missing = NULL;
  if (!problem->has_gradient)
    missing = "the likelihood callback has none";
  else if (run->settings.method == FQ_METHOD_FULL && !problem->model->has_adjoint)
    missing = "the model has no adjoint, and method=full has no surrogate to supply one";
  else if (run->settings.method != FQ_METHOD_FULL && run->base && !run->base->has_adjoint)
    missing = "the coarse model or surrogate has no adjoint";
  return missing ? FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "kernel %s needs a gradient, but %s",
                           kernel->name, missing)
                 : FDNNUQ_OK;
}

fdnnuq_status fq_run_configure(fq_run *run, const char *options) {
  const fdnnuq_problem *problem = run->problem;
  fq_settings *settings = &run->settings;
  fq_option_group groups[] = {{&fq_infer_options, settings},
                              {&fq_door_options, &run->door_settings},
                              {&fq_network_shape_options, &run->shape}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &run->arena));
  run->options = options;
  run->base = problem->surrogate ? problem->surrogate : problem->coarse;
  FQ_REQUIRE(!problem->surrogate || !problem->coarse,
             "the problem has both a surrogate and a coarse model; remove one");
  if (!settings->refine && !run->base && settings->method != FQ_METHOD_FULL)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "refine=false needs a surrogate: see fdnnuq_problem_set_surrogate");
  run->given = given_recipe(run);
  if (run->given.step > 0 && !run->given.named)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "option step means something else to each kernel, so name one with kernel=");
  return check_kernel(run);
}

bool fq_run_is_thrifty(const fq_run *run) {
  return run->settings.method == FQ_METHOD_SURROGATE ||
         (run->settings.method == FQ_METHOD_EXACT && run->door_settings.max_solves < 500);
}

/* It leaves out what only says how far a run goes, so that raising those continues it. */
uint64_t fq_run_fingerprint(const fq_run *run) {
  const fq_settings *s = &run->settings;
  const fq_network_shape *shape = &run->shape;
  char text[600];
  size_t length = fq_format(
      text, sizeof text,
      "%s %s %s %d %d %d %zu %zu %zu %zu %zu %zu %a %a %d %d %zu %zu %a %a %a %d", fdnnuq_version(),
      fq_blas_name(), fq_network_instructions(), s->method, s->kernel, s->reference, s->seed,
      s->chains, s->warmup, s->batch, s->starts, s->replicas, s->step, s->tolerance,
      2 * s->antithetic + s->refine, 2 * fq_run_is_thrifty(run) + (run->base != NULL), shape->depth,
      shape->width, shape->gamma, shape->layer_step, shape->smoothing, shape->activation);
  return fq_hash(fq_problem_fingerprint(run->problem), text, fq_min(length, sizeof text));
}

double fq_run_bulk_ess(const fq_run *run) {
  return run->settings.draws == FQ_AUTO ? (double)run->settings.target_ess : 400;
}

double fq_run_tail_ess(const fq_run *run) {
  return fq_run_bulk_ess(run) / 2;
}
