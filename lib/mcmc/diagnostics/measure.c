/* Runs requests over every parameter. */
#include "mcmc/diagnostics/series.h"

#include <math.h>
#include <string.h>

/* Parameters gathered at once: the doubles in a cache line. */
enum { WIDEST = 8, RUN = 32 };

typedef struct {
  fq_arena arena;
  fq_series series;
  double *columns; /* [width][chains][length] */
  bool not_finite;
} workspace;

typedef struct {
  const fq_draws *draws;
  size_t superchains, width, count;
  const fq_request *requests;
  const double *score_table;
  workspace *workspaces;
} job;

/* A few draws are taken at a time, so that each column is written in whole cache lines. */
static bool gather(const fq_draws *draws, size_t first, size_t width, double *restrict columns) {
  size_t count = draws->chains * draws->length;
  size_t stride = draws->draw_stride;
  for (size_t c = 0; c < draws->chains; c++)
    for (size_t t = 0; t < draws->length; t += RUN) {
      const double *rows = draws->values + c * draws->chain_stride + t * stride + first;
      size_t run = fq_min(RUN, draws->length - t);
      for (size_t i = RUN; i < 2 * (size_t)RUN && t + i < draws->length; i++)
        __builtin_prefetch(rows + i * stride + width - 1);
      for (size_t j = 0; j < width; j++)
        for (size_t i = 0; i < run; i++)
          columns[j * count + c * draws->length + t + i] = rows[i * stride + j];
    }
  return fq_all_finite(width * count, columns);
}

static void measure_block(void *context, size_t block, size_t thread) {
  const job *self = context;
  const fq_draws *draws = self->draws;
  workspace *work = self->workspaces + thread;
  size_t count = draws->chains * draws->length;
  if (!work->columns) {
    work->columns = fq_matrix(&work->arena, self->width, count);
    work->series = fq_series_make(draws->chains, draws->length, self->superchains,
                                  self->score_table, &work->arena);
  }
  if (!work->columns || work->arena.failed)
    return;
  size_t first = block * self->width;
  size_t width = fq_min(self->width, draws->dim - first);
  work->not_finite |= !gather(draws, first, width, work->columns);
  for (size_t j = 0; j < width && !work->not_finite; j++) {
    fq_series_load(&work->series, work->columns + j * count);
    for (size_t i = 0; i < self->count; i++)
      if (self->requests[i].values)
        fq_series_answer(&work->series, self->requests + i, first + j);
  }
}

static fdnnuq_status require_finite_draws(const fq_draws *draws) {
  for (size_t c = 0; c < draws->chains; c++)
    for (size_t t = 0; t < draws->length; t++)
      for (size_t j = 0; j < draws->dim; j++) {
        double value = draws->values[c * draws->chain_stride + t * draws->draw_stride + j];
        FQ_REQUIRE(isfinite(value), "draw %zu of parameter %zu in chain %zu is %s", t, j, c,
                   isnan(value) ? "NaN" : "infinite");
      }
  return FDNNUQ_OK;
}

fdnnuq_status fq_require_draws(const double *draws, size_t chains, size_t length, size_t dim,
                               size_t shortest) {
  FQ_REQUIRE_POINTER(draws);
  FQ_REQUIRE(chains > 0, "chains is 0");
  FQ_REQUIRE(dim > 0, "dim is 0");
  FQ_REQUIRE(length >= shortest, "length is %zu, but a chain needs at least %zu draws", length,
             shortest);
  FQ_REQUIRE(length <= INT32_MAX / chains && dim <= INT32_MAX,
             "%zu chains of %zu draws of %zu parameters are too many: the limit is 2^31 - 1 draws "
             "in all, and as many parameters",
             chains, length, dim);
  return FDNNUQ_OK;
}

fdnnuq_status fq_measure_draws(const fq_draws *draws, size_t superchains, fq_pool *pool,
                               size_t count, const fq_request *requests) {
  FQ_TRY(fq_require_draws(draws->values, draws->chains, draws->length, draws->dim, 1));
  FQ_SCRATCH(scratch);
  size_t threads = fq_pool_threads(pool);
  job self = {.draws = draws,
              .superchains = superchains,
              .width = fq_min(WIDEST, (draws->dim + threads - 1) / threads),
              .count = count,
              .requests = requests,
              .score_table = fq_score_table(draws->chains, draws->length, superchains, count,
                                            requests, &scratch),
              .workspaces = FQ_NEW(&scratch, workspace, threads)};
  FQ_TRY(fq_arena_status(&scratch));
  fq_pool_run(pool, (draws->dim + self.width - 1) / self.width, measure_block, &self);
  bool not_finite = false;
  for (workspace *work = self.workspaces; work < self.workspaces + threads; work++) {
    not_finite |= work->not_finite;
    scratch.failed |= work->arena.failed;
    fq_arena_free(&work->arena);
  }
  return not_finite ? require_finite_draws(draws) : fq_arena_status(&scratch);
}

fdnnuq_status fq_diagnose(const fq_draws *draws, fq_pool *pool, fq_convergence *each) {
  FQ_SCRATCH(scratch);
  size_t dim = draws->dim;
  double *table = fq_matrix(&scratch, 4, dim);
  FQ_TRY(fq_arena_status(&scratch));
  const fq_request requests[] = {{FQ_RHAT, table},
                                 {FQ_ESS_BULK, table + dim},
                                 {FQ_ESS_TAIL, table + 2 * dim},
                                 {FQ_STUCK_CHAIN, table + 3 * dim}};
  FQ_TRY(fq_measure_draws(draws, fq_superchains(draws->chains), pool, 4, requests));
  for (size_t j = 0; j < dim; j++)
    each[j] =
        (fq_convergence){table[j], table[dim + j], table[2 * dim + j], table[3 * dim + j] >= 0};
  return FDNNUQ_OK;
}

fdnnuq_status fq_mean_ess(const fq_draws *draws, double *ess) {
  return fq_measure_draws(draws, fq_superchains(draws->chains), NULL, 1,
                          &(fq_request){FQ_ESS_MEAN, ess});
}
