#include "check.h"
#include "numerics/linalg.h"
#include "surrogate/network_state.h"

enum { N_OUT = 3, FRESH = 300 };

/* Training rows and then fresh ones. The outputs bend in the first two inputs only. */
typedef struct {
  size_t rows, n_in;
  double *x, *y;
} data;

static data make(fq_arena *arena, size_t rows, size_t n_in, double noise) {
  data d = {rows, n_in, fq_matrix(arena, rows + FRESH, n_in),
            fq_matrix(arena, rows + FRESH, N_OUT)};
  fdnnuq_random random = fq_random_stream(rows, "training", n_in);
  for (size_t i = 0; i < rows + FRESH; i++) {
    double *x = d.x + i * n_in;
    double *y = d.y + i * N_OUT;
    for (size_t j = 0; j < n_in; j++)
      x[j] = (i < rows ? 3.4 : 3) * (fq_random_uniform(&random) - 0.5);
    y[0] = 3 * exp(0.5 * x[0]) + x[1];
    y[1] = sin(x[0] - x[1]) + x[n_in - 1];
    y[2] = x[0] * x[1];
    for (size_t j = 0; j < N_OUT && i < rows; j++)
      y[j] += noise * fq_random_normal(&random);
  }
  return d;
}

/* The root-mean-square length of the error on the fresh rows. */
static double fresh_error(const fdnnuq_network *network, const data *d) {
  double y[FRESH * N_OUT];
  assert_ok(fdnnuq_network_eval(network, FRESH, d->x + d->rows * d->n_in, y));
  fq_subtract(COUNT(y), y, d->y + d->rows * N_OUT, y);
  return sqrt(fq_dot(COUNT(y), y, y) / FRESH);
}

static fdnnuq_network *fit(const data *d, const char *options, const fdnnuq_network *start) {
  fdnnuq_network *network = NULL;
  assert_ok(fdnnuq_network_fit_from(&network, d->rows, d->n_in, N_OUT, d->x, d->y, options, start,
                                    NULL, NULL));
  return network;
}

static double error_of(const data *d, const char *options) {
  FQ_OWNED fdnnuq_network *network = fit(d, options, NULL);
  return fresh_error(network, d);
}

static void learns_a_smooth_map_and_knows_its_error(void **state) {
  FQ_SCRATCH(arena);
  data d = make(&arena, 300, 2, 0);
  FQ_OWNED fdnnuq_network *network = fit(&d, "iterations=300", NULL);
  double stated = 0;
  assert_ok(fdnnuq_network_error(network, &stated));
  assert_near(fresh_error(network, &d), 0, 3e-4);
  assert_near(log(stated / fresh_error(network, &d)), 0, log(3));
  assert_near(error_of(&d, "iterations=200 last_layer=plain"), 0, 2e-3);
  assert_near(error_of(&d, "iterations=200 last_layer=biased activation=smooth_relu smoothing=1"),
              0, 2e-2);
  assert_near(error_of(&d, "iterations=300 training=bfgs"), 0, 2e-2);
}

/* Noise of length 0.35 is averaged away, not fitted. */
static void does_not_fit_noise(void **state) {
  FQ_SCRATCH(arena);
  data many = make(&arena, 200, 2, 0.2);
  data few = make(&arena, 40, 2, 0.2);
  assert_near(error_of(&many, NULL), 0, 0.15);
  assert_near(error_of(&few, NULL), 0, 0.35);
}

static void any_number_of_rows_gives_a_sane_network(void **state) {
  for (size_t rows = 1; rows <= 14; rows++) {
    FQ_SCRATCH(arena);
    data d = make(&arena, rows, rows % 2 ? 2 : 20, 0);
    assert_near(error_of(&d, "iterations=50"), 0, 6);
  }
}

static void units_and_constant_inputs_do_not_matter(void **state) {
  FQ_SCRATCH(arena);
  data d = make(&arena, 150, 4, 0);
  for (size_t i = 0; i < d.rows + FRESH; i++) {
    d.x[4 * i] = 1 + 1e-9 * d.x[4 * i];
    d.x[4 * i + 1] *= 1e180;
    d.x[4 * i + 2] = 0.1;
  }
  assert_near(error_of(&d, "iterations=200"), 0, 1e-2);
}

/* No affine fit shows that the first two inputs matter to an output that is even in them. */
static void many_inputs_with_an_even_effect(void **state) {
  FQ_SCRATCH(arena);
  data d = make(&arena, 400, 16, 0);
  for (size_t i = 0; i < d.rows + FRESH; i++)
    d.y[i * N_OUT] = d.y[i * N_OUT + 1] = d.x[i * d.n_in + 9];
  assert_near(error_of(&d, "iterations=300 depth=2"), 0, 0.01);
  assert_true(error_of(&d, "iterations=300 depth=2 directions=3") > 0.1);
}

static void a_start_is_taken_up_under_another_centre(void **state) {
  FQ_SCRATCH(arena);
  data d = make(&arena, 300, 2, 0);
  data other = make(&arena, 90, 2, 0);
  FQ_OWNED fdnnuq_network *start = fit(&d, "iterations=200", NULL);
  FQ_OWNED fdnnuq_network *warm = fit(&other, "iterations=0", start);
  assert_near(fresh_error(warm, &other), 0, 0.05 * error_of(&other, "iterations=0"));
}

static void threads_do_not_change_the_bits(void **state) {
  FQ_SCRATCH(arena);
  data d = make(&arena, 700, 2, 0);
  const char *options[][2] = {
      {"iterations=30", "iterations=30 workers=3"},
      {"iterations=30 training=bfgs", "iterations=30 training=bfgs workers=3"}};
  for (size_t i = 0; i < COUNT(options); i++) {
    FQ_OWNED fdnnuq_network *alone = fit(&d, options[i][0], NULL);
    FQ_OWNED fdnnuq_network *together = fit(&d, options[i][1], NULL);
    assert_memory_equal(alone->weights, together->weights,
                        alone->layers.n_weights * sizeof(double));
  }
}

/* With fewer rows than inputs, the known slope carries what the rows cannot, and a row without
 * weight is ignored but still gets its error. */
static void a_slope_and_weights_are_honoured(void **state) {
  enum { ROWS = 40, N_IN = 60, HIDDEN = 2 };
  FQ_SCRATCH(arena);
  data d = make(&arena, ROWS, N_IN, 0);
  double slope[N_OUT][N_IN] = {{1.5, 1}, {1, -1, [N_IN - 1] = 1}};
  double weights[ROWS], scales[N_IN], left_out[ROWS * N_OUT];
  fq_fill(ROWS, 7, weights);
  fq_fill(N_IN, 1, scales);
  weights[5] = 0;
  d.y[(size_t)5 * N_OUT] += 100;
  fq_network_fit plan = {.rows = ROWS,
                         N_IN,
                         N_OUT,
                         d.x,
                         d.y,
                         weights,
                         fq_vector(&arena, N_IN),
                         NULL,
                         HIDDEN,
                         N_IN,
                         *slope,
                         .iterations = 200,
                         .left_out = left_out,
                         .scales = scales};
  assert_ok(fq_options_parse(NULL, &fq_network_shape_options, &plan.shape, &arena));
  FQ_OWNED fdnnuq_network *network = NULL;
  assert_ok(fq_network_train(&network, &plan));
  assert_near(fresh_error(network, &d), 0, 0.05);
  assert_true(left_out[(size_t)5 * N_OUT] > 99);
}

TEST_MAIN(TEST(learns_a_smooth_map_and_knows_its_error), TEST(does_not_fit_noise),
          TEST(any_number_of_rows_gives_a_sane_network),
          TEST(units_and_constant_inputs_do_not_matter), TEST(many_inputs_with_an_even_effect),
          TEST(a_start_is_taken_up_under_another_centre), TEST(threads_do_not_change_the_bits),
          TEST(a_slope_and_weights_are_honoured))
