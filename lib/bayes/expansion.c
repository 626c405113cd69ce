/* Nystrom's method. With L L' the correlation of some landmarks, the functions F = K(., landmarks)
 * L^-T give a field F c whose covariance is that of the true one's best prediction from them. A
 * sample of the points picks the leading combinations of F, and all the points then rotate those
 * into orthogonal modes. */
#include "bayes/expansion.h"

#include "base/interrupt.h"
#include "base/random.h"
#include "numerics/linalg.h"
#include <math.h>

enum {
  FEWEST_LANDMARKS = 400,
  MOST_LANDMARKS_FOR_A_SHARE = 1600,
  MOST_LANDMARKS = 4000,
  LANDMARKS_A_MODE = 4,
  SAMPLES_A_LANDMARK = 6,
  BLOCK = 256
};

typedef struct {
  const fq_point_set *set;
  const fq_correlation *correlation;
  fq_arena *arena;
  fq_point_set sample;
  size_t rank;
  double *landmarks;          /* [dim][rank] */
  double *factor;             /* L */
  double *vectors, *spectrum; /* of F'F on the sample */
  double *block;              /* [BLOCK][rank] */
} nystrom;

/* All the points if they are few, or else one from each of `count` strata of equal weight. */
static fdnnuq_status take_sample(nystrom *self, size_t count) {
  const fq_point_set *set = self->set;
  self->sample = *set;
  if (set->count <= count)
    return FDNNUQ_OK;
  self->sample = (fq_point_set){count, set->dim, fq_matrix(self->arena, count, set->dim),
                                fq_vector(self->arena, count)};
  FQ_TRY(fq_arena_status(self->arena));
  fq_fill(count, 1 / (double)count, self->sample.weights);
  fdnnuq_random random = fq_random_stream(0, "field sample", 0);
  double passed = set->weights[0];
  for (size_t k = 0, i = 0; k < count; k++) {
    double wanted = ((double)k + fq_random_uniform(&random)) / (double)count;
    while (passed < wanted && i + 1 < set->count)
      passed += set->weights[++i];
    fq_copy(set->dim, set->points + i * set->dim, self->sample.points + k * set->dim);
  }
  return FDNNUQ_OK;
}

/* Each landmark is the point furthest from those before it. */
static fdnnuq_status choose_landmarks(nystrom *self) {
  const fq_point_set *set = self->set;
  double *nearest = fq_vector(self->arena, set->count);
  self->landmarks = fq_matrix(self->arena, set->dim, self->rank);
  FQ_TRY(fq_arena_status(self->arena));
  fq_fill(set->count, INFINITY, nearest);
  for (size_t k = 0, next = 0; k < self->rank; k++) {
    FQ_TRY(fq_interrupt_poll());
    const double *landmark = set->points + next * set->dim;
    for (size_t axis = 0; axis < set->dim; axis++)
      self->landmarks[axis * self->rank + k] = landmark[axis];
    double furthest = 0;
    for (size_t i = 0; i < set->count; i++) {
      double square = 0;
      for (size_t axis = 0; axis < set->dim; axis++) {
        double gap = set->points[i * set->dim + axis] - landmark[axis];
        square += gap * gap;
      }
      nearest[i] = square < nearest[i] ? square : nearest[i];
      if (nearest[i] > furthest) {
        furthest = nearest[i];
        next = i;
      }
    }
  }
  return FDNNUQ_OK;
}

/* A point's correlations with the landmarks. Its coordinates stand `stride` apart. */
static void correlate_point(const nystrom *self, const double *point, size_t stride,
                            double *restrict row) {
  fq_fill(self->rank, 0, row);
  for (size_t axis = 0; axis < self->set->dim; axis++)
    for (size_t k = 0; k < self->rank; k++) {
      double gap = self->landmarks[axis * self->rank + k] - point[axis * stride];
      row[k] += gap * gap;
    }
  fq_correlate(self->correlation, self->rank, row);
}

/* Fills the block from point `first` on. Returns its number of rows. */
static size_t correlate_block(const nystrom *self, const fq_point_set *set, size_t first) {
  size_t rows = fq_min(BLOCK, set->count - first);
  for (size_t i = 0; i < rows; i++)
    correlate_point(self, set->points + (first + i) * set->dim, 1, self->block + i * self->rank);
  return rows;
}

/* Adds A' diag(weights) A to the lower triangle, and spoils A. */
static void add_gram(size_t rows, size_t columns, const double *weights, double *a, double *gram) {
  for (size_t i = 0; i < rows; i++)
    fq_scale(columns, sqrt(weights[i]), a + i * columns);
  fq_add_gram('T', columns, rows, a, gram, columns);
}

static fdnnuq_status survey(nystrom *self) {
  size_t rank = self->rank;
  FQ_TRY(take_sample(self, SAMPLES_A_LANDMARK * rank));
  FQ_TRY(choose_landmarks(self));
  self->factor = fq_matrix(self->arena, rank, rank);
  self->vectors = fq_matrix(self->arena, rank, rank);
  self->spectrum = fq_vector(self->arena, rank);
  self->block = fq_matrix(self->arena, BLOCK, rank);
  FQ_TRY(fq_arena_status(self->arena));
  for (size_t k = 0; k < rank; k++) {
    correlate_point(self, self->landmarks + k, rank, self->factor + k * rank);
    /* Smooth correlations, and repeated points, make the matrix singular. */
    self->factor[k * rank + k] += 1e-10 * (double)rank;
  }
  FQ_TRY(fq_cholesky(rank, self->factor));
  for (size_t first = 0; first < self->sample.count; first += BLOCK) {
    FQ_TRY(fq_interrupt_poll());
    size_t rows = correlate_block(self, &self->sample, first);
    fq_divide_by_factor('T', self->rank, self->factor, rows, self->block);
    add_gram(rows, rank, self->sample.weights + first, self->block, self->vectors);
  }
  return fq_eigen(rank, self->vectors, self->spectrum);
}

/* The fewest of the n variances that sum to `share`, or n + 1. */
static size_t enough_for(double share, size_t n, const double *variances) {
  for (size_t k = 0; k < n; k++) {
    share -= variances[k];
    if (share <= 0)
      return k + 1;
  }
  return n + 1;
}

/* The leading `width` combinations at all points, [count][width], and their rotation. */
typedef struct {
  size_t width;
  double *values, *rotation, *variances;
} candidates;

static fdnnuq_status extend(nystrom *self, size_t n_modes, candidates *out) {
  size_t width = fq_min(self->rank, n_modes + n_modes / 2 + 10);
  *out = (candidates){width, fq_matrix(self->arena, self->set->count, width),
                      fq_matrix(self->arena, width, width), fq_vector(self->arena, width)};
  FQ_TRY(fq_arena_status(self->arena));
  fq_divide_by_factor('N', self->rank, self->factor, width, self->vectors);
  for (size_t first = 0; first < self->set->count; first += BLOCK) {
    FQ_TRY(fq_interrupt_poll());
    size_t rows = correlate_block(self, self->set, first);
    double *values = out->values + first * width;
    fq_gemm("NT", rows, width, self->rank, 1, self->block, self->vectors, 0, values);
    fq_copy(rows * width, values, self->block);
    add_gram(rows, width, self->set->weights + first, self->block, out->rotation);
  }
  return fq_eigen(width, out->rotation, out->variances);
}

/* Each mode is made positive at its first point of some size, so that signs do not hang on BLAS. */
static fdnnuq_status keep(fq_expansion *out, fq_arena *arena, size_t count, size_t n_modes,
                          const candidates *found) {
  *out = (fq_expansion){n_modes, fq_matrix(arena, n_modes, count),
                        fq_clone(arena, n_modes, found->variances)};
  FQ_TRY(fq_arena_status(arena));
  fq_gemm("NT", n_modes, count, found->width, 1, found->rotation, found->values, 0, out->modes);
  for (size_t k = 0; k < n_modes; k++) {
    double *mode = out->modes + k * count;
    out->variances[k] = fmax(out->variances[k], 0);
    size_t i = 0;
    while (i + 1 < count && mode[i] * mode[i] < out->variances[k] / 2)
      i++;
    fq_scale(count, mode[i] < 0 ? -1 : 1, mode);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_expand(fq_expansion *out, fq_arena *arena, const fq_point_set *set,
                        const fq_correlation *correlation, size_t n_modes, double share) {
  size_t most = fq_min(set->count, n_modes ? MOST_LANDMARKS : MOST_LANDMARKS_FOR_A_SHARE);
  for (size_t rank = fq_max(FEWEST_LANDMARKS, LANDMARKS_A_MODE * n_modes);; rank *= 2) {
    FQ_SCRATCH(scratch);
    nystrom self = {set, correlation, &scratch, .rank = fq_min(rank, most)};
    FQ_TRY(survey(&self));
    size_t wanted = n_modes ? n_modes : enough_for(share, self.rank, self.spectrum);
    if (wanted <= (rank < most ? rank / LANDMARKS_A_MODE : most)) {
      candidates found;
      FQ_TRY(extend(&self, wanted, &found));
      wanted = n_modes ? n_modes : enough_for(share, found.width, found.variances);
      if (wanted <= found.width)
        return keep(out, arena, set->count, wanted, &found);
    }
    FQ_REQUIRE(rank < most,
               "variance=%g takes more modes than are searched for, about 1000; lower it, give "
               "modes=, or check that the lengths are in the points' unit",
               share);
  }
}
