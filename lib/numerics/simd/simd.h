/* The choice of an instruction set at run time, and the kernels built for each. */
#ifndef FQ_NUMERICS_SIMD_SIMD_H
#define FQ_NUMERICS_SIMD_SIMD_H

#include <stddef.h>

typedef enum { FQ_SIMD_PORTABLE, FQ_SIMD_AVX2, FQ_SIMD_AVX512 } fq_simd;

/* The widest that this processor runs. It runs the narrower ones too. */
fq_simd fq_simd_best(void);
const char *fq_simd_name(fq_simd set);

/* FQ_SIMD_DECLARE declares a table for each set, and FQ_SIMD_PICK points at one of them. */
#define FQ_SIMD_DECLARE(type, name) extern const type name##_portable, name##_avx2, name##_avx512
#ifdef __x86_64__
#define FQ_SIMD_PICK(name, set)                                                                    \
  ((set) == FQ_SIMD_AVX512 ? &name##_avx512                                                        \
   : (set) == FQ_SIMD_AVX2 ? &name##_avx2                                                          \
                           : &name##_portable)
#else
#define FQ_SIMD_PICK(name, set) ((void)(set), &name##_portable)
#endif

/* Kernels read and write whole vectors, so their rows are padded to the widest. */
enum { FQ_MOST_LANES = 8 };

static inline size_t fq_padded(size_t n) {
  return (n + FQ_MOST_LANES - 1) / FQ_MOST_LANES * FQ_MOST_LANES;
}

/* Copies between matrices whose rows are `from_row` and `to_row` apart. */
static inline void fq_copy_rows(size_t rows, size_t columns, const double *restrict from,
                                size_t from_row, double *restrict to, size_t to_row) {
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++)
      to[i * to_row + j] = from[i * from_row + j];
}

/* C = start + A B, where A(i, k) = a[i a_row + k a_inner] and the other steps lead from row to row.
 * Rows of B, start and C are padded. A start_row of 0 adds one row to all, and start may be C or
 * NULL. Each entry sums in the order of k, so its bits do not depend on the sizes. */
typedef struct fq_product {
  size_t rows, columns, inner;
  const double *a;
  size_t a_row, a_inner;
  const double *b;
  size_t b_row;
  const double *start;
  size_t start_row;
  double *c;
  size_t c_row;
} fq_product;

/* H <- scale H + p s' + q u', which must be symmetric, and then y += H x in the same pass, over
 * rows first to last - 1. H is stored as its lower triangle: row i has fq_padded(i + 1) entries.
 * Sizes and vectors are padded. */
typedef struct fq_rank_two {
  double *matrix;
  double scale;
  const double *p, *s, *q, *u, *x;
} fq_rank_two;

static inline size_t fq_triangle_row(size_t i) {
  size_t strips = i / FQ_MOST_LANES;
  return (strips + 1) * FQ_MOST_LANES * (strips * FQ_MOST_LANES / 2 + i % FQ_MOST_LANES);
}

/* C += A B', where rows of A and B have `length` entries, a multiple of FQ_MOST_LANES. */
typedef struct fq_dots {
  size_t rows, columns, length;
  const double *a;
  size_t a_row;
  const double *b;
  size_t b_row;
  double *c;
  size_t c_row;
} fq_dots;

typedef struct fq_dense_kernels {
  void (*product)(const fq_product *product);
  void (*dots)(const fq_dots *dots);
  /* to = (from - origin) scale, and zeros up to the padded length. Unless NULL, sum += to. Returns
   * |to|^2. Only `from` need not be padded. */
  double (*centre)(size_t n, const double *from, const double *origin, double scale, double *to,
                   double *sum);
  void (*rank_two)(const fq_rank_two *update, size_t first, size_t last, double *y);
} fq_dense_kernels;

FQ_SIMD_DECLARE(fq_dense_kernels, fq_dense);

/* The best for this processor. Unlike BLAS they neither pack nor lock, which is what counts for
 * matrices of a few dozen columns. */
const fq_dense_kernels *fq_dense(void);

/* y = f(x) for n values, within a few units in the last place. y may be x, and nothing is padded.
 * A value's bits do not depend on its neighbours, and a NaN stays one. */
typedef void (*fq_each_fn)(size_t n, const double *x, double *y);

typedef struct fq_elementary_kernels {
  fq_each_fn exp;
  fq_each_fn log; /* of positive, normal numbers; that of +inf is NaN */
  fq_each_fn normal_density;
  fq_each_fn normal_tail; /* NormalCDF(-|x|) */
} fq_elementary_kernels;

FQ_SIMD_DECLARE(fq_elementary_kernels, fq_elementary);

const fq_elementary_kernels *fq_elementary(void);

#endif
