#include "check.h"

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

TEST_MAIN(TEST(matches_the_reference_solutions), TEST(the_adjoint_matches_central_differences))
