#include "mcmc/partners.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST = FQ_MOST_PARTNERS, DIM = FQ_MOST_PARTNERED_DIM };

/* The weight of the squares. Without them the means would gain at the cost of the sds. With it, a
 * step tells as much about the sds and the tails as an independent draw does. */
static const double square_weight = 0.55;

fq_pairing fq_pairing_from(size_t dim, size_t count, const double *points) {
  fq_pairing pairing = {dim};
  for (size_t i = 0; i < count; i++)
    fq_axpy(dim, 1 / (double)count, points + i * dim, pairing.mean);
  for (size_t j = 0; j < dim; j++) {
    double squares = 1e-200;
    for (size_t i = 0; i < count; i++)
      squares += pow(points[i * dim + j] - pairing.mean[j], 2);
    pairing.unit[j] = sqrt((double)count / squares);
  }
  return pairing;
}

/* The first two Hermite polynomials of each coordinate. */
static void describe(const fq_pairing *pairing, const double *z, double *features) {
  for (size_t j = 0; j < pairing->dim; j++) {
    double score = (z[j] - pairing->mean[j]) * pairing->unit[j];
    score = score > 2.5 ? 2.5 : score > -2.5 ? score : -2.5;
    features[2 * j] = score;
    features[2 * j + 1] = sqrt(square_weight / 2) * (score * score - 1);
  }
}

typedef struct {
  double likeness[MOST][MOST];
  size_t own, partner;
  double least;
} search;

/* Tries every way of pairing off the set `left`: 105 at most. */
// NOLINTNEXTLINE(misc-no-recursion)
static void pair_off(search *s, unsigned left, double total, size_t partner) {
  if (!left) {
    s->partner = total < s->least ? partner : s->partner;
    s->least = total < s->least ? total : s->least;
    return;
  }
  size_t a = (size_t)__builtin_ctz(left);
  left &= left - 1;
  for (unsigned others = left; others; others &= others - 1) {
    size_t b = (size_t)__builtin_ctz(others);
    pair_off(s, left ^ 1U << b, total + s->likeness[a][b],
             a == s->own   ? b
             : b == s->own ? a
                           : partner);
  }
}

size_t fq_partner(const fq_pairing *pairing, size_t count, const double *const *points,
                  size_t own) {
  double features[MOST][2 * DIM];
  search s = {.own = own, .least = INFINITY};
  for (size_t b = 0; b < count; b++) {
    describe(pairing, points[b], features[b]);
    for (size_t a = 0; a < b; a++)
      s.likeness[a][b] = fq_dot(2 * pairing->dim, features[a], features[b]);
  }
  pair_off(&s, (1U << count) - 1, 0, own);
  return s.partner;
}
