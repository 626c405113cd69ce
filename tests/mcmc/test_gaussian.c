/* Frames and mixtures, against dense matrices and plain sums. */
#include "check.h"
#include "mcmc/gaussian.h"
#include "numerics/linalg.h"

enum { POINTS = 41 };

static double *normals(fq_arena *arena, fdnnuq_random *random, size_t count) {
  double *values = fq_vector(arena, count);
  fq_random_normals(random, count, values);
  return values;
}

/* A point alone has the bits that it has among others. */
static void check_alone(void (*f)(const fq_gaussian *, size_t, const double *, double *),
                        const fq_gaussian *g, const double *from, size_t width, const double *to) {
  FQ_SCRATCH(arena);
  double *alone = fq_vector(&arena, width);
  for (size_t i = 0; i < POINTS; i++) {
    f(g, 1, from + i * g->dim, alone);
    assert_memory_equal(alone, to + i * width, width * sizeof *to);
  }
}

/* The precision is I + F F', so the distance of z is |d|^2 + |F'd|^2 for d = z - mean. */
static void check_frame(size_t dim, size_t columns, fdnnuq_random *random) {
  FQ_SCRATCH(arena);
  const double *factor = normals(&arena, random, dim * columns);
  const double *mean = normals(&arena, random, dim);
  const double *w = normals(&arena, random, POINTS * dim);
  double *z = fq_matrix(&arena, POINTS, dim);
  double *back = fq_matrix(&arena, POINTS, dim);
  double distances[POINTS];
  fq_gaussian g;
  assert_ok(fq_gaussian_from_precision(&arena, dim, mean, columns,
                                       fq_clone(&arena, dim * columns, factor), &g));
  fq_gaussian_colour(&g, POINTS, w, z);
  fq_gaussian_whiten(&g, POINTS, z, back);
  fq_gaussian_distances(&g, POINTS, z, distances);
  for (size_t i = 0; i < POINTS; i++) {
    double expected = 0;
    for (size_t j = 0; j < dim; j++) {
      expected += pow(z[i * dim + j] - mean[j], 2);
      assert_near(back[i * dim + j], w[i * dim + j], 1e-11);
    }
    for (size_t k = 0; k < columns; k++) {
      double along = 0;
      for (size_t j = 0; j < dim; j++)
        along += factor[j * columns + k] * (z[i * dim + j] - mean[j]);
      expected += along * along;
    }
    assert_near(distances[i], expected, 1e-11 * expected);
    assert_near(fq_dot(dim, w + i * dim, w + i * dim), expected, 1e-11 * expected);
  }
  check_alone(fq_gaussian_colour, &g, w, dim, z);
  check_alone(fq_gaussian_whiten, &g, z, dim, back);
  check_alone(fq_gaussian_distances, &g, z, 1, distances);
}

static void frames_whiten_their_gaussians(void **state) {
  static const size_t sizes[] = {1, 2, 3, 4, 5, 8, 13, 64, 71, 150};
  fdnnuq_random random = fq_random_stream(1, "frames", 0);
  for (size_t i = 0; i < COUNT(sizes); i++)
    for (size_t k = 0; k <= i; k++)
      check_frame(sizes[i], sizes[k], &random);
}

/* In two dimensions, a part is Student's t with 6.25 degrees of freedom. */
static void check_mixture(size_t count, fdnnuq_random *random) {
  const double spread = 1.3;
  FQ_SCRATCH(arena);
  fq_gaussian *parts = FQ_NEW(&arena, fq_gaussian, count);
  double *weights = fq_vector(&arena, count);
  for (size_t k = 0; k < count; k++) {
    assert_ok(fq_gaussian_from_precision(&arena, 2, normals(&arena, random, 2), 2,
                                         normals(&arena, random, 4), parts + k));
    weights[k] = count == 1 ? 1 : fq_random_uniform(random);
  }
  fq_mixture mixture = {count, parts, weights};
  double *z = normals(&arena, random, 2 * POINTS);
  z[0] = 1e30;
  double kernels[POINTS];
  size_t cells[POINTS];
  fq_mixture_log_kernels(&mixture, spread, POINTS, z, kernels);
  fq_mixture_cells(&mixture, POINTS, z, cells);
  for (size_t i = 0; i < POINTS; i++) {
    double sum = 0;
    double highest = 0;
    size_t cell = 0;
    for (size_t k = 0; k < count; k++) {
      double distance = fq_gaussian_distance(parts + k, z + 2 * i);
      double peak = exp(-parts[k].log_volume);
      double density = peak * pow(1 + distance / 6.25, -4.125);
      sum += weights[k] * peak * pow(1 + distance / (6.25 * spread * spread), -4.125);
      cell = density > highest ? k : cell;
      highest = fmax(highest, density);
    }
    assert_near(kernels[i], log(sum), 1e-12);
    assert_int_equal(cells[i], cell);
  }
}

static void mixtures_add_up_their_parts(void **state) {
  fdnnuq_random random = fq_random_stream(2, "mixtures", 0);
  for (size_t count = 1; count < 130; count = count * 3 / 2 + 1)
    check_mixture(count, &random);
}

TEST_MAIN(TEST(frames_whiten_their_gaussians), TEST(mixtures_add_up_their_parts))
