/* Reading a model's outputs from the steps of a solve. */
#ifndef FQ_MODEL_ODE_READER_H
#define FQ_MODEL_ODE_READER_H

#include "model/ode/stepper.h"

typedef struct fq_reader {
  const fq_timeline *line;
  const fq_stepper *stepper;
  size_t next; /* reading */
  size_t n_tallies;
  size_t *tallied;       /* [n_tallies]: the states whose gains are observed */
  struct fq_tally *each; /* [n_states] */
  double *remainders;    /* [n_out], if there are tallies */
  double *y;
} fq_reader;

fdnnuq_status fq_reader_create(fq_arena *arena, const fq_timeline *line, const fq_stepper *stepper,
                               fq_reader *self);

/* Starts to fill y, with the readings of the stepper's first state. */
void fq_reader_begin(fq_reader *self, double *y);

/* The time from which steps must leave their coefficients. */
static inline double fq_reader_needs(const fq_reader *self) {
  bool always = self->n_tallies || self->next == self->line->n_readings;
  return always ? -INFINITY : self->line->readings[self->next].time;
}

/* Takes the readings that a piece covers. Call it for every piece that ends when it needs them. */
void fq_reader_take(fq_reader *self, const fq_piece *piece);

#endif
