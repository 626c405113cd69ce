#include "analysis/pinn/memory.h"

#include "numerics/caputo/caputo.h"
#include "numerics/linalg.h"
#include "numerics/simd/simd.h"
#include <math.h>

/* Enough for j^-k to twelve digits, up to j = 10^4. */
enum { TERMS = 20, BLOCK = 32 };

/* With d_j = u_{n-j} - u_{n-j-1}, the rule is sum_j a_j d_j + sum_{j < n-1} b_j (d_j - d_{j+1}),
 * where b_j = ((j + 1)^(2-k) - j^(2-k)) / (2 - k) - ((j + 1)^(1-k) + j^(1-k)) / 2. */
static void weigh(size_t count, size_t stride, double k, int rule, double *work, double *weights) {
  double *a = work;
  double *b = work + count;
  double *powers = work + 2 * count;
  double *zeroth = weights + stride;
  double *first = weights + 2 * stride;
  fq_caputo_weights(k, count, a, NULL);
  fq_caputo_weights(k - 1, count, b, NULL);
  for (size_t j = 0; j < count; j++) {
    b[j] = rule == FQ_RULE_L1 ? 0 : b[j] / (2 - k) - pow((double)j + 1, 1 - k) + a[j] / 2;
    powers[count - 1 - j] = pow((double)j, k);
  }
  double before = 0;
  for (size_t j = 0; j < count; j++) {
    double of_step = a[j] + b[j] - (j ? b[j - 1] : 0);
    weights[j] = of_step - before;
    before = of_step;
    /* The step from u_0 to u_1 has no curvature. */
    if (j + 1 < count) {
      first[j + 1] = -b[j];
      zeroth[j + 1] = b[j] - of_step;
    }
  }
  double exact = tgamma(1 + k) * fq_caputo_scale(k, 1);
  for (size_t n = 1; rule != FQ_RULE_L1 && n < count; n++) {
    double lacking = exact - fq_dot(n, weights, powers + count - 1 - n) - first[n];
    first[n] += lacking;
    zeroth[n] -= lacking;
  }
}

fdnnuq_status fq_memory_create(fq_memory *memory, const fdnnuq_pinn *pinn, size_t count,
                               double step, int rule, fq_arena *arena) {
  size_t stride = fq_padded(count);
  *memory = (fq_memory){.count = count,
                        .stride = stride,
                        .log_ratio = log(pinn->time_unit / step),
                        .unit = pinn->time_unit,
                        .table = fq_matrix(arena, TERMS, 3 * stride),
                        .row = fq_matrix(arena, 2, stride),
                        .block = fq_matrix(arena, BLOCK, stride)};
  FQ_TRY(fq_arena_status(arena));
  FQ_SCRATCH(scratch);
  double *work = fq_matrix(&scratch, 3, count);
  double *weights = fq_matrix(&scratch, 3, stride);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t node = 0; node < TERMS; node++) {
    double angle = M_PI * ((double)node + 0.5) / TERMS;
    double k = (1 + cos(angle)) / 2;
    weigh(count, stride, k, rule, work, weights);
    double factor = 1 / (fq_caputo_scale(k, 1) * (pinn->gamma_factor ? tgamma(1 + k) : 1));
    for (size_t term = 0; term < TERMS; term++)
      fq_axpy(3 * stride, factor * (term ? 2 : 1) * cos((double)term * angle) / TERMS, weights,
              memory->table + term * 3 * stride);
  }
  return FDNNUQ_OK;
}

/* The polynomials times unit^(k-1) step^-k, and then the derivatives of those by k. */
static void chebyshev(const fq_memory *memory, double k, double *basis) {
  double *slopes = basis + TERMS;
  double x = 2 * k - 1;
  basis[0] = exp(k * memory->log_ratio) / memory->unit;
  basis[1] = x * basis[0];
  slopes[0] = 0;
  slopes[1] = 2 * basis[0];
  for (size_t i = 2; i < TERMS; i++) {
    basis[i] = 2 * x * basis[i - 1] - basis[i - 2];
    slopes[i] = 4 * basis[i - 1] + 2 * x * slopes[i - 1] - slopes[i - 2];
  }
  fq_axpy(TERMS, memory->log_ratio, basis, slopes);
}

/* Writes the weights of u_0 to u_n. */
static void spell_row(const fq_memory *memory, size_t n, const double *basis, const double *lags,
                      double *row) {
  for (size_t j = 0; j < n; j++)
    row[n - j] = lags[j];
  row[0] = 0;
  for (size_t term = 0; term < TERMS; term++) {
    const double *extra = memory->table + (3 * term + 1) * memory->stride + n;
    row[0] += basis[term] * extra[0];
    row[1] += basis[term] * extra[memory->stride];
  }
}

void fq_memory_apply(const fq_memory *memory, const fq_recollection *job) {
  size_t count = memory->count;
  size_t stride = memory->stride;
  double basis[2 * TERMS];
  bool steady = true;
  for (size_t n = 1; n < count; n++)
    steady &= job->orders[n] == job->orders[0];
  job->derivative[0] = 0;
  if (job->by_order)
    job->by_order[0] = 0;
  if (job->columns)
    fq_fill(job->columns, 0, job->derivative_by);
  for (size_t n = 1; n < count; n++) {
    if (n == 1 || !steady) {
      chebyshev(memory, job->orders[n], basis);
      fq_dense()->product(&(fq_product){job->by_order ? 2 : 1, steady ? count : n, TERMS, basis,
                                        TERMS, 1, memory->table, 3 * stride, .c = memory->row,
                                        .c_row = stride});
    }
    size_t place = (n - 1) % BLOCK;
    double *row = memory->block + place * stride;
    if (job->by_order) {
      spell_row(memory, n, basis + TERMS, memory->row + stride, row);
      job->by_order[n] = fq_dot(n + 1, row, job->u);
    }
    spell_row(memory, n, basis, memory->row, row);
    job->derivative[n] = fq_dot(n + 1, row, job->u);
    fq_fill(fq_min(BLOCK, count - n - 1), 0, row + n + 1);
    if (job->columns && (place == BLOCK - 1 || n == count - 1))
      fq_gemm_within("NN", place + 1, job->columns, n + 1, 1, memory->block, stride, job->by, 0,
                     job->derivative_by + (n - place) * job->columns, job->columns);
  }
}
