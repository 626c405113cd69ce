#include "repeatable.h"

enum { SIDE = 64, NODES = SIDE * SIDE };

static fdnnuq_model *make(const char *options) {
  fdnnuq_model *model;
  assert_ok(fdnnuq_diffusion_reaction_create(&model, options));
  return model;
}

static void matches_the_reference_solutions(void **state) {
  double rows[6][8], u[NODES];
  read_numbers(data_path("diffusion_reaction/solutions.csv"), 1, 48, rows[0]);
  fdnnuq_model *model = make(NULL);
  for (size_t row = 0; row < COUNT(rows); row++) {
    assert_ok(fdnnuq_model_eval(model, rows[row], u));
    double least = 0, most = 0, norm = 0;
    for (size_t i = 0; i < NODES; i++) {
      least = fmin(least, u[i]);
      most = fmax(most, u[i]);
      norm = hypot(norm, u[i]);
    }
    double got[] = {least, most, norm, u[15 + SIDE * 15], u[47 + SIDE * 15], u[5 + SIDE * 40]};
    for (size_t i = 0; i < COUNT(got); i++)
      assert_near(got[i] / rows[row][2 + i], 1, 1e-8);
  }
  fdnnuq_release(model);
}

static void the_adjoint_matches_central_differences(void **state) {
  static double v[NODES], ahead[NODES], behind[NODES];
  const double points[][2] = {{1, 0.1}, {10, 10}, {0.01, 10}, {0, 3}, {-2, 1}, {0.003, 5}};
  const char *const meshes[] = {"tolerance=1e-13", "n=17 output_n=64 tolerance=1e-13"};
  for (size_t i = 0; i < NODES; i++)
    v[i] = 1 + sin(0.37 * (double)i) + (i % SIDE < 20 && i < NODES / 2);
  for (size_t mesh = 0; mesh < COUNT(meshes); mesh++) {
    fdnnuq_model *model = make(meshes[mesh]);
    for (size_t p = 0; p < COUNT(points); p++) {
      double gradient[2], step = 1e-4;
      assert_ok(fdnnuq_model_adjoint(model, points[p], v, gradient));
      for (size_t k = 0; k < 2; k++) {
        double x[] = {points[p][0], points[p][1]}, slope = 0;
        x[k] += step;
        assert_ok(fdnnuq_model_eval(model, x, ahead));
        x[k] -= 2 * step;
        assert_ok(fdnnuq_model_eval(model, x, behind));
        for (size_t i = 0; i < NODES; i++)
          slope += v[i] * (ahead[i] - behind[i]) / (2 * step);
        assert_near(gradient[k] / slope, 1, 1e-6);
      }
    }
    fdnnuq_release(model);
  }
}

static double at(size_t n, const double *u, size_t i, size_t j) {
  return i < n && j < n ? u[j * n + i] : 0;
}

static void solves_the_equation_across_and_beyond_the_prior(void **state) {
  static double u[NODES];
  const double levels[] = {1e-6, 0.01, 0.3, 2, 10, 200};
  const size_t sides[] = {2, 3, 9, 31, SIDE};
  for (size_t mesh = 0; mesh < COUNT(sides); mesh++) {
    size_t n = sides[mesh];
    double h = 1 / (double)(n + 1);
    char options[20];
    (void)snprintf(options, sizeof options, "n=%zu", n);
    fdnnuq_model *model = make(options);
    for (size_t pair = 0; pair < COUNT(levels) * COUNT(levels); pair++) {
      double xi[] = {levels[pair / COUNT(levels)], levels[pair % COUNT(levels)]}, norm = 0;
      assert_ok(fdnnuq_model_eval(model, xi, u));
      for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++) {
          double around =
              at(n, u, i - 1, j) + at(n, u, i + 1, j) + at(n, u, i, j - 1) + at(n, u, i, j + 1);
          double source = 100 * sin(2 * M_PI * h * (i + 1)) * sin(2 * M_PI * h * (j + 1));
          norm = hypot(norm, (4 * at(n, u, i, j) - around) / (h * h) +
                                 xi[1] / xi[0] * expm1(xi[0] * at(n, u, i, j)) - source);
        }
      assert_near(norm / (50 / h), 0, 1.1e-10);
    }
    fdnnuq_release(model);
  }
}

static double gap_to_fine(const char *options) {
  static double fine[NODES], coarse[NODES];
  fdnnuq_model *models[] = {make("n=255 output_n=64"), make(options)};
  assert_ok(fdnnuq_model_eval(models[0], (double[]){1, 0.1}, fine));
  assert_ok(fdnnuq_model_eval(models[1], (double[]){1, 0.1}, coarse));
  double gap = 0;
  for (size_t i = 0; i < NODES; i++)
    gap = fmax(gap, fabs(fine[i] - coarse[i]));
  fdnnuq_release(models[0]);
  fdnnuq_release(models[1]);
  return gap;
}

/* The linear problem's discretisation error is (pi h)^2 / 3 of its height, 100 / (8 pi^2). */
static void interpolated_outputs_keep_second_order(void **state) {
  assert_near(gap_to_fine("n=15 output_n=64") * 16 * 16, 100. / 24, 0.3);
  assert_near(gap_to_fine("n=31 output_n=64") * 32 * 32, 100. / 24, 0.2);
}

static void results_depend_on_neither_order_nor_thread(void **state) {
  double points[2 * ROUTE_POINTS];
  for (size_t k = 0; k < COUNT(points); k++)
    points[k] = 5 + 4.9 * sin((double)(k * k));
  points[6] = points[7] = 1e300; /* the residual overflows */
  points[9] = -1e3;              /* the reaction runs away */
  fdnnuq_model *model = make("n=21 max_gmres=200");
  assert_repeatable(model, points);
  fdnnuq_release(model);
}

static void limits_are_named(void **state) {
  static double u[NODES];
  fdnnuq_model *model;
  assert_status(fdnnuq_diffusion_reaction_create(&model, "n=1"), FDNNUQ_ERROR_OPTION, "n");
  assert_null(model);
  model = make("max_newton=2");
  assert_status(fdnnuq_model_eval(model, (double[]){10, 10}, u), FDNNUQ_NO_SOLUTION, "max_newton");
  fdnnuq_release(model);
  model = make("max_gmres=1");
  assert_status(fdnnuq_model_eval(model, (double[]){10, 10}, u), FDNNUQ_NO_SOLUTION, "max_gmres");
  fdnnuq_release(model);
  model = make("tolerance=1e-30"); /* rounding stops it first */
  assert_ok(fdnnuq_model_eval(model, (double[]){10, 10}, u));
  fdnnuq_release(model);
}

TEST_MAIN(TEST(matches_the_reference_solutions), TEST(the_adjoint_matches_central_differences),
          TEST(solves_the_equation_across_and_beyond_the_prior),
          TEST(interpolated_outputs_keep_second_order),
          TEST(results_depend_on_neither_order_nor_thread), TEST(limits_are_named))
