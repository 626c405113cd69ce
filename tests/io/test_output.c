/* What the option output, and the calls that save, may replace. */
#include "check.h"

#include "base/handle.h"
#include "infer/output.h"
#include "io/disk.h"
#include <dirent.h>
#include <netcdf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUICK "method=full target_ess=400 "
#define ENDLESS "method=full warmup=5 draws=1e6 "

/* The identity, which does something once, at the solve of this number. */
typedef struct {
  size_t solves, at;
  int32_t (*act)(void);
  unsigned microseconds;
} solver;

static int32_t forward(void *user, const double *x, double *y) {
  solver *self = user;
  *y = *x;
  if (self->microseconds)
    usleep(self->microseconds);
  return ++self->solves == self->at ? self->act() : 0;
}

static fdnnuq_status infer(fdnnuq_posterior **out, solver *self, const char *options) {
  FQ_OWNED fdnnuq_model *model = NULL;
  FQ_OWNED fdnnuq_prior *prior = NULL;
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  FQ_OWNED fdnnuq_problem *problem = NULL;
  FQ_TRY(fdnnuq_model_create(&model, 1, 1, forward, self, NULL));
  FQ_TRY(fdnnuq_prior_create(&prior));
  FQ_TRY(fdnnuq_prior_add(prior, "x", "normal", 3, 1, NULL));
  FQ_TRY(fdnnuq_likelihood_gaussian(&likelihood, 1, (double[]){3}, (double[]){1}));
  FQ_TRY(fdnnuq_problem_create(&problem, model, prior, likelihood));
  return fdnnuq_infer(out, problem, options);
}

static fdnnuq_status run(solver *self, const char *options) {
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  return infer(&posterior, self, options);
}

static int enter_new_folder(void **state) {
  static int count;
  char name[32];
  (void)snprintf(name, sizeof name, "My Runs %d", count++);
  return mkdir(scratch_path(name), 0700) | chdir(scratch_path(name));
}

static size_t files_here(void) {
  DIR *folder = opendir(".");
  size_t count = 0;
  while (readdir(folder))
    count++;
  closedir(folder);
  return count - 2;
}

/* FNV-1a of the file's bytes. */
static uint64_t digest_of(const char *path) {
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  uint64_t digest = 0xcbf29ce484222325;
  for (int byte; (byte = getc(file)) != EOF;)
    digest = (digest ^ (uint64_t)byte) * 0x100000001b3;
  assert_int_equal(fclose(file), 0);
  return digest;
}

static uint32_t flags_in(const char *path) {
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  uint32_t flags = 0;
  assert_ok(fdnnuq_posterior_read(&posterior, path));
  assert_ok(fdnnuq_posterior_verdict(posterior, &flags, NULL));
  return flags;
}

static int seed_in(const char *path) {
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  const char *summary;
  assert_ok(fdnnuq_posterior_read(&posterior, path));
  assert_ok(fdnnuq_posterior_summary(posterior, &summary, NULL));
  return (int)strtol(strstr(summary, "seed=") + strlen("seed="), NULL, 10);
}

static void make_other_files(void) {
  int id;
  FQ_OWNED fdnnuq_network *network = NULL;
  assert_ok(fq_disk_replace("data.csv", "t,y\n0,2.03\n", 11));
  assert_ok(run(&(solver){0}, QUICK "journal=solves.log output=edited.nc"));
  assert_ok(fdnnuq_network_create(&network, 1, 1, NULL));
  assert_ok(fdnnuq_network_write(network, "network.nc"));
  assert_int_equal(nc_create("theirs.nc", NC_NETCDF4, &id) || nc_close(id), 0);
  assert_int_equal(nc_create("classic.nc", NC_CLOBBER, &id) || nc_close(id), 0);
  assert_int_equal(nc_open("edited.nc", NC_WRITE, &id), NC_NOERR);
  assert_int_equal(nc_def_grp(id, "log_likelihood", &(int){0}) || nc_close(id), 0);
  assert_int_equal(symlink("data.csv", "link.nc"), 0);
}

static void case_29_a_foreign_file_is_refused_before_any_solve(void **state) {
  static const char *const files[][2] = {
      {"data.csv", "not a netCDF-4 file"}, {"solves.log", "a journal"},
      {"network.nc", "fdnnuq network"},    {"theirs.nc", "another program"},
      {"classic.nc", "not a netCDF-4"},    {"edited.nc", "another program"},
      {"link.nc", "not a netCDF-4 file"}};
  make_other_files();
  for (size_t i = 0; i < COUNT(files); i++) {
    uint64_t before = digest_of(files[i][0]);
    solver counter = {0};
    char options[100];
    (void)snprintf(options, sizeof options, "output=%s journal=new.log", files[i][0]);
    assert_status(run(&counter, options), FDNNUQ_ERROR_IO, files[i][1]);
    assert_true(counter.solves == 0 && digest_of(files[i][0]) == before);
  }
  assert_int_equal(files_here(), COUNT(files));
}

static void saving_spares_journals_and_results_of_other_kinds(void **state) {
  make_other_files();
  uint64_t before[] = {digest_of("solves.log"), digest_of("network.nc")};
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  FQ_OWNED fdnnuq_network *network = NULL;
  assert_ok(infer(&posterior, &(solver){0}, QUICK "output=run.nc"));
  assert_ok(fdnnuq_network_read(&network, "network.nc"));
  assert_status(fdnnuq_posterior_write(posterior, "solves.log"), FDNNUQ_ERROR_IO, "a journal");
  assert_status(fdnnuq_posterior_write(posterior, "network.nc"), FDNNUQ_ERROR_IO, "network");
  assert_status(fdnnuq_network_write(network, "run.nc"), FDNNUQ_ERROR_IO, "fdnnuq posterior");
  assert_true(digest_of("solves.log") == before[0] && digest_of("network.nc") == before[1]);
  assert_ok(fdnnuq_posterior_write(posterior, "run.nc"));
  assert_ok(fdnnuq_network_write(network, "network.nc"));
}

static void the_journal_is_not_the_output_under_another_name(void **state) {
  assert_int_equal(symlink("solves.log", "link.nc") | symlink(".", "here"), 0);
  assert_status(run(&(solver){0}, "output=link.nc journal=solves.log"), FDNNUQ_ERROR_OPTION,
                "same");
  assert_status(run(&(solver){0}, "output=here/a journal=./a"), FDNNUQ_ERROR_OPTION, "same");
}

static void an_empty_file_or_an_earlier_posterior_is_replaced(void **state) {
  assert_ok(fq_disk_replace("run.nc", "", 0));
  assert_ok(run(&(solver){0}, QUICK "seed=1 output=run.nc"));
  assert_ok(run(&(solver){0}, QUICK "seed=2 output=run.nc"));
  assert_true(seed_in("run.nc") == 2 && files_here() == 1);
  FQ_SCRATCH(arena);
  void *old;
  size_t bytes;
  assert_ok(fq_disk_read(SOURCE_ROOT "/tests/infer/posterior/version_1.nc", SIZE_MAX, &arena, &old,
                         &bytes));
  assert_ok(fq_disk_replace("run.nc", old, bytes));
  assert_ok(run(&(solver){0}, QUICK "seed=3 output=run.nc"));
  assert_int_equal(seed_in("run.nc"), 3);
}

/* Starts a slow run in a child, and returns once it has written `path`. */
static pid_t start_run(const char *options, const char *path) {
  pid_t child = fork();
  if (child == 0)
    _exit(run(&(solver){.microseconds = 1000}, options) < 0);
  for (int tries = 0; tries < 3000 && access(path, F_OK) != 0; tries++)
    usleep(10000);
  return child;
}

static void kill_run(pid_t child) {
  int status = 0;
  assert_true(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
  assert_true(WIFSIGNALED(status));
}

static void case_29_a_finished_posterior_outlives_a_run_that_crashes(void **state) {
  assert_ok(run(&(solver){0}, QUICK "output=run.nc"));
  uint64_t before = digest_of("run.nc");
  kill_run(start_run(ENDLESS "output=run.nc", "run.aside.nc"));
  assert_true(digest_of("run.nc") == before);
  assert_true(flags_in("run.aside.nc") & FDNNUQ_VERDICT_UNFINISHED);
}

static int32_t stop(void) {
  return -1;
}

static void a_run_that_ends_early_is_set_aside(void **state) {
  assert_ok(run(&(solver){0}, QUICK "output=run.nc"));
  uint64_t before = digest_of("run.nc");
  assert_status(run(&(solver){.at = 500, .act = stop}, ENDLESS "output=run.nc"), FDNNUQ_UNRELIABLE,
                "run.aside.nc', because");
  assert_status(run(&(solver){0}, ENDLESS "max_solves=500 output=run.nc"), FDNNUQ_UNRELIABLE,
                "run.aside-2.nc', because");
  assert_true(digest_of("run.nc") == before);
  assert_true(flags_in("run.aside.nc") & FDNNUQ_VERDICT_STOPPED);
  assert_true(flags_in("run.aside-2.nc") & FDNNUQ_VERDICT_BUDGET);
}

static int32_t outlast_a_snapshot(void) {
  return usleep(1100000);
}

static void a_run_that_finishes_removes_its_snapshot(void **state) {
  assert_ok(run(&(solver){0}, QUICK "seed=1 output=run.nc"));
  assert_ok(run(&(solver){.at = 1, .act = outlast_a_snapshot}, QUICK "seed=2 output=run.nc"));
  assert_true(seed_in("run.nc") == 2 && files_here() == 1);
}

static void case_29_a_live_run_spares_what_another_has_finished(void **state) {
  pid_t slow = start_run(ENDLESS "seed=1 output=run.nc", "run.nc");
  fdnnuq_status status = run(&(solver){0}, QUICK "seed=2 output=run.nc");
  for (int tries = 0; tries < 3000 && access("run.aside.nc", F_OK) != 0; tries++)
    usleep(10000);
  kill_run(slow);
  assert_ok(status);
  assert_true(seed_in("run.nc") == 2 && seed_in("run.aside.nc") == 1);
}

enum { RACERS = 6 };
static pthread_barrier_t all_started;

static int32_t wait_for_all(void) {
  pthread_barrier_wait(&all_started);
  return 0;
}

typedef struct {
  pthread_t thread;
  int seed;
  fdnnuq_status status;
} racer;

static void *race(void *context) {
  racer *self = context;
  char options[100];
  (void)snprintf(options, sizeof options, QUICK "seed=%d output=run", self->seed);
  self->status = run(&(solver){.at = 1, .act = wait_for_all}, options);
  return NULL;
}

static void case_29_runs_that_finish_together_all_keep_their_results(void **state) {
  static const char *const paths[RACERS] = {"run",         "run.aside",   "run.aside-2",
                                            "run.aside-3", "run.aside-4", "run.aside-5"};
  racer racers[RACERS];
  pthread_barrier_init(&all_started, NULL, RACERS);
  for (int i = 0; i < RACERS; i++) {
    racers[i].seed = i;
    pthread_create(&racers[i].thread, NULL, race, racers + i);
  }
  for (int i = 0; i < RACERS; i++)
    pthread_join(racers[i].thread, NULL);
  pthread_barrier_destroy(&all_started);
  unsigned seeds = 0;
  for (int i = 0; i < RACERS; i++) {
    seeds |= 1U << seed_in(paths[i]);
    assert_int_equal(racers[i].status, i == seed_in("run") ? FDNNUQ_OK : FDNNUQ_UNRELIABLE);
  }
  assert_true(seeds == (1U << RACERS) - 1 && files_here() == RACERS);
}

static int32_t save_notes(void) {
  return fq_disk_replace("run.nc", "notes", 5);
}

static void a_file_that_appears_during_the_run_is_kept(void **state) {
  assert_status(run(&(solver){.at = 9, .act = save_notes}, QUICK "output=run.nc"),
                FDNNUQ_UNRELIABLE, "meanwhile");
  assert_true(fq_disk_holds("run.nc", 0, "notes", 5));
  assert_false(flags_in("run.aside.nc") & FDNNUQ_VERDICT_FAULTS);
}

static int32_t change_folder(void) {
  return chdir("elsewhere");
}

static void the_path_keeps_its_meaning(void **state) {
  struct stat about;
  assert_int_equal(mkdir("elsewhere", 0700) | symlink("unborn.nc", "run.nc"), 0);
  assert_ok(run(&(solver){.at = 9, .act = change_folder}, QUICK "seed=4 output=run.nc"));
  assert_true(files_here() == 0 && seed_in("../unborn.nc") == 4);
  assert_true(lstat("../run.nc", &about) == 0 && S_ISLNK(about.st_mode));
}

static void a_posterior_gives_way_only_to_one_that_got_as_far(void **state) {
  static const uint32_t ascending[] = {FDNNUQ_VERDICT_UNFINISHED | FDNNUQ_VERDICT_BUDGET,
                                       FDNNUQ_VERDICT_STOPPED, FDNNUQ_VERDICT_BUDGET,
                                       FDNNUQ_VERDICT_RHAT};
  for (size_t i = 0; i < COUNT(ascending); i++) {
    fq_holding fresh = fq_holding_of(ascending[i]);
    assert_true(fq_may_replace(FQ_HOLDS_NOTHING, false, fresh));
    assert_false(fq_may_replace(FQ_HOLDS_FOREIGN, true, fresh));
    for (size_t j = 0; j < COUNT(ascending); j++) {
      assert_int_equal(fq_may_replace(fq_holding_of(ascending[j]), true, fresh), i >= j);
      assert_int_equal(fq_may_replace(fq_holding_of(ascending[j]), false, fresh), i > j);
    }
  }
}

#define IN_FOLDER(name) cmocka_unit_test_setup(name, enter_new_folder)
TEST_MAIN(IN_FOLDER(case_29_a_foreign_file_is_refused_before_any_solve),
          IN_FOLDER(saving_spares_journals_and_results_of_other_kinds),
          IN_FOLDER(the_journal_is_not_the_output_under_another_name),
          IN_FOLDER(an_empty_file_or_an_earlier_posterior_is_replaced),
          IN_FOLDER(case_29_a_finished_posterior_outlives_a_run_that_crashes),
          IN_FOLDER(a_run_that_ends_early_is_set_aside),
          IN_FOLDER(a_run_that_finishes_removes_its_snapshot),
          IN_FOLDER(case_29_a_live_run_spares_what_another_has_finished),
          IN_FOLDER(case_29_runs_that_finish_together_all_keep_their_results),
          IN_FOLDER(a_file_that_appears_during_the_run_is_kept),
          IN_FOLDER(the_path_keeps_its_meaning),
          TEST(a_posterior_gives_way_only_to_one_that_got_as_far))
