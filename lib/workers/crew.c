#include "workers/crew.h"

#include "base/platform.h"
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

fdnnuq_status fq_crew_create(fq_crew *crew, fdnnuq_model *model, size_t workers, size_t capacity,
                             bool shared) {
  size_t inputs = capacity * model->n_in;
  size_t results = fq_max(capacity * model->n_out, model->n_in);
  size_t bytes = sizeof(fq_job) + (inputs + model->n_out + results) * sizeof(double) +
                 capacity * sizeof(fdnnuq_status);
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  *crew = (fq_crew){.model = model, .workers = workers, .capacity = capacity};
  crew->desk_bytes = (bytes + page - 1) / page * page;
  crew->desks = FQ_NEW(&crew->arena, fq_desk, workers);
  FQ_TRY(fq_arena_status(&crew->arena));
  char *memory = fq_map_pages(workers * crew->desk_bytes, shared);
  if (!memory)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory for %zu workers", workers);
  crew->memory = memory;
  for (size_t i = 0; i < workers; i++) {
    fq_desk *desk = &crew->desks[i];
    desk->job = (fq_job *)(memory + i * crew->desk_bytes);
    desk->x = (double *)(desk->job + 1);
    desk->result = desk->x + inputs;
    desk->v = desk->result + results;
    desk->status = (fdnnuq_status *)(desk->v + model->n_out);
  }
  return FDNNUQ_OK;
}

void fq_crew_free(fq_crew *crew) {
  if (crew->kind && crew->kind->stop)
    crew->kind->stop(crew);
  if (crew->memory)
    munmap(crew->memory, crew->workers * crew->desk_bytes);
  fq_arena_free(&crew->arena);
}

static void keep_message(fq_job *job) {
  const char *message = fdnnuq_last_error();
  memcpy(job->message, message, strlen(message) + 1);
}

void fq_desk_fail(const fq_desk *desk, size_t capacity, fdnnuq_status status) {
  for (size_t i = 0; i < fq_min(desk->job->count, capacity); i++)
    desk->status[i] = status;
  keep_message(desk->job);
}

static void run_together(const fq_desk *desk, fdnnuq_model *model) {
  size_t count = desk->job->count;
  fdnnuq_status status = fdnnuq_model_eval_batch(model, count, desk->x, desk->result);
  if (status != FDNNUQ_OK)
    keep_message(desk->job);
  for (size_t i = 0; i < count; i++) {
    bool solved = status == FDNNUQ_NO_SOLUTION && !isnan(desk->result[i * model->n_out]);
    desk->status[i] = solved ? FDNNUQ_OK : status;
  }
}

static void run_in_turn(const fq_desk *desk, fdnnuq_model *model) {
  bool explained = false;
  bool stopped = false;
  for (size_t i = 0; i < desk->job->count; i++) {
    fdnnuq_status status = FDNNUQ_PENDING;
    if (!stopped && desk->job->adjoint)
      status = fdnnuq_model_adjoint(model, desk->x, desk->v, desk->result);
    else if (!stopped)
      status = fdnnuq_model_eval(model, desk->x + i * model->n_in, desk->result + i * model->n_out);
    desk->status[i] = status;
    if (fq_is_fatal(status) || (status != FDNNUQ_OK && !explained))
      keep_message(desk->job);
    explained |= status != FDNNUQ_OK;
    stopped |= fq_is_fatal(status);
  }
}

void fq_desk_run(const fq_desk *desk, fdnnuq_model *model) {
  if (model->kind->batch && !desk->job->adjoint)
    run_together(desk, model);
  else
    run_in_turn(desk, model);
}
