/* Noise of unknown size: groups of outputs, and the parameters that scale them. */
#include "bayes/likelihood.h"
#include "numerics/linalg.h"

static fdnnuq_status check_outputs(const fdnnuq_likelihood *self, size_t count,
                                   const size_t *outputs) {
  for (size_t k = 0; k < count; k++) {
    size_t i = outputs ? outputs[k] : k;
    FQ_REQUIRE(i < self->observed->n, "outputs[%zu] is %zu, but there are %zu data", k, i,
               self->observed->n);
    FQ_REQUIRE(!self->group_of || !self->group_of[i],
               "output %zu already has the noise parameter '%s'", i,
               self->groups[self->group_of[i] - 1].label);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_likelihood_set_noise(fdnnuq_likelihood *likelihood, const char *label,
                                          size_t count, const size_t *outputs) {
  FQ_REQUIRE_HANDLE(likelihood, &fq_likelihood_class);
  FQ_REQUIRE_POINTER(label);
  const fq_observations *observed = likelihood->observed;
  FQ_REQUIRE(observed->errors < FQ_POISSON_ERRORS,
             "a Poisson or callback likelihood has no sd for a parameter to multiply");
  FQ_REQUIRE(outputs || count == 0 || count == observed->n, "outputs is NULL, but count is %zu",
             count);
  count = outputs ? count : observed->n;
  FQ_REQUIRE(count > 0, "count is 0, but a noise parameter needs at least one output");
  FQ_TRY(check_outputs(likelihood, count, outputs));
  fq_arena *arena = &likelihood->handle.arena;
  if (!likelihood->group_of) {
    likelihood->groups = FQ_NEW(arena, fq_noise_group, observed->n);
    likelihood->group_of = FQ_NEW(arena, size_t, observed->n);
  }
  const char *copy = fq_clone_text(arena, label);
  FQ_TRY(fq_arena_status(arena));
  likelihood->groups[likelihood->n_groups++].label = copy;
  for (size_t k = 0; k < count; k++)
    likelihood->group_of[outputs ? outputs[k] : k] = likelihood->n_groups;
  return FDNNUQ_OK;
}

static fdnnuq_status find_parameter(const fdnnuq_prior *prior, const char *label, size_t *index) {
  *index = fq_prior_find(prior, label);
  FQ_REQUIRE(*index < prior->dim,
             "the likelihood's noise parameter '%.300s' is not in the prior; an entry of a vector "
             "is written as name[0]",
             label);
  FQ_REQUIRE(prior->lower[*index] >= 0,
             "the noise parameter '%s' must be positive, but its prior is not; give it lower=0",
             label);
  return FDNNUQ_OK;
}

/* With S the diagonal of the factors and covariance S L L' S, the information about a group's log
 * factor is its count plus |L^-1 E L|^2, where E picks its outputs. */
static fdnnuq_status correlated_information(const fdnnuq_likelihood *self, size_t group,
                                            double *information) {
  const fq_covariance *seen = &self->observed->seen;
  FQ_SCRATCH(scratch);
  double *column = fq_vector(&scratch, seen->n);
  FQ_TRY(fq_arena_status(&scratch));
  *information = (double)self->groups[group].n_fitted;
  for (size_t j = 0; j < seen->n; j++) {
    for (size_t k = 0; k < seen->n; k++)
      column[k] =
          self->group_of[self->observed->order[k]] == group + 1 ? seen->factor[k * seen->n + j] : 0;
    fq_covariance_whiten(seen, column);
    *information += fq_dot(seen->n, column, column);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status weigh_groups(fdnnuq_likelihood *self) {
  const fq_observations *observed = self->observed;
  double each =
      observed->errors == FQ_STUDENT_ERRORS ? 2 * observed->degrees / (observed->degrees + 3) : 2;
  for (size_t g = 0; g < self->n_groups; g++) {
    fq_noise_group *group = &self->groups[g];
    group->information = each * (double)group->n_fitted;
    if (observed->errors == FQ_CORRELATED_ERRORS && group->n_fitted < observed->n_fitted)
      FQ_TRY(correlated_information(self, g, &group->information));
  }
  return FDNNUQ_OK;
}

/* Copies the groups, merging those that name one parameter. */
static fdnnuq_status bind_groups(fdnnuq_likelihood *self, const fdnnuq_prior *prior) {
  const fdnnuq_likelihood *source = self->owner;
  FQ_SCRATCH(scratch);
  size_t *group_of_parameter = FQ_NEW(&scratch, size_t, prior->dim);
  size_t *merged = FQ_NEW(&scratch, size_t, source->n_groups + 1);
  self->groups = FQ_NEW(&self->handle.arena, fq_noise_group, source->n_groups);
  self->group_of = FQ_NEW(&self->handle.arena, size_t, self->observed->n);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_arena_status(&self->handle.arena));
  for (size_t g = 0; g < source->n_groups; g++) {
    size_t parameter;
    FQ_TRY(find_parameter(prior, source->groups[g].label, &parameter));
    if (!group_of_parameter[parameter]) {
      self->groups[self->n_groups++] = (fq_noise_group){source->groups[g].label, parameter};
      group_of_parameter[parameter] = self->n_groups;
    }
    merged[g + 1] = group_of_parameter[parameter];
  }
  for (size_t i = 0; i < self->observed->n; i++) {
    self->group_of[i] = merged[source->group_of[i]];
    if (self->group_of[i] && self->observed->fitted[i])
      self->groups[self->group_of[i] - 1].n_fitted++;
  }
  return weigh_groups(self);
}

static fdnnuq_status describe(fdnnuq_problem *problem) {
  const fdnnuq_likelihood *self = problem->likelihood;
  const fq_observations *observed = self->observed;
  problem->is_callback = observed->errors == FQ_CALLBACK_ERRORS;
  problem->is_gaussian = observed->errors <= FQ_CORRELATED_ERRORS && !self->n_groups;
  problem->has_gradient = !problem->is_callback || self->gradient;
  problem->thread_safe = observed->thread_safe;
  problem->misfit_constant = observed->constant;
  problem->data = observed->data;
  problem->n_direct = problem->is_callback ? problem->prior->dim : self->n_groups;
  size_t *direct = FQ_NEW(&problem->handle.arena, size_t, problem->n_direct);
  bool *fitted = FQ_NEW(&problem->handle.arena, bool, problem->model->n_out);
  FQ_TRY(fq_arena_status(&problem->handle.arena));
  for (size_t k = 0; k < problem->n_direct; k++)
    direct[k] = problem->is_callback ? k : self->groups[k].parameter;
  for (size_t i = 0; i < problem->model->n_out; i++)
    fitted[i] = problem->is_callback || observed->fitted[i];
  problem->direct = direct;
  problem->fitted = fitted;
  return FDNNUQ_OK;
}

fdnnuq_status fq_likelihood_bind(fdnnuq_problem *problem, fdnnuq_likelihood *likelihood) {
  const fq_observations *observed = likelihood->observed;
  FQ_REQUIRE(observed->errors == FQ_CALLBACK_ERRORS || observed->n == problem->model->n_out,
             "the model has %zu outputs, but the likelihood has %zu data", problem->model->n_out,
             observed->n);
  for (size_t i = 0; !observed->sd_given && i < observed->n; i++)
    FQ_REQUIRE(likelihood->group_of && likelihood->group_of[i],
               "the likelihood's sd is NULL, and output %zu has no noise parameter", i);
  FQ_TRY(fq_handle_create((void *)&problem->likelihood, &fq_likelihood_class, sizeof *likelihood));
  fdnnuq_likelihood *self = problem->likelihood;
  self->owner = fdnnuq_retain(likelihood);
  self->observed = likelihood->observed;
  self->gradient = likelihood->gradient;
  if (likelihood->n_groups)
    FQ_TRY(bind_groups(self, problem->prior));
  return describe(problem);
}
