/* For the programs named test_*.c, which check the examples' own code with no package of the
 * library's tests. The first failure says where it is, and ends the program. */
#ifndef EXAMPLE_EXPECT_H
#define EXAMPLE_EXPECT_H

#include <fdnnuq.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define expect(condition) ((condition) ? (void)0 : expect_failed(__LINE__, "%s", #condition))
#define expect_near(value, right, within) expect_near_at(__LINE__, #value, value, right, within)
#define expect_ok(call) expect_status(call, FDNNUQ_OK, NULL)

/* The call gives this status, and its message contains `text`, unless that is NULL. */
#define expect_status(call, status, text) expect_status_at(__LINE__, call, status, text)

_Noreturn void expect_failed(int line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void expect_near_at(int line, const char *what, double value, double right, double within);
void expect_status_at(int line, fdnnuq_status got, fdnnuq_status status, const char *text);

/* Leaves the test, and says why. */
_Noreturn void skip_test(const char *reason);

/* The path of a file among other people's data, until the next call. Skips if it is absent. */
const char *outside_path(const char *name);

typedef struct {
  const char *name;
  void (*run)(void);
} named_test;

void run_tests(const named_test *tests);

#define TEST(name)                                                                                 \
  { #name, name }
#define TEST_MAIN(...)                                                                             \
  int main(void) {                                                                                 \
    run_tests((named_test[]){__VA_ARGS__, {0}});                                                   \
    return 0;                                                                                      \
  }

#endif
