/* How the cost of a fractional model's step grows with the length of the run. */
#include "harness.h"

#include <math.h>

static int32_t relax(void *user, double t, const double *u, const double *p, double *rate) {
  rate[0] = -p[0] * u[0];
  return 0;
}

static void solve(void *model) {
  double y;
  BENCH_OK(fdnnuq_model_eval(model, (double[]){1}, &y));
  bench_require(fabs(y - exp(1) * erfc(1)) < 1e-5, "the solution is %g", y);
}

int main(void) {
  fdnnuq_system *system;
  fdnnuq_model *models[2];
  BENCH_OK(fdnnuq_system_create(&system, 1, relax, NULL));
  BENCH_OK(fdnnuq_system_add_parameter(system, "k", 0, NULL));
  BENCH_OK(fdnnuq_system_set_start(system, 0, (double[]){1}, NULL));
  BENCH_OK(fdnnuq_system_set_orders(system, (double[]){0.5}, NULL));
  BENCH_OK(fdnnuq_system_observe(system, 0, 1, (double[]){1}));
  BENCH_OK(fdnnuq_fractional_model_create(&models[0], system, "step=1e-4"));
  BENCH_OK(fdnnuq_fractional_model_create(&models[1], system, "step=1e-6"));
  bench_job jobs[] = {{solve, models[0]}, {solve, models[1]}};
  bench_time(2, jobs);
  BENCH_ROW(.work = "Solve a Caputo equation in 1,000,000 steps", .unit = "s",
            .ours = jobs[1].seconds);
  BENCH_ROW(.work = "The cost of each of those steps over one of 10,000 (n log n gives 1.5)",
            .unit = "times", .ours = jobs[1].seconds / jobs[0].seconds / 100, .target = 1.5);
  fdnnuq_release(models[0]);
  fdnnuq_release(models[1]);
  fdnnuq_release(system);
  return 0;
}
