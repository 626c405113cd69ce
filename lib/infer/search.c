#include "infer/search.h"

#include "numerics/linalg.h"
#include "surrogate/pod.h"
#include <math.h>

enum { MOST_MINIMA = 96, MOST_MODES = 48, MOST_LEADING = 24 };

typedef struct {
  fq_arena *arena;
  const fq_search_plan *plan;
  fq_descents descents;
  size_t count; /* local minima, poor ones too */
  fq_mode minima[MOST_MINIMA];
  size_t started, scattered;           /* descents, and the solves that were made before any */
  bool overflowed, cut_short, starved; /* by the modes, in a descent that is kept, and at all */
  double *work;
} search;

static const fdnnuq_problem *problem_of(const search *s) {
  return s->descents.truth->problem;
}

static fq_mode *heaviest(search *s) {
  fq_mode *best = s->minima;
  for (size_t k = 1; k < s->count; k++)
    best = s->minima[k].log_mass > best->log_mass ? &s->minima[k] : best;
  return best;
}

static bool matters(search *s, const fq_mode *mode, double margin) {
  return mode->log_mass >= heaviest(s)->log_mass - margin;
}

static size_t modes_that_matter(search *s) {
  size_t count = 0;
  for (size_t k = 0; k < s->count; k++)
    count += matters(s, &s->minima[k], 7);
  return count;
}

/* Whether the straight way from a descent's end to a minimum crosses no ridge. */
static fdnnuq_status joined(search *s, const fq_descent *descent, const fq_mode *mode, bool *out) {
  static const double stations[] = {0.5, 0.2, 0.8};
  fq_truth *truth = s->descents.truth;
  size_t dim = problem_of(s)->prior->dim;
  *out = true;
  if (fq_gaussian_distance(&mode->laplace, descent->at.z) < 4)
    return FDNNUQ_OK;
  for (size_t k = 0; k < FQ_COUNT(stations) && *out; k++) {
    double misfit = INFINITY;
    for (size_t i = 0; i < dim; i++)
      s->work[i] = mode->at.z[i] + stations[k] * (descent->at.z[i] - mode->at.z[i]);
    if (fq_door_remaining(truth->door) > 0)
      FQ_TRY(fq_truth_solve_and_keep(truth, 1, s->work, &misfit, false));
    *out = fq_potential(dim, s->work, misfit) < fmax(mode->potential, descent->energy) + 1;
  }
  return FDNNUQ_OK;
}

static fq_mode *nearest(search *s, const double *z, double margin) {
  size_t dim = problem_of(s)->prior->dim;
  fq_mode *closest = NULL;
  double least = INFINITY;
  for (fq_mode *mode = s->minima; mode < s->minima + s->count; mode++) {
    fq_subtract(dim, z, mode->at.z, s->work);
    if (fq_dot(dim, s->work, s->work) < least && matters(s, mode, margin)) {
      least = fq_dot(dim, s->work, s->work);
      closest = mode;
    }
  }
  return closest;
}

static fdnnuq_status record_minimum(search *s, const fq_descent *descent) {
  const fdnnuq_problem *problem = problem_of(s);
  fq_mode *mode = nearest(s, descent->at.z, INFINITY);
  bool known = false;
  if (mode)
    FQ_TRY(joined(s, descent, mode, &known));
  if (!known && s->count == MOST_MINIMA) {
    s->overflowed |= descent->energy < heaviest(s)->potential + 5;
    return FDNNUQ_OK;
  }
  if (!known) {
    mode = &s->minima[s->count++];
    mode->potential = INFINITY;
    fq_linear_allocate(s->arena, problem, &mode->at);
    mode->steps = fq_vector(s->arena, problem->prior->n_model);
    FQ_TRY(fq_arena_status(s->arena));
  }
  mode->hits++;
  if (descent->energy >= mode->potential)
    return FDNNUQ_OK;
  fq_linear_copy(problem, &descent->at, &mode->at);
  fq_copy(problem->prior->n_model, descent->steps, mode->steps);
  FQ_TRY(fq_linear_laplace(s->arena, problem, &mode->at, &mode->laplace));
  mode->potential = descent->energy;
  mode->log_mass = mode->laplace.log_volume - mode->potential;
  mode->converged = descent->state == FQ_CONVERGED;
  return FDNNUQ_OK;
}

static fdnnuq_status review(void *context, fq_descent *descent) {
  search *s = context;
  size_t n_model = problem_of(s)->prior->n_model;
  s->starved |= descent->state == FQ_ABANDONED;
  /* A descent that is cut short is kept only if there is nothing better. */
  if (descent->state == FQ_ABANDONED && s->count > 0 && descent->energy > heaviest(s)->potential) {
    s->started--;
    return FDNNUQ_OK;
  }
  s->cut_short |= descent->state == FQ_ABANDONED;
  if (descent->state != FQ_DESCENDING)
    return record_minimum(s, descent);
  for (fq_mode *mode = s->minima; mode < s->minima + s->count; mode++)
    if (descent->energy > mode->potential - 1 &&
        fq_gaussian_distance(&mode->laplace, descent->at.z) < 5 + sqrt((double)n_model)) {
      mode->hits++;
      descent->state = FQ_CAPTURED;
      break;
    }
  return FDNNUQ_OK;
}

/* Whether a start is lower than its neighbours only because the solver fails beyond it. */
static bool is_at_edge(search *s, const fq_solve *from) {
  const fq_truth *truth = s->descents.truth;
  size_t dim = truth->problem->prior->dim;
  double potential = fq_potential(dim, from->z, from->misfit);
  double to_failure = INFINITY;
  double to_better = INFINITY;
  for (size_t i = 0; truth->n_failed > 0 && i < truth->count; i++) {
    const fq_solve *other = &truth->archive[i];
    fq_subtract(dim, other->z, from->z, s->work);
    double gap = fq_dot(dim, s->work, s->work);
    if (!other->y)
      to_failure = fmin(to_failure, gap);
    else if (fq_potential(dim, other->z, other->misfit) < potential)
      to_better = fmin(to_better, gap);
  }
  return to_failure < to_better;
}

/* Each start first tries the Jacobian of the nearest mode. Where the model is mild that leads to
 * the mode in a few solves, however many parameters there are. But it can hop over a ridge into a
 * known basin, so it is given up once there are several, and where failures may hide one. */
static fdnnuq_status descend_from(search *s, size_t count, const size_t *starts) {
  FQ_SCRATCH(scratch);
  fq_descent *descents = FQ_NEW(&scratch, fq_descent, count);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++) {
    const fq_solve *from = &s->descents.truth->archive[starts[k]];
    bool alone = modes_that_matter(s) > 1 || is_at_edge(s, from);
    const fq_mode *mode = alone ? NULL : nearest(s, from->z, s->plan->margin);
    FQ_TRY(fq_descent_start(&scratch, &s->descents, from, mode ? mode->at.jacobian : NULL,
                            &descents[k]));
  }
  s->started += count;
  return fq_descend(&s->descents, count, descents);
}

static fdnnuq_status follow_guide(search *s) {
  const fq_modes *guide = s->plan->guide;
  fq_truth *truth = s->descents.truth;
  FQ_TRY(fq_solve_starts(truth));
  for (const fq_mode *mode = guide->each;
       mode < guide->each + guide->count && fq_door_remaining(truth->door) > 0; mode++) {
    FQ_SCRATCH(scratch);
    double misfit;
    fq_descent descent;
    FQ_TRY(fq_truth_solve_and_keep(truth, 1, mode->at.z, &misfit, false));
    if (!isfinite(misfit))
      continue;
    FQ_TRY(fq_descent_start(&scratch, &s->descents, &truth->archive[truth->count - 1],
                            mode->at.jacobian, &descent));
    FQ_TRY(fq_descend(&s->descents, 1, &descent));
  }
  return FDNNUQ_OK;
}

/* With an adjoint and many inputs, the scatter's leading outputs give a cheap, rough Jacobian. */
static fdnnuq_status find_leading_outputs(search *s, size_t count, const size_t *starts) {
  const fdnnuq_problem *problem = problem_of(s);
  const fq_solve *archive = s->descents.truth->archive;
  size_t n_out = problem->model->n_out;
  if (!problem->model->has_adjoint ||
      fq_jacobian_cost(&s->descents, false) < (size_t)2 * MOST_LEADING)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  double *changes = fq_matrix(&scratch, count, n_out);
  double *scales = fq_vector(&scratch, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_output_scales(problem, archive[starts[0]].z, archive[starts[0]].y, scales));
  for (size_t k = 0; k < count; k++)
    for (size_t i = 0; i < n_out; i++)
      changes[k * n_out + i] = scales[i] * (archive[starts[k]].y[i] - archive[starts[0]].y[i]);
  double *basis;
  size_t rank;
  FQ_TRY(fq_pod_basis(count, n_out, changes, MOST_LEADING, 0.3, s->arena, &basis, &rank));
  double *outputs = fq_matrix(s->arena, rank, n_out);
  FQ_TRY(fq_arena_status(s->arena));
  for (size_t i = 0; i < rank * n_out; i++) {
    outputs[i] = scales[i % n_out] > 0 ? basis[i] / scales[i % n_out] : 0;
    basis[i] *= scales[i % n_out];
  }
  s->descents.n_leading = rank;
  s->descents.leading_cotangents = basis;
  s->descents.leading_outputs = outputs;
  return FDNNUQ_OK;
}

static bool best_misfits(search *s) {
  const fdnnuq_problem *problem = problem_of(s);
  double data = (double)problem->model->n_out;
  return problem->is_gaussian &&
         2 * (heaviest(s)->at.misfit - problem->misfit_constant) > data + 6 * sqrt(2 * data) + 10;
}

/* With several minima, the best is in doubt if few starts found it or if it does not fit. */
static bool best_in_doubt(search *s) {
  return s->count > 1 && (heaviest(s)->hits < 2 || best_misfits(s));
}

/* By Good and Turing, the modes that only one start found stand for as many that none did. This is
 * their share of the mass. */
static double unseen_mass(search *s) {
  double total = 0;
  double seen_once = 0;
  for (const fq_mode *mode = s->minima; mode < s->minima + s->count; mode++) {
    double weight = exp(mode->log_mass - heaviest(s)->log_mass);
    total += weight;
    seen_once += mode->hits == 1 && mode->converged ? weight : 0;
  }
  return modes_that_matter(s) > 2 ? seen_once / total : 0;
}

/* More modes call for more starts, since they show that basins can be small. */
static size_t starts_wanted(search *s, size_t promising) {
  size_t n_model = problem_of(s)->prior->n_model;
  if (s->plan->starts != FQ_AUTO)
    return fq_max(s->plan->starts, problem_of(s)->n_starts);
  size_t base = (n_model <= 12 ? 12 : 8) / (s->plan->thrifty ? 2 : 1);
  size_t modes = modes_that_matter(s);
  size_t wanted = fq_max(base, promising) + (modes > 1 ? 10 * modes : 0);
  /* Where descents are cheap, as on a linear model, they go on. */
  bool cheap = !s->plan->thrifty && s->started < 128 &&
               fq_truth_spent(s->descents.truth) - s->scattered < 32 * fq_min(n_model, 8);
  if (cheap || unseen_mass(s) > 0.02)
    wanted = fq_max(wanted, s->started + 6);
  return best_in_doubt(s) ? fq_max(wanted, 3 * base) : wanted;
}

static bool is_tired(search *s) {
  size_t effort = (s->plan->thrifty ? 400 : 1200) + 4 * fq_jacobian_cost(&s->descents, false);
  return s->plan->starts == FQ_AUTO && fq_truth_spent(s->descents.truth) - s->scattered >
                                           effort * fq_min(modes_that_matter(s), 4);
}

static fdnnuq_status descend_in_waves(search *s, size_t count, const size_t *starts,
                                      size_t promising, size_t ceiling) {
  const fdnnuq_problem *problem = problem_of(s);
  fq_truth *truth = s->descents.truth;
  size_t n_model = problem->prior->n_model;
  size_t widest = fq_max(1, fq_min(n_model <= 4    ? 16
                                   : n_model <= 12 ? 6
                                                   : 2,
                                   ((size_t)1 << 23) / (n_model * problem->model->n_out)));
  for (size_t next = 0; next < count;) {
    size_t spent = fq_truth_spent(truth);
    size_t wanted = s->count ? starts_wanted(s, promising) : s->started + 1;
    s->starved |= spent >= ceiling;
    if (s->count > 0 && (s->started >= wanted || is_tired(s) || spent >= ceiling))
      break;
    size_t wave = fq_min(fq_min(widest, wanted - s->started), count - next);
    /* Without one mode there is no answer, so the first descent may take more of the budget. */
    s->descents.limit =
        s->count ? ceiling : fq_max(ceiling, spent + fq_door_remaining(truth->door) / 3 * 2);
    FQ_TRY(descend_from(s, wave, starts + next));
    next += wave;
  }
  return FDNNUQ_OK;
}

/* Whether the likelihood reads parameter i from x, at least at this mode. */
static fdnnuq_status is_read(const fdnnuq_problem *problem, const fq_mode *mode, size_t i,
                             double *work, bool *read) {
  size_t dim = problem->prior->dim;
  *read = false;
  for (int sign = -1; sign <= 1 && !*read; sign += 2) {
    double misfit;
    fq_copy(dim, mode->at.z, work);
    work[i] += sign;
    fq_prior_map(problem->prior, work, work + dim);
    FQ_TRY(fq_misfit(problem, work + dim, mode->at.y, &misfit));
    *read = misfit != mode->at.misfit;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status find_idle_parameters(search *s, fq_modes *out) {
  const fdnnuq_prior *prior = problem_of(s)->prior;
  bool *idle = out->no_effect = FQ_NEW(s->arena, bool, prior->dim);
  FQ_TRY(fq_arena_status(s->arena));
  for (size_t i = 0; i < prior->dim; i++)
    idle[i] = !s->cut_short;
  for (size_t j = 0; j < prior->n_model; j++)
    idle[prior->model_index[j]] &= !s->descents.has_effect[j];
  for (size_t i = 0; i < prior->dim; i++) {
    bool read = true;
    if (idle[i])
      FQ_TRY(is_read(problem_of(s), out->each, i, s->work, &read));
    idle[i] = !read;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status gather(search *s, fq_modes *out) {
  double lightness[MOST_MINIMA];
  size_t order[MOST_MINIMA];
  for (size_t k = 0; k < s->count; k++)
    lightness[k] = heaviest(s)->log_mass - s->minima[k].log_mass;
  fq_order_by(s->count, lightness, order);
  fq_gaussian *parts = FQ_NEW(s->arena, fq_gaussian, MOST_MODES);
  double *weights = fq_vector(s->arena, MOST_MODES);
  *out = (fq_modes){.each = FQ_NEW(s->arena, fq_mode, MOST_MODES),
                    .starts = s->started,
                    .n_minima = s->count,
                    .minima = s->minima};
  FQ_TRY(fq_arena_status(s->arena));
  double total = 0;
  for (size_t k = 0; k < s->count && lightness[order[k]] <= s->plan->margin; k++) {
    const fq_mode *mode = &s->minima[order[k]];
    s->overflowed |= k >= MOST_MODES && lightness[order[k]] < 4;
    if (k >= MOST_MODES)
      break;
    out->each[out->count++] = *mode;
    parts[k] = fq_gaussian_trim(mode->laplace);
    total += weights[k] = exp(-lightness[order[k]]);
  }
  fq_scale(out->count, 1 / total, weights);
  out->mixture = (fq_mixture){out->count, parts, weights};
  if (s->overflowed)
    out->doubt = "there are more modes than the 48 that a run can keep";
  else if (s->starved && !s->plan->guide && 2 * s->started < starts_wanted(s, 0))
    out->doubt = "max_solves cut the search for them short";
  else if (unseen_mass(s) > 0.05)
    out->doubt = "new modes kept appearing when the search ended; raise the option starts";
  return find_idle_parameters(s, out);
}

fdnnuq_status fq_search(fq_arena *arena, fq_truth *truth, const fq_search_plan *plan,
                        fq_modes *out) {
  const fdnnuq_prior *prior = truth->problem->prior;
  search *s = FQ_NEW(arena, search, 1);
  FQ_TRY(fq_arena_status(arena));
  s->arena = arena;
  s->plan = plan;
  s->work = fq_matrix(arena, 2, prior->dim);
  s->descents = (fq_descents){.truth = truth,
                              .tolerance = 0.02,
                              .has_effect = FQ_NEW(arena, bool, prior->n_model),
                              .review = review,
                              .context = s};
  FQ_TRY(fq_arena_status(arena));
  size_t allowance = (size_t)fmin(plan->share * (double)fq_door_remaining(truth->door), 1e12);
  size_t ceiling = fq_truth_spent(truth) + allowance;
  s->descents.limit = ceiling;
  if (plan->guide)
    FQ_TRY(follow_guide(s));
  /* A guide whose modes do not fit may lack the one that does. */
  if (s->count > 0 && !best_misfits(s)) {
    FQ_TRY(gather(s, out));
    out->doubt = plan->guide->doubt;
    return FDNNUQ_OK;
  }
  size_t points = (prior->n_model <= 12 ? 64 : 32) / (plan->thrifty ? 2 : 1);
  points = fq_max(fq_min(points, allowance / 3), 1);
  fdnnuq_random random = fq_random_stream(plan->seed, "search", 0);
  size_t *starts;
  size_t count;
  size_t promising;
  FQ_TRY(fq_scatter(arena, truth, &random, points, false, &starts, &count, &promising));
  s->scattered = fq_truth_spent(truth);
  FQ_TRY(find_leading_outputs(s, count, starts));
  FQ_TRY(descend_in_waves(s, count, starts, promising, ceiling));
  /* Go on from new points if these have all been used. */
  for (size_t before = 0; s->started < starts_wanted(s, promising) && s->started > before &&
                          !is_tired(s) && fq_truth_spent(truth) + points < ceiling;) {
    size_t *more;
    size_t n_more;
    before = s->started;
    FQ_TRY(fq_scatter(arena, truth, &random, points, true, &more, &n_more, &promising));
    FQ_TRY(descend_in_waves(s, n_more, more, promising, ceiling));
  }
  if (best_in_doubt(s) && plan->starts == FQ_AUTO) {
    FQ_TRY(
        fq_anneal(truth, plan->seed, fq_min(ceiling, fq_truth_spent(truth) + 3000), count, starts));
    size_t picks[] = {starts[0], starts[count / 4], starts[count / 2]};
    s->descents.limit = ceiling;
    FQ_TRY(descend_from(s, prior->n_model <= 12 ? FQ_COUNT(picks) : 1, picks));
  }
  return gather(s, out);
}
