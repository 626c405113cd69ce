#include "mcmc/warmup.h"

#include "mcmc/diagnostics.h"
#include "mcmc/replicas.h"
#include "numerics/linalg.h"
#include <math.h>

enum { MOST_WATCHED = 64, MOST_KEPT = 4096, MOST_KEPT_VALUES = 1 << 21, LEAST_MEASURED = 8 };

/* The speed of mixing is that of the slowest among the first coordinates and the misfit. */
static fdnnuq_status measure(const fq_chains *chains, size_t length, size_t stride,
                             fq_trace *trace) {
  size_t dim = chains->dim;
  size_t n = chains->plan.chains;
  size_t watched = fq_min(dim, MOST_WATCHED);
  double ess[MOST_WATCHED + 1] = {0};
  if (length >= LEAST_MEASURED) {
    FQ_TRY(fq_mean_ess(&(fq_draws){trace->z, n, length, watched, dim, n * dim}, ess));
    FQ_TRY(fq_mean_ess(&(fq_draws){trace->misfit, n, length, 1, 1, n}, ess + watched));
  }
  trace->least_ess = (double)trace->count;
  double log_sum = 0;
  for (size_t j = 0; j < watched; j++) {
    trace->least_ess = fmin(trace->least_ess, fmax(ess[j], 1));
    log_sum += log(fmin(fmax(ess[j], 1), (double)trace->count));
  }
  /* A flat likelihood gives a constant misfit, which says nothing. */
  if (ess[watched] > 0)
    trace->least_ess = fmin(trace->least_ess, ess[watched]);
  trace->typical_ess = exp(log_sum / (double)watched);
  trace->tau = (double)(trace->count * stride) / trace->least_ess;
  return FDNNUQ_OK;
}

static fdnnuq_status run_window(fq_chains *chains, const fq_warmup *plan, size_t steps,
                                fq_trace *trace) {
  size_t dim = chains->dim;
  size_t n = chains->plan.chains;
  size_t room = fq_max(fq_min(MOST_KEPT, MOST_KEPT_VALUES / dim) / n, 16);
  size_t stride = (steps + room - 1) / room;
  size_t length = steps / stride;
  fq_arena_free(&trace->arena);
  trace->count = 0;
  trace->z = fq_matrix(&trace->arena, length * n, dim);
  trace->misfit = fq_vector(&trace->arena, length * n);
  FQ_TRY(fq_arena_status(&trace->arena));
  fq_chains_reset_counts(chains);
  for (size_t step = 1; step <= steps; step++) {
    FQ_TRY(plan->step(plan->context, chains));
    for (size_t i = 0; step % stride == 0 && i < chains->walkers; i += chains->plan.rungs) {
      fq_copy(dim, chains->z + i * dim, trace->z + trace->count * dim);
      trace->misfit[trace->count++] = chains->misfit[i];
    }
  }
  FQ_TRY(measure(chains, length, stride, trace));
  trace->cost = trace->tau * chains->evaluations / (double)(steps * n);
  return FDNNUQ_OK;
}

static void weigh_jumps(fq_chains *chains) {
  double rate = chains->accepted[FQ_MOVE_JUMP] / fmax(chains->tried[FQ_MOVE_JUMP], 1);
  double least = chains->references->count > 1 ? 0.2 : 0.05;
  chains->weights[FQ_MOVE_JUMP] = rate > 0.7 ? 0.8 : rate > 0.15 ? 0.5 : rate > 0.03 ? 0.3 : least;
  chains->weights[FQ_MOVE_KERNEL] = 1 - chains->weights[FQ_MOVE_JUMP];
}

static fdnnuq_status retune(fq_arena *arena, fq_chains *chains, const fq_warmup *plan,
                            fq_mixture *reference, const fq_trace *trace) {
  if (plan->tune_jumps)
    weigh_jumps(chains);
  FQ_TRY(fq_tune_ladder(chains->plan.rungs, chains->swaps_tried, chains->swaps_accepted,
                        chains->powers));
  if (plan->refit && chains->powers[0] == 1) {
    FQ_TRY(fq_mixture_refit(arena, reference, trace->count, trace->z, trace->typical_ess));
    fq_chains_restart_kernels(chains);
  }
  return fq_chains_set_reference(arena, chains, *reference);
}

fdnnuq_status fq_warm_up(fq_arena *arena, fq_chains *chains, const fq_warmup *plan,
                         fq_mixture *reference, fq_trace *trace) {
  chains->adapting = true;
  double spent = 0;
  for (size_t left = plan->most_steps, window = plan->first_window; left > 0; window *= 2) {
    bool first = left == plan->most_steps;
    size_t steps = left < 3 * window ? left : window;
    FQ_TRY(run_window(chains, plan, steps, trace));
    left -= steps;
    bool enough = (plan->ess > 0 && trace->least_ess >= plan->ess) ||
                  (plan->most_evaluations > 0 && chains->evaluations >= plan->most_evaluations);
    spent += chains->evaluations;
    if (left == 0 || (enough && !first) ||
        (plan->allowance > 0 && spent + 2 * chains->evaluations > plan->allowance))
      break;
    FQ_TRY(retune(arena, chains, plan, reference, trace));
  }
  chains->adapting = false;
  fq_chains_reset_counts(chains);
  return FDNNUQ_OK;
}
