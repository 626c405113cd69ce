/* The equations' weight rises in stages, so that the states first follow the data, wherever the
 * guesses would lead. Each stage takes its scales from the one before. Until the last, only the
 * outer weights move: they are a third as many, and the states are linear in them. */
#include "analysis/pinn/marquardt.h"
#include "analysis/pinn/weights.h"
#include "numerics/linalg.h"
#include <math.h>

enum {
  STAGES = 5,
  STAGE_ITERATIONS = 25,
  POINTS_PER_UNIT = 6,
  EARLY_UNITS = 3,
  LEGENDRE_TERMS = 10
};
#define FIRST_WEIGHT 0.01
#define FIRST_VARIANCE 1e-5
#define MOST_IMBALANCE 0.01
#define MOST_MISFIT 0.5
#define MOST_STANDARDISED 3

bool fq_pinn_misses_equations(const fq_pinn_score *score) {
  return !(score->imbalance <= MOST_IMBALANCE);
}

bool fq_pinn_misses_data(const fq_pinn_score *score) {
  return score->standardised > 0 ? score->standardised > MOST_STANDARDISED
                                 : !(score->misfit <= MOST_MISFIT);
}

bool fq_pinn_is_unreliable(const fq_pinn_score *score) {
  return fq_pinn_misses_data(score) || fq_pinn_misses_equations(score);
}

bool fq_pinn_is_better(const fq_pinn_score *score, const fq_pinn_score *old, double margin) {
  bool failed = fq_pinn_is_unreliable(old);
  return fq_pinn_is_unreliable(score) == failed ? score->loss < (1 - margin) * old->loss : failed;
}

static size_t points_of(const fq_pinn_settings *settings) {
  return settings->points != FQ_AUTO ? settings->points
                                     : POINTS_PER_UNIT * fq_max(settings->width, 16) + 1;
}

fq_curve fq_pinn_outline(const fdnnuq_pinn *pinn, const fq_pinn_settings *settings, size_t c) {
  fq_curve curve = {.start = pinn->start_time, .end = settings->end, .gamma = settings->gamma};
  if (c < pinn->n_states) {
    curve.origin = pinn->start[c];
    curve.lower = -INFINITY;
    curve.upper = INFINITY;
    curve.anchor = pinn->learnt[c] ? FQ_LEARNT_START : FQ_KNOWN_START;
    curve.depth = settings->depth;
    curve.width = settings->width;
    curve.n_breaks = pinn->n_breaks + (pinn->n_breaks + 1) * pinn->n_delays;
    return curve;
  }
  const fq_pinn_parameter *parameter = pinn->parameters + c - pinn->n_states;
  curve.origin = parameter->guess;
  curve.scale = parameter->guess != 0 ? fabs(parameter->guess) : 1;
  curve.lower = parameter->lower;
  curve.upper = parameter->upper;
  curve.depth = parameter->form == FQ_FORM_NETWORK ? 2 : 0;
  curve.width = parameter->form == FQ_FORM_CONSTANT ? curve.lower < curve.upper
                : parameter->size != FQ_AUTO        ? parameter->size
                : curve.depth                       ? settings->width / 2
                                                    : LEGENDRE_TERMS;
  return curve;
}

static fdnnuq_status make_curves(const fq_pinn_job *job, fq_arena *arena, fq_curve **out) {
  const fdnnuq_pinn *pinn = job->pinn;
  double scales[FQ_PINN_MOST_CURVES];
  fq_curve *curves = *out = FQ_NEW(arena, fq_curve, pinn->n_states + pinn->n_parameters);
  FQ_TRY(fq_arena_status(arena));
  fq_guess_scales(pinn, scales);
  for (size_t c = 0; c < pinn->n_states + pinn->n_parameters; c++) {
    curves[c] = fq_pinn_outline(pinn, job->settings, c);
    if (c < pinn->n_states)
      curves[c].scale = scales[c];
    FQ_TRY(fq_curve_create(curves + c, arena));
  }
  return FDNNUQ_OK;
}

/* The first member begins at the guesses and the others about them, so that what the data do not
 * determine differs from member to member. */
static void draw_curves(const fq_pinn_job *job, fq_loss *loss) {
  size_t n = job->pinn->n_states;
  fdnnuq_random random = fq_random_stream(job->settings->seed, "pinn weights", job->member);
  fq_random_seek(&random, job->attempt);
  for (size_t c = 0; c < loss->n_curves; c++) {
    fq_curve *curve = loss->curves + c;
    bool bounded = isfinite(curve->lower) || isfinite(curve->upper);
    double level = (bounded ? 0.5 : 0.25) * fq_random_normal(&random);
    if (c < n || job->member + job->attempt == 0)
      level = 0;
    else
      loss->levels[c - n] = level;
    fq_curve_draw(curve, &random, level, c < n ? EARLY_UNITS : 0);
  }
}

/* Noise for a series: from its sd or, by the dependent wild bootstrap, from its residuals times
 * normal numbers that are as correlated as those are. */
static void add_noise(const fq_loss *loss, size_t s, double sign, fdnnuq_random *random) {
  const fq_pinn_series *series = loss->pinn->series + s;
  const size_t *rows = loss->squares.rows + fq_loss_data_block(loss);
  const double *residuals = loss->squares.residuals + rows[s];
  double r = series->sd ? 0 : fq_neighbour_correlation(series->count, residuals);
  double z = fq_random_normal(random);
  for (size_t k = 0; k < series->count; k++) {
    double size = series->sd ? series->sd[k] : residuals[k] / loss->squares.weights[rows[s] + k];
    z = r * z + sqrt(1 - r * r) * fq_random_normal(random);
    loss->targets[rows[s] - rows[0] + k] += sign * size * z;
  }
}

/* Members are refitted to the data plus noise, so that their spread shows its effect. They come in
 * pairs of opposite sign, which leaves their mean in place. */
static fdnnuq_status perturb(const fq_pinn_job *job, fq_loss *loss, fq_marquardt *plan) {
  size_t unpaired = job->settings->ensemble % 2;
  if (job->member < unpaired || !job->settings->resample)
    return FDNNUQ_OK;
  size_t place = job->member - unpaired;
  fdnnuq_random random = fq_random_stream(job->settings->seed, "pinn noise", place / 2);
  for (size_t s = 0; s < job->pinn->n_series; s++)
    add_noise(loss, s, place % 2 ? -1 : 1, &random);
  *plan = (fq_marquardt){
      .most = STAGE_ITERATIONS, .gain = 0.001, .damping = 0, .iterations = plan->iterations};
  return fq_marquardt_descend(plan, loss, job);
}

static double data_sum(const fq_loss *loss) {
  return fq_squares_sum(&loss->squares, fq_loss_data_block(loss), fq_loss_prior_block(loss));
}

/* The time t at which t - delay(t) first reaches `origin`, or the end. */
static double echo_of(const fq_loss *loss, size_t delay, double origin) {
  const double *times = loss->rates.times;
  const double *delays = loss->traces[loss->pinn->n_states + loss->pinn->delays[delay]].values;
  for (size_t k = 1; k < loss->points; k++) {
    double before = times[k - 1] - delays[k - 1];
    double after = times[k] - delays[k];
    if (before < origin && origin <= after)
      return times[k - 1] + (times[k] - times[k - 1]) * (origin - before) / (after - before);
  }
  return loss->curves->end;
}

/* The start and each break come back after each delay, as the latest evaluation has it. */
static void place_breaks(const fq_loss *loss) {
  const fdnnuq_pinn *pinn = loss->pinn;
  double *breaks = loss->curves->breaks;
  size_t count = pinn->n_breaks;
  fq_copy(count, pinn->breaks, breaks);
  for (size_t delay = 0; delay < pinn->n_delays; delay++)
    for (size_t b = 0; b <= pinn->n_breaks; b++)
      breaks[count++] = echo_of(loss, delay, b ? pinn->breaks[b - 1] : pinn->start_time);
  for (size_t i = 1; i < pinn->n_states; i++)
    fq_copy(count, breaks, loss->curves[i].breaks);
}

static fdnnuq_status reweigh(const fq_pinn_job *job, fq_loss *loss, double weight) {
  double value = 0;
  fq_loss_choose(loss, false);
  FQ_TRY(fq_loss_evaluate(loss, true, &value));
  fq_update_scales(loss);
  fq_weigh_equations(loss, weight, true);
  fq_weigh_priors(loss, fq_error_variance(loss), job->settings->roughness);
  return FDNNUQ_OK;
}

static fdnnuq_status follow_data(const fq_pinn_job *job, fq_loss *loss, double weight,
                                 fq_marquardt *plan) {
  double value = 0;
  fq_weigh_equations(loss, weight, false);
  fq_weigh_priors(loss, FIRST_VARIANCE, job->settings->roughness);
  FQ_TRY(fq_loss_evaluate(loss, false, &value));
  place_breaks(loss);
  return fq_marquardt_descend(plan, loss, job);
}

static fdnnuq_status train_outer(const fq_pinn_job *job, fq_loss *loss, fq_marquardt *plan) {
  const fq_pinn_settings *settings = job->settings;
  double first = fmin(FIRST_WEIGHT, settings->physics_weight);
  FQ_TRY(follow_data(job, loss, first, plan));
  /* The breaks that delays bring need a little longer to settle. */
  for (size_t stage = 0; stage < STAGES + (job->pinn->n_delays ? 2 : 0); stage++) {
    double share = fmin((double)stage / (STAGES - 1), 1);
    FQ_TRY(reweigh(job, loss, first * pow(settings->physics_weight / first, share)));
    if (stage == 0 && job->member == 0)
      FQ_TRY(fq_rates_verify(&loss->rates, loss->scales));
    place_breaks(loss);
    plan->gain = share < 1 ? plan->gain : 0.005;
    FQ_TRY(fq_marquardt_descend(plan, loss, job));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status run_stages(const fq_pinn_job *job, fq_loss *loss, fq_pinn_score *score) {
  const fq_pinn_settings *settings = job->settings;
  double floor = pow(settings->tolerance, 2);
  fq_marquardt plan = {.most = STAGE_ITERATIONS, .gain = 0.05, .damping = 1e-3};
  fq_weigh_data(loss);
  FQ_TRY(train_outer(job, loss, &plan));
  FQ_TRY(reweigh(job, loss, settings->physics_weight));
  size_t most = settings->iterations != FQ_AUTO      ? settings->iterations
                : fq_loss_choose(loss, true) <= 2048 ? 10
                                                     : 2;
  plan = (fq_marquardt){true, most, 0.01, floor, plan.damping, plan.iterations};
  FQ_TRY(fq_marquardt_descend(&plan, loss, job));
  FQ_TRY(fq_loss_evaluate(loss, false, &score->loss));
  score->sufficient = score->loss <= floor;
  if (job->member == 0 && !score->sufficient)
    FQ_TRY(fq_pull_measure(loss, &score->pull));
  FQ_TRY(perturb(job, loss, &plan));
  score->iterations = plan.iterations;
  return FDNNUQ_OK;
}

/* A network could satisfy the equations at the grid's points alone, so it is judged between them.
 */
static fdnnuq_status judge(const fq_pinn_job *job, fq_curve *curves, fq_pinn_score *score) {
  size_t n = job->pinn->n_states;
  FQ_SCRATCH(scratch);
  fq_loss fine;
  double value = 0;
  FQ_TRY(fq_loss_create(&fine, job->pinn, curves, 2 * points_of(job->settings) - 1,
                        job->settings->rule, &scratch));
  FQ_TRY(fq_loss_evaluate(&fine, true, &value));
  double noise = fq_weigh_data(&fine);
  fq_weigh_equations(&fine, (double)n, true);
  FQ_TRY(fq_loss_evaluate(&fine, false, &value));
  score->misfit = sqrt(data_sum(&fine));
  const size_t *rows = fine.squares.rows + fq_loss_data_block(&fine);
  score->correlation = fq_neighbour_correlation(rows[job->pinn->n_series] - rows[0],
                                                fine.squares.residuals + rows[0]);
  score->standardised = noise > 0 ? score->misfit / sqrt(noise) : 0;
  for (size_t i = 0; i < n; i++) {
    double imbalance = sqrt(fq_squares_sum(&fine.squares, i, i + 1));
    if (!(imbalance <= score->imbalance)) {
      score->imbalance = imbalance;
      score->worst = i;
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status begin(const fq_pinn_job *job, fq_arena *arena, fq_curve **curves,
                           fq_arena *scratch, fq_loss *loss) {
  FQ_TRY(make_curves(job, arena, curves));
  FQ_TRY(fq_loss_create(loss, job->pinn, *curves, points_of(job->settings), job->settings->rule,
                        scratch));
  draw_curves(job, loss);
  return FDNNUQ_OK;
}

static int32_t at_rest(void *pinn, double t, const double *x, const double *p, double *rate) {
  fq_fill(((const fdnnuq_pinn *)pinn)->n_states, 0, rate);
  return 0;
}

/* With a rate of zero, the first stage's equations are a slight penalty on slope. */
fdnnuq_status fq_pinn_smooth(const fq_pinn_job *job, fq_arena *arena, fq_loss *loss) {
  fdnnuq_pinn still = *job->pinn;
  still.rate = at_rest;
  still.user = &still;
  still.rates = NULL;
  still.adjoint = NULL;
  still.jacobians = NULL;
  still.history = NULL;
  fq_curve *curves;
  FQ_TRY(begin(job, arena, &curves, arena, loss));
  loss->pinn = loss->rates.pinn = &still;
  fq_weigh_data(loss);
  fq_marquardt plan = {.most = STAGE_ITERATIONS, .gain = 0.05, .damping = 1e-3};
  fdnnuq_status status = follow_data(job, loss, FIRST_WEIGHT, &plan);
  double value = 0;
  status = status ? status : fq_loss_evaluate(loss, false, &value);
  loss->pinn = loss->rates.pinn = job->pinn;
  FQ_TRY(status);
  status = fq_loss_evaluate(loss, false, &value);
  return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
}

fdnnuq_status fq_pinn_train(const fq_pinn_job *job, fq_arena *arena, fq_curve **curves,
                            fq_pinn_score *score) {
  *score = (fq_pinn_score){0};
  FQ_SCRATCH(scratch);
  fq_loss loss;
  FQ_TRY(begin(job, arena, curves, &scratch, &loss));
  FQ_TRY(run_stages(job, &loss, score));
  fq_arena_free(&scratch);
  return judge(job, *curves, score);
}
