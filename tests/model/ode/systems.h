/* What the tests of ordinary models share. */
#ifndef TEST_ODE_SYSTEMS_H
#define TEST_ODE_SYSTEMS_H

#include "check.h"

/* A system from t = 0, whose n_parameters unknown constants are named a, b and so on. */
fdnnuq_system *make_system(size_t n, fdnnuq_rate_fn rate, void *user, const double *first,
                           size_t n_parameters);

/* Observes a state at gap, 2 gap and so on or, with `gains`, what it gains up to each of those. */
void observe_evenly(fdnnuq_system *system, size_t state, size_t count, double gap, bool gains);

/* Both release the system. They skip the test if the options need SUNDIALS and it is absent. */
fdnnuq_model *make_model(fdnnuq_system *system, const char *options);
void solve_once(fdnnuq_system *system, const char *options, const double *x, double *y);

void need_sundials(void);

/* Infers the one parameter, from a uniform prior. Releases the model and the likelihood. */
void infer_one(fdnnuq_model *model, double lower, double upper, fdnnuq_likelihood *likelihood,
               double *mean, double *sd);

/* A test's state is the option that chooses its method. */
#define WITH(test, method)                                                                         \
  { #test "_" method, test, NULL, NULL, "method=" method }
#define FOR_STIFF_METHODS(test) WITH(test, "auto"), WITH(test, "bdf")
#define FOR_ALL_METHODS(test) FOR_STIFF_METHODS(test), WITH(test, "explicit"), WITH(test, "adams")

#endif
