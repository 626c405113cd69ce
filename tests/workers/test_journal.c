/* The journal, through the door and through the public calls that read and add runs. */
#include "walk.h"
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
  toy *solver;
  fdnnuq_model *model;
  const char *path;
} bench;

static bench set_up(toy_habit habit) {
  toy *solver = toy_create();
  *solver = (toy){habit, 0.8};
  return (bench){solver, toy_model(solver, "thread_safe=true"), fresh_path()};
}

static fdnnuq_status open_run(fq_door **door, const bench *b, uint64_t run, const char *options) {
  return open_door(door, b->model, text("journal='%s' %s", b->path, options), run, NULL);
}

static fq_door_counts sit(const bench *b, uint64_t run, uint64_t steps, const char *options) {
  fq_door *door;
  b->solver->started = b->solver->adjoints = 0;
  assert_ok(open_run(&door, b, run, options));
  assert_ok(walk(door, 100 * run, 100 * run + steps, 3, 0.8,
                 b->solver->habit == TOY_CRASHES ? FQ_INTERRUPTED
                 : b->solver->habit == TOY_FAILS ? FQ_FAILED
                                                 : FQ_SOLVED));
  fq_door_counts counts = fq_door_count(door);
  fq_door_close(door);
  return counts;
}

static size_t slurp(const char *path, char *bytes, size_t most) {
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  size_t size = fread(bytes, 1, most, file);
  assert_int_equal(fclose(file), 0);
  return size;
}

static void spill(const char *path, const char *bytes, size_t size) {
  unlink(path);
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

static void a_run_resumes_with_a_few_checks(void **state) {
  bench b = set_up(TOY_FAILS);
  fq_door_counts first = sit(&b, 0, 200, "");
  fq_door_counts again = sit(&b, 0, 200, "workers=5");
  assert_int_equal(b.solver->started + b.solver->adjoints, CHECKS);
  assert_int_equal(again.replayed, first.solves + first.adjoints);
  assert_int_equal(again.failed, first.failed);
  assert_int_equal(sit(&b, 0, 210, "").solves, 630);
  assert_int_equal(b.solver->started, 30 + CHECKS);
  fdnnuq_release(b.model);
}

static void waste_of_an_earlier_sitting_is_charged(void **state) {
  bench b = set_up(TOY_FAILS);
  b.solver->microseconds = 100;
  fq_door_counts first = sit(&b, 0, 6, "workers=8");
  assert_true(first.wasted > 0);
  size_t spent = count_runs(b.path) + first.adjoints;
  fq_door *door;
  b.solver->started = b.solver->adjoints = 0;
  assert_ok(open_run(&door, &b, 0, text("max_solves=%zu", spent + 10)));
  assert_status(walk(door, 0, 99, 3, 0.8, FQ_FAILED), FDNNUQ_ERROR_BUDGET, "max_solves");
  assert_in_range(b.solver->started + b.solver->adjoints, 1 + CHECKS, 10 + CHECKS);
  fq_door_close(door);
  fdnnuq_release(b.model);
}

static void a_tail_torn_anywhere_is_dropped(void **state) {
  bench b = set_up(TOY_FAILS);
  fq_door_counts whole = sit(&b, 0, 3, "");
  char bytes[4096];
  char mended[4096];
  size_t size = slurp(b.path, bytes, sizeof bytes);
  size_t kept = 0;
  for (size_t cut = 0; cut < size; cut += 7) {
    spill(b.path, bytes, cut);
    size_t replayed = sit(&b, 0, 3, "").replayed;
    assert_in_range(replayed, kept, kept + 1);
    kept = replayed;
    assert_int_equal(slurp(b.path, mended, sizeof mended), size);
    assert_memory_equal(mended, bytes, size);
  }
  assert_int_equal(kept, whole.solves + whole.adjoints - 1);
  memset(bytes + size, 0, 500); /* what a power cut leaves */
  spill(b.path, bytes, size + 500);
  assert_int_equal(sit(&b, 0, 3, "").replayed, kept + 1);
  fdnnuq_release(b.model);
}

static void damage_is_refused_and_left_alone(void **state) {
  bench b = set_up(TOY_FAILS);
  sit(&b, 0, 2, "");
  char bytes[4096];
  char after[4096];
  size_t size = slurp(b.path, bytes, sizeof bytes);
  fq_door *door;
  for (size_t at = 0; at < size - 128; at++) {
    bytes[at] ^= 4;
    spill(b.path, bytes, size);
    assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_FORMAT,
                  at < 8    ? "not a journal"
                  : at < 12 ? "version"
                            : "damaged");
    assert_int_equal(slurp(b.path, after, sizeof after), size);
    assert_memory_equal(after, bytes, size);
    bytes[at] ^= 4;
  }
  spill(b.path, "x,y\n", 4);
  assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_FORMAT, "not a journal");
  b.path = "/dev/null";
  assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_IO, "not a regular file");
  b.path = scratch_path("no/such/folder");
  assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_IO, "No such file");
  fdnnuq_release(b.model);
}

static void another_solver_is_refused(void **state) {
  bench b = set_up(TOY_SOLVES);
  sit(&b, 0, 2, "");
  fq_door *door;
  assert_ok(fdnnuq_model_set_names(b.model, NULL, (const char *[]){"head", "flux", "salt"}));
  b.solver->drift = 1e-7;
  assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_FORMAT, "output 1, flux was");
  assert_status(open_run(&door, &b, 1, "processes=true"), FDNNUQ_ERROR_FORMAT, "flux");
  assert_ok(open_run(&door, &b, 0, "journal_tolerance=1e-3"));
  fq_door_close(door);
  *b.solver = (toy){TOY_FAILS, -1};
  assert_status(open_run(&door, &b, 0, ""), FDNNUQ_ERROR_FORMAT, "the mesh folds");
  assert_status(fdnnuq_runs_import(b.path, 1, 1, 1, &(double){1}, &(double){1}),
                FDNNUQ_ERROR_FORMAT, "2 inputs and 3 outputs");
  fdnnuq_release(b.model);
}

static void a_live_journal_is_readable_but_not_shared(void **state) {
  bench b = set_up(TOY_FAILS);
  fq_door *live;
  fq_door *second;
  assert_ok(open_run(&live, &b, 0, ""));
  assert_ok(walk(live, 0, 2, 3, 0.8, FQ_FAILED));
  assert_int_equal(count_runs(b.path), 6);
  assert_status(open_run(&second, &b, 1, ""), FDNNUQ_ERROR_IO, "in use");
  assert_status(fdnnuq_runs_import(b.path, 2, 3, 1, (double[2]){0}, (double[3]){0}),
                FDNNUQ_ERROR_IO, "in use");
  assert_ok(walk(live, 2, 4, 3, 0.8, FQ_FAILED));
  fq_door_close(live);
  assert_int_equal(count_runs(b.path), 12);
  fdnnuq_release(b.model);
}

static size_t count_stored(const bench *b, uint64_t run) {
  fq_door *door;
  assert_ok(open_run(&door, b, run, ""));
  size_t count = fq_door_stored_count(door);
  for (size_t i = 0; i < count; i++) {
    double x[TOY_IN];
    double y[TOY_OUT];
    assert_ok(fq_door_stored(door, i, x, y));
    assert_true(x[0] > 0.8 ? isnan(y[1]) : y[1] == x[1]);
  }
  fq_door_close(door);
  return count;
}

static void a_run_always_sees_the_stored_solves_that_it_first_saw(void **state) {
  bench b = set_up(TOY_FAILS);
  double x[] = {0.1, 0.2, 0.9, 0.4, 0.3, 0.3};
  double y[] = {1, 0.2, 1, NAN, 0, 0, 1, 0.3, 1};
  assert_ok(fdnnuq_runs_import(b.path, TOY_IN, TOY_OUT, 2, x, y));
  sit(&b, 1, 3, "");
  sit(&b, 2, 3, "");
  assert_ok(fdnnuq_runs_import(b.path, TOY_IN, TOY_OUT, 3, x, y));
  sit(&b, 1, 4, "");
  assert_int_equal(count_stored(&b, 1), 2);
  assert_int_equal(count_stored(&b, 2), 11);
  assert_int_equal(count_stored(&b, 3), 24);
  fdnnuq_release(b.model);
}

static void interruptions_are_replayed_only_to_their_own_run(void **state) {
  bench b = set_up(TOY_CRASHES);
  size_t interrupted = sit(&b, 0, 6, "processes=true").interrupted;
  assert_true(interrupted > 0);
  assert_int_equal(count_runs(b.path), 18 - interrupted);
  assert_int_equal(sit(&b, 0, 6, "processes=true").interrupted, interrupted);
  assert_int_equal(b.solver->started, CHECKS + 2); /* the check that crashes is retried */
  b.solver->habit = TOY_SOLVES;
  assert_int_equal(sit(&b, 0, 6, "retry_interrupted=true").interrupted, 0);
  assert_int_equal(b.solver->started, CHECKS + interrupted);
  assert_int_equal(sit(&b, 0, 6, "").interrupted, 0);
  fdnnuq_release(b.model);
}

static void interruptions_are_forgotten_once_one_succeeds(void **state) {
  bench b = set_up(TOY_CRASHES);
  assert_true(sit(&b, 0, 9, "processes=true").interrupted > 1);
  b.solver->habit = TOY_SOLVES;
  assert_int_equal(sit(&b, 0, 9, "").interrupted, 0);
  fdnnuq_release(b.model);
}

static void crashes_everywhere_are_an_outage(void **state) {
  bench b = set_up(TOY_SOLVES);
  fq_door *door;
  assert_ok(open_run(&door, &b, 0, "processes=true workers=2"));
  assert_ok(walk(door, 0, 2, 3, 1, FQ_SOLVED));
  b.solver->crash_every = 1;
  assert_status(walk(door, 2, 3, 40, -1, FQ_INTERRUPTED), FDNNUQ_ERROR_STOPPED, "stopped working");
  fq_door_close(door);
  assert_in_range(b.solver->started, 6, 6 + 36);
  b.solver->crash_every = 0;
  assert_ok(open_run(&door, &b, 0, "journal_tolerance=inf"));
  assert_ok(walk(door, 2, 3, 40, 1, FQ_SOLVED));
  fq_door_close(door);
  fdnnuq_release(b.model);
}

static void a_full_disk_stops_the_run_and_loses_nothing(void **state) {
  bench b = set_up(TOY_SOLVES);
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  (void)signal(SIGXFSZ, SIG_IGN);
  fq_door *door;
  assert_ok(open_run(&door, &b, 0, ""));
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){400, before.rlim_max});
  fdnnuq_status status = walk(door, 0, 9, 3, 1, FQ_SOLVED);
  setrlimit(RLIMIT_FSIZE, &before);
  assert_status(status, FDNNUQ_ERROR_IO, "cannot write the journal");
  fq_door_close(door);
  assert_int_equal(sit(&b, 0, 9, "").replayed, 5);
  fdnnuq_release(b.model);
}

/* The sample was written by version 1, and later releases must still read it. */
static void the_sample_of_version_1_is_read(void **state) {
  fdnnuq_runs *runs;
  assert_ok(fdnnuq_runs_open(&runs, data_path("journal/version1.journal")));
  size_t count;
  double x[3][TOY_IN];
  double y[3][TOY_OUT];
  const char *reason;
  assert_ok(fdnnuq_runs_sizes(runs, &count, NULL, NULL));
  assert_int_equal(count, 3);
  assert_ok(fdnnuq_runs_get(runs, 0, 3, x[0], y[0]));
  assert_memory_equal(x, ((double[]){0.25, 0.5, 1, 2, 3, 4}), sizeof x);
  assert_memory_equal(y, ((double[]){7, 8, 9, 1.5, 2.5, 3.5}), 2 * sizeof y[0]);
  assert_true(isnan(y[2][0]));
  assert_ok(fdnnuq_runs_failure(runs, 2, &reason));
  assert_string_equal(reason, "no convergence");
  assert_status(fdnnuq_runs_get(runs, 2, 2, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "there are 3");
  fdnnuq_release(runs);
}

TEST_MAIN(TEST(a_run_resumes_with_a_few_checks), TEST(waste_of_an_earlier_sitting_is_charged),
          TEST(a_tail_torn_anywhere_is_dropped), TEST(damage_is_refused_and_left_alone),
          TEST(another_solver_is_refused), TEST(a_live_journal_is_readable_but_not_shared),
          TEST(a_run_always_sees_the_stored_solves_that_it_first_saw),
          TEST(interruptions_are_replayed_only_to_their_own_run),
          TEST(interruptions_are_forgotten_once_one_succeeds),
          TEST(crashes_everywhere_are_an_outage), TEST(a_full_disk_stops_the_run_and_loses_nothing),
          TEST(the_sample_of_version_1_is_read))
