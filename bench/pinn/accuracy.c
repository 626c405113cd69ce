/* The epidemic example's errors, for the mean of an ensemble. The rows for New York need NYC
 * Health's file, and are left out without it. */
#include "harness.h"
#include "study.h"
#include <math.h>
#include <unistd.h>

static void report(const study *self, const char *what, double share, double bound) {
  char work[200];
  snprintf(work, sizeof work, "Physics-informed %s model, %s: %s", self->model.name,
           self->simulated ? "simulated counts" : "New York", what);
  BENCH_ROW(.work = work, .unit = "%", .ours = 100 * share, .target = 100 * bound);
}

static fdnnuq_pinn_fit *train(const study *self) {
  char options[64];
  snprintf(options, sizeof options, "ensemble=%d %s", bench_quick() ? 1 : 4,
           self->simulated ? "" : "tolerance=0.05");
  fdnnuq_pinn_fit *fit = NULL;
  BENCH_OK(fdnnuq_pinn_train(&fit, self->pinn, options, NULL, NULL));
  return fit;
}

static void recover(const char *name) {
  study self = {.model = epidemic_named(name)};
  study_simulate(&self, 0);
  fdnnuq_pinn_fit *fit = train(&self);
  report(&self, "largest error of beta", parameter_error(&self, fit, BETA), 0.05);
  double worst = 0;
  for (size_t p = FIRST_ORDER; p < self.model.n_parameters; p++)
    worst = p == UNDETERMINED_ORDER ? worst : fmax(worst, parameter_error(&self, fit, p));
  if (self.model.n_parameters > FIRST_ORDER)
    report(&self, self.model.delayed ? "error of the delay" : "largest error of four orders", worst,
           0.02);
  fdnnuq_release(fit);
  study_free(&self);
}

static void follow(const char *name, const char *path) {
  study self = {.model = epidemic_named(name)};
  study_read(&self, path, 0);
  fdnnuq_pinn_fit *fit = train(&self);
  for (int afresh = 0; afresh < 2; afresh++) {
    double e[NYC_SERIES];
    fit_errors(&self, fit, afresh, e);
    double worst = fmax(e[0], fmax(e[1], e[2]));
    if (isnan(worst))
      printf("Integrated afresh, the %s model blows up.\n", name);
    else
      report(&self, afresh ? "largest daily error, integrated afresh" : "largest daily error",
             worst, afresh ? 0 : 0.10);
  }
  fdnnuq_release(fit);
  study_free(&self);
}

int main(void) {
  static const char *const names[] = {"i3", "delay", "fractional"};
  const char *path = SOURCE_ROOT "/../shared/outside/nyc_covid/nyc-data-by-day-2021-02-07.csv";
  for (size_t i = 0; i < COUNT(names); i++) {
    recover(names[i]);
    if (access(path, R_OK) == 0)
      follow(names[i], path);
  }
  return 0;
}
