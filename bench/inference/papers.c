/* The default method on the two published problems. */
#include "published.h"
#include "runs.h"
#include "zoo.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

typedef struct {
  double solves[MOST_SEEDS], seconds[MOST_SEEDS];
  int met;
} series;

static series repeat(const published *p, const char *options, int seeds, double mean_limit,
                     double most_solves) {
  series s = {0};
  for (int k = 0; k < seeds; k++) {
    outcome run = infer(p->problem, options, 101 + k);
    double mean_error;
    double sd_error;
    compare_moments(p, run.posterior, &mean_error, &sd_error);
    bench_require(run.ok && mean_error < 0.2 && sd_error < 0.2, "'%s', seed %d, is wrong", options,
                  101 + k);
    s.met += mean_error <= mean_limit && sd_error <= 0.12 && run.solves <= most_solves;
    s.solves[k] = run.solves;
    s.seconds[k] = run.seconds;
    fdnnuq_release(run.posterior);
  }
  return s;
}

typedef struct {
  fdnnuq_model *model;
  double seconds;
} timed_solver;

static int32_t solve_timed(void *user, const double *x, double *y) {
  timed_solver *solver = user;
  double began = bench_cpu_seconds();
  fdnnuq_status status = fdnnuq_model_eval(solver->model, x, y);
  solver->seconds += bench_cpu_seconds() - began;
  return status;
}

/* The library's own time is what a run takes outside the solver. */
static void report_share(const published *p) {
  static double data[4096], sd[4096];
  timed_solver solver = {p->model};
  fdnnuq_model *model;
  fdnnuq_likelihood *noise;
  fdnnuq_problem *problem;
  BENCH_OK(fdnnuq_model_create(&model, 2, 4096, solve_timed, &solver, NULL));
  BENCH_OK(fdnnuq_model_eval(p->model, p->truth, data));
  for (size_t i = 0; i < 4096; i++)
    sd[i] = 0.01;
  BENCH_OK(fdnnuq_likelihood_gaussian(&noise, 4096, data, sd));
  BENCH_OK(fdnnuq_problem_create(&problem, model, p->prior, noise));
  double shares[5];
  for (int k = 0; k < 5; k++) {
    solver.seconds = 0;
    outcome run = infer(problem, "", k);
    double own = run.seconds - solver.seconds;
    shares[k] = 100 * own / (own + 4e-4 * run.solves);
    fdnnuq_release(run.posterior);
  }
  BENCH_ROW("Diffusion-reaction: the library's share of a default run, if a solve takes 0.4 ms",
            "%", median(5, shares), .target = 33);
  fdnnuq_release(problem);
  fdnnuq_release(noise);
  fdnnuq_release(model);
}

static void diffusion_reaction(int seeds) {
  published p = published_diffusion_reaction(true);
  series ours = repeat(&p, "", seeds, 0.12, 1800);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  int few = bench_quick() ? 1 : 5;
  series plain = repeat(&p, "method=full kernel=am", few, 0.12, INFINITY);
  BENCH_ROW("Diffusion-reaction to ESS 1,000, median", "solves", median(seeds, ours.solves),
            "method=full kernel=am", median(few, plain.solves));
  BENCH_ROW("The same", "s", median(seeds, ours.seconds), "method=full kernel=am",
            median(few, plain.seconds), 5);
  BENCH_ROW(words("The same: share of %d seeds within 0.12 sd, 12%% and 1,800 solves", seeds), "%",
            100.0 * ours.met / seeds, .target = 95, .higher_is_better = true);
  BENCH_ROW("The same: the process's peak memory, PETSc included", "MB",
            (double)usage.ru_maxrss / 1024, .target = 150);
  report_share(&p);
  published_free(&p);
}

static void other_truths(int seeds) {
  static const double cases[][3] = {{5, 5, 0.01},       {0.1, 8, 0.05}, {9, 0.3, 0.003},
                                    {0.05, 0.03, 0.01}, {3, 1, 0.3},    {9.9, 9.5, 0.1}};
  int met = 0;
  int runs = 0;
  double solves[6 * MOST_SEEDS];
  for (size_t c = 0; c < (bench_quick() ? 1 : sizeof cases / sizeof cases[0]); c++) {
    static zoo_reference reference;
    published p = {.n_in = 2};
    BENCH_OK(zoo_diffusion_reaction(cases[c], cases[c][2], c, false, &p.problem, &reference));
    for (size_t j = 0; j < 2; j++) {
      p.mean[j] = reference.measures[j][ZOO_MEAN].value;
      p.sd[j] = reference.measures[j][ZOO_SD].value;
    }
    series s = repeat(&p, "", seeds, 0.12, 1800);
    met += s.met;
    for (int k = 0; k < seeds; k++)
      solves[runs++] = s.solves[k];
    zoo_reference_free(&reference);
    published_free(&p);
  }
  BENCH_ROW(words("Diffusion-reaction at other truths, noise 0.003 to 0.3: share of %d runs within "
                  "those limits",
                  runs),
            "%", 100.0 * met / runs, .target = 95, .higher_is_better = true);
  BENCH_ROW("The same: the most that one took", "solves", largest(runs, solves));
}

static void thermal_fin(int seeds) {
  for (int k = 0; k < (bench_quick() ? 2 : 4); k++) {
    bool sharp = k % 2;
    double limit = sharp ? 5000 : 3500;
    published p = published_thermal_fin(k < 2, sharp, 100);
    series s = repeat(&p, "", seeds, 0.15, limit);
    bench_require(s.met == seeds, "a run on the fin missed its limits");
    BENCH_ROW(words("Thermal fin%s, %s: the most in %d seeds", sharp ? " with sharp data" : "",
                    k < 2 ? "black box" : "adjoints included", seeds),
              "solves", largest(seeds, s.solves), .target = limit);
    published_free(&p);
  }
}

static int32_t first_input(void *user, const double *x, double *y) {
  y[0] = x[0];
  return 0;
}

static int32_t first_input_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  for (size_t j = 0; j < *(size_t *)user; j++)
    jt_v[j] = j == 0 ? v[0] : 0;
  return 0;
}

/* With a model that costs nothing, a run's time is the kernel's and the driver's. */
static double time_kernel(const char *kernel, size_t dim) {
  static const double start[10000];
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_likelihood *noise;
  fdnnuq_problem *problem;
  BENCH_OK(fdnnuq_model_create(&model, dim, 1, first_input, &dim, NULL));
  BENCH_OK(fdnnuq_model_set_adjoint(model, first_input_adjoint));
  BENCH_OK(fdnnuq_prior_create(&prior));
  BENCH_OK(fdnnuq_prior_add(prior, "c", "normal", 0, 1, words("size=%zu", dim)));
  BENCH_OK(fdnnuq_likelihood_gaussian(&noise, 1, &(double){1}, &(double){1}));
  BENCH_OK(fdnnuq_problem_create(&problem, model, prior, noise));
  BENCH_OK(fdnnuq_problem_set_starts(problem, 1, start));
  char options[200];
  snprintf(options, sizeof options,
           "method=full reference=prior kernel=%s step=1 chains=1 warmup=0 draws=4 thin=%zu",
           kernel, 2000000 / dim);
  outcome run = infer(problem, options, 1);
  void *handles[] = {run.posterior, problem, noise, prior, model};
  for (size_t i = 0; i < 5; i++)
    fdnnuq_release(handles[i]);
  return run.seconds / 8e6;
}

int main(void) {
  int seeds = bench_quick() ? 2 : MOST_SEEDS;
  if (fdnnuq_petsc_start() == FDNNUQ_OK) {
    diffusion_reaction(seeds);
    other_truths(bench_quick() ? 1 : 5);
  }
  thermal_fin(bench_quick() ? 1 : 5);
  static const char *const kernels[] = {"pcn", "inf_mala", "inf_hmc"};
  for (size_t k = 0; k < 3; k++) {
    double large = time_kernel(kernels[k], 10000);
    double small = time_kernel(kernels[k], 100);
    BENCH_ROW(words("A step of %s, for each of 10,000 parameters", kernels[k]), "s", large,
              "with 100", small);
  }
  return 0;
}
