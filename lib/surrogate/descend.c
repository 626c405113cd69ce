/* Training as Antil, Elman, Onwunta and Verma did it: BFGS on every weight. */
#include "numerics/optimise/minimise.h"
#include "surrogate/chunks.h"
#include "surrogate/learn.h"
#include "surrogate/rows.h"

typedef struct {
  const fq_network_fit *fit;
  fq_layers *layers;
  double weight_decay;
  size_t trained, n_sums, n_work;
  const size_t *order;
  double *x;    /* less the centre, in that order */
  double *sums; /* for each chunk, the layers' sums and then the squared errors' */
  double *work; /* for each thread */
} descent;

/* Leaves the errors in the pass's y, and returns the sum of their squares. */
static double find_errors(const descent *d, size_t first, const fq_pass *pass) {
  size_t n_out = d->fit->n_out;
  double squares = 0;
  fq_layers_forward(d->layers, pass);
  for (size_t i = 0; i < pass->count; i++) {
    double *y = pass->y + i * fq_padded(n_out);
    fq_subtract(n_out, y, d->fit->y + d->order[first + i] * n_out, y);
    squares += fq_dot(n_out, y, y);
  }
  return squares;
}

static void gather(void *context, size_t chunk, size_t thread) {
  const descent *d = context;
  size_t end = fq_chunk_start(d->trained, chunk + 1);
  double *sums = d->sums + chunk * d->n_sums;
  fq_fill(d->n_sums, 0, sums);
  for (size_t first = fq_chunk_start(d->trained, chunk); first < end; first += FQ_BLOCK) {
    fq_pass pass = fq_pass_over(d->layers, fq_min(end - first, FQ_BLOCK),
                                d->x + first * d->fit->n_in, d->work + thread * d->n_work);
    sums[d->layers->n_sums] += find_errors(d, first, &pass);
    fq_layers_backward(d->layers, &pass, sums, false);
  }
}

static fdnnuq_status loss(void *context, const double *weights, double *value, double *gradient) {
  descent *d = context;
  size_t n = d->layers->n_weights;
  double rows = (double)d->trained;
  fq_layers_set(d->layers, weights);
  fq_pool_run(d->fit->pool, fq_chunks(d->trained), gather, d);
  fq_chunks_add(fq_chunks(d->trained), d->n_sums, d->sums);
  fq_layers_gradient(d->layers, d->sums, gradient);
  fq_scale(n, 1 / rows, gradient);
  fq_axpy(n, d->weight_decay, weights, gradient);
  *value = (d->sums[d->layers->n_sums] / rows + d->weight_decay * fq_dot(n, weights, weights)) / 2;
  return FDNNUQ_OK;
}

/* Where rows are too few to hold any out, the trained ones must stand for them. */
static void report_errors(const descent *d) {
  const fq_network_fit *fit = d->fit;
  for (size_t i = d->trained < fit->rows ? d->trained : 0; i < fit->rows; i++) {
    fq_pass pass = fq_pass_over(d->layers, 1, d->x + i * fit->n_in, d->work);
    find_errors(d, i, &pass);
    fq_axpy(fit->n_out, -1, pass.y, fit->left_out + d->order[i] * fit->n_out);
    fit->held_out[d->order[i]] = true;
  }
}

fdnnuq_status fq_network_descend(fdnnuq_network **out, const fq_network_fit *fit,
                                 double weight_decay) {
  size_t n_in = fit->n_in;
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_network_blank(&network, &fit->shape, n_in, fit->n_out, FQ_AFFINE - fit->omitted));
  fq_layers *layers = &network->layers;
  fdnnuq_random random = fq_random_stream(fit->seed, "network weights", 0);
  fq_layers_draw(layers, &random, network->weights);
  if (fit->start) {
    fq_copy(layers->n_weights, fit->start->weights, network->weights);
    fq_copy(n_in, fit->start->centre, network->centre);
  }
  FQ_SCRATCH(scratch);
  descent d = {fit,
               layers,
               weight_decay,
               .n_sums = layers->n_sums + FQ_MOST_LANES,
               .n_work = fq_pass_doubles(layers, FQ_BLOCK),
               .x = fq_matrix(&scratch, fit->rows, n_in)};
  FQ_TRY(fq_rows_order(fit, &scratch, &d.order, &d.trained));
  d.sums = fq_matrix(&scratch, fq_chunks(d.trained), d.n_sums);
  d.work = fq_matrix(&scratch, fq_pool_threads(fit->pool), d.n_work);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < fit->rows; i++)
    fq_subtract(n_in, fit->x + d.order[i] * n_in, network->centre, d.x + i * n_in);
  fq_minimiser search;
  FQ_TRY(fq_minimiser_start(
      &search, &(fq_objective){layers->n_weights, loss, &d, FQ_BFGS, .pool = fit->pool},
      network->weights, &scratch));
  while (!search.stalled && search.iterations < fit->iterations) {
    FQ_TRY(fq_minimiser_step(&search));
    FQ_TRY(fq_report_steps(fit, search.iterations));
  }
  fq_layers_set(layers, network->weights);
  report_errors(&d);
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}
