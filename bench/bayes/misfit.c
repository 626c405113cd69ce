/* The Gaussian misfit, which runs once for every solve. */
#include "bayes/problem.h"
#include "harness.h"
#include <math.h>

enum { N = 4096 };

static _Alignas(64) double data[N], sd[N], weight[N], y[N];
static double results[2];

static int32_t unused(void *user, const double *x, double *outputs) {
  return 1;
}

static void ours(void *problem) {
  BENCH_OK(fq_misfit(problem, y, y, &results[0]));
}

static void plain_loop(void *context) {
  double sum = 0;
  for (size_t i = 0; i < N; i++) {
    double r = (y[i] - data[i]) * weight[i];
    sum += r * r;
  }
  results[1] = sum / 2;
}

static void measure(const char *work, double variation) {
  for (size_t i = 0; i < N; i++) {
    data[i] = sin((double)i);
    y[i] = cos((double)i);
    sd[i] = 1 + variation * y[i];
    weight[i] = 1 / sd[i];
  }
  FQ_OWNED fdnnuq_model *model = NULL;
  FQ_OWNED fdnnuq_prior *prior = NULL;
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_OWNED fdnnuq_problem *problem = NULL;
  BENCH_OK(fdnnuq_model_create(&model, 1, N, unused, NULL, NULL));
  BENCH_OK(fdnnuq_prior_create(&prior));
  BENCH_OK(fdnnuq_prior_add(prior, "k", "normal", 0, 1, NULL));
  BENCH_OK(fdnnuq_likelihood_gaussian(&likelihood, N, data, sd));
  BENCH_OK(fdnnuq_problem_create(&problem, model, prior, likelihood));
  bench_job jobs[] = {{ours, problem}, {plain_loop}};
  bench_time(2, jobs);
  bench_require(fabs(results[0] - problem->misfit_constant - results[1]) < 1e-8, "the sums differ");
  BENCH_ROW(.work = work, .unit = "s", .ours = jobs[0].seconds, .peer = "A plain C loop",
            .theirs = jobs[1].seconds, .target = 2);
}

int main(void) {
  measure("Gaussian misfit of 4,096 outputs with one sd", 0);
  measure("Gaussian misfit of 4,096 outputs, each with its sd", 0.5);
  return 0;
}
