/* Systems whose equations are known. */
#ifndef TEST_KNOWN_H
#define TEST_KNOWN_H

#include "base/handle.h"
#include "base/random.h"
#include "check.h"

typedef void (*rate_fn)(const double *state, double *rate);

/* x' = 0.5 x - 1.5 x y, y' = x y - 0.5 y */
void predator_prey(const double *state, double *rate);
void lorenz(const double *state, double *rate);

/* Fills states [count][n] from its first row, by short Runge-Kutta steps. */
void simulate(rate_fn rate, size_t n, size_t count, const double *times, double *states);

void space_evenly(size_t count, double first, double last, double *values);

/* Adds noise of this share of each column's sd, and 1 to 3 sds to a share of the values. */
void spoil(size_t rows, size_t columns, double *values, double noise, double spikes, uint64_t seed);

/* A list of these ends with a NULL name. */
typedef struct {
  size_t equation;
  const char *name;
  double weight;
} known_term;

extern const known_term predator_prey_terms[], lorenz_terms[];

/* The weights that a list gives, [equations][terms]. */
void expand(const fdnnuq_terms *terms, const known_term *truth, size_t equations, double *weights);

/* The largest error of a weight, or infinity if the two have different terms. */
double worst_error(size_t count, const double *weights, const double *truth);

/* The same for equations, relative to each weight. */
double relative_error(const fdnnuq_equations *equations, const fdnnuq_terms *terms,
                      const known_term *truth);

double stat_of(const fdnnuq_equations *equations, size_t equation, const char *key);

/* Monomials of the first n of x, y and z. */
fdnnuq_terms *monomials(size_t n, const char *options);

#endif
