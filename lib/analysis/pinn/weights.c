#include "analysis/pinn/weights.h"

#include "numerics/linalg.h"
#include <math.h>

/* Terms below this share of their root mean square over time count as that large. */
#define LEAST_TERMS 0.01
/* Before anything is known, a state is taken to cross its scale this often in the span. */
#define CROSSINGS 10
#define LEAST_MISFIT 1e-10
#define MOST_CORRELATION 0.9

/* Increments vary about zero, and levels about their mean unless they are constant. */
static double spread_of(const fq_pinn_series *series) {
  double n = (double)series->count;
  double mean = 0;
  double sum = 0;
  for (size_t k = 0; !series->from && k < series->count; k++)
    mean += series->values[k] / n;
  for (size_t k = 0; k < series->count; k++)
    sum += (series->values[k] - mean) * (series->values[k] - mean);
  double spread = sqrt(sum / n);
  return spread > 1e-9 * fabs(mean) ? spread : fabs(mean);
}

/* How far a series shows state i to move, or 0 if it involves others. */
static double reach_of(const fdnnuq_pinn *pinn, const fq_pinn_series *series, size_t i) {
  double share = series->shares[i];
  double reach = 0;
  if (fq_dot(pinn->n_states, series->shares, series->shares) != share * share)
    return 0;
  for (size_t k = 0; k < series->count; k++) {
    double value = series->values[k] / share;
    reach = series->from ? reach + fabs(value) : fmax(reach, fabs(value - pinn->start[i]));
  }
  return reach;
}

void fq_guess_scales(const fdnnuq_pinn *pinn, double *scales) {
  double logs = 0;
  size_t known = 0;
  for (size_t i = 0; i < pinn->n_states; i++) {
    scales[i] = pinn->scales[i];
    for (size_t s = 0; pinn->scales[i] == 0 && s < pinn->n_series; s++)
      scales[i] = fmax(scales[i], reach_of(pinn, pinn->series + s, i));
    logs += scales[i] > 0 ? log(scales[i]) : 0;
    known += scales[i] > 0;
  }
  double usual = known ? exp(logs / (double)known) : spread_of(pinn->series);
  for (size_t i = 0; i < pinn->n_states; i++)
    if (scales[i] == 0)
      scales[i] = fmax(fabs(pinn->start[i]), usual > 0 ? usual : 1);
}

void fq_update_scales(const fq_loss *loss) {
  for (size_t i = 0; i < loss->pinn->n_states; i++) {
    double reach = 0.03;
    for (size_t k = 0; k < loss->points; k++)
      reach = fmax(reach, fabs(loss->traces[i].raw.y[k]));
    fq_curve_rescale(loss->curves + i, reach * loss->curves[i].scale);
  }
}

double fq_weigh_data(const fq_loss *loss) {
  const fdnnuq_pinn *pinn = loss->pinn;
  double *weights = loss->squares.weights + loss->squares.rows[fq_loss_data_block(loss)];
  double total = 0;
  size_t count = 0;
  for (const fq_pinn_series *series = pinn->series; series < pinn->series + pinn->n_series;
       series++) {
    double spread = spread_of(series);
    /* A series of zeros is measured against the states in it. */
    for (size_t i = 0; spread_of(series) == 0 && i < pinn->n_states; i++)
      spread += fabs(series->shares[i]) * loss->curves[i].scale;
    for (size_t k = 0; k < series->count; k++, count++) {
      weights[count] = 1 / (series->sd ? series->sd[k] : spread);
      total += pow(weights[count] * spread, 2);
    }
  }
  fq_scale(count, 1 / sqrt(total), weights);
  return pinn->series->sd ? (double)count / total : 0;
}

/* |left side| + sum_j |df/dx_j| |x_j|, where no x_j counts for more than it moves. */
static double terms_at(const fq_loss *loss, size_t i, size_t k) {
  size_t n = loss->pinn->n_states;
  const fq_arguments *x = &loss->rates.states;
  double sum = fabs(loss->derivatives[i * loss->points + k]) + fabs(loss->rates.values[k * n + i]);
  for (size_t j = 0; j < x->length; j++) {
    double size = fabs(x->values[k * x->length + j]);
    double scale = loss->curves[j % n].scale;
    sum += fabs(x->jacobian[(k * n + i) * x->length + j]) * (size < scale ? size : scale);
  }
  return sum / 2;
}

void fq_weigh_equations(const fq_loss *loss, double weight, bool by_terms) {
  size_t points = loss->points;
  double root = sqrt(weight / (double)(points * loss->pinn->n_states));
  for (size_t i = 0; i < loss->pinn->n_states; i++) {
    double *weights = loss->squares.weights + loss->squares.rows[i];
    double crossing = loss->curves[i].scale * fq_curve_pace(loss->curves + i) / 2;
    for (size_t k = 0; k < points; k++)
      weights[k] = by_terms ? terms_at(loss, i, k) : CROSSINGS * crossing;
    double least = LEAST_TERMS * fmax(sqrt(fq_dot(points, weights, weights) / points), crossing);
    for (size_t k = 0; k < points; k++)
      weights[k] = root / sqrt(weights[k] * weights[k] + least * least);
    /* A Caputo equation says nothing at the start. */
    if (loss->pinn->orders[i] != FQ_NO_ORDER)
      weights[0] = 0;
    /* At a break the rate may belong to either side. */
    for (size_t b = 0; b < loss->pinn->n_breaks; b++)
      for (size_t k = 0; k < points; k++)
        if (fabs(loss->rates.times[k] - loss->pinn->breaks[b]) * fq_curve_pace(loss->curves) < 1e-9)
          weights[k] = 0;
  }
}

double fq_neighbour_correlation(size_t count, const double *residuals) {
  double together = fq_dot(count - 1, residuals, residuals + 1);
  return together > 0 ? fmin(together / fq_dot(count, residuals, residuals), MOST_CORRELATION) : 0;
}

/* Residuals with a correlation r between neighbours count (1 + r) / (1 - r) times. The equations'
 * residuals are what the networks cannot follow, which has as many degrees of freedom as units. */
double fq_error_variance(const fq_loss *loss) {
  const fq_squares *squares = &loss->squares;
  size_t first = fq_loss_data_block(loss);
  size_t last = fq_loss_prior_block(loss);
  const double *errors = squares->residuals + squares->rows[first];
  size_t count = squares->rows[last] - squares->rows[first];
  double sum = fq_squares_sum(squares, first, last) + LEAST_MISFIT;
  double r = fq_neighbour_correlation(count, errors);
  return sum / (double)count * (1 + r) / (1 - r) +
         fq_squares_sum(squares, 0, first) / (double)loss->curves->width;
}

/* Brownian motion that moves by `roughness` over the span has the energy 4 mean(u_tau^2) / r^2. */
void fq_weigh_priors(const fq_loss *loss, double variance, double roughness) {
  const size_t *rows = loss->squares.rows;
  size_t first = fq_loss_prior_block(loss);
  for (size_t block = first; block < loss->squares.n_blocks; block++) {
    size_t count = rows[block + 1] - rows[block];
    double spread = (block - first) % 2 ? FQ_RAW_SPREAD : roughness / 2;
    fq_fill(count, sqrt(variance / (double)fq_max(count, 1)) / spread,
            loss->squares.weights + rows[block]);
  }
}
