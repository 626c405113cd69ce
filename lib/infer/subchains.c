/* Delayed acceptance. A subchain of fixed length and tuning is reversible under the emulator's
 * posterior, so its proposal ratio is that posterior's density ratio. */
#include "infer/run.h"

#include "numerics/linalg.h"
#include <math.h>

/* Steps of a subchain are numbered within a block that belongs to the outer step. */
enum { BLOCK_BITS = 14 };

/* Some of the chains, which one thread advances together. Recent proposals are remembered, since
 * solving ahead asks for each twice. */
typedef struct {
  fq_chains *chains;
  uint64_t *steps;    /* [slots] */
  double *remembered; /* [slots][walkers][2 dim + 1]: from, to and the ratio */
  fdnnuq_status status;
  char message[FQ_MESSAGE_BYTES];
} group;

struct fq_subchains {
  fq_run *run;
  size_t length, count, slots;
  group *groups;
  const fq_chains *outer;
  double *to, *log_ratio;
};

/* Three autocorrelation times leave next to no memory of the start. But tails that warm-up hardly
 * saw can mix far more slowly, so cheap steps are taken in plenty. */
static size_t choose_length(const fq_run *run, const fq_trace *trace) {
  double evaluations =
      fmax(3 * trace->cost, fmin(10 * trace->cost, 2000 / (4 + (double)run->problem->prior->dim)));
  if (fq_emulator_is_costly(run->emulator))
    evaluations =
        run->emulator->base ? fmin(3 * trace->cost + 8, 100) : fmin(2.5 * trace->cost + 1, 500);
  return (size_t)fmin(fmax(fmin(evaluations, 3000) * trace->tau / trace->cost, 2), 1 << BLOCK_BITS);
}

fdnnuq_status fq_subchains_create(fq_run *run, fq_arena *arena, const fq_exploration *tuned,
                                  fq_subchains **out) {

  size_t chains = run->settings.chains;
  size_t workers = fq_door_width(run->truth.door);
  size_t threads = fq_emulator_thread_safe(run->emulator) ? fq_pool_threads(run->pool) : 1;
  fq_subchains *self = *out = FQ_NEW(arena, fq_subchains, 1);
  group *groups = FQ_NEW(arena, group, chains);
  FQ_TRY(fq_arena_status(arena));
  *self = (fq_subchains){run, choose_length(run, &tuned->trace), fq_min(threads, chains),
                         workers > chains ? 4 * workers / chains : 1, groups};
  for (size_t g = 0; g < self->count; g++) {
    fq_emulation *emulation;
    FQ_TRY(fq_emulation_create(arena, run->emulator, &run->base_runs, &emulation));
    fq_chain_plan plan = tuned->chains->plan;
    plan.target = fq_emulation_target(emulation);
    plan.purpose = "subchains";
    plan.first_chain = g * chains / self->count;
    plan.chains = (g + 1) * chains / self->count - plan.first_chain;
    FQ_TRY(fq_chains_create(arena, &plan, &groups[g].chains));
    fq_chains_copy_tuning(groups[g].chains, tuned->chains);
    groups[g].chains->swapping = false;
    groups[g].steps = FQ_NEW(arena, uint64_t, self->slots);
    groups[g].remembered =
        fq_matrix(arena, self->slots * groups[g].chains->walkers, 2 * plan.target.dim + 1);
  }
  fq_run_stat(run, "subchain_length", (double)self->length);
  return fq_arena_status(arena);
}

static void add_potentials(const fq_chains *chains, double sign, double *sums) {
  for (size_t i = 0; i < chains->walkers; i++)
    sums[i] += sign * fq_potential(chains->dim, chains->z + i * chains->dim,
                                   chains->powers[i % chains->plan.rungs] * chains->misfit[i]);
}

static fdnnuq_status run_group(const fq_subchains *self, group *part) {
  fq_chains *chains = part->chains;
  size_t first = chains->plan.first_chain * chains->plan.rungs;
  size_t values = chains->walkers * chains->dim;
  size_t slot = self->outer->step % self->slots;
  double *from = part->remembered + slot * (2 * values + chains->walkers);
  double *to = from + values;
  double *log_ratio = to + values;
  const double *start = self->outer->z + first * chains->dim;
  if (part->steps[slot] != self->outer->step + 1 ||
      memcmp(from, start, values * sizeof *from) != 0) {
    fq_copy(values, start, from);
    fq_copy(values, start, chains->z);
    fq_fill(chains->walkers, 0, log_ratio);
    FQ_TRY(fq_chains_place(chains, true));
    add_potentials(chains, -1, log_ratio);
    chains->step = self->outer->step << BLOCK_BITS;
    for (size_t step = 0; step < self->length; step++)
      FQ_TRY(fq_chains_step(chains));
    add_potentials(chains, 1, log_ratio);
    fq_copy(values, chains->z, to);
    part->steps[slot] = self->outer->step + 1;
  }
  fq_copy(values, to, self->to + first * chains->dim);
  fq_copy(chains->walkers, log_ratio, self->log_ratio + first);
  return FDNNUQ_OK;
}

static void run_task(void *context, size_t index, size_t thread) {
  fq_subchains *self = context;
  group *part = &self->groups[index];
  part->status = run_group(self, part);
  if (part->status != FDNNUQ_OK)
    memcpy(part->message, fdnnuq_last_error(), strlen(fdnnuq_last_error()) + 1);
}

fdnnuq_status fq_subchains_propose(void *context, const fq_chains *chains, double *to,
                                   double *log_ratio) {
  fq_subchains *self = context;
  self->outer = chains;
  self->to = to;
  self->log_ratio = log_ratio;
  fq_pool_run(self->run->pool, self->count, run_task, self);
  for (size_t g = 0; g < self->count; g++)
    if (self->groups[g].status != FDNNUQ_OK)
      return FQ_FAIL(self->groups[g].status, "%s", self->groups[g].message);
  return FDNNUQ_OK;
}
