#include "sample.h"

#include "base/text.h"
#include "io/disk.h"
#include <locale.h>
#include <netcdf.h>

static void assert_same_kept(const fdnnuq_posterior *const p[2],
                             fdnnuq_status (*get)(const fdnnuq_posterior *, const double **,
                                                  size_t *, size_t *, size_t *),
                             size_t chains) {
  const double *values[2];
  size_t shape[2][3] = {{0}};
  assert_int_equal(get(p[0], values, shape[0], shape[0] + 1, shape[0] + 2),
                   get(p[1], values + 1, shape[1], shape[1] + 1, shape[1] + 2));
  assert_memory_equal(shape[0], shape[1], sizeof *shape);
  assert_memory_equal(values[0], values[1], chains * shape[0][0] * shape[0][2] * sizeof(double));
}

static void assert_same_answers(const fdnnuq_posterior *a, const fdnnuq_posterior *b) {
  const fdnnuq_posterior *const p[] = {a, b};
  struct {
    const double *draws, *lp, *predicted, *stats;
    const size_t *indices;
    const char *const *labels, *const *keys, *verdict;
    size_t sizes[5];
    uint32_t flags;
    double numbers[3][DIM];
  } got[2] = {{0}};
  for (size_t i = 0; i < 2; i++) {
    size_t *sizes = got[i].sizes;
    assert_ok(fdnnuq_posterior_draws(p[i], &got[i].draws, sizes, sizes + 1, sizes + 2));
    assert_ok(fdnnuq_posterior_predictions(p[i], &got[i].predicted, &got[i].indices, sizes + 3));
    assert_ok(fdnnuq_posterior_stats(p[i], &got[i].keys, &got[i].stats, sizes + 4));
    assert_ok(fdnnuq_posterior_labels(p[i], &got[i].labels));
    assert_ok(fdnnuq_posterior_verdict(p[i], &got[i].flags, &got[i].verdict));
    assert_ok(fdnnuq_posterior_measure(p[i], "ess_sd", 0, got[i].numbers[0]));
    assert_ok(fdnnuq_posterior_expectation(p[i], sizes[2], NULL, NULL, got[i].numbers[1],
                                           got[i].numbers[2]));
    (void)fdnnuq_posterior_log_density(p[i], &got[i].lp);
  }
  const size_t *sizes = got[0].sizes, column = sizes[0] * sizes[1] * sizeof(double);
  assert_memory_equal(sizes, got[1].sizes, sizeof got[1].sizes);
  assert_memory_equal(got[0].numbers, got[1].numbers, sizeof got[1].numbers);
  assert_memory_equal(got[0].draws, got[1].draws, column * sizes[2]);
  assert_memory_equal(got[0].lp, got[1].lp, got[0].lp ? column : 0);
  assert_memory_equal(got[0].predicted, got[1].predicted, column * sizes[3]);
  assert_memory_equal(got[0].indices, got[1].indices, sizes[3] * sizeof(size_t));
  assert_memory_equal(got[0].stats, got[1].stats, sizes[4] * sizeof(double));
  for (size_t i = 0; i < sizes[4]; i++)
    assert_string_equal(got[0].keys[i], got[1].keys[i]);
  for (size_t j = 0; j < sizes[2]; j++)
    assert_string_equal(got[0].labels[j], got[1].labels[j]);
  assert_int_equal(got[0].flags, got[1].flags);
  assert_string_equal(got[0].verdict, got[1].verdict);
  assert_string_equal(summary_of(a, "histograms=true"), summary_of(b, "histograms=true"));
  assert_same_kept(p, fdnnuq_posterior_outputs, sizes[0]);
  assert_same_kept(p, fdnnuq_posterior_predictive, sizes[0]);
}

static size_t image_of(const fdnnuq_posterior *p, fq_arena *arena, void **image) {
  size_t bytes = 0;
  assert_ok(fdnnuq_posterior_write(p, scratch_path("é 1.nc")));
  assert_ok(fq_disk_read(scratch_path("é 1.nc"), SIZE_MAX, arena, image, &bytes));
  return bytes;
}

/* Writing the copy gives the same bytes, which covers what no getter shows. */
static void assert_round_trip(const fdnnuq_posterior *p) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_posterior *copy = NULL;
  void *first, *second;
  size_t bytes = image_of(p, &arena, &first);
  assert_ok(fdnnuq_posterior_read(&copy, scratch_path("é 1.nc")));
  assert_same_answers(p, copy);
  assert_int_equal(image_of(copy, &arena, &second), bytes);
  assert_true(memcmp(first, second, bytes) == 0);
}

static void a_posterior_comes_back_the_same(void **state) {
  static const size_t shapes[][2] = {{4, 500}, {1, 1}, {64, 21}};
  for (size_t i = 0; i < COUNT(shapes); i++) {
    FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, shapes[i][0], shapes[i][1]);
    assert_round_trip(p);
  }
  const double x[] = {1, 3, 2, 4};
  FQ_OWNED fdnnuq_posterior *own = NULL;
  assert_true(fdnnuq_posterior_from_draws(&own, 1, 4, 1, x, NULL, NULL) >= 0);
  assert_round_trip(own);
}

static void the_same_run_writes_the_same_file_without_warm_up(void **state) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_problem *problem = make_problem(NULL);
  void *images[2];
  size_t bytes[2], length;
  for (size_t i = 0; i < 2; i++) {
    FQ_OWNED fdnnuq_posterior *p = NULL, *copy = NULL;
    assert_true(fdnnuq_infer(&p, problem, "warmup=101 thin=2 draws=50 seed=3") >= 0);
    assert_round_trip(p);
    bytes[i] = image_of(p, &arena, images + i);
    assert_ok(fdnnuq_posterior_read(&copy, scratch_path("é 1.nc")));
    assert_ok(fdnnuq_posterior_draws(copy, NULL, NULL, &length, NULL));
    assert_int_equal(length, 50);
    assert_contains(summary_of(copy, NULL), "after 101 warm-up steps, thinned by 2");
    assert_contains(summary_of(copy, NULL), "likelihood: v[0], v[1], idle.");
  }
  assert_true(bytes[0] == bytes[1] && memcmp(images[0], images[1], bytes[0]) == 0);
}

static void awkward_names_come_back(void **state) {
  static const char *const names[][3] = {{"k 1", "a,b", "x$(x)"},
                                         {"é", "e\xcc\x81", "θ[0]"},
                                         {"parameter", "y", "stat"},
                                         {"\u2126", "\u03a9", "\u037ex"}};
  for (size_t i = 0; i < COUNT(names); i++) {
    FQ_OWNED fdnnuq_posterior *p = make_posterior(names[i], 2, 10);
    assert_round_trip(p);
  }
  char first[602] = "a", second[602] = "a";
  for (size_t i = 1; i < 601; i += 2) {
    memcpy(first + i, "é", 3);
    memcpy(second + i, i < 599 ? "é" : "è", 3);
  }
  const char *labels[][DIM] = {{first, second, " x ", "$(x)"},
                               {"draw", "chain", "sample", "draw_1"},
                               {"a/b", "a_b", "-", "a_dim_0"}};
  for (size_t i = 0; i < COUNT(labels); i++) {
    FQ_OWNED fdnnuq_posterior *own = NULL;
    assert_true(fdnnuq_posterior_from_draws(&own, 1, 4, DIM, (double[4 * DIM]){1, 2, 3}, labels[i],
                                            NULL) >= 0);
    assert_round_trip(own);
  }
}

static void a_decimal_comma_changes_nothing(void **state) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_posterior *plain = make_posterior(NULL, 2, 10);
  void *expected, *image;
  size_t bytes = image_of(plain, &arena, &expected);
  const char *text = summary_of(plain, "histograms=true");
  setenv("LOCPATH", LOCALE_FOLDER, 1);
  assert_non_null(setlocale(LC_ALL, "comma"));
  assert_string_equal(localeconv()->decimal_point, ",");
  FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, 2, 10);
  assert_string_equal(summary_of(p, "histograms=true"), text);
  assert_int_equal(image_of(p, &arena, &image), bytes);
  assert_true(memcmp(image, expected, bytes) == 0);
  assert_round_trip(p);
  assert_non_null(setlocale(LC_ALL, "C"));
}

static size_t draws_in(int file) {
  int group, dimension;
  size_t size = 0;
  assert_int_equal(nc_inq_grp_ncid(file, "posterior", &group), NC_NOERR);
  assert_int_equal(nc_inq_dimid(group, "draw", &dimension), NC_NOERR);
  assert_int_equal(nc_inq_dimlen(group, dimension, &size), NC_NOERR);
  return size;
}

static void a_reader_does_not_disturb_a_rewrite(void **state) {
  FQ_OWNED fdnnuq_posterior *early = make_posterior(NULL, 2, 10),
                            *late = make_posterior(NULL, 2, 50);
  int held, fresh;
  assert_ok(fdnnuq_posterior_write(early, scratch_path("held.nc")));
  assert_int_equal(nc_open(scratch_path("held.nc"), NC_NOWRITE, &held), NC_NOERR);
  assert_ok(fdnnuq_posterior_write(late, scratch_path("held.nc")));
  assert_int_equal(nc_open(scratch_path("held.nc"), NC_NOWRITE, &fresh), NC_NOERR);
  assert_int_equal(draws_in(held), 10);
  assert_int_equal(draws_in(fresh), 50);
  assert_int_equal(nc_close(held) | nc_close(fresh), NC_NOERR);
}

static void the_first_format_still_opens(void **state) {
  FQ_OWNED fdnnuq_posterior *p = NULL;
  assert_ok(fdnnuq_posterior_read(&p, SOURCE_ROOT "/tests/infer/posterior/version_1.nc"));
  const double *x, *predicted;
  size_t chains, length;
  assert_ok(fdnnuq_posterior_draws(p, &x, &chains, &length, NULL));
  assert_ok(fdnnuq_posterior_predictions(p, &predicted, NULL, NULL));
  assert_true(chains == 2 && length == 10 && predicted[19] == 2 * x[19 * DIM]);
  assert_contains(summary_of(p, NULL), "seed=18446744073709551615");
}

/* netCDF wrote this one, and stored each name in Unicode's composed form. */
static void case_41_names_that_netcdf_recomposed_come_back(void **state) {
  static const char *const given[] = {"\u2126", "e\u0301[0]", "e\u0301[1]", "\u00e9", "A\u030a[x]"};
  static const double prior_means[] = {0, 5, 5, 9, -3};
  FQ_OWNED fdnnuq_posterior *p = NULL;
  assert_ok(fdnnuq_posterior_read(&p, SOURCE_ROOT "/tests/infer/posterior/recomposed_names_1.nc"));
  const char *const *labels;
  double means[COUNT(given)], recorded[COUNT(given)];
  assert_ok(fdnnuq_posterior_labels(p, &labels));
  assert_true(fdnnuq_posterior_measure(p, "mean", 0, means) >= 0);
  int file, group, id;
  assert_int_equal(
      nc_open(SOURCE_ROOT "/tests/infer/posterior/recomposed_names_1.nc", NC_NOWRITE, &file) ||
          nc_inq_grp_ncid(file, "summary", &group) || nc_inq_varid(group, "mean", &id) ||
          nc_get_var_double(group, id, recorded) || nc_close(file),
      0);
  for (size_t j = 0; j < COUNT(given); j++) {
    assert_string_equal(labels[j], given[j]);
    assert_near(means[j], recorded[j], 1e-12);
    assert_near(means[j], prior_means[j], 1);
  }
}

/* Gives the file's size. Draw t of parameter j is j + t / 4. */
static size_t save_many(size_t dim, const char *stem) {
  FQ_SCRATCH(arena);
  double *draws = fq_matrix(&arena, 4, dim);
  const char **labels = FQ_NEW(&arena, const char *, dim);
  for (size_t j = 0; j < dim; j++) {
    fq_text label = {&arena};
    fq_append(&label, "%s%zu", stem, j);
    labels[j] = label.chars;
    for (size_t t = 0; t < 4; t++)
      draws[t * dim + j] = (double)j + (double)t / 4;
  }
  FQ_OWNED fdnnuq_posterior *p = NULL, *copy = NULL;
  assert_true(fdnnuq_posterior_from_draws(&p, 1, 4, dim, draws, labels, NULL) >= 0);
  void *image;
  size_t bytes = image_of(p, &arena, &image);
  const double *found;
  const char *const *found_labels;
  assert_ok(fdnnuq_posterior_read(&copy, scratch_path("é 1.nc")));
  assert_ok(fdnnuq_posterior_draws(copy, &found, NULL, NULL, NULL));
  assert_ok(fdnnuq_posterior_labels(copy, &found_labels));
  assert_memory_equal(found, draws, 4 * dim * sizeof *draws);
  for (size_t j = 0; j < dim; j++)
    assert_string_equal(found_labels[j], labels[j]);
  return bytes;
}

static void case_41_many_names_take_linear_space(void **state) {
  size_t few = save_many(420, "p");
  assert_true(save_many(4200, "p") < 11 * few);
  int file, group, id;
  double last[4];
  assert_int_equal(nc_open(scratch_path("é 1.nc"), NC_NOWRITE, &file) ||
                       nc_inq_grp_ncid(file, "posterior", &group) ||
                       nc_inq_varid(group, "p4199", &id) || nc_get_var_double(group, id, last) ||
                       nc_close(file),
                   0);
  assert_true(last[0] == 4199 && last[3] == 4199.75);
}

static void many_names_may_differ_only_past_the_length_that_is_stored(void **state) {
  char stem[251] = "";
  memset(stem, 'k', sizeof stem - 1);
  assert_true(save_many(1000, stem) < 11 * save_many(100, stem));
}

static void bad_files_give_no_posterior(void **state) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_posterior *p = make_posterior(NULL, 2, 10);
  fdnnuq_posterior *copy = p;
  void *image;
  size_t bytes = image_of(p, &arena, &image);
  assert_ok(fq_disk_replace(scratch_path("cut.nc"), image, bytes / 2));
  assert_status(fdnnuq_posterior_read(&copy, scratch_path("cut.nc")), FDNNUQ_ERROR_FORMAT,
                "truncated");
  assert_null(copy);
  assert_status(fdnnuq_posterior_read(&copy, SOURCE_ROOT "/meson.build"), FDNNUQ_ERROR_FORMAT,
                "not an fdnnuq posterior");
  assert_status(fdnnuq_posterior_write(p, scratch_path("no/x.nc")), FDNNUQ_ERROR_IO, "No such");
  assert_status(fq_disk_check_writable(scratch_path("no/x.nc")), FDNNUQ_ERROR_IO, "No such");
}

TEST_MAIN(TEST(a_posterior_comes_back_the_same),
          TEST(the_same_run_writes_the_same_file_without_warm_up), TEST(awkward_names_come_back),
          TEST(a_decimal_comma_changes_nothing), TEST(a_reader_does_not_disturb_a_rewrite),
          TEST(the_first_format_still_opens), TEST(case_41_names_that_netcdf_recomposed_come_back),
          TEST(case_41_many_names_take_linear_space),
          TEST(many_names_may_differ_only_past_the_length_that_is_stored),
          TEST(bad_files_give_no_posterior))
