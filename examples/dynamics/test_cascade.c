#include "cascade.h"
#include "expect.h"

static void the_published_weights_give_the_checked_curves(void) {
  const double expected[2][3][MARKERS] = {
      {{0.893399, 0.864229, 0.640969, 0.028008},
       {1.050401, 1.026234, 0.729331, 0.656315},
       {0.057643, 0.009756, 0.005204, 0.000035}},
      {{0.905149, 0.755054, 0.850448, 0.015064}, {0.994658, 1.109684, 1.126194, 0.541620}}};
  double markers[3 * MARKERS];
  for (size_t set = 0; set < 2; set++) {
    expect_ok(cascade.evaluate(published_weights[set], 3, (double[]){5, 20, 0}, markers));
    for (size_t k = 0; k < (3 - set) * MARKERS; k++)
      expect_near(markers[k], expected[set][k / MARKERS][k % MARKERS], 1e-5);
  }
  expect_ok(cascade.evaluate(published_weights[1], 1, (double[]){200}, markers));
  expect_near(markers[COGNITION], 1.96707, 1e-5);
  const double crossings[] = {3.00, 3.27, 3.71, 18.46};
  for (size_t m = 0; m < MARKERS; m++) {
    double around[] = {crossings[m] - 0.01, crossings[m] + 0.01};
    expect_ok(cascade.evaluate(published_weights[0], 2, around, markers));
    expect(markers[m] < 0.5 && markers[MARKERS + m] > 0.5);
  }
}

static void the_blow_up_is_reported_with_its_time(void) {
  const double cases[][2] = {{6.35e-6, 26.45}, {1.41e-4, 23.24}, {0.01, 18.63}};
  for (size_t k = 0; k < COUNT(cases); k++) {
    double weights[MOST_WEIGHTS];
    double markers[MARKERS];
    memcpy(weights, published_weights[0], sizeof weights);
    weights[0] = log(cases[k][0]);
    expect_status(cascade.evaluate(weights, 1, (double[]){30}, markers), FDNNUQ_NO_SOLUTION,
                  "blows up at t = ");
    expect_near(strtod(strchr(fdnnuq_last_error(), '=') + 1, NULL), cases[k][1], 0.006);
  }
}

static void sobol_indices_are_the_checked_ones(void) {
  enum { A1 = 1, N1 = 8, N4 = 11, N5 = 12 };
  double total[2][MARKERS][MOST_WEIGHTS];
  weight_indices(&cascade, published_weights[0], 2, (double[]){0, 10}, 2048, (double *)total);
  expect_near(total[0][COGNITION][N1], 0.88, 0.04);
  expect_near(total[0][COGNITION][A1], 0.07, 0.04);
  expect_near(total[1][COGNITION][A1], 0.37, 0.04);
  expect_near(total[1][COGNITION][N1], 0.25, 0.04);
  expect_near(total[1][COGNITION][N5], 0.12, 0.04);
  expect_near(total[1][COGNITION][N4], 0.07, 0.04);
}

enum { SUBJECTS = 60 };

static forecast_score predict(const cohort *people, double (*predicted)[MARKERS],
                              forecast_score *baseline) {
  population fits[2];
  fit_populations(people, &fits[1], &fits[0]);
  *baseline = personalise(people, &fits[1], predicted);
  forecast_score score = personalise(people, &fits[0], predicted);
  free(fits[0].timings);
  free(fits[1].timings);
  return score;
}

static void personal_predictions_beat_the_baseline_without_seeing_the_last_visit(void) {
  for (size_t seed = 11; seed < 13; seed++) {
    cohort people = simulate_cohort(SUBJECTS, seed);
    double predicted[SUBJECTS][MARKERS];
    forecast_score baseline;
    forecast_score score = predict(&people, predicted, &baseline);
    double lead = 0;
    for (size_t m = 0; m < MARKERS; m++) {
      expect(score.accuracy[m] >= 0.9);
      lead += score.accuracy[m] - baseline.accuracy[m];
    }
    expect(lead > 0);
    if (seed == 11) {
      double again[SUBJECTS][MARKERS];
      for (const subject *p = people.subjects; p < people.subjects + SUBJECTS; p++)
        people.markers[p->first + p->visits - 1][TAU] *= 2;
      expect(predict(&people, again, &baseline).accuracy[TAU] < 0.6);
      expect(memcmp((char *)again, (char *)predicted, sizeof again) == 0);
    }
    free_cohort(&people);
  }
}

TEST_MAIN(TEST(the_published_weights_give_the_checked_curves),
          TEST(the_blow_up_is_reported_with_its_time), TEST(sobol_indices_are_the_checked_ones),
          TEST(personal_predictions_beat_the_baseline_without_seeing_the_last_visit))
