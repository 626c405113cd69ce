/* Where descents start. */
#include "infer/search.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include "numerics/special.h"
#include <math.h>

/* The search gives up if this many draws from the prior all fail. */
enum { MOST_HOPELESS = 256 };

static fdnnuq_status explain_start(const fq_truth *truth, size_t chain) {
  const fdnnuq_prior *prior = truth->problem->prior;
  FQ_SCRATCH(scratch);
  fq_text where = {.arena = &scratch};
  for (size_t j = 0; j < fq_min(prior->dim, 12); j++)
    fq_append(&where, "%s%s = %g", j ? ", " : "", prior->labels[j],
              truth->x[chain * prior->dim + j]);
  FQ_TRY(fq_arena_status(&scratch));
  bool solved = truth->outcomes[chain] == FQ_SOLVED;
  return FQ_FAIL(solved ? FDNNUQ_ERROR_ARGUMENT : FDNNUQ_ERROR_SOLVER,
                 "%s at the start of chain %zu (%s%s)%s%s",
                 solved ? "the likelihood is zero" : "the solver fails", chain, where.chars,
                 prior->dim > 12 ? ", ..." : "", solved ? "" : ": ",
                 solved ? "" : fq_door_first_failure(truth->door));
}

fdnnuq_status fq_solve_starts(fq_truth *truth) {
  const fdnnuq_problem *problem = truth->problem;
  FQ_SCRATCH(scratch);
  double *misfit = fq_vector(&scratch, problem->n_starts);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_truth_solve_and_keep(truth, problem->n_starts, problem->starts, misfit, false));
  for (size_t i = 0; i < problem->n_starts; i++)
    if (!isfinite(misfit[i]))
      return explain_start(truth, i);
  return FDNNUQ_OK;
}

static double separation(const fdnnuq_prior *prior, const double *a, const double *b) {
  double sum = 0;
  for (size_t j = 0; j < prior->n_model; j++)
    sum += pow(a[prior->model_index[j]] - b[prior->model_index[j]], 2);
  return sum;
}

typedef struct {
  size_t count;
  size_t *places;
} selection;

static bool contains(const selection *chosen, size_t place) {
  for (size_t k = 0; k < chosen->count; k++)
    if (chosen->places[k] == place)
      return true;
  return false;
}

/* The stored solve that can stand in for z, being as near as other points of the scatter are. */
static size_t stand_in(const fq_truth *truth, const selection *chosen, const double *z,
                       double reach) {
  size_t nearest = SIZE_MAX;
  for (size_t i = 0; i < truth->count; i++) {
    double gap = separation(truth->problem->prior, truth->archive[i].z, z);
    if (gap < reach && !contains(chosen, i)) {
      reach = gap;
      nearest = i;
    }
  }
  return nearest;
}

static fdnnuq_status solve_spread(fq_truth *truth, fdnnuq_random *random, size_t points, bool reuse,
                                  selection *chosen) {
  const fdnnuq_prior *prior = truth->problem->prior;
  size_t dim = prior->dim;
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, points, dim);
  double *misfit = fq_vector(&scratch, points);
  FQ_TRY(fq_arena_status(&scratch));
  fq_random_latin(random, points, dim, z);
  /* Data can pull a mode well into the prior's tails, so a few parameters are spread wider. */
  double spread = 1 + 0.6 / (double)prior->n_model;
  for (size_t i = 0; i < points * dim; i++)
    z[i] = spread * fq_normal_quantile(z[i]);
  /* With many parameters, the centre is nearer to any mode than a draw is. */
  if (prior->n_model > 12)
    fq_fill(dim, 0, z);
  double reach = 2 * (double)prior->n_model * pow((double)points, -2 / (double)prior->n_model);
  size_t unsolved = 0;
  for (size_t k = 0; k < points; k++) {
    size_t stored = reuse ? stand_in(truth, chosen, z + k * dim, reach) : SIZE_MAX;
    if (stored != SIZE_MAX)
      chosen->places[chosen->count++] = stored;
    else
      fq_copy(dim, z + k * dim, z + unsolved++ * dim);
  }
  size_t first = truth->count;
  FQ_TRY(fq_truth_solve_and_keep(truth, unsolved, z, misfit, false));
  while (first < truth->count)
    chosen->places[chosen->count++] = first++;
  return FDNNUQ_OK;
}

static void drop_failures(const fq_truth *truth, selection *chosen) {
  size_t kept = 0;
  for (size_t k = 0; k < chosen->count; k++)
    if (isfinite(truth->archive[chosen->places[k]].misfit))
      chosen->places[kept++] = chosen->places[k];
  chosen->count = kept;
}

static fdnnuq_status explain_hopeless(const fq_truth *truth, size_t tried) {
  fq_door_counts counts = fq_door_count(truth->door);
  if (tried == 0)
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "max_solves allows too few solves to find any solution");
  size_t losses = counts.failed + counts.interrupted;
  if (losses < counts.solves)
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER,
                   "the likelihood is zero, or the solver fails, at each of %zu points drawn from "
                   "the prior; give a start at which it is not%s%s",
                   tried, losses ? ". The first failure: " : "",
                   fq_door_first_failure(truth->door));
  return FQ_FAIL(FDNNUQ_ERROR_SOLVER,
                 "the solver failed at each of %zu points drawn from the prior: %s", tried,
                 fq_door_first_failure(truth->door));
}

/* Puts first the best point and those far from any better one, which are likely to lie in basins
 * of their own. Each of the rest is then as far as can be from all before it. */
static fdnnuq_status arrange(const fq_truth *truth, size_t given, selection *chosen,
                             size_t *promising) {
  const fdnnuq_prior *prior = truth->problem->prior;
  size_t count = chosen->count;
  size_t *places = chosen->places;
  FQ_SCRATCH(scratch);
  double *potential = fq_vector(&scratch, count);
  double *key = fq_vector(&scratch, count);
  double *gaps = fq_matrix(&scratch, count, count);
  size_t *order = FQ_NEW(&scratch, size_t, 2 * count);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < count; i++) {
    const fq_solve *solve = &truth->archive[places[i]];
    potential[i] = fq_potential(prior->dim, solve->z, solve->misfit);
    for (size_t j = 0; j < i; j++)
      gaps[i * count + j] = gaps[j * count + i] =
          separation(prior, solve->z, truth->archive[places[j]].z);
  }
  size_t neighbours = fq_min(prior->n_model + 2, 6);
  *promising = 0;
  for (size_t i = 0; i < count; i++) {
    fq_order_by(count, gaps + i * count, order);
    bool lowest = true;
    for (size_t k = 0; k <= neighbours && k < count; k++)
      lowest &= potential[order[k]] >= potential[i];
    key[i] = i < given ? -INFINITY : lowest ? potential[i] : INFINITY;
    *promising += key[i] < INFINITY;
  }
  fq_order_by(count, key, order);
  for (size_t next = *promising; next < count; next++) {
    double farthest = -1;
    for (size_t k = next; k < count; k++) {
      double gap = INFINITY;
      for (size_t before = 0; before < next; before++)
        gap = fmin(gap, gaps[order[k] * count + order[before]]);
      /* Among many parameters the farthest points are only the most extreme. */
      if (gap > farthest && (prior->n_model <= 3 || k == next)) {
        farthest = gap;
        size_t held = order[next];
        order[next] = order[k];
        order[k] = held;
      }
    }
  }
  for (size_t k = 0; k < count; k++)
    order[count + k] = places[order[k]];
  memcpy(places, order + count, count * sizeof *places);
  return FDNNUQ_OK;
}

/* The user's starts, and then the best of the imported runs. */
static fdnnuq_status choose_known(fq_truth *truth, size_t given, selection *chosen) {
  const fdnnuq_problem *problem = truth->problem;
  size_t best = SIZE_MAX;
  double lowest = INFINITY;
  for (size_t i = 0; i < truth->count; i++) {
    const fq_solve *solve = &truth->archive[i];
    double potential = fq_potential(problem->prior->dim, solve->z, solve->misfit);
    best = potential < lowest ? i : best;
    lowest = fmin(lowest, potential);
  }
  FQ_TRY(fq_solve_starts(truth));
  for (size_t k = 0; k < given; k++)
    chosen->places[chosen->count++] = truth->count - problem->n_starts + k;
  if (best != SIZE_MAX)
    chosen->places[chosen->count++] = best;
  return FDNNUQ_OK;
}

fdnnuq_status fq_scatter(fq_arena *arena, fq_truth *truth, fdnnuq_random *random, size_t points,
                         bool again, size_t **starts, size_t *count, size_t *promising) {
  size_t given = again ? 0 : fq_min(truth->problem->n_starts, 256);
  selection chosen = {0, FQ_NEW(arena, size_t, given + 2 * points + 1)};
  FQ_TRY(fq_arena_status(arena));
  if (!again)
    FQ_TRY(choose_known(truth, given, &chosen));
  size_t tried = 0;
  do {
    size_t batch = fq_min(points, fq_door_remaining(truth->door));
    if (batch == 0)
      break;
    FQ_TRY(solve_spread(truth, random, batch, !again && tried == 0, &chosen));
    drop_failures(truth, &chosen);
    tried += batch;
  } while (chosen.count < points / 4 && tried < MOST_HOPELESS);
  if (chosen.count == 0 && !again)
    return explain_hopeless(truth, tried);
  *starts = chosen.places;
  *count = chosen.count;
  return arrange(truth, given, &chosen, promising);
}
