/* libfdnnuq_mpi, on three ranks. Every rank runs every test, and a failure aborts them all. */
#include "inference.h"
#include <fdnnuq_mpi.h>

static int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static void compare_on_root(fdnnuq_problem *problem, size_t group_size, uint32_t flags,
                            const char *options, fdnnuq_problem *serial) {
  fdnnuq_posterior *posterior;
  assert_in_range(fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, group_size, flags, options),
                  FDNNUQ_OK, FDNNUQ_UNRELIABLE);
  assert_int_equal(posterior != NULL, rank_in(MPI_COMM_WORLD) == 0);
  if (!posterior)
    return;
  fdnnuq_posterior *expected = infer(serial, options);
  assert_same_draws(expected, posterior);
  fdnnuq_release(expected);
}

static void three_ranks_give_the_draws_of_one_worker(void **state) {
  static const char *const runs[] = {SHORT_FULL, SHORT_GRADIENT, SHORT_EXACT};
  for (size_t i = 0; i < COUNT(runs); i++) {
    toy *solver = toy_create();
    *solver = (toy){TOY_FAILS, 0.6};
    fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
    compare_on_root(problem, 1, 0, runs[i], problem);
    assert_true(solver->started > 0);
    assert_int_equal(solver->highest_worker, rank_in(MPI_COMM_WORLD));
    fdnnuq_release(problem);
  }
}

/* The group's last rank does the work and decides the status, and only its first writes y. */
static int32_t solve_as_a_group(void *user, const double *x, double *y) {
  MPI_Comm group = fdnnuq_mpi_group();
  int size;
  MPI_Comm_size(group, &size);
  double outputs[TOY_OUT];
  int32_t code = rank_in(group) == size - 1 ? toy_forward(user, x, outputs) : 0;
  MPI_Bcast(outputs, TOY_OUT, MPI_DOUBLE, size - 1, group);
  if (rank_in(group) == 0)
    memcpy(y, outputs, sizeof outputs);
  return code;
}

static fdnnuq_problem *group_problem(toy *solver) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_model_create(&model, TOY_IN, TOY_OUT, solve_as_a_group, solver, NULL));
  assert_ok(fdnnuq_model_set_adjoint(model, toy_adjoint));
  return toy_problem(model, NULL);
}

static void the_worst_status_in_a_group_wins(void **state) {
  toy *solver = toy_create();
  *solver = (toy){TOY_FAILS, 0.4};
  fdnnuq_problem *problem = group_problem(solver);
  compare_on_root(problem, 3, 0, SHORT_GRADIENT, problem);
  compare_on_root(problem, 2, FDNNUQ_MPI_DEDICATED_ROOT, SHORT_GRADIENT, problem);
  solver->habit = TOY_STOPS;
  fdnnuq_posterior *posterior;
  assert_status(fdnnuq_mpi_infer_f(&posterior, problem, MPI_Comm_c2f(MPI_COMM_WORLD), 3, 0, NULL),
                FDNNUQ_ERROR_STOPPED, "the mesh folds");
  fdnnuq_release(problem);
}

static void a_journal_resumes_on_other_ranks(void **state) {
  toy *solver = toy_create();
  fdnnuq_problem *problem = toy_problem(toy_model(solver, NULL), NULL);
  const char *path = fresh_path();
  compare_on_root(problem, 1, 0, text(SHORT_FULL " journal='%s'", path), problem);
  solver->started = 0;
  compare_on_root(problem, 1, FDNNUQ_MPI_DEDICATED_ROOT, text(SHORT_FULL " journal='%s'", path),
                  problem);
  int started = (int)solver->started;
  MPI_Allreduce(MPI_IN_PLACE, &started, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  assert_int_equal(started, 2 * CHECKS); /* the root's own run is checked too */
  fdnnuq_release(problem);
}

static void a_mistake_on_one_rank_reaches_all(void **state) {
  fdnnuq_problem *problem = toy_problem(toy_model(toy_create(), NULL), NULL);
  fdnnuq_posterior *posterior;
  bool odd = rank_in(MPI_COMM_WORLD) == 1;
  assert_status(fdnnuq_mpi_infer(&posterior, odd ? NULL : problem, MPI_COMM_WORLD, 1, 0, NULL),
                FDNNUQ_ERROR_ARGUMENT, "problem is NULL");
  assert_status(fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, odd ? 3 : 1, 0, NULL),
                FDNNUQ_ERROR_ARGUMENT, "ranks differ");
  assert_status(fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, 2, 0, NULL),
                FDNNUQ_ERROR_ARGUMENT, "groups of 2");
  assert_status(fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, 1, 0, "sead=1"),
                FDNNUQ_ERROR_OPTION, "seed");
  assert_status(fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, 1, 0, "processes=true"),
                FDNNUQ_ERROR_OPTION, "MPI");
  fdnnuq_release(problem);
}

int main(int argc, char **argv) {
  fdnnuq_posterior *posterior;
  setenv("CMOCKA_TEST_ABORT", "1", 1);
  if (fdnnuq_mpi_infer_f(&posterior, NULL, 0, 1, 0, NULL) != FDNNUQ_ERROR_ARGUMENT ||
      !strstr(fdnnuq_last_error(), "MPI_Init"))
    return 1;
  MPI_Init(&argc, &argv);
  const struct CMUnitTest tests[] = {
      TEST(three_ranks_give_the_draws_of_one_worker), TEST(the_worst_status_in_a_group_wins),
      TEST(a_journal_resumes_on_other_ranks), TEST(a_mistake_on_one_rank_reaches_all)};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  MPI_Finalize();
  return failures;
}
