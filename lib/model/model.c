#include "model/model.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_VALUES = 1 << 30 };

struct fq_workspace {
  struct fq_workspace *next;
  fq_arena arena;
  void *work;
};

fq_solve_context *fq_solve_context_here(void) {
  static _Thread_local fq_solve_context context;
  return &context;
}

size_t fdnnuq_worker_index(void) {
  return fq_solve_context_here()->worker;
}

static void free_workspace(fdnnuq_model *model, struct fq_workspace *space) {
  if (space->work && model->kind->work_destroy)
    model->kind->work_destroy(model, space->work);
  fq_arena arena = space->arena;
  fq_arena_free(&arena);
}

static void destroy(void *handle) {
  fdnnuq_model *model = handle;
  while (model->idle) {
    struct fq_workspace *space = model->idle;
    model->idle = space->next;
    free_workspace(model, space);
  }
  if (model->kind->destroy)
    model->kind->destroy(model);
  pthread_mutex_destroy(&model->turn);
  pthread_mutex_destroy(&model->idle_lock);
}

const fq_class fq_model_class = {"model", destroy};

fdnnuq_status fq_model_create(void *out, const fq_model_kind *kind, size_t bytes, size_t n_in,
                              size_t n_out) {
  FQ_REQUIRE(n_in >= 1 && n_in <= MOST_VALUES, "n_in is %zu, but must be 1 to 2^30", n_in);
  FQ_REQUIRE(n_out >= 1 && n_out <= MOST_VALUES, "n_out is %zu, but must be 1 to 2^30", n_out);
  FQ_TRY(fq_handle_create(out, &fq_model_class, bytes));
  void *memory;
  memcpy(&memory, out, sizeof memory);
  fdnnuq_model *model = memory;
  model->kind = kind;
  model->n_in = n_in;
  model->n_out = n_out;
  model->thread_safe = true;
  model->has_adjoint = kind->adjoint != NULL;
  /* Recursive, because an adjoint callback may well evaluate its own model. */
  pthread_mutexattr_t recursive;
  pthread_mutexattr_init(&recursive);
  pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&model->turn, &recursive);
  pthread_mutexattr_destroy(&recursive);
  pthread_mutex_init(&model->idle_lock, NULL);
  return FDNNUQ_OK;
}

/* A call's hold on a model: its turn, and a workspace. */
typedef struct {
  fdnnuq_model *model;
  struct fq_workspace *space;
  void *work;
} visit;

static fdnnuq_status create_workspace(fdnnuq_model *model, struct fq_workspace **out) {
  fq_arena arena = {0};
  struct fq_workspace *space = FQ_NEW(&arena, struct fq_workspace, 1);
  FQ_TRY(fq_arena_status(&arena));
  space->arena = arena;
  fdnnuq_status status = model->kind->work_create(model, &space->arena, &space->work);
  if (status == FDNNUQ_OK)
    *out = space;
  else
    free_workspace(model, space);
  return status;
}

static fdnnuq_status enter(visit *call) {
  fdnnuq_model *model = call->model;
  if (!model->thread_safe)
    pthread_mutex_lock(&model->turn);
  if (!model->kind->work_create)
    return FDNNUQ_OK;
  pthread_mutex_lock(&model->idle_lock);
  call->space = model->idle;
  if (call->space)
    model->idle = call->space->next;
  pthread_mutex_unlock(&model->idle_lock);
  if (!call->space)
    FQ_TRY(create_workspace(model, &call->space));
  call->work = call->space->work;
  return FDNNUQ_OK;
}

static void leave(visit *call) {
  fdnnuq_model *model = call->model;
  if (call->space) {
    pthread_mutex_lock(&model->idle_lock);
    call->space->next = model->idle;
    model->idle = call->space;
    pthread_mutex_unlock(&model->idle_lock);
  }
  if (!model->thread_safe)
    pthread_mutex_unlock(&model->turn);
}

/* Turns values that are not finite into a failed solve, and blanks what a failed one wrote. */
static fdnnuq_status vet(fdnnuq_status status, const char *what, size_t count, double *values) {
  if (status == FDNNUQ_OK && !isfinite(fq_sum_of_sizes(count, values)) &&
      fq_require_finite(what, count, values) != FDNNUQ_OK)
    status = FDNNUQ_NO_SOLUTION;
  if (status != FDNNUQ_OK)
    fq_fill(count, NAN, values);
  return status;
}

static fdnnuq_status solve_together(const visit *call, size_t count, const double *x, double *y) {
  size_t n_out = call->model->n_out;
  fdnnuq_status overall = call->model->kind->batch(call->model, call->work, count, x, y);
  if (overall < 0)
    return vet(overall, "", count * n_out, y);
  for (size_t i = 0; i < count; i++)
    if (!fq_all_finite(n_out, y + i * n_out))
      overall = vet(overall, "the model's output", n_out, y + i * n_out);
  return overall;
}

fdnnuq_status fdnnuq_model_eval_batch(fdnnuq_model *model, size_t count, const double *x,
                                      double *y) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_POINTER(y);
  FQ_REQUIRE(count >= 1, "count is 0, but must be at least 1");
  FQ_TRY(fq_require_finite("x", count * model->n_in, x));
  visit call __attribute__((cleanup(leave))) = {.model = model};
  FQ_TRY(enter(&call));
  if (model->kind->batch && (count > 1 || !model->kind->forward))
    return solve_together(&call, count, x, y);
  fdnnuq_status overall = FDNNUQ_OK;
  for (size_t i = 0; i < count && overall >= 0; i++) {
    double *row = y + i * model->n_out;
    fdnnuq_status status = model->kind->forward(model, call.work, x + i * model->n_in, row);
    status = vet(status, "the model's output", model->n_out, row);
    overall = status == FDNNUQ_OK ? overall : status;
  }
  return overall;
}

fdnnuq_status fdnnuq_model_eval(fdnnuq_model *model, const double *x, double *y) {
  return fdnnuq_model_eval_batch(model, 1, x, y);
}

fdnnuq_status fdnnuq_model_adjoint(fdnnuq_model *model, const double *x, const double *v,
                                   double *jt_v) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_POINTER(jt_v);
  if (!model->has_adjoint)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "this %s model has no adjoint", model->kind->name);
  FQ_TRY(fq_require_finite("x", model->n_in, x));
  FQ_TRY(fq_require_finite("v", model->n_out, v));
  visit call __attribute__((cleanup(leave))) = {.model = model};
  FQ_TRY(enter(&call));
  return vet(model->kind->adjoint(model, call.work, x, v, jt_v), "the adjoint's output",
             model->n_in, jt_v);
}

fdnnuq_status fdnnuq_model_sizes(const fdnnuq_model *model, size_t *n_in, size_t *n_out) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  if (n_in)
    *n_in = model->n_in;
  if (n_out)
    *n_out = model->n_out;
  return FDNNUQ_OK;
}

int32_t fdnnuq_model_has_adjoint(const fdnnuq_model *model) {
  return model && model->handle.type == &fq_model_class && model->has_adjoint;
}

static fdnnuq_status copy_names(fq_arena *arena, const char *what, size_t count,
                                const char *const *names, const char ***out) {
  if (!names)
    return FDNNUQ_OK;
  *out = FQ_NEW(arena, const char *, count);
  FQ_TRY(fq_arena_status(arena));
  for (size_t i = 0; i < count; i++) {
    FQ_REQUIRE(names[i] && names[i][0], "the name of %s %zu is empty or NULL", what, i);
    (*out)[i] = fq_clone_text(arena, names[i]);
  }
  return fq_arena_status(arena);
}

fdnnuq_status fdnnuq_model_set_names(fdnnuq_model *model, const char *const *inputs,
                                     const char *const *outputs) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  const char **input_names = model->input_names;
  const char **output_names = model->output_names;
  FQ_TRY(copy_names(&model->handle.arena, "input", model->n_in, inputs, &input_names));
  FQ_TRY(copy_names(&model->handle.arena, "output", model->n_out, outputs, &output_names));
  model->input_names = input_names;
  model->output_names = output_names;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_model_names(const fdnnuq_model *model, const char *const **inputs,
                                 const char *const **outputs) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  if (inputs)
    *inputs = model->input_names;
  if (outputs)
    *outputs = model->output_names;
  return FDNNUQ_OK;
}
