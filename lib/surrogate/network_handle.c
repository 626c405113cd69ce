/* The public calls on networks. */
#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include "surrogate/learn.h"
#include <math.h>

fdnnuq_status fdnnuq_network_create(fdnnuq_network **out, size_t n_in, size_t n_out,
                                    const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_require_size("n_in", n_in));
  FQ_TRY(fq_require_size("n_out", n_out));
  fq_learning learning;
  FQ_TRY(fq_learning_parse_shape(options, &learning));
  FQ_TRY(fq_network_blank(out, &learning.shape, n_in, n_out, learning.last_layer));
  fdnnuq_random random = fq_random_stream(learning.seed, "network weights", 0);
  fq_layers_draw(&(*out)->layers, &random, (*out)->weights);
  fq_layers_set(&(*out)->layers, (*out)->weights);
  return FDNNUQ_OK;
}

static fdnnuq_status check_start(const fdnnuq_network *start, const fq_examples *examples,
                                 const fq_learning *learning) {
  FQ_REQUIRE_HANDLE(start, &fq_network_class);
  const fq_layers *layers = &start->layers;
  FQ_REQUIRE(layers->n_in == examples->n_in && layers->n_out == examples->n_out,
             "start has %zu inputs and %zu outputs, but the data have %zu and %zu", layers->n_in,
             layers->n_out, examples->n_in, examples->n_out);
  FQ_REQUIRE(layers->shape.depth == learning->shape.depth &&
                 layers->shape.width == learning->shape.width &&
                 (int)layers->last == learning->last_layer,
             "start has another depth, width or last_layer than the options give");
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_network_fit_from(fdnnuq_network **out, size_t count, size_t n_in, size_t n_out,
                                      const double *x, const double *y, const char *options,
                                      const fdnnuq_network *start, fdnnuq_progress_fn progress,
                                      void *user) {
  FQ_REQUIRE_OUT(out);
  fq_examples examples = {count, n_in, n_out, x, y};
  FQ_TRY(fq_examples_check(&examples));
  FQ_TRY(fq_require_finite("y", count * n_out, y));
  FQ_SCRATCH(scratch);
  fq_learning learning;
  fq_option_group groups[] = {FQ_LEARNING_GROUPS(&learning),
                              {&fq_training_thread_options, &learning}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  FQ_TRY(fq_learning_check(&learning));
  if (start)
    FQ_TRY(check_start(start, &examples, &learning));
  fq_held_out held_out;
  return fq_network_learn(out, &examples, &learning, start, &(fq_progress){progress, user},
                          &scratch, &held_out);
}

fdnnuq_status fdnnuq_network_fit(fdnnuq_network **out, size_t count, size_t n_in, size_t n_out,
                                 const double *x, const double *y, const char *options) {
  return fdnnuq_network_fit_from(out, count, n_in, n_out, x, y, options, NULL, NULL, NULL);
}

fdnnuq_status fdnnuq_network_sizes(const fdnnuq_network *network, size_t *n_in, size_t *n_out,
                                   size_t *n_weights) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  FQ_GIVE(n_in, network->layers.n_in);
  FQ_GIVE(n_out, network->layers.n_out);
  FQ_GIVE(n_weights, network->layers.n_weights);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_network_error(const fdnnuq_network *network, double *error) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  FQ_REQUIRE_POINTER(error);
  *error = network->error;
  return FDNNUQ_OK;
}

/* A few points' work fits on the stack, and an allocation would cost as much as they do. */
typedef struct {
  _Alignas(64) double values[1024];
} small_work;

static fdnnuq_status begin(const fdnnuq_network *network, size_t count, const double *x,
                           small_work *small, fq_arena *scratch, double **work) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  FQ_TRY(fq_require_size("count", count));
  FQ_TRY(fq_require_finite("x", count * network->layers.n_in, x));
  size_t size = fq_network_work_for(network, count);
  *work = size <= FQ_COUNT(small->values) ? small->values : fq_vector(scratch, size);
  return fq_arena_status(scratch);
}

fdnnuq_status fdnnuq_network_eval(const fdnnuq_network *network, size_t count, const double *x,
                                  double *y) {
  FQ_REQUIRE_POINTER(y);
  FQ_SCRATCH(scratch);
  small_work small;
  double *work = NULL;
  FQ_TRY(begin(network, count, x, &small, &scratch, &work));
  fq_network_eval(network, count, x, y, work);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_network_adjoint(const fdnnuq_network *network, size_t count, const double *x,
                                     const double *v, double *by_input, double *by_weight) {
  FQ_SCRATCH(scratch);
  small_work small;
  double *work = NULL;
  FQ_TRY(begin(network, count, x, &small, &scratch, &work));
  FQ_TRY(fq_require_finite("v", count * network->layers.n_out, v));
  double *sums = by_weight ? fq_vector(&scratch, network->layers.n_sums) : NULL;
  FQ_TRY(fq_arena_status(&scratch));
  fq_network_backward(network, count, x, v, by_input, sums, work);
  if (by_weight)
    fq_layers_gradient(&network->layers, sums, by_weight);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_network_weights(const fdnnuq_network *network, const double **weights,
                                     const double **centre) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  FQ_GIVE(weights, network->weights);
  FQ_GIVE(centre, network->centre);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_network_set_weights(fdnnuq_network *network, size_t count,
                                         const double *weights, const double *centre) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  fq_layers *layers = &network->layers;
  FQ_REQUIRE(count == layers->n_weights, "count is %zu, but the network has %zu weights", count,
             layers->n_weights);
  FQ_TRY(fq_require_finite("weights", count, weights));
  if (centre) {
    FQ_TRY(fq_require_finite("centre", layers->n_in, centre));
    fq_copy(layers->n_in, centre, network->centre);
  }
  fq_copy(count, weights, network->weights);
  fq_layers_set(layers, network->weights);
  network->error = NAN;
  return FDNNUQ_OK;
}
