#include "base/random.h"
#include "check.h"
#include "model/pde/poisson.h"

static double at(size_t n, const double *u, size_t i, size_t j) {
  return i < n && j < n ? u[j * n + i] : 0;
}

static void inverts_the_shifted_laplacian_at_any_size(void **state) {
  fdnnuq_random random = fq_random_stream(1, "poisson", 0);
  for (size_t n = 1; n <= 35; n++) {
    FQ_SCRATCH(scratch);
    fq_poisson poisson;
    double *f = fq_matrix(&scratch, n, n), *u = fq_matrix(&scratch, n, n);
    double *shifts = fq_vector(&scratch, n);
    assert_ok(fq_poisson_init(&poisson, &scratch, n));
    fq_random_normals(&random, n * n, f);
    for (size_t j = 0; j < n; j++)
      shifts[j] = 100 * fq_random_uniform(&random);
    fq_poisson_factor(&poisson, shifts);
    fq_poisson_solve(&poisson, f, u);
    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < n; i++) {
        double around =
            at(n, u, i - 1, j) + at(n, u, i + 1, j) + at(n, u, i, j - 1) + at(n, u, i, j + 1);
        double diffusion = (4 * at(n, u, i, j) - around) * (double)((n + 1) * (n + 1));
        assert_near(diffusion + shifts[j] * at(n, u, i, j), f[j * n + i], 1e-11);
      }
  }
}

static void a_static_program_finds_the_module(void **state) {
  assert_ok(fdnnuq_petsc_start());
}

TEST_MAIN(TEST(inverts_the_shifted_laplacian_at_any_size), TEST(a_static_program_finds_the_module))
