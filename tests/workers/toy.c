#include "toy.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

toy *toy_create(void) {
  toy *self = mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  assert_true(self != MAP_FAILED);
  return self;
}

void toy_outputs(const double *x, double *y) {
  y[0] = x[0] + 0.1 * x[1] * x[1];
  y[1] = x[1];
  y[2] = sin(x[0]) + x[1];
}

void toy_transposed(const double *x, const double *v, double *jt_v) {
  jt_v[0] = v[0] + cos(x[0]) * v[2];
  jt_v[1] = 0.2 * x[1] * v[0] + v[1] + v[2];
}

static void raise_to(atomic_size_t *most, size_t value) {
  for (size_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);)
    continue;
}

int32_t toy_forward(void *user, const double *x, double *y) {
  toy *self = user;
  size_t run = ++self->started;
  toy_habit habit = x[0] > self->edge ? self->habit : TOY_SOLVES;
  if (habit == TOY_CRASHES || (self->crash_every && run % self->crash_every == 0))
    (void)raise(SIGKILL);
  if (habit == TOY_EXITS)
    exit(7);
  raise_to(&self->most_running, ++self->running);
  raise_to(&self->highest_worker, fdnnuq_worker_index());
  while ((habit == TOY_HANGS || run == self->hang_at) && !self->released)
    usleep(2000);
  unsigned pause = self->microseconds + (x[0] > self->edge ? self->microseconds_past_edge : 0);
  if (pause)
    usleep(pause);
  toy_outputs(x, y);
  y[1] += self->drift;
  if (habit == TOY_FAILS || habit == TOY_STOPS)
    fdnnuq_callback_explain(text("the mesh folds at %g", x[0]));
  self->running--;
  self->finished++;
  return habit == TOY_STOPS ? -1 : habit == TOY_FAILS;
}

int32_t toy_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  ((toy *)user)->adjoints++;
  toy_transposed(x, v, jt_v);
  return 0;
}

fdnnuq_model *toy_model(toy *self, const char *options) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_model_create(&model, TOY_IN, TOY_OUT, toy_forward, self, options));
  assert_ok(fdnnuq_model_set_adjoint(model, toy_adjoint));
  return model;
}

const char *text(const char *format, ...) {
  static _Thread_local char buffers[8][1024];
  static _Thread_local size_t turn;
  char *buffer = buffers[turn++ % COUNT(buffers)];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(buffer, sizeof buffers[0], format, arguments);
  va_end(arguments);
  return buffer;
}

const char *fresh_path(void) {
  static char path[1024];
  static int made;
  (void)snprintf(path, sizeof path, "%s", scratch_path(text("my run é %d", made++)));
  return path;
}

size_t count_runs(const char *path) {
  fdnnuq_runs *runs;
  size_t count;
  assert_ok(fdnnuq_runs_open(&runs, path));
  assert_ok(fdnnuq_runs_sizes(runs, &count, NULL, NULL));
  fdnnuq_release(runs);
  return count;
}
