/* libfdnnuq: the posterior of a slow solver's parameters, for few runs of the solver.
 * Arrays are row-major doubles. Inputs are copied. What a call stores in *out is the caller's to
 * release; what a getter lends lasts as long as its handle. */
#ifndef FDNNUQ_H
#define FDNNUQ_H

#include <fdnnuq/ask_tell.h>
#include <fdnnuq/base.h>
#include <fdnnuq/bayesian_network.h>
#include <fdnnuq/calibrate.h>
#include <fdnnuq/diagnostics.h>
#include <fdnnuq/discover.h>
#include <fdnnuq/external.h>
#include <fdnnuq/field.h>
#include <fdnnuq/forecast.h>
#include <fdnnuq/fractional.h>
#include <fdnnuq/identify.h>
#include <fdnnuq/infer.h>
#include <fdnnuq/interrupt.h>
#include <fdnnuq/kernel.h>
#include <fdnnuq/laplace.h>
#include <fdnnuq/likelihood.h>
#include <fdnnuq/model.h>
#include <fdnnuq/network.h>
#include <fdnnuq/ode.h>
#include <fdnnuq/options.h>
#include <fdnnuq/pde.h>
#include <fdnnuq/pinn.h>
#include <fdnnuq/pod.h>
#include <fdnnuq/posterior.h>
#include <fdnnuq/prior.h>
#include <fdnnuq/problem.h>
#include <fdnnuq/random.h>
#include <fdnnuq/runs.h>
#include <fdnnuq/sgmcmc.h>
#include <fdnnuq/sobol.h>
#include <fdnnuq/surrogate.h>

#endif
