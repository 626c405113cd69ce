#include "expect.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

static jmp_buf next_test;

void expect_failed(int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("line %d failed: ", line);
  vprintf(format, arguments);
  va_end(arguments);
  puts("");
  exit(1);
}

void expect_near_at(int line, const char *what, double value, double right, double within) {
  if (!(fabs(value - right) <= within))
    expect_failed(line, "%s is %.12g, not %.12g within %.3g", what, value, right, within);
}

void expect_status_at(int line, fdnnuq_status got, fdnnuq_status status, const char *text) {
  if (got != status || (text && !strstr(fdnnuq_last_error(), text)))
    expect_failed(line, "%s: %s", fdnnuq_status_name(got), fdnnuq_last_error());
}

void skip_test(const char *reason) {
  printf("skipped: %s\n", reason);
  longjmp(next_test, 1);
}

const char *outside_path(const char *name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/../shared/outside/%s", SOURCE_ROOT, name);
  if (access(path, R_OK) != 0)
    skip_test("it needs outside data");
  return path;
}

static void run_test(const named_test *test) {
  printf("[ RUN      ] %s\n", test->name);
  if (!setjmp(next_test))
    test->run();
}

void run_tests(const named_test *tests) {
  for (; tests->name; tests++)
    run_test(tests);
}
