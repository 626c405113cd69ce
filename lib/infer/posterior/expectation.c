/* Posterior means of the user's quantities, with their errors. */
#include "infer/posterior/contents.h"

#include "numerics/linalg.h"
#include <math.h>

typedef struct {
  size_t count;
  fdnnuq_quantity_fn f;
  void *user;
} quantities;

/* Lends the quantities at each of the points, as [points][count]. */
static fdnnuq_status evaluate(const fdnnuq_posterior *p, quantities wanted, size_t points,
                              const double *x, fq_arena *arena, const double **values) {
  *values = x;
  if (!wanted.f)
    return FDNNUQ_OK;
  double *table = fq_matrix(arena, points, wanted.count);
  FQ_TRY(fq_arena_status(arena));
  fq_fill(points * wanted.count, NAN, table);
  for (size_t i = 0; i < points; i++) {
    double *row = table + i * wanted.count;
    fq_callback_begin();
    if (fq_callback_status(wanted.f(wanted.user, x + i * p->dim, row), "the quantity") != FDNNUQ_OK)
      return FDNNUQ_ERROR_STOPPED;
    FQ_TRY(fq_require_finite("the quantity's values", wanted.count, row));
  }
  *values = table;
  return FDNNUQ_OK;
}

/* E f = E_surrogate f + the mean over the audit of excess (f - E_surrogate f). */
static void correct(const fdnnuq_posterior *p, const double *values, size_t stride, double *mean,
                    double *error) {
  double n = (double)p->n_audit;
  double shift = 0;
  for (size_t i = 0; i < p->n_audit; i++)
    shift += p->audit_excess[i] * (values[i * stride] - *mean) / n;
  double scatter = 0;
  for (size_t i = 0; i < p->n_audit; i++)
    scatter = hypot(scatter, p->audit_excess[i] * (values[i * stride] - *mean) - shift);
  *mean += shift;
  *error = hypot(*error, scatter / sqrt(n * (n - 1)));
}

fdnnuq_status fdnnuq_posterior_expectation(const fdnnuq_posterior *p, size_t count,
                                           fdnnuq_quantity_fn f, void *user, double *means,
                                           double *errors) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  FQ_REQUIRE(count > 0, "count is 0");
  FQ_REQUIRE(f || count == p->dim, "count is %zu, but without f it must be the %zu parameters",
             count, p->dim);
  FQ_SCRATCH(scratch);
  quantities wanted = {count, f, user};
  double *mean = fq_vector(&scratch, count);
  double *error = fq_vector(&scratch, count);
  FQ_TRY(fq_arena_status(&scratch));
  const double *values;
  FQ_TRY(evaluate(p, wanted, p->chains * p->length, p->draws, &scratch, &values));
  fq_draws draws = fq_packed_draws(values, p->chains, p->length, count);
  bool stuck = p->flags & FDNNUQ_VERDICT_STUCK;
  const fq_request requests[] = {{FQ_MEAN, mean},
                                 {f && !stuck ? FQ_MCSE_DERIVED : FQ_MCSE_MEAN, error}};
  FQ_TRY(fq_measure_draws(&draws, p->superchains, NULL, FQ_COUNT(requests), requests));
  FQ_TRY(evaluate(p, wanted, p->n_audit, p->audit_x, &scratch, &values));
  for (size_t j = 0; j < count && p->n_audit > 1; j++)
    correct(p, values + j, count, mean + j, error + j);
  if (means)
    fq_copy(count, mean, means);
  if (errors)
    fq_copy(count, error, errors);
  return FDNNUQ_OK;
}
