/* A prime is d/dx, and a bar is dy/d. The gradient of y' is the x-derivative of the gradient of y,
 * so the backward pass carries a primed copy of each cotangent. */
#include "surrogate/tangent.h"

#include "numerics/linalg.h"

/* One point of a forward pass. The other arrays are [hidden][width]. */
typedef struct point {
  const fq_layers *layers;
  const double *weights;
  double x;
  const double *s, *phi; /* layers lie `gap` apart */
  size_t gap;
  double *s_prime, *phi_prime, *phi_bar, *phi_bar_prime;
  double *delta, *delta_prime; /* [width]: bars of one layer's argument to tanh */
} point;

size_t fq_tangent_doubles(const fq_layers *layers) {
  return fq_pass_doubles(layers, FQ_BLOCK) + (4 * layers->hidden + 2) * layers->shape.width;
}

static void carry_forward(const point *at) {
  size_t width = at->layers->shape.width;
  size_t hidden = at->layers->hidden;
  for (size_t j = 0; j < hidden; j++) {
    const double *matrix = at->weights + at->layers->matrices[j].flat;
    const double *s = at->s + j * at->gap;
    double *s_prime = at->s_prime + j * width;
    double *phi_prime = at->phi_prime + j * width;
    if (j == 0) {
      for (size_t u = 0; u < width; u++)
        phi_prime[u] = s_prime[u] = (1 - s[u] * s[u]) * matrix[2 * u];
      continue;
    }
    for (size_t u = 0; u < width; u++)
      s_prime[u] = (1 - s[u] * s[u]) * fq_dot(width, matrix + u * (width + 1), phi_prime - width);
    fq_gemv('T', j + 1, width, 1, at->s_prime, at->layers->memory + j * hidden, 0, phi_prime);
  }
}

static void find_deltas(const point *at, size_t j) {
  size_t width = at->layers->shape.width;
  size_t hidden = at->layers->hidden;
  const double *s = at->s + j * at->gap;
  const double *s_prime = at->s_prime + j * width;
  fq_fill(2 * width, 0, at->delta);
  for (size_t i = j; i < hidden; i++) {
    double share = at->layers->memory[i * hidden + j];
    fq_axpy(width, share, at->phi_bar + i * width, at->delta);
    fq_axpy(width, share, at->phi_bar_prime + i * width, at->delta_prime);
  }
  for (size_t u = 0; u < width; u++) {
    double steepness = 1 - s[u] * s[u];
    at->delta_prime[u] = steepness * at->delta_prime[u] - 2 * s[u] * s_prime[u] * at->delta[u];
    at->delta[u] *= steepness;
  }
}

/* by = delta (from, 1)', and slope_by is its derivative. */
static inline void write_matrix(const point *at, size_t n_from, const double *from,
                                const double *from_prime, double *by, double *slope_by) {
  size_t width = at->layers->shape.width;
  for (size_t u = 0; u < width; u++, by += n_from + 1) {
    for (size_t v = 0; v < n_from; v++)
      by[v] = at->delta[u] * from[v];
    by[n_from] = at->delta[u];
  }
  for (size_t u = 0; slope_by && u < width; u++, slope_by += n_from + 1) {
    for (size_t v = 0; v < n_from; v++)
      slope_by[v] = at->delta_prime[u] * from[v] + at->delta[u] * from_prime[v];
    slope_by[n_from] = at->delta_prime[u];
  }
}

static void carry_back(const point *at, double *by, double *slope_by) {
  static const double one = 1;
  size_t width = at->layers->shape.width;
  size_t hidden = at->layers->hidden;
  fq_fill(2 * hidden * width, 0, at->phi_bar);
  fq_copy(width, at->weights + at->layers->n_hidden_weights, at->phi_bar + (hidden - 1) * width);
  for (size_t j = hidden - 1; j > 0; j--) {
    size_t flat = at->layers->matrices[j].flat;
    size_t below = (j - 1) * width;
    find_deltas(at, j);
    write_matrix(at, width, at->phi + (j - 1) * at->gap, at->phi_prime + below, by + flat,
                 slope_by ? slope_by + flat : NULL);
    for (size_t u = 0; u < width; u++) {
      const double *row = at->weights + flat + u * (width + 1);
      fq_axpy(width, at->delta[u], row, at->phi_bar + below);
      fq_axpy(width, at->delta_prime[u], row, at->phi_bar_prime + below);
    }
  }
  find_deltas(at, 0);
  write_matrix(at, 1, &at->x, &one, by, slope_by);
}

static void write_features(size_t width, const double *phi, double constant, double x, double *to) {
  fq_copy(width, phi, to);
  to[width] = constant;
  to[width + 1] = x;
}

static void differentiate(const point *at, const fq_tangents *out, size_t k) {
  const fq_layers *layers = at->layers;
  size_t width = layers->shape.width;
  const double *last = at->weights + layers->n_hidden_weights;
  const double *top_prime = at->phi_prime + (layers->hidden - 1) * width;
  carry_forward(at);
  out->slope[k] = fq_dot(width, last, top_prime) + last[width + 1];
  if (!out->columns)
    return;
  double *by = out->by + k * out->row;
  double *slope_by = out->slope_by ? out->slope_by + k * out->row : NULL;
  size_t inner = out->columns - layers->features;
  write_features(width, at->phi + (layers->hidden - 1) * at->gap, 1, at->x, by + inner);
  if (slope_by)
    write_features(width, top_prime, 0, 1, slope_by + inner);
  if (inner)
    carry_back(at, by, slope_by);
}

void fq_layers_tangents(const fq_layers *layers, const double *weights, size_t count,
                        const double *x, const fq_tangents *out, double *work) {
  size_t all = layers->hidden * layers->shape.width;
  double *own = work + fq_pass_doubles(layers, FQ_BLOCK);
  point at = {.layers = layers,
              .weights = weights,
              .s_prime = own,
              .phi_prime = own + all,
              .phi_bar = own + 2 * all,
              .phi_bar_prime = own + 3 * all,
              .delta = own + 4 * all,
              .delta_prime = own + 4 * all + layers->shape.width};
  for (size_t first = 0; first < count; first += FQ_BLOCK) {
    fq_pass pass = fq_pass_over(layers, fq_min(FQ_BLOCK, count - first), x + first, work);
    fq_layers_forward(layers, &pass);
    at.gap = pass.count * layers->stride;
    for (size_t i = 0; i < pass.count; i++) {
      out->y[first + i] = pass.y[i * fq_padded(1)];
      if (!out->slope)
        continue;
      at.x = pass.x[i];
      at.s = pass.activations + i * layers->stride;
      at.phi = pass.states + i * layers->stride;
      differentiate(&at, out, first + i);
    }
  }
}
