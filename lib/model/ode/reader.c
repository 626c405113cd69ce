/* A gain is summed from the steps, and not taken as a difference of states: late in an epidemic a
 * day's cases are beneath the last digit of the total, and the difference could be negative. */
#include "model/ode/reader.h"

#include "numerics/linalg.h"
#include <float.h>

/* The errors of several steps add up, and one state may have all of a step's allowance. */
#define FLOORS_OF_SLACK 10

typedef struct fq_tally {
  bool kept;
  double sum, remainder; /* of the gains so far, and what rounding left out of the sum */
  bool is_signed[2];     /* a value, or a gain, has been truly negative */
} fq_tally;

fdnnuq_status fq_reader_create(fq_arena *arena, const fq_timeline *line, const fq_stepper *stepper,
                               fq_reader *self) {
  *self = (fq_reader){.line = line,
                      .stepper = stepper,
                      .tallied = FQ_NEW(arena, size_t, stepper->n),
                      .each = FQ_NEW(arena, fq_tally, stepper->n)};
  FQ_TRY(fq_arena_status(arena));
  for (const fq_reading *r = line->readings; r < line->readings + line->n_readings; r++)
    if (r->of_gain && !self->each[r->state].kept) {
      self->each[r->state].kept = true;
      self->tallied[self->n_tallies++] = r->state;
    }
  self->remainders = fq_vector(arena, self->n_tallies ? line->model.n_out : 0);
  return fq_arena_status(arena);
}

void fq_reader_begin(fq_reader *self, double *y) {
  const fq_stepper *stepper = self->stepper;
  for (size_t i = 0; i < stepper->n; i++)
    self->each[i] = (fq_tally){.is_signed = {stepper->state[i] < 0}};
  self->next = 0;
  self->y = y;
  fq_reader_take(self, &(fq_piece){stepper->t, stepper->t, 1, stepper->state});
}

/* Knuth's sum of two doubles, which also gives its rounding error. */
static void add(fq_tally *tally, double gain) {
  double sum = tally->sum + gain;
  double taken = sum - tally->sum;
  tally->remainder += (tally->sum - (sum - taken)) + (gain - taken);
  tally->sum = sum;
}

/* An amount that has not been negative does not become so by the solver's own error. */
static double settled(fq_reader *self, const fq_reading *reading, double value) {
  fq_tally *tally = &self->each[reading->state];
  bool *is_signed = &tally->is_signed[reading->of_gain];
  double rounding = reading->of_gain ? DBL_EPSILON * fabs(tally->remainder) : 0;
  *is_signed |= -value > FLOORS_OF_SLACK * (self->stepper->floor[reading->state] + rounding);
  return *is_signed ? value : 0;
}

static inline void give(fq_reader *self, const fq_reading *reading, double value) {
  self->y[reading->output] = value < 0 ? settled(self, reading, value) : value;
}

static void read_gain(fq_reader *self, const fq_reading *reading, double within) {
  const fq_tally *tally = &self->each[reading->state];
  double *sum = &self->y[reading->output];
  double *remainder = &self->remainders[reading->output];
  if (reading->sign < 0) {
    *sum = tally->sum;
    *remainder = tally->remainder + within;
  } else {
    give(self, reading, (tally->sum - *sum) + (tally->remainder + within - *remainder));
  }
}

void fq_reader_take(fq_reader *self, const fq_piece *piece) {
  const fq_timeline *line = self->line;
  size_t n = line->equations.n_states;
  double per_time = piece->to > piece->from ? 1 / (piece->to - piece->from) : 0;
  const fq_reading *reading = line->readings + self->next;
  const fq_reading *end = line->readings + line->n_readings;
  for (; reading < end && reading->time <= piece->to; reading++) {
    double s = (reading->time - piece->from) * per_time;
    if (reading->of_gain)
      read_gain(self, reading, fq_piece_gain(piece, n, reading->state, s));
    else
      give(self, reading, fq_piece_at(piece, n, reading->state, s));
  }
  self->next = reading - line->readings;
  for (size_t k = 0; k < self->n_tallies; k++)
    add(&self->each[self->tallied[k]], fq_piece_gain(piece, n, self->tallied[k], 1));
}
