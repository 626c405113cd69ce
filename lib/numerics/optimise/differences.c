#include "numerics/optimise/differences.h"

#include "numerics/linalg.h"
#include <math.h>

/* In noise sds. */
static const double visible = 10;

/* Four rounds take any step to its widest. */
static const double widening = 8, least_widened = 1e-3;

double fq_visible_step(double square) {
  return visible / sqrt(square + 1e-300);
}

/* Takes a solve into its column. Returns false, with another step to try, if it showed nothing. */
static bool take(size_t n_out, fq_column *column, const double *y, double run) {
  if (isnan(y[0])) {
    column->step *= -0.5;
    return false;
  }
  fq_subtract(n_out, y, column->y, column->slope);
  column->has_effect = run != 0 && memcmp(y, column->y, n_out * sizeof *y) != 0;
  if (column->has_effect) {
    fq_scale(n_out, 1 / run, column->slope);
    return true;
  }
  double length = fabs(column->step);
  column->widened = fmin(widening * fmax(length, least_widened * column->widest), column->widest);
  column->step = copysign(column->widened, -column->step);
  return length >= column->widest;
}

fdnnuq_status fq_differences_take(const fq_differences *plan, size_t count, fq_column *columns) {
  FQ_SCRATCH(scratch);
  fq_column **open = FQ_NEW(&scratch, fq_column *, count);
  double *y = fq_matrix(&scratch, count, plan->n_out);
  double *runs = fq_vector(&scratch, count);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++)
    open[k] = &columns[k];
  for (size_t round = 0; round < plan->rounds && count > 0; round++) {
    FQ_TRY(plan->solve(plan->context, &count, open, y, runs));
    size_t left = 0;
    for (size_t k = 0; k < count; k++)
      if (!take(plan->n_out, open[k], y + k * plan->n_out, runs[k]))
        open[left++] = open[k];
    count = left;
  }
  return FDNNUQ_OK;
}
