#include "base/handle.h"
#include "base/random.h"
#include "check.h"
#include "numerics/linalg.h"
#include "surrogate/pod.h"

/* Snapshots with singular values near decay^k about a mean of 3, and noise. */
static double *make(fq_arena *arena, size_t rows, size_t columns, double decay, double noise) {
  size_t modes = fq_min(60, fq_min(rows, columns));
  fdnnuq_random random = fq_random_stream(rows, "pod", columns);
  double *left = fq_matrix(arena, rows, modes);
  double *right = fq_matrix(arena, modes, columns);
  double *snapshots = fq_matrix(arena, rows, columns);
  fq_random_normals(&random, rows * modes, left);
  fq_random_normals(&random, modes * columns, right);
  for (size_t k = 0; k < modes; k++)
    fq_scale(columns, pow(decay, (double)k), right + k * columns);
  for (size_t i = 0; i < rows * columns; i++)
    snapshots[i] = 3 + noise * fq_random_normal(&random);
  fq_gemm("NN", rows, columns, modes, 1, left, right, 1, snapshots);
  return snapshots;
}

static double *centred(fq_arena *arena, size_t rows, size_t columns, const double *snapshots) {
  double *copy = fq_clone(arena, rows * columns, snapshots);
  for (size_t j = 0; j < columns; j++) {
    double mean = 0;
    for (size_t i = 0; i < rows; i++)
      mean += snapshots[i * columns + j] / (double)rows;
    for (size_t i = 0; i < rows; i++)
      copy[i * columns + j] -= mean;
  }
  return copy;
}

/* Against LAPACK: the modes are orthonormal, and within `excess` of the best of their number. */
static void compare(const fq_pod_goal *goal, const double *snapshots, const fq_pod *pod,
                    double excess) {
  FQ_SCRATCH(arena);
  size_t rows = goal->rows;
  size_t columns = goal->columns;
  size_t most = fq_min(rows, columns);
  double *values = fq_vector(&arena, most);
  assert_ok(fq_svd(rows, columns, centred(&arena, rows, columns, snapshots), NULL, values, NULL));
  double all = sqrt(fq_dot(most, values, values));
  double best = sqrt(fq_dot(most - pod->rank, values + pod->rank, values + pod->rank));
  for (size_t i = 0; i < pod->rank; i++) {
    assert_near(pod->values[i], values[i], (excess - 1) * best + 1e-13 * all);
    for (size_t j = 0; j < pod->rank; j++)
      assert_near(fq_dot(columns, pod->basis + i * columns, pod->basis + j * columns), i == j,
                  1e-13);
  }
  double *errors = fq_clone(&arena, rows * columns, snapshots);
  for (size_t i = 0; i < rows; i++)
    fq_axpy(columns, -1, pod->mean, errors + i * columns);
  fq_gemm("NN", rows, columns, pod->rank, -1, pod->coordinates, pod->basis, 1, errors);
  double error = sqrt(fq_dot(rows * columns, errors, errors));
  if (pod->rank == goal->most)
    assert_near(error, best, (excess - 1) * best);
  else
    assert_near(error, 0, (goal->relative + 1e-13) * all);
  if (pod->rank > 1) /* and no two modes could have been spared */
    assert_true(hypot(best, values[pod->rank - 2]) > goal->relative * all);
  assert_near(pod->left * sqrt((double)rows), error, 0.1 * error + 1e-7 * all);
  assert_near(pod->spread * sqrt((double)rows), all, 1e-10 * all);
}

static void matches_the_svd_whole_or_in_blocks(void **state) {
  static const struct {
    size_t rows, columns, most;
    double decay, noise, tolerance;
  } cases[] = {{300, 811, 999, 0.4, 0, 1e-6},    {300, 61, 999, 0.2, 0, 1e-11},
               {150, 200, 999, 0.9, 1e-3, 1e-2}, {7, 1601, 999, 0.5, 0, 0},
               {400, 3, 999, 1e-4, 0, 0},        {90, 70, 999, 1, 1, 1e-6},
               {200, 333, 8, 0.95, 0.5, 0},      {200, 333, 9, 0.1, 0, 0},
               {260, 150, 20, 0.7, 1e-3, 0}};
  for (size_t c = 0; c < COUNT(cases); c++) {
    FQ_SCRATCH(arena);
    fq_pod_goal goal = {cases[c].rows, cases[c].columns, cases[c].most, 0, cases[c].tolerance,
                        true};
    double *snapshots = make(&arena, goal.rows, goal.columns, cases[c].decay, cases[c].noise);
    fq_pod pod;
    assert_ok(fq_pod_fit(&goal, snapshots, &arena, &pod));
    compare(&goal, snapshots, &pod, goal.most < 999 ? 1.01 : 1.3);
    fq_pod_stream *stream = NULL;
    assert_ok(fq_pod_start(&stream, &goal, &arena, &arena));
    for (size_t first = 0; first < goal.rows; first += 17)
      assert_ok(
          fq_pod_add(stream, fq_min(goal.rows - first, 17), snapshots + first * goal.columns));
    assert_ok(fq_pod_finish(stream, &pod));
    compare(&goal, snapshots, &pod, goal.most < 999 ? 1.05 : 1.3);
  }
}

/* No early snapshot overlaps a late one. */
static void finds_a_pulse_that_travels(void **state) {
  enum { ROWS = 200, COLUMNS = 400 };
  FQ_SCRATCH(arena);
  double *snapshots = fq_matrix(&arena, ROWS, COLUMNS);
  for (size_t i = 0; i < ROWS; i++)
    for (size_t j = 0; j < COLUMNS; j++)
      snapshots[i * COLUMNS + j] = (double)i * fmax(0, 15 - fabs((double)j - 2 * (double)i));
  fq_pod_goal goal = {ROWS, COLUMNS, 5, 0, 0, true};
  fq_pod pod;
  assert_ok(fq_pod_fit(&goal, snapshots, &arena, &pod));
  compare(&goal, snapshots, &pod, 1.01);
}

static void rank_two_with_a_constant_output_stays_rank_two(void **state) {
  enum { ROWS = 40, COLUMNS = 30 };
  const double units[] = {1, 1e-200, 1e200};
  for (size_t u = 0; u < COUNT(units); u++) {
    double snapshots[ROWS][COLUMNS];
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < COLUMNS; j++)
        snapshots[i][j] = units[u] * (j == 4 ? 1e20 : 1000 + sin(i) * cos(j) + cos(3 * i) * j / 7);
    FQ_OWNED fdnnuq_pod *pod = NULL;
    assert_ok(fdnnuq_pod_fit(&pod, ROWS, COLUMNS, *snapshots, "rank=10"));
    size_t rank = 0;
    assert_ok(fdnnuq_pod_sizes(pod, NULL, &rank));
    assert_int_equal(rank, 2);
    double coordinates[ROWS][2];
    double again[ROWS][COLUMNS];
    assert_ok(fdnnuq_pod_project(pod, ROWS, *snapshots, *coordinates));
    assert_ok(fdnnuq_pod_expand(pod, ROWS, *coordinates, *again));
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < COLUMNS; j++)
        assert_near(again[i][j] / snapshots[i][j], 1, 1e-14);
  }
}

static void equal_snapshots_have_no_modes_unless_uncentred(void **state) {
  const double snapshots[] = {3, 4, 3, 4, 3, 4};
  FQ_OWNED fdnnuq_pod *pod = NULL;
  FQ_OWNED fdnnuq_pod *raw = NULL;
  assert_ok(fdnnuq_pod_fit(&pod, 3, 2, snapshots, NULL));
  assert_ok(fdnnuq_pod_fit(&raw, 3, 2, snapshots, "centre=false"));
  size_t rank = 9;
  double back[2];
  const double *values = NULL;
  assert_ok(fdnnuq_pod_sizes(pod, NULL, &rank));
  assert_int_equal(rank, 0);
  assert_ok(fdnnuq_pod_expand(pod, 1, snapshots, back));
  assert_near(back[1], 4, 0);
  assert_ok(fdnnuq_pod_modes(raw, NULL, NULL, &values));
  assert_near(values[0], 5 * sqrt(3), 1e-14);
}

static void refuses_bad_input(void **state) {
  double snapshots[] = {1, 2, 3, NAN};
  fdnnuq_pod *pod = NULL;
  assert_status(fdnnuq_pod_fit(&pod, 2, 2, snapshots, NULL), FDNNUQ_ERROR_ARGUMENT,
                "snapshot 1 is not finite");
  assert_status(fdnnuq_pod_fit(&pod, 0, 2, snapshots, NULL), FDNNUQ_ERROR_ARGUMENT, "count is 0");
  assert_status(fdnnuq_pod_fit(&pod, 2, 2, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "snapshots is NULL");
  assert_status(fdnnuq_pod_fit(&pod, 1, 2, snapshots, "rnak=1"), FDNNUQ_ERROR_OPTION, "rank");
  assert_null(pod);
}

TEST_MAIN(TEST(matches_the_svd_whole_or_in_blocks), TEST(finds_a_pulse_that_travels),
          TEST(rank_two_with_a_constant_output_stays_rank_two),
          TEST(equal_snapshots_have_no_modes_unless_uncentred), TEST(refuses_bad_input))
