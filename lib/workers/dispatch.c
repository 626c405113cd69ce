/* A crew whose workers belong to the caller's dispatcher. */
#include "base/progress.h"
#include "numerics/linalg.h"
#include "workers/crew.h"
#include <fdnnuq/ask_tell.h>

typedef struct {
  const fdnnuq_model *model;
  const fdnnuq_dispatcher *table;
  void *user;
} scope;

/* Set only for as long as a call of fdnnuq_dispatch lasts. */
static _Thread_local scope current;

typedef struct {
  scope scope;
  bool *busy;
  double *result;
} dispatched;

fdnnuq_status fdnnuq_set_error(fdnnuq_status status, const char *message) {
  if (message && *message)
    return FQ_FAIL(status, "%s", message);
  return FQ_FAIL(status, "%s, with no reason given", fdnnuq_status_name(status));
}

fdnnuq_status fdnnuq_dispatch(fdnnuq_model *model, const fdnnuq_dispatcher *dispatcher, void *user,
                              fdnnuq_body_fn body, void *body_user) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_POINTER(dispatcher);
  FQ_REQUIRE_POINTER(body);
  FQ_REQUIRE(dispatcher->size >= offsetof(fdnnuq_dispatcher, wait) + sizeof dispatcher->wait,
             "the dispatcher's size is %zu: set it to sizeof(fdnnuq_dispatcher)", dispatcher->size);
  FQ_REQUIRE(dispatcher->start && dispatcher->wait, "the dispatcher needs both start and wait");
  FQ_REQUIRE(dispatcher->workers >= 1 && dispatcher->workers <= 1 << 16,
             "the dispatcher has %zu workers, but must have 1 to 65536", dispatcher->workers);
  scope outer = current;
  current = (scope){model, dispatcher, user};
  fdnnuq_status status = body(body_user);
  current = outer;
  return status;
}

static fdnnuq_status solve(fdnnuq_model *model, const double *x, const double *v, double *result) {
  return v ? fdnnuq_model_adjoint(model, x, v, result) : fdnnuq_model_eval(model, x, result);
}

/* Goes round the public calls, which take outputs that were left unwritten for a failure. A kind
 * with a workspace is the library's own, and always writes them. */
static fdnnuq_status solve_for_status(fdnnuq_model *model, const double *x, const double *v) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_POINTER(x);
  FQ_SCRATCH(scratch);
  double *unread = fq_vector(&scratch, fq_max(model->n_in, model->n_out));
  FQ_TRY(fq_arena_status(&scratch));
  const fq_model_kind *kind = model->kind;
  if (kind->work_create || (v && !model->has_adjoint))
    return solve(model, x, v, unread);
  pthread_mutex_lock(&model->turn);
  fdnnuq_status status = v               ? kind->adjoint(model, NULL, x, v, unread)
                         : kind->forward ? kind->forward(model, NULL, x, unread)
                                         : kind->batch(model, NULL, 1, x, unread);
  pthread_mutex_unlock(&model->turn);
  return status;
}

fdnnuq_status fdnnuq_dispatch_solve(fdnnuq_model *model, size_t worker, const double *x,
                                    const double *v, double *result) {
  fq_solve_context *context = fq_solve_context_here();
  fq_solve_context outer = *context;
  atomic_bool never = false; /* shows the model that it is in a run */
  *context = (fq_solve_context){.worker = worker, .abandon = &never};
  fdnnuq_status status = result ? solve(model, x, v, result) : solve_for_status(model, x, v);
  *context = outer;
  return status;
}

size_t fq_dispatcher_workers(const fdnnuq_model *model) {
  return current.model == model ? current.table->workers : 0;
}

static fdnnuq_status start(fq_crew *crew, size_t worker) {
  dispatched *self = crew->state;
  const fq_desk *desk = &crew->desks[worker];
  desk->job->seconds = -fq_seconds();
  FQ_TRY(self->scope.table->start(self->scope.user, worker, desk->x,
                                  desk->job->adjoint ? desk->v : NULL));
  self->busy[worker] = true;
  return FDNNUQ_OK;
}

static fdnnuq_status wait_for_job(fq_crew *crew, double seconds, size_t *worker) {
  dispatched *self = crew->state;
  *worker = FQ_NO_WORKER;
  fq_explain("the dispatcher gave no reason");
  fdnnuq_status status = self->scope.table->wait(self->scope.user, seconds, worker, self->result);
  if (status == FDNNUQ_PENDING || (status < 0 && *worker == FQ_NO_WORKER)) {
    *worker = FQ_NO_WORKER;
    return status < 0 ? status : FDNNUQ_OK;
  }
  FQ_REQUIRE(*worker < crew->workers && self->busy[*worker],
             "the dispatcher ended a job of worker %zu, which had none", *worker);
  self->busy[*worker] = false;
  const fq_desk *desk = &crew->desks[*worker];
  desk->job->seconds += fq_seconds();
  size_t count = desk->job->adjoint ? crew->model->n_in : crew->model->n_out;
  fq_copy(count, self->result, desk->result);
  desk->status[0] = FDNNUQ_OK;
  if (status != FDNNUQ_OK || fq_require_finite("the result", count, desk->result) != FDNNUQ_OK)
    fq_desk_fail(desk, 1, status < 0 ? status : FDNNUQ_NO_SOLUTION);
  return FDNNUQ_OK;
}

fdnnuq_status fq_crew_hire_dispatcher(fq_crew *crew) {
  static const fq_crew_kind kind = {start, wait_for_job};
  dispatched *self = FQ_NEW(&crew->arena, dispatched, 1);
  bool *busy = FQ_NEW(&crew->arena, bool, crew->workers);
  double *result = fq_vector(&crew->arena, fq_max(crew->model->n_in, crew->model->n_out));
  FQ_TRY(fq_arena_status(&crew->arena));
  *self = (dispatched){current, busy, result};
  crew->state = self;
  crew->kind = &kind;
  return FDNNUQ_OK;
}
