/* What every test program includes. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <fdnnuq.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What version 2 prefers is not in version 1. The first spelling is that of 2.0. */
#define CMOCKA_DISABLE_DEPRECTATION_WARNINGS
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
#undef stop

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define assert_ok(call) check_status(call, FDNNUQ_OK, NULL, #call, __FILE__, __LINE__)

/* The call gives this status, and its message contains `text`. */
#define assert_status(call, status, text)                                                          \
  check_status(call, status, text, #call, __FILE__, __LINE__)

#define assert_near(value, expected, tolerance)                                                    \
  check_near(value, expected, tolerance, #value, __FILE__, __LINE__)

void check_status(fdnnuq_status got, fdnnuq_status expected, const char *text, const char *call,
                  const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line);

/* Skips the test, with the reason that tests/run lists. */
#define skip_because(reason) (print_message("skipped: %s\n", reason), skip())

/* Each skips the test in a build without that part. */
void need_petsc(void);
void need_umbridge(void);

/* The path of a file under tests/data. Good until the next call of any path function. */
const char *data_path(const char *name);

/* The path of a file among other people's data; skips the test, saying so, if it is absent. */
const char *outside_path(const char *name);

/* The path of `name` in a folder that is removed when the program ends. */
const char *scratch_path(const char *name);

/* Reads exactly `count` numbers, separated by commas or spaces, after `skip` lines. */
void read_numbers(const char *path, size_t skip, size_t count, double *values);

/* Runs a program's tests; an argument selects some of them by a pattern. */
#define TEST_MAIN(...)                                                                             \
  int main(int argc, char **argv) {                                                                \
    const struct CMUnitTest tests[] = {__VA_ARGS__};                                               \
    if (argc > 1)                                                                                  \
      cmocka_set_test_filter(argv[1]);                                                             \
    return cmocka_run_group_tests(tests, NULL, NULL);                                              \
  }
#define TEST(name) cmocka_unit_test(name)

#endif
