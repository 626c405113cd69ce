#include "check.h"

#include "io/disk.h"
#include "io/file.h"
#include <dirent.h>
#include <fcntl.h>
#include <netcdf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROWS = 70, COLUMNS = 1001, IO = FDNNUQ_ERROR_IO, FORMAT = FDNNUQ_ERROR_FORMAT };
static const fq_file_format format = {"sample", 2};

static fdnnuq_status fill(fq_file *file, const void *context) {
  static double table[ROWS * COLUMNS]; /* guarded by the layer's lock */
  for (size_t i = 0; i < COUNT(table); i++)
    table[i] = 1 / (double)i;
  fq_file_put_size(file, "count", SIZE_MAX - 1);
  fq_file_enter(file, "group");
  fq_file_put(file, "table", 2, (fq_axis[]){{"row", ROWS}, {"column", COLUMNS}}, table);
  fq_file_put(file, "empty", 2, (fq_axis[]){{"row", ROWS}, {"none", 0}}, table);
  fq_file_put_texts(file, "words", 1, &(fq_axis){"word", 2}, (const char *[]){"é, b", ""});
  fq_file_put_real(file, context ? context : "real", 0.1);
  return FDNNUQ_OK;
}

static fdnnuq_status parse(fq_file *file, void *context) {
  size_t count = fq_file_get_size(file, "count");
  fq_file_enter(file, "group");
  size_t shape[] = {context ? 1 : ROWS, FQ_ANY_SIZE};
  const double *table = fq_file_get(file, "table", 2, shape);
  fq_file_get(file, "empty", 2, (size_t[]){ROWS, 0});
  const char **words = fq_file_get_texts(file, "words", 1, (size_t[]){2});
  double real = fq_file_get_real(file, "real");
  FQ_TRY(fq_file_status(file));
  bool same = count == SIZE_MAX - 1 && shape[1] == COLUMNS && real == 0.1 &&
              strcmp(words[0], "é, b") == 0 && !*words[1];
  for (size_t i = 0; same && i < ROWS * COLUMNS; i++)
    same = table[i] == 1 / (double)i;
  return same ? FDNNUQ_OK : FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "the values changed");
}

static fdnnuq_status load_as(const char *path, fq_file_format expected, void *context) {
  FQ_SCRATCH(arena);
  return fq_file_read(path, &expected, &arena, parse, context);
}

static fdnnuq_status load(const char *path) {
  return load_as(path, format, NULL);
}

static fdnnuq_status save(const char *path) {
  return fq_file_write(path, &format, fill, NULL);
}

static int work_in_scratch(void) {
  return chdir(scratch_path(""));
}

static size_t temporaries(void) {
  DIR *folder = opendir(".");
  size_t count = 0;
  for (struct dirent *entry; (entry = readdir(folder));)
    count += strstr(entry->d_name, ".tmp") != NULL;
  closedir(folder);
  return count;
}

static void a_path_is_only_ever_a_local_file(void **state) {
  assert_int_equal(work_in_scratch() | mkdir("file:", 0700) | mkdir("My Runs", 0700), 0);
  const char *paths[] = {"plain.nc", "My Runs/é.nc", "file://x#mode=nczarr,file", "a\\b", " [x]y"};
  for (size_t i = 0; i < COUNT(paths); i++) {
    struct stat about;
    assert_ok(save(paths[i]));
    assert_true(stat(paths[i], &about) == 0 && S_ISREG(about.st_mode));
    assert_ok(load(paths[i]));
  }
  assert_int_equal(temporaries(), 0);
}

static void unusable_paths_are_refused_by_cause(void **state) {
  assert_int_equal(work_in_scratch() | mkfifo("pipe", 0600), 0);
  assert_status(save(NULL), FDNNUQ_ERROR_ARGUMENT, "path is NULL");
  assert_status(save(""), FDNNUQ_ERROR_ARGUMENT, "path is empty");
  assert_status(save("absent/x.nc"), IO, "'absent/x.nc': No such file");
  assert_status(save("."), IO, "it is a folder");
  assert_status(save("pipe"), IO, "not a regular file");
  assert_status(load("pipe"), IO, "not a regular file");
  assert_status(load("absent.nc"), IO, "No such file");
  assert_status(fq_disk_check_writable("absent/x.nc"), IO, "No such file");
  assert_ok(fq_disk_check_writable("unborn.nc"));
  assert_true(access("unborn.nc", F_OK) != 0 && temporaries() == 0);
}

static void a_failed_write_keeps_the_old_file(void **state) {
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(save("old.nc"));
  assert_status(fq_file_write("old.nc", &format, fill, "a/b"), IO, "'a/b'");
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, limit.rlim_max});
  fdnnuq_status status = save("old.nc");
  setrlimit(RLIMIT_FSIZE, &limit);
  assert_status(status, IO, "File too large");
  assert_ok(load("old.nc"));
  assert_int_equal(temporaries(), 0);
}

static void a_rewrite_keeps_links_and_permissions(void **state) {
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(fq_disk_replace("private.nc", "x", 1));
  assert_int_equal(chmod("private.nc", 0600) | symlink("private.nc", "link.nc"), 0);
  assert_ok(save("link.nc"));
  assert_ok(load("private.nc"));
  struct stat about;
  assert_true(lstat("link.nc", &about) == 0 && S_ISLNK(about.st_mode));
  assert_true(stat("private.nc", &about) == 0 && (about.st_mode & 0777) == 0600);
}

static void other_files_are_refused_by_cause(void **state) {
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(save("good.nc"));
  assert_ok(load_as("good.nc", (fq_file_format){"sample", 3}, NULL));
  assert_status(load_as("good.nc", (fq_file_format){"sample", 1}, NULL), FORMAT, "too new");
  assert_status(load_as("good.nc", (fq_file_format){"other", 2}, NULL), FORMAT, "fdnnuq sample");
  assert_status(load_as("good.nc", format, "misshapen"), FORMAT, "'table' has size 70, not 1");
  assert_ok(fq_file_write("bad.nc", &format, fill, "renamed"));
  assert_status(load("bad.nc"), FORMAT, "lacks 'real'");
  assert_ok(fq_disk_replace("bad.nc", "", 0));
  assert_status(load("bad.nc"), FORMAT, "it is empty");
  assert_ok(fq_disk_replace("bad.nc", "a,b\n1,2\n", 8));
  assert_status(load("bad.nc"), FORMAT, "not netCDF-4");
  int id;
  assert_int_equal(nc_create("bad.nc", NC_NETCDF4, &id), NC_NOERR);
  assert_int_equal(nc_close(id), NC_NOERR);
  assert_status(load("bad.nc"), FORMAT, "another program");
}

static void other_programs_can_add_to_a_file(void **state) {
  int id, group;
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(save("added.nc"));
  assert_int_equal(nc_open("added.nc", NC_WRITE, &id), NC_NOERR);
  assert_int_equal(nc_def_grp(id, "theirs", &group), NC_NOERR);
  int row = 0, variable = 0;
  assert_int_equal(nc_inq_grp_ncid(id, "group", &group) || nc_inq_dimid(group, "row", &row) ||
                       nc_def_var(group, "more", NC_INT, 1, &row, &variable) ||
                       nc_put_var_int(group, variable, (int[ROWS]){0}),
                   0);
  assert_int_equal(nc_close(id), NC_NOERR);
  assert_ok(load("added.nc"));
}

/* What netCDF finds must be what it would have written itself. */
static void netcdf_sees_the_dimensions_and_values(void **state) {
  int id = 0, group = 0, variable = 0, axes[2] = {0};
  char name[NC_MAX_NAME + 1], *words[2];
  size_t size;
  double value;
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(save("seen.nc"));
  assert_int_equal(nc_open("seen.nc", NC_NOWRITE, &id) || nc_inq_grp_ncid(id, "group", &group), 0);
  assert_int_equal(nc_inq_varid(group, "row", &variable), NC_ENOTVAR);
  assert_int_equal(nc_inq_varid(group, "table", &variable) ||
                       nc_inq_vardimid(group, variable, axes) ||
                       nc_inq_dim(group, axes[1], name, &size) ||
                       nc_get_var1_double(group, variable, (size_t[]){1, 2}, &value),
                   0);
  assert_true(strcmp(name, "column") == 0 && size == COLUMNS && value == 1.0 / (COLUMNS + 2));
  assert_int_equal(nc_inq_varid(group, "empty", &variable) ||
                       nc_inq_vardimid(group, variable, axes) ||
                       nc_inq_dim(group, axes[1], name, &size),
                   0);
  assert_true(strcmp(name, "none") == 0 && size == 0);
  assert_int_equal(
      nc_inq_varid(group, "words", &variable) || nc_get_var_string(group, variable, words), 0);
  assert_string_equal(words[0], "é, b");
  assert_int_equal(nc_free_string(2, words) || nc_close(id), 0);
}

static void *load_damaged(void *result) {
  *(bool *)result = load("bad.nc") == FORMAT && strstr(fdnnuq_last_error(), "is damaged");
  return NULL;
}

static void damage_is_found_in_silence_on_any_thread(void **state) {
  FQ_SCRATCH(arena);
  void *image;
  size_t bytes;
  assert_int_equal(work_in_scratch(), 0);
  assert_ok(save("good.nc"));
  assert_ok(fq_disk_read("good.nc", SIZE_MAX, &arena, &image, &bytes));
  for (size_t kept = bytes - 1; kept > 0; kept /= 3) {
    assert_ok(fq_disk_replace("bad.nc", image, kept));
    assert_status(load("bad.nc"), FORMAT, "truncated");
  }
  for (size_t at = 100; at < bytes; at += at / 4) {
    ((char *)image)[at] ^= 1;
    assert_ok(fq_disk_replace("bad.nc", image, bytes));
    assert_status(load("bad.nc"), FORMAT, "checksum");
    ((char *)image)[at] ^= 1;
  }
  /* Without the checksum, as another tool leaves a file, it falls to HDF5 to find damage. */
  assert_ok(fq_disk_replace("bad.nc", image, bytes - 16));
  assert_ok(load("bad.nc"));
  memset((char *)image + 48, 0xff, 100); /* the root group, from its signature on */
  assert_ok(fq_disk_replace("bad.nc", image, bytes - 16));
  int saved = dup(STDERR_FILENO), log = open("stderr", O_WRONLY | O_CREAT, 0600);
  dup2(log, STDERR_FILENO);
  pthread_t thread;
  bool refused = false;
  pthread_create(&thread, NULL, load_damaged, &refused);
  pthread_join(thread, NULL);
  dup2(saved, STDERR_FILENO);
  assert_true(refused);
  assert_int_equal(lseek(log, 0, SEEK_END), 0);
  close(log);
  close(saved);
}

static void *save_and_load(void *result) {
  for (int i = 0; i < 5; i++)
    *(fdnnuq_status *)result |= save("shared.nc") || load("shared.nc");
  return NULL;
}

static void threads_may_rewrite_and_read_one_file(void **state) {
  assert_int_equal(work_in_scratch(), 0);
  pthread_t threads[3];
  fdnnuq_status results[COUNT(threads)] = {0};
  for (size_t i = 0; i < COUNT(threads); i++)
    pthread_create(threads + i, NULL, save_and_load, results + i);
  for (size_t i = 0; i < COUNT(threads); i++)
    pthread_join(threads[i], NULL);
  assert_int_equal(results[0] | results[1] | results[2], FDNNUQ_OK);
}

TEST_MAIN(TEST(a_path_is_only_ever_a_local_file), TEST(unusable_paths_are_refused_by_cause),
          TEST(a_failed_write_keeps_the_old_file), TEST(a_rewrite_keeps_links_and_permissions),
          TEST(other_files_are_refused_by_cause), TEST(other_programs_can_add_to_a_file),
          TEST(netcdf_sees_the_dimensions_and_values),
          TEST(damage_is_found_in_silence_on_any_thread),
          TEST(threads_may_rewrite_and_read_one_file))
