/* Putting a system's changes and readings in order of time, and following them. */
#include "model/ode/system.h"

#include "numerics/linalg.h"
#include <math.h>
#include <stdlib.h>

/* Changes and readings both begin with their time. */
static int earlier(const void *a, const void *b) {
  double first = *(const double *)a;
  double second = *(const double *)b;
  return (first > second) - (first < second);
}

static void *sorted_copy(fq_arena *arena, const void *items, size_t count, size_t bytes) {
  void *copy = fq_arena_take(arena, count, 1, bytes);
  if (copy)
    qsort(memcpy(copy, items, count * bytes), count, bytes, earlier);
  return copy;
}

fdnnuq_status fq_timeline_create(void *out, const fq_model_kind *kind, size_t bytes,
                                 fdnnuq_system *system) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  FQ_REQUIRE(system->n_inputs, "the system has no unknown parameter, so its model has no input");
  FQ_REQUIRE(system->n_outputs, "nothing of the system is observed, so its model has no output");
  FQ_TRY(fq_model_create(out, kind, bytes, system->n_inputs, system->n_outputs));
  void *memory;
  memcpy(&memory, out, sizeof memory);
  fq_timeline *line = memory;
  fq_arena *arena = &line->model.handle.arena;
  line->system = fdnnuq_retain(system);
  line->equations = system->equations;
  line->n_changes = system->n_changes;
  line->n_readings = system->n_readings;
  line->changes = sorted_copy(arena, system->changes, line->n_changes, sizeof(fq_change));
  line->readings = sorted_copy(arena, system->readings, line->n_readings, sizeof(fq_reading));
  FQ_TRY(fq_arena_status(arena));
  FQ_REQUIRE(line->readings[0].time >= line->equations.start_time,
             "output %zu is observed at t = %.15g, before the start at t = %.15g",
             line->readings[0].output, line->readings[0].time, line->equations.start_time);
  line->end_time = line->readings[line->n_readings - 1].time;
  return fdnnuq_model_set_names(&line->model, system->input_names, NULL);
}

void fq_timeline_destroy(fdnnuq_model *model) {
  fdnnuq_release(((fq_timeline *)model)->system);
}

size_t fq_timeline_apply(const fq_timeline *line, size_t next, double time, const double *x,
                         double *parameters) {
  for (; next < line->n_changes && line->changes[next].time <= time; next++) {
    const fq_change *change = &line->changes[next];
    parameters[change->parameter] = fq_change_value(change, x);
  }
  return next;
}

double fq_timeline_stop(const fq_timeline *line, size_t next) {
  return next < line->n_changes ? fmin(line->changes[next].time, line->end_time) : line->end_time;
}

fdnnuq_status fq_first_state(const fq_equations *equations, const double *parameters,
                             double *state) {
  fq_copy(equations->n_states, equations->start, state);
  fq_callback_begin();
  if (!equations->adjust_start)
    return FDNNUQ_OK;
  FQ_TRY(fq_callback_status(equations->adjust_start(equations->user, parameters, state),
                            "the start's callback"));
  bool finite = fq_require_finite("the first state", equations->n_states, state) == FDNNUQ_OK;
  return finite ? FDNNUQ_OK : FDNNUQ_NO_SOLUTION;
}

fdnnuq_status fq_status_at(int32_t code, const char *who, double time) {
  fdnnuq_status status = fq_callback_status(code, who);
  if (status != FDNNUQ_OK)
    fq_explain("at t = %.6g, %s", time, fdnnuq_last_error());
  return status;
}

fdnnuq_status fq_still_wanted(void) {
  const fq_solve_context *context = fq_solve_context_here();
  if (context->abandon && atomic_load(context->abandon))
    return FQ_FAIL(FDNNUQ_ERROR_INTERRUPTED, "the solve was abandoned");
  return context->waiting ? context->waiting(context->waiting_context) : FDNNUQ_OK;
}
