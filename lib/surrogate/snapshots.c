/* fdnnuq_surrogate_train: a surrogate from fresh solves. */
#include "base/text.h"
#include "bayes/prior.h"
#include "numerics/linalg.h"
#include "numerics/special.h"
#include "surrogate/surrogate_state.h"
#include "workers/door.h"
#include <math.h>

/* A solver that fails this many times before it ever succeeds is given up. */
enum { PATIENCE = 100 };

typedef struct {
  size_t snapshots;
  int derivatives;
} settings;

enum { AUTO, NEVER, ALWAYS };

static const fq_option rows[] = {
    FQ_OPTION(settings, snapshots, FQ_INTEGER, "900", "[1, 1e9]",
              "Solves to train on, including any that fail."),
    FQ_OPTION(
        settings, derivatives, FQ_CHOICE, "auto", "auto|never|always",
        "Whether to run up to one adjoint for each snapshot too. auto does so if the model has "
        "one, has over 12 inputs, and gets fewer than two snapshots for each."),
};
FQ_OPTION_TABLE(fq_snapshot_options, "fdnnuq_surrogate_train", rows);

typedef struct {
  fdnnuq_model *model;
  settings settings;
  fq_learning learning;
  fq_builder *builder;
  fq_progress progress;
  fq_door *door;
  double *x; /* [snapshots][n_in] */
  size_t block;
  double *y; /* [block][n_out] */
  fq_outcome *outcomes;
} campaign;

static fdnnuq_status draw_design(campaign *c, const fdnnuq_prior *prior) {
  size_t count = c->settings.snapshots;
  FQ_SCRATCH(scratch);
  double *z = fq_matrix(&scratch, count, prior->dim);
  double *point = fq_vector(&scratch, prior->dim);
  FQ_TRY(fq_arena_status(&scratch));
  fdnnuq_random random = fq_random_stream(c->learning.seed, "snapshots", 0);
  fq_random_latin(&random, count, prior->dim, z);
  for (size_t i = 0; i < count * prior->dim; i++)
    z[i] = fq_normal_quantile(z[i]);
  for (size_t i = 0; i < count; i++) {
    fq_prior_map(prior, z + i * prior->dim, point);
    fq_prior_inputs(prior, 1, point, c->x + i * prior->n_model);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status solve_design(campaign *c, size_t workers) {
  size_t n_in = c->model->n_in;
  size_t all = c->settings.snapshots;
  FQ_TRY(fq_progress_stage(&c->progress, "solving"));
  bool solved = false;
  for (size_t done = 0, first = 0; done < all;) {
    size_t count = fq_min(all, first + c->block) - done;
    count = solved ? count : fq_min(count, fq_max(PATIENCE, workers));
    FQ_TRY(fq_door_solve(c->door, count, c->x + done * n_in,
                         c->y + (done - first) * c->model->n_out, c->outcomes));
    for (size_t i = 0; i < count; i++)
      solved |= c->outcomes[i] == FQ_SOLVED;
    done += count;
    c->progress.fraction = (double)done / (double)all;
    if (!solved && done >= fq_min(all, PATIENCE))
      return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "the solver failed at each of the first %zu points: %s",
                     done, fq_door_first_failure(c->door));
    if (done == fq_min(all, first + c->block)) {
      FQ_TRY(fq_builder_add(c->builder, done - first, c->x + first * n_in, c->y));
      first = done;
    }
  }
  return FDNNUQ_OK;
}

/* Row i of the result is the gradient at x[i] of mixtures[i] times the POD coordinates, or zero if
 * that adjoint fails. */
static fdnnuq_status run_adjoints(campaign *c, size_t count, const double *x,
                                  const double *mixtures, double *gradients) {
  const fq_pod *pod = &c->builder->pod;
  size_t n_in = c->model->n_in;
  for (size_t first = 0; first < count; first += c->block) {
    size_t n = fq_min(count - first, c->block);
    fq_gemm("NN", n, pod->columns, pod->rank, 1, mixtures + first * pod->rank, pod->basis, 0, c->y);
    fq_builder_divide(c->builder, n, c->y);
    FQ_TRY(
        fq_door_adjoint(c->door, n, x + first * n_in, c->y, gradients + first * n_in, c->outcomes));
    for (size_t i = 0; i < n; i++)
      if (c->outcomes[i] != FQ_SOLVED)
        fq_fill(n_in, 0, gradients + (first + i) * n_in);
  }
  return FDNNUQ_OK;
}

/* The leading modes' Jacobian at the inputs' mean, which the fit starts from, and then gradients of
 * random mixtures of modes at the snapshots, which show the directions that matter elsewhere. */
static fdnnuq_status differentiate(campaign *c, fq_examples *examples) {
  size_t n_in = examples->n_in;
  size_t rank = examples->n_out;
  size_t budget = fq_min(examples->rows, fq_door_remaining(c->door));
  size_t modes = fq_min(rank, budget);
  size_t spread = budget - modes;
  fq_arena *scratch = &c->builder->scratch;
  double *centres = fq_matrix(scratch, rank, n_in);
  double *identity = fq_matrix(scratch, rank, rank);
  double *slope = fq_matrix(scratch, rank, n_in);
  double *mixtures = fq_matrix(scratch, spread, rank);
  double *gradients = fq_matrix(scratch, spread, n_in);
  FQ_TRY(fq_arena_status(scratch));
  for (size_t i = 0; i < examples->rows; i++)
    fq_axpy(n_in, 1 / (double)examples->rows, examples->x + i * n_in, centres);
  for (size_t k = 0; k < rank; k++) {
    fq_copy(n_in, centres, centres + k * n_in);
    identity[k * rank + k] = 1;
  }
  fdnnuq_random random = fq_random_stream(c->learning.seed, "cotangents", 0);
  fq_random_normals(&random, spread * rank, mixtures);
  FQ_TRY(fq_progress_stage(&c->progress, "differentiating"));
  FQ_TRY(run_adjoints(c, modes, centres, identity, slope));
  FQ_TRY(run_adjoints(c, spread, examples->x, mixtures, gradients));
  examples->slope = slope;
  examples->n_gradients = spread;
  examples->gradients = gradients;
  c->builder->self->stats[FQ_STAT_ADJOINTS] = (double)budget;
  return FDNNUQ_OK;
}

static bool wants_derivatives(const campaign *c) {
  size_t n_in = c->model->n_in;
  if (c->settings.derivatives == AUTO)
    return c->model->has_adjoint && c->learning.training == FQ_PROJECTION && n_in > 12 &&
           c->settings.snapshots < 2 * n_in;
  return c->settings.derivatives == ALWAYS;
}

static fdnnuq_status gather(campaign *c, size_t workers, fq_examples *examples) {
  FQ_SCRATCH(scratch);
  c->block = fq_builder_block(c->builder);
  c->y = fq_matrix(&scratch, c->block, c->model->n_out);
  c->outcomes = FQ_NEW(&scratch, fq_outcome, c->block);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(solve_design(c, workers));
  FQ_TRY(fq_builder_reduce(c->builder, examples));
  return wants_derivatives(c) ? differentiate(c, examples) : FDNNUQ_OK;
}

static fdnnuq_status check(const campaign *c, const fdnnuq_prior *prior,
                           const fq_door_settings *door) {
  FQ_REQUIRE(prior->n_model == c->model->n_in,
             "the prior gives the model %zu parameters, but it has %zu inputs", prior->n_model,
             c->model->n_in);
  if (c->settings.snapshots > door->max_solves)
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "snapshots is %zu, but max_solves is %zu",
                   c->settings.snapshots, door->max_solves);
  if (c->settings.derivatives == ALWAYS && !c->model->has_adjoint)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "derivatives=always needs a model with an adjoint");
  return fq_learning_check(&c->learning);
}

fdnnuq_status fdnnuq_surrogate_train_with_progress(fdnnuq_model **out, fdnnuq_model *model,
                                                   fdnnuq_prior *prior, const char *options,
                                                   fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
  FQ_BUILDER(builder);
  campaign c = {model, .builder = &builder, .progress = {progress, user}};
  fq_reduction_settings reduction;
  fq_door_settings door = {0};
  fq_option_group groups[] = {{&fq_snapshot_options, &c.settings},
                              FQ_LEARNING_GROUPS(&c.learning),
                              {&fq_reduction_options, &reduction},
                              {&fq_door_options, &door}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &builder.scratch));
  FQ_TRY(check(&c, prior, &door));
  c.learning.workers = door.workers;
  c.x = fq_matrix(&builder.scratch, c.settings.snapshots, model->n_in);
  FQ_TRY(fq_arena_status(&builder.scratch));
  FQ_TRY(draw_design(&c, prior));
  FQ_TRY(fq_builder_start(&builder, c.settings.snapshots, model->n_in, model->n_out, &reduction));
  FQ_TRY(fdnnuq_model_set_names(&builder.self->model, model->input_names, model->output_names));
  uint64_t fingerprint =
      fq_hash(FQ_HASH_START, c.x, c.settings.snapshots * model->n_in * sizeof *c.x);
  FQ_TRY(fq_door_open(&c.door, model, &door, fingerprint, &c.progress));
  fq_examples examples;
  fdnnuq_status status = gather(&c, door.workers, &examples);
  fq_door_close(c.door);
  FQ_TRY(status);
  return fq_builder_finish(&builder, &examples, &c.learning, &c.progress, out);
}

fdnnuq_status fdnnuq_surrogate_train(fdnnuq_model **out, fdnnuq_model *model, fdnnuq_prior *prior,
                                     const char *options) {
  return fdnnuq_surrogate_train_with_progress(out, model, prior, options, NULL, NULL);
}
