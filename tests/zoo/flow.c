/* Steady flow on a square, by a banded L D L' factorisation. */
#include "parts.h"

enum {
  MOST_CELLS = 32,
  MOST_NODES = (MOST_CELLS + 1) * (MOST_CELLS + 1),
  CHUNK = 16,
  STRIDE = MOST_CELLS + CHUNK, /* a column's band, and zeros for a chunk that reads past it */
  PAD = MOST_CELLS
};

/* Each thread keeps its last factorisation, for an adjoint at the same point. Unknowns are the
 * free nodes, with x running fastest, so the half bandwidth is n. */
static _Thread_local struct {
  const zoo_flow *flow;
  double k[MOST_CELLS * MOST_CELLS], u[MOST_NODES];
  double band[PAD + MOST_NODES][STRIDE]; /* after the padding, columns of L D from the diagonal */
  double inverse[PAD + MOST_NODES];      /* of D */
} kept;

/* Six times the stiffness between corners a and b of a cell, by a ^ b. */
static const double stiffness[] = {4, -1, -1, -2};

static size_t unknowns(const zoo_flow *flow) {
  return (flow->n - 1) * (flow->closed ? flow->n + 1 : flow->n - 1);
}

/* The unknown at node (i, j), or -1 if its value is held. */
static ptrdiff_t unknown_at(const zoo_flow *flow, size_t i, size_t j) {
  if (i == 0 || i == flow->n || (!flow->closed && (j == 0 || j == flow->n)))
    return -1;
  return (ptrdiff_t)((j - !flow->closed) * (flow->n - 1) + i - 1);
}

static void assemble(const zoo_flow *flow, const double *k, double *load) {
  size_t n = flow->n;
  memset(kept.band[PAD], 0, unknowns(flow) * sizeof kept.band[0]);
  memset(load, 0, unknowns(flow) * sizeof *load);
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < n; i++) {
      double scale = k[j * n + i] / 6;
      ptrdiff_t at[4];
      for (size_t a = 0; a < 4; a++)
        at[a] = unknown_at(flow, i + a % 2, j + a / 2);
      for (size_t a = 0; a < 4; a++) {
        if (at[a] < 0)
          continue;
        load[at[a]] += flow->source / (double)(4 * n * n) + (i == 0 ? 3 * scale * flow->left : 0);
        for (size_t b = a; b < 4; b++)
          if (at[b] >= 0)
            kept.band[PAD + at[a]][at[b] - at[a]] += scale * stiffness[a ^ b];
      }
    }
}

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

/* Each column gathers the updates of the n before it, a chunk at a time, in registers. */
static inline __attribute__((always_inline)) void
factorise(size_t count, size_t n, double (*band)[STRIDE], double *inverse) {
  for (size_t j = PAD; j < PAD + count; j++) {
    for (size_t first = 0; first < n; first += CHUNK) {
      quad *target = (quad *)(band[j] + first);
      quad sums[] = {target[0], target[1], target[2], target[3]};
      for (size_t back = n - first; back > 0; back--) {
        double multiplier = band[j - back][back] * inverse[j - back];
        const quad *source = (const quad *)(band[j - back] + back + first);
        for (size_t q = 0; q < 4; q++)
          sums[q] -= multiplier * source[q];
      }
      for (size_t q = 0; q < 4; q++)
        target[q] = sums[q];
    }
    inverse[j] = 1 / band[j][0];
  }
}

#ifdef __x86_64__
__attribute__((target("avx"))) static void factorise_wide(size_t count, size_t n) {
  factorise(count, n, kept.band, kept.inverse);
}
#endif

static void factorise_best(size_t count, size_t n) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) {
    factorise_wide(count, n);
    return;
  }
#endif
  factorise(count, n, kept.band, kept.inverse);
}

/* Solves in place; v has PAD zeros after its end. */
static void substitute(const zoo_flow *flow, double *restrict v) {
  size_t count = unknowns(flow);
  for (size_t j = 0; j < count; j++) {
    double multiplier = v[j] * kept.inverse[PAD + j];
    for (size_t d = 1; d <= flow->n; d++)
      v[j + d] -= multiplier * kept.band[PAD + j][d];
  }
  for (size_t j = count; j-- > 0;) {
    double sums[4] = {0};
    for (size_t d = flow->n; d > 0; d -= 4)
      for (size_t q = 0; q < 4; q++)
        sums[q] += kept.band[PAD + j][d - q] * v[j + d - q];
    v[j] = (v[j] - (sums[0] + sums[1]) - (sums[2] + sums[3])) * kept.inverse[PAD + j];
  }
}

/* Spreads the unknowns over all nodes. */
static void expand(const zoo_flow *flow, const double *v, double left, double *nodal) {
  for (size_t j = 0; j <= flow->n; j++)
    for (size_t i = 0; i <= flow->n; i++) {
      ptrdiff_t at = unknown_at(flow, i, j);
      nodal[j * (flow->n + 1) + i] = at >= 0 ? v[at] : i == 0 ? left : 0;
    }
}

static bool update(const zoo_flow *flow, const double *k) {
  size_t bytes = flow->n * flow->n * sizeof *k;
  if (kept.flow == flow && memcmp(kept.k, k, bytes) == 0)
    return true;
  double v[MOST_NODES + PAD] = {0};
  kept.flow = NULL;
  assemble(flow, k, v);
  factorise_best(unknowns(flow), flow->n);
  for (size_t j = 0; j < unknowns(flow); j++)
    if (!(kept.inverse[PAD + j] > 0 && isfinite(kept.inverse[PAD + j])))
      return false;
  substitute(flow, v);
  expand(flow, v, flow->left, kept.u);
  memcpy(kept.k, k, bytes);
  kept.flow = flow;
  return true;
}

/* The cell (i, j) that holds a sensor, and the bilinear weights of its corners. */
static void place_sensor(const zoo_flow *flow, size_t sensor, size_t *cell, double *weights) {
  size_t steps[] = {sensor / flow->sensors + 1, sensor % flow->sensors + 1};
  double offset[2];
  for (size_t axis = 0; axis < 2; axis++) {
    cell[axis] = steps[axis] * flow->n / (flow->sensors + 1);
    offset[axis] =
        (double)(steps[axis] * flow->n) / (double)(flow->sensors + 1) - (double)cell[axis];
  }
  for (size_t a = 0; a < 4; a++)
    weights[a] = (a % 2 ? offset[0] : 1 - offset[0]) * (a / 2 ? offset[1] : 1 - offset[1]);
}

int32_t zoo_flow_solve(const zoo_flow *flow, const double *k, double *y) {
  if (!update(flow, k))
    return 1;
  for (size_t sensor = 0; sensor < flow->sensors * flow->sensors; sensor++) {
    size_t cell[2];
    double weights[4];
    place_sensor(flow, sensor, cell, weights);
    y[sensor] = 0;
    for (size_t a = 0; a < 4; a++)
      y[sensor] += weights[a] * kept.u[(cell[1] + a / 2) * (flow->n + 1) + cell[0] + a % 2];
  }
  return 0;
}

int32_t zoo_flow_adjoint(const zoo_flow *flow, const double *k, const double *v, double *in_log_k) {
  if (!update(flow, k))
    return 1;
  double load[MOST_NODES + PAD] = {0};
  for (size_t sensor = 0; sensor < flow->sensors * flow->sensors; sensor++) {
    size_t cell[2];
    double weights[4];
    place_sensor(flow, sensor, cell, weights);
    for (size_t a = 0; a < 4; a++) {
      ptrdiff_t at = unknown_at(flow, cell[0] + a % 2, cell[1] + a / 2);
      if (at >= 0)
        load[at] += weights[a] * v[sensor];
    }
  }
  substitute(flow, load);
  double dual[MOST_NODES];
  expand(flow, load, 0, dual);
  size_t n = flow->n;
  size_t corners[] = {0, 1, n + 1, n + 2};
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < n; i++) {
      size_t node = j * (n + 1) + i;
      double sum = 0;
      for (size_t a = 0; a < 4; a++)
        for (size_t b = 0; b < 4; b++)
          sum += dual[node + corners[a]] * stiffness[a ^ b] * kept.u[node + corners[b]];
      in_log_k[j * n + i] = -k[j * n + i] / 6 * sum;
    }
  return 0;
}
