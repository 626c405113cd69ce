/* Models made from the user's residual and Jacobian. */
#include "model/pde/loader.h"
#include "model/pde/steady.h"

enum { MOST_UNKNOWNS = 1 << 30 };

typedef struct {
  bool thread_safe;
  double residual_scale;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, thread_safe, FQ_FLAG, "false", "",
              "Whether the callbacks may run on several threads at once."),
    FQ_OPTION(settings, residual_scale, FQ_REAL, "", "(0, inf)",
              "The norm to which the tolerance is relative; by default, the first residual's."),
};
FQ_OPTION_TABLE(fq_residual_model_options, "fdnnuq_residual_model_create", rows);

static const fq_model_kind kind = FQ_STEADY_KIND("residual");

fdnnuq_status fdnnuq_residual_model_create(fdnnuq_model **out, size_t n_in, size_t n_state,
                                           size_t n_out, fdnnuq_state_fn residual,
                                           fdnnuq_action_fn jacobian, fdnnuq_state_fn observe,
                                           void *user, const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(residual);
  FQ_REQUIRE_POINTER(jacobian);
  FQ_REQUIRE(n_state >= 1 && n_state <= MOST_UNKNOWNS, "n_state is %zu, but must be 1 to 2^30",
             n_state);
  FQ_REQUIRE(observe || n_out == n_state,
             "observe is NULL, so the outputs are the state, but n_out is %zu and n_state is %zu",
             n_out, n_state);
  FQ_OWNED fq_steady_model *self = NULL;
  FQ_TRY(fq_model_create(&self, &kind, sizeof *self, n_in, n_out));
  settings chosen;
  const fq_option_group groups[] = {{&fq_residual_model_options, &chosen},
                                    {&fq_newton_options, &self->settings}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &self->model.handle.arena));
  FQ_TRY(fq_petsc_load(&self->petsc));
  self->model.thread_safe = chosen.thread_safe;
  self->model.has_adjoint = false;
  self->settings.residual_scale = chosen.residual_scale;
  self->n_state = n_state;
  self->equations = (fq_equations){.residual = residual, .jacobian = jacobian, .observe = observe};
  self->user = user;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status equations_of(fdnnuq_model *model, fq_equations **equations) {
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE(model->kind == &kind, "this is a %s model, not a residual model", model->kind->name);
  *equations = &((fq_steady_model *)model)->equations;
  ((fq_steady_model *)model)->edition++;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_residual_model_set_guess(fdnnuq_model *model, fdnnuq_forward_fn guess) {
  fq_equations *equations;
  FQ_TRY(equations_of(model, &equations));
  equations->guess = guess;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_residual_model_set_preconditioner(fdnnuq_model *model,
                                                       fdnnuq_linearise_fn linearise,
                                                       fdnnuq_action_fn apply,
                                                       fdnnuq_action_fn apply_transposed) {
  fq_equations *equations;
  FQ_TRY(equations_of(model, &equations));
  equations->linearise = linearise;
  equations->precondition = apply;
  equations->precondition_transposed = apply_transposed;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_residual_model_set_adjoint(fdnnuq_model *model,
                                                fdnnuq_action_fn state_transposed,
                                                fdnnuq_action_fn input_transposed,
                                                fdnnuq_observe_adjoint_fn observe_adjoint) {
  fq_equations *equations;
  FQ_TRY(equations_of(model, &equations));
  FQ_REQUIRE_POINTER(state_transposed);
  FQ_REQUIRE_POINTER(input_transposed);
  FQ_REQUIRE(!observe_adjoint == !equations->observe,
             "observe_adjoint must be given if the model has an observe callback, and only then");
  equations->jacobian_transposed = state_transposed;
  equations->input_transposed = input_transposed;
  equations->observe_adjoint = observe_adjoint;
  model->has_adjoint = true;
  return FDNNUQ_OK;
}
