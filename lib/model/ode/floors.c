#include "model/ode/floors.h"

#include "numerics/linalg.h"

/* A state has its relative tolerance down to this share of the system's size. */
#define FLOOR_SHARE 1e-4
/* The floors start to fall once a followed state is at this share of its size, which is while they
 * are still a tenth of its relative tolerance. */
#define SHALLOW (10 * FLOOR_SHARE)
/* A state has lost its accuracy once the floor is this many times its relative tolerance. */
#define SWAMPED 100
/* The size of a system that starts at rest from zero, until a pass has shown a smaller one. */
#define BLIND_SIZE 1e-8
/* A sample of rounding may be exactly zero. This share of the last one then stands in for it. */
#define NOISE_MEMORY 0.3
/* One sample may be this far under the usual size. */
#define LUCKY_SAMPLE 100
/* A disturbance that changes the rounding of every term in a rate, and shows no curvature. */
#define LINEAR_REACH 1e-9
/* Two growth rates that agree to this share are the equations', and not noise. */
#define STEADY_GROWTH 0.1
#define LEAST_FLOOR 1e-300

enum {
  CALM_STEPS = 8,    /* between looks while no state is deep: too few for one to get there unseen */
  NOISE_LIFE = 32,   /* the looks for which a measurement of rounding serves */
  SUNK_LOOKS = 2,    /* a state that merely crosses zero is beneath its floor at one look at most */
  MOST_CHECKS = 200, /* in the span, on whether sunken states are growing */
  MOST_RESIZES = 3
};

fdnnuq_status fq_floors_create(fq_arena *arena, const fq_timeline *line, fq_stepper *stepper,
                               fq_floors *self) {
  *self = (fq_floors){.stepper = stepper,
                      .fixed = !isnan(stepper->settings->absolute_tolerance),
                      .courses = FQ_NEW(arena, fq_course, stepper->n),
                      .noise = fq_vector(arena, stepper->n)};
  FQ_TRY(fq_arena_status(arena));
  for (const fq_reading *r = line->readings; r < line->readings + line->n_readings; r++)
    *(r->of_gain ? &self->courses[r->state].gain_observed : &self->courses[r->state].observed) =
        true;
  return FDNNUQ_OK;
}

static double smallest_nonzero(size_t n, const double *values) {
  double least = INFINITY;
  for (size_t i = 0; i < n; i++)
    if (values[i] != 0 && fabs(values[i]) < least)
      least = fabs(values[i]);
  return isinf(least) ? 0 : least;
}

/* The size follows the system's units, so that moles and picomoles are solved alike. */
static fdnnuq_status choose_size(fq_floors *self, double span) {
  fq_stepper *stepper = self->stepper;
  self->resized = 1;
  self->size = self->first_size = smallest_nonzero(stepper->n, stepper->state);
  if (self->size > 0)
    return FDNNUQ_OK;
  FQ_TRY(fq_stepper_first_rate(stepper));
  double reach = span * smallest_nonzero(stepper->n, stepper->stages[0]);
  self->size = reach > 0 ? FLOOR_SHARE * reach : BLIND_SIZE;
  return FDNNUQ_OK;
}

static double floor_for(const fq_floors *self, double size) {
  return fq_larger(FLOOR_SHARE * self->stepper->tolerance * size, LEAST_FLOOR);
}

/* A solve that is tighter than the settings ask is so in both tolerances. */
static double given_floor(const fq_stepper *stepper) {
  const fq_ode_settings *settings = stepper->settings;
  return settings->absolute_tolerance * (stepper->tolerance / settings->tolerance);
}

fdnnuq_status fq_floors_begin(fq_floors *self, double span) {
  fq_stepper *stepper = self->stepper;
  if (!self->fixed && !self->passes)
    FQ_TRY(choose_size(self, span));
  double floor = self->fixed ? given_floor(stepper) : floor_for(self, self->size);
  fq_fill(stepper->n, floor, stepper->floor);
  fq_fill(stepper->n, 0, self->noise);
  fq_stepper_hold_floors(stepper);
  for (fq_course *course = self->courses; course < self->courses + stepper->n; course++) {
    course->followed = course->observed || (self->passes && course->followed);
    course->peak_rate = 0;
    course->sunk = 0;
    course->growth = 0;
  }
  self->span = span;
  self->checked = stepper->t;
  self->wait = self->fixed ? SIZE_MAX : 1;
  self->depth = 1;
  self->longest = 0;
  self->looks = 0;
  self->revived = false;
  self->passes++;
  return FDNNUQ_OK;
}

/* The share of its size that a state has left, or 1 if it has not declined or is simply zero. */
static double depth_of(const fq_floors *self, size_t i) {
  const fq_scale_of_state *scale = &self->stepper->scales[i];
  double value = fabs(self->stepper->state[i]);
  return scale->declined && value > 0 ? value / fq_larger(scale->peak, self->size) : 1;
}

/* The same for the rate of a state whose gains are observed. */
static double depth_of_gain(const fq_floors *self, size_t i) {
  const fq_piece *piece = &self->stepper->piece;
  double *peak = &self->courses[i].peak_rate;
  double rate = fabs(fq_piece_gain(piece, self->stepper->n, i, 1)) / (piece->to - piece->from);
  *peak = fq_larger(rate, *peak);
  return rate > 0 ? rate / *peak : 1;
}

/* Rounding in states that have stayed large limits how well a small one can be known: a spring's
 * velocity cannot be followed beneath the last digit of its position. A first difference shows what
 * the states' own rounding does to a rate, and a second one the rounding of its terms. */
static fdnnuq_status measure_noise(fq_floors *self, double depth) {
  fq_stepper *stepper = self->stepper;
  double *large = stepper->trial;
  bool any = false;
  for (size_t i = 0; i < stepper->n; i++) {
    large[i] = SHALLOW * depth_of(self, i) >= depth ? stepper->state[i] : 0;
    any |= large[i] != 0;
  }
  /* A state at rest would give the same sample each time, so the reach varies. */
  double reach = LINEAR_REACH * (1 + sin((double)stepper->steps) / 2);
  const double shares[] = {0, FQ_LAST_DIGITS, reach, -reach};
  double *const *rates = stepper->stages + 1;
  for (size_t k = 0; any && k < FQ_COUNT(shares); k++)
    FQ_TRY(fq_stepper_disturb(stepper, shares[k], large, rates[k]));
  fq_scale(stepper->n, any ? NOISE_MEMORY : 0, self->noise);
  for (size_t i = 0; any && i < stepper->n; i++) {
    double first = rates[1][i] - rates[0][i];
    double second = (rates[2][i] - rates[0][i]) + (rates[3][i] - rates[0][i]);
    double sample = fabs(first) + LUCKY_SAMPLE * fabs(second);
    self->noise[i] = fq_larger(sample, second == 0 ? self->noise[i] : 0);
  }
  return FDNNUQ_OK;
}

/* Noise may lift a floor as far as the first state alone would have put it. */
static double highest_floor(const fq_floors *self) {
  double size = self->first_size;
  for (size_t i = 0; self->first_size == 0 && i < self->stepper->n; i++)
    size = fq_larger(size, self->stepper->scales[i].peak);
  return floor_for(self, size);
}

/* Only a state that has declined is held to the lower floor: one that rises from zero has no
 * relative accuracy to keep. Noise counts over the longest step, since over the latest it would
 * shrink with each step that it spoilt. */
static void set_floors(const fq_floors *self) {
  fq_stepper *stepper = self->stepper;
  double lowered = floor_for(self, self->size * self->depth / SHALLOW);
  double highest = highest_floor(self);
  for (size_t i = 0; i < stepper->n; i++) {
    const fq_scale_of_state *scale = &stepper->scales[i];
    double own = scale->declined ? fq_smaller(lowered, scale->floor) : scale->floor;
    stepper->floor[i] = fq_larger(own, fq_smaller(self->longest * self->noise[i], highest));
  }
}

/* Whether state i grows from the sunken states themselves, as an epidemic's second wave does, and
 * so magnifies their error. One that is refilled, as by a dose, forgets it. */
static fdnnuq_status grows_from_the_sunken(const fq_floors *self, size_t i, bool *answer) {
  fq_stepper *stepper = self->stepper;
  double *rate = stepper->stages[1];
  double *halved = stepper->stages[2];
  for (size_t j = 0; j < stepper->n; j++)
    stepper->probe[j] = stepper->state[j] / (self->courses[j].sunk >= SUNK_LOOKS ? 2 : 1);
  FQ_TRY(fq_stepper_try_rate(stepper, stepper->t, stepper->state, rate));
  FQ_TRY(fq_stepper_try_rate(stepper, stepper->t, stepper->probe, halved));
  *answer = !(halved[i] / rate[i] > 0.75);
  return FDNNUQ_OK;
}

static fdnnuq_status follow_if_revived(fq_floors *self, size_t i) {
  fq_course *course = &self->courses[i];
  FQ_TRY(grows_from_the_sunken(self, i, &course->followed));
  self->revived |= course->followed;
  course->sunk = 0;
  return FDNNUQ_OK;
}

/* A state that is not followed may sink beneath its floor, unless it later grows back. */
static fdnnuq_status watch_hidden(fq_floors *self, size_t i) {
  const fq_stepper *stepper = self->stepper;
  fq_course *course = &self->courses[i];
  double allowed = stepper->tolerance * fabs(stepper->state[i]);
  if (SWAMPED * allowed < stepper->floor[i])
    course->sunk += allowed > 0;
  else if (course->sunk < SUNK_LOOKS)
    course->sunk = 0;
  else if (allowed > stepper->scales[i].floor)
    return follow_if_revived(self, i);
  return FDNNUQ_OK;
}

/* A long implicit step damps what should grow, so a sunken state might never show that it does. */
static fdnnuq_status check_growth(fq_floors *self) {
  fq_stepper *stepper = self->stepper;
  double elapsed = stepper->t - self->checked;
  if (stepper->method == fq_explicit_step || elapsed < self->span / MOST_CHECKS)
    return FDNNUQ_OK;
  self->checked = stepper->t;
  double *rate = stepper->stages[3];
  FQ_TRY(fq_stepper_try_rate(stepper, stepper->t, stepper->state, rate));
  for (size_t i = 0; i < stepper->n; i++) {
    fq_course *course = &self->courses[i];
    double before = course->growth;
    course->growth = course->sunk >= SUNK_LOOKS ? rate[i] / stepper->state[i] : 0;
    if (before * self->span > log(SWAMPED) &&
        fabs(course->growth - before) < STEADY_GROWTH * before)
      FQ_TRY(follow_if_revived(self, i));
  }
  return FDNNUQ_OK;
}

/* Notes every state, and says whether a hidden one is beneath its floor. */
static fdnnuq_status survey(fq_floors *self, bool *sinking) {
  fq_stepper *stepper = self->stepper;
  bool sunk = false;
  self->depth = 1;
  for (size_t i = 0; i < stepper->n; i++) {
    fq_scale_note(&stepper->scales[i], stepper->state[i]);
    if (self->courses[i].gain_observed)
      self->depth = fq_smaller(depth_of_gain(self, i), self->depth);
    if (self->courses[i].followed) {
      self->depth = fq_smaller(depth_of(self, i), self->depth);
    } else if (stepper->scales[i].declined) {
      FQ_TRY(watch_hidden(self, i));
      *sinking |= self->courses[i].sunk > 0;
      sunk |= self->courses[i].sunk >= SUNK_LOOKS;
    }
  }
  return sunk ? check_growth(self) : FDNNUQ_OK;
}

fdnnuq_status fq_floors_look(fq_floors *self) {
  bool sinking = false;
  FQ_TRY(survey(self, &sinking));
  self->longest = fq_larger(self->stepper->piece.to - self->stepper->piece.from, self->longest);
  bool deep = self->depth * self->resized < SHALLOW;
  self->wait = deep || sinking ? 1 : CALM_STEPS;
  if (!deep && !self->looks)
    return FDNNUQ_OK;
  if (self->looks++ % NOISE_LIFE == 0)
    FQ_TRY(measure_noise(self, self->depth * self->resized));
  set_floors(self);
  self->looks = deep ? self->looks : 0;
  return FDNNUQ_OK;
}

bool fq_floors_revise(fq_floors *self) {
  if (self->fixed || self->revived)
    return self->revived;
  const fq_stepper *stepper = self->stepper;
  double least = INFINITY;
  for (size_t i = 0; i < stepper->n; i++) {
    double peak = fq_larger(stepper->scales[i].peak, fabs(stepper->state[i]));
    if (peak > 0 && (self->courses[i].observed || self->courses[i].gain_observed))
      least = fq_smaller(peak, least);
  }
  if (SWAMPED * least >= FLOOR_SHARE * self->size || self->passes > MOST_RESIZES)
    return false;
  self->resized *= least / self->size;
  self->size = least;
  return true;
}
