/* Small problems with closed-form posteriors, and checks in Monte Carlo errors. */
#ifndef TEST_TOY_H
#define TEST_TOY_H

#include "check.h"
#include "zoo.h"

enum { TOY_MOST = 8 };

typedef struct {
  const char *family;
  double a, b;
  const char *options;
} toy_prior;

/* Unused priors are left zero. The parameters are named p0, p1 and so on. */
typedef struct {
  fdnnuq_forward_fn forward;
  fdnnuq_adjoint_fn adjoint;
  void *user;
  toy_prior priors[TOY_MOST];
  size_t n_out;
  double data[TOY_MOST], sd[TOY_MOST];
  fdnnuq_likelihood *likelihood; /* in place of the data; it is released */
} toy;

fdnnuq_prior *toy_make_prior(const toy *t);
fdnnuq_problem *toy_problem(const toy *t);

int32_t toy_identity(void *user, const double *x, double *y);
int32_t toy_identity_adjoint(void *user, const double *x, const double *v, double *jt_v);

/* Infers, with options made as by printf, and asserts the status. */
fdnnuq_posterior *infer_as(fdnnuq_status expected, fdnnuq_problem *problem, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

double stat_of(const fdnnuq_posterior *posterior, const char *key);
uint32_t flags_of(const fdnnuq_posterior *posterior);

/* The verdict and the summary both contain this text. */
void assert_says(const fdnnuq_posterior *posterior, const char *text);

/* Parameter j has this mean and sd, within 4.5 Monte Carlo errors. */
void assert_moments(const fdnnuq_posterior *posterior, size_t j, double mean, double sd);

/* No mean, sd, quantile or mode's weight is off by over 5 combined errors. */
void assert_right(const zoo_reference *reference, const fdnnuq_posterior *posterior,
                  const char *what);

/* A problem of the zoo, with its reference. Skips the test if it cannot be had. */
fdnnuq_problem *from_zoo(const char *name, bool adjoint, zoo_reference *reference);

#endif
