/* Least-squares search over sets of terms. A greedy search can stop at terms that imitate the right
 * ones together, which exchanges and a start from the whole library get past. */
#include "analysis/discovery/sparse.h"

#include "numerics/linalg.h"
#include <math.h>

/* Elimination costs the cube of the library's size. */
enum { MOST_ELIMINATED = 512, NONE = FQ_MOST_TERMS };

/* Cosines cannot resolve a column that is nearer than this to the members' span. */
static const double least_novelty = 1e-11;

/* The extended Bayesian information criterion, which charges for the size of the library too. */
double fq_term_penalty(const fq_sparse_settings *settings, double rows, size_t terms) {
  return isnan(settings->penalty) ? log(rows) + 2 * log(terms) : settings->penalty;
}

static double extra_cost(const fq_active *active, size_t term) {
  const double *costs = active->moments->data->costs;
  return costs && term != NONE ? costs[term] : 0;
}

static double deviance(const fq_active *active, double misfit) {
  double rows = active->moments->rows;
  return rows * log(fmax(misfit, 0) / rows + fq_active_floor(active));
}

static double criterion(const fq_active *active, double misfit, size_t count, const size_t *terms) {
  double value = deviance(active, misfit) +
                 count * fq_term_penalty(active->settings, active->moments->rows, active->terms);
  for (size_t i = 0; i < count; i++)
    value += extra_cost(active, terms[i]);
  return value;
}

static size_t most_members(const fq_active *active) {
  return fq_min(active->room, fq_max((size_t)active->moments->rows / 2, 1));
}

/* A member to remove and a term to add, either of which may be NONE, and what the criterion would
 * change by, apart from the common penalty. */
typedef struct move {
  size_t place, term;
  double change;
} move;

static const move no_move = {NONE, NONE, INFINITY};

/* log(1 + x) >= x / (1 + x) rules out most moves without a logarithm. Rounding does not decide
 * between equals: the earlier and simpler term stays. */
static void weigh(const fq_active *active, move next, double misfit, double floor, move *best) {
  double rows = active->moments->rows;
  double ratio = (active->misfit + rows * floor) / ((misfit > 0 ? misfit : 0) + rows * floor);
  double extra = extra_cost(active, next.term) -
                 (next.place == NONE ? 0 : extra_cost(active, active->members[next.place]));
  if (rows * (1 - ratio) + extra > best->change)
    return;
  next.change = extra - rows * log(ratio);
  if (next.change < best->change - 1e-3)
    *best = next;
}

static bool may_enter(const fq_active *active, size_t j, double novelty, double pull) {
  return novelty >= least_novelty && !active->slots[j] && active->allowed[j] &&
         fabs(pull) * fq_active_unit(active, j) >= active->settings->threshold * novelty;
}

static move best_addition(const fq_active *active) {
  move best = no_move;
  double floor = fq_active_floor(active);
  size_t candidates = active->count < most_members(active) ? active->terms : 0;
  for (size_t j = 0; j < candidates; j++)
    if (may_enter(active, j, active->novelty[j], active->pull[j]))
      weigh(active, (move){NONE, j, 0},
            active->misfit - active->pull[j] * active->pull[j] / active->novelty[j], floor, &best);
  return best;
}

static double misfit_without(const fq_active *active, size_t place) {
  return active->misfit + active->means[place] * active->means[place] / active->variances[place];
}

static move best_removal(const fq_active *active) {
  move best = no_move;
  for (size_t i = 0; i < active->count; i++)
    weigh(active, (move){i, NONE, 0}, misfit_without(active, i), fq_active_floor(active), &best);
  return best;
}

/* With B = G_KK^-1 G_K, removing member i gives column j back B_ij^2 / variance_i of its novelty
 * and B_ij mean_i / variance_i of its pull. */
static move best_exchange(fq_active *active) {
  size_t k = active->count;
  move best = no_move;
  double floor = fq_active_floor(active);
  if (k)
    fq_gemm("TN", k, active->terms, k, 1, active->inverse, active->whitened, 0, active->work);
  for (size_t i = 0; i < k; i++)
    for (size_t j = 0; j < active->terms; j++) {
      double loading = active->work[i * active->terms + j];
      double share = loading / active->variances[i];
      double novelty = active->novelty[j] + share * loading;
      double pull = active->pull[j] + share * active->means[i];
      if (may_enter(active, j, novelty, pull))
        weigh(active, (move){i, j, 0}, misfit_without(active, i) - pull * pull / novelty, floor,
              &best);
    }
  return best;
}

/* Refreshes, without the members that are dependent, too many or under the threshold. */
static double admit(fq_active *active) {
  for (;;) {
    if (!fq_active_refresh(active)) {
      fq_active_remove(active, active->count - 1);
      continue;
    }
    size_t weakest = active->count > most_members(active) ? best_removal(active).place : NONE;
    double least = active->settings->threshold;
    for (size_t i = 0; i < active->count; i++) {
      double size = fabs(active->means[i]) * fq_active_unit(active, active->members[i]);
      if (size < least) {
        least = size;
        weakest = i;
      }
    }
    if (weakest == NONE)
      return criterion(active, active->misfit, active->count, active->members);
    fq_active_remove(active, weakest);
  }
}

static size_t save(const fq_active *active, size_t *members) {
  memcpy(members, active->members, active->count * sizeof *members);
  return active->count;
}

/* Makes the move if it lowers `value`, as it may not once the threshold has had its say. */
static bool attempt(fq_active *active, move next, double *value) {
  double penalty = fq_term_penalty(active->settings, active->moments->rows, active->terms);
  if (!(next.change + penalty * ((next.term != NONE) - (next.place != NONE)) < -1e-3))
    return false;
  size_t held = save(active, active->held);
  if (next.place != NONE)
    fq_active_remove(active, next.place);
  if (next.term != NONE)
    fq_active_add(active, next.term, 0);
  double reached = admit(active);
  if (reached < *value - 1e-3) {
    *value = reached;
    return true;
  }
  fq_active_set(active, held, active->held);
  fq_active_refresh(active);
  return false;
}

static fdnnuq_status descend(fq_active *active, double *value) {
  fq_fill(active->count, 0, active->ridges);
  *value = admit(active);
  while (attempt(active, best_removal(active), value) ||
         attempt(active, best_exchange(active), value) ||
         attempt(active, best_addition(active), value))
    FQ_TRY(fq_progress_poll(active->progress));
  return FDNNUQ_OK;
}

/* The regression on the first `count` of `terms`, as members leave it one by one. */
typedef struct elimination {
  size_t count, stride, *terms;
  double *covariance, *means, misfit;
} elimination;

/* The slight ridge lets dependent columns in. It grows along the library, so that of two equal
 * columns the later has the smaller weight and leaves first. */
static bool include_all(const fq_active *active, elimination *self, double *factor) {
  size_t n = self->count;
  const fq_moments *moments = active->moments;
  const double *h = moments->cosines + (active->terms + active->response) * moments->width;
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j <= i; j++)
      factor[i * n + j] = moments->cosines[self->terms[i] * moments->width + self->terms[j]];
    factor[i * n + i] += 1e-12 * (double)(n + 4 * i) / n;
    self->covariance[i * n + i] = 1;
    self->means[i] = h[self->terms[i]];
  }
  if (fq_cholesky(n, factor) != FDNNUQ_OK)
    return false;
  fq_cholesky_solve(n, factor, n, self->covariance);
  fq_cholesky_solve(n, factor, 1, self->means);
  self->misfit = 1;
  for (size_t i = 0; i < n; i++)
    self->misfit -= self->means[i] * h[self->terms[i]];
  return true;
}

/* Moves the member that matters least to the end, and conditions on its weight being 0. */
static void eliminate_one(elimination *self) {
  size_t n = self->stride;
  size_t last = --self->count;
  size_t weakest = last;
  double *c = self->covariance;
  double least = INFINITY;
  for (size_t i = 0; i <= last; i++) {
    double rise = self->means[i] * self->means[i] / fabs(c[i * n + i]);
    if (rise <= least) {
      least = rise;
      weakest = i;
    }
  }
  size_t term = self->terms[weakest];
  self->terms[weakest] = self->terms[last];
  self->terms[last] = term;
  fq_swap(1, self->means + weakest, self->means + last);
  fq_swap(last + 1, c + weakest * n, c + last * n);
  for (size_t i = 0; i <= last; i++)
    fq_swap(1, c + i * n + weakest, c + i * n + last);
  const double *pivot = c + last * n;
  for (size_t i = 0; i < last; i++)
    fq_axpy(last, -pivot[i] / pivot[last], pivot, c + i * n);
  fq_axpy(last, -self->means[last] / pivot[last], pivot, self->means);
  self->misfit += least;
}

/* Makes the members the best set on the way down from the whole library. */
static fdnnuq_status eliminate(fq_active *active) {
  FQ_SCRATCH(scratch);
  size_t n = active->terms;
  elimination state = {.terms = FQ_NEW(&scratch, size_t, n),
                       .covariance = fq_matrix(&scratch, n, n),
                       .means = fq_vector(&scratch, n)};
  double *factor = fq_matrix(&scratch, n, n);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t j = 0; j < n; j++)
    if (active->allowed[j])
      state.terms[state.count++] = j;
  state.stride = state.count;
  if (!state.count || !include_all(active, &state, factor))
    return FDNNUQ_OK;
  size_t best = 0;
  for (double least = INFINITY; state.count; eliminate_one(&state)) {
    double value = criterion(active, state.misfit, state.count, state.terms);
    if (state.count <= most_members(active) && value < least) {
      least = value;
      best = state.count;
    }
  }
  fq_active_set(active, best, state.terms);
  return FDNNUQ_OK;
}

fdnnuq_status fq_stepwise(fq_active *active) {
  double forward = 0;
  double backward = 0;
  fq_active_allow_all(active);
  FQ_TRY(descend(active, &forward));
  if (active->terms > MOST_ELIMINATED)
    return FDNNUQ_OK;
  size_t count = save(active, active->rival);
  FQ_TRY(eliminate(active));
  FQ_TRY(descend(active, &backward));
  if (!(backward < forward - 1e-3))
    fq_active_set(active, count, active->rival);
  return FDNNUQ_OK;
}

fq_exchange fq_closest_rival(fq_active *active) {
  fq_active_allow_all(active);
  move best = best_exchange(active);
  if (best.term == NONE)
    return (fq_exchange){.margin = INFINITY};
  return (fq_exchange){active->members[best.place], best.term,
                       best.change - extra_cost(active, best.term) +
                           extra_cost(active, active->members[best.place])};
}
