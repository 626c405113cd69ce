/* The findings of an identifiability analysis, in words and through the getters. */
#include "analysis/dynamics/findings.h"

#include <math.h>

enum { MOST_PAIRS = 50 };

const fq_class fq_identifiability_class = {"identifiability", NULL};

static bool same_size(double a, double b) {
  return fabs(fabs(a) - fabs(b)) < 1e-3 * fabs(a);
}

/* The direction leaves a product or a ratio unchanged if its two relative changes have one size,
 * and a sum or a difference if its absolute ones have. At some points both hold. */
static void name_pair(fq_text *text, const char *const *labels, const double *x, const double *v,
                      size_t a, size_t b) {
  bool relative = x[a] != 0 && x[b] != 0 && same_size(v[a] / x[a], v[b] / x[b]);
  bool absolute = same_size(v[a], v[b]);
  fq_append(text, "%s and %s", labels[a], labels[b]);
  if (relative == absolute) {
    fq_append(text, " trade off: %s makes up for a rise in %s by changing %.4g times as much",
              labels[b], labels[a], v[b] / v[a]);
    return;
  }
  bool opposed = relative ? v[a] / x[a] * v[b] / x[b] < 0 : v[a] * v[b] < 0;
  const char *const names[2][2][2] = {{{"difference", "-"}, {"sum", "+"}},
                                      {{"ratio", "/"}, {"product", "*"}}};
  fq_append(text, ": only the %s %s %s %s is determined", names[relative][opposed][0], labels[a],
            names[relative][opposed][1], labels[b]);
}

static void name_direction(fq_text *text, size_t dim, const char *const *labels, const double *x,
                           const double *v) {
  size_t count = 0;
  size_t first = 0;
  size_t last = 0;
  for (size_t i = 0; i < dim; i++)
    if (v[i] != 0) {
      first = count++ ? first : i;
      last = i;
    }
  fq_append(text, "  Lost: ");
  if (count == 1)
    fq_append(text, "%s has no effect on the fitted outputs", labels[first]);
  else if (count == 2)
    name_pair(text, labels, x, v, first, last);
  for (size_t i = first; count > 2 && i <= last; i++)
    if (v[i] != 0)
      fq_append(text, "%s%s by %+.3g", i == first ? "nothing changes on moving " : ", ", labels[i],
                v[i]);
  fq_append(text, ".\n");
}

fdnnuq_status fq_findings_summarise(fdnnuq_identifiability *self, const char *const *labels,
                                    const double *x, double strong) {
  size_t dim = self->dim;
  fq_text text = {.arena = &self->handle.arena};
  fq_append(&text, "Near this point the data determine %zu of %zu directions.\n",
            dim - self->n_lost, dim);
  for (size_t k = 0; k < self->n_lost; k++)
    name_direction(&text, dim, labels, x, self->lost + k * dim);
  if (self->resolution > 0)
    fq_append(&text,
              "  A singular value of %.1e counts as lost because the differences are no more "
              "accurate. To be sure, tighten the solver or change step=.\n",
              self->resolution);
  size_t pairs = 0;
  for (size_t i = 0; i < dim; i++)
    for (size_t j = i + 1; j < dim; j++)
      if (isgreater(fabs(self->correlations[i * dim + j]), strong) && pairs++ < MOST_PAIRS)
        fq_append(&text, "  Correlated: %s and %s, %+.3f.\n", labels[i], labels[j],
                  self->correlations[i * dim + j]);
  if (pairs > MOST_PAIRS)
    fq_append(&text, "  %zu more pairs are correlated beyond %g.\n", pairs - MOST_PAIRS, strong);
  if (!pairs && !self->n_lost)
    fq_append(&text, "  No correlation is beyond %g.\n", strong);
  self->summary = text.chars;
  return fq_arena_status(text.arena);
}

fdnnuq_status fdnnuq_identifiability_lost(const fdnnuq_identifiability *result,
                                          const double **directions, size_t *count, size_t *dim) {
  FQ_REQUIRE_HANDLE(result, &fq_identifiability_class);
  FQ_GIVE(directions, result->lost);
  FQ_GIVE(count, result->n_lost);
  FQ_GIVE(dim, result->dim);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_identifiability_spectrum(const fdnnuq_identifiability *result,
                                              const double **values) {
  FQ_REQUIRE_HANDLE(result, &fq_identifiability_class);
  FQ_GIVE(values, result->spectrum);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_identifiability_errors(const fdnnuq_identifiability *result,
                                            const double **errors, const double **correlations) {
  FQ_REQUIRE_HANDLE(result, &fq_identifiability_class);
  FQ_GIVE(errors, result->errors);
  FQ_GIVE(correlations, result->correlations);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_identifiability_summary(const fdnnuq_identifiability *result,
                                             const char **text) {
  FQ_REQUIRE_HANDLE(result, &fq_identifiability_class);
  FQ_GIVE(text, result->summary);
  return FDNNUQ_OK;
}
