#include "surrogate/projection.h"

#include "numerics/optimise/minimise.h"
#include "surrogate/chunks.h"
#include "surrogate/ridge.h"
#include <math.h>

enum { STEPS_PER_CHECK = 10 };

/* The loss is (|R|^2 + lambda |B|^2 + mu |A|^2 + nu |weights|^2) / 2 at the best A and B. With U
 * the affine basis, D its shares and C = U'Phi, R = Y~ - (Phi - U D C) A, where Y~ = Y - U D U'Y. A
 * and B being stationary, the cotangent of Phi is just -R A'. */
typedef struct {
  const fq_network_fit *fit;
  const fq_rows *rows;
  fq_layers *layers;
  fq_affine affine;
  const fq_dense_kernels *dense;
  double lambda, mu, nu;
  size_t width, stride, n_out, out_row;
  double *target, *shrunk; /* Y~ [count][out_row]; D U'Y [rank][n_out] */
  double *tapes, *phi;     /* each block's activations and states; [count][stride], weighted */
  size_t n_moments, n_sums, n_work;
  double *moments; /* for each chunk, (U, Phi, Y~)'Phi */
  double *sums;    /* for each chunk, the layers' sums and then |R|^2 */
  double *work;    /* for each thread */
  double *minus_dc, *minus_a, *minus_at, *factor, *b, *spare;
} projection;

/* The pass over the block that starts at row `first`: its tape lasts, and the rest is scratch. */
static fq_pass block_pass(const projection *p, size_t first, size_t end, size_t thread) {
  const fq_layers *layers = p->layers;
  fq_pass pass =
      fq_pass_over(layers, fq_min(end - first, FQ_BLOCK), p->rows->hidden_z + first * layers->n_in,
                   p->work + thread * p->n_work);
  pass.activations = p->tapes + 2 * first * layers->hidden * p->stride;
  pass.states = pass.activations + pass.count * layers->hidden * p->stride;
  return pass;
}

static size_t last_layer(const projection *p, const fq_pass *pass) {
  return (p->layers->hidden - 1) * pass->count * p->stride;
}

static void weigh(const projection *p, size_t first, size_t count, const double *from, double *to) {
  for (size_t i = 0; i < count; i++) {
    double root = p->rows->roots[first + i];
    for (size_t j = 0; j < p->stride; j++)
      to[i * p->stride + j] = root * from[i * p->stride + j];
  }
}

static void find_features(const projection *p, size_t first, const fq_pass *pass) {
  fq_layers_forward(p->layers, pass);
  weigh(p, first, pass->count, pass->states + last_layer(p, pass), p->phi + first * p->stride);
}

/* Returns the end of what it added to. */
static double *add_moments(const projection *p, size_t first, size_t count, size_t columns,
                           const double *matrix, size_t row, double *sum) {
  p->dense->product(&(fq_product){columns, p->width, count, matrix + first * row, 1, row,
                                  p->phi + first * p->stride, p->stride, sum, p->stride, sum,
                                  p->stride});
  return sum + columns * p->stride;
}

static void gather_moments(void *context, size_t chunk, size_t thread) {
  const projection *p = context;
  size_t trained = p->rows->trained;
  size_t end = fq_chunk_start(trained, chunk + 1);
  double *moments = p->moments + chunk * p->n_moments;
  fq_fill(p->n_moments, 0, moments);
  for (size_t first = fq_chunk_start(trained, chunk); first < end; first += FQ_BLOCK) {
    fq_pass pass = block_pass(p, first, end, thread);
    find_features(p, first, &pass);
    double *sum =
        add_moments(p, first, pass.count, p->affine.rank, p->affine.u, p->affine.rank, moments);
    sum = add_moments(p, first, pass.count, p->width, p->phi, p->stride, sum);
    add_moments(p, first, pass.count, p->n_out, p->target, p->out_row, sum);
  }
}

/* Solves (Phi'Phi - C'D C + mu) A = Phi'Y~. Returns the two ridges' terms, or NaN. */
static double solve_last_layer(projection *p) {
  size_t rank = p->affine.rank;
  size_t width = p->width;
  size_t stride = p->stride;
  size_t n_out = p->n_out;
  const double *c = p->moments;
  double *gram = p->moments + rank * stride;
  for (size_t k = 0; k < rank; k++) {
    double share = fq_ridge_share(p->affine.values[k], p->lambda);
    for (size_t j = 0; j < width; j++)
      p->minus_dc[k * stride + j] = -share * c[k * stride + j];
  }
  p->dense->product(&(fq_product){width, width, rank, c, 1, stride, p->minus_dc, stride, gram,
                                  stride, gram, stride});
  fq_copy_rows(width, width, gram, stride, p->factor, width);
  for (size_t j = 0; j < width; j++)
    p->factor[j * width + j] += p->mu;
  if (fq_cholesky(width, p->factor) != FDNNUQ_OK)
    return NAN;
  double *at = p->spare;
  fq_copy_rows(n_out, width, gram + width * stride, stride, at, width);
  fq_cholesky_solve(width, p->factor, n_out, at);
  for (size_t i = 0; i < n_out; i++)
    for (size_t j = 0; j < width; j++)
      p->minus_a[j * p->out_row + i] = p->minus_at[i * stride + j] = -at[i * width + j];
  double penalty = p->mu * fq_dot(n_out * width, at, at);
  p->dense->product(&(fq_product){rank, n_out, width, p->minus_dc, stride, 1, p->minus_a,
                                  p->out_row, .c = p->b, p->out_row});
  for (size_t k = 1; k < rank; k++) {
    double *b = p->b + k * p->out_row;
    fq_subtract(n_out, p->shrunk + k * n_out, b, b);
    penalty += p->lambda / pow(p->affine.values[k], 2) * fq_dot(n_out, b, b);
  }
  return penalty;
}

/* Writes a block's R after the pass's own scratch, and returns it. Its padding is zero. */
static double *find_residual(const projection *p, size_t first, size_t count, size_t thread) {
  size_t rank = p->affine.rank;
  double *residual = p->work + thread * p->n_work + fq_pass_doubles(p->layers, FQ_BLOCK);
  double *reduced = residual + FQ_BLOCK * p->out_row;
  p->dense->product(&(fq_product){count, p->width, rank, p->affine.u + first * rank, rank, 1,
                                  p->minus_dc, p->stride, p->phi + first * p->stride, p->stride,
                                  reduced, p->stride});
  p->dense->product(&(fq_product){count, p->n_out, p->width, reduced, p->stride, 1, p->minus_a,
                                  p->out_row, p->target + first * p->out_row, p->out_row, residual,
                                  p->out_row});
  return residual;
}

static void gather_gradient(void *context, size_t chunk, size_t thread) {
  const projection *p = context;
  size_t trained = p->rows->trained;
  size_t end = fq_chunk_start(trained, chunk + 1);
  double *sums = p->sums + chunk * p->n_sums;
  fq_fill(p->n_sums, 0, sums);
  for (size_t first = fq_chunk_start(trained, chunk); first < end; first += FQ_BLOCK) {
    fq_pass pass = block_pass(p, first, end, thread);
    const double *residual = find_residual(p, first, pass.count, thread);
    sums[p->layers->n_sums] += fq_dot(pass.count * p->out_row, residual, residual);
    double *bar = pass.state_bars + last_layer(p, &pass);
    p->dense->product(&(fq_product){pass.count, p->stride, p->n_out, residual, p->out_row, 1,
                                    p->minus_at, p->stride, .c = bar, p->stride});
    weigh(p, first, pass.count, bar, bar);
    fq_layers_backward(p->layers, &pass, sums, false);
  }
}

static fdnnuq_status loss(void *context, const double *weights, double *value, double *gradient) {
  projection *p = context;
  size_t n = p->layers->n_weights;
  size_t chunks = fq_chunks(p->rows->trained);
  fq_layers_set(p->layers, weights);
  fq_pool_run(p->fit->pool, chunks, gather_moments, p);
  fq_chunks_add(chunks, p->n_moments, p->moments);
  *value = solve_last_layer(p);
  if (isnan(*value))
    return FDNNUQ_OK;
  fq_pool_run(p->fit->pool, chunks, gather_gradient, p);
  fq_chunks_add(chunks, p->n_sums, p->sums);
  fq_layers_gradient(p->layers, p->sums, gradient);
  fq_axpy(n, p->nu, weights, gradient);
  *value = (*value + p->sums[p->layers->n_sums] + p->nu * fq_dot(n, weights, weights)) / 2;
  return FDNNUQ_OK;
}

/* The mean square error where the latest loss was taken, over the held-out rows. The trained rows'
 * own bounds it below, in case the few that are held out are all easy. */
static double held_out_error(const projection *p) {
  const fq_rows *rows = p->rows;
  double sum = 0;
  for (size_t first = rows->trained; first < rows->count; first += FQ_BLOCK) {
    fq_pass pass = block_pass(p, first, rows->count, 0);
    find_features(p, first, &pass);
    const double *residual = find_residual(p, first, pass.count, 0);
    sum += fq_dot(pass.count * p->out_row, residual, residual);
  }
  return fmax(sum / (double)(rows->count - rows->trained),
              p->sums[p->layers->n_sums] / (double)rows->trained);
}

/* A ridge is the noise's variance over the weights' own, and what a fit cannot predict is its
 * noise. So all three fall with the held-out error. */
static void set_ridges(projection *p, double error) {
  double trained = (double)p->rows->trained;
  double share = fmin(error * trained / p->affine.error, 1);
  p->lambda = p->affine.ridge * share;
  p->mu = fmax(1e-6 * share, 1e-12 * trained);
  p->nu = 0.3 * error;
  fq_affine_residual(&p->affine, p->lambda, p->rows->count, p->spare, p->shrunk);
  fq_copy_rows(p->rows->count, p->n_out, p->spare, p->n_out, p->target, p->out_row);
}

static fdnnuq_status prepare(projection *p, fq_arena *arena) {
  const fq_rows *rows = p->rows;
  FQ_TRY(fq_affine_create(&p->affine, rows->trained, rows->count, rows->n_affine, rows->z,
                          rows->roots, p->n_out, rows->y, arena));
  size_t rank = p->affine.rank;
  size_t chunks = fq_chunks(rows->trained);
  p->n_moments = (rank + p->width + p->n_out) * p->stride;
  p->n_sums = p->layers->n_sums + FQ_MOST_LANES;
  p->n_work = fq_pass_doubles(p->layers, FQ_BLOCK) + FQ_BLOCK * (p->out_row + p->stride);
  p->target = fq_matrix(arena, rows->count, p->out_row);
  p->shrunk = fq_matrix(arena, rank, p->n_out);
  p->tapes = fq_matrix(arena, rows->count, 2 * p->layers->hidden * p->stride);
  p->phi = fq_matrix(arena, rows->count, p->stride);
  p->moments = fq_matrix(arena, chunks, p->n_moments);
  p->sums = fq_matrix(arena, chunks, p->n_sums);
  p->work = fq_matrix(arena, fq_pool_threads(p->fit->pool), p->n_work);
  p->minus_dc = fq_matrix(arena, rank, p->stride);
  p->minus_a = fq_matrix(arena, p->width, p->out_row);
  p->minus_at = fq_matrix(arena, p->n_out, p->stride);
  p->factor = fq_matrix(arena, p->width, p->width);
  p->b = fq_matrix(arena, rank, p->out_row);
  p->spare = fq_matrix(arena, fq_max(rows->count, p->width), p->n_out);
  return fq_arena_status(arena);
}

/* The held-out error of a start, once the ridges have settled to it. `gradient` is scratch. */
static double judge(projection *p, const double *weights, double *gradient) {
  double error = p->affine.error / (double)p->rows->trained;
  for (int round = 0; round < 3 && error < INFINITY; round++) {
    double value = NAN;
    set_ridges(p, error);
    loss(p, weights, &value, gradient);
    error = isfinite(value) ? held_out_error(p) : INFINITY;
  }
  return error;
}

/* Keeps in `best` the weights whose held-out error was least, and gives up once half of the work,
 * and 100 steps, have not lowered it. */
static fdnnuq_status descend(projection *p, fq_minimiser *search, double least, double *best) {
  const fq_network_fit *fit = p->fit;
  double goal = pow(fit->tolerance / p->rows->unit, 2);
  double ridges_for = least;
  size_t best_at = 0;
  while (search->iterations < fit->iterations && least > goal &&
         search->iterations < best_at + fq_max(best_at, 100)) {
    FQ_TRY(fq_minimiser_step(search));
    FQ_TRY(fq_report_steps(fit, search->iterations));
    bool stalled = search->stalled;
    if (stalled)
      FQ_TRY(fq_minimiser_refresh(search)); /* the latest loss was taken elsewhere */
    else if (search->iterations % STEPS_PER_CHECK && search->iterations < fit->iterations)
      continue;
    double error = held_out_error(p);
    if (error < least) {
      least = error;
      best_at = search->iterations;
      fq_copy(p->layers->n_weights, search->x, best);
    }
    if (least < ridges_for / 2) {
      set_ridges(p, ridges_for = least);
      if (fq_minimiser_refresh(search) != FDNNUQ_OK)
        break;
    } else if (stalled) {
      break;
    }
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_projection_train(const fq_network_fit *fit, const fq_rows *rows, fq_layers *layers,
                                  double *weights, const double *other) {
  FQ_SCRATCH(scratch);
  size_t n = layers->n_weights;
  projection p = {fit,
                  rows,
                  layers,
                  .dense = fq_dense(),
                  .width = layers->shape.width,
                  .stride = layers->stride,
                  .n_out = fit->n_out,
                  .out_row = fq_padded(fit->n_out)};
  double *moving = fq_vector(&scratch, n);
  FQ_TRY(prepare(&p, &scratch));
  double error = judge(&p, weights, moving);
  double other_error = other ? judge(&p, other, moving) : INFINITY;
  if (other_error < error) {
    error = other_error;
    fq_copy(n, other, weights);
  }
  if (fit->iterations && isfinite(error) && error > pow(fit->tolerance / rows->unit, 2) + 1e-28) {
    /* A short fit to a few rows would not repay the passes over a dense matrix. */
    bool brief = 3 * rows->trained < n && fit->iterations < n;
    fq_quasi_newton method = brief ? FQ_LBFGS : FQ_SCALED_BROYDEN;
    fq_minimiser search;
    fq_copy(n, weights, moving);
    set_ridges(&p, error);
    FQ_TRY(fq_minimiser_start(&search, &(fq_objective){n, loss, &p, method, .pool = fit->pool},
                              moving, &scratch));
    FQ_TRY(descend(&p, &search, error, weights));
  }
  fq_layers_set(layers, weights);
  return FDNNUQ_OK;
}
