/* libfdnnuq: the posterior of a slow solver's parameters, for few runs of the solver.
 * Arrays are row-major doubles. Inputs are copied. What a call stores in *out is the caller's to
 * release; what a getter lends lasts as long as its handle. */
#ifndef FDNNUQ_H
#define FDNNUQ_H

#if __has_include(<fdnnuq/ask_tell.h>)
#include <fdnnuq/ask_tell.h>
#endif
#if __has_include(<fdnnuq/base.h>)
#include <fdnnuq/base.h>
#endif
#if __has_include(<fdnnuq/bayesian_network.h>)
#include <fdnnuq/bayesian_network.h>
#endif
#if __has_include(<fdnnuq/calibrate.h>)
#include <fdnnuq/calibrate.h>
#endif
#if __has_include(<fdnnuq/diagnostics.h>)
#include <fdnnuq/diagnostics.h>
#endif
#if __has_include(<fdnnuq/discover.h>)
#include <fdnnuq/discover.h>
#endif
#if __has_include(<fdnnuq/external.h>)
#include <fdnnuq/external.h>
#endif
#if __has_include(<fdnnuq/field.h>)
#include <fdnnuq/field.h>
#endif
#if __has_include(<fdnnuq/forecast.h>)
#include <fdnnuq/forecast.h>
#endif
#if __has_include(<fdnnuq/fractional.h>)
#include <fdnnuq/fractional.h>
#endif
#if __has_include(<fdnnuq/identify.h>)
#include <fdnnuq/identify.h>
#endif
#if __has_include(<fdnnuq/infer.h>)
#include <fdnnuq/infer.h>
#endif
#if __has_include(<fdnnuq/kernel.h>)
#include <fdnnuq/kernel.h>
#endif
#if __has_include(<fdnnuq/laplace.h>)
#include <fdnnuq/laplace.h>
#endif
#if __has_include(<fdnnuq/likelihood.h>)
#include <fdnnuq/likelihood.h>
#endif
#if __has_include(<fdnnuq/model.h>)
#include <fdnnuq/model.h>
#endif
#if __has_include(<fdnnuq/network.h>)
#include <fdnnuq/network.h>
#endif
#if __has_include(<fdnnuq/ode.h>)
#include <fdnnuq/ode.h>
#endif
#if __has_include(<fdnnuq/options.h>)
#include <fdnnuq/options.h>
#endif
#if __has_include(<fdnnuq/pde.h>)
#include <fdnnuq/pde.h>
#endif
#if __has_include(<fdnnuq/pinn.h>)
#include <fdnnuq/pinn.h>
#endif
#if __has_include(<fdnnuq/pod.h>)
#include <fdnnuq/pod.h>
#endif
#if __has_include(<fdnnuq/posterior.h>)
#include <fdnnuq/posterior.h>
#endif
#if __has_include(<fdnnuq/prior.h>)
#include <fdnnuq/prior.h>
#endif
#if __has_include(<fdnnuq/problem.h>)
#include <fdnnuq/problem.h>
#endif
#if __has_include(<fdnnuq/random.h>)
#include <fdnnuq/random.h>
#endif
#if __has_include(<fdnnuq/runs.h>)
#include <fdnnuq/runs.h>
#endif
#if __has_include(<fdnnuq/sgmcmc.h>)
#include <fdnnuq/sgmcmc.h>
#endif
#if __has_include(<fdnnuq/sobol.h>)
#include <fdnnuq/sobol.h>
#endif
#if __has_include(<fdnnuq/surrogate.h>)
#include <fdnnuq/surrogate.h>
#endif

#endif
