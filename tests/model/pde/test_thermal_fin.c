#include "repeatable.h"

enum { MODES = 100, SENSORS = 262 };

typedef struct {
  fdnnuq_model *model;
  size_t modes, nodes, cells;
  const double *points, *sd, *truth;
  const uint32_t *corners;
} fin;

static fin make(const char *options) {
  fin it;
  assert_ok(fdnnuq_thermal_fin_create(&it.model, options));
  assert_ok(fdnnuq_model_sizes(it.model, &it.modes, NULL));
  assert_ok(fdnnuq_thermal_fin_mesh(it.model, &it.nodes, &it.points, &it.cells, &it.corners));
  assert_ok(fdnnuq_thermal_fin_coefficients(it.model, &it.sd, &it.truth));
  return it;
}

static const double *corner(const fin *it, size_t cell, size_t which) {
  return it->points + 2 * (size_t)it->corners[4 * cell + which % 4];
}

static void matches_the_reference_sensors(void **state) {
  double rows[SENSORS][4], zero[MODES] = {0}, at_zero[SENSORS], at_truth[SENSORS];
  const double *positions;
  read_numbers(data_path("thermal_fin/sensors.csv"), 1, 4 * COUNT(rows), (double *)rows);
  fin it = make(NULL);
  assert_ok(fdnnuq_thermal_fin_sensors(it.model, &positions));
  assert_ok(fdnnuq_model_eval(it.model, zero, at_zero));
  assert_ok(fdnnuq_model_eval(it.model, it.truth, at_truth));
  for (size_t i = 0; i < SENSORS; i++) {
    assert_near(positions[2 * i], rows[i][0], 1e-9);
    assert_near(positions[2 * i + 1], rows[i][1], 1e-9);
    assert_near(at_zero[i] / rows[i][2], 1, 1e-8);
    assert_near(at_truth[i] / rows[i][3], 1, 1e-8);
  }
  fdnnuq_release(it.model);
}

static bool is_inside(double x, double y) {
  return y > 0 && y < 4 && fabs(x) < 3 && (fabs(x) < 0.5 || y - floor(y) > 0.75);
}

/* Integrates the temperature over the root, and over the rest of the boundary. An edge is on the
 * boundary if the point just to its right is outside. */
static void integrate(const fin *it, const double *x, double *root, double *rest) {
  double *u = calloc(it->nodes, sizeof *u);
  assert_ok(fdnnuq_thermal_fin_temperature(it->model, x, u));
  *root = *rest = 0;
  for (size_t cell = 0; cell < it->cells; cell++)
    for (size_t side = 0; side < 4; side++) {
      const double *a = corner(it, cell, side), *b = corner(it, cell, side + 1);
      double dx = b[0] - a[0], dy = b[1] - a[1];
      if (!is_inside(a[0] + dx / 2 + dy / 100, a[1] + dy / 2 - dx / 100))
        *(a[1] + b[1] == 0 ? root : rest) +=
            hypot(dx, dy) * (u[(a - it->points) / 2] + u[(b - it->points) / 2]) / 2;
    }
  free(u);
}

static void heat_balances_on_every_mesh(void **state) {
  const struct {
    const char *options;
    size_t nodes;
    double root, tolerance;
  } meshes[] = {{"refinement=1", 462, 1.6002, 2e-2},
                {"refinement=2", 1579, 1.5956421, 1e-7},
                {"refinement=4", 5781, 1.5984228, 1e-7},
                {"refinement=9", 27766, 1.6002, 7e-4}};
  for (size_t i = 0; i < COUNT(meshes); i++) {
    fin it = make(meshes[i].options);
    double root, rest, zero[MODES] = {0};
    assert_int_equal(it.nodes, meshes[i].nodes);
    integrate(&it, zero, &root, &rest);
    assert_near(root, meshes[i].root, meshes[i].tolerance);
    integrate(&it, it.truth, &root, &rest);
    assert_near(0.1 * rest, 1, 1e-10);
    fdnnuq_release(it.model);
  }
}

static void conductivity_is_the_series_at_each_centre(void **state) {
  fin it = make("refinement=1 modes=10000");
  double *conductivity = calloc(it.cells, sizeof *conductivity);
  assert_ok(fdnnuq_thermal_fin_conductivity(it.model, it.truth, conductivity));
  for (size_t cell = 0; cell < it.cells; cell += 17) {
    const double *low = corner(&it, cell, 0), *high = corner(&it, cell, 2);
    double sum = 0;
    for (int i1 = 0; i1 < 100; i1++)
      for (int i2 = 0; i2 < 100; i2++)
        sum += it.truth[100 * i1 + i2] * cos(M_PI * (i1 + 0.5) * (low[0] + high[0]) / 2) *
               cos(M_PI * (i2 + 0.5) * (low[1] + high[1]) / 2);
    assert_near(log(conductivity[cell]), 2 / sqrt(24) * sum, 1e-12);
  }
  free(conductivity);
  fdnnuq_release(it.model);
}

static void a_count_that_is_no_square_drops_the_finest_terms(void **state) {
  fin six = make("modes=6"), nine = make("modes=9");
  const size_t kept[] = {0, 1, 2, 3, 4, 6};
  double padded[9] = {0}, few[SENSORS], all[SENSORS];
  for (size_t k = 0; k < COUNT(kept); k++) {
    assert_near(six.sd[k], nine.sd[kept[k]], 0);
    padded[kept[k]] = six.truth[k];
  }
  assert_ok(fdnnuq_model_eval(six.model, six.truth, few));
  assert_ok(fdnnuq_model_eval(nine.model, padded, all));
  assert_memory_equal(few, all, sizeof all);
  fdnnuq_release(six.model);
  fdnnuq_release(nine.model);
}

static void the_adjoint_matches_differences(void **state) {
  const char *const cases[] = {NULL, "refinement=1 modes=1", "refinement=5 modes=7"};
  for (size_t i = 0; i < COUNT(cases); i++) {
    fin it = make(cases[i]);
    double errors[MODES];
    assert_ok(fdnnuq_model_check_adjoint(it.model, it.truth, it.sd, errors, "tolerance=1e-6"));
    for (size_t k = 0; k < it.modes; k++)
      assert_near(errors[k], 0, 1e-5);
    fdnnuq_release(it.model);
  }
}

static void results_depend_on_neither_order_nor_thread(void **state) {
  fin it = make(NULL);
  double points[ROUTE_POINTS * MODES];
  for (size_t k = 0; k < COUNT(points); k++)
    points[k] = it.sd[k % MODES] * 2 * sin((double)(k * k));
  points[(size_t)3 * MODES] = 1e4; /* no solution */
  assert_repeatable(it.model, points);
  fdnnuq_release(it.model);
}

static int32_t nothing(void *user, const double *x, double *y) {
  return 1;
}

static void bad_input_is_named(void **state) {
  fdnnuq_model *model;
  double y[SENSORS];
  assert_status(fdnnuq_thermal_fin_create(&model, "refinement=0"), FDNNUQ_ERROR_OPTION,
                "refinement");
  assert_null(model);
  assert_ok(fdnnuq_model_create(&model, 1, 1, nothing, NULL, NULL));
  assert_status(fdnnuq_thermal_fin_coefficients(model, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "not a thermal fin");
  fdnnuq_release(model);
  model = make("modes=1").model;
  assert_status(fdnnuq_thermal_fin_temperature(model, (double[]){NAN}, y), FDNNUQ_ERROR_ARGUMENT,
                "x");
  assert_status(fdnnuq_model_eval(model, (double[]){100}, y), FDNNUQ_NO_SOLUTION, "conductivity");
  assert_status(fdnnuq_model_eval(model, (double[]){1e300}, y), FDNNUQ_NO_SOLUTION, "conductivity");
  fdnnuq_release(model);
}

TEST_MAIN(TEST(matches_the_reference_sensors), TEST(heat_balances_on_every_mesh),
          TEST(conductivity_is_the_series_at_each_centre),
          TEST(a_count_that_is_no_square_drops_the_finest_terms),
          TEST(the_adjoint_matches_differences), TEST(results_depend_on_neither_order_nor_thread),
          TEST(bad_input_is_named))
