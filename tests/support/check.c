#include "check.h"

#include <ftw.h>
#include <unistd.h>

static char path_buffer[4096];
static char scratch[] = "/tmp/fdnnuq-test-XXXXXX";
static pid_t scratch_owner;

void check_status(fdnnuq_status got, fdnnuq_status expected, const char *text, const char *call,
                  const char *file, int line) {
  if (got == expected && (!text || strstr(fdnnuq_last_error(), text)))
    return;
  print_error("%s gave %s: %s\nexpected %s: %s\n", call, fdnnuq_status_name(got),
              got == FDNNUQ_OK ? "" : fdnnuq_last_error(), fdnnuq_status_name(expected),
              text ? text : "");
  _fail(file, line);
}

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line) {
  if (fabs(value - expected) <= tolerance)
    return;
  print_error("%s is %.12g, not %.12g within %.3g\n", what, value, expected, tolerance);
  _fail(file, line);
}

void need_petsc(void) {
  if (fdnnuq_petsc_start() == FDNNUQ_ERROR_UNAVAILABLE)
    skip_because("it needs PETSc");
}

void need_umbridge(void) {
  fdnnuq_model *model;
  if (fdnnuq_umbridge_model_create(&model, NULL, NULL, NULL) == FDNNUQ_ERROR_UNAVAILABLE)
    skip_because("it needs UM-Bridge");
}

static const char *join(const char *folder, const char *name) {
  snprintf(path_buffer, sizeof path_buffer, "%s/%s", folder, name);
  return path_buffer;
}

const char *data_path(const char *name) {
  return join(SOURCE_ROOT "/tests/data", name);
}

const char *outside_path(const char *name) {
  const char *path = join(SOURCE_ROOT "/../shared/outside", name);
  if (access(path, R_OK) != 0)
    skip_because("it needs outside data");
  return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  return remove(path);
}

static void remove_scratch(void) {
  if (getpid() == scratch_owner)
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
  if (!scratch_owner) {
    assert_non_null(mkdtemp(scratch));
    scratch_owner = getpid();
    atexit(remove_scratch);
  }
  return join(scratch, name);
}

void read_numbers(const char *path, size_t skip, size_t count, double *values) {
  FILE *file = fopen(path, "r");
  assert_non_null(file);
  for (int c = 0; skip > 0 && c != EOF; skip -= c == '\n')
    c = fgetc(file);
  for (size_t i = 0; i < count; i++) {
    char word[64];
    assert_int_equal(fscanf(file, " %63[^, \r\n]%*[,]", word), 1);
    char *end;
    values[i] = strtod(word, &end);
    assert_int_equal(*end, '\0');
  }
  fclose(file);
}
