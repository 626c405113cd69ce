#include "infer/cutoff.h"

#include "numerics/linalg.h"
#include "numerics/special.h"

static const double gravest_share = 0.05;

/* Probing ends once the chance of being on the wrong side of that is so small. With no failure it
 * takes three batches. A false alarm is held to the stricter level. */
static const double missed_risk = 0.04, alarm_risk = 0.01;
enum { BATCH = 16, MOST_PROBES = 192, FEWEST_SOLVES = 4 * BATCH };

/* Failures by chance bias a posterior if one side of it has more. Probing goes on while the sides
 * differ by the first number of standard errors, and the excess counts from the second. */
static const double suspect_imbalance = 1.5, sure_imbalance = 3;

/* Chains that are cut off press against the edge, so failures that matter lie within this share of
 * the draws' range of them. */
static const double near_margin = 0.1;

/* The draws end where only this share lies beyond, since the edge may be ragged. */
static const double stray_share = 0.01;

/* In prior sds: how far a linearised model is followed. */
static const double reach = 10;

/* A mode lighter than this has no chains on it, so what lies beyond it goes unseen by them. */
static const double light_mode = 1e-3;

enum { LINEARISED_DRAWS = 512, NAMED_PARAMETERS = 4 };

bool fq_cut_off_is_grave(double share) {
  return share > gravest_share;
}

/* By the share's posterior under Jeffreys' prior. One batch is too few to quote a share from. */
bool fq_cut_off_is_settled(size_t probes, size_t cut) {
  if (probes <= BATCH && cut < probes)
    return false;
  fq_tails tails = fq_beta_tails((double)cut + 0.5, (double)(probes - cut) + 0.5,
                                 log(gravest_share), log1p(-gravest_share));
  return tails.above < log(missed_risk) || tails.below < log(alarm_risk);
}

static double imbalance(size_t probes, const size_t *failed) {
  double all = (double)(failed[0] + failed[1]);
  double variance = all * (1 - all / (double)probes);
  return variance > 0 ? ((double)failed[1] - (double)failed[0]) / sqrt(variance) : 0;
}

double fq_cut_off_share(size_t probes, size_t cut, const size_t *failed) {
  double share = (double)cut / (double)probes;
  if (imbalance(probes, failed) < sure_imbalance)
    return share;
  return fmax(share, (double)(failed[1] - failed[0]) / (double)(probes - 2 * failed[0]));
}

static fq_points in_user_units(fq_arena *arena, const fdnnuq_prior *prior, fq_points z) {
  double *x = fq_matrix(arena, z.count, prior->dim);
  if (x && z.count > 0)
    fq_prior_map_rows(prior, z.count, z.values, x);
  return (fq_points){z.count, x};
}

/* The failures inside the box round `points`, in the user's units. */
static fdnnuq_status find_near_failures(fq_arena *arena, const fq_truth *truth, fq_points points,
                                        fq_points *near) {
  size_t dim = truth->problem->prior->dim;
  fq_points all =
      in_user_units(arena, truth->problem->prior, (fq_points){truth->n_failed, truth->failed});
  double *low = fq_clone(arena, dim, points.values);
  double *high = fq_clone(arena, dim, points.values);
  double *kept = fq_matrix(arena, all.count, dim);
  FQ_TRY(fq_arena_status(arena));
  for (const double *x = points.values; x < points.values + points.count * dim; x += dim)
    for (size_t j = 0; j < dim; j++) {
      low[j] = fmin(low[j], x[j]);
      high[j] = fmax(high[j], x[j]);
    }
  *near = (fq_points){0, kept};
  for (const double *x = all.values; x < all.values + all.count * dim; x += dim) {
    bool inside = true;
    for (size_t j = 0; j < dim; j++)
      inside &= fmax(low[j] - x[j], x[j] - high[j]) <= near_margin * (high[j] - low[j]);
    if (inside)
      fq_copy(dim, x, kept + near->count++ * dim);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_failures_are_near(const fq_truth *truth, fq_points draws, bool *near) {
  FQ_SCRATCH(scratch);
  fq_points failures;
  FQ_TRY(find_near_failures(&scratch, truth, draws, &failures));
  *near = failures.count > 0;
  return FDNNUQ_OK;
}

/* The two sets of draws in the user's units, and room to sort either by a score. */
typedef struct {
  size_t dim;
  fq_points uncut, draws;
  double *scores;
  size_t *order;
} samples;

/* From the uncut draws' mean to that of the failures among them, weighted by their variances. */
static fdnnuq_status find_direction(fq_arena *arena, const fq_truth *truth, const samples *s,
                                    double *direction) {
  fq_points failures;
  FQ_TRY(find_near_failures(arena, truth, s->uncut, &failures));
  for (size_t j = 0; j < s->dim; j++) {
    double mean = 0;
    double variance = 0;
    double shift = 0;
    for (size_t i = 0; i < s->uncut.count; i++)
      mean += s->uncut.values[i * s->dim + j] / (double)s->uncut.count;
    for (size_t i = 0; i < s->uncut.count; i++)
      variance += pow(s->uncut.values[i * s->dim + j] - mean, 2) / (double)s->uncut.count;
    for (size_t i = 0; i < failures.count; i++)
      shift += failures.values[i * s->dim + j] - mean;
    direction[j] = isfinite(shift / variance) ? shift / variance : 0;
  }
  return FDNNUQ_OK;
}

static void sort_along(const samples *s, fq_points points, const double *direction) {
  fq_gemv('N', points.count, s->dim, 1, points.values, direction, 0, s->scores);
  fq_order_by(points.count, s->scores, s->order);
}

/* The share of the uncut draws that lie past the end of the others, given the scores of both. */
static double share_past_end(const samples *s, const double *draws, const double *uncut,
                             size_t stride, double sign, double *end) {
  for (size_t i = 0; i < s->draws.count; i++)
    s->scores[i] = -sign * draws[i * stride];
  fq_order_by(s->draws.count, s->scores, s->order);
  size_t strays = (size_t)(stray_share * (double)s->draws.count);
  *end = draws[s->order[strays] * stride];
  double past = 0;
  for (size_t i = 0; i < s->uncut.count; i++)
    past += sign * uncut[i * stride] > sign * *end;
  double expected = ((double)strays + 1) / ((double)s->draws.count + 1);
  return fmax(past / (double)s->uncut.count - expected, 0) / (1 - expected);
}

/* The limit on one parameter that accounts for the most. */
typedef struct {
  double share, sign, end;
  size_t parameter;
} limit;

static limit find_limit(const samples *s) {
  limit best = {0};
  for (size_t k = 0; k < 2 * s->dim && s->draws.count > 0; k++) {
    limit each = {.sign = k % 2 ? -1 : 1, .parameter = k / 2};
    each.share = share_past_end(s, s->draws.values + k / 2, s->uncut.values + k / 2, s->dim,
                                each.sign, &each.end);
    best = each.share > best.share ? each : best;
  }
  return best;
}

/* With no solves to spare, this is all that shows. It misses a hole in the posterior's middle. */
static fdnnuq_status guess_share(fq_arena *arena, const samples *s, const double *direction,
                                 double *share) {
  if (s->draws.count == 0)
    return FDNNUQ_OK;
  double *draws = fq_vector(arena, s->draws.count);
  double *uncut = fq_vector(arena, s->uncut.count);
  FQ_TRY(fq_arena_status(arena));
  fq_gemv('N', s->draws.count, s->dim, 1, s->draws.values, direction, 0, draws);
  fq_gemv('N', s->uncut.count, s->dim, 1, s->uncut.values, direction, 0, uncut);
  double end;
  *share = fmax(*share, share_past_end(s, draws, uncut, 1, 1, &end));
  return FDNNUQ_OK;
}

typedef struct {
  fq_truth *truth;
  fq_points uncut;
  const size_t *order;
  double *z, *y;
  size_t count, cut, example; /* the last is a draw that was cut off */
  size_t failed[2];           /* at the first try, in the lower and upper halves of the order */
} probing;

/* Van der Corput's sequence, which spreads any number of probes evenly over the order. */
static size_t place_of_probe(size_t number, size_t count) {
  double place = 0;
  for (int digit = 1; number > 0; number /= 2, digit++)
    place += ldexp((double)(number % 2), -digit);
  return (size_t)(place * (double)count);
}

static fdnnuq_status probe_batch(probing *p) {
  size_t dim = p->truth->problem->prior->dim;
  size_t places[BATCH];
  double misfit[BATCH];
  for (size_t k = 0; k < BATCH; k++) {
    places[k] = p->uncut.count - 1 - place_of_probe(++p->count, p->uncut.count);
    fq_copy(dim, p->uncut.values + p->order[places[k]] * dim, p->z + k * dim);
  }
  FQ_TRY(fq_truth_solve_nearby(p->truth, BATCH, p->z, p->y, misfit));
  for (size_t k = 0; k < BATCH; k++) {
    size_t draw = p->order[places[k]];
    bool cut = p->truth->outcomes[k] == FQ_FAILED;
    bool moved = memcmp(p->z + k * dim, p->uncut.values + draw * dim, dim * sizeof *p->z) != 0;
    p->failed[places[k] >= p->uncut.count / 2] += cut || moved;
    if (cut && p->cut++ == 0)
      p->example = draw;
  }
  return FDNNUQ_OK;
}

static bool goes_on(const probing *p) {
  size_t remaining = fq_door_remaining(p->truth->door);
  if (p->count == 0)
    return remaining >= FEWEST_SOLVES;
  bool suspect = p->failed[0] + p->failed[1] > p->cut &&
                 imbalance(p->count, p->failed) > suspect_imbalance &&
                 !fq_cut_off_is_grave(fq_cut_off_share(p->count, p->cut, p->failed));
  return remaining >= (size_t)2 * BATCH && p->count < MOST_PROBES &&
         (suspect || !fq_cut_off_is_settled(p->count, p->cut));
}

static void name_place(const fdnnuq_prior *prior, const double *x, fq_cut_off *out) {
  size_t length = 0;
  for (size_t j = 0; j < fq_min(prior->dim, NAMED_PARAMETERS) && length < sizeof out->where; j++)
    length += fq_format(out->where + length, sizeof out->where - length, "%s%.24s = %.4g",
                        j ? ", " : "for example at ", prior->labels[j], x[j]);
}

fdnnuq_status fq_cut_off_measure(fq_truth *truth, fq_points uncut, fq_points draws,
                                 fq_cut_off *out) {
  const fdnnuq_prior *prior = truth->problem->prior;
  size_t most = fq_max(uncut.count, draws.count);
  FQ_SCRATCH(scratch);
  samples s = {prior->dim, in_user_units(&scratch, prior, uncut), draws, fq_vector(&scratch, most),
               FQ_NEW(&scratch, size_t, most)};
  probing p = {truth, uncut, s.order, fq_matrix(&scratch, BATCH, prior->dim),
               fq_matrix(&scratch, BATCH, truth->problem->model->n_out)};
  double *direction = fq_vector(&scratch, prior->dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(find_direction(&scratch, truth, &s, direction));
  limit edge = find_limit(&s);
  *out = (fq_cut_off){edge.share};
  FQ_TRY(guess_share(&scratch, &s, direction, &out->share));
  /* Probes that are spread along the way to the failures count them far better than random ones. */
  sort_along(&s, s.uncut, direction);
  p.example = s.order[uncut.count - 1];
  while (goes_on(&p))
    FQ_TRY(probe_batch(&p));
  out->guessed = p.count == 0;
  out->share = p.count ? fq_cut_off_share(p.count, p.cut, p.failed) : out->share;
  if (edge.share > out->share / 2)
    fq_format(out->where, sizeof out->where, "mostly where '%.100s' is %s about %.4g",
              prior->labels[edge.parameter], edge.sign > 0 ? "above" : "below", edge.end);
  else
    name_place(prior, s.uncut.values + p.example * prior->dim, out);
  return FDNNUQ_OK;
}

/* The Laplace approximation at the mode of the linearised model, and that mode's log mass. */
static fdnnuq_status extrapolate(fq_arena *arena, const fdnnuq_problem *problem,
                                 const fq_linear *at, fq_gaussian *beyond, double *log_mass) {
  size_t dim = problem->prior->dim;
  fq_trust_step step = {.radius = reach, .z = fq_vector(arena, dim)};
  fq_linear there = {step.z, fq_vector(arena, problem->model->n_out + 3 * dim), at->jacobian};
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_linear_minimise(problem, at, &step));
  FQ_TRY(fq_linear_misfit(problem, at, there.z, &there.misfit, there.y));
  FQ_TRY(fq_linear_laplace(arena, problem, &there, beyond));
  *log_mass = beyond->log_volume - step.energy;
  return FDNNUQ_OK;
}

static fdnnuq_status measure_gaussian(fq_truth *truth, const fq_gaussian *gaussian, uint64_t seed,
                                      fq_cut_off *out) {
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, LINEARISED_DRAWS, gaussian->dim);
  FQ_TRY(fq_arena_status(&scratch));
  fdnnuq_random random = fq_random_stream(seed, "cut off", 0);
  fq_random_normals(&random, LINEARISED_DRAWS * gaussian->dim, z);
  fq_gaussian_colour(gaussian, LINEARISED_DRAWS, z, z);
  return fq_cut_off_measure(truth, (fq_points){LINEARISED_DRAWS, z}, (fq_points){0}, out);
}

fdnnuq_status fq_cut_off_linearised(fq_truth *truth, const fq_linear *at, uint64_t seed,
                                    fq_cut_off *out) {
  FQ_SCRATCH(scratch);
  fq_gaussian beyond;
  double log_mass;
  FQ_TRY(extrapolate(&scratch, truth->problem, at, &beyond, &log_mass));
  return measure_gaussian(truth, &beyond, seed, out);
}

/* Within three sds of a mode that has chains on it. */
static bool is_found(const fq_modes *modes, const double *z) {
  for (size_t k = 0; k < modes->count; k++)
    if (modes->mixture.weights[k] > light_mode &&
        fq_gaussian_distance(&modes->each[k].laplace, z) < 9)
      return true;
  return false;
}

fdnnuq_status fq_cut_off_hidden_mode(fq_truth *truth, const fq_modes *modes, uint64_t seed,
                                     fq_cut_off *out) {
  if (fq_cut_off_is_grave(out->share))
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double log_found = modes->each->log_mass - log(modes->mixture.weights[0]);
  double share = 0;
  fq_gaussian heaviest = {0};
  for (const fq_mode *mode = modes->minima; mode < modes->minima + modes->n_minima; mode++) {
    if (mode->log_mass > log_found + log(light_mode))
      continue;
    fq_gaussian beyond;
    double log_mass;
    FQ_TRY(extrapolate(&scratch, truth->problem, &mode->at, &beyond, &log_mass));
    if (is_found(modes, beyond.mean))
      continue;
    double each = 1 / (1 + exp(log_found - log_mass));
    heaviest = each > share ? beyond : heaviest;
    share = fmax(share, each);
  }
  if (!fq_cut_off_is_grave(share))
    return FDNNUQ_OK;
  fq_cut_off hidden;
  FQ_TRY(measure_gaussian(truth, &heaviest, seed, &hidden));
  hidden.share = hidden.guessed ? share : hidden.share * share;
  *out = hidden.share > out->share ? hidden : *out;
  return FDNNUQ_OK;
}

void fq_cut_off_describe(const fq_cut_off *cut, bool allowed, fq_text *text) {
  if (!fq_cut_off_is_grave(cut->share))
    fq_append(text, "Failed solves cut off under 5%% of the posterior.");
  else if (cut->share > 1 - gravest_share)
    fq_append(text, "Failed solves cut off over 95%% of the posterior, %s.", cut->where);
  else
    fq_append(text, "Failed solves cut off about %.0f%% of the posterior, %s.", 100 * cut->share,
              cut->where);
  if (cut->guessed)
    fq_append(text, " That is a guess, since max_solves left no solves to measure it.");
  if (fq_cut_off_is_grave(cut->share) && !allowed)
    fq_append(text, " Mend the solver there, or set allow_failures=true if those points are truly "
                    "impossible.");
}
