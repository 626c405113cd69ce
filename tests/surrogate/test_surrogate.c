#include "check.h"
#include <unistd.h>

enum { N_OUT = 4 };

/* Outputs of very different sizes, and a constant. It fails beyond `limit`, in two ways. */
typedef struct {
  double limit;
  size_t calls;
} solver;

static int32_t solve(void *user, const double *x, double *y) {
  solver *s = user;
  s->calls++;
  y[0] = 1e7 * exp(x[0]) * x[1];
  y[1] = 1e-7 * sin(2 * x[0] + x[1]);
  y[2] = x[0] > s->limit ? NAN : x[0] - x[1] * x[1];
  y[3] = 5;
  fdnnuq_callback_explain("the mesh folded");
  return x[0] > s->limit + 0.1;
}

typedef struct {
  solver solver;
  fdnnuq_model *model, *surrogate;
  fdnnuq_prior *prior;
} setting;

static void clear(setting *s) {
  fdnnuq_release(s->model);
  fdnnuq_release(s->surrogate);
  fdnnuq_release(s->prior);
}

#define SETTING(name, limit)                                                                       \
  setting name __attribute__((cleanup(clear))) = {{limit}};                                        \
  prepare(&(name))

static void prepare(setting *s) {
  assert_ok(fdnnuq_model_create(&s->model, 2, N_OUT, solve, &s->solver, NULL));
  assert_ok(fdnnuq_model_set_names(s->model, (const char *[]){"a", "b"}, NULL));
  assert_ok(fdnnuq_prior_create(&s->prior));
  assert_ok(fdnnuq_prior_add(s->prior, "a", "uniform", 0, 1, NULL));
  assert_ok(fdnnuq_prior_add(s->prior, "noise", "uniform", 50, 60, "to_model=false"));
  assert_ok(fdnnuq_prior_add(s->prior, "b", "uniform", 1, 2, NULL));
}

static double stat_of(const fdnnuq_model *surrogate, const char *key) {
  double value = NAN;
  assert_ok(fdnnuq_surrogate_stat(surrogate, key, &value));
  return value;
}

static void every_output_is_accurate_and_failed_solves_never_train(void **state) {
  SETTING(s, 0.8);
  assert_ok(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, "snapshots=200"));
  assert_int_equal(s.solver.calls, 200);
  assert_near(stat_of(s.surrogate, "failed_solves"), 40, 0);
  const double *inputs = NULL;
  const double *errors = NULL;
  size_t count = 0;
  assert_ok(fdnnuq_surrogate_inputs(s.surrogate, &inputs, &count));
  assert_ok(fdnnuq_surrogate_errors(s.surrogate, &errors));
  assert_int_equal(count, 160);
  const double sizes[] = {1e7, 1e-7, 1, 1e-12};
  for (size_t i = 0; i < count; i++) {
    assert_near(inputs[2 * i], 0.4, 0.4);
    double x[] = {0.1 + 0.6 * (double)i / 160, 1.5 + 0.4 * sin((double)i)};
    double y[2][N_OUT];
    solve(&s.solver, x, y[0]);
    assert_ok(fdnnuq_model_eval(s.surrogate, x, y[1]));
    for (size_t j = 0; j < N_OUT; j++) {
      assert_near(y[1][j], y[0][j], 3e-4 * sizes[j]);
      assert_near(y[1][j], y[0][j], j < 3 ? 8 * errors[j] : 1e-12);
      assert_near(errors[j], 0, 3e-4 * sizes[j]);
    }
  }
  double gradient[2];
  assert_ok(
      fdnnuq_model_adjoint(s.surrogate, (double[]){0.5, 1.5}, (double[]){1e-7, 0, 2, 9}, gradient));
  assert_near(gradient[0], exp(0.5) * 1.5 + 2, 2e-3);
  assert_near(gradient[1], exp(0.5) - 6, 2e-3);
}

static void a_solver_that_always_fails_stops_soon(void **state) {
  SETTING(s, -1);
  assert_status(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, NULL), FDNNUQ_ERROR_SOLVER,
                "the mesh folded");
  assert_true(s.solver.calls <= 100);
}

static int32_t cancel_at(void *user, const char *stage, double fraction, uint64_t solves,
                         const char *note) {
  return strcmp(stage, user) == 0;
}

static void can_be_cancelled_at_each_stage(void **state) {
  SETTING(s, 2);
  char *stages[] = {"solving", "training"};
  for (size_t i = 0; i < COUNT(stages); i++) {
    assert_status(fdnnuq_surrogate_train_with_progress(&s.surrogate, s.model, s.prior,
                                                       "snapshots=30", cancel_at, stages[i]),
                  FDNNUQ_ERROR_STOPPED, "");
    assert_null(s.surrogate);
    assert_int_equal(s.solver.calls, 30 * i);
  }
}

static void stored_runs_skip_failures_and_may_be_constant(void **state) {
  const double x[] = {0, 1, 2, 3, 4};
  const double y[][5] = {{1, 3, NAN, 7, 9}, {2, 2, 2, 2, INFINITY}};
  for (size_t i = 0; i < COUNT(y); i++) {
    fdnnuq_model *surrogate = NULL;
    double value = 0;
    assert_ok(fdnnuq_surrogate_fit(&surrogate, 5, 1, 1, x, y[i], NULL));
    assert_ok(fdnnuq_model_eval(surrogate, x + 2, &value));
    assert_near(value, i ? 2 : 5, 1e-6);
    assert_near(stat_of(surrogate, "snapshots"), 4, 0);
    assert_near(stat_of(surrogate, "error"), 0, 1e-6);
    fdnnuq_release(surrogate);
  }
}

static void a_file_gives_back_the_same_bits_or_is_refused(void **state) {
  SETTING(s, 2);
  assert_ok(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior,
                                   "snapshots=40 iterations=20 gamma=0.3"));
  fdnnuq_model *again = NULL;
  const char *path = scratch_path("surrogate.nc");
  assert_ok(fdnnuq_surrogate_write(s.surrogate, path));
  assert_ok(fdnnuq_surrogate_read(&again, path));
  double y[2][N_OUT];
  const char *const *names = NULL;
  assert_ok(fdnnuq_model_eval(s.surrogate, (double[]){0.3, 1.1}, y[0]));
  assert_ok(fdnnuq_model_eval(again, (double[]){0.3, 1.1}, y[1]));
  assert_memory_equal(y[0], y[1], sizeof y[0]);
  assert_near(stat_of(again, "error"), stat_of(s.surrogate, "error"), 0);
  assert_ok(fdnnuq_model_names(again, &names, NULL));
  assert_string_equal(names[1], "b");
  fdnnuq_release(again);
  for (off_t bytes = 12000; bytes >= 0; bytes -= 3000) {
    assert_int_equal(truncate(path, bytes), 0);
    assert_status(fdnnuq_surrogate_read(&again, path), FDNNUQ_ERROR_FORMAT, "surrogate.nc");
  }
  assert_status(fdnnuq_surrogate_read(&again, data_path("surrogate/network_v1.nc")),
                FDNNUQ_ERROR_FORMAT, "network");
  assert_status(fdnnuq_surrogate_read(&again, data_path("thermal_fin/data.txt")),
                FDNNUQ_ERROR_FORMAT, "data.txt");
  assert_status(fdnnuq_surrogate_write(s.surrogate, scratch_path("absent/s.nc")), FDNNUQ_ERROR_IO,
                "absent");
  assert_null(again);
}

/* The sample was fitted to (x^2, 1 - x) on [0, 1]. */
static void reads_version_one(void **state) {
  fdnnuq_model *surrogate = NULL;
  double y[2];
  assert_ok(fdnnuq_surrogate_read(&surrogate, data_path("surrogate/surrogate_v1.nc")));
  assert_ok(fdnnuq_model_eval(surrogate, (double[]){0.33}, y));
  assert_near(y[0], 0.33 * 0.33, 1e-4);
  assert_near(y[1], 0.67, 1e-4);
  fdnnuq_release(surrogate);
}

static void refuses_bad_input_before_any_solve(void **state) {
  SETTING(s, 2);
  double value = NAN;
  assert_status(fdnnuq_surrogate_train(&s.surrogate, NULL, s.prior, NULL), FDNNUQ_ERROR_ARGUMENT,
                "model is NULL");
  assert_status(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, "snapshot=9"),
                FDNNUQ_ERROR_OPTION, "snapshots");
  assert_status(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, "max_solves=9"),
                FDNNUQ_ERROR_BUDGET, "max_solves");
  assert_status(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, "derivatives=always"),
                FDNNUQ_ERROR_UNAVAILABLE, "adjoint");
  assert_ok(fdnnuq_prior_add(s.prior, "c", "normal", 0, 1, NULL));
  assert_status(fdnnuq_surrogate_train(&s.surrogate, s.model, s.prior, NULL), FDNNUQ_ERROR_ARGUMENT,
                "3 parameters");
  assert_status(fdnnuq_surrogate_stat(s.model, "rank", &value), FDNNUQ_ERROR_ARGUMENT,
                "not a surrogate");
  assert_status(fdnnuq_surrogate_fit(&s.surrogate, 1, 1, 1, &value, &value, NULL),
                FDNNUQ_ERROR_ARGUMENT, "x[0]");
  assert_status(fdnnuq_surrogate_fit(&s.surrogate, 1, 1, 1, (double[]){1}, &value, NULL),
                FDNNUQ_ERROR_ARGUMENT, "each of the 1 runs");
  assert_int_equal(s.solver.calls, 0);
}

TEST_MAIN(TEST(every_output_is_accurate_and_failed_solves_never_train),
          TEST(a_solver_that_always_fails_stops_soon), TEST(can_be_cancelled_at_each_stage),
          TEST(stored_runs_skip_failures_and_may_be_constant),
          TEST(a_file_gives_back_the_same_bits_or_is_refused), TEST(reads_version_one),
          TEST(refuses_bad_input_before_any_solve))
