/* fdnnuq_pinn_train: the choice of a width, the members, and the verdict. */
#include "analysis/pinn/fit.h"
#include "analysis/pinn/guesses.h"
#include "base/floats.h"
#include "base/text.h"
#include <math.h>

#define ROW(...) FQ_OPTION(fq_pinn_settings, __VA_ARGS__)
static const fq_option rows[] = {
    FQ_SEED_OPTION(fq_pinn_settings),
    ROW(ensemble, FQ_INTEGER, "10", "[1, 1024]", "Members, each trained from its own start."),
    ROW(workers, FQ_INTEGER, "1", "[1, 1024]",
        "Members trained at once. Above 1 the callbacks must be thread-safe."),
    ROW(width, FQ_INTEGER, "auto", "[4, 512]",
        "Units in each hidden layer of a state's network. By default it doubles from 24 while "
        "that is needed and helps."),
    ROW(depth, FQ_INTEGER, "2", "[2, 8]",
        "Layers of a state's network, counting the last, linear one."),
    ROW(gamma, FQ_REAL, "0.5", "(0, 1]",
        "Order of the Caputo derivative along the layers, which matters from a depth of 3."),
    ROW(points, FQ_INTEGER, "auto", "[8, 5000]",
        "Evenly spaced times at which the equations are imposed. By default 6 for each unit."),
    ROW(end, FQ_REAL, "", "(-inf, inf)", "End of the trained span. By default that of the data."),
    ROW(physics_weight, FQ_REAL, "100", "(0, 1e8]",
        "Weight of the equations' squared relative imbalance, against the data's squared relative "
        "error."),
    ROW(roughness, FQ_REAL, "3", "(0, inf)",
        "How far a time-varying parameter is expected to wander over the span, in its raw units. "
        "Less gives smoother curves."),
    ROW(iterations, FQ_INTEGER, "auto", "[0, 1000000]",
        "Most iterations of the last stage, in which the hidden layers are trained too. By default "
        "10, or 2 above 2,048 weights."),
    ROW(tolerance, FQ_REAL, "1e-3", "[0, 1)",
        "Once the root of the loss is this small, the networks are not widened and the last stage "
        "ends."),
    ROW(resample, FQ_FLAG, "true", "",
        "Refit each member to the data plus noise, so that the spread includes its effect."),
    ROW(rule, FQ_CHOICE, "quadratic", "quadratic|l1", "The rule for Caputo derivatives."),
};
FQ_OPTION_TABLE(fq_pinn_train_options, "fdnnuq_pinn_train", rows);

enum { FIRST_WIDTH = 24, MOST_WIDTH = 384, MOST_WEIGHTS = 8192, MOST_ATTEMPTS = 3 };

/* A fit that fails at this width, and gained nothing from it, has some other fault. */
enum { AMPLE_WIDTH = 4 * FIRST_WIDTH };

typedef struct member {
  fq_arena arena;
  fq_curve *curves; /* NULL until an attempt succeeds */
  fq_pinn_score score;
  size_t attempts, iterations;
  bool wanted;
  fdnnuq_status status;
  char message[FQ_MESSAGE_BYTES];
} member;

typedef struct ensemble {
  const fdnnuq_pinn *pinn;
  fq_pinn_settings settings;
  fq_progress progress;
  member *members;
  bool widen;
  fq_guesses_outcome guesses;
  atomic_size_t finished;
  atomic_bool stopped;
} ensemble;

static size_t count_weights(const fdnnuq_pinn *pinn, const fq_pinn_settings *settings) {
  size_t total = 0;
  for (size_t c = 0; c < pinn->n_states + pinn->n_parameters; c++) {
    fq_curve outline = fq_pinn_outline(pinn, settings, c);
    total += fq_curve_count_weights(&outline);
  }
  return total;
}

static fdnnuq_status find_end(const fdnnuq_pinn *pinn, double *end) {
  FQ_REQUIRE(pinn->n_series, "the problem has no data");
  double last = pinn->start_time;
  for (size_t s = 0; s < pinn->n_series; s++) {
    const fq_pinn_series *series = pinn->series + s;
    for (size_t k = 0; k < series->count; k++) {
      double first = (series->from ? series->from : series->times)[k];
      FQ_REQUIRE(first >= pinn->start_time, "series %zu has the time %g, before the start, %g", s,
                 first, pinn->start_time);
      last = fmax(last, series->times[k]);
    }
  }
  *end = isnan(*end) ? last : *end;
  FQ_REQUIRE(*end >= last, "end is %g, but the data go on to %g", *end, last);
  FQ_REQUIRE(*end > pinn->start_time, "all the data lie at the start, so give the option end");
  return FDNNUQ_OK;
}

static fdnnuq_status poll_elsewhere(void *context) {
  ensemble *all = context;
  return all->stopped ? FQ_FAIL(FDNNUQ_ERROR_STOPPED, "training was stopped") : FDNNUQ_OK;
}

static fdnnuq_status poll_on_caller(void *context) {
  ensemble *all = context;
  all->progress.fraction = fmin(1, (double)all->finished / (double)all->settings.ensemble);
  FQ_TRY(fq_progress_poll(&all->progress));
  return poll_elsewhere(all);
}

/* Trains a member once more, and keeps the better result. The rate may be undefined where one
 * attempt goes and not where another does. */
static fdnnuq_status attempt(ensemble *all, size_t index, size_t thread) {
  member *m = all->members + index;
  fq_pinn_job job = {
      all->pinn, &all->settings, index, m->attempts, thread ? poll_elsewhere : poll_on_caller, all};
  FQ_SCRATCH(arena);
  fq_curve *curves = NULL;
  fq_pinn_score score;
  FQ_TRY(fq_pinn_train(&job, &arena, &curves, &score));
  m->iterations += score.iterations;
  if (m->curves && !fq_pinn_is_better(&score, &m->score, 0))
    return FDNNUQ_OK;
  fq_arena old = m->arena;
  m->arena = arena;
  arena = old;
  m->curves = curves;
  m->score = score;
  return FDNNUQ_OK;
}

static void attempt_if_wanted(void *context, size_t index, size_t thread) {
  ensemble *all = context;
  member *m = all->members + index;
  if (!m->wanted || all->stopped)
    return;
  m->status = attempt(all, index, thread);
  m->attempts++;
  all->finished++;
  if (m->status != FDNNUQ_OK)
    fq_format(m->message, sizeof m->message, "%s", fdnnuq_last_error());
  /* Only the first to fail knows the cause. */
  if (m->status < 0 && atomic_exchange(&all->stopped, true))
    m->status = FDNNUQ_OK;
}

static bool may_widen(const ensemble *all) {
  fq_pinn_settings wider = all->settings;
  wider.width *= 2;
  return wider.width <= MOST_WIDTH && count_weights(all->pinn, &wider) <= MOST_WEIGHTS / 2 &&
         (wider.points == FQ_AUTO || wider.points >= 3 * wider.width);
}

/* The first member's outer weights are trained at doubling widths. Noise in the data does not fall
 * with the width, so this ends when the loss is small, or no longer halves. The singular start of
 * a Caputo equation keeps a little imbalance at any width, so a close fit also ends it.
 * The last width is kept even if it gained little: an error far below the noise can still bias a
 * weakly determined parameter. */
static fdnnuq_status try_widths(ensemble *all) {
  const member *first = all->members;
  for (double before = INFINITY;; all->settings.width *= 2) {
    fdnnuq_status status = attempt(all, 0, 0);
    if (status < 0 || !first->curves)
      return status < 0 ? status : FDNNUQ_OK;
    const fq_pinn_score *score = &first->score;
    bool helped = score->loss < 0.8 * before;
    double tolerance = all->settings.tolerance;
    bool enough =
        score->sufficient || (score->misfit <= tolerance / 5 && score->imbalance <= 5 * tolerance);
    bool done = fq_pinn_is_unreliable(score) ? !helped && all->settings.width >= AMPLE_WIDTH
                                             : enough || score->loss > before / 2;
    if (done || !may_widen(all))
      return FDNNUQ_OK;
    before = score->loss;
  }
}

static fdnnuq_status choose_width(ensemble *all) {
  member *first = all->members;
  size_t iterations = all->settings.iterations;
  all->settings.iterations = 0;
  FQ_TRY(fq_progress_stage(&all->progress, "width"));
  FQ_TRY(try_widths(all));
  all->settings.iterations = iterations;
  all->settings.width = first->curves ? first->curves->width : FIRST_WIDTH;
  if (first->curves && (first->score.sufficient || !iterations)) {
    first->attempts = 1;
    all->finished = 1;
  } else {
    first->curves = NULL;
  }
  return FDNNUQ_OK;
}

/* A member far behind the best is in a local minimum. */
static bool lags(const ensemble *all, const member *m) {
  double best = INFINITY;
  for (const member *other = all->members; other < all->members + all->settings.ensemble; other++)
    best = other->curves ? fmin(best, other->score.loss) : best;
  return !m->curves || m->score.loss > 9 * best + 1e-4;
}

static fdnnuq_status train_members(ensemble *all, fq_pool *pool) {
  size_t count = all->settings.ensemble;
  FQ_TRY(fq_progress_stage(&all->progress, "train"));
  for (size_t round = 0; round < MOST_ATTEMPTS; round++) {
    /* If no member is reliable after a second try, the model is to blame. */
    bool hopeful = round == 1;
    for (member *m = all->members; m < all->members + count; m++)
      hopeful |= m->curves && !fq_pinn_is_unreliable(&m->score);
    for (member *m = all->members; m < all->members + count; m++)
      m->wanted =
          round ? lags(all, m) || (hopeful && fq_pinn_is_unreliable(&m->score)) : !m->curves;
    fq_pool_run(pool, count, attempt_if_wanted, all);
    for (member *m = all->members; m < all->members + count; m++)
      if (m->status < 0)
        return FQ_FAIL(m->status, "%s", m->message);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status begin(ensemble *all) {
  for (member *m = all->members; m < all->members + all->settings.ensemble; m++) {
    fq_arena_free(&m->arena);
    *m = (member){.iterations = m->iterations};
  }
  all->finished = 0;
  if (!all->widen)
    return FDNNUQ_OK;
  all->settings.width = FIRST_WIDTH;
  return choose_width(all);
}

static bool doubts_guesses(const ensemble *all) {
  bool doubt = false;
  for (const member *m = all->members; m < all->members + all->settings.ensemble; m++)
    doubt |= lags(all, m) || fq_pinn_doubts_guesses(&m->score);
  return doubt && all->pinn->n_parameters;
}

/* `improved` is a copy of the problem, which takes its place if it gets better guesses. */
static fdnnuq_status improve_guesses(ensemble *all, fdnnuq_pinn *improved) {
  fq_pinn_settings trial = all->settings;
  trial.width = all->widen ? fq_min(trial.width, AMPLE_WIDTH) : trial.width;
  fq_pinn_job job = {all->pinn, &trial, 0, 0, poll_on_caller, all};
  FQ_TRY(fq_progress_stage(&all->progress, "guesses"));
  FQ_TRY(fq_pinn_improve_guesses(&job, improved, &all->guesses));
  if (all->guesses == FQ_GUESSES_KEPT)
    return FDNNUQ_OK;
  all->pinn = improved;
  return begin(all);
}

/* If no width served the first member, the others wait for better guesses. */
static fdnnuq_status train_all(ensemble *all, fq_pool *pool, fdnnuq_pinn *improved) {
  FQ_TRY(begin(all));
  bool waiting = fq_pinn_is_unreliable(&all->members->score) && all->pinn->n_parameters;
  if (!waiting)
    FQ_TRY(train_members(all, pool));
  if (waiting || doubts_guesses(all))
    FQ_TRY(improve_guesses(all, improved));
  return waiting || all->guesses != FQ_GUESSES_KEPT ? train_members(all, pool) : FDNNUQ_OK;
}

static fdnnuq_status gather(const ensemble *all, fdnnuq_pinn_fit **out) {
  const fdnnuq_pinn *pinn = all->pinn;
  FQ_OWNED fdnnuq_pinn_fit *fit = NULL;
  FQ_TRY(fq_pinn_fit_create(&fit, pinn->n_states, pinn->n_parameters, all->settings.ensemble));
  for (size_t p = 0; p < pinn->n_parameters; p++)
    fit->names[p] = fq_clone_text(&fit->handle.arena, pinn->parameters[p].name);
  for (size_t index = 0; index < fit->members; index++) {
    const member *m = all->members + index;
    for (size_t c = 0; c < pinn->n_states + pinn->n_parameters; c++)
      FQ_TRY(fq_pinn_fit_adopt(fit, index, c, m->curves + c, m->curves[c].weights,
                               m->curves[c].breaks));
    fit->misfit = fmax(fit->misfit, m->score.misfit);
    fit->imbalance = fmax(fit->imbalance, m->score.imbalance);
    fit->iterations += m->iterations;
  }
  *out = fdnnuq_retain(fit);
  return FDNNUQ_OK;
}

static fdnnuq_status give_verdict(const ensemble *all) {
  const fq_pull *pull = &all->members->score.pull;
  if (all->guesses == FQ_GUESSES_UNSETTLED && pull->held)
    return FQ_FAIL(FDNNUQ_UNRELIABLE,
                   "the data keep pulling '%s' away from any guess, now towards %.3g: check the "
                   "model, or give it bounds",
                   all->pinn->parameters[pull->worst].name, pull->wanted[pull->worst]);
  for (size_t index = 0; index < all->settings.ensemble; index++) {
    const fq_pinn_score *score = &all->members[index].score;
    if (fq_pinn_misses_equations(score))
      return FQ_FAIL(FDNNUQ_UNRELIABLE,
                     "member %zu leaves the equation of state %zu out of balance by %.2g%% of its "
                     "terms: check the model, or raise width or physics_weight",
                     index, score->worst, 100 * score->imbalance);
    if (fq_pinn_misses_data(score))
      return FQ_FAIL(FDNNUQ_UNRELIABLE,
                     "member %zu misses the data by %.3g times their %s: check the model, the "
                     "guesses and the width",
                     index, score->standardised > 0 ? score->standardised : score->misfit,
                     score->standardised > 0 ? "noise" : "spread");
    if (lags(all, all->members + index))
      return FQ_FAIL(FDNNUQ_UNRELIABLE,
                     "member %zu is in a local minimum, with a loss far above the best member's: "
                     "improve the guesses, or tighten the bounds",
                     index);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status run(ensemble *all, fq_pool *pool, fdnnuq_pinn *improved,
                         fdnnuq_pinn_fit **out) {
  FQ_TRY(train_all(all, pool, improved));
  for (const member *m = all->members; m < all->members + all->settings.ensemble; m++)
    if (!m->curves)
      return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "training cannot go on: %s", m->message);
  FQ_TRY(gather(all, out));
  return give_verdict(all);
}

fdnnuq_status fdnnuq_pinn_train(fdnnuq_pinn_fit **out, const fdnnuq_pinn *pinn, const char *options,
                                fdnnuq_progress_fn progress, void *user) {
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(pinn, &fq_pinn_class);
  FQ_SCRATCH(scratch);
  ensemble all = {.pinn = pinn, .progress = {.report = progress, .user = user}};
  fq_pinn_settings *settings = &all.settings;
  FQ_TRY(fq_options_parse(options, &fq_pinn_train_options, settings, &scratch));
  FQ_TRY(find_end(pinn, &settings->end));
  all.widen = settings->width == FQ_AUTO;
  settings->width = all.widen ? FIRST_WIDTH : settings->width;
  size_t weights = count_weights(pinn, settings);
  FQ_REQUIRE(weights <= MOST_WEIGHTS,
             "a member would have %zu weights, but may have at most %d: lower width or depth",
             weights, MOST_WEIGHTS);
  all.members = FQ_NEW(&scratch, member, settings->ensemble);
  FQ_TRY(fq_arena_status(&scratch));
  fq_pool *pool = NULL;
  FQ_TRY(fq_pool_create(&pool, fq_min(settings->workers, settings->ensemble)));
  fdnnuq_pinn improved = *pinn;
  fdnnuq_status status = run(&all, pool, &improved, out);
  fq_pool_free(pool);
  for (size_t index = 0; index < settings->ensemble; index++)
    fq_arena_free(&all.members[index].arena);
  return status;
}
