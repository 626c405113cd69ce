/* The options of stochastic-gradient MCMC. */
#include "mcmc/stochastic/chain.h"

#include <math.h>

enum { SMALLEST_BATCH = 64, BATCHES = 16, SHORTEST_INTERVAL = 100 };

#define OPTION(...) FQ_OPTION(fq_stochastic_settings, __VA_ARGS__)

static const fq_option rows[] = {
    OPTION(kernel, FQ_CHOICE, "sghmc", "sghmc|sgld",
           "Hamiltonian dynamics with friction, or Langevin dynamics, which has no momentum."),
    OPTION(chains, FQ_INTEGER, "4", "[1, 4096]", "Independent chains, each with its own replicas."),
    OPTION(steps, FQ_INTEGER, "auto", "[1, 1e11]",
           "Steps of each chain after warm-up: by default 50000, or 10000 for a network."),
    OPTION(warmup, FQ_INTEGER, "auto", "[0, 1e11]",
           "Steps before those: by default a fifth as many, or as many for a network."),
    OPTION(draws, FQ_INTEGER, "auto", "[1, 1e8]",
           "Evenly spaced draws to keep of each chain, if it has that many steps: by default 2000, "
           "or 50 for a network."),
    OPTION(batch, FQ_INTEGER, "auto", "[1, inf)",
           "Rows in a minibatch: by default a sixteenth of them, from 64 up to 1024, or 256 for a "
           "network. Never more than there are."),
    OPTION(
        workers, FQ_INTEGER, "1", "[1, 4096]",
        "Threads that run chains, and so call a callback at once. They do not change the result."),
    OPTION(step_size, FQ_REAL, "", "(0, inf)",
           "Multiplies the gradient of the whole energy. By default warm-up tunes one for each "
           "parameter."),
    OPTION(heating, FQ_REAL, "0.1", "(0, 100]",
           "Tuned steps aim to raise variances by no more than this share. Less is more accurate, "
           "and slower."),
    OPTION(momentum, FQ_REAL, "", "[0, 1)",
           "The share of its velocity that sghmc keeps at each step: by default 0.9."),
    OPTION(gradient_variance, FQ_REAL, "0", "[0, inf)",
           "A known variance of the gradient's entries, which is taken out of the added noise. "
           "Needs step_size."),
    OPTION(step_decay, FQ_REAL, "1", "(0, 1]",
           "After warm-up the step size falls geometrically, to this share of itself."),
    OPTION(temperature, FQ_REAL, "1", "[0, inf)",
           "The target is exp(-energy / temperature). With 0 the chains only optimise."),
    OPTION(cooling, FQ_REAL, "1", "[1, 1e100]",
           "Temperatures start this many times higher, and fall geometrically through warm-up."),
    OPTION(cycles, FQ_INTEGER, "0", "[0, 1e11]",
           "Splits the steps into cycles, in each of which the step size falls to 0 as a cosine."),
    OPTION(exploration, FQ_REAL, "0.7", "[0, 1)",
           "The first share of each cycle, which adds no noise and keeps no draws."),
    OPTION(
        replicas, FQ_INTEGER, "1", "[1, 256]",
        "Temperatures in each chain's ladder. Neighbours swap, and the coldest gives the draws."),
    OPTION(hot_temperature, FQ_REAL, "", "(0, inf)",
           "That of the hottest replica. By default each is 1 + 3 / sqrt(parameters) times the "
           "last."),
    OPTION(hot_step_ratio, FQ_REAL, "1", "(0, inf)",
           "The hottest replica's step size over the coldest's. Needs step_size."),
    OPTION(swap_interval, FQ_INTEGER, "1", "[1, 1e11]", "Steps between attempts to swap."),
    OPTION(swap_correction, FQ_REAL, "1", "[0, 1]",
           "The share of the correction for the energies' noise that is applied. Less than 1 buys "
           "swaps with bias, and 0 is the naive rule."),
    OPTION(share_batch, FQ_FLAG, "false", "",
           "Whether a swap's two energies use one batch. Their noise then partly cancels, so the "
           "correction overshoots, with fewer swaps and some bias."),
    OPTION(variance_reduction, FQ_CHOICE, "adaptive", "none|fixed|adaptive",
           "A control variate for the swaps' energies, with a coefficient of -1 or one that is "
           "learnt."),
    OPTION(variance_interval, FQ_INTEGER, "auto", "[1, 1e11]",
           "Steps between estimates of the energy's variance, and between anchors: by default two "
           "epochs, and at least 100."),
    OPTION(variance_samples, FQ_INTEGER, "16", "[3, 1e6]", "Batches in each such estimate."),
    OPTION(variance_smoothing, FQ_REAL, "0.2", "[0, 1]",
           "The weight of the newest estimate in the running one. With 0 all weigh the same."),
};
FQ_OPTION_TABLE(fq_stochastic_options,
                "fdnnuq_sgmcmc fdnnuq_bayesian_network_regress fdnnuq_bayesian_network_classify",
                rows);

#define REFUSE(condition, ...)                                                                     \
  do {                                                                                             \
    if (condition)                                                                                 \
      return FQ_FAIL(FDNNUQ_ERROR_OPTION, __VA_ARGS__);                                            \
  } while (0)

static void settle(size_t *option, size_t usual) {
  if (*option == FQ_AUTO)
    *option = usual;
}

static fdnnuq_status settle_lengths(fq_stochastic_settings *s, fq_stochastic_lengths usual) {
  settle(&s->steps, usual.steps);
  settle(&s->warmup,
         fq_max((size_t)(usual.warmup_per_step * (double)s->steps), FQ_SHORTEST_TUNING));
  settle(&s->draws, usual.draws);
  REFUSE(s->cycles > s->steps / 2, "cycles is %zu, but %zu steps make at most %zu", s->cycles,
         s->steps, s->steps / 2);
  s->steps -= s->steps % fq_max(s->cycles, 1);
  s->draws = fq_min(s->draws, fq_sampling_steps(s, s->warmup + s->steps));
  return FDNNUQ_OK;
}

static fdnnuq_status settle_dynamics(fq_stochastic_settings *s) {
  REFUSE(s->kernel == FQ_SGLD && s->momentum > 0, "kernel=sgld has no momentum");
  if (isnan(s->momentum))
    s->momentum = s->kernel == FQ_SGLD ? 0 : 0.9;
  if (!isnan(s->step_size))
    return FDNNUQ_OK;
  REFUSE(s->warmup < FQ_SHORTEST_TUNING,
         "warmup is %zu, but tuning the steps needs %d: raise it, or give step_size", s->warmup,
         FQ_SHORTEST_TUNING);
  REFUSE(s->gradient_variance > 0, "gradient_variance needs step_size");
  REFUSE(s->hot_step_ratio != 1, "hot_step_ratio needs step_size");
  return FDNNUQ_OK;
}

static fdnnuq_status settle_ladder(fq_stochastic_settings *s, size_t dim, size_t n_rows) {
  settle(&s->variance_interval, fq_max(2 * (n_rows / s->batch), SHORTEST_INTERVAL));
  if (s->replicas == 1 || s->batch == n_rows)
    s->variance_reduction = FQ_UNREDUCED;
  REFUSE(s->replicas == 1 && !isnan(s->hot_temperature),
         "hot_temperature needs replicas=2 or more");
  if (isnan(s->hot_temperature))
    s->hot_temperature = s->temperature * pow(1 + 3 / sqrt((double)dim), (double)s->replicas - 1);
  if (s->replicas == 1)
    return FDNNUQ_OK;
  REFUSE(s->temperature == 0, "replicas need a temperature above 0");
  REFUSE(s->hot_temperature <= s->temperature, "hot_temperature must be above temperature");
  return FDNNUQ_OK;
}

fdnnuq_status fq_stochastic_settle(fq_stochastic_settings *settings, size_t dim, size_t n_rows,
                                   fq_stochastic_lengths usual) {
  settle(&settings->batch, fq_min(fq_max(n_rows / BATCHES, SMALLEST_BATCH), usual.largest_batch));
  settings->batch = fq_min(settings->batch, n_rows);
  FQ_TRY(settle_lengths(settings, usual));
  FQ_TRY(settle_dynamics(settings));
  return settle_ladder(settings, dim, n_rows);
}

const char *fq_stochastic_kernel_name(const fq_stochastic_settings *settings) {
  return settings->kernel == FQ_SGLD ? "sgld" : "sghmc";
}
