#include "analysis/pinn/magnitudes.h"

#include "numerics/linalg.h"
#include "numerics/optimise/bounded.h"
#include <math.h>

enum {
  RUNGS = 50,       /* of a scan, on each side of the guess: half a decade each */
  MOST_STARTS = 12, /* of the matching, */
  MOST_SCANS = 100, /* and its scans in all, so that many parameters get fewer starts */
  SWEEPS = 2,       /* over all the parameters, since each changes what the others do */
  MOST_ITERATIONS = 30
};
#define RUNG (M_LN10 / 2)
/* The sd of the logarithms of later starts, about the guesses. */
#define SCATTER 12
/* A move away from the guesses must leave at most this share of the mismatch. */
#define WORTHWHILE 0.9
/* An effect within this factor of the slopes, in its logarithm, is in balance. */
#define IN_BALANCE 3.5
/* The step of a difference, in the logarithm. It is long so that faint effects are not rounded off.
 */
#define NUDGE 1e-3

/* A parameter is anchor + sign exp(u), where the anchor is zero or else the bound nearest to it. */
typedef struct {
  double anchor, sign, guess_sign, guess_u;
  double most[2]; /* of u, for the signs - and +: minus infinity if there is no room */
  bool searched;
} axis;

typedef struct {
  const fq_pinn_job *job;
  fq_loss loss;
  size_t m, rows;
  axis axes[FQ_PINN_MOST_CURVES];
  double per_speed[FQ_PINN_MOST_CURVES]; /* of each state */
  bool observed[FQ_PINN_MOST_CURVES];
  double *residuals, *columns; /* [rows] and [m][rows] */
} search;

/* Orders and delays act through the curves, which are held still here. */
static bool is_searched(const fdnnuq_pinn *pinn, size_t p) {
  bool searched = pinn->parameters[p].lower < pinn->parameters[p].upper;
  for (size_t i = 0; i < pinn->n_states; i++)
    searched &= pinn->orders[i] != p;
  for (size_t d = 0; d < pinn->n_delays; d++)
    searched &= pinn->delays[d] != p;
  return searched;
}

static axis axis_of(const fdnnuq_pinn *pinn, size_t p) {
  const fq_pinn_parameter *given = pinn->parameters + p;
  double anchor = fmin(fmax(0, given->lower), given->upper);
  double offset = given->guess - anchor;
  double sign = offset < 0 ? -1 : 1;
  axis made = {anchor,
               sign,
               sign,
               offset != 0 ? log(fabs(offset)) : 0,
               {log(anchor - given->lower) - 2 * NUDGE, log(given->upper - anchor) - 2 * NUDGE},
               is_searched(pinn, p)};
  made.guess_u = made.searched ? fmin(made.guess_u, made.most[sign > 0]) : 0;
  return made;
}

static double value_of(const search *self, size_t p, double u) {
  const axis *way = &self->axes[p];
  const fq_pinn_parameter *given = self->job->pinn->parameters + p;
  double value = way->anchor + way->sign * exp(u);
  bool moved = way->searched && (u != way->guess_u || way->sign != way->guess_sign);
  return moved && value > given->lower && value < given->upper ? value : given->guess;
}

/* The rates less the slopes, over each state's speed. They are infinite where undefined. */
static fdnnuq_status find_residuals(const search *self, const double *u, double *residuals) {
  const fq_rates *rates = &self->loss.rates;
  size_t n = rates->pinn->n_states;
  for (size_t p = 0; p < self->m; p++) {
    double value = value_of(self, p, u[p]);
    for (size_t at = p; at < rates->count * rates->parameters.length; at += self->m)
      rates->parameters.values[at] = value;
  }
  fdnnuq_status status = fq_rates_evaluate(rates);
  for (size_t at = 0; at < self->rows; at++) {
    double slope = self->loss.derivatives[at % n * rates->count + at / n];
    residuals[at] = status ? INFINITY : (rates->values[at] - slope) * self->per_speed[at % n];
  }
  return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
}

/* After the residuals at u, their derivatives in u[p]. */
static fdnnuq_status find_column(const search *self, const double *u, size_t p, double *column) {
  double moved[FQ_PINN_MOST_CURVES];
  fq_copy(self->m, u, moved);
  moved[p] += NUDGE;
  FQ_TRY(find_residuals(self, moved, column));
  fq_subtract(self->rows, column, self->residuals, column);
  fq_scale(self->rows, 1 / NUDGE, column);
  if (!fq_all_finite(self->rows, column))
    fq_fill(self->rows, 0, column);
  return FDNNUQ_OK;
}

static void drop_hidden(const search *self, double *residuals) {
  size_t n = self->job->pinn->n_states;
  for (size_t at = 0; at < self->rows; at++)
    residuals[at] = self->observed[at % n] ? residuals[at] : 0;
}

static fdnnuq_status mismatch(void *context, const double *u, double *value) {
  const search *self = context;
  FQ_TRY(find_residuals(self, u, self->residuals));
  drop_hidden(self, self->residuals);
  *value = fmin(fq_dot(self->rows, self->residuals, self->residuals) / 2, INFINITY);
  return FDNNUQ_OK;
}

static fdnnuq_status expand(void *context, const double *u, double *gradient, double *curvature) {
  const search *self = context;
  for (size_t p = 0; p < self->m; p++) {
    FQ_TRY(find_column(self, u, p, self->columns + p * self->rows));
    drop_hidden(self, self->columns + p * self->rows);
  }
  fq_gemv('N', self->m, self->rows, 1, self->columns, self->residuals, 0, gradient);
  fq_gemm("NT", self->m, self->m, self->rows, 1, self->columns, self->columns, 0, curvature);
  return FDNNUQ_OK;
}

/* How many factors of e lie between the effect of parameter p and the slopes. */
static fdnnuq_status imbalance(const search *self, const double *u, size_t p, double *value) {
  FQ_TRY(find_residuals(self, u, self->residuals));
  FQ_TRY(find_column(self, u, p, self->columns));
  double square = fq_dot(self->rows, self->columns, self->columns) / (double)self->loss.points;
  *value = fabs(log(square)) / 2;
  return FDNNUQ_OK;
}

static fdnnuq_status score(search *self, bool balancing, const double *u, size_t p, double *value) {
  return balancing ? imbalance(self, u, p, value) : mismatch(self, u, value);
}

/* Moves u[p] to the best rung, trying the nearest to the guess first. Balance cannot tell a sign.
 */
static fdnnuq_status scan(search *self, bool balancing, size_t p, double *u) {
  axis *way = &self->axes[p];
  double best[] = {u[p], way->sign};
  double least;
  FQ_TRY(self->job->poll(self->job->context));
  FQ_TRY(score(self, balancing, u, p, &least));
  if (!way->searched || (balancing && least < IN_BALANCE))
    return FDNNUQ_OK;
  for (int side = 0; side < (balancing ? 1 : 2); side++)
    for (int rung = 0; rung <= 2 * RUNGS; rung++) {
      way->sign = side ? -way->guess_sign : way->guess_sign;
      u[p] = way->guess_u + RUNG * (rung % 2 ? -(rung + 1) : rung) / 2;
      double value = INFINITY;
      if (u[p] <= way->most[way->sign > 0])
        FQ_TRY(score(self, balancing, u, p, &value));
      if (value < WORTHWHILE * least) {
        least = value;
        best[0] = u[p];
        best[1] = way->sign;
      }
    }
  u[p] = best[0];
  way->sign = best[1];
  return FDNNUQ_OK;
}

static fdnnuq_status sweep(search *self, bool balancing, size_t first, double *u) {
  for (size_t k = 0; k < SWEEPS * self->m; k++)
    FQ_TRY(scan(self, balancing, (first + k) % self->m, u));
  return FDNNUQ_OK;
}

static fdnnuq_status polish(search *self, double *u, double *value) {
  double lower[FQ_PINN_MOST_CURVES];
  double upper[FQ_PINN_MOST_CURVES];
  double reach[FQ_PINN_MOST_CURVES];
  for (size_t p = 0; p < self->m; p++) {
    const axis *way = &self->axes[p];
    lower[p] = way->searched ? -INFINITY : u[p];
    upper[p] = way->searched ? way->most[way->sign > 0] : u[p];
    reach[p] = 2 * RUNG;
  }
  fq_bounded plan = {self->m,
                     lower,
                     upper,
                     u,
                     reach,
                     reach,
                     mismatch,
                     expand,
                     self,
                     .tolerance = 1e-3,
                     .max_iterations = MOST_ITERATIONS};
  fq_bounded_end end;
  return fq_bounded_minimise(&plan, u, value, &end);
}

/* Puts back each guess that does nearly as well as what was found. */
static fdnnuq_status restore_idle(search *self, double *u, double least) {
  for (size_t p = 0; p < self->m; p++) {
    axis *way = &self->axes[p];
    double found[] = {u[p], way->sign};
    double value;
    u[p] = way->guess_u;
    way->sign = way->guess_sign;
    FQ_TRY(mismatch(self, u, &value));
    if (least < WORTHWHILE * value) {
      u[p] = found[0];
      way->sign = found[1];
    }
  }
  return FDNNUQ_OK;
}

static void start_about_guesses(search *self, fdnnuq_random *random, double scatter, double *u) {
  for (size_t p = 0; p < self->m; p++) {
    axis *way = &self->axes[p];
    way->sign = way->guess_sign;
    double drawn = way->guess_u + scatter * fq_random_normal(random);
    u[p] = way->searched ? fmin(drawn, way->most[way->sign > 0]) : way->guess_u;
  }
}

static void give(const search *self, const double *u, double *values) {
  for (size_t p = 0; p < self->m; p++)
    values[p] = value_of(self, p, u[p]);
}

static fdnnuq_status match(search *self, fdnnuq_random *random, double *matched) {
  size_t starts = fq_max(fq_min(MOST_STARTS, MOST_SCANS / (SWEEPS * self->m)), 1);
  double least = INFINITY;
  for (size_t start = 0; start < starts; start++) {
    double u[FQ_PINN_MOST_CURVES];
    double value;
    start_about_guesses(self, random, start ? SCATTER : 0, u);
    FQ_TRY(sweep(self, false, start, u));
    FQ_TRY(polish(self, u, &value));
    if (start && !(value < WORTHWHILE * least))
      continue;
    least = value;
    FQ_TRY(restore_idle(self, u, value));
    give(self, u, matched);
  }
  return FDNNUQ_OK;
}

/* A hidden state has no slope yet, and is taken to cross its scale once in the span. */
static void find_speeds(search *self) {
  const fq_loss *loss = &self->loss;
  const fdnnuq_pinn *pinn = loss->pinn;
  for (size_t i = 0; i < pinn->n_states; i++) {
    const double *slopes = loss->derivatives + i * loss->points;
    double speed = sqrt(fq_dot(loss->points, slopes, slopes) / (double)loss->points);
    self->per_speed[i] = 1 / fmax(speed, loss->curves[i].scale * fq_curve_pace(loss->curves) / 2);
    for (size_t s = 0; s < pinn->n_series; s++)
      self->observed[i] |= pinn->series[s].shares[i] != 0;
  }
}

/* A hidden state that stayed at zero would hide the effect of whatever multiplies it. */
static void stir_hidden(const search *self) {
  const fq_arguments *states = &self->loss.rates.states;
  for (size_t at = 0; at < self->loss.points * states->length; at++) {
    size_t i = at % self->job->pinn->n_states;
    if (!self->observed[i] && states->values[at] == 0)
      states->values[at] = self->loss.curves[i].scale / 2;
  }
}

fdnnuq_status fq_pinn_magnitudes(const fq_pinn_job *job, double *matched, double *balanced) {
  FQ_SCRATCH(scratch);
  search self = {job, .m = job->pinn->n_parameters};
  FQ_TRY(fq_pinn_smooth(job, &scratch, &self.loss));
  self.rows = self.loss.points * job->pinn->n_states;
  self.residuals = fq_vector(&scratch, self.rows);
  self.columns = fq_matrix(&scratch, self.m, self.rows);
  FQ_TRY(fq_arena_status(&scratch));
  find_speeds(&self);
  for (size_t p = 0; p < self.m; p++)
    self.axes[p] = axis_of(job->pinn, p);
  fdnnuq_random random = fq_random_stream(job->settings->seed, "pinn magnitudes", 0);
  FQ_TRY(match(&self, &random, matched));
  double u[FQ_PINN_MOST_CURVES];
  start_about_guesses(&self, &random, 0, u);
  stir_hidden(&self);
  FQ_TRY(sweep(&self, true, 0, u));
  give(&self, u, balanced);
  return FDNNUQ_OK;
}
