/* Running the chains side by side, and summing them up. */
#include "mcmc/stochastic/chain.h"

#include "base/pool.h"
#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>
#include <stdatomic.h>

const char *const fq_stochastic_stat_names[FQ_STOCHASTIC_STATS] = {
    "steps",     "step_size",       "heating",     "max_heating", "swaps",
    "swap_rate", "energy_variance", "coefficient", "epochs"};

/* A failure's message is carried from the thread that met it to the caller's. */
typedef struct {
  fq_stochastic_chain chain;
  fdnnuq_status status;
  char message[FQ_MESSAGE_BYTES];
} lane;

typedef struct {
  lane *lanes;
  size_t until;
  atomic_bool failed;
} leg;

static void advance(void *context, size_t index, size_t thread) {
  leg *current = context;
  lane *own = current->lanes + index;
  while (own->chain.step < current->until && !atomic_load(&current->failed)) {
    own->status = fq_stochastic_chain_step(&own->chain);
    if (own->status != FDNNUQ_OK) {
      fq_format(own->message, sizeof own->message, "%s", fdnnuq_last_error());
      atomic_store(&current->failed, true);
    }
  }
}

/* Legs last a few hundredths of a second, for the sake of reports. Their length moves no draw. */
static fdnnuq_status run_stage(lane *lanes, const char *name, size_t steps, fq_pool *pool,
                               fq_progress *progress) {
  size_t chains = lanes->chain.settings->chains;
  size_t first = lanes->chain.step;
  FQ_TRY(fq_progress_stage(progress, name));
  for (size_t done = 0, stride = 1; done < steps;) {
    double began = fq_seconds();
    done = fq_min(done + stride, steps);
    fq_pool_run(pool, chains, advance, &(leg){lanes, first + done});
    for (size_t c = 0; c < chains; c++)
      if (lanes[c].status != FDNNUQ_OK)
        return FQ_FAIL(lanes[c].status, "%s", lanes[c].message);
    stride *= fq_seconds() - began < 0.02 ? 2 : 1;
    progress->fraction = (double)done / (double)steps;
    fq_format(progress->note, sizeof progress->note, "step %zu of %zu", done, steps);
    FQ_TRY(fq_progress_poll(progress));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status run_stages(lane *lanes, fq_progress *progress) {
  const fq_stochastic_settings *settings = lanes->chain.settings;
  fq_pool *pool;
  FQ_TRY(fq_pool_create(&pool, fq_min(settings->workers, settings->chains)));
  fdnnuq_status status = run_stage(lanes, "warm-up", settings->warmup, pool, progress);
  if (status == FDNNUQ_OK)
    status = run_stage(lanes, "sampling", settings->steps, pool, progress);
  fq_pool_free(pool);
  return status;
}

/* Adds one chain's part to the means, sums and extremes. */
static void add_stats(const fq_stochastic_chain *chain, double *stats) {
  const fq_stochastic_settings *settings = chain->settings;
  const fq_rung *cold = chain->rungs;
  double share = 1 / (double)settings->chains;
  double each = share / (double)chain->target->dim;
  for (size_t j = 0; j < chain->target->dim; j++) {
    double heating = chain->thermal > 0 ? chain->kinetic[j] / chain->thermal - 1 : NAN;
    stats[FQ_STOCHASTIC_HEATING] += each * heating;
    stats[FQ_STOCHASTIC_MAX_HEATING] = fmax(stats[FQ_STOCHASTIC_MAX_HEATING], heating);
    stats[FQ_STOCHASTIC_STEP_SIZE] += each * 2 * log(cold->root_step[j]);
  }
  double slowest = NAN;
  for (size_t r = 0; r + 1 < settings->replicas; r++)
    slowest = fmin(slowest, chain->swapped[r] / fmax(chain->tried[r], 1));
  stats[FQ_STOCHASTIC_SWAP_RATE] += share * slowest;
  stats[FQ_STOCHASTIC_SWAPS] += chain->swapped[0];
  stats[FQ_STOCHASTIC_ENERGY_VARIANCE] += share * (chain->estimates ? cold->variance : NAN);
  stats[FQ_STOCHASTIC_COEFFICIENT] += share * cold->coefficient;
  stats[FQ_STOCHASTIC_EPOCHS] += chain->rows_used / (double)chain->target->rows;
  stats[FQ_STOCHASTIC_STEPS] += (double)chain->step;
}

static void gather(const lane *lanes, fq_stochastic_result *result) {
  size_t chains = lanes->chain.settings->chains;
  size_t dim = lanes->chain.target->dim;
  result->length = SIZE_MAX;
  result->stats[FQ_STOCHASTIC_MAX_HEATING] = NAN;
  for (size_t c = 0; c < chains; c++) {
    result->length = fq_min(result->length, lanes[c].chain.kept);
    add_stats(&lanes[c].chain, result->stats);
  }
  result->stats[FQ_STOCHASTIC_STEP_SIZE] = exp(result->stats[FQ_STOCHASTIC_STEP_SIZE]);
  for (size_t c = 1; c < chains; c++)
    fq_copy(result->length * dim, lanes[c].chain.draws, result->draws + c * result->length * dim);
}

fdnnuq_status fq_stochastic_run(const fq_minibatch_target *target,
                                const fq_stochastic_settings *settings, const double *starts,
                                fq_progress *progress, fq_arena *arena,
                                fq_stochastic_result *result) {
  size_t dim = target->dim;
  FQ_SCRATCH(scratch);
  *result = (fq_stochastic_result){0, fq_matrix(arena, settings->chains * settings->draws, dim)};
  lane *lanes = FQ_NEW(&scratch, lane, settings->chains);
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t c = 0; c < settings->chains; c++)
    FQ_TRY(fq_stochastic_chain_create(&lanes[c].chain, target, settings, c, starts + c * dim,
                                      result->draws + c * settings->draws * dim, &scratch));
  fdnnuq_status status = run_stages(lanes, progress);
  if (status == FDNNUQ_OK || status == FDNNUQ_ERROR_STOPPED)
    gather(lanes, result);
  return status;
}
