#include "check.h"
#include "numerics/linalg.h"
#include "surrogate/network_state.h"

enum { N_IN = 3, N_OUT = 5, POINTS = 29, MOST = 2000 };

static const char *const shapes[] = {
    "",
    "depth=2 width=1",
    "depth=7 width=9 gamma=0.25 layer_step=0.7 last_layer=biased",
    "width=15 activation=smooth_relu smoothing=0.4 last_layer=plain",
    "depth=3 width=35 gamma=1",
    "width=0"};

static double x[POINTS * N_IN], v[POINTS * N_OUT];

static fdnnuq_network *make(const char *shape, double *weights, size_t *count) {
  fdnnuq_network *network = NULL;
  assert_ok(fdnnuq_network_create(&network, N_IN, N_OUT, shape));
  assert_ok(fdnnuq_network_sizes(network, NULL, NULL, count));
  fdnnuq_random random = fq_random_stream(1, shape, 0);
  fq_random_normals(&random, COUNT(x), x);
  fq_random_normals(&random, COUNT(v), v);
  fq_random_normals(&random, *count, weights);
  fq_scale(*count, 0.4, weights);
  assert_ok(fdnnuq_network_set_weights(network, *count, weights, (double[]){0.1, -0.2, 0.3}));
  return network;
}

static double activation(const fq_network_shape *shape, double t) {
  double eps = shape->smoothing;
  if (shape->activation == FQ_TANH)
    return tanh(t);
  return fabs(t) <= eps ? (t + eps) * (t + eps) / (4 * eps) : fmax(t, 0);
}

/* The recurrence as it is published, with phi_0 = 0. */
static void reference(const fdnnuq_network *network, const double *point, double *y) {
  const fq_network_shape *shape = &network->layers.shape;
  const double *w = network->weights;
  double order = 1 - shape->gamma;
  double phi[8][40] = {{0}};
  double offset[N_IN];
  fq_subtract(N_IN, point, network->centre, offset);
  for (size_t j = 1; j < shape->depth; j++)
    for (size_t i = 0; i < shape->width; i++) {
      size_t n = j == 1 ? N_IN : shape->width;
      double s = activation(shape, fq_dot(n, w, j == 1 ? offset : phi[j - 1]) + w[n]);
      w += n + 1;
      phi[j][i] =
          j == 1 ? s : phi[j - 1][i] + pow(shape->layer_step, shape->gamma) * tgamma(1 + order) * s;
      for (size_t k = 0; k + 2 <= j; k++)
        phi[j][i] -= (pow((double)(j - k), order) - pow((double)(j - 1 - k), order)) *
                     (phi[k + 1][i] - phi[k][i]);
    }
  for (size_t i = 0; i < N_OUT; i++, w += network->layers.features) {
    y[i] = fq_dot(shape->width, w, phi[shape->depth - 1]);
    y[i] += network->layers.last != FQ_PLAIN ? w[shape->width] : 0;
    y[i] += network->layers.last == FQ_AFFINE ? fq_dot(N_IN, w + shape->width + 1, offset) : 0;
  }
}

static void follows_the_recurrence_with_the_same_bits_in_any_batch(void **state) {
  for (size_t s = 0; s < COUNT(shapes); s++) {
    double weights[MOST], y[POINTS * N_OUT], slopes[POINTS * N_IN], some[POINTS * N_OUT];
    size_t count = 0;
    FQ_OWNED fdnnuq_network *network = make(shapes[s], weights, &count);
    assert_ok(fdnnuq_network_eval(network, POINTS, x, y));
    assert_ok(fdnnuq_network_adjoint(network, POINTS, x, v, slopes, NULL));
    for (size_t i = 0; i < POINTS; i++) {
      reference(network, x + i * N_IN, some);
      for (size_t j = 0; j < N_OUT; j++)
        assert_near(y[i * N_OUT + j], some[j], 1e-13);
      assert_ok(fdnnuq_network_eval(network, POINTS - i, x + i * N_IN, some));
      assert_memory_equal(some, y + i * N_OUT, (POINTS - i) * N_OUT * sizeof *y);
      assert_ok(
          fdnnuq_network_adjoint(network, POINTS - i, x + i * N_IN, v + i * N_OUT, some, NULL));
      assert_memory_equal(some, slopes + i * N_IN, (POINTS - i) * N_IN * sizeof *y);
    }
  }
}

/* The derivative of v'y in *moved, which is an input or a weight. */
static double difference(fdnnuq_network *network, size_t count, const double *weights,
                         double *moved) {
  double sums[2];
  double kept = *moved;
  for (int side = 0; side < 2; side++) {
    double y[POINTS * N_OUT];
    *moved = kept + (side ? 1e-6 : -1e-6);
    assert_ok(fdnnuq_network_set_weights(network, count, weights, NULL));
    assert_ok(fdnnuq_network_eval(network, POINTS, x, y));
    sums[side] = fq_dot(COUNT(y), y, v);
  }
  *moved = kept;
  return (sums[1] - sums[0]) / 2e-6;
}

static void adjoints_match_finite_differences(void **state) {
  for (size_t s = 0; s < COUNT(shapes); s++) {
    double weights[MOST], by_weight[MOST], by_input[POINTS * N_IN];
    size_t count = 0;
    FQ_OWNED fdnnuq_network *network = make(shapes[s], weights, &count);
    assert_ok(fdnnuq_network_adjoint(network, POINTS, x, v, by_input, by_weight));
    for (size_t i = 0; i < count; i++)
      assert_near(by_weight[i], difference(network, count, weights, weights + i), 2e-7);
    for (size_t i = 0; i < COUNT(x); i++)
      assert_near(by_input[i], difference(network, count, weights, x + i), 2e-7);
  }
}

static void a_folded_likelihood_keeps_the_misfit_and_its_gradient(void **state) {
  enum { ROWS = 60 };
  for (size_t s = 0; s < COUNT(shapes); s++) {
    double weights[MOST], matrix[ROWS * (N_OUT + 1)], values[POINTS], gradients[POINTS * N_IN];
    size_t count = 0;
    FQ_SCRATCH(arena);
    FQ_OWNED fdnnuq_network *network = make(shapes[s], weights, &count);
    FQ_OWNED fdnnuq_network *composed = NULL;
    FQ_OWNED fdnnuq_network *folded = NULL;
    fdnnuq_random random = fq_random_stream(2, "fold", 0);
    fq_random_normals(&random, COUNT(matrix), matrix);
    assert_ok(fq_network_compose(&composed, network, ROWS, matrix + ROWS, matrix));
    assert_ok(fq_network_fold(&folded, composed));
    assert_true(folded->layers.n_out <= folded->layers.features);
    fq_network_half_square(folded, POINTS, x, values, gradients,
                           fq_vector(&arena, fq_network_work_doubles(folded)));
    for (size_t i = 0; i < POINTS; i++) {
      double y[N_OUT], misfit[ROWS], gradient[N_IN];
      reference(network, x + i * N_IN, y);
      fq_copy(ROWS, matrix, misfit);
      fq_gemv('N', ROWS, N_OUT, 1, matrix + ROWS, y, 1, misfit);
      assert_near(values[i], fq_dot(ROWS, misfit, misfit) / 2, 1e-12 * values[i]);
      fq_gemv('T', ROWS, N_OUT, 1, matrix + ROWS, misfit, 0, y);
      assert_ok(fdnnuq_network_adjoint(network, 1, x + i * N_IN, y, gradient, NULL));
      for (size_t j = 0; j < N_IN; j++)
        assert_near(gradients[i * N_IN + j], gradient[j], 1e-12 * values[i]);
    }
  }
}

static void a_file_gives_back_the_same_bits(void **state) {
  for (size_t s = 0; s < COUNT(shapes); s++) {
    double weights[MOST], y[2][POINTS * N_OUT];
    size_t count = 0;
    FQ_OWNED fdnnuq_network *network = make(shapes[s], weights, &count);
    FQ_OWNED fdnnuq_network *again = NULL;
    assert_ok(fdnnuq_network_write(network, scratch_path("network.nc")));
    assert_ok(fdnnuq_network_read(&again, scratch_path("network.nc")));
    assert_ok(fdnnuq_network_eval(network, POINTS, x, y[0]));
    assert_ok(fdnnuq_network_eval(again, POINTS, x, y[1]));
    assert_memory_equal(y[0], y[1], sizeof y[0]);
  }
}

/* The sample is the network 2 tanh(x / 2) + 1. */
static void reads_version_one(void **state) {
  FQ_OWNED fdnnuq_network *network = NULL;
  assert_ok(fdnnuq_network_read(&network, data_path("surrogate/network_v1.nc")));
  double y = 0;
  assert_ok(fdnnuq_network_eval(network, 1, (double[]){3}, &y));
  assert_near(y, 2 * tanh(1.5) + 1, 1e-14);
}

static void refuses_bad_input(void **state) {
  double weights[MOST];
  size_t count = 0;
  FQ_OWNED fdnnuq_network *network = make("", weights, &count);
  fdnnuq_network *other = NULL;
  assert_status(fdnnuq_network_create(&other, 0, 1, NULL), FDNNUQ_ERROR_ARGUMENT, "n_in is 0");
  assert_status(fdnnuq_network_create(&other, 1, 1, "gamma=1.5"), FDNNUQ_ERROR_OPTION, "gamma");
  assert_status(fdnnuq_network_create(&other, 1, 1, "width=0 last_layer=plain"),
                FDNNUQ_ERROR_OPTION, "width=0");
  assert_status(fdnnuq_network_eval(NULL, 1, x, v), FDNNUQ_ERROR_ARGUMENT, "network is NULL");
  assert_status(fdnnuq_network_eval(network, 0, x, v), FDNNUQ_ERROR_ARGUMENT, "count is 0");
  assert_status(fdnnuq_network_eval(network, 1, (double[]){0, NAN, 0}, v), FDNNUQ_ERROR_ARGUMENT,
                "x[1]");
  assert_status(fdnnuq_network_adjoint(network, 1, x, NULL, v, NULL), FDNNUQ_ERROR_ARGUMENT,
                "v is NULL");
  assert_status(fdnnuq_network_set_weights(network, 3, weights, NULL), FDNNUQ_ERROR_ARGUMENT,
                "count is 3");
  assert_status(fdnnuq_network_fit(&other, 1, 1, 1, x, (double[]){INFINITY}, NULL),
                FDNNUQ_ERROR_ARGUMENT, "y[0]");
  assert_status(
      fdnnuq_network_fit_from(&other, POINTS, N_IN, N_OUT, x, v, "width=3", network, NULL, NULL),
      FDNNUQ_ERROR_ARGUMENT, "width");
  assert_null(other);
}

TEST_MAIN(TEST(follows_the_recurrence_with_the_same_bits_in_any_batch),
          TEST(adjoints_match_finite_differences),
          TEST(a_folded_likelihood_keeps_the_misfit_and_its_gradient),
          TEST(a_file_gives_back_the_same_bits), TEST(reads_version_one), TEST(refuses_bad_input))
