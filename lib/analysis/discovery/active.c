/* Regression on a set of active columns, and what every other column would add to it. */
#include "analysis/discovery/sparse.h"

#include "numerics/linalg.h"
#include <math.h>

fdnnuq_status fq_active_create(fq_active *self, const fq_moments *moments,
                               const fq_sparse_settings *settings, fq_progress *progress,
                               fq_arena *arena) {
  size_t terms = moments->data->terms;
  size_t room = fq_min(terms, moments->data->rows);
  *self = (fq_active){.moments = moments,
                      .settings = settings,
                      .progress = progress,
                      .terms = terms,
                      .room = room,
                      .members = FQ_NEW(arena, size_t, room),
                      .slots = FQ_NEW(arena, size_t, terms),
                      .allowed = FQ_NEW(arena, bool, terms),
                      .ridges = fq_vector(arena, room),
                      .inverse = fq_matrix(arena, room, room),
                      .whitened = fq_matrix(arena, room, terms),
                      .means = fq_vector(arena, room),
                      .variances = fq_vector(arena, room),
                      .novelty = fq_vector(arena, terms),
                      .pull = fq_vector(arena, terms),
                      .work = fq_matrix(arena, room, terms),
                      .projected = fq_vector(arena, room),
                      .held = FQ_NEW(arena, size_t, room),
                      .rival = FQ_NEW(arena, size_t, room)};
  return fq_arena_status(arena);
}

void fq_active_add(fq_active *self, size_t term, double ridge) {
  self->members[self->count] = term;
  self->ridges[self->count] = ridge;
  self->slots[term] = ++self->count;
}

void fq_active_remove(fq_active *self, size_t place) {
  size_t term = self->members[place];
  size_t last = --self->count;
  self->members[place] = self->members[last];
  self->ridges[place] = self->ridges[last];
  self->slots[self->members[place]] = place + 1;
  self->slots[term] = 0;
}

void fq_active_set(fq_active *self, size_t count, const size_t *members) {
  while (self->count)
    self->slots[self->members[--self->count]] = 0;
  for (size_t i = 0; i < count; i++)
    fq_active_add(self, members[i], 0);
}

void fq_active_allow_all(fq_active *self) {
  for (size_t j = 0; j < self->terms; j++)
    self->allowed[j] = self->moments->lengths[j] > 0;
}

/* A response that hardly varies is measured against its size, or rounding would count as signal. */
double fq_active_variance(const fq_active *self) {
  return fmax(self->moments->spreads[self->response], 1e-6) / self->moments->rows;
}

double fq_active_floor(const fq_active *self) {
  double floor = self->settings->noise_floor;
  return fmax(floor * floor * fq_active_variance(self), 1e-13 / self->moments->rows);
}

double fq_active_unit(const fq_active *self, size_t term) {
  return self->moments->lengths[self->terms + self->response] / self->moments->lengths[term];
}

static const double *cosines_of(const fq_active *self, size_t column) {
  return self->moments->cosines + column * self->moments->width;
}

static bool invert_factor(fq_active *self) {
  size_t k = self->count;
  double *factor = self->work;
  for (size_t i = 0; i < k; i++) {
    for (size_t j = 0; j <= i; j++)
      factor[i * k + j] = cosines_of(self, self->members[i])[self->members[j]];
    factor[i * k + i] += self->ridges[i];
  }
  if (fq_cholesky(k, factor) != FDNNUQ_OK)
    return false;
  fq_fill(k * k, 0, self->inverse);
  for (size_t i = 0; i < k; i++) {
    double *row = self->inverse + i * k;
    row[i] = 1;
    for (size_t j = 0; j < i; j++)
      fq_axpy(j + 1, -factor[i * k + j], self->inverse + j * k, row);
    fq_scale(i + 1, 1 / factor[i * k + i], row);
  }
  return true;
}

static void add_column_squares(size_t rows, size_t columns, double sign, const double *restrict a,
                               double *restrict sums) {
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++)
      sums[j] += sign * a[i * columns + j] * a[i * columns + j];
}

bool fq_active_refresh(fq_active *self) {
  size_t k = self->count;
  size_t terms = self->terms;
  const double *h = cosines_of(self, terms + self->response);
  fq_copy(terms, h, self->pull);
  fq_fill(terms, 1, self->novelty);
  self->misfit = 1;
  if (k == 0)
    return true;
  if (!invert_factor(self))
    return false;
  for (size_t i = 0; i < k; i++) {
    fq_copy(terms, cosines_of(self, self->members[i]), self->work + i * terms);
    self->means[i] = h[self->members[i]];
  }
  fq_gemm("NN", k, terms, k, 1, self->inverse, self->work, 0, self->whitened);
  fq_gemv('N', k, k, 1, self->inverse, self->means, 0, self->projected);
  fq_gemv('T', k, k, 1, self->inverse, self->projected, 0, self->means);
  fq_gemv('T', k, terms, -1, self->whitened, self->projected, 1, self->pull);
  fq_fill(k, 0, self->variances);
  add_column_squares(k, k, 1, self->inverse, self->variances);
  add_column_squares(k, terms, -1, self->whitened, self->novelty);
  self->misfit -= fq_dot(k, self->projected, self->projected);
  for (size_t i = 0; i < k; i++)
    self->misfit -= self->ridges[i] * self->means[i] * self->means[i];
  self->misfit = fmax(self->misfit, 0);
  return true;
}
