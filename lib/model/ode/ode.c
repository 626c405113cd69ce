/* The model of an ordinary system: steps from change to change, reading outputs on the way. */
#include "model/ode/ode.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include <math.h>

#define ROW(...) FQ_OPTION(fq_ode_settings, __VA_ARGS__)
static const fq_option rows[] = {
    ROW(method, FQ_CHOICE, "auto", "auto|explicit|bdf|adams",
        "Dormand-Prince steps, CVODES's BDF or Adams steps, or the first until stiffness shows."),
    ROW(tolerance, FQ_REAL, "1e-8", "[1e-14, 0.01]", "Relative error allowed in a step."),
    ROW(absolute_tolerance, FQ_REAL, "", "[1e-300, inf)",
        "Absolute error allowed in a step. By default, 1e-4 tolerance times the smallest entry of "
        "the first state that is not zero."),
    ROW(max_step, FQ_REAL, "inf", "(0, inf]", "The longest step."),
    ROW(max_steps, FQ_INTEGER, "1000000", "[1, inf)", "Steps after which a solve fails."),
    ROW(bandwidth, FQ_INTEGER, "auto", "[0, inf)",
        "A rate depends only on states this near to its own. With auto, on any."),
    ROW(adjoint, FQ_FLAG, "true", "",
        "With false the model offers no gradient, so samplers do without: one by differences costs "
        "as much as 2 (states + parameters) solves."),
};
FQ_OPTION_TABLE(fq_ode_options, "fdnnuq_ode_model_create", rows);

static const fq_option thread_rows[] = {
    FQ_OPTION(fdnnuq_model, thread_safe, FQ_FLAG, "false", "",
              "Whether the system's callbacks may run on several threads at once."),
};
FQ_OPTION_TABLE(fq_system_options, "fdnnuq_ode_model_create fdnnuq_fractional_model_create",
                thread_rows);

static double smallest_nonzero(size_t n, const double *values) {
  double least = INFINITY;
  for (size_t i = 0; i < n; i++)
    if (values[i] != 0 && fabs(values[i]) < least)
      least = fabs(values[i]);
  return least;
}

/* The floor follows the system's units, so that moles and picomoles are solved alike. */
static fdnnuq_status choose_floor(const fq_ode *ode, fq_stepper *stepper) {
  double floor = ode->settings.absolute_tolerance;
  if (isnan(floor)) {
    double size = smallest_nonzero(stepper->n, stepper->state);
    if (isinf(size)) {
      FQ_TRY(fq_stepper_first_rate(stepper));
      double span = ode->line.end_time - stepper->t;
      size = 1e-4 * span * smallest_nonzero(stepper->n, stepper->stages[0]);
    }
    floor = fmax(1e-4 * stepper->tolerance * (isfinite(size) ? size : 1e-8), 1e-300);
  }
  fq_fill(stepper->n, floor, stepper->floor);
  return FDNNUQ_OK;
}

static fdnnuq_status record(fq_ode_work *work) {
  fq_tape *tape = &work->tape;
  const fq_piece *piece = &work->forward.piece;
  size_t width = work->forward.n * fq_stepper_terms(&work->ode->settings);
  if (tape->count == tape->room) {
    size_t room = 2 * tape->room + 64;
    tape->pieces = fq_arena_resize(work->arena, tape->pieces, room, 1, sizeof *piece);
    tape->coefficients =
        fq_arena_resize(work->arena, tape->coefficients, room, width, sizeof(double));
    FQ_TRY(fq_arena_status(work->arena));
    tape->room = room;
    for (size_t i = 0; i < tape->count; i++)
      tape->pieces[i].coefficients = tape->coefficients + i * width;
  }
  double *copy = tape->coefficients + tape->count * width;
  fq_copy(piece->terms * work->forward.n, piece->coefficients, copy);
  tape->pieces[tape->count++] = (fq_piece){piece->from, piece->to, piece->terms, copy};
  return FDNNUQ_OK;
}

/* Takes the readings from `next` on that the piece covers, and returns the first that it does not.
 */
static size_t take_readings(const fq_timeline *line, size_t next, fq_piece piece,
                            double *restrict y) {
  double per_time = piece.to > piece.from ? 1 / (piece.to - piece.from) : 0;
  for (; next < line->n_readings && line->readings[next].time <= piece.to; next++) {
    const fq_reading *reading = &line->readings[next];
    y[reading->output] +=
        reading->sign * fq_piece_at(&piece, line->equations.n_states, reading->state,
                                    (reading->time - piece.from) * per_time);
  }
  return next;
}

fdnnuq_status fq_ode_solve(fq_ode_work *work, const double *x, double *y) {
  FQ_QUIET_FLOATS();
  const fq_timeline *line = &work->ode->line;
  fq_stepper *stepper = &work->forward;
  double start = line->equations.start_time;
  size_t change = fq_timeline_apply(line, 0, start, x, work->parameters);
  FQ_TRY(fq_first_state(&line->equations, work->parameters, stepper->state));
  fq_stepper_begin(stepper, start);
  FQ_TRY(choose_floor(work->ode, stepper));
  size_t reading = work->tape.count = 0;
  if (y) {
    fq_fill(line->model.n_out, 0, y);
    reading = take_readings(line, 0, (fq_piece){start, start, 1, stepper->state}, y);
  }
  while (stepper->t < line->end_time) {
    double stop = fq_timeline_stop(line, change);
    while (stepper->t < stop) {
      stepper->read_from = y ? line->readings[reading].time : start;
      FQ_TRY(fq_stepper_step(stepper, stop));
      if (y)
        reading = take_readings(line, reading, stepper->piece, y);
      else
        FQ_TRY(record(work));
    }
    change = fq_timeline_apply(line, change, stop, x, work->parameters);
    fq_stepper_restart(stepper);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status forward(fdnnuq_model *model, void *work, const double *x, double *y) {
  return fq_ode_solve(work, x, y);
}

static fdnnuq_status create_work(fdnnuq_model *model, fq_arena *arena, void **out) {
  const fq_ode *ode = (const fq_ode *)model;
  const fq_equations *equations = &ode->line.equations;
  fq_ode_work *work = FQ_NEW(arena, fq_ode_work, 1);
  double *parameters = fq_vector(arena, equations->n_parameters);
  FQ_TRY(fq_arena_status(arena));
  *work = (fq_ode_work){.ode = ode, .arena = arena, .parameters = parameters};
  work->forward = (fq_stepper){.settings = &ode->settings,
                               .n = equations->n_states,
                               .n_coupled = equations->n_states,
                               .rate = equations->rate,
                               .user = equations->user,
                               .parameters = parameters,
                               .tolerance = ode->settings.tolerance};
  *out = work;
  return fq_stepper_create(arena, &work->forward);
}

static void destroy_work(fdnnuq_model *model, void *memory) {
  fq_ode_work *work = memory;
  fq_stepper_destroy(&work->forward);
  fq_reverse_destroy(work->reverse);
}

static const fq_model_kind kind = {.name = "ODE",
                                   .forward = forward,
                                   .adjoint = fq_ode_adjoint,
                                   .work_create = create_work,
                                   .work_destroy = destroy_work,
                                   .destroy = fq_timeline_destroy};

fdnnuq_status fdnnuq_ode_model_create(fdnnuq_model **out, fdnnuq_system *system,
                                      const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED fq_ode *self = NULL;
  FQ_TRY(fq_timeline_create(&self, &kind, sizeof *self, system));
  FQ_REQUIRE(!self->line.equations.orders,
             "the system has fractional orders: use fdnnuq_fractional_model_create");
  fq_option_group groups[] = {{&fq_ode_options, &self->settings}, {&fq_system_options, self}};
  FQ_TRY(fq_options_parse_groups(options, 2, groups, &self->line.model.handle.arena));
  if (self->settings.method >= FQ_ODE_BDF)
    FQ_TRY(fq_cvodes_required());
  self->line.model.has_adjoint = self->settings.adjoint;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
