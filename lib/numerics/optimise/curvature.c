#include "numerics/optimise/curvature.h"

#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* The pass over the matrix is cut into this many parts, whatever the number of threads. */
enum { PARTS = 4, USUAL_MEMORY = 30 };

fq_curvature *fq_curvature_create(const fq_objective *objective, fq_arena *arena) {
  fq_curvature *h = FQ_NEW(arena, fq_curvature, 1);
  if (!h)
    return NULL;
  size_t padded = fq_padded(objective->n);
  h->n = objective->n;
  h->pool = objective->pool;
  h->method = h->n > FQ_MOST_DENSE ? FQ_LBFGS : objective->method;
  double **vectors[] = {&h->direction, &h->p, &h->s,        &h->q,
                        &h->u,         &h->y, &h->gradient, &h->previous};
  for (size_t i = 0; i < FQ_COUNT(vectors); i++)
    *vectors[i] = fq_vector(arena, padded);
  if (h->method == FQ_LBFGS) {
    h->memory = objective->memory ? objective->memory : USUAL_MEMORY;
    h->steps = fq_matrix(arena, h->memory, h->n);
    h->changes = fq_matrix(arena, h->memory, h->n);
    h->products = fq_vector(arena, h->memory);
    h->shares = fq_vector(arena, h->memory);
  } else {
    h->matrix = fq_vector(arena, fq_triangle_row(padded));
    h->parts = fq_matrix(arena, PARTS, padded);
  }
  return h;
}

static void set_opposite(size_t n, const double *from, double *to) {
  for (size_t i = 0; i < n; i++)
    to[i] = -from[i];
}

static void clear_pending(fq_curvature *h) {
  h->scale = 1;
  fq_fill(h->n, 0, h->p);
  fq_fill(h->n, 0, h->q);
}

void fq_curvature_forget(fq_curvature *h, const double *gradient) {
  if (h->matrix) {
    if (h->updates)
      fq_fill(fq_triangle_row(fq_padded(h->n)), 0, h->matrix);
    for (size_t i = 0; i < h->n; i++)
      h->matrix[fq_triangle_row(i) + i] = 1;
    clear_pending(h);
    fq_fill(h->n, 0, h->u);
  }
  h->updates = 0;
  set_opposite(h->n, gradient, h->direction);
}

/* Parts of equal area. */
static size_t first_row(const fq_curvature *h, size_t part) {
  return fq_padded((size_t)((double)h->n * sqrt((double)part / PARTS)));
}

static void pass_part(void *context, size_t part, size_t thread) {
  fq_curvature *h = context;
  double *sum = h->parts + part * fq_padded(h->n);
  fq_fill(h->n, 0, sum);
  fq_rank_two update = {h->matrix, h->scale, h->p, h->s, h->q, h->u, h->gradient};
  fq_dense()->rank_two(&update, first_row(h, part), first_row(h, part + 1), sum);
}

static void aim_dense(fq_curvature *h, const double *gradient) {
  fq_copy(h->n, gradient, h->gradient);
  fq_pool_run(h->pool, PARTS, pass_part, h);
  clear_pending(h);
  set_opposite(h->n, h->parts, h->direction);
  for (size_t part = 1; part < PARTS; part++)
    fq_axpy(h->n, -1, h->parts + part * fq_padded(h->n), h->direction);
}

/* The two-loop recursion. */
static void aim_limited(fq_curvature *h, const double *gradient) {
  size_t n = h->n;
  size_t oldest = h->updates - fq_min(h->updates, h->memory);
  set_opposite(n, gradient, h->direction);
  for (size_t k = h->updates; k-- > oldest;) {
    size_t at = k % h->memory;
    h->shares[at] = fq_dot(n, h->steps + at * n, h->direction) / h->products[at];
    fq_axpy(n, -h->shares[at], h->changes + at * n, h->direction);
  }
  if (h->updates)
    fq_scale(n, h->scale, h->direction);
  for (size_t k = oldest; k < h->updates; k++) {
    size_t at = k % h->memory;
    double back = fq_dot(n, h->changes + at * n, h->direction) / h->products[at];
    fq_axpy(n, h->shares[at] - back, h->steps + at * n, h->direction);
  }
}

void fq_curvature_aim(fq_curvature *h, const double *gradient) {
  (h->matrix ? aim_dense : aim_limited)(h, gradient);
}

/* Broyden's family is H <- (H - u u' / y'u + phi y'u v v') / tau + s s' / y's, where u = H y and
 * v = s / y's - u / y'u. BFGS has phi = tau = 1. */
typedef struct {
  double phi, tau;
} family_member;

/* From b = s' inv(H) s / y's and h = y'H y / y's (Al-Baali, 1998). */
static family_member self_scaled(size_t n, double b, double h) {
  double a = b * h - 1;
  double shrink = fmin(1, 1 / b);
  if (n < 2 || !(a > 1e-12))
    return (family_member){1, shrink};
  double lower = fmin(1, h / ((1 + a) * (1 + sqrt(a / (1 + a)))));
  double theta = fmax((lower - 1) / a, fmin(1 / lower, 1 / b - 1));
  double sigma = 1 + a * theta;
  double root = pow(sigma, 1 / (1 - (double)n));
  return (family_member){(1 - theta) / sigma,
                         theta <= 0 ? fmin(shrink * root, sigma) : shrink * fmin(root, 1 / theta)};
}

/* One pass gives H g, and H y is its difference from the last direction. The update waits for the
 * next pass, and meanwhile corrects the direction as a sum of two vectors. */
static void learn_dense(fq_curvature *h, double length, double ys, double slope,
                        const double *gradient) {
  size_t n = h->n;
  double *previous = h->previous;
  fq_copy(n, h->direction, previous);
  aim_dense(h, gradient);
  for (size_t i = 0; i < n; i++) {
    h->s[i] = length * previous[i];
    h->u[i] = previous[i] - h->direction[i];
  }
  double yu = fq_dot(n, h->y, h->u);
  if (!(yu > 0))
    return;
  family_member member = {1, h->updates ? 1 : yu / ys};
  if (h->updates && h->method == FQ_SCALED_BROYDEN)
    member = self_scaled(n, -length * length * slope / ys, yu / ys);
  h->scale = 1 / member.tau;
  double ss = (h->scale * member.phi * yu / ys + 1) / ys;
  double su = -h->scale * member.phi / ys;
  double uu = h->scale * (member.phi - 1) / yu;
  double sg = fq_dot(n, h->s, gradient);
  double ug = fq_dot(n, h->u, gradient);
  for (size_t i = 0; i < n; i++) {
    h->p[i] = ss * h->s[i] + su * h->u[i];
    h->q[i] = su * h->s[i] + uu * h->u[i];
    h->direction[i] = h->scale * h->direction[i] - sg * h->p[i] - ug * h->q[i];
  }
  h->updates++;
}

static void learn_limited(fq_curvature *h, double length, double ys, const double *gradient) {
  size_t at = h->updates++ % h->memory;
  for (size_t i = 0; i < h->n; i++)
    h->steps[at * h->n + i] = length * h->direction[i];
  fq_copy(h->n, h->y, h->changes + at * h->n);
  h->products[at] = ys;
  h->scale = ys / fq_dot(h->n, h->y, h->y);
  aim_limited(h, gradient);
}

void fq_curvature_learn(fq_curvature *h, double length, const double *before,
                        const double *gradient) {
  fq_subtract(h->n, gradient, before, h->y);
  double slope = fq_dot(h->n, before, h->direction);
  double ys = length * fq_dot(h->n, h->y, h->direction);
  if (!(ys > -1e-8 * length * slope))
    fq_curvature_aim(h, gradient);
  else if (h->matrix)
    learn_dense(h, length, ys, slope, gradient);
  else
    learn_limited(h, length, ys, gradient);
}
