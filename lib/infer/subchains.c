/* Delayed acceptance. A subchain of fixed length and tuning is reversible under the emulator's
 * posterior, so its proposal ratio is that posterior's density ratio.
 *
 * Where the emulator is cheap, the subchain forks halfway. Seen from the fork, the start and the
 * ends are exchangeable (Besag and Clifford, 1989), and the proposal is the start's antithetic
 * partner among the ends. That is reversible too, and about halves the solves for a given ESS. */
#include "infer/run.h"

#include "mcmc/partners.h"
#include "numerics/linalg.h"
#include <math.h>

/* Steps of a subchain are numbered within a block that belongs to the outer step. */
enum { BLOCK_BITS = 14 };

/* Some of the chains, which one thread advances together. Recent proposals are remembered, since
 * solving ahead asks for each twice. */
typedef struct {
  fq_chains *chains;
  fq_chains *branches; /* or NULL; what follows the forks */
  uint64_t *steps;     /* [slots] */
  double *remembered;  /* [slots][walkers][2 dim + 1]: from, to and the ratio */
  fdnnuq_status status;
  char message[FQ_MESSAGE_BYTES];
} group;

struct fq_subchains {
  fq_run *run;
  size_t length, count, slots;
  group *groups;
  fq_pairing pairing;
  const fq_chains *outer;
  double *to, *log_ratio;
};

/* Three autocorrelation times leave next to no memory of the start. But tails that warm-up hardly
 * saw can mix far more slowly, so cheap steps are taken in plenty. */
static size_t choose_length(const fq_run *run, const fq_trace *trace) {
  double evaluations[] = {
      [FQ_COST_NETWORK] = fmax(
          3 * trace->cost, fmin(10 * trace->cost, 2000 / (4 + (double)run->problem->prior->dim))),
      [FQ_COST_RADIAL] = fmin(2.5 * trace->cost + 1, 500),
      [FQ_COST_MODEL] = fmin(3 * trace->cost + 8, 100)};
  double steps =
      fmin(evaluations[fq_emulator_cost(run->emulator)], 3000) * trace->tau / trace->cost;
  return (size_t)fmin(fmax(steps, 2), 1 << BLOCK_BITS);
}

/* With many parameters, no partner is opposite in enough of them to matter. */
static size_t count_branches(const fq_run *run) {
  size_t dim = run->problem->prior->dim;
  bool cheap = run->emulator && fq_emulator_cost(run->emulator) == FQ_COST_NETWORK;
  if (!cheap || !run->settings.antithetic || run->settings.replicas > 1 ||
      dim > FQ_MOST_PARTNERED_DIM)
    return 0;
  return dim <= 2 ? 5 : FQ_MOST_PARTNERS - 1;
}

/* A fit to Gaussian posteriors, as far as it helps: beyond -1/3 the tails set the length. */
double fq_subchains_correlation(const fq_run *run) {
  return count_branches(run) ? -fmin(0.85 / sqrt((double)run->problem->prior->dim), 1.0 / 3) : 0;
}

static fdnnuq_status make_chains(fq_arena *arena, const fq_chain_plan *plan, const fq_chains *tuned,
                                 fq_chains **out) {
  FQ_TRY(fq_chains_create(arena, plan, out));
  fq_chains_copy_tuning(*out, tuned);
  (*out)->swapping = false;
  return FDNNUQ_OK;
}

fdnnuq_status fq_subchains_create(fq_run *run, fq_arena *arena, const fq_exploration *tuned,
                                  fq_subchains **out) {
  size_t branches = count_branches(run);
  size_t chains = run->settings.chains;
  size_t workers = fq_door_width(run->truth.door);
  size_t threads = fq_emulator_thread_safe(run->emulator) ? fq_pool_threads(run->pool) : 1;
  fq_subchains *self = *out = FQ_NEW(arena, fq_subchains, 1);
  group *groups = FQ_NEW(arena, group, chains);
  FQ_TRY(fq_arena_status(arena));
  *self = (fq_subchains){run, choose_length(run, &tuned->trace), fq_min(threads, chains),
                         workers > chains ? 4 * workers / chains : 1, groups};
  if (branches)
    self->pairing = fq_pairing_from(tuned->chains->dim, tuned->trace.count, tuned->trace.z);
  for (size_t g = 0; g < self->count; g++) {
    fq_emulation *emulation;
    FQ_TRY(fq_emulation_create(arena, run->emulator, &run->base_runs, &emulation));
    fq_chain_plan plan = tuned->chains->plan;
    plan.target = fq_emulation_target(emulation);
    plan.purpose = "subchains";
    plan.first_chain = g * chains / self->count;
    plan.chains = (g + 1) * chains / self->count - plan.first_chain;
    FQ_TRY(make_chains(arena, &plan, tuned->chains, &groups[g].chains));
    plan.chains *= branches;
    plan.copies = branches;
    if (branches)
      FQ_TRY(make_chains(arena, &plan, tuned->chains, &groups[g].branches));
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

/* Moves each chain from its fork to the partner of its start. */
static void take_partners(const fq_subchains *self, const group *part, const double *starts) {
  fq_chains *chains = part->chains;
  const fq_chains *branches = part->branches;
  size_t dim = chains->dim;
  size_t ends = branches->plan.copies;
  for (size_t c = 0; c < chains->walkers; c++) {
    fdnnuq_random random =
        fq_random_stream(chains->plan.seed, "partners", chains->plan.first_chain + c);
    fq_random_seek(&random, self->outer->step);
    size_t own = fq_random_below(&random, ends + 1);
    const double *points[FQ_MOST_PARTNERS];
    for (size_t k = 0; k <= ends; k++)
      points[k] = k == own ? starts + c * dim : branches->z + (c * ends + k - (k > own)) * dim;
    size_t partner = fq_partner(&self->pairing, ends + 1, points, own);
    fq_copy(dim, points[partner], chains->z + c * dim);
    chains->misfit[c] = branches->misfit[c * ends + partner - (partner > own)];
  }
}

/* A step's number picks its kind of move. The way to the fork takes the branches' numbers in
 * reverse, so that going back along it is like going down a branch. */
static fdnnuq_status advance(const fq_subchains *self, const group *part, const double *starts) {
  fq_chains *chains = part->chains;
  fq_chains *branches = part->branches;
  uint64_t first = self->outer->step << BLOCK_BITS;
  size_t length = branches ? (self->length + 1) / 2 : self->length;
  for (size_t left = length; left-- > 0;) {
    chains->step = first + left;
    FQ_TRY(fq_chains_step(chains));
  }
  if (!branches)
    return FDNNUQ_OK;
  for (size_t i = 0; i < branches->walkers; i++)
    fq_copy(chains->dim, chains->z + i / branches->plan.copies * chains->dim,
            branches->z + i * chains->dim);
  FQ_TRY(fq_chains_place(branches, true));
  for (branches->step = first; branches->step < first + length;)
    FQ_TRY(fq_chains_step(branches));
  take_partners(self, part, starts);
  return FDNNUQ_OK;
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
    FQ_TRY(advance(self, part, from));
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
