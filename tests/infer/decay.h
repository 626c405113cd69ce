/* y = a exp(-r t), with a solver that misbehaves on request, and its posterior by quadrature. */
#ifndef TEST_DECAY_H
#define TEST_DECAY_H

#include "toy.h"
#include <stdatomic.h>

typedef bool (*region)(double a, double r, double limit);

typedef struct {
  region bad; /* or NULL */
  double limit;
  double mark;      /* the outputs there; with 0 the solver fails */
  double edit;      /* if not 0, it scales the outputs there instead */
  double chance;    /* of failing anywhere, on any one run */
  bool local;       /* or else only in the bad region, which is otherwise good */
  bool repeatable;  /* those failures depend on the point alone */
  size_t down_from; /* if not 0, the first run of an outage */
  unsigned microseconds;
  atomic_size_t runs;
} decay;

bool r_above(double a, double r, double limit);

/* Its parameters are a and r, and its solver is thread-safe. */
fdnnuq_problem *decay_problem(decay *solver);

/* The share of the whole posterior in a region, and the mean and sd of r outside it. */
typedef struct {
  double share, mean, sd;
} decay_answer;

decay_answer decay_integrate(region bad, double limit);

#endif
