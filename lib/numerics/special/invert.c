#include "numerics/special.h"
#include <stdbool.h>

double fq_invert(fq_increasing_fn f, const void *context, double target, double guess) {
  double below = -INFINITY;
  double above = INFINITY;
  double reach = 1 + fabs(guess) / 4;
  double last_step = INFINITY;
  double u = guess;
  for (int iteration = 0; iteration < 300; iteration++) {
    double slope = NAN;
    double excess = f(context, u, &slope) - target;
    *(excess < 0 ? &below : &above) = u;
    double step = -excess / slope;
    bool inside = u + step >= below && u + step <= above && fabs(step) <= reach && slope < INFINITY;
    if (inside && fabs(excess) < 1e-8) /* the next excess would be about its square */
      return u + step;
    if (!inside || fabs(step) > 0.6 * last_step) {
      bool bracketed = isfinite(above - below);
      step = bracketed ? (below + above) / 2 - u : copysign(reach, -excess);
      reach *= bracketed ? 1 : 2;
    }
    if (u + step == u)
      break;
    u += step;
    last_step = fabs(step);
  }
  return u;
}
