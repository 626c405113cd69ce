/* Networks and surrogates in netCDF files. */
#include "base/text.h"
#include "io/file.h"
#include "numerics/linalg.h"
#include "surrogate/surrogate_state.h"

static const fq_file_format network_format = {"network", 1};
static const fq_file_format surrogate_format = {"surrogate", 1};

/* The shape is stored as the options that make it, so the same table checks it on the way back. */
void fq_network_put(fq_file *file, const fdnnuq_network *network) {
  static const char *const activations[] = {"tanh", "smooth_relu"};
  static const char *const last_layers[] = {"plain", "biased", "affine"};
  const fq_layers *layers = &network->layers;
  const fq_network_shape *shape = &layers->shape;
  char options[256];
  fq_format(options, sizeof options,
            "depth=%zu width=%zu gamma=%.17g layer_step=%.17g activation=%s smoothing=%.17g "
            "last_layer=%s",
            shape->depth, shape->width, shape->gamma, shape->layer_step,
            activations[shape->activation], shape->smoothing, last_layers[layers->last]);
  fq_file_put_text(file, "shape", options);
  fq_file_put(file, "centre", 1, &(fq_axis){"input", layers->n_in}, network->centre);
  fq_file_put(file, "hidden_weights", 1, &(fq_axis){"weight", layers->n_hidden_weights},
              network->weights);
  fq_file_put(file, "last_weights", 2,
              (fq_axis[]){{"output", layers->n_out}, {"feature", layers->features}},
              fq_network_last(network));
  fq_file_put_real(file, "error", network->error);
}

double *fq_file_get_finite(fq_file *file, const char *name, size_t rank, size_t *shape) {
  double *values = fq_file_get(file, name, rank, shape);
  if (values && !fq_all_finite(rank == 2 ? shape[0] * shape[1] : shape[0], values))
    fq_file_damaged(file, "%s has a value that is not finite", name);
  return values;
}

fdnnuq_status fq_network_get(fq_file *file, fdnnuq_network **out) {
  size_t n_in = FQ_ANY_SIZE;
  size_t n_hidden = FQ_ANY_SIZE;
  size_t n_last[] = {FQ_ANY_SIZE, FQ_ANY_SIZE};
  const char *options = fq_file_get_text(file, "shape");
  const double *centre = fq_file_get_finite(file, "centre", 1, &n_in);
  const double *hidden = fq_file_get_finite(file, "hidden_weights", 1, &n_hidden);
  const double *last = fq_file_get_finite(file, "last_weights", 2, n_last);
  double error = fq_file_get_real(file, "error");
  FQ_TRY(fq_file_status(file));
  fq_learning learning;
  if (fq_learning_parse_shape(options, &learning) != FDNNUQ_OK)
    return fq_file_damaged(file, "its network's shape is '%s'", options);
  const fq_network_shape *shape = &learning.shape;
  size_t features = shape->width + (learning.last_layer != FQ_PLAIN) +
                    (learning.last_layer == FQ_AFFINE ? n_in : 0);
  if (!n_in || !n_last[0] || n_last[1] != features ||
      n_hidden != shape->width * (n_in + 1 + (shape->depth - 2) * (shape->width + 1)))
    return fq_file_damaged(file, "its weights do not suit the shape '%s'", options);
  FQ_TRY(fq_network_blank(out, shape, n_in, n_last[0], learning.last_layer));
  fdnnuq_network *network = *out;
  fq_copy(n_in, centre, network->centre);
  fq_copy(n_hidden, hidden, network->weights);
  fq_copy(n_last[0] * features, last, fq_network_last(network));
  fq_layers_set(&network->layers, network->weights);
  network->error = error;
  return FDNNUQ_OK;
}

static fdnnuq_status fill_network(fq_file *file, const void *network) {
  fq_network_put(file, network);
  return fq_file_status(file);
}

static fdnnuq_status parse_network(fq_file *file, void *out) {
  return fq_network_get(file, out);
}

fdnnuq_status fdnnuq_network_write(const fdnnuq_network *network, const char *path) {
  FQ_REQUIRE_HANDLE(network, &fq_network_class);
  FQ_REQUIRE_POINTER(path);
  return fq_file_write(path, &network_format, fill_network, network);
}

fdnnuq_status fdnnuq_network_read(fdnnuq_network **out, const char *path) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(path);
  FQ_SCRATCH(scratch);
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_file_read(path, &network_format, &scratch, parse_network, (void *)&network));
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}

static fdnnuq_status fill_surrogate(fq_file *file, const void *context) {
  const fq_surrogate *self = context;
  const fq_surrogate_parts *parts = &self->parts;
  fq_axis input = {"input", self->model.n_in};
  fq_axis output = {"output", self->model.n_out};
  fq_axis mode = {"mode", parts->rank};
  fq_file_put(file, "mean", 1, &output, parts->mean);
  fq_file_put(file, "basis", 2, (fq_axis[]){mode, output}, parts->basis);
  fq_file_put(file, "output_errors", 1, &output, self->errors);
  fq_file_put(file, "error_factor", 2, (fq_axis[]){{"error_mode", parts->n_error}, mode},
              parts->error);
  fq_file_put(file, "inputs", 2, (fq_axis[]){{"run", parts->n_runs}, input}, parts->inputs);
  if (self->model.input_names)
    fq_file_put_texts(file, "input_names", 1, &input, self->model.input_names);
  if (self->model.output_names)
    fq_file_put_texts(file, "output_names", 1, &output, self->model.output_names);
  for (size_t i = 0; i < FQ_STATS; i++)
    fq_file_put_real(file, fq_surrogate_stat_names[i], self->stats[i]);
  fq_file_enter(file, "network");
  return fill_network(file, self->network);
}

static const char **get_names(fq_file *file, const char *name, size_t count) {
  return fq_file_has(file, name) ? fq_file_get_texts(file, name, 1, &count) : NULL;
}

static fdnnuq_status parse_surrogate(fq_file *file, void *context) {
  fq_surrogate *self = context;
  fq_file_enter(file, "network");
  FQ_TRY(fq_network_get(file, &self->network));
  fq_file_enter(file, NULL);
  size_t rank = self->network->layers.n_out;
  size_t n_out = FQ_ANY_SIZE;
  size_t error_shape[] = {FQ_ANY_SIZE, rank};
  size_t input_shape[] = {FQ_ANY_SIZE, self->network->layers.n_in};
  const double *mean = fq_file_get_finite(file, "mean", 1, &n_out);
  const double *basis = fq_file_get_finite(file, "basis", 2, (size_t[]){rank, n_out});
  const double *error = fq_file_get_finite(file, "error_factor", 2, error_shape);
  const double *inputs = fq_file_get_finite(file, "inputs", 2, input_shape);
  self->errors = fq_file_get_finite(file, "output_errors", 1, &n_out);
  self->parts = (fq_surrogate_parts){self->network,  rank,  mean,           basis,
                                     error_shape[0], error, input_shape[0], inputs};
  self->model.n_in = input_shape[1];
  self->model.n_out = n_out;
  self->model.input_names = get_names(file, "input_names", input_shape[1]);
  self->model.output_names = get_names(file, "output_names", n_out);
  for (size_t i = 0; i < FQ_STATS; i++)
    self->stats[i] = fq_file_get_real(file, fq_surrogate_stat_names[i]);
  return n_out && input_shape[0] ? fq_file_status(file)
                                 : fq_file_damaged(file, "it has no outputs or no runs");
}

fdnnuq_status fdnnuq_surrogate_write(const fdnnuq_model *surrogate, const char *path) {
  FQ_TRY(fq_require_surrogate(surrogate));
  FQ_REQUIRE_POINTER(path);
  return fq_file_write(path, &surrogate_format, fill_surrogate, surrogate);
}

/* The model starts with one input and one output, and takes its sizes from the file. */
fdnnuq_status fdnnuq_surrogate_read(fdnnuq_model **out, const char *path) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(path);
  FQ_OWNED fq_surrogate *self = NULL;
  FQ_TRY(fq_model_create(&self, &fq_surrogate_kind, sizeof *self, 1, 1));
  FQ_TRY(fq_file_read(path, &surrogate_format, &self->model.handle.arena, parse_surrogate, self));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
