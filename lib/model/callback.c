/* Models made from the user's callbacks. */
#include "base/options.h"
#include "model/model.h"
#include <string.h>

typedef struct {
  fdnnuq_model model;
  fdnnuq_forward_fn forward;
  fdnnuq_batch_fn batch;
  fdnnuq_adjoint_fn adjoint;
  void *user;
} callback_model;

static const fq_option rows[] = {
    FQ_OPTION(fdnnuq_model, thread_safe, FQ_FLAG, "false", "",
              "Whether the callbacks may run on several threads at once."),
};
FQ_OPTION_TABLE(fq_callback_model_options, "fdnnuq_model_create fdnnuq_model_create_batch", rows);

/* Outputs start as NaN, so that one left unwritten is a failure and never a stale value. */
static void blank(size_t count, double *values) {
  memset(values, 0xff, count * sizeof *values); /* all ones is a quiet NaN */
}

static fdnnuq_status call_forward(fdnnuq_model *model, void *work, const double *x, double *y) {
  callback_model *self = (callback_model *)model;
  blank(model->n_out, y);
  fq_callback_begin();
  return fq_callback_status(self->forward(self->user, x, y), "the solver");
}

static fdnnuq_status call_batch(fdnnuq_model *model, void *work, size_t count, const double *x,
                                double *y) {
  callback_model *self = (callback_model *)model;
  FQ_SCRATCH(scratch);
  int32_t *codes = FQ_NEW(&scratch, int32_t, count);
  FQ_TRY(fq_arena_status(&scratch));
  blank(count * model->n_out, y);
  fq_callback_begin();
  int32_t shared = self->batch(self->user, count, x, y, codes);
  int32_t worst = shared;
  for (size_t i = 0; i < count; i++) {
    if (shared || codes[i])
      blank(model->n_out, y + i * model->n_out);
    if (worst >= 0 && codes[i])
      worst = codes[i];
  }
  return fq_callback_status(worst, "the solver");
}

static fdnnuq_status call_adjoint(fdnnuq_model *model, void *work, const double *x, const double *v,
                                  double *jt_v) {
  callback_model *self = (callback_model *)model;
  blank(model->n_in, jt_v);
  fq_callback_begin();
  return fq_callback_status(self->adjoint(self->user, x, v, jt_v), "the adjoint");
}

static const fq_model_kind point_kind = {
    .name = "callback", .forward = call_forward, .adjoint = call_adjoint};
static const fq_model_kind batch_kind = {
    .name = "callback", .batch = call_batch, .adjoint = call_adjoint};

static fdnnuq_status create(fdnnuq_model **out, size_t n_in, size_t n_out,
                            fdnnuq_forward_fn forward, fdnnuq_batch_fn batch, void *user,
                            const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE(forward || batch, "the forward callback f is NULL");
  FQ_OWNED callback_model *self = NULL;
  FQ_TRY(fq_model_create(&self, batch ? &batch_kind : &point_kind, sizeof *self, n_in, n_out));
  FQ_TRY(fq_options_parse(options, &fq_callback_model_options, self, &self->model.handle.arena));
  self->model.has_adjoint = false;
  self->forward = forward;
  self->batch = batch;
  self->user = user;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_model_create(fdnnuq_model **out, size_t n_in, size_t n_out,
                                  fdnnuq_forward_fn f, void *user, const char *options) {
  return create(out, n_in, n_out, f, NULL, user, options);
}

fdnnuq_status fdnnuq_model_create_batch(fdnnuq_model **out, size_t n_in, size_t n_out,
                                        fdnnuq_batch_fn f, void *user, const char *options) {
  return create(out, n_in, n_out, NULL, f, user, options);
}

fdnnuq_status fdnnuq_model_set_adjoint(fdnnuq_model *model, fdnnuq_adjoint_fn adjoint) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE(model->kind->adjoint == call_adjoint,
             "only a callback model takes an adjoint, and this is a %s model", model->kind->name);
  ((callback_model *)model)->adjoint = adjoint;
  model->has_adjoint = adjoint != NULL;
  return FDNNUQ_OK;
}
