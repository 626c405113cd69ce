/* One Gauss-Newton step in the outer weights, with no prior on the parameters' levels and with each
 * unknown in its own units, says where the data would put each parameter and how surely. */
#include "analysis/pinn/pull.h"

#include "analysis/pinn/weights.h"
#include "numerics/linalg.h"
#include <math.h>

/* Beside a diagonal of ones: just enough to factorise the networks' nearly dependent columns. */
#define RIDGE 1e-10
/* In squared standard errors, the distance from its guess that noise cannot explain, */
#define SIGNIFICANT 9
/* and in standard errors, the bias that matters. */
#define BIAS 0.1
/* A parameter whose standard error is this many raw units is not determined at all. */
#define FAINT 1e3

typedef struct {
  const fq_loss *loss;
  size_t n;
  double *factor, *units; /* of the Gram matrix, once each unknown is divided by its unit */
  double *step, *level, *solved;
  double variance; /* of one datum */
} newton;

static fdnnuq_status evaluate_freely(fq_loss *loss, newton *self) {
  const fq_squares *squares = &loss->squares;
  size_t first = fq_loss_prior_block(loss);
  size_t count = squares->rows[squares->n_blocks] - squares->rows[first];
  FQ_SCRATCH(scratch);
  double *kept = fq_clone(&scratch, count, squares->weights + squares->rows[first]);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t block = first + 1; block < squares->n_blocks; block += 2)
    fq_fill(squares->rows[block + 1] - squares->rows[block], 0,
            squares->weights + squares->rows[block]);
  double value = 0;
  fdnnuq_status status = fq_loss_evaluate(loss, true, &value);
  if (status == FDNNUQ_OK) {
    fq_squares_pull(squares, self->step);
    fq_squares_gram(squares, self->factor);
  }
  fq_copy(count, kept, squares->weights + squares->rows[first]);
  return status;
}

static bool solve(const newton *self) {
  size_t n = self->n;
  for (size_t i = 0; i < n; i++) {
    double diagonal = self->factor[i * n + i];
    self->units[i] = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
    for (size_t j = 0; j < i; j++)
      self->factor[i * n + j] = self->factor[i * n + j] * self->units[i] * self->units[j];
    self->factor[i * n + i] = 1 + RIDGE;
    self->step[i] *= -self->units[i];
  }
  if (fq_cholesky(n, self->factor) != FDNNUQ_OK)
    return false;
  fq_cholesky_solve(n, self->factor, 1, self->step);
  return true;
}

/* A parameter's mean over the span. */
typedef struct {
  double value, gain; /* the latter per raw unit */
  double move, error;
} estimate;

static estimate estimate_of(const newton *self, size_t c) {
  const fq_loss *loss = self->loss;
  const fq_trace *trace = loss->traces + c;
  size_t columns = trace->raw.columns;
  double share = 1 / (double)loss->points;
  estimate mean = {0};
  fq_fill(self->n, 0, self->level);
  for (size_t k = 0; k < loss->points; k++) {
    mean.value += share * trace->values[k];
    mean.gain += share * trace->gain[k];
    fq_axpy(columns, share * trace->gain[k], trace->raw.by + k * columns,
            self->level + loss->squares.columns[c]);
  }
  for (size_t i = 0; i < self->n; i++)
    self->solved[i] = self->level[i] *= self->units[i];
  fq_cholesky_solve(self->n, self->factor, 1, self->solved);
  mean.move = fq_dot(self->n, self->level, self->step);
  mean.error = sqrt(self->variance * fq_dot(self->n, self->level, self->solved));
  mean.error = mean.error > 0 ? mean.error : INFINITY;
  return mean;
}

static bool is_unbounded(const fq_curve *curve) {
  return isinf(curve->lower) && isinf(curve->upper);
}

/* Without bounds, a guess that is much too large is only one raw unit away, but makes that unit too
 * coarse. */
static bool is_far(const fq_curve *curve, double wanted, double noise) {
  bool dwarfed = is_unbounded(curve) && fabs(wanted) < curve->scale * exp(-FQ_RAW_SPREAD);
  return dwarfed ? fabs(wanted) > noise
                 : fabs(fq_curve_raw(curve, wanted)) > FQ_RAW_SPREAD &&
                       fabs(wanted - curve->origin) > noise;
}

/* One that presses on a bound is held by that. An unbounded curve's scale also sets how much it is
 * smoothed, so a poor one matters even when its mean is unbiased. */
static bool is_held(const fq_curve *curve, estimate mean, double significant) {
  double wanted = mean.value + mean.move;
  bool misscaled = curve->n_weights > 1 && is_unbounded(curve);
  return wanted > curve->lower && wanted < curve->upper &&
         is_far(curve, wanted, sqrt(significant) * mean.error) &&
         (misscaled || fabs(mean.move) > BIAS * mean.error);
}

fdnnuq_status fq_pull_measure(fq_loss *loss, fq_pull *pull) {
  const fdnnuq_pinn *pinn = loss->pinn;
  size_t n = fq_loss_choose(loss, false);
  FQ_SCRATCH(scratch);
  newton self = {loss,
                 n,
                 fq_matrix(&scratch, n, n),
                 fq_vector(&scratch, n),
                 fq_vector(&scratch, n),
                 fq_vector(&scratch, n),
                 fq_vector(&scratch, n)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(evaluate_freely(loss, &self));
  const size_t *rows = loss->squares.rows;
  double data = (double)(rows[fq_loss_prior_block(loss)] - rows[fq_loss_data_block(loss)]);
  /* Of few data, no parameter can remove that many variances. */
  double significant = fmin(SIGNIFICANT, data / 2);
  self.variance = fq_squares_sum(&loss->squares, 0, fq_loss_prior_block(loss)) / data;
  *pull = (fq_pull){.chance = significant / data};
  bool solved = solve(&self);
  for (size_t p = pinn->n_parameters; p-- > 0;) {
    const fq_curve *curve = loss->curves + pinn->n_states + p;
    pull->wanted[p] = curve->origin;
    if (!solved || !curve->n_weights)
      continue;
    estimate mean = estimate_of(&self, pinn->n_states + p);
    pull->faint |= mean.error > FAINT * mean.gain;
    if (is_held(curve, mean, significant)) {
      pull->wanted[p] = mean.value + mean.move;
      pull->held = true;
      pull->worst = p;
    }
  }
  return FDNNUQ_OK;
}
