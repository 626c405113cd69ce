#include "decay.h"

#include <unistd.h>

enum { TIMES = 5, CELLS = 800 };
static const double data[TIMES] = {2.03, 1.18, 0.77, 0.41, 0.30};
static const double sd[TIMES] = {0.05, 0.05, 0.05, 0.05, 0.05};

bool r_above(double a, double r, double limit) {
  return r > limit;
}

static double scramble(uint64_t bits) {
  for (int round = 0; round < 3; round++)
    bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
  return (double)(bits >> 11) * 0x1p-53;
}

static int32_t solve(void *user, const double *x, double *y) {
  decay *self = user;
  uint64_t run = ++self->runs;
  if (self->down_from && run >= self->down_from) {
    fdnnuq_callback_explain("no licence");
    return 1;
  }
  uint64_t bits[2];
  memcpy(bits, x, sizeof bits);
  bool bad = self->bad && self->bad(x[0], x[1], self->limit);
  if (scramble(self->repeatable ? bits[0] + 3 * bits[1] : run) < self->chance &&
      (bad || !self->local))
    return 1;
  if (self->microseconds)
    usleep(self->microseconds);
  bad &= !self->local;
  for (int t = 0; t < TIMES; t++)
    y[t] = bad && self->mark != 0 ? self->mark : x[0] * exp(-x[1] * t) * (1 + bad * self->edit);
  return bad && self->mark == 0 && self->edit == 0;
}

fdnnuq_problem *decay_problem(decay *solver) {
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
  assert_ok(fdnnuq_model_create(&model, 2, TIMES, solve, solver, "thread_safe=true"));
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, "a", "normal", 2, 1, NULL));
  assert_ok(fdnnuq_prior_add(prior, "r", "uniform", 0, 2, NULL));
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, TIMES, data, sd));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  fdnnuq_release(model);
  fdnnuq_release(prior);
  fdnnuq_release(likelihood);
  return problem;
}

decay_answer decay_integrate(region bad, double limit) {
  double all = 0;
  double moments[3] = {0};
  for (int i = 0; i < CELLS; i++)
    for (int j = 0; j < CELLS; j++) {
      double a = 1.6 + 0.8 * (i + 0.5) / CELLS;
      double r = 0.3 + 0.4 * (j + 0.5) / CELLS;
      double squares = pow(a - 2, 2);
      for (int t = 0; t < TIMES; t++)
        squares += pow((a * exp(-r * t) - data[t]) / sd[t], 2);
      double density = exp(-squares / 2);
      all += density;
      for (int k = 0; k < 3 && !(bad && bad(a, r, limit)); k++)
        moments[k] += density * pow(r, k);
    }
  double mean = moments[1] / moments[0];
  return (decay_answer){1 - moments[0] / all, mean, sqrt(moments[2] / moments[0] - mean * mean)};
}
