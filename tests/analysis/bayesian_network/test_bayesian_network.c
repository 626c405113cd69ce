/* Bayesian networks, against finite differences, conjugate posteriors and known functions. */
#include "check.h"

#include "analysis/bayesian_network/terms.h"
#include "numerics/linalg.h"

enum { ROWS = 60 };

static double *normals(fq_arena *arena, size_t count, uint64_t index) {
  double *values = fq_vector(arena, count);
  fdnnuq_random random = fq_random_stream(1, "test", index);
  fq_random_normals(&random, count, values);
  return values;
}

static void gradients_match_differences(void **state) {
  enum { N_IN = 3, N_OUT = 4, COUNTED = 29 };
  FQ_SCRATCH(arena);
  size_t labels[ROWS];
  size_t rows[COUNTED];
  for (size_t i = 0; i < ROWS; i++) {
    labels[i] = i * i % N_OUT;
    rows[i % COUNTED] = 7 * i % ROWS;
  }
  fq_layers layers;
  assert_ok(fq_layers_create(&layers, &(fq_network_shape){4, 5, 0.5, NAN, 0.1, FQ_TANH}, N_IN,
                             N_OUT, FQ_AFFINE, &arena));
  const double *x = normals(&arena, ROWS * N_IN, 0);
  const fq_network_data cases[] = {
      {&layers, ROWS, x, .labels = labels},
      {&layers, ROWS, x, normals(&arena, ROWS * N_OUT, 1), NULL, (double[]){1, 2, 0.5, 3}}};
  for (size_t c = 0; c < COUNT(cases); c++) {
    fq_minibatch_target target;
    void *work;
    assert_ok(fq_network_target(&target, cases + c, 1, &arena));
    assert_ok(target.work_create(target.context, 0, &arena, &work));
    double *weights = normals(&arena, target.dim, 2);
    double *gradient = fq_vector(&arena, target.dim);
    assert_ok(target.terms(work, weights, COUNTED, rows, NULL, gradient));
    for (size_t j = 0; j < target.dim; j++) {
      double ends[2];
      for (size_t side = 0; side < 2; side++) {
        double held = weights[j];
        weights[j] += side ? 1e-6 : -1e-6;
        assert_ok(target.terms(work, weights, COUNTED, rows, ends + side, NULL));
        weights[j] = held;
      }
      assert_near(gradient[j], (ends[1] - ends[0]) / 2e-6, 1e-5);
    }
  }
}

/* With no hidden layer the posterior is Gaussian. The prior is tight enough to matter. */
static void a_linear_network_has_the_conjugate_posterior(void **state) {
  FQ_SCRATCH(arena);
  const double noise_sd = 40;
  const double *noise = normals(&arena, ROWS, 3);
  double x[ROWS];
  double y[ROWS];
  double y_mean = 0;
  for (size_t i = 0; i < ROWS; i++) {
    x[i] = 5 + (i % 2 ? 0.01 : -0.01);
    y[i] = 1e4 + (i % 2 ? 70 : -70) + noise_sd * noise[i];
    y_mean += y[i] / ROWS;
  }
  double y_variance = 0;
  double moment = 0;
  for (size_t i = 0; i < ROWS; i++) {
    y_variance += pow(y[i] - y_mean, 2) / ROWS;
    moment += (i % 2 ? 1 : -1) * (y[i] - y_mean) / (noise_sd * noise_sd);
  }
  double precision = ROWS / (noise_sd * noise_sd) + 1 / (0.01 * y_variance);
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_ok(fdnnuq_bayesian_network_regress(&network, ROWS, 1, 1, x, y, &noise_sd,
                                            "width=0 prior_sd=0.1 batch=30 draws=1000 warmup=1000",
                                            NULL, NULL));
  double mean;
  double sd;
  double total_sd;
  assert_ok(fdnnuq_bayesian_network_predict(network, 1, (double[]){5.03}, &mean, &sd, &total_sd));
  double exact_sd = sqrt((1 + 9) / precision);
  assert_near(mean, y_mean + 3 * moment / precision, 0.12 * exact_sd);
  assert_near(sd / exact_sd, 1, 0.1);
  assert_near(total_sd, hypot(sd, noise_sd), 1e-10);

  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  uint32_t flags;
  double drawn_mean;
  assert_ok(fdnnuq_bayesian_network_posterior(&posterior, network, 1, (double[]){5.03}));
  assert_ok(fdnnuq_posterior_verdict(posterior, &flags, NULL));
  assert_ok(fdnnuq_posterior_measure(posterior, "mean", 0, &drawn_mean));
  assert_int_equal(flags, FDNNUQ_VERDICT_APPROXIMATE);
  assert_near(drawn_mean, mean, 1e-8);
}

static void error_bars_cover_a_curve_and_widen_beyond_the_data(void **state) {
  enum { MANY = 150, POINTS = 101 };
  FQ_SCRATCH(arena);
  const double *noise = normals(&arena, MANY, 4);
  double x[MANY];
  double y[MANY][2];
  for (size_t i = 0; i < MANY; i++) {
    x[i] = 2.0 * i / (MANY - 1) - 1;
    y[i][0] = 300 + 20 * sin(4 * x[i]) + 2 * noise[i];
    y[i][1] = 7;
  }
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_ok(fdnnuq_bayesian_network_regress(&network, MANY, 1, 2, x, *y, NULL, "chains=6 workers=2",
                                            NULL, NULL));
  const double *noise_sd;
  assert_ok(fdnnuq_bayesian_network_noise(network, &noise_sd));
  assert_near(noise_sd[0], 2, 4 * 2 / sqrt(2 * MANY));
  double mean[POINTS][2];
  double sd[POINTS][2];
  for (size_t i = 0; i < POINTS; i++)
    x[i] = i + 1 < POINTS ? 0.02 * i - 0.99 : 3;
  assert_ok(fdnnuq_bayesian_network_predict(network, POINTS, x, *mean, *sd, NULL));
  for (size_t i = 0; i + 1 < POINTS; i++) {
    assert_near(mean[i][0], 300 + 20 * sin(4 * x[i]), 4 * sd[i][0]);
    assert_true(sd[i][0] < 2 && mean[i][1] == 7 && sd[i][1] == 0);
  }
  assert_true(sd[POINTS - 1][0] > 10 * sd[POINTS / 2][0]);
}

/* The label is 1 with the probability logistic(3 x0 x1), which no straight boundary can follow. */
static void class_probabilities_approach_the_true_ones(void **state) {
  enum { MANY = 2500 };
  FQ_SCRATCH(arena);
  const double *x = normals(&arena, 2 * MANY, 5);
  fdnnuq_random random = fq_random_stream(1, "labels", 0);
  size_t labels[MANY];
  double truth[MANY];
  for (size_t i = 0; i < MANY; i++) {
    truth[i] = 1 / (1 + exp(-3 * x[2 * i] * x[2 * i + 1]));
    labels[i] = fq_random_uniform(&random) < truth[i];
  }
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_ok(fdnnuq_bayesian_network_classify(&network, MANY, 2, 2, x, labels,
                                             "steps=2000 width=8 depth=3 chains=2", NULL, NULL));
  double found[MANY][2];
  assert_ok(fdnnuq_bayesian_network_predict(network, MANY, x, *found, NULL, NULL));
  double squares = 0;
  for (size_t i = 0; i < MANY; i++) {
    assert_near(found[i][0] + found[i][1], 1, 1e-12);
    squares += pow(found[i][1] - truth[i], 2) / MANY;
  }
  assert_near(sqrt(squares), 0, 0.07);
  const double *noise_sd;
  assert_status(fdnnuq_bayesian_network_noise(network, &noise_sd), FDNNUQ_ERROR_UNAVAILABLE,
                "noise");
}

static const double small_x[] = {0, 10, 1, 30, 2, 20, 3, 50};
static const double small_y[] = {1, 5, 2, 3, 4, 4, 3, 9};
static const double point[] = {1.5, 25};

static fdnnuq_bayesian_network *small_network(bool classes) {
  const char *options = "steps=100 draws=3 chains=2 width=3 depth=3 seed=18446744073709551615";
  fdnnuq_bayesian_network *network;
  assert_ok(classes ? fdnnuq_bayesian_network_classify(&network, 4, 2, 2, small_x,
                                                       (size_t[]){0, 1, 1, 0}, options, NULL, NULL)
                    : fdnnuq_bayesian_network_regress(&network, 4, 2, 2, small_x, small_y, NULL,
                                                      options, NULL, NULL));
  return network;
}

static void the_model_gives_the_predictions_and_their_adjoint(void **state) {
  const char *const options[] = {NULL, "error_bars=sd", "error_bars=total_sd"};
  const double v[] = {1, -2, 3, 0.5};
  for (size_t c = 0; c < 6; c++) {
    fdnnuq_bayesian_network *network = small_network(c / 3);
    double predicted[3][2];
    FQ_OWNED fdnnuq_model *model = NULL;
    assert_ok(fdnnuq_bayesian_network_predict(network, 1, point, predicted[0], predicted[1],
                                              predicted[2]));
    assert_ok(fdnnuq_bayesian_network_model(&model, network, options[c % 3]));
    fdnnuq_release(network);
    double y[2][4] = {{0}};
    double slope[2];
    assert_ok(fdnnuq_model_eval(model, point, y[0]));
    assert_memory_equal(y[0], predicted[0], sizeof *predicted);
    if (c % 3)
      assert_memory_equal(y[0] + 2, predicted[c % 3], sizeof *predicted);
    assert_ok(fdnnuq_model_adjoint(model, point, v, slope));
    for (size_t j = 0; j < 2; j++) {
      for (size_t side = 0; side < 2; side++) {
        double x[] = {point[0], point[1]};
        x[j] += side ? 1e-5 : -1e-5;
        assert_ok(fdnnuq_model_eval(model, x, y[side]));
      }
      assert_near(slope[j], (fq_dot(4, v, y[1]) - fq_dot(4, v, y[0])) / 2e-5, 1e-6);
    }
  }
}

static void assert_mean_of_draws(const fdnnuq_bayesian_network *network) {
  size_t n_draws;
  double mean[2];
  assert_ok(fdnnuq_bayesian_network_sizes(network, NULL, NULL, &n_draws));
  assert_int_equal(n_draws, 6);
  assert_ok(fdnnuq_bayesian_network_predict(network, 1, point, mean, NULL, NULL));
  for (size_t d = 0; d < n_draws; d++) {
    FQ_OWNED fdnnuq_network *draw = NULL;
    double y[2];
    assert_ok(fdnnuq_bayesian_network_draw(&draw, network, d));
    assert_ok(fdnnuq_network_eval(draw, 1, point, y));
    fq_axpy(2, -1 / (double)n_draws, y, mean);
  }
  assert_near(hypot(mean[0], mean[1]), 0, 1e-12);
}

static void files_give_back_the_same_bits(void **state) {
  for (size_t classes = 0; classes < 2; classes++) {
    fdnnuq_bayesian_network *networks[2] = {small_network(classes)};
    double found[2][7];
    assert_ok(fdnnuq_bayesian_network_write(networks[0], scratch_path("network.nc")));
    assert_ok(fdnnuq_bayesian_network_read(networks + 1, scratch_path("network.nc")));
    for (size_t i = 0; i < 2; i++) {
      assert_ok(fdnnuq_bayesian_network_predict(networks[i], 1, point, found[i], found[i] + 2,
                                                found[i] + 4));
      assert_ok(fdnnuq_bayesian_network_stat(networks[i], "epochs", found[i] + 6));
      fdnnuq_release(networks[i]);
    }
    assert_memory_equal(found[0], found[1], sizeof *found);
  }
  FQ_OWNED fdnnuq_network *plain = NULL;
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_ok(fdnnuq_network_create(&plain, 2, 2, NULL));
  assert_ok(fdnnuq_network_write(plain, scratch_path("plain.nc")));
  assert_status(fdnnuq_bayesian_network_read(&network, scratch_path("plain.nc")),
                FDNNUQ_ERROR_FORMAT, "network");
}

static void a_file_of_version_1_still_opens(void **state) {
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_ok(fdnnuq_bayesian_network_read(&network, SOURCE_ROOT
                                         "/tests/analysis/bayesian_network/version_1.nc"));
  double mean[2];
  assert_ok(fdnnuq_bayesian_network_predict(network, 1, point, mean, NULL, NULL));
  assert_near(mean[0], 2.688902155529017, 1e-10);
  assert_mean_of_draws(network);
}

static int32_t cancel(void *user, const char *stage, double fraction, uint64_t solves,
                      const char *note) {
  return 1;
}

static fdnnuq_status regress(fdnnuq_bayesian_network **out, const double *y, const double *noise_sd,
                             const char *options) {
  return fdnnuq_bayesian_network_regress(out, 4, 2, 2, small_x, y, noise_sd, options, NULL, NULL);
}

static void bad_input_is_refused(void **state) {
  FQ_OWNED fdnnuq_bayesian_network *network = NULL;
  assert_status(regress(&network, (double[8]){1, NAN}, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "y[1]");
  assert_status(regress(&network, small_y, (double[]){1, 0}, NULL), FDNNUQ_ERROR_ARGUMENT,
                "noise_sd[1]");
  assert_status(regress(&network, small_y, NULL, "step_size=1e-3 warmup=0"), FDNNUQ_ERROR_OPTION,
                "give noise_sd");
  assert_status(regress(&network, small_y, NULL, "step_size=1e3"), FDNNUQ_ERROR_NUMERICAL,
                "step_size");
  assert_status(fdnnuq_bayesian_network_classify(&network, 4, 2, 2, small_x, (size_t[]){0, 1, 2, 0},
                                                 NULL, NULL, NULL),
                FDNNUQ_ERROR_ARGUMENT, "labels[2]");
  assert_status(fdnnuq_bayesian_network_regress(&network, 4, 2, 2, small_x, small_y, NULL, NULL,
                                                cancel, NULL),
                FDNNUQ_ERROR_STOPPED, "cancelled");
  assert_status(regress(&network, small_y, (double[]){1, 1},
                        "step_size=5e-3 width=0 batch=1 "
                        "momentum=0.99 steps=300"),
                FDNNUQ_UNRELIABLE, "Lower step_size");
  fdnnuq_network *draw;
  double value;
  assert_status(fdnnuq_bayesian_network_draw(&draw, network, 200), FDNNUQ_ERROR_ARGUMENT, "200");
  assert_status(fdnnuq_bayesian_network_stat(network, "heat", &value), FDNNUQ_ERROR_ARGUMENT,
                "heating");
  assert_status(
      fdnnuq_bayesian_network_predict(network, 1, (double[]){0, INFINITY}, NULL, NULL, NULL),
      FDNNUQ_ERROR_ARGUMENT, "x[1]");
}

TEST_MAIN(TEST(gradients_match_differences), TEST(a_linear_network_has_the_conjugate_posterior),
          TEST(error_bars_cover_a_curve_and_widen_beyond_the_data),
          TEST(class_probabilities_approach_the_true_ones),
          TEST(the_model_gives_the_predictions_and_their_adjoint),
          TEST(files_give_back_the_same_bits), TEST(a_file_of_version_1_still_opens),
          TEST(bad_input_is_refused))
