#include "systems.h"

int32_t decay(void *user, double t, const double *x, const double *p, double *rate) {
  (void)user, (void)t;
  rate[0] = -p[0] * x[0];
  return 0;
}

void spread_times(size_t count, double end, double *times) {
  for (size_t k = 0; k < count; k++)
    times[k] = end * (double)k / (double)(count - 1);
}

fdnnuq_pinn *decay_problem(fdnnuq_rate_fn rate, fdnnuq_rate_adjoint_fn adjoint, void *user) {
  double times[21];
  double values[21];
  spread_times(21, 4, times);
  for (size_t k = 0; k < 21; k++)
    values[k] = exp(-times[k] / 2);
  fdnnuq_pinn *pinn = NULL;
  assert_ok(fdnnuq_pinn_create(&pinn, 1, rate, adjoint, user, NULL));
  assert_ok(fdnnuq_pinn_add_parameter(pinn, "k", 2, 0, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_set_start(pinn, 0, &(double){1}, NULL, NULL));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, 21, times, values, NULL));
  return pinn;
}

fdnnuq_pinn_fit *train(const fdnnuq_pinn *pinn, const char *options) {
  fdnnuq_pinn_fit *fit = NULL;
  assert_ok(fdnnuq_pinn_train(&fit, pinn, options, NULL, NULL));
  return fit;
}

double learnt(const fdnnuq_pinn_fit *fit, size_t parameter, double t, double *sd) {
  double means[8];
  double sds[8];
  assert_ok(fdnnuq_pinn_fit_parameters(fit, 1, &t, means, sds));
  if (sd)
    *sd = sds[parameter];
  return means[parameter];
}
