#include "analysis/bayesian_network/terms.h"

#include "numerics/linalg.h"
#include <math.h>

/* Keeps the posterior proper for data that the network can fit exactly. */
static const double least_variance = 1e-8;

typedef struct {
  const fq_network_data *data;
  fq_layers layers;
  double *x, *pass, *sums;
  double *variances, *squares; /* [n_out]: of the noise, and of the batch's errors */
} workspace;

static fdnnuq_status create_work(const void *context, size_t chain, fq_arena *arena, void **out) {
  const fq_network_data *data = context;
  const fq_layers *like = data->layers;
  workspace *work = *out = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  *work = (workspace){data,
                      .x = fq_matrix(arena, FQ_BLOCK, like->n_in),
                      .pass = fq_vector(arena, fq_pass_doubles(like, FQ_BLOCK)),
                      .sums = fq_vector(arena, like->n_sums),
                      .variances = data->y ? data->variances + chain * like->n_out : NULL,
                      .squares = fq_vector(arena, like->n_out)};
  return fq_layers_create(&work->layers, &like->shape, like->n_in, like->n_out, like->last, arena);
}

double fq_softmax(size_t count, double *values) {
  double largest = values[0];
  for (size_t k = 1; k < count; k++)
    largest = values[k] > largest ? values[k] : largest;
  double total = 0;
  for (size_t k = 0; k < count; k++)
    total += values[k] = exp(values[k] - largest);
  fq_scale(count, 1 / total, values);
  return largest + log(total);
}

/* Returns a row's term, less the noise's normalisation, and turns the outputs into its gradient. */
static double score(const workspace *work, size_t row, double *outputs) {
  const fq_network_data *data = work->data;
  size_t n_out = work->layers.n_out;
  if (data->labels) {
    double logit = outputs[data->labels[row]];
    double term = fq_softmax(n_out, outputs) - logit;
    outputs[data->labels[row]] -= 1;
    return term;
  }
  double term = 0;
  for (size_t k = 0; k < n_out; k++) {
    double error = outputs[k] - data->y[row * n_out + k];
    outputs[k] = error / work->variances[k];
    work->squares[k] += error * error;
    term += error * outputs[k];
  }
  return term / 2;
}

static double score_block(const workspace *work, size_t count, const size_t *rows, bool backward) {
  const fq_layers *layers = &work->layers;
  for (size_t i = 0; i < count; i++)
    fq_copy(layers->n_in, work->data->x + rows[i] * layers->n_in, work->x + i * layers->n_in);
  fq_pass pass = fq_pass_over(layers, count, work->x, work->pass);
  fq_layers_forward(layers, &pass);
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += score(work, rows[i], pass.y + i * fq_padded(layers->n_out));
  if (backward)
    fq_layers_backward(layers, &pass, work->sums, false);
  return sum;
}

static double score_batch(workspace *work, const double *weights, size_t count, const size_t *rows,
                          bool backward) {
  fq_layers_set(&work->layers, weights);
  fq_fill(work->layers.n_out, 0, work->squares);
  double sum = 0;
  for (size_t first = 0; first < count; first += FQ_BLOCK)
    sum += score_block(work, fq_min(count - first, FQ_BLOCK), rows + first, backward);
  return sum;
}

static fdnnuq_status terms(void *space, const double *weights, size_t count, const size_t *rows,
                           double *sum, double *gradient) {
  workspace *work = space;
  if (sum) {
    *sum = score_batch(work, weights, count, rows, false);
  } else {
    fq_fill(work->layers.n_sums, 0, work->sums);
    score_batch(work, weights, count, rows, true);
    fq_layers_gradient(&work->layers, work->sums, gradient);
  }
  return FDNNUQ_OK;
}

/* The marginal likelihood is greatest where the variance is the posterior mean squared error. */
static void learn_noise(void *space, const double *weights, size_t count, const size_t *rows,
                        double rate) {
  workspace *work = space;
  score_batch(work, weights, count, rows, false);
  for (size_t k = 0; k < work->layers.n_out; k++) {
    double found = fmin(fmax(work->squares[k] / (double)count, least_variance), 1);
    work->variances[k] += rate * (found - work->variances[k]);
  }
}

fdnnuq_status fq_network_target(fq_minibatch_target *target, const fq_network_data *data,
                                double prior_sd, fq_arena *arena) {
  const fq_layers *layers = data->layers;
  size_t dim = layers->n_weights;
  double *precision = fq_vector(arena, dim);
  FQ_TRY(fq_arena_status(arena));
  double unit = 1 / (prior_sd * prior_sd);
  fq_fill(dim, unit, precision);
  for (const fq_packed *m = layers->matrices; m < layers->matrices + layers->hidden + 2; m++)
    for (size_t to = 0; m->n_from && to < m->n_to; to++)
      fq_fill(m->n_from, unit * (double)m->n_from, precision + m->flat + to * m->flat_row);
  *target = (fq_minibatch_target){
      dim, data->rows, precision, data, create_work, terms, data->learns_noise ? learn_noise : NULL,
      true};
  return FDNNUQ_OK;
}
