/* The steps of one chain, and their schedules.
 *
 * With step size e, momentum m, temperature t and a batch's gradient g, SGHMC is
 *   v <- m v - e g + sqrt(2 e t (1 - m) - e^2 gradient_variance) xi,  x <- x + v,
 * and SGLD is the same with m = 0. */
#include "mcmc/stochastic/chain.h"

#include "numerics/linalg.h"
#include <math.h>

static size_t cycle_length(const fq_stochastic_settings *settings) {
  return settings->steps / fq_max(settings->cycles, 1);
}

static size_t exploring_steps(const fq_stochastic_settings *settings) {
  return settings->cycles ? (size_t)(settings->exploration * (double)cycle_length(settings)) : 0;
}

fq_phase fq_phase_at(const fq_stochastic_settings *settings, size_t step) {
  if (step < settings->warmup)
    return (fq_phase){1, pow(settings->cooling, 1 - (double)step / (double)settings->warmup)};
  step -= settings->warmup;
  double factor = pow(settings->step_decay, (double)step / (double)settings->steps);
  if (!settings->cycles)
    return (fq_phase){factor, 1, .sampling = true};
  step %= cycle_length(settings);
  factor *= (1 + cos(M_PI * (double)step / (double)cycle_length(settings))) / 2;
  bool exploring = step < exploring_steps(settings);
  return (fq_phase){factor, 1, exploring, !exploring};
}

size_t fq_sampling_steps(const fq_stochastic_settings *settings, size_t done) {
  done -= fq_min(done, settings->warmup);
  size_t length = cycle_length(settings);
  size_t exploring = exploring_steps(settings);
  return done - done / length * exploring - fq_min(done % length, exploring);
}

/* The rungs' temperatures, and step sizes that are given, are spaced geometrically. */
static fdnnuq_status create_rung(const fq_stochastic_chain *chain, size_t r, const double *start,
                                 fq_arena *arena) {
  const fq_stochastic_settings *settings = chain->settings;
  size_t dim = chain->target->dim;
  fq_rung *rung = chain->rungs + r;
  double height = r ? (double)r / (double)(settings->replicas - 1) : 0;
  *rung = (fq_rung){{fq_clone(arena, dim, start), fq_vector(arena, dim)},
                    pow(settings->temperature, 1 - height) * pow(settings->hot_temperature, height),
                    fq_vector(arena, dim),
                    fq_vector(arena, dim),
                    INFINITY,
                    .coefficient = settings->variance_reduction == FQ_UNREDUCED ? 0 : -1};
  FQ_TRY(fq_deck_create(&rung->deck, chain->target->rows, arena));
  if (isnan(settings->step_size))
    return fq_tuning_create(&rung->tuning, dim, arena);
  fq_fill(dim, sqrt(settings->step_size * pow(settings->hot_step_ratio, height)), rung->root_step);
  return FDNNUQ_OK;
}

fdnnuq_status fq_stochastic_chain_create(fq_stochastic_chain *chain,
                                         const fq_minibatch_target *target,
                                         const fq_stochastic_settings *settings, size_t index,
                                         const double *start, double *draws, fq_arena *arena) {
  size_t dim = target->dim;
  *chain = (fq_stochastic_chain){target,
                                 settings,
                                 .random =
                                     fq_random_stream(settings->seed, "stochastic gradient", index),
                                 .rungs = FQ_NEW(arena, fq_rung, settings->replicas),
                                 .gradient = fq_vector(arena, dim),
                                 .noise = fq_vector(arena, dim + FQ_NOISE_PER_WORD),
                                 .probe = fq_vector(arena, dim),
                                 .response = fq_vector(arena, dim),
                                 .plain = fq_vector(arena, settings->variance_samples),
                                 .control = fq_vector(arena, settings->variance_samples),
                                 .tried = fq_vector(arena, settings->replicas),
                                 .swapped = fq_vector(arena, settings->replicas),
                                 .kinetic = fq_vector(arena, dim),
                                 .draws = draws};
  FQ_TRY(fq_arena_status(arena));
  fq_noise_levels(chain->levels);
  if (settings->replicas > 1 || target->learn)
    FQ_TRY(fq_deck_create(&chain->fresh, target->rows, arena));
  for (size_t r = 0; r < settings->replicas; r++)
    FQ_TRY(create_rung(chain, r, start, arena));
  return target->work_create(target->context, index, arena, &chain->work);
}

static double noise_amplitude(const fq_stochastic_settings *settings, const fq_rung *rung,
                              fq_phase phase) {
  double temperature = phase.exploring ? 0 : rung->temperature * phase.heat;
  double step = phase.step_factor * rung->root_step[0] * rung->root_step[0];
  double square = 2 * temperature * (1 - settings->momentum) - step * settings->gradient_variance;
  return sqrt(fmax(phase.step_factor * square, 0));
}

static fdnnuq_status move(fq_stochastic_chain *chain, fq_rung *rung, fq_phase phase) {
  const fq_stochastic_settings *settings = chain->settings;
  size_t dim = chain->target->dim;
  const size_t *batch = fq_deal(chain, &rung->deck);
  FQ_TRY(fq_batch_gradient(chain, rung->at.x, batch, chain->gradient));
  if (isnan(settings->step_size) && chain->step < settings->warmup)
    FQ_TRY(fq_tune_steps(chain, rung, batch, rung->temperature * phase.heat));
  double amplitude = noise_amplitude(settings, rung, phase);
  if (amplitude > 0)
    fq_draw_noise(chain);
  double momentum = settings->momentum;
  double limit = rung->speed_limit;
  double *restrict x = rung->at.x;
  double *restrict velocity = rung->velocity;
  for (size_t j = 0; j < dim; j++) {
    double root = rung->root_step[j];
    double speed = momentum * velocity[j] - phase.step_factor * root * chain->gradient[j] +
                   amplitude * chain->noise[j];
    speed = speed > limit ? limit : speed;
    velocity[j] = speed < -limit ? -limit : speed;
    x[j] += root * velocity[j];
  }
  return fq_check_divergence(chain, "the position", dim, x);
}

/* On a Gaussian target, (1 + m) E v^2 / (2 e t) is the chain's variance over the true one. */
static void measure_heating(fq_stochastic_chain *chain, fq_phase phase) {
  const double *velocity = chain->rungs->velocity;
  for (size_t j = 0; j < chain->target->dim; j++)
    chain->kinetic[j] += velocity[j] * velocity[j];
  chain->thermal +=
      2 * phase.step_factor * chain->rungs->temperature / (1 + chain->settings->momentum);
}

/* Draws are spaced evenly among the sampling steps, and the last step gives the last. */
static void keep_if_due(fq_stochastic_chain *chain) {
  const fq_stochastic_settings *settings = chain->settings;
  size_t all = fq_sampling_steps(settings, settings->warmup + settings->steps);
  size_t dim = chain->target->dim;
  if (fq_sampling_steps(settings, chain->step + 1) * settings->draws >= (chain->kept + 1) * all)
    fq_copy(dim, chain->rungs->at.x, chain->draws + chain->kept++ * dim);
}

fdnnuq_status fq_stochastic_chain_step(fq_stochastic_chain *chain) {
  const fq_stochastic_settings *settings = chain->settings;
  fq_phase phase = fq_phase_at(settings, chain->step);
  if (chain->target->learn && chain->step < settings->warmup)
    fq_learn_hyperparameters(chain);
  if (chain->step == 0 || chain->step == settings->warmup)
    FQ_TRY(fq_renew_anchors(chain));
  for (size_t r = 0; r < settings->replicas; r++)
    FQ_TRY(move(chain, chain->rungs + r, phase));
  if (settings->replicas > 1)
    FQ_TRY(fq_exchange(chain, phase.heat));
  if (phase.sampling) {
    measure_heating(chain, phase);
    keep_if_due(chain);
  }
  chain->step++;
  return FDNNUQ_OK;
}
