#include "mcmc/kernels.h"

#include "base/arena.h"
#include <math.h>
#include <string.h>

fdnnuq_status fdnnuq_kernel_builtin(const fdnnuq_kernel **kernel, const char *name) {
  static const fdnnuq_kernel *const kernels[] = {&fq_am, &fq_pcn, &fq_inf_mala, &fq_inf_hmc};
  FQ_REQUIRE_OUT(kernel);
  FQ_REQUIRE_POINTER(name);
  for (size_t i = 0; i < FQ_COUNT(kernels); i++)
    if (strcmp(name, kernels[i]->name) == 0)
      *kernel = kernels[i];
  FQ_REQUIRE(*kernel, "there is no kernel '%s': there are am, pcn, inf_mala and inf_hmc", name);
  return FDNNUQ_OK;
}

fq_step fq_step_start(double given, double first, double most) {
  return (fq_step){.size = given > 0 ? given : first, .most = most, .fixed = given > 0};
}

void fq_step_adapt(fq_step *step, double acceptance, double goal) {
  if (step->fixed)
    return;
  /* The gain falls only once some moves succeed, so a first step can be out by many powers of 10.
   */
  step->updates += 0.05 + acceptance / goal;
  double gain = 2 / (1 + sqrt(step->updates) + step->updates / 32);
  step->size = fmax(fmin(step->size * exp(gain * (acceptance - goal)), step->most), 1e-30);
}

fq_rotation fq_crank_nicolson(double h) {
  return (fq_rotation){(1 - h / 4) / (1 + h / 4), sqrt(h) / (1 + h / 4)};
}
