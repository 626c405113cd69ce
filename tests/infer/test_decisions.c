/* The rules behind the checks of the fit, of failed solves and of a journal. */
#include "check.h"

#include "bayes/fit.h"
#include "infer/cutoff.h"
#include "workers/outage.h"
#include "workers/recheck.h"

static void a_fit_is_impossible_only_if_far_off_and_improbable(void **state) {
  assert_int_equal(fq_fit_grade_of(11, log(1e-7)), FQ_FIT_IMPOSSIBLE);
  assert_int_equal(fq_fit_grade_of(9, log(1e-300)), FQ_FIT_POOR);
  assert_int_equal(fq_fit_grade_of(20, log(1e-5)), FQ_FIT_POOR);
  assert_int_equal(fq_fit_grade_of(3, log(0.01)), FQ_FIT_GOOD);
}

/* The chance of calling a share grave, summed over every path of independent probes. */
static double chance_of_alarm(double share) {
  enum { BATCH = 16, MOST = 192 };
  double open[MOST + 2] = {1};
  double alarm = 0;
  for (size_t probes = 1; probes <= MOST; probes++) {
    for (size_t cut = probes + 1; cut-- > 0;)
      open[cut] = open[cut] * (1 - share) + (cut ? open[cut - 1] * share : 0);
    for (size_t cut = 0; probes % BATCH == 0 && cut <= probes; cut++)
      if (probes == MOST || fq_cut_off_is_settled(probes, cut)) {
        alarm += fq_cut_off_is_grave((double)cut / (double)probes) ? open[cut] : 0;
        open[cut] = 0;
      }
  }
  return alarm;
}

static void probes_tell_a_fiftieth_from_a_tenth(void **state) {
  assert_true(chance_of_alarm(0.01) < 1e-4);
  assert_true(chance_of_alarm(0.02) < 0.01);
  assert_true(chance_of_alarm(0.1) > 0.97);
  assert_true(chance_of_alarm(0.2) > 0.9999);
}

static void chance_is_seldom_taken_for_an_outage(void **state) {
  for (size_t workers = 1; workers <= 64; workers *= 4)
    for (size_t lost = 0; lost <= 600; lost += 50) {
      size_t row = 1;
      while (!fq_outage_is_suspected(row, workers))
        row++;
      size_t tries = fq_outage_tries(1000 - lost, lost);
      assert_true(pow((double)lost / 1000, (double)(row + tries)) < 1e-7);
      assert_in_range(row + tries, workers, 36 + workers);
    }
}

static void picks_lie_to_both_sides_of_every_median(void **state) {
  enum { POINTS = 201, PICKS = 8, MOST_DIM = 30 };
  static double x[POINTS * MOST_DIM];
  for (size_t dim = 1; dim <= MOST_DIM; dim++) {
    fdnnuq_random random = fq_random_stream(dim, "points", 0);
    size_t picks[PICKS];
    fq_random_normals(&random, POINTS * dim, x);
    assert_ok(fq_pick_spread(POINTS, dim, x, PICKS, picks));
    for (size_t j = 0; j < dim; j++) {
      size_t above = 0;
      for (size_t k = 0; k < PICKS; k++)
        above += x[picks[k] * dim + j] > 0;
      assert_in_range(above, 1, PICKS - 1);
    }
  }
}

static bool is_absurd(double y, double data_size) {
  return fq_find_absurd(1, &y, (fq_output_scale){data_size, data_size ? &(bool){true} : NULL}) == 0;
}

static void only_marks_and_vast_outputs_are_absurd(void **state) {
  static const double marks[] = {-999, 999.9, 99999, 9.999e12, 999999999, 1e9, -1e15, 3e19};
  static const double results[] = {0, 99, 1000, 1e6, 9998, 9999.5, 1.0000001e10, 3e17};
  for (size_t k = 0; k < COUNT(marks); k++) {
    assert_true(is_absurd(marks[k], 2));
    assert_false(is_absurd(marks[k], fabs(marks[k]) / 10) || is_absurd(marks[k], 0));
    assert_false(is_absurd(results[k], 2));
  }
  assert_true(is_absurd(1e200, 0) && !is_absurd(2e200, 1e200));
}

TEST_MAIN(TEST(only_marks_and_vast_outputs_are_absurd),
          TEST(a_fit_is_impossible_only_if_far_off_and_improbable),
          TEST(probes_tell_a_fiftieth_from_a_tenth), TEST(chance_is_seldom_taken_for_an_outage),
          TEST(picks_lie_to_both_sides_of_every_median))
