/* A sine transform in x leaves one tridiagonal system in y for each mode. The transform is a matrix
 * product, whose cost is halved by treating the even and odd parts of each row apart. */
#include "model/pde/poisson.h"

#include "numerics/linalg.h"
#include <math.h>

fdnnuq_status fq_poisson_init(fq_poisson *poisson, fq_arena *arena, size_t n) {
  double h = 1 / (double)(n + 1);
  poisson->n = n;
  poisson->spectrum = fq_matrix(arena, n, (n + 1) / 2);
  for (size_t odd = 0; odd < 2; odd++) {
    size_t modes = (n + 1 - odd) / 2;
    fq_poisson_half *half = &poisson->halves[odd];
    *half = (fq_poisson_half){modes, fq_matrix(arena, modes, modes), fq_vector(arena, modes),
                              fq_matrix(arena, n, modes), fq_matrix(arena, n, modes)};
    FQ_TRY(fq_arena_status(arena));
    for (size_t k = 0; k < modes; k++) {
      size_t waves = 2 * k + 1 + odd;
      half->eigenvalues[k] = 2 - 2 * cos(M_PI * h * (double)waves);
      /* Orthonormal modes, times h: the two transforms together supply the equation's h^2. */
      for (size_t i = 0; i < modes; i++)
        half->sines[i * modes + k] =
            h * sqrt(2 * h) * sin(M_PI * h * (double)(waves * (i + 1) % (2 * n + 2)));
    }
  }
  return FDNNUQ_OK;
}

void fq_poisson_factor(fq_poisson *poisson, const double *shifts) {
  double h = 1 / (double)(poisson->n + 1);
  for (size_t odd = 0; odd < 2; odd++) {
    const fq_poisson_half *half = &poisson->halves[odd];
    for (size_t j = 0; j < poisson->n; j++) {
      double diagonal = 2 + h * h * shifts[j];
      double *row = half->pivots + j * half->modes;
      for (size_t k = 0; k < half->modes; k++)
        row[k] = 1 / (diagonal + half->eigenvalues[k] - (j ? (row - half->modes)[k] : 0));
    }
  }
}

static void solve_half(size_t n, const fq_poisson_half *half, double *spectrum) {
  size_t modes = half->modes;
  const double *pivots = half->pivots;
  fq_gemm("NN", n, modes, modes, 1, half->folded, half->sines, 0, spectrum);
  for (size_t k = 0; k < modes; k++)
    spectrum[k] *= pivots[k];
  for (size_t row = modes; row < n * modes; row += modes)
    for (size_t k = row; k < row + modes; k++)
      spectrum[k] = (spectrum[k] + spectrum[k - modes]) * pivots[k];
  for (size_t row = (n - 1) * modes; row > 0; row -= modes)
    for (size_t k = row - modes; k < row; k++)
      spectrum[k] += pivots[k] * spectrum[k + modes];
  fq_gemm("NT", n, modes, modes, 1, spectrum, half->sines, 0, half->folded);
}

void fq_poisson_solve(fq_poisson *poisson, const double *f, double *u) {
  size_t n = poisson->n, pairs = n / 2, evens = n - pairs;
  double *even = poisson->halves[0].folded, *odd = poisson->halves[1].folded;
  for (size_t j = 0; j < n; j++) {
    const double *row = f + j * n;
    for (size_t i = 0; i < pairs; i++) {
      even[j * evens + i] = row[i] + row[n - 1 - i];
      odd[j * pairs + i] = row[i] - row[n - 1 - i];
    }
    if (evens > pairs)
      even[j * evens + pairs] = row[pairs];
  }
  solve_half(n, &poisson->halves[0], poisson->spectrum);
  if (pairs)
    solve_half(n, &poisson->halves[1], poisson->spectrum);
  for (size_t j = 0; j < n; j++) {
    double *row = u + j * n;
    for (size_t i = 0; i < pairs; i++)
      row[i] = even[j * evens + i] + odd[j * pairs + i];
    for (size_t i = 0; i < pairs; i++)
      row[n - 1 - i] = even[j * evens + i] - odd[j * pairs + i];
    if (evens > pairs)
      row[pairs] = even[j * evens + pairs];
  }
}
