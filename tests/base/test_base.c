/* Options, random numbers, arenas and the pool. */
#include "base/options.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/text.h"
#include "check.h"

typedef struct {
  size_t seed, count;
  double rate;
  bool loud;
  int colour;
  const char *path;
} settings;

static const fq_option rows[] = {FQ_SEED_OPTION(settings),
                                 FQ_OPTION(settings, count, FQ_INTEGER, "auto", "[1, 1e7]", ""),
                                 FQ_OPTION(settings, rate, FQ_REAL, "0.5", "(0, 1]", ""),
                                 FQ_OPTION(settings, loud, FQ_FLAG, "false", "", ""),
                                 FQ_OPTION(settings, colour, FQ_CHOICE, "green", "red|green", ""),
                                 FQ_OPTION(settings, path, FQ_TEXT, "", "", "")};
static const fq_option_table table = {"test", rows, COUNT(rows)};

static void options_are_read(void **state) {
  FQ_SCRATCH(arena);
  settings s;
  assert_ok(fq_options_parse(NULL, &table, &s, &arena));
  assert_true(s.seed == 0 && s.count == FQ_AUTO && s.rate == 0.5 && !s.loud && s.colour == 1 &&
              !s.path);
  assert_ok(fq_options_parse(" seed=18446744073709551615\tcount = 1e6\r\nrate=1 loud=yes "
                             "colour=red path='a \\'b\\' \\\\ c=d'",
                             &table, &s, &arena));
  assert_true(s.seed == UINT64_MAX && s.count == 1000000 && s.rate == 1 && s.loud && s.colour == 0);
  assert_string_equal(s.path, "a 'b' \\ c=d");
}

static void bad_options_are_named(void **state) {
  static const char *const cases[][2] = {{"cuont=3", "did you mean 'count'"},
                                         {"rate=0", "(0, 1]"},
                                         {"rate=nan", "a number"},
                                         {"rate=0,5", "decimal point"},
                                         {"count=2.5", "whole number"},
                                         {"seed=-1", "[0, inf)"},
                                         {"seed=18446744073709551616", "below 2^64"},
                                         {"loud=maybe", "true or false"},
                                         {"colour=blue", "red|green"},
                                         {"path='open", "closing quote"},
                                         {"path='a'b", "followed by a space"},
                                         {"path= seed=1", "no value"},
                                         {"rate", "key=value"},
                                         {"=3", "key=value"},
                                         {"seed=1 seed=2", "twice"}};
  FQ_SCRATCH(arena);
  settings s;
  for (size_t i = 0; i < COUNT(cases); i++)
    assert_status(fq_options_parse(cases[i][0], &table, &s, &arena), FDNNUQ_ERROR_OPTION,
                  cases[i][1]);
  char *huge = FQ_NEW(&arena, char, 70000);
  memset(huge, ' ', 69999);
  assert_status(fq_options_parse(huge, &table, &s, &arena), FDNNUQ_ERROR_OPTION, "65536");
}

static void any_text_survives_quoting(void **state) {
  fdnnuq_random random = fq_random_stream(1, "texts", 0);
  for (int trial = 0; trial < 500; trial++) {
    FQ_SCRATCH(arena);
    char plain[12] = {0};
    fq_text quoted = {.arena = &arena};
    fq_append(&quoted, "path='");
    for (size_t i = 0; i + 1 < sizeof plain; i++) {
      plain[i] = "'\\ =\n$a\xc3"[fq_random_below(&random, 8)];
      fq_append(&quoted, "%s%c", strchr("'\\", plain[i]) ? "\\" : "", plain[i]);
    }
    fq_append(&quoted, "' seed=4");
    settings s;
    assert_ok(fq_options_parse(quoted.chars, &table, &s, &arena));
    assert_string_equal(s.path, plain);
    assert_int_equal(s.seed, 4);
  }
}

static void every_listed_option_is_described(void **state) {
  const char *value;
  size_t methods = 0;
  for (size_t i = 0; i < fdnnuq_option_count(); i++) {
    assert_ok(fdnnuq_option_describe(i, "help", &value));
    assert_true(strlen(value) > 8);
    assert_ok(fdnnuq_option_describe(i, "range", &value));
    methods += strcmp(value, "exact|surrogate|full") == 0;
  }
  assert_int_equal(methods, 1);
  assert_status(fdnnuq_option_describe(0, "colour", &value), FDNNUQ_ERROR_ARGUMENT, "'colour'");
  assert_status(fdnnuq_option_describe(fdnnuq_option_count(), "key", &value), FDNNUQ_ERROR_ARGUMENT,
                "no option");
}

static void assert_share(double count, double total, double p) {
  assert_near(count / total, p, 4.5 * sqrt(p * (1 - p) / total));
}

static void variates_have_their_distributions(void **state) {
  enum { DRAWS = 2000000, CUTS = 17 };
  fdnnuq_random random = fq_random_stream(2, "variates", 0);
  double below[CUTS] = {0};
  double small[2] = {0};
  for (int i = 0; i < DRAWS; i++) {
    double z = fq_random_normal(&random);
    for (int k = 0; k < CUTS; k++)
      below[k] += z < 0.5 * k - 4;
    for (int k = 0; k < 2 && i % 10 == 0; k++)
      small[k] += fq_random_gamma(&random, k ? 2 : 0.5) < 1;
  }
  for (int k = 0; k < CUTS; k++)
    assert_share(below[k], DRAWS, erfc((4 - 0.5 * k) / M_SQRT2) / 2);
  assert_share(small[0], DRAWS / 10.0, erf(1));
  assert_share(small[1], DRAWS / 10.0, 1 - 2 / M_E);
}

static void a_step_does_not_depend_on_what_came_before(void **state) {
  fdnnuq_random used = fq_random_stream(3, "chain", 1);
  fdnnuq_random others[] = {used, fq_random_stream(4, "chain", 1), fq_random_stream(3, "other", 1),
                            fq_random_stream(3, "chain", 2)};
  fq_random_normal(&used);
  fq_random_seek(&used, 9);
  uint64_t bits = fq_random_bits(&used);
  for (size_t k = 0; k < COUNT(others); k++) {
    fq_random_seek(&others[k], 9);
    assert_true((fq_random_bits(&others[k]) == bits) == (k == 0));
  }
}

/* The first outputs that the authors' reference code gives from the state (1, 2, 3, 4). */
/* The known answers that its authors publish. */
static void blocks_are_those_of_philox(void **state) {
  uint64_t zeros[4] = {0};
  uint64_t digits[] = {0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0,
                       0x082efa98ec4e6c89};
  const uint64_t expected[2][4] = {
      {0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b, 0x7e68b68aec7ba23b},
      {0xa528f45403e61d95, 0x38c72dbd566e9788, 0xa5a1610e72fd18b5, 0x57bd43b5e52b7fe6}};
  fq_philox((uint64_t[]){0, 0}, zeros);
  fq_philox((uint64_t[]){0x452821e638d01377, 0xbe5466cf34e90c6c}, digits);
  assert_memory_equal(zeros, expected[0], sizeof zeros);
  assert_memory_equal(digits, expected[1], sizeof digits);
}

static void bits_are_those_of_xoshiro(void **state) {
  fdnnuq_random random = {.state = {1, 2, 3, 4}};
  static const uint64_t known[] = {41943041, 58720359, 3588806011781223, 3591011842654386};
  for (size_t i = 0; i < COUNT(known); i++)
    assert_int_equal(fq_random_bits(&random), known[i]);
}

static void normals_are_the_same_singly_or_together(void **state) {
  fdnnuq_random singly = fq_random_stream(6, "normals", 0);
  fdnnuq_random together = singly;
  double values[5000];
  fq_random_normals(&together, COUNT(values), values);
  for (size_t i = 0; i < COUNT(values); i++)
    assert_true(values[i] == fq_random_normal(&singly));
  assert_int_equal(fq_random_bits(&singly), fq_random_bits(&together));
}

static void a_latin_hypercube_fills_every_slice(void **state) {
  fdnnuq_random random = fq_random_stream(5, "latin", 0);
  double points[37 * 3];
  int filled[37 * 3] = {0};
  fq_random_latin(&random, 37, 3, points);
  for (size_t i = 0; i < COUNT(points); i++)
    assert_int_equal(filled[i % 3 * 37 + (size_t)(37 * points[i])]++, 0);
}

static void an_arena_keeps_contents_and_refuses_overflow(void **state) {
  FQ_SCRATCH(arena);
  double *values = fq_clone(&arena, 2, (double[]){1, 2});
  values = fq_arena_resize(&arena, values, 1000, 1000, sizeof *values);
  assert_true(values[1] == 2 && values[999999] == 0 && (uintptr_t)values % 64 == 0);
  assert_ptr_equal(fq_arena_resize(&arena, values, SIZE_MAX / 4, 2, 8), values);
  assert_status(fq_arena_status(&arena), FDNNUQ_ERROR_MEMORY, "memory");
}

static void tally(void *counts, size_t index, size_t thread) {
  ((int *)counts)[index] += thread < 3;
}

static void a_pool_runs_each_task_once(void **state) {
  fq_pool *pool;
  int counts[20] = {0};
  assert_ok(fq_pool_create(&pool, 3));
  for (size_t loop = 0; loop < 2000; loop++)
    fq_pool_run(pool, 1 + loop % 20, tally, counts);
  fq_pool_free(pool);
  for (int i = 0; i < 20; i++)
    assert_int_equal(counts[i], 100 * (20 - i));
}

TEST_MAIN(TEST(options_are_read), TEST(bad_options_are_named), TEST(any_text_survives_quoting),
          TEST(every_listed_option_is_described), TEST(variates_have_their_distributions),
          TEST(a_step_does_not_depend_on_what_came_before), TEST(blocks_are_those_of_philox),
          TEST(bits_are_those_of_xoshiro), TEST(normals_are_the_same_singly_or_together),
          TEST(a_latin_hypercube_fills_every_slice),
          TEST(an_arena_keeps_contents_and_refuses_overflow), TEST(a_pool_runs_each_task_once))
