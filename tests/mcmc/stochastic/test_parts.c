/* Batches, the energy's estimator and the schedules. */
#include "check.h"

#include "mcmc/stochastic/chain.h"

enum { ROWS = 50, BATCH = 8 };

static fdnnuq_status no_work(const void *context, size_t chain, fq_arena *arena, void **work) {
  return FDNNUQ_OK;
}

/* Row i has the term i x, so a batch's error at x is x times its error at 1. */
static fdnnuq_status linear(void *work, const double *x, size_t count, const size_t *rows,
                            double *sum, double *gradient) {
  double slope = 0;
  for (size_t i = 0; i < count; i++)
    slope += (double)rows[i];
  *(sum ? sum : gradient) = sum ? slope * *x : slope;
  return FDNNUQ_OK;
}

static const double precision = 3;
static const fq_minibatch_target target = {1, ROWS, &precision, NULL, no_work, linear};
static const double full_slope = ROWS * (ROWS - 1) / 2.0;

static fq_stochastic_settings settled(const char *options, fq_arena *arena) {
  fq_stochastic_settings settings = {0};
  assert_ok(fq_options_parse(options, &fq_stochastic_options, &settings, arena));
  assert_ok(fq_stochastic_settle(&settings, 1, ROWS, (fq_stochastic_lengths){100, 10, BATCH, 0}));
  return settings;
}

static fq_stochastic_chain anchored_at(double x, const fq_stochastic_settings *settings,
                                       fq_arena *arena) {
  fq_stochastic_chain chain;
  assert_ok(fq_stochastic_chain_create(&chain, &target, settings, 0, &x, NULL, arena));
  assert_ok(fq_renew_anchors(&chain));
  return chain;
}

static void an_epoch_repeats_no_row_and_favours_none(void **state) {
  enum { EPOCHS = 2000, DEALT = ROWS / BATCH * BATCH };
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings = settled("", &arena);
  fq_stochastic_chain chain = anchored_at(0, &settings, &arena);
  size_t totals[ROWS] = {0};
  for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
    bool seen[ROWS] = {0};
    for (size_t b = 0; b < ROWS / BATCH; b++) {
      const size_t *batch = fq_deal(&chain, &chain.rungs->deck);
      for (size_t i = 0; i < BATCH; i++) {
        assert_false(seen[batch[i]]);
        seen[batch[i]] = true;
        totals[batch[i]]++;
      }
    }
  }
  double share = (double)DEALT / ROWS;
  for (size_t i = 0; i < ROWS; i++)
    assert_near(totals[i], EPOCHS * share, 4 * sqrt(EPOCHS * share * (1 - share)));
}

static void the_noise_is_white_with_a_normal_laws_moments(void **state) {
  enum { DRAWS = 20000 };
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings = settled("", &arena);
  fq_stochastic_chain chain = anchored_at(0, &settings, &arena);
  const double expected[] = {0, 1, 0, 3};
  for (size_t power = 1; power <= 4; power++) {
    double moment = 0;
    for (size_t i = 0; i < FQ_NOISE_LEVELS; i++)
      moment += pow(chain.levels[i], power) / FQ_NOISE_LEVELS;
    assert_near(moment, expected[power - 1], power == 4 ? 0.12 : 1e-13);
  }
  double products[FQ_NOISE_PER_WORD][FQ_NOISE_PER_WORD] = {{0}};
  for (size_t draw = 0; draw < DRAWS; draw++) {
    fq_draw_noise(&chain);
    for (size_t i = 0; i < FQ_NOISE_PER_WORD; i++)
      for (size_t j = 0; j <= i; j++)
        products[i][j] += chain.noise[i] * chain.noise[j] / DRAWS;
  }
  for (size_t i = 0; i < FQ_NOISE_PER_WORD; i++)
    for (size_t j = 0; j <= i; j++)
      assert_near(products[i][j], i == j, 4 * sqrt((1.0 + (i == j)) / DRAWS));
}

static void at_its_anchor_the_estimate_has_no_variance(void **state) {
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings = settled("replicas=2 variance_reduction=fixed", &arena);
  fq_stochastic_chain chain = anchored_at(2, &settings, &arena);
  for (size_t i = 0; i < 20; i++) {
    double energy;
    assert_ok(fq_estimate_energy(&chain, chain.rungs, fq_deal_fresh(&chain), &energy));
    assert_near(energy, 2 * full_slope + precision * 2, 1e-10);
  }
}

static void the_plain_estimate_has_the_variance_of_sampling_without_replacement(void **state) {
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings = settled(
      "replicas=2 variance_reduction=none variance_interval=1 variance_smoothing=0", &arena);
  fq_stochastic_chain chain = anchored_at(1, &settings, &arena);
  enum { ESTIMATES = 1000 };
  double mean = 0;
  for (size_t i = 0; i < ESTIMATES; i++) {
    double energy;
    assert_ok(fq_estimate_energy(&chain, chain.rungs, fq_deal_fresh(&chain), &energy));
    assert_ok(fq_exchange(&chain, 1));
    mean += energy / ESTIMATES;
  }
  double variance = ROWS * (ROWS - BATCH) / (double)BATCH * ROWS * (ROWS + 1) / 12;
  assert_near(mean, full_slope + precision / 2, 4 * sqrt(variance / ESTIMATES));
  assert_near(chain.rungs->variance / variance, 1, 4 * sqrt(2.0 / 15 / ESTIMATES));
}

/* From an anchor at 2, the best coefficient at 5 is -5 / 2, and it leaves no variance. */
static void the_coefficient_divides_by_the_anchors_variance(void **state) {
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings =
      settled("replicas=2 variance_interval=1 variance_smoothing=1 swap_interval=1e9", &arena);
  fq_stochastic_chain chain = anchored_at(2, &settings, &arena);
  for (size_t i = 0; i < 80; i++) {
    *chain.rungs->at.x = 2;
    assert_ok(fq_renew_anchors(&chain));
    *chain.rungs->at.x = 5;
    assert_ok(fq_exchange(&chain, 1));
    assert_near(chain.rungs->coefficient, -2.5 + 1.5 * pow(0.7, i + 1.0), 1e-12);
  }
  assert_near(chain.rungs->variance, 0, 1e-12);
}

static void anchors_travel_with_their_positions(void **state) {
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings = settled("replicas=2 variance_reduction=fixed", &arena);
  fq_stochastic_chain chain = anchored_at(2, &settings, &arena);
  *chain.rungs[1].at.x = -1;
  assert_ok(fq_renew_anchors(&chain));
  chain.estimates = 1;
  assert_ok(fq_exchange(&chain, 1));
  const fq_position *cold = &chain.rungs->at;
  assert_true(*cold->x == -1 && *cold->anchor == -1 && cold->anchor_sum == -full_slope);
}

static void schedules_follow_their_formulae(void **state) {
  FQ_SCRATCH(arena);
  fq_stochastic_settings settings =
      settled("step_size=1 warmup=10 steps=83 cycles=4 cooling=100 exploration=0.75", &arena);
  assert_near(fq_phase_at(&settings, 0).heat, 100, 1e-12);
  assert_near(fq_phase_at(&settings, 5).heat, 10, 1e-12);
  assert_near(fq_phase_at(&settings, 30).step_factor, 1, 1e-15);
  assert_near(fq_phase_at(&settings, 40).step_factor, 0.5, 1e-15);
  size_t sampling = 0;
  for (size_t step = 0; step < settings.warmup + settings.steps; step++) {
    fq_phase phase = fq_phase_at(&settings, step);
    assert_int_equal(phase.sampling, step >= 10 && (step - 10) % 20 >= 15);
    assert_int_equal(phase.exploring, step >= 10 && !phase.sampling);
    assert_int_equal(fq_sampling_steps(&settings, step + 1), sampling += phase.sampling);
  }
  assert_int_equal(sampling, 20);
  settings = settled("step_size=1 warmup=0 steps=100 step_decay=0.01", &arena);
  assert_near(fq_phase_at(&settings, 50).step_factor, 0.1, 1e-15);
}

TEST_MAIN(TEST(an_epoch_repeats_no_row_and_favours_none),
          TEST(the_noise_is_white_with_a_normal_laws_moments),
          TEST(at_its_anchor_the_estimate_has_no_variance),
          TEST(the_plain_estimate_has_the_variance_of_sampling_without_replacement),
          TEST(the_coefficient_divides_by_the_anchors_variance),
          TEST(anchors_travel_with_their_positions), TEST(schedules_follow_their_formulae))
