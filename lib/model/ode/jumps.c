#include "model/ode/jumps.h"

#include "numerics/linalg.h"

/* A stuck method is within one of these shares of t from the jump. The floor that the first gives
 * lets a step of some tens of t's last digits pass it. */
static const double moments[] = {256 * DBL_EPSILON, 8192 * DBL_EPSILON};

/* Within such a moment, a singularity moves a state by over this share of its size, */
#define VIOLENT 1e-8
/* and changes its rate by over this share. */
#define UNSTEADY 1e-3
/* A change in the rate is no jump if over a step it is worth under this share of the tolerance, */
#define NEGLIGIBLE 1e-4
/* or if it is under this many times the rate's rounding. */
#define ABOVE_ROUNDING 100
/* Halving an interval leaves nearly all of a jump in one half, and half of a smooth change. */
#define KEPT_BY_A_JUMP 0.8

enum {
  CHAIN = 5,    /* a jump reaches states this many links away within the order of any method */
  HALVINGS = 12 /* a change that survives these is a jump, as far as a gradient can tell */
};

static bool is_singular(const fq_stepper *stepper, double moment, const double *rate,
                        const double *ahead) {
  for (size_t i = 0; i < stepper->n; i++) {
    double size = fmax(stepper->scales[i].peak, fabs(stepper->state[i]));
    if (stepper->tolerance * size > stepper->scales[i].floor &&
        moment * fabs(rate[i]) > VIOLENT * size &&
        fabs(ahead[i] - rate[i]) > UNSTEADY * fabs(rate[i]))
      return true;
  }
  return false;
}

/* Moves the probe on by the rate ahead, and gives each state that this floods its motion as its
 * floor. Returns whether there was one. */
static bool raise_flooded(fq_stepper *stepper, double moment, const double *rate,
                          const double *ahead, double *flooded) {
  bool any = false;
  for (size_t i = 0; i < stepper->n; i++) {
    if (flooded[i] != 0)
      continue;
    double motion = moment * fmax(fabs(rate[i]), fabs(ahead[i]));
    stepper->probe[i] = stepper->state[i] + moment * ahead[i];
    if (motion <= 2 * fq_stepper_allowed(stepper, i, stepper->state[i]))
      continue;
    fq_scale_of_state *scale = &stepper->scales[i];
    stepper->floor[i] = scale->floor = flooded[i] = fmax(scale->floor, motion);
    scale->crest = 0;
    scale->declined = false;
    any = true;
  }
  return any;
}

static fdnnuq_status make_room_for(fq_stepper *stepper, double moment, bool *made) {
  size_t n = stepper->n;
  double *rate = stepper->stages[1];
  double *ahead = stepper->stages[2];
  double *flooded = stepper->stages[3];
  FQ_TRY(fq_stepper_try_rate(stepper, stepper->t, stepper->state, rate));
  fq_copy(n, stepper->state, stepper->probe);
  fq_axpy(n, moment, rate, stepper->probe);
  fq_fill(n, 0, flooded);
  for (size_t link = 0; link < CHAIN && fq_all_finite(n, stepper->probe); link++) {
    FQ_TRY(fq_stepper_try_rate(stepper, stepper->t + moment, stepper->probe, ahead));
    if (!fq_all_finite(n, ahead) || (!link && is_singular(stepper, moment, rate, ahead)))
      break;
    *made |= raise_flooded(stepper, moment, rate, ahead, flooded);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_jump_make_room(fq_stepper *stepper, bool *made) {
  *made = false;
  for (size_t k = 0; k < FQ_COUNT(moments) && !*made; k++)
    FQ_TRY(make_room_for(stepper, moments[k] * fabs(stepper->t), made));
  return FDNNUQ_OK;
}

/* The rate at the share s of the latest step. It leaves the state there in the probe. */
static fdnnuq_status rate_along(fq_stepper *stepper, double s, double *rate) {
  const fq_piece *piece = &stepper->piece;
  for (size_t i = 0; i < stepper->n; i++)
    stepper->probe[i] = fq_piece_at(piece, stepper->n, i, s);
  double t = s == 1 ? piece->to : piece->from + s * (piece->to - piece->from);
  return fq_stepper_try_rate(stepper, t, stepper->probe, rate);
}

/* The state whose rate changes most from `low` to `high`, beside its tolerance, among those for
 * which one half of the interval has nearly all of the change. It is n if there is none. */
static size_t most_lopsided(const fq_stepper *stepper, const double *low, const double *middle,
                            const double *high) {
  size_t best = stepper->n;
  double most = NEGLIGIBLE / (stepper->piece.to - stepper->piece.from);
  for (size_t i = 0; i < stepper->n; i++) {
    double change = fabs(high[i] - low[i]);
    double kept = fq_larger(fabs(middle[i] - low[i]), fabs(high[i] - middle[i]));
    double weight = change / fq_stepper_allowed(stepper, i, stepper->state[i]);
    if (kept > KEPT_BY_A_JUMP * change && weight > most) {
      most = weight;
      best = i;
    }
  }
  return best;
}

/* What the states' last digits do to rate i. A jump close by is met on one side only. */
static fdnnuq_status rounding_of(fq_stepper *stepper, size_t i, double *rounding) {
  double rates[3];
  for (int side = 0; side < 3; side++) {
    double share = (side - 1) * FQ_LAST_DIGITS;
    FQ_TRY(fq_stepper_disturb(stepper, share, stepper->state, stepper->stages[1]));
    rates[side] = stepper->stages[1][i];
  }
  *rounding = fmin(fabs(rates[0] - rates[1]), fabs(rates[2] - rates[1]));
  return FDNNUQ_OK;
}

fdnnuq_status fq_jump_find(fq_stepper *stepper, bool *found) {
  double *ends[] = {stepper->stages[3], stepper->stages[4]};
  double *middle = stepper->stages[5];
  double shares[] = {0, 1};
  size_t i = 0;
  FQ_TRY(rate_along(stepper, 0, ends[0]));
  FQ_TRY(rate_along(stepper, 1, ends[1]));
  for (size_t halving = 0; halving < HALVINGS; halving++) {
    double s = (shares[0] + shares[1]) / 2;
    FQ_TRY(rate_along(stepper, s, middle));
    i = most_lopsided(stepper, ends[0], middle, ends[1]);
    if (i == stepper->n)
      return FDNNUQ_OK;
    size_t calm = fabs(middle[i] - ends[0][i]) > fabs(ends[1][i] - middle[i]);
    fq_swap(stepper->n, ends[calm], middle);
    shares[calm] = s;
  }
  double rounding;
  FQ_TRY(rounding_of(stepper, i, &rounding));
  *found |= fabs(ends[1][i] - ends[0][i]) > ABOVE_ROUNDING * rounding;
  return FDNNUQ_OK;
}
