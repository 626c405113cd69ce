#include "surrogate/pod.h"

#include "numerics/linalg.h"

fdnnuq_status fq_pod_basis(size_t rows, size_t columns, const double *snapshots, size_t most,
                           double tolerance, fq_arena *arena, double **basis, size_t *rank) {
  size_t k = fq_min(rows, columns);
  FQ_SCRATCH(scratch);
  double *copy = fq_clone(&scratch, rows * columns, snapshots);
  double *values = fq_vector(&scratch, k);
  double *vt = fq_matrix(&scratch, k, columns);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fq_svd(rows, columns, copy, NULL, values, vt));
  for (double left = 0; k > 0; k--) {
    left += values[k - 1] * values[k - 1] / (double)rows;
    if (left > tolerance * tolerance && values[k - 1] > 1e-13 * values[0])
      break;
  }
  *rank = fq_min(k, most);
  *basis = fq_clone(arena, *rank * columns, vt);
  return fq_arena_status(arena);
}
