/* The model of an ordinary system: steps from change to change, reading outputs on the way. */
#include "model/ode/ode.h"

#include "base/floats.h"
#include "model/ode/jumps.h"
#include "numerics/linalg.h"
#include <math.h>

#define ROW(...) FQ_OPTION(fq_ode_settings, __VA_ARGS__)
static const fq_option rows[] = {
    ROW(method, FQ_CHOICE, "auto", "auto|explicit|bdf|adams",
        "Dormand-Prince steps, CVODES's BDF or Adams steps, or the first until stiffness shows."),
    ROW(tolerance, FQ_REAL, "1e-8", "[1e-14, 0.01]", "Relative error allowed in a step."),
    ROW(absolute_tolerance, FQ_REAL, "", "[1e-300, inf)",
        "Absolute error allowed in a step. By default it follows the observed states, so that they "
        "keep their relative accuracy however far they decay."),
    ROW(resolution, FQ_REAL, "", "(0, inf]",
        "The rate is looked at this often, so that no longer pulse is missed. By default, as often "
        "as the system is observed, and at least 20 times. inf suits a rate without pulses."),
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

static fdnnuq_status record(fq_ode_work *work, size_t first_reading) {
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
  const fq_reading *readings = work->ode->line.readings;
  for (const fq_reading *r = readings + first_reading; r < readings + work->reader.next; r++)
    tape->floors[r->output] = work->forward.floor[r->state];
  return tape->jumps ? FDNNUQ_OK : fq_jump_find(&work->forward, &tape->jumps);
}

static fdnnuq_status read_step(fq_ode_work *work, bool taped) {
  size_t reading = work->reader.next;
  fq_reader_take(&work->reader, &work->forward.piece);
  if (taped)
    return record(work, reading);
  work->forward.read_from = fq_reader_needs(&work->reader);
  return FDNNUQ_OK;
}

static fdnnuq_status advance_to(fq_ode_work *work, double stop, bool taped) {
  fq_stepper *stepper = &work->forward;
  while (stepper->t < stop && !work->floors.revived) {
    FQ_TRY(fq_stepper_step(stepper, stop));
    if (stepper->t >= stepper->read_from)
      FQ_TRY(read_step(work, taped));
    FQ_TRY(fq_floors_follow(&work->floors));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status make_pass(fq_ode_work *work, const double *x, double *y, bool taped) {
  const fq_timeline *line = &work->ode->line;
  fq_stepper *stepper = &work->forward;
  double start = line->equations.start_time;
  size_t change = fq_timeline_apply(line, 0, start, x, work->parameters);
  FQ_TRY(fq_first_state(&line->equations, work->parameters, stepper->state));
  fq_stepper_begin(stepper, start);
  FQ_TRY(fq_floors_begin(&work->floors, line->end_time - start));
  fq_reader_begin(&work->reader, y);
  stepper->read_from = taped ? start : fq_reader_needs(&work->reader);
  work->tape.count = 0;
  work->tape.jumps = false;
  while (stepper->t < line->end_time && !work->floors.revived) {
    double stop = fq_timeline_stop(line, change);
    FQ_TRY(advance_to(work, stop, taped));
    change = fq_timeline_apply(line, change, stop, x, work->parameters);
    fq_stepper_restart(stepper);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_ode_solve(fq_ode_work *work, const double *x, double *y, bool taped) {
  FQ_QUIET_FLOATS();
  work->floors.passes = 0;
  fdnnuq_status status;
  do
    status = make_pass(work, x, y, taped);
  while (status == FDNNUQ_OK && fq_floors_revise(&work->floors));
  if (status == FDNNUQ_NO_SOLUTION && work->forward.steps > work->ode->settings.max_steps &&
      work->floors.looks)
    fq_explain("%s; if the tiny values of an observed state do not matter, set absolute_tolerance",
               fdnnuq_last_error());
  return status;
}

static fdnnuq_status forward(fdnnuq_model *model, void *work, const double *x, double *y) {
  return fq_ode_solve(work, x, y, false);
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
                               .tolerance = ode->settings.tolerance,
                               .spacing = &ode->spacing};
  *out = work;
  FQ_TRY(fq_floors_create(arena, &ode->line, &work->forward, &work->floors));
  FQ_TRY(fq_reader_create(arena, &ode->line, &work->forward, &work->reader));
  work->forward.for_gains = work->reader.n_tallies > 0;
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
  FQ_TRY(fq_spacing_create(&self->line.model.handle.arena, &self->line, self->settings.resolution,
                           false, &self->spacing));
  self->line.model.has_adjoint = self->settings.adjoint;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
