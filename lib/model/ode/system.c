/* Describing a system. */
#include "model/ode/system.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_STATES = 1 << 24, MOST_TIMES = 1 << 26, MOST_NAME_BYTES = 200 };

const fq_class fq_system_class = {"system", NULL};

fdnnuq_status fdnnuq_system_create(fdnnuq_system **out, size_t n_states, fdnnuq_rate_fn rate,
                                   void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(rate);
  FQ_REQUIRE(n_states >= 1 && n_states <= MOST_STATES, "n_states is %zu, but must be 1 to 2^24",
             n_states);
  FQ_OWNED fdnnuq_system *self = NULL;
  FQ_TRY(fq_handle_create(&self, &fq_system_class, sizeof *self));
  self->equations = (fq_equations){.n_states = n_states, .rate = rate, .user = user};
  FQ_TRY(fdnnuq_system_set_start(self, 0, NULL, NULL));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status check_times(const char *what, size_t count, const double *times) {
  FQ_REQUIRE(count <= MOST_TIMES, "there are %zu times, but the limit is 2^26", count);
  return count ? fq_require_finite(what, count, times) : FDNNUQ_OK;
}

static fdnnuq_status check_parameter(const fdnnuq_system *system, const char *name,
                                     size_t n_changes, const double *times) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  FQ_REQUIRE(name && name[0] && strlen(name) <= MOST_NAME_BYTES,
             "a parameter's name must have 1 to 200 bytes");
  for (size_t i = 0; i < system->equations.n_parameters; i++)
    FQ_REQUIRE(strcmp(name, system->parameter_names[i]) != 0,
               "the system already has a parameter named '%s'", name);
  FQ_TRY(check_times("times", n_changes, times));
  for (size_t i = 1; i < n_changes; i++)
    FQ_REQUIRE(times[i] > times[i - 1],
               "the times at which '%s' changes must increase, but %g follows %g", name, times[i],
               times[i - 1]);
  return FDNNUQ_OK;
}

static fdnnuq_status add(fdnnuq_system *self, const char *name, size_t n_changes,
                         const double *times, const double *values) {
  fq_arena *arena = &self->handle.arena;
  size_t count = n_changes + 1;
  if (self->n_changes + count > self->change_room) {
    size_t room = self->change_room = 2 * (self->n_changes + count);
    self->changes = fq_arena_resize(arena, self->changes, room, 1, sizeof(fq_change));
    self->input_names = fq_arena_resize(arena, self->input_names, room, 1, sizeof(char *));
    self->parameter_names = fq_arena_resize(arena, self->parameter_names, room, 1, sizeof(char *));
  }
  FQ_TRY(fq_arena_status(arena));
  size_t parameter = self->equations.n_parameters;
  self->parameter_names[parameter] = fq_clone_text(arena, name);
  for (size_t i = 0; i < count; i++) {
    self->changes[self->n_changes + i] =
        (fq_change){.time = i ? times[i - 1] : -INFINITY,
                    .value = values ? values[i] : 0,
                    .parameter = parameter,
                    .input = values ? FQ_KNOWN : self->n_inputs + i};
    if (!values) {
      char label[MOST_NAME_BYTES + 32];
      fq_format(label, sizeof label, "%s[%zu]", name, i);
      self->input_names[self->n_inputs + i] = fq_clone_text(arena, n_changes ? label : name);
    }
  }
  FQ_TRY(fq_arena_status(arena));
  self->equations.n_parameters++;
  self->n_changes += count;
  self->n_inputs += values ? 0 : count;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_system_add_parameter(fdnnuq_system *system, const char *name, size_t n_changes,
                                          const double *times) {
  FQ_TRY(check_parameter(system, name, n_changes, times));
  return add(system, name, n_changes, times, NULL);
}

fdnnuq_status fdnnuq_system_add_known(fdnnuq_system *system, const char *name, size_t n_changes,
                                      const double *times, const double *values) {
  FQ_TRY(check_parameter(system, name, n_changes, times));
  FQ_TRY(fq_require_finite("values", n_changes + 1, values));
  return add(system, name, n_changes, times, values);
}

/* Models share the old vector, so it is replaced and not overwritten. */
static fdnnuq_status replace(fdnnuq_system *self, const double *values, double otherwise,
                             const double **slot) {
  size_t n = self->equations.n_states;
  double *copy = fq_vector(&self->handle.arena, n);
  FQ_TRY(fq_arena_status(&self->handle.arena));
  for (size_t i = 0; i < n; i++)
    copy[i] = values ? values[i] : otherwise;
  *slot = copy;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_system_set_start(fdnnuq_system *system, double time, const double *state,
                                      fdnnuq_start_fn adjust) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  FQ_REQUIRE(isfinite(time), "the first time is %g, but must be finite", time);
  if (state)
    FQ_TRY(fq_require_finite("state", system->equations.n_states, state));
  FQ_TRY(replace(system, state, 0, &system->equations.start));
  system->equations.start_time = time;
  system->equations.adjust_start = adjust;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_system_set_orders(fdnnuq_system *system, const double *orders,
                                       fdnnuq_order_fn adjust) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  for (size_t i = 0; orders && i < system->equations.n_states; i++)
    FQ_REQUIRE(orders[i] > 0 && orders[i] <= 1, "orders[%zu] is %g, but must be in (0, 1]", i,
               orders[i]);
  FQ_TRY(replace(system, orders, 1, &system->equations.orders));
  system->equations.adjust_orders = adjust;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_system_set_adjoint(fdnnuq_system *system, fdnnuq_rate_adjoint_fn adjoint) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  system->equations.adjoint = adjoint;
  return FDNNUQ_OK;
}

static fdnnuq_status observe(fdnnuq_system *self, size_t state, size_t count, const double *from,
                             const double *to) {
  FQ_REQUIRE(state < self->equations.n_states, "state is %zu, but the system has only %zu", state,
             self->equations.n_states);
  FQ_REQUIRE(count >= 1, "count is 0, but must be at least 1");
  if (self->n_readings + 2 * count > self->reading_room) {
    self->reading_room = 2 * (self->n_readings + count);
    self->readings = fq_arena_resize(&self->handle.arena, self->readings, self->reading_room, 1,
                                     sizeof(fq_reading));
  }
  FQ_TRY(fq_arena_status(&self->handle.arena));
  for (size_t i = 0; i < count; i++, self->n_outputs++) {
    if (from)
      self->readings[self->n_readings++] = (fq_reading){from[i], -1, state, self->n_outputs, true};
    self->readings[self->n_readings++] =
        (fq_reading){to[i], 1, state, self->n_outputs, from != NULL};
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_system_observe(fdnnuq_system *system, size_t state, size_t count,
                                    const double *times) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  FQ_TRY(check_times("times", count, times));
  return observe(system, state, count, NULL, times);
}

fdnnuq_status fdnnuq_system_observe_increments(fdnnuq_system *system, size_t state, size_t count,
                                               const double *from, const double *to) {
  FQ_REQUIRE_HANDLE(system, &fq_system_class);
  FQ_TRY(check_times("from", count, from));
  FQ_TRY(check_times("to", count, to));
  for (size_t i = 0; i < count; i++)
    FQ_REQUIRE(to[i] > from[i], "increment %zu runs from %g to %g, which is not later", i, from[i],
               to[i]);
  return observe(system, state, count, from, to);
}
