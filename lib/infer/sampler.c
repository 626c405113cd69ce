/* The sampling loop of every method: it records draws until there are enough. */
#include "infer/run.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>

/* All outputs are kept for as many evenly spaced draws as fit in this many values. */
enum { MOST_OUTPUT_VALUES = 1 << 20 };

/* Sampling an emulator is bounded by no budget of solves, but by this many evaluations a draw. */
static const double most_emulations = 2e4;

fdnnuq_status fq_sampler_step(void *context, fq_chains *chains) {
  fq_sampler *sampler = context;
  if (chains->plan.target.payload == 0 && chains->step % 64 == 0)
    FQ_TRY(fq_door_poll(sampler->run->truth.door));
  FQ_TRY(fq_look_ahead(sampler));
  return fq_chains_step(chains);
}

static fdnnuq_status grow(fq_record *record, size_t capacity, size_t chains, size_t dim) {
  fq_arena *arena = &record->arena;
  size_t rows = (record->capacity = capacity) * chains;
  record->x = fq_arena_resize(arena, record->x, rows, dim, sizeof(double));
  record->misfit = fq_arena_resize(arena, record->misfit, rows, 1, sizeof(double));
  record->acceptance = fq_arena_resize(arena, record->acceptance, rows, 1, sizeof(double));
  record->predicted =
      fq_arena_resize(arena, record->predicted, rows, record->n_predicted, sizeof(double));
  return fq_arena_status(arena);
}

static void keep_even_rows(size_t rows, size_t width, double *values) {
  for (size_t row = 2; row < rows; row += 2)
    fq_copy(width, values + row * width, values + row / 2 * width);
}

static size_t output_rows(const fq_record *record) {
  return (record->length + record->output_stride - 1) / record->output_stride;
}

static void halve_outputs(fq_record *record, size_t width) {
  keep_even_rows(output_rows(record), width, record->outputs);
  record->output_stride *= 2;
}

/* Doubles the thinning. The length is odd, so the latest draw stays. */
static void halve(fq_record *record, size_t chains, size_t dim, size_t n_out) {
  if (record->output_stride == 1)
    halve_outputs(record, chains * n_out);
  record->output_stride /= 2;
  keep_even_rows(record->length, chains * dim, record->x);
  keep_even_rows(record->length, chains, record->misfit);
  keep_even_rows(record->length, chains, record->acceptance);
  keep_even_rows(record->length, chains * record->n_predicted, record->predicted);
  record->length = (record->length + 1) / 2;
  record->thin *= 2;
}

static fdnnuq_status open_record(fq_run *run, size_t thin) {
  fq_record *record = &run->record;
  size_t n_out = run->problem->model->n_out;
  size_t chains = run->settings.chains;
  fq_arena_free(&record->arena);
  *record = (fq_record){.warmup = record->warmup,
                        .thin = run->settings.thin == FQ_AUTO ? thin : run->settings.thin,
                        .output_stride = 1,
                        .output_capacity = fq_max(MOST_OUTPUT_VALUES / (chains * n_out), 2)};
  for (size_t i = 0; i < n_out; i++)
    record->n_predicted += !run->problem->fitted[i];
  record->outputs = fq_matrix(&record->arena, record->output_capacity * chains, n_out);
  record->spare = fq_vector(&record->arena, n_out);
  return fq_arena_status(&record->arena);
}

/* A fixed length is reached in long strides, but not at once, since a run may stop short of it. */
static size_t next_capacity(const fq_run *run) {
  size_t capacity = run->record.capacity;
  size_t draws = run->settings.draws;
  if (draws == FQ_AUTO)
    return 2 * capacity + 256;
  while (draws / 8 > capacity + 256)
    draws /= 8;
  return draws;
}

static fdnnuq_status add_draw(fq_sampler *sampler, const double *acceptance) {
  const fdnnuq_problem *problem = sampler->run->problem;
  const fq_chains *chains = sampler->chains;
  fq_record *record = &sampler->run->record;
  size_t n = chains->plan.chains;
  size_t n_out = problem->model->n_out;
  if (record->length == record->capacity)
    FQ_TRY(grow(record, next_capacity(sampler->run), n, chains->dim));
  if (record->length == record->output_capacity * record->output_stride)
    halve_outputs(record, n * n_out);
  bool with_outputs = record->length % record->output_stride == 0;
  size_t dim = chains->dim;
  size_t rungs = chains->plan.rungs;
  size_t first = record->length * n;
  for (size_t c = 0, together = rungs == 1 ? n : 1; c < n; c += together)
    fq_prior_map_rows(problem->prior, together, chains->z + c * rungs * dim,
                      record->x + (first + c) * dim);
  for (size_t c = 0; c < n; c++) {
    record->misfit[first + c] = chains->misfit[c * rungs];
    record->acceptance[first + c] = acceptance[c] / (double)record->thin;
  }
  for (size_t c = 0; c < n && (with_outputs || record->n_predicted > 0); c++) {
    double *y =
        with_outputs ? record->outputs + (output_rows(record) * n + c) * n_out : record->spare;
    const double *z = chains->z + c * rungs * dim;
    if (chains->plan.target.payload > 0)
      fq_copy(n_out, chains->payload + c * rungs * n_out, y);
    else if (with_outputs || !sampler->forecast)
      FQ_TRY(fq_emulate_outputs(sampler->emulation, z, y));
    const double *forecast = sampler->forecast ? record->spare : y;
    if (sampler->forecast)
      FQ_TRY(fq_emulate_outputs(sampler->forecast, z, record->spare));
    for (size_t i = 0, k = 0; k < record->n_predicted; i++)
      if (!problem->fitted[i])
        record->predicted[(first + c) * record->n_predicted + k++] = y[i] = forecast[i];
  }
  record->length++;
  return FDNNUQ_OK;
}

/* The factor by which the record must grow to meet the goal, as far as it now shows; 0 if it has.
 */
static fdnnuq_status find_shortfall(fq_run *run, double *factor) {
  const fq_record *record = &run->record;
  size_t dim = run->problem->prior->dim;
  size_t chains = run->settings.chains;
  FQ_SCRATCH(scratch);
  fq_convergence *each = FQ_NEW(&scratch, fq_convergence, dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_diagnose(&(fq_draws){record->x, chains, record->length, dim, dim, chains * dim},
                     run->pool, each));
  double least = INFINITY;
  *factor = 0;
  for (size_t j = 0; j < dim; j++) {
    double short_by =
        fmax(fq_run_bulk_ess(run) / each[j].ess_bulk, fq_run_tail_ess(run) / each[j].ess_tail);
    *factor = fmax(*factor, short_by > 1 ? short_by : 0);
    *factor =
        fmax(*factor, each[j].rhat < 1.01 ? 0 : fmin(1 + 10 * (each[j].rhat - 1.01), 2) + 0.03);
    least = fmin(least, each[j].ess_bulk);
  }
  fq_format(run->progress.note, sizeof run->progress.note, "ESS %.0f of %.0f", least,
            fq_run_bulk_ess(run));
  return FDNNUQ_OK;
}

static fdnnuq_status take_draw(fq_sampler *sampler, double *acceptance, bool *halted) {
  fq_run *run = sampler->run;
  fq_chains *chains = sampler->chains;
  fq_fill(chains->plan.chains, 0, acceptance);
  for (size_t step = 0; step < run->record.thin && !*halted; step++) {
    fq_door_counts before = fq_door_count(run->truth.door);
    FQ_TRY(fq_sampler_step(sampler, chains));
    fq_door_counts after = fq_door_count(run->truth.door);
    run->record.proposals += after.solves - before.solves;
    run->record.interrupted += after.interrupted - before.interrupted;
    for (size_t c = 0; c < chains->plan.chains; c++)
      acceptance[c] += chains->acceptance[c * chains->plan.rungs];
    if (sampler->watch)
      FQ_TRY(sampler->watch(sampler->context, false, halted));
  }
  FQ_TRY(add_draw(sampler, acceptance));
  return fq_run_snapshot(run);
}

fdnnuq_status fq_sample_until_done(fq_sampler *sampler, size_t thin, bool *halted) {
  fq_run *run = sampler->run;
  const fq_settings *settings = &run->settings;
  fq_record *record = &run->record;
  size_t chains = settings->chains;
  bool fixed = settings->draws != FQ_AUTO;
  FQ_SCRATCH(scratch);
  double *acceptance = fq_vector(&scratch, chains);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(open_record(run, thin));
  FQ_TRY(fq_run_enter(run, FQ_STAGE_SAMPLE));
  /* Nothing makes a draw worth more than one in the tails. */
  double fewest = sampler->antithetic ? fq_run_tail_ess(run) : fq_run_bulk_ess(run);
  size_t planned = fixed ? settings->draws : fq_max((size_t)fewest / chains + 1, 8);
  double expected = (double)planned;
  *halted = false;
  while (!*halted) {
    FQ_TRY(take_draw(sampler, acceptance, halted));
    run->progress.fraction = fmin((double)record->length / expected, 1);
    if (record->length < planned || *halted)
      continue;
    double factor = 0;
    if (!fixed)
      FQ_TRY(find_shortfall(run, &factor));
    bool endless = sampler->chains->plan.target.payload == 0 &&
                   sampler->chains->evaluations > most_emulations * fq_run_bulk_ess(run);
    if (factor == 0 || endless)
      return sampler->watch ? sampler->watch(sampler->context, true, halted) : FDNNUQ_OK;
    if (settings->thin == FQ_AUTO && record->length % 2 == 1 &&
        record->length * chains > 100 * fq_max(settings->target_ess, chains))
      halve(record, chains, sampler->chains->dim, run->problem->model->n_out);
    /* The ESS of a short run is a noisy guide, so go only part of the way that it points. */
    expected = fmin(factor, 1e3) * (double)record->length;
    planned = (size_t)((double)record->length * fmin(fmax(1 + 0.7 * (factor - 1), 1.02), 1.5)) + 1;
    planned |= planned > 1000;
  }
  return FDNNUQ_OK;
}
