/* a_m is (1 - g) times the integral of s^-g over (m, m + 1), and s^-g is the integral of
 * exp(g x - s e^x) / Gamma(g) over all x. The trapezoid rule in x makes the old weights a sum of
 * decaying exponentials, each of which updates in O(1). Their rates e^x do not depend on g, so one
 * set of sums serves an order that varies. The weights are right to about 1e-10. */
#include "model/ode/history.h"

#include "numerics/caputo/caputo.h"
#include "numerics/linalg.h"
#include <math.h>

#define SPACING 0.375
#define FASTEST (26.0 / FQ_RECENT)

static size_t width(const fq_history *self) {
  return FQ_RECENT - 1 + self->modes;
}

fdnnuq_status fq_history_create(fq_arena *arena, fq_history *self, size_t n_states, size_t steps) {
  self->n_states = n_states;
  self->slowest = 1e-9 / steps;
  self->modes = 2 + (size_t)(log(FASTEST / self->slowest) / SPACING);
  self->decays = fq_vector(arena, self->modes);
  self->shapes = fq_vector(arena, self->modes);
  self->values = fq_matrix(arena, n_states, width(self));
  self->weights = fq_matrix(arena, n_states, width(self));
  FQ_TRY(fq_arena_status(arena));
  self->decays[0] = 1;
  for (size_t q = 1; q < self->modes; q++) {
    double rate = self->slowest * exp(SPACING * (q - 1));
    self->decays[q] = exp(-rate);
    self->shapes[q] = -expm1(-rate) / rate * exp(-rate * FQ_RECENT);
  }
  return FDNNUQ_OK;
}

void fq_history_clear(fq_history *self) {
  fq_fill(self->n_states * width(self), 0, self->values);
}

void fq_history_set_order(fq_history *self, size_t state, double order) {
  double recent[FQ_RECENT];
  fq_caputo_weights(order, FQ_RECENT, recent, NULL);
  double *weights = self->weights + state * width(self);
  fq_copy(FQ_RECENT - 1, recent + 1, weights);
  weights += FQ_RECENT - 1;
  double power = (1 - order) * SPACING / tgamma(order) * pow(self->slowest, order);
  double growth = expm1(order * SPACING);
  weights[0] = power / growth; /* all the rates too slow to matter, as a geometric series */
  for (size_t q = 1; q < self->modes; q++) {
    weights[q] = power * self->shapes[q];
    power *= 1 + growth;
  }
}

double fq_history_sum(const fq_history *self, size_t state) {
  size_t first = state * width(self);
  return fq_dot(width(self), self->weights + first, self->values + first);
}

void fq_history_push(fq_history *self, size_t state, double increment) {
  double *recent = self->values + state * width(self);
  double *restrict modes = recent + FQ_RECENT - 1;
  double oldest = recent[FQ_RECENT - 2];
  for (size_t q = 0; q < self->modes; q++)
    modes[q] = modes[q] * self->decays[q] + oldest;
  for (size_t m = FQ_RECENT - 2; m > 0; m--)
    recent[m] = recent[m - 1];
  recent[0] = increment;
}
