/* Caputo derivatives of values on a grid of equal steps, at an order that may differ from point to
 * point, with their exact derivatives by that order.
 *
 * The quadratic rule adds to the L1 rule each step's curvature, from second differences, and one
 * starting weight that makes it exact for t^k, which is how solutions begin. Its order is 3 - k on
 * smooth functions, and at k = 1 it is BDF2. The weights are entire functions of k, so they are
 * tabulated once as Chebyshev series. */
#ifndef FQ_ANALYSIS_PINN_MEMORY_H
#define FQ_ANALYSIS_PINN_MEMORY_H

#include "analysis/pinn/problem.h"

enum { FQ_RULE_QUADRATIC, FQ_RULE_L1 };

/* One thread at a time. */
typedef struct fq_memory {
  size_t count, stride;
  double log_ratio; /* of the unit of time to the step */
  double unit;
  double *table; /* [terms][3][stride]: the weights of u_{n-j}, and what u_0 and u_1 get besides */
  double *row, *block;
} fq_memory;

fdnnuq_status fq_memory_create(fq_memory *memory, const fdnnuq_pinn *pinn, size_t count,
                               double step, int rule, fq_arena *arena);

/* Writes the derivatives, with the problem's factor, of u [count] and of each column of `by`
 * [count][columns], and unless NULL the former's derivative by the order. Row 0 is zero. */
typedef struct fq_recollection {
  const double *orders, *u, *by;
  size_t columns;
  double *derivative, *derivative_by, *by_order;
} fq_recollection;

void fq_memory_apply(const fq_memory *memory, const fq_recollection *job);

#endif
