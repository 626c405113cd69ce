/* The gradient of v . y, from one backward solve along the taped solution u(t):
 *   -lambda' = f_u' lambda,   -mu' = f_p' lambda,
 * where lambda jumps by v at each reading, and mu is handed to an input where its stage begins. */
#include "model/ode/ode.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include <math.h>

typedef struct fq_reverse {
  fq_ode_work *work;
  size_t n, width; /* states, and states with parameters */
  fq_stepper stepper;
  fq_spacing spacing;
  size_t piece;
  double *y;        /* [n_out] */
  size_t *before;   /* [n_changes]: the change that each one replaces */
  size_t *in_force; /* [n_parameters] */
  double *point;    /* [width]: the state, then the parameters */
  double *sizes;    /* [width]: their typical magnitudes */
  double *values;   /* [3][n] */
  double *jacobian; /* [width][n], by differences */
  double jacobian_time;
} fq_reverse;

typedef int32_t (*point_fn)(const fq_reverse *self, double t, double *values);

static int32_t rate_at_point(const fq_reverse *self, double t, double *values) {
  const fq_equations *equations = &self->work->ode->line.equations;
  return equations->rate(equations->user, t, self->point, self->point + self->n, values);
}

static int32_t start_at_point(const fq_reverse *self, double t, double *values) {
  const fq_equations *equations = &self->work->ode->line.equations;
  fq_copy(self->n, equations->start, values);
  return equations->adjust_start(equations->user, self->point + self->n, values);
}

static int32_t evaluate(fq_reverse *self, point_fn f, double t, size_t j, double at,
                        double *values) {
  double held = self->point[j];
  self->point[j] = at;
  int32_t code = f(self, t, values);
  self->point[j] = held;
  return code ? code : !fq_all_finite(self->n, values);
}

/* A central difference in entry j of the point, or a one-sided one at the edge of f's domain. */
static int32_t difference(fq_reverse *self, point_fn f, double t, size_t j, double *slope) {
  double *ends[] = {self->values, self->values + self->n};
  double centre = self->point[j];
  double h = 1e-5 * fmax(fabs(centre), 1e-2 * self->sizes[j]);
  double at[] = {centre - h, centre + h};
  for (size_t side = 0; side < 2; side++) {
    int32_t code = evaluate(self, f, t, j, at[side], ends[side]);
    if (code > 0 && at[1 - side] != centre)
      code = evaluate(self, f, t, j, at[side] = centre, ends[side]);
    if (code)
      return code;
  }
  double per_step = 1 / (at[1] - at[0]);
  for (size_t i = 0; i < self->n; i++)
    slope[i] = (ends[1][i] - ends[0][i]) * per_step;
  return 0;
}

static bool is_known(const fq_reverse *self, size_t parameter) {
  return self->work->ode->line.changes[self->in_force[parameter]].input == FQ_KNOWN;
}

static void recall_state(fq_reverse *self, double t) {
  const fq_tape *tape = &self->work->tape;
  while (self->piece > 0 && t < tape->pieces[self->piece].from)
    self->piece--;
  while (self->piece + 1 < tape->count && t > tape->pieces[self->piece].to)
    self->piece++;
  const fq_piece *piece = &tape->pieces[self->piece];
  double s = (t - piece->from) / (piece->to - piece->from);
  for (size_t i = 0; i < self->n; i++)
    self->point[i] = fq_piece_at(piece, self->n, i, s);
}

static int32_t backward_rate(void *reverse, double minus_t, const double *lambda,
                             const double *unused, double *rate) {
  fq_reverse *self = reverse;
  const fq_equations *equations = &self->work->ode->line.equations;
  size_t n = self->n;
  double t = -minus_t;
  if (equations->adjoint) {
    recall_state(self, t);
    fq_fill(self->width, 0, rate);
    return equations->adjoint(equations->user, t, self->point, self->point + n, lambda, rate,
                              rate + n);
  }
  if (t != self->jacobian_time) {
    recall_state(self, t);
    self->jacobian_time = NAN;
    for (size_t j = 0; j < self->width; j++) {
      if (j >= n && is_known(self, j - n))
        continue;
      int32_t code = difference(self, rate_at_point, t, j, self->jacobian + j * n);
      if (code)
        return code;
    }
    self->jacobian_time = t;
  }
  for (size_t j = 0; j < self->width; j++)
    rate[j] = fq_dot(n, self->jacobian + j * n, lambda);
  return 0;
}

static fdnnuq_status create(fq_ode_work *work) {
  const fq_timeline *line = &work->ode->line;
  fq_arena *arena = work->arena;
  fq_reverse *self = FQ_NEW(arena, fq_reverse, 1);
  FQ_TRY(fq_arena_status(arena));
  size_t n = line->equations.n_states;
  size_t width = n + line->equations.n_parameters;
  *self = (fq_reverse){.work = work,
                       .n = n,
                       .width = width,
                       .y = fq_vector(arena, line->model.n_out),
                       .before = FQ_NEW(arena, size_t, line->n_changes),
                       .in_force = FQ_NEW(arena, size_t, width - n),
                       .point = fq_vector(arena, width),
                       .sizes = fq_vector(arena, width),
                       .values = fq_matrix(arena, 3, n),
                       .jacobian = fq_matrix(arena, line->equations.adjoint ? 0 : width, n)};
  /* Differences are noisy in their tenth digit, which the error control must not chase. */
  double tolerance = fmax(work->ode->settings.tolerance, line->equations.adjoint ? 0 : 1e-9);
  self->stepper = (fq_stepper){.settings = &work->ode->settings,
                               .n = width,
                               .n_coupled = n,
                               .rate = backward_rate,
                               .user = self,
                               .tolerance = tolerance,
                               .backward = true,
                               .spacing = &self->spacing,
                               .read_from = INFINITY};
  work->tape.floors = fq_vector(arena, line->model.n_out);
  FQ_TRY(fq_spacing_create(arena, line, work->ode->settings.resolution, true, &self->spacing));
  FQ_TRY(fq_stepper_create(arena, &self->stepper));
  work->reverse = self;
  return FDNNUQ_OK;
}

void fq_reverse_destroy(fq_reverse *reverse) {
  if (reverse)
    fq_stepper_destroy(&reverse->stepper);
}

/* The largest term of v . y, in which an output counts as no smaller than it is known. */
static double size_of_product(const fq_reverse *self, const double *v) {
  const fq_ode_work *work = self->work;
  const fq_timeline *line = &work->ode->line;
  double largest = 1e-150;
  for (const fq_reading *r = line->readings; r < line->readings + line->n_readings; r++) {
    double size = fabs(self->y[r->output]) + work->tape.floors[r->output] / work->forward.tolerance;
    largest = fmax(largest, fabs(v[r->output]) * size);
  }
  return largest;
}

/* lambda_i size_i and mu_j size_j are in the units of v . y, which gives each its own floor. */
static void choose_scales(fq_reverse *self, const double *x, const double *v) {
  const fq_timeline *line = &self->work->ode->line;
  const fq_tape *tape = &self->work->tape;
  double *sizes = self->sizes;
  fq_fill(self->width, 0, sizes);
  for (size_t k = 0; k <= tape->count; k++) {
    const double *state =
        k < tape->count ? tape->pieces[k].coefficients : self->work->forward.state;
    for (size_t i = 0; i < self->n; i++)
      sizes[i] = fmax(sizes[i], fabs(state[i]));
  }
  for (const fq_change *c = line->changes; c < line->changes + line->n_changes; c++) {
    double *size = &sizes[self->n + c->parameter];
    *size = fmax(*size, fabs(fq_change_value(c, x)));
  }
  for (size_t j = 0; j < self->width; j++)
    sizes[j] = sizes[j] > 1e-150 ? sizes[j] : 1;
  double scale = size_of_product(self, v);
  for (size_t j = 0; j < self->width; j++)
    self->stepper.floor[j] = 1e-2 * self->stepper.tolerance * scale / sizes[j];
}

static void put_in_force(fq_reverse *self, size_t index, const double *x) {
  const fq_change *change = &self->work->ode->line.changes[index];
  self->in_force[change->parameter] = index;
  self->point[self->n + change->parameter] = fq_change_value(change, x);
  self->jacobian_time = NAN;
}

static void hand_over(fq_reverse *self, size_t parameter, double *jt_v) {
  double *mu = &self->stepper.state[self->n + parameter];
  if (!is_known(self, parameter))
    jt_v[self->work->ode->line.changes[self->in_force[parameter]].input] += *mu;
  *mu = 0;
}

static fdnnuq_status go_back_to(fq_stepper *stepper, double time) {
  while (stepper->t < -time)
    FQ_TRY(fq_stepper_step(stepper, -time));
  fq_stepper_restart(stepper);
  return FDNNUQ_OK;
}

static fdnnuq_status sweep(fq_reverse *self, const double *x, const double *v, double *jt_v) {
  const fq_timeline *line = &self->work->ode->line;
  double start = line->equations.start_time;
  size_t changes = 0;
  for (; changes < line->n_changes && line->changes[changes].time <= line->end_time; changes++) {
    self->before[changes] = self->in_force[line->changes[changes].parameter];
    put_in_force(self, changes, x);
  }
  for (size_t readings = line->n_readings;;) {
    const fq_change *change = &line->changes[changes - 1];
    if (readings && line->readings[readings - 1].time >= change->time) {
      const fq_reading *reading = &line->readings[--readings];
      if (v[reading->output] == 0)
        continue;
      FQ_TRY(go_back_to(&self->stepper, reading->time));
      self->stepper.state[reading->state] += reading->sign * v[reading->output];
    } else if (change->time > start) {
      FQ_TRY(go_back_to(&self->stepper, change->time));
      hand_over(self, change->parameter, jt_v);
      put_in_force(self, self->before[--changes], x);
    } else {
      return go_back_to(&self->stepper, start);
    }
  }
}

fdnnuq_status fq_ode_adjoint(fdnnuq_model *model, void *memory, const double *x, const double *v,
                             double *jt_v) {
  FQ_QUIET_FLOATS();
  fq_ode_work *work = memory;
  const fq_timeline *line = &work->ode->line;
  if (!work->reverse)
    FQ_TRY(create(work));
  fq_reverse *self = work->reverse;
  FQ_TRY(fq_ode_solve(work, x, self->y, true));
  if (work->tape.jumps)
    return fq_ode_differences(work, x, v, jt_v);
  choose_scales(self, x, v);
  fq_fill(model->n_in, 0, jt_v);
  fq_fill(self->width, 0, self->stepper.state);
  fq_stepper_begin(&self->stepper, -line->end_time);
  fq_stepper_hold_floors(&self->stepper);
  self->piece = work->tape.count ? work->tape.count - 1 : 0;
  FQ_TRY(sweep(self, x, v, jt_v));
  double *lambda = self->stepper.state;
  double *slope = self->values + 2 * self->n;
  for (size_t j = self->n; j < self->width; j++) {
    if (line->equations.adjust_start && !is_known(self, j - self->n)) {
      FQ_TRY(fq_callback_status(difference(self, start_at_point, 0, j, slope),
                                "the start's callback"));
      lambda[j] += fq_dot(self->n, slope, lambda);
    }
    hand_over(self, j - self->n, jt_v);
  }
  return FDNNUQ_OK;
}
